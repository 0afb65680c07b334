"""Growing a tree over boxes that each spread some mass of every class evenly, best Gini cut first."""

from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled

_MOST_CANDIDATES = 256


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
    rows = 2 * most - 1
    growth = Growth(
        np.empty((rows, 2, low.shape[1])),
        np.zeros((rows, amounts.shape[1])),
        np.zeros(rows, dtype=np.int64),
        np.zeros(rows),
        np.zeros(rows, dtype=np.int64),
        np.zeros(rows),
    )
    growth.corners[0] = low.min(axis=0, initial=0), high.max(axis=0, initial=1)
    edges = np.concatenate([low, high]).T.copy()
    return growth.first(_grow(edges, edges.argsort(), amounts, *growth))


@compiled
def _grow(
    edges: Floats, order: Ints, amounts: Floats,
    corners: Floats, sums: Floats, axes: Ints, thresholds: Floats, left: Ints, operations: Floats,
) -> int:  # fmt: skip
    """`edges` has a row for each axis: the low ends of the boxes, then their high ends."""
    gains, shares, inside = np.zeros(len(left)), np.zeros(len(amounts)), np.zeros(len(amounts), np.int64)
    fresh, rows = 0, 1
    while True:
        for region in range(fresh, rows):
            count = _share_out(edges, amounts, corners[region], shares, inside, sums[region])
            if count > 1:
                gains[region], axes[region], thresholds[region], operations[region] = _best_cut(
                    edges, order, amounts, corners[region], shares, inside[:count], sums[region]
                )
        best = 0
        for region in range(rows):
            if gains[region] > gains[best]:
                best = region
        if rows == len(left) or gains[best] <= 0:
            return rows
        for side in range(2):
            for axis in range(len(edges)):
                corners[rows + side, 0, axis] = corners[best, 0, axis]
                corners[rows + side, 1, axis] = corners[best, 1, axis]
            corners[rows + side, 1 - side, axes[best]] = thresholds[best]
        gains[best], left[best] = 0, rows
        fresh, rows = rows, rows + 2


@compiled
def _share_out(
    edges: Floats, amounts: Floats, corners: Floats, shares: Floats, inside: Ints, sums: Floats
) -> int:
    """Fill in each box's share in a region, the boxes that have one, and their sum; give their number."""
    count, boxes = 0, len(amounts)
    for box in range(boxes):
        share = 1.0
        for axis in range(len(edges)):
            low, high = edges[axis, box], edges[axis, boxes + box]
            length = min(high, corners[1, axis]) - max(low, corners[0, axis])
            if length <= 0:
                share = 0.0
                break
            share *= length / (high - low)
        shares[box] = share
        if share > 0:
            inside[count] = box
            count += 1
            for column in range(len(sums)):
                sums[column] += share * amounts[box, column]
    return count


@compiled
def _best_cut(
    edges: Floats, order: Ints, amounts: Floats, corners: Floats, shares: Floats, inside: Ints, sums: Floats
) -> tuple[float, int, float, float]:
    """The Gini gain, 0 if no cut helps; the cut's axis and threshold; and the operations that this took."""
    boxes, classes = len(amounts), len(sums) - 1
    below, candidates = np.zeros(classes), np.zeros(2 * boxes)
    whole = _purity(below, sums)
    best, best_axis, threshold, operations = whole, 0, 0.0, 0.0
    for axis in range(len(edges)):
        start, end, count = corners[0, axis], corners[1, axis], 0
        for place in order[axis]:
            if shares[place if place < boxes else place - boxes] > 0:
                edge = min(max(edges[axis, place], start), end)
                if count == 0 or edge > candidates[count - 1]:
                    candidates[count] = edge
                    count += 1
        if count < 3:
            continue
        # What a sweep over the sorted edges takes, which is how a mote would do it.
        operations += len(inside) * (np.log2(len(inside)) + 2 * classes)
        for place in range(1, count - 1, (count - 3) // _MOST_CANDIDATES + 1):
            edge = candidates[place]
            for column in range(classes):
                below[column] = 0
            for box in inside:
                low, high = max(edges[axis, box], start), min(edges[axis, boxes + box], end)
                if edge > low:
                    share = shares[box] * min((edge - low) / (high - low), 1.0)
                    for column in range(classes):
                        below[column] += share * amounts[box, column]
            operations += 6 * classes
            purity = _purity(below, sums)
            if purity > best * (1 + 1e-9):
                best, best_axis, threshold = purity, axis, edge
    return best - whole, best_axis, threshold, operations


@compiled
def _purity(below: Floats, sums: Floats) -> float:
    """Of the two sides of a cut together: each class's mass times its share of its side."""
    lower, upper, purity = 1e-300, 1e-300, 0.0
    for column in range(len(below)):
        lower, upper = lower + below[column], upper + max(sums[column] - below[column], 0.0)
    for column in range(len(below)):
        above = max(sums[column] - below[column], 0.0)
        purity += below[column] * (below[column] / lower) + above * (above / upper)
    return purity
