"""Alarms that the sink raises, on the readings that nodes report to it.

A round's wave is simulated at the round's start, but its readings are complete only at the end. So a
report counts as arriving one period later, and only if its node has lasted that long.
"""

from typing import Any

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.recording import Taken
from wsnmerge.network.messages import Message
from wsnmerge.rows import Rows
from wsnmerge.simulation.alarm_rules import next_alarm
from wsnmerge.simulation.apps.alarms import Watching
from wsnmerge.simulation.apps.collect import Observer
from wsnmerge.simulation.measures.detection import Alarm
from wsnmerge.strategies.detection.reports import NO_LABEL, Reporting


class SinkAlarms(Watching, Observer):
    place = "sink"

    def __init__(self, reporting: Reporting, *common: Any) -> None:
        super().__init__(*common)
        self.reporting = reporting
        self._arrivals: list[tuple[Taken, Floats, float]] = []
        """The readings as taken and as decoded, and when they came."""

    def begin_round(self) -> None:
        senses, start = self.senses, self.clock.time(0)
        self.reporting.begin_round()
        for host in self.hosts:
            if host.up:
                own, due = senses.taken[senses.taken_by(host.number)], senses.due[senses.due_at(host.number)]
                fresh = Rows(own.x, np.where(np.isin(own.serial, due.serial), own.y, NO_LABEL))
                self.reporting.take(host.number, fresh, due.rows[due.at < start])

    def arrived(self, message: Message) -> None:
        round_ = message.born.round
        if (report := self.reporting.read(message.payload, round_)) and len(report.x):
            taken = self.senses.taken_in(round_)
            own = taken[taken.of(report.node).start + report.places]
            self._arrivals.append((own, report.x, self.clock.time() + self.clock.period))

    def end_round(self) -> None:
        super().end_round()
        start = self.clock.time(0)
        arrivals = [
            each for each in self._arrivals if self.hosts[each[0].node[0]].up or each[0].at[0] < start
        ]
        self._arrivals = []
        # The model is still that of the round before, so it has not seen these readings' labels.
        predictor = next(iter(self.exchange.predictors()), None)
        if predictor is None or not arrivals:
            return
        share, positive = self.decide(predictor, np.concatenate([x for _, x, _ in arrivals]))
        self.first_classified = min(self.first_classified, *(own.at[0] for own, _, _ in arrivals))
        borders = np.cumsum([len(own) for own, _, _ in arrivals])[:-1]
        for (own, _, time), shares, positives in zip(
            arrivals, np.split(share, borders), np.split(positive, borders), strict=True
        ):
            self.detection.add_shares(own, np.ascontiguousarray(shares))
            self._raise(own, positives, time)

    def _raise(self, own: Taken, positive: Bools, now: float) -> None:
        """The hold-off runs in the time of the readings, since those of a round all come at once."""
        node, first, rules = int(own.node[0]), 0, self.rules
        watch = self.watches[node]
        while True:
            index, watch.streak = next_alarm(
                positive[first:], own.at[first:], watch.streak, watch.free_at, rules.confirm
            )
            if (first := first + index + 1) > len(own):
                return
            taken = float(own.at[first - 1])
            self.detection.add(Alarm(node, int(own.event[first - 1]), taken, now, now))
            watch.free_at = taken + rules.hold_off

    def receive(self, node: int, sender: int, message: Message) -> None:
        """No alarm travels: they are raised where they are needed."""
