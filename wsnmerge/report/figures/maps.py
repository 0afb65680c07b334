"""Maps of the routing tree, with nodes coloured by a column."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import MaxNLocator

from wsnmerge.arrays import Floats
from wsnmerge.report.sheet import Sheet
from wsnmerge.report.style import marker_size
from wsnmerge.report.view import View

_MAX_VECTOR_NODES = 1000
"""Above this, nodes are pixels in the PDF too, which would otherwise be slow to write and to open."""


def node_maps(
    sheet: Sheet, view: View, nodes: Mapping[str, pd.DataFrame], column: str, colours: ScalarMappable
) -> None:
    """A panel for each strategy, on one scale of colour."""
    names = list(nodes)
    worlds = view.result.facts["worlds"]
    sinks = {name: worlds[name]["sinks"] for name in names}
    stars = [place for own in sinks.values() for place in own.values()]
    everything = np.vstack([*stars, *(nodes[name][["x_m", "y_m"]].to_numpy() for name in names)])
    centre = (everything.min(axis=0) + everything.max(axis=0)) / 2
    span = np.ptp(everything, axis=0)
    flattest = 0.35 if len(names) > 3 else 0.75  # A single row must be as tall as its colour bar's label.
    span = 1.14 * np.maximum(span, max(span.max(), 1) * np.array([0.7, flattest]))
    plots = sheet.panels([view.label(name) for name in names], "x (m)", "y (m)", span[1] / span[0], 0.35)
    crowd = max(len(nodes[name]) for name in names) * min(len(names), 2 if sheet.narrow else 4)
    size = float(np.clip(70 * sheet.width**2 / crowd, 2, 6.5 * sheet.width))
    for plot, name in zip(plots, names, strict=True):
        _tree(plot, nodes[name], sinks[name], colours.to_rgba(nodes[name][column].to_numpy()), size)
        plot.update_datalim([centre - span / 2, centre + span / 2])
        plot.margins(0)
        plot.set_aspect("equal", adjustable="datalim")
        sheet.after_layout.append(plot.autoscale)  # Each pass of the layout has widened the limits.
        for axis in (plot.xaxis, plot.yaxis):
            axis.set_major_locator(MaxNLocator(3, steps=(1, 2, 5, 10)))


def _tree(plot: Axes, nodes: pd.DataFrame, sinks: Mapping[str, Floats], colours: Floats, size: float) -> None:
    places = nodes[["x_m", "y_m"]].to_numpy()
    many = len(nodes) > _MAX_VECTOR_NODES
    stars = np.array([*sinks.values()])
    # A lone sink's name is not stored. It comes last, where a name that is not found points.
    names = pd.Index([*nodes["node"], *(sinks if len(sinks) > 1 else ())])
    parents = np.vstack([places, stars])[names.get_indexer(pd.Index(nodes["parent"]))]
    links = np.stack([places, parents], axis=1)[nodes["parent"].notna().to_numpy()]
    path = np.concatenate([links, np.full((len(links), 1, 2), np.nan)], axis=1).reshape(-1, 2)
    plot.plot(*path.T, color="#b0b0b0", linewidth=0.15 if many else 0.6, zorder=1, rasterized=many)
    plot.scatter(
        places[:, 0],
        places[:, 1],
        s=size,
        c=colours,
        edgecolors="#444444",
        linewidths=0.3 * (size > 5),
        rasterized=many,
    )
    dead = places[nodes["death_round"].notna().to_numpy()]
    plot.scatter(
        dead[:, 0], dead[:, 1], s=size, c="#d62728", marker="x", linewidths=min(1, size / 15), rasterized=many
    )
    plot.plot(
        *stars.T,
        linestyle="none",
        marker="*",
        markersize=marker_size(2),
        color="black",
        markeredgecolor="white",
        markeredgewidth=0.5,
    )
