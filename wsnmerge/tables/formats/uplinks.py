"""Uplinks as The Things Stack and ChirpStack hand them on: a time, a device, and the decoded payload."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from wsnmerge.arrays import Bools
from wsnmerge.tables.layout.grid import Texts, mask

UNDECODED = (
    "Uplinks without a decoded payload are skipped. Give the devices a payload formatter (in ChirpStack, a "
    "codec), and export them again."
)
GATEWAYS = "rxInfo"
PAYLOAD = re.compile(r"(?:.*\.)?(?:decoded_payload|payload_fields)\.(.+)|object(?:JSON)?\.(.+)")
# In each list, a later field stands in where an earlier one is absent.
_TIMES = ("received_at", "time", "publishedAt", "metadata.time", f"{GATEWAYS}.time", f"{GATEWAYS}.gwTime")
_DEVICES = (
    *("end_device_ids.device_id", "dev_id", "deviceInfo.deviceName", "deviceName"),
    *("end_device_ids.dev_eui", "deviceInfo.devEui", "devEUI"),
)
_PAYLOADS = ("uplink_message.decoded_payload", "payload_fields", "object", "objectJSON")
_ENVELOPES = ("result", "data")
"""The storage integration and the console wrap each uplink in one of these."""
_MARKS = {"end_device_ids", "deviceInfo", "payload_fields"}


def is_uplink(record: dict[str, Any]) -> bool:
    inner = next((record[name] for name in _ENVELOPES if isinstance(record.get(name), dict)), record)
    return not _MARKS.isdisjoint([*record, *inner]) or {"devEUI", "fCnt"} <= record.keys()


def is_radio(name: str) -> bool:
    """Whether a list of this name tells which gateways heard a message."""
    return bool(re.fullmatch(r"rx_?(info|metadata)|gateways?|hotspots", name, re.IGNORECASE))


def _unwrapped(path: str) -> str:
    return re.sub(rf"^(?:{'|'.join(_ENVELOPES)})(?:\.|$)", "", path)


def is_needed(path: str) -> bool:
    """Whether a path leads to the time, the device or the payload of an uplink."""
    inner = f"{_unwrapped(path)}.".lstrip(".")
    leads = any(f"{field}.".startswith(inner) for field in (*_TIMES, *_DEVICES, *_PAYLOADS))
    return leads or inner.startswith(tuple(f"{field}." for field in _PAYLOADS))


def readings(columns: dict[str, Texts]) -> tuple[dict[str, Texts], Bools]:
    """The columns `time`, `device` and those of the payload; and which rows have a payload."""
    named: dict[str, Texts] = {}
    for name, fields in (("time", _TIMES), ("device", _DEVICES)):
        for field in fields:
            for path in (path for path in columns if _unwrapped(path) == field):
                _fill(named, name, columns[path])
    payload: dict[str, Texts] = {}
    for path, texts in columns.items():
        if found := PAYLOAD.fullmatch(path):
            name = found[1] or found[2]
            _fill(payload, f"payload.{name}" if name in named else name, texts)
    return named | payload, np.logical_or.reduce(
        [mask(pc.not_equal(texts, "")) for texts in payload.values()]
    )


def _fill(columns: dict[str, Texts], name: str, texts: Texts) -> None:
    columns[name] = (
        pc.if_else(pc.equal(columns[name], ""), texts, columns[name]) if name in columns else texts
    )
