"""RPL (RFC 6550), after Contiki-NG's RPL Lite: nodes find their own routes, from what they hear and from
how their frames fare."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import simpy
from pydantic import Field, PositiveInt

from wsnmerge.kinds import OrNone
from wsnmerge.network.environment import Environment, Story
from wsnmerge.network.events import Rerouted, Restarted, Stopped
from wsnmerge.network.mac.base import LinkLayer
from wsnmerge.network.messages import BROADCAST, ROUTING, Message
from wsnmerge.network.routing.base import Router, RoutingProtocol
from wsnmerge.network.routing.mrhof import ROOT_RANK, Mrhof, Neighbour
from wsnmerge.network.topology import NO_PARENT, RoutingTree, Topology
from wsnmerge.seeds import random_draws
from wsnmerge.units import Seconds

# A solicitation asks for routes, an information object offers one, and an advertisement tells the sink.
DIS, DIO, DAO, DAO_ACK = range(4)
SIZES = {DIS: 8, DIO: 76, DAO: 50, DAO_ACK: 16}
"""An acknowledgement also has 4 B for each relay on its way down."""
RANK_UNIT, INFINITE_RANK = 128, 0xFFFF
SIGNIFICANT_CHANGE = 4.0
SOLICIT_EVERY, URGENT_PROBE, LEAVE_AFTER = 30.0, 4.0, 300.0
DAO_DELAY, DAO_TIMEOUT, DAO_ATTEMPTS = 4.0, 5.0, 5
REFRESH_JITTER = 30 / 1710

Often = Annotated[Seconds, Field(ge=1)]


class Rpl(RoutingProtocol, kind="rpl"):
    """The routing protocol of 6LoWPAN networks. Nodes announce their distance from a sink, estimate their
    links from their own traffic, and pay for all of it."""

    interval: Annotated[Seconds, Field(ge=0.008)] = 4.096
    """The shortest interval between two announcements of a node, to which it returns after a change."""
    doublings: Annotated[int, Field(ge=0, le=30)] = 8
    """How often the interval doubles while nothing changes."""
    redundancy: Annotated[PositiveInt | None, OrNone] = None
    """A node skips an announcement if it has heard so many in the interval; `none` is never."""
    hysteresis: Annotated[float, Field(ge=0)] = 1.5
    """The expected transmissions that another parent must save for a node to change at once."""
    probing: Annotated[Often | None, OrNone] = 90.0
    """The mean time after which a node tries a link that it has hardly used, if it has one."""
    refresh: Annotated[Often | None, OrNone] = 1710.0
    """The mean time after which a node tells the sink its parent again."""
    warm_up: Annotated[Seconds, Field(le=86_400)] = 600.0
    """How long the network has to form before the first round."""

    def start(self, mac: LinkLayer, topology: Topology, keep: float) -> Router:
        mac.require_reachable("RPL needs nodes that can be reached at any time.", "network.routing")
        return _RplRouter(self, mac, topology, keep)


@dataclass(slots=True, eq=False)
class Trickle:
    """RFC 6206's timer: speak often after a change, and ever more rarely while nothing happens."""

    env: Environment
    random: Callable[[], float]
    speak: Callable[[], object]
    shortest: float
    longest: float
    redundancy: float
    """It stays silent in an interval in which it has heard so many others say the same."""
    heard: int = 0
    _interval: float = 0.0
    _process: simpy.Process | None = None

    def reset(self) -> None:
        """Start, or return to the shortest interval."""
        if self._interval != self.shortest:
            self.stop()
            self._interval, self._process = self.shortest, self.env.start(self._run())

    def stop(self) -> None:
        self.env.stop(self._process)
        self._interval, self._process = 0.0, None

    def _run(self) -> Story:
        while True:
            self.heard, interval = 0, self._interval
            delay = interval * (1 + self.random()) / 2
            yield self.env.timeout(delay)
            if self.heard < self.redundancy:
                self.speak()
            yield self.env.timeout(interval - delay)
            self._interval = min(2 * interval, self.longest)


class _Node:
    """One node from a boot until it goes down."""

    def __init__(self, number: int, dag: "_RplRouter") -> None:
        self.number, self.dag, self.env, self.random = number, dag, dag.env, dag.random
        settings = self.settings = dag.settings
        self.mrhof = Mrhof(settings.hysteresis, probes=settings.probing is not None)
        self.is_root = self.is_reachable = number >= dag.nodes
        """A node offers routes only once the sink has acknowledged its own."""
        redundancy = math.inf if self.is_root or not settings.redundancy else settings.redundancy
        longest = settings.interval * 2**settings.doublings
        self.trickle = Trickle(self.env, self.random, self._announce, settings.interval, longest, redundancy)
        self.announced = math.inf
        """The rank in its last broadcast."""
        self.untried = NO_PARENT
        """The neighbour that would be the best parent, but whose link is stale."""
        self.acknowledged = self.env.event()
        self.chores: dict[str, simpy.Process] = {}
        if self.is_root:
            self.mrhof.rank = ROOT_RANK
            self.trickle.reset()
        else:
            self._begin("solicit", self._solicit())
            self._begin("probe", self._probe())

    def stop(self) -> None:
        self.trickle.stop()
        for chore in self.chores.values():
            self.env.stop(chore)

    def receive(self, sender: int, message: Message) -> None:
        kind, count = message.payload[:2]
        numbers = struct.unpack_from(f"<{count}I", message.payload, 2)
        if kind == DIS and self.is_reachable:
            self.trickle.reset()
        elif kind == DIO and not self.is_root:
            rank = math.inf if numbers[0] == INFINITE_RANK else numbers[0] / RANK_UNIT
            self.trickle.heard += rank < math.inf
            self.mrhof.neighbours.setdefault(sender, Neighbour()).rank = rank
            self._choose()
        elif kind == DAO and self.is_root:
            self._acknowledge(*numbers)
        elif kind == DAO and (parent := self.mrhof.parent) != NO_PARENT:
            if numbers[0] == self.number:  # Its own advertisement has come round a loop.
                self.mrhof.neighbours[parent].rank = math.inf
                self._choose()
            elif message.hops < self.dag.nodes:
                self._send(parent, DAO, *numbers, hops=message.hops + 1)
        elif kind == DAO_ACK and numbers:
            self._send(numbers[0], DAO_ACK, *numbers[1:])
        elif kind == DAO_ACK and not self.acknowledged.triggered:
            self.acknowledged.succeed()

    def sent(self, peer: int, acknowledged: bool, attempts: float) -> None:
        """The MAC is done with a message for a neighbour."""
        if peer in self.mrhof.neighbours:
            self.mrhof.neighbours[peer].sample(acknowledged, attempts, self.env.now)
            if peer == self.untried:
                self.untried = NO_PARENT
            self._choose()

    def _solicit(self) -> Story:
        leaves = self.env.now + LEAVE_AFTER
        while True:
            yield self._about(SOLICIT_EVERY)
            if self.mrhof.parent != NO_PARENT:
                return
            self.mrhof.lowest_rank = math.inf  # Its former children have been told by now.
            if self.env.now >= leaves:  # Or a link that once failed would be shunned for hours.
                self.mrhof.neighbours.clear()
                leaves = self.env.now + LEAVE_AFTER
            self._send(BROADCAST, DIS)

    def _probe(self) -> Story:
        while self.settings.probing:
            if self.untried == NO_PARENT:
                yield self._about(self.settings.probing)
            else:
                yield self.env.timeout(URGENT_PROBE * self.random())
            target, self.untried = self.untried, NO_PARENT
            if target == NO_PARENT:
                target = self.mrhof.to_probe(self.env.now, oldest=self.random() < 1 / 3)
            if target != NO_PARENT:
                self._offer(target)

    def _advertise(self) -> Story:
        """Tell the sink the parent, and again before it forgets. If it never answers, start afresh."""
        yield self._about(DAO_DELAY)
        while True:
            self.acknowledged = self.env.event()
            for _ in range(DAO_ATTEMPTS):
                self._send(self.mrhof.parent, DAO, self.number, self.mrhof.parent)
                yield self.acknowledged | self._about(DAO_TIMEOUT)
                if self.acknowledged.triggered:
                    break
            else:
                self.mrhof.neighbours.clear()
                self._choose()
                return
            if not self.is_reachable:
                self.is_reachable = True
                self.trickle.reset()
            if not self.settings.refresh:
                return
            yield self.env.timeout(self.settings.refresh * (1 + REFRESH_JITTER * (2 * self.random() - 1)))

    def _acknowledge(self, node: int, parent: int) -> None:
        """The answer carries its way down, as far as the nodes' advertisements have shown that."""
        parents, way = self.dag.parents, [node]
        parents[node] = parent
        while parents.get(way[-1]) in parents and len(way) <= min(len(parents), 255):
            way.append(parents[way[-1]])
        if parents[way[-1]] == self.number:
            self._send(way.pop(), DAO_ACK, *reversed(way))

    def _choose(self) -> None:
        mrhof, before = self.mrhof, self.mrhof.parent
        untried = mrhof.choose(self.env.now)
        if untried != NO_PARENT and self.untried == NO_PARENT:
            self._begin("probe", self._probe())
        self.untried = untried
        if self.is_reachable and SIGNIFICANT_CHANGE < abs(mrhof.rank - self.announced) < math.inf:
            self.announced = mrhof.rank
            self.trickle.reset()
        if mrhof.parent == before:
            return
        self.dag.events.emit(Rerouted(self.number, mrhof.parent))
        if mrhof.parent == NO_PARENT:
            self.is_reachable = False
            self.trickle.reset()  # So that its children hear of it.
            self.env.stop(self.chores["advertise"])
            self._begin("solicit", self._solicit())
            return
        if before == NO_PARENT:
            self.trickle.stop()
        self._begin("advertise", self._advertise())

    def _begin(self, name: str, chore: Story) -> None:
        self.env.stop(self.chores.get(name))
        self.chores[name] = self.env.start(chore)

    def _about(self, seconds: float) -> simpy.Event:
        return self.env.timeout(seconds * (0.5 + self.random()))

    def _announce(self) -> None:
        self.announced = self.mrhof.rank
        self._offer(BROADCAST)

    def _offer(self, to: int) -> None:
        self._send(to, DIO, round(min(self.mrhof.rank * RANK_UNIT, INFINITE_RANK)))

    def _send(self, to: int, kind: int, *numbers: int, hops: int = 0) -> None:
        """Zeros stand for the fields that are not modelled."""
        size = SIZES[kind] + (4 * len(numbers) if kind == DAO_ACK else 0)
        payload = struct.pack(f"<BB{len(numbers)}I", kind, len(numbers), *numbers).ljust(size, b"\0")
        self.dag.messages += 1
        self.dag.mac.send(self.number, to, Message(self.number, payload, ROUTING, hops=hops))


class _RplRouter(Router):
    def __init__(self, settings: Rpl, mac: LinkLayer, topology: Topology, keep: float) -> None:
        super().__init__(mac, topology, keep)
        self.settings, self.random = settings, random_draws(mac.seed, "rpl")
        self.parents: dict[int, int] = {}
        """What the server behind the sinks has been told."""
        self.running: dict[int, _Node] = {}
        # Only to tell the user who cannot reach a sink at all. No node learns from it.
        self._tree = RoutingTree(topology.cheapest_paths(topology.usable().etx, np.array(mac.up)), mac.nodes)
        self._is_stale = False
        self.messages = self.changes = self.loops = self.orphans = self.node_rounds = 0

    @property
    def tree(self) -> RoutingTree:
        if self._is_stale:
            parents = np.array([self.next_hop(node) for node in range(len(self.up))])
            tree, self._is_stale = RoutingTree(parents, self.nodes), False
            if tree.parents != self._tree.parents:
                self._tree = tree
        return self._tree

    def set_up(self) -> None:
        self.traffic.receivers[ROUTING], self.mac.feedback = self._receive, self._sent
        self.events.on(Stopped, self._stop)
        self.events.on(Restarted, lambda restarted: self._boot(restarted.node))
        self.events.on(Rerouted, self._count)
        self._is_stale = True
        for node in range(len(self.up)):
            self._boot(node)
        self.mac.clock.warm_up(self.settings.warm_up)
        self.mac.end_round()
        self.mac.reset_times()
        self.messages = self.changes = self.loops = 0

    def begin_round(self) -> None:
        running = sum(self.up[: self.nodes])
        self.node_rounds += running
        self.orphans += running - len(self.tree.order)

    def next_hop(self, node: int) -> int:
        return self.running[node].mrhof.parent if node in self.running else NO_PARENT

    def is_settled(self) -> bool:
        return False

    def summary(self) -> dict[str, float | int | None]:
        return {
            "routing_messages": self.messages,
            "parent_changes": self.changes,
            "routing_loops": self.loops,
            "without_route": self.orphans / self.node_rounds if self.node_rounds else None,
        }

    def _boot(self, node: int) -> None:
        self.running[node] = _Node(node, self)

    def _stop(self, stopped: Stopped) -> None:
        self.running.pop(stopped.node).stop()
        self._is_stale = True

    def _receive(self, node: int, sender: int, message: Message) -> None:
        if node in self.running:
            self.running[node].receive(sender, message)

    def _sent(self, node: int, peer: int, acknowledged: bool, attempts: float) -> None:
        if node in self.running:
            self.running[node].sent(peer, acknowledged, attempts)

    def _count(self, rerouted: Rerouted) -> None:
        node, way = rerouted.parent, set()
        while node != NO_PARENT and node not in way:
            way.add(node)
            node = self.next_hop(node)
        self.loops += rerouted.node in way
        self.changes += 1
        self._is_stale = True
