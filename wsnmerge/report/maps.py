"""Maps of the routing tree, with nodes coloured by a value: small ones side by side, or one of the site."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from wsnmerge.arrays import Floats
from wsnmerge.report.axes import round_ticks
from wsnmerge.report.sheet import Drawing, Label, Sheet, label_where_free, png
from wsnmerge.report.style import Look, fitted, mark, marker_size, styled
from wsnmerge.report.view import View
from wsnmerge.results.deployment import weak_links
from wsnmerge.units import number

Spots = tuple[str, Floats, Look, float]
"""Places to mark on a map: their label, x and y, look, and size against the usual one."""

RED = "#c00000"
RING, _CROSS = mark("o", RED, fillstyle="none"), mark("x", RED)
_GATEWAY = mark("*", "black", markeredgecolor="white", markeredgewidth=0.5)
_LINK: Look = {"color": "#a8a8a8", "linewidth": 0.7}
_WEAK: Look = {"color": "#D55E00", "linewidth": 1.3, "linestyle": (0, (3, 1.5))}
MAX_NAMES = 150
_MANY = 1000
"""Above this, nodes are pixels in the PDF too, which would otherwise be slow to write and to open."""
_METRES_A_DEGREE = 111_195
_PAST_CYRILLIC = "\u0530"


def places_of(nodes: pd.DataFrame) -> Floats:
    return nodes[["x_m", "y_m"]].to_numpy()


def _bounds(places: Floats, least: tuple[float, float]) -> tuple[Floats, Floats]:
    """The centre and size of a frame around the places. Its sides have the `least` shares of the longer."""
    span = np.ptp(places, axis=0)
    return places.min(axis=0) + span / 2, 1.16 * np.maximum(span, max(span.max(), 1) * np.array(least))


def _frame(plot: Axes, centre: Floats, span: Floats, ticks: int) -> None:
    plot.update_datalim([centre - span / 2, centre + span / 2])
    plot.margins(0)
    plot.set_aspect("equal", adjustable="datalim")
    plot.grid(False)
    round_ticks(plot.xaxis, ticks)
    round_ticks(plot.yaxis, ticks)


def _links(plot: Axes, nodes: pd.DataFrame, sinks: Mapping[str, Any], which: pd.Series, look: Look) -> None:
    """From some of the nodes to their parents."""
    places, many = places_of(nodes), len(nodes) > _MANY
    # Old folders lack a lone sink's name. It comes last, where a name that is not found points.
    names = pd.Index([*nodes["node"], *(sinks if len(sinks) > 1 else ())])
    parents = np.vstack([places, *sinks.values()])[names.get_indexer(pd.Index(nodes["parent"]))]
    # One line with gaps is drawn much faster than many.
    links = np.stack([places, parents, np.full(places.shape, np.nan)], axis=1)[which]
    width = {"linewidth": look["linewidth"] / (4 if many else 1)}
    plot.plot(*links.reshape(-1, 2).T, **look | width, zorder=1, rasterized=many)


def _marks(plot: Axes, nodes: pd.DataFrame, colours: Floats, size: float, spots: Sequence[Spots]) -> None:
    (x, y), many = places_of(nodes).T, len(nodes) > _MANY
    plot.scatter(x, y, size, colours, edgecolors="#333333", linewidths=0.35 * (size > 5), rasterized=many)
    for _, at, look, scale in spots:
        plot.plot(*at.T, **look, markersize=marker_size(scale), rasterized=len(at) > _MANY)


def node_maps(
    sheet: Sheet, view: View, nodes: Mapping[str, pd.DataFrame], column: str, colours: ScalarMappable
) -> None:
    """A panel for each strategy, on one scale of colour."""
    stars = {name: np.array(list(view.worlds[name]["sinks"].values())) for name in nodes}
    flattest = 0.35 if len(nodes) > 3 else 0.75  # A single row must be as tall as its colour bar's label.
    centre, span = _bounds(np.vstack([*stars.values(), *map(places_of, nodes.values())]), (0.7, flattest))
    plots = sheet.panels([view.label(name) for name in nodes], "x (m)", "y (m)", span[1] / span[0], 0.35)
    crowd = max(map(len, nodes.values())) * min(len(nodes), 2 if sheet.narrow else 4)
    size = float(np.clip(70 * sheet.width**2 / crowd, 2, 6.5 * sheet.width))
    for plot, (name, own) in zip(plots, nodes.items(), strict=True):
        dead, cross = places_of(own.dropna(subset="death_round")), {"markeredgewidth": min(1, size / 15)}
        spots = [("", dead, _CROSS | cross, size**0.5 / marker_size(1)), ("", stars[name], _GATEWAY, 2)]
        _links(plot, own, view.worlds[name]["sinks"], own["parent"].notna(), _LINK)
        _marks(plot, own, colours.to_rgba(own[column].to_numpy()), size, spots)
        _frame(plot, centre, span, 3)
        sheet.after_layout.append(plot.autoscale)  # Each pass of the layout has widened the limits.


def draw_site(
    nodes: pd.DataFrame, world: Mapping[str, Any], values: Floats, key: str, spots: list[Spots], sheet: Sheet
) -> None:
    """Nodes are coloured by their `values`, which the `key` names."""
    places, sinks = places_of(nodes), world["sinks"]
    gateways = np.array(list(sinks.values()))
    centre, span = _bounds(np.vstack([places, gateways]), (0.4, 0.4))
    (plot,) = sheet.plots(1, float(np.clip(5.7 * span[1] / span[0], 2.5, 6.5)) + 0.55)
    _frame(plot, centre, span, 5)
    lowest = 0 if values.min() > 0.99 * values.max() else values.min()
    colours = ScalarMappable(Normalize(lowest, values.max() or 1), "viridis")
    size = float(np.clip(110 * sheet.width**2 / len(nodes), 2, 9 * sheet.width))
    routed, weak = nodes["parent"].notna(), weak_links(nodes)
    for label, look, which in (("Link", _LINK, routed & ~weak), ("Weak link", _WEAK, routed & weak)):
        if which.any():
            _links(plot, nodes, sinks, which, sheet.listed(label, look))
    spots = [("Gateway", gateways, _GATEWAY, 2.6), ("No route", places[~routed], _CROSS, 1.8), *spots]
    _marks(plot, nodes, colours.to_rgba(values), size, spots)
    sized = {"markersize": marker_size(1.5)}
    sheet.entries += [(label, look | sized) for label, at, look, _ in spots if len(at)]
    sheet.colour_bar(colours, key)
    _scale_and_axes(plot, span[0], world.get("centre"))

    names = [_name(place, name, fontweight="bold") for name, place in sinks.items()]
    # The lowest values first, so that theirs are the names that are kept where there is no room for all.
    for at in np.argsort(values, kind="stable") if len(nodes) <= MAX_NAMES else ():
        names.append(_name(places[at], nodes["node"].iloc[at]))
    sheet.after_layout.append(partial(label_where_free, plot, names, may_cover=True))


def _name(place: Any, name: str, **look: Any) -> Label:
    """A halo turns text into outlines. Scripts that our font may lack stay text, for the browser's fonts."""
    halo = [withStroke(linewidth=1.6, foreground="white")] * all(letter < _PAST_CYRILLIC for letter in name)
    return place, fitted(name, 18, 1), look | {"path_effects": halo, "zorder": 5}


def _scale_and_axes(plot: Axes, width: float, centre: list[float] | None) -> None:
    length = MaxNLocator(10, steps=(1, 2, 5, 10)).tick_values(0, width)[1]
    label = f"{number(length / 1000)} km" if length >= 1000 else f"{number(length)} m"
    bar = AnchoredSizeBar(plot.transData, length, label, "lower right", frameon=False, label_top=True)
    plot.add_artist(bar)
    if centre is None:
        plot.set(xlabel="x (m)", ylabel="y (m)")
        return
    latitude, longitude = centre
    digits = max(0, math.ceil(-math.log10(width / 20 / _METRES_A_DEGREE)))
    east = _METRES_A_DEGREE * math.cos(math.radians(latitude))
    plot.xaxis.set_major_formatter(lambda x, _: f"{(longitude + x / east + 180) % 360 - 180:.{digits}f}°")
    plot.yaxis.set_major_formatter(lambda y, _: f"{latitude + y / _METRES_A_DEGREE:.{digits}f}°")
    plot.set(xlabel="Longitude", ylabel="Latitude")


def margin_map(nodes: pd.DataFrame, candidates: pd.DataFrame, centre: tuple[float, float] | None) -> bytes:
    """A plan as a PNG, with each node in the colour of its weaker direction."""
    sides, places = nodes.filter(like="_margin_"), places_of(candidates)
    spare, chosen = sides.min(axis=1).to_numpy(), candidates["sink"].notna().to_numpy()
    world = {"sinks": dict(zip(candidates["sink"][chosen], places[chosen], strict=True)), "centre": centre}
    spots = [
        ("Least margin", places_of(nodes)[[spare.argmin()]], RING, 2.5),
        ("Not needed", places[~chosen], mark("+", "#999999", markeredgewidth=0.6), 0.8),
    ]
    key = f"Margin both ways, in {'dB' if 'uplink_margin_db' in sides else 'm'}"
    with styled():
        return png(Drawing("plan", "", "", partial(draw_site, nodes, world, spare, key, spots)).on())
