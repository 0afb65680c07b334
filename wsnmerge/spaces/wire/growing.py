"""Growing a tree over boxes that each spread some mass of every class evenly, best Gini cut first."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled


class Growth(NamedTuple):
    """A row for each region. Cut n, counted from 0, makes the regions 2n + 1 and 2n + 2, so the first
    2k - 1 rows are the best tree of k leaves."""

    corners: Floats
    """The low corner and the high one."""
    amounts: Floats
    axis: Ints
    threshold: Floats
    left: Ints
    """The region below its cut; 0 if it was never cut."""
    operations: Floats
    """What the search for its cut takes a mote."""

    def first(self, rows: int) -> "Growth":
        return Growth._make(column[:rows] for column in self)


def grow(low: Floats, high: Floats, amounts: Floats, most: int) -> Growth:
    """Up to `most` leaves. The last column of `amounts` is shared out with the others, but decides no cut."""
    rows, (boxes, columns) = 2 * most - 1, amounts.shape
    corners, sums = np.empty((rows, 2, low.shape[1])), np.zeros((rows, columns))
    (axes, left), (thresholds, operations) = np.zeros((2, rows), np.int64), np.zeros((2, rows))
    corners[0] = low.min(axis=0, initial=0), high.max(axis=0, initial=1)
    edges, shares, sweep = np.concatenate([low, high]).T.copy(), np.empty(boxes), np.empty((2, columns))
    worth: list[tuple[float, int, Ints]] = []

    def search(region: int, order: Ints) -> None:
        own = np.empty_like(order)
        gain, axes[region], thresholds[region], operations[region], kept = _best_cut(
            edges, amounts, order, own, corners[region], sums[region], shares, sweep
        )
        if gain > 0:
            heapq.heappush(worth, (-gain, region, own[:kept]))

    search(0, edges.argsort().ravel())
    used = 1
    while worth and used < rows:
        _, region, order = heapq.heappop(worth)
        corners[used : used + 2], axis, left[region] = corners[region], axes[region], used
        corners[used, 1, axis] = corners[used + 1, 0, axis] = thresholds[region]
        search(used, order)
        search(used + 1, order)
        used += 2
    return Growth(corners, sums, axes, thresholds, left, operations).first(used)


@compiled
def _best_cut(
    edges: Floats, amounts: Floats, order: Ints, own: Ints,
    corners: Floats, sums: Floats, shares: Floats, sweep: Floats,
) -> tuple[float, int, float, float, int]:  # fmt: skip
    """A region's Gini gain, 0 if no cut helps; the axis, threshold and operations; and the length of `own`.

    `edges` has a row for each axis: the low ends of the boxes, then their high ends. `order` sorts those of
    the boxes in the region's parent, axis after axis, and `own` gets those of the boxes in the region.
    """
    boxes, classes, kept = len(amounts), len(sums) - 1, 0
    for box in order[: len(order) // len(edges)]:
        if box < boxes:
            share = 1.0
            for axis in range(len(edges)):
                low, high = edges[axis, box], edges[axis, boxes + box]
                share *= max(min(high, corners[1, axis]) - max(low, corners[0, axis]), 0.0) / (high - low)
            shares[box] = share
            for column in range(len(sums)):
                sums[column] += share * amounts[box, column]
    for place in order:
        own[kept] = place
        kept += shares[place if place < boxes else place - boxes] > 0
    inside, below, slope = kept // (2 * len(edges)), sweep[0], sweep[1]
    whole = best = _purity(sums, sums, classes)
    best_axis, threshold, operations = 0, 0.0, 0.0
    # A sweep along each axis: each class's mass `below` the last edge grows at its `slope`.
    for axis in range(len(edges) if inside > 1 else 0):
        start, end, last, passed = corners[0, axis], corners[1, axis], corners[0, axis] - 1, 0
        for column in range(classes):
            below[column] = slope[column] = 0.0
        for place in own[2 * inside * axis : 2 * inside * (axis + 1)]:
            box, edge = place if place < boxes else place - boxes, min(max(edges[axis, place], start), end)
            if edge > last:
                purity = _purity(below, sums, classes) if passed > 1 else 0.0
                if purity > best * (1 + 1e-9):
                    best, best_axis, threshold = purity, axis, last
                for column in range(classes):
                    below[column] = max(below[column] + slope[column] * (edge - last), 0.0)
                last, passed = edge, passed + 1
            width = min(edges[axis, boxes + box], end) - max(edges[axis, box], start)
            for column in range(classes):
                if width > 1e-7 * (end - start):
                    slope[column] += (1 if place < boxes else -1) * shares[box] * amounts[box, column] / width
                elif place >= boxes:  # So steep a slope would drown the others, so it comes as one step.
                    below[column] += shares[box] * amounts[box, column]
        if passed > 2:
            operations += inside * (math.log2(inside) + 2 * classes) + 6 * classes * (passed - 2)
    return best - whole, best_axis, threshold, operations, kept


@compiled
def _purity(below: Floats, sums: Floats, classes: int) -> float:
    """Of the two sides of a cut together: each class's mass times its share of its side."""
    lower, upper, purity = 1e-300, 1e-300, 0.0
    for column in range(classes):
        lower, upper = lower + below[column], upper + max(sums[column] - below[column], 0.0)
    for column in range(classes):
        above = max(sums[column] - below[column], 0.0)
        purity += below[column] * (below[column] / lower) + above * (above / upper)
    return purity
