"""Thumbnails of spaces, all over the same two attributes."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from wsnmerge.arrays import Floats, Ints
from wsnmerge.report.figures.models import swaying
from wsnmerge.spaces.core.footprints import Footprints
from wsnmerge.spaces.mixture.mixture import Mixture, flat_spaces_in
from wsnmerge.spaces.output.plot import class_colours, shades
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.competence import Competence

_PIXELS = 56
_LEVELS = 5
"""Of paleness. Few colours keep a picture small."""
_MOST_RINGS = 16
_REACH, _FAINT = 2.5, 0.2
"""Beyond so many standard deviations from every footprint, colours keep only this share of their strength."""


class Thumbnails:
    def __init__(self, models: Sequence[Space], typical: Mapping[str, float]) -> None:
        """The attributes are those that sway these models most."""
        self.domain, self.classes = models[0].domain, models[0].classes
        self.shown = swaying(models, typical)
        self.columns = [self.domain.column(name) for name in self.shown]
        self.colours = class_colours(len(self.classes))
        centres = (np.arange(_PIXELS) + 0.5) / _PIXELS
        across, up = np.meshgrid(centres, centres[::-1])
        self.plane = np.array([across.ravel(), up.ravel()])[: len(self.columns)]
        self.slice = np.tile([typical[name] for name in self.domain.attributes], (_PIXELS**2, 1))
        self.slice[:, self.columns] = (
            self.domain.low[self.columns] + self.domain.span[self.columns] * self.plane.T
        )
        self.held = {name: typical[name] for name in self.domain.attributes if name not in self.shown}

    def draw(self, space: Space) -> dict[str, Any]:
        """Footprints are seen over all values of the other attributes; other spaces in a slice."""
        flats = flat_spaces_in(space)
        picture: dict[str, Any] = {"elements": sum(len(flat.values) for flat in flats)}
        colours = self.colours[[self.classes.index(name) for name in space.classes]]
        if isinstance(space, Mixture) and isinstance(space.weights, Competence):
            count, mean, covariance, leads = self._footprints(flats)
            values = space.values_at(
                np.where(np.isin(range(len(self.domain)), self.columns), self.slice, np.nan)
            )
            near = np.zeros(_PIXELS**2, dtype=bool)
            for centre, whitening in zip(mean, np.linalg.inv(np.linalg.cholesky(covariance)), strict=True):
                near |= np.square(whitening @ (self.plane - centre[:, None])).sum(axis=0) < _REACH**2
            rgb = shades(values, colours, _LEVELS)
            rgb[~near] = 1 - _FAINT * (1 - colours[values[~near].argmax(axis=1)])
            largest = np.argsort(-count, kind="stable")[: _MOST_RINGS * (len(self.columns) - 1)]
            picture["rings"] = (
                _rings(mean[largest], covariance[largest], np.take(leads, largest)) if len(largest) else []
            )
        else:
            values = space.values_at(self.slice)
            rgb = np.where(np.isnan(values[:, :1]), 1, shades(values, colours, _LEVELS))
        image = Image.fromarray((255 * rgb).astype(np.uint8).reshape(_PIXELS, _PIXELS, 3))
        image.quantize(min(1 + (_LEVELS + 2) * len(self.classes), 256)).save(png := io.BytesIO(), "PNG")
        return {**picture, "png": base64.b64encode(png.getvalue()).decode()}

    def _footprints(self, flats: Sequence[DecisionSpace]) -> tuple[Floats, Floats, Floats, list[int]]:
        """Their counts, their means and covariances in the picture's plane, and their leads."""
        prints = Footprints.join([flat.footprints for flat in flats if flat.footprints])
        mean, covariance = prints.tamed(self.domain)
        leads = [
            self.classes.index(flat.classes[lead]) for flat in flats for lead in flat.values.argmax(axis=1)
        ]
        seen = covariance[:, self.columns][:, :, self.columns] + np.eye(len(self.columns)) / _PIXELS**2 / 4
        return prints.count, mean[:, self.columns], seen, leads


def _rings(mean: Floats, covariance: Floats, leads: Ints) -> Any:
    """At one standard deviation: x, y and both radii in hundredths of the picture, the turn, and the lead."""
    variances, directions = np.linalg.eigh(covariance)
    turn = -np.degrees(np.arctan2(directions[:, 1, 0], directions[:, 0, 0])) % 180
    columns = [100 * mean[:, 0], 100 - 100 * mean[:, 1], 100 * np.sqrt(variances), turn, leads]
    return np.rint(np.column_stack(columns)).astype(int).tolist()
