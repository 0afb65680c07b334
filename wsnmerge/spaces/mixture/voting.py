"""The value of a mixture at given points, from its operands alone.

An operand that is itself a mixture may need the mass of its elements, which were never built. The element
around each point is worked out here instead: its value, its support and, among boxes, its corners. Only
other shapes under geometric weights make that operand expand.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.spaces.geometry.partition import UNCOVERED, TooLargeError
from wsnmerge.spaces.geometry.trampoline import Steps, unwind
from wsnmerge.spaces.space import DecisionSpace, widened

if TYPE_CHECKING:
    from wsnmerge.spaces.mixture.mixture import Mixture, Operand


@dataclass
class _Cells:
    """A space at some points: a row for the element around each, all zero where there is none."""

    domain: Domain
    values: Floats
    mass: Floats
    support: Floats | None
    readings: float
    guaranteed: Bools
    corners: tuple[Floats, Floats] | None = None

    @property
    def lengths(self) -> Floats:
        if self.corners is None:
            raise TypeError("Weights that read `lengths` or `volumes` must not set `geometric = False`.")
        low, high = (np.clip(corner, self.domain.low, self.domain.high) for corner in self.corners)
        return np.asarray(high - low)

    @property
    def volumes(self) -> Floats:
        return np.asarray(self.lengths.prod(axis=1))


def vote(mixture: "Mixture", points: Floats) -> Floats:
    cells = unwind(_mixed(mixture, points, corners=False))
    return np.where(cells.mass[:, None] > 0, cells.values, np.nan)


def _mixed(mixture: "Mixture", points: Floats, corners: bool) -> Steps[_Cells]:
    total: _Cells | None = None
    for operand, share in mixture.shared():
        own = mixture.domain.select(points, operand.domain)
        cells: _Cells = yield _operand(operand, mixture, own, corners)
        if total is None:  # Only now, so that a deep history does not hold arrays at every level.
            total = _nothing(mixture, len(points), corners)
        mass = share * cells.mass
        values = widened(cells.values, operand.classes, mixture.classes)
        if mixture.by == "mean":
            total.values += mass[:, None] * values
            total.mass += mass
        else:
            one = np.where(total.mass[:, None], total.values, np.nan)
            other = np.where(mass[:, None], values, np.nan)
            total.values = np.nan_to_num(mixture.extreme(one, other, total.guaranteed, cells.guaranteed))
            total.mass = 1.0 * (total.mass + mass > 0)
        total.guaranteed |= cells.guaranteed
        total.readings += share * cells.readings
        if total.support is not None:
            total.support = None if cells.support is None else total.support + share * cells.support
        if total.corners is not None and cells.corners is not None:
            same = operand.attributes == mixture.attributes
            columns = slice(None) if same else mixture.domain.columns(operand.domain)
            low, high = total.corners
            low[:, columns] = np.maximum(low[:, columns], cells.corners[0])
            high[:, columns] = np.minimum(high[:, columns], cells.corners[1])
    assert total is not None
    total.values /= np.where(total.mass > 0, total.mass, 1.0)[:, None]
    total.mass /= mixture.factors(total.guaranteed)  # A later stream applies its own.
    return total


def _nothing(mixture: "Mixture", count: int, corners: bool) -> _Cells:
    values, shape = np.zeros((count, len(mixture.classes))), (count, len(mixture.domain))
    box = (np.full(shape, -np.inf), np.full(shape, np.inf)) if corners else None
    return _Cells(mixture.domain, values, np.zeros(count), np.zeros(count), 0, np.zeros(count, bool), box)


def _operand(space: "Operand", parent: "Mixture", points: Floats, corners: bool) -> Steps[_Cells]:
    """An operand with the masses that it has in `parent`, before its share."""
    weights = parent.weights
    if isinstance(space, DecisionSpace):
        return _located(space, parent, points, corners)
    if space.carries and parent.carries and not space.weights.varies:
        cells: _Cells = yield _mixed(space, points, corners)
        cells.mass *= parent.factors(cells.guaranteed)
        return cells
    if weights.geometric and not space.is_boxes:
        try:
            return _located(space.expand(), parent, points, corners)
        except TooLargeError:
            raise InputError(
                f"The weights '{weights.kind}' need the elements of an operand that has too many to build. "
                "Approximate that operand within a `budget` first, or choose weights such as `equal`."
            ) from None
    if space.weights.varies:
        values = space.values_at(points)
        covered = np.isfinite(values[:, 0])
        sure = space.guaranteed_at(points) if space.tagged else covered
        cells = _Cells(space.domain, np.nan_to_num(values), covered * 1.0, None, 0, sure)
    else:
        cells = yield _mixed(space, points, corners or weights.geometric)
    if parent.shares is not None and cells.support is not None and cells.readings:
        cells.support, cells.readings = cells.support / cells.readings, 1.0
    covered = cells.mass > 0
    # Weights need not cope with a row of zeros, so an uncovered point shows them equal shares.
    cells.values[~covered] = 1 / len(space.classes)
    cells.mass = weights.masses(cells) * covered * parent.factors(cells.guaranteed)
    return cells


def _located(space: DecisionSpace, parent: "Mixture", points: Floats, corners: bool) -> _Cells:
    space, mass = parent.weighed(space)
    found = space.locate(points)
    element, values = found.element, found.rows(space.values, 0)
    support = None if space.support is None else found.rows(space.support, 0)
    sure = found.all(space.tags) if space.tagged else element != UNCOVERED
    cells = _Cells(space.domain, values, found.rows(mass, 0), support, space.total_support, sure)
    if corners:
        tree, everywhere = space.tree, np.full(len(space.domain), np.inf)
        leaf = np.zeros(len(space.values), dtype=np.int64)
        leaf[tree.element[tree.leaves]] = np.arange(len(tree.leaves))
        low, high = tree.bounds(-everywhere, everywhere)
        cells.corners = (low[leaf[element]], high[leaf[element]])
    return cells
