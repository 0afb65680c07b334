"""Watches one simulation, and keeps a bounded number of its rounds. It changes nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.recording import NO_EVENT
from wsnmerge.network.messages import COLLECT, DOWNLINK, ROUTING, Message, Receiver, Trace
from wsnmerge.network.routing.tree import RoutingTree
from wsnmerge.simulation.apps.alarms import Watching
from wsnmerge.simulation.apps.collect import Collect, Observer
from wsnmerge.spaces.space import Space
from wsnmerge.strategies.detection.reports import Reporting, inner_parts
from wsnmerge.strategies.detection.wrapper import Wrapper
from wsnmerge.strategies.merge import SpaceExchange


class Hop(NamedTuple):
    """A message has reached a neighbour."""

    time: float
    sender: int
    node: int
    port: int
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


class Recorder(Observer):
    """Of a long run it keeps some evenly spaced rounds, some with deaths or alarms, and the last."""

    def __init__(self, rounds: int, most: int) -> None:
        some = max(most // 3, 1)
        self._regular = _Spaced(rounds if rounds <= most else some)
        self._notable = {"empty": _Spaced(some), "alarm": _Spaced(some)}

    def attach(self, collect: Collect, alarms: Watching | None) -> None:
        self.collect, self.network, self._alarms = collect, collect.network, alarms
        network, traffic = self.network, self.network.traffic
        collect.observers.append(self)
        exchange: Any = collect.exchange
        self._reports = False
        while isinstance(exchange, Wrapper):
            self._reports |= isinstance(exchange, Reporting)
            exchange = exchange.inner
        self.source: SpaceExchange[Any] | None = exchange if isinstance(exchange, SpaceExchange) else None
        """The strategy's own exchange, if its messages are spaces."""
        traffic.trace = partial(self._traced, traffic.trace)
        self._numbers = {name: number for number, name in enumerate(traffic.names)}
        for port, receiver in enumerate(network.receivers):
            if port != ROUTING:
                network.receivers[port] = partial(self._received, receiver)
        if not network.clock.continuous:
            collect.downlink.on_heard.append(self._heard_at_once)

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
        return next(iter(inner_parts([message.payload])), None) if self._reports else message.payload

    def begin_round(self, round_: int) -> None:
        ledger = self.network.ledger
        self._scene = Scene(
            round_, ledger.remaining(), ledger.running(), ledger.empty.copy(), ledger.spent.sum(axis=0)
        )
        self._open = True
        self._alarms_seen = len(self._alarms.detection.alarms) if self._alarms else 0

    def end_round(self, accuracy: float) -> None:
        scene, network = self._scene, self.network
        scene.tree, scene.points = network.tree, network.links.points.copy()
        scene.energy_after, scene.accuracy = network.ledger.remaining(), accuracy
        scene.spent = network.ledger.spent.sum(axis=0) - scene.spent
        if self.source:
            scene.at_sink = self.source.newest, self.source.remembered
        if self._alarms:
            raised, start = self._alarms.detection.alarms, network.clock.time(0)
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

    def trained(self, node: int, own: Any) -> None:
        self._scene.parts[node].own = own

    def composed(self, message: Message, own: Any, received: Sequence[Message]) -> None:
        part = self._scene.parts[message.origin]
        part.own = own
        part.sent.append(message)
        if message.last:
            part.combined += received

    def absorbed(self, received: Sequence[Message]) -> None:
        self._scene.parts[self.network.count].combined += received

    def _received(self, receiver: Receiver, node: int, sender: int, message: Message) -> None:
        self._scene.events.append(
            Hop(self.network.clock.now, sender, node, message.port, len(message.payload))
        )
        if message.port == COLLECT:
            self._scene.parts[min(node, self.network.count)].heard.append(message)
        receiver(node, sender, message)

    def _heard_at_once(self, node: int) -> None:
        """Under `timing: rounds` the downlink is no message, and passes no receiver."""
        network, size = self.network, self.collect.downlink.size
        self._scene.events.append(Hop(network.clock.now, network.tree.parents[node], node, DOWNLINK, size))

    def _traced(self, further: Trace | None, event: dict[str, Any]) -> None:
        if further:
            further(event)
        if (
            self._open
            and event["event"] in ("lose", "empty", "crash", "recover")
            and event.get("port") != "routing"
        ):
            time = event["time_s"] - self.network.clock.time(0)
            self._scene.events.append(
                Mark(time, event["event"], self._numbers[event["node"]], event.get("cause", ""))
            )
