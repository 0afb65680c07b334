"""A merge that keeps its operands, and so answers without building their overlay."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError, suggest
from wsnmerge.spaces.geometry.partition import MAX_ELEMENTS, TooLargeError
from wsnmerge.spaces.mixture.expansion import expand
from wsnmerge.spaces.mixture.voting import vote
from wsnmerge.spaces.output.saving import FORMAT, flat, heading
from wsnmerge.spaces.space import DecisionSpace, Space, united_classes
from wsnmerge.spaces.weights.base import Equal, Weights

Operator: TypeAlias = Literal["stream", "merge_all", "merge"]
By: TypeAlias = Literal["mean", "least", "greatest"]
Operand: TypeAlias = "DecisionSpace | Mixture"

_OMITTED = 1e-120
"""Stands in for a `conjectured` of 0, so that such elements still decide where no guaranteed one does."""
_PIECES_AN_ELEMENT = 64
"""How many leaves for each element of a budget are built in search of an exact result that fits it."""


class Mixture(Space):
    """The merge of one operand or more.

    A `stream` adds up the masses that its operands carry, and carries the sum. The other operators take each
    operand's masses from its elements, and `merge` also drops contained elements. With `shares`, each operand
    is reset and scaled by its share. The masses of conjectured elements are multiplied by `conjectured`.
    `by` takes the mean of the values, their least or their greatest.
    """

    def __init__(
        self,
        operands: Sequence[Space],
        weights: Weights,
        shares: Sequence[float] | None = None,
        operator: Operator = "stream",
        conjectured: float = 1.0,
        by: By = "mean",
    ) -> None:
        if by not in get_args(By):
            raise InputError(f"Unknown `by` {by!r}. {suggest(str(by), get_args(By))}")
        if conjectured != 1 and weights.varies:
            raise InputError(f"The weights '{weights.kind}' take no `conjectured`. Choose other weights.")
        if by != "mean" and (conjectured not in (0, 1) or weights.kind != "equal" or shares is not None):
            raise InputError(
                f"The {by} value needs no masses. Leave out `weights` and `beta`, and write a "
                "`conjectured` of 0 or 1."
            )
        self.operands: tuple[Operand, ...] = tuple(
            each if isinstance(each, Mixture) else each.expand() for each in operands
        )
        self.weights = weights
        self.operator = operator
        self.conjectured = float(conjectured)
        self.by = by
        self.shares = None if shares is None else tuple(float(share) for share in shares)
        self.domain = Domain.union([operand.domain for operand in operands])
        self.classes = united_classes(operands)
        self.fuzzy = by != "mean" or any(operand.fuzzy for operand in operands)
        self._tagged = any(operand.tagged for operand in operands)
        whole = operator != "merge" and not weights.varies
        self.is_boxes: bool = whole and all(operand.is_boxes for operand in self.operands)
        """Whether its every element is the box where some leaves meet."""

    def __repr__(self) -> str:
        return f"<Mixture: {len(self.operands):,} operands by {self.weights.kind} weights {self._summary}>"

    def values_at(self, points: Any) -> Floats:
        return self.weights.values_at(self, self.domain.points(points))

    @property
    def tagged(self) -> bool:
        return self._tagged

    def guaranteed_at(self, points: Any) -> Bools:
        points = self.domain.points(points)
        sure = [part.guaranteed_at(self.domain.select(points, part.domain)) for part in flat_spaces_in(self)]
        return np.asarray(np.any(sure, axis=0))

    def vote(self, points: Floats) -> Floats:
        """The mean of the operands' values by mass, at points that `Domain.points` has checked."""
        return vote(self, points)

    def expand(self, budget: int | None = None) -> DecisionSpace:
        if budget is None:
            return self._expanded
        if not any(isinstance(space, Mixture) and space.weights.varies for space in spaces_in(self)):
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
        steps = [flat(part) if isinstance(part, DecisionSpace) else _step(part) for part in spaces_in(self)]
        return {"format": FORMAT, **heading(self), "mixture": steps}

    def _listed(self) -> list[Sequence[str]]:
        shares = [f"{share:.3g}" for share in self.shares or ()] or ["by mass"] * len(self.operands)
        return [("Operand", "Share"), *zip(map(repr, self.operands), shares, strict=True)]

    def factors(self, guaranteed: Bools) -> Floats | float:
        """What the masses of elements with these tags are multiplied by."""
        return 1.0 if self.conjectured == 1 else np.where(guaranteed, 1.0, max(self.conjectured, _OMITTED))

    def extreme(self, one: Floats, other: Floats, one_sure: Bools, other_sure: Bools) -> Floats:
        """The least or greatest of two operands' values, row by row. A row of NaN is uncovered."""
        if self.conjectured == 0:
            one = np.where((other_sure & ~one_sure)[:, None], np.nan, one)
            other = np.where((one_sure & ~other_sure)[:, None], np.nan, other)
        return np.asarray((np.fmin if self.by == "least" else np.fmax)(one, other))

    @property
    def carries(self) -> bool:
        """Whether masses pass through it, from its operands to a later stream."""
        return self.operator == "stream" and self.shares is None and self.by == "mean"

    def shared(self) -> Iterator[tuple[Operand, float]]:
        """Each operand with its share, which is 1 where there are none."""
        return zip(self.operands, self.shares or [1.0] * len(self.operands), strict=True)

    def weighed(self, space: DecisionSpace) -> tuple[DecisionSpace, Floats]:
        """An operand as this merge takes it, and its masses before its share."""
        if self.shares is not None:
            space = space.reset
        mass = space.mass if self.carries and space.mass is not None else self.weights.masses(space)
        return space, mass * self.factors(space.tags) if space.tagged else mass

    def parts(self, total: Callable[[DecisionSpace], float]) -> list[tuple[DecisionSpace, float]]:
        """Every decision space in it, with the factor by which the resets and shares above scale its counts.

        `total` gives the sum of a space's counts. Spaces whose factor has faded to nothing are left out.
        """
        totals: dict[Operand, float] = {}
        for space in spaces_in(self):
            if isinstance(space, DecisionSpace):
                totals[space] = float(total(space))
            elif space.shares is None:
                totals[space] = sum(totals[operand] for operand in space.operands)
            else:
                totals[space] = sum(share for operand, share in space.shared() if totals[operand])
        parts, todo = [], list[tuple[Operand, float]]([(self, 1.0)])
        while todo:
            space, factor = todo.pop()
            if isinstance(space, DecisionSpace):
                parts.append((space, factor))
                continue
            for operand, share in space.shared():
                scale = 1.0 if space.shares is None else share / (totals[operand] or 1.0)
                if factor * scale > 0:
                    todo.append((operand, factor * scale))
        return parts[::-1]


def _step(part: Mixture) -> dict[str, Any]:
    step: dict[str, Any] = {"operator": part.operator, "operands": len(part.operands)}
    step["weights"] = part.weights.dump()
    if part.conjectured != 1:
        step["conjectured"] = part.conjectured
    if part.by != "mean":
        step["by"] = part.by
    return step if part.shares is None else {**step, "shares": list(part.shares)}


def spaces_in(space: Space) -> Iterator[Operand]:
    """Every space in it and, last, itself: each mixture comes after its operands."""
    found, todo = [], [space if isinstance(space, Mixture) else space.expand()]
    while todo:
        found.append(part := todo.pop())
        if isinstance(part, Mixture):
            todo += part.operands
    return reversed(found)


def flat_spaces_in(space: Space) -> list[DecisionSpace]:
    return [part for part in spaces_in(space) if isinstance(part, DecisionSpace)]


def elements_in(space: Space) -> int:
    return sum(len(part.values) for part in flat_spaces_in(space))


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
