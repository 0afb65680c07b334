"""Uplinks as The Things Stack, ChirpStack and Helium hand them on: a time, a device, and the payload."""

import json
import re
from collections.abc import Collection
from typing import Any

from wsnmerge.tables.unpack import failing_as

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
