"""The MAC that costs only the frames themselves."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeAlias

import simpy
from simpy import Timeout

from wsnmerge.network.energy.ledger import RECEIVE, SEND
from wsnmerge.network.environment import TICKS, cancel, to_ticks
from wsnmerge.network.events import FrameReceived, FrameSent
from wsnmerge.network.mac.base import Context, LinkLayer, Mac
from wsnmerge.network.messages import BROADCAST, Message


class Ideal(Mac, kind="ideal"):
    """No contention, acknowledgements, idle listening or routing traffic. Each frame is sent once."""

    collides: ClassVar[bool] = False

    def start(self, context: Context) -> LinkLayer:
        return _IdealLayer(self, context)


@dataclass(frozen=True, slots=True)
class _Hop:
    """What all frames of a message take on one link."""

    duration: int
    """The ticks until it has arrived."""
    occupied: int
    """Those until the next may start."""
    airtime: float
    send: float
    receive: float
    frames: int
    size: int
    chance: float


_Copies: TypeAlias = Sequence[tuple[int, Message]]
"""Who is to get which message."""
_Turn: TypeAlias = tuple[int, int, _Hop, Message, _Copies | None, int, int]
"""One transmission: its sender, its farthest listener, its cost, the message, and any copies for several
listeners; then the sender's `free_at` and `paid_off` before it."""


class _IdealLayer(LinkLayer):
    """A hop is one event, however many frames it takes."""

    free_routing = True
    always_reachable = True

    def __init__(self, settings: Mac, context: Context) -> None:
        super().__init__(settings, context)
        self.hop = self.links.cached(self._hop)
        self.urgent_free_at = [0] * len(self.up)
        self.queues: defaultdict[int, dict[simpy.Event, _Turn]] = defaultdict(dict)
        """The turns that each node has booked, by the events at their ends."""

    def send(self, node: int, to: int, message: Message, copies: _Copies | None = None) -> None:
        """Take a node's next turn."""
        if (size := len(message.payload)) > self.largest:
            for _, copy in copies or [(to, message)]:
                self.refuse(node, copy)
            return
        if to == BROADCAST:
            copies, to = (), self.audience(node)[1]
        hop, now = self.hop(node, to, size), self.env.ticks
        turn = node, to, hop, message, copies, self.free_at[node], self.paid_off[node]
        # An urgent message waits only for the duty cycle and for its like. Turns already booked are kept.
        free_at = self.urgent_free_at if message.urgent and self.duty_cycle == 1 else self.free_at
        if (start := free_at[node]) < now:
            start = now
        if self.credit:
            hop = self._on_credit(node, hop, start)
        free_at[node] = start + hop.occupied
        end = Timeout(self.env, (start + hop.duration - now) / TICKS, turn)
        end.callbacks.append(self._transmit)
        self.queues[node][end] = turn

    def send_to_each(self, node: int, peers: Sequence[int], copies: Sequence[Message]) -> None:
        self.send(node, self._farthest(node, peers), copies[0], [*zip(peers, copies, strict=True)])

    def drop_queue(self, node: int, cause: str) -> None:
        turns = self.queues.pop(node)
        *_, self.free_at[node], self.paid_off[node] = next(iter(turns.values()))
        self.urgent_free_at[node] = 0
        for end, (_, to, _, message, copies, _, _) in turns.items():
            cancel(end)
            for _, copy in [(to, message)] if copies is None else copies:
                self.traffic.lose(node, copy, cause)

    def time_to_reach(self, peers: int, size: int) -> float:
        return (len(self.frames(size)) + 1) * self.frame_time / self.pace

    def _on_credit(self, node: int, hop: _Hop, start: int) -> _Hop:
        """The hop, as far as the credit shortens it."""
        owed, airtime = max(self.paid_off[node] - start, 0), to_ticks(hop.airtime)
        self.paid_off[node] = start + owed + hop.occupied
        saved = self.credit - owed
        duration, occupied = max(hop.duration - saved, airtime), max(hop.occupied - saved, airtime)
        return replace(hop, duration=duration, occupied=occupied)

    def _transmit(self, end: Any) -> None:
        node, to, hop, message, copies, _, _ = end.value
        del self.queues[node][end]
        if sent := self.pay(node, SEND, hop.send, message.port):
            self.on_air.bytes += hop.size
            self.on_air.transmissions += hop.frames
            self.traffic.last_frame = self.env.ticks
            self.on_time[node] += hop.airtime
            if FrameSent in self.events:
                self.events.emit(FrameSent(node, to, hop.size))
        if copies is None:
            cause = self._reach(node, to, message, hop) if sent else "dead"
            if cause:
                self.traffic.lose(node, message, cause)
            if self.feedback:
                self.feedback(node, to, not cause, 1)
            return
        # A broadcast has no copies, and so none that could be lost.
        for peer, copy in copies or [(hearer, message) for hearer in self.audience(node)[0]]:
            cause = self._reach(node, peer, copy, self.hop(node, peer, len(copy.payload))) if sent else "dead"
            if cause and copies:
                self.traffic.lose(node, copy, cause)

    def _reach(self, node: int, to: int, message: Message, hop: _Hop) -> str:
        """Why the neighbour does not get the message; empty if it does."""
        if not self.pay(to, RECEIVE, hop.receive, message.port):
            return "dead"
        self.on_time[to] += hop.airtime
        chance = hop.chance
        if self.conditions:
            chance *= self.conditions.factor(node, to) ** hop.frames
        if chance < 1 and self.random() >= chance:
            return "channel"
        if FrameReceived in self.events:
            self.events.emit(FrameReceived(to, node, hop.size))
        self.last_heard[to], message.acknowledged = self.traffic.last_frame, True
        if message.on_sent:
            message.sent()
        self.traffic.arrive(to, node, message)
        return ""

    def _hop(self, node: int, to: int, payload: int) -> _Hop:
        frames = self.frames(payload)
        costs = (self.usual_cost(node, to, size) for size in frames)
        send, receive, airtimes, chances = zip(*costs, strict=True)
        airtime, paced = sum(airtimes), sum(airtimes[:-1]) / self.duty_cycle
        times = to_ticks(paced + airtimes[-1]), to_ticks(airtime / self.duty_cycle)
        return _Hop(*times, airtime, sum(send), sum(receive), len(frames), sum(frames), math.prod(chances))
