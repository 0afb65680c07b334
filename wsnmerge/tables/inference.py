"""Deciding whether a column holds numbers, times or text, and reading it as such."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Bools, Floats
from wsnmerge.notes import Note
from wsnmerge.tables import times
from wsnmerge.tables.columns import Column
from wsnmerge.tables.layout.cells import NUMBER, TEXT, TIME_WORDS, UNIT, Texts, mask, matches
from wsnmerge.tables.names import key, some, words
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.times import times_of_day
from wsnmerge.units import DAY, counted, parse_quantity

_DIGIT = r".*\pN.*"
_NO_VALUE = r"[-+]?[\d.,]+e\+?(?:3[7-9]|[4-9]\d|\d{3})|(?:e|err|error)\W*\d+"
"""The largest float, or the number of an error."""
_MEND = "Mend the file, list such cells in `missing`, or write `ragged: drop` to leave them out."
_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_WITH_UNIT = rf"(?i)^['$€£]?(?P<number>{NUMBER})(?:\s|\x{{a0}}|\x{{202f}})?(?P<unit>{UNIT})?$"
_GAP = "[ '’_\u00a0\u202f\u2009]"
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


class _Numerals(NamedTuple):
    bare: Texts
    """Each text's number without unit or blanks, or null."""
    units: list[str]
    marks: set[str]
    """The decimal marks that some number proves. 1,234 proves none."""


def settle(columns: list[Column], format: TableFormat, separator: str, place: Callable[[int], str]) -> None:
    """Gives each column its type and values. `place` names a row's line."""
    numerals = {column: _numerals(column.written) for column in columns}
    numeric = (own for own in numerals.values() if 2 * own.bare.null_count <= len(own.bare))
    proven = {mark for own in numeric for mark in own.marks}
    for column in columns:
        _read_clock(column)
    clock = next((column.values for column in columns if column.clock), 0.0)
    for column in columns:
        if not column.clock and not _read_dates(column, format, clock):
            _read_numbers(column, numerals[column], format, proven, separator)
        if column.type != "text" and column.unread.any():
            _account_for_strays(column, format, place)
        if column.type == "number":
            _read_marks(column)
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


def _read_numbers(
    column: Column, own: _Numerals, format: TableFormat, proven: set[str], separator: str
) -> None:
    """`proven` are the decimal marks that the table's numbers leave no doubt of."""
    bare, column.units, marks = own
    commas = _ambiguous(bare, ",").any()
    usual = proven if len(proven) == 1 else {"," if commas and separator != "," else "."}
    found = _parse(bare, {format.decimal} if format.decimal else marks or usual)
    values = _in_one_unit(column, found) if column.units else found
    column.values, marked = column.spread(values), np.isnan(values)
    # Classes and names are a few whole numbers; readings are many, or have fractions.
    readings = (~np.isnan(found)).sum() >= 10 or bool(np.nansum(found % 1))
    worded = 2 * marked.sum() <= len(values) and not matches(column.written.filter(marked), _DIGIT).any()
    if column.mostly(values) or column.absent.all() or (readings and worded):
        column.type = "number"
        # 1,234 may be either. So may 1.234, but only beside decimal commas, or beside plain hundreds.
        grouped = np.nanmax(values, initial=0) >= 100 and not commas
        mark = "." if "." not in proven and ("," in proven or grouped) else ","
        settled = format.decimal or marks or (separator == "," and proven == {"."})
        if not settled and (either := _ambiguous(bare, mark)).any():
            row, text = column.first(column.spread(either) == 1)
            cause = f"In '{column.name}', the '{mark}' of {text} may be decimal or mark thousands."
            column.doubt = row, f"{cause} Write `decimal: '.'` or `decimal: ','`."
    elif readings and column.share(found) > 0.5 and not format.tolerates(1, 1):
        row, text = column.first(column.unread)
        cause = f"numbers in {some(column.units)}" if column.units[1:] else f"numbers with '{text}'"
        column.doubt = row, f"'{column.name}' mixes {cause}. {_MEND}"


def _in_one_unit(column: Column, values: Floats) -> Floats:
    """Numbers in units such as W and kW are read in the shortest of those."""
    units, common = column.units, min(column.units, key=len)
    if factors := _factors(units, common):
        each = pc.extract_regex(column.written, _WITH_UNIT).flatten()[1].to_pandas().map(factors)
        if each.isna().mean() < 0.5:
            column.notes.append(f"'{column.name}' is written in {some(units)}, and is read in {common}.")
            column.units = [common]
            # Rounding drops the noise of the product, and a plain 0 is right in any unit.
            return np.array([float(f"{value:.13g}") for value in np.where(values == 0, 0, values * each)])
    # A unit stands after most numbers, and is the same. Other letters are flags or slips.
    plain = matches(column.written, r".*[\d.]")
    return np.where(plain, values, np.nan) if len(set(map(key, units))) > 1 or plain.mean() > 0.5 else values


def _factors(units: list[str], common: str) -> dict[str, float]:
    """Empty if they measure different things, or differ by more than a factor, as °C and °F do."""
    if 1 < len(units) <= 8 and not any(unit.lower().startswith("deg") for unit in units):
        with suppress(ValueError):
            return {unit: parse_quantity(f"1 {unit}", common, "") for unit in units}
    return {}


def _read_marks(column: Column) -> None:
    """Finds numbers that stand for something else: a missing value, or a time."""
    marks = _parse(_numerals(column.marks).bare, {".", ","})
    for mark in marks[np.isfinite(marks)].tolist():
        column.remove(mark)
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


def _numerals(texts: Texts) -> _Numerals:
    units, proven = [], set()
    if not matches(texts, _PLAIN).all():
        number, unit = pc.extract_regex(texts, _WITH_UNIT).flatten()
        units = sorted(filter(None, pc.unique(unit).to_pylist()))
        texts = pc.replace_substring_regex(pc.replace_substring_regex(number, _GAP, ""), "[−–]", "-")
    for mark, other in (".,", ",."):
        marked = texts.filter(mask(pc.match_substring(texts, mark)))
        if matches(marked, rf"[-+]?\d{{1,3}}(?:[{mark}]\d{{3}}){{2,}}").any():
            proven.add(other)
        if (matches(marked, rf"[-+\d{other}]*[{mark}]\d*(?:e.*)?") & ~matches(marked, _EITHER)).any():
            proven.add(mark)
    return _Numerals(texts, units, proven)


def _ambiguous(numbers: Texts, mark: str) -> Bools:
    """The numbers in which `mark` could be decimal or could group thousands."""
    return matches(numbers, _EITHER.replace("[.,]", f"[{mark}]"))


def _parse(numbers: Texts, marks: set[str]) -> Floats:
    """NaN for what is no number under these decimal marks. With both, the last mark of each is decimal."""
    if marks != {"."} or pc.any(pc.match_substring(numbers, ",")).as_py():
        comma = matches(numbers, r"[-+]?(?:\d{1,3}(?:\.\d{3})+|\d*)(?:,\d*)?(?:e.*)?") & ("," in marks)
        point = matches(numbers, r"[-+]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d*)?(?:e.*)?") & ("." in marks)
        comma &= ~point | matches(numbers, r".*,\d*")
        with_comma = pc.replace_substring(pc.replace_substring(numbers, ".", ""), ",", ".")
        with_point = pc.if_else(point, pc.replace_substring(numbers, ",", ""), pa.scalar(None, TEXT))
        numbers = pc.if_else(comma, with_comma, with_point)
    valid = pc.if_else(matches(numbers, _PLAIN), numbers, pa.scalar(None, TEXT))
    values = np.array(pc.utf8_ltrim(valid, "+").cast(pa.float64()).to_numpy(zero_copy_only=False))
    # Beyond this, a value is a device's mark for "none", and overflows the learners' 32-bit floats.
    values[np.abs(values) > 1e37] = np.nan
    return values
