"""Whole-byte fields of messages: counts, and arrays of fixed width."""

from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from wsnmerge.arrays import Ints
from wsnmerge.errors import DecodeError

Whole = TypeVar("Whole", int, Ints)
_LONGEST_COUNT = 8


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
