"""Exp-Golomb codes, highest bit first, and the checksum that ends a message."""

from collections.abc import Iterable
from functools import reduce

from wsnmerge.errors import DecodeError
from wsnmerge.spaces.wire.fields import unfolded

CRC = [reduce(lambda r, _: (r << 1 ^ (0x2F if r & 128 else 0)) & 255, range(8), byte) for byte in range(256)]
"""For x⁸ + x⁵ + x³ + x² + x + 1."""


def sealed(body: bytes, mark: int) -> bytes:
    return body + bytes([reduce(lambda crc, byte: CRC[crc ^ byte], body, mark)])


def unsealed(message: bytes, mark: int) -> bytes:
    require(sealed(message[:-1], mark) == message)
    return message[:-1]


def require(sound: object) -> None:
    if not sound:
        raise DecodeError("The message is cut short or damaged, or was written for other settings.")


def written(fields: Iterable[tuple[int, int]], mark: int) -> bytes:
    """Numbers, each with its order k: the number plus 2^k, after a zero for each of its bits beyond k + 1."""
    bits, length = 0, 0
    for number, k in fields:
        code = number + (1 << k)
        width = 2 * code.bit_length() - k - 1
        bits, length = bits << width | code, length + width
    return sealed((bits << -length % 8).to_bytes(-(-length // 8)), mark)


class Reader:
    def __init__(self, message: bytes, mark: int) -> None:
        self._bits, self._at = "".join(f"{byte:08b}" for byte in unsealed(message, mark)), 0

    def number(self, k: int = 0, most: int = 32767) -> int:
        first = self._bits.find("1", self._at, self._at + 16 - k)
        self._at += 2 * (first - self._at) + k + 1
        require(first >= 0 and self._at <= len(self._bits))
        number = int(self._bits[first : self._at], 2) - (1 << k)
        require(number <= most)
        return number

    def changed(self, before: int, k: int, least: int, most: int) -> int:
        """A number that was sent as its folded change."""
        now = before + unfolded(self.number(k))
        require(least <= now <= most)
        return now

    def end(self) -> None:
        require(len(self._bits) - self._at < 8 and "1" not in self._bits[self._at :])
