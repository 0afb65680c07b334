"""Dates and times in their usual spellings, as seconds since 1970 (UTC where a zone is given)."""

import re
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Floats
from wsnmerge.tables.layout.cells import (
    CLOCK,
    MOMENT,
    MONTHS,
    RESPELLINGS,
    TEXT,
    TIME_OF_DAY,
    TIME_WORDS,
    Texts,
    matches,
)
from wsnmerge.tables.names import words
from wsnmerge.units import DAY

_UNITS = {"ms msec millis milliseconds": 1e-3, "s sec secs seconds": 1.0, "min mins minutes": 60.0}
_UNITS |= {"h hr hours": 3600.0, "days": DAY}
_EXCEL_1970 = 25_569
_PARTS = (1, 1e3, 1e6, 1e9)  # Of a second. Each device may count others.
_PLAIN_FORMATS = ("%Y %m %d", "%Y%m%d", "%Y %m", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%b %d %y")
_FORMATS = {
    "day-first": (*_PLAIN_FORMATS, "%d %m %Y", "%d %m %y", "%d %b %y"),
    "month-first": (*_PLAIN_FORMATS, "%m %d %Y", "%m %d %y", "%d %b %y"),
    "year-first": (*_PLAIN_FORMATS, "%d %m %Y", "%y %m %d", "%y %b %d"),
}
# Hours east of UTC. What matters is the step between winter and summer, so each zone has both.
_ZONES: dict[str, float]
_ZONES = {"bst": 1, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "aest": 10, "aedt": 11, "nzst": 12}
_ZONES |= {"nzdt": 13, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONES |= {"utc": 0, "gmt": 0, "wet": 0, "mez": 1, "mesz": 2, "jst": 9, "awst": 8, "akst": -9, "akdt": -8}
_ZONES |= {"acst": 9.5, "acdt": 10.5, "hst": -10}
STATED_ZONE = rf".*\d:\d\d[\d:.,]*(?: ?[ap]\.?m?\.?)? ?(?:(?:z|{'|'.join(_ZONES)})\b|[-+]\d).*|.*\dz"
"""A time that says how far it is from UTC."""


def seconds_of(stamps: "pd.Series[pd.Timestamp] | pd.DatetimeIndex") -> Floats:
    return np.asarray((stamps.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _groups(texts: Texts, pattern: str) -> dict[str, Texts]:
    texts = pc.utf8_lower(pc.utf8_slice_codeunits(texts, 0, 100))
    for spelling, replacement in RESPELLINGS:
        texts = pc.replace_substring_regex(texts, spelling, replacement)
    found = pc.extract_regex(texts, f"^{pattern}$")
    return {field.name: group for field, group in zip(found.type, found.flatten(), strict=True)}


def _clock(groups: dict[str, Texts], longest: float) -> Floats:
    """Seconds since midnight. pandas knows neither 24:00, nor zones by their abbreviations."""
    groups["second"] = pc.replace_substring_regex(groups["second"], "[,:]", ".")
    hour, minute, second = (_numbers(groups[name]) for name in ("hour", "minute", "second"))
    valid = (minute < 60) & (second < 61) & (hour <= longest)
    halved = matches(groups["half"], ".") & (hour <= 12)
    hour = np.where(halved, hour % 12 + 12 * matches(groups["half"], "p"), hour)
    return np.where(valid, (hour - _east(groups)) * 3600 + minute * 60 + second, np.nan)


def _numbers(texts: Texts) -> Floats:
    return np.asarray(pc.utf8_lpad(texts, 1, "0").cast(pa.float64()).to_numpy(zero_copy_only=False))


def _east(groups: dict[str, Texts]) -> Floats:
    hours = _numbers(groups["hours"]) + _numbers(groups["minutes"]) / 60
    hours *= np.where(matches(groups["sign"], "-"), -1, 1)
    return np.where(matches(groups["sign"], "."), hours, groups["zone"].to_pandas().map(_ZONES).fillna(0))


def hours_east(text: str, name: str) -> float:
    """How far ahead of UTC a time says that it is, or else the name of its column does; or 0."""
    texts = with_zone(pa.array([text], TEXT), zone_in(name)[1])
    return float(np.nan_to_num(np.fmax(*(_east(_groups(texts, each)) for each in (MOMENT, CLOCK))))[0])


def times_of_day(texts: Texts) -> Floats:
    """Seconds since midnight, or since a logger's start; NaN for other texts."""
    seconds = _clock(_groups(texts, CLOCK.replace(r"\d{1,2}", r"\d{1,4}", 1)), np.inf)
    return np.where(matches(pc.replace_substring_regex(texts, *RESPELLINGS[0]), TIME_OF_DAY), seconds, np.nan)


def moments(texts: Texts) -> dict[str, Floats]:
    """The texts as times under each order of day, month and year; NaN where they are none."""
    with suppress(pa.ArrowInvalid):
        kind = pa.timestamp("ns", "UTC" if matches(texts[:1], r".*:.*[-+z].*").all() else None)
        return dict.fromkeys(_FORMATS, texts.cast(kind).cast(pa.int64()).to_numpy() // 1000 / 1e6)
    groups = _groups(texts, MOMENT)
    coded, clock = groups["date"].fill_null("").dictionary_encode(), _clock(groups, 24)
    dates = coded.dictionary.to_pandas().str.replace(r"(\d)(?:st|nd|rd|th)", r"\1", regex=True)
    dates = dates.str.findall(r"\d+|[a-zäéû]+").str.join(" ")
    dates = dates.replace({rf"\b(?:{start})\S*": name for name, start in MONTHS.items()}, regex=True)
    read = cache(lambda format: seconds_of(pd.to_datetime(dates, format=format, errors="coerce")))
    days = {order: np.fmax.reduce([read(each) for each in formats]) for order, formats in _FORMATS.items()}
    return {order: starts[coded.indices.to_numpy()] + clock for order, starts in days.items()}


def zone_in(name: str) -> tuple[str, str]:
    """A column's name without the zone that it states, and that zone as +01:00; or the name and nothing."""
    found = re.search(rf"(?i)(?<![a-z])({'|'.join(_ZONES)})(?: ?([-+]) ?(\d\d?):?(\d\d)?)?(?![a-z])", name)
    if found is None or not TIME_WORDS & set(words(name)):
        return name, ""
    hours = _ZONES[found[1].lower()]
    sign, whole, minutes = found[2] or "-+"[hours >= 0], found[3] or abs(hours), abs(hours) % 1 * 60
    return name.replace(found[0], ""), f"{sign}{int(whole):02}:{found[4] or f'{minutes:02.0f}'}"


def with_zone(texts: Texts, zone: str) -> Texts:
    """The zone is written behind every time that has none of its own."""
    bare = r"(?i)^([^:]*\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m?\.?)?)$"
    return pc.replace_substring_regex(texts, bare, rf"\1{zone}")


def unit_in(name: str) -> float | None:
    """The seconds that 1 stands for in a column called `Time (min)`, `uptime_ms` or `millis`."""
    rest = " ".join(set(words(name)) - TIME_WORDS - {"elapsed", "uptime", "in"})
    named = len(words(name)) > 1 or rest == "millis"
    return next((unit for names, unit in _UNITS.items() if named and rest in names.split()), None)


def from_numbers(values: Floats, unit: float | None = None) -> Floats | None:
    """Times written as one number: 20240131, 202401311200, or Unix time in s, ms, µs or ns.

    A known `unit` keeps some weeks of milliseconds from passing for decades of seconds.
    """
    known = values[~np.isnan(values)]
    if not len(known) or known.max() < 1e7:
        return None
    for digits in (8, 10, 12, 14):
        if ((known >= 1950 * 10 ** (digits - 4)) & (known < 2100 * 10 ** (digits - 4))).all():
            texts = pa.array(np.nan_to_num(values).astype(np.int64)).cast(TEXT).to_pandas()
            seconds = seconds_of(pd.to_datetime(texts, format="%Y%m%d%H%M%S"[: digits - 2], errors="coerce"))
            if np.isnan(seconds).sum() == len(values) - len(known):
                return seconds
    for per_second in (1 / unit,) if unit else _PARTS:
        if 6e8 < (usual := np.quantile(known, 0.5, method="lower") / per_second) < 4e9:
            own = np.select([np.abs(values / each - usual) < 1e8 for each in _PARTS], _PARTS, per_second)
            return np.where(np.abs(values) / own < 1e11, values / own, np.nan)
    return None


def from_spreadsheet(values: Floats) -> Floats | None:
    """Days since 1900, which a date becomes when a spreadsheet forgets its format."""
    known = values[~np.isnan(values)]
    if len(known) and known.min() > 30_000 and known.max() < 60_000:
        return np.round((values - _EXCEL_1970) * DAY)
    return None


def choose_order(readings: dict[str, Floats], clock: Floats | float, dotted: bool) -> tuple[str, str | None]:
    """The order to read dates in, and another that the log cannot rule out.

    `readings` has a time for each row under each order, and `clock` is the time of day from another column.
    """
    valid = {order: int((~np.isnan(seconds)).sum()) for order, seconds in readings.items()}
    orders = [order for order in readings if valid[order] == max(valid.values())]
    if len(orders) == 1 or not valid[orders[0]]:
        return orders[0], None
    span = {order: np.nanmax(readings[order]) - np.nanmin(readings[order]) for order in orders}
    if "year-first" in orders:
        # Read the wrong way round, a log jumps a year each day.
        orders.remove("year-first")
        if span["year-first"] < min(span[order] for order in orders) / 10:
            return "year-first", None
    # No country writes the month first with dots.
    if len(orders) == 1 or dotted or np.array_equal(readings[orders[0]], readings[orders[1]], equal_nan=True):
        return orders[0], None
    best, other = sorted(orders, key=lambda order: span[order])
    if span[best] == span[other] < DAY:
        return best, None  # A single day: the rows are as far apart either way.
    timed = readings[best] + clock
    steps = np.diff(np.unique(timed[~np.isnan(timed)]))
    runs_through_midnight = len(steps) > 0 and steps.max() <= DAY / 2
    return best, None if runs_through_midnight else other
