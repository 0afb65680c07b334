"""JSON and JSON Lines, and JSON inside the cells of another table."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from wsnmerge.errors import InputError
from wsnmerge.tables.formats.records import TOO_DEEP, columns_of, holds_rows, object_in, rows_in
from wsnmerge.tables.formats.uplinks import UNDECODED, as_reading
from wsnmerge.tables.layout.grid import Sheet, Texts, matches, stack
from wsnmerge.tables.names import some
from wsnmerge.tables.unpack import MAX_DOCUMENT, as_text, check_size
from wsnmerge.text import lines_of
from wsnmerge.units import counted

_TOPIC = r'([\w/:.@+-]+) (?=\{")'
"""What MQTT clients and event streams print before each message."""
_REMARK = r"(?:```|//|#)[^\n]*"
"""A comment, or the fence around text that was copied from a page."""
_START = re.compile(rf'(?:\s|{_REMARK}\n)*+(?:\[\s*[{{\[\]]|\{{\s*["}}]|{_TOPIC})')
_LATER_LINES = re.compile(r'(?:.*\n){1,3}(?:\{".*\}\s*\n){2}')
"""JSON Lines below a title, or below a line whose beginning was cut off."""
_BETWEEN = re.compile(rf"(?:[\s,]|{_REMARK})*+")
_BATCH = 2000

Batch = tuple[list[int], list[Any]]
"""Some JSON values, and the line on which each begins."""


def is_json(start: str) -> bool:
    return bool(_START.match(start) or _LATER_LINES.match(start))


def read_json(content: bytes, path: Path, encoding: str | None) -> Sheet:
    damaged, lists, undecoded = list[int](), set[str](), 0
    parts, lines = list[dict[str, Texts]](), [np.empty(0, np.int64)]
    try:
        for numbers, values in _batches(content, path, encoding, damaged):
            if len(values) == 1 or set(map(type, values)) != {dict} or any(map(holds_rows, values[:50])):
                _check_plane(values[0])
                found = [[value] if value is UNDECODED else rows_in(value) for value in values]
                numbers = np.repeat(numbers, [len(rows) for rows in found]).tolist()
                values = [as_reading(row) for rows in found for row in rows]
            decoded = [value is not UNDECODED for value in values]
            undecoded += decoded.count(False)
            parts.append(columns_of(list(compress(values, decoded)), lists))
            lines.append(np.fromiter(compress(numbers, decoded), np.int64))
        check_size(path, rows=sum(map(len, lines)), columns=len(set().union(*parts)))
    except InputError as error:
        error.file = path
        raise
    columns = stack(parts, [len(numbers) for numbers in lines[1:]])
    sheet = Sheet(list(columns), list(columns.values()), np.concatenate(lines), separator=",")
    if undecoded:
        advice = "" if columns else " Give the devices a payload formatter (in ChirpStack, a codec)."
        sheet.notes.append(f"Skipped {counted(undecoded, 'message')} without a decoded payload.{advice}")
    if damaged:
        sheet.notes.append(f"Dropped {counted(len(damaged), 'line')} of no valid JSON: {some(damaged)}.")
    if lists:
        sheet.notes.append(f"Left out lists: {some(sorted(lists))}.")
    return sheet


def _check_plane(document: Any) -> None:
    """Old GeoJSON may name the web maps' projection, whose metres are too long away from the equator."""
    if isinstance(document, dict) and re.search(r"\b(3857|900913)\b", str(document.get("crs"))):
        raise InputError("The `crs` is Web Mercator, which distorts distances. Export it as EPSG:4326.")


def _batches(content: bytes, path: Path, encoding: str | None, damaged: list[int]) -> Iterator[Batch]:
    written = (line for line in lines_of(content, encoding) if not re.fullmatch(rf"\s*|{_REMARK}\n", line))
    top = list(islice(written, 5))
    first = _line_value(top[0]) if top and len(top[0]) < 1e6 else None
    if isinstance(first, dict) or not _START.match("".join(line[:100] for line in top)):
        return _by_line(lines_of(content, encoding), damaged)
    values = _by_value(as_text(content, path, encoding), path)
    return (
        ([n for n, _ in batch], [v for _, v in batch])
        for batch in iter(lambda: list(islice(values, _BATCH)), [])
    )


def _line_value(line: str) -> Any:
    line = line.strip("\ufeff\0\x1a, \t\n")
    topic = re.match(_TOPIC, line)
    with suppress(ValueError, RecursionError):
        value = json.loads(line[topic.end() if topic else 0 :])  # Slower than orjson, but it knows NaN.
        return as_reading({"topic": topic[1]} | value if topic and topic[1] != "data:" else value)
    return None


def _by_line(stream: Iterator[str], damaged: list[int]) -> Iterator[Batch]:
    """A line for each value. A damaged line spoils no other."""
    first = 1
    while texts := list(islice(stream, _BATCH)):
        numbers = [number for number, text in enumerate(texts, first) if text != "\n"]
        first, texts = first + len(texts), [text for text in texts if text != "\n"]
        try:
            # Each uplink is cut down at once: thousands of whole ones keep Python's collector busy.
            values = [as_reading(orjson.loads(text)) for text in texts]
        except ValueError:
            written = ((n, text) for n, text in zip(numbers, texts, strict=True) if text.strip("\x1a \t\n"))
            read = {number: _line_value(text) for number, text in written}
            damaged += [number for number, value in read.items() if value is None]
            numbers = [number for number, value in read.items() if value is not None]
            values = [read[number] for number in numbers]
        if values:
            yield numbers, values


def _by_value(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """The values of a text, or of its outermost lists, one at a time so that memory stays small."""
    decoder, place, line, inside = json.JSONDecoder(strict=False), 0, 1, False
    if len(text) > MAX_DOCUMENT and not re.match(r"\s*\[\s*\{", text):
        raise InputError(f"One JSON object may hold {MAX_DOCUMENT:,} bytes. Export JSON Lines instead.")
    counted_to = 0
    while (place := _BETWEEN.match(text, place).end()) < len(text):  # type: ignore[union-attr]
        if text[place] == ("]" if inside else "["):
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
        members, lists = _members(name, coded.dictionary, sheet.notes)
        if not members:
            columns[name] = texts
        for member, cells in members.items():
            taken = member in columns or member in sheet.names
            columns[f"{name}.{member}" if taken and member != name else member] = cells.take(coded.indices)
        if lists:
            sheet.notes.append(f"Left out lists in '{name}': {some(sorted(lists))}.")
    sheet.names, sheet.columns = list(columns), list(columns.values())
    return sheet


def _members(name: str, cells: Texts, notes: list[str]) -> tuple[dict[str, Texts], set[str]]:
    parts, sizes, lists, broken = [], [], set[str](), []
    for start in range(0, len(cells), _BATCH):
        texts = cells[start : start + _BATCH].to_pylist()
        records = [object_in(text) for text in texts]
        broken += [text for text, record in zip(texts, records, strict=True) if record is None and text]
        parts.append(columns_of([as_reading(record or {}) for record in records], lists))
        sizes.append(len(texts))
    members = stack(parts, sizes)
    if broken:
        notes.append(
            f"'{name}' has cells of no valid JSON, taken as missing: {some([t[:40] for t in broken], 1)}."
        )
    return members, lists
