"""Models that answer by the region in which a reading lies: trees of cuts, maps, and written rules."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.conditions import OPERATORS, Comparison, Criterion
from wsnmerge.firmware.form import LARGEST, MISSING, Columns, Form, Sizes
from wsnmerge.spaces.geometry.cut_tree import LEAF
from wsnmerge.spaces.geometry.polygons import Polygons
from wsnmerge.spaces.mixture.expansion import opened
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace, Space, widened

UNCOVERED = -1
"""A branch from 0 up leads to a cut, and one from -2 down to a row of votes."""
TIE = 3e-7
"""Floats that differ by this share of a sum's terms are equal, as the decimals that they stand for are."""


def weighed_parts(space: Space) -> Iterator[tuple[DecisionSpace, Floats]]:
    """Spaces with their elements' masses, whose weighted mean is `space`. Any other merge is expanded."""
    if (
        isinstance(space, Mixture)
        and space.by == "mean"
        and space.conjectured == 1
        and not space.weights.varies
    ):
        for operand, parent, share in opened(space):
            flat, mass = parent.weighed(operand.expand())
            yield flat, mass * share
    else:
        flat = space.expand()
        yield flat, np.ones(len(flat.values))


def scaled_votes(votes: Floats, voters: int) -> Ints:
    """Votes of at most 1 each, so that the sum of all voters' has 31 bits. None is rounded away."""
    return np.asarray(np.ceil(votes * 2.0 ** (30 - (voters - 1).bit_length())), np.int64)


class Trees(Form):
    """One space or a forest, whose leaves' votes add up."""

    template = "trees"
    code_bytes = Sizes(1600, 250)

    def __init__(self, space: Space, columns: Columns, factors: Floats) -> None:
        """`factors` weigh the classes."""
        roots, cuts, normals, votes = [], [], [], []
        first_cut = first_normal = first_leaf = 0
        parts = list(weighed_parts(space))
        # A second space of no weight answers only where the first does not, so it hangs from that one's gaps.
        is_backed = len(parts) == 2 and parts[1][1].max(initial=0) < 1e-50 * parts[0][1].max(initial=0)
        for part, mass in parts:
            mass = np.sign(mass) if is_backed or len(parts) == 1 else mass
            tree, own = part.tree, columns.domain.columns(part.domain)
            is_cut = tree.axis != LEAF
            leaf = np.where(tree.element < 0, UNCOVERED, -2 - first_leaf - tree.element)
            branch = np.where(is_cut, first_cut + np.cumsum(is_cut) - 1, leaf)
            axes = np.concatenate([own, len(columns) + first_normal + np.arange(len(tree.normals))])
            sides = np.column_stack([tree.left, tree.right])[is_cut]
            cuts.append((axes[tree.axis[is_cut]].astype(np.int64), tree.threshold[is_cut], branch[sides]))
            normals.append(tree.normals.reshape(-1, len(own)) @ np.eye(len(columns))[own])
            votes.append(mass[:, None] * widened(part.values, part.classes, space.classes) * factors)
            roots.append(branch[0])
            first_cut, first_normal = first_cut + is_cut.sum(), first_normal + len(tree.normals)
            first_leaf += len(mass)
        if is_backed:
            cuts[0][2][cuts[0][2] == UNCOVERED] = roots.pop()
        axis, self.threshold, branches = (np.concatenate(field) for field in zip(*cuts, strict=True))
        leaves, row = np.unique(np.concatenate(votes), axis=0, return_inverse=True)
        renamed = np.concatenate([np.arange(first_cut), -2 - row.ravel()[::-1], [UNCOVERED]]).astype(np.int64)
        self.columns, self.roots, self.normals = columns, renamed[roots], np.concatenate(normals)
        self.axis: Ints = axis
        """A column, or the number of columns plus a row of `normals`."""
        self.cuts = np.column_stack([axis, renamed[branches]])
        """Each one's axis, where a point goes that is at most the threshold, and where any other goes."""
        self.leaves: Floats = leaves / (leaves.sum(axis=1).max(initial=0) or 1)
        self.whole_leaves = scaled_votes(self.leaves, len(roots))
        trees = "one tree" if len(roots) == 1 else f"{len(roots):,} trees"
        self.description = f"{trees} of {len(axis):,} cuts"
        self.index_bytes = 2 if max(len(axis), len(leaves), len(columns) + first_normal) < 32_000 else 4
        shared = (self.cuts.size + len(roots)) * self.index_bytes + 4 * (leaves.size + self.normals.size)
        self.table_bytes = Sizes(shared + 4 * len(axis), shared + (8 if first_normal else 4) * len(axis))

    def surest(self, near: Floats) -> Floats:
        return self.leaves if len(self.roots) == 1 else super().surest(near)

    @cached_property
    def float_threshold(self) -> Floats:
        """The greatest float that stands for a reading of at most the threshold, as that would be written."""
        near = self.threshold.clip(-3e38, 3e38).astype(np.float32)
        written = near.astype(str).astype(np.float64)
        below = np.nextafter(near, np.float32(-np.inf))
        return np.where(written <= self.threshold, near, below).astype(np.float64)

    @cached_property
    def whole_cuts(self) -> tuple[Ints, Ints]:
        """The thresholds and the normals. A normal's sum with any readings fits 64 bits."""
        columns, slopes = self.columns, self.normals / self.columns.scale
        gain = 2.0**30 / np.maximum(np.abs(slopes).sum(axis=1), 1e-300)
        origin = np.concatenate([columns.origin, self.normals @ columns.origin])[self.axis]
        scale = np.concatenate([columns.scale, gain])[self.axis]
        limit = np.where(self.axis < len(columns), LARGEST, 2.0**62)
        near = np.rint((self.threshold - origin) * scale).clip(-limit, limit)
        near -= np.where(scale >= 1, near / scale, near * np.rint(1 / scale)) + origin > self.threshold
        return near.clip(-limit, limit).astype(np.int64), np.rint(slopes * gain[:, None]).astype(np.int64)

    def _added(
        self, x: np.ndarray, threshold: np.ndarray, normals: np.ndarray, leaves: np.ndarray
    ) -> np.ndarray:
        x, votes = np.hstack([x, x @ normals.T]), np.zeros((len(x), leaves.shape[1]), leaves.dtype)
        for root in self.roots:
            at = np.full(len(x), root)
            while len(rows := np.flatnonzero(at >= 0)):
                cut = at[rows]
                at[rows] = self.cuts[cut, 1 + (x[rows, self.axis[cut]] > threshold[cut])]
            votes[at != UNCOVERED] += leaves[-2 - at[at != UNCOVERED]]
        return votes

    def votes(self, x: Floats) -> Floats:
        return self._added(x, self.float_threshold, self.normals, self.leaves.astype(np.float32))

    def whole_votes(self, x: Ints) -> Ints:
        return self._added(x, *self.whole_cuts, self.whole_leaves)


class Map(Form):
    """The first element whose outline a ray from the point crosses an odd number of times."""

    template = "polygons"
    code_bytes = Sizes(2100, 500)

    def __init__(self, space: DecisionSpace, columns: Columns) -> None:
        assert isinstance(space.partition, Polygons)
        outlines, solid = [], ~shapely.is_empty(space.partition.shapes)
        for shape in space.partition.shapes[solid]:
            first, *others = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(shape)))
            outlines.append(np.vstack([first, *(part for ring in others for part in (ring, first[:1]))]))
        self.corners = np.vstack(outlines)
        """For each element, its closed rings in one path. After each ring it returns to the first corner, so
        the edges between rings are passed twice and cancel."""
        self.columns, self.starts = columns, np.cumsum([0, *map(len, outlines)])
        self.shares, self.whole_shares = space.values[solid], scaled_votes(space.values[solid], 1)
        self.description = f"a map of {len(outlines):,} regions with {len(self.corners):,} corners"
        size = 4 * (self.corners.size + len(self.starts) + self.shares.size)
        self.table_bytes = Sizes(size, size)

    def _first_inside(self, x: np.ndarray, corners: np.ndarray, shares: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(x), shares.shape[1]), shares.dtype)
        for element in reversed(range(len(shares))):
            path = corners[self.starts[element] : self.starts[element + 1]]
            (near,) = np.nonzero((x[:, 1] >= path[:, 1].min()) & (x[:, 1] <= path[:, 1].max()))
            inside = np.zeros(len(near), bool)
            for one, other in pairwise(path):
                (a, b), point = sorted((one, other), key=lambda corner: corner[1]), x[near]
                left = (point[:, 0] - a[0]) * (b[1] - a[1]) < (b[0] - a[0]) * (point[:, 1] - a[1])
                inside ^= (a[1] <= point[:, 1]) & (point[:, 1] < b[1]) & left
            votes[near[inside]] = shares[element]
        return votes

    def votes(self, x: Floats) -> Floats:
        return self._first_inside(x, self.corners.astype(np.float32).astype(np.float64), self.shares)

    def whole_votes(self, x: Ints) -> Ints:
        return self._first_inside(x, self.columns.whole(self.corners), self.whole_shares)


class Whole(NamedTuple):
    """A comparison on whole numbers. Its `gain` is a power of ten, so that decimals stay exact."""

    factors: Ints
    value: int
    gain: float
    origin: float


class Rule(Form):
    """On the readings as they are taken. A comparison does not hold where one is missing."""

    template = "rule"
    fills = False
    code_bytes = Sizes(1600, 250)

    def __init__(self, columns: Columns, when: str, threshold: float | None = None) -> None:
        self.columns, self.when, self.groups = columns, when, Criterion(when, columns.schema).groups
        self.threshold = threshold
        """The number in it that a program may set."""
        self.description = f"the rule {when}"
        terms = sum(len(each.columns) + 1 for group in self.groups for each in group)
        self.table_bytes = Sizes(24 * terms, 24 * terms)

    def whole(self, comparison: Comparison) -> Whole:
        slopes = comparison.factors / self.columns.reading_scale[comparison.columns]
        gain = 10.0 ** math.floor(math.log10(1e7 / (np.abs(slopes).max() or 1)))
        origin = float(comparison.factors @ self.columns.reading_origin[comparison.columns])
        value = round(min(max((comparison.value - origin) * gain, -(2**62)), 2**62))
        return Whole(np.rint(slopes * gain).astype(np.int64), value, gain, origin)

    def _voted(self, holds: Callable[[Comparison], Bools]) -> Ints:
        event = np.arange(len(self.columns.schema.classes)) == self.columns.schema.positive
        met = np.any([np.all([holds(each) for each in group], axis=0) for group in self.groups], axis=0)
        return np.asarray(event == met[:, None], int)

    def votes(self, x: Floats) -> Floats:
        def holds(each: Comparison) -> Bools:
            terms = x[:, each.columns].astype(np.float32) * each.factors
            apart = terms.sum(axis=1) - each.value
            apart[np.abs(apart) <= TIE * np.abs(terms).sum(axis=1)] = 0
            return np.asarray(OPERATORS[each.sign](apart, 0) & ~np.isnan(apart))

        return self._voted(holds).astype(float)

    def whole_votes(self, x: Ints) -> Ints:
        def holds(each: Comparison) -> Bools:
            own, whole = x[:, each.columns], self.whole(each)
            apart = np.sign(own @ whole.factors - whole.value) * 1.0
            return np.asarray(OPERATORS[each.sign](apart, 0) & (own != MISSING).all(axis=1))

        return self._voted(holds)
