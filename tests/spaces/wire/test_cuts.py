import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import wsnmerge as wm
from wsnmerge.errors import DecodeError
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.weights.base import Equal, Extent, Support
from wsnmerge.spaces.weights.competence import Competence
from wsnmerge.spaces.wire import cut_code, exact_code
from wsnmerge.spaces.wire.refit import Refit

RANGES = {"a": (0, 10), "b": (-500, 500), "c": (1000, 1001)}
LOW, HIGH = np.array(list(RANGES.values())).T
POINTS = np.random.default_rng(0).uniform(LOW, HIGH, (2000, 3))


def learnt(model, seed=0, classes=3):
    random = np.random.default_rng(seed)
    shares = random.random((300, 3))
    labels = (
        np.argsort(np.argsort(shares @ random.normal(size=3) + random.normal(0, 0.1, 300))) * classes // 300
    )
    rows = LOW + shares * (HIGH - LOW)
    if isinstance(model, LinearSVC):
        model.fit(shares, labels)
        model.coef_ = model.coef_ / (HIGH - LOW)
        model.intercept_ = model.intercept_ - model.coef_ @ LOW
    else:
        model.set_params(random_state=seed).fit(rows, labels)
    return wm.from_sklearn(model, RANGES, readings=rows)


def tree(seed=0, leaves=8, classes=3):
    return learnt(DecisionTreeClassifier(max_leaf_nodes=leaves), seed, classes)


def stump(at, left, right):
    elements = [{"boxes": [{"a": [0, at]}], "value": left}, {"boxes": [{"a": [at, 10]}], "value": right}]
    return wm.DecisionSpace.from_dict(
        {"attributes": {"a": [0, 10]}, "classes": ["no", "yes"], "elements": elements}
    )


def test_one_leaf_is_the_mean_by_weight_and_volume():
    # Weight times volume: 2 * 2 for no; 8 * 8 + 5 * 5 + 5 * 5 for yes.
    space = Refit(Mixture([stump(2, [1, 0], [0, 1]), stump(5, [0, 1], [0, 1])], Extent()), 10).space(1)
    assert space.values[0] == pytest.approx([4 / 118, 114 / 118])
    assert space.mass == pytest.approx([11.8])


def test_an_operand_as_thin_as_a_last_bit_does_not_hide_the_best_cut():
    def space(*elements):
        elements = [{"boxes": [{"a": ends}], "value": value} for ends, value in elements]
        return wm.DecisionSpace.from_dict(
            {"attributes": {"a": [0, 1]}, "classes": ["no", "yes"], "elements": elements}
        )

    # With the thin operand's gaps as a third class, the purity is 1.71 at 0.7, and at most 1.64 at 0.3.
    thin = [np.nextafter(0.3, 0), 0.3]
    operands = [space(([0, 0.7], [1, 0]), ([0.7, 1], [0, 1])), space((thin, [1, 0]))]
    refit = Refit(Mixture(operands, Equal()), 2).space(2)
    assert refit.values_at([[0.69], [0.71]]) == pytest.approx(np.eye(2))


@pytest.mark.parametrize("weights", [Extent(), Equal(), Support()])
@pytest.mark.parametrize("shares", [None, (0.5, 0.3, 0.2)])
def test_with_room_for_all_the_refit_is_the_exact_merge(weights, shares):
    mixture = Mixture([tree(seed, 4) for seed in range(3)], weights, shares)
    assert Refit(mixture, 500).space(500).values_at(POINTS) == pytest.approx(
        mixture.values_at(POINTS), abs=1e-3
    )


@pytest.mark.parametrize("seed", range(12))
def test_every_message_fits(seed):
    classes = [2, 3, 12][seed % 3]
    mixture = Mixture([tree(seed + other, 16, classes) for other in range(3)], Support())
    budget = cut_code.smallest_budget(classes) + [0, 3, 30, 200][seed % 4]
    payload, _ = cut_code.encode_within(mixture, budget, support=True)
    decoded = cut_code.decode(payload, mixture.domain, mixture.classes)
    assert len(payload) <= budget
    assert decoded.total_support == 900
    assert decoded.values_at(POINTS).sum(axis=1) == pytest.approx(1)


SPACES = {
    "tree": tree,
    "partial": lambda: tree().within(LOW + 0.2 * (HIGH - LOW), HIGH),
    "forest": lambda: learnt(RandomForestClassifier(4, max_leaf_nodes=6)),
    "svm": lambda: learnt(LinearSVC()),
}


@pytest.mark.parametrize("kind", SPACES)
def test_rounding_changes_few_answers_and_the_exact_code_none(kind):
    space = SPACES[kind]()
    expected = space.values_at(POINTS)
    rounded = cut_code.decode(cut_code.encode(space), space.domain, space.classes).values_at(POINTS)
    assert np.isclose(rounded, expected, atol=0.03, equal_nan=True).all(axis=1).mean() > 0.995
    exact = exact_code.decode(exact_code.encode(space), space.domain, space.classes, Extent())
    np.testing.assert_array_equal(exact.values_at(POINTS), expected)


def test_the_exact_code_sends_the_shorter_of_operands_and_overlay():
    def received(mixture):
        space = exact_code.decode(
            exact_code.encode(mixture), mixture.domain, mixture.classes, mixture.weights
        )
        assert space.values_at(POINTS) == pytest.approx(mixture.values_at(POINTS))
        return space

    assert isinstance(received(Mixture([tree()] * 5, Extent())), wm.DecisionSpace)
    assert isinstance(received(Mixture([tree(seed) for seed in range(5)], Extent())), Mixture)
    assert isinstance(received(Mixture([tree(), tree(1)], Competence(), (0.8, 0.2))), Mixture)


@pytest.mark.parametrize("kind", SPACES)
@pytest.mark.parametrize("exact", [False, True])
def test_damaged_bytes_give_an_error_or_a_valid_space(kind, exact):
    space, random, refused = SPACES[kind](), np.random.default_rng(0), 0
    payload = exact_code.encode(space) if exact else cut_code.encode(space, support=True)
    damaged = [payload[:length] for length in random.integers(len(payload), size=30)]
    damaged += [payload[:1] + filler * 100 for filler in (b"\0", b"\xff")]
    for _ in range(100):
        altered = bytearray(payload)
        altered[random.integers(len(payload))] ^= 1 << random.integers(8)
        damaged.append(bytes(altered))
    for message in damaged:
        shared = (message, space.domain, space.classes)
        try:
            decoded = exact_code.decode(*shared, Extent()) if exact else cut_code.decode(*shared)
        except DecodeError:
            refused += 1
            continue
        # Loading checks every array of a saved space.
        totals = wm.Space.from_dict(decoded.to_dict()).values_at(POINTS[:20]).sum(axis=1)
        assert totals[~np.isnan(totals)] == pytest.approx(1, abs=1e-4)
    assert refused > 10
