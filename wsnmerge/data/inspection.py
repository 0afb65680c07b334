"""How a table is understood, for the user to check."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.understanding import Understood, understand
from wsnmerge.data.tidy import quantities
from wsnmerge.errors import listed
from wsnmerge.tables.columns import Column


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    type: str
    """`number`, `time` or `text`."""
    missing: int
    mean: float | None
    distinct: int
    span: str
    """The lowest and highest value, or the commonest ones of text."""
    role: str = ""
    """`time`, `node`, `quantity`, or `unused` with the reason."""


@dataclass(frozen=True)
class Inspection:
    rows: int
    columns: list[ColumnSummary]
    notes: list[str]
    time: list[str]
    node: str | None
    shape: str
    """How the file is laid out. The rows and columns above are those of its readings."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def inspect(
    path: Path | str, shaping: Shaping | None = None, node: str | None = None, time: Sequence[str] = ()
) -> Inspection:
    found = understand(Path(path), shaping or Shaping(), node, time)
    columns = found.table.columns.values()
    used = quantities(found)[0].values()
    summaries = [_summarise(column, _role(column, found, column in used)) for column in columns]
    roles = [column.name for column in found.timing], found.node.name if found.node else None
    shape = found.keys.get("shape", "tidy")
    return Inspection(len(found.table), summaries, found.table.notes + found.notes, *roles, shape)


def _role(column: Column, found: Understood, used: bool) -> str:
    if column in found.timing:
        return "time"
    return "node" if column is found.node else "quantity" if used else f"unused: {found.no_reading(column)}"


def _summarise(column: Column, role: str) -> ColumnSummary:
    missing, mean, span = int(column.missing.sum()), None, ""
    if column.type == "text":
        span = listed([name[:20] for name in column.categories()[1][:5]], 4)
    elif len(values := column.values[~column.missing]):
        mean = float(values.mean()) if column.type == "number" else None
        span = " to ".join(_written(value, column) for value in (values.min(), values.max()))
    return ColumnSummary(column.name, column.type, missing, mean, column.distinct, span, role)


def _written(value: float, column: Column) -> str:
    if column.type == "number":
        return f"{value:.13g}"
    if column.clock:
        return f"{value // 3600:02.0f}:{value // 60 % 60:02.0f}:{value % 60 // 1:02.0f}"
    return str(np.datetime64(int(value), "s")).replace("T", " ").removesuffix(" 00:00:00")
