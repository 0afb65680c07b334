"""What a mixture is made of. `voting` and `expansion` work on this, and `Mixture` offers their results."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, TypeAlias

from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.space import DecisionSpace, Space, united_classes
from wsnmerge.spaces.weights.base import Weights

Operator: TypeAlias = Literal["stream", "merge_all", "merge"]


class Composite(Space):
    """Operands, and how they merge."""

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

    @property
    def carries(self) -> bool:
        """Whether masses pass through it, from its operands to a later stream."""
        return self.operator == "stream" and self.shares is None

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
