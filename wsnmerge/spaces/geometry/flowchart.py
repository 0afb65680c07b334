"""A model's tests in the order in which it makes them, with a third way out of each for a missing reading."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.geometry.partition import MAX_ELEMENTS, TooLargeError, rows_at

CHANCE = -2
"""The axis of a node that sends a row both ways: the share `threshold` left, and the rest right."""


class Spread(NamedTuple):
    """Rows shared out among elements. The shares of a row add up to 1."""

    row: Ints
    element: Ints
    share: Floats


class Located(NamedTuple):
    """Where some points lie."""

    element: Ints
    """For each point, its element or UNCOVERED; for one in `spread`, the element with its largest share."""
    spread: Spread | None = None

    def rows(self, table: np.ndarray, uncovered: float) -> np.ndarray:
        """For each point its element's row of `table`, or the mean of its elements' rows."""
        found = rows_at(table, self.element, uncovered)
        if self.spread is not None:
            row, element, share = self.spread
            found[row] = 0
            np.add.at(found, row, (share * table[element].T).T)
        return found

    def all(self, flags: Bools) -> Bools:
        """For each point, whether it is covered, and by flagged elements alone."""
        return np.asarray(self.rows(1.0 - flags, 1) == 0)


@dataclass(frozen=True, eq=False)
class Flowchart:
    cuts: CutTree
    """As in a cut tree, except that several nodes may lead to the same one."""
    gap: Ints
    """For each cut, the node that follows when a reading that it needs is missing."""

    @staticmethod
    def by_readings(tree: CutTree, support: Floats) -> "Flowchart":
        """C4.5's rule: a gap goes both ways, in proportion to the readings on each side."""
        count, element = len(tree.axis), tree.element[tree.leaves]
        readings = np.zeros(count)
        readings[tree.leaves] = rows_at(support, element, 0) / np.bincount(element + 1)[element + 1]
        for node in np.flatnonzero(tree.axis != LEAF)[::-1].tolist():
            readings[node] = readings[tree.left[node]] + readings[tree.right[node]]
        share = np.divide(readings[tree.left], readings, out=np.full(count, 0.5), where=readings > 0)
        axis, threshold = np.append(tree.axis, np.full(count, CHANCE)), np.append(tree.threshold, share)
        left, right, element, gap = np.tile(
            [tree.left, tree.right, tree.element, count + np.arange(count)], 2
        )
        return Flowchart(CutTree(axis, threshold, left, right, element, tree.normals), gap)

    def relabelled(self, element: Ints) -> "Flowchart":
        """With each element replaced by its entry in `element`."""
        return replace(self, cuts=replace(self.cuts, element=rows_at(element, self.cuts.element, UNCOVERED)))

    def locate(self, points: Floats, rows: Ints, element: Ints) -> Located:
        """Decide the given `rows` of the points. The others keep their `element`."""
        row, found, share = self._follow(points[rows])
        spread = Spread(rows[row], found, share / np.bincount(row, share)[row])
        order = np.argsort(spread.share, kind="stable")
        element[rows] = UNCOVERED
        element[spread.row[order]] = found[order]
        return Located(element, spread)

    def _follow(self, points: Floats) -> Spread:
        cuts, missing = self.cuts, np.isnan(points)
        normals = cuts.normals.reshape(-1, points.shape[1]).T
        oblique = np.where(missing @ (normals != 0), np.nan, np.where(missing, 0, points) @ normals)
        coordinates = np.column_stack([points, oblique])
        row, node, share = np.arange(len(points)), np.zeros(len(points), np.int64), np.ones(len(points))
        ended: list[tuple[Ints, Ints, Floats]] = []
        while len(row):
            leaf = cuts.axis[node] == LEAF
            counts = leaf & (cuts.element[node] != UNCOVERED) & (share > 0)
            ended.append((row[counts], cuts.element[node[counts]], share[counts]))
            going = ~leaf & (share > 0)
            row, node, share = row[going], node[going], share[going]
            both, threshold = cuts.axis[node] == CHANCE, cuts.threshold[node]
            coordinate = np.where(both, -np.inf, coordinates[row, np.maximum(cuts.axis[node], 0)])
            side = np.where(coordinate <= threshold, cuts.left[node], cuts.right[node])
            side = np.where(np.isnan(coordinate), self.gap[node], side)
            ways = np.append(row, row[both]) * len(self.gap) + np.append(side, cuts.right[node[both]])
            shares = np.append(share * np.where(both, threshold, 1), share[both] * (1 - threshold[both]))
            ways, way = np.unique(ways, return_inverse=True)  # Those that meet again go on as one.
            row, node = np.divmod(ways, len(self.gap))
            share = np.asarray(np.bincount(way, shares), np.float64)
        return Spread(*(np.concatenate(column) for column in zip(*ended, strict=True)))

    def unfolded(self, attributes: int) -> CutTree:
        """The partition that it gives to rows without gaps."""
        cuts = self.cuts
        cuts = replace(cuts, threshold=np.where(cuts.left == cuts.right, np.inf, cuts.threshold))
        return cuts.walked(np.full(len(self.gap), -1), attributes, MAX_ELEMENTS)[0].pruned()


class FlowchartBuilder:
    """Takes the nodes from the end to the start. Each method returns the node at which its part begins."""

    def __init__(self) -> None:
        self._nodes: list[tuple[int, float, int, int, int, int]] = []
        self.nowhere = self.leaf(UNCOVERED)

    def leaf(self, element: int) -> int:
        self._nodes.append((LEAF, 0.0, LEAF, LEAF, LEAF, element))
        return len(self._nodes) - 1

    def cut(self, axis: int, threshold: float, left: int, right: int, gap: int) -> int:
        if left == right == gap:
            return gap
        if len(self._nodes) > MAX_ELEMENTS:
            raise TooLargeError(MAX_ELEMENTS)
        self._nodes.append((axis, threshold, left, right, gap, UNCOVERED))
        return len(self._nodes) - 1

    def within(self, axis: int, low: float, high: float, yes: int, no: int, gap: int) -> int:
        """The test `low < x <= high`."""
        if high < np.inf:
            yes = self.cut(axis, high, yes, no, gap)
        return self.cut(axis, low, no, yes, gap) if low > -np.inf else yes

    def boxes(self, low: Floats, high: Floats, element: Ints, start: int) -> int:
        """To the element of the first box `(low, high]` that holds a row, else to `start`. A gap fails."""
        for box in np.flatnonzero(np.all(low < high, axis=1))[::-1]:
            otherwise, start = start, self.leaf(element[box])
            for axis in np.flatnonzero(high[box] < np.inf)[::-1].tolist():
                start = self.cut(axis, high[box, axis], start, otherwise, otherwise)
            for axis in np.flatnonzero(low[box] > -np.inf)[::-1].tolist():
                start = self.cut(axis, low[box, axis], otherwise, start, otherwise)
        return start

    def either(self, one: int, readings: float, other: int, other_readings: float) -> int:
        """Both ways, in proportion to their readings."""
        return self.cut(CHANCE, readings / (readings + other_readings or 1), one, other, other)

    def finish(self, start: int, normals: Floats) -> Flowchart:
        """The nodes that `start` leads to."""
        reached = {start}
        for node in range(start, -1, -1):
            if node in reached:
                reached.update(self._nodes[node][2:5])
        order = sorted(reached - {LEAF}, reverse=True)
        number = np.full(start + 2, LEAF)
        number[order] = np.arange(len(order))
        table = np.array([self._nodes[node] for node in order]).T
        axis, left, right, gap, element = table[[0, 2, 3, 4, 5]].astype(np.int64, order="C")
        cuts = CutTree(axis, table[1].copy(), number[left], number[right], element, normals)
        return Flowchart(cuts, number[gap])
