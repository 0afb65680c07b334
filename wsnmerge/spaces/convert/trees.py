"""Fitted scikit-learn trees and forests as spaces."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.mimic import cuts_of
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace
from wsnmerge.spaces.weights.base import Equal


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
