"""Fitted scikit-learn trees and forests as spaces."""

from dataclasses import replace
from typing import Any

import numpy as np

from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.flowchart import Flowchart
from wsnmerge.spaces.geometry.mimic import cuts_of
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace
from wsnmerge.spaces.weights.base import Equal


def from_tree(tree: Any, domain: Domain, classes: tuple[str, ...]) -> DecisionSpace:
    """The space of a fitted model's `tree_`, with the side to which that sends a gap at each cut."""
    cuts = cuts_of(tree, len(domain))
    values, support = tree.value[cuts.leaves, 0], tree.n_node_samples[cuts.leaves].astype(np.float64)
    gaps = Flowchart(cuts, np.where(tree.missing_go_to_left, cuts.left, cuts.right))
    return DecisionSpace(domain, classes, cuts, values, support=support, gaps=gaps)


def from_forest(forest: Any, domain: Domain, classes: tuple[str, ...]) -> Mixture:
    """The mean of a fitted forest's trees, which share its readings between them."""
    trees = []
    for member in forest.estimators_:
        space = from_tree(member.tree_, domain, classes)
        drawn = member.tree_.weighted_n_node_samples[space.tree.leaves]
        trees.append(replace(space, support=drawn / len(forest.estimators_)))
    return Mixture(trees, Equal(), operator="merge_all")
