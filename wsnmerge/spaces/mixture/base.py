"""What a mixture is made of. `voting` and `expansion` work on this, and `Mixture` offers their results."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.errors import InputError
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.space import DecisionSpace, Space, united_classes
from wsnmerge.spaces.weights.base import Weights

Operator: TypeAlias = Literal["stream", "merge_all", "merge"]
By: TypeAlias = Literal["mean", "least", "greatest"]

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
        self.operands = tuple(operands)
        self.weights = weights
        self.shares = None if shares is None else tuple(float(share) for share in shares)
        self.operator: Operator = operator
        self.domain = Domain.union([operand.domain for operand in operands])
        self.classes = united_classes(operands)
        self.conjectured = float(conjectured)
        self.by: By = by
        self.fuzzy = by != "mean" or any(operand.fuzzy for operand in operands)
        self._tagged = any(operand.tagged for operand in operands)
        if conjectured != 1 and weights.varies:
            raise InputError(f"The weights '{weights.kind}' take no `conjectured`. Choose other weights.")
        if by != "mean" and (conjectured not in (0, 1) or weights.kind != "equal" or shares is not None):
            raise InputError(
                f"The {by} value needs no masses. Leave out `weights` and `beta`, and write a "
                "`conjectured` of 0 or 1."
            )

    @property
    def tagged(self) -> bool:
        return self._tagged

    def guaranteed_at(self, points: Any) -> Bools:
        points = self.domain.points(points)
        sure = np.zeros(len(points), dtype=bool)
        for space in self.walk():
            if not isinstance(space, Composite):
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

    def walk(self) -> Iterator[Space]:
        """Every space in it and, last, itself: each mixture comes after its operands."""
        found, todo = [], list[Space]([self])
        while todo:
            found.append(todo.pop())
            if isinstance(found[-1], Composite):
                todo += found[-1].operands
        return reversed(found)

    def parts(self, total: Callable[[DecisionSpace], float]) -> list[tuple[DecisionSpace, float]]:
        """Every decision space in it, with the factor by which the resets and shares above scale its counts.

        `total` gives the sum of a space's counts. Spaces whose factor has faded to nothing are left out.
        """
        totals: dict[int, float] = {}
        for space in self.walk():
            if not isinstance(space, Composite):
                totals[id(space)] = float(total(space.expand()))
            elif space.shares is None:
                totals[id(space)] = sum(totals[id(operand)] for operand in space.operands)
            else:
                pairs = zip(space.operands, space.shares, strict=True)
                totals[id(space)] = sum(share for operand, share in pairs if totals[id(operand)])
        parts, todo = [], list[tuple[Space, float]]([(self, 1.0)])
        while todo:
            space, factor = todo.pop()
            if not isinstance(space, Composite):
                parts.append((space.expand(), factor))
                continue
            for index, operand in enumerate(space.operands):
                scale = 1.0 if space.shares is None else space.shares[index] / (totals[id(operand)] or 1.0)
                if factor * scale > 0:
                    todo.append((operand, factor * scale))
        return parts[::-1]
