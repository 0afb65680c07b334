"""Cut trees by way of scikit-learn: from one of its trees, or fitted to the answers of any classifier."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.errors import InputError
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED, CutTree

_MAX_PROBES = 200_000


class Mimic(NamedTuple):
    tree: CutTree
    values: Floats
    agreement: float


def mimic(
    predict: Callable[[Floats], Floats],
    domain: Domain,
    budget: int,
    near: Floats | None = None,
    probes: int | None = None,
    seed: int = 0,
) -> Mimic:
    """A tree of at most `budget` elements that mimics `predict`, which gives class shares or NaN.

    Probes are spread evenly over the ranges; given points to be `near`, three quarters are drawn around
    those. A further quarter as many are kept out of the fit, to measure the result's `agreement`.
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
    model.fit((points[:probes] - domain.low) / domain.span, target[:probes])
    tree = cuts_of(model.tree_, len(domain))
    tree = replace(tree, threshold=domain.low[tree.axis] + domain.span[tree.axis] * tree.threshold)
    if budget == 1:
        tree = tree.relabelled(np.zeros(2, dtype=np.int64))

    element = tree.locate(points)
    sums = np.zeros((len(tree.leaves), answers.shape[1]))
    np.add.at(sums, element[:probes], answers[:probes])
    covered = sums[:, :-1].sum(axis=1)
    values, kept = sums[:, :-1] / np.maximum(covered, 1e-300)[:, None], covered > sums[:, -1]
    predicted = np.where(kept, values.argmax(axis=1), values.shape[1])[element]
    agreement = float(np.mean(predicted[probes:] == winner[probes:]))
    return Mimic(tree.relabelled(np.where(kept, kept.cumsum() - 1, UNCOVERED)), values[kept], agreement)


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
