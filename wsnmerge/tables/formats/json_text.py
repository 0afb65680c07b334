"""Text made of records: JSON, JSON Lines and line protocol; and JSON inside the cells of another table."""

import json
import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from wsnmerge.errors import InputError
from wsnmerge.tables.formats.records import TOO_DEEP, columns_of, holds_rows, object_in, rows_in
from wsnmerge.tables.formats.series import POINT, point_rows
from wsnmerge.tables.formats.uplinks import UNDECODED, Uplink, as_reading, is_event, payload_among
from wsnmerge.tables.layout.body import name_columns
from wsnmerge.tables.layout.cells import MISSING
from wsnmerge.tables.layout.grid import Sheet, Texts, matches, stack
from wsnmerge.tables.options import TableFormat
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


def read_records(text: str, format: TableFormat) -> Sheet | None:
    """None for text of another kind."""
    text = re.sub(".*\n", "\n", text, count=format.skip) if format.skip else text
    sheet, start = Sheet({}, np.empty(0, np.int64), separator=","), text[:100_000]
    points = filter(None, map(POINT.fullmatch, start.split("\n", 20)[:20]))
    if _LINES.match(start) and not re.match(rf"(?:\s|{_REMARK}\n)*+[\[{{](?!.*\}}\]?[ \t]*\n)", start):
        values = _by_line(text, _line_value, "JSON", sheet.lost)
    elif _START.match(start):
        values = _by_value(text)
    elif any(point[2] or point[4] for point in points):
        values = _by_line(text, point_rows, "InfluxDB's line protocol", sheet.lost)
    else:
        return None
    columns, sheet.unfinished = _tabulate(values, sheet), text.count("\n") + 1
    return name_columns(sheet, list(columns), list(columns.values()), format)


def _tabulate(values: Values, sheet: Sheet) -> dict[str, Texts]:
    parts, sizes, lines, names, skipped = list[dict[str, Texts]](), [], array("q"), set[str](), 0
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
        sizes.append(len(kept))
        lines.extend(line for line, _ in kept)
        skipped, names = skipped + len(rows) - len(kept), names | parts[-1].keys()
        check_size(rows=len(lines), columns=len(names))
    if {"bn", "v"} <= names:
        raise InputError("These records of SenML stand in no pack. Export them as one JSON list.")
    if skipped:
        advice = "" if names else " Give the devices a payload formatter (in ChirpStack, a codec)."
        sheet.notes.append(f"Skipped {counted(skipped, 'message')} without a decoded payload.{advice}")
    sheet.lines = np.array(lines, np.int64)
    return stack(parts, sizes)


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


def _by_value(text: str) -> Values:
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
            raise InputError(f"This is not valid JSON ({what}). Export it again.", line=where) from None
        yield line, as_reading(value)
    if inside:
        raise InputError("The JSON list is never closed, so the file may be cut short.", line=line)


def unfold_cells(sheet: Sheet) -> Sheet:
    """A column of JSON objects becomes a column for each of their members."""
    columns: dict[str, Texts] = {}
    for name, texts in sheet.cells.items():
        sample = texts[:: max(len(texts) // 50, 1)]
        nested = 2 * matches(sample, r"\{\s*[\"'].*").sum() > (~matches(sample, r"|\{\}|null")).sum()
        members = (nested and _members(name, texts, sheet)) or {name: texts}
        # A payload keeps its path, which tells it from the radio's columns.
        payload = payload_among([*sheet.cells, *(f"{name}.{member}" for member in members)]) if nested else ()
        for member, cells in members.items():
            taken = member in columns or member in sheet.cells or f"{name}.{member}" in payload
            columns[f"{name}.{member}" if taken and member != name else member] = cells
    sheet.cells = columns
    return sheet


def _members(name: str, cells: Texts, sheet: Sheet) -> dict[str, Texts]:
    coded, parts, sizes, broken = cells.dictionary_encode(), [], [], list[bool]()
    for start in range(0, len(coded.dictionary), _BATCH):
        records = [object_in(text) for text in coded.dictionary[start : start + _BATCH].to_pylist()]
        broken += [record is None for record in records]
        parts.append(columns_of([as_reading(record or {}) for record in records], sheet.lists))
        sizes.append(len(records))
    if members := stack(parts, sizes):
        lines = sheet.lines[np.take(broken, coded.indices) & ~matches(cells, MISSING)]
        sheet.lost |= dict.fromkeys(lines.tolist(), f"'{name}' is not valid JSON here")
    return {member: texts.take(coded.indices) for member, texts in members.items()}
