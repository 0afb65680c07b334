"""Uplinks as The Things Stack, ChirpStack and Helium hand them on: a time, a device, and the payload."""

import json
import re
from typing import Any

from wsnmerge.errors import InputError

PAYLOAD = re.compile(r"(?:.*\.)?(?:decoded_payload|payload_fields|decoded\.payload)\..+|object(?:JSON)?\..+")
"""A column of the payload, in uplinks that someone has flattened into a table."""
UNDECODED: dict[str, Any] = {}
"""Stands for a message without a decoded payload, such as a join or a status event."""
_MARKS = frozenset({"end_device_ids", "deviceInfo", "payload_fields", "devEUI", "dev_eui"})
_OF_A_SERVER = frozenset({"object", "objectJSON", "applicationID", "rxInfo", "txInfo", "acknowledged"})
_OF_A_SERVER |= {"externalPowerSource", "batteryLevelUnavailable", "hotspots"}
"""A flat row may name its device by its EUI too, but has none of these."""
_STAMP = re.compile(r"time|date|received|created|_at$|^_?tst?$", re.IGNORECASE)
_NAMES = ("measurementId", "name", "type", "key", "id", "sensor", "variable", "parameter", "quantity")


class Uplink(dict[str, Any]):
    """A message that has been cut down to one reading."""


def as_reading(value: Any) -> Any:
    """An uplink without the radio's metadata. Other values are kept."""
    if type(value) is not dict:
        return value
    # Storage integrations, consoles and MQTT clients wrap it.
    wrapped = map(value.get, ("result", "data", "payload", "message"))
    message = next((part for part in wrapped if type(part) is dict and not _MARKS.isdisjoint(part)), value)
    if "end_device_ids" in message and message.keys() & {"uplink_message", "received_at", "join_accept"}:
        ids, uplink = message["end_device_ids"], message.get("uplink_message")
        name, eui, frame = _at(ids, "device_id"), _at(ids, "dev_eui"), _at(uplink, "f_cnt")
        payload, time = (
            _at(uplink, "decoded_payload"),
            _at(message, "received_at") or _at(uplink, "received_at"),
        )
    elif "payload_fields" in message:
        name, eui, frame = _at(message, "dev_id"), _at(message, "hardware_serial"), _at(message, "counter")
        payload, time = message["payload_fields"], _at(message.get("metadata"), "time")
    elif (eui := _at(message.get("deviceInfo"), "devEui")) or (
        (eui := _at(message, "devEUI", "dev_eui"))
        and (message.keys() & _OF_A_SERVER or _at(message.get("decoded"), "payload"))
    ):
        name, frame = (
            _at(message.get("deviceInfo", message), "deviceName", "name"),
            _at(message, "fCnt", "fcnt"),
        )
        payload = message.get("object") or _at(message.get("decoded"), "payload")
        try:
            payload = payload or json.loads(message.get("objectJSON") or "null")
        except (TypeError, ValueError, RecursionError):
            raise InputError(
                f"An uplink's `objectJSON` is not valid JSON: {message['objectJSON']!s:.80}."
            ) from None
        time = _at(message, "time", "publishedAt", "reported_at")
    else:
        return value
    if not payload or type(payload) is not dict:
        return UNDECODED
    added = {} if time else _stamps(value) | _stamps(message)
    gateways = message.get("rxInfo")
    heard = (_at(each, "time", "gwTime", "nsTime") for each in (gateways if type(gateways) is list else ()))
    time = time or next(iter(added.values()), None) or next(filter(None, heard), None)
    reading = Uplink(time=time, device=name or eui, dev_eui=eui, f_cnt=frame)
    for name, member in (added | payload).items():
        if type(member) is list and (measured := _measurements(member)):
            reading |= {label: number for label, number in measured.items() if label not in reading}
        elif type(member) is list and member and all(type(item) is dict for item in member):
            # A history, whose entries were read before the uplink came.
            reading[name] = [{"time": next(iter(_stamps(item).values()), time)} | item for item in member]
        else:
            reading[f"payload.{name}" if name in reading else name] = member
    return reading


def is_event(value: Any) -> bool:
    """Among uplinks, whether this is another message about a device."""
    return type(value) is dict and "f_cnt" not in value and not _MARKS.isdisjoint(value)


def _stamps(message: dict[str, Any]) -> dict[str, Any]:
    """The times that a collector added. MongoDB writes one as an object."""
    stamps = {name: _at(stamp, "$date") or stamp for name, stamp in message.items() if _STAMP.search(name)}
    return {name: stamp for name, stamp in stamps.items() if re.match(r"\d{10}|\d+[-/.]\d+[-/.]", str(stamp))}


def _measurements(items: list[Any]) -> dict[str, Any]:
    """A list of names and values as one reading. Nothing, if a name recurs, as in a history."""
    found: dict[str, Any] = {}
    for item in (item for part in items for item in (part if type(part) is list else [part])):
        name, value = _at(item, *_NAMES), _at(item, "value", "measurementValue")
        if type(item) is not dict or (name is None and value is None):
            return {}
        label = f"{name} {item['channel']}" if "channel" in item else str(name)
        own = {f"{label}.{key}": item[key] for key in item if key not in _NAMES}  # Such as a battery's state.
        if label in found or found.keys() & own.keys():
            return {}
        found |= {label: value} if item.keys() & {"value", "measurementValue"} else own
    return found


def _at(record: Any, *names: str) -> Any:
    """The first of these members that an object has."""
    for name in names if type(record) is dict else ():
        if record.get(name) not in (None, ""):
            return record[name]
    return None
