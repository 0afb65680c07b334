"""Axes with units, intervals, and levels to compare with."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from wsnmerge.report.style import GREY, Entry
from wsnmerge.results.words import quantity


def log_ticks(span: float) -> LogLocator:
    """A few round ticks for values that span this factor."""
    return LogLocator(subs=(1,) if span > 300 else (1, 3) if span > 10 else (1, 2, 3, 5, 7), numticks=8)


def quantity_axis(axis: Axis, values: Any, unit: str) -> None:
    """Ticks with units, on a logarithmic scale where the values span more than a factor of ten."""
    known = np.asarray(values, dtype=float)
    known = known[np.isfinite(known)]
    if known.size and known.min() > 0 and known.max() > 10 * known.min():
        getattr(axis.axes, f"set_{'x' if axis is axis.axes.xaxis else 'y'}scale")("log")
        axis.set_major_locator(log_ticks(known.max() / known.min()))
        axis.set_minor_formatter(NullFormatter())
    else:
        axis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: quantity(value, unit, digits=9).strip()))


def percent_axis(axis: Axis) -> None:
    """Shares from 0 to 1, shown as percentages. Margins and intervals may reach past them, ticks do not."""
    axis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10)))
    axis.set_major_formatter(
        FuncFormatter(lambda share, _: f"{round(100 * share, 6) + 0:g}%" if -1e-9 < share < 1 + 1e-9 else "")
    )


def reference_line(plot: Axes, level: float, label: str, dashes: Any = (0, (1, 2))) -> Entry:
    """Draw a level to compare with, and give its entry for the legend."""
    look: dict[str, Any] = {"color": GREY, "linestyle": dashes, "linewidth": 1.1}
    plot.axhline(level, **look)
    plot.update_datalim([(0, level)], updatex=False)
    plot.autoscale(axis="y")
    return label, look


def whiskers(plot: Axes, rows: pd.DataFrame, x: str | Any, y: str | Any, colour: str) -> None:
    """The intervals of the columns `x` and `y`, where the rows have them. Either may be given as values."""
    across, up = (rows[given] if isinstance(given, str) else given for given in (x, y))
    look: dict[str, Any] = {"colors": colour, "linewidth": 0.8, "alpha": 0.7, "zorder": 2}
    if isinstance(x, str) and f"{x}_low" in rows:
        # An interval that reaches zero has no lower end on a logarithmic axis.
        low = rows[f"{x}_low"].clip(lower=across / 10) if plot.get_xscale() != "linear" else rows[f"{x}_low"]
        plot.hlines(up, low, rows[f"{x}_high"], **look)
    if isinstance(y, str) and f"{y}_low" in rows:
        low = rows[f"{y}_low"].clip(lower=up / 10) if plot.get_yscale() == "log" else rows[f"{y}_low"]
        plot.vlines(across, low, rows[f"{y}_high"], **look)
