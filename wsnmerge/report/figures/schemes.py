"""What a merging scheme costs in memory, and what it trades between accuracy and recovery from a drift."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.ticker import MaxNLocator

from wsnmerge.report.axes import percent_axis, quantity_axis
from wsnmerge.report.crowding import label_where_free
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import GREY, Entry, marker_size, restyled
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.words import cell
from wsnmerge.units import number

_MEMORIES = {
    "model_memory_bytes": ("Models at a node", {"marker": "o"}),
    "peak_memory_bytes": ("All at a node", {"marker": "o", "fillstyle": "none"}),
    "sink_memory_bytes": ("At the sink", {"marker": "*"}),
}


def memory(result: Result) -> Iterator[Drawing]:
    view = View(result)
    sizes = view.summary.filter(list(_MEMORIES))
    if "model_memory_bytes" in sizes and sizes["model_memory_bytes"].any():
        caption = (
            "The most that any node holds: its models alone, and all with its readings and working space. "
            "The sink holds the newest round and its history."
        )
        yield Drawing(
            "memory", "Memory", caption, partial(_memories, view, sizes.mask(sizes <= 0).dropna(how="all"))
        )


def _memories(view: View, sizes: pd.DataFrame, sheet: Sheet) -> None:
    plot = sheet.bars([view.label(name) for name in sizes.index])
    entries: list[Entry] = []
    for turn, (column, (label, mark)) in enumerate(_MEMORIES.items()):
        look: dict[str, Any] = {
            "linestyle": "",
            "markersize": marker_size(1.6 if mark["marker"] == "*" else 1.2),
            **mark,
        }
        for place, (name, size) in enumerate(sizes[column].items()):
            plot.plot(size / 1000, place + 0.18 * (turn - 1), color=view.looks[str(name)]["color"], **look)
        entries.append((label, look | {"color": GREY}))
    rams = view.summary["ram_bytes"].dropna().unique() / 1000
    for ram in rams:
        plot.axvline(ram, color=GREY, linestyle=":")
    entries += [("The mote's RAM", {"color": GREY, "linestyle": ":"})] * bool(len(rams))
    quantity_axis(plot.xaxis, [*sizes.to_numpy().ravel() / 1000, *rams], "")
    plot.set_xlabel("Memory (kB)")
    plot.margins(x=0.15)
    # Schemes differ by less than the eye can tell on such an axis.
    for place, size in enumerate(sizes["model_memory_bytes"] / 1000):
        if size > 0:
            beside: dict[str, Any] = {
                "textcoords": "offset points",
                "ha": "right",
                "va": "center",
            }
            plot.annotate(number(size), (size, place - 0.18), (-marker_size(1), 0), **beside)
    sheet.legend(entries)


def recovery(result: Result) -> Iterator[Drawing]:
    view = View(result)
    if "recovery_rounds" in view.compared and len(points := view.compared.dropna(subset="drift_round")) > 1:
        caption = (
            "Higher and further left is better: a long memory helps before the drift, and hurts after it."
        )
        caption += " Each mark is a point of the sweep." * bool(view.keys)
        yield Drawing("recovery", "Accuracy against recovery", caption, partial(_recoveries, view, points))


def _recoveries(view: View, points: pd.DataFrame, sheet: Sheet) -> None:
    (plot,) = sheet.plots()
    last = int(points["recovery_rounds"].fillna(0).max())
    ticks = [int(tick) for tick in MaxNLocator(5, integer=True).tick_values(0, last + 1) if 0 <= tick <= last]
    never = last + max(0.2 * last, 1)
    marks, entries = [], []
    for name, own in points.groupby("strategy", sort=False):
        keys = [key for key in view.keys if own[key].nunique() > 1]
        look = restyled(view.looks[str(name)], linestyle="", markersize=marker_size(1.3))
        rounds, accuracy = own["recovery_rounds"].fillna(never), own["accuracy_before_drift"]
        plot.plot(rounds, accuracy, **look)
        entries.append((str(name), look))
        texts = [
            ", ".join(cell(row[key]) for key in keys) if view.keys else str(name) for _, row in own.iterrows()
        ]
        marks += [(x, y, text, look["color"]) for x, y, text in zip(rounds, accuracy, texts, strict=True)]
    late = bool(points["recovery_rounds"].hasnans)
    plot.set_xticks([*ticks, *[never] * late], [*map(str, ticks), *["not yet"] * late])
    plot.set_xlim(-0.1 * never, 1.1 * never)
    plot.margins(y=0.12)
    percent_axis(plot.yaxis)
    plot.set(xlabel="Rounds to recover", ylabel=f"Accuracy before the drift ({view.split})")
    sheet.legend(entries)
    sheet.after_layout.append(partial(label_where_free, plot, marks))
