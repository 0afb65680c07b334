import copy
import json
from pathlib import Path

import numpy as np
import pytest

import wsnmerge as wm
from tests.spaces.samples import halves, line, patchwork, probes, tree
from wsnmerge.errors import InputError
from wsnmerge.spaces.algebra.operators import combine, merge, stream
from wsnmerge.spaces.io.files import load_space
from wsnmerge.spaces.space import Space

FORMAT_1 = Path(__file__).parents[1] / "saved-format-1.json"


def test_a_saved_space_comes_back_exactly(tmp_path):
    random = np.random.default_rng(0)
    measured = tree(random).measured(random.uniform(0, 4, (50, 2)))
    carried = stream([tree(random), measured]).expand()
    mixture = combine([measured, carried, merge(halves(random), patchwork(random))], "chain", "inverse")
    points = probes(random)
    for space in (measured, carried, mixture):
        space.save(tmp_path / "space.json")
        loaded = load_space(tmp_path / "space.json")
        assert loaded.to_dict() == space.to_dict()
        np.testing.assert_array_equal(loaded.values_at(points), space.values_at(points))
    loaded = Space.from_dict(measured.to_dict())
    np.testing.assert_array_equal(loaded.footprints.covariance, measured.footprints.covariance)
    np.testing.assert_array_equal(Space.from_dict(carried.to_dict()).mass, carried.mass)
    assert [path.name for path in tmp_path.iterdir()] == ["space.json"]


def test_sorted_keys_do_not_reorder_the_attributes():
    space = Space.from_dict({"attributes": {"b": [0, 1], "a": [0, 1]}, "classes": ["c"], "elements": []})
    assert Space.from_dict(json.loads(json.dumps(space.to_dict(), sort_keys=True))).attributes == ("b", "a")


def test_format_1_still_opens():
    """A tree (yes right of a = 2) with 3/4, and with 1/4 the mean of a cut a + b > 4 and a map's triangle."""
    found = load_space(FORMAT_1).values_at([[3, 3], [3, 0.5], [1, 3.5], [0.5, 0.5]])
    assert found[:, 1] == pytest.approx([1, 0.75, 0.25, 0.125])


def places(item):
    keys = item if isinstance(item, dict) else range(len(item)) if isinstance(item, list) else ()
    for key in keys:
        yield item, key
        yield from places(item[key])


BOXES = {
    "attributes": {"a": [0, 4], "b": [0, 4]},
    "classes": ["no", "yes"],
    "elements": [{"boxes": [{"a": [0, 2]}], "value": [1, 0]}, {"boxes": [{"a": [2, 4]}], "value": [0, 1]}],
}


@pytest.mark.parametrize("spec", [json.loads(FORMAT_1.read_text()), BOXES], ids=["saved", "boxes"])
def test_a_damaged_file_gives_our_error_or_a_space_that_works(spec):
    random = np.random.default_rng(0)
    junk = [None, -1, -7, 0, 1, 2, 10**9, 10**400, 0.5, float("nan"), "x", [], {}, [[]], [1, 2], True]
    refused = 0
    for _ in range(600):
        damaged = copy.deepcopy(spec)
        everywhere = list(places(damaged))
        holder, key = everywhere[random.integers(len(everywhere))]
        if random.random() < 0.2:
            del holder[key]
        else:
            holder[key] = junk[random.integers(len(junk))]
        try:
            space = Space.from_dict(damaged)
        except InputError:
            refused += 1
            continue
        assert space.values_at(np.ones((2, len(space.attributes)))).shape == (2, len(space.classes))
    assert 200 < refused < 600


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 2}, "format 2"),
        ({"element": []}, "Did you mean 'elements'"),
        ({"attributes": {"a": [4, 0]}}, "low first"),
        ({"elements": [{"boxes": [{}], "value": [40, 60]}]}, "Element 0: .* add up to 1"),
        ({"elements": [{"boxes": [{"c": [0, 1]}], "value": [0, 1]}]}, "Unknown attribute 'c'"),
        ({"elements": [{"boxes": [{"a": [0, 5]}], "value": [0, 1]}]}, "within the range"),
        ({"elements": [{"boxes": [{}], "value": [0, 1]}] * 2}, "Elements 0 and 1 overlap"),
    ],
)
def test_faults_in_boxes_are_named(change, words):
    with pytest.raises(InputError, match=words):
        Space.from_dict(BOXES | change)


def test_cuts_that_loop_are_refused():
    saved = line((0, 1, 1)).to_dict()
    saved["cuts"]["right"][0] = 0
    with pytest.raises(InputError, match="no tree"):
        Space.from_dict(saved)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{\n"classes": [}', "line 2: This is not valid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"classes": [], "classes": []}', "appears twice"),
        (b"\x80\x04\x95\x00\x00", "not a text file"),
        (b"", "not valid JSON"),
    ],
    ids=range(5),
)
def test_unreadable_files_are_named(tmp_path, content, words):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=f"model.json.*{words}"):
        load_space(tmp_path / "model.json")


def test_the_models_of_other_strategies_are_named_for_what_they_are(tmp_path):
    others = {
        "averages": "naive Bayes model of the strategy `averages`",
        "fedavg": "linear model of the strategy `fedavg` or of `detector: linear`",
        "theory": "set of classifiers of the strategy `theory`",
    }
    scenario = {
        "rounds": 1,
        "data": {"kind": "fire", "readings_per_round": 30},
        "network": {"layout": {"kind": "grid", "count": 2}},
        "strategies": {name: name for name in others},
    }
    wm.run(scenario, out=tmp_path / "out")
    for name, words in others.items():
        with pytest.raises(InputError, match=f"{words}, not a decision space"):
            load_space(next((tmp_path / "out" / "models").glob(f"{name}*")))
    with pytest.raises(InputError, match=r"record of a study.*load_results"):
        load_space(tmp_path / "out" / "manifest.json")
