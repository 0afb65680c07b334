"""Where the energy went: by cause, and by node."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import NullFormatter

from wsnmerge.report.maps import node_maps
from wsnmerge.report.style import Drawing, fitted, log_ticks, new_figure, percent_axis
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.words import quantity

_CAUSES = {
    "send_j": "Sending",
    "receive_j": "Receiving",
    "listen_j": "Listening",
    "sleep_j": "Sleeping",
    "sense_j": "Sensing",
    "compute_j": "Computing",
}
# Shades that no strategy has, and that differ in lightness too.
_SHADES = ("#27345c", "#7c8fc4", "#d3dbf0", "#9c9c9c", "#f1d9a0", "#8a5a19")


def energy_by_cause(result: Result) -> Iterator[Drawing]:
    view = View(result)
    spent = pd.DataFrame({name: rows[list(_CAUSES)].sum() for name, rows in view.each("nodes").items()}).T
    if not spent.to_numpy().any():
        return
    totals = spent.sum(axis=1)
    figure = new_figure(1.1 + 0.33 * len(spent))
    plot = figure.subplots()
    places, left = np.arange(len(spent)), np.zeros(len(spent))
    for (cause, label), shade in zip(_CAUSES.items(), _SHADES, strict=True):
        if spent[cause].any():
            shares = (spent[cause] / totals).fillna(0).to_numpy()
            plot.barh(places, shares, 0.7, left, color=shade, edgecolor="white", linewidth=0.5, label=label)
            left = left + shares
    plot.set_yticks(places, [fitted(view.label(name), 32) for name in spent.index])
    plot.set(xlim=(0, 1), ylim=(len(spent) - 0.5, -0.5), xlabel="Share of the strategy's energy")
    plot.grid(False)
    percent_axis(plot.xaxis)
    beside = plot.secondary_yaxis("right")
    beside.set_yticks(places, [quantity(total, "J") for total in totals])
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)
    plot.annotate("Total", (1, 1), xytext=(4, 2), xycoords="axes fraction", textcoords="offset points")
    figure.legend(loc="outside upper center", ncols=len(_CAUSES), handlelength=1.2)
    caption = "What the battery nodes spent their energy on, with each strategy's total at the right."
    yield Drawing("energy", "Energy by cause", caption + view.of_first, figure)


def network_map(result: Result) -> Iterator[Drawing]:
    view = View(result)
    nodes = view.each("nodes")
    if not nodes:
        return
    energy = pd.concat(nodes.values())["energy_j"]
    low, high = energy[energy > 0].min(), energy.max()
    scale = LogNorm(low, high) if high > 10 * low else Normalize(0, high or 1)
    colours = colormaps["viridis"].with_extremes(bad="white")
    figure, bar, rest = node_maps(view, nodes, "energy_j", scale, colours)
    bar.set_label("Energy spent")
    if isinstance(scale, LogNorm):
        bar.ax.yaxis.set_major_locator(log_ticks(high / low))
    bar.ax.yaxis.set_major_formatter(lambda joules, _: quantity(joules, "J"))
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    caption = "The routing tree of the first round. The star is the sink, and a cross marks a node that died."
    if isinstance(scale, LogNorm) and (energy == 0).any():
        caption += " White nodes spent nothing."
    yield Drawing("network", "The network", caption + view.of_first + rest, figure)
