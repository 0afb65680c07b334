"""Fitted scikit-learn trees and forests as spaces."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.spaces.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.domain import Domain
from wsnmerge.spaces.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace
from wsnmerge.spaces.weights import Equal


def from_tree(
    tree: Any, domain: Domain, classes: tuple[str, ...], columns: Ints | Sequence[int] | None = None
) -> DecisionSpace:
    """The space of a fitted model's `tree_`. `columns` places the tree's own classes among `classes`."""
    partition = cuts_of(tree, len(domain))
    values = own = tree.value[:, 0].take(partition.leaves, axis=0)
    if columns is not None:
        values = np.zeros((len(own), len(classes)))
        values[:, columns] = own
    support = tree.n_node_samples[partition.leaves].astype(np.float64)
    return DecisionSpace(domain, classes, partition, values, support=support)


def from_forest(
    forest: Any, domain: Domain, classes: tuple[str, ...], columns: Ints | Sequence[int] | None = None
) -> Mixture:
    """The mean of a fitted forest's trees, which share its readings between them."""
    trees = [from_tree(member.tree_, domain, classes, columns) for member in forest.estimators_]
    for tree, member in zip(trees, forest.estimators_, strict=True):
        assert tree.support is not None
        tree.support[:] = member.tree_.weighted_n_node_samples[tree.tree.leaves] / len(trees)
    return Mixture(trees, Equal(), operator="merge_all")


def cuts_of(tree: Any, attributes: int) -> CutTree:
    """The cuts of a `tree_`, with an element for each leaf."""
    axis, left, right = tree.feature.copy(), tree.children_left.copy(), tree.children_right.copy()
    threshold, element = tree.threshold.copy(), np.empty_like(axis)
    _adopt(axis, threshold, left, element)
    return CutTree(axis, threshold, left, right, element, np.empty((0, attributes)))


@compiled
def _adopt(axis: Ints, threshold: Floats, left: Ints, element: Ints) -> None:
    """Number the leaves, and move each threshold to the greatest number that scikit-learn sends left.

    It rounds a point to float32 before it compares.
    """
    leaves = 0
    for node in range(len(axis)):
        if left[node] < 0:
            axis[node], element[node] = LEAF, leaves
            leaves += 1
            continue
        element[node] = UNCOVERED
        # A tree fitted with missing values may part them from all numbers by an infinite threshold.
        below = np.float32(threshold[node] if threshold[node] < 3e38 else 3e38)
        if below > threshold[node]:
            below = np.nextafter(below, np.float32(-np.inf))
        middle = (np.float64(below) + np.nextafter(below, np.float32(np.inf))) / 2
        threshold[node] = middle if np.float32(middle) == below else np.nextafter(middle, -np.inf)
