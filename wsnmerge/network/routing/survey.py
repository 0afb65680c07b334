"""The links as seen by one who knows them all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csgraph, csr_array

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import Radio
from wsnmerge.network.routing.tree import NO_PARENT


@dataclass(frozen=True, eq=False)
class Survey:
    links: Links
    radio: Radio
    frame: int
    ack: int
    """The size of an acknowledgement; 0 if the MAC sends none."""
    min_delivery: float
    seed: int

    def delivery(self, senders: Ints, receivers: Ints) -> Floats:
        """The chance that a full frame arrives and is acknowledged; 0 on a link too weak to use."""
        chance = self.links.success(senders, receivers, self.frame)
        if self.ack:
            chance = chance * self.links.success(receivers, senders, self.ack)
        return np.where(chance >= self.min_delivery, chance, 0.0)

    @cached_property
    def best_sink(self) -> Ints:
        """The sink that each node reaches best in one hop, or NO_PARENT. Of equal ones the nearest wins."""
        links = self.links
        nodes, sinks = np.arange(links.nodes), np.arange(links.nodes, len(links.points))
        chances = np.array([self.delivery(nodes, sink) for sink in sinks[:, None]])
        lengths = np.array([links.distance(nodes, sink) for sink in sinks[:, None]])
        best = sinks[np.lexsort((lengths, -chances), axis=0)[0]]
        return np.append(np.where(chances.any(axis=0), best, NO_PARENT), [NO_PARENT] * len(sinks))

    @cached_property
    def usable(self) -> tuple[Ints, Ints, Floats, Floats]:
        """The sender, receiver, expected transmissions and length of each usable link."""
        senders, receivers = self.links.pairs()
        delivery = self.delivery(senders, receivers)
        usable = delivery > 0
        senders, receivers = senders[usable], receivers[usable]
        return senders, receivers, 1 / delivery[usable], self.links.distance(senders, receivers)

    def energies(self) -> tuple[Floats, Floats]:
        """What getting a frame across each usable link costs its sender and its receiver."""
        _, receivers, attempts, lengths = self.usable
        receive = attempts * self.radio.receive_energy(self.frame) * (receivers < self.links.nodes)
        return attempts * self.radio.send_energy(self.frame, lengths), receive

    def cheapest_paths(self, costs: Floats, up: Bools) -> Ints:
        """The parents on the paths to a sink that cost least. Of equal paths, short links win."""
        senders, receivers, _, lengths = self.usable
        if len(costs):
            costs = costs / (costs.max() or 1) + 1e-9 * (1 + (lengths / (lengths.max() or 1)) ** 2)
        live = up[senders] & up[receivers]
        graph = csr_array((costs[live], (receivers[live], senders[live])), shape=(len(up), len(up)))
        sinks = np.arange(self.links.nodes, len(up))
        # One sink is searched from on its own, since SciPy's search from several breaks ties differently.
        if len(sinks) == 1:
            _, parents = csgraph.dijkstra(graph, indices=sinks[0], return_predecessors=True)
        else:
            _, parents, _ = csgraph.dijkstra(graph, indices=sinks, return_predecessors=True, min_only=True)
        return np.asarray(np.maximum(parents, NO_PARENT))
