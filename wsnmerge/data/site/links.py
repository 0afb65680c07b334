"""Measured delivery ratios, from a table or a K7 trace: each link's mean, or by time and channel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wsnmerge.data.site.places import lacking, named
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column, shared_codes
from wsnmerge.tables.names import some
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.table import Table, read_table
from wsnmerge.units import counted, duration

_SENDER = ("from", "src", "source", "sender", "transmitter", "tx")
_RECEIVER = ("to", "dst", "dest", "destination", "target", "receiver", "rx")
_RATIO = ("pdr", "prr", "ratio", "delivery", "success", "probability")
_LINK = ["sender", "receiver"]
BURST_GAP = 120.0
"""Receivers stamp one burst of a sender up to a minute apart."""


@dataclass(frozen=True, eq=False)
class Measured:
    rows: pd.DataFrame
    """`sender`, `receiver` and `ratio`; in a trace also `channel` and `time`, in the order of time."""
    notes: list[str]
    length: float = 0.0
    """The seconds that a trace covers."""

    def on(self, channels: tuple[int, ...]) -> pd.DataFrame:
        """A trace's rows on these channels, or else on its highest."""
        known = sorted(self.rows["channel"].unique().tolist())
        if missing := set(channels) - set(known):
            cause = f"The trace has no measurement on channel {min(missing)}. It has {some(known, 30)}."
            raise InputError(cause, key="network.channel")
        return self.rows[self.rows["channel"].isin(channels or known[-1:])]


def read_links(path: Path | str, format: TableFormat | None = None) -> Measured:
    """Repeated measurements of a link, at other times or on other channels, are averaged."""
    table = read_table(path, format)
    rows, omits_unheard, notes = _measurements(table)
    links = rows.groupby(_LINK)
    counts = links.size()
    if len(counts) < len(rows):
        fact = f"{table.path.name}: Averaged {len(rows):,} measurements into {counted(len(counts), 'link')}."
        notes.append(Note("averaged-links", fact))
    if omits_unheard:  # A sender's best link counts its bursts.
        counts = counts.groupby("sender").transform("max")
    return Measured((links["ratio"].sum() / counts).reset_index(name="ratio"), notes)


def read_trace(path: Path, format: TableFormat | None = None) -> Measured:
    table = read_table(path, format)
    rows, omits_unheard, notes = _measurements(table)
    times = next((column for column in table.columns.values() if column.type == "time"), None)
    if times is None:
        raise InputError("`replay` needs a column of dates and times, as a K7 trace has.", table.path)
    channel = table.find("channel")
    rows["time"] = table.sure(times).values[rows.index]
    rows["channel"] = channel.values[rows.index] if channel else np.nan
    rows = rows.iloc[table.having(rows["time"].notna().to_numpy(), "a time", notes)]
    # A row without a channel holds for all.
    tuned, untuned = rows.dropna(subset="channel"), rows[rows["channel"].isna()]
    channels = tuned["channel"].unique() if len(tuned) else range(11, 27)
    rows = pd.concat([tuned, *(untuned.assign(channel=each) for each in channels)])
    rows = rows.astype({"channel": int}).sort_values("time", kind="stable")
    rows = _with_unheard(rows) if omits_unheard else rows
    rows["time"] -= rows["time"].min()
    # The last measurements hold for as long as the others did.
    gaps = rows.groupby([*_LINK, "channel"])["time"].diff().dropna()
    length = max(rows["time"].max() + (gaps.median() if len(gaps) else 0), 1.0)
    fact = f"{table.path.name} is replayed from its start. It covers {duration(length)}, and then repeats."
    return Measured(rows, [*notes, Note("replayed", fact)], float(length))


def _measurements(table: Table) -> tuple[pd.DataFrame, bool, list[str]]:
    """The `sender`, `receiver` and `ratio` of the usable rows; whether unheard bursts lack one; notes."""
    sender, receiver, ratio = _link_columns(table)
    notes = [note for note in table.row_notes if Note.of(note).code != "titles"] + ratio.notes
    percent = "%" in ratio.name or "percent" in ratio.name.lower() or "%" in ratio.units
    values = table.sure(ratio).values / (100 if percent else 1)
    wrong = (ratio.unread & ~ratio.absent[ratio.codes]) | (values < 0) | (values > 1)
    table.refuse(ratio, wrong, "delivery ratio", "Write 0 to 1, or put % in the column's name.")
    names: dict[str, tuple[int, str]] = {}
    start, end = (shared_codes(*table.as_nodes(column).nodes(), names) for column in (sender, receiver))
    usable = (start >= 0) & (end >= 0) & (start != end) & ~np.isnan(values)
    spelt = pd.Index([name for _, name in names.values()])
    senders, receivers = (pd.Categorical.from_codes(codes, spelt) for codes in (start, end))
    rows = pd.DataFrame({"sender": senders, "receiver": receivers, "ratio": values})
    rows = rows.iloc[table.having(usable, "two different nodes and a ratio", notes)]
    # A K7 trace has no row for a burst that was not heard at all.
    if omits_unheard := bool(table.find("tx_count") and table.find("channel") and rows["ratio"].min() > 0):
        fact = f"{table.path.name}: A burst that only other nodes heard counts as a ratio of 0."
        notes.append(Note("unheard-bursts", fact))
    return rows, omits_unheard, notes


def _link_columns(table: Table) -> list[Column]:
    columns = list(table.columns.values())
    if len(columns) == 3 and all(name.startswith("column_") for name in table.columns):
        return columns
    found: list[Column] = []
    for names in (_SENDER, _RECEIVER, _RATIO):
        if not (column := named(names, [column for column in columns if column not in found])):
            raise lacking(table, f"Links need a column called {' or '.join(names[:2])}")
        found.append(column)
    return found


def _with_unheard(rows: pd.DataFrame) -> pd.DataFrame:
    """Each burst of a sender, for each node that ever heard that sender."""
    sending = ["sender", "channel"]
    begins = ~(rows.groupby(sending)["time"].diff() < BURST_GAP)
    rows = rows.assign(time=rows["time"].where(begins))
    rows["time"] = rows.groupby(sending)["time"].ffill()
    bursts = rows[[*sending, "time"]].drop_duplicates().merge(rows[_LINK].drop_duplicates())
    heard = rows.groupby([*sending, "time", "receiver"], as_index=False)[["ratio"]].mean()
    return bursts.merge(heard, how="left").fillna({"ratio": 0.0})
