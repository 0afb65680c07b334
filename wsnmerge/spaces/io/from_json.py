"""Spaces from JSON data: what `saving` wrote, or elements written as boxes.

Everything is checked here, because the compiled loops trust their arrays.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt, ValidationError

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import Settings
from wsnmerge.spaces.algebra.operators import weights_of
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.core.footprints import Footprints
from wsnmerge.spaces.geometry.building import just_below, tree_of_boxes
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.geometry.partition import Partition
from wsnmerge.spaces.io.to_json import FORMAT
from wsnmerge.spaces.mixture.base import Operator
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import LEAST_MASS

Checked = TypeVar("Checked", bound=Settings)

_OTHER_MODELS = {
    "naive-bayes": "the naive Bayes model of the strategy `averages`",
    "softmax": "the linear model of the strategy `fedavg`",
    "theories": "the set of classifiers of the strategy `theory`",
}


class _Heading(Settings):
    format: Any = FORMAT
    attributes: dict[Any, Any]
    order: list[str] | None = None
    classes: list[Any]
    crs: str | None = None


class _Flat(_Heading):
    cuts: Any = None
    polygons: list[Any] | None = None
    values: list[list[NonNegativeFloat]]
    mass: list[NonNegativeFloat] | None = None
    support: list[NonNegativeFloat] | None = None
    footprints: Any = None
    readings: NonNegativeFloat | None = None
    agreement: NonNegativeFloat | None = None


class _Cuts(Settings):
    axis: list[float]
    threshold: list[float]
    left: list[float]
    right: list[float]
    element: list[float]
    normals: list[list[float]]


class _Footprints(Settings):
    count: list[NonNegativeFloat]
    mean: list[list[float]]
    covariance: list[list[list[float]]]


class _Step(Settings):
    operator: Operator
    operands: PositiveInt
    weights: Any
    shares: list[Annotated[float, Field(ge=LEAST_MASS)]] | None = None


class _Boxes(_Heading):
    elements: list[Any]


class _Element(Settings):
    boxes: list[dict[Any, tuple[float, float]]]
    value: list[NonNegativeFloat]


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
    if isinstance(spec.get("mixture"), list | tuple):
        return _mixture(spec["mixture"])
    if "cuts" in spec or "polygons" in spec:
        return _from_arrays(_checked(_Flat, spec))
    return _from_boxes(_checked(_Boxes, spec))


def _mixture(steps: list[Any]) -> Space:
    stack: list[Space] = []
    for written in steps:
        if not isinstance(written, Mapping) or "operator" not in written:
            stack.append(_from_arrays(_checked(_Flat, written)))
            continue
        step = _checked(_Step, written)
        count = step.operands
        if count > len(stack) or (step.operator == "merge" and count != 2):
            raise InputError(f"A `{step.operator}` cannot take {count} `operands` after {len(stack)} spaces.")
        shares = None if step.shares is None else _array(step, "shares", count).tolist()
        stack[-count:] = [Mixture(stack[-count:], weights_of(step.weights), shares, step.operator)]
    if len(stack) != 1:
        raise InputError(f"The `mixture` must end in one space, not {len(stack)}.")
    return stack[0]


def _from_arrays(spec: _Flat) -> DecisionSpace:
    domain, classes = _heading(spec)
    count, size = len(spec.values), len(domain)
    values = _shares(_array(spec, "values", count, len(classes)))
    partition: Partition
    if spec.polygons is not None:
        from wsnmerge.spaces.geometry.polygons import Polygons

        if size != 2 or len(spec.polygons) != count:
            raise InputError("A map needs two `attributes`, and one of `polygons` for each row of `values`.")
        partition = Polygons.read(spec.polygons)
    else:
        partition = _cuts(_checked(_Cuts, spec.cuts), size, count)
    footprints = None
    if spec.footprints is not None:
        prints = _checked(_Footprints, spec.footprints)
        shapes = {"count": (count,), "mean": (count, size), "covariance": (count, size, size)}
        footprints = Footprints(*(_array(prints, key, *shape) for key, shape in shapes.items()))
        if np.any(np.diagonal(footprints.covariance, axis1=1, axis2=2) < 0):
            raise InputError("The `covariance` of a footprint has a negative variance.")
    mass = None if spec.mass is None else _array(spec, "mass", count)
    support = None if spec.support is None else _array(spec, "support", count)
    return DecisionSpace(
        domain, classes, partition, values, mass, support, footprints, spec.readings, spec.agreement
    )


def _cuts(spec: _Cuts, attributes: int, elements: int) -> CutTree:
    nodes = len(spec.axis)
    normals = _array(spec, "normals", len(spec.normals), attributes)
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
    return CutTree(axis, _array(spec, "threshold", nodes), left, right, element, normals)


def _from_boxes(spec: _Boxes) -> DecisionSpace:
    domain, classes = _heading(spec)
    values, corners, owners = [], [], []
    for index, written in enumerate(spec.elements):
        try:
            element = _checked(_Element, written)
            values.append(_shares(_array(element, "value", len(classes))[None])[0])
            corners += [_box(box, domain) for box in element.boxes]
        except InputError as error:
            raise InputError(f"Element {index}: {error.message}") from None
        owners += [index] * len(element.boxes)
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


def _box(box: Mapping[str, tuple[float, float]], domain: Domain) -> Floats:
    corners = np.array([domain.low, domain.high])
    for name, (low, high) in box.items():
        column = domain.column(name)
        corners[:, column] = low, high
        if not domain.low[column] <= low < high <= domain.high[column]:
            raise InputError(
                f"The interval of '{name}' is {[low, high]}. Write its low end first, and both within the "
                f"range {list(domain.ranges[name])}."
            )
    return corners


def _heading(spec: _Heading) -> tuple[Domain, tuple[str, ...]]:
    ranges = spec.attributes
    if spec.order is not None:
        if sorted(spec.order) != sorted(ranges):
            raise InputError("The `order` must name each of the `attributes` once.")
        ranges = {name: ranges[name] for name in spec.order}
    classes = tuple(map(str, spec.classes))
    if not classes or len(set(classes)) < len(classes):
        raise InputError("The `classes` must be one name or more, all different.")
    return replace(Domain.checked(ranges), crs=spec.crs), classes


def _checked(model: type[Checked], written: object) -> Checked:
    try:
        return model.model_validate(written)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(map(str, fault["loc"]))
    if not key:
        raise InputError(f"An object with `{'`, `'.join(model.model_fields)}` is missing.")
    if fault["type"] == "extra_forbidden":
        raise InputError(f"Unknown key '{key}'. {suggest(key, model.model_fields)}")
    raise InputError(f"`{key}` is missing." if fault["type"] == "missing" else f"`{key}`: {fault['msg']}.")


def _array(spec: Settings, key: str, *shape: int) -> Floats:
    with suppress(ValueError):  # Rows of different lengths.
        array = np.array(getattr(spec, key), dtype=np.float64)
        if array.shape == shape or not array.size:
            return array.reshape(shape)
    raise InputError(f"`{key}` must hold {' by '.join(map(str, shape))} numbers.")


def _indices(spec: _Cuts, key: str, count: int, end: int) -> Ints:
    array = _array(spec, key, count)
    if np.any((array < UNCOVERED) | (array >= end) | (array != np.floor(array))):
        raise InputError(f"`{key}` must hold whole numbers from -1 to {end - 1}.")
    return array.astype(np.int64)


def _shares(values: Floats) -> Floats:
    wrong = np.abs(values.sum(axis=1) - 1) > 0.011
    if wrong.any():
        raise InputError(f"The class shares {values[wrong.argmax()].tolist()} must add up to 1.")
    return values
