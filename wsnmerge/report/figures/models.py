"""The sink's models, drawn from their saved JSON."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from wsnmerge.errors import InputError
from wsnmerge.report.axes import round_ticks
from wsnmerge.report.sheet import Drawing, Sheet, first_panels
from wsnmerge.report.style import fitted, patch
from wsnmerge.report.view import View
from wsnmerge.spaces.output.plot import colours_in, plot
from wsnmerge.spaces.space import Space

_PIXELS = 120
_MAX_ELEMENTS = 1000
"""A mixture's cost is pixels times elements, so one with more than this gets fewer pixels."""
_MAX_CLASSES = 12
_PROBES = 1500


def _space(saved: dict[str, Any]) -> Space | None:
    """None for a model of another kind, such as a linear one."""
    try:
        return None if isinstance(saved.get("format"), str) else Space.from_dict(saved)
    except InputError:
        return None


def _elements(space: Space) -> int:
    parts = space.walk() if hasattr(space, "walk") else [space]
    return sum(len(part.values) for part in parts if hasattr(part, "values"))


def _sway(space: Space, typical: Mapping[str, float]) -> np.ndarray:
    """How much the answer changes when each attribute of a nearly typical reading is drawn anew."""
    random, domain, count = np.random.default_rng(0), space.domain, len(space.attributes)
    centre = np.array([typical[name] for name in space.attributes])
    probes = max(2, min(_PROBES, _PROBES * _MAX_ELEMENTS // _elements(space)) // count)
    readings = centre + 0.1 * domain.span * random.standard_normal((probes, count))
    changed = np.where(np.eye(count, dtype=bool)[:, None], domain.sample(probes, random), readings)
    after = space.values_at(changed.reshape(-1, count)).reshape(count, probes, -1)
    return np.asarray(np.nansum(np.abs(after - space.values_at(readings)), axis=(1, 2)) / probes)


def swaying(spaces: Sequence[Space], typical: Mapping[str, float]) -> list[str]:
    """The two attributes that sway these spaces most, which all have the same."""
    sway = sum(_sway(space, typical) for space in spaces)
    return [spaces[0].attributes[column] for column in sorted(np.argsort(-sway, kind="stable")[:2])]


def sink_models(view: View) -> Iterator[Drawing]:
    spaces = {name: space for name, saved in view.result.models.items() if (space := _space(saved))}
    if not spaces:
        return
    leader, first = next(iter(spaces.items()))
    typical = view.worlds[leader]["typical"]
    # A sweep may vary the data, and only models of the same readings can share axes and colours.
    kind = first.attributes, first.classes
    alike = {name: own for name, own in spaces.items() if (own.attributes, own.classes) == kind}
    spaces, rest = first_panels(alike)
    shown = swaying(list(spaces.values()), typical)

    def draw(sheet: Sheet) -> None:
        across, up = [*(fitted(attribute, 30, 1) for attribute in shown), ""][:2]
        plots = sheet.panels([view.label(name) for name in spaces], across, up, 0.85)
        for panel, space in zip(plots, spaces.values(), strict=True):
            texts = {"title": panel.get_title(), "xlabel": panel.get_xlabel(), "ylabel": panel.get_ylabel()}
            pixels = max(24, int(_PIXELS * min(1, _MAX_ELEMENTS / _elements(space)) ** 0.5))
            plot(space, shown, typical, panel, pixels)
            panel.set(**texts)
            if own_legend := panel.get_legend():
                own_legend.remove()
            for axis in (panel.xaxis, panel.yaxis)[: len(shown)]:
                round_ticks(axis, 3)
        if len(first.classes) <= _MAX_CLASSES:
            colours = zip(first.classes, colours_in(panel, first.classes), strict=False)
            sheet.legend([(name, patch(tuple(colour))) for name, colour in colours])

    held = [f"{name} = {value:.3g}" for name, value in typical.items() if name not in shown]
    caption = "The class predicted after the last round: paler where less sure, white without an answer."
    if held:
        caption += " A slice along the two attributes that sway it most, with the others at typical values"
        caption += f" ({', '.join(held)})." if len(held) <= 6 else "."
    if others := [name for name in view.names if name not in alike]:
        caption += f" No such model to draw for: {', '.join(others)}."
    yield Drawing("models", "The sink's model", caption + view.of_first + rest, draw)
