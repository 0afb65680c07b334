"""Routing trees that are worked out from the true links. Only announcing them is simulated."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated

import numpy as np
import simpy
from pydantic import Field, PositiveInt
from scipy.spatial import KDTree

from wsnmerge.arrays import Bools, Ints
from wsnmerge.network.environment import Story
from wsnmerge.network.events import Moved, Rerouted, Restarted, Stopped
from wsnmerge.network.mac.base import LinkLayer
from wsnmerge.network.routing.base import Router, RoutingProtocol
from wsnmerge.network.topology import NO_PARENT, RoutingTree, Topology
from wsnmerge.seeds import random_stream
from wsnmerge.units import Seconds

CONTROL_PAYLOAD = 12
"""The bytes of a routing beacon, and of a request to join a parent."""
NEIGHBOURS = 16
"""The most nodes that wake for a beacon."""


class Central(RoutingProtocol):
    repair: Seconds = 60.0
    """How long the old tree stays in use after a node has stopped, started or set off. The `ideal` MAC
    repairs at once."""

    def start(self, mac: LinkLayer, topology: Topology, keep: float) -> Router:
        return _CentralRouter(self, mac, topology, keep)

    @abstractmethod
    def choose_parents(self, topology: Topology, up: Bools, mac: LinkLayer) -> Ints:
        """The parent of each node and sink, or NO_PARENT, among those that are `up`."""

    def renewal(self) -> int | None:
        """The rounds after which the tree is built anew, even if no node came or went."""
        return None


class _CentralRouter(Router):
    def __init__(self, settings: Central, mac: LinkLayer, topology: Topology, keep: float) -> None:
        super().__init__(mac, topology, keep)
        self.settings = settings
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
            self._repairing = self.env.start(self._repair(max(self.settings.repair - ago, 0)))

    def _repair(self, delay: float) -> Story:
        yield self.env.timeout(delay)
        self._rebuild()

    def _search(self) -> RoutingTree:
        mac, up = self.mac, np.array(self.mac.up)
        up[mac.nodes :] |= mac.star  # In a star, a node cannot tell that its sink is down.
        return RoutingTree(self.settings.choose_parents(self.topology, up, mac), mac.nodes)

    def _rebuild(self) -> None:
        self.env.stop(self._repairing)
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
                if self.settings.kind != "direct":  # Where nobody relays, nobody needs a beacon.
                    self.mac.multicast(node, self._neighbours(node), CONTROL_PAYLOAD, confirmed=False)
                self.mac.multicast(node, [parent], CONTROL_PAYLOAD, confirmed=True)

    def _neighbours(self, node: int) -> list[int]:
        links = self.mac.links
        hearers = links.hearers(node)
        nearest = np.argsort(links.distance(np.array([node]), hearers), kind="stable")[:NEIGHBOURS]
        return list(hearers[nearest].tolist())


class MinHop(Central, kind="min-hop"):
    """The fewest hops to the sink."""

    def choose_parents(self, topology: Topology, up: Bools, mac: LinkLayer) -> Ints:
        # The small term prefers reliable links among paths of equal length.
        return topology.cheapest_paths(1 + (1 - 1 / topology.usable().etx) / len(up), up)


class Etx(Central, kind="etx"):
    """The fewest expected transmissions to the sink."""

    def choose_parents(self, topology: Topology, up: Bools, mac: LinkLayer) -> Ints:
        return topology.cheapest_paths(topology.usable().etx, up)


class MinEnergy(Central, kind="min-energy"):
    """The least expected energy of senders and receivers on the way to the sink."""

    def choose_parents(self, topology: Topology, up: Bools, mac: LinkLayer) -> Ints:
        send, receive = topology.energies(topology.usable())
        return topology.cheapest_paths(send + receive, up)


class EnergyAware(Central, kind="energy-aware"):
    """As `min-energy`, but a joule of the emptiest battery counts 100 times one of the fullest."""

    every: PositiveInt = 5
    """The rounds after which the tree is built anew."""

    def choose_parents(self, topology: Topology, up: Bools, mac: LinkLayer) -> Ints:
        usable, remaining = topology.usable(), mac.ledger.charges()
        send, receive = topology.energies(usable)
        prices = np.ones(len(up))
        live = np.flatnonzero(up[: len(remaining)])
        if len(live) and (gap := np.ptp(remaining[live])):
            prices[live] = 100 ** ((remaining[live].max() - remaining[live]) / gap)
        return topology.cheapest_paths(send * prices[usable.senders] + receive * prices[usable.receivers], up)

    def renewal(self) -> int:
        return self.every


class Direct(Central, kind="direct"):
    """Every node sends straight to the sink."""

    def choose_parents(self, topology: Topology, up: Bools, mac: LinkLayer) -> Ints:
        return np.where(up, topology.best_sinks(up), NO_PARENT)


class Leach(Direct, kind="leach"):
    """Nodes take turns as cluster heads, which send straight to the sink. The others join the nearest
    head, or send straight to the sink if that head is out of reach."""

    heads: Annotated[float, Field(ge=1e-6, le=1)] = 0.05
    """The share of nodes that are heads in a round. It is rounded to one over a whole number."""

    def choose_parents(self, topology: Topology, up: Bools, mac: LinkLayer) -> Ints:
        parents, links = super().choose_parents(topology, up, mac), topology.links
        # LEACH's rising threshold makes each node head once an epoch, in a uniformly random round.
        length = round(1 / self.heads)
        epoch, turn = divmod(max(mac.clock.round - 1, 0), length)
        turns = random_stream(mac.seed, "leach", epoch).integers(length, size=len(up))
        is_head = (turns == turn) & (parents != NO_PARENT)
        heads, members = np.flatnonzero(is_head), np.flatnonzero((up & ~is_head)[: links.nodes])
        if len(heads):
            nearest = heads[KDTree(links.points[heads]).query(links.points[members])[1]]
            joins = topology.delivery(members, nearest) > 0
            parents[members[joins]] = nearest[joins]
        return parents

    def renewal(self) -> int:
        return 1
