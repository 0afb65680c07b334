"""What the simulation adds to the network's stream of events. Whoever is shown them changes nothing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from wsnmerge.network.messages import Message
from wsnmerge.network.topology import RoutingTree
from wsnmerge.simulation.senses import Batch


class RoundBegan(NamedTuple):
    round: int


class Wave(NamedTuple):
    """Nodes are about to train. They keep to the tree on which parents wait, even if a route is newer."""

    tree: RoutingTree
    start: int
    end: int
    """Both are ticks."""
    batch: Batch | None = None


class Trained(NamedTuple):
    node: int
    own: Any


class Combined(NamedTuple):
    """A node sends a message, made of its own contribution and these."""

    message: Message
    own: Any
    received: Sequence[Message]


class Absorbed(NamedTuple):
    """The exchange has taken these in at the sink."""

    received: Sequence[Message]


class Heard(NamedTuple):
    """A node has taken the sink's message in."""

    node: int


class AlarmRaised(NamedTuple):
    node: int


class RoundEnded(NamedTuple):
    round: int
    accuracy: float
