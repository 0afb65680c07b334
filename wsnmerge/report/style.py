"""What all figures share: one look for each strategy, axes with units, and users' names as plain text."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from wsnmerge.results.words import quantity

WIDTH = 7.0
"""Inches: the text width of a two-column paper."""
MAX_PANELS = 12
GREY = "#666666"

SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # A strategy may be called $x_1^.
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.3,
    "lines.markersize": 5.5,
    "figure.dpi": 150,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}

# Okabe and Ito's colours, then some of Paul Tol's. Markers and dashes repeat at other periods.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#000000", "#332288", "#999933", "#882255", "#44AA99", "#888888"),
)
_MARKERS = "osD^vPX<>pdh*"
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1.2, 1.2)), (0, (3, 1, 1, 1, 1, 1)))


_OTHER_SCRIPTS = (
    "Noto Sans CJK",
    "Noto Sans Devanagari",
    "Microsoft YaHei",
    "Hiragino Sans",
    "Arial Unicode",
)


def fonts() -> dict[Any, Any]:
    """matplotlib's own font, then installed ones for names in scripts that it lacks."""
    installed = sorted(name for name in get_font_names() if name.startswith(_OTHER_SCRIPTS))
    return {"font.family": ["DejaVu Sans", *installed[:6]]}


@dataclass(frozen=True)
class Drawing:
    name: str
    """Its file name, without the ending."""
    title: str
    caption: str
    figure: Figure


def looks(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Keywords of `plot` for each name, by its place in the order."""
    return {
        name: {
            "color": COLOURS[place % len(COLOURS)],
            "marker": _MARKERS[place % len(_MARKERS)],
            "linestyle": _DASHES[place % len(_DASHES)],
            "markeredgecolor": "white",
            "markeredgewidth": 0.4,
        }
        for place, name in enumerate(names)
    }


def restyled(look: dict[str, Any], **changes: Any) -> dict[str, Any]:
    return look | changes


def fitted(text: str, width: int = 24, lines: int = 2) -> str:
    """A user's name on a few short lines. The tables have it in full."""
    broad = sum(letter.isupper() or not letter.isascii() for letter in text) / max(len(text), 1)
    parts = textwrap.wrap(text, round(width / (1 + 0.7 * broad))) or [""]
    return "\n".join(parts[:lines]) + ("…" if len(parts) > lines else "")


def new_figure(height: float = 3.8, width: float = WIDTH) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def settle(figure: Figure) -> None:
    """Lay the figure out for good. Left to itself, matplotlib would do so again for each file."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def panels(titles: Sequence[str], aspect: float = 1.0, margin: float = 0.9) -> tuple[Figure, list[Axes]]:
    """A small plot for each title, each `aspect` times as high as wide."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3 if len(titles) <= 9 else 4)
    rows = math.ceil(len(titles) / columns)
    width = WIDTH if columns > 1 else 0.65 * WIDTH
    figure = new_figure(rows * (aspect * (width - 1.7) / columns + 0.35) + margin, width)
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
    for place, (plot, title) in enumerate(zip(axes, titles, strict=True)):
        plot.set_title(fitted(title, 66 // max(columns, 2)))
        plot.grid(False)
        plot.tick_params(labelleft=place % columns == 0, labelbottom=place + columns >= len(titles))
    return figure, axes


def first_panels(names: Sequence[str]) -> tuple[list[str], str]:
    """The names that get a panel, and a sentence for the caption if some do not."""
    rest = f" Only the first {MAX_PANELS} strategies are shown." if len(names) > MAX_PANELS else ""
    return list(names[:MAX_PANELS]), rest


def legend(figure: Figure, entries: Sequence[tuple[str, dict[str, Any]]]) -> None:
    """A legend beside the plots. The figure grows where the entries need more room."""
    labels = [fitted(label, 26, 3) for label, _ in entries]
    handles = [Line2D([], [], **look) for _, look in entries]
    figure.legend(handles, labels, loc="outside right upper")
    needed = 0.3 + sum(0.135 * len(label.splitlines()) + 0.057 for label in labels)
    figure.set_figheight(max(figure.get_figheight(), needed))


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


def reference_line(
    plot: Axes, level: float, label: str, dashes: Any = (0, (1, 2))
) -> tuple[str, dict[str, Any]]:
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
        low = rows[f"{x}_low"].clip(lower=across / 10) if plot.get_xscale() == "log" else rows[f"{x}_low"]
        plot.hlines(up, low, rows[f"{x}_high"], **look)
    if isinstance(y, str) and f"{y}_low" in rows:
        low = rows[f"{y}_low"].clip(lower=up / 10) if plot.get_yscale() == "log" else rows[f"{y}_low"]
        plot.vlines(across, low, rows[f"{y}_high"], **look)
