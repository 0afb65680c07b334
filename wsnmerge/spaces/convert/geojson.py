"""Maps as spaces, from GeoJSON."""

import logging
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
import shapely

from wsnmerge.domain import Domain
from wsnmerge.errors import InputError, suggest
from wsnmerge.spaces.geometry.polygons import Polygons
from wsnmerge.spaces.output.saving import DEGREES
from wsnmerge.spaces.space import DecisionSpace

_log = logging.getLogger("wsnmerge")

_OWN_PROPERTIES = ("shares", "class")
_ALSO_DEGREES = ("EPSG:4269", "EPSG:4258", "EPSG:4283")
"""NAD83, ETRS89 and GDA94, which lie within about 2 m of it."""


def from_geojson(
    data: Any,
    class_property: str | Sequence[str] | None = None,
    attributes: Sequence[str] | None = None,
    *,
    fuzzy: bool = False,
) -> DecisionSpace:
    """A map with an element for each feature, from parsed GeoJSON or anything with `__geo_interface__`.

    `class_property` holds a feature's class, or an object of class shares; of several, the first that the map
    has counts. `attributes` name the two coordinates, by default `longitude` and `latitude`. Shares that
    are `fuzzy` stay as written. A feature whose property `guaranteed` is false is conjectured.
    """
    data = getattr(data, "__geo_interface__", data)
    kind = data.get("type") if isinstance(data, Mapping) else None
    features = data.get("features") if kind == "FeatureCollection" else [data] if kind == "Feature" else None
    if not isinstance(features, list | tuple) or not all(
        isinstance(feature, Mapping) and isinstance(feature.get("properties") or {}, Mapping)
        for feature in features
    ):
        raise InputError(
            "A map must be a GeoJSON FeatureCollection or Feature. For a file, use `load_space`."
        )
    names = attributes or data.get("wsnmerge_attributes") or ("longitude", "latitude")
    if not isinstance(names, list | tuple) or len(names) != 2 or str(names[0]) == str(names[1]):
        raise InputError(f"A map needs two different attributes, not {names!r}.")

    properties = [feature.get("properties") or {} for feature in features]
    key = _chosen_property(properties, class_property)
    fuzzy = fuzzy or data.get("wsnmerge_fuzzy") is True
    shares = [_shares(own.get(key), index, fuzzy) for index, own in enumerate(properties)]
    nothing = {"type": "MultiPolygon", "coordinates": []}
    read = Polygons.read([feature.get("geometry") or nothing for feature in features])
    usable = np.array([bool(share) for share in shares]) & (shapely.area(read.shapes) > 0)
    if not usable.any():
        raise InputError(f"No feature has both an area and a '{key}'. A map needs polygons.")
    if not usable.all():
        _log.warning(f"{(~usable).sum()} features of the map have no area or no '{key}', and are left out.")
    polygons = Polygons(read.shapes[usable]).disjoint()
    overlap = 1 - shapely.area(polygons.shapes).sum() / shapely.area(read.shapes[usable]).sum()
    if overlap > 1e-9:
        _log.warning(f"Features overlap on {100 * overlap:.2g}% of the map's area. The earlier one keeps it.")

    shares = [shares[index] for index in np.flatnonzero(usable)]
    classes = tuple(sorted({name for share in shares for name in share}))
    values = np.array([[share.get(name, 0.0) for name in classes] for share in shares])
    low, high = shapely.total_bounds(polygons.shapes).reshape(2, 2)
    crs = _system(data["crs"]) if data.get("crs") else None
    if crs is None and "wsnmerge_attributes" not in data and np.all(np.abs([low, high]) <= (360, 90)):
        crs = DEGREES
    domain = Domain((str(names[0]), str(names[1])), low, high, crs)
    tags = np.array([key == "guaranteed" or own.get("guaranteed") is not False for own in properties])[usable]
    return DecisionSpace(
        domain, classes, polygons, values, guaranteed=None if tags.all() else tags, fuzzy=fuzzy
    )


def _system(crs: object) -> str:
    """One name for each coordinate system, from the `crs` member that GeoJSON had until 2016."""
    match crs:
        case str(name) | {"properties": {"name": str(name)} | {"href": str(name)}}:
            pass
        case {"properties": {"code": code}}:
            name = f"EPSG:{code}"
        case _:
            raise InputError("The map's `crs` names no coordinate system. Remove it, or write 'EPSG:3857'.")
    if numbered := re.search(r"EPSG\b.*?(\d+)$", name, re.IGNORECASE):
        name = f"EPSG:{numbered[1]}"
    return DEGREES if name in _ALSO_DEGREES or name.endswith("CRS84") else name


def _chosen_property(properties: list[Mapping[str, Any]], wanted: str | Sequence[str] | None) -> str:
    present = list(dict.fromkeys(str(key) for own in properties for key in own))
    asked = [wanted] if isinstance(wanted, str) else list(wanted or ())
    # A map that we wrote may be merged with foreign ones, whose property it lacks.
    for key in [*asked, *_OWN_PROPERTIES[: 1 if asked else 2]]:
        if key in present:
            return key
    if not present:
        raise InputError("The map has no feature with properties. Give each feature a `class`.")
    if asked:
        raise InputError(f"The map has no property '{asked[0]}'. {suggest(asked[0], present)}")
    if len(present) == 1:
        return present[0]
    raise InputError(
        f"Name the property that holds the map's class (--class-property). {suggest('', present)}"
    )


def _shares(value: object, index: int, fuzzy: bool) -> dict[str, float]:
    if value is None or value != value:
        return {}
    if isinstance(value, str | Real):
        name = normalize("NFC", value.strip()) if isinstance(value, str) else str(value).removesuffix(".0")
        return {name: 1.0} if name else {}
    if isinstance(value, Mapping) and all(
        isinstance(share, int | float) and 0 <= share < 1e300 for share in value.values()
    ):
        if fuzzy and max(value.values(), default=0) > 1 + 1e-9:
            raise InputError(f"Feature {index} has the fuzzy value {value!r}. Write degrees from 0 to 1.")
        total = 1 if fuzzy else sum(value.values())
        return {str(name): share / total for name, share in value.items()} if total else {}
    raise InputError(f"Feature {index} has the class {value!r}. Write a name, a number or shares by class.")
