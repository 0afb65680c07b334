"""The tables and the figure of `learning-curves`."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from wsnmerge.report.axes import percent_axis
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import GREY, Entry, looks
from wsnmerge.report.tables import Table
from wsnmerge.results import Result
from wsnmerge.results.curves import method_names, plus_minus

_METHODS = ("data", "theory", "half", "oracle", "merge", "vote", "confidence")
_LABEL_WIDTH = 0.15
"""The share of an axis that a tick's label needs."""


def error_table(result: Result) -> Iterator[Table]:
    facts = result.facts
    overlap = f", which overlap by {facts['overlap']:.0%}" if facts["overlap"] else ""
    shares = set(facts["batches"])
    ratio = "of equal size" if len(shares) == 1 else "of " + ":".join(f"{n:g}" for n in facts["batches"][:12])
    caption = (
        f"Means of {facts['trials']} trials ± one standard error, with {len(facts['batches'])} batches "
        f"{ratio}{overlap}. Rows count all batches together. The oracle is right whenever some model is."
    )
    yield Table("errors", "Error by size", caption, result.overview())


def gap_table(result: Result) -> Iterator[Table]:
    gaps = result.gaps
    cells = {
        "Method": list(gaps["method"].map(method_names(result.facts["batches"]))),
        "Rows": [f"{size:,}" for size in gaps["size"]],
        "Gap, points": [
            plus_minus(*pair, "+") for pair in zip(gaps["gap"], gaps["standard_error"], strict=True)
        ],
        "Verdict": list(gaps["verdict"]),
        "Paired standard error": [f"{100 * error:.2f}" for error in gaps["paired_standard_error"]],
        "Paired verdict": list(gaps["paired_verdict"]),
    }
    caption = (
        "Each method's error minus that of data combination. By Ting and Low's rule, a gap of two standard "
        "errors is significant; “level” is a smaller one, which more trials may resolve. The paired columns "
        "use that both methods met the same rows."
    )
    order = pd.factorize(gaps["method"])[0].argsort(kind="stable")
    yield Table("gaps", "Against pooling the data", caption, pd.DataFrame(cells).iloc[order])


def learning_curves(result: Result) -> Iterator[Drawing]:
    caption = (
        "Lower is better. Bars are one standard error in the upper plot, and two in the lower, where one "
        "that misses zero is a significant gap."
    )
    yield Drawing("learning-curves", "Learning curves", caption, partial(_errors_and_gaps, result))


def _errors_and_gaps(result: Result, sheet: Sheet) -> None:
    errors, gaps = sheet.plots(2, 5.4, ratios=(3, 2))
    names = method_names(result.facts["batches"])
    entries = draw_curves(errors, result.curves, names)
    errors.set_ylabel("Error")
    gaps.axhline(0, color=GREY, linewidth=0.8)
    points = result.gaps.assign(gap=100 * result.gaps["gap"], margin=200 * result.gaps["standard_error"])
    entries += [
        entry
        for entry in _lines(gaps, points, "gap", "margin", names, dodge=sheet.width / 140)
        if entry not in entries
    ]
    gaps.set(xlabel="Training rows, all batches together", ylabel="Error minus data combination's (points)")
    sheet.legend(entries)


def draw_curves(plot: Axes, curves: pd.DataFrame, names: dict[str, str], x: str = "size") -> list[Entry]:
    """Each method's error, with its standard error, against the column `x`."""
    entries = _lines(plot, curves, "error", "standard_error", names, x)
    percent_axis(plot.yaxis)
    ticks = sorted(set(curves[x]))
    if ticks[-1] > 10 * ticks[0] > 0:
        plot.set_xscale("log")
        plot.xaxis.set_minor_locator(NullLocator())
    plot.set_xticks(*_apart(ticks, plot))
    return entries


def _apart(ticks: list[float], plot: Axes) -> tuple[list[float], list[str]]:
    """The ticks whose labels have room, and those labels."""
    places = plot.xaxis.get_transform().transform(ticks)
    kept = [len(ticks) - 1]
    for index in reversed(range(len(ticks) - 1)):
        if places[kept[0]] - places[index] >= _LABEL_WIDTH * (places[-1] - places[0]):
            kept.insert(0, index)
    return [ticks[index] for index in kept], [f"{ticks[index]:,.10g}" for index in kept]


def _lines(
    plot: Axes,
    table: pd.DataFrame,
    y: str,
    bar: str,
    names: dict[str, str],
    x: str = "size",
    dodge: float = 0,
) -> list[Entry]:
    """`dodge` sets the methods that many inches apart, so that their bars do not hide each other."""
    entries = []
    methods = table.groupby("method", sort=False)
    for place, (method, rows) in enumerate(methods):
        look = looks(_METHODS)[str(method)]
        drawn = plot.errorbar(rows[x], rows[y], rows[bar], elinewidth=0.8, **look)
        shift = ScaledTranslation(dodge * (place - (len(methods) - 1) / 2), 0, plot.figure.dpi_scale_trans)
        plot.autoscale_view()
        for artist in drawn.get_children():
            artist.set_transform(plot.transData + shift)
        entries.append((names[str(method)], look))
    return entries
