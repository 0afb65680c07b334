import json

import numpy as np
import pytest
import shapely
from shapely.geometry import mapping, shape

from wsnmerge.errors import InputError
from wsnmerge.spaces.algebra.operators import combine, merge, restrict
from wsnmerge.spaces.convert.geojson import from_geojson
from wsnmerge.spaces.convert.listings import from_rules
from wsnmerge.spaces.io.files import load_space
from wsnmerge.spaces.output.saving import to_geojson
from wsnmerge.spaces.space import Space

RING = shapely.box(0, 0, 4, 4) - shapely.box(1, 1, 3, 3)
ISLANDS = shapely.box(0, 0, 2, 2) | shapely.box(5, 0, 6, 1)


def collection(*features):
    features = [
        {
            "type": "Feature",
            "properties": {"risk": risk, "name": "x"},
            "geometry": geometry and mapping(geometry),
        }
        for geometry, risk in features
    ]
    return {"type": "FeatureCollection", "features": features}


def a_map(*features):
    return from_geojson(collection(*features), "risk")


def test_holes_and_multi_polygons_merge():
    ring, islands = a_map((RING, "high")), a_map((ISLANDS, "low"))
    assert (ring.lengths.tolist(), islands.lengths.tolist()) == ([[4, 4]], [[3, 2]])
    merged = merge(ring, islands)
    found = merged.values_at([[0.5, 0.5], [1.5, 1.5], [2.5, 2.5], [5.5, 0.5], [3.5, 3.5], [np.nan, 0]])[:, 0]
    np.testing.assert_allclose(found, [4 / 6.5, 0, np.nan, 0, 1, np.nan])
    assert sorted(merged.volumes) == [2, 3, 9]
    assert restrict(islands, ring).volumes.tolist() == [3]


def test_maps_merge_with_equal_impact_or_with_decay():
    maps = [a_map((RING, "a")), a_map((ISLANDS, "b")), a_map((shapely.box(0, 0, 1, 1), "c"))]
    assert combine(maps, "stream", "equal").expand().values_at([0.5, 0.5])[0] == pytest.approx([1 / 3] * 3)
    assert combine(maps, "chain", "equal").expand().values_at([0.5, 0.5])[0] == pytest.approx(
        [0.25, 0.25, 0.5]
    )


def test_a_map_comes_back_from_geojson_and_from_json(tmp_path):
    rules = from_rules("IF latitude < 1.5 THEN low", {"latitude": (0, 4), "longitude": (0, 6)})
    merged = merge(rules, a_map((RING, "high")))
    points = np.random.default_rng(0).uniform(0, (4, 6), (300, 2))
    merged.save(tmp_path / "map.geojson")
    read = load_space(tmp_path / "map.geojson")
    assert (read.attributes, read.classes) == (merged.attributes, merged.classes)
    np.testing.assert_allclose(read.values_at(points), merged.values_at(points))
    assert Space.from_dict(json.loads(json.dumps(merged.to_dict()))).to_dict() == merged.to_dict()
    outlines = shapely.get_parts([shape(feature["geometry"]) for feature in to_geojson(merged)["features"]])
    assert all(outline.exterior.is_ccw for outline in outlines)


def test_untidy_maps_are_mended_aloud(caplog):
    bow_tie = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    tidy = a_map(
        (bow_tie, 1.0), (shapely.box(0, 0, 2, 2), 2), (shapely.Point(0, 0), 3), (None, 4), (RING, None)
    )
    assert (tidy.classes, tidy.volumes.tolist()) == (("1", "2"), [2, 2])
    assert "3 features" in caplog.text
    assert "overlap on 33%" in caplog.text


@pytest.mark.parametrize(
    ("data", "key", "words"),
    [
        (collection((RING, "a")), None, "Name the property .* risk, name"),
        (collection((RING, "a")), "risks", "Did you mean 'risk'"),
        (collection((RING, [1])), "risk", "Feature 0 has the class"),
        (collection((shapely.Point(0, 0), "a")), "risk", "needs polygons"),
        (mapping(RING), None, "FeatureCollection"),
        (
            {"type": "Feature", "properties": {"class": 1}, "geometry": {"type": "Polygon"}},
            None,
            "Geometry 0",
        ),
    ],
)
def test_faults_are_named(data, key, words):
    with pytest.raises(InputError, match=words):
        from_geojson(data, key)


@pytest.mark.shared
def test_states_and_time_zones_lose_no_area_and_count_none_twice(shared):
    paths = sorted((shared / "data" / "geojson").glob("*.geojson"))
    zones, states = (load_space(path, class_property="name") for path in paths)
    merged = merge(states, zones, weights="equal")
    raw = [[shape(item["geometry"]) for item in json.loads(path.read_text())["features"]] for path in paths]
    union = shapely.union_all(shapely.make_valid(raw[0] + raw[1]))
    assert merged.volumes.sum() == pytest.approx(union.area, rel=1e-10)
    assert shapely.union_all(merged.partition.shapes).area == pytest.approx(union.area, rel=1e-10)
    for source in (states, zones):
        areas = merged.volumes @ (
            merged.values[:, [merged.classes.index(name) for name in source.classes]] > 0
        )
        assert areas == pytest.approx(source.volumes @ source.values, rel=1e-9)


def in_system(name, shape=RING):
    crs = {"type": "name", "properties": {"name": name}} if isinstance(name, str) else name
    return from_geojson(collection((shape, "a")) | {"crs": crs}, "risk")


@pytest.mark.parametrize("suffix", [".json", ".geojson"])
def test_maps_in_different_coordinate_systems_are_refused_even_after_saving(tmp_path, suffix):
    rules = from_rules("IF latitude < 1.5 THEN low", {"latitude": (0, 4), "longitude": (0, 6)})
    merge(rules, in_system("urn:ogc:def:crs:EPSG::3857")).save(tmp_path / f"metres{suffix}")
    a_map((RING, "a")).save(tmp_path / f"degrees{suffix}")
    metres, degrees = (load_space(tmp_path / f"{name}{suffix}") for name in ("metres", "degrees"))
    with pytest.raises(InputError, match="EPSG:3857 and EPSG:4326"):
        merge(metres, degrees)
    with pytest.raises(InputError, match="EPSG:4326 and EPSG:3857"):
        restrict(degrees, metres)
    assert to_geojson(metres)["crs"]["properties"]["name"] == "urn:ogc:def:crs:EPSG::3857"


def test_spellings_of_one_coordinate_system_merge():
    degrees = [None, "urn:ogc:def:crs:OGC:1.3:CRS84", "EPSG:4326", "urn:ogc:def:crs:EPSG::4269"]
    assert combine([in_system(name) for name in degrees], "stream").domain.crs == "EPSG:4326"
    metres = ["epsg:3857", "urn:ogc:def:crs:EPSG:6.6:3857", {"type": "EPSG", "properties": {"code": 3857}}]
    unnamed = in_system(None, shapely.box(0, 0, 5e5, 5e6))  # These cannot be degrees.
    assert combine([unnamed, *map(in_system, metres)], "stream").domain.crs == "EPSG:3857"
    with pytest.raises(InputError, match="names no coordinate system"):
        in_system({"type": "name"})
