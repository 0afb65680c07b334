"""Mending what matplotlib's layout leaves crowded: long labels, and ticks that run into each other."""

import textwrap
from itertools import pairwise

from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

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
    if not (text := label.get_text()) or (length := label.get_window_extent().size[along]) <= 1.08 * room:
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
