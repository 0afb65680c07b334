"""Formats with a record for each value: SenML, arrays of times and values, and InfluxDB's line protocol."""

import re
from typing import Any

from wsnmerge.errors import InputError
from wsnmerge.tables.formats.uplinks import member

FIELD, VALUE, MEASUREMENT = "_field", "_value", "_measurement"
"""InfluxDB's columns for a quantity, its value and its source. A table with the first two is long."""
MAX_TAGS = 100
"""Each of a point's values repeats them."""

_NAME, _TEXT = r'(?:[^\\ ,="\n]|\\.)++', r'"(?:[^"\\\n]|\\.)*+"'
_PAIR = re.compile(rf"({_NAME})=({_TEXT}|{_NAME})")
_FIELD = rf"{_NAME}=(?:{_TEXT}|{_NAME})"
POINT = re.compile(rf"({_NAME})((?:,{_NAME}={_NAME})*+) ({_FIELD}(?:,{_FIELD})*+)(?: (-?\d+))?\s*")
"""A line of line protocol: the measurement, its tags, its fields and its time."""
_NAMED = re.compile(r"(.*)[:/](?!.*\d{3}|[\da-fA-F]{6,}$)([^\W\d]{2}[\w.-]*)")  # A quantity, and no id.
_LWM2M = re.compile(r"(|.*?/)(\d{1,5}(?:/\d{1,5}){2,3})")  # An object, its instance and a resource.


def point_rows(line: str) -> list[dict[str, Any]] | None:
    if not (point := POINT.fullmatch(line)):
        return None
    tags = {_unescaped(name): _unescaped(text) for name, text in _PAIR.findall(point[2])}
    if len(tags) > MAX_TAGS:
        raise InputError(f"A point may have {MAX_TAGS} tags; this has more. Export fewer.")
    about = {"time": point[4], MEASUREMENT: _unescaped(point[1])} | tags
    return [about | {FIELD: _unescaped(name), VALUE: _value(text)} for name, text in _PAIR.findall(point[3])]


def _value(text: str) -> str:
    """A text stands in quotes, and a whole number ends in i or u."""
    return _unescaped(text[1:-1] if text[0] == '"' else text.rstrip("iu"))


def _unescaped(text: str) -> str:
    return re.sub(r'\\([ ,="\\])', r"\1", text) if "\\" in text else text


def is_senml(pack: Any) -> bool:
    """Plain rows may be called `n`, `t` and `v` too, but have no base, no unit and no time since 1970."""
    first = pack[0] if isinstance(pack, list) and pack and all(type(item) is dict for item in pack) else {}
    valued = first and any(record.keys() & {"v", "vs", "vb", "s"} for record in pack[:3])
    sure = first.keys() & {"bn", "bt", "bu", "u"} or is_time(first.get("t"))
    return bool(valued and sure and first.keys() & {"n", "bn"})


def senml_rows(pack: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """RFC 8428: a base holds until the next, and is added to each record's own name, time, value and sum."""
    rows, base = [], {"bn": "", "bt": 0, "bv": 0, "bs": 0, "bu": None}
    for record in pack:
        base |= {name: record[name] for name in record.keys() & base.keys()}
        node, name, unit = str(base["bn"] or ""), str(record.get("n", "")), record.get("u", base["bu"])
        path = _LWM2M.fullmatch(node + name) if name.count("/") < 2 or not node else None
        if cut := path or (not (node and name) and _NAMED.fullmatch(node + name)):
            node, name = cut.groups()
        try:
            time = base["bt"] + record.get("t", 0)
            numbers = (base[f"b{kind}"] + record[kind] for kind in "vs" if kind in record)
            value = next(numbers, record.get("vs", record.get("vb")))
        except (TypeError, OverflowError):
            raise InputError(f"SenML's times and values are numbers, unlike in {record!s:.80}.") from None
        if time and not is_time(time):
            raise InputError(f"SenML's time {time} counts from an unknown moment. Export it with `bt` set.")
        if value is not None:
            # Without a time or node of its own, a pack has that of the message around it.
            row = {key: own for key, own in (("time", time), ("node", node.rstrip(":/_-."))) if own}
            rows.append(row | {FIELD: name or unit or "value", VALUE: value, "unit": unit})
    return rows


def array_rows(name: str, pairs: Any, about: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a list of times and values, in either order. `about` has the labels of the series."""
    if not (isinstance(pairs, list) and all(type(pair) is list and len(pair) == 2 for pair in pairs)):
        return []
    when = next((place for place in (0, 1) if all(is_time(pair[place]) for pair in pairs)), None)
    if when is None:
        return []
    if name in ("values", "datapoints", "data", "points"):
        # Prometheus and Graphite say what is measured beside the list.
        labels = about["metric"] if isinstance(about.get("metric"), dict) else about
        name = member(labels, "__name__", "target", "metric", "name") or "value"
    return [{"time": pair[when], FIELD: name, VALUE: pair[1 - when]} for pair in pairs]


def is_time(cell: Any) -> bool:
    return cell >= 2**28 if type(cell) in (int, float) else bool(re.match(r"\d{4}-\d\d|[12]\d{9}", str(cell)))
