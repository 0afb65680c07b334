"""Axes with units, intervals, and levels to compare with."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from wsnmerge.report.style import Look
from wsnmerge.results.words import quantity


def round_ticks(axis: Axis, most: int, **options: Any) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=(1, 2, 5, 10), **options))


def log_ticks(axis: Axis, span: float) -> None:
    """A few round ticks for values that span this factor."""
    subs = (1,) if span > 300 else (1, 3) if span > 10 else (1, 2, 3, 5, 7)
    axis.set(major_locator=LogLocator(subs=subs, numticks=8), minor_locator=NullLocator())


def spaced_ticks(axis: Axis, text: Callable[[float], str], places: Iterable[float], share: float) -> None:
    """At those of the places that are in view, and this share of the axis apart. The largest is kept."""
    (low, high), along = axis.get_view_interval(), axis.get_transform().transform
    kept: list[float] = []
    for at in sorted((at for at in places if low <= at <= high), reverse=True):
        if not kept or np.ptp(along([at, kept[-1]])) >= share * np.ptp(along([low, high])):
            kept.append(at)
    axis.set_ticks(kept, list(map(text, kept)))
    axis.set_minor_locator(NullLocator())


def quantity_axis(axis: Axis, values: Any, unit: str) -> None:
    """Ticks with units, on a logarithmic scale where the values span more than a factor of ten."""
    known = np.asarray(values, dtype=float)
    known = known[np.isfinite(known)]
    if known.size and known.min() > 0 and known.max() > 10 * known.min():
        (axis.axes.set_xscale if axis is axis.axes.xaxis else axis.axes.set_yscale)("log")
        log_ticks(axis, known.max() / known.min())
    else:
        round_ticks(axis, 5)
    axis.set_major_formatter(lambda value, _: quantity(value, unit, digits=9).strip())


def percent_axis(axis: Axis) -> None:
    """Shares from 0 to 1, shown as percentages. Margins and intervals may reach past them, ticks do not."""
    round_ticks(axis, 6)
    axis.set_major_formatter(lambda at, _: f"{round(100 * at, 6) + 0:g}%" if -1e-9 < at < 1 + 1e-9 else "")


def reference_line(plot: Axes, level: float, look: Look) -> None:
    """A level to compare with, which the axis makes room for."""
    plot.axhline(level, **look)
    plot.update_datalim([(0, level)], updatex=False)
    plot.autoscale(axis="y")


def whiskers(plot: Axes, rows: pd.DataFrame, x: str, y: str, colour: str) -> None:
    """The intervals of the columns `x` and `y`, where the rows have them."""
    for own, other, lines, axis in ((x, y, plot.hlines, plot.xaxis), (y, x, plot.vlines, plot.yaxis)):
        if f"{own}_low" in rows:
            # An interval that reaches zero has no lower end on a logarithmic axis.
            low = rows[f"{own}_low"].clip(lower=0 if axis.get_scale() == "linear" else rows[own] / 10)
            lines(rows[other], low, rows[f"{own}_high"], colors=colour, linewidth=0.8, alpha=0.7, zorder=2)
