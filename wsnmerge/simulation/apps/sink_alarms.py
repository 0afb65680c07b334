"""Alarms that the sink raises, on the readings that nodes report to it.

A wave is simulated at the start of the time that it covers, but its readings are complete only at the end.
So a report counts as arriving that much later, and only if its node has lasted that long.
"""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.data.recording import Taken
from wsnmerge.network.events import Delivered
from wsnmerge.network.messages import COLLECT
from wsnmerge.rows import Rows
from wsnmerge.simulation.apps.alarms import Watching
from wsnmerge.simulation.context import Context
from wsnmerge.simulation.events import Wave
from wsnmerge.simulation.measures.detection import Alarm
from wsnmerge.strategies.base import Predictor
from wsnmerge.strategies.detection.reports import NO_LABEL, Reporting


class _Arrival(NamedTuple):
    taken: Taken
    decoded: Floats
    time: float
    node: int
    complete: float
    """When the time that its wave covers ends."""


class SinkAlarms(Watching):
    place = "sink"

    def __init__(self, context: Context, reporting: Reporting) -> None:
        super().__init__(context)
        self.reporting = reporting
        self._length = self.clock.period / self.cadence.waves
        self._starts: list[int] = []
        """The tick at which each wave began."""
        self._arrivals: list[_Arrival] = []
        self._went_down: dict[int, float] = {}
        self.events.on(Wave, self._hand_over)
        self.events.on(Delivered, self._read)

    def begin_round(self) -> None:
        self._went_down = {}
        self.reporting.begin_round()

    def forget(self, node: int, time: float) -> None:
        super().forget(node, time)
        self._went_down[node] = time

    def _hand_over(self, wave: Wave) -> None:
        assert wave.batch
        (taken, due), end = wave.batch, self.clock.time() + self._length
        self._starts.append(wave.start)
        self.reporting.begin_wave(wave.start)
        # Labels are those that the node holds, right or wrong. What a liar repeats is sent again.
        _, labelled, first = np.intersect1d(taken.keys, due.keys, return_indices=True)
        y, late = np.full(len(taken), NO_LABEL), due[np.delete(np.arange(len(due)), first)]
        y[labelled] = due.y[first]
        for node in np.flatnonzero(self.network.ledger.running()).tolist():
            own = np.r_[taken.of(node)]  # A copy, or a lost report would keep all others alive.
            fresh = taken[own]
            self.reporting.take(node, Rows(fresh.x, y[own]), late.rows[late.of(node)], (fresh, end))

    def _read(self, delivered: Delivered) -> None:
        if (message := delivered.message).port != COLLECT or delivered.node < len(self.hosts):
            return
        start = self._starts[bisect_right(self._starts, message.born) - 1]
        if (report := self.reporting.read(message.payload, start)) and len(report.x):
            taken, end = report.tag
            # One that has waited for a route goes when the route is there, and its readings are complete.
            time = max(self.clock.time(), end) if message.kept else self.clock.time() + self._length
            self._arrivals.append(_Arrival(taken[report.places], report.x, time, taken.node[0], end))

    def end_round(self) -> None:
        # The model is still that of the round before, so it has not seen these readings' labels.
        predictor = next(iter(self.exchange.predictors()), None)
        self._classify(predictor)
        self.count_round(np.full(len(self.senses.taken), predictor is not None))

    def _classify(self, predictor: Predictor | None) -> None:
        lasted = [each for each in self._arrivals if self._went_down.get(each.node, np.inf) >= each.complete]
        self._arrivals = []
        if not lasted:
            return
        lasted.sort(key=lambda each: each.node)
        taken = Taken.join([each.taken for each in lasted])
        times = np.repeat([each.time for each in lasted], [len(each.taken) for each in lasted])
        share, confirmed = np.full(len(taken), np.nan), np.zeros(len(taken), bool)
        if predictor:
            share, positive = self.decide(predictor, np.concatenate([each.decoded for each in lasted]))
            silent = self.senses.silent(taken)
            share, positive = np.where(silent, np.nan, share), positive & ~silent
            for node in np.unique(taken.node).tolist():
                own = taken.of(node)
                self.detection.uses(node, predictor, taken.at[own].min())
                # The hold-off runs in the time of the readings, since those of a report all come at once.
                confirmed[own], raises = self.watches[node].take(positive[own], taken.at[own])
                for index in (own.start + np.flatnonzero(raises)).tolist():
                    alarm = Alarm(node, int(taken.event[index]), float(taken.at[index]), float(times[index]))
                    self.detection.add(alarm)
                    self.detection.arrives(alarm, alarm.raised)
        self.detection.add_shares(taken, share, confirmed, times)
