"""Cut trees from other descriptions: node by node, or from a list of boxes."""

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.geometry.flowchart import FlowchartBuilder
from wsnmerge.spaces.geometry.trampoline import Steps, unwind


class TreeBuilder:
    """Takes the nodes of a tree depth first: a cut, all of its left side, all of its right side."""

    def __init__(self) -> None:
        self.nodes: list[list[float]] = []
        self.finished = False
        self._waiting: list[int] = []
        """The cuts whose right side has yet to begin."""

    def leaf(self, element: int) -> None:
        self.nodes.append([LEAF, 0.0, LEAF, LEAF, element])
        self.finished = not self._waiting
        if self._waiting:
            self.nodes[self._waiting.pop()][3] = len(self.nodes)

    def cut(self, axis: int, threshold: float) -> None:
        self._waiting.append(len(self.nodes))
        self.nodes.append([axis, threshold, len(self.nodes) + 1, LEAF, UNCOVERED])

    def tree(self, normals: Floats) -> CutTree:
        table = np.array(self.nodes).T
        axis, left, right, element = table[[0, 2, 3, 4]].astype(np.int64, order="C")
        return CutTree(axis, table[1].copy(), left, right, element, normals)


def just_below(bound: float | Floats) -> Floats:
    """The threshold that makes `x <= threshold` mean `x < bound`."""
    with np.errstate(under="ignore"):
        return np.asarray(np.nextafter(bound, -np.inf))


def tree_of_boxes(low: Floats, high: Floats, element: Ints) -> CutTree:
    """The tree that gives a point the element of the first box `(low, high]` that holds it."""
    real, size, builder = np.all(low < high, axis=1), low.shape[1], FlowchartBuilder()
    start = unwind(_divide(builder, low[real], high[real], element[real]))
    return builder.finish(start, np.empty((0, size))).unfolded(size)


def _free_cut(low: Floats, high: Floats) -> tuple[int, float] | None:
    """Of the cuts that cross no box, the one that comes nearest to halving them."""
    order = np.argsort(low, axis=0)
    reach = np.maximum.accumulate(np.take_along_axis(high, order, axis=0))[:-1]
    ranks, axes = np.nonzero(reach <= np.take_along_axis(low, order, axis=0)[1:])
    if not len(ranks):
        return None
    best = np.abs(ranks + 1 - len(low) / 2).argmin()
    return int(axes[best]), float(reach[ranks[best], axes[best]])


def _divide(builder: FlowchartBuilder, low: Floats, high: Floats, element: Ints) -> Steps[int]:
    """Part the boxes by free cuts while there are any, which recovers a tree from its leaves."""
    if (found := _free_cut(low, high)) is None:
        return builder.boxes(low, high, element, builder.nowhere)
    axis, threshold = found
    below = high[:, axis] <= threshold
    # A bound that this cut has settled needs no cut of its own further down.
    high[high[:, axis] == threshold, axis] = np.inf
    low[low[:, axis] == threshold, axis] = -np.inf
    left = yield _divide(builder, low[below], high[below], element[below])
    right = yield _divide(builder, low[~below], high[~below], element[~below])
    return builder.cut(axis, threshold, left, right, left)


def one_box(low: Floats, high: Floats) -> CutTree:
    """`tree_of_boxes` for a single element, and far quicker."""
    builder = TreeBuilder()
    for axis in np.flatnonzero(low > -np.inf).tolist():
        builder.cut(axis, low[axis])
        builder.leaf(UNCOVERED)
    for axis in np.flatnonzero(high < np.inf).tolist():
        builder.cut(axis, high[axis])
    builder.leaf(0)
    while not builder.finished:
        builder.leaf(UNCOVERED)
    return builder.tree(np.empty((0, len(low))))
