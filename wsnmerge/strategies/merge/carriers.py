"""The form in which a decision space is merged and sent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from wsnmerge.arrays import Floats
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.weights.base import Weights
from wsnmerge.strategies.base import Detector, Predictor, Work

T = TypeVar("T")

CODER_BYTES = 1280 + 900
"""The arithmetic coder's tallies, and the stack of the calls that code a message."""
_HISTORY_ELEMENTS = 1000
"""A history that has outgrown this by half is cut back to it, so that the sink's memory stays flat."""


@dataclass(eq=False)
class Carrier(ABC, Generic[T]):
    has_footprints: ClassVar[bool] = False
    """Whether it carries sketches, which tell the sink where the readings lie."""

    schema: Schema
    weights: Weights
    budget: int | None
    """None sends a node's own space whole."""
    own_ranges: bool = field(default=False, kw_only=True)
    """Whether a node's space ends where its readings do."""

    def __post_init__(self) -> None:
        self.domain, self.classes = Domain.of(self.schema.ranges), self.schema.classes

    @abstractmethod
    def own(self, space: Space, rows: Rows, class_weights: Floats, work: Work) -> T:
        """A node's own contribution, from its model's space and the readings behind it."""

    @abstractmethod
    def merge(self, operands: Sequence[T], shares: Sequence[float] | None) -> T:
        """The exact merge, which keeps all that its operands hold."""

    @abstractmethod
    def shrink(self, item: T, most: int, work: Work) -> T:
        """With about `most` elements at most."""

    @abstractmethod
    def encode(self, item: T, work: Work) -> bytes: ...

    @abstractmethod
    def decode(self, payload: bytes) -> T: ...

    @abstractmethod
    def space(self, item: T) -> Space: ...

    @abstractmethod
    def elements(self, item: T) -> int: ...

    @abstractmethod
    def memory(self, item: T) -> int:
        """The bytes that a mote needs to hold it."""

    @abstractmethod
    def change(self, old: T, new: T, work: Work) -> float: ...

    @abstractmethod
    def smallest_budget(self) -> int: ...

    @abstractmethod
    def predictor(self, item: T) -> Predictor: ...

    @abstractmethod
    def detector(self, item: T) -> Detector: ...

    def saved(self, item: T) -> dict[str, Any]:
        return self.space(item).to_dict()

    def read(self, payload: bytes, work: Work) -> T:
        """`decode` at a node, which pays for it."""
        item = self.decode(payload)
        work.real_operations += 100 * len(payload)
        work.hold(len(payload) + CODER_BYTES + self.memory(item))
        return item

    def merge_at_node(self, operands: Sequence[T], shares: Sequence[float] | None, work: Work) -> T:
        """A node keeps somewhat more than its message can hold, so each child costs it the same."""
        merged = self.merge(operands, shares)
        return merged if self.budget is None else self.shrink(merged, self.budget // 2, work)

    def merge_at_sink(self, operands: Sequence[T], shares: Sequence[float] | None) -> T:
        return self.merge(operands, shares)

    def merge_history(self, operands: Sequence[T], shares: Sequence[float] | None) -> T:
        merged = self.merge(operands, shares)
        overgrown = self.elements(merged) > 1.5 * _HISTORY_ELEMENTS
        return self.shrink(merged, _HISTORY_ELEMENTS, Work()) if overgrown else merged
