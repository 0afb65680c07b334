"""Classifiers as spaces: trees by their cuts, linear models as polytopes, and any other by probing."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.spaces.geometry.building import TreeBuilder
from wsnmerge.spaces.geometry.flowchart import Flowchart
from wsnmerge.spaces.geometry.mimic import cuts_of, mimic
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace
from wsnmerge.spaces.weights.base import Equal

MAX_PIECES = 100_000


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


def from_linear(coef: Floats, intercept: Floats, domain: Domain, classes: tuple[str, ...]) -> DecisionSpace:
    """The class with the greatest `coef @ x + intercept`; with one row, the second where that is positive."""
    if len(classes) == 2 and len(coef) == 1:
        coef, intercept = np.vstack([np.zeros_like(coef), coef]), np.append(0.0, intercept)
    first, second = np.triu_indices(len(classes), 1)
    normals, thresholds = coef[second] - coef[first], intercept[first] - intercept[second]
    return _tournament(normals, thresholds, domain, classes, knockout=True)


def from_one_against_one(
    coef: Floats, intercept: Floats, domain: Domain, classes: tuple[str, ...]
) -> DecisionSpace:
    """The class that wins most duels, as in libsvm: a row for each pair, positive where its first wins."""
    return _tournament(-coef, intercept, domain, classes, knockout=False)


def _tournament(
    normals: Floats, thresholds: Floats, domain: Domain, classes: tuple[str, ...], knockout: bool
) -> DecisionSpace:
    """A tree of duels. Each pair of classes has a row, and its first wins where `normal @ x <= threshold`."""
    pairs, builder = list(combinations(range(len(classes)), 2)), TreeBuilder()

    def play(losses: list[int], open_rows: list[int]) -> None:
        if len(builder.nodes) > 2 * MAX_PIECES or len(pairs) > 400:
            raise InputError(
                f"A linear model with so many classes needs more than {MAX_PIECES:,} pieces. Approximate it "
                "within a `budget`: `from_sklearn(model, ranges, budget=1000)`."
            )
        # A class that has the fewest losses and no duel left cannot be overtaken. A tie goes to the first.
        leader = losses.index(min(losses))
        row = next((row for row in open_rows if leader in pairs[row]), None)
        if row is None:
            builder.leaf(leader)
            return
        first, second = pairs[row]
        losers = [second if thresholds[row] >= 0 else first]
        if normals[row].any():
            builder.cut(len(domain) + row, thresholds[row])
            losers = [second, first]
        for loser in losers:
            left = [other for other in open_rows if other != row and not (knockout and loser in pairs[other])]
            play([count + (index == loser) for index, count in enumerate(losses)], left)

    play([0] * len(classes), list(range(len(pairs))))
    tree = builder.tree(np.ascontiguousarray(normals, dtype=np.float64))
    return DecisionSpace(domain, classes, tree, np.eye(len(classes)))


def probe(
    predict: Callable[[Floats], Floats],
    domain: Domain,
    classes: tuple[str, ...],
    budget: int = 256,
    near: Floats | None = None,
    probes: int | None = None,
    seed: int = 0,
) -> DecisionSpace:
    """A space of at most `budget` elements that answers nearly as `predict` does. See `mimic`."""
    tree, values, agreement, _ = mimic(predict, domain, budget, near, probes, seed)
    return DecisionSpace(domain, classes, tree, values, agreement=agreement)
