"""What the simulation adds to the network's stream of events. Whoever is shown them changes nothing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from wsnmerge.data.recording import Taken
from wsnmerge.network.messages import Message


class RoundBegan(NamedTuple):
    round: int


class WaveBegan(NamedTuple):
    """Nodes are about to train on these readings."""

    taken: Taken
    due: Taken
    start: int
    """A tick."""
    length: float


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
