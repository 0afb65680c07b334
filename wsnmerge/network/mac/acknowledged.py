"""What `tdma` and `csma` share: queues, fragments, acknowledgements, retries and the duplicate filter."""

from abc import abstractmethod
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from wsnmerge.arrays import Floats
from wsnmerge.network.mac.base import LinkLayer, Mac, Medium, Receiver
from wsnmerge.network.messages import Message
from wsnmerge.network.routing.tree import Tree

# IEEE 802.15.4's timings, in the time that one byte takes (32 µs there), so that they suit any radio.
TURNAROUND = 6
ACK_SLACK = 10


class AcknowledgedMac(Mac):
    retries: Annotated[int, Field(ge=0, le=255)] = 3
    """How often a frame is sent again for want of an acknowledgement."""
    queue: PositiveInt = 64
    """The most messages that a node holds for sending. Further ones are lost."""
    idle_listening: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of its idle time for which a radio listens, as it must to stay in step or be reachable."""


@dataclass(slots=True, eq=False)
class Outbox:
    """A node's queue, and how far the first message in it has come."""

    node: int
    queue: deque[Message] = field(default_factory=deque)
    parent: int = 0
    frames: list[int] = field(default_factory=list)
    acknowledged: int = 0
    """The frames that the sender knows to have arrived."""
    received: int = 0
    """The frames that the parent has. It knows a repeated frame by its number."""
    failures: int = 0
    cause: str = "channel"
    """Why the last attempt failed."""


class AcknowledgedLayer(LinkLayer):
    """A subclass decides when an attempt is made and what becomes of it."""

    def __init__(self, settings: AcknowledgedMac, medium: Medium) -> None:
        super().__init__(settings, medium)
        self.retries, self.capacity = settings.retries, settings.queue
        self.idle_listening = settings.idle_listening
        self.ack = self.radio.frame()[2]
        self.frame_time = self.radio.airtime(self.payload + self.overhead)
        self.byte_time = self.frame_time / (self.payload + self.overhead)
        turnaround = min(TURNAROUND, self.radio.longest_turnaround / self.byte_time)
        self.turnaround = turnaround * self.byte_time
        self.ack_wait = (turnaround + ACK_SLACK) * self.byte_time + self.radio.airtime(self.priced(self.ack))
        self.outboxes = [Outbox(node) for node in range(len(self.up))]

    def begin_round(self, tree: Tree, receivers: Sequence[Receiver]) -> None:
        super().begin_round(tree, receivers)
        self.on_time = [0.0] * len(self.up)
        """How long each radio has been on in this round."""

    def send(self, node: int, message: Message) -> None:
        outbox = self.outboxes[node]
        # A node's independent frames are one report, and take one place.
        if len(outbox.queue) >= self.capacity and sum(each.last for each in outbox.queue) >= self.capacity:
            self.traffic.lose(node, message, "queue")
            return
        outbox.queue.append(message)
        if len(outbox.queue) == 1:
            self._start_message(outbox)

    def end_round(self) -> None:
        for outbox in self.outboxes:
            if outbox.queue:
                self._abandon(outbox, "unsent" if self.up[outbox.node] else "dead")
        super().end_round()

    def idle_energy(self) -> Floats:
        idle = np.maximum(self.period - np.array(self.on_time[:-1]), 0)
        return np.asarray(idle * self.idle_listening * self.radio.listen)

    @abstractmethod
    def _attempt(self, outbox: Outbox) -> None:
        """Send the first unacknowledged frame. Call `_accept` if it arrives, and `_conclude` in any case."""

    def _start_message(self, outbox: Outbox) -> None:
        outbox.parent = self.parents[outbox.node]
        outbox.frames = self.frames(len(outbox.queue[0].payload))
        outbox.acknowledged = outbox.received = outbox.failures = 0
        self._attempt(outbox)

    def _accept(self, outbox: Outbox) -> None:
        """The parent has received the frame, perhaps not for the first time."""
        self.last_heard[outbox.parent] = self.env.now
        if self.traffic.trace:
            self.traffic.log_hop("receive", outbox.parent, outbox.node, outbox.frames[outbox.acknowledged])
        if outbox.received == outbox.acknowledged:
            outbox.received += 1
            if outbox.received == len(outbox.frames):
                self.receivers[outbox.parent](outbox.queue[0])

    def _conclude(self, outbox: Outbox, acknowledged: bool) -> None:
        """Go on to the next attempt, frame or message."""
        if not self.up[outbox.node]:
            self._abandon(outbox, "dead")
            return
        if acknowledged:
            outbox.acknowledged += 1
            outbox.failures = 0
        else:
            outbox.failures += 1
        if outbox.acknowledged < len(outbox.frames) and outbox.failures <= self.retries:
            self._attempt(outbox)
            return
        message = outbox.queue.popleft()
        if message.origin == outbox.node:
            message.acknowledged = acknowledged
        if outbox.received < len(outbox.frames):
            self.traffic.lose(outbox.node, message, outbox.cause)
        if outbox.queue:
            self._start_message(outbox)

    def _abandon(self, outbox: Outbox, cause: str) -> None:
        if outbox.received == len(outbox.frames):
            outbox.queue.popleft()  # It has arrived; only the acknowledgement is missing.
        while outbox.queue:
            self.traffic.lose(outbox.node, outbox.queue.popleft(), cause)
