"""Where the energy went: by cause, and by node."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import NullFormatter

from wsnmerge.report.axes import log_ticks, percent_axis
from wsnmerge.report.figures.maps import node_maps
from wsnmerge.report.sheet import Drawing, Sheet, first_panels
from wsnmerge.report.style import patch
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.words import quantity

CAUSES = {
    "send_j": "Sending",
    "receive_j": "Receiving",
    "listen_j": "Listening",
    "sleep_j": "Sleeping",
    "sense_j": "Sensing",
    "compute_j": "Computing",
    "self_discharge_j": "Self-discharge",
}
# Shades that no strategy has, and that differ in lightness too.
_SHADES = ("#27345c", "#7c8fc4", "#d3dbf0", "#9c9c9c", "#f1d9a0", "#8a5a19", "#4a4a4a")


def energy_by_cause(result: Result) -> Iterator[Drawing]:
    view = View(result)
    spent = pd.DataFrame(
        {name: rows.reindex(columns=list(CAUSES)).sum() for name, rows in view.each("nodes").items()}
    ).T
    if not spent.to_numpy().any():
        return
    caption = "What the battery nodes spent their energy on, with each strategy's total at the right."
    yield Drawing("energy", "Energy by cause", caption + view.of_first, partial(_causes, view, spent))


def _causes(view: View, spent: pd.DataFrame, sheet: Sheet) -> None:
    totals = spent.sum(axis=1)
    plot = sheet.bars([view.label(name) for name in spent.index])
    places, left = np.arange(len(spent)), np.zeros(len(spent))
    entries = []
    for (cause, label), shade in zip(CAUSES.items(), _SHADES, strict=True):
        if spent[cause].any():
            shares = (spent[cause] / totals).fillna(0).to_numpy()
            plot.barh(places, shares, 0.7, left, color=shade, edgecolor="white", linewidth=0.5)
            left = left + shares
            entries.append((label, patch(shade)))
    plot.set(xlim=(0, 1), xlabel="Share of the strategy's energy")
    plot.grid(False)
    percent_axis(plot.xaxis)
    beside = plot.secondary_yaxis("right")
    beside.set_yticks(places, [quantity(total, "J") for total in totals])
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)
    plot.annotate("Total", (1, 1), xytext=(4, 2), xycoords="axes fraction", textcoords="offset points")
    sheet.legend(entries)


def network_map(result: Result) -> Iterator[Drawing]:
    view = View(result)
    nodes = view.each("nodes")
    if not nodes:
        return
    names, rest = first_panels(list(nodes))
    energy = pd.concat(nodes.values())["energy_j"]
    low, high = energy[energy > 0].min(), energy.max()
    scale = LogNorm(low, high) if high > 10 * low else Normalize(0, high or 1)

    def draw(sheet: Sheet) -> None:
        colours = ScalarMappable(scale, colormaps["viridis"].with_extremes(bad="white"))
        node_maps(sheet, view, {name: nodes[name] for name in names}, "energy_j", colours)
        axis = sheet.colour_bar(colours, "Energy spent")
        if isinstance(scale, LogNorm):
            axis.set_major_locator(log_ticks(high / low))
        axis.set_major_formatter(lambda joules, _: quantity(joules, "J"))
        axis.set_minor_formatter(NullFormatter())

    caption = "The routing tree of the first round. A star marks a sink, and a cross a node that died."
    if isinstance(scale, LogNorm) and (energy == 0).any():
        caption += " White nodes spent nothing."
    yield Drawing("network", "The network", caption + view.of_first + rest, draw)
