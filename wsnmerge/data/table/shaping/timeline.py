"""When each row was read: its columns of time, their zone, and the rows before and after it."""

import math
import re
from datetime import UTC, timedelta, timezone, tzinfo
from itertools import pairwise

import numpy as np
import pandas as pd

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.table.attributes import reason_to_leave_out
from wsnmerge.data.table.examples import rank_within
from wsnmerge.data.table.settings import time_zone
from wsnmerge.data.table.shaping.nodes import named_as_nodes
from wsnmerge.errors import InputError
from wsnmerge.notes import Note, no_effect
from wsnmerge.tables import times
from wsnmerge.tables.columns import Column
from wsnmerge.tables.layout.cells import TIME_WORDS
from wsnmerge.tables.names import words
from wsnmerge.tables.table import Table
from wsnmerge.tables.times import STATED_ZONE, hours_east, seconds_of, zone_in
from wsnmerge.units import DAY, counted

_CALENDAR = ("year|yyyy|yy|yr|jahr|año|année", "month|mm|mon?|monat|mes|mois", "day|dd|dy|tag|d[ií]a|jour")
_CLOCK = ("hour|hh|hr|hhmm|hourminute|stunde|time|hora|heure", "minute|min|mm2?|mi|mn", "second|sec|ss")
_DAY_OF_YEAR = "doy|dayofyear|julianday|jday"
_ZONE = "(?:utc|gmt|local|24|mes?z|ce?[es]t|[ecmpbl][sd]t)?"  # As in `Hour (PST)` or `Hour24`.
_NEAR = 0.25
"""How far a reading may be from the time asked for, as a share of `ahead`."""
_HOUR = 3600
_UNIX_TIME = r"(?:1[0-8]|[6-9]\d)\d{7,}(?:[.,]\d*)?|\d\.\d+e.*"
"""Unlike a calendar's 202401311200, or a spreadsheet's days."""


def time_columns(
    table: Table, time: tuple[str, ...] | str | None = None, unit: float | None = None
) -> list[Column]:
    if isinstance(time, tuple):
        return [table.column(name, "data.time") for name in time]
    found = [] if time else [column for column in table.columns.values() if column.type == "time"]
    found = [column for column in found if column.missing.mean() < 0.5]
    found = [column for column in found if column.plain is None or not unit]
    if not (found or time or unit):
        counting = (column for column in table.columns.values() if column.elapsed_unit)
        return [column for column in counting if column.missing.mean() < 0.5][:1]
    dates = [column for column in found if not column.clock]
    clocks = [column for column in found if column.clock]
    keeping = [column for column in dates if _keeps_time(column, dates, table)]
    # Beside a time of day, the date may well be the same in every row.
    dates = keeping or [column for column in dates if clocks or len(column.texts) == 1]
    if dates and _has_hours(dates[0]):
        return dates[:1]
    if clocks:
        return (dates[:1] or _calendar([*table.columns.values()])) + clocks[:1]
    near = (column for column in dates[1:] if np.nanmax(np.abs(column.values - dates[0].values)) < 2 * DAY)
    return list(filter(_has_hours, near))[:1] or _with_clock(table, dates[:1])


def _part(columns: list[Column], pattern: str) -> list[Column]:
    """The first column of whole numbers that is called so, if there is one."""
    return [c for c in columns if re.fullmatch(f"{_ZONE}(?:{pattern}){_ZONE}", c.called) and c.whole][:1]


def _with_clock(table: Table, date: list[Column]) -> list[Column]:
    """A date with its hour, and the minute and second that stand just behind: `mm` may be rain."""
    columns = list(table.columns.values())
    found = _part(columns if date else [], _CLOCK[0])
    for pattern in _CLOCK[1:] if found else ():
        found += _part(columns[columns.index(found[-1]) + 1 :][:1], pattern)
    most = 24 if found and found[0].called == "hr" else 240_000  # HR is humidity in French and Spanish.
    return date + (found if found and np.nanmax(found[0].values, initial=0) <= most else [])


def _calendar(columns: list[Column]) -> list[Column]:
    year, month, day = (_part(columns, pattern) for pattern in _CALENDAR)
    ways = [year + month + day] if year and month and day else []
    # `Day` counts through the year if it passes 31, or follows the year in a table without months.
    monthless = not any(re.fullmatch(_CALENDAR[1], column.called) for column in columns)
    behind = [column for before, column in pairwise(columns) if monthless and before in year]
    counting = [column for column in day if column in behind or (column.values > 31).any()]
    ways += [[*year, column] for column in _part(columns, _DAY_OF_YEAR) + counting if year]
    return next((way for way in ways if np.isnan(_days(way)).mean() <= 0.5), [])


def _has_hours(column: Column) -> bool:
    return bool(np.nansum(column.values % DAY))


def _keeps_time(column: Column, dates: list[Column], table: Table) -> bool:
    """Not so the start of a query, the day of an export, or that of each node's installation."""
    if len(column.texts) == 1:
        return False
    if 3 * len(column.texts) > len(table):
        return True
    nodes = named_as_nodes(table, [other for other in table.columns.values() if other.type != "time"])[:1]
    if nodes and 3 * len(nodes[0].texts) <= len(table):
        if nodes[0].determines(column):
            return False
        dates = [other for other in dates if not nodes[0].determines(other)]
    # A coarser time must follow a finer one, so each of its values spans little of that.
    for finer in (pd.Series(other.values) for other in dates if len(other.texts) > 3 * len(column.texts)):
        groups = finer.groupby(column.codes)
        if (groups.max() - groups.min()).median() > 0.2 * (finer.max() - finer.min()):
            return False
    return True


def guess_time(table: Table) -> list[Column]:
    """As a run finds it; else a calendar's columns, or numbers that look like Unix time."""
    if not len(table):
        return []
    if (found := time_columns(table)) and any(len(column.texts) > 1 for column in found):
        return found
    if calendar := _calendar(columns := list(table.columns.values())):
        return _with_clock(table, calendar)
    stamps = (each for each in columns if each.type == "number" and reason_to_leave_out(each) == "a time")
    stamp = [column for column in stamps if times.from_numbers(column.values) is not None][:1]
    return (_with_clock(table, stamp) if stamp and np.nanmax(stamp[0].values) < 1e8 else stamp) or found


def lost_time(table: Table) -> list[Column]:
    """The columns that seem to hold the times of a log, for a table in which none were read."""
    for column in table.columns.values():
        if len(column.texts) > 1 and TIME_WORDS & set(words(column.name)):
            steps = np.diff(column.values)
            # A number that rises and falls is a duration.
            if column.type == "text" or min((steps > 0).sum(), (steps < 0).sum()) <= len(steps) / 10:
                return [column]
    return []


def read_times(
    table: Table,
    columns: list[Column],
    nodes: Ints,
    unit: float | None,
    notes: list[str],
    zone: str | None = None,
) -> Floats:
    """Seconds for each row, or NaN. Times that state no zone are in `zone`, or else stay as written."""
    seconds = _as_written(table, columns, nodes, unit, notes)
    dated = len(columns) > 1 or any(column.dated for column in columns)
    local = ~in_utc(columns) & ~np.isnan(seconds) if dated else np.zeros(len(seconds), bool)
    if zone and not local.any():
        advice = "`zone` changes no time, since these are not local dates. It can only place the sun."
        notes.append(Note("no-effect", advice=advice))
    elif zone:
        seconds = seconds.copy()
        seconds[local] = to_utc(seconds[local], nodes[local], zone, notes)
    elif local.any():
        notes += clock_changes(seconds[local], nodes[local])
        if local.sum() < (~np.isnan(seconds)).sum():
            text = columns[-1].text(int(np.argmax(local)))
            notes.append(Note("zone", f"Some times state a zone, but not '{text}'.", "Write its `zone`."))
    return seconds


def _as_written(
    table: Table, columns: list[Column], nodes: Ints, unit: float | None, notes: list[str]
) -> Floats:
    if not columns and unit is not None:
        return rank_within(nodes)[0] * unit
    if not columns:
        raise InputError(
            f"{table.path.name} has no column of dates. Name the time column with `time`, give the time "
            "between rows as `time_unit`, or write `split: random` and a label without `ahead`.",
            key="data",
        )
    for column in map(table.sure, columns):
        if column.type == "text" and len(table):
            row, text = column.first(~column.missing & np.isnan(column.values))
            raise table.error(row, f"'{text}' in '{column.name}' is no time. Write, say, 2024-01-31 18:00.")
    if _part(columns[1:2], _DAY_OF_YEAR) or _calendar(columns) == columns[:2]:
        return _days(columns[:2]) + _time_of_day(columns[2:])
    if len(columns) > 2 and columns[0].type == "number" and times.from_numbers(columns[0].values) is None:
        called = [found for pattern in (*_CALENDAR, *_CLOCK) for found in _part(columns, pattern)]
        columns = called if len(set(called)) == len(called) == len(columns) else columns
        if np.isnan(days := _days(columns[:3])).mean() > 0.5:
            advice = "Three columns or more must be year, month, day, hour, ... in that order."
            raise InputError(advice, key="data.time")
        return days + _time_of_day(columns[3:])
    date, *rest = sorted(columns, key=lambda column: column.clock)
    if date.clock:
        # Times without a date: a step far back is midnight.
        back = pd.Series(date.values).groupby(nodes).ffill().groupby(nodes).diff() < -DAY / 2
        seconds = date.values + DAY * back.groupby(nodes).cumsum().to_numpy()
    elif unit is not None and (numbers := date.plain if date.type == "time" else date.values) is not None:
        seconds = numbers * unit
    elif date.type == "time":
        seconds = date.values
        if unit is not None:
            notes.append(no_effect("time_unit", f"'{date.name}' holds dates"))
    elif (stamps := times.from_numbers(date.values, date.elapsed_unit)) is not None:
        seconds = stamps
    elif date.elapsed_unit:
        seconds = date.values * date.elapsed_unit
    else:
        notes.append(Note("seconds", f"'{date.name}' counts seconds.", "`time_unit` decides this."))
        seconds = date.values
    return seconds + _time_of_day(rest)


def _time_of_day(columns: list[Column]) -> Floats | float:
    if len(columns) != 1:
        return sum((each.values * scale for each, scale in zip(columns, (3600, 60, 1), strict=False)), 0.0)
    column = columns[0]
    if column.type == "time":
        return column.values if column.clock else column.values % DAY
    top = np.nanmax(column.values, initial=0)
    if top <= 24 and column.called != "hhmm":
        return column.values * 3600
    # 1830 or 183000.
    hhmmss = column.values * (100 if top <= 2400 else 1)
    if top > 240_000 or (hhmmss // 100 % 100 >= 60).any() or (hhmmss % 100 >= 60).any():
        raise InputError(f"'{column.name}' holds no times of day, such as 18:30 or 1830.", key="data.time")
    return hhmmss // 10_000 * 3600 + hhmmss // 100 % 100 * 60 + hhmmss % 100


def _days(columns: list[Column]) -> Floats:
    """From year, month and day, or from the year and its day."""
    year, *rest = (column.values for column in columns)
    month, day = rest if len(rest) == 2 else np.ones((2, len(year)))
    year = np.where(year < 100, (year + 31) % 100 + 1969, year)
    first = pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": day}), errors="coerce")
    return times.seconds_of(first) + (0 if rest[1:] else np.where(rest[0] > 366, np.nan, rest[0] - 1) * DAY)


def look_ahead(labels: Ints, nodes: Ints, taken: Floats, ahead: float) -> tuple[Ints, Floats]:
    """The label of the node's reading nearest to `ahead` later, or -1; and when the node knows it."""
    rows = pd.DataFrame({"node": nodes, "time": taken, "label": labels}).dropna()
    rows = rows.assign(wanted=rows["time"]).sort_values("time", kind="stable")
    asked, labelled = rows[["node"]].assign(wanted=rows["time"] + ahead), rows[rows["label"] >= 0]
    found = pd.merge_asof(asked, labelled, on="wanted", by="node", direction="nearest")
    found = found.where((found["time"] - found["wanted"]).abs() <= _NEAR * ahead)
    later, known = np.full(len(labels), -1), np.full(len(labels), np.nan)
    later[rows.index] = found["label"].fillna(-1).to_numpy()
    # That an early reading is the nearest is certain only once as much time has passed on the other side.
    known[rows.index] = (found["wanted"] + (found["time"] - found["wanted"]).abs()).to_numpy()
    return later, known


def last_known(labels: Ints, nodes: Ints, taken: Floats) -> Ints:
    """Each row's label, or else the last one before it at its node, or -1."""
    in_time = pd.Series(labels).where(labels >= 0).iloc[np.argsort(taken, kind="stable")]
    return in_time.groupby(pd.Series(nodes)).ffill().sort_index().fillna(-1).to_numpy(np.int64)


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
