"""The settings of readings from a table."""

import os
import re
from contextlib import suppress
from datetime import UTC, timedelta, timezone, tzinfo
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from wsnmerge.conditions import read_alternatives
from wsnmerge.data.series import Derived, Span, Spells
from wsnmerge.data.table.plans import Deal, Split
from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import OrNone, Settings, or_say
from wsnmerge.tables.files import find_files
from wsnmerge.tables.names import key
from wsnmerge.tables.options import Name, Names, TableFormat
from wsnmerge.units import Seconds

MAX_CLASSES = 255


def _existing_files(path: Path, info: ValidationInfo) -> Path:
    # `os.path`, since `Path` raises on an unknown ~user and on a name that is too long.
    found = (Path((info.context or {}).get("folder", ".")) / os.path.expanduser(path)).absolute()  # noqa: PTH111
    with suppress(InputError):
        if os.path.isfile(find_files(found)[0]):  # noqa: PTH113
            return found
    lack = "table in" if os.path.isdir(found) else "file"  # noqa: PTH112
    raise ValueError(f"There is no {lack} {found}. Write a path relative to the scenario file.")


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names or len({key(name) for name in names}) < len(names):
        raise ValueError("Write one name or more, each of them once.")
    return names


def _range_or_values(items: tuple[float | str, ...]) -> tuple[float | str, ...]:
    if len(items) == 2 and not isinstance(items[0], str) and not isinstance(items[1], str):
        if not -1e37 < items[0] < items[1] < 1e37:
            raise ValueError("Write [low, high], with low below high.")
        return items
    return _distinct(tuple(item if isinstance(item, str) else f"{item:.15g}" for item in items))


Tables = Annotated[Path, AfterValidator(_existing_files)]
DistinctNames = Annotated[Names, AfterValidator(_distinct)]
Columns = Annotated[Names, Field(min_length=1)]
"""Unlike classes, two columns may differ in case alone, as MM and mm do."""
_Count = Annotated[int, Field(strict=True, gt=0, le=10**9)]
_Bound = Annotated[float | str, BeforeValidator(lambda item: str(item) if isinstance(item, bool) else item)]
Range = Annotated[tuple[_Bound, ...], AfterValidator(_range_or_values)]


class Label(Settings):
    """Where a row's class comes from. A column's name alone means its values."""

    column: str
    """The column that holds the class, or the number that is put into bins."""
    bins: Annotated[tuple[float, ...], Field(max_length=MAX_CLASSES - 1)] = ()
    """Rising edges. A value on an edge belongs to the bin above it."""
    names: Names = ()
    """A class name for each bin, lowest first."""
    ahead: Annotated[Seconds, Field(gt=0)] | None = None
    """Takes the class from the same node's reading this much later."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"column": value} if isinstance(value, str | int) else value

    @model_validator(mode="after")
    def _check_bins(self) -> Self:
        if any(low >= high for low, high in pairwise(self.bins)):
            raise ValueError("The `bins` must rise. Write, for example, [10, 200].")
        if self.names and (not self.bins or len(_distinct(self.names)) != len(self.bins) + 1):
            raise ValueError("`names` needs `bins`, and one name more than there are edges.")
        return self

    def bin_names(self) -> tuple[str, ...]:
        edges = [f"{edge:.15g}" for edge in self.bins]
        between = (f"{low} to {high}" for low, high in pairwise(edges))
        return self.names or (f"below {edges[0]}", *between, f"from {edges[-1]}")


def time_zone(name: str) -> tzinfo:
    """A zone by its name in the tz database, or by its offset."""
    if offset := re.fullmatch(r"(?:utc|gmt)?(?: ?([-+])(1[0-4]|0?\d):?([0-5]\d)?)?", name.lower()):
        ahead = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
        # Unlike plain UTC, UTC+0 says where the site is.
        return timezone(-ahead if offset[1] == "-" else ahead, name) if offset[1] else UTC
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        close = suggest(name, sorted(available_timezones()))
        advice = close if close.startswith("Did") else "Write, for example, Europe/Berlin or UTC+1."
        raise ValueError(f"Unknown zone '{name}'. {advice}") from None


class Shaping(TableFormat):
    """How the rows of an export become readings."""

    shape: Literal["long", "wide", "tidy"] | None = None
    """`long` has a row for each quantity, `wide` a column for each node, `tidy` a row for each reading."""
    quantity: Name | None = None
    """In a long table, the column that names the quantities. In a wide one of one quantity, its name."""
    value: Name | None = None
    """In a long table, the column of values."""
    within: Seconds | None = None
    """In a long table, how far apart the rows of one reading may be; by default, a minute at most."""
    carry: Seconds | None = None
    """In a long table, how long a value holds; by default, a day for what is logged only on change."""
    codes: Literal["missing", "keep"] = "missing"
    """Whether a sensor's well-known error codes, such as -9999, are missing values or stay numbers."""
    zone: str | None = None
    """The zone of times that state none, such as Europe/Berlin or UTC+1. They become UTC."""

    @field_validator("zone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        time_zone(name or "UTC")
        return name


class TableSettings(Shaping):
    """Where a table of readings is, and what its columns are for."""

    path: Tables
    """The table; or a folder, or a pattern such as `logs/*.csv`, of files to join."""
    label: Label | None = None
    """The column of classes, or how to make them. With `events.when`, it can be left out."""
    events: Spells = Spells()
    """What an event is, for `alarms`."""
    derived: Derived = Field(default_factory=dict)
    """Further attributes, which each node works out from its own readings."""
    attributes: Columns | None = None
    """The columns that models see; by default, all but node, label, times, counters and identifiers."""
    node: Annotated[str | None, OrNone] = None
    """The column that names the nodes; or `file`, `origin` (that without dates), `sheet`, `section`."""
    time: Literal["none"] | Annotated[Columns, Field(max_length=6)] | None = None
    """The time column; date and time; or year, month, day and so on. By default, it is looked for."""
    time_unit: Annotated[Seconds, Field(gt=0)] | None = None
    """What 1 means in a time column of plain numbers; without a column, the time between a node's rows."""
    test: Tables | None = None
    """A table of test rows, in place of `split`."""
    split: Split | None = None
    """How test rows are kept apart; by default `time` for a table with times, else `random`."""
    deal: Deal | None = None
    """How a table without a node column is shared out; by default, at random."""
    readings_per_round: Annotated[_Count | Literal["all"], or_say("a whole number from 1, or `all`")] = "all"
    """The most rows that a node takes in a round. `all` spreads its rows over the rounds."""
    ranges: dict[str, Range] = Field(default_factory=dict)
    """For any attribute, [low, high], or the values of a nominal one."""
    classes: Annotated[DistinctNames, Field(max_length=MAX_CLASSES)] | None = None
    """The class names, in order. Rows of other classes are dropped."""
    positive: Name | None = None
    """The class that is an event, for recall and precision."""

    @property
    def label_column(self) -> str | None:
        return self.label.column if self.label else None

    @property
    def named(self) -> list[str]:
        """The columns that the table must have."""
        groups = read_alternatives(self.events.when) if self.events.when else []
        names = [self.label_column, self.node, *(self.attributes or ())]
        names += [name for group in groups for each in group for name, _ in each.terms]
        names += [span.chosen[0][1] for span in self.derived.values() if isinstance(span, Span)]
        return [name for name in names if name and name not in self.derived]

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if not (self.label or self.events.when):
            raise ValueError('Name the column of classes as `label`, or write `events: {when: "T < 0"}`.')
        if not self.label and (self.classes or self.positive):
            raise ValueError(
                "Without a `label`, the classes are `quiet` and `event`. Remove what names them."
            )
        if self.test and self.split:
            raise ValueError("`test` names the test rows already. Remove it, or remove `split`.")
        if self.node and self.deal:
            raise ValueError("`node` says which node reads a row already. Remove it, or remove `deal`.")
        return self
