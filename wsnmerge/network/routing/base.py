"""What the network asks of a routing protocol."""

from abc import ABC, abstractmethod
from typing import Annotated

from pydantic import Field

from wsnmerge.kinds import Kind
from wsnmerge.network.mac.base import LinkLayer
from wsnmerge.network.routing.tree import RoutingTree
from wsnmerge.network.topology import Topology


class RoutingProtocol(Kind, family="routing"):
    """How nodes choose their parents."""

    min_delivery: Annotated[float, Field(gt=0, le=1)] = 0.1
    """A link is used only if a full frame, and its acknowledgement, cross it with this chance."""

    @abstractmethod
    def start(self, mac: LinkLayer, topology: Topology) -> "Router":
        """The protocol at work in one simulation."""


class Router(ABC):
    """A routing protocol at work. It emits `Rerouted` for each new route.

    One that has traffic of its own sends it by `mac.send`, takes the port ROUTING among the traffic's
    `receivers`, and learns how its links fare by `mac.feedback`.
    """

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
