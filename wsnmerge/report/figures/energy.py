"""Where the energy went: by cause, and by node."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize

from wsnmerge.report.axes import log_ticks, percent_axis
from wsnmerge.report.figures.maps import node_maps
from wsnmerge.report.sheet import Drawing, Sheet, first_panels
from wsnmerge.report.style import patch
from wsnmerge.report.view import View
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


def energy_by_cause(view: View) -> Iterator[Drawing]:
    each = view.each("nodes")
    spent = pd.DataFrame({name: rows.reindex(columns=list(CAUSES)).sum() for name, rows in each.items()}).T

    def draw(sheet: Sheet) -> None:
        plot = sheet.bars([view.label(name) for name in spent.index])
        totals, places, left, entries = spent.sum(axis=1), np.arange(len(spent)), np.zeros(len(spent)), []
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

    if spent.to_numpy().any():
        caption = "What the battery nodes spent their energy on, with each strategy's total at the right."
        yield Drawing("energy", "Energy by cause", caption + view.of_first, draw)


def network_map(view: View) -> Iterator[Drawing]:
    if not (nodes := view.each("nodes")):
        return
    shown, rest = first_panels(nodes)
    energy = pd.concat(nodes.values())["energy_j"]
    low, high = energy[energy > 0].min(), energy.max()
    logarithmic = high > 10 * low

    def draw(sheet: Sheet) -> None:
        scale = LogNorm(low, high) if logarithmic else Normalize(0, high or 1)
        colours = ScalarMappable(scale, colormaps["viridis"].with_extremes(bad="white"))
        node_maps(sheet, view, shown, "energy_j", colours)
        axis = sheet.colour_bar(colours, "Energy spent")
        if logarithmic:
            log_ticks(axis, high / low)
        axis.set_major_formatter(lambda joules, _: quantity(joules, "J"))

    caption = "The routing tree of the first round. A star marks a sink, and a cross a node that died."
    if logarithmic and (energy == 0).any():
        caption += " White nodes spent nothing."
    yield Drawing("network", "The network", caption + view.of_first + rest, draw)
