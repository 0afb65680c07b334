"""The files of the C library, for one schema."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from wsnmerge.errors import InputError
from wsnmerge.firmware.c_text import SOURCES, render
from wsnmerge.firmware.columns import Columns
from wsnmerge.rows import Attribute, Schema
from wsnmerge.spaces.sketch.bounded import MOST_ELEMENTS, node_bytes
from wsnmerge.spaces.wire.marks import mark_of

MOST_ATTRIBUTES, MOST_CLASSES, MOST_READINGS = 100, 133, 2000
EXAMPLE = Schema(
    (Attribute("temperature", -10, 60, 20), Attribute("humidity", 0, 100, 50)), ("normal", "event")
)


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
