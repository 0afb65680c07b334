"""Any classifier as a space, by asking it at many points and fitting a tree to its answers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.spaces.convert.trees import cuts_of
from wsnmerge.spaces.cut_tree import UNCOVERED
from wsnmerge.spaces.domain import Domain
from wsnmerge.spaces.footprints import Footprints
from wsnmerge.spaces.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace, Space

_MAX_PROBES = 200_000


def probe(
    predict: Callable[[Floats], Floats],
    domain: Domain,
    classes: tuple[str, ...],
    budget: int = 256,
    near: Floats | None = None,
    probes: int | None = None,
    seed: int = 0,
) -> DecisionSpace:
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
    space = DecisionSpace(domain, classes, tree, sums[:, :-1] / np.maximum(covered, 1e-300)[:, None])
    kept = covered > sums[:, -1]
    predicted = np.where(kept, space.values.argmax(axis=1), len(classes))[element]
    space = space.cut_to(tree, np.where(kept, np.arange(len(kept)), UNCOVERED), domain)
    return replace(space, agreement=float(np.mean(predicted[probes:] == winner[probes:])))


def approximate(space: Space, budget: int) -> DecisionSpace:
    """A space within a budget of elements. Where it has footprints, most probes are drawn from them."""
    parts = space.parts(_counted) if isinstance(space, Mixture) else [(space.expand(), 1.0)]
    near = None
    if all(_counted(part) and part.attributes == space.attributes for part, _ in parts):
        prints = Footprints.join([part.footprints.scaled(scale) for part, scale in parts if part.footprints])
        random = np.random.default_rng(0)
        chosen = random.choice(len(prints), 20_000, p=prints.count / prints.count.sum())
        spread = np.sqrt(np.diagonal(prints.covariance, axis1=1, axis2=2))
        near = random.normal(prints.mean[chosen], spread[chosen])
    return probe(space.values_at, space.domain, space.classes, budget, near)


def _counted(space: DecisionSpace) -> float:
    return 0.0 if space.footprints is None else float(space.footprints.count.sum())
