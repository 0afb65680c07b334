"""Alarms at work: who classifies which readings, and when."""

from bisect import bisect_right
from copy import copy
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import simpy

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.recording import Taken
from wsnmerge.network.environment import Story
from wsnmerge.network.events import Delivered
from wsnmerge.network.messages import ALARM, COLLECT, Message
from wsnmerge.rows import Rows
from wsnmerge.simulation.alarm_rules import AlarmState
from wsnmerge.simulation.apps.base import App, Context
from wsnmerge.simulation.events import AlarmRaised, Heard, Wave
from wsnmerge.simulation.measures.detection import Alarm, Detection
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.node import Node
from wsnmerge.simulation.senses import Senses
from wsnmerge.strategies.base import Detector, Predictor, answers
from wsnmerge.strategies.detection.detectors import linear_work
from wsnmerge.strategies.detection.reports import NO_LABEL, Reporting
from wsnmerge.work import Work


@dataclass(slots=True)
class _Segment:
    """The readings that a node classifies with one model, as places in the round's `Taken`."""

    work: Work
    """For one reading."""
    first: int
    stop: int
    alarms: list[int]
    """Those that raise one."""
    raised: int = 0
    """How many of them have done so."""
    process: simpy.Process | None = None


class Watching(App):
    """What alarms at the nodes and at the sink have in common."""

    place: ClassVar[str]
    senses: Senses

    def __init__(self, context: Context) -> None:
        super().__init__(context, ALARM)
        assert self.world.alarms and self.world.feed
        self.rules, self.schema = self.world.alarms, self.world.feed.schema
        self.detection = Detection(self.world.feed, self.rules, self.network, self.exchange)
        self.watches = [AlarmState(self.rules) for _ in self.hosts]

    def count_round(self, classified: Bools) -> None:
        taken = self.senses.taken
        self.detection.add_round(taken, self.senses.running(taken), classified, self.place == "sink")

    def decide(self, predictor: Predictor, x: Floats) -> tuple[Floats, Bools]:
        """The positive class's share, and whether that is an alarm. No answer is none."""
        shares, positive = predictor(x), self.schema.positive
        return shares[:, positive], answers(shares, positive, self.exchange.threshold) == positive

    def report(self, record: Record) -> None:
        self.detection.report(record)
        record.summary["alarm_energy_j"] = self.network.ledger.paid_for(ALARM).sum()
        record.summary["detection"] = "rule" if self.exchange.is_fixed else self.place


class NodeAlarms(Watching):
    """Nodes raise alarms on their own readings, and relay them to a sink ahead of other traffic.

    A node's whole round is classified in one call, and it then sleeps until its next alarm. So the work
    of the simulation grows with the alarms, and not with the readings.
    """

    place = "node"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._segments: dict[int, _Segment] = {}
        self._plain_work = linear_work(len(self.schema.ranges), len(self.schema.classes))
        self._round = 0
        self.events.on(Heard, self._renew)

    def begin_round(self) -> None:
        count, self._round = len(self.senses.taken), self.clock.round
        self._share = np.full(count, np.nan)
        self._classified, self._positive, self._confirmed = np.zeros((3, count), bool)
        self._silent = self.senses.silent(self.senses.taken)
        self._offsets = self.senses.taken.at - self.clock.start()
        self._answers: dict[int, tuple[Predictor, tuple[Floats, Bools] | None]] = {}
        for host in self.hosts:
            if host.up:
                self._start(host.number, self.senses.taken.of(host.number).start)

    def forget(self, node: int, time: float) -> None:
        super().forget(node, time)
        if node in self._segments:
            self._stop(node)
        self.watches[node] = AlarmState(self.rules)

    def end_round(self) -> None:
        for node in list(self._segments):
            self._stop(node)
        self._share[self._silent] = np.nan
        self.detection.add_shares(self.senses.taken, self._share, self._confirmed)
        self.count_round(self._classified)

    def receive(self, node: int, sender: int, message: Message) -> None:
        if node < len(self.hosts):
            self.network.send_up(node, message)
            return
        self.traffic.deliver(node, message)
        self.detection.arrives(message.tag, self.env.now)

    def _renew(self, heard: Heard) -> None:
        """A node has a new model, for the readings that are still to come."""
        if self._round == self.clock.round:
            self._start(heard.node, self._stop(heard.node))

    def _start(self, node: int, first: int) -> None:
        own = slice(first, self.senses.taken.of(node).stop)
        if own.start == own.stop or not self.hosts[node].up:
            return
        if (detector := self.exchange.detector(node)) is None:
            self.watches[node].streak = 0
            return
        self._share[own], self._positive[own] = self._answer(detector, own)
        self._positive[own] &= ~self._silent[own]
        self.detection.uses(node, detector, self.senses.taken.at[first])
        work = detector.work if isinstance(detector, Detector) else self._plain_work
        segment = self._segments[node] = _Segment(work, first, own.stop, [])
        if self._positive[own].any():
            _, raises = copy(self.watches[node]).take(self._positive[own], self.senses.taken.at[own])
            segment.alarms = (first + np.flatnonzero(raises)).tolist()
            segment.process = self.node(node).start(self._watch(self.node(node), segment))

    def _answer(self, detector: Predictor, own: slice) -> tuple[Floats, Bools]:
        """A model that a second node holds too is asked about the whole field, once."""
        x = self.senses.taken.x
        if id(detector) not in self._answers:
            self._answers[id(detector)] = detector, None  # Kept, so that no other takes its id.
            return self.decide(detector, x[own])
        share, positive = self._answers[id(detector)][1] or self.decide(detector, x)
        self._answers[id(detector)] = detector, (share, positive)
        return share[own], positive[own]

    def _watch(self, node: Node, segment: _Segment) -> Story:
        taken = self.senses.taken
        for index in segment.alarms:
            yield self.env.timeout(max(float(self._offsets[index]) - self.clock.into_round(), 0.0))
            time = float(taken.at[index])
            self.detection.add(alarm := Alarm(node.number, int(taken.event[index]), time, time))
            self.events.emit(AlarmRaised(node.number))
            segment.raised += 1
            node.start(self._send(node, alarm, segment.work))

    def _send(self, node: Node, alarm: Alarm, classifying: Work) -> Story:
        # Classifying a reading interrupts whatever else the processor does.
        yield self.env.timeout(node.host.seconds(classifying))
        yield node.send_up(bytes(self.rules.size), urgent=True, tag=alarm)

    def _stop(self, node: int) -> int:
        """Pay for the readings that a node has classified so far. Returns the first of the others."""
        own = self.senses.taken.of(node)
        reached = own.start + int(self._offsets[own].searchsorted(self.clock.into_round()))
        if (segment := self._segments.pop(node, None)) is None:
            return int(reached)
        self.env.stop(segment.process)
        # An alarm that is due at this very moment counts only if it has been raised.
        borders = [segment.first - 1, *segment.alarms, segment.stop]
        reached = min(max(reached, borders[segment.raised] + 1), borders[segment.raised + 1])
        done = slice(segment.first, reached)
        self._confirmed[done], _ = self.watches[node].take(self._positive[done], self.senses.taken.at[done])
        self._classified[done], self._share[reached : segment.stop] = True, np.nan
        each, count = segment.work, reached - segment.first
        work = Work(count * each.operations, each.peak_bytes, real_operations=count * each.real_operations)
        self.hosts[node].charge(work, ALARM)
        return int(reached)


class _Arrival(NamedTuple):
    taken: Taken
    decoded: Floats
    time: float
    node: int
    complete: float
    """When the time that its wave covers ends."""


class SinkAlarms(Watching):
    """The sink raises alarms on the readings that nodes report to it.

    A wave is simulated at the start of the time that it covers, but its readings are complete only at the
    end. So a report counts as arriving that much later, and only if its node has lasted that long.
    """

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

    def forget(self, node: int, time: float) -> None:
        super().forget(node, time)
        self._went_down[node] = time

    def _hand_over(self, wave: Wave) -> None:
        assert wave.batch
        (taken, due), end = wave.batch, self.env.now + self._length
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
            time = max(self.env.now, end) if message.kept else self.env.now + self._length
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
