"""Spaces from JSON data: what `to_dict` gave, or elements written as boxes.

Everything is checked here, because the compiled loops trust their arrays.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt, ValidationError

from wsnmerge.arrays import Floats, Ints
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import Settings
from wsnmerge.spaces.algebra.operators import weights_of
from wsnmerge.spaces.geometry.building import just_below, tree_of_boxes
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.geometry.flowchart import CHANCE, Flowchart
from wsnmerge.spaces.geometry.footprints import Footprints
from wsnmerge.spaces.geometry.partition import Partition
from wsnmerge.spaces.geometry.polygons import Polygons
from wsnmerge.spaces.mixture.mixture import By, Mixture, Operator
from wsnmerge.spaces.output.saving import FORMAT
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import LEAST_MASS

_OTHER_MODELS = {
    "naive-bayes": "the naive Bayes model of the strategy `averages`",
    "softmax": "the linear model of the strategy `fedavg` or of `detector: linear`",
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
    if isinstance(spec.get("mixture"), list | tuple):
        return _mixture(spec["mixture"])
    if "cuts" in spec or "polygons" in spec:
        return _Flat.read(spec).space()
    return _Boxes.read(spec).space()


def _mixture(steps: list[Any]) -> Space:
    stack: list[Space] = []
    for written in steps:
        if not isinstance(written, Mapping) or "operator" not in written:
            stack.append(_Flat.read(written).space())
            continue
        step = _Step.read(written)
        count = step.operands
        if count > len(stack) or (step.operator == "merge" and count != 2):
            raise InputError(f"A `{step.operator}` cannot take {count} `operands` after {len(stack)} spaces.")
        shares = None if step.shares is None else step.array("shares", count).tolist()
        weights = weights_of(step.weights)
        stack[-count:] = [Mixture(stack[-count:], weights, shares, step.operator, step.conjectured, step.by)]
    if len(stack) != 1:
        raise InputError(f"The `mixture` must end in one space, not {len(stack)}.")
    return stack[0]


class _Part(Settings):
    """The keys and types of one object in the data."""

    @classmethod
    def read(cls, written: object) -> Self:
        try:
            return cls.model_validate(written)
        except ValidationError as error:
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = ".".join(map(str, fault["loc"]))
        if not key:
            raise InputError(f"An object with `{'`, `'.join(cls.model_fields)}` is missing.")
        if fault["type"] == "extra_forbidden":
            raise InputError(f"Unknown key '{key}'. {suggest(key, cls.model_fields)}")
        fact = " is missing" if fault["type"] == "missing" else f": {fault['msg']}"
        raise InputError(f"`{key}`{fact}.")

    def array(self, key: str, *shape: int) -> Floats:
        with suppress(ValueError):  # Rows of different lengths.
            array = np.array(getattr(self, key), dtype=np.float64)
            if array.shape == shape or not array.size:
                return array.reshape(shape)
        raise InputError(f"`{key}` must hold {' by '.join(map(str, shape))} numbers.")


class _Heading(_Part):
    format: Any = FORMAT
    attributes: dict[Any, Any]
    order: list[str] | None = None
    classes: list[Any]
    crs: str | None = None
    fuzzy: bool = False

    def heading(self) -> tuple[Domain, tuple[str, ...]]:
        ranges = self.attributes
        if self.order is not None:
            if sorted(self.order) != sorted(ranges):
                raise InputError("The `order` must name each of the `attributes` once.")
            ranges = {name: ranges[name] for name in self.order}
        classes = tuple(map(str, self.classes))
        if not classes or len(set(classes)) < len(classes):
            raise InputError("The `classes` must be one name or more, all different.")
        return replace(Domain.checked(ranges), crs=self.crs), classes

    def shares(self, values: Floats) -> Floats:
        if self.fuzzy and np.any(values > 1.011):
            raise InputError(f"The fuzzy value {values.max():g} must be from 0 to 1.")
        wrong = np.abs(values.sum(axis=1) - 1) > 0.011
        if wrong.any() and not self.fuzzy:
            raise InputError(
                f"The class shares {values[wrong.argmax()].tolist()} must add up to 1, or be `fuzzy`."
            )
        return values


class _Flat(_Heading):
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

    def space(self) -> DecisionSpace:
        domain, classes = self.heading()
        count, size = len(self.values), len(domain)
        values = self.shares(self.array("values", count, len(classes)))
        partition: Partition
        if self.polygons is not None:
            if size != 2 or len(self.polygons) != count:
                raise InputError(
                    "A map needs two `attributes`, and one of `polygons` for each row of `values`."
                )
            partition = Polygons.read(self.polygons)
        else:
            partition = _Cuts.read(self.cuts).tree(size, count)
        prints = None if self.footprints is None else _Footprints.read(self.footprints).prints(size, count)
        mass = None if self.mass is None else self.array("mass", count)
        support = None if self.support is None else self.array("support", count)
        tags = None if self.guaranteed is None else self.array("guaranteed", count) > 0
        gaps = None if self.gaps is None else _Gaps.read(self.gaps).chart(size, count)
        space = DecisionSpace(domain, classes, partition, values, mass, support, prints, self.readings)
        return replace(space, agreement=self.agreement, guaranteed=tags, fuzzy=self.fuzzy, gaps=gaps)


class _Cuts(_Part):
    axis: list[float]
    threshold: list[float]
    left: list[float]
    right: list[float]
    element: list[float]
    normals: list[list[float]]

    def _indices(self, key: str, end: int, least: int = UNCOVERED) -> Ints:
        array = self.array(key, len(self.axis))
        if np.any((array < least) | (array >= end) | (array != np.floor(array))):
            raise InputError(f"`{key}` must hold whole numbers from {least} to {end - 1}.")
        return array.astype(np.int64)

    def _nodes(self, attributes: int, elements: int, least_axis: int) -> CutTree:
        nodes, normals = len(self.axis), self.array("normals", len(self.normals), attributes)
        axis = self._indices("axis", attributes + len(normals), least_axis)
        left, right = self._indices("left", nodes), self._indices("right", nodes)
        element = self._indices("element", elements)
        return CutTree(axis, self.array("threshold", nodes), left, right, element, normals)

    def tree(self, attributes: int, elements: int) -> CutTree:
        tree = self._nodes(attributes, elements, LEAF)
        cuts = np.flatnonzero(tree.axis != LEAF)
        children = np.concatenate([tree.left[cuts], tree.right[cuts]])
        has_parents = np.array_equal(np.sort(children), range(1, len(self.axis)))
        if not self.axis or not has_parents or np.any(children <= np.tile(cuts, 2)):
            raise InputError(
                "The `cuts` are no tree: each node but the first needs one parent, listed before it."
            )
        return tree


class _Gaps(_Cuts):
    gap: list[float]

    def chart(self, attributes: int, elements: int) -> Flowchart:
        nodes = len(self.axis)
        cuts, gap = self._nodes(attributes, elements, CHANCE), self._indices("gap", nodes)
        forward = (cuts.axis == LEAF) | (np.min([cuts.left, cuts.right, gap], axis=0) > np.arange(nodes))
        if not nodes or not forward.all() or np.any(np.abs(cuts.threshold[cuts.axis == CHANCE] - 0.5) > 0.5):
            raise InputError("In `gaps`, each node must lead to later ones, and a share must be from 0 to 1.")
        return Flowchart(cuts, gap)


class _Footprints(_Part):
    count: list[NonNegativeFloat]
    mean: list[list[float]]
    covariance: list[list[list[float]]]

    def prints(self, attributes: int, elements: int) -> Footprints:
        covariance = self.array("covariance", elements, attributes, attributes)
        if np.any(np.diagonal(covariance, axis1=1, axis2=2) < 0):
            raise InputError("The `covariance` of a footprint has a negative variance.")
        return Footprints(self.array("count", elements), self.array("mean", elements, attributes), covariance)


class _Step(_Part):
    operator: Operator
    operands: PositiveInt
    weights: Any
    shares: list[Annotated[float, Field(ge=LEAST_MASS)]] | None = None
    conjectured: float = Field(default=1.0, ge=0, le=1)
    by: By = "mean"


class _Element(_Part):
    boxes: list[dict[Any, tuple[float, float]]]
    value: list[NonNegativeFloat]
    guaranteed: bool = True


class _Boxes(_Heading):
    elements: list[Any]

    def space(self) -> DecisionSpace:
        domain, classes = self.heading()
        values, corners, owners, tags = [], [], [], []
        for index, written in enumerate(self.elements):
            try:
                element = _Element.read(written)
                values.append(self.shares(element.array("value", len(classes))[None])[0])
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
        space = DecisionSpace(domain, classes, tree, np.reshape(values, (-1, len(classes))), fuzzy=self.fuzzy)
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
