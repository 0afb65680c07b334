"""What MACs with acknowledgements share: queues, fragments, retries and the duplicate filter."""

from abc import abstractmethod
from collections import deque
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, PositiveInt

from wsnmerge.network.mac.base import LinkLayer, Mac, Medium
from wsnmerge.network.messages import ALARM, BROADCAST, Message

# IEEE 802.15.4's timings, in the time that one byte takes (32 µs there), so that they suit any radio.
TURNAROUND = 6  # aTurnaroundTime
ACK_SLACK = 10  # aUnitBackoffPeriod, as a part of macAckWaitDuration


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
    acknowledged: int = 0
    """The frames that the sender knows to have arrived."""
    received: int = 0
    """The frames that the neighbour has. It knows a repeated frame by its number."""
    failures: int = 0
    """The failed attempts at the present frame."""
    attempts: int = 0
    cause: str = "channel"
    """Why the last attempt failed."""
    following: list[int] | None = None
    """For a broadcast, those who have had every frame so far."""


class AcknowledgedLayer(LinkLayer):
    """A subclass decides when an attempt is made and what becomes of it."""

    attempt_time: float
    """How long an attempt usually takes, with the wait for it."""

    def __init__(self, settings: AcknowledgedMac, medium: Medium) -> None:
        super().__init__(settings, medium)
        self.retries, self.capacity = settings.retries, settings.queue
        self.idle_listening = settings.idle_listening
        self.ack = self.radio.frame()[2]
        self.byte_time = self.frame_time / (self.payload + self.overhead)
        turnaround = min(TURNAROUND, self.radio.longest_turnaround / self.byte_time)
        self.turnaround = turnaround * self.byte_time
        self.ack_wait = (turnaround + ACK_SLACK) * self.byte_time + self.radio.airtime(self.priced(self.ack))
        self.queues: list[deque[Parcel]] = [deque() for _ in self.up]
        """The first parcel of a queue is always in an attempt."""

    def send(self, node: int, to: int, message: Message) -> None:
        queue, parcel = self.queues[node], Parcel(node, to, message, self.frames(len(message.payload)))
        if message.port == ALARM and queue:
            queue.insert(_after_alarms(queue, 1), parcel)
        else:
            queue.append(parcel)
        # The messages that a node composed at once take one place.
        if (
            len(queue) > self.capacity
            and sum(each.message.last for each in queue) - queue[-1].message.last >= self.capacity
        ):
            self._drop(queue.pop(), "queue")
        elif len(queue) == 1:
            self._attempt(parcel)

    def time_to_reach(self, peers: int, size: int) -> float:
        # Twice the frames leave room for retries.
        return (2 * peers * len(self.frames(size)) + 1) * self.attempt_time

    def end_round(self) -> None:
        if not self.clock.continuous:
            for node, queue in enumerate(self.queues):
                if queue:
                    self._abandon(queue, "unsent" if self.up[node] else "dead")

    @abstractmethod
    def _attempt(self, parcel: Parcel) -> None:
        """Send the first unacknowledged frame. Call `_accept` if it arrives, and `_conclude` in any case."""

    def _accept(self, parcel: Parcel) -> None:
        """The neighbour has received the frame, perhaps not for the first time."""
        self.last_heard[parcel.to] = self.clock.now
        if self.traffic.trace:
            self.traffic.log_hop("receive", parcel.to, parcel.node, parcel.frames[parcel.acknowledged])
        if parcel.received == parcel.acknowledged:
            parcel.received += 1
            if parcel.received == len(parcel.frames):
                self.receivers[parcel.message.port](parcel.to, parcel.node, parcel.message)

    def _accept_broadcast(self, parcel: Parcel, hearers: list[int]) -> None:
        """These nodes have received the frame. Conclude it as acknowledged, since none is repeated."""
        if self.traffic.trace:
            for hearer in hearers:
                self.traffic.log_hop("receive", hearer, parcel.node, parcel.frames[parcel.received])
        earlier = parcel.following
        parcel.following = hearers if earlier is None else [each for each in hearers if each in earlier]
        parcel.received += 1
        if parcel.received == len(parcel.frames):
            for hearer in parcel.following:
                self.receivers[parcel.message.port](hearer, parcel.node, parcel.message)

    def _conclude(self, parcel: Parcel, acknowledged: bool) -> None:
        """Go on to the next attempt, frame or message."""
        node, queue = parcel.node, self.queues[parcel.node]
        if not self.up[node]:
            self._abandon(queue, "dead")
            return
        parcel.attempts += 1
        if parcel.message.port == ALARM:
            self.alarm_joules += self._attempt_joules(parcel, acknowledged)
        if acknowledged:
            parcel.acknowledged += 1
            parcel.failures = 0
        else:
            parcel.failures += 1
        if parcel.acknowledged == len(parcel.frames) or parcel.failures > self.retries:
            self._finish(parcel, acknowledged)
            queue.popleft()
        elif len(queue) > 1 and queue[1].message.port == ALARM != parcel.message.port:
            queue.popleft()
            queue.insert(_after_alarms(queue, 0), parcel)
        if queue:
            self._attempt(queue[0])

    def _attempt_joules(self, parcel: Parcel, acknowledged: bool) -> float:
        """What the frames of the attempt that has ended cost the nodes. A MAC adds its own preambles."""
        send, receive, *_ = self.frame_cost(parcel.node, parcel.to, parcel.frames[parcel.acknowledged])
        send_ack, receive_ack, *_ = self.frame_cost(parcel.to, parcel.node, self.ack)
        at_peer = receive * (acknowledged or parcel.cause == "channel") + send_ack * acknowledged
        return send + receive_ack * acknowledged + at_peer * (parcel.to < self.nodes)

    def _finish(self, parcel: Parcel, acknowledged: bool) -> None:
        if parcel.message.origin == parcel.node:
            parcel.message.acknowledged = acknowledged
        self._drop(parcel, parcel.cause)
        if self.feedback and parcel.to != BROADCAST:
            frames = parcel.acknowledged + (not acknowledged)
            self.feedback(parcel.node, parcel.to, acknowledged, parcel.attempts / frames)

    def _abandon(self, queue: deque[Parcel], cause: str) -> None:
        while queue:
            self._drop(queue.popleft(), cause)

    def _drop(self, parcel: Parcel, cause: str) -> None:
        """It is lost unless it has arrived, with only an acknowledgement missing."""
        if parcel.received < len(parcel.frames):
            self.traffic.lose(parcel.node, parcel.message, cause)


def _after_alarms(queue: deque[Parcel], start: int) -> int:
    """The first place from `start` on that holds no alarm."""
    while start < len(queue) and queue[start].message.port == ALARM:
        start += 1
    return start
