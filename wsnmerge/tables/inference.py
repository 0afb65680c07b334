"""Deciding whether a column holds numbers, times or text, and reading it as such."""

import json
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from wsnmerge.arrays import Floats
from wsnmerge.tables import numbers, times
from wsnmerge.tables.columns import Column, marks_of
from wsnmerge.tables.error_codes import find_codes
from wsnmerge.tables.layout.cells import TIME_WORDS
from wsnmerge.tables.layout.grid import TEXT, Texts, matches
from wsnmerge.tables.names import key, some, words
from wsnmerge.tables.options import TableFormat
from wsnmerge.units import DAY, counted


def settle(columns: list[Column], format: TableFormat, separator: str, place: Callable[[int], str]) -> None:
    """Gives each column its type and values. `place` names a row's line."""
    proven = set[str]().union(*(column.marks for column in columns if _numeric(column)))
    for column in columns:
        _read_clock(column)
    clock = next((column.values for column in columns if column.clock), 0.0)
    for column in columns:
        if not column.clock and not _read_dates(column, format, clock):
            _read_numbers(column, format, proven, separator)
        strays = np.isnan(column.values) & column.present[column.codes]
        if column.type != "text" and strays.any():
            row = int(np.argmax(strays))
            column.notes.append(
                f"'{column.name}': {counted(strays.sum(), 'cell')} with no {column.type} taken as missing, "
                f"first '{column.text(row)}' in {place(row)}."
            )
        if column.type == "number":
            _read_marks(column, format)
    if any(column.type == "time" and not column.clock for column in columns):
        for column in columns:
            _read_share_of_day(column)
    _note_error_codes([column for column in columns if column.type == "number"])


def _note_error_codes(columns: list[Column]) -> None:
    found = {column: find_codes(column.values) for column in columns}
    for column, codes in found.items():
        for code in codes:
            # Where another column has the value as a reading, the mark names its own.
            honest = (c for c in columns if all(own.value != code.value for own in found[c]))
            shared = any((other.values == code.value).any() for other in honest)
            column.error_codes[f"{column.name}=" * shared + f"{code.value:.15g}"] = code.usual
        if codes:
            where = " and ".join(f"{code.value:.15g} in {counted(code.rows, 'row')}" for code in codes)
            marks = ", ".join(
                json.dumps(m, ensure_ascii=False) if "=" in m else m for m in column.error_codes
            )
            column.notes.append(
                f"'{column.name}' is {where}. If that means no reading, write `missing: [{marks}]`."
            )


def _numeric(column: Column) -> bool:
    return bool(2 * column.bare[0].null_count <= len(column.bare[0]))


def _sample(column: Column) -> Texts:
    """A few texts, to rule out a type cheaply."""
    texts = column.texts.filter(column.present)
    return texts.take(np.linspace(0, len(texts) - 1, min(len(texts), 30)).astype(int))


def _read_clock(column: Column) -> None:
    sample = _sample(column)
    if (
        not matches(sample, r"\d.*(?:[:h]|\.\d\d\.|[ap]m).*").any()
        or np.isnan(times.times_of_day(sample)).all()
    ):
        return
    seconds = times.times_of_day(column.texts.filter(column.present))
    # 01.02.24 is a date, unless some value such as 18.00.00 cannot be one.
    dotted = matches(sample, r"\d\d?\.\d\d\.\d\d").all()
    if dotted and not np.isnan(np.fmax.reduce(list(times.moments(sample).values()))).any():
        return
    if column.mostly(seconds):
        column.type, column.clock, column.values = "time", True, column.spread(seconds)


def _read_share_of_day(column: Column) -> None:
    """Beside a date, a spreadsheet that forgets its formats writes 18:00 as 0.75."""
    if column.type == "number" and column.called in ("time", "zeit", "uhrzeit"):
        known = column.values[~column.missing]
        if known.any() and known.min() >= 0 and known.max() < 1:
            column.type, column.clock, column.values = "time", True, np.round(column.values * DAY)


def _read_dates(column: Column, format: TableFormat, clock: Floats | float) -> bool:
    sample = _sample(column)
    if matches(sample, r"[-+]?\d*[.,]?\d*").all() or not matches(sample, r".*\d\d.*").any():
        return False
    if all(np.isnan(seconds).all() for seconds in times.moments(sample).values()):
        return False
    texts = column.texts.filter(column.present)
    readings = times.moments(texts)
    if np.isnan(readings["day-first"]).any() and (days := matches(texts, r"[345]\d{4}(?:\.\d+)?")).any():
        # Some cells, or one sheet of several, have lost their format.
        for seconds in readings.values():
            seconds[days] = times.from_spreadsheet(np.array(texts.filter(days).to_pylist(), float))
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
        row = int(np.argmax(differ | only_day | only_month))
        text = column.text(row)
        column.doubt = row, f"In '{column.name}', {text} may have the day or the month first. {advice}"
    elif order != "year-first" and only_day.any() and only_month.any():
        row = int(np.argmax(only_month if order == "day-first" else only_day))
        column.doubt = row, f"In '{column.name}', some dates have the day first and some the month. {advice}"
    elif order == "year-first" or (differ.any() and not (only_day | only_month).any()):
        column.notes.append(f"'{column.name}' is read {order}. `dates` decides this.")


def _read_numbers(column: Column, format: TableFormat, proven: set[str], separator: str) -> None:
    """`proven` are the decimal marks that the table's numbers leave no doubt of."""
    bare, units = column.bare
    usual = (
        proven if len(proven) == 1 else {"," if separator != "," and numbers.ambiguous(bare, ",") else "."}
    )
    marks: set[str] = {format.decimal} if format.decimal else column.marks or usual
    values = numbers.parse(bare, marks)
    if len(units) > 1 and (scaled := numbers.in_one_unit(column.texts.filter(column.present), units)):
        # Rounding drops the noise of the product, and a plain 0 is right in any unit.
        values = np.array([float(f"{value:.13g}") for value in np.where(values == 0, 0, values * scaled[0])])
        column.notes.append(f"'{column.name}' is written in {some(units)}, and is read in {scaled[1]}.")
        column.bare = bare, [scaled[1]]
    elif units:
        # A unit stands after most numbers, and is the same. Other letters are flags or slips.
        plain = matches(column.texts.filter(column.present), r".*[\d.]")
        if len({key(unit) for unit in units}) > 1 or plain.mean() > 0.5:
            values[~plain] = np.nan
    column.values = column.spread(values)
    if not (column.mostly(values) or column.absent.all()):
        if len(units) > 1 and not bare.null_count:
            column.notes.append(f"'{column.name}' is text, since its numbers end in {some(units)}.")
        elif (~np.isnan(column.values)).mean() > 0.5:
            word = column.text(int(np.argmax(np.isnan(column.values) & column.present[column.codes])))
            column.notes.append(
                f"'{column.name}' is text, for cells such as '{word}'. `missing` can list them."
            )
        return
    column.type = "number"
    # 1,234 may be either. So may 1.234, but only where other columns have decimal commas.
    mark = "." if "," in proven and "." not in proven else ","
    settled = format.decimal or column.marks or (separator == "," and proven == {"."})
    if not settled and (place := numbers.ambiguous(bare, mark)):
        row = int(np.argmax(column.codes == np.flatnonzero(column.present)[place[0]]))
        column.doubt = (
            row,
            (
                f"In '{column.name}', the '{mark}' of {column.text(row)} may be decimal or mark thousands. "
                "Write `decimal: '.'` or `decimal: ','`."
            ),
        )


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
                column.notes.append(
                    f"'{column.name}' is read as a spreadsheet's days since 1900. `time` with `time_unit` "
                    "decides this."
                )
        if seconds is not None:
            column.type, column.values = "time", seconds
