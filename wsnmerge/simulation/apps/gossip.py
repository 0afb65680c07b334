"""Messages between neighbours, for a `PeerExchange`."""

from contextlib import suppress

import numpy as np

from wsnmerge.errors import DecodeError
from wsnmerge.network.environment import Story
from wsnmerge.network.events import Moved
from wsnmerge.network.mac.base import LinkLayer
from wsnmerge.network.messages import GOSSIP, Message
from wsnmerge.network.routing.central import CONTROL_PAYLOAD
from wsnmerge.notes import Note
from wsnmerge.seeds import random_stream
from wsnmerge.simulation.apps.base import App, Context
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import ratio
from wsnmerge.simulation.node import Node
from wsnmerge.strategies.base import PeerExchange, Work


def require_reachable(mac: LinkLayer) -> None:
    mac.require_reachable("Nodes that gossip must be able to reach each other at any time.", "network.mac")


class GossipApp(App):
    """The steps share the round evenly, and one more is left for the last messages to arrive."""

    exchange: PeerExchange

    def __init__(self, context: Context) -> None:
        super().__init__(context, GOSSIP)
        require_reachable(self.mac)
        self.neighbours: list[list[int]] = [[] for _ in self.hosts]
        """The active nodes with which each has a usable link in both directions."""
        self._met: list[bool] = []
        """The nodes that took part when the neighbours were found; empty once some have moved."""
        self._times = random_stream(self.world.seed, "gossip")
        self._counts = self.network.counters.take(latency=0.0)
        self.events.on(Moved, lambda _: self._met.clear())

    def begin_round(self) -> None:
        takes_part = [host.up and host.active for host in self.hosts]
        if self._met != takes_part:
            self._meet(takes_part)
        steps = self.exchange.steps
        starts = np.arange(steps)[:, None] + self._times.random((steps, len(self.hosts)))
        for number, times in enumerate((starts.T * self.clock.period / (steps + 1)).tolist()):
            if (node := self.node(number)).up:
                node.start(self._gossip(node, times))

    def receive(self, node: int, sender: int, message: Message) -> None:
        if message.round != self.clock.round:
            self.traffic.lose(node, message, "late")
            return
        self.traffic.deliver(node, message)
        self._counts.latency += self.env.since(message.born)
        work = Work()
        with suppress(DecodeError):  # A node drops what it cannot read.
            self.exchange.listen(node, sender, message.payload, work)
        self.node(node).compute(work)

    def report(self, record: Record) -> None:
        """In place of the columns of the wave, which carries nothing."""
        tally = self.traffic.tallies[GOSSIP]
        record.summary.update(self.traffic.columns(GOSSIP))
        record.summary["delivery_ratio"] = ratio(tally.delivered, tally.messages)
        record.summary["latency_s"] = ratio(self._counts.latency, tally.delivered)

    def _meet(self, takes_part: list[bool]) -> None:
        """Each node whose neighbours have changed greets them, as it would for a new route."""
        network, mac, count = self.network, self.mac, len(self.hosts)
        self._met = takes_part
        up = takes_part + [False] * (len(network.ledger.up) - count)  # Sinks do not gossip.
        found = [network.topology.neighbours(node, up) if up[node] else [] for node in range(count)]
        for node, (old, new) in enumerate(zip(self.neighbours, found, strict=True)):
            if new and new != old and not mac.free_routing:
                mac.multicast(node, new, CONTROL_PAYLOAD, confirmed=False)
        self.neighbours = found
        if self.clock.round == 1 and (alone := sum(not near for near in found)):
            fact = f"{alone:,} of {count:,} nodes have no neighbour to gossip with."
            network.notes.append(Note("no-neighbours", fact))

    def _gossip(self, node: Node, times: list[float]) -> Story:
        for time in times:
            yield self.env.timeout(max(time - self.clock.into_round(), 0))
            if node.active:
                node.start(self._speak(node))

    def _speak(self, node: Node) -> Story:
        number, work = node.number, Work()
        neighbours, born, round_ = self.neighbours[number], self.env.ticks, self.clock.round
        said = [(list(peers), payload) for peers, payload in self.exchange.speak(number, neighbours, work)]
        for peers, payload in said:
            if not set(peers) <= set(neighbours) or not isinstance(payload, bytes):
                raise TypeError("`speak` must give pairs of some of the node's neighbours, and bytes.")
        if faulty := self.world.faulty:
            said = [(peers, faulty.sent(number, round_, payload)) for peers, payload in said]
        yield node.compute(work)
        for peers, payload in said:
            self.send_to_each(number, peers, payload, born, round_)
