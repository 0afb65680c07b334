"""What a mixture is made of. `voting` and `expansion` work on this, and `Mixture` offers their results."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.errors import InputError, suggest
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.space import DecisionSpace, Space, united_classes
from wsnmerge.spaces.weights.base import Weights

Operator: TypeAlias = Literal["stream", "merge_all", "merge"]
By: TypeAlias = Literal["mean", "least", "greatest"]
Operand: TypeAlias = "DecisionSpace | Composite"

_OMITTED = 1e-120
"""Stands in for a `conjectured` of 0, so that such elements still decide where no guaranteed one does."""


class Composite(Space):
    """Operands, and how they merge."""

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
            each if isinstance(each, Composite) else each.expand() for each in operands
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

    @property
    def tagged(self) -> bool:
        return self._tagged

    def guaranteed_at(self, points: Any) -> Bools:
        points = self.domain.points(points)
        sure = np.zeros(len(points), dtype=bool)
        for space in self.walk():
            if isinstance(space, DecisionSpace):
                sure |= space.guaranteed_at(self.domain.select(points, space.domain))
        return sure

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

    def walk(self) -> Iterator[Operand]:
        """Every space in it and, last, itself: each mixture comes after its operands."""
        found, todo = [], list[Operand]([self])
        while todo:
            found.append(space := todo.pop())
            if isinstance(space, Composite):
                todo += space.operands
        return reversed(found)

    def parts(self, total: Callable[[DecisionSpace], float]) -> list[tuple[DecisionSpace, float]]:
        """Every decision space in it, with the factor by which the resets and shares above scale its counts.

        `total` gives the sum of a space's counts. Spaces whose factor has faded to nothing are left out.
        """
        totals: dict[Operand, float] = {}
        for space in self.walk():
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
