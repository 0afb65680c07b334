"""The MAC that costs only the frames themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from wsnmerge.network.clock import shifted
from wsnmerge.network.energy.ledger import RECEIVE, SEND
from wsnmerge.network.mac.base import LinkLayer, Mac, Medium
from wsnmerge.network.messages import ALARM, BROADCAST, Message


class Ideal(Mac, kind="ideal"):
    """No contention, acknowledgements, idle listening or routing traffic. Each frame is sent once."""

    collides: ClassVar[bool] = False

    def start(self, medium: Medium) -> LinkLayer:
        return _IdealLayer(self, medium)


@dataclass(frozen=True, slots=True)
class _Hop:
    """What all frames of a message take on one link."""

    duration: float
    """The time until it has arrived."""
    occupied: float
    """The time until the next may start."""
    airtime: float
    send: float
    receive: float
    frames: int
    size: int
    chance: float


class _IdealLayer(LinkLayer):
    """A hop is one event, however many frames it takes."""

    free_routing = True
    always_reachable = True

    def __init__(self, settings: Mac, medium: Medium) -> None:
        super().__init__(settings, medium)
        self.hop = self.links.cached(self._hop)
        self.alarms_free_at = [0.0] * len(self.up)

    def send(self, node: int, to: int, message: Message) -> None:
        if to == BROADCAST:
            hearers, farthest = self.audience(node)
            self._send_once(node, farthest, message, [(hearer, message) for hearer in hearers], False)
            return
        hop = self.hop(node, to, len(message.payload))
        if (delay := self._book(node, hop, message.port)) is None:
            self.traffic.lose(node, message, "unsent")
        else:
            self.clock.after(delay, self._arrive, (node, to, message, hop))

    def send_to_each(self, node: int, peers: Sequence[int], copies: Sequence[Message]) -> None:
        self._send_once(
            node, self._farthest(node, peers), copies[0], [*zip(peers, copies, strict=True)], True
        )

    def time_to_reach(self, peers: int, size: int) -> float:
        return (len(self.frames(size)) + 1) * self.frame_time / self.pace

    def _book(self, node: int, hop: _Hop, port: int) -> float | None:
        """Take a node's next turn. Returns the time until the arrival, or None if the round ends first."""
        duration, occupied, now = hop.duration, hop.occupied, self.clock.now
        # An alarm waits only for the duty cycle and for other alarms. Turns already booked are kept.
        free_at = self.alarms_free_at if port == ALARM and self.duty_cycle == 1 else self.free_at
        start = free_at[node]
        if start < now:
            start = now
        if self.credit:
            owed, airtime = max(self.paid_off[node] - start, 0.0), occupied * self.duty_cycle
            paid_off = start + owed + occupied
            duration, occupied = (max(each + owed - self.credit, airtime) for each in (duration, occupied))
        if start + duration >= self.period and not self.clock.continuous:
            return None
        if self.credit:
            self.paid_off[node] = paid_off
        free_at[node] = start + occupied
        return start + duration - now

    def _arrive(self, value: tuple[int, int, Message, _Hop]) -> None:
        node, to, message, hop = value
        cause = self._reach(node, to, message, hop) if self._radiate(node, to, hop) else "dead"
        if message.port == ALARM and self.up[node]:
            self.alarm_joules += hop.send + hop.receive * (to < self.nodes and self.up[to])
        if cause:
            self.traffic.lose(node, message, cause)
        if self.feedback:
            self.feedback(node, to, not cause, 1)

    def _send_once(
        self, node: int, farthest: int, message: Message, copies: list[tuple[int, Message]], addressed: bool
    ) -> None:
        """One transmission for many neighbours. Only a copy that is `addressed` to one can be lost."""
        size = len(message.payload)
        hop = self.hop(node, farthest, size)

        def arrive(failure: str) -> None:
            if not failure and not self._radiate(node, farthest, hop):
                failure = "dead"
            for peer, copy in copies:
                cause = failure or self._reach(node, peer, copy, self.hop(node, peer, size))
                if cause and addressed:
                    self.traffic.lose(node, copy, cause)

        if (delay := self._book(node, hop, message.port)) is None:
            arrive("unsent")
        else:
            self.clock.after(delay, arrive, "")

    def _radiate(self, node: int, to: int, hop: _Hop) -> bool:
        if not self.pay(node, SEND, hop.send):
            return False
        traffic = self.traffic
        traffic.bytes_sent += hop.size
        traffic.transmissions += hop.frames
        traffic.last_frame = self.clock.now
        self.on_time[node] += hop.airtime
        if traffic.trace:
            traffic.log_hop("send", node, to, hop.size)
        return True

    def _reach(self, node: int, to: int, message: Message, hop: _Hop) -> str:
        """Why the neighbour does not get the message; empty if it does."""
        if not self.pay(to, RECEIVE, hop.receive):
            return "dead"
        self.on_time[to] += hop.airtime
        chance = hop.chance
        if self.conditions:
            chance *= self.conditions.factor(node, to) ** hop.frames
        if chance < 1 and self.random() >= chance:
            return "channel"
        if self.traffic.trace:
            self.traffic.log_hop("receive", to, node, hop.size)
        message.acknowledged = True
        self.last_heard[to] = self.clock.now
        self.receivers[message.port](to, node, message)
        return ""

    def _shift(self, seconds: float) -> None:
        super()._shift(seconds)
        self.alarms_free_at = shifted(self.alarms_free_at, seconds)

    def _hop(self, node: int, to: int, payload: int) -> _Hop:
        *full, last = self.frames(payload)
        send, receive, airtime, chance = self._frame_cost(node, to, last)
        lead = 0.0
        if full:
            each, count = self._frame_cost(node, to, full[0]), len(full)
            send, receive, chance = (
                send + count * each[0],
                receive + count * each[1],
                chance * each[3] ** count,
            )
            lead = count * each[2]
        paced = lead / self.duty_cycle
        occupied = paced + airtime / self.duty_cycle
        return _Hop(
            paced + airtime, occupied, lead + airtime, send, receive, len(full) + 1, sum(full) + last, chance
        )
