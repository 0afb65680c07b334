"""Watches one simulation, and keeps a bounded number of its rounds. It changes nothing."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.data.recording import NO_EVENT
from wsnmerge.network.events import Arrived, Lost, Restarted, Stopped
from wsnmerge.network.messages import COLLECT, ROUTING, Message
from wsnmerge.network.routing.tree import RoutingTree
from wsnmerge.simulation.events import Absorbed, Combined, RoundBegan, RoundEnded, Trained
from wsnmerge.simulation.run import Simulation
from wsnmerge.spaces.space import Space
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
    down: dict[int, str]
    """The nodes and sinks that do not run as it begins, with the cause."""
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

    def __init__(self, simulation: Simulation, most: int) -> None:
        some, rounds = max(most // 3, 1), simulation.world.rounds
        self._regular = _Spaced(rounds if rounds <= most else some)
        self._with_deaths, self._with_alarms = _Spaced(some), _Spaced(some)
        self.collect, self.network, self._alarms = simulation.collect, simulation.network, simulation.alarms
        exchange = simulation.exchange.unwrapped
        self.source: SpaceExchange[Any] | None = exchange if isinstance(exchange, SpaceExchange) else None
        """The strategy's own exchange, if its messages are spaces."""
        self._open = False
        on = self.network.events.on
        on(RoundBegan, self._begin_round)
        on(Trained, lambda event: self._keep_own(event.node, event.own))
        on(Combined, self._combined)
        on(Arrived, self._arrived)
        on(Lost, self._lost)
        on(Stopped, lambda event: self._mark(event.cause, event.node, time=event.time))
        on(Restarted, lambda event: self._mark("recover", event.node))
        on(Absorbed, lambda event: self._scene.parts[self.network.count].combined.extend(event.received))
        on(RoundEnded, self._end_round)

    @property
    def scenes(self) -> list[Scene]:
        kept = *self._regular.kept, *self._with_deaths.kept, *self._with_alarms.kept, self._scene
        by_number = {scene.number: scene for scene in kept}
        return [by_number[number] for number in sorted(by_number)]

    def _begin_round(self, began: RoundBegan) -> None:
        ledger = self.network.ledger
        empty = set(np.flatnonzero(ledger.empty).tolist())
        down = {node: "empty" if node in empty else "crash" for node, up in enumerate(ledger.up) if not up}
        self._scene = Scene(began.round, ledger.remaining(), down, ledger.spent.sum(axis=0))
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
        marks = {event.kind for event in scene.events if isinstance(event, Mark)}
        if "empty" in marks:
            self._with_deaths.add(scene)
        if marks & {"alarm", "false alarm"}:
            self._with_alarms.add(scene)
        self._open = False

    def _keep_own(self, node: int, own: Any) -> None:
        """Without any readings that go with it for the sink's alarms."""
        reports = self._alarms and self._alarms.place == "sink"
        self._scene.parts[node].own = own[0] if reports and own else own

    def _combined(self, event: Combined) -> None:
        self._keep_own(event.message.origin, event.own)
        part = self._scene.parts[event.message.origin]
        part.sent.append(event.message)
        if event.message.last:
            part.combined += event.received

    def _arrived(self, event: Arrived) -> None:
        network, (node, sender, message) = self.network, event
        if message.port != ROUTING:
            time, port = network.clock.into_round(), network.traffic.ports[message.port]
            self._scene.events.append(Hop(time, sender, node, port, len(message.payload)))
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
