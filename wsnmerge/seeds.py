"""Independent random streams from one seed, so that every strategy meets the same world."""

import zlib

import numpy as np

from wsnmerge.arrays import Ints

SPLITMIX_STEP = np.uint64(0x9E3779B97F4A7C15)


def random_stream(seed: int, purpose: str, *keys: int) -> np.random.Generator:
    """The generator for one purpose ("layout", "channel", ...) and, by `keys`, one node or round."""
    return np.random.default_rng(
        np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *keys))
    )


def splitmix(state: Ints) -> Ints:
    """The output of the SplitMix64 generator in each unsigned 64-bit state, which serves as a hash."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)
