"""The attributes of a space, and their ranges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Floats


@dataclass(frozen=True, eq=False)
class Domain:
    attributes: tuple[str, ...]
    low: Floats
    high: Floats

    @staticmethod
    def of(ranges: Mapping[str, Sequence[float]]) -> "Domain":
        low, high = np.array(list(ranges.values()), dtype=float).T.copy()
        return Domain(tuple(ranges), low, high)
