"""What all of a header's models share: the numbers that readings become, and how they are asked."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.rows import Schema
from wsnmerge.spaces.core.domain import Domain

ONE = 4096
"""A whole range, in tamed whole numbers."""
MISSING, LARGEST = -(2**31), 2**31 - 1
_LEAST_STEPS = 1e5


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


class Sizes(NamedTuple):
    """Bytes, for `predict` and for `predict_q`. The linker drops what a program does not call."""

    floats: int
    wholes: int


@dataclass(frozen=True, eq=False)
class Form(ABC):
    """Both kinds of votes follow the template's arithmetic, so agreement is known without a compiler."""

    template: ClassVar[str]
    tames: ClassVar[bool] = False
    """Whether it works on tamed columns."""
    fills: ClassVar[bool] = True
    """Whether it works on columns, whose gaps are filled, or else on the readings as they are taken."""
    code_bytes: ClassVar[Sizes]
    """Measured on a Cortex-M0+, with the compiler's routines for arithmetic."""
    columns: Columns

    @property
    @abstractmethod
    def description(self) -> str: ...

    @property
    @abstractmethod
    def table_bytes(self) -> Sizes: ...

    @abstractmethod
    def votes(self, x: Floats) -> Floats:
        """For rows of columns, each class's vote. All are 0 where there is no answer."""

    @abstractmethod
    def whole_votes(self, x: Ints) -> Ints: ...

    def votes_on(self, readings: Floats) -> tuple[Floats, Ints]:
        """In floats and in whole numbers."""
        own, wholes = self.columns, self.columns.quantised(readings)
        if self.fills:
            readings, wholes = own.of_floats(readings), own.of_wholes(wholes)
        return self.votes(readings), self.whole_votes(wholes)

    def lowered(self, log_odds: float) -> "Form | None":
        """With the event made less likely, if its tables can hold that exactly."""
        return None

    def surest(self, near: Floats) -> Floats:
        """Votes among which is every answer that it gives. `near` are readings from all over the ranges."""
        return self.votes_on(near)[0]
