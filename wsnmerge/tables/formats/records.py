"""From JSON values to columns: which objects are rows, and a name for each value inside them."""

import ast
import json
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.errors import InputError
from wsnmerge.tables.formats.series import MEASUREMENT, array_rows, is_senml, is_time, senml_rows
from wsnmerge.tables.formats.uplinks import UNDECODED, as_reading, stamps_in
from wsnmerge.tables.layout.grid import TEXT, Texts
from wsnmerge.tables.unpack import MAX_COLUMNS, MAX_DEPTH, check_size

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
