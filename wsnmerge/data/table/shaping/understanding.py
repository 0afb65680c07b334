"""Reading a table into a row for each reading, by the settings or else by what it seems to hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.data.table.attributes import is_label, is_place, reason_to_leave_out
from wsnmerge.data.table.settings import Shaping, TableSettings
from wsnmerge.data.table.shaping import wide
from wsnmerge.data.table.shaping.devices import by_eui, by_station, with_thermostats
from wsnmerge.data.table.shaping.long import NODE, UNITS, Long, find_long, is_sure, pivot
from wsnmerge.data.table.shaping.nodes import guess_node, kind_of_node, lists_quantities, split_names
from wsnmerge.data.table.shaping.timeline import guess_time, read_times, time_columns
from wsnmerge.errors import InputError
from wsnmerge.kinds import changed
from wsnmerge.notes import no_effect
from wsnmerge.tables.columns import Column, remove_codes
from wsnmerge.tables.formats.platforms import FIELD, VALUE
from wsnmerge.tables.names import key, some
from wsnmerge.tables.options import ALL_SHEETS
from wsnmerge.tables.table import FILE, SHEET, Table, read_table
from wsnmerge.units import counted

OF_THE_NODE = "describes the node"
_MEASURE = "[°%].*|.*/.*|cel|deg.*|h?pa|pp[mb]|lu?x"
"""Units, as a column called `unit` may also name machines."""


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

    def unlabelled(self, label: str | None) -> list[Column]:
        return [column for column in self.free if not label or column is not self.table.find(label)]

    def read_times(self, unit: float | None = None, zone: str | None = None) -> list[str]:
        """Fills in `taken`, and gives the notes on it."""
        notes: list[str] = []
        if self.timing:
            self.taken = read_times(self.table, self.timing, self.owners, unit, notes, zone)
            if not self.table.format.tolerates((lost := np.isnan(self.taken)).sum(), len(lost)):
                advice = "Mend the file, name another column with `time`, or write `ragged: drop`."
                rows = counted(lost.sum(), "row")
                raise self.table.error(int(lost.argmax()), f"{rows} without a time. {advice}")
        return notes

    def no_reading(self, column: Column) -> str | None:
        """Why a column is neither a quantity that nodes measure nor a class."""
        if is_label(column) and not column.missing.all():
            return None
        if reason := reason_to_leave_out(column, self.table.columns):
            return "not a reading" if reason == "by its name" else reason
        fixed = self.node.determines(column) if self.node else len(column.texts) == 1
        fixed = fixed and len(self.table) > 2 * (len(self.node.texts) if self.node else 1)
        if fixed and (column.type == "text" or is_place(column) or self.is_node_again(column)):
            return OF_THE_NODE
        return "the sheet" if column.name == SHEET and self.table.joins_sheets else None

    def is_node_again(self, column: Column) -> bool:
        """Whether a column is one-to-one with the node."""
        node = self.node if self.node and 1 < len(self.node.texts) < len(self.table) else None
        return bool(node and node.determines(column) and column.determines(node))


def understand(
    path: Path, shaping: Shaping, node: str | None = None, time: Sequence[str] = (), label: str | None = None
) -> Understood:
    """Guesses all that is not given. A node or time of `none` has none.

    Times that can be read in two ways are left unread: `read_times` says why.
    """
    table = _read(path, shaping, node, all_sheets=True)
    given = [table.column(name, "--time") for name in time if name != "none"]
    found = Understood(table, given if time else guess_time(table))
    if table.joins_sheets and shaping.sheet is None:
        found.keys["sheet"] = ALL_SHEETS
    found.node = table.find(node) if node and node != "none" else None
    readable = all(column.doubt is None for column in found.timing)
    if readable or shaping.shape:
        found.read_times()
        _reshape(found, shaping, None, label)
    if readable:
        _refuse_mixed(found, shaping, label)
    if node:
        found.node = None if node == "none" else found.table.column(node, "--node")
    elif found.node is None:
        guessed = guess_node(found.table, found.unlabelled(label), found.taken)
        found.node = guessed and found.table.as_nodes(guessed)
    if readable:
        found.notes += found.read_times(zone=shaping.zone)
    as_written = not shaping.shape and "shape" not in found.keys
    if found.timing and as_written and (found.node is None or len(found.node.texts) == 1):
        found.notes += wide.wide_hint(found.free)
    if shaping.zone and not found.timing:
        found.notes.append(no_effect("zone", "the table has no times"))
    _finish(found, shaping, found.notes)
    return found


def read_readings(path: Path, data: TableSettings) -> Understood:
    """A table as a scenario asks for it. Only `shape`, or a format that is long by design, reshapes it."""
    table = _read(path, data, data.node, all_sheets=key(data.node or "") == SHEET)
    found = Understood(table, time_columns(table, data.time, data.time_unit))
    found.node = table.find(data.node) if data.node else None
    if data.shape or {FIELD, VALUE} <= table.columns.keys():
        found.read_times(data.time_unit)
        _reshape(found, data, data.time_unit, data.label_column)
    elif not all(map(table.find, data.named)) and wide.is_clearly_wide(found.free):
        raise InputError("The table has a column for each node. Write `shape: wide`.", key="data.shape")
    elif not data.test and (data.split is None or data.split.kind == "time"):
        found.read_times(data.time_unit)
    _refuse_mixed(found, data, data.label_column)
    table = found.table
    part = SHEET if table.joins_sheets else FILE if table.files != [table.path] else ""
    unnamed = None if data.deal else found.node or table.columns.get(part)
    found.node = table.find(data.node) if data.node else unnamed
    _finish(found, data, table.row_notes)
    return found


def _read(path: Path, shaping: Shaping, node: str | None, all_sheets: bool) -> Table:
    table = read_table(path, shaping, all_sheets)
    lists = sorted({name for sheet in table.sheets for name in sheet.lists})
    if lists and not shaping.tolerates(1, 1):
        advice = "Export a row for each reading, or write `ragged: drop` to leave them out."
        raise InputError(f"No column can hold the lists of values in {some(lists)}. {advice}", path)
    if not len(table):
        raise InputError(" ".join(["The table has no rows.", *table.row_notes]), path)
    if shaping.shape != "tidy":
        table = with_thermostats(by_eui(table, time_columns(table)))
        table = table if node and key(node) != "location" else by_station(table)
    for column in list(table.columns.values()):
        may_be_node = column.type == "text" and (kind_of_node(column) or column.name in (FILE, SHEET))
        if may_be_node or (node and column is table.find(node)):
            table.as_nodes(column)
    return table


def _finish(found: Understood, shaping: Shaping, notes: list[str]) -> None:
    """Notes the settings that the shape left idle, and takes error codes out of the readings."""
    if (shape := found.keys.get("shape")) != "long":
        idle = changed(shaping, ["value", "within", "carry", *([] if shape else ["quantity"])])
        notes += [no_effect(name, "the `shape` is not `long`") for name in idle]
    for column in found.free if shaping.codes == "missing" else ():
        if column.type == "number" and not is_place(column) and reason_to_leave_out(column) is None:
            remove_codes(column)


def _reshape(found: Understood, shaping: Shaping, unit: float | None, label: str | None) -> None:
    table, shape, times = found.table, shaping.shape, [column.name for column in found.timing]
    # With the label at hand under its own name, the table is meant as it stands.
    free, long, node = found.unlabelled(label), None, None
    if shape in (None, "long") and found.taken is not None:
        long = find_long(table, found.free if shape else free, found.taken, found.node, shaping)
    nodeless = not shape and times and not found.node and len(table.files) == 1
    if long:
        table, node = pivot(table, long, found.timing, unit, shaping)
        found.keys |= {"shape": "long", "quantity": long.names.name, "value": long.values.name}
    elif shape == "long":
        unnamed = "no column of quantities' names beside one of values. Name them with `quantity` and `value`"
        lack = unnamed if times else "no times to join its rows by. Name them with `time`"
        raise InputError(f"{table.path.name} shows {lack}.", key="data.shape")
    elif shape == "wide" or (nodeless and wide.is_clearly_wide(free)):
        table, node = wide.melt(table, wide.spread_of(table, free, shaping)), NODE
        found.keys["shape"] = "wide"
        # There may be a sheet or a file for each quantity.
        columns = table.columns
        part = columns.get(SHEET if table.joins_sheets else FILE)
        if part and times and "value" in columns and lists_quantities(part):
            long = Long(part, columns["value"], table.as_nodes(columns[NODE]))
            table = pivot(table, long, [columns[name] for name in times], unit, shaping)[0]
    else:
        return
    found.table, found.node = table, table.as_nodes(table.columns[node]) if node else None
    found.timing = [table.columns[name] for name in times]
    found.read_times(unit)


def _refuse_mixed(found: Understood, shaping: Shaping, label: str | None) -> None:
    """One column must not hold several quantities, whether their names show that or their units."""
    table = found.table
    if shaping.shape or "shape" in found.keys:
        return
    taken = np.arange(len(table), dtype=float) if found.taken is None else found.taken
    long = find_long(table, found.free, taken, found.node, shaping)
    mixed = [long.names] if long and is_sure(long) and long.names is not table.find(label or "") else []
    if mixed == [found.node]:  # The entities may all measure the same.
        mixed = mixed if len({pair and pair[1] for pair in split_names(mixed[0].categories()[1])}) > 1 else []
    mixed += [column for column in found.free if column.called in UNITS and column.matching(_MEASURE).any()]
    for column in (column for column in mixed if column.distinct > 1):
        row, text = column.first(column.codes != column.codes[0])
        seen = f"'{column.name}' is '{text}' here, and '{column.text(0)}' above"
        long_shape = "`shape: long`" if found.timing else "`shape: long` and name the `time`"
        advice = f"Write {long_shape} for a column for each, or `shape: tidy` to take the table as it stands."
        raise table.error(row, f"One column mixes quantities: {seen}. {advice}")
