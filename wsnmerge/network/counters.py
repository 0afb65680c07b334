"""The one registry of all that adds up from round to round, so that `skip: auto` can repeat a round."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from wsnmerge.arrays import Floats

T = TypeVar("T")


class Counters:
    """A part takes its counters from here, and changes them only in place."""

    def __init__(self) -> None:
        self._kept: list[Any] = []

    def take(self, **counts: Any) -> SimpleNamespace:
        """Numbers, or arrays, lists or dicts of them, as attributes."""
        return self.keep(SimpleNamespace(**counts))

    def keep(self, counts: T) -> T:
        """An array, a list or dict of numbers, or an object whose attributes all count."""
        self._kept.append(counts)
        return counts

    def read(self) -> Floats:
        return np.concatenate([np.ravel(holder[key]) for holder, key in self._places()], dtype=float)

    def add(self, gains: Floats) -> None:
        """`gains` are in the order of `read`."""
        for holder, key in self._places():
            value = np.asarray(holder[key])
            own, gains = np.split(gains, [value.size])
            holder[key] = (value + own.reshape(value.shape).astype(value.dtype)).tolist()

    def _places(self, counts: Any = None) -> Iterator[tuple[Any, Any]]:
        for each in self._kept if counts is None else [counts]:
            if isinstance(each, list | np.ndarray):
                yield each, slice(None)
                continue
            named = each if isinstance(each, dict) else vars(each)
            for name, value in named.items():
                yield from [(named, name)] if isinstance(value, int | float) else self._places(value)
