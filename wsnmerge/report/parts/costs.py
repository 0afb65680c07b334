"""What each strategy costs the nodes: energy by cause and by node, and memory."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize

from wsnmerge.report.axes import log_ticks, percent_axis, quantity_axis
from wsnmerge.report.maps import node_maps
from wsnmerge.report.sheet import Drawing, Sheet, first_panels
from wsnmerge.report.style import GREY, Look, mark, marker_size, patch
from wsnmerge.report.view import View
from wsnmerge.results.words import quantity
from wsnmerge.units import number

CAUSES = {
    "send_j": "Sending",
    "receive_j": "Receiving",
    "listen_j": "Listening",
    "sleep_j": "Sleeping",
    "sense_j": "Sensing",
    "compute_j": "Computing",
    "self_discharge_j": "Self-discharge",
}
# Shades that no strategy has, and that differ in lightness too.
_SHADES = ("#27345c", "#7c8fc4", "#d3dbf0", "#9c9c9c", "#f1d9a0", "#8a5a19", "#4a4a4a")
_MEMORIES = {
    "model_memory_bytes": ("Models at a node", "o", "full", 1.2),
    "peak_memory_bytes": ("All at a node", "o", "none", 1.2),
    "sink_memory_bytes": ("At the sink", "*", "full", 1.6),
}
_LEFT_OF: Look = {"textcoords": "offset points", "ha": "right", "va": "center"}


def energy_by_cause(view: View) -> Iterator[Drawing]:
    each = view.each("nodes")
    spent = pd.DataFrame({name: rows.reindex(columns=list(CAUSES)).sum() for name, rows in each.items()}).T

    def draw(sheet: Sheet) -> None:
        plot = sheet.bars([view.label(name) for name in spent.index])
        totals, places, left = spent.sum(axis=1), np.arange(len(spent)), np.zeros(len(spent))
        for (cause, label), shade in zip(CAUSES.items(), _SHADES, strict=True):
            if spent[cause].any():
                shares = (spent[cause] / totals).fillna(0).to_numpy()
                plot.barh(places, shares, 0.7, left, color=shade, edgecolor="white", linewidth=0.5)
                left = left + shares
                sheet.listed(label, patch(shade))
        plot.set(xlim=(0, 1), xlabel="Share of the strategy's energy")
        plot.grid(False)
        percent_axis(plot.xaxis)
        for place, text in enumerate(["Total", *(quantity(total, "J") for total in totals)], start=-1):
            plot.text(1.015, max(place, -0.7), text, va="center")

    if spent.to_numpy().any():
        caption = "What the battery nodes spent their energy on, with each strategy's total at the right."
        yield Drawing("energy", "Energy by cause", caption + view.of_first, draw)


def network_map(view: View) -> Iterator[Drawing]:
    if not (nodes := view.each("nodes")):
        return
    shown, rest = first_panels(nodes)
    energy = pd.concat(nodes.values())["energy_j"]
    low, high = energy[energy > 0].min(), energy.max()
    logarithmic = high > 10 * low

    def draw(sheet: Sheet) -> None:
        scale = LogNorm(low, high) if logarithmic else Normalize(0, high or 1)
        colours = ScalarMappable(scale, colormaps["viridis"].with_extremes(bad="white"))
        node_maps(sheet, view, shown, "energy_j", colours)
        axis = sheet.colour_bar(colours, "Energy spent")
        if logarithmic:
            log_ticks(axis, high / low)
        axis.set_major_formatter(lambda joules, _: quantity(joules, "J"))

    caption = "The routing tree of the first round. A star marks a sink, and a cross a node that died."
    if logarithmic and (energy == 0).any():
        caption += " White nodes spent nothing."
    yield Drawing("network", "The network", caption + view.of_first + rest, draw)


def memory(view: View) -> Iterator[Drawing]:
    sizes = view.summary.filter(list(_MEMORIES)) / 1000
    sizes = sizes.mask(sizes <= 0).dropna(how="all")

    def draw(sheet: Sheet) -> None:
        plot = sheet.bars([view.label(name) for name in sizes.index])
        for turn, (column, (label, marker, fill, scale)) in enumerate(_MEMORIES.items()):
            look = sheet.listed(label, mark(marker, GREY, fillstyle=fill, markersize=marker_size(scale)))
            for place, (name, size) in enumerate(sizes[column].items()):
                height = place + 0.18 * (turn - 1)
                plot.plot(size, height, **look | {"color": view.look(name)["color"]})
                if turn == 0 and size > 0:  # Schemes differ by less than the eye can tell on such an axis.
                    plot.annotate(number(size), (size, height), (-marker_size(1), 0), **_LEFT_OF)
        rams = view.summary["ram_bytes"].dropna().unique() / 1000
        for ram in rams:
            plot.axvline(ram, **sheet.listed("The mote's RAM", {"color": GREY, "linestyle": ":"}))
        quantity_axis(plot.xaxis, [*sizes.to_numpy().ravel(), *rams], "")
        plot.set_xlabel("Memory (kB)")
        plot.margins(x=0.35 if sheet.narrow else 0.15)

    if "model_memory_bytes" in sizes and sizes["model_memory_bytes"].any():
        caption = (
            "The most that any node holds: its models alone, and all with its readings and working space. "
            "The sink holds the newest round and its history."
        )
        yield Drawing("memory", "Memory", caption, draw)
