"""The MAC that costs only the frames themselves."""

from functools import lru_cache
from typing import Any

from simpy import Timeout

from wsnmerge.network.energy.ledger import RECEIVE, SEND
from wsnmerge.network.mac.base import LinkLayer, Mac, Medium
from wsnmerge.network.messages import Message


class Ideal(Mac, kind="ideal"):
    """No contention, acknowledgements, idle listening or routing traffic. Each frame is sent once."""

    def start(self, medium: Medium) -> LinkLayer:
        return _IdealLayer(self, medium)


class _IdealLayer(LinkLayer):
    """A hop is one event, however many frames it takes."""

    free_routing = True

    def __init__(self, settings: Mac, medium: Medium) -> None:
        super().__init__(settings, medium)
        self.hop_cost = lru_cache(16 * len(self.up))(self._hop_cost)

    def send(self, node: int, message: Message) -> None:
        parent, now = self.parents[node], self.env.now
        duration, occupied, cost = self.hop_cost(node, parent, len(message.payload))
        start = self.free_at[node]
        if start < now:
            start = now
        if self.credit:
            owed, airtime = max(self.paid_off[node] - start, 0.0), occupied * self.duty_cycle
            paid_off = start + owed + occupied
            duration, occupied = (max(each + owed - self.credit, airtime) for each in (duration, occupied))
        if start + duration >= self.period:
            self.traffic.lose(node, message, "unsent")
            return
        if self.credit:
            self.paid_off[node] = paid_off
        self.free_at[node] = start + occupied
        hop = Timeout(self.env, start + duration - now, (node, parent, message, cost))
        hop.callbacks.append(self._arrive)

    def _arrive(self, hop: Any) -> None:
        node, parent, message, (send, receive, size, chance) = hop.value
        traffic = self.traffic
        if not self.pay(node, SEND, send):
            traffic.lose(node, message, "dead")
            return
        traffic.bytes_sent += size
        traffic.last_frame = self.env.now
        if traffic.trace:
            traffic.log_hop("send", node, parent, size)
        if not self.pay(parent, RECEIVE, receive):
            traffic.lose(node, message, "dead")
        elif chance < 1 and self.random() >= chance:
            traffic.lose(node, message, "channel")
        else:
            if traffic.trace:
                traffic.log_hop("receive", parent, node, size)
            message.acknowledged = True
            self.last_heard[parent] = self.env.now
            self.receivers[parent](message)

    def _hop_cost(self, node: int, parent: int, payload: int) -> tuple[float, float, tuple[float, ...]]:
        """The time until a message has arrived, the time until the next may start, and the bill."""
        *full, last = self.frames(payload)
        send, receive, airtime, chance = self._frame_cost(node, parent, last)
        lead = 0.0
        if full:
            each, count = self._frame_cost(node, parent, full[0]), len(full)
            send, receive, chance = (
                send + count * each[0],
                receive + count * each[1],
                chance * each[3] ** count,
            )
            lead = count * each[2] / self.radio.duty_cycle
        return (
            lead + airtime,
            lead + airtime / self.radio.duty_cycle,
            (send, receive, sum(full) + last, chance),
        )
