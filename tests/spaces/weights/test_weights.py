from dataclasses import replace

import numpy as np
import pytest

from tests.spaces.samples import line, tree, yes_at
from wsnmerge.errors import InputError
from wsnmerge.kinds import FAMILIES
from wsnmerge.spaces.algebra.impact import impact
from wsnmerge.spaces.algebra.operators import (
    combine,
    merge,
    merge_all,
    merge_then_restrict,
    restrict_then_merge,
)
from wsnmerge.spaces.space import DecisionSpace
from wsnmerge.spaces.weights.base import Weights


def box(a, b, yes, support):
    elements = [{"boxes": [{"a": [0, a], "b": [0, b]}], "value": [1 - yes, yes]}]
    spec = {"attributes": {"a": [0, 10], "b": [0, 100]}, "classes": ["no", "yes"], "elements": elements}
    return replace(DecisionSpace.from_dict(spec), support=np.array([support], dtype=float))


X, Y = box(10, 20, 1, support=30), box(2, 40, 0.25, support=10)


@pytest.fixture
def own_kinds(monkeypatch):
    monkeypatch.setitem(FAMILIES, "weights", dict(FAMILIES["weights"]))


@pytest.mark.parametrize(
    ("weights", "x", "y"),
    [
        ("extent", 15, 21),
        ("relative", 0.6, 0.3),
        ("inverse", 1 / 0.6, 1 / 0.3),
        ("equal", 1, 1),
        ("support", 30, 10),
        ("confidence", 1, 0.75),
    ],
)
def test_masses(weights, x, y):
    assert yes_at(merge(X, Y, weights=weights), (1, 1)) == pytest.approx([(x + 0.25 * y) / (x + y)])


def test_a_reset_scales_counts_to_a_total_of_one():
    assert yes_at(combine([X, Y], "chain", "support"), (1, 1)) == pytest.approx([(1 + 0.25) / 2])


def test_elements_without_mass_decide_only_where_nothing_else_votes():
    unseen = replace(line((0, 4, 1)), support=np.zeros(1))
    seen = replace(line((0, 2, 0)), support=np.ones(1))
    assert yes_at(merge(unseen, seen, weights="support"), 1, 3) == pytest.approx([0, 1])


def test_every_operator_takes_competence():
    random = np.random.default_rng(0)
    yes, no = (
        replace(tree(random, 1, 0), values=np.array([value])).measured(random.normal(centre, 0.2, (50, 1)))
        for value, centre in (([0.0, 1.0], 1), ([1.0, 0.0], 3))
    )
    for operator in (merge, merge_then_restrict, restrict_then_merge):
        merged = merge_all([operator(yes, no, weights="competence"), yes], "competence")
        for form in (merged, merged.expand(budget=4), DecisionSpace.from_dict(merged.to_dict())):
            assert form.predict([1, 3]).tolist() == ["yes", "no"]
    assert impact([yes, no], weights="competence", points=[1]).measured.tolist() == pytest.approx(
        [1, 0], abs=0.01
    )


def test_a_plugin_needs_one_method(own_kinds):
    class Volume(Weights, kind="volume"):
        def mass(self, elements):
            return elements.volumes

    assert yes_at(merge(X, Y, weights="volume"), (1, 1)) == pytest.approx([(200 + 0.25 * 80) / 280])


def test_a_plugin_with_wrong_masses_is_named(own_kinds):
    class Negative(Weights, kind="negative"):
        def mass(self, elements):
            return -elements.volumes

    with pytest.raises(InputError, match="'negative' must give each element one finite mass"):
        merge(X, Y, weights="negative")


def test_weights_that_vary_inside_elements_expand_only_within_a_budget(own_kinds):
    class Sides(Weights, kind="sides"):
        def mass(self, elements):
            return np.ones(len(elements.values))

        def values_at(self, mixture, points):
            return np.where(points < 1, *(operand.values_at(points) for operand in mixture.operands))

    merged = merge(line((0, 4, 1)), line((0, 4, 0)), weights="sides")
    assert yes_at(merged, 0.5, 2) == yes_at(merged.expand(budget=2), 0.5, 2) == [1, 0]
    assert yes_at(merge_all([merged, line((0, 4, 0))], "equal"), 0.5) == [0.5]
    with pytest.raises(InputError, match="budget"):
        merged.expand()
