"""JSON and JSON Lines, and JSON inside the cells of another table."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json

from wsnmerge.errors import InputError
from wsnmerge.tables.formats import uplinks
from wsnmerge.tables.formats.records import TOO_DEEP, columns_of, holds_rows, object_in, rows_in
from wsnmerge.tables.layout.grid import Sheet, Texts, matches, stack
from wsnmerge.tables.names import counted, some
from wsnmerge.tables.unpack import MAX_DOCUMENT, as_text, check_size
from wsnmerge.text import lines_of

_TOPIC = r'([\w/:.@+-]+) (?=\{")'
"""What MQTT clients and event streams print before each message."""
START = re.compile(rf'\s*(?:\[\s*[{{\[\]]|\{{\s*["}}]|{_TOPIC})')
_BETWEEN = re.compile(r"[\s,\ufeff\0\x1a]*")
_BATCH = 2000

Batch = tuple[list[int], list[Any]]
"""Some JSON values, and the line on which each begins."""


def read_json(content: bytes, path: Path, encoding: str | None) -> Sheet:
    damaged, lists = list[int](), set[str]()
    parts: list[dict[str, Texts]] = []
    lines, is_uplink = [np.empty(0, np.int64)], False
    try:
        for numbers, values in _batches(content, path, encoding, damaged):
            if len(values) == 1 or holds_rows(values[0]) or set(map(type, values)) != {dict}:
                found = [rows_in(value) for value in values]
                _check_plane(values[0])
                numbers = np.repeat(numbers, [len(rows) for rows in found]).tolist()
                values = [row for rows in found for row in rows]
            is_uplink = is_uplink or any(map(uplinks.is_uplink, values[:50]))
            parts.append(columns_of(values, lists))
            lines.append(np.array(numbers, np.int64))
        check_size(path, rows=sum(map(len, lines)), columns=len(set().union(*parts)))
        columns = stack(parts, [len(numbers) for numbers in lines[1:]])
        del parts
        return _sheet(columns, np.concatenate(lines), is_uplink, damaged, lists)
    except InputError as error:
        error.file = path
        raise


def _sheet(
    columns: dict[str, Texts], lines: Any, is_uplink: bool, damaged: list[int], lists: set[str]
) -> Sheet:
    notes = []
    if is_uplink and any(map(uplinks.PAYLOAD.fullmatch, columns)):
        columns, decoded = uplinks.readings(columns)
        if not decoded.all():
            columns, lines = {name: texts.filter(decoded) for name, texts in columns.items()}, lines[decoded]
            notes.append(f"Skipped {counted((~decoded).sum(), 'message')} without a decoded payload.")
    elif is_uplink:
        columns, lines = {}, lines[:0]
        notes.append(uplinks.UNDECODED)
    if damaged:
        notes.append(f"Dropped {counted(len(damaged), 'line')} of no valid JSON: {some(damaged)}.")
    if lists:
        notes.append(f"Left out lists: {some(sorted(lists))}.")
    return Sheet(list(columns), list(columns.values()), lines, notes, ",")


def _check_plane(document: Any) -> None:
    """Old GeoJSON may name the web maps' projection, whose metres are too long away from the equator."""
    if isinstance(document, dict) and re.search(r"\b(3857|900913)\b", str(document.get("crs"))):
        raise InputError("The `crs` is Web Mercator, which distorts distances. Export it as EPSG:4326.")


def _batches(content: bytes, path: Path, encoding: str | None, damaged: list[int]) -> Iterator[Batch]:
    top = list(islice(filter(str.strip, lines_of(content, encoding)), 1))
    if top and len(top[0]) < 1e6 and isinstance(_line_value(top[0]), dict):
        return _by_line(lines_of(content, encoding), damaged)
    values = _by_value(as_text(content, path, encoding), path)
    return (
        ([n for n, _ in batch], [v for _, v in batch])
        for batch in iter(lambda: list(islice(values, _BATCH)), [])
    )


def _line_value(line: str) -> Any:
    line = line.strip("\ufeff\0\x1a, \t\n")
    topic = re.match(_TOPIC, line)
    with suppress(ValueError):
        value = from_json(line[topic.end() if topic else 0 :])
        return {"topic": topic[1]} | value if topic and topic[1] != "data:" else value
    return None


def _by_line(stream: Iterator[str], damaged: list[int]) -> Iterator[Batch]:
    """A line for each value. A damaged line spoils no other."""
    first = 1
    while texts := list(islice(stream, _BATCH)):
        numbers, first, values = list(range(first, first + len(texts))), first + len(texts), []
        with suppress(ValueError):
            values = from_json(f"[{','.join(texts)}]")
        if len(values) != len(texts):
            read = {
                n: _line_value(text)
                for n, text in zip(numbers, texts, strict=True)
                if text.strip("\x1a \t\n")
            }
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
        yield line, value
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
        parts.append(columns_of([record or {} for record in records], lists))
        sizes.append(len(texts))
    members = stack(parts, sizes)
    if broken:
        notes.append(
            f"'{name}' has cells of no valid JSON, taken as missing: {some([t[:40] for t in broken], 1)}."
        )
    if any(map(uplinks.PAYLOAD.fullmatch, members)):
        members = uplinks.readings(members)[0]
    return members, lists
