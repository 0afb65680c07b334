"""A K7 trace, measurement by measurement: each link's delivery ratio by time and channel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wsnmerge.data.site.links import LinkTable, read_measurements
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.tables.options import TableFormat
from wsnmerge.units import duration

BURST_GAP = 120.0
"""Receivers stamp one burst of a sender up to a minute apart."""


@dataclass(frozen=True, eq=False)
class Trace:
    """`rows` has the columns sender, receiver, channel, time and ratio, in the order of time."""

    rows: pd.DataFrame
    length: float
    """The seconds that it covers."""
    notes: list[str]

    def on(self, channels: tuple[int, ...]) -> tuple[LinkTable, pd.DataFrame]:
        """The links with their means over these channels, or else the trace's highest; and their rows, each
        with the place of its `link`."""
        known = sorted(self.rows["channel"].unique().tolist())
        if missing := sorted(set(channels) - set(known)):
            raise InputError(
                f"The trace has no measurement on channel {missing[0]}. It has {', '.join(map(str, known))}.",
                key="network.channel",
            )
        rows = self.rows[self.rows["channel"].isin(channels or known[-1:])]
        links = rows.groupby(["sender", "receiver"])
        means = links["ratio"].mean()
        senders, receivers = zip(*means.index, strict=True)
        return LinkTable(senders, receivers, means.to_numpy(), []), rows.assign(link=links.ngroup())


def read_trace(path: Path, format: TableFormat | None = None) -> Trace:
    table, rows, notes = read_measurements(path, format)
    times = next((column for column in table.columns.values() if column.type == "time"), None)
    if times is None:
        raise InputError("`replay` needs a column of dates and times, as a K7 trace has.", table.path)
    channel = table.find("channel")
    rows = rows.assign(
        time=table.sure(times).values[rows.index],
        channel=channel.values[rows.index] if channel else np.nan,
    )
    if untimed := int(rows["time"].isna().sum()):
        notes.append(Note("dropped-rows", f"{table.path.name}: Dropped {untimed:,} rows without a time."))
    rows = _on_every_channel(rows.dropna(subset="time")).sort_values("time", kind="stable")
    if table.find("tx_count") and rows["ratio"].min() > 0:
        rows = _with_unheard(rows)
        fact = f"{table.path.name}: A burst that only other nodes heard counts as a ratio of 0."
        notes.append(Note("unheard-bursts", fact))
    rows["time"] -= rows["time"].min()
    # The last measurements hold for as long as the others did.
    gaps = rows.groupby(["sender", "receiver", "channel"])["time"].diff().dropna()
    length = max(rows["time"].max() + (gaps.median() if len(gaps) else 0), 1.0)
    fact = f"{table.path.name} is replayed from its start. It covers {duration(length)}, and then repeats."
    notes.append(Note("replayed", fact))
    return Trace(rows, float(length), notes)


def _on_every_channel(rows: pd.DataFrame) -> pd.DataFrame:
    """A row without a channel holds for all."""
    named, unnamed = rows.dropna(subset="channel"), rows[rows["channel"].isna()]
    channels = named["channel"].unique() if len(named) else range(11, 27)
    return pd.concat([named, *(unnamed.assign(channel=each) for each in channels)]).astype({"channel": int})


def _with_unheard(rows: pd.DataFrame) -> pd.DataFrame:
    """Each burst of a sender, for each node that ever heard that sender."""
    sending = ["sender", "channel"]
    begins = ~(rows.groupby(sending)["time"].diff() < BURST_GAP)
    rows = rows.assign(time=rows["time"].where(begins))
    rows["time"] = rows.groupby(sending)["time"].ffill()
    bursts = rows[[*sending, "time"]].drop_duplicates().merge(rows[["sender", "receiver"]].drop_duplicates())
    heard = rows.groupby([*sending, "time", "receiver"], as_index=False)[["ratio"]].mean()
    return bursts.merge(heard, how="left").fillna({"ratio": 0.0})
