"""Alarms that nodes raise on their own readings, and relay to a sink ahead of other traffic.

A node's whole round is classified in one call, and a timer is set for its next alarm alone. So the work
of the simulation grows with the alarms, and not with the readings.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.kinds import optional_method
from wsnmerge.network.clock import Timer
from wsnmerge.network.messages import ALARM, Message
from wsnmerge.network.network import Network
from wsnmerge.rows import Schema
from wsnmerge.simulation.alarm_rules import AlarmRules, next_alarm
from wsnmerge.simulation.apps.base import App
from wsnmerge.simulation.host import Host
from wsnmerge.simulation.measures.detection import Alarm, Detection
from wsnmerge.simulation.senses import Senses
from wsnmerge.strategies.base import Detector, Exchange, Predictor
from wsnmerge.strategies.detection.costs import linear_work
from wsnmerge.strategies.learning_base import LearningStrategy
from wsnmerge.work import Work


@dataclass(slots=True)
class Watch:
    """How one node's readings stand with the alarm rules."""

    streak: int = 0
    """The positive readings in a row so far."""
    free_at: float = -math.inf
    """When its hold-off ends."""


@dataclass(slots=True)
class _Stretch:
    """The readings that a node classifies with one model, as places in the round's `Taken`."""

    work: Work
    """For one reading."""
    first: int
    next: int
    """The first that its `Watch` has not counted."""
    stop: int
    timer: Timer | None = None
    alarm_at: int = 0
    """The reading that the timer is for."""


class Watching(App):
    """What alarms at the nodes and at the sink have in common."""

    port = ALARM
    totals = ("computing",)
    place: ClassVar[str]

    def __init__(
        self,
        network: Network,
        hosts: Sequence[Host],
        exchange: Exchange,
        senses: Senses,
        rules: AlarmRules,
        schema: Schema,
    ) -> None:
        super().__init__(network, hosts)
        self.exchange, self.senses, self.rules, self.schema = exchange, senses, rules, schema
        self.detection = Detection(senses.recording, rules, network.field.names)
        self.watches = [Watch() for _ in hosts]
        self.first_classified = math.inf
        """When the first reading that any model saw was taken."""
        self.computing = 0.0
        """The joules that classifying took."""

    def end_round(self) -> None:
        """Before the sink absorbs the round's messages."""
        self.detection.add_round(self.clock.round)

    def decide(self, predictor: Predictor, x: Floats) -> tuple[Floats, Bools]:
        """The positive class's share, and whether that is an alarm. No answer is none."""
        shares, threshold = predictor(x), self.exchange.threshold
        share = shares[:, self.schema.positive]
        if threshold is not None:
            return share, share >= threshold
        return share, (shares.argmax(axis=1) == self.schema.positive) & ~np.isnan(share)

    def summary(self) -> dict[str, Any]:
        detection = "rule" if getattr(self.exchange, "is_fixed", False) else self.place
        energy = self.computing + self.mac.alarm_joules
        return self.detection.summary() | {"alarm_energy_j": energy, "detection": detection}

    def notes(self) -> list[str]:
        settings, found = getattr(self.exchange, "settings", None), self.detection.summary()
        notes = self.detection.notes(self.first_classified, getattr(settings, "false_alarms_per_week", None))
        # `fedavg` trains on from its last weights.
        forgets = (
            isinstance(settings, LearningStrategy) and not settings.history and settings.kind != "fedavg"
        )
        if forgets and 2 * (found["events_detected"] or 0) < (found["events"] or 0):
            notes.append(
                "Without a `history`, a model knows only the last round's readings, so one quiet round makes "
                "it forget what an event looks like. Write `history: stream` before you compare it."
            )
        return notes


class NodeAlarms(Watching):
    place = "node"

    def __init__(self, *common: Any) -> None:
        super().__init__(*common)
        self._stretches: dict[int, _Stretch] = {}
        self._plain_work = linear_work(len(self.schema.ranges), len(self.schema.classes))

    def begin_round(self) -> None:
        count, self._detector = len(self.senses.taken), optional_method(self.exchange, Exchange.detector)
        self._share, self._positive = np.full(count, np.nan), np.zeros(count, bool)
        self._offsets = self.senses.taken.at - self.clock.time(0)
        self._answers: dict[int, tuple[Predictor, tuple[Floats, Bools] | None]] = {}
        for host in self.hosts:
            if host.up:
                self._start(host.number, self.senses.taken_by(host.number).start)

    def renew(self, node: int) -> None:
        """A node has a new model, for the readings that are still to come."""
        self._start(node, self._stop(node))

    def reset(self, node: int) -> None:
        if node in self._stretches:
            self._stop(node)
        self.watches[node] = Watch()

    def end_round(self) -> None:
        super().end_round()
        for node in list(self._stretches):
            self._stop(node)
        self.detection.add_shares(self.senses.taken, self._share)

    def receive(self, node: int, sender: int, message: Message) -> None:
        if node < len(self.hosts):
            self.network.send_up(node, message)
            return
        self.traffic.deliver(node, message)
        message.tag.arrived = min(self.clock.time(), message.tag.arrived)  # NaN, if this is the first.

    def _start(self, node: int, first: int) -> None:
        own = slice(first, self.senses.taken_by(node).stop)
        if own.start == own.stop or not self.hosts[node].up:
            return
        if (detector := self._detector(node)) is None:
            self.watches[node].streak = 0
            return
        self._share[own], self._positive[own] = self._answer(detector, own)
        work = detector.work if isinstance(detector, Detector) else self._plain_work
        self._stretches[node] = _Stretch(work, first, first, own.stop)
        self._look_ahead(node)

    def _answer(self, detector: Predictor, own: slice) -> tuple[Floats, Bools]:
        """A model that a second node holds too is asked about the whole field, once."""
        x = self.senses.taken.x
        if id(detector) not in self._answers:
            self._answers[id(detector)] = detector, None  # Kept, so that no other takes its id.
            return self.decide(detector, x[own])
        share, positive = self._answers[id(detector)][1] or self.decide(detector, x)
        self._answers[id(detector)] = detector, (share, positive)
        return share[own], positive[own]

    def _scan(self, node: int, stretch: _Stretch, stop: int) -> tuple[int, int]:
        own, watch = slice(stretch.next, stop), self.watches[node]
        at = self.senses.taken.at[own]
        index, streak = next_alarm(self._positive[own], at, watch.streak, watch.free_at, self.rules.confirm)
        return stretch.next + index, streak

    def _look_ahead(self, node: int) -> None:
        stretch = self._stretches[node]
        stretch.alarm_at, streak = self._scan(node, stretch, stretch.stop)
        if stretch.alarm_at < stretch.stop:
            delay = max(float(self._offsets[stretch.alarm_at]) - self.clock.now, 0.0)
            stretch.timer = self.clock.timer(delay, self._raise, (node, streak))

    def _raise(self, value: tuple[int, int]) -> None:
        node, streak = value
        stretch, taken = self._stretches[node], self.senses.taken
        time = float(taken.at[stretch.alarm_at])
        alarm = Alarm(node, int(taken.event[stretch.alarm_at]), time, time)
        self.detection.add(alarm)
        self.traffic.log("alarm", node)
        self.watches[node] = Watch(streak, alarm.raised + self.rules.hold_off)
        # Classifying a reading interrupts whatever else the processor does.
        self.clock.after(self.hosts[node].seconds(stretch.work), self._send, alarm)
        stretch.next = stretch.alarm_at + 1
        self._look_ahead(node)

    def _send(self, alarm: Alarm) -> None:
        if self.hosts[alarm.node].up:
            message = Message(alarm.node, bytes(self.rules.size), ALARM, alarm, self.clock.instant())
            self.traffic.create(message)
            self.network.send_up(alarm.node, message)

    def _stop(self, node: int) -> int:
        """Pay for the readings that a node has classified so far. Returns the first of the others."""
        own = self.senses.taken_by(node)
        reached = own.start + int(self._offsets[own].searchsorted(self.clock.now))
        if (stretch := self._stretches.pop(node, None)) is None:
            return int(reached)
        if stretch.timer:
            stretch.timer.cancel()
        reached = min(max(reached, stretch.next), stretch.alarm_at)
        self.watches[node].streak = self._scan(node, stretch, reached)[1]
        self._share[reached : stretch.stop] = np.nan
        each, count, ledger = stretch.work, reached - stretch.first, self.network.ledger
        if count and self.first_classified >= self.clock.time(0):
            self.first_classified = min(self.first_classified, self.senses.taken.at[stretch.first])
        before = ledger.left[node]
        self.hosts[node].charge(
            Work(count * each.operations, each.peak_bytes, 0, count * each.real_operations)
        )
        self.computing += max(before - ledger.left[node], 0.0)
        return int(reached)
