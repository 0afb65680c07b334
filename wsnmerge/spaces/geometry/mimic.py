"""Cut trees by way of scikit-learn: from one of its trees, or fitted to the answers of any classifier."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED, CutTree

_MAX_PROBES = 200_000


def mimic(
    predict: Callable[[Floats], Floats],
    domain: Domain,
    budget: int,
    near: Floats | None = None,
    probes: int | None = None,
    seed: int = 0,
    fuzzy: bool = False,
    guaranteed_at: Callable[[Floats], Bools] | None = None,
) -> tuple[CutTree, Floats, float, Bools | None]:
    """A tree of at most `budget` elements that mimics `predict`, which gives class shares or NaN; its values;
    its agreement; and which elements are guaranteed.

    Probes are spread evenly over the ranges; given points to be `near`, three quarters are drawn around
    those. A further quarter as many are kept out of the fit, to measure the agreement. An
    element is guaranteed only if all of its probes are.
    """
    from sklearn.tree import DecisionTreeRegressor

    if isinstance(budget, bool) or not isinstance(budget, int | np.integer) or budget < 1:
        raise InputError(f"The `budget` is {budget!r}. Write a number of elements, 1 or more.")
    random = np.random.default_rng(seed)
    probes = probes or min(max(20_000, 40 * budget), _MAX_PROBES)
    points = domain.sample(probes + probes // 4 + 1, random)
    if near is not None and len(near):
        chosen = random.random(len(points)) < 0.75
        centres = near[random.integers(len(near), size=chosen.sum())]
        points[chosen] = centres + 0.25 * near.std(axis=0) * random.standard_normal(centres.shape)
    answers = np.asarray(predict(points), dtype=np.float64)
    answers = np.column_stack([np.nan_to_num(answers), np.isnan(answers[:, 0])])
    winner = answers.argmax(axis=1)

    # The tree sees shares of the ranges, since it rounds to float32 and takes tiny differences for ties.
    # Its target is mostly the winning class, so that cuts go where predictions change.
    model = DecisionTreeRegressor(max_leaf_nodes=max(budget, 2), random_state=seed % 2**32)
    target = answers + np.eye(answers.shape[1])[winner]
    sure = None if guaranteed_at is None else guaranteed_at(points)
    if sure is not None:
        target = np.column_stack([target, sure])
    model.fit((points[:probes] - domain.low) / domain.span, target[:probes])
    tree = cuts_of(model.tree_, len(domain))
    tree = replace(tree, threshold=domain.low[tree.axis] + domain.span[tree.axis] * tree.threshold)
    if budget == 1:
        tree = tree.relabelled(np.zeros(2, dtype=np.int64))

    element = tree.locate(points)
    sums = np.zeros((len(tree.leaves), answers.shape[1]))
    np.add.at(sums, element[:probes], answers[:probes])
    probed = np.bincount(element[:probes], minlength=len(sums))
    covered = probed - sums[:, -1] if fuzzy else sums[:, :-1].sum(axis=1)
    values, kept = sums[:, :-1] / np.maximum(covered, 1e-300)[:, None], covered > sums[:, -1]
    predicted = np.where(kept, values.argmax(axis=1), values.shape[1])[element]
    agreement = float(np.mean(predicted[probes:] == winner[probes:]))
    guaranteed = None if sure is None else ~np.isin(np.flatnonzero(kept), element[~sure])
    tree = tree.relabelled(np.where(kept, kept.cumsum() - 1, UNCOVERED))
    return tree, values[kept], agreement, guaranteed


def cuts_of(tree: Any, attributes: int) -> CutTree:
    """The cuts of a `tree_`, with an element for each leaf."""
    left, right = tree.children_left.copy(), tree.children_right.copy()
    leaf = left < 0
    axis, element = np.where(leaf, LEAF, tree.feature), np.where(leaf, leaf.cumsum() - 1, UNCOVERED)
    threshold = np.where(leaf, tree.threshold, float32_limit(tree.threshold))
    return CutTree(axis, threshold, left, right, element, np.empty((0, attributes)))


@np.errstate(over="ignore")
def float32_limit(threshold: Floats | float) -> Floats:
    """The greatest number that is at most `threshold` once scikit-learn has rounded it to float32."""
    # A tree fitted with missing values may part them from all numbers by an infinite threshold.
    nearest, infinity = np.minimum(threshold, 3e38).astype(np.float32), np.float32(np.inf)
    below = np.where(nearest.astype(np.float64) > threshold, np.nextafter(nearest, -infinity), nearest)
    middle = (below.astype(np.float64) + np.nextafter(below, infinity)) / 2
    return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
