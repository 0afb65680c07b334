"""Mending what matplotlib's layout leaves crowded: long labels, and ticks that run into each other."""

import textwrap
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from wsnmerge.report.style import marker_size

Mark = tuple[float, float, str, Any]
"""A point's place, text and colour."""

_GAP = 1.5
"""Points that stay free around a tick's label."""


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
    ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    shown = sorted(
        ((place, label) for place, label in ticks if low <= place <= high and label.get_text()),
        key=lambda tick: tick[0],
    )
    boxes = [label.get_window_extent().padded(_GAP * figure.dpi / 72) for _, label in shown]
    if axis is axis.axes.yaxis:
        boxes = [box.padded(-_GAP * figure.dpi / 72) for box in boxes]
    if not any(one.overlaps(other) for one, other in pairwise(boxes)):
        return False
    texts = [label.get_text() for _, label in shown]
    if (
        axis is axis.axes.xaxis
        and any(text[0].isalpha() for text in texts)
        and not shown[0][1].get_rotation()
    ):
        axis.set_tick_params(labelrotation=90)
        figure.set_figheight(
            figure.get_figheight() + max(box.width - box.height for box in boxes) / figure.dpi
        )
        return True
    kept = [0]
    for index, box in enumerate(boxes):
        if not box.overlaps(boxes[kept[-1]]):
            kept.append(index)
    axis.set_ticks([shown[index][0] for index in kept], [texts[index] for index in kept])
    return True


def label_where_free(plot: Axes, marks: list[Mark]) -> None:
    """Put each text beside its mark, on the first side where it covers nothing; else leave it out."""
    plot.autoscale_view()
    reach = marker_size(0.8) * plot.figure.dpi / 72
    centres = np.array([plot.transData.transform((x, y)) for x, y, *_ in marks])
    taken = [Bbox(np.array([centre - reach, centre + reach])) for centre in centres]
    if legend := plot.get_legend():
        taken.append(legend.get_window_extent())
    lines = [
        line.get_transform().transform_path(line.get_path())
        for line in plot.lines
        if line.get_linestyle() != "None" and line.get_zorder() > 1
    ]
    lines += [plot.transData.transform_path(path) for bars in plot.collections for path in bars.get_paths()]
    sides = ((5, 5), (-5, 5), (5, -5), (-5, -5), (0, 8), (0, -8), (8, 0), (-8, 0))
    for own, (x, y, text, colour) in enumerate(marks):
        for right, up in sides if 0 < len(text) <= 24 else ():
            label = plot.annotate(
                text,
                (x, y),
                xytext=(right, up),
                textcoords="offset points",
                horizontalalignment=("center", "left", "right")[np.sign(right)],
                verticalalignment=("center", "bottom", "top")[np.sign(up)],
                color=0.75 * np.array(to_rgb(colour)),
                in_layout=False,
            )
            box = label.get_window_extent()
            inside = all(plot.bbox.contains(*corner) for corner in box.corners())
            crossed = any(line.intersects_bbox(box, filled=False) for line in lines if len(line) > 1)
            gaps = np.hypot(*(np.clip(centres, box.min, box.max) - centres).T)
            if inside and not crossed and not box.count_overlaps(taken) and gaps[own] <= gaps.min():
                taken.append(box.padded(2))
                break
            label.remove()
