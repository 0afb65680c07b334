"""Fitted scikit-learn trees and forests as spaces."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats, Ints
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
    own = tree.value[partition.leaves, 0]
    values = np.zeros((len(own), len(classes)))
    values[:, slice(None) if columns is None else columns] = own / own.sum(axis=1, keepdims=True)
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
    left = tree.children_left.astype(np.int64)
    leaf = left < 0
    return CutTree(
        np.where(leaf, LEAF, tree.feature),
        _in_float64(tree.threshold),
        left,
        tree.children_right.astype(np.int64),
        np.where(leaf, leaf.cumsum() - 1, UNCOVERED),
        np.empty((0, attributes)),
    )


def _in_float64(threshold: Floats) -> Floats:
    """The greatest numbers that scikit-learn, which first rounds a point to float32, sends left."""
    # A tree fitted with missing values may part them from all numbers by an infinite threshold.
    threshold = np.minimum(threshold, 3e38)
    below = threshold.astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
