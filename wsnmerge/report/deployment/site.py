"""One large map of the deployment, for the strategy that serves the demands best."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patheffects import withStroke
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from wsnmerge.arrays import Floats
from wsnmerge.report.crowding import Label, drop_cut_ticks, label_where_free
from wsnmerge.report.figures.maps import CROSS, GATEWAY, RED, Spots, bounds, draw_tree, frame, places_of
from wsnmerge.report.sheet import Drawing, Sheet, png
from wsnmerge.report.style import fitted, handles, mark, styled
from wsnmerge.report.view import View
from wsnmerge.results.deployment import WEAK_DELIVERY, WEAK_MARGIN, is_deployment, shown_nodes, weak_links
from wsnmerge.results.words import LONGEST_LIFE_DAYS
from wsnmerge.units import DAY, YEAR, number

MAX_NAMES = 150
_METRES_A_DEGREE = 111_195
_PAST_CYRILLIC = "\u0530"
_RING = mark("o", RED, fillstyle="none")


def site_map(view: View) -> Iterator[Drawing]:
    if not is_deployment(view.result):
        return
    name, nodes = shown_nodes(view.result)
    days = nodes["life_days"].fillna(np.inf).clip(upper=LONGEST_LIFE_DAYS).to_numpy()
    unit, length = ("years", YEAR / DAY) if days.max() > 2 * YEAR / DAY else ("days", 1)
    key = f"Life in {unit} (20: or more)" if days.max() >= LONGEST_LIFE_DAYS else f"Life in {unit}"
    first = places_of(nodes.dropna(subset="life_days").nsmallest(1, "life_days"))
    spots = [("Dies first" if days.min() < LONGEST_LIFE_DAYS else "Drains first", first, _RING, 2.5)]
    where = f"above {MAX_NAMES} nodes" if len(nodes) > MAX_NAMES else "where there is no room"
    caption = (
        f"Each node's life under “{view.label(name)}”, and the first routes. A weak link carries under "
        f"{WEAK_DELIVERY:.0%} of full frames, or has under {WEAK_MARGIN:g} dB to spare.{view.of_first} "
        f"Names are left out {where}."
    )
    draw = partial(draw_site, nodes, view.worlds[name], days / length, key, spots)
    yield Drawing("site", "The site", caption, draw)


def margin_map(nodes: pd.DataFrame, candidates: pd.DataFrame, centre: tuple[float, float] | None) -> bytes:
    """A plan as a PNG, with each node in the colour of its weaker direction."""
    sides, places = nodes.filter(like="_margin_"), places_of(candidates)
    spare, chosen = sides.min(axis=1).to_numpy(), candidates["sink"].notna().to_numpy()
    world = {"sinks": dict(zip(candidates["sink"][chosen], places[chosen], strict=True)), "centre": centre}
    spots = [
        ("Least margin", places_of(nodes)[[spare.argmin()]], _RING, 2.5),
        ("Not needed", places[~chosen], mark("+", "#999999", markeredgewidth=0.6), 0.8),
    ]
    key = f"Margin both ways, in {'dB' if 'uplink_margin_db' in sides else 'm'}"
    with styled():
        return png(Drawing("plan", "", "", partial(draw_site, nodes, world, spare, key, spots)).on().figure)


def draw_site(
    nodes: pd.DataFrame, world: Mapping[str, Any], values: Floats, key: str, spots: list[Spots], sheet: Sheet
) -> None:
    """Nodes are coloured by their `values`, which the `key` names."""
    places, sinks = places_of(nodes), world["sinks"]
    gateways = np.array(list(sinks.values()))
    centre, span = bounds(np.vstack([places, gateways]), (0.4, 0.4))
    (plot,) = sheet.plots(1, float(np.clip(5.7 * span[1] / span[0], 2.5, 6.5)) + 0.8)
    frame(plot, centre, span, 5)
    lowest = 0 if values.min() > 0.99 * values.max() else values.min()
    colours = ScalarMappable(Normalize(lowest, values.max() or 1), "viridis")
    size = float(np.clip(110 * sheet.width**2 / len(nodes), 2, 9 * sheet.width))
    cut_off = places[nodes["parent"].isna()]
    spots = [("Gateway", gateways, GATEWAY, 2.6), ("No route", cut_off, CROSS, 1.8), *spots]
    entries = draw_tree(plot, nodes, sinks, colours.to_rgba(values), size, spots, weak_links(nodes))
    compact: dict[str, Any] = {"ncols": 2 if sheet.narrow else 5, "handlelength": 1.6, "columnspacing": 1}
    plot.legend(handles(entries), list(dict(entries)), loc="lower left", bbox_to_anchor=(0, 1), **compact)
    sheet.colour_bar(colours, key)
    _scale_and_axes(plot, span[0], world.get("centre"))

    names = [_name(place, name, fontweight="bold") for name, place in sinks.items()]
    # The lowest values first, so that theirs are the names that are kept where there is no room for all.
    for at in np.argsort(values, kind="stable") if len(nodes) <= MAX_NAMES else ():
        names.append(_name(places[at], nodes["node"].iloc[at]))
    sheet.after_layout.append(partial(drop_cut_ticks, plot))
    sheet.after_layout.append(partial(label_where_free, plot, names, may_cover=True))


def _name(place: Any, name: str, **look: Any) -> Label:
    """A halo turns text into outlines. Scripts that our font may lack stay text, for the browser's fonts."""
    halo = [withStroke(linewidth=1.6, foreground="white")] * all(letter < _PAST_CYRILLIC for letter in name)
    return place, fitted(name, 18, 1), look | {"path_effects": halo, "zorder": 5}


def _scale_and_axes(plot: Axes, width: float, centre: list[float] | None) -> None:
    power = 10 ** math.floor(math.log10(width / 5))
    length = max(step * power for step in (1, 2, 5) if step * power <= width / 5 * (1 + 1e-9))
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
