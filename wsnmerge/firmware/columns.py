"""How readings become the numbers that a model works on, in floats and in whole numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.rows import Attribute, Schema
from wsnmerge.spaces.core.coordinates import TAIL
from wsnmerge.spaces.core.domain import Domain

ONE = 4096
"""A whole range, in tamed whole numbers."""
MISSING, LARGEST = -(2**31), 2**31 - 1
GAIN_BITS = 24
KNOT_STEP = ONE // 32
KNOTS = np.rint(ONE * np.sinh(4 * np.arange(97) / 32) / 4).astype(np.int64)
"""How far beyond its range a reading lies, for each `KNOT_STEP` that it lies beyond it when tamed."""
_LEAST_STEPS = 1e5


def schema_of(domain: Domain, classes: tuple[str, ...]) -> Schema:
    """For a space on its own, whose attributes are all numbers."""
    ends = zip(domain.attributes, domain.low.tolist(), (domain.low + domain.span).tolist(), strict=True)
    return Schema(tuple(Attribute(name, low, high, (low + high) / 2) for name, low, high in ends), classes)


@dataclass(frozen=True, eq=False)
class Columns:
    """A number is one column, and a nominal attribute a 0/1 column for each value. A whole number is the
    column, less its origin, times its scale: a power of ten, as sensors' drivers deliver them."""

    schema: Schema
    bounds: Floats | None = None
    """The lowest and the highest reading of each attribute, to which they are limited."""

    @cached_property
    def domain(self) -> Domain:
        return Domain.of(self.schema.ranges)

    def __len__(self) -> int:
        return len(self.domain)

    @cached_property
    def attribute(self) -> Ints:
        return np.repeat(np.arange(len(self.schema.attributes)), self.schema.widths)

    @cached_property
    def value(self) -> Ints:
        """The nominal value that each column stands for, or -1."""
        return np.concatenate(
            [np.arange(len(each.values)) if each.values else [-1] for each in self.schema.attributes]
        )

    @cached_property
    def scale(self) -> Floats:
        return np.asarray(10.0 ** np.ceil(np.log10(_LEAST_STEPS / self.domain.span)))

    @cached_property
    def origin(self) -> Floats:
        """0, unless the range is so narrow for its place that 32 bits would not reach it."""
        low = self.domain.low
        return np.where(np.abs(low) * self.scale < 2**29, 0, low.astype(np.float32)).astype(np.float64)

    def whole(self, columns: Floats) -> Ints:
        return np.asarray(np.rint((columns - self.origin) * self.scale).clip(-LARGEST, LARGEST), np.int64)

    @cached_property
    def gain(self) -> Ints:
        return np.asarray(np.rint(ONE * 2**GAIN_BITS / (self.domain.span * self.scale)), np.int64)

    @cached_property
    def _first_column(self) -> Ints:
        return np.unique(self.attribute, return_index=True)[1]

    @cached_property
    def reading_scale(self) -> Floats:
        """Of each attribute as it is passed in. A nominal one is the index of its value."""
        return np.where(self.value < 0, self.scale, 1.0)[self._first_column]

    @cached_property
    def reading_origin(self) -> Floats:
        return self.origin[self._first_column]

    def quantised(self, readings: Floats) -> Ints:
        """What `predict_q` takes."""
        steps = np.rint((readings - self.reading_origin) * self.reading_scale).clip(-LARGEST, LARGEST)
        return np.where(np.isnan(steps), MISSING, steps).astype(np.int64)

    @cached_property
    def codes(self) -> list[tuple[int, float, int]]:
        """Each error code between its attribute and its whole number."""
        attributes = enumerate(self.schema.attributes)
        return [(at, c, int(self.quantised(np.array(c))[at])) for at, each in attributes for c in each.codes]

    @property
    def coded(self) -> list[tuple[int, float]]:
        """Each error code after its column, for the libraries, whose readings come as columns."""
        return [(int(self._first_column[at]), code) for at, code, _ in self.codes]

    @property
    def sensed(self) -> int:
        """The columns before the derived ones."""
        return len(self) - sum(bool(each.derived) for each in self.schema.attributes)

    def of_floats(self, readings: Floats) -> Floats:
        readings = readings if self.bounds is None else readings.clip(*self.bounds)
        with np.errstate(over="ignore"):
            return self.schema.numeric(readings).clip(-1e30, 1e30).astype(np.float32).astype(np.float64)

    def of_wholes(self, quantised: Ints) -> Ints:
        if self.bounds is not None:
            quantised = np.where(quantised == MISSING, MISSING, quantised.clip(*self.quantised(self.bounds)))
        given = quantised[:, self.attribute]
        numbers = np.where(given == MISSING, self.whole(self.schema.typical), given)
        return np.where(self.value < 0, numbers, (given == self.value) * self.whole(np.ones(len(self))))

    def tamed_wholes(self, wholes: Ints) -> Ints:
        apart = wholes - self.whole(self.domain.low)
        share = np.sign(apart) * ((np.abs(apart) * self.gain + (1 << GAIN_BITS - 1)) >> GAIN_BITS)
        beyond = np.maximum(np.maximum(-share, share - ONE), 0).clip(max=KNOTS[-1] - 1)
        knot = np.searchsorted(KNOTS, beyond, side="right") - 1
        drawn_in = knot * KNOT_STEP + (beyond - KNOTS[knot]) * KNOT_STEP // (KNOTS[knot + 1] - KNOTS[knot])
        return np.asarray(share.clip(0, ONE) + np.sign(share) * drawn_in)


def within_tails(tamed: Floats) -> Ints:
    return np.asarray(np.rint(ONE * tamed.clip(-TAIL, 1 + TAIL)), np.int64)
