"""Passing messages toward a sink, and keeping them while there is no way."""

from collections.abc import Callable, Iterator

import simpy

from wsnmerge.network.environment import cancel
from wsnmerge.network.events import Moved, Rerouted, Restarted
from wsnmerge.network.mac.base import LinkLayer
from wsnmerge.network.messages import Message
from wsnmerge.network.routing.base import Router
from wsnmerge.network.routing.tree import NO_PARENT


class Forwarding:
    def __init__(self, mac: LinkLayer, router: Router, keep: float) -> None:
        """A node without a route keeps a message for `keep` seconds."""
        self.mac, self.router, self.keep, self.env, self.traffic = mac, router, keep, mac.env, mac.traffic
        self.nodes, self.up = mac.nodes, mac.up
        self._kept: dict[int, dict[Message, simpy.Event]] = {}
        """Each node's messages, with the timers that give them up."""
        self._retry: simpy.Event | None = None
        if keep:
            for kind in (Rerouted, Moved, Restarted):
                self.traffic.events.on(kind, self._routes_may_have_changed)

    def send_up(self, node: int, message: Message) -> None:
        """Pass a message one hop toward a sink. With more hops than there are nodes, it is in a loop."""
        parent = self.router.next_hop(node)
        if parent != NO_PARENT and message.hops < self.nodes:
            message.hops += 1
            self.mac.send(node, parent, message)
        elif parent == NO_PARENT and self.keep and self.up[node]:
            message.kept = True
            timer = self.env.after(self.keep, self._give_up, (node, message))
            self._kept.setdefault(node, {})[message] = timer
            message.sent()
        else:
            self.traffic.lose(node, message, "no_route" if self.up[node] else "dead")

    def drop_queues(self, of_all: bool) -> None:
        """Nodes that are down lose what they hold, and with `of_all` the others do too."""
        up = self.up
        for node in [node for node, queue in self.mac.queues.items() if queue and (of_all or not up[node])]:
            self.mac.drop_queue(node, "unsent" if up[node] else "dead")
        self.drop_kept(of_all)

    def drop_kept(self, of_all: bool) -> None:
        for node, message in self._take(lambda node: of_all or not self.up[node]):
            self.traffic.lose(node, message, "no_route" if self.up[node] else "dead")

    def _take(self, from_node: Callable[[int], bool]) -> Iterator[tuple[int, Message]]:
        for node in list(filter(from_node, self._kept)):
            for message, timer in self._kept.pop(node).items():
                cancel(timer)
                yield node, message

    def _give_up(self, held: tuple[int, Message]) -> None:
        node, message = held
        del self._kept[node][message]
        self.traffic.lose(node, message, "no_route")

    def _routes_may_have_changed(self, _: object) -> None:
        if self._kept and not self._retry:  # Once the router is done.
            self._retry = self.env.after(0, self._send_kept)

    def _send_kept(self, _: None) -> None:
        self._retry = None
        for node, message in self._take(lambda node: self.router.next_hop(node) != NO_PARENT):
            self.send_up(node, message)
