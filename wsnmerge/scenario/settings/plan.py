"""The `plan` block of a scenario."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from wsnmerge.kinds import InputFile, Settings
from wsnmerge.network.field.layouts import Point
from wsnmerge.network.field.sinks import MAX_SINKS
from wsnmerge.scenario.settings.network_files import Location
from wsnmerge.tables.options import TableFormat
from wsnmerge.units import Decibels, Metres, Seconds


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


def _form(value: Any) -> str:
    if isinstance(value, str | Path):
        return "file"
    return "block" if isinstance(value, dict | Settings) else "list"


_Listed = Annotated[
    Annotated[Point, Tag("list")] | Annotated[Location, Tag("block")],
    Discriminator(
        _form,
        custom_error_type="place",
        custom_error_message="Write x and y, such as [50 m, 0 m], or {latitude: 49.3, longitude: -123.1}",
    ),
]


class Plan(Settings):
    """Where gateways could stand, and what `wsnmerge plan` demands of them."""

    candidates: Annotated[
        Annotated[tuple[_Listed, ...], Field(min_length=1), Tag("list")]
        | Annotated[InputFile, Tag("file")]
        | Annotated[Candidates, Tag("block")],
        Discriminator(_form),
    ]
    """A list of positions, a file of them, or a grid such as `{spacing: 100 m}`."""
    cover: int = Field(1, ge=1, le=MAX_SINKS)
    """How many gateways each node must reach, both ways."""
    margin: Decibels = 10.0
    """What each of those links must have to spare, at the slowest rate that the node may use."""
    time_limit: Annotated[Seconds, Field(gt=0)] = 40.0
    """How long to search before taking the best plan so far."""
