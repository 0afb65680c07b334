"""Deciding whether a column holds numbers, times or text, and reading it as such."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from wsnmerge.arrays import Bools, Floats
from wsnmerge.notes import Note
from wsnmerge.tables import numbers, times
from wsnmerge.tables.columns import Column, marks_of
from wsnmerge.tables.layout.cells import TEXT, TIME_WORDS, Texts, matches
from wsnmerge.tables.names import key, some, words
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.times import times_of_day
from wsnmerge.units import DAY, counted

_DIGIT = r".*\pN.*"
_NO_VALUE = r"[-+]?[\d.,]+e\+?(?:3[7-9]|[4-9]\d|\d{3})|(?:e|err|error)\W*\d+"
"""The largest float, or the number of an error."""
_MEND = "Mend the file, list such cells in `missing`, or write `ragged: drop` to leave them out."


def settle(columns: list[Column], format: TableFormat, separator: str, place: Callable[[int], str]) -> None:
    """Gives each column its type and values. `place` names a row's line."""
    numeric = (column for column in columns if 2 * column.bare[0].null_count <= len(column.bare[0]))
    proven = {mark for column in numeric for mark in column.marks}
    for column in columns:
        _read_clock(column)
    clock = next((column.values for column in columns if column.clock), 0.0)
    for column in columns:
        if not column.clock and not _read_dates(column, format, clock):
            _read_numbers(column, format, proven, separator)
        if column.type != "text" and column.unread.any():
            _account_for_strays(column, format, place)
        if column.type == "number":
            _read_marks(column, format)
    if any(column.dated for column in columns):
        for column in columns:
            _read_share_of_day(column)


def _account_for_strays(column: Column, format: TableFormat, place: Callable[[int], str]) -> None:
    """A word marks a missing value. A cell with digits held one, which would be lost."""
    lost = column.unread & column.matching(_DIGIT) & ~column.matching(_NO_VALUE)
    row, text = column.first(lost if lost.any() else column.unread)
    fact = f"'{column.name}': {counted(column.unread.sum(), 'cell')} with no {column.type}"
    if format.tolerates(lost.sum(), len(lost)):
        column.notes.append(Note("strays", f"{fact} taken as missing, first '{text}' in {place(row)}."))
    else:
        column.doubt = column.doubt or (row, f"{fact}, such as '{text}'. {_MEND}")


def _sample(column: Column) -> Texts:
    """A few texts, to rule out a type cheaply."""
    texts = column.written
    return texts.take(np.linspace(0, len(texts) - 1, min(len(texts), 30)).astype(int))


def _has_dates(texts: Texts) -> Bools:
    return np.asarray(~np.isnan(list(times.moments(texts).values())).all(axis=0))


def _read_clock(column: Column) -> None:
    sample = _sample(column)
    if not matches(sample, r"\d.*(?:[:h]|\.\d\d\.|[ap]m).*").any() or np.isnan(times_of_day(sample)).all():
        return
    # 01.02.24 is a date, unless some value such as 18.00.00 cannot be one.
    if matches(sample, r"\d\d?\.\d\d\.\d\d").all() and _has_dates(sample).all():
        return
    if column.mostly(seconds := times_of_day(column.written)):
        column.type, column.clock, column.values = "time", True, column.spread(seconds)


def _read_share_of_day(column: Column) -> None:
    """Beside a date, a spreadsheet that forgets its formats writes 18:00 as 0.75."""
    if column.type == "number" and column.called in ("time", "zeit", "uhrzeit"):
        known = column.values[~column.missing]
        if known.any() and known.min() >= 0 and known.max() < 1:
            column.type, column.clock, column.values = "time", True, np.round(column.values * DAY)


def _read_dates(column: Column, format: TableFormat, clock: Floats | float) -> bool:
    sample, texts = _sample(column), column.written
    if matches(sample, r"[-+]?\d*[.,]?\d*").all() or not matches(sample, r".*\d\d.*").any():
        return False
    if not _has_dates(sample).any():
        return False
    readings = times.moments(texts)
    # Some cells, or one sheet of several, have lost their format; or some devices write Unix time.
    for digits, read in ((r"[345]\d{4}", times.from_spreadsheet), (r"1[0-8]\d{8,17}", times.from_numbers)):
        if np.isnan(readings["day-first"]).any() and (plain := matches(texts, rf"{digits}(?:\.\d+)?")).any():
            for seconds in readings.values():
                seconds[plain] = read(np.array(texts.filter(plain).to_pylist(), float))
    if not column.mostly(np.fmax.reduce(list(readings.values()))):
        return False
    column.type = "time"
    by_row = {order: column.spread(seconds) for order, seconds in readings.items()}
    if format.dates or readings["day-first"] is readings["year-first"]:
        column.values = by_row[format.dates or "day-first"]
    else:
        _settle_order(column, by_row, clock, dotted=bool(matches(sample, r"\d+\. ?\d+\..*").all()))
    return True


def _settle_order(column: Column, by_row: dict[str, Floats], clock: Floats | float, dotted: bool) -> None:
    order, other = times.choose_order(by_row, clock, dotted)
    column.values = by_row[order]
    day_first, month_first = by_row["day-first"], by_row["month-first"]
    only_day = np.isnan(month_first) & ~np.isnan(day_first)
    only_month = np.isnan(day_first) & ~np.isnan(month_first)
    differ = np.abs(day_first - month_first) > 0
    advice = "Write `dates: day-first` or `dates: month-first`."
    if other is not None:
        row, text = column.first(differ | only_day | only_month)
        column.doubt = row, f"In '{column.name}', {text} may have the day or the month first. {advice}"
    elif order != "year-first" and only_day.any() and only_month.any():
        row = int(np.argmax(only_month if order == "day-first" else only_day))
        column.doubt = row, f"In '{column.name}', some dates have the day first and some the month. {advice}"
    elif order == "year-first" or (differ.any() and not (only_day | only_month).any()):
        column.notes.append(Note("dates", f"'{column.name}' is read {order}.", "`dates` decides this."))


def _read_numbers(column: Column, format: TableFormat, proven: set[str], separator: str) -> None:
    """`proven` are the decimal marks that the table's numbers leave no doubt of."""
    bare, units = column.bare
    commas = numbers.ambiguous(bare, ",").any()
    usual = proven if len(proven) == 1 else {"," if commas and separator != "," else "."}
    found = numbers.parse(bare, {format.decimal} if format.decimal else column.marks or usual)
    values = _in_one_unit(column, found) if units else found
    column.values, marked = column.spread(values), np.isnan(values)
    # Classes and names are a few whole numbers; readings are many, or have fractions.
    readings = (~np.isnan(found)).sum() >= 10 or bool(np.nansum(found % 1))
    worded = 2 * marked.sum() <= len(values) and not matches(column.written.filter(marked), _DIGIT).any()
    if column.mostly(values) or column.absent.all() or (readings and worded):
        column.type = "number"
        # 1,234 may be either. So may 1.234, but only beside decimal commas, or beside plain hundreds.
        grouped = np.nanmax(values, initial=0) >= 100 and not commas
        mark = "." if "." not in proven and ("," in proven or grouped) else ","
        settled = format.decimal or column.marks or (separator == "," and proven == {"."})
        if not settled and (either := numbers.ambiguous(bare, mark)).any():
            row, text = column.first(column.spread(either) == 1)
            cause = f"In '{column.name}', the '{mark}' of {text} may be decimal or mark thousands."
            column.doubt = row, f"{cause} Write `decimal: '.'` or `decimal: ','`."
    elif readings and column.share(found) > 0.5 and not format.tolerates(1, 1):
        row, text = column.first(column.unread)
        cause = f"numbers in {some(units)}" if len(units) > 1 else f"numbers with '{text}'"
        column.doubt = row, f"'{column.name}' mixes {cause}. {_MEND}"


def _in_one_unit(column: Column, values: Floats) -> Floats:
    bare, units = column.bare
    if len(units) > 1 and (scaled := numbers.in_one_unit(column.written, units)):
        column.notes.append(f"'{column.name}' is written in {some(units)}, and is read in {scaled[1]}.")
        column.bare = bare, [scaled[1]]
        # Rounding drops the noise of the product, and a plain 0 is right in any unit.
        return np.array([float(f"{value:.13g}") for value in np.where(values == 0, 0, values * scaled[0])])
    # A unit stands after most numbers, and is the same. Other letters are flags or slips.
    plain = matches(column.written, r".*[\d.]")
    return np.where(plain, values, np.nan) if len(set(map(key, units))) > 1 or plain.mean() > 0.5 else values


def _read_marks(column: Column, format: TableFormat) -> None:
    """Finds numbers that stand for something else: a missing value, or a time."""
    marks = numbers.parse(numbers.bare(pa.array(marks_of(column.name, format), TEXT))[0], {".", ","})
    if (marked := np.isin(column.values, marks)).any():
        column.absent[column.codes[marked]] = True
        column.values[marked] = np.nan
    called = set(words(column.name))
    if called & TIME_WORDS:
        seconds = times.from_numbers(column.values, times.unit_in(column.name))
        if seconds is None and called & {"date", "datetime", "datum", "timestamp"}:
            seconds = times.from_spreadsheet(column.values)
        elif seconds is None and not column.elapsed_unit and np.nansum(column.values % 1):
            seconds = times.from_spreadsheet(column.values)
            if seconds is not None:
                column.plain = column.values
                fact = f"'{column.name}' is read as a spreadsheet's days since 1900."
                column.notes.append(Note("days", fact, "`time` with `time_unit` decides this."))
        if seconds is not None:
            column.type, column.values = "time", seconds
