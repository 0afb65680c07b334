"""A partition of two attributes into shapely polygons, for maps."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import mapping, shape

from wsnmerge.arrays import Floats, Ints
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.spaces.geometry.cut_tree import CutTree
from wsnmerge.spaces.geometry.partition import (
    MAX_ELEMENTS,
    UNCOVERED,
    Overlay,
    Partition,
    TooLargeError,
    united_lengths,
)


@dataclass(frozen=True, eq=False)
class Polygons(Partition):
    shapes: np.ndarray
    """A valid polygon or multi-polygon for each element. Their interiors are disjoint."""

    @staticmethod
    def of(partition: Partition, domain: Domain, count: int | None = None) -> "Polygons":
        """Any partition as polygons. Those of a cut tree end at the ranges."""
        _require_two(domain)
        if isinstance(partition, Polygons):
            return partition
        assert isinstance(partition, CutTree)
        element = partition.element[partition.leaves]
        bounds = zip(*partition.bounds(domain.low, domain.high), strict=True)
        pieces = np.array([_leaf(low, high, partition.normals) for low, high in bounds], object)
        return Polygons(_joined(pieces, element, int(element.max()) + 1 if count is None else count))

    @staticmethod
    def read(geometries: Sequence[Any]) -> "Polygons":
        """From GeoJSON geometries, mended where they cross themselves. They may still overlap."""
        shapes = []
        for index, geometry in enumerate(geometries):
            try:
                with np.errstate(invalid="ignore"):
                    read = shapely.force_2d(shape(geometry))
                if not np.all(np.abs(shapely.get_coordinates(read)) < 1e100):
                    raise ValueError("a coordinate is not finite")
                if not (read.is_valid and read.geom_type.endswith("Polygon")):
                    read = _solid_parts(shapely.make_valid(read, method="structure"))
            except (ShapelyError, ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
                raise InputError(f"Geometry {index} is not a GeoJSON polygon: {error}") from None
            shapes.append(read)
        return Polygons(np.array(shapes, object))

    def geometries(self) -> list[dict[str, Any]]:
        """With lists for tuples, as JSON gives them back."""
        return [json.loads(json.dumps(mapping(polygon))) for polygon in self.shapes]

    def disjoint(self) -> "Polygons":
        """With each overlap left to the earlier element."""
        later, earlier = self._index.query(self.shapes, predicate="intersects")
        later, earlier = later[earlier < later], earlier[earlier < later]
        overlap = ~shapely.touches(self.shapes[later], self.shapes[earlier])
        return Polygons(_without(self.shapes, later[overlap], self.shapes[earlier[overlap]]))

    @cached_property
    def _index(self) -> Any:
        return shapely.STRtree(self.shapes)

    def locate(self, points: Floats) -> Ints:
        found = np.full(len(points), len(self.shapes))
        finite = np.flatnonzero(np.isfinite(points).all(axis=1))
        shapely.prepare(self.shapes)
        point, element = self._index.query(shapely.points(points[finite]))
        inside = shapely.intersects_xy(self.shapes[element], *points[finite[point]].T)
        np.minimum.at(found, finite[point[inside]], element[inside])
        return np.where(found == len(self.shapes), UNCOVERED, found)

    def embedded(self, own: Domain, wider: Domain) -> Self:
        _require_two(wider)
        if own.attributes == wider.attributes:
            return self
        return type(self)(shapely.transform(self.shapes, lambda points: points[:, ::-1]))

    def overlay(self, other: Partition, domain: Domain, limit: int = MAX_ELEMENTS) -> Overlay:
        theirs = Polygons.of(other, domain)
        first, second = theirs._index.query(self.shapes, predicate="intersects")
        if len(first) > limit:
            raise TooLargeError(limit)
        common = shapely.intersection(self.shapes[first], theirs.shapes[second])
        my_rest = _without(self.shapes, first, theirs.shapes[second])
        their_rest = _without(theirs.shapes, second, self.shapes[first])
        shapes = np.array([*map(_solid_parts, common), *my_rest, *their_rest], object)
        mine, others = np.arange(len(self.shapes)), np.arange(len(theirs.shapes))
        first = np.concatenate([first, mine, np.full_like(others, UNCOVERED)])
        second = np.concatenate([second, np.full_like(mine, UNCOVERED), others])
        real = ~shapely.is_empty(shapes)
        return Overlay(Polygons(shapes[real]), first[real], second[real])

    def relabelled(self, element: Ints) -> Self:
        return type(self)(_joined(self.shapes, element, int(element.max(initial=UNCOVERED)) + 1))

    def split(self, low: Floats, high: Floats) -> Self:
        """Element e becomes 2e inside its own box, and 2e + 1 outside it. An infinite box is none."""
        boxes = shapely.box(*np.where(np.isfinite(low), low, 0).T, *np.where(np.isfinite(high), high, 0).T)
        boxes[shapely.area(boxes) == 0] = shapely.Polygon()
        inside, outside = shapely.intersection(self.shapes, boxes), shapely.difference(self.shapes, boxes)
        halves = np.column_stack([inside, outside]).ravel()
        return type(self)(np.array([_solid_parts(half) for half in halves], object))

    def lengths(self, domain: Domain, count: int) -> Floats:
        parts, element = shapely.get_parts(self.shapes, return_index=True)
        bounds = np.nan_to_num(shapely.bounds(parts))
        return united_lengths(element, bounds[:, :2], bounds[:, 2:], count)

    def volumes(self, domain: Domain, count: int) -> Floats:
        return np.asarray(shapely.area(self.shapes))


def _require_two(domain: Domain) -> None:
    if len(domain) != 2:
        raise InputError(
            f"A map has two attributes, but here there are {len(domain)}: {', '.join(domain.attributes)}. "
            "Give all operands the map's attributes, or approximate their merge within a `budget`."
        )


def _solid_parts(geometry: Any) -> Any:
    """Without points, lines, and the slivers that rounding leaves along a shared border."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    bounds = shapely.bounds(parts)
    size, magnitude = bounds[:, 2:] - bounds[:, :2], np.maximum(abs(bounds[:, :2]), abs(bounds[:, 2:]))
    parts = parts[shapely.area(parts) > 1e-13 * (size * magnitude[:, ::-1]).sum(axis=1)]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(list(parts))


def _joined(pieces: np.ndarray, owner: Ints, count: int) -> np.ndarray:
    """The union of the pieces of each owner."""
    order = np.argsort(owner, kind="stable")
    starts = np.searchsorted(owner[order], np.arange(count + 1))
    groups = (pieces[order[start:end]] for start, end in pairwise(starts))
    unions = [own[0] if len(own) == 1 else _solid_parts(shapely.union_all(own)) for own in groups]
    return np.array(unions, object)


def _without(shapes: np.ndarray, which: Ints, holes: np.ndarray) -> np.ndarray:
    """Each of `holes` taken out of the shape `which` it belongs to."""
    rest = shapes.copy()
    for index, hole in zip(which, holes, strict=True):
        rest[index] = _solid_parts(shapely.difference(rest[index], hole))
    return rest


def _leaf(low: Floats, high: Floats, normals: Floats) -> Any:
    """A leaf's box, clipped by each of its oblique faces."""
    corners = np.array([low[:2], (high[0], low[1]), high[:2], (low[0], high[1])])
    limits = np.concatenate([high[2:], -low[2:]])
    faces = np.concatenate([normals, -normals]).reshape(-1, 2)
    for face, limit in zip(faces[np.isfinite(limits)], limits[np.isfinite(limits)], strict=True):
        beyond = corners @ face - limit
        kept = []
        for end in range(len(corners)):
            if (beyond[end - 1] > 0) != (beyond[end] > 0):
                along = beyond[end - 1] / (beyond[end - 1] - beyond[end])
                kept.append(corners[end - 1] + along * (corners[end] - corners[end - 1]))
            if beyond[end] <= 0:
                kept.append(corners[end])
        corners = np.array(kept).reshape(-1, 2)
    if np.any(low >= high) or len(corners) < 3:
        return shapely.MultiPolygon()
    return _solid_parts(shapely.convex_hull(shapely.multipoints(corners)))
