"""The blocks that say how a scenario is studied: `sweep`, `plan` and `learning_curves`."""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from wsnmerge.kinds import InputFile, Settings, or_say
from wsnmerge.network.field.layouts import MAX_SINKS, Point
from wsnmerge.scenario.settings.network_files import IN_DEGREES, PLACE_FORMS, Location
from wsnmerge.tables.options import TableFormat
from wsnmerge.units import Decibels, Metres, Seconds, parse_quantity, unit_in

MAX_POINTS = 10_000
MAX_REPLICATIONS = 10_000
MAX_RUNS = 1_000_000
Size = Annotated[int, Field(ge=2, le=1_000_000)]
_Place = Annotated[Point | Location, or_say(PLACE_FORMS), IN_DEGREES]
Portion = Annotated[float, Field(gt=0, le=1e9)]


class Range(Settings):
    """Evenly spaced values, in the unit of `from`. They are rounded for a key that takes whole numbers."""

    model_config = ConfigDict(serialize_by_alias=True)

    start: float | str = Field(alias="from")
    """The first value."""
    to: float | str
    """The last value."""
    count: Annotated[int, Field(ge=2, le=MAX_POINTS)] = 5
    """How many values there are, both ends included."""
    scale: Literal["linear", "log"] = "linear"
    """`linear` for equal differences, `log` for equal ratios."""

    def _ends(self) -> tuple[float, float, str]:
        if unit := unit_in(str(self.start)):
            first, last = (parse_quantity(end, unit, f"10 {unit}") for end in (self.start, self.to))
            return first, last, unit
        if isinstance(self.start, str) or isinstance(self.to, str):
            raise ValueError("Write `from` and `to` both as plain numbers, or both with a unit.")
        return self.start, self.to, ""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        first, last, _ = self._ends()
        if self.scale == "log" and min(first, last) <= 0:
            raise ValueError("A logarithmic range needs ends above zero. Write `scale: linear`, or a list.")
        return self

    def values(self, whole: bool = False) -> list[Any]:
        """The values as a scenario would write them."""
        first, last, unit = self._ends()
        inner = (np.geomspace if self.scale == "log" else np.linspace)(first, last, self.count)[1:-1]
        # Six digits of the span keep labels short and neighbours apart.
        digits = 6 + (0 if first == last else max(0, int(math.log10(abs(first / (last - first)) or 1))))
        numbers = [first, *(float(f"{number:.{digits}g}") for number in inner), last]
        plain = dict.fromkeys(round(number) if whole or number % 1 == 0 else number for number in numbers)
        return [f"{number} {unit}" if unit else number for number in plain]


def _list_or_range(value: object) -> object:
    if isinstance(value, dict):
        return Range.model_validate(value)
    if isinstance(value, Range) or (isinstance(value, list) and value):
        return value
    raise ValueError("Write a list such as [58 B, 116 B], or a range such as {from: 58 B, to: 928 B}.")


def _name_or_cells(value: object) -> object:
    return value if isinstance(value, dict) else {} if value is None else {"strategy": str(value)}


Share = Annotated[float, Field(ge=0, le=1)]


class Demands(Settings):
    """What a setting must reach, even at the bad end of its intervals. The finding names the cheapest."""

    accuracy: Share | None = None
    """The least accuracy, from 0 to 1."""
    recall: Share | None = None
    """The least recall of `data.positive`, from 0 to 1."""
    lifetime: Seconds | None = None
    """The least time to the first death."""
    event_recall: Share | None = None
    """With `alarms`, the least share of events caught, from 0 to 1."""
    detection_delay: Seconds | None = None
    """With `alarms`, the longest median delay of the events caught."""
    false_alarms_per_week: Annotated[float, Field(ge=0)] | None = None
    """With `alarms`, the most false alarms of the whole network."""


class Sweep(Settings):
    """What `sweep` and `decay` repeat and vary."""

    replications: Annotated[int, Field(ge=1, le=MAX_REPLICATIONS)] = 5
    """How many worlds each point meets. Replication k has the seed `seed` + k - 1."""
    vary: dict[str, Annotated[list[Any] | Range, BeforeValidator(_list_or_range)]] = Field(
        default_factory=dict
    )
    """Dotted keys, each with a list or a range of values. Every combination is a point."""
    demands: Demands = Field(default_factory=Demands)
    """What a setting must reach."""
    baseline: Annotated[dict[str, Any], BeforeValidator(_name_or_cells)] = Field(default_factory=dict)
    """What differences.csv compares every point with: a strategy's name, or values of `strategy` and of
    varied keys, such as {network.routing: min-hop}."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        for key in self.vary:
            if key.split(".")[0] in ("sweep", "learning_curves", "name") or key == "strategies":
                raise ValueError(f"'{key}' cannot be varied. Write a key that changes what is simulated.")
        if (points := self.count_points(self.vary)) > MAX_POINTS:
            raise ValueError(f"{points:,} points are above the limit of {MAX_POINTS:,}. Write fewer values.")
        return self

    def count_points(self, keys: Iterable[str]) -> int:
        """How many combinations some of the varied keys have."""
        listed = (self.vary[key] for key in keys)
        return math.prod(values.count if isinstance(values, Range) else len(values) for values in listed)


class Candidates(TableFormat):
    """A file of places for gateways, or a grid of them."""

    path: InputFile | None = None
    """The file, in any form that a `file` layout takes."""
    node: str | None = None
    """The column of the places' names."""
    spacing: Annotated[Metres, Field(gt=0)] | None = None
    """The distance between places, on a square grid over the nodes."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.spacing is None):
            raise ValueError("Write either a `path` or a `spacing`, such as {spacing: 100 m}.")
        return self


class Plan(Settings):
    """Where gateways could stand, and what `wsnmerge plan` demands of them."""

    candidates: Annotated[tuple[_Place, ...], Field(min_length=1)] | InputFile | Candidates
    """A list of positions, a file of them, or a grid such as `{spacing: 100 m}`."""
    cover: int = Field(1, ge=1, le=MAX_SINKS)
    """How many gateways each node must reach, both ways."""
    margin: Decibels = 10.0
    """What each of those links must have to spare, at the slowest rate that the node may use."""
    time_limit: Annotated[Seconds, Field(gt=0)] = 40.0
    """How long to search before taking the best plan so far."""


class LearningCurves(Settings):
    """Compares combining the models of several batches with pooling their rows. It needs no network."""

    sizes: tuple[Size, ...] = Field((100, 200, 400, 800), min_length=1, max_length=100)
    """The numbers of training rows to try, all batches together."""
    batches: tuple[Portion, ...] = Field((1, 1), min_length=2, max_length=1000)
    """The relative size of each batch: `[1, 2]` is a third and two thirds of the rows."""
    overlap: float = Field(0, ge=0, le=1)
    """The share of the smallest batch that every batch holds. Batches keep their sizes."""
    test_rows: int = Field(5000, ge=1, le=1_000_000)
    """The rows on which each trial is scored. A table with fewer left gives all that it has."""
    trials: int = Field(10, ge=2, le=1000)
    """How often each size is repeated on fresh rows."""

    @field_validator("sizes")
    @classmethod
    def _in_order(cls, sizes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(sizes)))
