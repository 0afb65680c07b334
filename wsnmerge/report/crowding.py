"""Mending what matplotlib's layout leaves crowded: long labels, and ticks that run into each other."""

import textwrap
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from wsnmerge.report.style import Look, marker_size

Label = tuple[Any, str, Look]
"""A mark's x and y, and the text beside it with its look."""

_GAP = 1.5
"""Points that stay free around a tick's label."""
_SIDES = ((5, 5), (-5, 5), (5, -5), (-5, -5), (0, 8), (0, -8), (8, 0), (-8, 0))
_CLOSE = ((3.6, 3.6), (3.6, -3.6), (-3.6, 3.6), (-3.6, -3.6))


def make_room(figure: Figure) -> bool:
    """Wrap, turn or thin the texts of a figure that is laid out. Gives whether anything changed."""
    changed = False
    for plot in figure.axes:
        changed |= _wrap(plot.title, plot.bbox.width, along=0)
        for along, axis in enumerate((plot.xaxis, plot.yaxis)):
            changed |= _wrap(axis.label, plot.bbox.size[along], along) | _part_ticks(figure, axis)
    return changed


def _wrap(label: Text, room: float, along: int) -> bool:
    if not (text := label.get_text()) or (length := label.get_window_extent().size[along]) <= 1.02 * room:
        return False
    letters = int(max(map(len, text.splitlines())) * room / length)
    label.set_text(textwrap.fill(text, max(letters, 8)))
    return label.get_text() != text


def _part_ticks(figure: Figure, axis: Axis) -> bool:
    """Numbers are thinned out. Names cannot be guessed from their neighbours, so they are turned upright."""
    low, high = sorted(axis.get_view_interval())
    labels = dict(zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False))
    shown = {at: labels[at] for at in sorted(labels) if low <= at <= high and labels[at].get_text()}
    across = axis is axis.axes.xaxis
    gap = _GAP * figure.dpi / 72 if across else 0
    boxes = {at: label.get_window_extent().padded(gap) for at, label in shown.items()}
    if not any(one.overlaps(other) for one, other in pairwise(boxes.values())):
        return False
    if across and any(label.get_text()[0].isalpha() and not label.get_rotation() for label in shown.values()):
        axis.set_tick_params(labelrotation=90)
        taller = max(box.width - box.height for box in boxes.values())
        figure.set_figheight(figure.get_figheight() + taller / figure.dpi)
        return True
    kept: list[float] = []
    for at, box in boxes.items():
        if not (kept and box.overlaps(boxes[kept[-1]])):
            kept.append(at)
    axis.set_ticks(kept, [shown[at].get_text() for at in kept])
    return True


def drop_cut_ticks(plot: Axes) -> None:
    """A map's limits settle only after the layout, and may then bring a label over the figure's edge."""
    plot.apply_aspect()
    (low, high), edge = plot.get_xlim(), plot.figure.bbox.x1
    ticks = zip(plot.get_xticks(), plot.get_xticklabels(), strict=True)
    plot.set_xticks([at for at, label in ticks if low <= at <= high and label.get_window_extent().x1 <= edge])


def label_where_free(plot: Axes, labels: list[Label], may_cover: bool = False) -> None:
    """Put each text on the side of its mark where it covers least. It is left out if it covers another
    text, or unless it `may_cover` them, a mark or a line."""
    plot.apply_aspect()
    reach = marker_size(0.8) * plot.figure.dpi / 72
    centres = np.array([plot.transData.transform(place) for place, *_ in labels])
    marks = [Bbox(np.array([centre - reach, centre + reach])) for centre in centres]
    written = [legend.get_window_extent()] if (legend := plot.get_legend()) else []
    curves = [line for line in plot.lines if line.get_linestyle() != "None" and line.get_zorder() > 1]
    paths = [line.get_transform().transform_path(line.get_path()) for line in curves]
    for bars in plot.findobj(LineCollection):
        paths += map(plot.transData.transform_path, bars.get_paths())

    def clashes(text: Text, own: int, side: tuple[float, float]) -> tuple[int, int]:
        """Move a text to that side. Gives what it then meets: texts or the edge, and marks or lines."""
        right, up = np.sign(side).astype(int)
        text.set(position=side, ha=("center", "left", "right")[right], va=("center", "bottom", "top")[up])
        box = text.get_window_extent()
        outside = not all(plot.bbox.contains(*corner) for corner in box.corners())
        crossed = any(path.intersects_bbox(box, filled=False) for path in paths if len(path) > 1)
        gaps = np.hypot(*(np.clip(centres, box.min, box.max) - centres).T)
        misleads = gaps[own] > gaps.min()
        return outside + box.count_overlaps(written), box.count_overlaps(marks) + crossed + misleads

    for own, (place, words, look) in enumerate(labels):
        if not 0 < len(words) <= 24:
            continue
        text = plot.annotate(words, place, (0, 0), textcoords="offset points", in_layout=False, **look)
        if may_cover:
            unreadable, _ = clashes(text, own, min(_CLOSE, key=partial(clashes, text, own)))
        else:  # The text stays on the first side that is free.
            unreadable = all(any(clashes(text, own, side)) for side in _SIDES)
        if unreadable:
            text.remove()
        else:
            written.append(text.get_window_extent().padded(reach / 2))
