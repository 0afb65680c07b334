"""Messages, the count of their fates, and the event trace."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import simpy

from wsnmerge.network.field.layouts import Field

Trace: TypeAlias = Callable[[dict[str, Any]], None]

LOSSES = ("channel", "collision", "queue", "late", "dead", "no_route", "unsent")


@dataclass(slots=True, eq=False)
class Message:
    """Bytes on their way from the node that composed them to the next collector or the sink."""

    origin: int
    payload: bytes
    contributors: int = 0
    """A bit for each node whose contribution is inside. It serves the statistics, and does not travel."""
    acknowledged: bool = False
    """Whether the origin knows that its parent has it."""
    last: bool = True
    """False for all but the last of a node's independent frames, which together count as its report."""


class Traffic:
    """The clock of the current round, and all that has happened on air."""

    def __init__(self, field: Field, period: float, trace: Trace | None) -> None:
        self.names = (*field.names, field.sink_name)
        self.period = period
        self.trace = trace
        self.round = 0
        self.env = simpy.Environment()
        self.last_frame = 0.0
        """The time into the round of the latest frame."""
        self.messages = 0
        self.delivered = 0
        self.lost = dict.fromkeys(LOSSES, 0)
        self.largest_payload = 0
        self.bytes_sent = 0

    def next_round(self) -> None:
        """Each round's clock starts at 0, so that microseconds stay exact however long the run is."""
        self.round += 1
        self.last_frame = 0.0
        self.env = simpy.Environment()

    def time(self, into_round: float | None = None) -> float:
        """Seconds since the run began."""
        return (self.round - 1) * self.period + (self.env.now if into_round is None else into_round)

    def create(self, message: Message, whole: int = 0) -> None:
        """`whole` is the size of the report that an independent frame belongs to."""
        self.messages += 1
        self.largest_payload = max(self.largest_payload, len(message.payload), whole)
        if self.trace:
            self.log("compose", message.origin, bytes=len(message.payload))

    def deliver(self, node: int, message: Message) -> None:
        self.delivered += 1
        if self.trace:
            self.log("deliver", node, origin=self.names[message.origin])

    def lose(self, node: int, message: Message, cause: str) -> None:
        self.lost[cause] += 1
        if self.trace:
            self.log("lose", node, origin=self.names[message.origin], cause=cause)

    def log(self, event: str, node: int, into_round: float | None = None, **details: Any) -> None:
        if self.trace:
            when = {"time_s": float(self.time(into_round)), "round": self.round}
            self.trace({**when, "event": event, "node": self.names[node], **details})

    def log_hop(self, event: str, node: int, peer: int, size: int) -> None:
        self.log(event, node, peer=self.names[peer], bytes=size)
