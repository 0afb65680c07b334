"""A node's queue. It exists only while the node has something to send."""

from dataclasses import dataclass, field

import simpy

from wsnmerge.network.messages import Message


@dataclass(slots=True, eq=False)
class Pending:
    """A message, and how far it has come. It is cut as it goes, since the rate may change on the way."""

    message: Message
    confirmed: bool = False
    sent: int = 0
    """The bytes that the node is done with."""
    received: int = 0
    """The bytes that the server has without a gap."""
    arrived: bool = False
    attempts: int = 0
    """How often its present frame has been sent."""
    counter: int = 0
    """That frame's number among the node's, from whose gaps the server learns of losses."""
    cause: str = "channel"
    """Why its last lost frame was lost."""


@dataclass(slots=True, eq=False)
class Outbox:
    node: int
    parcels: list[Pending] = field(default_factory=list)
    timer: simpy.Event | None = None
    """The wait for the next frame."""
    on_air: Pending | None = None
    """The parcel whose frame or windows are under way."""

    def add(self, parcel: Pending, capacity: int) -> Pending | None:
        """Urgent ones go ahead of all else. Returns the parcel that is pushed out, if any."""
        parcels, urgent = self.parcels, parcel.message.urgent
        parcels.insert(sum(each.message.urgent for each in parcels) if urgent else len(parcels), parcel)
        # The messages that a node composed at once take one place.
        if len(parcels) > capacity and sum(each.message.last for each in parcels[:-1]) >= capacity:
            return parcels.pop(-2 if parcels[-1] is self.on_air else -1)
        return None


@dataclass(slots=True, eq=False)
class Attempt:
    """One frame of a parcel, and the two windows after it."""

    outbox: Outbox
    parcel: Pending
    part: int
    """The bytes of the parcel that it carries."""
    size: int
    airtime: float
    channel: int
    rate: int
    """Its place among the rates."""
