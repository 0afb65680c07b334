"""A space as the content of a file: versioned JSON, a map or rule text, which are read back, or a picture."""

import io
import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.geometry.polygons import Polygons

if TYPE_CHECKING:
    from wsnmerge.spaces.space import DecisionSpace, Space

SUFFIXES = (".json", ".geojson", ".txt", ".png", ".pdf", ".svg")
FORMAT = 1
DEGREES = "EPSG:4326"
"""GeoJSON's own coordinate system: longitude and latitude on WGS 84."""
_PLAIN = re.compile(r"(?!(?:if|then|else|and|or|true|default|otherwise|range)$)\w+", re.IGNORECASE)


def checked_suffix(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"The name must end in one of: {', '.join(SUFFIXES)}.", path)
    return path.suffix.lower()


def file_content(space: "Space", path: Path) -> bytes:
    suffix = checked_suffix(path)
    if suffix == ".json":
        return f"{json.dumps(space.to_dict(), allow_nan=False)}\n".encode()
    if suffix == ".geojson":
        return f"{json.dumps(to_geojson(space.expand()), allow_nan=False)}\n".encode()
    if suffix == ".txt":
        return f"{space.rules()}\n".encode()
    from matplotlib.figure import Figure

    figure, picture = Figure(layout="constrained"), io.BytesIO()
    space.plot(ax=figure.subplots())
    figure.savefig(picture, format=suffix[1:], dpi=150)
    return picture.getvalue()


def heading(space: "Space") -> dict[str, Any]:
    # A list as well as the ranges by name, since some JSON tools sort keys.
    ranges = {name: list(ends) for name, ends in space.domain.ranges.items()}
    found = {"attributes": ranges, "order": list(space.attributes), "classes": list(space.classes)}
    return found if space.domain.crs is None else {**found, "crs": space.domain.crs}


def flat(space: "DecisionSpace") -> dict[str, Any]:
    saved = heading(space)
    if isinstance(tree := space.partition, CutTree):
        saved["cuts"] = _cuts(tree)
    else:
        saved["polygons"] = Polygons.of(tree, space.domain, len(space.values)).geometries()
    for name in ("values", "mass", "support", "guaranteed"):
        if (array := getattr(space, name)) is not None:
            saved[name] = array.tolist()
    for name in ("readings", "agreement"):
        if (number := getattr(space, name)) is not None:
            saved[name] = float(number)
    if space.footprints is not None:
        names = ("count", "mean", "covariance")
        saved["footprints"] = {name: getattr(space.footprints, name).tolist() for name in names}
    if space.fuzzy:
        saved["fuzzy"] = True
    if space.gaps is not None:
        saved["gaps"] = {**_cuts(space.gaps.cuts), "gap": space.gaps.gap.tolist()}
    return saved


def _cuts(tree: CutTree) -> dict[str, Any]:
    leaf = tree.axis == LEAF
    return {
        "axis": tree.axis.tolist(),
        "threshold": np.where(leaf, 0.0, tree.threshold).tolist(),
        "left": np.where(leaf, LEAF, tree.left).tolist(),
        "right": np.where(leaf, LEAF, tree.right).tolist(),
        "element": np.where(leaf, tree.element, -1).tolist(),
        "normals": tree.normals.tolist(),
    }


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


def as_rules(space: "DecisionSpace", digits: int | None) -> str:
    tree, everywhere = space.tree, np.full(len(space.domain), np.inf)
    names = [_name(name) for name in space.attributes]
    lines = [
        f"RANGE {name} FROM {_number(low, digits)} TO {_number(high, digits)}"
        for name, (low, high) in zip(names, space.domain.ranges.values(), strict=True)
    ]
    lines += ["FUZZY VALUES"] if space.fuzzy else []
    axes = names + [_sum(normal, names, digits) for normal in tree.normals]
    pieces: dict[int, list[str]] = {}
    for element, low, high in zip(
        tree.element[tree.leaves], *tree.bounds(-everywhere, everywhere), strict=True
    ):
        if element != UNCOVERED and np.all(low < high):
            conditions = [
                _condition(axes[axis], side, bound[axis], digits)
                for axis in np.flatnonzero(np.isfinite(low) | np.isfinite(high))
                for side, bound in ((">", low), ("<=", high))
                if np.isfinite(bound[axis])
            ]
            pieces.setdefault(element, []).append(" AND ".join(conditions) or "TRUE")
    for element in sorted(pieces):
        outcome = _outcome(space.values[element], space.classes, digits, space.fuzzy)
        outcome += "" if space.guaranteed is None or space.guaranteed[element] else " (CONJECTURED)"
        lines.append("IF " + "\nOR ".join(pieces[element]) + f" THEN {outcome}")
    return "\n".join(lines)


def _name(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def _number(number: float, digits: int | None) -> str:
    return repr(float(number if digits is None else f"{number:.{digits}g}")).removesuffix(".0")


def _sum(normal: Floats, names: list[str], digits: int | None) -> str:
    terms = [
        f"{_number(factor, digits)}*{name}" for factor, name in zip(normal, names, strict=True) if factor
    ]
    return " + ".join(terms)


def _condition(axis: str, side: str, threshold: float, digits: int | None) -> str:
    # A cut one float below 4 was written `x < 4`.
    above = math.nextafter(threshold, math.inf)
    if len(_number(above, None)) + 3 < len(_number(threshold, None)):
        side, threshold = {">": ">=", "<=": "<"}[side], above + 0.0
    return f"{axis} {side} {_number(threshold, digits)}"


def _outcome(value: Floats, classes: tuple[str, ...], digits: int | None, fuzzy: bool) -> str:
    present = np.flatnonzero((value != 0) | fuzzy)
    if len(present) == 1 and not fuzzy:
        return _name(classes[present[0]])
    return ", ".join(f"{_name(classes[index])}: {_number(value[index], digits)}" for index in present)
