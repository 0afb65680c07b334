"""The attributes of a space, and their ranges."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError, suggest
from wsnmerge.spaces.core.coordinates import tame, untame
from wsnmerge.spaces.core.points import as_table, from_table

Ranges: TypeAlias = Mapping[str, Sequence[float]]


@dataclass(frozen=True, eq=False)
class Domain:
    attributes: tuple[str, ...]
    low: Floats
    high: Floats
    crs: str | None = None
    """A map's coordinate reference system, where it is known."""

    @staticmethod
    def of(ranges: Ranges) -> "Domain":
        low, high = np.array(list(ranges.values()), dtype=float).T.copy()
        return Domain(tuple(ranges), low, high)

    @staticmethod
    def checked(ranges: object) -> "Domain":
        """`of`, for ranges that a user wrote."""
        if not isinstance(ranges, Mapping) or not ranges:
            raise InputError("The ranges must name one attribute or more, such as {'age': (0, 100)}.")
        bounds = {}
        for name, pair in ranges.items():
            try:
                low, high = (float(end) for end in pair)
            except (TypeError, ValueError, OverflowError):
                low = high = math.nan
            if isinstance(pair, str) or not 0 <= high - low < math.inf:
                raise InputError(f"The range of '{name}' is {pair!r}. Write two finite numbers, low first.")
            bounds[str(name)] = (low, high)
        return Domain.of(bounds)

    @staticmethod
    def union(domains: Sequence["Domain"]) -> "Domain":
        """Every attribute, in order of first appearance, with a range that holds all of its ranges."""
        if all(domain is domains[0] for domain in domains):
            return domains[0]
        systems = list(dict.fromkeys(domain.crs for domain in domains if domain.crs))
        if len(systems) > 1:
            raise InputError(
                f"The maps are in different coordinate systems, {systems[0]} and {systems[1]}. Reproject "
                "them to the same one first, as by `ogr2ogr -t_srs` or GeoPandas' `to_crs`."
            )
        hull: dict[str, tuple[float, float]] = {}
        for domain in domains:
            for name, (low, high) in domain.ranges.items():
                least, greatest = hull.get(name, (low, high))
                hull[name] = (min(low, least), max(high, greatest))
        return replace(Domain.of(hull), crs=systems[0] if systems else None)

    def __len__(self) -> int:
        return len(self.attributes)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        bounds = zip(self.low.tolist(), self.high.tolist(), strict=True)
        return dict(zip(self.attributes, bounds, strict=True))

    @property
    def span(self) -> Floats:
        """The length of each range; 1 for a constant attribute, so that it can divide."""
        return np.where(self.high > self.low, self.high - self.low, 1.0)

    def tamed(self, points: Floats) -> Floats:
        return tame(points, self.low, self.span)

    def untamed(self, tamed: Floats) -> Floats:
        return untame(tamed, self.low, self.span)

    def column(self, name: str) -> int:
        if name not in self.attributes:
            raise InputError(f"Unknown attribute '{name}'. {suggest(str(name), self.attributes)}")
        return self.attributes.index(name)

    def columns(self, part: "Domain") -> list[int]:
        """Where the attributes of `part` stand in this domain."""
        return [self.attributes.index(name) for name in part.attributes]

    def select(self, points: Floats, part: "Domain") -> Floats:
        """Points of this domain as points of `part`."""
        return points if part.attributes == self.attributes else points.take(self.columns(part), axis=1)

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        return random.uniform(self.low, self.high, (count, len(self)))

    def whole_rows(self, readings: Any) -> Floats:
        """The `points` that lack no value."""
        rows = np.empty((0, len(self))) if readings is None else self.points(readings)
        if not (whole := np.isfinite(rows).all(axis=1)).any():
            raise InputError("Give `readings` with at least one row that lacks no value.")
        return np.asarray(rows[whole])

    def points(self, given: Any) -> Floats:
        """A row for each point, from an array in the order of the attributes, a DataFrame or dicts."""
        first = given[0] if isinstance(given, list) and given else given
        if isinstance(first, Mapping):
            given = as_table(given)
        if hasattr(given, "columns"):
            return from_table(given, self.attributes)
        try:
            points = np.ascontiguousarray(given, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The points must be rows of numbers ({error}). Give nominal values in a DataFrame."
            ) from None
        if points.ndim == 1 and (len(self) == 1 or len(points) in (0, len(self))):
            points = points.reshape(-1, len(self))
        if points.ndim != 2 or points.shape[1] != len(self):
            raise InputError(
                f"The points have the shape {points.shape}. Give a row for each point and a column for each "
                f"of: {', '.join(self.attributes)}."
            )
        return points
