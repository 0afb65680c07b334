"""What nodes remember of their own readings: for derived attributes, and to know that an event is on."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.conditions import Criterion
from wsnmerge.data.recording import Taken
from wsnmerge.data.series import derive, silenced
from wsnmerge.rows import UNKNOWN_CLASS, Schema
from wsnmerge.work import BYTES_A_READING, Work

_OPERATIONS = 6
"""For one derived attribute of one reading: keeping it, letting an old one go, and the result."""
_TIME_BYTES = 4


class Recent:
    """A recording holds the derived attributes of a node that misses nothing. These are of what it took."""

    def __init__(self, schema: Schema, offered: Callable[[int], Taken], period: float, wait: float) -> None:
        """`offered` gives a round's readings, and `wait` is the longest that a label takes."""
        self._offered, self._period, self._warning = offered, period, schema.warning
        derived = {column: each.derived for column, each in enumerate(schema.attributes) if each.derived}
        self._spans = {column: each for column, each in derived.items() if each.over}
        self._bytes = len({each.source for each in self._spans.values()}) * BYTES_A_READING + _TIME_BYTES
        self._reach = max((each.reach for each in derived.values()), default=0.0)
        self._when = (
            Criterion(schema.warning.when, schema) if schema.warning and schema.warning.when else None
        )
        self._operations = _OPERATIONS * len(derived) + (2 * len(self._when.columns) + 1 if self._when else 0)
        self._kept = max(self._reach, wait, schema.warning.join if schema.warning else 0) + 1
        self._held, self._round = offered(1)[:0], 0

    def take(self, round_: int, up_since: Floats, misses: bool) -> Taken:
        """The round's readings, at nodes that have run since these times. Those that give no warning have
        no class. `misses` says whether any node has missed or misread one so far."""
        if not (misses and (self._spans or self._when)):
            return self._offered(round_)
        start = (round_ - 1) * self._period
        skipped = range(max(self._round + 1, round_ - math.ceil(self._kept / self._period)), round_)
        past = Taken.join([self._held, *map(self._offered, skipped)])
        fresh, self._round = self._offered(round_), round_
        held = Taken.join([past[past.at >= np.maximum(start - self._kept, up_since[past.node])], fresh])
        new = held.at >= min(start, fresh.at.min(initial=start))
        if self._spans:
            columns = derive(list(self._spans.values()), held.x, held.node, held.at)
            held.x[:, list(self._spans)] = np.where(new[:, None], columns, held.x[:, list(self._spans)])
        if self._when and self._warning:
            silent = silenced(self._when.margin(held.x) > 0, held.node, held.at, self._warning.join)
            held.y[:] = np.where(silent, UNKNOWN_CLASS, held.y.clip(0))
        self._held = held
        return held[new]

    def as_taken(self, earlier: Taken) -> Taken:
        """With the derived attributes that their nodes had at the time."""
        if not (self._spans and len(self._held)):
            return earlier
        held, wanted = self._held.keys, earlier.keys
        places, x = held.searchsorted(wanted), earlier.x.copy()
        found = np.append(held, -1)[places] == wanted
        for column in self._spans:
            x[found, column] = self._held.x[places[found], column]
        return replace(earlier, x=x)

    def work(self, readings: int, seconds: float) -> Work:
        """For so many readings of one node in so long."""
        kept = math.ceil(readings * self._reach / seconds)
        return Work(readings * self._operations, kept * self._bytes)
