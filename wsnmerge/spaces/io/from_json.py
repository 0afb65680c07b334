"""Spaces from JSON data: what `to_dict` gave, or elements written as boxes.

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
from wsnmerge.spaces.geometry.flowchart import CHANCE, Flowchart
from wsnmerge.spaces.geometry.partition import Partition
from wsnmerge.spaces.geometry.polygons import Polygons
from wsnmerge.spaces.mixture.base import By, Operator
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.output.saving import FORMAT
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import LEAST_MASS

Checked = TypeVar("Checked", bound=Settings)
_OTHER_MODELS = {
    "naive-bayes": "the naive Bayes model of the strategy `averages`",
    "softmax": "the linear model of the strategy `fedavg` or of `detector: linear`",
    "theories": "the set of classifiers of the strategy `theory`",
}


class SavedHeading(Settings):
    format: Any = FORMAT
    attributes: dict[Any, Any]
    order: list[str] | None = None
    classes: list[Any]
    crs: str | None = None
    fuzzy: bool = False


class SavedFlat(SavedHeading):
    cuts: Any = None
    polygons: list[Any] | None = None
    values: list[list[NonNegativeFloat]]
    mass: list[NonNegativeFloat] | None = None
    support: list[NonNegativeFloat] | None = None
    footprints: Any = None
    readings: NonNegativeFloat | None = None
    agreement: NonNegativeFloat | None = None
    guaranteed: list[bool] | None = None
    gaps: Any = None


class SavedCuts(Settings):
    axis: list[float]
    threshold: list[float]
    left: list[float]
    right: list[float]
    element: list[float]
    normals: list[list[float]]


class SavedGaps(SavedCuts):
    gap: list[float]


class SavedFootprints(Settings):
    count: list[NonNegativeFloat]
    mean: list[list[float]]
    covariance: list[list[list[float]]]


class SavedStep(Settings):
    operator: Operator
    operands: PositiveInt
    weights: Any
    shares: list[Annotated[float, Field(ge=LEAST_MASS)]] | None = None
    conjectured: float = Field(default=1.0, ge=0, le=1)
    by: By = "mean"


class SavedBoxes(SavedHeading):
    elements: list[Any]


class SavedElement(Settings):
    boxes: list[dict[Any, tuple[float, float]]]
    value: list[NonNegativeFloat]
    guaranteed: bool = True


def checked(model: type[Checked], written: object) -> Checked:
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


def array_of(spec: Settings, key: str, *shape: int) -> Floats:
    with suppress(ValueError):  # Rows of different lengths.
        array = np.array(getattr(spec, key), dtype=np.float64)
        if array.shape == shape or not array.size:
            return array.reshape(shape)
    raise InputError(f"`{key}` must hold {' by '.join(map(str, shape))} numbers.")


def indices_of(spec: SavedCuts, key: str, count: int, end: int, least: int = UNCOVERED) -> Ints:
    array = array_of(spec, key, count)
    if np.any((array < least) | (array >= end) | (array != np.floor(array))):
        raise InputError(f"`{key}` must hold whole numbers from {least} to {end - 1}.")
    return array.astype(np.int64)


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
        return _from_arrays(checked(SavedFlat, spec))
    return _from_boxes(checked(SavedBoxes, spec))


def _mixture(steps: list[Any]) -> Space:
    stack: list[Space] = []
    for written in steps:
        if not isinstance(written, Mapping) or "operator" not in written:
            stack.append(_from_arrays(checked(SavedFlat, written)))
            continue
        step = checked(SavedStep, written)
        count = step.operands
        if count > len(stack) or (step.operator == "merge" and count != 2):
            raise InputError(f"A `{step.operator}` cannot take {count} `operands` after {len(stack)} spaces.")
        shares = None if step.shares is None else array_of(step, "shares", count).tolist()
        weights = weights_of(step.weights)
        stack[-count:] = [Mixture(stack[-count:], weights, shares, step.operator, step.conjectured, step.by)]
    if len(stack) != 1:
        raise InputError(f"The `mixture` must end in one space, not {len(stack)}.")
    return stack[0]


def _from_arrays(spec: SavedFlat) -> DecisionSpace:
    domain, classes = _heading(spec)
    count, size = len(spec.values), len(domain)
    values = _shares(array_of(spec, "values", count, len(classes)), spec.fuzzy)
    partition: Partition
    if spec.polygons is not None:
        if size != 2 or len(spec.polygons) != count:
            raise InputError("A map needs two `attributes`, and one of `polygons` for each row of `values`.")
        partition = Polygons.read(spec.polygons)
    else:
        partition = _tree(checked(SavedCuts, spec.cuts), size, count)
    footprints = None
    if spec.footprints is not None:
        prints = checked(SavedFootprints, spec.footprints)
        shapes = {"count": (count,), "mean": (count, size), "covariance": (count, size, size)}
        footprints = Footprints(*(array_of(prints, key, *shape) for key, shape in shapes.items()))
        if np.any(np.diagonal(footprints.covariance, axis1=1, axis2=2) < 0):
            raise InputError("The `covariance` of a footprint has a negative variance.")
    mass = None if spec.mass is None else array_of(spec, "mass", count)
    support = None if spec.support is None else array_of(spec, "support", count)
    tags = None if spec.guaranteed is None else array_of(spec, "guaranteed", count) > 0
    gaps = None if spec.gaps is None else _flowchart(checked(SavedGaps, spec.gaps), size, count)
    space = DecisionSpace(domain, classes, partition, values, mass, support, footprints, spec.readings)
    return replace(space, agreement=spec.agreement, guaranteed=tags, fuzzy=spec.fuzzy, gaps=gaps)


def _cuts(spec: SavedCuts, attributes: int, elements: int, least_axis: int = LEAF) -> CutTree:
    nodes = len(spec.axis)
    normals = array_of(spec, "normals", len(spec.normals), attributes)
    axis = indices_of(spec, "axis", nodes, attributes + len(normals), least_axis)
    left, right = indices_of(spec, "left", nodes, nodes), indices_of(spec, "right", nodes, nodes)
    element = indices_of(spec, "element", nodes, elements)
    return CutTree(axis, array_of(spec, "threshold", nodes), left, right, element, normals)


def _tree(spec: SavedCuts, attributes: int, elements: int) -> CutTree:
    tree = _cuts(spec, attributes, elements)
    cuts = np.flatnonzero(tree.axis != LEAF)
    children = np.concatenate([tree.left[cuts], tree.right[cuts]])
    if (
        not spec.axis
        or np.any(children <= np.tile(cuts, 2))
        or not np.array_equal(np.sort(children), range(1, len(spec.axis)))
    ):
        raise InputError(
            "The `cuts` are no tree: each node but the first needs one parent, listed before it."
        )
    return tree


def _flowchart(spec: SavedGaps, attributes: int, elements: int) -> Flowchart:
    nodes = len(spec.axis)
    cuts, gap = _cuts(spec, attributes, elements, CHANCE), indices_of(spec, "gap", nodes, nodes)
    forward = (cuts.axis == LEAF) | (np.min([cuts.left, cuts.right, gap], axis=0) > np.arange(nodes))
    if not nodes or not forward.all() or np.any(np.abs(cuts.threshold[cuts.axis == CHANCE] - 0.5) > 0.5):
        raise InputError("In `gaps`, each node must lead to later ones, and a share must be from 0 to 1.")
    return Flowchart(cuts, gap)


def _from_boxes(spec: SavedBoxes) -> DecisionSpace:
    domain, classes = _heading(spec)
    values, corners, owners, tags = [], [], [], []
    for index, written in enumerate(spec.elements):
        try:
            element = checked(SavedElement, written)
            values.append(_shares(array_of(element, "value", len(classes))[None], spec.fuzzy)[0])
            corners += [_box(box, domain) for box in element.boxes]
        except InputError as error:
            raise InputError(f"Element {index}: {error.message}") from None
        owners += [index] * len(element.boxes)
        tags.append(element.guaranteed)
    low, high = np.array(corners).reshape(-1, 2, len(domain)).transpose(1, 0, 2)
    owner = np.array(owners, dtype=np.int64)
    for box in range(1, len(owner)):
        meets = np.all((low[:box] < high[box]) & (low[box] < high[:box]), axis=1)
        if len(others := owner[:box][meets & (owner[:box] != owner[box])]):
            raise InputError(
                f"Elements {others[0]} and {owner[box]} overlap. Make them disjoint, or write them as "
                "ordered rules for `from_rules`."
            )
    # A box is open above, except at the end of a range.
    tree = tree_of_boxes(just_below(low), np.where(high == domain.high, high, just_below(high)), owner)
    space = DecisionSpace(domain, classes, tree, np.reshape(values, (-1, len(classes))), fuzzy=spec.fuzzy)
    return space if all(tags) else replace(space, guaranteed=np.array(tags))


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


def _heading(spec: SavedHeading) -> tuple[Domain, tuple[str, ...]]:
    ranges = spec.attributes
    if spec.order is not None:
        if sorted(spec.order) != sorted(ranges):
            raise InputError("The `order` must name each of the `attributes` once.")
        ranges = {name: ranges[name] for name in spec.order}
    classes = tuple(map(str, spec.classes))
    if not classes or len(set(classes)) < len(classes):
        raise InputError("The `classes` must be one name or more, all different.")
    return replace(Domain.checked(ranges), crs=spec.crs), classes


def _shares(values: Floats, fuzzy: bool) -> Floats:
    if fuzzy and np.any(values > 1.011):
        raise InputError(f"The fuzzy value {values.max():g} must be from 0 to 1.")
    wrong = np.abs(values.sum(axis=1) - 1) > 0.011
    if wrong.any() and not fuzzy:
        raise InputError(
            f"The class shares {values[wrong.argmax()].tolist()} must add up to 1, or be `fuzzy`."
        )
    return values
