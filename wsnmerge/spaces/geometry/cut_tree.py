"""A partition as a tree of cuts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.domain import Domain
from wsnmerge.spaces.geometry import kernels, polytopes
from wsnmerge.spaces.geometry.kernels import LEAF
from wsnmerge.spaces.geometry.partition import (
    MAX_ELEMENTS,
    UNCOVERED,
    Overlay,
    Partition,
    TooLargeError,
    rows_at,
    united_lengths,
)

__all__ = ["LEAF", "UNCOVERED", "CutTree"]

_VOLUME_SAMPLES = 50_000


@dataclass(frozen=True, eq=False)
class CutTree(Partition):
    """Arrays with a row for each tree node. Node 0 is the root, and children come after their parent.

    A point goes left where its coordinate is at most the threshold. The outer leaves reach to infinity, so a
    reading beyond the ranges is still classified; a space that covers less says so with uncovered leaves.
    """

    axis: Ints
    """LEAF, the index of an attribute, or the number of attributes plus the index of a row of `normals`."""
    threshold: Floats
    left: Ints
    right: Ints
    element: Ints
    """At a leaf, its element or UNCOVERED. Several leaves may share one."""
    normals: Floats
    """A row for each oblique direction, whose coordinate is the dot product with the point."""

    @property
    def _nodes(self) -> kernels.Nodes:
        return self.axis, self.threshold, self.left, self.right

    @cached_property
    def leaves(self) -> Ints:
        """The nodes that are leaves. Arrays with a row for each leaf follow this order."""
        return np.flatnonzero(self.axis == LEAF)

    @cached_property
    def covers_everything(self) -> bool:
        return bool((self.element[self.leaves] != UNCOVERED).all())

    @cached_property
    def is_boxes(self) -> bool:
        """Whether it covers everything, with one box for each element."""
        elements = self.element[self.leaves]
        return not len(self.normals) and self.covers_everything and np.bincount(elements).max() == 1

    def locate(self, points: Floats) -> Ints:
        points = np.ascontiguousarray(points, dtype=np.float64)
        found = np.empty(len(points), dtype=np.int64)
        kernels.locate(self._nodes, self.element, self.normals, points, found)
        return found

    def bounds(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """For each leaf, what its cuts leave of `(low, high]`: a column for each attribute, then each normal.

        A leaf that misses the given box has a `low` that is not below its `high`.
        """
        shape = ((len(self.axis) + 1) // 2, len(low) + len(self.normals))
        lows, highs = np.empty(shape), np.empty(shape)
        lows[0], highs[0] = -np.inf, np.inf
        lows[0, : len(low)], highs[0, : len(low)] = low, high
        row = np.zeros(len(self.axis), dtype=np.int64)
        kernels.bound(self._nodes, row, lows, highs)
        order = row[self.leaves]
        return lows[order], highs[order]

    def boxes(self, domain: Domain, group: Ints | None = None) -> tuple[Floats, Floats]:
        """The low and high corner of the least box around each leaf, within the domain.

        The box of a leaf that lies outside the domain is flat on some attribute. Given each leaf's `group`,
        only the union of a group's projections is exact.
        """
        low, high = self.bounds(domain.low, domain.high)
        if len(self.normals):
            group = self.leaves if group is None else group
            low, high = polytopes.least_boxes(low, high, self.normals, domain, group)
        low = np.minimum(low, domain.high)
        return low, np.maximum(high, low)

    def lengths(self, domain: Domain, count: int) -> Floats:
        element = self.element[self.leaves]
        low, high = self.boxes(domain, element)
        if self.is_boxes:
            lengths = np.zeros((count, len(domain)))
            lengths[element] = high - low
            return lengths
        # A flat piece, such as the border between `x < 4` and `x <= 4`, must not lengthen its element.
        thick = _thick(low, high, domain)
        counted = (element != UNCOVERED) & (thick | ~np.isin(element, element[thick]))
        return united_lengths(element[counted], low[counted], high[counted], count)

    def volumes(self, domain: Domain, count: int) -> Floats:
        """Exact, or from a seeded sample where there are oblique cuts."""
        if len(self.normals):
            element = self.locate(domain.sample(_VOLUME_SAMPLES, np.random.default_rng(0)))
            volume = np.full(len(element), np.prod(domain.high - domain.low) / _VOLUME_SAMPLES)
        else:
            low, high = self.boxes(domain)
            element, volume = self.element[self.leaves], np.prod(high - low, axis=1)
        return np.bincount(element + 1, volume, count + 1)[1:].astype(np.float64)

    def solid(self, domain: Domain, count: int) -> Bools:
        low, high = self.bounds(domain.low, domain.high)
        solid = _thick(low[:, : len(domain)], high[:, : len(domain)], domain)
        if len(self.normals):
            solid &= polytopes.inhabited(low, high, self.normals, domain)
        return np.isin(np.arange(count), self.element[self.leaves][solid])

    def embedded(self, own: Domain, wider: Domain) -> Self:
        if own.attributes == wider.attributes:
            return self
        columns = wider.columns(own)
        normals = np.zeros((len(self.normals), len(wider)))
        normals[:, columns] = self.normals.reshape(-1, len(own))
        axes = np.concatenate([columns, len(wider) + np.arange(len(normals))])
        return replace(self, axis=rows_at(axes, self.axis, LEAF), normals=normals)

    def relabelled(self, element: Ints) -> Self:
        labels = np.full(len(self.axis), UNCOVERED)
        labels[self.leaves] = rows_at(element, self.element[self.leaves], UNCOVERED)
        return replace(self, element=labels).pruned()

    def pruned(self) -> Self:
        """Without the cuts that part two leaves of one element, or that have an empty side."""
        standin, kept = np.zeros((2, len(self.axis)), dtype=np.int64)
        kernels.prune(self.axis, self.left, self.right, self.element, standin, kept)
        nodes = np.flatnonzero(kept)
        number = (np.cumsum(kept) - 1)[standin]
        axis = self.axis[nodes]
        left, right = (np.where(axis == LEAF, LEAF, number[side[nodes]]) for side in (self.left, self.right))
        return type(self)(axis, self.threshold[nodes], left, right, self.element[nodes], self.normals)

    def unbounded(self) -> Self:
        """Without gaps: a cut with nothing on one side is dropped, so that its other side reaches on."""
        gaps = (self.axis == LEAF) & (self.element == UNCOVERED)
        return replace(self, element=np.where(gaps, kernels.EMPTY, self.element)).pruned()

    def overlay(self, other: Partition, domain: Domain, limit: int = MAX_ELEMENTS) -> Overlay:
        if not isinstance(other, CutTree):
            partition, second, first = other.overlay(self, domain, limit)
            return Overlay(partition, first, second)
        if len(self.normals) + len(other.normals) > 1:
            limit = min(limit, polytopes.MAX_POLYTOPES)
        tree, first = self._grafted(other, len(domain), limit)
        second = tree.element[tree.leaves]
        base = int(second.max()) + 2
        pair = (first + 1) * base + second + 1
        if len(tree.normals):
            everywhere = np.full(len(domain), np.inf)
            pair[~polytopes.inhabited(*tree.bounds(-everywhere, everywhere), tree.normals, domain)] = -1
        covered = pair > 0
        pairs, element = np.unique(pair[covered], return_inverse=True)
        tree.element[tree.leaves[covered]] = element
        tree.element[tree.leaves[pair < 0]] = kernels.EMPTY
        return Overlay(tree if covered.all() else tree.pruned(), pairs // base - 1, pairs % base - 1)

    def _grafted(self, other: "CutTree", attributes: int, limit: int) -> tuple["CutTree", Ints]:
        """`other` under every leaf; and for each new leaf, its host's element."""
        start = len(self.axis)
        normals, axes = self.normals.reshape(-1, attributes), [self.axis, other.axis]
        if len(self.normals) or len(other.normals):
            # Equal directions become one axis, so that the walk itself sees that their cuts never cross.
            joined = np.concatenate([normals, other.normals.reshape(-1, attributes)])
            normals, direction = np.unique(joined, axis=0, return_inverse=True)
            axes = [
                rows_at(np.concatenate([np.arange(attributes), attributes + own]), axis, LEAF)
                for own, axis in zip(np.split(direction.ravel(), [len(self.normals)]), axes, strict=True)
            ]
        axis = np.concatenate(axes, dtype=np.int64)
        threshold = np.concatenate([self.threshold, other.threshold], dtype=np.float64)
        left = np.concatenate([self.left, other.left + start], dtype=np.int64)
        right = np.concatenate([self.right, other.right + start], dtype=np.int64)
        element = np.concatenate([self.element, other.element], dtype=np.int64)
        onto = np.full(len(axis), -1)
        onto[self.leaves] = start
        both = CutTree(axis, threshold, left, right, element, normals)
        return both.walked(onto, attributes, min(limit, len(self.leaves) * len(other.leaves)))

    def walked(self, onto: Ints, attributes: int, limit: int) -> tuple["CutTree", Ints]:
        """The tree of all ways that points can take, where a leaf leads on to the node `onto` it, if any.

        Also gives, for each of its leaves, the element of the leaf that led on to it.
        """
        bounds = np.tile([-np.inf, np.inf], (attributes + len(self.normals), 1))
        out = np.empty((2 * limit - 1, 3), dtype=np.int64)
        stack, saved = np.empty(len(onto), dtype=np.int64), np.empty(len(onto))
        axis, threshold, element = self.axis, self.threshold, self.element
        size = kernels.graft(self._nodes, onto, bounds, stack, saved, out)
        if size < 0:
            raise TooLargeError(limit)
        source, host, right = out[:size].T
        left = np.where(right < 0, LEAF, np.arange(1, size + 1))
        tree = CutTree(axis[source], threshold[source], left, right.copy(), element[source], self.normals)
        return tree, element[host[tree.leaves]]


def _thick(low: Floats, high: Floats, domain: Domain) -> Bools:
    """Whether each box is wider than rounding on every attribute that varies."""
    rounding = 1e-14 * np.maximum(np.abs(domain.low), np.abs(domain.high))
    thick: Bools = np.all((high - low > rounding) | (domain.low == domain.high), axis=1)
    return thick
