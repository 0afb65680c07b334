"""A map: the first element whose outline a ray from the point crosses an odd number of times."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import shapely

from wsnmerge.arrays import Floats, Ints
from wsnmerge.firmware.columns import Columns
from wsnmerge.firmware.form import Form, Sizes
from wsnmerge.firmware.trees import scaled_votes
from wsnmerge.spaces.geometry.polygons import Polygons
from wsnmerge.spaces.space import DecisionSpace


@dataclass(frozen=True, eq=False)
class Map(Form):
    template = "polygons"
    tames = False
    code_bytes = Sizes(2100, 500)

    columns: Columns
    outlines: list[Floats]
    """For each element, its closed rings in one path. After each ring it returns to the first corner, so
    the edges between rings are passed twice and cancel."""
    shares: Floats

    @staticmethod
    def of(space: DecisionSpace, columns: Columns) -> "Map":
        assert isinstance(space.partition, Polygons)
        outlines, solid = [], ~shapely.is_empty(space.partition.shapes)
        for shape in space.partition.shapes[solid]:
            first, *others = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(shape)))
            outlines.append(np.vstack([first, *(part for ring in others for part in (ring, first[:1]))]))
        return Map(columns, outlines, space.values[solid])

    @cached_property
    def corners(self) -> Floats:
        return np.vstack(self.outlines)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *map(len, self.outlines)])

    @cached_property
    def whole_shares(self) -> Ints:
        return scaled_votes(self.shares, 1)

    @property
    def description(self) -> str:
        return f"a map of {len(self.outlines):,} regions with {len(self.corners):,} corners"

    @property
    def table_bytes(self) -> Sizes:
        size = 4 * (self.corners.size + len(self.starts) + self.shares.size)
        return Sizes(size, size)

    def _first_inside(self, x: np.ndarray, corners: np.ndarray, shares: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(x), shares.shape[1]), shares.dtype)
        for element in reversed(range(len(shares))):
            path = corners[self.starts[element] : self.starts[element + 1]]
            (near,) = np.nonzero((x[:, 1] >= path[:, 1].min()) & (x[:, 1] <= path[:, 1].max()))
            inside = np.zeros(len(near), bool)
            for one, other in pairwise(path):
                (a, b), point = sorted((one, other), key=lambda corner: corner[1]), x[near]
                left = (point[:, 0] - a[0]) * (b[1] - a[1]) < (b[0] - a[0]) * (point[:, 1] - a[1])
                inside ^= (a[1] <= point[:, 1]) & (point[:, 1] < b[1]) & left
            votes[near[inside]] = shares[element]
        return votes

    def votes(self, x: Floats) -> Floats:
        return self._first_inside(x, self.corners.astype(np.float32).astype(np.float64), self.shares)

    def whole_votes(self, x: Ints) -> Ints:
        return self._first_inside(x, self.columns.whole(self.corners), self.whole_shares)
