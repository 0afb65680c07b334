"""Routing trees that are worked out from the true links. Only announcing them is simulated."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import simpy

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.network.environment import Story
from wsnmerge.network.events import Moved, Rerouted, Restarted, Stopped
from wsnmerge.network.mac.base import LinkLayer
from wsnmerge.network.routing.base import Router, RoutingProtocol
from wsnmerge.network.routing.tree import NO_PARENT, RoutingTree
from wsnmerge.network.topology import Topology
from wsnmerge.units import Seconds

CONTROL_PAYLOAD = 12
"""The bytes of a routing beacon, and of a request to join a parent."""
NEIGHBOURS = 16
"""The most nodes that wake for a beacon."""


@dataclass(frozen=True, eq=False)
class Situation:
    """What a tree is built for. `names` and `up` end with the sinks."""

    topology: Topology
    names: tuple[str, ...]
    up: Bools
    remaining: Floats
    """The joules in each battery."""
    round: int
    seed: int


class Central(RoutingProtocol):
    beacons: ClassVar[bool] = True

    repair: Seconds = 60.0
    """How long the old tree stays in use after a node has stopped, started or set off. The `ideal` MAC
    repairs at once."""

    def start(self, mac: LinkLayer, topology: Topology) -> Router:
        return _CentralRouter(self, mac, topology)

    @abstractmethod
    def choose_parents(self, now: Situation) -> Ints:
        """The parent of each node and sink, or NO_PARENT."""

    def renewal(self) -> int | None:
        """The rounds after which the tree is built anew, even if no node came or went."""
        return None


class _CentralRouter(Router):
    def __init__(self, settings: Central, mac: LinkLayer, topology: Topology) -> None:
        self.settings, self.mac, self.topology, self.events = settings, mac, topology, mac.events
        self._repairing: simpy.Process | None = None
        self._is_stale = False
        """Where routing is free, a tree is built only when it is asked for: thousands may die in a round."""

    @cached_property
    def _tree(self) -> RoutingTree:
        return self._search()

    @property
    def tree(self) -> RoutingTree:
        if self._is_stale:
            self._rebuild()
        return self._tree

    def next_hop(self, node: int) -> int:
        return (self.tree if self._is_stale else self._tree).parents[node]

    def set_up(self) -> None:
        self.events.on(Stopped, lambda _: self._notice())
        self.events.on(Restarted, lambda _: self._notice())
        self.events.on(Moved, lambda moved: self._notice(moved.seconds))
        self.mac.schedule(self._tree)
        self._announce(self._tree.order)

    def begin_round(self) -> None:
        round_, every = self.mac.clock.round, self.settings.renewal()
        if every and round_ > 1 and (round_ - 1) % every == 0:
            self._rebuild()

    def is_settled(self) -> bool:
        return not (self._repairing or self._is_stale or self.settings.renewal())

    def _notice(self, ago: float = 0.0) -> None:
        """The links have changed, so many seconds ago."""
        if self.mac.free_routing:
            self._is_stale = True
        elif not self._repairing:
            self._repairing = self.mac.env.start(self._repair(max(self.settings.repair - ago, 0)))

    def _repair(self, delay: float) -> Story:
        yield self.mac.env.timeout(delay)
        self._rebuild()

    def _search(self) -> RoutingTree:
        mac, up = self.mac, np.array(self.mac.up)
        up[mac.nodes :] |= mac.star  # In a star, a node cannot tell that its sink is down.
        charges = np.array([mac.ledger.charge(node) for node in range(mac.nodes)])
        now = Situation(self.topology, mac.traffic.names, up, charges, max(mac.clock.round, 1), mac.seed)
        return RoutingTree(self.settings.choose_parents(now), mac.nodes)

    def _rebuild(self) -> None:
        self.mac.env.stop(self._repairing)
        self._repairing, self._is_stale = None, False
        old, new = self._tree, self._search()
        if new.parents != old.parents:
            self._tree = new
            self.mac.schedule(new)
            routes = zip(old.parents, old.hops, new.parents, new.hops, strict=True)
            self._announce([node for node, route in enumerate(routes) if route[:2] != route[2:]])

    def _announce(self, moved: list[int]) -> None:
        """Each node with a new route tells its neighbours, and joins its parent."""
        for node in moved:
            parent = self._tree.parents[node]
            self.events.emit(Rerouted(node, parent))
            if parent != NO_PARENT and not self.mac.free_routing:
                if self.settings.beacons:
                    self.mac.multicast(node, self._neighbours(node), CONTROL_PAYLOAD, confirmed=False)
                self.mac.multicast(node, [parent], CONTROL_PAYLOAD, confirmed=True)

    def _neighbours(self, node: int) -> list[int]:
        links = self.mac.links
        hearers = links.hearers(node)
        nearest = np.argsort(links.distance(np.array([node]), hearers), kind="stable")[:NEIGHBOURS]
        return list(hearers[nearest].tolist())
