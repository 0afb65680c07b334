"""Spaces from JSON data: what `saving` wrote, or elements written as boxes.

Everything is checked here, because the compiled loops trust their arrays.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError, suggest
from wsnmerge.spaces.building import just_below, tree_of_boxes
from wsnmerge.spaces.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.domain import Domain
from wsnmerge.spaces.footprints import Footprints
from wsnmerge.spaces.mixture import Mixture, Operator
from wsnmerge.spaces.operators import weights_of
from wsnmerge.spaces.partition import Partition
from wsnmerge.spaces.saving import FORMAT
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights import LEAST_MASS

_HEADING = ("format", "attributes", "order", "classes", "crs")
_ARRAYS = ("cuts", "polygons", "values", "mass", "support", "footprints", "readings", "agreement")
_OTHER_MODELS = {
    "naive-bayes": "the naive Bayes model of the strategy `averages`",
    "softmax": "the linear model of the strategy `fedavg`",
    "theories": "the set of classifiers of the strategy `theory`",
}


def from_dict(spec: object) -> Space:
    if not isinstance(spec, Mapping):
        raise InputError("A space must be a JSON object, with `attributes`, `classes` and `elements`.")
    if str(spec.get("format")).startswith("wsnmerge-"):
        kind = spec["format"].removeprefix("wsnmerge-")
        raise InputError(
            f"This is {_OTHER_MODELS.get(kind, f'a model of the kind {kind!r}')}, not a decision space. It "
            "is plain JSON, and `load_results(folder).models` holds it too."
        )
    if "format_version" in spec:
        raise InputError(
            "This is a record of a study, not a decision space. Open its folder by `load_results`, or a "
            "file in that folder's `models`."
        )
    if spec.get("format", FORMAT) not in (FORMAT, str(FORMAT)):
        raise InputError(
            f"The space has the format {spec['format']!r}, and this version reads format {FORMAT}. "
            "Install a later wsnmerge."
        )
    if "mixture" in spec:
        return _mixture(_get(spec, "mixture", list))
    return _from_arrays(spec) if "cuts" in spec or "polygons" in spec else _from_boxes(spec)


def _mixture(steps: list[Any]) -> Space:
    stack: list[Space] = []
    for step in steps:
        if not isinstance(step, Mapping) or "operator" not in step:
            stack.append(_from_arrays(step))
            continue
        _only(step, "operator", "operands", "weights", "shares")
        operator, count = step["operator"], _get(step, "operands", int)
        if operator not in get_args(Operator):
            raise InputError(f"Unknown operator {operator!r}. {suggest(str(operator), get_args(Operator))}")
        if not 1 <= count <= len(stack) or (operator == "merge" and count != 2):
            raise InputError(f"A `{operator}` cannot take {count} `operands` after {len(stack)} spaces.")
        shares = _numbers(step, "shares", (count,), least=LEAST_MASS).tolist() if "shares" in step else None
        stack[-count:] = [Mixture(stack[-count:], weights_of(step.get("weights")), shares, operator)]
    if len(stack) != 1:
        raise InputError(f"The `mixture` must end in one space, not {len(stack)}.")
    return stack[0]


def _from_arrays(spec: Any) -> DecisionSpace:
    domain, classes = _heading(spec)
    _only(spec, *_HEADING, *_ARRAYS)
    count, size = len(_get(spec, "values", list)), len(domain)
    values = _shares(_numbers(spec, "values", (count, len(classes)), least=0))
    partition: Partition
    if "polygons" in spec:
        from wsnmerge.spaces.polygons import Polygons

        if size != 2 or len(_get(spec, "polygons", list)) != count:
            raise InputError("A map needs two `attributes`, and one of `polygons` for each row of `values`.")
        partition = Polygons.read(spec["polygons"])
    else:
        partition = _cuts(_get(spec, "cuts", Mapping), size, count)
    footprints = None
    if "footprints" in spec:
        prints = _get(spec, "footprints", Mapping)
        footprints = Footprints(
            _numbers(prints, "count", (count,), least=0),
            _numbers(prints, "mean", (count, size)),
            _numbers(prints, "covariance", (count, size, size)),
        )
        if np.any(np.diagonal(footprints.covariance, axis1=1, axis2=2) < 0):
            raise InputError("The `covariance` of a footprint has a negative variance.")
    mass, support = (
        _numbers(spec, key, (count,), least=0) if key in spec else None for key in ("mass", "support")
    )
    readings, agreement = (
        float(_numbers(spec, key, (), least=0)) if key in spec else None for key in ("readings", "agreement")
    )
    return DecisionSpace(domain, classes, partition, values, mass, support, footprints, readings, agreement)


def _cuts(spec: Mapping[str, Any], attributes: int, elements: int) -> CutTree:
    nodes = len(_get(spec, "axis", list))
    normals = _numbers(spec, "normals", (len(_get(spec, "normals", list)), attributes))
    axis = _indices(spec, "axis", nodes, attributes + len(normals))
    left, right = _indices(spec, "left", nodes, nodes), _indices(spec, "right", nodes, nodes)
    cuts = np.flatnonzero(axis != LEAF)
    children = np.concatenate([left[cuts], right[cuts]])
    if (
        not nodes
        or np.any(children <= np.tile(cuts, 2))
        or not np.array_equal(np.sort(children), range(1, nodes))
    ):
        raise InputError(
            "The `cuts` are no tree: each node but the first needs one parent, listed before it."
        )
    element = _indices(spec, "element", nodes, elements)
    return CutTree(axis, _numbers(spec, "threshold", (nodes,)), left, right, element, normals)


def _from_boxes(spec: Mapping[str, Any]) -> DecisionSpace:
    domain, classes = _heading(spec)
    _only(spec, *_HEADING, "elements")
    elements = _get(spec, "elements", list)
    values, corners, owners = [], [], []
    for index, element in enumerate(elements):
        try:
            boxes = _get(element, "boxes", list)
            _only(element, "boxes", "value")
            values.append(_shares(_numbers(element, "value", (len(classes),), least=0)[None])[0])
            corners += [_box(box, domain) for box in boxes]
        except InputError as error:
            raise InputError(f"Element {index}: {error.message}") from None
        owners += [index] * len(boxes)
    low, high = np.array(corners).reshape(-1, 2, len(domain)).transpose(1, 0, 2)
    owner = np.array(owners, dtype=np.int64)
    # A box is open above, except at the end of a range.
    tree = tree_of_boxes(just_below(low), np.where(high == domain.high, high, just_below(high)), owner)
    space = DecisionSpace(domain, classes, tree, np.array(values).reshape(-1, len(classes)))
    for box in range(1, len(owner)):
        meets = np.all((low[:box] < high[box]) & (low[box] < high[:box]), axis=1) & (
            owner[:box] != owner[box]
        )
        if meets.any():
            raise InputError(
                f"Elements {owner[meets.argmax()]} and {owner[box]} overlap. Make them disjoint, or write "
                "them as ordered rules for `from_rules`."
            )
    return space


def _box(box: object, domain: Domain) -> Floats:
    if not isinstance(box, Mapping):
        raise InputError("A box must give intervals by attribute, such as {'age': [0, 4]}.")
    corners = np.array([domain.low, domain.high])
    for name in box:
        column = domain.column(name)
        low, high = corners[:, column] = _numbers(box, name, (2,))
        if not domain.low[column] <= low < high <= domain.high[column]:
            raise InputError(
                f"The interval of '{name}' is {box[name]}. Write its low end first, and both within the "
                f"range {list(domain.ranges[name])}."
            )
    return corners


def _heading(spec: object) -> tuple[Domain, tuple[str, ...]]:
    ranges = _get(spec, "attributes", Mapping)
    assert isinstance(spec, Mapping)
    if "order" in spec:
        order = [str(name) for name in _get(spec, "order", list)]
        if sorted(order) != sorted(ranges):
            raise InputError("The `order` must name each of the `attributes` once.")
        ranges = {name: ranges[name] for name in order}
    classes = tuple(str(name) for name in _get(spec, "classes", list))
    if not classes or len(set(classes)) < len(classes):
        raise InputError("The `classes` must be one name or more, all different.")
    return replace(Domain.checked(ranges), crs=spec.get("crs")), classes


def _get(spec: object, key: str, kind: type) -> Any:
    if not isinstance(spec, Mapping) or key not in spec:
        raise InputError(f"`{key}` is missing.")
    if kind is list and isinstance(spec[key], tuple | np.ndarray):
        return list(spec[key])
    if not isinstance(spec[key], kind):
        wanted = {list: "a list", int: "a whole number"}.get(kind, "an object")
        raise InputError(f"`{key}` must be {wanted}.")
    return spec[key]


def _only(spec: Mapping[str, Any], *keys: str) -> None:
    for key in spec:
        if key not in keys:
            raise InputError(f"Unknown key '{key}'. {suggest(str(key), keys)}")


def _numbers(spec: object, key: str, shape: tuple[int, ...], least: float = -np.inf) -> Floats:
    given = _get(spec, key, object)
    try:
        array = np.array(given, dtype=np.float64)
        array = array if array.size else array.reshape(shape)
    except (TypeError, ValueError, OverflowError):
        array = np.array(np.nan)
    if array.shape != shape or not np.all(np.isfinite(array) & (array >= least)):
        bound = "" if least < 0 else ", none negative" if least == 0 else ", all positive"
        raise InputError(f"`{key}` must hold {' by '.join(map(str, shape)) or 1} finite numbers{bound}.")
    return array


def _indices(spec: object, key: str, count: int, end: int) -> Ints:
    array = _numbers(spec, key, (count,))
    if np.any((array < UNCOVERED) | (array >= end) | (array != np.floor(array))):
        raise InputError(f"`{key}` must hold whole numbers from -1 to {end - 1}.")
    return array.astype(np.int64)


def _shares(values: Floats) -> Floats:
    wrong = np.abs(values.sum(axis=1) - 1) > 0.011
    if wrong.any():
        raise InputError(f"The class shares {values[wrong.argmax()].tolist()} must add up to 1.")
    return values
