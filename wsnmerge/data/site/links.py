"""Measured delivery ratios between nodes, from a table or a K7 trace."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats, Ints
from wsnmerge.data.site.positions import named
from wsnmerge.errors import InputError
from wsnmerge.notes import Note, coded
from wsnmerge.tables.columns import Column
from wsnmerge.tables.names import key, some
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.table import Table, read_table
from wsnmerge.units import counted

_SENDER = ("from", "src", "source", "sender", "transmitter", "tx")
_RECEIVER = ("to", "dst", "dest", "destination", "target", "receiver", "rx")
_RATIO = ("pdr", "prr", "ratio", "delivery", "success", "probability")


@dataclass(frozen=True, eq=False)
class LinkTable:
    """One entry for each direction that was measured."""

    senders: tuple[str, ...]
    receivers: tuple[str, ...]
    ratios: Floats
    notes: list[str]


def read_measurements(path: Path | str, format: TableFormat | None) -> tuple[Table, pd.DataFrame, list[str]]:
    """The table; the `sender`, `receiver` and `ratio` of its usable rows, by their numbers; and notes."""
    table = read_table(path, format)
    sender, receiver, ratio = _link_columns(table)
    notes = [note for note in table.row_notes if note not in coded(table.row_notes, "titles")] + ratio.notes
    names: dict[str, tuple[int, str]] = {}
    start, end = (_node_codes(column, names) for column in (sender, receiver))
    values = _ratios(table, ratio)
    usable = (start >= 0) & (end >= 0) & (start != end) & ~np.isnan(values)
    if not usable.any():
        raise InputError("No row has two different nodes and a delivery ratio.", table.path)
    if lost := int((~usable).sum()):
        fact = f"{table.path.name}: Dropped {counted(lost, 'row')} without two different nodes and a ratio."
        notes.append(Note("dropped-rows", fact))
    spelt = pd.Index([name for _, name in names.values()])
    senders, receivers = (pd.Categorical.from_codes(codes, spelt) for codes in (start, end))
    return table, pd.DataFrame({"sender": senders, "receiver": receivers, "ratio": values})[usable], notes


def read_links(path: Path | str, format: TableFormat | None = None) -> LinkTable:
    """Repeated measurements of a link, at other times or on other channels, are averaged."""
    table, rows, notes = read_measurements(path, format)
    links = rows.groupby(["sender", "receiver"])
    counts = links.size()
    if len(counts) < len(rows):
        fact = f"{table.path.name}: Averaged {len(rows):,} measurements into {counted(len(counts), 'link')}."
        notes.append(Note("averaged-links", fact))
    if table.find("tx_count") and table.find("channel") and rows["ratio"].min() > 0:
        # A K7 trace has no row for a burst that was not heard at all. A sender's best link counts its bursts.
        counts = counts.groupby("sender").transform("max")
        fact = f"{table.path.name}: A burst that only other nodes heard counts as a ratio of 0."
        notes.append(Note("unheard-bursts", fact))
    senders, receivers = zip(*counts.index, strict=True)
    return LinkTable(
        senders, receivers, np.bincount(links.ngroup(), rows["ratio"]) / counts.to_numpy(), notes
    )


def _link_columns(table: Table) -> list[Column]:
    columns = list(table.columns.values())
    if len(columns) == 3 and all(name.startswith("column_") for name in table.columns):
        return columns
    found: list[Column] = []
    for names in (_SENDER, _RECEIVER, _RATIO):
        column = named(table, names, [column for column in columns if column not in found])
        if column is None:
            raise InputError(
                f"Links need a column called {' or '.join(names[:2])}; there are "
                f"{some(list(table.columns), 10)}. `columns` gives them other names.",
                table.path,
            )
        found.append(column)
    return found


def _node_codes(column: Column, names: dict[str, tuple[int, str]]) -> Ints:
    codes, own = column.categories()
    return np.array([*(names.setdefault(key(name), (len(names), name))[0] for name in own), -1])[codes]


def _ratios(table: Table, column: Column) -> Floats:
    percent = "%" in column.name or "percent" in column.name.lower() or "%" in column.bare[1]
    values = table.sure(column).values / (100 if percent else 1)
    if (
        bad := ~column.absent[column.codes] & column.present[column.codes] & ~((values >= 0) & (values <= 1))
    ).any():
        row = int(np.argmax(bad))
        raise table.error(
            row,
            f"'{column.text(row)}' is no delivery ratio. Write 0 to 1, or put % in the column's name.",
        )
    return values
