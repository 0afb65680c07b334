"""A merge that keeps its operands, and so answers without building their overlay."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from wsnmerge.arrays import Floats
from wsnmerge.spaces.geometry.partition import MAX_ELEMENTS, TooLargeError
from wsnmerge.spaces.mixture.base import Composite, Operand
from wsnmerge.spaces.mixture.expansion import expand
from wsnmerge.spaces.mixture.voting import vote
from wsnmerge.spaces.output.saving import FORMAT, flat, heading
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Equal, Weights

_PIECES_AN_ELEMENT = 64
"""How many leaves for each element of a budget are built in search of an exact result that fits it."""


class Mixture(Composite):
    """The merge of one operand or more.

    A `stream` adds up the masses that its operands carry, and carries the sum. The other operators take each
    operand's masses from its elements, and `merge` also drops contained elements. With `shares`, each operand
    is reset and scaled by its share. The masses of conjectured elements are multiplied by `conjectured`.
    `by` takes the mean of the values, their least or their greatest.
    """

    def __repr__(self) -> str:
        return f"<Mixture: {len(self.operands):,} operands by {self.weights.kind} weights {self._summary}>"

    def values_at(self, points: Any) -> Floats:
        return self.weights.values_at(self, self.domain.points(points))

    def vote(self, points: Floats) -> Floats:
        """The mean of the operands' values by mass, at points that `Domain.points` has checked."""
        return vote(self, points)

    def expand(self, budget: int | None = None) -> DecisionSpace:
        if budget is None:
            return self._expanded
        if not any(isinstance(space, Mixture) and space.weights.varies for space in self.walk()):
            with suppress(TooLargeError):
                exact = expand(self, min(MAX_ELEMENTS, max(budget, 1) * _PIECES_AN_ELEMENT))
                if len(exact.values) <= budget:
                    return exact
        return self._approximated(budget)

    @cached_property
    def _expanded(self) -> DecisionSpace:
        return expand(self, MAX_ELEMENTS)

    def to_dict(self) -> dict[str, Any]:
        # A list in postfix order, not a nest: JSON readers refuse the depth of a long history.
        steps = [flat(part) if isinstance(part, DecisionSpace) else _step(part) for part in self.walk()]
        return {"format": FORMAT, **heading(self), "mixture": steps}

    def _listed(self) -> list[Sequence[str]]:
        shares = [f"{share:.3g}" for share in self.shares or ()] or ["by mass"] * len(self.operands)
        return [("Operand", "Share"), *zip(map(repr, self.operands), shares, strict=True)]


def _step(part: Composite) -> dict[str, Any]:
    step: dict[str, Any] = {"operator": part.operator, "operands": len(part.operands)}
    step["weights"] = part.weights.dump()
    if part.conjectured != 1:
        step["conjectured"] = part.conjectured
    if part.by != "mean":
        step["by"] = part.by
    return step if part.shares is None else {**step, "shares": list(part.shares)}


def spaces_in(space: Space) -> Iterator[Operand]:
    """`Mixture.walk`, for any space."""
    return space.walk() if isinstance(space, Mixture) else iter([space.expand()])


def flat_spaces_in(space: Space) -> list[DecisionSpace]:
    return [part for part in spaces_in(space) if isinstance(part, DecisionSpace)]


def mapped(space: Space, change: Callable[[DecisionSpace], Space]) -> Space:
    """The same merge of changed decision spaces."""
    stack: list[Space] = []
    for part in spaces_in(space):
        if isinstance(part, DecisionSpace):
            stack.append(change(part))
        else:
            count, settings = len(part.operands), (part.shares, part.operator, part.conjectured, part.by)
            stack[-count:] = [Mixture(stack[-count:], part.weights, *settings)]
    return stack[0]


class FixedShares(tuple[float, ...]):
    """Shares that are to hold at every point, where plain ones only scale the masses."""


def exact_merge(
    weights: Weights, conjectured: float = 1.0
) -> Callable[[Sequence[Space], Sequence[float] | None], Space]:
    """The merge for a scheme to work with, when nothing may be lost."""
    return lambda operands, shares: Mixture(
        operands, Equal() if isinstance(shares, FixedShares) else weights, shares, conjectured=conjectured
    )
