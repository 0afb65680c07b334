"""What the algebra asks of a geometry: to locate points, overlay two partitions, and measure elements."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError

UNCOVERED = -1

MAX_ELEMENTS = 2_000_000
"""The most elements, or pieces of them, that an exact result may have."""


class TooLargeError(InputError):
    def __init__(self, limit: int) -> None:
        super().__init__(
            f"The exact result has more than {limit:,} elements or pieces of them. Approximate it within a "
            "`budget`: in Python, `expand(budget=1000)`; in a scenario, `budget: 232 B`."
        )


class Overlay(NamedTuple):
    """A partition with an element for each pair that meets, and each remainder."""

    partition: "Partition"
    first: Ints
    """For each element, the one of the first partition that it lies in, or UNCOVERED."""
    second: Ints


class Partition(ABC):
    """Which element covers a point, if any. `count` is the number of elements."""

    @abstractmethod
    def locate(self, points: Floats) -> Ints:
        """The element at each point, or UNCOVERED."""

    @abstractmethod
    def embedded(self, own: Domain, wider: Domain) -> Self:
        """The same partition among the attributes of `wider`."""

    @abstractmethod
    def overlay(self, other: "Partition", domain: Domain, limit: int = MAX_ELEMENTS) -> Overlay: ...

    @abstractmethod
    def relabelled(self, element: Ints) -> Self:
        """With each element replaced by its entry in `element`, which may join or uncover some."""

    @abstractmethod
    def lengths(self, domain: Domain, count: int) -> Floats:
        """The length of each element's projection on each attribute, within the domain."""

    @abstractmethod
    def volumes(self, domain: Domain, count: int) -> Floats:
        """The volume of each element within the domain."""

    def solid(self, domain: Domain, count: int) -> Bools:
        """Whether each element has any volume within the domain."""
        return self.volumes(domain, count) > 0

    @property
    def covers_everything(self) -> bool:
        return False


def rows_at(table: np.ndarray, element: Ints, uncovered: float) -> np.ndarray:
    """The rows of `table` for the given elements, filled with `uncovered` where there is none."""
    padding = np.full((1, *table.shape[1:]), uncovered, dtype=table.dtype)
    return np.concatenate([table, padding]).take(element, axis=0)


def united_lengths(element: Ints, low: Floats, high: Floats, count: int) -> Floats:
    """On each attribute, the length of the union of the intervals of each element's boxes."""
    lengths = np.zeros((count, low.shape[1]))
    owner = np.tile(element, 2)
    for column, ends in enumerate(np.concatenate([low, high]).T):
        order = np.lexsort((ends, owner))
        inside = np.cumsum(np.where(order < len(low), 1, -1))[:-1] > 0
        lengths[:, column] = np.bincount(owner[order][:-1], np.diff(ends[order]) * inside, count)
    return lengths
