"""A merge that keeps its operands, and so answers without building their overlay."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, TypeAlias

from wsnmerge.arrays import Floats
from wsnmerge.spaces.domain import Domain
from wsnmerge.spaces.partition import MAX_ELEMENTS, TooLargeError
from wsnmerge.spaces.schemes import Merge
from wsnmerge.spaces.space import DecisionSpace, Space, united_classes
from wsnmerge.spaces.unwinding import Steps, unwind
from wsnmerge.spaces.weights import Weights

Operator: TypeAlias = Literal["stream", "merge_all", "merge"]

_PIECES_AN_ELEMENT = 64
"""How many leaves for each element of a budget are built in search of an exact result that fits it."""


class Mixture(Space):
    """The merge of one operand or more.

    A `stream` adds up the masses that its operands carry, and carries the sum. The other operators take each
    operand's masses from its elements, and `merge` also drops contained elements. With `shares`, each operand
    is reset and scaled by its share.
    """

    def __init__(
        self,
        operands: Sequence[Space],
        weights: Weights,
        shares: Sequence[float] | None = None,
        operator: Operator = "stream",
    ) -> None:
        self.operands = tuple(operands)
        self.weights = weights
        self.shares = None if shares is None else tuple(float(share) for share in shares)
        self.operator: Operator = operator
        self.domain = Domain.union([operand.domain for operand in operands])
        self.classes = united_classes(operands)

    def __repr__(self) -> str:
        return f"<Mixture: {len(self.operands):,} operands by {self.weights.kind} weights {self._summary}>"

    @property
    def carries(self) -> bool:
        """Whether masses pass through it, from its operands to a later stream."""
        return self.operator == "stream" and self.shares is None

    def values_at(self, points: Any) -> Floats:
        return self.weights.values_at(self, self.domain.points(points))

    def expand(self, budget: int | None = None) -> DecisionSpace:
        from wsnmerge.spaces.convert.probing import approximate
        from wsnmerge.spaces.expansion import expand

        if budget is None:
            return self._expanded
        if not any(isinstance(space, Mixture) and space.weights.varies for space in self.walk()):
            try:
                exact = expand(self, min(MAX_ELEMENTS, max(budget, 1) * _PIECES_AN_ELEMENT))
                if len(exact.values) <= budget:
                    return exact
            except TooLargeError:
                pass
        return approximate(self, budget)

    @cached_property
    def _expanded(self) -> DecisionSpace:
        from wsnmerge.spaces.expansion import expand

        return expand(self, MAX_ELEMENTS)

    def walk(self) -> Iterator[Space]:
        """Every space in it and, last, itself: each mixture comes after its operands."""
        found, todo = [], list[Space]([self])
        while todo:
            found.append(todo.pop())
            if isinstance(found[-1], Mixture):
                todo += found[-1].operands
        return reversed(found)

    def map(self, change: Callable[[DecisionSpace], Space]) -> "Mixture":
        """The same merge of changed decision spaces."""

        def rebuild(space: Space) -> Steps[Any]:
            if not isinstance(space, Mixture):
                return change(space.expand())
            operands = []
            for operand in space.operands:
                operands.append((yield rebuild(operand)))
            return Mixture(operands, space.weights, space.shares, space.operator)

        mixture: Mixture = unwind(rebuild(self))
        return mixture

    def parts(self, total: Callable[[DecisionSpace], float]) -> list[tuple[DecisionSpace, float]]:
        """Every decision space in it, with the factor by which the resets and shares above scale its counts.

        `total` gives the sum of a space's counts. Spaces whose factor has faded to nothing are left out.
        """
        totals: dict[int, float] = {}
        for space in self.walk():
            if not isinstance(space, Mixture):
                totals[id(space)] = float(total(space.expand()))
            elif space.shares is None:
                totals[id(space)] = sum(totals[id(operand)] for operand in space.operands)
            else:
                pairs = zip(space.operands, space.shares, strict=True)
                totals[id(space)] = sum(share for operand, share in pairs if totals[id(operand)])
        parts, todo = [], list[tuple[Space, float]]([(self, 1.0)])
        while todo:
            space, factor = todo.pop()
            if not isinstance(space, Mixture):
                parts.append((space.expand(), factor))
                continue
            for index, operand in enumerate(space.operands):
                scale = 1.0 if space.shares is None else space.shares[index] / (totals[id(operand)] or 1.0)
                if factor * scale > 0:
                    todo.append((operand, factor * scale))
        return parts[::-1]


def spaces_in(space: Space) -> Iterator[Space]:
    """`Mixture.walk`, for any space."""
    return space.walk() if isinstance(space, Mixture) else iter([space])


def flat_spaces_in(space: Space) -> list[DecisionSpace]:
    return [part for part in spaces_in(space) if isinstance(part, DecisionSpace)]


def mapped(space: Space, change: Callable[[DecisionSpace], Space]) -> Space:
    """`Mixture.map`, for any space."""
    return space.map(change) if isinstance(space, Mixture) else change(space.expand())


def exact_merge(weights: Weights) -> Merge[Space]:
    """The merge for a scheme to work with, when nothing may be lost."""
    return lambda operands, shares: Mixture(operands, weights, shares)
