"""RPL (RFC 6550): nodes find their own routes, from what they hear and from how their frames fare."""

import math
import struct
from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from wsnmerge.errors import InputError
from wsnmerge.kinds import OrNone
from wsnmerge.network.mac.base import LinkLayer, Medium
from wsnmerge.network.messages import BROADCAST, ROUTING, Message
from wsnmerge.network.routing.base import Router, Routing
from wsnmerge.network.routing.central import Etx
from wsnmerge.network.routing.mrhof import ROOT_RANK, Choice, Neighbour
from wsnmerge.network.routing.tree import NO_PARENT, RoutingTree
from wsnmerge.network.routing.trickle import Trickle
from wsnmerge.seeds import random_draws
from wsnmerge.units import Seconds

# A solicitation asks for routes, an information object offers one, and an advertisement tells the sink.
DIS, DIO, DAO = range(3)
SIZES = {DIS: 8, DIO: 76, DAO: 50}
RANK_UNIT, INFINITE_RANK = 128, 0xFFFF
SOLICIT_EVERY = 30.0
DAO_DELAY = 4.0
_HEAD = struct.Struct("<BI")
"""The kind, and a rank or a node's number. Zeros stand for the other fields."""

Often = Annotated[Seconds, Field(ge=1)]


class Rpl(Routing, kind="rpl"):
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
    """The mean time between two frames that a node sends only to try a link."""
    refresh: Annotated[Often | None, OrNone] = 900.0
    """The mean time after which a node tells the sink its parent again."""
    warm_up: Annotated[Seconds, Field(le=86_400)] = 600.0
    """How long the network has to form before the first round."""

    def start(self, medium: Medium, mac: LinkLayer) -> Router:
        if not medium.clock.continuous:
            raise InputError(
                "RPL's timers run across rounds. Write `timing: continuous`.", key="network.routing"
            )
        if not mac.always_reachable:
            raise InputError(
                "RPL needs a MAC under which a node can be reached at any time. Write lpl, tsch, ideal, "
                "or csma with `idle_listening: 1`.",
                key="network.routing",
            )
        return _RplRouter(self, medium, mac)


class _RplRouter(Router):
    def __init__(self, settings: Rpl, medium: Medium, mac: LinkLayer) -> None:
        self.settings, self.mac, self.clock, self.traffic = settings, mac, medium.clock, medium.traffic
        self.up, self.nodes = medium.ledger.up, medium.ledger.count
        # Only to tell the user who cannot reach a sink at all. No node learns from it.
        self.tree = Etx(min_delivery=settings.min_delivery).start(medium, mac).tree
        self.random = random_draws(medium.seed, "rpl")
        longest, redundancy = settings.interval * 2**settings.doublings, settings.redundancy or math.inf
        self.trickles = [
            Trickle(
                self.clock, self.random, partial(self._offer, node), settings.interval, longest, redundancy
            )
            for node in range(len(self.up))
        ]
        self.choices: list[Choice | None] = [None] * len(self.up)
        """None for a node that is down."""
        self.announced = [math.inf] * len(self.up)
        """The rank in each node's last broadcast."""
        self.messages = self.changes = self.loops = self.orphans = self.node_rounds = 0
        medium.receivers[ROUTING], mac.feedback = self._receive, self._sent

    def set_up(self) -> None:
        self.clock.run_before_start(self.settings.warm_up, self._boot)
        self.messages = self.changes = self.loops = 0

    def begin_round(self) -> None:
        self._boot()
        tree = RoutingTree(np.array([self.next_hop(node) for node in range(len(self.up))]), self.nodes)
        if tree.parents != self.tree.parents:
            self.tree = tree
        self.node_rounds += sum(self.up[: self.nodes])
        self.orphans += sum(self.up[: self.nodes]) - len(tree.order)

    def next_hop(self, node: int) -> int:
        choice = self.choices[node]
        return choice.parent if choice else NO_PARENT

    def reset(self, node: int) -> None:
        self.choices[node], self.announced[node] = None, math.inf
        self.trickles[node].stop()

    def is_settled(self) -> bool:
        return False

    def summary(self) -> dict[str, float | int | None]:
        return {
            "routing_messages": self.messages,
            "parent_changes": self.changes,
            "routing_loops": self.loops,
            "without_route": self.orphans / self.node_rounds if self.node_rounds else None,
        }

    def _boot(self) -> None:
        for node, choice in enumerate(self.choices):
            if choice is None and self.up[node]:
                choice = self.choices[node] = Choice(self.settings.hysteresis)
                if node >= self.nodes:
                    choice.rank = ROOT_RANK
                    self.trickles[node].reset()
                    continue
                chores = [(SOLICIT_EVERY, self._solicit), (self.settings.probing, self._probe)]
                for gap, chore in [*chores, (self.settings.refresh, self._advertise)]:
                    if gap:
                        self.clock.timer(gap * self.random(), self._repeat, (node, choice, gap, chore))

    def _repeat(self, value: tuple[int, Choice, float, Callable[[int], None]]) -> None:
        node, choice, gap, chore = value
        if self.choices[node] is choice:
            self.clock.timer(gap * (0.5 + self.random()), self._repeat, value)
            chore(node)

    def _solicit(self, node: int) -> None:
        if (choice := self.choices[node]) and choice.parent == NO_PARENT:
            # Its former children have been told by now, so it may join at any rank.
            choice.lowest_rank = math.inf
            self._send(node, BROADCAST, DIS, 0)

    def _offer(self, node: int, to: int = BROADCAST) -> None:
        if choice := self.choices[node]:
            if to == BROADCAST:
                self.announced[node] = choice.rank
            self._send(node, to, DIO, round(min(choice.rank * RANK_UNIT, INFINITE_RANK)))

    def _probe(self, node: int) -> None:
        if (choice := self.choices[node]) and (neighbour := choice.to_probe()) != NO_PARENT:
            self._offer(node, neighbour)

    def _advertise(self, node: int) -> None:
        if (parent := self.next_hop(node)) != NO_PARENT:
            self._send(node, parent, DAO, node)

    def _send(self, node: int, to: int, kind: int, number: int, hops: int = 0) -> None:
        self.messages += 1
        payload = _HEAD.pack(kind, number).ljust(SIZES[kind], b"\0")
        self.mac.send(node, to, Message(node, payload, ROUTING, hops=hops))

    def _receive(self, node: int, sender: int, message: Message) -> None:
        if (choice := self.choices[node]) is None:
            return
        kind, number = _HEAD.unpack_from(message.payload)
        if kind == DIS:
            if choice.rank < math.inf:
                self.trickles[node].reset()
        elif kind == DIO:
            self.trickles[node].heard += 1
            if node < self.nodes:
                rank = math.inf if number == INFINITE_RANK else number / RANK_UNIT
                choice.neighbours.setdefault(sender, Neighbour()).rank = rank
                self._choose(node, choice)
        elif choice.parent != NO_PARENT:
            if number == node:  # Its own advertisement has come round a loop.
                choice.neighbours[choice.parent].rank = math.inf
                self._choose(node, choice)
            elif message.hops < self.nodes:
                self._send(node, choice.parent, DAO, number, message.hops + 1)

    def _sent(self, node: int, peer: int, acknowledged: bool, attempts: float) -> None:
        if (choice := self.choices[node]) and peer in choice.neighbours:
            choice.neighbours[peer].sample(acknowledged, attempts, self.clock.time())
            self._choose(node, choice)

    def _choose(self, node: int, choice: Choice) -> None:
        before = choice.parent
        choice.choose(self.clock.time())
        if choice.parent != before:
            self.changes += 1
            self.loops += self._is_in_a_loop(node)
            parent = None if choice.parent == NO_PARENT else self.traffic.names[choice.parent]
            self.traffic.log("route", node, parent=parent)
            self.clock.timer(DAO_DELAY * (0.5 + self.random()), self._advertise, node)
        if choice.parent != before or abs(choice.rank - self.announced[node]) > 2 * self.settings.hysteresis:
            self.trickles[node].reset()

    def _is_in_a_loop(self, node: int) -> bool:
        """For the statistics: no node knows this."""
        passed, hop = set(), self.next_hop(node)
        while hop not in (NO_PARENT, node) and hop not in passed:
            passed.add(hop)
            hop = self.next_hop(hop)
        return hop == node
