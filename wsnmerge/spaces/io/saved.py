"""The keys and types of a saved space, and the checks of its arrays."""

from contextlib import suppress
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt, ValidationError

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import Settings
from wsnmerge.spaces.geometry.cut_tree import UNCOVERED
from wsnmerge.spaces.mixture.base import By, Operator
from wsnmerge.spaces.output.to_json import FORMAT
from wsnmerge.spaces.weights.base import LEAST_MASS

Checked = TypeVar("Checked", bound=Settings)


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
