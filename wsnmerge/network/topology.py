"""Links and routes as networkx graphs: the usable links, as a survey would find them, and a tree on them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import Radio

NO_PARENT = -1


class RoutingTree:
    """Who sends to whom. The lists are read off the graph once, for the lookups at each hop.

    They have an entry for each node and then for each sink, which is a root.
    """

    def __init__(self, parents: Ints, nodes: int) -> None:
        """`parents` has NO_PARENT for sinks, and for nodes without a route. Nodes in a loop get it too."""
        given: list[int] = parents.tolist()
        self.sinks = range(nodes, len(given))
        self.graph: nx.DiGraph[int] = nx.DiGraph([(sink, NO_PARENT) for sink in self.sinks])
        """An edge from each child to its parent, and from each sink to the server, NO_PARENT."""
        self.graph.add_edges_from(edge for edge in enumerate(given) if edge[1] != NO_PARENT)
        self.parents = [NO_PARENT] * len(given)
        self.children: list[list[int]] = [[] for _ in given]
        self.hops = [0] * len(given)
        self.order: list[int] = []
        """The nodes that reach a sink, each after its parent."""
        for parent, child in nx.bfs_edges(self.graph, NO_PARENT, reverse=True):
            if parent != NO_PARENT:
                self.parents[child], self.hops[child] = parent, self.hops[parent] + 1
                self.children[parent].append(child)
                self.order.append(child)
        self.heights = [0] * len(given)
        """The most hops from a leaf up to each node."""
        self.sizes = [1] * len(given)
        """The nodes of each subtree, with its root."""
        for node in reversed(self.order):
            parent = self.parents[node]
            self.heights[parent] = max(self.heights[parent], self.heights[node] + 1)
            self.sizes[parent] += self.sizes[node]
        self.depth = max(self.heights)


class Usable(NamedTuple):
    """An entry for each usable link."""

    senders: Ints
    receivers: Ints
    etx: Floats
    """The expected transmissions of a full frame."""
    distance: Floats


class Topology:
    """All that it knows is worked out when it is first asked for, and again after nodes have moved."""

    def __init__(self, links: Links, radio: Radio, frame: int, ack: int, min_delivery: float) -> None:
        """`frame` is the size of a full frame, and `ack` that of an acknowledgement, or 0."""
        self.links, self.radio, self.min_delivery = links, radio, min_delivery
        self.frame, self.ack = frame, ack
        self.usable: Callable[[], Usable] = links.cached(lambda: self.among(*links.pairs()))
        self.graph = links.cached(self._graph)
        measures = self.delivery, links.strength, links.distance
        self._to_sinks: Callable[[], list[Floats]] = links.cached(lambda: [*map(links.to_sinks, measures)])

    def delivery(self, senders: Ints, receivers: Ints) -> Floats:
        """The chance that a full frame arrives and is acknowledged; 0 on a link too weak to use."""
        chance = self.links.success(senders, receivers, self.frame)
        if self.ack:
            chance = chance * self.links.success(receivers, senders, self.ack)
        return np.where(chance >= self.min_delivery, chance, 0.0)

    def best_sinks(self, up: Bools) -> Ints:
        """Each node's running sink in one hop, or NO_PARENT: the surest, then strongest, then nearest."""
        chances, strengths, distances = self._to_sinks()
        chances = chances * up[self.links.nodes :]
        best = self.links.nodes + np.lexsort((distances, -strengths, -chances))[:, 0]
        return np.append(np.where(chances.any(axis=1), best, NO_PARENT), [NO_PARENT] * chances.shape[1])

    def sinks_in_reach(self, relayed: bool) -> Bools:
        """A row for each node, with the sinks that it reaches: directly, or also through others."""
        reach = self._to_sinks()[0] > 0
        if relayed:
            for group in nx.weakly_connected_components(self.graph().subgraph(range(self.links.nodes))):
                reach[list(group)] = reach[list(group)].any(axis=0)
        return reach

    def among(self, senders: Ints, receivers: Ints) -> Usable:
        delivery = self.delivery(senders, receivers)
        usable = delivery > 0
        senders, receivers = senders[usable], receivers[usable]
        return Usable(senders, receivers, 1 / delivery[usable], self.links.distance(senders, receivers))

    def with_sinks(self) -> Usable:
        """The links between the nodes and the sinks alone."""
        count = self.links.nodes
        nodes, sinks = np.mgrid[:count, count : len(self.links.points)].reshape(2, -1)
        return self.among(np.append(nodes, sinks), np.append(sinks, nodes))

    def _graph(self) -> "nx.DiGraph[int]":
        """An edge's `link` is its place in `usable`. Each sink has an edge to the server, NO_PARENT."""
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(range(len(self.links.points)))
        ends = self.usable().senders.tolist(), self.usable().receivers.tolist()
        graph.add_weighted_edges_from(zip(*ends, range(len(ends[0])), strict=True), "link")
        graph.add_edges_from(((sink, NO_PARENT) for sink in range(self.links.nodes, len(graph))), link=-1)
        return graph

    def energies(self, usable: Usable) -> tuple[Floats, Floats]:
        """What getting a frame across each link costs its sender and its receiver. A sink pays nothing."""
        send = self.radio.send_energy(self.frame, usable.distance) * (usable.senders < self.links.nodes)
        receive = self.radio.receive_energy(self.frame) * (usable.receivers < self.links.nodes)
        return usable.etx * send, usable.etx * receive

    def cheapest_paths(self, costs: Floats, up: Bools) -> Ints:
        """The parents on the paths to a sink that cost least, given a cost for each usable link.

        Of equal paths, the one with the least sum of squared lengths wins, and then the lowest parent.
        """
        senders, receivers, _, distance = self.usable()
        # Whole numbers add up exactly, so that rounding decides no tie. The lengths are in the low bits.
        unit = 2.0 ** math.frexp(costs.max(initial=0))[1] / 2**30
        lengths = np.rint(2**20 * (distance / (distance.max(initial=0) or 1)) ** 2).astype(np.int64)
        whole = (np.rint(costs / unit).astype(np.int64) << 32) + 1 + lengths
        # To networkx, a link that costs None is not there. The last entry is that of the server's links.
        weights = [*whole.tolist(), 0]
        for link in np.flatnonzero(~(up[senders] & up[receivers])).tolist():
            weights[link] = None
        nearer, _ = nx.dijkstra_predecessor_and_distance(
            self.graph().reverse(copy=False), NO_PARENT, weight=lambda _, __, edge: weights[edge["link"]]
        )
        return np.array([min(nearer.get(node, [NO_PARENT])) for node in range(len(up))])

    def neighbours(self, node: int, up: Sequence[bool]) -> list[int]:
        """The running nodes and sinks with which a node has a usable link in both directions."""
        graph = self.graph()
        return sorted(other for other in graph[node] if other in graph.pred[node] and up[other])

    def columns(self, usable: Usable, names: Sequence[str]) -> dict[str, Any]:
        """Those of links.csv. `delivery` is one way, and `etx` counts lost acknowledgements too."""
        named = np.array(names, object)
        return {
            "sender": named[usable.senders],
            "receiver": named[usable.receivers],
            "distance_m": usable.distance,
            "delivery": self.links.success(usable.senders, usable.receivers, self.frame),
            "etx": usable.etx,
            "energy_j": np.add(*self.energies(usable)),
        }
