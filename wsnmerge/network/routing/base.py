"""What the network asks of a routing protocol."""

from abc import ABC, abstractmethod
from typing import Annotated

from pydantic import Field

from wsnmerge.kinds import Kind
from wsnmerge.network.mac.base import LinkLayer, Medium
from wsnmerge.network.routing.tree import RoutingTree


class Routing(Kind, family="routing"):
    """How nodes choose their parents."""

    min_delivery: Annotated[float, Field(gt=0, le=1)] = 0.1
    """A link is used only if a full frame, and its acknowledgement, cross it with this chance."""

    @abstractmethod
    def start(self, medium: Medium, mac: LinkLayer) -> "Router": ...


class Router(ABC):
    """A routing protocol at work.

    One that has traffic of its own sends it by `mac.send`, takes the port ROUTING among the medium's
    `receivers`, and learns how its links fare by `mac.feedback`.
    """

    tree: RoutingTree
    """The routes as they were when the round began. Before the first round, those that can be had."""

    def set_up(self) -> None:  # noqa: B027
        """The run begins. What this costs at once is left out of projections of life."""

    @abstractmethod
    def begin_round(self) -> None:
        """Bring `tree` up to date. It stays the same object while no route has changed."""

    def next_hop(self, node: int) -> int:
        """The neighbour toward a sink at this moment, or NO_PARENT."""
        return self.tree.parents[node]

    def is_settled(self) -> bool:
        """False if the routes are due to change even while no node comes or goes. `skip: auto` then waits."""
        return True

    def summary(self) -> dict[str, float | int | None]:
        """The protocol's own columns of summary.csv."""
        return {}

    def reset(self, node: int) -> None:  # noqa: B027
        """A node has crashed or its battery is empty, and it has forgotten all. Send nothing from here."""
