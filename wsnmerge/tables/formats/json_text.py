"""Text made of records: JSON, JSON Lines and line protocol; and JSON inside the cells of another table."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.errors import InputError
from wsnmerge.tables.formats.records import TOO_DEEP, columns_of, holds_rows, object_in, rows_in
from wsnmerge.tables.formats.series import POINT, point_rows
from wsnmerge.tables.formats.uplinks import UNDECODED, Uplink, as_reading, is_event
from wsnmerge.tables.layout.cells import MISSING
from wsnmerge.tables.layout.grid import TEXT, Sheet, Texts, mask, matches, stack
from wsnmerge.tables.unpack import MAX_DOCUMENT, check_size
from wsnmerge.units import counted

_PREFIX = re.compile(r'(?:(\d{4}-\d\d-\d\d[T ][\d:.Z+-]+|\d{10}[\d.]*) )?(?:([\w/:.@+-]+) )?(?=\[?\{")')
"""What MQTT clients and event streams print before each message: a time and a topic."""
_REMARK = r"(?:```|//|#)[^\n]*"
"""A comment, or the fence around text that was copied from a page."""
_START = re.compile(rf'(?:\s|{_REMARK}\n)*+(?:\[\s*[{{\[\]]|\{{\s*["}}])')
_LINES = re.compile(rf"(?:\s*+.*\n){{0,3}}?(?:\s*+{_PREFIX.pattern}.*\}}\]?,?[ \t]*(?:\n|$)){{2}}")
"""JSON Lines, perhaps below a title, or below a line whose beginning was cut off."""
_BETWEEN = re.compile(rf"(?:[\s,]|{_REMARK})*+")
_BATCH = 2000

Values = Iterator[tuple[int, Any]]
"""Each record's line, and what it holds."""


def read_records(text: str, path: Path) -> Sheet | None:
    """None for text of another kind."""
    sheet, start = Sheet([], [], np.empty(0, np.int64), separator=","), text[:100_000]
    points = filter(None, map(POINT.fullmatch, start.split("\n", 20)[:20]))
    if _LINES.match(start) and not re.match(rf"(?:\s|{_REMARK}\n)*+[\[{{](?!.*\}}\]?[ \t]*\n)", start):
        values = _by_line(text, _line_value, "JSON", sheet.lost)
    elif _START.match(start):
        values = _by_value(text, path)
    elif any(point[2] or point[4] for point in points):
        values = _by_line(text, point_rows, "InfluxDB's line protocol", sheet.lost)
    else:
        return None
    try:
        return _tabulate(values, sheet, path)
    except InputError as error:
        error.file = path
        raise


def _tabulate(values: Values, sheet: Sheet, path: Path) -> Sheet:
    parts, lines, names, skipped, total = list[dict[str, Texts]](), [sheet.lines], set[str](), 0, 0
    while batch := list(islice(values, _BATCH)):
        _check_plane(batch[0][1])
        rows = [
            (line, row)
            for line, value in batch
            for row in (rows_in(value) if len(batch) == 1 or holds_rows(value) else [value])
        ]
        uplinks = any(type(row) is Uplink for _, row in rows)
        kept = [(line, row) for line, row in rows if row is not UNDECODED and not (uplinks and is_event(row))]
        parts.append(columns_of([row for _, row in kept], sheet.lists))
        lines.append(np.array([line for line, _ in kept], np.int64))
        skipped, total, names = skipped + len(rows) - len(kept), total + len(kept), names | parts[-1].keys()
        check_size(path, rows=total, columns=len(names))
    if {"bn", "v"} <= names:
        raise InputError("These records of SenML stand in no pack. Export them as one JSON list.")
    columns = stack(parts, [len(numbers) for numbers in lines[1:]])
    sheet.names, sheet.columns, sheet.lines = list(columns), list(columns.values()), np.concatenate(lines)
    if skipped:
        advice = "" if columns else " Give the devices a payload formatter (in ChirpStack, a codec)."
        sheet.notes.append(f"Skipped {counted(skipped, 'message')} without a decoded payload.{advice}")
    return sheet


def _check_plane(document: Any) -> None:
    """Old GeoJSON may name the web maps' projection, whose metres are too long away from the equator."""
    if isinstance(document, dict) and re.search(r"\b(3857|900913)\b", str(document.get("crs"))):
        raise InputError("The `crs` is Web Mercator, which distorts distances. Export it as EPSG:4326.")


def _line_value(line: str) -> Any:
    with suppress(ValueError, RecursionError):
        if line[0] in "{[" or not (before := _PREFIX.match(line)):
            return as_reading(json.loads(line.rstrip(",")))
        value = json.loads(line[before.end() :])
        about = {"received": before[1], "topic": None if before[2] == "data:" else before[2]}
        return as_reading(about | (value if isinstance(value, dict) else {"records": value}))
    return None


def _by_line(text: str, parse: Callable[[str], Any], format: str, lost: dict[int, str]) -> Values:
    """A damaged line spoils no other. What stands before the first record is a title."""
    begun, cause = False, f"This line is not valid {format}"
    for number, found in enumerate(re.finditer(r"(.*)\n?", text), 1):
        line = found[1].strip()
        if len(line) > MAX_DOCUMENT:
            raise InputError(f"One line may hold {MAX_DOCUMENT:,} bytes. Cut it down.", line=number)
        if not line or line.startswith(("#", "//", "```")):
            continue
        if isinstance(value := parse(line), dict | list):
            begun = True
            yield number, value
        elif begun or re.match(r'\[?\{"|\S+,\S+=', line):
            lost[number] = cause


def _by_value(text: str, path: Path) -> Values:
    """The values of a text, or of its outermost lists, one at a time so that memory stays small."""
    decoder, place, line, inside = json.JSONDecoder(strict=False), 0, 1, False
    # The records of SenML lean on those before them, so a pack is taken whole.
    packs = re.match(r'[^\[{]*\[\s*\{[^{}]*"b?n"\s*:', text)
    if len(text) > MAX_DOCUMENT and (packs or not re.match(r"\s*\[\s*\{", text)):
        raise InputError(f"One JSON object may hold {MAX_DOCUMENT:,} bytes. Export JSON Lines instead.")
    counted_to = 0
    while (place := _BETWEEN.match(text, place).end()) < len(text):  # type: ignore[union-attr]
        if not packs and text[place] == ("]" if inside else "["):
            place, inside = place + 1, not inside
            continue
        line, counted_to = line + text.count("\n", counted_to, place), place
        try:
            value, place = decoder.raw_decode(text, place)
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        except ValueError as error:
            what, where = getattr(error, "msg", "a number is too long"), getattr(error, "lineno", line)
            raise InputError(
                f"This is not valid JSON ({what}). Mend it, or export it again.", path, where
            ) from None
        yield line, as_reading(value)
    if inside:
        raise InputError("The JSON list is never closed, so the file may be cut short.", path, line)


def unfold_cells(sheet: Sheet) -> Sheet:
    """A column of JSON objects becomes a column for each of their members."""
    columns: dict[str, Texts] = {}
    for name, texts in zip(sheet.names, sheet.columns, strict=True):
        sample = texts[:: max(len(texts) // 50, 1)]
        if 2 * matches(sample, r"\{\s*[\"'].*").sum() <= (~matches(sample, r"|\{\}|null")).sum():
            columns[name] = texts
            continue
        coded = texts.dictionary_encode()
        members = _members(name, coded.dictionary, texts, sheet)
        if not members:
            columns[name] = texts
        for member, cells in members.items():
            taken = member in columns or member in sheet.names
            columns[f"{name}.{member}" if taken and member != name else member] = cells.take(coded.indices)
    sheet.names, sheet.columns = list(columns), list(columns.values())
    return sheet


def _members(name: str, distinct: Texts, cells: Texts, sheet: Sheet) -> dict[str, Texts]:
    parts, sizes, broken = [], [], list[str]()
    for start in range(0, len(distinct), _BATCH):
        texts = distinct[start : start + _BATCH].to_pylist()
        records = [object_in(text) for text in texts]
        broken += [text for text, record in zip(texts, records, strict=True) if record is None]
        parts.append(columns_of([as_reading(record or {}) for record in records], sheet.lists))
        sizes.append(len(texts))
    if members := stack(parts, sizes):
        lines = sheet.lines[mask(pc.is_in(cells, pa.array(broken, TEXT))) & ~matches(cells, MISSING)]
        sheet.lost |= dict.fromkeys(lines.tolist(), f"'{name}' is not valid JSON here")
    return members
