"""Accuracy against energy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from wsnmerge.report.axes import (
    percent_axis,
    quantity_axis,
    reference_line,
    whiskers,
    written_ticks,
)
from wsnmerge.report.crowding import label_where_free
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import GREY, Entry, Look, mark, marker_size
from wsnmerge.report.view import View
from wsnmerge.results.alarms import has_alarms
from wsnmerge.results.overview import FIGURES
from wsnmerge.results.verdicts import MET, ranked
from wsnmerge.results.words import cell, quantity

_MAX_LABELS = 40
_FRONT: Look = {"color": "#d4d4d4", "linewidth": 4, "solid_capstyle": "butt", "zorder": 1}
_RING = mark("o", GREY, markersize=12, fillstyle="none")
_SPREAD: Look = {"linewidth": 5, "alpha": 0.2}


def trade_off(view: View) -> Iterator[Drawing]:
    first = ("event_recall", "trade-off-alarms") if has_alarms(view.points) else ("accuracy", "trade-off")
    for score, name in (first, ("average_precision", "trade-off-events")):
        if score in view.points and len(points := view.compared.dropna(subset=score)):
            caption = "Higher and further left is better."
            caption += " Energy is the total of all battery nodes over the run."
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
        decades = np.ptp(np.log10(spent))
        start = spent.min() / 10 ** (decades / 16)
        ticks = plot.xaxis.get_major_locator().tick_values(start, spent.max())
        plot.set_xscale("symlog", linthresh=start, linscale=decades / 8)
        places = [0, *(tick for tick in ticks if tick >= start)]
        written_ticks(plot.xaxis, partial(quantity, unit="J", digits=9), places)
        across = plot.get_xaxis_transform()
        plot.text(0.6 * start, 0, "//", ha="center", va="center", transform=across, in_layout=False)


def _figure(view: View, points: pd.DataFrame, score: str, sheet: Sheet) -> None:
    (plot,) = sheet.plots()
    _energy_axis(plot, points["energy_j"])
    few, entries = len(points) <= _MAX_LABELS, []
    for name, own in points.groupby("strategy", sort=False):
        look = view.look(name, markersize=marker_size(1.3 if few else 0.7))
        if len(_varied(view, own)) != 1:  # A line joins only points that follow each other along one key.
            look["linestyle"] = ""
        entries.append((str(name), look))
        plot.plot(own["energy_j"], own[score], **look, zorder=3)
        if len(points) <= 5 * _MAX_LABELS:
            whiskers(plot, own, "energy_j", score, look["color"])
        if score == "accuracy" and "round_accuracy_p5" in own:
            spread = own["round_accuracy_p5"], own["round_accuracy_p95"]
            plot.vlines(own["energy_j"], *spread, colors=look["color"], zorder=1, **_SPREAD)
    if score == "accuracy":
        entries += _references(view, points, plot)
    if view.demands and (best := ranked(view.summary, view.demands).iloc[0])["verdict"] == MET:
        plot.plot(best["energy_j"], best[score], **_RING)
        entries.append(("Cheapest that meets the demands", _RING))
    plot.margins(0.07, 0.1)
    percent_axis(plot.yaxis)
    plot.set_xlabel("Energy of all nodes")
    plot.set_ylabel("Events caught" if score == "event_recall" else view.score_label(score))
    sheet.legend(entries)
    if few:
        label_points(view, sheet, points, "energy_j", score)


def _varied(view: View, points: pd.DataFrame) -> list[str]:
    return [key for key in view.keys if points[key].nunique() > 1]


def label_points(view: View, sheet: Sheet, points: pd.DataFrame, x: str, y: str) -> None:
    """Write beside each point its strategy, or in a sweep what tells it from that strategy's others."""
    labels = []
    for name, own in points.groupby("strategy", sort=False):
        keys, darker = _varied(view, own), 0.75 * np.array(to_rgb(view.look(name)["color"]))
        for _, row in own.iterrows():
            text = ", ".join(cell(row[key]) for key in keys) if view.keys else str(name)
            labels.append(((row[x], row[y]), text, {"color": darker}))
    sheet.after_layout += [sheet.axes[0].autoscale_view, partial(label_where_free, sheet.axes[0], labels)]


def _references(view: View, points: pd.DataFrame, plot: Axes) -> list[Entry]:
    entries = view.references(plot)
    if "round_accuracy_p5" in points:
        entries.append(("9 rounds of 10", _SPREAD | {"color": GREY}))
    if "accuracy" in view.demands:
        entries.append(("Demanded", reference_line(plot, view.demands["accuracy"])))
    if "pareto" in points and len(front := points[points["pareto"]].sort_values("energy_j")) > 1:
        for _, own in front.groupby(["pareto", *view.facts.get("conditions", ())]):
            plot.plot(own["energy_j"], own["accuracy"], drawstyle="steps-post", **_FRONT)
        entries.append(("Best for its energy", _FRONT))
    return entries
