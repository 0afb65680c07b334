"""One large map of the deployment, for the strategy that serves the demands best."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from wsnmerge.arrays import Floats
from wsnmerge.report.sheet import Drawing, Sheet, png
from wsnmerge.report.style import Entry, fitted, marker_size, styled
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.deployment import WEAK_DELIVERY, WEAK_MARGIN, is_deployment, shown_nodes, weak_links
from wsnmerge.results.words import LONGEST_LIFE_DAYS
from wsnmerge.units import DAY, YEAR, number

MAX_NAMES = 150
_MANY = 1000
_METRES_A_DEGREE = 111_195
_LINK: dict[str, Any] = {"color": "#a8a8a8", "linewidth": 0.7}
_WEAK: dict[str, Any] = {"color": "#D55E00", "linewidth": 1.3, "linestyle": (0, (3, 1.5))}
_RING: dict[str, Any] = {
    "marker": "o",
    "markerfacecolor": "none",
    "markeredgecolor": "#c00000",
    "linestyle": "",
}
_CUT_OFF: dict[str, Any] = {"marker": "x", "color": "#c00000", "linestyle": ""}
_GATEWAY: dict[str, Any] = {"marker": "*", "color": "black", "markeredgecolor": "white", "linestyle": ""}
_UNUSED: dict[str, Any] = {"marker": "+", "color": "#999999", "markeredgewidth": 0.6, "linestyle": ""}
_CORNERS = ((1, 1), (1, -1), (-1, 1), (-1, -1))


def site_map(result: Result) -> Iterator[Drawing]:
    if not is_deployment(result):
        return
    view = View(result)
    name, nodes = shown_nodes(result)
    caption = (
        f"Each node's life under “{view.label(name)}”, and the first routes. A weak link carries under "
        f"{WEAK_DELIVERY:.0%} of full frames, or has under {WEAK_MARGIN:g} dB to spare.{view.of_first}"
    )
    where = f"above {MAX_NAMES} nodes" if len(nodes) > MAX_NAMES else "where there is no room"
    caption += f" Names are left out {where}."
    yield Drawing("site", "The site", caption, partial(_lives, nodes, result.facts["worlds"][name]))


def _lives(nodes: pd.DataFrame, world: Mapping[str, Any], sheet: Sheet) -> None:
    days = nodes["life_days"].fillna(np.inf).clip(upper=LONGEST_LIFE_DAYS).to_numpy()
    unit, length = ("years", YEAR / DAY) if days.max() > 2 * YEAR / DAY else ("days", 1)
    key = f"Life in {unit} (20: or more)" if days.max() >= LONGEST_LIFE_DAYS else f"Life in {unit}"
    first = [nodes["life_days"].argmin()] if nodes["life_days"].notna().any() else []
    label = "Dies first" if days.min() < LONGEST_LIFE_DAYS else "Drains first"
    marks = [(label, nodes[["x_m", "y_m"]].to_numpy()[first], _RING, 2.5)]
    draw_site(nodes, world, days / length, key, marks, sheet)


def margin_map(nodes: pd.DataFrame, candidates: pd.DataFrame, centre: tuple[float, float] | None) -> bytes:
    """A plan as a PNG, with each node in the colour of its weaker direction."""
    sides, spots = nodes.filter(like="_margin_"), candidates[["x_m", "y_m"]].to_numpy()
    spare, chosen = sides.min(axis=1).to_numpy(), candidates["sink"].notna().to_numpy()
    world = {"sinks": dict(zip(candidates["sink"][chosen], spots[chosen], strict=True)), "centre": centre}
    marks = [
        ("Least margin", nodes[["x_m", "y_m"]].to_numpy()[[spare.argmin()]], _RING, 2.5),
        ("Not needed", spots[~chosen], _UNUSED, 0.8),
    ]
    key = f"Margin both ways, in {'dB' if 'uplink_margin_db' in sides else 'm'}"
    with styled():
        return png(Drawing("plan", "", "", partial(draw_site, nodes, world, spare, key, marks)).on().figure)


def draw_site(
    nodes: pd.DataFrame, world: Mapping[str, Any], values: Floats, key: str, marks: list[Any], sheet: Sheet
) -> None:
    """Nodes are coloured by their `values`. A mark is a label, its places, a look and a size."""
    places, gateways = nodes[["x_m", "y_m"]].to_numpy(), np.array(list(world["sinks"].values()))
    everything = np.vstack([places, gateways])
    span = np.ptp(everything, axis=0)
    span = 1.16 * np.maximum(span, 0.4 * max(span.max(), 1))
    (plot,) = sheet.plots(1, float(np.clip(5.7 * span[1] / span[0], 2.5, 6.5)) + 0.8)
    centre = (everything.min(axis=0) + everything.max(axis=0)) / 2
    plot.update_datalim([centre - span / 2, centre + span / 2])
    plot.margins(0)
    plot.set_aspect("equal", adjustable="datalim")
    plot.grid(False)

    entries = _links(plot, nodes, everything, [*nodes["node"], *world["sinks"]])
    lowest = 0 if values.min() > 0.99 * values.max() else values.min()
    colours = ScalarMappable(Normalize(lowest, values.max() or 1), colormaps["viridis"])
    size = float(np.clip(110 * sheet.width**2 / len(nodes), 2, 9 * sheet.width))
    edges: dict[str, Any] = {
        "edgecolors": "#333333",
        "linewidths": 0.4 * (size > 5),
        "rasterized": len(nodes) > _MANY,
    }
    plot.scatter(places[:, 0], places[:, 1], s=size, c=colours.to_rgba(values), zorder=3, **edges)
    marks = [
        ("Gateway", gateways, _GATEWAY, 2.6),
        ("No route", places[nodes["parent"].isna()], _CUT_OFF, 1.8),
        *marks,
    ]
    for label, spots, look, scale in marks:
        if len(spots):
            plot.plot(*spots.T, markersize=marker_size(scale), zorder=4, **look)
            entries.append((label, look | {"markersize": marker_size(1.5)}))
    plot.legend(
        *_handles(entries),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2 if sheet.narrow else 5,
        handlelength=1.6,
        columnspacing=1,
    )
    sheet.colour_bar(colours, key)
    _scale_and_axes(plot, span[0], world.get("centre"))
    named = dict(zip(world["sinks"], gateways, strict=True))
    # The lowest values first, so that theirs are the names that are kept where there is no room for all.
    shown = np.argsort(values, kind="stable")[: len(nodes) if len(nodes) <= MAX_NAMES else 0]
    names, spots = [*named, *nodes["node"].iloc[shown]], np.vstack([gateways, places[shown]])
    sheet.after_layout.append(partial(_names, plot, names, spots, len(named)))


def _handles(entries: list[Entry]) -> tuple[list[Line2D], list[str]]:
    return [Line2D([], [], **look) for _, look in entries], [label for label, _ in entries]


def _links(plot: Axes, nodes: pd.DataFrame, places: Floats, names: list[str]) -> list[Entry]:
    parents = pd.Index(names).get_indexer(pd.Index(nodes["parent"]))
    lines, weak = np.stack([places[: len(nodes)], places[parents]], axis=1), weak_links(nodes).to_numpy()
    entries = []
    for label, chosen, look in (("Link", ~weak, _LINK), ("Weak link", weak, _WEAK)):
        if len(own := lines[chosen & (parents >= 0)]):
            plot.add_collection(LineCollection(list(own), zorder=2, rasterized=len(own) > _MANY, **look))
            entries.append((label, look))
    return entries


def _scale_and_axes(plot: Axes, width: float, centre: list[float] | None) -> None:
    power = 10 ** math.floor(math.log10(width / 5))
    length = max(step * power for step in (1, 2, 5) if step * power <= width / 5 * (1 + 1e-9))
    label = f"{number(length / 1000)} km" if length >= 1000 else f"{number(length)} m"
    plot.add_artist(
        AnchoredSizeBar(
            plot.transData, length, label, "lower right", frameon=False, sep=2, label_top=True, pad=0.1
        )
    )
    for axis in (plot.xaxis, plot.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
    if centre is None:
        plot.set(xlabel="x (m)", ylabel="y (m)")
        return
    latitude, longitude = centre
    digits = max(0, math.ceil(-math.log10(width / 20 / _METRES_A_DEGREE)))
    east = _METRES_A_DEGREE * math.cos(math.radians(latitude))
    plot.xaxis.set_major_formatter(lambda x, _: f"{(longitude + x / east + 180) % 360 - 180:.{digits}f}°")
    plot.yaxis.set_major_formatter(lambda y, _: f"{latitude + y / _METRES_A_DEGREE:.{digits}f}°")
    plot.set(xlabel="Longitude", ylabel="Latitude")


def _names(plot: Axes, names: list[str], spots: Floats, gateways: int) -> None:
    """Each name takes the corner of its place where it covers the least, and never another name."""
    plot.apply_aspect()
    reach = marker_size(0.8) * plot.figure.dpi / 72
    taken = [Bbox([spot - reach, spot + reach]) for spot in plot.transData.transform(spots)]
    written: list[Bbox] = []
    for number_, (name, spot) in enumerate(zip(names, spots, strict=True)):
        text = plot.annotate(fitted(name, 18, 1), spot, (0, 0), textcoords="offset points", zorder=5)
        text.set(fontweight="bold" if number_ < gateways else "normal", in_layout=False)
        text.set_path_effects([withStroke(linewidth=1.6, foreground="white")])
        gap = marker_size(0.95 if number_ < gateways else 0.65)

        def crowding(corner: tuple[int, int], text: Annotation = text, gap: float = gap) -> int:
            right, up = corner
            text.set(position=(right * gap, up * gap), ha="left" if right > 0 else "right")
            text.set_verticalalignment("bottom" if up > 0 else "top")
            box = text.get_window_extent()
            outside = not all(plot.bbox.contains(*end) for end in box.corners())
            return int(box.count_overlaps(taken) + 9 * (outside + box.count_overlaps(written)))

        crowding(min(_CORNERS, key=crowding))
        if (box := text.get_window_extent()).count_overlaps(written):
            text.remove()
        else:
            written.append(box.padded(reach / 2))
