"""Spaces as versioned JSON data. `from_json` reads it back."""

from typing import TYPE_CHECKING, Any

import numpy as np

from wsnmerge.spaces.geometry.cut_tree import LEAF, CutTree
from wsnmerge.spaces.geometry.polygons import Polygons

if TYPE_CHECKING:
    from wsnmerge.spaces.space import DecisionSpace, Space

FORMAT = 1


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
