"""Independent random streams from one seed, so that every strategy meets the same world."""

import zlib

import numpy as np


def random_stream(seed: int, purpose: str, *keys: int) -> np.random.Generator:
    """The generator for one purpose ("layout", "channel", ...) and, by `keys`, one node or round."""
    return np.random.default_rng(
        np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *keys))
    )
