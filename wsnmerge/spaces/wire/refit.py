"""One small tree in place of a merge of axis-parallel spaces, without building their overlay.

Each leaf of each operand is a box whose class mass (weight × volume × value) is spread evenly over it. A tree
grows over these boxes, best Gini cut first, so the cost is linear in the operands.
"""

import heapq
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.spaces.core.coordinates import tame, untame
from wsnmerge.spaces.core.trampoline import Steps, unwind
from wsnmerge.spaces.geometry.building import TreeBuilder
from wsnmerge.spaces.geometry.cut_tree import UNCOVERED
from wsnmerge.spaces.mixture.mixture import Mixture, spaces_in
from wsnmerge.spaces.mixture.voting import weighed
from wsnmerge.spaces.space import DecisionSpace, Space

_MOST_CANDIDATES = 256
_THIN = 0.1
_MARGIN = 0.02
"""How far the field reaches past a cut beyond the ranges, so that the leaf out there has a volume."""


class _Boxes(NamedTuple):
    low: Floats
    high: Floats
    amounts: Floats
    """Volume times, in turn: the mass of each class, that of gaps if there are any, and the support."""

    def side(self, axis: int, threshold: float, left: bool) -> "_Boxes":
        low, high = self.low.copy(), self.high.copy()
        if left:
            high[:, axis] = np.minimum(high[:, axis], threshold)
        else:
            low[:, axis] = np.maximum(low[:, axis], threshold)
        share = (high[:, axis] - low[:, axis]) / (self.high[:, axis] - self.low[:, axis])
        kept = share > 0
        return _Boxes(low[kept], high[kept], self.amounts[kept] * share[kept, None])


@dataclass
class _Region:
    amounts: Floats
    volume: float
    step: int | None = None
    """The number of cuts made before its own."""
    axis: int = 0
    threshold: float = 0.0
    sides: list["_Region"] = field(default_factory=list)


class Refit:
    """The cuts of a mixture of decision spaces in order of worth, up to `most` leaves."""

    def __init__(self, mixture: Mixture, most: int) -> None:
        self._mixture = mixture
        self.operations = 0.0
        self.leaves = 1
        boxes = self._boxes()
        self._root = _Region(boxes.amounts.sum(axis=0), 1.0)
        low, high = boxes.low.min(axis=0, initial=0), boxes.high.max(axis=0, initial=1)
        waiting: list[tuple[float, int, _Region, _Boxes, Floats, Floats]] = []
        fresh = [(self._root, boxes, low, high)]
        while self.leaves < most:
            for order, (region, inside, low, high) in enumerate(fresh):
                if gain := self._choose_cut(region, inside):
                    heapq.heappush(waiting, (-gain, 2 * self.leaves + order, region, inside, low, high))
            if not waiting:
                break
            _, _, region, inside, low, high = heapq.heappop(waiting)
            region.step, fresh = self.leaves - 1, []
            self.leaves += 1
            for left in (True, False):
                part, corners = inside.side(region.axis, region.threshold, left), [low.copy(), high.copy()]
                corners[left][region.axis] = region.threshold
                volume = region.volume * (corners[1] - corners[0])[region.axis] / (high - low)[region.axis]
                region.sides.append(_Region(part.amounts.sum(axis=0), volume))
                fresh.append((region.sides[-1], part, corners[0], corners[1]))

    def _boxes(self) -> _Boxes:
        mixture, domain = self._mixture, self._mixture.domain
        everywhere = np.full(len(domain), np.inf)
        parts, self._readings, self._counted = [], 0.0, True
        for index, operand in enumerate(mixture.operands):
            space, mass = weighed(operand.expand(), mixture)
            share = 1.0 if mixture.shares is None else mixture.shares[index]
            support = np.zeros(len(mass)) if space.support is None else space.support
            self._readings += share * space.total_support
            self._counted &= space.support is not None
            element = space.tree.element[space.tree.leaves]
            covered = element != UNCOVERED
            amounts = np.zeros((len(element), len(mixture.classes) + 1))
            amounts[covered] = (
                share * np.column_stack([mass[:, None] * space.values, support])[element[covered]]
            )
            low, high = space.tree.bounds(-everywhere, everywhere)
            parts.append((low, high, amounts, covered, np.full(len(element), index)))
        low, high, amounts, covered, owner = (np.concatenate(column) for column in zip(*parts, strict=True))
        corners = np.array([low, high])
        tamed = tame(corners, domain.low, domain.span)
        cuts = np.where(np.isfinite(corners), tamed, 0.5)
        start = np.minimum(cuts.min(axis=(0, 1), initial=1) - _MARGIN, 0)
        end = np.maximum(cuts.max(axis=(0, 1), initial=0) + _MARGIN, 1)
        low, high = np.clip(tamed, start, end)
        solid = (high > low).all(axis=1)
        covered &= solid
        amounts *= _shares_of_cover(np.where(covered[:, None], high - low, 0), owner, end - start)[:, None]
        # Gaps count as a further class, so that cuts also go where an operand's cover ends.
        gap = solid & ~covered & ((high > 0) & (low < 1)).all(axis=1)
        if gap.any():
            volume = ((high - low) / (end - start)).prod(axis=1)
            whole = np.bincount(owner, amounts[:, :-1].sum(axis=1))
            amounts = np.insert(amounts, -1, gap * volume * whole[owner], axis=1)
        return _Boxes(low[covered | gap], high[covered | gap], amounts[covered | gap])

    def _choose_cut(self, region: _Region, boxes: _Boxes) -> float:
        """Note the region's best cut in it, and give the Gini gain: 0 if no cut helps."""
        mass, total = boxes.amounts[:, :-1], region.amounts[:-1]
        if len(mass) < 2:
            return 0.0
        best = whole = float(_purity(total))
        low, high = boxes.low.min(axis=0), boxes.high.max(axis=0)
        for axis in np.flatnonzero((boxes.low > low).any(axis=0) | (boxes.high < high).any(axis=0)):
            starts, ends = boxes.low[:, axis], boxes.high[:, axis]
            edges = np.unique(np.concatenate([starts, ends]))[1:-1]
            edges = edges[:: -(-len(edges) // _MOST_CANDIDATES)]
            left = np.clip((edges[:, None] - starts) / (ends - starts), 0, 1) @ mass
            purity = _purity(left) + _purity(np.maximum(total - left, 0))
            # What a sweep over the sorted edges takes, which is how a mote would do it.
            self.operations += len(mass) * (np.log2(len(mass)) + 2 * len(total)) + 6 * left.size
            if purity.max() > best * (1 + 1e-9):
                best, region.axis, region.threshold = purity.max(), int(axis), edges[purity.argmax()]
        return float(best - whole)

    def space(self, leaves: int) -> DecisionSpace:
        """The tree of the best cuts that give at most so many leaves. It carries the merge's masses."""
        domain, builder, densities = self._mixture.domain, TreeBuilder(), list[Floats]()
        classes, volumes = len(self._mixture.classes), list[float]()

        def visit(region: _Region) -> Steps[None]:
            if region.step is not None and region.step < leaves - 1:
                axis = region.axis
                cut = builder.cut(
                    axis, float(untame(np.array(region.threshold), domain.low[axis], domain.span[axis]))
                )
                yield visit(region.sides[0])
                builder.turn(cut)
                yield visit(region.sides[1])
            elif region.amounts[:classes].any():
                builder.leaf(len(densities))
                densities.append(region.amounts / region.volume)
                volumes.append(region.volume)
            else:
                builder.leaf(UNCOVERED)

        unwind(visit(self._root))
        table = np.array(densities).reshape(-1, len(self._root.amounts))
        if len(volumes) < min(leaves, self.leaves):
            table *= sum(volumes)  # The next refit takes volumes as shares of the cover.
        mass = table[:, :classes].sum(axis=1)
        return DecisionSpace(
            domain,
            self._mixture.classes,
            builder.tree(np.empty((0, len(domain)))),
            table[:, :classes] / mass[:, None],
            mass=mass if self._mixture.carries else None,
            support=table[:, -1] if self._counted else None,
            readings=self._readings if self._counted else None,
        )


def _shares_of_cover(sides: Floats, owner: Ints, field: Floats) -> Floats:
    """Each box's volume as a share of its operand's, or one that covers little would count for nothing."""
    longest = np.zeros((owner.max() + 1, len(field)))
    np.maximum.at(longest, owner, sides)
    # Measuring thin sides against the operand's longest keeps the product of many from vanishing.
    unit = np.where((longest > 0) & (longest < _THIN * field), longest, field)
    volume = (sides / unit[owner]).prod(axis=1)
    return np.asarray(volume / np.maximum(np.bincount(owner, volume)[owner], 1e-300))


def _purity(mass: Floats) -> Floats:
    total = mass.sum(axis=-1, keepdims=True)
    return np.asarray((mass * (mass / np.maximum(total, 1e-300))).sum(axis=-1))


def refitted(space: Space, most: int) -> tuple[DecisionSpace, float]:
    """A nest of mixtures as one tree of at most `most` leaves, refitted from the inside out; and the
    operations that this took."""
    stack: list[DecisionSpace] = []
    operations = 0.0
    for part in spaces_in(space):
        if isinstance(part, Mixture):
            count = len(part.operands)
            refit = Refit(Mixture(stack[-count:], part.weights, part.shares, part.operator), most)
            stack[-count:], operations = [refit.space(most)], operations + refit.operations
        else:
            stack.append(part.expand())
    return stack[0], operations
