"""Guaranteed and conjectured elements, and fuzzy values: hand calculations, and the laws that still hold."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import shapely

import wsnmerge as wm
from tests.spaces.samples import assert_same, halves, line, patchwork, probes, tree, yes_at
from wsnmerge.api.algebra import merge_files

FUZZY = "FUZZY VALUES\nRANGE t FROM 0 TO 40\nIF t > {} THEN {}"


def uncertain(space, random):
    tags, degrees = random.random(len(space.values)) < 0.5, random.random(space.values.shape)
    return replace(space, guaranteed=tags, values=degrees, fuzzy=True)


@pytest.fixture(scope="module", params=range(4))
def case(request):
    random = np.random.default_rng(request.param)
    makers = np.roll([patchwork, tree, patchwork if request.param else halves], request.param)
    return *(uncertain(make(random), random) for make in makers), probes(random)


def assert_alike(one, other, points):
    assert_same(one, other, points)
    assert np.array_equal(one.guaranteed_at(points), other.guaranteed_at(points))


def test_an_element_is_guaranteed_around_its_own_readings():
    space = wm.guarantee(line((0, 2, 1), (2, 3, 0), (3, 4, 0.5)), [0.5, 1.9, 2.6], margin=0.05)
    points = [0.25, 0.35, 1.95, 2.05, 2.45, 2.85, 3.5, 9]
    assert space.guaranteed_at(points).tolist() == [False, True, True, False, True, False, False, False]
    np.testing.assert_array_equal(yes_at(space, *points), [1, 1, 1, 0, 0, 0, 0.5, np.nan])
    assert space.volumes == pytest.approx([1.7, 0.3, 0.4, 0.6, 1])


@pytest.mark.parametrize("make", [tree, halves, lambda random: wm.merge_all([tree(random), tree(random)])])
def test_tagging_changes_no_value_and_guarantees_every_reading(make):
    random = np.random.default_rng(0)
    space, readings, points = make(random), random.uniform(1, 2, (40, 2)), probes(random)
    tagged = wm.guarantee(space, readings, margin=0)
    assert_same(tagged, space, points)
    assert tagged.guaranteed_at(readings).all()
    assert np.all(np.abs(points[tagged.guaranteed_at(points)] - 1.5) <= 0.5)
    assert not wm.conjecture(tagged).guaranteed_at(readings).any()


def test_a_tagged_model_keeps_its_rule_for_gaps_but_does_not_vouch_for_them():
    rules = wm.from_rules("IF a < 1 THEN low\nELSE high", {"a": (0, 4)})
    space = wm.guarantee(rules, [0.5, 2])
    assert (space.predict([np.nan]).tolist(), space.guaranteed_at([np.nan]).tolist()) == (["high"], [False])


def test_a_map_is_guaranteed_around_its_samples(tmp_path):
    features = [
        {
            "type": "Feature",
            "properties": {"class": soil},
            "geometry": shapely.box(x, 0, x + 5, 10).__geo_interface__,
        }
        for x, soil in ((0, "clay"), (5, "sand"))
    ]
    soils = wm.from_geojson({"type": "FeatureCollection", "features": features})
    wm.guarantee(soils, [[2, 2], [4.5, 3]], margin=0.1).save(tmp_path / "soils.geojson")
    read = wm.load_space(tmp_path / "soils.geojson")
    assert (read.volumes.tolist(), read.guaranteed.tolist()) == ([12, 38, 50], [True, False, False])


@pytest.mark.parametrize(("conjectured", "overlap"), [(1, 0.5), (0.25, 0.8), (0, 1)])
def test_the_choice_of_how_the_two_kinds_merge(conjectured, overlap):
    sure, guess = line((0, 2, 1)), wm.conjecture(line((1, 3, 0)))
    for merged in (
        wm.merge(sure, guess, conjectured=conjectured),
        wm.stream([wm.stream([guess]), sure], conjectured=conjectured),
        wm.combine([sure, guess], "chain", conjectured=conjectured),
    ):
        assert yes_at(merged, 0.5, 1.5, 2.5) == pytest.approx([1, overlap, 0])
        assert merged.guaranteed_at([0.5, 1.5, 2.5, 3.5]).tolist() == [True, True, False, False]
    shares = wm.impact([sure, guess], points=[1.5], conjectured=conjectured)["measured"]
    assert shares[0] == pytest.approx(overlap)
    # Among themselves, conjectures merge by their masses.
    both = wm.merge(guess, wm.conjecture(line((0, 4, 1))), conjectured=conjectured)
    assert yes_at(both, 2) == pytest.approx([2 / 3])


def test_merges_guarantee_the_union_and_restrictions_the_intersection(case):
    x, y, _, points = case
    in_x, in_y = x.guaranteed_at(points), y.guaranteed_at(points)
    for merged in (
        wm.merge(x, y),
        wm.merge(x, y, beta=0.2),
        wm.stream([x, y]).expand(),
        wm.merge_all([x, y]),
    ):
        assert np.array_equal(merged.guaranteed_at(points), in_x | in_y)
    both = wm.changes([x, y]).where(0)
    for cut in (wm.restrict(x, y), wm.merge_then_restrict(x, y), wm.restrict_then_merge(x, y), both):
        assert np.array_equal(cut.guaranteed_at(points), in_x & in_y)


def test_a_guaranteed_element_inside_an_equal_conjecture_is_not_dropped():
    merged = wm.merge(line((1, 2, 1)), wm.conjecture(line((0, 4, 1))))
    assert merged.guaranteed_at([0.5, 1.5]).tolist() == [False, True]


@pytest.mark.parametrize(("by", "conjectured"), [("mean", 0.3), ("mean", 0), ("least", 1), ("greatest", 0)])
def test_merges_commute_and_are_idempotent_and_answer_as_their_overlays(case, by, conjectured):
    x, y, z, points = case
    options = {"by": by, "conjectured": conjectured}
    for operator in (wm.merge, wm.merge_then_restrict):
        assert_alike(operator(x, y, **options), operator(y, x, **options), points)
        assert_alike(operator(x, x, **options), x, points)
    empty = wm.DecisionSpace.from_dict({"attributes": x.domain.ranges, "classes": x.classes, "elements": []})
    assert_alike(wm.merge(x, empty, **options), x, points)
    nested = wm.merge_all([[x, y], z], **options)
    assert_alike(nested, nested.expand(), points)
    assert_alike(wm.Space.from_dict(nested.to_dict()), nested, points)


@pytest.mark.parametrize("conjectured", [0, 0.3])
def test_stream_and_restrict_stay_associative(case, conjectured):
    x, y, z, points = case
    stream = partial(wm.stream, conjectured=conjectured)
    expected = wm.merge_all([x, y, z], conjectured=conjectured)
    for nested in (stream([stream([x, y]), z]), stream([stream([z, y]).expand(), x])):
        assert_alike(nested, expected, points)
        assert_alike(nested.expand(), expected, points)
    assert_alike(wm.restrict(wm.restrict(x, y), z), wm.restrict(x, wm.restrict(y, z)), points)


def test_only_a_guaranteed_cover_is_an_identity_of_restriction():
    x, cover = line((0, 2, 1)), tree(np.random.default_rng(0), 1)
    assert wm.restrict(x, cover).guaranteed_at([1]).all()
    assert not wm.restrict(x, wm.conjecture(cover)).guaranteed_at([1]).any()


@pytest.mark.parametrize(
    ("by", "overlap"), [("mean", [0.6, 0.7]), ("least", [0.3, 0.6]), ("greatest", [0.9, 0.8])]
)
def test_fuzzy_values_merge_without_being_scaled(by, overlap):
    x, y = (
        wm.from_rules(FUZZY.format(20, "hot: 0.9, warm: 60%")),
        wm.from_rules(FUZZY.format(30, "hot: 0.3, warm: 0.8")),
    )
    merged = wm.merge(x, y, weights="equal", by=by)
    np.testing.assert_allclose(merged.values_at([25, 35]), [[0.9, 0.6], overlap])
    np.testing.assert_allclose(merged.predict_proba([25]), [[0.6, 0.4]])


def test_where_every_degree_is_0_there_is_no_class():
    merged = wm.merge(line((0, 4, 1)), line((0, 2, 0)), by="least")
    assert merged.fuzzy and merged.predict([1, 3]).tolist() == [None, "yes"]


@pytest.mark.parametrize("by", ["least", "greatest"])
@pytest.mark.parametrize("conjectured", [0, 1])
def test_the_least_and_the_greatest_are_associative(case, by, conjectured):
    x, y, z, points = case
    merge = partial(wm.merge, by=by, conjectured=conjectured)
    assert_alike(merge(merge(x, y), z), merge(x, merge(y, z)), points)


def test_they_absorb_and_distribute_only_where_all_cover():
    least, greatest = partial(wm.merge, by="least"), partial(wm.merge, by="greatest")
    random = np.random.default_rng(0)
    (x, y, z), points = (uncertain(tree(random), random) for _ in range(3)), probes(random)
    assert_same(least(x, greatest(x, y)), x, points)
    assert_same(least(x, greatest(y, z)), greatest(least(x, y), least(x, z)), points)
    assert yes_at(least(line(), greatest(line(), line((0, 4, 1)))), 1) == [1]


@pytest.mark.parametrize("suffix", [".json", ".txt", ".geojson"])
def test_files_keep_tags_and_degrees(case, tmp_path, suffix):
    space, points = case[1], np.random.default_rng(0).uniform(0, 4, (200, 2))
    space.save(tmp_path / f"space{suffix}")
    assert_alike(wm.load_space(tmp_path / f"space{suffix}"), space, points)


def test_an_approximation_keeps_degrees_and_guarantees_no_more():
    random = np.random.default_rng(1)
    space, points = uncertain(tree(random), random), random.uniform(0, 4, (500, 2))
    rough = space.expand(budget=6)
    assert rough.fuzzy and rough.guaranteed.any()
    assert not np.any(rough.guaranteed_at(points) & ~space.guaranteed_at(points))
    assert rough.values_at(points).mean() == pytest.approx(space.values_at(points).mean(), abs=0.01)


def test_the_command_takes_both_choices(tmp_path):
    files = [tmp_path / "sure.txt", tmp_path / "guess.txt"]
    files[0].write_text(FUZZY.format(20, "hot: 0.4"))
    files[1].write_text(FUZZY.format(10, "hot: 0.9 (CONJECTURED)"))
    for conjectured, expected in ((1, 0.9), (0, 0.4)):
        merge_files(files, tmp_path / "out.json", by="greatest", conjectured=conjectured, force=True)
        assert wm.load_space(tmp_path / "out.json").values_at([15, 25])[:, 0] == pytest.approx(
            [0.9, expected]
        )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: wm.merge(x, x, conjectured=2), "from 0 to 1"),
        (lambda x: wm.merge(x, x, by="min"), "Unknown `by`"),
        (lambda x: wm.merge(x, x, by="least", beta=0.5), "needs no masses"),
        (lambda x: wm.merge_all([x], "extent", by="least"), "needs no masses"),
        (lambda x: wm.merge(x, x, by="least", conjectured=0.5), "0 or 1"),
        (lambda x: wm.stream([x], "competence", conjectured=0), "take no `conjectured`"),
        (lambda x: wm.guarantee(x, [np.nan]), "at least one row"),
        (lambda x: wm.guarantee(x, [1], margin=-1), "share of the ranges"),
        (lambda x: wm.from_rules(FUZZY.format(1, "hot: 40")), "line 3.*degrees from 0 to 1"),
    ],
)
def test_wrong_arguments_are_named(call, words):
    with pytest.raises(wm.InputError, match=words):
        call(line((0, 1, 1)))
