"""A node's queue. It exists only while the node has something to send."""

from dataclasses import dataclass, field

from wsnmerge.network.clock import Timer
from wsnmerge.network.mac.lorawan.air import Frame
from wsnmerge.network.messages import ALARM, Message


@dataclass(slots=True, eq=False)
class Parcel:
    """A message, and how far it has come. It is cut as it goes, since the rate may change on the way."""

    message: Message | None
    """None for an empty uplink, which opens windows for the rest of a downlink."""
    size: int = 0
    is_alarm: bool = False
    confirmed: bool = False
    sent: int = 0
    """The bytes that the node is done with."""
    received: int = 0
    """The bytes that the server has without a gap."""
    arrived: bool = False
    failures: int = 0
    cause: str = "channel"
    """Why its last lost frame was lost."""


@dataclass(slots=True, eq=False)
class Outbox:
    node: int
    parcels: list[Parcel] = field(default_factory=list)
    timer: Timer | None = None
    """The wait for the next frame."""
    on_air: Parcel | None = None
    """The parcel whose frame or windows are under way."""

    def add(self, parcel: Parcel, capacity: int) -> Parcel | None:
        """Alarms go ahead of all else. Returns the parcel that is pushed out, if any."""
        parcels = self.parcels
        parcels.insert(sum(each.is_alarm for each in parcels) if parcel.is_alarm else len(parcels), parcel)
        # The messages that a node composed at once take one place.
        if len(parcels) > capacity and sum(_ends_a_message(each) for each in parcels[:-1]) >= capacity:
            return parcels.pop(-2 if parcels[-1] is self.on_air else -1)
        return None


@dataclass(slots=True, eq=False)
class Uplink:
    """One frame of a parcel, and the two windows after it."""

    outbox: Outbox
    parcel: Parcel
    part: int
    """The bytes of the parcel that it carries."""
    size: int
    airtime: float
    channel: int
    rate: int
    """Its place among the rates."""
    frame: Frame | None = None
    gateways: list[int] | None = None
    """Those that got it, while the server has yet to reply."""


def parcel_of(message: Message, confirmed: bool | str) -> Parcel:
    is_alarm = message.port == ALARM
    return Parcel(
        message, len(message.payload), is_alarm, is_alarm if confirmed == "alarms" else bool(confirmed)
    )


def _ends_a_message(parcel: Parcel) -> bool:
    return parcel.message is not None and parcel.message.last
