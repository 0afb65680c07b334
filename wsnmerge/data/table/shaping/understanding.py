"""Reading a table into a row for each reading, by the settings or else by what it seems to hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.data.table.attributes import is_place, reason_to_leave_out
from wsnmerge.data.table.settings import Shaping, TableSettings
from wsnmerge.data.table.shaping import wide
from wsnmerge.data.table.shaping.long import Long, find_long
from wsnmerge.data.table.shaping.nodes import LABEL_WORDS, determines, guess_node
from wsnmerge.data.table.shaping.pivot import NODE, pivot
from wsnmerge.data.table.shaping.quantities import are_quantities
from wsnmerge.data.table.shaping.timeline import guess_time, read_times, time_columns
from wsnmerge.errors import InputError
from wsnmerge.tables.columns import Column
from wsnmerge.tables.formats.uplinks import PAYLOAD
from wsnmerge.tables.names import key, words
from wsnmerge.tables.options import ALL_SHEETS
from wsnmerge.tables.table import FILE, SHEET, Table, read_table

OF_THE_NODE = "describes the node"


@dataclass
class Understood:
    table: Table
    timing: list[Column]
    node: Column | None = None
    taken: Floats | None = None
    """Each row's time in seconds."""
    keys: dict[str, Any] = field(default_factory=dict)
    """What was guessed of the shape, as the keys of a scenario that reads the table alike."""
    notes: list[str] = field(default_factory=list)

    @property
    def owners(self) -> Ints:
        return self.node.categories()[0] if self.node else np.zeros(len(self.table), np.int64)

    @property
    def free(self) -> list[Column]:
        return [column for column in self.table.columns.values() if column not in (*self.timing, self.node)]

    def read_times(self, unit: float | None = None, zone: str | None = None) -> list[str]:
        """Fills in `taken`, and gives the notes on it."""
        notes: list[str] = []
        if self.timing:
            self.taken = read_times(self.table, self.timing, self.owners, unit, notes, zone)
        return notes

    def no_reading(self, column: Column) -> str | None:
        """Why a column is neither a quantity that nodes measure nor a class."""
        if LABEL_WORDS & set(words(column.name)) and not column.missing.all():
            return None
        if reason := reason_to_leave_out(column):
            return "not a reading" if reason == "by its name" else reason
        if not PAYLOAD.fullmatch(column.name) and any(map(PAYLOAD.fullmatch, self.table.columns)):
            return "not in the payload"
        fixed = determines(self.node, column) if self.node else len(column.texts) == 1
        fixed = fixed and len(self.table) > 2 * (len(self.node.texts) if self.node else 1)
        if fixed and (column.type == "text" or is_place(column) or self.is_node_again(column)):
            return OF_THE_NODE
        return "the sheet" if column.name == SHEET and self.table.joins_sheets else None

    def is_node_again(self, column: Column) -> bool:
        """Whether a column is one-to-one with the node."""
        node = self.node
        several = node is not None and 1 < len(node.texts) < len(self.table)
        return bool(node and several and determines(node, column) and determines(column, node))


def understand(
    path: Path, shaping: Shaping, node: str | None = None, time: Sequence[str] = (), label: str | None = None
) -> Understood:
    """Guesses all that is not given. A node or time of `none` has none.

    Times that can be read in two ways are left unread: `read_times` says why.
    """
    table = read_table(path, shaping, all_sheets=True)
    given = [table.column(name, "--time") for name in time if name != "none"]
    found = Understood(table, given if time else guess_time(table))
    if table.joins_sheets and shaping.sheet is None:
        found.keys["sheet"] = ALL_SHEETS
    if not len(table):
        return found
    found.node = table.find(node) if node and node != "none" else None
    readable = all(column.doubt is None for column in found.timing)
    if readable or shaping.shape:
        found.read_times()
        _reshape(found, shaping, None, label)
    if shaping.shape is None and found.taken is None:
        found.notes += _long_hint(found, shaping, label)
    if node and node != "none":
        found.node = found.table.column(node, "--node")
    elif node:
        found.node = None
    elif found.node is None:
        free = [column for column in found.free if not label or column is not found.table.find(label)]
        found.node = guess_node(found.table, free, found.taken)
    if readable:
        found.notes += found.read_times(zone=shaping.zone)
    if found.timing and shaping.shape is None and (found.node is None or len(found.node.texts) == 1):
        found.notes += [] if "shape" in found.keys else wide.wide_hint(found.free)
    if shaping.zone and not found.timing:
        found.notes.append("`zone` has no effect on a table without times.")
    found.notes += _without_effect(shaping, found)
    return found


def read_readings(path: Path, data: TableSettings) -> Understood:
    """A table as a scenario asks for it.

    Without `shape`, the table is reshaped only if it lacks a column that the scenario names.
    """
    table = read_table(path, data, all_sheets=key(data.node or "") == SHEET)
    found = Understood(table, time_columns(table, data.time, data.time_unit))
    found.node = table.find(data.node) if data.node else None
    named = [data.label.column, *(data.attributes or ()), *([data.node] if data.node else [])]
    if len(table) and (data.shape or not all(map(table.find, named))):
        found.read_times(data.time_unit)
        _reshape(found, data, data.time_unit, data.label.column)
    elif len(table) and all(column.type == "time" and not column.doubt for column in found.timing):
        found.read_times()
        table.row_notes += _hints(found, data)
    table = found.table
    table.row_notes += _without_effect(data, found)
    part = SHEET if table.joins_sheets else FILE if table.files != [table.path] else ""
    if data.node:
        found.node = table.find(data.node)
    else:
        found.node = None if data.deal else found.node or table.columns.get(part)
    return found


def _reshape(found: Understood, shaping: Shaping, unit: float | None, label: str | None) -> None:
    table, names = found.table, [column.name for column in found.timing]
    free = [column for column in found.free if not label or column is not table.find(label)]
    if shaping.shape == "tidy":
        return
    if shaping.shape == "long" and found.taken is None:
        raise InputError(
            "Rows are joined by their times, and there are none. Name them with `time`.", key="data.shape"
        )
    if shaping.shape != "wide" and found.taken is not None:
        # With the label at hand under its own name, the table is meant as it stands.
        long = find_long(table, found.free if shaping.shape else free, found.taken, found.node, shaping)
        if long:
            found.table, node = pivot(table, long, found.timing, unit, shaping)
            found.keys |= {"shape": "long", "quantity": long.names.name, "value": long.values.name}
            found.node = found.table.columns.get(node or "")
    nodeless = shaping.shape is None and found.timing and not found.node and found.table is table
    if shaping.shape == "wide" or (nodeless and wide.is_clearly_wide(free) and len(table.files) == 1):
        found.table = wide.melt(table, wide.spread_of(table, free, shaping))
        found.keys["shape"], found.node = "wide", found.table.columns[NODE]
        _pivot_parts(found, names, unit, shaping)
    if found.table is not table:
        found.timing = [found.table.columns[name] for name in names]
        found.read_times(unit)


def _pivot_parts(found: Understood, timing: list[str], unit: float | None, shaping: Shaping) -> None:
    """Wide tables may come as a sheet or a file for each quantity."""
    columns = found.table.columns
    part = columns.get(SHEET if found.table.joins_sheets else FILE)
    if part and timing and "value" in columns and are_quantities(part.texts.to_pylist()):
        long = Long(part, columns["value"], columns[NODE])
        found.table = pivot(found.table, long, [columns[name] for name in timing], unit, shaping)[0]
        found.node = found.table.columns[NODE]


def _hints(found: Understood, data: TableSettings) -> list[str]:
    """For a table that a scenario reads as it stands: what else it might be."""
    if notes := _long_hint(found, data, data.label.column):
        return notes
    if data.node or data.deal:
        return []
    free = [column for column in found.free if column is not found.table.find(data.label.column)]
    node = guess_node(found.table, free, found.taken)
    if node and len(node.texts) > 1:
        return (
            [] if node.name in (FILE, SHEET) else [f"'{node.name}' seems to name the nodes. `node` says so."]
        )
    return wide.wide_hint(free) if found.timing else []


def _long_hint(found: Understood, shaping: Shaping, label: str | None) -> list[str]:
    taken = np.arange(len(found.table), dtype=float) if found.taken is None else found.taken
    long = find_long(found.table, found.free, taken, found.node, shaping)
    if not long or len(long.names.texts) == 1 or (label and long.names is found.table.find(label)):
        return []
    needs = " and name the `time`" if found.taken is None else ""
    return [
        f"'{long.values.name}' may mix the quantities that '{long.names.name}' names. If so, write "
        f"`shape: long`{needs} for a column for each; if not, `shape: tidy`."
    ]


def _without_effect(shaping: Shaping, found: Understood) -> list[str]:
    shape = found.keys.get("shape")
    idle = [] if shape == "long" else ["value", "within", "carry", *(["quantity"] if shape is None else [])]
    return [
        f"`{name}` has no effect without `shape: long`."
        for name in idle
        if getattr(shaping, name) is not None
    ]
