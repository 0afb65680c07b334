"""What a node tells the server of itself: about three bytes, and two for each attribute."""

from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.spaces.core.coordinates import from_codes, to_codes
from wsnmerge.spaces.wire.fields import Reader, write_count

_NO_VALUE, _TOP = 255, 254
_SPREAD_STEP = 1 / 256


class Heartbeat(NamedTuple):
    parent: int
    readings: int
    """Since the last heartbeat."""
    mean: Floats
    """Of each attribute, in shares of its range; NaN if it had no value."""
    spread: Floats
    """Its standard deviation; exactly 0 only if it has not moved since before these readings."""

    @staticmethod
    def of(parent: int, x: Floats, before: Floats) -> "Heartbeat":
        """From tamed readings, and each attribute's last value before them."""
        has = ~np.isnan(x)
        count = np.where(has.any(axis=0), has.sum(axis=0), np.nan)
        mean = np.nansum(x, axis=0) / count
        spread = np.sqrt(np.nansum((x - mean) ** 2, axis=0) / count)
        both = np.vstack([before, x])
        moved = np.fmax.reduce(both) > np.fmin.reduce(both)
        return Heartbeat(parent, len(x), mean, np.maximum(spread, _SPREAD_STEP) * moved)

    def encode(self) -> bytes:
        mean = np.where(np.isnan(self.mean), _NO_VALUE, to_codes(np.nan_to_num(self.mean), _TOP))
        spread = np.rint(np.nan_to_num(self.spread) / _SPREAD_STEP).clip(0, 255)
        values = np.array([mean, spread], np.uint8).tobytes()
        return write_count(self.parent) + write_count(self.readings) + values

    @staticmethod
    def decode(payload: bytes) -> "Heartbeat":
        reader = Reader(payload)
        parent, readings = reader.count(), reader.count()
        mean, spread = reader.array(np.uint8, reader.remaining).reshape(2, -1)
        has = np.where(mean == _NO_VALUE, np.nan, 1)
        return Heartbeat(parent, readings, has * from_codes(mean, _TOP), has * spread * _SPREAD_STEP)
