"""Local times across a change of the clocks."""

import math
from datetime import UTC, timedelta, timezone, tzinfo

import numpy as np
import pandas as pd

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.table.settings import time_zone
from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column
from wsnmerge.tables.times import STATED_ZONE, hours_east, seconds_of, zone_in
from wsnmerge.units import DAY, counted

_HOUR = 3600
_UNIX_TIME = r"(?:1[0-8]|[6-9]\d)\d{7,}(?:[.,]\d*)?|\d\.\d+e.*"
"""Unlike a calendar's 202401311200, or a spreadsheet's days."""


def in_utc(columns: list[Column]) -> Bools:
    """Which rows' times state their zone, or count from 1970 in UTC."""
    stated = np.zeros(len(columns[0].codes), bool)
    for column in columns:
        stated |= column.matching(STATED_ZONE) | (zone_in(column.name)[1] == "+00:00")
    return stated | columns[0].matching(_UNIX_TIME) if len(columns) == 1 else stated


def local_clock(columns: list[Column], seconds: Floats, zone: str | None) -> tzinfo | None:
    """The zone in which times, as they were read, are the site's. It is UTC if they do not say where that is,
    and None if they tell no time of day."""
    if not columns or not ((dated := (seconds > 1e8) & (seconds < 9e9)).any() or columns[0].clock):
        return None
    row = int(np.argmin(np.where(dated, seconds, np.inf)))
    if zone and dated.any():
        return time_zone(zone)
    stated = [column for column in columns if column.type == "time"][-1:]
    hours = math.fmod(sum(hours_east(column.text(row), column.name) for column in stated), 24)
    return timezone(timedelta(hours=hours), "local") if hours or not in_utc(columns)[row] else UTC


def to_utc(seconds: Floats, series: Ints, zone: str, notes: list[str]) -> Floats:
    """`series` tells the sensors apart, each of which passes a repeated hour twice."""
    whole = np.floor(seconds)
    local, rules = pd.DatetimeIndex(whole.astype("datetime64[s]")), time_zone(zone)
    early, late = (
        seconds_of(local.tz_localize(rules, np.full(len(local), summer), timedelta(hours=1)).tz_convert(None))
        for summer in (True, False)
    )
    early, late = np.minimum(early, late), np.maximum(early, late)
    twice = np.flatnonzero(early < late)
    if len(twice):
        second, placed = _second_pass(seconds[twice], series[twice], _direction(seconds, series))
        early[twice[second]] = late[twice[second]]
        notes.append(
            f"In {zone}, the hour of {_shown(seconds[twice[0]])} occurs twice. The order of the rows "
            f"shows the pass for {placed:,} of {counted(len(twice), 'row')}; any others count as the first."
        )
    skipped = np.asarray(local.tz_localize(rules, np.ones(len(local), bool), "NaT").isna())
    if skipped.any():
        fact = f"In {zone}, {_shown(seconds[np.argmax(skipped)])} does not exist, and counts as winter time."
        advice = "If the logger never changes its clock, write its offset, as in `zone: UTC+1`."
        notes.append(Note("zone", fact, advice))
    return np.asarray(early + (seconds - whole))


def _direction(seconds: Floats, series: Ints) -> int:
    """-1 if the newest rows come first."""
    return -1 if pd.Series(seconds).groupby(series).diff().median() < 0 else 1


def _second_pass(seconds: Floats, series: Ints, direction: int) -> tuple[Bools, int]:
    """Which rows of a repeated hour are its second pass, and for how many rows the order shows that."""
    rows = pd.DataFrame({"time": seconds, "series": series, "day": seconds // DAY})[::direction]
    night = [rows["series"], rows["day"]]
    stepped_back = (rows["time"].groupby(night).diff() < 0).groupby(night).cummax()
    # A log that was sorted by its local times has each of them twice in a row.
    second = stepped_back | (rows.duplicated() & ~stepped_back.groupby(night).transform("any"))
    return second.sort_index().to_numpy(), int(second.groupby(night).transform("any").sum())


def clock_changes(seconds: Floats, series: Ints) -> list[str]:
    """A note for local times that repeat or skip an hour, on a night on which clocks are changed."""
    day = np.nan_to_num(seconds // DAY).astype(np.int64)
    month = day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    night = ((day + 4) % 7 == 0) & (seconds % DAY < 5 * _HOUR) & np.isin(month, (3, 4, 9, 10, 11))
    if not night.any():
        return []
    steps = pd.Series(seconds).groupby(series).diff().to_numpy() * _direction(seconds, series)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    back = (steps <= 0) & (steps > -_HOUR)
    # Where times repeat at all hours, the clocks are not the cause.
    repeated = night & back & (back[~night].sum() <= 0.01 * (~night).sum())
    missing = night & (np.abs(steps - usual - _HOUR) < usual / 2)
    missing &= np.abs(seconds % DAY - 2.5 * _HOUR) < 2 * _HOUR
    for rows, what in ((repeated, "An hour is repeated"), (missing, "An hour is missing")):
        if rows.any() and usual <= _HOUR:
            fact = f"{what} near {_shown(seconds[np.argmax(rows)])}, as when the clocks change."
            return [Note("zone", fact, "For local times, write a zone, as in `zone: Europe/Berlin`.")]
    return []


def _shown(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s"))[:16].replace("T", " ")
