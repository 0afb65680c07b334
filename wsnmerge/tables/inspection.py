"""How a table is understood, for the user to check."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wsnmerge.tables.columns import Column
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.table import read_table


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


@dataclass(frozen=True)
class Inspection:
    rows: int
    columns: list[ColumnSummary]
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def inspect(path: Path | str, format: TableFormat | None = None) -> Inspection:
    table = read_table(path, format)
    return Inspection(len(table), [_summarise(column) for column in table.columns.values()], table.notes)


def _summarise(column: Column) -> ColumnSummary:
    missing = int(column.missing.sum())
    if column.type == "text":
        names = column.categories()[1]
        span = ", ".join(name[:20] for name in names[:4]) + (", ..." if len(names) > 4 else "")
        return ColumnSummary(column.name, "text", missing, None, len(names), span)
    values = column.values[~column.missing]
    if not len(values):
        return ColumnSummary(column.name, column.type, missing, None, 0, "")
    mean = float(values.mean()) if column.type == "number" else None
    span = " to ".join(_written(value, column) for value in (values.min(), values.max()))
    return ColumnSummary(column.name, column.type, missing, mean, len(np.unique(values)), span)


def _written(value: float, column: Column) -> str:
    if column.type == "number":
        return f"{value:.13g}"
    if column.clock:
        return f"{value // 3600:02.0f}:{value // 60 % 60:02.0f}:{value % 60 // 1:02.0f}"
    return str(np.datetime64(int(value), "s")).replace("T", " ").removesuffix(" 00:00:00")
