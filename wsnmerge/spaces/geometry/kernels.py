"""The compiled loops over the arrays of a cut tree. They are few and flat, to compile quickly."""

from typing import TypeAlias

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled

Nodes: TypeAlias = tuple[Ints, Floats, Ints, Ints]
"""The axis, threshold, left and right of a `CutTree`."""
LEAF = -1
EMPTY = -2
"""Marks, for `prune`, a leaf that no point can reach."""


@compiled
def locate(nodes: Nodes, element: Ints, normals: Floats, points: Floats, found: Ints) -> None:
    (axis, threshold, left, right), attributes = nodes, points.shape[1]
    for row in range(len(points)):
        node = 0
        while axis[node] != LEAF:
            if axis[node] < attributes:
                coordinate = points[row, axis[node]]
            else:
                coordinate = 0.0
                for column in range(attributes):
                    if normals[axis[node] - attributes, column] != 0:
                        coordinate += normals[axis[node] - attributes, column] * points[row, column]
            if coordinate != coordinate:  # A missing reading is on neither side.
                break
            node = left[node] if coordinate <= threshold[node] else right[node]
        found[row] = element[node] if axis[node] == LEAF else -1


@compiled
def bound(nodes: Nodes, row: Ints, low: Floats, high: Floats) -> None:
    """From the root's bounds in row 0, fill in those of each leaf, and note its `row`."""
    (axis, threshold, left, right), used = nodes, 1
    for node in range(len(axis)):
        if axis[node] != LEAF:
            own, cut = row[node], axis[node]
            row[left[node]], row[right[node]] = own, used
            for column in range(low.shape[1]):
                low[used, column], high[used, column] = low[own, column], high[own, column]
            if threshold[node] < high[own, cut]:
                high[own, cut] = threshold[node]
            if threshold[node] > low[used, cut]:
                low[used, cut] = threshold[node]
            used += 1


@compiled
def graft(nodes: Nodes, onto: Ints, bounds: Floats, stack: Ints, saved: Floats, out: Ints) -> int:
    """Walk a tree, going on from each leaf at the node `onto` it, if any, and skip cuts that miss the cell.

    `bounds` holds the cell's low and high end on each axis. Each new node gets a row of `out`: the node that
    it copies, the leaf that it hangs under, and its right child; its left child is the next row. Returns
    the number of nodes, or -1 if `out` is too short.
    """
    axis, threshold, left, right = nodes
    size = top = node = host = 0
    while True:
        if size == len(out):
            return -1
        while True:
            cut = axis[node]
            if cut == LEAF:
                if onto[node] < 0:
                    break
                host, node = node, onto[node]
            elif threshold[node] >= bounds[cut, 1]:
                node = left[node]
            elif threshold[node] <= bounds[cut, 0]:
                node = right[node]
            else:
                break
        out[size, 0], out[size, 1], out[size, 2] = node, host, -1
        if cut != LEAF:
            stack[top], saved[top] = size, bounds[cut, 1]
            bounds[cut, 1] = threshold[node]
            node = left[node]
            top += 1
        else:
            # Back up past the cuts whose right side is done, then turn right at the next.
            while top > 0 and out[stack[top - 1], 2] >= 0:
                top -= 1
                bounds[axis[out[stack[top], 0]], 0] = saved[top]
            if top == 0:
                return size + 1
            turn = stack[top - 1]
            node, host, out[turn, 2] = out[turn, 0], out[turn, 1], size + 1
            cut = axis[node]
            bounds[cut, 1], saved[top - 1] = saved[top - 1], bounds[cut, 0]
            bounds[cut, 0] = threshold[node]
            node = right[node]
        size += 1


@compiled
def prune(axis: Ints, left: Ints, right: Ints, element: Ints, standin: Ints, kept: Ints) -> None:
    """Give each needless cut a `standin` below it, and flag the nodes that are then `kept`."""
    for node in range(len(axis) - 1, -1, -1):
        standin[node] = node
        if axis[node] != LEAF:
            low, high = standin[left[node]], standin[right[node]]
            if axis[low] == LEAF and element[low] == EMPTY:
                standin[node] = high
            elif axis[high] == LEAF and (
                element[high] == EMPTY or (axis[low] == LEAF and element[low] == element[high])
            ):
                standin[node] = low
    kept[standin[0]] = 1
    for node in range(len(axis)):
        if kept[node] and axis[node] != LEAF:
            kept[standin[left[node]]] = kept[standin[right[node]]] = 1
