"""Where a figure is drawn and laid out: on a new one as wide as the style says, or on the caller's axes."""

import io
import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from wsnmerge.errors import InputError
from wsnmerge.report.style import WIDTH, Entry, Look, fitted, marker_size

T = TypeVar("T")
Label = tuple[Any, str, Look]
"""A mark's x and y, and the text beside it with its look."""

_MAX_PANELS = 12
_NARROW_EMS = 45
"""In a figure narrower than this many letter heights, legends and colour bars go below the plots."""
_FOR_SAVING = ("savefig", "pdf", "ps", "svg", "font", "text", "path", "axes.formatter", "axes.unicode_minus")
_GAP = 1.5
"""Points that stay free around a tick's label."""
_SIDES = ((5, 5), (-5, 5), (5, -5), (-5, -5), (0, 8), (0, -8), (8, 0), (-8, 0))
_CLOSE = ((3.6, 3.6), (3.6, -3.6), (-3.6, 3.6), (-3.6, -3.6))


@dataclass(frozen=True)
class Drawing:
    name: str
    """Its file name, without the ending."""
    title: str
    caption: str
    draw: Callable[["Sheet"], None]

    def on(self, axes: Sequence[Axes] = ()) -> Figure:
        """Draw it on these axes, or else on a new figure."""
        sheet = Sheet(axes)
        self.draw(sheet)
        sheet.settle()
        return sheet.figure


def png(figure: Figure) -> bytes:
    """For the screen."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, metadata={"Software": None})
    return picture.getvalue()


class _StyledFigure(Figure):
    """Is saved in the style that it was made in, and shows in a notebook that has not used pyplot."""

    def __init__(self, width: float) -> None:
        super().__init__(figsize=(width, 3), layout="constrained")
        FigureCanvasAgg(self)
        self._style = {key: rcParams[key] for key in rcParams if key.startswith(_FOR_SAVING)}

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context(self._style):
            super().savefig(*arguments, **options)

    _repr_png_ = png


class _Plot(Axes):
    """Each layout measures a plot twice, which is slow. Unless its texts change, the first answer stands."""

    _measured: object = None

    def get_tightbbox(self, *arguments: Any, **options: Any) -> Any:
        if not options.get("for_layout_only") or self.get_aspect() != "auto":
            return super().get_tightbbox(*arguments, **options)
        texts = self.get_title(), self.get_xlabel(), self.get_ylabel(), *self.get_xticks(), *self.get_yticks()
        if self._measured != (now := (texts, self.figure.bbox.height)):  # It grows when ticks are turned.
            box: Any = super().get_tightbbox(*arguments, **options)
            self._measured, self._overhang = now, box.extents - self.bbox.extents
        return Bbox.from_extents(*self.bbox.extents + self._overhang)


def first_panels(each: dict[str, T]) -> tuple[dict[str, T], str]:
    """The strategies that get a panel, and a sentence for the caption if some do not."""
    rest = f" Only the first {_MAX_PANELS} strategies are shown." if len(each) > _MAX_PANELS else ""
    return dict(list(each.items())[:_MAX_PANELS]), rest


class Sheet:
    """A drawing asks once for `plots`, `bars` or `panels`. What it has `listed` gets a legend.

    Heights are in inches at the width of a report, and are scaled to any other.
    """

    def __init__(self, axes: Sequence[Axes] = ()) -> None:
        self._given, self.axes = list(axes), list[Axes]()
        self.entries: list[Entry] = []
        """The lines of the legend."""
        self.after_layout: list[Callable[[], None]] = []
        """Steps that need to know where everything ended up."""
        if self._given:
            self.figure: Figure = self._given[0].figure.figure
            self.width = Bbox.union([plot.bbox for plot in self._given]).width / self.figure.dpi
        else:
            self.width = rcParams["figure.figsize"][0]
            self.figure = _StyledFigure(self.width)
        self._em = rcParams["font.size"] / 72
        self.narrow = self.width < _NARROW_EMS * self._em

    def letters(self, share: float) -> int:
        """About how many letters fit into this share of the width."""
        return max(round(share * self.width / (0.6 * self._em)), 8)

    def plots(self, count: int = 1, height: float = 3.8, ratios: Sequence[float] | None = None) -> list[Axes]:
        """Plots one above another, along one x axis."""
        plots = self._grid(count, 1, height * max(self.width / WIDTH, 5.5 * self._em), ratios)
        for plot in plots[:-1]:
            plot.sharex(plots[-1])
            plot.tick_params(labelbottom=False)
        return plots

    def bars(self, labels: Sequence[str]) -> Axes:
        """A plot with a row for each label, the first on top."""
        texts = [fitted(label, self.letters(0.36), 6) for label in labels]
        lines = max(len(text.splitlines()) for text in texts)
        (plot,) = self._grid(1, 1, self._em * (7 + len(texts) * max(2.4, 1.3 * lines + 0.4)))
        plot.set_yticks(range(len(texts)), texts)
        plot.set_ylim(len(texts) - 0.5, -0.5)
        return plot

    def panels(self, titles: Sequence[str], x: str, y: str, aspect: float, margin: float = 0.6) -> list[Axes]:
        """A small plot for each title, `aspect` times as high as wide. `x` and `y` name their axes."""
        count = len(titles)
        columns = min(count, 2 if self.narrow or count == 4 else 3 if count <= 9 else 4)
        if columns == 1 and not self.narrow and not self._given:
            self.width *= 0.65
        side = (self.width - self._em * (5 if self.narrow else 14)) / columns
        height = math.ceil(count / columns) * (aspect * side + 3 * self._em) + margin
        plots = self._grid(count, columns, height)
        for place, (plot, title) in enumerate(zip(plots, titles, strict=True)):
            apart = len(self._given) > 1  # The caller's arrangement is unknown.
            left, bottom = apart or place % columns == 0, apart or place + columns >= count
            plot.set(title=fitted(title, self.letters(0.7 / columns), 3), xlabel=x * bottom, ylabel=y * left)
            plot.grid(False)
            plot.tick_params(labelleft=left, labelbottom=bottom)
        return plots

    def _grid(self, count: int, columns: int, height: float, ratios: Any = None) -> list[Axes]:
        shape = (math.ceil(count / columns), columns)
        if len(self._given) == count:
            self.axes = self._given
        elif not self._given:
            self.figure.set_size_inches(self.width, height)
            cells = self.figure.add_gridspec(*shape, height_ratios=ratios)
            self.axes = [self.figure.add_subplot(cells[place], axes_class=_Plot) for place in range(count)]
        elif len(self._given) == 1 and (place := (first := self._given[0]).get_subplotspec()):
            parts = place.subgridspec(*shape, height_ratios=ratios)
            first.set_subplotspec(parts[0])
            self.axes = [first, *(first.figure.add_subplot(parts[place]) for place in range(1, count))]
        else:
            raise InputError(f"This figure has {count} plots. Give as many axes, or one subplot to divide.")
        return self.axes

    def _grow(self, inches: float) -> None:
        if not self._given:
            self.figure.set_figheight(self.figure.get_figheight() + inches)

    def listed(self, label: str, look: Look) -> Look:
        """Explain a look in the legend, and give it back to draw with."""
        if (label, look) not in self.entries:
            self.entries.append((label, look))
        return look

    def _legend(self) -> None:
        """Beside the plots or below them, where the figure grows to hold it. On the caller's axes, inside."""
        labels = [fitted(label, self.letters(0.8) if self.narrow else 26, 3) for label, _ in self.entries]
        handles = [Line2D([], [], **look) for _, look in self.entries]
        if self._given:
            self.axes[0].legend(handles, labels, fontsize="small")
            return
        below = self.narrow or len(self.figure.axes) > len(self.axes)  # A colour bar has taken the side.
        for columns in range(3 if self.narrow else 5 if below else 1, 0, -1):
            place: Any = "outside lower center" if below else "outside right upper"
            legend = self.figure.legend(handles, labels, loc=place, ncols=columns, columnspacing=1)
            width, height = (pixels / self.figure.dpi for pixels in legend.get_window_extent().size)
            if columns == 1 or width < 0.97 * self.width:
                break
            legend.remove()
        self._grow(height if below else max(0, height + 0.2 - self.figure.get_figheight()))

    def colour_bar(self, scale: ScalarMappable, label: str) -> Axis:
        """The key to the colours of all plots. Gives its axis, for the ticks."""
        place = "bottom" if self.narrow else "right"
        bar = self.axes[0].figure.colorbar(scale, ax=self.axes, location=place, shrink=0.85, aspect=25)
        bar.set_label(label)
        self._grow(5 * self._em * self.narrow)
        return bar.ax.xaxis if self.narrow else bar.ax.yaxis

    def settle(self) -> None:
        """Add the legend, lay the figure out, and make room for texts that are crowded."""
        if self.entries:
            self._legend()
        engine = self.figure.get_layout_engine()
        if engine and (not self._given or self.after_layout):
            engine.execute(self.figure)
        if engine and not self._given:
            for _ in range(3):  # Room for one text may crowd another.
                if not _make_room(self.figure):
                    break
                engine.execute(self.figure)
            self.figure.set_layout_engine(None)  # Or matplotlib would lay it out again for each file.
        for step in self.after_layout:
            step()


def _make_room(figure: Figure) -> bool:
    """Wrap, turn or thin the texts of a figure that is laid out. Gives whether anything changed."""
    changed = False
    for plot in figure.axes:
        plot.apply_aspect()  # A map's limits settle only now.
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
    kept: list[float] = []
    for at, box in boxes.items():
        if box.x1 - gap <= figure.bbox.x1 and not (kept and box.overlaps(boxes[kept[-1]])):
            kept.append(at)
    if len(kept) == len(shown):
        return False
    if across and any(label.get_text()[0].isalpha() and not label.get_rotation() for label in shown.values()):
        axis.set_tick_params(labelrotation=90)
        taller = max(box.width - box.height for box in boxes.values())
        figure.set_figheight(figure.get_figheight() + taller / figure.dpi)
    else:
        axis.set_ticks(kept, [shown[at].get_text() for at in kept])
    return True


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
