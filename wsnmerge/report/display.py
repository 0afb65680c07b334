"""A result in Python: its figures on any axes, and its display in a notebook."""

import base64
from html import escape
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from wsnmerge.errors import InputError, suggest
from wsnmerge.report.page import sections
from wsnmerge.report.sheet import Drawing, png
from wsnmerge.report.style import PLAIN_TEXT, styled
from wsnmerge.results import Result


def drawings(result: Result) -> dict[str, Drawing]:
    return {section.name: section for section in sections(result) if isinstance(section, Drawing)}


def _named(result: Result, name: str | None) -> Drawing:
    found = (section for section in sections(result) if isinstance(section, Drawing))
    if drawing := next((drawing for drawing in found if name in (None, drawing.name)), None):
        return drawing
    raise InputError(f"This result has no figure '{name}'. {suggest(str(name), drawings(result))}")


def figure(result: Result, name: str | None, style: str, inches: float | None) -> Figure:
    with styled(style, inches):
        return _named(result, name).on()


def plot(result: Result, name: str | None, axes: Any) -> Any:
    """In the caller's own settings."""
    drawing = _named(result, name)
    if axes is None:
        from matplotlib import pyplot  # It chooses a backend, which nothing else needs.

        axes = pyplot.subplots(layout="constrained")[1]
    with mpl.rc_context(PLAIN_TEXT):
        drawing.on(np.ravel(np.array(axes, dtype=object)).tolist())
    return axes


def html(result: Result) -> str:
    """The finding, the warnings, the main table and the first figure."""
    lines = [*(f"Failed: {line}" for line in result.failures), *result.notes]
    parts = [
        f"<p><b>{escape(result.name)}:</b> {escape(result.finding)}</p>",
        *(f"<p><small>{escape(line)}</small></p>" for line in lines[:30]),
        result.overview().to_html(index=False, border=0),
    ]
    if found := drawings(result):
        picture = base64.b64encode(png(figure(result, None, "report", None))).decode()
        title = escape(next(iter(found.values())).title)
        parts.append(f'<img src="data:image/png;base64,{picture}" alt="{title}">')
        parts.append(f"<p><small>Figures, for <code>plot</code>: {escape(', '.join(found))}</small></p>")
    # The classes keep a notebook from reading a name with $ in it as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
