"""Independent random streams from one seed, so that every strategy meets the same world."""

import random
import zlib
from collections.abc import Callable

import numpy as np

from wsnmerge.arrays import Floats, Ints

SPLITMIX_STEP = np.uint64(0x9E3779B97F4A7C15)


def random_stream(seed: int, purpose: str, *keys: int) -> np.random.Generator:
    """The generator for one purpose ("layout", "channel", ...) and, by `keys`, one node or round."""
    return np.random.default_rng(
        np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *keys))
    )


def random_draws(seed: int, purpose: str) -> Callable[[], float]:
    """One number from 0 to 1 at a time, at which Python's generator is ten times faster than NumPy's."""
    return random.Random(int(random_stream(seed, purpose).integers(2**63))).random


def splitmix(state: Ints) -> Ints:
    """The output of the SplitMix64 generator in each unsigned 64-bit state, which serves as a hash."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


def chances(seed: int, purpose: str, major: Ints, minor: Ints) -> Floats:
    """For each pair of whole numbers, such as a node and a reading, a fixed chance inside 0 to 1."""
    key = random_stream(seed, purpose).integers(2**64, dtype=np.uint64)
    state = splitmix(key + major.astype(np.uint64) * SPLITMIX_STEP) + minor.astype(np.uint64) * SPLITMIX_STEP
    return ((splitmix(state) >> np.uint64(12)) + 0.5) / 2**52
