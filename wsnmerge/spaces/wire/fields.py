"""Whole-byte fields of messages: counts, arrays of fixed width, and the mark of a schema."""

import json
from binascii import crc_hqx
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from wsnmerge.arrays import Ints
from wsnmerge.domain import Domain
from wsnmerge.errors import DecodeError

Whole = TypeVar("Whole", int, Ints)
_LONGEST_COUNT = 8
_MARKED = 0b1000
"""The tag of wire version 2: two bytes before a message of version 1, which mark its schema."""


def write_count(count: int) -> bytes:
    """Seven bits a byte, lowest first; the top bit says that another byte follows."""
    written = bytearray()
    while count > 0x7F:
        written.append(0x80 | count & 0x7F)
        count >>= 7
    return bytes([*written, count])


def folded(number: Whole) -> Whole:
    """0, -1, 1, -2 and so on as 0, 1, 2, 3, so that small numbers of either sign are short."""
    return (number << 1) ^ (number >> 63)


def unfolded(count: Whole) -> Whole:
    return (count >> 1) ^ -(count & 1)


class Reader:
    """Reads fields in order, and raises DecodeError where the message runs out."""

    def __init__(self, payload: bytes) -> None:
        self._payload = payload
        self._position = 0

    @property
    def remaining(self) -> int:
        return len(self._payload) - self._position

    def take(self, size: int) -> bytes:
        if size > self.remaining:
            raise DecodeError("The message ends too early.")
        self._position += size
        return self._payload[self._position - size : self._position]

    def count(self) -> int:
        count = 0
        for place in range(_LONGEST_COUNT):
            byte = self.take(1)[0]
            count |= (byte & 0x7F) << (7 * place)
            if byte < 0x80:
                return count
        raise DecodeError("A count is too long.")

    def array(self, dtype: DTypeLike, length: int) -> np.ndarray:
        return np.frombuffer(self.take(length * np.dtype(dtype).itemsize), dtype)


def mark_of(domain: Domain, classes: Sequence[str]) -> bytes:
    """The tag, and 12 bits of a checksum of the attributes, their ranges and the classes."""
    names = json.dumps([domain.attributes, classes], separators=(",", ":")).encode()
    checksum = crc_hqx(names + domain.low.astype("<f8").tobytes() + domain.high.astype("<f8").tobytes(), 0)
    return (_MARKED << 12 | checksum & 0xFFF).to_bytes(2)


def unmarked(payload: bytes, mark: bytes) -> bytes:
    """The message of version 1, with or without a mark before it."""
    if not payload or payload[0] >> 4 != _MARKED:
        return payload
    if payload[:2] != mark:
        raise DecodeError("The message was written for other attributes, ranges or classes.")
    return payload[2:]
