"""Maps of the routing tree, with nodes coloured by a value."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from wsnmerge.arrays import Floats
from wsnmerge.report.axes import round_ticks
from wsnmerge.report.sheet import Sheet
from wsnmerge.report.style import Entry, Look, mark, marker_size
from wsnmerge.report.view import View

Spots = tuple[str, Floats, Look, float]
"""Places to mark on a map: their label, x and y, look, and size against the usual one."""

RED = "#c00000"
CROSS = mark("x", RED)
GATEWAY = mark("*", "black", markeredgecolor="white", markeredgewidth=0.5)
_LINK: Look = {"color": "#a8a8a8", "linewidth": 0.7}
_WEAK: Look = {"color": "#D55E00", "linewidth": 1.3, "linestyle": (0, (3, 1.5))}
_MANY = 1000
"""Above this, nodes are pixels in the PDF too, which would otherwise be slow to write and to open."""


def places_of(nodes: pd.DataFrame) -> Floats:
    return nodes[["x_m", "y_m"]].to_numpy()


def bounds(places: Floats, least: tuple[float, float]) -> tuple[Floats, Floats]:
    """The centre and size of a frame around the places. Its sides have the `least` shares of the longer."""
    span = np.ptp(places, axis=0)
    return places.min(axis=0) + span / 2, 1.16 * np.maximum(span, max(span.max(), 1) * np.array(least))


def frame(plot: Axes, centre: Floats, span: Floats, ticks: int) -> None:
    plot.update_datalim([centre - span / 2, centre + span / 2])
    plot.margins(0)
    plot.set_aspect("equal", adjustable="datalim")
    plot.grid(False)
    round_ticks(plot.xaxis, ticks)
    round_ticks(plot.yaxis, ticks)


def draw_tree(
    plot: Axes,
    nodes: pd.DataFrame,
    sinks: Mapping[str, Any],
    colours: Floats,
    size: float,
    spots: Sequence[Spots],
    weak: Any = False,
) -> list[Entry]:
    """Nodes with their links, some of which may be `weak`, and the spots. Gives what a legend would list."""
    places, many, entries = places_of(nodes), len(nodes) > _MANY, []
    # Old folders lack a lone sink's name. It comes last, where a name that is not found points.
    names = pd.Index([*nodes["node"], *(sinks if len(sinks) > 1 else ())])
    parents = np.vstack([places, *sinks.values()])[names.get_indexer(pd.Index(nodes["parent"]))]
    # One line with gaps is drawn much faster than many.
    links = np.stack([places, parents, np.full(places.shape, np.nan)], axis=1)
    for label, look, is_weak in (("Link", _LINK, False), ("Weak link", _WEAK, True)):
        if len(own := links[nodes["parent"].notna() & (weak == is_weak)]):
            width = {"linewidth": look["linewidth"] / (4 if many else 1)}
            plot.plot(*own.reshape(-1, 2).T, **look | width, zorder=1, rasterized=many)
            entries.append((label, look))
    x, y = places.T
    plot.scatter(x, y, size, colours, edgecolors="#333333", linewidths=0.35 * (size > 5), rasterized=many)
    for label, at, look, scale in spots:
        if len(at):
            plot.plot(*at.T, **look, markersize=marker_size(scale), rasterized=len(at) > _MANY)
            entries.append((label, look | {"markersize": marker_size(1.5)}))
    return entries


def node_maps(
    sheet: Sheet, view: View, nodes: Mapping[str, pd.DataFrame], column: str, colours: ScalarMappable
) -> None:
    """A panel for each strategy, on one scale of colour."""
    stars = {name: np.array(list(view.worlds[name]["sinks"].values())) for name in nodes}
    flattest = 0.35 if len(nodes) > 3 else 0.75  # A single row must be as tall as its colour bar's label.
    centre, span = bounds(np.vstack([*stars.values(), *map(places_of, nodes.values())]), (0.7, flattest))
    plots = sheet.panels([view.label(name) for name in nodes], "x (m)", "y (m)", span[1] / span[0], 0.35)
    crowd = max(map(len, nodes.values())) * min(len(nodes), 2 if sheet.narrow else 4)
    size = float(np.clip(70 * sheet.width**2 / crowd, 2, 6.5 * sheet.width))
    for plot, (name, own) in zip(plots, nodes.items(), strict=True):
        dead, cross = places_of(own.dropna(subset="death_round")), {"markeredgewidth": min(1, size / 15)}
        spots = [("Dead", dead, CROSS | cross, size**0.5 / marker_size(1)), ("Sink", stars[name], GATEWAY, 2)]
        draw_tree(plot, own, view.worlds[name]["sinks"], colours.to_rgba(own[column].to_numpy()), size, spots)
        frame(plot, centre, span, 3)
        sheet.after_layout.append(plot.autoscale)  # Each pass of the layout has widened the limits.
