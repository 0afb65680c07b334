"""A mixture answers as its expansion would, without building it."""

import json

import numpy as np
import pytest

from tests.spaces.samples import assert_same, halves, line, patchwork, probes, tree
from wsnmerge.errors import InputError
from wsnmerge.spaces.algebra.operators import combine, merge, merge_all, stream
from wsnmerge.spaces.geometry.cut_tree import CutTree
from wsnmerge.spaces.mixture.mixture import Mixture, mapped
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.weights.base import Equal, Weights

WEIGHTS = ["extent", "relative", "inverse", "equal", "support", "confidence"]


@pytest.fixture
def no_overlay(monkeypatch):
    monkeypatch.setattr(CutTree, "overlay", lambda *_: pytest.fail("An overlay was built."))


@pytest.mark.parametrize("shapes", ["boxes", "any"])
@pytest.mark.parametrize("seed", range(12))
def test_any_nest_of_mixtures_answers_as_its_expansion(seed, shapes):
    random = np.random.default_rng(seed)
    makers = [tree] if shapes == "boxes" else [tree, patchwork, halves]

    def nest(depth, attributes):
        if not depth:
            space = random.choice(makers)(random, attributes)
            return space.measured(random.uniform(0, 4, (40, attributes)), footprints=False)
        operands = [nest(depth - 1, attributes), nest(random.integers(depth), random.integers(1, 3))]
        shares = random.dirichlet([1, 1]) if random.random() < 0.4 else None
        weights = Weights.choose(WEIGHTS[(seed + (random.random() < 0.2)) % len(WEIGHTS)])
        return Mixture(operands, weights, shares, random.choice(["stream", "stream", "merge_all", "merge"]))

    mixture = nest(3, 2)
    assert_same(mixture, mixture.expand(), probes(random))


def test_a_thousand_trees_in_21_attributes_answer_without_expanding(no_overlay):
    random = np.random.default_rng(0)
    trees, points = [tree(random, 21) for _ in range(1000)], probes(random, 21, 50)
    masses = np.array([space.lengths.mean(axis=1)[space.partition.locate(points)] for space in trees])
    values = np.array([space.values_at(points) for space in trees])
    expected = (masses[:, :, None] * values).sum(axis=0) / masses.sum(axis=0)[:, None]
    np.testing.assert_allclose(merge_all(trees).values_at(points), expected)
    assert np.isfinite(merge(merge_all(trees), trees[0]).values_at(points)).all()


def test_too_large_an_expansion_is_refused_and_a_budget_approximates(monkeypatch):
    monkeypatch.setattr("wsnmerge.spaces.mixture.mixture.MAX_ELEMENTS", 5000)
    random = np.random.default_rng(0)
    mixture = merge_all([tree(random, 4) for _ in range(30)])
    with pytest.raises(InputError, match=r"more than 5,000 elements.*`budget`"):
        mixture.expand()
    small, points = mixture.expand(budget=60), random.uniform(0, 4, (5000, 4))
    assert len(small.values) <= 60
    assert np.mean(small.predict(points) == mixture.predict(points)) == pytest.approx(
        small.agreement, abs=0.03
    )
    assert small.agreement > 0.8


def test_a_merge_too_large_to_build_stays_a_mixture(monkeypatch):
    monkeypatch.setattr("wsnmerge.spaces.geometry.polytopes.MAX_POLYTOPES", 3)
    random = np.random.default_rng(0)
    x, y = halves(random), halves(random)
    assert_same(merge(x, y), merge_all([x, y]), probes(random))
    with pytest.raises(InputError, match="budget"):
        merge(x, y).expand()
    with pytest.raises(InputError, match="Approximate that operand within a `budget`"):
        merge(merge(x, y), x).values_at([1, 1])


def test_a_budget_keeps_an_exact_result_that_fits_and_the_gaps_of_one_that_does_not():
    mixture = merge_all([line((0, 1, 1), (1, 2, 0.9)), line((1.5, 2, 1), (3, 4, 0))])
    assert mixture.expand(budget=4).agreement is None
    assert mixture.expand(budget=3).predict([0.5, 2.5, 3.5]).tolist() == ["yes", None, "no"]
    assert len(mixture.expand(budget=1).values) == 1


@pytest.mark.parametrize("weights", WEIGHTS)
def test_a_long_history_neither_expands_nor_overflows_the_stack(weights, no_overlay):
    random = np.random.default_rng(0)
    trees, points = [tree(random, 5) for _ in range(10)], probes(random, 5, 5)
    history = combine(trees * 120, "chain", weights)
    # What is 200 halvings old no longer counts, and the last 200 operands have the same cuts.
    assert_same(history, combine(trees * 20, "chain", weights), points)


def test_a_long_history_saves_maps_and_expands():
    history = combine([line((0, 4, 0)), line((0, 4, 1))] * 600, "chain", "equal")
    loaded = Space.from_dict(json.loads(json.dumps(history.to_dict())))
    assert mapped(loaded, lambda space: space).expand().values[0] == pytest.approx([1 / 3, 2 / 3])


def test_parts_scale_counts_as_the_resets_do():
    random = np.random.default_rng(0)
    a, b, c = (tree(random) for _ in range(3))
    counts = {id(a): 10, id(b): 30, id(c): 5}
    mixture = Mixture([stream([a, b]), c], Equal(), [0.8, 0.2])
    assert mixture.parts(lambda space: counts[id(space)]) == [(a, 0.8 / 40), (b, 0.8 / 40), (c, 0.2 / 5)]
