"""Attributes with their ranges, and *tamed* coordinates: shares of those ranges, with compressed tails.

A wild reading then cannot stretch a code or a footprint, yet an event beyond the ranges stays apart from
ordinary readings.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError, suggest
from wsnmerge.points import as_table, from_table

Ranges: TypeAlias = Mapping[str, Sequence[float]]
TAIL = 4.0
"""The farthest that a tamed coordinate lies beyond 0 or 1: about a million ranges away."""
_BEND = 4.0

# Three quarters of the codes span the range; the rest span the tails, the near ones more finely.
_TAMED = np.array([-TAIL, -0.5, 0, 1, 1.5, 1 + TAIL])
_SHARE_OF_CODES = np.array([0, 1, 4, 28, 31, 32]) / 32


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


def tame(x: Floats, low: Floats, span: Floats) -> Floats:
    """0 at the start of the range and 1 at its end, linear between them and logarithmic beyond."""
    with np.errstate(over="ignore"):
        tamed: Floats = (x - low) / span
        beyond = (tamed < 0) | (tamed > 1)
        if beyond.any():
            end = tamed[beyond] > 1
            tamed[beyond] = end + np.clip(np.arcsinh(_BEND * (tamed[beyond] - end)) / _BEND, -TAIL, TAIL)
    return tamed


def untame(tamed: Floats, low: Floats, span: Floats) -> Floats:
    inside = np.clip(tamed, 0, 1)
    x: Floats = low + span * (inside + np.sinh(_BEND * (tamed - inside)) / _BEND)
    return x


def to_codes(tamed: Floats, top: int) -> Ints:
    """Tamed coordinates as whole numbers from 0 to `top`. Both ends of the range are exact."""
    return np.asarray(np.rint(np.interp(tamed, _TAMED, np.rint(_SHARE_OF_CODES * top))), np.int64)


def from_codes(codes: Ints, top: int) -> Floats:
    return np.asarray(np.interp(codes, np.rint(_SHARE_OF_CODES * top), _TAMED))
