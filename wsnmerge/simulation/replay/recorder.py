"""Watches one simulation, and keeps a bounded number of its rounds. It changes nothing."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.recording import NO_EVENT
from wsnmerge.network.events import Arrived, Lost, Restarted, Stopped
from wsnmerge.network.messages import COLLECT, ROUTING, Message
from wsnmerge.network.routing.tree import RoutingTree
from wsnmerge.simulation.events import Absorbed, Combined, RoundBegan, RoundEnded, Trained
from wsnmerge.simulation.run import Simulation
from wsnmerge.spaces.space import Space
from wsnmerge.strategies.detection.reports import Reporting
from wsnmerge.strategies.detection.wrapper import Wrapper
from wsnmerge.strategies.merge.exchange import SpaceExchange


class Hop(NamedTuple):
    """A message has reached a neighbour."""

    time: float
    sender: int
    node: int
    port: str
    size: int


class Mark(NamedTuple):
    """Anything else that happens at a node."""

    time: float
    kind: str
    node: int
    detail: str = ""


@dataclass
class Part:
    """What one node, or the server behind the sinks, did in a round's wave."""

    own: Any = None
    heard: list[Message] = field(default_factory=list)
    combined: list[Message] = field(default_factory=list)
    sent: list[Message] = field(default_factory=list)


@dataclass
class Scene:
    """One round."""

    number: int
    energy_before: Floats
    running_before: Bools
    empty_before: Bools
    spent: Floats
    events: list[Hop | Mark] = field(default_factory=list)
    parts: defaultdict[int, Part] = field(default_factory=lambda: defaultdict(Part))
    tree: RoutingTree = field(init=False)
    points: Floats = field(init=False)
    energy_after: Floats = field(init=False)
    accuracy: float = field(init=False)
    at_sink: tuple[Space | None, Space | None] = (None, None)
    """The sink's merge of this round alone, and its model if that holds earlier rounds too."""


class _Spaced:
    """At most `most` of the scenes that it is given: the first, and others at equal intervals."""

    def __init__(self, most: int) -> None:
        self.most, self.seen, self.stride = most, 0, 1
        self.kept: list[Scene] = []

    def add(self, scene: Scene) -> None:
        if self.seen % self.stride == 0:
            self.kept.append(scene)
        if len(self.kept) > self.most:
            self.kept, self.stride = self.kept[::2], 2 * self.stride
        self.seen += 1


class Recorder:
    """Of a long run it keeps some evenly spaced rounds, some with deaths or alarms, and the last."""

    def __init__(self, rounds: int, most: int) -> None:
        some = max(most // 3, 1)
        self._regular = _Spaced(rounds if rounds <= most else some)
        self._notable = {"empty": _Spaced(some), "alarm": _Spaced(some)}

    def attach(self, simulation: Simulation) -> None:
        self.collect, self.network, self._alarms = simulation.collect, simulation.network, simulation.alarms
        self._exchange = wrapper = simulation.exchange
        exchange, self._reports = wrapper.unwrapped, False
        while isinstance(wrapper, Wrapper):
            self._reports |= isinstance(wrapper, Reporting)
            wrapper = wrapper.inner
        self.source: SpaceExchange[Any] | None = exchange if isinstance(exchange, SpaceExchange) else None
        """The strategy's own exchange, if its messages are spaces."""
        self._open = False
        on = self.network.events.on
        on(RoundBegan, self._begin_round)
        on(Trained, self._trained)
        on(Combined, self._combined)
        on(Arrived, self._arrived)
        on(Lost, self._lost)
        on(Stopped, lambda event: self._mark(event.cause, event.node, time=event.time))
        on(Restarted, lambda event: self._mark("recover", event.node))
        on(Absorbed, lambda event: self._scene.parts[self.network.count].combined.extend(event.received))
        on(RoundEnded, self._end_round)

    @property
    def scenes(self) -> list[Scene]:
        kept = [scene for spaced in (self._regular, *self._notable.values()) for scene in spaced.kept]
        by_number = {scene.number: scene for scene in (*kept, self._scene)}
        return [by_number[number] for number in sorted(by_number)]

    def own_in(self, part: Part) -> Any:
        """The contribution without any readings that go with it for the sink's alarms."""
        return part.own[0] if self._reports and part.own else part.own

    def payload_in(self, message: Message) -> bytes | None:
        """What `source` wrote of a message; None for one that only reports readings."""
        return self._exchange.unwrapped_payload(message.payload)

    def _begin_round(self, began: RoundBegan) -> None:
        ledger = self.network.ledger
        self._scene = Scene(
            began.round,
            ledger.remaining(),
            np.array(ledger.up),
            ledger.empty.copy(),
            ledger.spent.sum(axis=0),
        )
        self._open = True
        self._alarms_seen = len(self._alarms.detection.alarms) if self._alarms else 0

    def _end_round(self, ended: RoundEnded) -> None:
        scene, network = self._scene, self.network
        scene.tree, scene.points = self.collect.wave.tree, network.links.points.copy()
        scene.energy_after, scene.accuracy = network.ledger.remaining(), ended.accuracy
        scene.spent = network.ledger.spent.sum(axis=0) - scene.spent
        if self.source:
            scene.at_sink = self.source.newest, self.source.remembered
        if self._alarms:
            raised, start = self._alarms.detection.alarms, network.clock.start()
            for alarm in raised[self._alarms_seen :]:
                kind = "false alarm" if alarm.event == NO_EVENT else "alarm"
                time = min(alarm.raised - start, network.clock.period)
                scene.events.append(Mark(time, kind, alarm.node, self._alarms.place))
        self._regular.add(scene)
        for kind in self._notable.keys() & {
            event.kind.split()[-1] for event in scene.events if isinstance(event, Mark)
        }:
            self._notable[kind].add(scene)
        self._open = False

    def _trained(self, event: Trained) -> None:
        self._scene.parts[event.node].own = event.own

    def _combined(self, event: Combined) -> None:
        part = self._scene.parts[event.message.origin]
        part.own = event.own
        part.sent.append(event.message)
        if event.message.last:
            part.combined += event.received

    def _arrived(self, event: Arrived) -> None:
        network, (node, sender, message) = self.network, event
        if message.port != ROUTING:
            port = network.traffic.ports[message.port]
            self._scene.events.append(
                Hop(network.clock.into_round(), sender, node, port, len(message.payload))
            )
        if message.port == COLLECT:
            self._scene.parts[min(node, network.count)].heard.append(message)

    def _lost(self, event: Lost) -> None:
        if event.message.port != ROUTING:
            self._mark("lose", event.node, event.cause)

    def _mark(self, kind: str, node: int, detail: str = "", time: float | None = None) -> None:
        if self._open:
            start = (self._scene.number - 1) * self.network.clock.period
            when = self.network.env.now if time is None else time
            self._scene.events.append(Mark(max(when - start, 0.0), kind, node, detail))
