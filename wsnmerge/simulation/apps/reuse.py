"""Sending only on change: who may stay silent, and what collectors use in their place."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wsnmerge.errors import DecodeError
from wsnmerge.network.messages import Message
from wsnmerge.network.network import Network
from wsnmerge.network.topology import RoutingTree
from wsnmerge.seeds import splitmix
from wsnmerge.strategies.base import Exchange, Work


class Reuse:
    def __init__(self, network: Network, exchange: Exchange) -> None:
        self.network, self.exchange = network, exchange
        self.round = 0
        """Of those simulated. No message ages in a leap, which covers whole cycles of silence."""
        self.collects: Sequence[bool] = ()
        self.max_silence = network.settings.max_silence
        self._sent: dict[int, tuple[list[Message], int]] = {}
        """The parts of each node's last message, and its round."""
        self._kept: defaultdict[int, dict[int, tuple[list[Message], int]]] = defaultdict(dict)
        """At each collector, the same for each origin."""
        self._tree: RoutingTree | None = None
        self._routes: dict[int, tuple[int, int, int]] = {}

    def begin_wave(self, tree: RoutingTree, collects: Sequence[bool]) -> None:
        """Forget what a crash has wiped, and what a new tree has made void."""
        for node, up in enumerate(self.network.ledger.running()):  # The server outlasts any sink.
            if not up:
                self._sent.pop(node, None)
                self._kept.pop(node, None)
        if self._tree is tree and self.collects == collects:
            return
        self._tree, self.collects = tree, collects
        old, self._routes = self._routes, self._trace_routes(self._tree)
        for node, route in old.items():
            if self._routes.get(node) != route:
                self._sent.pop(node, None)
                self._kept[route[1]].pop(node, None)

    def is_news(self, node: int, payloads: list[bytes], work: Work) -> bool:
        """If any part is, all are sent."""
        if node not in self._sent:
            return True
        last, round_ = self._sent[node]
        if len(last) != len(payloads) or self.round - round_ > self.max_silence:
            return True
        try:
            return not all(part.acknowledged for part in last) or any(
                self.exchange.differs(old.payload, new, work) for old, new in zip(last, payloads, strict=True)
            )
        except DecodeError:  # A faulty node has damaged one of the two.
            return True

    def sent(self, parts: list[Message]) -> None:
        self._sent[parts[0].origin] = parts, self.round

    def keep(self, collector: int, message: Message) -> None:
        """It joins the other parts that its origin composed with it, and replaces older ones."""
        parts, _ = self._kept[collector].get(message.origin, ([], 0))
        parts = [part for part in parts if part.born == message.born]
        self._kept[collector][message.origin] = [*parts, message], self.round

    def complete(self, collector: int, received: list[Message]) -> list[Message]:
        """The last messages of the silent, which are the older ones, and then those received."""
        fresh = {message.origin for message in received}
        self._kept[collector] = {
            origin: (parts, round_)
            for origin, (parts, round_) in self._kept[collector].items()
            if origin not in fresh and self.round - round_ <= self.max_silence
        }
        for message in received:
            self.keep(collector, message)
        return [part for parts, _ in self._kept[collector].values() for part in parts]

    def _trace_routes(self, tree: RoutingTree) -> dict[int, tuple[int, int, int]]:
        """Each node's parent, its collector, and a checksum of the nodes that its message speaks for.

        The last of these keeps a node that has moved from being counted on both its old and its new path.
        """
        below: list[int] = splitmix(np.arange(1, len(tree.parents) + 1, dtype=np.uint64)).tolist()
        for node in reversed(tree.order):
            below[tree.parents[node]] ^= below[node]
        routes: dict[int, tuple[int, int, int]] = {}
        for node in tree.order:
            parent = tree.parents[node]
            if parent in tree.sinks:
                collector = tree.sinks.start  # They all feed one server.
            else:
                collector = parent if self.collects[parent] else routes[parent][1]
            routes[node] = parent, collector, below[node] if self.collects[node] else 0
        return routes
