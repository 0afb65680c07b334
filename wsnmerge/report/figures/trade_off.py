"""Accuracy against energy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullLocator

from wsnmerge.report.axes import log_ticks, percent_axis, quantity_axis, reference_line, whiskers
from wsnmerge.report.crowding import Mark, label_where_free
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import GREY, Entry, marker_size, restyled
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.alarms import has_alarms
from wsnmerge.results.overview import FIGURES
from wsnmerge.results.words import cell

_MAX_LABELS = 40
_FRONT: dict[str, Any] = {"color": "#d4d4d4", "linewidth": 4, "solid_capstyle": "butt", "zorder": 1}
_RING: dict[str, Any] = {
    "marker": "o",
    "markersize": 12,
    "fillstyle": "none",
    "color": GREY,
    "linestyle": "",
}
_SPREAD: dict[str, Any] = {"linewidth": 5, "alpha": 0.2}


def trade_off(result: Result) -> Iterator[Drawing]:
    view = View(result)
    first = ("event_recall", "trade-off-alarms") if has_alarms(view.points) else ("accuracy", "trade-off")
    for score, name in (first, ("average_precision", "trade-off-events")):
        if score in view.points and len(points := view.compared.dropna(subset=score)):
            caption = (
                "Higher and further left is better. Energy is the total of all battery nodes over the run."
            )
            if view.keys:
                caption += " Each mark is a point of the sweep."
            if len(view.compared) < len(view.points):
                caption += " Points with other test rows are left out."
            if len(points) < len(view.compared):
                caption += " Strategies without this score are left out."
            title = f"{FIGURES[score][0]} against energy"
            yield Drawing(name, title, caption + view.of_means("bars"), partial(_figure, view, points, score))


def _energy_axis(plot: Axes, energy: pd.Series) -> None:
    """Where the axis is logarithmic, and so has no zero, 0 J gets a place behind a break."""
    spent = energy[energy > 0]
    quantity_axis(plot.xaxis, spent, "J")
    if plot.get_xscale() == "log" and len(spent) < len(energy):
        formatter, least, decades = plot.xaxis.get_major_formatter(), spent.min(), np.ptp(np.log10(spent))
        start = least / 10 ** (decades / 16)
        ticks = [
            0,
            *(tick for tick in log_ticks(10**decades).tick_values(start, spent.max()) if tick >= start),
        ]
        plot.set_xscale("symlog", linthresh=start, linscale=decades / 8)
        plot.xaxis.set(
            major_locator=FixedLocator(ticks), major_formatter=formatter, minor_locator=NullLocator()
        )
        across = plot.get_xaxis_transform()
        plot.text(0.6 * start, 0, "//", ha="center", va="center", transform=across, in_layout=False)


def _figure(view: View, points: pd.DataFrame, score: str, sheet: Sheet) -> None:
    (plot,) = sheet.plots()
    _energy_axis(plot, points["energy_j"])
    entries: list[Entry] = []
    marks: list[Mark] = []
    for name, own in points.groupby("strategy", sort=False):
        keys = [key for key in view.keys if own[key].nunique() > 1]
        # A line joins only points that follow each other along one key.
        look = restyled(
            view.looks[str(name)], markersize=marker_size(1.3 if len(points) <= _MAX_LABELS else 0.7)
        )
        look |= {} if len(keys) == 1 else {"linestyle": ""}
        entries.append((str(name), look))
        plot.plot(own["energy_j"], own[score], **look, zorder=3)
        if len(points) <= 5 * _MAX_LABELS:
            whiskers(plot, own, "energy_j", score, look["color"])
        if score == "accuracy" and "round_accuracy_p5" in own:
            spread = own["round_accuracy_p5"], own["round_accuracy_p95"]
            plot.vlines(own["energy_j"], *spread, colors=look["color"], zorder=1, **_SPREAD)
        for _, row in own.iterrows() if len(points) <= _MAX_LABELS else ():
            text = ", ".join(cell(row[key]) for key in keys) if view.keys else str(name)
            marks.append((row["energy_j"], row[score], text, look["color"]))
    if score == "accuracy":
        entries += _references(view, points, plot)
    if "meets_demands" in points and len(meeting := points[points["meets_demands"]]):
        best = meeting.sort_values("energy_j", kind="stable").iloc[0]
        plot.plot(best["energy_j"], best[score], **_RING)
        entries.append(("Cheapest that meets the demands", _RING))
    plot.margins(0.07, 0.1)
    percent_axis(plot.yaxis)
    plot.set(
        xlabel="Energy of all nodes",
        ylabel="Events caught" if score == "event_recall" else view.score_label(score),
    )
    sheet.legend(entries)
    sheet.after_layout.append(partial(label_where_free, plot, marks))


def _references(view: View, points: pd.DataFrame, plot: Axes) -> list[Entry]:
    entries = view.references(plot)
    if "round_accuracy_p5" in points:
        entries.append(("9 rounds of 10", _SPREAD | {"color": GREY}))
    if (demand := view.result.facts.get("demands", {}).get("accuracy")) is not None:
        entries.append(reference_line(plot, demand, "Demanded", (0, (6, 3))))
    if "pareto" in points and len(front := points[points["pareto"]].sort_values("energy_j")) > 1:
        plot.plot(front["energy_j"], front["accuracy"], drawstyle="steps-post", **_FRONT)
        entries.append(("Best for its energy", _FRONT))
    return entries
