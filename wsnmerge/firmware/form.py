"""What all of a header's models share: the numbers that readings become, and how they are asked."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.rows import Schema

ONE = 4096
"""A whole range, in tamed whole numbers."""
MISSING, LARGEST = -(2**31), 2**31 - 1
_LEAST_STEPS = 1e5


class Columns:
    """A number is one column, and a nominal attribute a 0/1 column for each value. A whole number is the
    column, less its origin, times its scale: a power of ten, as sensors' drivers deliver them."""

    def __init__(self, schema: Schema, bounds: Floats | None = None) -> None:
        self.schema, self.domain, attributes = schema, schema.domain, schema.attributes
        self.bounds = bounds
        """The lowest and the highest reading of each attribute, to which they are limited."""
        self.attribute = np.repeat(np.arange(len(attributes)), schema.widths)
        self.value = np.concatenate([range(len(each.values)) or [-1] for each in attributes])
        """The nominal value that each column stands for, or -1."""
        self.sensed = len(self) - sum(bool(each.derived) for each in attributes)
        """The columns before the derived ones."""
        self.scale = 10.0 ** np.ceil(np.log10(_LEAST_STEPS / self.domain.span))
        low, first = self.domain.low, np.unique(self.attribute, return_index=True)[1]
        self.origin = np.where(np.abs(low) * self.scale < 2**29, 0, low.astype(np.float32)).astype(np.float64)
        """0, unless the range is so narrow for its place that 32 bits would not reach it."""
        self.reading_scale = np.where(self.value < 0, self.scale, 1.0)[first]
        """Of each attribute as it is passed in. A nominal one is the index of its value."""
        self.reading_origin = self.origin[first]
        codes = [(at, code) for at, each in enumerate(attributes) for code in each.codes]
        self.codes = [(at, code, int(self.quantised(np.array(code))[at])) for at, code in codes]
        """Each error code between its attribute and its whole number."""
        self.coded = [(int(first[at]), code) for at, code in codes]
        """Each error code after its column, for the libraries, whose readings come as columns."""

    def __len__(self) -> int:
        return len(self.domain)

    def whole(self, columns: Floats) -> Ints:
        return np.asarray(np.rint((columns - self.origin) * self.scale).clip(-LARGEST, LARGEST), np.int64)

    def quantised(self, readings: Floats) -> Ints:
        """What `predict_q` takes."""
        steps = np.rint((readings - self.reading_origin) * self.reading_scale).clip(-LARGEST, LARGEST)
        return np.where(np.isnan(steps), MISSING, steps).astype(np.int64)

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
    description: str
    table_bytes: Sizes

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
