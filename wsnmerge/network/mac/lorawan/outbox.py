"""A node's queue. It exists only while the node has something to send."""

from dataclasses import dataclass, field

import simpy

from wsnmerge.network.mac.lorawan.air import Transmission
from wsnmerge.network.messages import Message


@dataclass(slots=True, eq=False)
class Pending:
    """A message, and how far it has come. It is cut as it goes, since the rate may change on the way."""

    message: Message | None
    """None for an empty uplink, which opens windows for the rest of a downlink."""
    size: int = 0
    urgent: bool = False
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
    port: int = -1
    """Where its energy is booked."""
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
        parcels = self.parcels
        parcels.insert(sum(each.urgent for each in parcels) if parcel.urgent else len(parcels), parcel)
        # The messages that a node composed at once take one place.
        if len(parcels) > capacity and sum(_ends_a_message(each) for each in parcels[:-1]) >= capacity:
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
    frame: Transmission | None = None
    gateways: list[int] | None = None
    """Those that got it, while the server has yet to reply."""


def parcel_of(message: Message, confirmed: bool | str) -> Pending:
    urgent = message.urgent
    return Pending(
        message,
        len(message.payload),
        urgent,
        urgent if confirmed == "alarms" else bool(confirmed),
        port=message.port,
    )


def _ends_a_message(parcel: Pending) -> bool:
    return parcel.message is not None and parcel.message.last
