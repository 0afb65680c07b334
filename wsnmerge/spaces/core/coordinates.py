"""Coordinates relative to the shared ranges, with the tails compressed rather than cut off.

A wild reading then cannot stretch a code or a footprint, yet an event beyond the ranges stays apart from
ordinary readings.
"""

import numpy as np

from wsnmerge.arrays import Floats, Ints

TAIL = 4.0
"""The farthest that a tamed coordinate lies beyond 0 or 1: about a million ranges away."""
_BEND = 4.0

# Three quarters of the codes span the range; the rest span the tails, the near ones more finely.
_TAMED = np.array([-TAIL, -0.5, 0, 1, 1.5, 1 + TAIL])
_SHARE_OF_CODES = np.array([0, 1, 4, 28, 31, 32]) / 32


def tame(x: Floats, low: Floats, span: Floats) -> Floats:
    """0 at the start of the range and 1 at its end, linear between them and logarithmic beyond."""
    with np.errstate(over="ignore"):
        tamed: Floats = (x - low) / span
        beyond = (tamed < 0) | (tamed > 1)
        if beyond.any():
            end = tamed[beyond] > 1
            tamed[beyond] = end + np.clip(np.arcsinh(_BEND * (tamed[beyond] - end)) / _BEND, -TAIL, TAIL)
    return tamed


def untame(tamed: Floats, low: Floats, span: Floats) -> Floats:
    inside = np.clip(tamed, 0, 1)
    x: Floats = low + span * (inside + np.sinh(_BEND * (tamed - inside)) / _BEND)
    return x


def to_codes(tamed: Floats, top: int) -> Ints:
    """Tamed coordinates as whole numbers from 0 to `top`. Both ends of the range are exact."""
    return np.asarray(np.rint(np.interp(tamed, _TAMED, np.rint(_SHARE_OF_CODES * top))), np.int64)


def from_codes(codes: Ints, top: int) -> Floats:
    return np.asarray(np.interp(codes, np.rint(_SHARE_OF_CODES * top), _TAMED))
