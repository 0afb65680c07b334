"""One small tree in place of a merge of axis-parallel spaces, without building their overlay.

Each leaf of each operand is a box whose class mass (weight × volume × value) is spread evenly over it. A tree
grows over these boxes, best Gini cut first, so the cost is linear in the operands.
"""

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.domain import untame
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.mixture.mixture import Mixture, spaces_in
from wsnmerge.spaces.space import DecisionSpace, Space, widened
from wsnmerge.spaces.wire.growing import grow

_THIN = 0.1
_MARGIN = 0.02
"""How far the field reaches past a cut beyond the ranges, so that the leaf out there has a volume."""


class Refit:
    """The cuts of a mixture of decision spaces in order of worth, up to `most` leaves."""

    def __init__(self, mixture: Mixture, most: int) -> None:
        self._mixture = mixture
        self._growth = grow(*self._boxes(), most)
        self.leaves = (len(self._growth.left) + 1) // 2

    def operations(self, leaves: int) -> float:
        """What it takes a mote that stops at so many leaves."""
        return float(self._growth.operations[: max(2 * leaves - 3, 0)].sum())

    def _boxes(self) -> tuple[Floats, Floats, Floats]:
        """Their corners, and volume times, in turn: the mass of each class, that of any gaps, the support."""
        mixture, domain = self._mixture, self._mixture.domain
        everywhere = np.full(len(domain), np.inf)
        parts, self._readings, self._counted = [], 0.0, True
        for index, (operand, share) in enumerate(mixture.shared()):
            space, mass = mixture.weighed(operand.expand())
            support = np.zeros(len(mass)) if space.support is None else space.support
            self._readings += share * space.total_support
            self._counted &= space.support is not None
            element = space.tree.element[space.tree.leaves]
            covered = element != UNCOVERED
            amounts = np.zeros((len(element), len(mixture.classes) + 1))
            values = widened(space.values, space.classes, mixture.classes)
            amounts[covered] = share * np.column_stack([mass[:, None] * values, support])[element[covered]]
            low, high = space.tree.bounds(-everywhere, everywhere)
            parts.append((low, high, amounts, covered, np.full(len(element), index)))
        low, high, amounts, covered, owner = (np.concatenate(column) for column in zip(*parts, strict=True))
        corners = np.array([low, high])
        tamed = domain.tamed(corners)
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
        return low[covered | gap], high[covered | gap], amounts[covered | gap]

    def space(self, leaves: int) -> DecisionSpace:
        """The tree of the best cuts that give at most so many leaves. It carries the merge's masses."""
        domain, classes, rows = self._mixture.domain, len(self._mixture.classes), 2 * leaves - 1
        corners, amounts, axis, threshold, left, _ = self._growth.first(rows)
        is_cut = (left > 0) & (left < rows)
        covered = ~is_cut & amounts[:, :classes].any(axis=1)
        tree = CutTree(
            np.where(is_cut, axis, LEAF),
            np.where(is_cut, untame(threshold, domain.low[axis], domain.span[axis]), 0),
            np.where(is_cut, left, LEAF),
            np.where(is_cut, left + 1, LEAF),
            np.where(covered, covered.cumsum() - 1, UNCOVERED),
            np.empty((0, len(domain))),
        )
        sides = corners[:, 1] - corners[:, 0]
        volumes = (sides[covered] / sides[0]).prod(axis=1)
        # The next refit takes volumes as shares of the cover.
        table = amounts[covered] / (volumes / volumes.sum())[:, None]
        mass = table[:, :classes].sum(axis=1)
        return DecisionSpace(
            domain,
            self._mixture.classes,
            tree,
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


def refitted(space: Space, most: int) -> tuple[DecisionSpace, float]:
    """A nest of mixtures as one tree of at most `most` leaves, refitted from the inside out; and the
    operations that this took."""
    stack: list[DecisionSpace] = []
    operations = 0.0
    for part in spaces_in(space):
        if isinstance(part, Mixture):
            count = len(part.operands)
            refit = Refit(Mixture(stack[-count:], part.weights, part.shares, part.operator), most)
            stack[-count:], operations = [refit.space(most)], operations + refit.operations(most)
        else:
            stack.append(part.expand())
    return stack[0], operations
