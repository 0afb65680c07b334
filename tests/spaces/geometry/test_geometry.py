"""Cut trees against hand calculations, brute force and shapely."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tests.spaces.samples import CLASSES, assert_same, cube, halves, line, probes, tree, yes_at
from wsnmerge.errors import InputError
from wsnmerge.spaces.algebra.operators import merge, merge_all, restrict
from wsnmerge.spaces.convert.classifiers import from_linear
from wsnmerge.spaces.convert.estimators import from_sklearn
from wsnmerge.spaces.convert.listings import from_rules
from wsnmerge.spaces.geometry.building import tree_of_boxes
from wsnmerge.spaces.geometry.polygons import Polygons


def as_map(space):
    return replace(space, partition=Polygons.of(space.partition, space.domain, len(space.values)))


def test_boxes_are_open_above_except_at_the_end_of_the_range():
    found = yes_at(line((0, 1, 0), (1, 2, 1), (3, 4, 0.5)), -1e-9, 0, 1, 2, 3, 4, 4 + 1e-9, np.nan)
    np.testing.assert_array_equal(found, [np.nan, 0, 1, np.nan, 0.5, 0.5, np.nan, np.nan])


@pytest.mark.parametrize("seed", range(20))
def test_the_first_box_that_holds_a_point_decides(seed):
    random = np.random.default_rng(seed)
    low = random.choice([-np.inf, 0, 1, 2, 3], (7, 3))
    high = np.where(random.random((7, 3)) < 0.3, np.inf, np.maximum(low, 0) + random.integers(0, 3, (7, 3)))
    points = random.integers(-2, 12, (500, 3)) / 2
    holds = np.all((low < points[:, None]) & (points[:, None] <= high), axis=2)
    expected = np.where(holds.any(axis=1), holds.argmax(axis=1), -1)
    assert np.array_equal(tree_of_boxes(low, high, np.arange(7)).locate(points), expected)


def test_an_overlay_has_a_leaf_for_each_pair_of_boxes_that_meet():
    random = np.random.default_rng(0)
    x, y = tree(random, 3, 5), tree(random, 3, 5)
    (low, high), (other_low, other_high) = x.tree.boxes(x.domain), y.tree.boxes(y.domain)
    common = (
        (np.minimum(high[:, None], other_high) - np.maximum(low[:, None], other_low)).clip(0).prod(axis=2)
    )
    partition, first, second = x.tree.overlay(y.tree, x.domain)
    assert len(partition.leaves) == len(first) == np.count_nonzero(common)
    np.testing.assert_allclose(partition.volumes(x.domain, len(first)), common[first, second])


def test_oblique_elements_are_measured():
    corner = from_linear(np.ones((1, 3)), np.array([-3.0]), cube(3), CLASSES)  # x + y + z <= 3
    np.testing.assert_allclose(corner.lengths, [[3, 3, 3], [4, 4, 4]])
    np.testing.assert_allclose(corner.volumes, [4.5, 59.5], atol=0.25)
    diagonal = from_linear(np.array([[1.0, -1, 0]]), np.zeros(1), cube(3), CLASSES)  # x <= y
    both = merge_all([corner, diagonal]).expand()
    assert both.lengths[both.partition.locate(np.array([[0.1, 1, 1]]))[0]] == pytest.approx([1.5, 3, 3])


def test_three_lines_make_seven_elements_not_eight():
    random = np.random.default_rng(1)
    assert len(merge_all([halves(random) for _ in range(3)]).expand().values) == 7


def test_cut_trees_and_shapely_agree_on_a_tree_a_rule_set_and_an_svm():
    random = np.random.default_rng(0)
    x = random.uniform(0, 4, (300, 2))
    y = np.array(["a", "b", "c"])[(x[:, 0] + x[:, 1] > 3.5) * (1 + (x[:, 0] > 1.3 * x[:, 1]))]
    ranges = cube(2).ranges
    spaces = [
        from_sklearn(DecisionTreeClassifier(max_leaf_nodes=6, random_state=0).fit(x, y), ranges),
        from_rules("IF x0 > 3 AND x1 < 1 THEN b\nIF x0 > 2 THEN c\nIF x1 > 1 AND x1 < 2 THEN a", ranges),
        from_sklearn(LinearSVC().fit(x, y), ranges),
    ]
    maps, points = [as_map(space) for space in spaces], random.uniform(0, 4, (5000, 2))
    for order in ([0, 1, 2], [2, 0, 1], [1, 2, 0]):
        (a, b, c), (p, q, r) = ([group[index] for index in order] for group in (spaces, maps))
        cuts, polygons = merge(merge(a, b), c), merge(merge(p, q), r)
        assert_same(cuts, polygons, points)
        assert_same(cuts, merge(merge(a, q), c), points)
        assert_same(restrict(a, b), restrict(p, q), points)
        own, theirs = cuts.partition.locate(points), polygons.partition.locate(points)
        np.testing.assert_allclose(cuts.lengths[own], polygons.lengths[theirs], atol=1e-7)
        assert polygons.volumes.sum() == pytest.approx(16)


@pytest.mark.parametrize("seed", range(3))
def test_oblique_lengths_match_shapely(seed):
    random = np.random.default_rng(seed)
    space = merge_all([tree(random), *(halves(random) for _ in range(4))]).expand()
    inside = space.partition.solid(space.domain, len(space.values))
    np.testing.assert_allclose(space.lengths[inside], as_map(space).lengths[inside], atol=1e-7)


@pytest.mark.parametrize("attributes", [3, 8])
def test_the_pieces_of_a_class_add_up_to_its_polytope(attributes):
    random = np.random.default_rng(0)
    coef = random.normal(size=(5, attributes))
    intercept = -coef @ np.full(attributes, 2.0) + random.normal(size=5)
    space = from_linear(coef, intercept, cube(attributes), tuple("abcde"))
    for own, column in product(range(5), range(3)):
        faces = (coef - coef[own], intercept[own] - intercept)
        least = [linprog(sign * np.eye(attributes)[column], *faces, bounds=(0, 4)).fun for sign in (1, -1)]
        assert space.lengths[own, column] == pytest.approx(-sum(least))


def test_a_map_merges_with_a_third_attribute_but_does_not_expand():
    random = np.random.default_rng(0)
    flat, deep = tree(random, 2), tree(random, 3)
    mixture = merge_all([as_map(flat), deep])
    assert_same(mixture, merge_all([flat, deep]), probes(random, 3).clip(0.01, 3.99))
    with pytest.raises(InputError, match="A map has two attributes"):
        mixture.expand()
