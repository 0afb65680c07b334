"""Wire version 2: two bytes before a message of version 1, which mark the schema that it was written for."""

import json
from binascii import crc_hqx
from collections.abc import Sequence

from wsnmerge.domain import Domain
from wsnmerge.errors import DecodeError

TAG = 0b1000
LENGTH = 2


def mark_of(domain: Domain, classes: Sequence[str]) -> bytes:
    """The tag, and 12 bits of a checksum of the attributes, their ranges and the classes."""
    names = json.dumps([domain.attributes, classes], separators=(",", ":")).encode()
    checksum = crc_hqx(names + domain.low.astype("<f8").tobytes() + domain.high.astype("<f8").tobytes(), 0)
    return (TAG << 12 | checksum & 0xFFF).to_bytes(LENGTH)


def unmarked(payload: bytes, mark: bytes) -> bytes:
    """The message of version 1, with or without a mark before it."""
    if not payload or payload[0] >> 4 != TAG:
        return payload
    if payload[:LENGTH] != mark:
        raise DecodeError("The message was written for other attributes, ranges or classes.")
    return payload[LENGTH:]
