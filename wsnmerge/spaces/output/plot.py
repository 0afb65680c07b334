"""A picture of a space over two of its attributes."""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError

if TYPE_CHECKING:
    from wsnmerge.spaces.space import Space

_OKABE_ITO = ("#0072B2", "#E69F00", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000", "#009E73")
"""Green comes last, since a reader takes it for "safe" whatever the class."""
_MOST_IN_LEGEND = 12
_MOST_IN_TABLE = 20
_COLOURS_IN = WeakKeyDictionary[Figure, dict[str, Floats]]()


def plot(
    space: "Space",
    attributes: Sequence[str] | None,
    at: Mapping[str, float],
    ax: Axes | None,
    pixels: int = 500,
) -> Axes:
    domain = space.domain
    free = [name for name in domain.attributes if name not in at][:2] if attributes is None else attributes
    shown = [domain.column(name) for name in ([free] if isinstance(free, str) else free)]
    if len(shown) not in (1, 2) or len(set(shown)) < len(shown):
        raise InputError(f"Plot one attribute or two different ones, not {list(free)}.")
    fixed = (domain.low + domain.high) / 2
    for name, value in at.items():
        fixed[domain.column(name)] = value

    rows = pixels if len(shown) == 2 else 1
    points = np.tile(fixed, (rows * pixels, 1))
    centres = (np.arange(pixels) + 0.5) / pixels
    for column, grid in zip(shown, np.meshgrid(centres, centres[:rows]), strict=False):
        points[:, column] = domain.low[column] + domain.span[column] * grid.ravel()
    values = np.concatenate([space.values_at(part) for part in np.array_split(points, 10)])
    covered, winner = ~np.isnan(values[:, 0]), values.argmax(axis=1)

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    colours = colours_in(ax, space.classes)
    image = np.column_stack([shades(values, colours), covered]).reshape(rows, pixels, 4)
    conjectured = covered & ~space.guaranteed_at(points) if space.tagged else np.zeros_like(covered)
    stripes = np.add(*np.indices((rows, pixels))) % max(pixels // 36, 4) < max(pixels // 160, 1)
    image[conjectured.reshape(rows, pixels) & stripes] = 1
    if (element := space.elements_at(points)) is not None:
        owner = element.reshape(rows, pixels)
        borders = (np.diff(owner, axis=0, prepend=owner[:1]) | np.diff(owner, prepend=owner[:, :1])) != 0
        if borders.mean() < 0.25:
            image[borders] = (0.15, 0.15, 0.15, 1)

    ends = [(domain.low[column], domain.low[column] + domain.span[column]) for column in shown]
    (left, right), (bottom, top) = ends if len(shown) == 2 else (ends[0], (0, 1))
    ax.imshow(image.clip(0, 1), origin="lower", extent=(left, right, bottom, top), aspect="auto")
    ax.set_xlabel(_text(domain.attributes[shown[0]]))
    if len(shown) == 2:
        ax.set_ylabel(_text(domain.attributes[shown[1]]))
    else:
        ax.set_yticks([])
    held = [f"{name} = {fixed[i]:.4g}" for i, name in enumerate(domain.attributes) if i not in shown]
    if held:
        more = f" and {len(held) - 3} more" if len(held) > 3 else ""
        ax.set_title(_text(f"at {', '.join(held[:3])}{more}"), fontsize="small")
    _legend(ax, space.classes, colours, np.unique(winner[covered]), covered.all(), conjectured.any())
    return ax


def shades(values: Floats, colours: Floats, levels: int | None = None) -> Floats:
    """The likeliest class's colour for each row: the smaller its lead over the next, the paler."""
    ranked = np.sort(np.column_stack([np.zeros(len(values)), np.nan_to_num(values)]), axis=1)
    lead = ranked[:, -1] - ranked[:, -2]
    strength = 0.25 + 0.65 * (lead if levels is None else np.rint(lead * levels) / levels)
    return np.asarray(1 - strength[:, None] * (1 - colours[values.argmax(axis=1)]))


def class_colours(count: int) -> Floats:
    if count <= len(_OKABE_ITO):
        return np.asarray(to_rgba_array(_OKABE_ITO)[:, :3])
    # Steps of the golden ratio keep neighbouring classes apart.
    return np.asarray(matplotlib.colormaps["turbo"](np.arange(count) * 0.618034 % 1)[:, :3])


def colours_in(ax: Axes, classes: Sequence[str]) -> Floats:
    """Those that the classes have in the figure of `ax`, so that a class keeps its colour in every panel."""
    known = _COLOURS_IN.setdefault(ax.figure.figure, {})
    new = [name for name in classes if name not in known]
    known |= zip(new, class_colours(len(known) + len(new))[len(known) :], strict=False)
    return np.array([known[name] for name in classes])


def notebook_html(space: "Space", rows: Sequence[Sequence[str]]) -> str:
    """A picture, and the start of a table."""
    figure, picture = Figure(figsize=(5, 3.2), layout="constrained"), io.BytesIO()
    plot(space, None, {}, figure.subplots(), pixels=250)
    figure.savefig(picture, format="png", dpi=100, metadata={"Software": None})
    encoded = base64.b64encode(picture.getvalue()).decode()
    more = len(rows) - 1 - _MOST_IN_TABLE
    if more > 0:
        rows = [*rows[:-more], (f"and {more:,} more", "")]
    cells = (
        "".join(f'<{tag} style="text-align: left">{escape(text)}</{tag}>' for text in row)
        for tag, row in zip(["th", *["td"] * len(rows)], rows, strict=False)
    )
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(repr(space))}</p>'
        f'<img src="data:image/png;base64,{encoded}" alt="The likeliest class">'
        f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table></div>"
    )


def _legend(
    ax: Axes, classes: tuple[str, ...], colours: Floats, present: Ints, all_covered: bool, striped: bool
) -> None:
    if len(present) > _MOST_IN_LEGEND:
        return
    entries = [(1 - 0.9 * (1 - colours[index]), _text(classes[index])) for index in present]
    entries += [] if all_covered else [(np.ones(3), "uncovered")]
    patches = [Patch(facecolor=tuple(colour), edgecolor="0.4") for colour, _ in entries]
    labels = [label for _, label in entries]
    if striped:
        patches.append(Patch(facecolor="0.6", edgecolor="white", hatch="\\" * 4))
        labels.append("conjectured")
    ax.legend(patches, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _text(name: str) -> str:
    return name.replace("$", r"\$")
