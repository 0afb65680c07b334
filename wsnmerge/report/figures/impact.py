"""The impact of each round and of each node on the sink's model, beside the paper's prediction."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm

from wsnmerge.report.axes import log_ticks, round_ticks, whiskers
from wsnmerge.report.figures.maps import node_maps
from wsnmerge.report.sheet import Drawing, Sheet, first_panels
from wsnmerge.report.style import GREY, mark, marker_size
from wsnmerge.report.view import View

_LEAST_SHOWN = 1e-4
_NODE_FACTOR = 16
"""The map's colours reach from 1/16 to 16 times an equal share."""


def _with_formula(view: View, sheet: Sheet, curves: dict[str, pd.DataFrame], x: str, height: float) -> Axes:
    """Measured impacts as marks, over lines of the predicted ones, on a logarithmic axis."""
    (plot,) = sheet.plots(height=height)
    plot.set_yscale("log", nonpositive="mask")
    for turn, (name, own) in enumerate(curves.items()):
        # Side by side, so that equal series do not hide each other.
        rows = own.assign(**{x: own[x] + 0.3 * ((turn + 0.5) / len(curves) - 0.5)})
        plot.plot(rows[x], rows["impact_predicted"], **view.look(name, marker=""))
        size = marker_size(1.1 if len(rows) < 25 else 0.7)
        plot.plot(rows[x], rows["impact"], **view.look(name, linestyle=""), markersize=size)
        whiskers(plot, rows[rows["impact"] >= _LEAST_SHOWN], x, "impact", view.look(name)["color"])
    everything = pd.concat(curves.values())[["impact", "impact_predicted"]].to_numpy()
    low, high = max(everything[everything > 0].min(), _LEAST_SHOWN), everything[everything > 0].max()
    plot.set_ylim(low / 1.5, high * 1.5)
    log_ticks(plot.yaxis, high / low)
    plot.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    round_ticks(plot.xaxis, 8, integer=True, min_n_ticks=1)
    sheet.legend([*view.entries(curves), ("Measured", mark("o", GREY)), ("By the formula", {"color": GREY})])
    return plot


def by_age(view: View) -> Iterator[Drawing]:
    each = view.each("decay")
    marked = {tuple(rows["impact_predicted"]) for rows in each.values() if rows["impact"].any()}
    curves = {}
    for name, rows in each.items():
        # A strategy without marks has only its line, unless that is drawn already.
        line = tuple(rows["impact_predicted"])
        if rows["impact"].any() or (rows["impact_predicted"].iloc[1:].any() and line not in marked):
            curves[name] = rows
    if not curves:
        return

    def draw(sheet: Sheet) -> None:
        plot = _with_formula(view, sheet, curves, "age", 3.8)
        plot.set(xlabel="Age in rounds (0 is the newest)", ylabel="Impact on the sink's model")

    caption = (
        "Each round's share in the sink's last model. The lines are Giabbanelli and Peters's formula, in "
        f"which all parts of a model weigh the same. Shares under {100 * _LEAST_SHOWN:g}% are not drawn. "
        "Only merged models have marks. The first round keeps all that a scheme leaves to the past."
    )
    yield Drawing("decay", "Impact by age", caption + view.of_means("bars"), draw)


def by_node(view: View) -> Iterator[Drawing]:
    nodes = {name: rows for name, rows in view.each("nodes", having="impact").items() if rows["impact"].any()}
    if not nodes or "drift_round" in view.summary:  # After a drift, the first round is long forgotten.
        return
    shown, rest = first_panels(nodes)

    def draw_map(sheet: Sheet) -> None:
        relative = {
            name: own.assign(factor=(own["impact"] * len(own)).clip(1 / _NODE_FACTOR), death_round=None)
            for name, own in shown.items()
        }
        colours = ScalarMappable(LogNorm(1 / _NODE_FACTOR, _NODE_FACTOR, clip=True), "RdBu_r")
        node_maps(sheet, view, relative, "factor", colours)
        axis = sheet.colour_bar(colours, "Impact, in equal shares")
        axis.set_ticks([1 / 16, 1 / 4, 1, 4, 16], labels=["≤ 1/16", "1/4", "1", "4", "≥ 16"])
        axis.set_ticks([], minor=True)

    def draw_hops(sheet: Sheet) -> None:
        columns = ["impact", "impact_predicted"]
        curves = {name: rows.groupby("hops")[columns].mean().reset_index() for name, rows in nodes.items()}
        plot = _with_formula(view, sheet, curves, "hops", 3.2)
        plot.set(xlabel="Hops from the sink", ylabel="Mean impact of a node")

    caption = (
        "Each node's share in what the sink (the star) learns from the first round. A scheme that resets at "
        "every collector favours nodes with few merges between them and the sink; “stream” leaves only "
        "the differences that the weights make."
    )
    yield Drawing("impact-map", "Impact by node", caption + view.of_first + rest, draw_map)
    caption = "The same shares, averaged over the nodes at each depth of the tree."
    yield Drawing("impact-hops", "Impact by distance from the sink", caption + view.of_first, draw_hops)
