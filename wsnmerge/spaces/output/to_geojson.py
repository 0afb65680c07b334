"""A decision space of two attributes as a map."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from wsnmerge.spaces.geometry.polygons import Polygons

if TYPE_CHECKING:
    from wsnmerge.spaces.space import DecisionSpace

DEGREES = "EPSG:4326"
"""GeoJSON's own coordinate system: longitude and latitude on WGS 84."""


def to_geojson(space: "DecisionSpace") -> dict[str, Any]:
    """A feature for each element, with its likeliest `class` and its `shares`."""
    polygons = Polygons.of(space.partition, space.domain, len(space.values))
    geometries = Polygons(shapely.orient_polygons(polygons.shapes)).geometries()
    features = []
    for value, sure, geometry in zip(space.values, space.tags, geometries, strict=True):
        shares = {space.classes[i]: float(value[i]) for i in np.flatnonzero((value != 0) | space.fuzzy)}
        properties: dict[str, Any] = {"class": space.classes[value.argmax()], "shares": shares}
        if space.tagged:
            properties["guaranteed"] = bool(sure)
        if geometry["coordinates"]:
            features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    collection: dict[str, Any] = {"type": "FeatureCollection", "wsnmerge_attributes": list(space.attributes)}
    if space.fuzzy:
        collection["wsnmerge_fuzzy"] = True
    if crs := space.domain.crs:
        name = "urn:ogc:def:crs:OGC:1.3:CRS84" if crs == DEGREES else crs
        name = re.sub("^EPSG:", "urn:ogc:def:crs:EPSG::", name)
        collection["crs"] = {"type": "name", "properties": {"name": name}}
    return {**collection, "features": features}
