"""Uplinks as The Things Stack and ChirpStack hand them on: a time, a device, and the decoded payload."""

import json
import re
from contextlib import suppress
from typing import Any

PAYLOAD = re.compile(r"(?:.*\.)?(?:decoded_payload|payload_fields)\..+|object(?:JSON)?\..+")
"""A column of the payload, in uplinks that someone has flattened into a table."""
UNDECODED: dict[str, Any] = {}
"""Stands for a message without a decoded payload, such as a join."""
_MARKS = frozenset({"end_device_ids", "deviceInfo", "payload_fields", "fCnt"})


def as_reading(value: Any) -> Any:
    """An uplink's `time`, `device` and payload, without the radio's metadata. Other values are kept."""
    if type(value) is not dict:
        return value
    message = value.get("result") or value.get("data")  # The storage integration and the console wrap it.
    if type(message) is not dict or _MARKS.isdisjoint(message):
        message = value
    if "end_device_ids" in message and ("uplink_message" in message or "received_at" in message):
        ids, uplink = message["end_device_ids"], message.get("uplink_message")
        device, payload = _at(ids, "device_id") or _at(ids, "dev_eui"), _at(uplink, "decoded_payload")
        time = message.get("received_at") or _at(uplink, "received_at")
    elif "payload_fields" in message:
        device, payload = message.get("dev_id"), message["payload_fields"]
        time = _at(message.get("metadata"), "time")
    elif _is_chirpstack(message):
        device, payload, time = _chirpstack(message)
    else:
        return UNDECODED if "join_accept" in message else value
    if not payload or type(payload) is not dict:
        return UNDECODED
    if "time" in payload or "device" in payload:
        payload = {
            f"payload.{name}" if name in ("time", "device") else name: v for name, v in payload.items()
        }
    return {"time": time, "device": device, **payload}


def _is_chirpstack(message: dict[str, Any]) -> bool:
    if "devEUI" in message:  # Version 3, unless it is a flat row that only names its device so.
        return not message.keys().isdisjoint(("object", "objectJSON", "applicationID"))
    return "deviceInfo" in message and _at(message["deviceInfo"], "devEui") is not None


def _chirpstack(message: dict[str, Any]) -> tuple[Any, Any, Any]:
    """Version 4 tells of the device in an object, version 3 beside the rest."""
    about, payload = message.get("deviceInfo", message), message.get("object")
    if isinstance(text := message.get("objectJSON"), str):
        with suppress(ValueError, RecursionError):
            payload = json.loads(text)
    gateways = message.get("rxInfo")
    heard = gateways[0] if isinstance(gateways, list) and gateways else None
    time = message.get("time") or message.get("publishedAt") or _at(heard, "time") or _at(heard, "gwTime")
    return _at(about, "deviceName") or _at(about, "devEui") or _at(about, "devEUI"), payload, time


def _at(record: Any, name: str) -> Any:
    return record.get(name) if type(record) is dict else None
