"""Spaces as versioned JSON data. `from_json` reads it back."""

from typing import Any

import numpy as np

from wsnmerge.spaces.geometry.cut_tree import LEAF, CutTree
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace, Space

FORMAT = 1


def to_dict(space: Space) -> dict[str, Any]:
    if not isinstance(space, Mixture):
        return {"format": FORMAT, **_flat(space.expand())}
    # A list in postfix order, not a nest: JSON readers refuse the depth of a long history.
    steps = [_step(part) if isinstance(part, Mixture) else _flat(part.expand()) for part in space.walk()]
    return {"format": FORMAT, **_heading(space), "mixture": steps}


def _heading(space: Space) -> dict[str, Any]:
    # A list as well as the ranges by name, since some JSON tools sort keys.
    ranges = {name: list(ends) for name, ends in space.domain.ranges.items()}
    heading = {"attributes": ranges, "order": list(space.attributes), "classes": list(space.classes)}
    return heading if space.domain.crs is None else {**heading, "crs": space.domain.crs}


def _step(mixture: Mixture) -> dict[str, Any]:
    step: dict[str, Any] = {
        "operator": mixture.operator,
        "operands": len(mixture.operands),
        "weights": mixture.weights.dump(),
    }
    if mixture.conjectured != 1:
        step["conjectured"] = mixture.conjectured
    if mixture.by != "mean":
        step["by"] = mixture.by
    return step if mixture.shares is None else {**step, "shares": list(mixture.shares)}


def _flat(space: DecisionSpace) -> dict[str, Any]:
    saved = _heading(space)
    if isinstance(tree := space.partition, CutTree):
        saved["cuts"] = _cuts(tree)
    else:
        from wsnmerge.spaces.geometry.polygons import Polygons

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
