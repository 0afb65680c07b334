"""Schemes: how much each whole operand counts, when operands come one by one.

A scheme is written over any `merge` function, so the same one serves exact spaces, budgeted spaces, and the
history of every other strategy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Generic, Self, TypeAlias, TypeVar

import numpy as np
from pydantic import Field, model_validator

from wsnmerge.arrays import Floats
from wsnmerge.kinds import Kind, OrNone
from wsnmerge.notes import no_effect
from wsnmerge.spaces.mixture.mixture import FixedShares

T = TypeVar("T")

MergeFunction: TypeAlias = Callable[[Sequence[T], Sequence[float] | None], T]
"""Merges operands. Given shares, it resets each operand and scales it by its share; given None, the masses
that the operands carry add up."""


class Collector(ABC, Generic[T]):
    """A scheme at work."""

    held: list[T]
    """What it keeps in memory now."""

    @abstractmethod
    def add(self, operand: T) -> None:
        """Take in the next operand, which is newer than all before it."""

    @abstractmethod
    def result(self) -> T | None:
        """The merge of the operands so far, or None before the first. Asking changes nothing."""


class Scheme(Kind, family="scheme"):
    """How much each whole operand counts."""

    @abstractmethod
    def start(self, merge: MergeFunction[T]) -> Collector[T]:
        """An empty collector, which combines its operands by `merge(operands, shares)` alone.

        With a share for each operand, `merge` makes each count that much. With None, their masses add up.
        """

    def combine(self, operands: Iterable[T], merge: MergeFunction[T]) -> T | None:
        """The result after all these operands, oldest first."""
        collector = self.start(merge)
        for operand in operands:
            collector.add(operand)
        return collector.result()

    def impact(self, count: int) -> Floats:
        """The paper's prediction of each operand's share in the result, oldest first, at equal masses."""
        result = self.combine((np.eye(1, count, index)[0] for index in range(count)), merge_impacts)
        return np.zeros(0) if result is None else np.asarray(result / result.sum())


History: TypeAlias = Annotated[Scheme | None, OrNone]
"""The type of a `history` setting: a scheme, or `none` for the newest round alone."""


def is_fixed(scheme: Scheme | None) -> bool:
    return isinstance(scheme, Stream) and scheme.fixed


def merge_impacts(operands: Sequence[Floats], shares: Sequence[float] | None) -> Floats:
    """A `MergeFunction` of vectors that hold each source's mass."""
    if shares is None:
        return np.asarray(np.sum(operands, axis=0))
    return np.asarray(np.dot(shares, [operand / operand.sum() for operand in operands]))


class _Last(Collector[T]):
    """Holds the last `size` operands, and answers with their even merge."""

    def __init__(self, merge: MergeFunction[T], size: int) -> None:
        self.held, self.merge, self.size = [], merge, size

    def add(self, operand: T) -> None:
        self.held = [*self.held, operand][-self.size :]

    def result(self) -> T | None:
        if len(self.held) < 2:
            return self.held[0] if self.held else None
        return self.merge(tuple(self.held), [1 / len(self.held)] * len(self.held))


class _Buffer(_Last[T]):
    """Merges what it holds whenever that is `size` operands."""

    def __init__(self, merge: MergeFunction[T], size: int, shares: Sequence[float] | None) -> None:
        self.held, self.merge, self.size, self.shares = [], merge, size, shares

    def add(self, operand: T) -> None:
        self.held.append(operand)
        if len(self.held) == self.size:
            self.held = [self.merge(self.held, self.shares)]


class _Pairs(Collector[T]):
    """Holds one merge of 2^k operands for each binary digit of their number."""

    def __init__(self, merge: MergeFunction[T]) -> None:
        self.held, self.merge, self.count = [], merge, 0

    def add(self, operand: T) -> None:
        carry, self.count = self.count, self.count + 1
        while carry % 2:
            operand, carry = self.merge([self.held.pop(), operand], [0.5, 0.5]), carry // 2
        self.held.append(operand)

    def result(self) -> T | None:
        merged = None
        for older in reversed(self.held):
            merged = older if merged is None else self.merge([older, merged], [0.5, 0.5])
        return merged


class Stream(Scheme, kind="stream"):
    """Masses add up, so that neither order nor depth matters; with `beta`, the past fades geometrically."""

    beta: float | None = Field(default=None, gt=0, lt=1)
    """The share of all that came before, at each merge. The newcomer gets the rest."""
    fixed: bool = False
    """Gives the past exactly `beta` at every point, as in the paper's Definition 11. Otherwise `beta` scales
    the masses of the elements that meet there."""

    @model_validator(mode="after")
    def _fixes_a_share(self) -> Self:
        if self.fixed and self.beta is None:
            raise ValueError(no_effect("fixed", "there is no `beta`") + " Write, for example, beta: 0.8.")
        return self

    def shares(self, values: Iterable[float]) -> Sequence[float]:
        return FixedShares(values) if self.fixed else tuple(values)

    def start(self, merge: MergeFunction[T]) -> Collector[T]:
        return _Buffer(merge, 2, None if self.beta is None else self.shares((self.beta, 1 - self.beta)))


class Chain(Scheme, kind="chain"):
    """Each newcomer counts as much as all that came before it."""

    def start(self, merge: MergeFunction[T]) -> Collector[T]:
        return _Buffer(merge, 2, (0.5, 0.5))


class Buffered(Scheme, kind="buffered"):
    """Merges `arity` operands at once, then the result with `arity` - 1 more: the past fades in steps."""

    arity: int = Field(default=4, ge=2, le=100_000)
    """The number of operands held in memory and merged at once."""

    def start(self, merge: MergeFunction[T]) -> Collector[T]:
        return _Buffer(merge, self.arity, (1 / self.arity,) * self.arity)


class Balanced(Scheme, kind="balanced"):
    """Merges neighbours pairwise, then the results likewise; an odd one passes up."""

    def start(self, merge: MergeFunction[T]) -> Collector[T]:
        return _Pairs(merge)


class Window(Scheme, kind="window"):
    """Merges the last `size` operands equally, and forgets the others."""

    size: int = Field(default=4, ge=1)
    """The number of operands kept."""

    def start(self, merge: MergeFunction[T]) -> Collector[T]:
        return _Last(merge, self.size)
