"""What the simulation asks of an application."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from wsnmerge.network.messages import Message
from wsnmerge.network.network import Network
from wsnmerge.simulation.host import Host


class App(ABC):
    """One kind of traffic, on all nodes and the sinks. A node may act only on what it sensed or received."""

    port: ClassVar[int]
    totals: ClassVar[tuple[str, ...]] = ()
    """The counters that `skip: auto` raises for the rounds that it leaves out."""

    def __init__(self, network: Network, hosts: Sequence[Host]) -> None:
        self.network, self.hosts = network, hosts
        self.clock, self.traffic, self.mac = network.clock, network.traffic, network.mac
        network.receivers[self.port] = self.receive
        network.on_down.append(self.reset)

    @abstractmethod
    def begin_round(self) -> None:
        """Set this round's steps on the clock, which stands at its start."""

    @abstractmethod
    def receive(self, node: int, sender: int, message: Message) -> None:
        """A message has reached a node, or a sink. Pass it on, or settle it with `traffic`."""

    def reset(self, node: int) -> None:  # noqa: B027
        """A node has crashed or its battery is empty. Forget what it held, and send nothing from here."""

    def summary(self) -> dict[str, float | int | None]:
        """The application's own columns of summary.csv."""
        return {}
