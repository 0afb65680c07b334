"""A result as users hold it: its tables, and the figures that are drawn from them.

matplotlib is slow to import, so the report's code is imported only where a figure is asked for.
"""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from wsnmerge import results
from wsnmerge.errors import InputError
from wsnmerge.units import parse_quantity

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Folder: TypeAlias = str | PathLike[str]
_LEAST_INCHES, _MOST_INCHES = 2, 20


def inches(width: str | float | None) -> float | None:
    """A figure's width, from a length with its unit or a number of inches."""
    if width is None:
        return None
    try:
        # LaTeX gives its lengths in its own points, and to pint a pt is a pint.
        written = re.sub(r"pt\s*$", "tex_point", width) if isinstance(width, str) else f"{width} in"
        found = parse_quantity(written, "in", "3.3in or 8.4cm")
    except ValueError as error:
        raise InputError(str(error), key="width") from None
    if not _LEAST_INCHES <= found <= _MOST_INCHES:
        advice = f"Write {_LEAST_INCHES}in to {_MOST_INCHES}in."
        raise InputError(f"{width} is out of range. {advice}", key="width")
    return found


class Result(results.Result):
    """All that a results folder holds. Each table is also an attribute: `result.summary` is summary.csv."""

    @classmethod
    def of(cls, result: results.Result) -> Self:
        return cls(**vars(result))

    def figures(self) -> dict[str, str]:
        """The name of each figure that this result has, with its caption."""
        from wsnmerge.report import display

        return {name: drawing.caption for name, drawing in display.drawings(self).items()}

    def figure(
        self, name: str | None = None, *, style: str = "report", width: str | float | None = None
    ) -> "Figure":
        """A figure as the report has it, by default the first. `style` and `width` are those of `report`."""
        from wsnmerge.report import display

        return display.figure(self, name, style, inches(width))

    def plot(self, name: str | None = None, ax: Any = None) -> Any:
        """Draw a figure on `ax`, in your own matplotlib settings, and give `ax` back.

        For a figure of several plots, give as many axes, or one subplot, which is then divided.
        """
        from wsnmerge.report import display

        return display.plot(self, name, ax)

    def _repr_html_(self) -> str:
        from wsnmerge.report import display

        return display.html(self)


def load_results(folder: Folder) -> Result:
    """What a command saved in a results folder."""
    return Result.of(results.load(Path(folder).expanduser()))


def report(
    folder: Folder, style: str = "report", width: str | float | None = None, columns: Sequence[str] = ()
) -> Result:
    """Draw the figures and report.html of a results folder again, and give what it holds."""
    from wsnmerge.report.page import draw
    from wsnmerge.report.replay.page import add_replay

    result = draw(Path(folder).expanduser(), style, inches(width), columns)
    add_replay(result)
    return Result.of(result)
