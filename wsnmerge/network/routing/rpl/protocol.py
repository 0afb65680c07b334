"""The settings of `rpl`, its nodes together, and what is measured of them."""

from typing import Annotated

import numpy as np
from pydantic import Field

from wsnmerge.errors import InputError
from wsnmerge.network.events import Rerouted, Restarted, Stopped
from wsnmerge.network.mac.base import LinkLayer
from wsnmerge.network.messages import ROUTING, Message
from wsnmerge.network.routing.base import Router
from wsnmerge.network.routing.rpl.node import Dag, NodeSettings, RplNode
from wsnmerge.network.routing.tree import NO_PARENT, RoutingTree
from wsnmerge.network.topology import Topology
from wsnmerge.seeds import random_draws
from wsnmerge.units import Seconds


class Rpl(NodeSettings, kind="rpl"):
    """The routing protocol of 6LoWPAN networks. Nodes announce their distance from a sink, estimate their
    links from their own traffic, and pay for all of it."""

    warm_up: Annotated[Seconds, Field(le=86_400)] = 600.0
    """How long the network has to form before the first round."""

    def start(self, mac: LinkLayer, topology: Topology) -> Router:
        if not mac.always_reachable:
            raise InputError(
                "RPL needs a MAC under which a node can be reached at any time. Write lpl, tsch, ideal, "
                "or csma with `idle_listening: 1`.",
                key="network.routing",
            )
        return _RplRouter(self, mac, topology)


class _RplRouter(Router):
    def __init__(self, settings: Rpl, mac: LinkLayer, topology: Topology) -> None:
        self.warm_up, self.mac, self.events = settings.warm_up, mac, mac.events
        self.dag = Dag(settings, mac, random_draws(mac.seed, "rpl"))
        self.running: dict[int, RplNode] = {}
        # Only to tell the user who cannot reach a sink at all. No node learns from it.
        self._tree = RoutingTree(topology.cheapest_paths(topology.usable.etx, np.array(mac.up)), mac.nodes)
        self._is_stale = False
        self.changes = self.loops = self.orphans = self.node_rounds = 0

    @property
    def tree(self) -> RoutingTree:
        if self._is_stale:
            parents = np.array([self.next_hop(node) for node in range(len(self.mac.up))])
            tree, self._is_stale = RoutingTree(parents, self.mac.nodes), False
            if tree.parents != self._tree.parents:
                self._tree = tree
        return self._tree

    def set_up(self) -> None:
        self.mac.traffic.receivers[ROUTING], self.mac.feedback = self._receive, self._sent
        self.events.on(Stopped, self._stop)
        self.events.on(Restarted, lambda restarted: self._boot(restarted.node))
        self.events.on(Rerouted, self._count)
        self._is_stale = True
        for node in range(len(self.mac.up)):
            self._boot(node)
        self.mac.clock.warm_up(self.warm_up)
        self.mac.end_round()
        self.mac.reset_times()
        self.dag.messages = self.changes = self.loops = 0

    def begin_round(self) -> None:
        running = sum(self.mac.up[: self.mac.nodes])
        self.node_rounds += running
        self.orphans += running - len(self.tree.order)

    def next_hop(self, node: int) -> int:
        return self.running[node].mrhof.parent if node in self.running else NO_PARENT

    def is_settled(self) -> bool:
        return False

    def summary(self) -> dict[str, float | int | None]:
        return {
            "routing_messages": self.dag.messages,
            "parent_changes": self.changes,
            "routing_loops": self.loops,
            "without_route": self.orphans / self.node_rounds if self.node_rounds else None,
        }

    def _boot(self, node: int) -> None:
        self.running[node] = RplNode(node, self.dag)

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
