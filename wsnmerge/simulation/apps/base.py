"""What the simulation asks of an application at work."""

from typing import ClassVar, NamedTuple

from wsnmerge.network.messages import Message
from wsnmerge.network.network import Network
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.node import Host, Node, Records
from wsnmerge.simulation.senses import Cadence, Senses
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Exchange


class Context(NamedTuple):
    """What all applications of one simulation share."""

    world: World
    network: Network
    hosts: list[Host]
    exchange: Exchange
    cadence: Cadence
    senses: Senses | None
    """Present where what a node takes is not simply what it learns from."""


class App:
    """One kind of traffic, on all nodes and the sinks. A node may act only on what it sensed or received."""

    node_class: ClassVar[type[Node]] = Node

    def __init__(self, context: Context, port: int) -> None:
        self.world, network, self.hosts, self.exchange, self.cadence, self.senses = context
        self.network, self.clock, self.env, self.events = network, network.clock, network.env, network.events
        self.traffic, self.mac, self.port = network.traffic, network.mac, port
        self.records = Records()
        self._nodes: dict[int, Node] = {}
        network.traffic.receivers[port] = self.receive

    def node(self, number: int) -> Node:
        """A running node. Each boot has a fresh one, or a dead process could swallow a message."""
        if (node := self._nodes.get(number)) is None:
            node = self.node_class(self.hosts[number], self.port, self.records)
            if node.up:
                self._nodes[number] = node
        return node

    def send_to_each(
        self, node: int, peers: list[int], payload: bytes, born: int = 0, round_: int = 0
    ) -> None:
        if copies := [Message(node, payload, self.port, born=born, round=round_) for _ in peers]:
            for copy in copies:
                self.traffic.create(copy)
            self.mac.send_to_each(node, peers, copies)

    def begin_round(self) -> None:
        """Start this round's processes. The clock stands at its start."""

    def receive(self, node: int, sender: int, message: Message) -> None:
        """A message has reached a node, or a sink. Pass it on, or settle it with `traffic`."""

    def forget(self, node: int, time: float) -> None:
        """A node has gone down, and its processes with it. Forget what it held, and send nothing."""
        if stopped := self._nodes.pop(node, None):
            stopped.up = False

    def end_round(self) -> None:
        """Before the sink absorbs the round's messages."""

    def report(self, record: Record) -> None:
        """The run is over. Add the application's own columns, tables and notes."""
