"""Labelled readings, and what all nodes know about them from deployment on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.domain import Domain

UNKNOWN_CLASS = -1
"""The label of a test row whose class no node was told of. Every prediction for it is wrong."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Readings as taken: a missing value is NaN, and a nominal value is its index in `Attribute.values`."""

    x: Floats
    y: Ints
    """Indices into `Schema.classes`."""

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: slice | Ints | np.ndarray) -> "Rows":
        return Rows(self.x[which], self.y[which])

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        return Rows(np.concatenate([part.x for part in parts]), np.concatenate([part.y for part in parts]))


@dataclass(frozen=True, eq=False)
class TimedRows(Rows):
    """One node's labelled readings under `alarms`, in the order in which it took them."""

    at: Floats
    event: Ints
    """Equal for the readings in one event, or before it within the lead. Negative for quiet readings.
    Under a lead the node's events count up, so that a gap tells of one with no reading before it."""
    booted: float
    """When the node last started."""


@dataclass(frozen=True)
class Derivation:
    """How a node works an attribute out from its own readings."""

    how: Literal["change", "mean", "min", "max", "time-of-day"]
    source: int = 0
    """The column of the attribute that is read."""
    over: float = 0.0
    """The span in seconds."""

    @property
    def reach(self) -> float:
        """How old a reading can be and still count."""
        return 1.25 * self.over if self.how == "change" else self.over


@dataclass(frozen=True)
class Forewarning:
    """What nodes know where alarms are warnings."""

    lead: tuple[float, float]
    when: str | None
    """The condition that holds in an event; None if only the label tells."""
    join: float
    """A node gives no warning on a reading of an event, nor up to so many seconds after one."""


@dataclass(frozen=True)
class Attribute:
    """One sensor. `low < high` always; readings may lie beyond them."""

    name: str
    low: float = 0.0
    high: float = 1.0
    typical: float = 0.0
    """Stands in for a missing number."""
    values: tuple[str, ...] = ()
    """The names of a nominal attribute's values; empty for a number."""
    unit: str = ""
    """Where it is known, and the name does not say it."""
    derived: Derivation | None = None
    """None for what a sensor reads. Derived attributes come last."""
    codes: tuple[float, ...] = ()
    """The numbers that its log has in place of a missing value."""


@dataclass(frozen=True)
class Schema:
    attributes: tuple[Attribute, ...]
    classes: tuple[str, ...]
    positive: int | None = None
    """The index of the class that is an event."""
    warning: Forewarning | None = None
    """With it, the positive class means that an event starts within the lead."""

    @cached_property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The columns of `numeric`, in order, with their ranges."""
        ranges: dict[str, tuple[float, float]] = {}
        for attribute in self.attributes:
            if attribute.values:
                ranges.update({f"{attribute.name}={value}": (0.0, 1.0) for value in attribute.values})
            else:
                ranges[attribute.name] = (attribute.low, attribute.high)
        return ranges

    @cached_property
    def domain(self) -> Domain:
        return Domain.of(self.ranges)

    @cached_property
    def nominal(self) -> tuple[int, ...]:
        return tuple(column for column, attribute in enumerate(self.attributes) if attribute.values)

    @cached_property
    def value_counts(self) -> list[int]:
        """The number of values of each nominal attribute; 0 for a number."""
        return [len(attribute.values) for attribute in self.attributes]

    @cached_property
    def widths(self) -> list[int]:
        """How many columns of `numeric` each attribute has."""
        return [count or 1 for count in self.value_counts]

    @cached_property
    def typical(self) -> Floats:
        """What `numeric` makes of a reading that lacks every value."""
        return np.asarray(self.numeric(np.full((1, len(self.attributes)), np.nan))[0])

    @cached_property
    def indicators(self) -> Bools:
        """Which columns of `numeric` stand for a nominal value."""
        return np.repeat([bool(attribute.values) for attribute in self.attributes], self.widths)

    def numeric(self, x: Floats) -> Floats:
        """Readings for models that need numbers: gaps filled, and a 0/1 column for each nominal value."""
        if not self.nominal and not np.isnan(x).any():
            return x
        columns = [
            column[:, None] == np.arange(len(attribute.values))
            if attribute.values
            else np.where(np.isnan(column), attribute.typical, column)
            for attribute, column in zip(self.attributes, x.T, strict=True)
        ]
        return np.column_stack(columns).astype(np.float64)

    def as_taken(self, numeric: Floats) -> Floats:
        """Undo `numeric`: a nominal attribute takes the value whose column is greatest."""
        blocks = np.split(numeric, np.cumsum(self.widths)[:-1], axis=1)
        columns = [own.argmax(axis=1) if at in self.nominal else own for at, own in enumerate(blocks)]
        return np.column_stack(columns).astype(np.float64)
