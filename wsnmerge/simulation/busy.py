"""The rounds that `skip: auto` must simulate, whatever the batteries do."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import islice, pairwise

import numpy as np

from wsnmerge.data.source import Rhythm
from wsnmerge.network.field.failures import outages
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Exchange

_TIME_TO_RAISE = 60.0
"""Ample seconds to classify a reading. From then on the alarm is under way, which stops a leap."""


class Busy:
    def __init__(self, world: World, rhythm: Rhythm, exchange: Exchange) -> None:
        warm_up = math.ceil(world.alarms.warm_up / world.period) if world.alarms else 0
        self._drifts = sorted({1, *rhythm.drifts, warm_up + 1})
        planned = {*self._drifts, *_event_rounds(world, rhythm), *_failure_rounds(world), world.rounds}
        self._planned, self._feed = sorted(planned), world.feed
        self.rule = exchange.detector(0) if world.alarms and exchange.is_fixed else None
        """A detector that never changes is tried on every reading, so that none of its alarms is missed."""
        self._trips = cache(self._rule_holds_in)

    def last_drift(self, round_: int) -> int:
        """The latest round, up to this one, from which on the models have something new to learn."""
        return self._drifts[bisect_right(self._drifts, round_) - 1]

    def quiet_rounds(self, first: int, most: float) -> int:
        """How many rounds in a row are quiet from `first` on, up to `most`."""
        planned = self._planned[min(bisect_left(self._planned, first), len(self._planned) - 1)]
        count = max(int(min(planned - first, most)), 0)
        if self.rule and count:
            # The round after a positive reading may confirm its alarm.
            tripped = (round_ for round_ in range(first - 1, first + count) if round_ and self._trips(round_))
            count = max(next(tripped, first + count) - first, 0)
        return count

    def _rule_holds_in(self, round_: int) -> bool:
        assert self.rule and self._feed
        shares = self.rule(self._feed.recording.taken(round_).x)
        return bool((shares[:, self._feed.schema.positive] >= 0.5).any())


def _event_rounds(world: World, rhythm: Rhythm) -> set[int]:
    """The rounds of each event, and those that learn from it.

    The round before the first brings the detectors up to date, and the one after the last sends them down.
    """
    if world.feed is None or not (rhythm.events or world.alarms):
        return set()
    events, busy = world.feed.recording.events, set[int]()
    for delay, before, after in ((0.0, 1, 0), (rhythm.label_delay, 0, 1)):
        spans = (np.column_stack([events.start, events.end + _TIME_TO_RAISE]) + delay) // world.period + 1
        for first, last in np.unique(spans.astype(int), axis=0).tolist():
            busy.update(range(first - before, last + after + 1))
    return busy


def _failure_rounds(world: World) -> Iterator[int]:
    """The rounds in which a node crashes or recovers."""
    if failures := world.network.failures:
        backs = islice(outages(failures, world.field, world.seed), world.rounds)
        downs = ((round_, (back > round_).tobytes()) for round_, back in enumerate(backs, 1))
        yield from (round_ for (_, before), (round_, after) in pairwise(downs) if before != after)
