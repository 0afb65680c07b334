"""Schemes: how much each whole operand counts, when operands come one by one.

A scheme is written over any `merge` function, so the same one serves exact spaces, budgeted spaces, and the
history of every other strategy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeAlias, TypeVar

from wsnmerge.kinds import Kind

T = TypeVar("T")

Merge: TypeAlias = Callable[[Sequence[T], Sequence[float] | None], T]
"""Merges operands. Given shares, it resets each operand and scales it by its share; given None, the masses
that the operands carry add up."""


class Collector(ABC, Generic[T]):
    """A scheme at work."""

    held: list[T]
    """What it keeps in memory now."""

    @abstractmethod
    def add(self, operand: T) -> None: ...

    @abstractmethod
    def result(self) -> T | None:
        """The merge of the operands so far, or None before the first. Asking changes nothing."""


class Scheme(Kind, family="scheme"):
    @abstractmethod
    def start(self, merge: Merge[T]) -> Collector[T]: ...
