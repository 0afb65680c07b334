"""Each law of the algebra on seeded random spaces, and a counterexample for each claim that fails."""

import numpy as np
import pytest

from tests.spaces.samples import (
    assert_same,
    assert_same_elements,
    halves,
    line,
    patchwork,
    probes,
    tree,
    yes_at,
)
from wsnmerge.errors import InputError
from wsnmerge.spaces.algebra.operators import (
    merge,
    merge_all,
    merge_then_restrict,
    restrict,
    restrict_then_merge,
    stream,
)
from wsnmerge.spaces.space import DecisionSpace

COMPOSITES = [merge_then_restrict, restrict_then_merge]


@pytest.fixture(scope="module", params=range(9))
def case(request):
    """Three spaces of different shapes, in one to three attributes, and points to compare them at."""
    random = np.random.default_rng(request.param)
    attributes, shift = 1 + request.param % 3, request.param // 3
    makers = np.roll([patchwork, tree, halves if shift else patchwork], shift)
    return *(make(random, attributes) for make in makers), probes(random, attributes)


@pytest.mark.parametrize("operator", [merge, *COMPOSITES])
def test_merges_commute(case, operator):
    x, y, _, points = case
    assert_same_elements(operator(x, y), operator(y, x), points)


@pytest.mark.parametrize("operator", [merge, restrict, *COMPOSITES])
def test_operators_are_idempotent(case, operator):
    x, _, _, points = case
    assert_same_elements(operator(x, x), x, points)


def test_the_empty_space_is_the_identity_of_merge(case):
    x, _, _, points = case
    empty = DecisionSpace.from_dict({"attributes": x.domain.ranges, "classes": x.classes, "elements": []})
    assert_same_elements(merge(x, empty), x, points)
    assert_same_elements(merge(empty, x), x, points)


def test_restriction_is_associative(case):
    x, y, z, points = case
    assert_same_elements(restrict(restrict(x, y), z), restrict(x, restrict(y, z)), points)


def test_a_merge_covers_the_union_and_a_composite_the_intersection(case):
    x, y, _, points = case
    in_x, in_y = (~np.isnan(space.values_at(points)[:, 0]) for space in (x, y))
    assert np.array_equal(~np.isnan(merge(x, y).values_at(points)[:, 0]), in_x | in_y)
    for operator in (restrict, *COMPOSITES):
        assert np.array_equal(~np.isnan(operator(x, y).values_at(points)[:, 0]), in_x & in_y)


@pytest.mark.parametrize("weights", ["extent", "relative", "inverse", "equal", "confidence"])
def test_stream_equals_merge_all_in_any_order_and_nesting(case, weights):
    *spaces, points = case
    random = np.random.default_rng(len(weights))
    spaces.append(halves(random, points.shape[1]))
    expected = merge_all(spaces, weights)
    while len(spaces) > 1:
        spaces = [spaces[index] for index in random.permutation(len(spaces))]
        part = stream(spaces[:2], weights)
        spaces[:2] = [part.expand() if random.random() < 0.5 else part]
    assert_same(spaces[0], expected, points)


def test_stream_equals_merge_all_by_support():
    random = np.random.default_rng(0)
    x, y, z = (tree(random) for _ in range(3))
    nested = stream([z, stream([y, x], "support").expand()], "support")
    assert_same(nested, merge_all([x, y, z], "support"), probes(random))


def test_merge_is_not_associative():
    yes, no = line((0, 4, 1)), line((0, 4, 0))
    assert yes_at(merge(merge(yes, no), no), 1) == [0.25]
    assert yes_at(merge(yes, merge(no, no)), 1) == [0.5]


@pytest.mark.parametrize("operator", COMPOSITES)
def test_composites_are_not_associative_and_have_no_identity(operator):
    yes, no = line((0, 4, 1)), line((0, 4, 0))
    assert yes_at(operator(operator(yes, no), no), 1) == [0.25]
    assert yes_at(operator(yes, operator(no, no)), 1) == [0.5]
    # An identity must cover the point, and then it votes there: it cannot equal both 1 and 0.
    assert np.isnan(yes_at(operator(yes, line()), 1))
    for share in (0, 0.5, 1):
        candidate = line((0, 4, share))
        assert yes_at(operator(yes, candidate), 1) + yes_at(operator(no, candidate), 1) != [1, 0]


def test_a_full_cover_is_only_a_right_identity_of_restriction():
    x, cover = line((0, 2, 1)), line((0, 1, 0), (1, 4, 0.5))
    points = np.linspace(-1, 5, 50)[:, None]
    assert_same_elements(restrict(x, cover), x, points)
    assert yes_at(restrict(cover, x), 0.5) == [0]


def test_other_operators_forget_the_masses_of_a_stream():
    yes, no = line((0, 4, 1)), line((0, 4, 0))
    both, everywhere = stream([yes, yes]), tree(np.random.default_rng(0), 1)
    assert yes_at(stream([both, no]), 1) == pytest.approx([2 / 3])
    for forgotten in (merge_all([both]), restrict(both, no), restrict(both, everywhere), merge(both, both)):
        assert yes_at(stream([forgotten, no]), 1) == [0.5]
    assert yes_at(merge(both, no), 1) == [0.5]


def test_beta_ignores_sizes_unless_weights_are_named():
    wide, narrow = line((0, 3, 1)), line((0, 1, 0))
    assert yes_at(merge(wide, narrow, beta=0.2), 0.5) == pytest.approx([0.2])
    assert yes_at(merge(wide, narrow, beta=0.2, weights="extent"), 0.5) == pytest.approx([0.6 / 1.4])


def box_space(attributes, classes, box, value):
    elements = [{"boxes": [box], "value": value}]
    return DecisionSpace.from_dict({"attributes": attributes, "classes": classes, "elements": elements})


@pytest.mark.parametrize("operator", [merge, lambda x, y: merge_all([x, y])])
def test_operands_may_differ_in_attributes_ranges_and_classes(operator):
    x = box_space({"a": [0, 2]}, ["rain", "dry"], {}, [1, 0])  # M = 2
    y = box_space({"b": [0, 10], "a": [1, 3]}, ["snow", "dry"], {}, [0.5, 0.5])  # M = (10 + 2) / 2
    z = operator(x, y)
    assert (z.domain.ranges, z.classes) == ({"a": (0, 3), "b": (0, 10)}, ("rain", "dry", "snow"))
    expected = [[0.25, 0.375, 0.375], [1, 0, 0], [1, 0, 0], [0, 0.5, 0.5], [np.nan] * 3]
    np.testing.assert_allclose(z.values_at([[1.5, 5], [0.5, 5], [1.5, 99], [2.5, 5], [2.5, 99]]), expected)


def test_a_shared_border_does_not_lengthen_a_remainder():
    # The first space includes a = 2, where its range ends, and the second does not.
    x = box_space({"a": [0, 2], "b": [0, 2]}, ["no", "yes"], {}, [0, 1])
    y = box_space({"a": [0, 4], "b": [0, 4]}, ["no", "yes"], {"a": [0, 2], "b": [0, 1]}, [1, 0])
    z = merge(x, y)
    assert z.lengths[z.partition.locate(np.array([[1.0, 1.5]]))[0]] == pytest.approx([2, 1])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: merge(x, x, beta=1), "between 0 and 1"),
        (lambda x: merge(x, "tree"), "not a space"),
        (lambda x: merge(x, x, weights="extend"), "Did you mean 'extent'"),
        (lambda x: merge(x, x, weights="support"), "readings="),
        (lambda x: merge_all([]), "one space or more"),
        (lambda x: stream(x), "list"),
        (lambda x: x.values_at([[1, 2]]), "column for each of: x0"),
    ],
)
def test_wrong_arguments_are_named(call, words):
    with pytest.raises(InputError, match=words):
        call(line((0, 1, 1)))
