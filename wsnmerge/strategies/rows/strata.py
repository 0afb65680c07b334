"""How many readings of each class a sample stands for, in a byte each."""

from collections.abc import Sequence

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.errors import DecodeError

_STEPS = 8
"""A doubling."""


def write_sum(parts: Sequence[Ints], random: np.random.Generator) -> bytes:
    exact = _STEPS * np.log2(1 + np.sum(parts, axis=0))
    largest = _STEPS * np.log2(1 + np.max(parts, axis=0))
    steps = np.rint(exact)
    # Deep in a chain, a node adds less than a step, which rounding would lose or inflate at every hop.
    slight = (exact > largest) & (exact < largest + 1) & (largest > 4 * _STEPS)
    steps[slight] = np.floor(exact[slight] + random.random(slight.sum()))
    return bytes(steps.clip(0, 255).astype(np.uint8).tobytes())


def read_counts(payload: bytes, strata: int) -> Ints:
    if len(payload) < strata:
        raise DecodeError("The message ends too early.")
    return np.asarray(np.rint(2 ** (np.frombuffer(payload[:strata], np.uint8) / _STEPS) - 1), np.int64)
