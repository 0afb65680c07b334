"""What MACs with acknowledgements share: queues, fragments, retries, duplicates and contention."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import simpy
from pydantic import Field, PositiveInt

from wsnmerge.kinds import OrNone
from wsnmerge.network.environment import Story
from wsnmerge.network.events import FrameReceived
from wsnmerge.network.mac.base import Context, LinkLayer, Mac, overflows
from wsnmerge.network.messages import BROADCAST, Message
from wsnmerge.network.phy.radios import Radio
from wsnmerge.units import Seconds

# IEEE 802.15.4's timings, in the time that one byte takes (32 µs there), so that they suit any radio.
TURNAROUND = 6  # aTurnaroundTime
ACK_SLACK = 10  # aUnitBackoffPeriod, as a part of macAckWaitDuration
SPREAD = 100
"""In turns on the air, for each frame of the longest message."""


class AcknowledgedMac(Mac):
    retries: Annotated[int, Field(ge=0, le=255)] = 3
    """How often a frame is sent again for want of an acknowledgement."""
    queue: PositiveInt = 64
    """The most messages that a node holds for sending. Further ones are lost."""
    idle_listening: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of its idle time for which a radio listens, as it must to stay in step or be reachable."""


@dataclass(slots=True, eq=False)
class Parcel:
    """A message in a node's queue, and how far it has come."""

    node: int
    to: int
    message: Message
    frames: list[int]
    size: int = 0
    """That of the present frame."""
    acknowledged: int = 0
    """The frames that the sender knows to have arrived."""
    received: int = 0
    """The frames that the neighbour has. It knows a repeated frame by its number."""
    failures: int = 0
    """The failed attempts at the present frame."""
    attempts: int = 0
    cause: str = "channel"
    """Why the last attempt failed."""
    following: Sequence[int] = ()
    """Those who have had every frame so far."""


class AcknowledgedLayer(LinkLayer):
    """A subclass decides when an attempt is made and what becomes of it."""

    settings: AcknowledgedMac
    attempt_time: float
    """How long an attempt usually takes, with the wait for it."""

    def __init__(self, settings: AcknowledgedMac, context: Context) -> None:
        super().__init__(settings, context)
        self.retries, self.idle_listening = settings.retries, settings.idle_listening
        self.ack = self.radio.frame()[2]
        self.byte_time = self.frame_time / (self.payload + self.overhead)
        turnaround = min(TURNAROUND, self.radio.longest_turnaround / self.byte_time)
        self.turnaround = turnaround * self.byte_time
        self.ack_wait = (turnaround + ACK_SLACK) * self.byte_time + self.radio.airtime(self.priced(self.ack))
        self.queues: dict[int, list[Parcel]] = {}
        """Those that are not empty. The first parcel of each is in an attempt."""
        self.senders: dict[int, simpy.Process] = {}
        """The process that works off each queue."""

    def send(self, node: int, to: int, message: Message) -> None:
        if len(message.payload) > self.largest:
            self.refuse(node, message)
            return
        parcel = Parcel(node, to, message, self.frames(len(message.payload)))
        if (queue := self.queues.get(node)) is None:
            queue = self.queues[node] = [parcel]
            self.senders[node] = self.env.start(self._work_off(node, queue))
            return
        if self._is_6lowpan and message.origin != node and not self._has_buffers(queue, parcel):
            self._drop(parcel, "queue")
            return
        queue.insert(_after_urgent(queue) if message.urgent else len(queue), parcel)
        if overflows(queue, self.settings.queue):
            self._drop(queue.pop(), "queue")

    def drop_queue(self, node: int, cause: str) -> None:
        self.env.stop(self.senders[node])
        self._abandon(self.queues[node], cause)
        self._rest(node)

    def time_to_reach(self, peers: int, size: int) -> float:
        # Twice the frames leave room for retries. A peer that will go to sleep must stay for them all.
        spare = 1 if self.always_reachable else max(self.retries, 1)
        return (2 * peers * len(self.frames(size)) + spare) * self.attempt_time

    @abstractmethod
    def _attempt(self, parcel: Parcel) -> Story:
        """Send the first unacknowledged frame, `_accept` it if it arrives, and return if it was answered.

        A broadcast counts as answered, since none is repeated.
        """

    def _work_off(self, node: int, queue: list[Parcel]) -> Story:
        if not queue:  # It was dropped before this process began.
            return
        while queue:
            parcel = queue[0]
            parcel.size = parcel.frames[parcel.acknowledged]
            acknowledged = yield from self._attempt(parcel)
            if self.up[node]:
                self._conclude(queue, parcel, acknowledged)
            else:
                self._abandon(queue, "dead")
        self._rest(node)

    def _has_buffers(self, queue: list[Parcel], parcel: Parcel) -> bool:
        """For a message to relay. A node's own wait in its application until the stack has room."""
        relayed = (each for each in queue if each.message.origin != each.node)
        taken = sum(len(each.frames) - each.acknowledged for each in relayed)
        spare = len(parcel.frames) > 1  # Fragments need one.
        return taken + len(parcel.frames) + spare <= self.settings.buffers

    def _rest(self, node: int) -> None:
        """A node has nothing more to send."""
        del self.queues[node], self.senders[node]

    def _accept(self, parcel: Parcel, hearers: list[int]) -> None:
        """These nodes have received the frame, perhaps not for the first time."""
        if parcel.to != BROADCAST:
            self.last_heard[parcel.to] = self.env.ticks
        if FrameReceived in self.events:
            for hearer in hearers:
                self.events.emit(FrameReceived(hearer, parcel.node, parcel.size))
        if parcel.received == parcel.acknowledged:
            parcel.following = (
                [each for each in hearers if each in parcel.following] if parcel.received else hearers
            )
            parcel.received += 1
            if parcel.received == len(parcel.frames):
                for hearer in parcel.following:
                    self.traffic.arrive(hearer, parcel.node, parcel.message)

    def _conclude(self, queue: list[Parcel], parcel: Parcel, acknowledged: bool) -> None:
        """Go on to the next attempt, frame or message."""
        parcel.attempts += 1
        if acknowledged:
            parcel.acknowledged += 1
            parcel.failures = 0
        else:
            parcel.failures += 1
        if parcel.acknowledged == len(parcel.frames) or parcel.failures > self.retries:
            if parcel.message.origin == parcel.node:
                parcel.message.acknowledged = acknowledged
            self._drop(parcel, parcel.cause)
            if self.feedback and parcel.to != BROADCAST:
                frames = parcel.acknowledged + (not acknowledged)
                self.feedback(parcel.node, parcel.to, acknowledged, parcel.attempts / frames)
            queue.pop(0)
        elif len(queue) > 1 and queue[1].message.urgent and not parcel.message.urgent:
            queue.insert(_after_urgent(queue), parcel)
            queue.pop(0)

    def _abandon(self, queue: list[Parcel], cause: str) -> None:
        while queue:
            self._drop(queue.pop(0), cause)

    def _drop(self, parcel: Parcel, cause: str) -> None:
        """It is lost unless it has arrived, with only an acknowledgement missing."""
        if parcel.received < len(parcel.frames):
            self.traffic.lose(parcel.node, parcel.message, cause)
        elif parcel.message.origin == parcel.node:
            parcel.message.sent()


def _after_urgent(queue: list[Parcel]) -> int:
    """The place behind the first parcel and the urgent ones that follow it."""
    return 1 + sum(each.message.urgent for each in queue[1:])


class ContendingMac(AcknowledgedMac):
    spread: Annotated[Seconds | None, OrNone] = None
    """The leaves of a round's wave start at random within this time; `none` leaves 100 turns on the air for
    each frame of the longest message."""


def exponents_in_order(mac: Any) -> Any:
    """For a MAC that backs off."""
    if mac.min_exponent > mac.max_exponent:
        raise ValueError(f"Write a max_exponent of at least the min_exponent, {mac.min_exponent}.")
    return mac


class DutyCycledMac(ContendingMac):
    """Radios wake by themselves. Idle wake-ups are never simulated: `idle_listening` pays for them."""

    retries: Annotated[int, Field(ge=0, le=255)] = 7
    """How often a frame is sent again for want of an acknowledgement."""

    def check(self, radio: Radio) -> None:
        super().check(radio)
        if not radio.is_802154:
            raise ValueError(
                f"The MAC {self.kind} needs an IEEE 802.15.4 radio, and {radio.kind} is none. "
                "Write another radio, such as nrf52840, or `mac: lorawan`."
            )
        if radio.duty_cycle < 1:
            raise ValueError(f"The MAC {self.kind} keeps to no radio.duty_cycle. Leave that out.")


class ContendingLayer(AcknowledgedLayer):
    """Its nodes contend for the air, so a round's wave is spread out in time."""

    settings: ContendingMac
    turn: float
    """How long one frame keeps the neighbours of its sender from sending."""

    def stagger(self, node: int, levels: int, size: int) -> float:
        return self._spread(levels, size) * self.random()

    def usual_wait(self, levels: int, size: int) -> float:
        attempts = (self.frame_count(size) + 1) * (self.retries + 1)
        return self._spread(levels, size) + attempts * self.attempt_time

    def _spread(self, levels: int, size: int) -> float:
        if (spread := self.settings.spread) is None:
            spread = SPREAD * self.frame_count(size) * self.turn
        return min(spread, self.period / levels / 2)
