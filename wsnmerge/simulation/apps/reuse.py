"""Sending only on change: who may stay silent, and what collectors use in their place."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wsnmerge.network.messages import Message
from wsnmerge.network.network import Network
from wsnmerge.network.routing.tree import RoutingTree
from wsnmerge.seeds import splitmix
from wsnmerge.strategies.base import Exchange, Work


class Reuse:
    def __init__(self, network: Network, exchange: Exchange, collects: Sequence[bool]) -> None:
        self.network, self.exchange, self.clock = network, exchange, network.clock
        self.collects = collects
        self.max_silence = network.settings.max_silence
        self._sent: dict[int, tuple[Message, int]] = {}
        """Each node's last message, and its round."""
        self._kept: defaultdict[int, dict[int, tuple[Message, int]]] = defaultdict(dict)
        """At each collector, the last message of each origin, and its round."""
        self._tree: RoutingTree | None = None
        self._routes: dict[int, tuple[int, int, int]] = {}

    def begin_round(self) -> None:
        """Forget what a crash has wiped, and what a new tree has made void."""
        for node, up in enumerate(self.network.ledger.up):
            if not up:
                self._sent.pop(node, None)
                self._kept.pop(node, None)
        if self._tree is self.network.tree:
            return
        self._tree = self.network.tree
        old, self._routes = self._routes, self._trace_routes(self._tree)
        for node, route in old.items():
            if self._routes.get(node) != route:
                self._sent.pop(node, None)
                self._kept[route[1]].pop(node, None)

    def leap(self, rounds: int) -> None:
        """No message ages in rounds that are left out, which are whole cycles of silence."""
        for held in (self._sent, *self._kept.values()):
            held.update({node: (message, round_ + rounds) for node, (message, round_) in held.items()})

    def is_news(self, node: int, payload: bytes, work: Work) -> bool:
        if node not in self._sent:
            return True
        last, round_ = self._sent[node]
        if not last.acknowledged or self.clock.round - round_ > self.max_silence:
            return True
        return self.exchange.differs(last.payload, payload, work)

    def sent(self, message: Message) -> None:
        self._sent[message.origin] = message, self.clock.round

    def keep(self, collector: int, message: Message) -> None:
        self._kept[collector][message.origin] = message, self.clock.round

    def complete(self, collector: int, received: list[Message]) -> list[Message]:
        """The last messages of the silent, which are the older ones, and then those received."""
        fresh = {message.origin for message in received}
        self._kept[collector] = {
            origin: (message, round_)
            for origin, (message, round_) in self._kept[collector].items()
            if origin not in fresh and self.clock.round - round_ <= self.max_silence
        }
        for message in received:
            self.keep(collector, message)
        return [message for message, _ in self._kept[collector].values()]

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
