"""What the simulation asks of an application at work."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from wsnmerge.network.events import Stopped
from wsnmerge.network.messages import Message
from wsnmerge.network.network import Network
from wsnmerge.simulation.host import Host
from wsnmerge.simulation.node import Node, Records


class App(ABC):
    """One kind of traffic, on all nodes and the sinks. A node may act only on what it sensed or received."""

    node_class: ClassVar[type[Node]] = Node

    def __init__(self, network: Network, hosts: Sequence[Host], port: int) -> None:
        self.network, self.hosts, self.port = network, hosts, port
        self.clock, self.env, self.events = network.clock, network.env, network.events
        self.traffic, self.mac = network.traffic, network.mac
        self.records = Records()
        self._nodes: dict[int, Node] = {}
        network.traffic.receivers[port] = self.receive
        network.events.on(Stopped, self._stopped)

    def node(self, number: int) -> Node:
        """A running node. Each boot has a fresh one, or a dead process could swallow a message."""
        if (node := self._nodes.get(number)) is None:
            node = self.node_class(self.hosts[number], self.port, self.records)
            if node.up:
                self._nodes[number] = node
        return node

    def begin_round(self) -> None:  # noqa: B027
        """Start this round's processes. The clock stands at its start."""

    @abstractmethod
    def receive(self, node: int, sender: int, message: Message) -> None:
        """A message has reached a node, or a sink. Pass it on, or settle it with `traffic`."""

    def forget(self, node: int) -> None:  # noqa: B027
        """A node has gone down, and its processes with it. Forget what it held, and send nothing."""

    def end_round(self) -> None:  # noqa: B027
        """Before the sink absorbs the round's messages."""

    def summary(self) -> dict[str, Any]:
        """The application's own columns of summary.csv."""
        return {}

    def notes(self) -> list[str]:
        return []

    def _stopped(self, event: Stopped) -> None:
        if node := self._nodes.pop(event.node, None):
            node.up = False
        if event.node < len(self.hosts):
            self.forget(event.node)
