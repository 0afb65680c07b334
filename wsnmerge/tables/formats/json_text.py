"""From JSON to columns: which objects are rows, and a name for each value inside them."""

import ast
import json
import re
from array import array
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.errors import InputError
from wsnmerge.tables.files import MAX_COLUMNS, MAX_DEPTH, MAX_DOCUMENT, check_size
from wsnmerge.tables.formats.platforms import (
    MEASUREMENT,
    POINT,
    UNDECODED,
    Uplink,
    array_rows,
    as_reading,
    is_event,
    is_senml,
    is_time,
    payload_among,
    point_rows,
    senml_rows,
    stamps_in,
)
from wsnmerge.tables.layout.body import name_columns
from wsnmerge.tables.layout.cells import MISSING, TEXT, Sheet, Texts, matches, stack
from wsnmerge.tables.options import TableFormat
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
Record: TypeAlias = dict[str, Any]

KEY = "key"
"""The column for the keys of an object whose members are rows."""
TOO_DEEP = f"JSON may be nested {MAX_DEPTH} levels deep; this is deeper. Export a flatter file."
_NESTED = (dict, list)
_PAGING = re.compile(
    r"total.*|count|page.*|pagination|limit|offset|next.*|has_?next|success|statement_id|meta|links|channel"
    r"|.*_units|generationtime_ms|utc_offset_seconds",
    re.IGNORECASE,
)
"""What an answer of a web service says about itself."""
_ASIDE = re.compile(
    r"rx_?(info|metadata)|gateways?|hotspots|errors|warnings|tags|bytes|raw.*|.*ids|coordinates|bbox",
    re.IGNORECASE,
)
"""Lists that are no readings."""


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


def holds_rows(value: Any) -> bool:
    """Whether one of many JSON values stands for several rows."""
    if not isinstance(value, dict):
        return True
    lists = (name for name, child in value.items() if type(child) is list)
    return "geometry" not in value and any(_is_table(name, value[name]) for name in lists)


def rows_in(value: Any, depth: int = 0) -> list[Record]:
    """The rows of a document, wherever it keeps them. Each inherits the values around it."""
    if depth > MAX_DEPTH:
        raise InputError(TOO_DEEP)
    if is_senml(value):
        return senml_rows(value)
    if isinstance(value, list) and any(isinstance(item, _NESTED) for item in value):
        parts = (rows_in(item, depth + 1) if holds_rows(item) else [item] for item in map(as_reading, value))
        return list(chain.from_iterable(parts))
    if isinstance(value, list):
        return [{f"column_{place}": item for place, item in enumerate(value, 1)}] if value else []
    if value is UNDECODED or (isinstance(value, dict) and "geometry" in value):
        return [value]  # A feature of a map is one row whatever lists it holds.
    if not isinstance(value, dict) or not value:
        return []
    if (reading := as_reading(value)) is not value:
        return rows_in(reading, depth + 1)
    if found := _by_columns(value):
        return found
    if series := {name: rows for name, child in value.items() if (rows := array_rows(name, child, value))}:
        around = _around(value, series)
        if isinstance(around.get("metric"), dict):  # Prometheus's labels.
            around |= _around(around.pop("metric"), ["__name__"])
        return [around | row for rows in series.values() for row in rows]
    if _is_keyed(value):
        return [{KEY: name} | row for name, child in value.items() for row in rows_in(child, depth + 1)]
    inner = {
        name: rows_in(child, depth + 1)
        for name, child in value.items()
        if _is_table(name, child) or (isinstance(child, dict) and not _is_keyed(child, plain=False))
    }
    name = max(inner, key=lambda name: len(inner[name]), default="")
    if not inner or (len(inner[name]) < 2 and isinstance(value[name], dict)):
        return [value]
    # The first column of dates is the time, so the rows' own go before those around them.
    around = dict.fromkeys(stamps_in(inner[name][0]) if inner[name] else ()) | _around(value, [name])
    return [around | row for row in inner[name]]


def _around(wrapper: Record, rows: Container[str]) -> Record:
    around = {name: own for name, own in wrapper.items() if name not in rows and not _PAGING.fullmatch(name)}
    if len(around) > 1000:
        raise InputError("A list of rows may have 1,000 values beside it; this has more. Export it alone.")
    return around


def _is_table(name: str, value: Any) -> bool:
    nested = isinstance(value, list) and bool(value) and isinstance(value[0], _NESTED)
    return nested and not _ASIDE.fullmatch(name)


def _is_keyed(record: Record, plain: bool = True) -> bool:
    """Members that are alike, under names such as those of nodes."""
    firsts = [child[0] if isinstance(child, list) and child else child for child in record.values()]
    if len(firsts) < 2:
        return False
    if all(isinstance(first, dict) for first in firsts):
        return all(2 * len(first.keys() & firsts[0].keys()) > len(first) for first in firsts)
    return plain and all(isinstance(child, list) and len(child) in (2, 3) for child in record.values())


def _by_columns(record: Record) -> list[Record]:
    """The rows of a table that is stored column by column, or as names and lists of cells."""
    names = record.get("columns", record.get("fields"))
    cells = record.get("values", record.get("data", record.get("rows")))
    if isinstance(names, list) and isinstance(cells, list) and all(isinstance(row, list) for row in cells):
        tags = record["tags"] if isinstance(record.get("tags"), dict) else {}
        beside = _around(record, ("columns", "fields", "values", "data", "rows", "index", "tags"))
        tags = {MEASUREMENT if name == "name" else name: own for name, own in beside.items()} | tags
        if odd := [row for row in cells if len(row) != len(names)]:
            raise InputError(f"{odd[0]!s:.80} does not fit the {len(names)} `columns`. Mend the file.")
        if type(index := record.get("index")) is list and sum(map(is_time, index)) == len(cells):
            names, cells = ["time", *names], [[time, *row] for time, row in zip(index, cells, strict=False)]
        return [tags | dict(zip(map(str, names), row, strict=True)) for row in cells]
    columns = list(record.values())
    if all(type(own) is dict and own and all(k.isdecimal() or is_time(k) for k in own) for own in columns):
        check_size(rows=len(keys := dict.fromkeys(chain.from_iterable(columns))), columns=len(columns))
        return [({"time": k} if is_time(k) else {}) | {n: c.get(k) for n, c in record.items()} for k in keys]
    long = ((name, own) for name, own in record.items() if isinstance(own, list) and len(own) > 3)
    lists = {name: own for name, own in long if not isinstance(own[0], _NESTED)}
    if len(lists) < 2 or len(set(map(len, lists.values()))) > 1:
        return []
    around = _around(record, lists)
    return [around | dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def columns_of(records: list[Record], lists: set[str]) -> dict[str, Texts]:
    """A column for each path, such as `data.temp`. The paths of lists, which have none, join `lists`."""
    columns = dict(islice(_flatten(records, "", lists), MAX_COLUMNS + 1))
    check_size(columns=len(columns))
    return columns


def _flatten(rows: list[Record], prefix: str, lists: set[str], depth: int = 0) -> Iterator[tuple[str, Texts]]:
    # Column by column, which is several times faster than a walk through each record.
    if depth > MAX_DEPTH:
        raise InputError(TOO_DEEP)
    for name in dict.fromkeys(chain.from_iterable(rows)):
        path = f"{prefix}{name}"
        values = [row.get(name) for row in rows]
        if isinstance(first := next(filter(None, values), None), str) and first.startswith('{"'):
            values = [object_in(value) or value for value in values]
        if isinstance(first, list) or (isinstance(first, dict) and {"type", "coordinates"} <= first.keys()):
            values = list(map(_as_place, values))
        kinds = set(map(type, values))
        if list in kinds and not _ASIDE.fullmatch(name) and any(map(_holds_numbers, values)):
            lists.add(path)
        if type(first) is dict and all(map(is_time, first)):  # A series, under its times.
            lists.add(path)
        elif dict in kinds:
            inner = values if len(kinds) == 1 else [v if type(v) is dict else {} for v in values]
            yield from _flatten(inner, f"{path}.", lists, depth + 1)  # type: ignore[arg-type]
        if kinds - {dict, list, type(None)}:
            yield path, _as_texts(values, kinds)


def _holds_numbers(value: Any) -> bool:
    return type(value) is list and any(type(item) in (int, float, *_NESTED) for item in value)


def _as_place(value: Any) -> Any:
    """A point of GeoJSON, or a pair of numbers, as one cell of text. Other geometries are no places."""
    if isinstance(value, dict):
        place = value.get("coordinates")
        is_point = value.get("type") == "Point" and isinstance(place, list) and None not in place[:2]
        return f"POINT ({' '.join(map(str, place[:2]))})" if is_point and place else None
    is_pair = isinstance(value, list) and len(value) in (2, 3) and set(map(type, value)) <= {int, float}
    return str(value) if is_pair else value


def _as_texts(values: list[Any], kinds: set[type]) -> Texts:
    if not kinds & set(_NESTED):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pc.utf8_trim_whitespace(pa.array(values).cast(TEXT)).fill_null("")
    texts = ("" if value is None or isinstance(value, _NESTED) else str(value).strip() for value in values)
    return pa.array((text.encode(errors="replace") for text in texts), TEXT)


def object_in(text: Any) -> Record | None:
    """The object that a text holds, as JSON or as Python prints it."""
    if isinstance(text, str) and text.startswith("{") and len(text) < 100_000:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return found if isinstance(found := parse(text), dict) else None
    return None
