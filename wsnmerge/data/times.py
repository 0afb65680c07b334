"""Dates and times in their usual spellings, as seconds since 1970 (UTC where a zone is given)."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.cells import CLOCK, MOMENT, MONTHS, RESPELLINGS, TIME_OF_DAY, TIME_WORDS
from wsnmerge.data.grid import TEXT, Texts, mask, matches
from wsnmerge.data.names import words

DAY = 86_400.0
_UNITS = {
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hours"), 3600.0),
    "days": DAY,
}
_EXCEL_1970 = 25_569
# Hours east of UTC. What matters is the step between winter and summer, so each zone has both.
_ZONES: dict[str, float]
_ZONES = {"bst": 1, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "aest": 10, "aedt": 11, "nzst": 12}
_ZONES |= {"nzdt": 13, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONES |= {"utc": 0, "gmt": 0, "wet": 0, "mez": 1, "mesz": 2, "jst": 9, "awst": 8, "akst": -9, "akdt": -8}
_ZONES |= {"acst": 9.5, "acdt": 10.5, "hst": -10}


@dataclass(frozen=True)
class _Parts:
    """The named groups of a pattern, for many texts."""

    found: pa.Array

    def has(self, name: str, pattern: str | None = None) -> Bools:
        texts = pc.struct_field(self.found, name)
        return mask(pc.not_equal(texts, "")) if pattern is None else matches(texts, pattern)

    def number(self, name: str, named: Mapping[str, float] | None = None) -> Floats:
        """A group as a number, or as the number of a name; NaN where it is neither."""
        texts = pc.struct_field(self.found, name)
        digits = mask(pc.ascii_is_decimal(texts))
        values = np.full(len(texts), np.nan)
        if named:
            places = pc.index_in(texts, pa.array(named.keys(), TEXT)).fill_null(len(named))
            values = np.array([*named.values(), np.nan])[np.asarray(places)]
        values[digits] = texts.filter(digits).cast(pa.float64())
        return values

    def clock(self, longest: float) -> Floats:
        """Seconds since midnight; 24:00 is the next midnight."""
        hour, minute, second, hours, minutes = (
            np.nan_to_num(self.number(name)) for name in ("hour", "minute", "second", "hours", "minutes")
        )
        valid = (minute < 60) & (second <= 60) & (hour <= longest)
        hour = np.where(self.has("half") & (hour <= 12), hour % 12 + 12 * self.has("half", "p.*"), hour)
        offset = np.where(self.has("sign", "-"), -1, 1) * (hours + minutes / 60)
        offset = np.where(self.has("sign"), offset, np.nan_to_num(self.number("zone", _ZONES)))
        places = np.asarray(pc.binary_length(pc.struct_field(self.found, "fraction")).fill_null(0))
        fraction = np.nan_to_num(self.number("fraction")) / 10.0**places
        return np.where(valid, (hour - offset) * 3600 + minute * 60 + second + fraction, np.nan)


def _tidy(texts: Texts, respellings: tuple[tuple[str, str], ...]) -> Texts:
    texts = pc.utf8_lower(pc.utf8_slice_codeunits(texts, 0, 100))
    for pattern, replacement in respellings:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def times_of_day(texts: Texts) -> Floats:
    """Seconds since midnight, or since a logger's start; NaN for other texts."""
    texts = _tidy(texts, RESPELLINGS[:1])
    parts = _Parts(pc.extract_regex(texts, "^" + CLOCK.replace(r"\d{1,2}", r"\d{1,4}", 1) + "$"))
    return np.where(matches(texts, TIME_OF_DAY) & parts.has("hour"), parts.clock(np.inf), np.nan)


def moments(texts: Texts) -> dict[str, Floats]:
    """The texts as times under each order of day, month and year that could be meant; NaN where none is.

    One entry, under "", means that the spelling leaves no doubt.
    """
    with suppress(pa.ArrowInvalid):
        if matches(texts[:1], r"\d{4}-\d\d-\d\d.*").all():
            return {"": texts.cast(pa.timestamp("us")).cast(pa.int64()).to_numpy() / 1e6}
    parts = _Parts(pc.extract_regex(_tidy(texts, RESPELLINGS), f"^{MOMENT}$"))
    a, b, c = (parts.number(name, MONTHS) for name in "abc")
    clock = parts.clock(24)
    year_first, month_named, day_named = (
        parts.has("a", r"\d{4}"),
        parts.has("a", r"\D+"),
        parts.has("b", r"\D+"),
    )
    clock[~(year_first | parts.has("c", r"\d\d|\d{4}"))] = np.nan

    def read(order: str) -> Floats:
        ymd = year_first | ((order == "year-first") & ~month_named & parts.has("c", r"\d\d"))
        mdy = ~ymd & (month_named | ((order == "month-first") & ~day_named))
        year, month, day = np.where(ymd, a, c), np.where(mdy, a, b), np.where(ymd, c, np.where(mdy, b, a))
        return (
            from_calendar(np.where(year < 100, year + np.where(year < 69, 2000, 1900), year), month, day)
            + clock
        )

    if (year_first | month_named | np.isnan(a) | (day_named & parts.has("c", r"\d{4}"))).all():
        return {"": read("day-first")}
    return {order: read(order) for order in ("day-first", "month-first", "year-first")}


def from_calendar(year: Floats, month: Floats, day: Floats) -> Floats:
    """The start of each day; NaN where there is no such day."""
    valid = (year >= 1000) & (year <= 9000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    start, end = (
        (months + step).astype("datetime64[M]").astype("datetime64[D]").astype(float) for step in (0, 1)
    )
    return np.where(valid & (start + day <= end), (start + day - 1) * DAY, np.nan)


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
    called = set(words(name))
    units = called & _UNITS.keys()
    rest = called - units
    if len(units) == 1 and rest <= TIME_WORDS | {"elapsed", "uptime", "in"} and (rest or "millis" in units):
        return _UNITS[units.pop()]
    return None


def from_numbers(values: Floats, unit: float | None = None) -> Floats | None:
    """Times written as one number: 20240131, 202401311200, or Unix time in s, ms, µs or ns.

    A known `unit` keeps some weeks of milliseconds from passing for decades of seconds.
    """
    known = values[~np.isnan(values)]
    if not len(known) or known.max() < 1e7:
        return None
    for digits in (8, 10, 12, 14):
        if ((known >= 1950 * 10 ** (digits - 4)) & (known < 2100 * 10 ** (digits - 4))).all():
            texts = pa.array(np.nan_to_num(values).astype(np.int64) * 10 ** (14 - digits)).cast(TEXT)
            seconds = next(iter(moments(texts).values()))
            if np.isnan(seconds).sum() == len(values) - len(known):
                return seconds
    for per_second in (1 / unit,) if unit else (1, 1e3, 1e6, 1e9):
        if 6e8 < np.median(known) / per_second < 4e9:
            return np.where(np.abs(values) / per_second < 1e11, values / per_second, np.nan)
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
