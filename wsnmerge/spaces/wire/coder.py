"""An adaptive binary arithmetic coder, in whole numbers only.

The same calls write and read: each takes the value to write and returns the value that is in the message. So
a format is one function, and its two directions cannot drift apart.
"""

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.compiled import compiled

CONTEXTS = 40
_BINS = 8
_LONGEST_PREFIX = 28
_WIDEST_NUMBER = 28
"""So that every number fits 32 bits."""

# A coder is one array, which compiled calls pass cheaply: these registers, the tallies, then the bytes.
_LOW, _HIGH, _WINDOW, _POSITION, _READING, _BROKEN, _TALLIES = range(7)
_BYTES = _TALLIES + 2 * _BINS * CONTEXTS


def writer(room: int) -> Ints:
    """A coder that keeps `room` bytes, and only counts any further ones."""
    coder = np.zeros(_BYTES + room, np.int64)
    coder[_HIGH] = 0xFFFFFFFF
    return coder


def written(coder: Ints) -> tuple[int, bytes]:
    """The length of the finished message, and the message if it had room."""
    length = int(coder[_POSITION]) + 1
    # The top bytes of the two ends differ, so this byte followed by zeros lies between them.
    last = bytes([(int(coder[_LOW]) >> 24) + 1])
    return length, coder[_BYTES : _BYTES + length - 1].astype(np.uint8).tobytes() + last


def reader(payload: bytes) -> Ints:
    coder = writer(len(payload))
    coder[_BYTES:] = np.frombuffer(payload, np.uint8)
    coder[_READING], coder[_WINDOW] = 1, int.from_bytes(payload[:4].ljust(4, b"\0"))
    return coder


def broken(coder: Ints) -> bool:
    """Whether a reader has met an impossible number, or run past the end."""
    return bool(coder[_BROKEN] or coder[_POSITION] >= len(coder) - _BYTES)


@compiled
def _bit(coder: Ints, tally: int, bit: int) -> int:
    """One bit, at the odds of those counted at `tally`, or at even odds for -1."""
    low, high, zeros, ones = coder[_LOW], coder[_HIGH], 1, 1
    if tally >= 0:
        zeros, ones = zeros + coder[_TALLIES + 2 * tally], ones + coder[_TALLIES + 2 * tally + 1]
    middle = low + (high - low) * zeros // (zeros + ones)
    if coder[_READING]:
        bit = int(coder[_WINDOW] > middle)
    if tally >= 0:
        coder[_TALLIES + 2 * tally + bit] += 1
    low, high = (middle + 1, high) if bit else (low, middle)
    while low >> 24 == high >> 24:
        place = _BYTES + coder[_POSITION]
        if coder[_READING]:
            following = coder[place + 4] if place + 4 < len(coder) else 0
            coder[_WINDOW] = (coder[_WINDOW] << 8 & 0xFFFFFFFF) | following
        elif place < len(coder):
            coder[place] = low >> 24
        coder[_POSITION] += 1
        low, high = low << 8 & 0xFFFFFFFF, (high << 8 & 0xFFFFFFFF) | 0xFF
    coder[_LOW], coder[_HIGH] = low, high
    return bit


@compiled
def plain(coder: Ints, width: int, value: int) -> int:
    """A number of `width` bits at even odds, highest first."""
    found = 0
    for place in range(width - 1, -1, -1):
        found = 2 * found + _bit(coder, -1, value >> place & 1)
    return found


@compiled
def flag(coder: Ints, context: int, value: int) -> int:
    return _bit(coder, context * _BINS, value)


@compiled
def natural(coder: Ints, context: int, shift: int, value: int) -> int:
    """A number from 0 up: its bin in adaptive unary, its place in the bin, then its `shift` lowest bits."""
    start, width, passed = 0, 0, 0
    while _bit(coder, context * _BINS + min(passed, _BINS - 1), int(value >> shift >= start + (1 << width))):
        start, passed = start + (1 << width), passed + 1
        width += passed >= 3
        if passed > _LONGEST_PREFIX or width + shift > _WIDEST_NUMBER:
            coder[_BROKEN] = 1
            return 0
    return (start << shift) + plain(coder, width + shift, value - (start << shift))


@compiled
def signed(coder: Ints, context: int, shift: int, value: int) -> int:
    magnitude = natural(coder, context, shift, abs(value))
    return -magnitude if magnitude and _bit(coder, -1, int(value < 0)) else magnitude
