"""The tables and the figure of `learning-curves`."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from wsnmerge.report.axes import percent_axis, spaced_ticks
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import GREY, looks
from wsnmerge.report.table import Table
from wsnmerge.results import Result
from wsnmerge.results.overview import method_names, plus_minus

_Names = dict[str, str]
_METHODS = ("data", "theory", "half", "oracle", "merge", "vote", "confidence")


def sections(result: Result) -> Iterator[Table | Drawing]:
    facts, names = result.facts, method_names(result.facts["batches"])
    overlap = f", which overlap by {facts['overlap']:.0%}" if facts["overlap"] else ""
    shares = set(facts["batches"])
    ratio = "of equal size" if len(shares) == 1 else "of " + ":".join(f"{n:g}" for n in facts["batches"][:12])
    caption = (
        f"Means of {facts['trials']} trials ± one standard error, with {len(facts['batches'])} batches "
        f"{ratio}{overlap}. Rows count all batches together. The oracle is right whenever some model is."
    )
    yield Table("errors", "Error by size", caption, result.overview())

    def draw(sheet: Sheet) -> None:
        errors, gaps = sheet.plots(2, 5.4, ratios=(3, 2))
        draw_curves(sheet, errors, result.curves, names)
        errors.set_ylabel("Error")
        gaps.axhline(0, color=GREY, linewidth=0.8)
        points = result.gaps.assign(error=100 * result.gaps["gap"], bar=200 * result.gaps["standard_error"])
        _lines(sheet, gaps, points, names, "size", dodge=sheet.width / 140)
        gaps.set_xlabel("Training rows, all batches together")
        gaps.set_ylabel("Error minus data combination's (points)")

    caption = (
        "Lower is better. Bars are one standard error in the upper plot, and two in the lower, where one "
        "that misses zero is a significant gap."
    )
    yield Drawing("learning-curves", "Learning curves", caption, draw)
    yield _gap_table(result.gaps, names)


def _gap_table(gaps: pd.DataFrame, names: _Names) -> Table:
    pairs = zip(gaps["gap"], gaps["standard_error"], strict=True)
    cells = {
        "Method": list(gaps["method"].map(names)),
        "Rows": [f"{size:,}" for size in gaps["size"]],
        "Gap, points": [plus_minus(gap, error, "+") for gap, error in pairs],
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
    return Table("gaps", "Against pooling the data", caption, pd.DataFrame(cells).iloc[order])


def draw_curves(sheet: Sheet, plot: Axes, curves: pd.DataFrame, names: _Names, x: str = "size") -> None:
    """Each method's error, with its standard error, against the column `x`."""
    _lines(sheet, plot, curves.assign(bar=curves["standard_error"]), names, x, dodge=0)
    percent_axis(plot.yaxis)
    if curves[x].max() > 10 * curves[x].min() > 0:
        plot.set_xscale("log")
    spaced_ticks(plot.xaxis, "{:,.10g}".format, set(curves[x]), 0.135)


def _lines(sheet: Sheet, plot: Axes, table: pd.DataFrame, names: _Names, x: str, dodge: float) -> None:
    """`dodge` sets the methods that many inches apart, so that their bars do not hide each other."""
    methods = table.groupby("method", sort=False)
    for place, (method, rows) in enumerate(methods):
        look = sheet.listed(names[str(method)], looks(_METHODS)[str(method)])
        drawn = plot.errorbar(rows[x], rows["error"], rows["bar"], elinewidth=0.8, **look)
        shift = ScaledTranslation(dodge * (place - (len(methods) - 1) / 2), 0, plot.figure.dpi_scale_trans)
        plot.autoscale_view()
        for artist in drawn.get_children():
            artist.set_transform(plot.transData + shift)
