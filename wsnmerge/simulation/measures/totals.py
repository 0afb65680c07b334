"""Counters that grow from round to round, read and raised as one vector, so that a round can be repeated."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, ClassVar, Protocol

import numpy as np

from wsnmerge.arrays import Floats


class Counting(Protocol):
    totals: ClassVar[tuple[str, ...]]
    """The attributes to which each round adds: numbers, or arrays, lists or dicts of them."""


class Totals:
    def __init__(self, owners: Iterable[Counting]) -> None:
        self._places = [(owner, name) for owner in owners for name in owner.totals]

    def read(self) -> Floats:
        return np.concatenate([_flat(getattr(owner, name)) for owner, name in self._places])

    def add(self, gains: Floats) -> None:
        for owner, name in self._places:
            value = getattr(owner, name)
            own, gains = np.split(gains, [len(_flat(value))])
            if isinstance(value, np.ndarray):
                value += own.reshape(value.shape).astype(value.dtype)
            elif isinstance(value, Counter):  # It is kept by round, and there is no round 0.
                value[0] += round(own[0])
            elif isinstance(value, list | dict):
                for key, gain in zip(
                    value if isinstance(value, dict) else range(len(value)), own, strict=True
                ):
                    value[key] += type(value[key])(gain)
            else:
                setattr(owner, name, value + type(value)(own[0]))


def _flat(value: Any) -> Floats:
    if isinstance(value, dict):
        value = value.total() if isinstance(value, Counter) else list(value.values())
    return np.asarray(value, dtype=float).ravel()
