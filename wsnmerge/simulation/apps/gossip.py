"""Messages between neighbours, for a `PeerExchange`."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from wsnmerge.errors import InputError
from wsnmerge.network.clock import Instant
from wsnmerge.network.mac.base import LinkLayer
from wsnmerge.network.messages import GOSSIP, Message
from wsnmerge.network.network import Network
from wsnmerge.network.routing.central import CONTROL_PAYLOAD
from wsnmerge.network.routing.survey import Survey
from wsnmerge.seeds import random_stream
from wsnmerge.simulation.apps.base import App
from wsnmerge.simulation.host import Host
from wsnmerge.simulation.measures.scoring import ratio
from wsnmerge.strategies.base import Work
from wsnmerge.strategies.peers.base import PeerExchange


def require_reachable(mac: LinkLayer) -> None:
    if not mac.always_reachable:
        raise InputError(
            "Nodes that gossip must be able to reach each other at any time. Write lpl, tsch, ideal, or "
            "csma with `idle_listening: 1` and `timing: continuous`.",
            key="network.mac",
        )


class Gossip(App):
    """The steps share the round evenly, and one more is left for the last messages to arrive."""

    port = GOSSIP
    totals: ClassVar[tuple[str, ...]] = ("_total_latency",)

    def __init__(self, network: Network, hosts: Sequence[Host], exchange: PeerExchange) -> None:
        super().__init__(network, hosts)
        require_reachable(self.mac)
        self.exchange = exchange
        self.neighbours: list[list[int]] = [[] for _ in hosts]
        """The running nodes with which each has a usable link in both directions."""
        self._met: list[bool] | None = None
        """The nodes that were up when the neighbours were found; None once some have moved."""
        self._times = random_stream(network.seed, "gossip")
        self._total_latency = 0.0
        network.links.on_move.append(lambda: setattr(self, "_met", None))

    def begin_round(self) -> None:
        if self._met != self.network.ledger.up:
            self._meet()
        steps = self.exchange.steps
        starts = np.arange(steps)[:, None] + self._times.random((steps, len(self.hosts)))
        for times in (starts * self.clock.period / (steps + 1)).tolist():
            for node, time in enumerate(times):
                self.clock.after(time, self._speak, node)

    def receive(self, node: int, sender: int, message: Message) -> None:
        if message.born.round != self.clock.round:
            self.traffic.lose(node, message, "late")
            return
        self.traffic.deliver(node, message)
        self._total_latency += self.clock.since(message.born)
        work = Work()
        self.exchange.listen(node, sender, message.payload, work)
        self.hosts[node].compute(work)

    def summary(self) -> dict[str, float | int | None]:
        tally = self.traffic.tallies[GOSSIP]
        return {
            "max_message_bytes": tally.largest_payload,
            "delivery_ratio": ratio(tally.delivered, tally.messages),
            "latency_s": ratio(self._total_latency, tally.delivered),
            **tally.columns(),
        }

    def _meet(self) -> None:
        """Each node whose neighbours have changed greets them, as it would for a new route."""
        network, mac, count = self.network, self.mac, len(self.hosts)
        self._met, settings = list(network.ledger.up), network.settings
        frame, least = mac.payload + mac.overhead, settings.routing.min_delivery
        survey = Survey(network.links, settings.radio, frame, mac.ack, least, network.seed)
        senders, receivers = (ends.tolist() for ends in survey.usable[:2])
        usable, found = set(zip(senders, receivers, strict=True)), [list[int]() for _ in self.hosts]
        for one, other in sorted(usable):
            if max(one, other) < count and (other, one) in usable and self._met[one] and self._met[other]:
                found[one].append(other)
        for node, (old, new) in enumerate(zip(self.neighbours, found, strict=True)):
            if new and new != old and not mac.free_routing:
                mac.multicast(node, new, CONTROL_PAYLOAD, confirmed=False)
        self.neighbours = found
        if self.clock.round == 1 and (alone := sum(not near for near in found)):
            network.notes.append(f"{alone:,} of {count:,} nodes have no neighbour to gossip with.")

    def _speak(self, node: int) -> None:
        if not self.hosts[node].up:
            return
        work, neighbours = Work(), self.neighbours[node]
        said = [(list(peers), payload) for peers, payload in self.exchange.speak(node, neighbours, work)]
        for peers, payload in said:
            if not set(peers) <= set(neighbours) or not isinstance(payload, bytes):
                raise TypeError("`speak` must give pairs of some of the node's neighbours, and bytes.")
        self.hosts[node].compute(work, partial(self._send, node, said, self.clock.instant()))

    def _send(self, node: int, said: list[tuple[list[int], bytes]], born: Instant) -> None:
        for peers, payload in said:
            copies = [Message(node, payload, GOSSIP, born=born) for _ in peers]
            for copy in copies:
                self.traffic.create(copy)
            if copies:
                self.mac.send_to_each(node, peers, copies)
