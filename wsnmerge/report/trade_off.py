"""Accuracy against energy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from wsnmerge.report.style import (
    Drawing,
    legend,
    new_figure,
    percent_axis,
    quantity_axis,
    reference_line,
    restyled,
    settle,
    whiskers,
)
from wsnmerge.report.view import Entry, View
from wsnmerge.results import Result
from wsnmerge.results.words import cell

_Mark = tuple[Axes, float, float, str, str]
"""A point's plot, place, text and colour."""

_MAX_LABELS = 40
_FRONT: dict[str, Any] = {"color": "#d4d4d4", "linewidth": 4, "solid_capstyle": "butt", "zorder": 1}
_RING: dict[str, Any] = {
    "marker": "o",
    "markersize": 13,
    "fillstyle": "none",
    "color": "black",
    "linestyle": "",
}


def trade_off(result: Result) -> Iterator[Drawing]:
    view = View(result)
    for score, name in (("accuracy", "trade-off"), ("average_precision", "trade-off-events")):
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
            title = f"{score.replace('_', ' ').capitalize()} against energy"
            yield Drawing(name, title, caption + view.of_means("bars"), _figure(view, points, score))


def _plots(figure: Figure, energy: pd.Series) -> tuple[Axes, Axes]:
    """The plot for points without energy and the one for the rest: a logarithmic axis has no zero."""
    spent = energy[energy > 0]
    if len(spent) in (0, len(energy)) or spent.max() <= 10 * spent.min():
        plot = figure.subplots()
        quantity_axis(plot.xaxis, energy, "J")
        return plot, plot
    zero, plot = figure.subplots(1, 2, sharey=True, width_ratios=(1, 12))
    zero.set(xticks=[0], xticklabels=["0 J"], xlim=(-1, 1))
    plot.spines["left"].set_visible(False)
    plot.tick_params(left=False)
    quantity_axis(plot.xaxis, spent, "J")
    return zero, plot


def _figure(view: View, points: pd.DataFrame, score: str) -> Figure:
    figure = new_figure()
    zero, plot = _plots(figure, points["energy_j"])
    entries: list[Entry] = []
    marks: list[_Mark] = []
    for name, own in points.groupby("strategy", sort=False):
        keys = [key for key in view.keys if own[key].nunique() > 1]
        # A line joins only points that follow each other along one key.
        look = restyled(view.looks[str(name)], markersize=7 if len(points) <= _MAX_LABELS else 4)
        look |= {} if len(keys) == 1 else {"linestyle": ""}
        entries.append((str(name), look))
        for side, rows in ((zero, own[own["energy_j"] <= 0]), (plot, own[own["energy_j"] > 0])):
            side.plot(rows["energy_j"], rows[score], **look, zorder=3)
            if len(points) <= 5 * _MAX_LABELS:
                whiskers(side, rows, "energy_j", score, look["color"])
            for _, row in rows.iterrows() if len(points) <= _MAX_LABELS else ():
                text = ", ".join(cell(row[key]) for key in keys) if view.keys else str(name)
                marks.append((side, row["energy_j"], row[score], text, look["color"]))
    if score == "accuracy":
        entries += _references(view, points, zero, plot)
    if "meets_demands" in points and len(meeting := points[points["meets_demands"]]):
        best = meeting.sort_values("energy_j", kind="stable").iloc[0]
        (plot if best["energy_j"] > 0 else zero).plot(best["energy_j"], best[score], **_RING)
        entries.append(("Cheapest that meets the demands", _RING))
    plot.margins(0.1)
    zero.set_ymargin(0.1)
    percent_axis(plot.yaxis)
    zero.set_ylabel(view.score_label(score))
    plot.set_xlabel("Energy of all nodes")
    legend(figure, entries)
    _label_where_free(figure, marks)
    return figure


def _references(view: View, points: pd.DataFrame, zero: Axes, plot: Axes) -> list[Entry]:
    entries = [view.references(side) for side in {zero, plot}][-1]
    if (demand := view.result.facts.get("demands", {}).get("accuracy")) is not None:
        entries += [reference_line(side, demand, "Demanded", (0, (6, 3))) for side in {zero, plot}][:1]
    if "pareto" in points and len(front := points[points["pareto"]].sort_values("energy_j")) > 1:
        plot.plot(front["energy_j"], front["accuracy"], drawstyle="steps-post", **_FRONT)
        if zero is not plot:
            zero.plot([0, 1], [front["accuracy"].iloc[0]] * 2, **_FRONT)
        entries.append(("Pareto front", _FRONT))
    return entries


def _label_where_free(figure: Figure, marks: list[_Mark]) -> None:
    """Put each text beside its mark, on the first side where it covers nothing; else leave it out."""
    settle(figure)
    reach = 4.5 * figure.dpi / 72
    centres = np.array([plot.transData.transform((x, y)) for plot, x, y, *_ in marks])
    taken = [Bbox(np.array([centre - reach, centre + reach])) for centre in centres]
    lines = [
        line.get_transform().transform_path(line.get_path())
        for plot in figure.axes
        for line in plot.lines
        if line.get_linestyle() != "None" and line.get_color() != _FRONT["color"]
    ]
    lines += [
        plot.transData.transform_path(path)
        for plot in figure.axes
        for bars in plot.collections
        for path in bars.get_paths()
    ]
    sides = ((5, 5), (-5, 5), (5, -5), (-5, -5), (0, 8), (0, -8), (8, 0), (-8, 0))
    for own, (plot, x, y, text, colour) in enumerate(marks):
        for right, up in sides if 0 < len(text) <= 24 else ():
            label = plot.annotate(
                text,
                (x, y),
                xytext=(right, up),
                textcoords="offset points",
                horizontalalignment=("center", "left", "right")[np.sign(right)],
                verticalalignment=("center", "bottom", "top")[np.sign(up)],
                fontsize=7,
                color=0.75 * np.array(to_rgb(colour)),
                in_layout=False,
            )
            box = label.get_window_extent()
            inside = all(plot.bbox.contains(*corner) for corner in box.corners())
            crossed = any(line.intersects_bbox(box, filled=False) for line in lines if len(line) > 1)
            gaps = np.hypot(*(np.clip(centres, box.min, box.max) - centres).T)
            if inside and not crossed and not box.count_overlaps(taken) and gaps[own] <= gaps.min():
                taken.append(box.padded(2))
                break
            label.remove()
