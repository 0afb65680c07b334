"""The impact of each round and of each node on the sink's model, beside the paper's prediction."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator, NullFormatter

from wsnmerge.report.axes import log_ticks, whiskers
from wsnmerge.report.figures.maps import node_maps
from wsnmerge.report.sheet import Drawing, Sheet, first_panels
from wsnmerge.report.style import GREY, Entry, marker_size, restyled
from wsnmerge.report.view import View
from wsnmerge.results import Result

_LEAST_SHOWN = 1e-4
_NODE_FACTOR = 16
"""The map's colours reach from 1/16 to 16 times an equal share."""
_KEY: list[Entry] = [
    ("Measured", {"color": GREY, "marker": "o", "linestyle": ""}),
    ("By the formula", {"color": GREY}),
]


def _over_prediction(view: View, plot: Axes, curves: dict[str, pd.DataFrame], x: str) -> list[Entry]:
    """Measured impacts as marks, over lines of the predicted ones, on a logarithmic axis."""
    plot.set_yscale("log", nonpositive="mask")
    for turn, (name, own) in enumerate(curves.items()):
        # Side by side, so that equal series do not hide each other.
        rows, look = own.assign(**{x: own[x] + 0.3 * ((turn + 0.5) / len(curves) - 0.5)}), view.looks[name]
        plot.plot(rows[x], rows["impact_predicted"], **restyled(look, marker=""))
        plot.plot(
            rows[x],
            rows["impact"],
            **restyled(look, linestyle=""),
            markersize=marker_size(1.1 if len(rows) < 25 else 0.7),
        )
        whiskers(plot, rows[rows["impact"] >= _LEAST_SHOWN], x, "impact", look["color"])
    everything = pd.concat(curves.values())[["impact", "impact_predicted"]].to_numpy()
    shown = everything[everything > 0]
    plot.set_ylim(max(shown.min(), _LEAST_SHOWN) / 1.5, shown.max() * 1.5)
    plot.yaxis.set_major_locator(log_ticks(shown.max() / max(shown.min(), _LEAST_SHOWN)))
    plot.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    plot.yaxis.set_minor_formatter(NullFormatter())
    plot.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=(1, 2, 5, 10), min_n_ticks=1))
    return [*((view.label(name), view.looks[name]) for name in curves), *_KEY]


def by_age(result: Result) -> Iterator[Drawing]:
    view = View(result)
    curves = {
        name: rows
        for name, rows in view.each("decay").items()
        if rows["impact"].any() or rows["impact_predicted"].iloc[1:].any()  # Marks, or a line.
    }
    # A prediction that is drawn already, under marks, is not drawn again for a strategy that has none.
    marked = {tuple(rows["impact_predicted"]) for rows in curves.values() if rows["impact"].any()}
    curves = {
        name: rows
        for name, rows in curves.items()
        if rows["impact"].any() or tuple(rows["impact_predicted"]) not in marked
    }
    if not curves:
        return

    def draw(sheet: Sheet) -> None:
        (plot,) = sheet.plots()
        sheet.legend(_over_prediction(view, plot, curves, "age"))
        plot.set(xlabel="Age in rounds (0 is the newest)", ylabel="Impact on the sink's model")

    caption = (
        "Each round's share in the sink's last model. The lines are Giabbanelli and Peters's formula, in "
        f"which all parts of a model weigh the same. Shares under {100 * _LEAST_SHOWN:g}% are not drawn. "
        "Only merged models have marks. The first round keeps all that a scheme leaves to the past."
    )
    yield Drawing("decay", "Impact by age", caption + view.of_means("bars"), draw)


def by_node(result: Result) -> Iterator[Drawing]:
    view = View(result)
    if "impact" not in result.nodes or "drift_round" in view.summary:  # The first round is long forgotten.
        return
    nodes = {name: rows for name, rows in view.each("nodes").items() if rows["impact"].any()}
    if not nodes:
        return
    names, rest = first_panels(list(nodes))

    def draw_map(sheet: Sheet) -> None:
        factors = {name: (nodes[name]["impact"] * len(nodes[name])).clip(1 / _NODE_FACTOR) for name in names}
        relative = {name: nodes[name].assign(factor=factors[name], death_round=None) for name in names}
        colours = ScalarMappable(LogNorm(1 / _NODE_FACTOR, _NODE_FACTOR, clip=True), "RdBu_r")
        node_maps(sheet, view, relative, "factor", colours)
        axis = sheet.colour_bar(colours, "Impact, in equal shares")
        axis.set_ticks([1 / 16, 1 / 4, 1, 4, 16], labels=["≤ 1/16", "1/4", "1", "4", "≥ 16"])
        axis.set_ticks([], minor=True)

    def draw_hops(sheet: Sheet) -> None:
        (plot,) = sheet.plots(height=3.2)
        columns = ["impact", "impact_predicted"]
        curves = {name: rows.groupby("hops")[columns].mean().reset_index() for name, rows in nodes.items()}
        sheet.legend(_over_prediction(view, plot, curves, "hops"))
        plot.set(xlabel="Hops from the sink", ylabel="Mean impact of a node")

    caption = (
        "Each node's share in what the sink (the star) learns from the first round. A scheme that resets at "
        "every collector favours nodes with few merges between them and the sink; “stream” leaves only "
        "the differences that the weights make."
    )
    yield Drawing("impact-map", "Impact by node", caption + view.of_first + rest, draw_map)
    caption = "The same shares, averaged over the nodes at each depth of the tree."
    yield Drawing("impact-hops", "Impact by distance from the sink", caption + view.of_first, draw_hops)
