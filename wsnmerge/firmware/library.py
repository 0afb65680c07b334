"""The files of a node's C library, for one schema: that of `merge`, or that of `cells`."""

import re
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field

from wsnmerge.errors import InputError
from wsnmerge.firmware.c_text import SOURCES, render
from wsnmerge.firmware.form import Columns
from wsnmerge.kinds import changed
from wsnmerge.rows import Attribute, Schema
from wsnmerge.spaces.algebra.schemes import Buffered, Chain, Stream
from wsnmerge.spaces.sketch.bounded import MOST_ELEMENTS, node_bytes
from wsnmerge.spaces.wire.fields import mark_of
from wsnmerge.strategies.cells.exchange import STACK_BYTES, Cells, form_of, newcomers
from wsnmerge.strategies.cells.plan import Plan

MOST_ATTRIBUTES, MOST_CLASSES, MOST_READINGS = 100, 133, 2000
EXAMPLE = Schema(
    (Attribute("temperature", -10, 60, 20), Attribute("humidity", 0, 100, 50)), ("normal", "event")
)
_FLASH_BYTES, _MODEL_BYTES = 12_500, 766
"""On a Cortex-M0+, unrolled for 21 attributes."""


class Library(NamedTuple):
    files: dict[str, str]
    flash_bytes: int
    """Measured on a Cortex-M0+, with the compiler's routines for arithmetic."""
    ram_bytes: int
    """For a round."""
    model_bytes: int
    """On top, to classify."""


def usual_elements(budget: int, classes: int, leaves: int) -> int:
    """Room for a full message of a few attributes, and half as much again."""
    return min(max(budget * 2 // 7, 3 * classes, 3 * leaves, 24), MOST_ELEMENTS)


@dataclass(frozen=True)
class Config:
    schema: Schema
    budget: int = 232
    max_elements: int = 66
    readings: int = 200
    leaves: int = 8
    by_class: bool = False
    schema_mark: bool = False
    student: bool = False

    def __post_init__(self) -> None:
        classes = len(self.schema.classes)
        limits = {
            "attributes": (len(self.schema.ranges), MOST_ATTRIBUTES),
            "classes": (classes, MOST_CLASSES),
            "elements": (self.max_elements, MOST_ELEMENTS),
            "leaves": (self.leaves, self.max_elements - classes),
        }
        for what, (count, most) in limits.items():
            if count > most:
                raise InputError(f"The library can hold {most} {what} here, and this strategy has {count:,}.")

    @property
    def ram_bytes(self) -> int:
        sizes = len(self.schema.ranges), len(self.schema.classes)
        return node_bytes(*sizes, self.max_elements, self.readings, self.budget)


def _source(name: str, folder: str) -> str:
    """A file, with the parts that it includes in their places."""
    text = (SOURCES / folder / name).read_text(encoding="utf-8")
    return re.sub(r'#include "(\w+\.inc)"\n', lambda found: _source(found[1], folder) + "\n", text)


def files_with(settings: str, folder: str = "") -> dict[str, str]:
    sources = {name: _source(name, folder) for name in ("wsnmerge.h", "wsnmerge.c", "node.c")}
    return {"wsnmerge_config.h": settings} | sources


def library_of(config: Config, origin: str = "") -> Library:
    schema, columns = config.schema, Columns(config.schema)
    mark, size = mark_of(columns.domain, schema.classes), len(columns)
    settings = render("config.h.jinja", config=config, columns=columns, mark=mark, origin=origin)
    bell = 4 + size * (size + 4) + 2 * len(schema.classes)
    model = config.max_elements * -(-bell // 4) * 4 + 4
    return Library(files_with(settings), 19_700 + 28 * size, config.ram_bytes, model)


class CellsLibrary(BaseModel):
    size: float = Field(1, ge=0.25, le=16)
    shares: list[Annotated[int, Field(ge=0, le=255)]] = Field([0], min_length=1, max_length=255)
    """The scheme, as what each child in turn gets, over and over."""

    @classmethod
    def of(cls, strategy: Cells) -> tuple[Self, list[str]]:
        """With the strategy's settings that it does not follow."""
        scheme = strategy.scheme
        unlike = changed(strategy, ("detector", "threshold", "false_alarms_per_week"))
        if type(scheme) not in (Stream, Chain, Buffered):
            return cls(size=strategy.size), [*unlike, "scheme"]
        turns = min(scheme.arity, 256) if isinstance(scheme, Buffered) else 2
        return cls(size=strategy.size, shares=newcomers(scheme, turns)[1:]), unlike

    def library(self, schema: Schema, readings: int, origin: str = "") -> Library:
        form = form_of(Plan(schema, self.size))
        settings = render(
            "cells_config.h.jinja",
            plan=form.plan,
            columns=Columns(schema),
            typical=form.plan.steps(np.full((1, len(schema.attributes)), np.nan))[0],
            longest=form.longest,
            readings=max(readings, 1),
            shares=self.shares,
            origin=origin,
        )
        ram = form.state_bytes + form.longest + STACK_BYTES
        return Library(files_with(settings, "cells"), _FLASH_BYTES, ram, _MODEL_BYTES)
