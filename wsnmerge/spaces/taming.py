"""Coordinates relative to the shared ranges, with the tails compressed rather than cut off.

A wild reading then cannot stretch a code or a footprint, yet an event beyond the ranges stays apart from
ordinary readings.
"""

import numpy as np

from wsnmerge.arrays import Floats

TAIL = 4.0
"""The farthest that a tamed coordinate lies beyond 0 or 1: about a million ranges away."""
_BEND = 4.0


def tame(x: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """0 at `low`, 1 at `high`, linear between them and logarithmic beyond."""
    share = (x - low) / (high - low)
    inside = np.clip(share, 0, 1)
    tamed: Floats = inside + np.clip(np.arcsinh(_BEND * (share - inside)) / _BEND, -TAIL, TAIL)
    return tamed


def untame(tamed: Floats, low: Floats | float, high: Floats | float) -> Floats:
    inside = np.clip(tamed, 0, 1)
    x: Floats = low + (high - low) * (inside + np.sinh(_BEND * (tamed - inside)) / _BEND)
    return x
