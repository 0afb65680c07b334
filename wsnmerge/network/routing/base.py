"""A routing protocol, and how it passes messages toward a sink or keeps them while there is no way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Annotated

import simpy
from pydantic import Field

from wsnmerge.kinds import Kind
from wsnmerge.network.environment import cancel
from wsnmerge.network.events import Moved, Rerouted, Restarted
from wsnmerge.network.mac.base import LinkLayer
from wsnmerge.network.messages import Message
from wsnmerge.network.topology import NO_PARENT, RoutingTree, Topology


class RoutingProtocol(Kind, family="routing"):
    """How nodes choose their parents."""

    min_delivery: Annotated[float, Field(gt=0, le=1)] = 0.1
    """A link is used only if a full frame, and its acknowledgement, cross it with this chance."""

    @abstractmethod
    def start(self, mac: LinkLayer, topology: Topology, keep: float) -> "Router":
        """The protocol at work. A node without a route keeps a message for `keep` seconds."""


class Router(ABC):
    """A routing protocol at work. It emits `Rerouted` for each new route.

    One that has traffic of its own sends it by `mac.send`, takes the port ROUTING among the traffic's
    `receivers`, and learns how its links fare by `mac.feedback`.
    """

    def __init__(self, mac: LinkLayer, topology: Topology, keep: float) -> None:
        self.mac, self.topology, self.keep, self.env = mac, topology, keep, mac.env
        self.traffic, self.events, self.nodes, self.up = mac.traffic, mac.events, mac.nodes, mac.up
        self._kept: dict[int, dict[Message, simpy.Event]] = {}
        """Each node's messages, with the timers that give them up."""
        self._retry: simpy.Event | None = None
        if keep:
            for kind in (Rerouted, Moved, Restarted):
                self.events.on(kind, self._routes_may_have_changed)

    @property
    @abstractmethod
    def tree(self) -> RoutingTree:
        """The routes at this moment, as the same object while none has changed.

        Before `set_up`, they are those that can be had.
        """

    @abstractmethod
    def set_up(self) -> None:
        """The run begins. What this costs is left out of projections of life."""

    @abstractmethod
    def begin_round(self) -> None: ...

    @abstractmethod
    def next_hop(self, node: int) -> int:
        """The neighbour toward a sink at this moment, or NO_PARENT."""

    @abstractmethod
    def is_settled(self) -> bool:
        """False if the routes are due to change even while no node comes or goes. `skip: auto` then waits."""

    def summary(self) -> dict[str, float | int | None]:
        """The protocol's own columns of summary.csv."""
        return {}

    def send_up(self, node: int, message: Message) -> None:
        """Pass a message one hop toward a sink. With more hops than there are nodes, it is in a loop."""
        parent = self.next_hop(node)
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
        for node, message in self._take(lambda node: self.next_hop(node) != NO_PARENT):
            self.send_up(node, message)
