"""Cut trees from other descriptions: node by node, or from a list of boxes."""

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.spaces.core.trampoline import Steps, unwind
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.geometry.partition import MAX_ELEMENTS, TooLargeError


class TreeBuilder:
    """Takes the nodes of a tree depth first: a cut, all of its left side, `turn`, all of its right side."""

    def __init__(self) -> None:
        self.nodes: list[list[float]] = []

    def leaf(self, element: int) -> None:
        self.nodes.append([LEAF, 0.0, LEAF, LEAF, element])

    def cut(self, axis: int, threshold: float) -> int:
        self.nodes.append([axis, threshold, len(self.nodes) + 1, LEAF, UNCOVERED])
        return len(self.nodes) - 1

    def turn(self, cut: int) -> None:
        self.nodes[cut][3] = len(self.nodes)

    def subtree(self, tree: CutTree) -> None:
        shift = np.where(tree.axis == LEAF, 0, len(self.nodes))
        columns = [tree.axis, tree.threshold, tree.left + shift, tree.right + shift, tree.element]
        self.nodes += np.column_stack(columns).tolist()
        if len(self.nodes) > 2 * MAX_ELEMENTS:
            raise TooLargeError(MAX_ELEMENTS)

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
    real = np.all(low < high, axis=1)
    low, high, element = low[real], high[real], element[real]
    if _free_cut(low, high) is None:
        return _stacked(low, high, element)
    builder = TreeBuilder()
    unwind(_divide(builder, low, high, element))
    return builder.tree(np.empty((0, low.shape[1])))


def _free_cut(low: Floats, high: Floats) -> tuple[int, float] | None:
    """Of the cuts that cross no box, the one that comes nearest to halving them."""
    order = np.argsort(low, axis=0)
    reach = np.maximum.accumulate(np.take_along_axis(high, order, axis=0))[:-1]
    ranks, axes = np.nonzero(reach <= np.take_along_axis(low, order, axis=0)[1:])
    if not len(ranks):
        return None
    best = np.abs(ranks + 1 - len(low) / 2).argmin()
    return int(axes[best]), float(reach[ranks[best], axes[best]])


def _stacked(low: Floats, high: Floats, element: Ints) -> CutTree:
    """Each box over those after it. This can multiply the pieces with every box."""
    everywhere = np.full(low.shape[1], np.inf)
    tree = one_box(-everywhere, everywhere, UNCOVERED)
    for box in reversed(range(len(low))):
        tree = one_box(low[box], high[box], element[box]).filled(tree, low.shape[1])
    return tree


def _divide(builder: TreeBuilder, low: Floats, high: Floats, element: Ints) -> Steps[None]:
    """Part the boxes by free cuts while there are any, which recovers a tree from its leaves."""
    if (found := _free_cut(low, high)) is None:
        builder.subtree(_stacked(low, high, element))
        return
    axis, threshold = found
    below = high[:, axis] <= threshold
    # A bound that this cut has settled needs no cut of its own further down.
    high[high[:, axis] == threshold, axis] = np.inf
    low[low[:, axis] == threshold, axis] = -np.inf
    cut = builder.cut(axis, threshold)
    yield _divide(builder, low[below], high[below], element[below])
    builder.turn(cut)
    yield _divide(builder, low[~below], high[~below], element[~below])


def one_box(low: Floats, high: Floats, element: int) -> CutTree:
    builder = TreeBuilder()
    for axis in np.flatnonzero(low > -np.inf).tolist():
        cut = builder.cut(axis, low[axis])
        builder.leaf(UNCOVERED)
        builder.turn(cut)
    cuts = [builder.cut(axis, high[axis]) for axis in np.flatnonzero(high < np.inf).tolist()]
    builder.leaf(element)
    for cut in reversed(cuts):
        builder.turn(cut)
        builder.leaf(UNCOVERED)
    return builder.tree(np.empty((0, len(low))))
