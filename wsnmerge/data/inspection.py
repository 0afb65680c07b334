"""How a table is understood, for the user to check: column by column, or written out as a tidy one."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.nodes import without_shared_path
from wsnmerge.data.table.shaping.timeline import in_utc
from wsnmerge.data.table.shaping.understanding import Understood, understand
from wsnmerge.errors import InputError, listed
from wsnmerge.tables.columns import Column
from wsnmerge.tables.layout.cells import TEXT, TIME_WORDS, Texts, joined
from wsnmerge.tables.names import natural, words
from wsnmerge.units import counted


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


def quantities(found: Understood) -> tuple[dict[str, Column], list[str]]:
    """The columns of readings and classes by their plain names, and a note on the others."""
    reasons = {column: found.no_reading(column) for column in found.free}
    # A reading may rise by one in each row; leaving it out would lose it.
    kept = [column for column, reason in reasons.items() if reason in (None, "a counter")]
    names = without_shared_path([column.name for column in kept])
    names = [f"{name}_value" if name in ("time", "node") else name for name in names]
    left = [f"{column.name} ({reason})" for column, reason in reasons.items() if column not in kept]
    return dict(zip(names, kept, strict=True)), [f"Left out: {', '.join(left)}."] if left else []


def as_csv(found: Understood, zone: str | None) -> tuple[bytes, list[str]]:
    """Rows by time and node, and notes on what was left out."""
    table = found.table
    for column in found.timing:
        table.sure(column)
    columns, notes = quantities(found)
    if not columns:
        raise InputError(" ".join(["The table holds no readings.", *table.notes, *notes]), table.path)
    cells = {name: _cells(table.sure(column)) for name, column in columns.items()}
    keys: list[Floats | Ints] = [np.zeros(len(table), np.int64)]
    if found.node:
        codes, names = found.node.nodes()
        order = sorted(range(len(names)), key=lambda code: natural(names[code]))
        keys.append(np.append(np.argsort(order), -1)[codes] if found.taken is not None else keys[0])
        cells = {"node": _quoted(names, codes)} | cells
    if found.taken is not None:
        keys.append(found.taken)
        dated = np.nanmax(found.taken, initial=0) > 1e8 or any(column.dated for column in found.timing)
        cells = {"time": _times(found.taken, (dated and bool(zone)) or in_utc(found.timing))} | cells
        if not dated:
            notes.append("The times have no date, and are written as if the log began on 1970-01-01.")
        if lost := int(np.isnan(found.taken).sum()):
            notes.append(f"The time is empty in {counted(lost, 'row')}, at the end.")
    elif any(TIME_WORDS & set(words(name)) for name in table.columns):
        notes.append("A column is named like a time, but holds none that can be read. `time` shows why.")
    lines = joined(*cells.values(), between=",")
    lines = pa.concat_arrays([pa.array([",".join(map(_cell, cells))], TEXT), lines.take(np.lexsort(keys))])
    text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), pa.scalar("\n", TEXT))
    return bytes(text[0].as_buffer()) + b"\n", notes


def _cells(column: Column) -> Texts:
    if column.type != "text":
        return pa.array(column.values, from_pandas=True).cast(TEXT)
    codes, names = column.categories()
    return _quoted(names, codes)


def _quoted(names: list[str], codes: Ints) -> Texts:
    return pa.array(map(_cell, names), TEXT).take(pa.array(codes, mask=codes < 0))


def _cell(text: str) -> str:
    """A spreadsheet would run text that begins as a formula does; a blank before it is read past."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([" " + text if re.match(r"[=@]|[-+]\D", text) else text])
    return line.getvalue()


def _times(seconds: Floats, zoned: bool | Bools) -> Texts:
    micro = np.round(seconds * 1e6)
    unit = next(unit for unit, size in (("s", 1e6), ("ms", 1e3), ("us", 1)) if not np.nansum(micro % size))
    texts = pa.array(micro.astype("datetime64[us]").astype(f"datetime64[{unit}]")).cast(TEXT)
    ends = pa.array(["", "Z"], TEXT).take(np.broadcast_to(zoned, len(seconds)).astype(np.int8))
    return joined(pc.replace_substring(texts, " ", "T"), ends)
