"""Where a figure is drawn: on a new one as wide as the style says, or on the caller's axes."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from wsnmerge.errors import InputError
from wsnmerge.report.crowding import make_room
from wsnmerge.report.style import WIDTH, Entry, fitted, handles

T = TypeVar("T")

MAX_PANELS = 12
_NARROW_EMS = 45
"""In a figure narrower than this many letter heights, legends and colour bars go below the plots."""
_FOR_SAVING = ("savefig", "pdf", "ps", "svg", "font", "text", "path", "axes.formatter", "axes.unicode_minus")


@dataclass(frozen=True)
class Drawing:
    name: str
    """Its file name, without the ending."""
    title: str
    caption: str
    draw: Callable[["Sheet"], None]

    def on(self, axes: Sequence[Axes] = ()) -> "Sheet":
        """Draw it on these axes, or else on a new figure."""
        sheet = Sheet(axes)
        self.draw(sheet)
        sheet.settle()
        return sheet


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
    """Each layout measures a plot twice, which is slow. Unless its ticks change, the first answer stands."""

    ticks: list[float] | None = None

    def get_tightbbox(self, *arguments: Any, **options: Any) -> Any:
        if not options.get("for_layout_only") or self.get_aspect() != "auto":
            return super().get_tightbbox(*arguments, **options)
        if self.ticks != (ticks := [*self.get_xticks(), *self.get_yticks()]):
            box: Any = super().get_tightbbox(*arguments, **options)
            self.ticks, self._overhang = ticks, box.extents - self.bbox.extents
        return Bbox.from_extents(*self.bbox.extents + self._overhang)


def first_panels(each: dict[str, T]) -> tuple[dict[str, T], str]:
    """The strategies that get a panel, and a sentence for the caption if some do not."""
    rest = f" Only the first {MAX_PANELS} strategies are shown." if len(each) > MAX_PANELS else ""
    return dict(list(each.items())[:MAX_PANELS]), rest


class Sheet:
    """A drawing asks once for `plots`, `bars` or `panels`, and then for a `legend` or a `colour_bar`.

    Heights are in inches at the width of a report, and are scaled to any other.
    """

    def __init__(self, axes: Sequence[Axes] = ()) -> None:
        self._given, self.axes = list(axes), list[Axes]()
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
        plots = self._grid(
            count, columns, math.ceil(count / columns) * (aspect * side + 3 * self._em) + margin
        )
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

    def legend(self, entries: Sequence[Entry]) -> None:
        """Beside the plots or below them, where the figure grows to hold it. On the caller's axes, inside."""
        labels = [fitted(label, self.letters(0.8) if self.narrow else 26, 3) for label, _ in entries]
        if self._given:
            self.axes[0].legend(handles(entries), labels, fontsize="small")
            return
        for columns in (3, 2, 1) if self.narrow else (1,):
            place: Any = "outside lower center" if self.narrow else "outside right upper"
            legend = self.figure.legend(handles(entries), labels, loc=place, ncols=columns, columnspacing=1)
            width, height = (pixels / self.figure.dpi for pixels in legend.get_window_extent().size)
            if columns == 1 or width < 0.97 * self.width:
                break
            legend.remove()
        self._grow(height if self.narrow else max(0, height + 0.2 - self.figure.get_figheight()))

    def colour_bar(self, scale: ScalarMappable, label: str) -> Axis:
        """The key to the colours of all plots. Gives its axis, for the ticks."""
        place = "bottom" if self.narrow else "right"
        bar = self.axes[0].figure.colorbar(scale, ax=self.axes, location=place, shrink=0.85, aspect=25)
        bar.set_label(label)
        self._grow(5 * self._em * self.narrow)
        return bar.ax.xaxis if self.narrow else bar.ax.yaxis

    def settle(self) -> None:
        """Lay the figure out, and make room for texts that are crowded."""
        engine = self.figure.get_layout_engine()
        if engine and (not self._given or self.after_layout):
            engine.execute(self.figure)
        if engine and not self._given:
            for _ in range(3):  # Room for one text may crowd another.
                if not make_room(self.figure):
                    break
                for plot in self.axes:
                    cast(_Plot, plot).ticks = None
                engine.execute(self.figure)
            self.figure.set_layout_engine(None)  # Or matplotlib would lay it out again for each file.
        for step in self.after_layout:
            step()
