"""The messages of sensor platforms as rows: LoRaWAN's uplinks, SenML, line protocol and series of pairs."""

import json
import re
from collections.abc import Collection
from typing import Any

from wsnmerge.errors import InputError
from wsnmerge.tables.files import failing_as

_PAYLOAD = re.compile(r"(?:.*\.)?(?:decoded_payload|payload_fields|decoded\.payload)\..+|objectJSON\..+")
_OF_A_FRAME = re.compile(r"(?i)(?:f_?cnt|f_?port|dev_?addr|dr|[rt]x_?info|device_?info)(?:\..+)?")
"""What ChirpStack writes beside an uplink's `object`."""
UNDECODED: dict[str, Any] = {}
"""Stands for a message without a decoded payload, such as a join or a status event."""
_MARKS = frozenset({"end_device_ids", "deviceInfo", "payload_fields", "devEUI", "dev_eui"})
_OF_A_SERVER = {"objectJSON", "applicationID", "rxInfo", "txInfo", "acknowledged", "hotspots"}
_OF_A_SERVER |= {"externalPowerSource", "batteryLevelUnavailable", "devEui"}
"""A flat row may name its device by its EUI too, but has none of these."""
_PARTS = ("uplink_message", "end_device_ids", "deviceInfo", "metadata")
"""Where the servers keep a device's names, its frame counter, the time and the payload."""
_STAMP = re.compile(r"time|date|received|created|_at$|^_?tst?$", re.IGNORECASE)
_NAMES = ("measurementId", "name", "type", "key", "id", "sensor", "variable", "parameter", "quantity")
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


class Uplink(dict[str, Any]):
    """A message that has been cut down to one reading."""


def payload_among(names: Collection[str]) -> set[str]:
    """The columns of the payload, if these are those of uplinks that someone has flattened into a table."""
    framed = any(map(_OF_A_FRAME.fullmatch, names))
    return {name for name in names if _PAYLOAD.fullmatch(name) or (framed and name.startswith("object."))}


def as_reading(value: Any) -> Any:
    """An uplink without the radio's metadata. Other values are kept."""
    if type(value) is not dict:
        return value
    # Storage integrations, consoles and MQTT clients wrap it.
    wrapped = map(value.get, ("result", "data", "payload", "message"))
    message = next((part for part in wrapped if type(part) is dict and not _MARKS.isdisjoint(part)), value)
    if _MARKS.isdisjoint(message):
        return value
    about = message
    for part in map(message.get, _PARTS):
        if type(part) is dict:
            about = part | about
    things = "end_device_ids" in message and message.keys() & {"uplink_message", "received_at", "join_accept"}
    eui = member(about, "dev_eui", "hardware_serial", "devEui", "devEUI")
    helium = member(message.get("decoded"), "payload")
    if not (things or "payload_fields" in message or (eui and (helium or about.keys() & _OF_A_SERVER))):
        return value
    payload = member(about, "decoded_payload", "payload_fields", "object") or helium
    if not payload and message.get("objectJSON"):
        with failing_as("An uplink's `objectJSON` is not valid JSON ({})."):
            payload = json.loads(message["objectJSON"])
    payload = {"measurements": payload} if payload and type(payload) is list else payload
    if not payload or type(payload) is not dict:
        return UNDECODED
    time = member(about, "received_at") if things else member(about, "time", "publishedAt", "reported_at")
    added = {} if time else stamps_in(value) | stamps_in(message)
    if not time:
        gateways = message["rxInfo"] if type(message.get("rxInfo")) is list else ()
        heard = (member(each, "time", "gwTime", "nsTime") for each in gateways)
        time = next(filter(None, [*added.values(), *heard]), None)
    device = member(about, "device_id", "dev_id", "deviceName", "name") or eui
    frame = member(about, "f_cnt", "fCnt", "fcnt", "counter")
    reading, timed = Uplink(time=time, device=device, dev_eui=eui, f_cnt=frame), dict[Any, Any]()
    for name, own in (added | payload).items():
        if type(own) is list and (measured := _measurements(own)):
            timed |= {stamp: values | timed.get(stamp, {}) for stamp, values in measured.items()}
        elif type(own) is list and own and all(type(item) is dict for item in own):
            # A history, whose entries were read before the uplink came.
            reading[name] = [_own_time(item) | item for item in own]
        else:
            reading[f"payload.{name}" if name in reading else name] = own
    rows = [Uplink(reading | own | reading | _own_time({"time": stamp})) for stamp, own in timed.items()]
    return Uplink(readings=rows) if rows[1:] else next(iter(rows), reading)


def _own_time(entry: dict[str, Any]) -> dict[str, Any]:
    """An entry's time replaces the frame's counter too: equal readings at other times are no repeats."""
    return next(({"time": stamp, "f_cnt": ""} for stamp in stamps_in(entry).values()), {})


def is_event(value: Any) -> bool:
    """Among uplinks, whether this is another message, such as a device's status or a gateway's."""
    return type(value) is dict and "f_cnt" not in value and bool("device" not in value or _MARKS & {*value})


def stamps_in(message: dict[str, Any]) -> dict[str, Any]:
    """The times in an entry, or that a collector added. MongoDB writes one as an object."""
    stamps = {name: member(stamp, "$date") or stamp for name, stamp in message.items() if _STAMP.search(name)}
    return {name: stamp for name, stamp in stamps.items() if re.match(r"\d{10}|\d+[-/.]\d+[-/.]", str(stamp))}


def _measurements(items: list[Any]) -> dict[Any, dict[str, Any]]:
    """A list of names and values as a reading for each time that it states. Nothing for other lists."""
    timed: dict[Any, dict[str, Any]] = {}
    for item in (item for part in items for item in (part if type(part) is list else [part])):
        name, value = member(item, *_NAMES), member(item, "value", "measurementValue")
        if type(item) is not dict or (name is None and value is None):
            return {}
        label, stamp = (
            f"{name} {item['channel']}" if "channel" in item else str(name),
            _own_time(item).get("time"),
        )
        own = {f"{label}.{key}": item[key] for key in item if key not in _NAMES}  # Such as a battery's state.
        found, valued = timed.setdefault(stamp, {}), item.keys() & {"value", "measurementValue"}
        if label in found or found.keys() & own.keys() or (stamp and not (name and valued)):
            return {}
        found |= {label: value} if valued else own
    return timed


def member(record: Any, *names: str) -> Any:
    """The first of these members that an object has."""
    for name in names if type(record) is dict else ():
        if name in record and record[name] not in (None, ""):
            return record[name]
    return None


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
