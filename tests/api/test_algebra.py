import json

import pytest

from wsnmerge.api.algebra import merge_files
from wsnmerge.errors import InputError
from wsnmerge.spaces.io.files import load_space

RANGES = ["a=0:4"]


@pytest.fixture
def models(tmp_path):
    """Rule text (yes below 3), a saved space (no from 2 on) and more rules (no everywhere)."""
    boxes = [{"boxes": [{"a": [2, 4]}], "value": [1]}]
    (tmp_path / "x.txt").write_text("IF a < 3 THEN yes", encoding="utf-16")
    (tmp_path / "y.json").write_text(
        json.dumps({"attributes": {"a": [0, 4]}, "classes": ["no"], "elements": boxes})
    )
    (tmp_path / "z.txt").write_text("ELSE no")
    return [tmp_path / name for name in ("x.txt", "y.json", "z.txt")]


@pytest.mark.parametrize(
    ("count", "options", "yes"),
    [
        (1, {"ranges": RANGES}, 1),
        (2, {}, 3 / 5),
        (2, {"weights": "inverse"}, 2 / 5),
        (2, {"beta": 0.8}, 0.8),
        (2, {"operator": "restrict"}, 1),
        (2, {"operator": "merge-then-restrict"}, 3 / 5),
        (2, {"operator": "restrict-then-merge"}, 1 / 2),
        (3, {}, 3 / 9),
        (3, {"budget": 3}, 3 / 9),
        (3, {"scheme": "chain", "weights": "equal"}, 1 / 4),
        (3, {"scheme": [0, [1, 2]], "weights": "equal"}, 1 / 2),
        (3, {"beta": 0.8}, 0.64),
    ],
)
@pytest.mark.parametrize("name", ["out.json", "out.txt"])
def test_the_algebra_on_files(models, tmp_path, count, options, yes, name):
    assert merge_files(models[:count], tmp_path / name, **options).startswith("Wrote")
    result = load_space(tmp_path / name)
    assert result.values_at([2.5])[0, result.classes.index("yes")] == pytest.approx(yes)


def test_maps_merge_by_their_own_properties(tmp_path):
    for name, key, right in (("old", "level", 2), ("new", "risk", 1)):
        geometry = {"type": "Polygon", "coordinates": [[[0, 0], [right, 0], [right, 1], [0, 1], [0, 0]]]}
        feature = {"type": "Feature", "properties": {key: name, "id": 1}, "geometry": geometry}
        (tmp_path / f"{name}.geojson").write_text(json.dumps(feature))
    maps, out = [tmp_path / "old.geojson", tmp_path / "new.geojson"], tmp_path / "both.geojson"
    merge_files(maps, out, beta=0.25, class_property=["level", "risk"])
    shares = [feature["properties"]["shares"] for feature in json.loads(out.read_text())["features"]]
    assert sorted(shares, key=len) == [{"old": 1}, {"old": 0.25, "new": 0.75}]


def test_a_result_is_overwritten_only_by_force(models, tmp_path):
    out = tmp_path / "out.png"
    out.write_text("mine")
    with pytest.raises(InputError, match="--force"):
        merge_files(models, out)
    assert out.read_text() == "mine"
    merge_files(models, out, force=True)
    assert out.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("out.csv", {}, "must end in"),
        ("out.geojson", {}, "two attributes"),
        ("out.json", {"operator": "restrict"}, "takes two models, not 3"),
        ("out.json", {"operator": "merg"}, "Did you mean 'merge'"),
        ("out.json", {"beta": 0.5, "scheme": "chain"}, "Leave out one"),
        ("out.json", {"beta": 2}, "`beta`"),
        ("out.json", {"ranges": ["a=0-4"]}, "age=0:100"),
    ],
)
def test_wrong_options_are_named_and_write_nothing(models, tmp_path, name, options, words):
    with pytest.raises(InputError, match=words):
        merge_files(models, tmp_path / name, **options)
    assert sorted(tmp_path.iterdir()) == models


def test_a_range_for_no_attribute_is_pointed_out(models, tmp_path, caplog):
    merge_files(models[:1], tmp_path / "out.json", ranges=["aa=0:9"])
    merge_files(models[1:2], tmp_path / "other.json", ranges=RANGES)
    assert "No rule mentions aa." in caplog.text
    assert "no effect" in caplog.text
