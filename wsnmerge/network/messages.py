"""Messages, the count of their fates, and the event trace."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

from wsnmerge.network.clock import Clock, Instant
from wsnmerge.network.field.layouts import Placement

Trace: TypeAlias = Callable[[dict[str, Any]], None]

LOSSES = ("channel", "collision", "queue", "late", "dead", "no_route", "unsent")

PORTS = ("collect", "downlink", "alarm", "gossip", "routing")
COLLECT, DOWNLINK, ALARM, GOSSIP, ROUTING = range(len(PORTS))

BROADCAST = -2
"""In place of a neighbour's number: all who hear the sender. Nobody acknowledges it."""


@dataclass(slots=True, eq=False)
class Message:
    """Bytes on their way from the node that composed them to the application that takes them in."""

    origin: int
    payload: bytes
    port: int = COLLECT
    """The application that it is for. Those for ALARM go ahead of all others."""
    tag: Any = None
    """What its application notes for the statistics. It does not travel, so no node may act on it."""
    born: Instant = Instant(0, 0.0)  # noqa: RUF009 (a tuple)
    """When its content came to be. It does not travel either."""
    last: bool = True
    """False for all but the last of the messages that a node has composed at once."""
    hops: int = 0
    """How often it has been sent toward a sink."""
    acknowledged: bool = False
    """Whether the origin knows that the next node has it."""


Receiver: TypeAlias = Callable[[int, int, Message], None]
"""Takes a node, the neighbour that it heard, and the message."""


@dataclass(slots=True)
class Tally:
    """What became of the messages of one port."""

    totals: ClassVar[tuple[str, ...]] = ("messages", "delivered", "lost")

    messages: int = 0
    delivered: int = 0
    lost: dict[str, int] = field(default_factory=lambda: dict.fromkeys(LOSSES, 0))
    largest_payload: int = 0

    def columns(self) -> dict[str, int]:
        lost = {f"lost_{cause}": count for cause, count in self.lost.items()}
        return {"messages": self.messages, "messages_delivered": self.delivered, **lost}


class Traffic:
    """All that has happened on air. A message that was created is delivered or lost exactly once."""

    totals: ClassVar[tuple[str, ...]] = ("bytes_sent", "transmissions")

    def __init__(self, field: Placement, clock: Clock, trace: Trace | None) -> None:
        self.names = (*field.names, *field.sinks)
        self.clock = clock
        self.trace = trace
        self.tallies = [Tally() for _ in PORTS]
        self.bytes_sent = 0
        self.transmissions = 0
        """The frames on air that carried a message or a part of one, repeats included."""
        self.last_frame = 0.0
        """The time into the round of the latest frame."""
        self._under_way: dict[Message, None] = {}

    def create(self, message: Message, whole: int = 0) -> None:
        """`whole` is the size of all the messages that a node has composed with this one."""
        tally = self.tallies[message.port]
        tally.messages += 1
        tally.largest_payload = max(tally.largest_payload, len(message.payload), whole)
        self._under_way[message] = None
        if self.trace:
            self._log_message("compose", message.origin, message, bytes=len(message.payload))

    def deliver(self, node: int, message: Message) -> None:
        self.tallies[message.port].delivered += 1
        self._under_way.pop(message, None)
        if self.trace:
            self._log_message("deliver", node, message, origin=self.names[message.origin])

    def lose(self, node: int, message: Message, cause: str) -> None:
        self.tallies[message.port].lost[cause] += 1
        self._under_way.pop(message, None)
        if self.trace:
            self._log_message("lose", node, message, origin=self.names[message.origin], cause=cause)

    def is_under_way(self) -> bool:
        """Whether a message whose delay is measured has yet to arrive."""
        return any(message.port in (COLLECT, ALARM) for message in self._under_way)

    def close(self) -> None:
        """The run is over, and what is still under way never arrives."""
        for message in list(self._under_way):
            self.lose(message.origin, message, "unsent")

    def log(self, event: str, node: int, into_round: float | None = None, **details: Any) -> None:
        if self.trace:
            when = {"time_s": float(self.clock.time(into_round)), "round": self.clock.round}
            self.trace({**when, "event": event, "node": self.names[node], **details})

    def log_hop(self, event: str, node: int, peer: int, size: int) -> None:
        self.log(event, node, peer=self.names[peer], bytes=size)

    def _log_message(self, event: str, node: int, message: Message, **details: Any) -> None:
        if message.port != COLLECT:
            details["port"] = PORTS[message.port]
        self.log(event, node, **details)
