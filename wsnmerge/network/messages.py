"""Messages, and the ports that they are for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

PORTS = ("collect", "downlink", "alarm", "gossip", "routing")
"""The built-in ones. A scenario's `applications` follow."""
COLLECT, DOWNLINK, ALARM, GOSSIP, ROUTING = range(len(PORTS))

BROADCAST = -2
"""In place of a neighbour's number: all who hear the sender. Nobody acknowledges it."""


@dataclass(slots=True, eq=False)
class Message:
    """Bytes on their way from the node that composed them to the application that takes them in."""

    origin: int
    payload: bytes
    port: int = COLLECT
    """The application that it is for."""
    urgent: bool = False
    """Whether it goes ahead of others in every queue."""
    tag: Any = None
    """What its application notes for the statistics. It does not travel, so no node may act on it."""
    born: int = 0
    """The tick at which its content came to be. It does not travel either."""
    round: int = 0
    """The round of that tick."""
    last: bool = True
    """False for all but the last of the messages that a node has composed at once."""
    nodes: int = 1
    """The size of the subtree that it speaks for, which its collector knows from the routes."""
    hops: int = 0
    """How often it has been sent toward a sink."""
    kept: bool = False
    """Whether it has waited for a route."""
    acknowledged: bool = False
    """Whether the origin knows that the next node has it."""
    on_sent: Callable[[bool], object] | None = None
    """Told `acknowledged` once its origin is done with it."""

    def sent(self) -> None:
        """The node that holds it is done with it."""
        if tell := self.on_sent:
            self.on_sent = None
            tell(self.acknowledged)
