"""A collision-free schedule, with the radios asleep outside their slots."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from simpy import Timeout

from wsnmerge.arrays import Ints
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.mac.acknowledged import AcknowledgedLayer, AcknowledgedMac, Outbox
from wsnmerge.network.mac.base import LinkLayer, Medium, Receiver
from wsnmerge.network.phy.links import Links
from wsnmerge.network.routing.tree import Tree
from wsnmerge.units import Seconds


class Tdma(AcknowledgedMac, kind="tdma"):
    """Each node has one slot, for one frame, in a repeating cycle. Distant links share a slot."""

    guard: Seconds = 1e-3
    """How long a parent listens in a child's slot before a frame starts, or before it gives up."""

    def start(self, medium: Medium) -> LinkLayer:
        return _TdmaLayer(self, medium)


def assign_slots(tree: Tree, links: Links) -> Ints:
    """The slot of each node, such that no end of a link hears an end of another link in the same slot.

    This is greedy colouring from the leaves up, without the graph of conflicts, which can be quadratic.
    """

    @lru_cache(256)
    def around(node: int) -> Ints:
        near, one = links.nearby(node), np.array([node])
        return np.asarray(near[links.audible(one, near) | links.audible(near, one) | (near == node)])

    parents, slots = np.array(tree.parents), np.full(len(tree.parents), -1)
    for node in tree.order[:0:-1]:
        near = np.zeros(len(parents), dtype=bool)
        near[around(node)] = near[around(parents[node])] = True
        taken = slots[(near | near[parents]) & (slots >= 0)]
        slots[node] = np.bincount(taken, minlength=taken.max(initial=0) + 2).argmin()
    return slots


class _TdmaLayer(AcknowledgedLayer):
    """An attempt is one event, at the end of its slot."""

    def __init__(self, settings: Tdma, medium: Medium) -> None:
        super().__init__(settings, medium)
        self.lead = self.radio.wake_up + settings.guard
        self.slot = self.lead + self.frame_time + self.ack_wait
        self._scheduled: Tree | None = None

    def begin_round(self, tree: Tree, receivers: Sequence[Receiver]) -> None:
        super().begin_round(tree, receivers)
        if tree is not self._scheduled:
            self._scheduled = tree
            slots = assign_slots(tree, self.links)
            self.offsets = (slots * self.slot).tolist()
            self.cycle = max(float(slots.max() + 1) * self.slot, self.frame_time / self.pace)
        self.expected: dict[int, int] = {}
        """For each child that its parent waits for, the first cycle whose slot is not yet paid."""

    def usual_wait(self) -> float:
        return (6 + 3 * self.longest_message()) * self.cycle

    def listen(self, node: int) -> None:
        self.expected.update(dict.fromkeys(self.tree.children[node], 0))

    def rest(self, node: int) -> None:
        for child in self.tree.children[node]:
            if child in self.expected:
                self._pay_empty_slots(child, self._next_cycle(child, self.env.now))
                del self.expected[child]

    def _next_cycle(self, node: int, time: float) -> int:
        """The first cycle in which the node's slot starts at `time` or later."""
        return max(math.ceil((time - self.offsets[node]) / self.cycle - 1e-9), 0)

    def _pay_empty_slots(self, child: int, before: int) -> None:
        self._stay_on(self.parents[child], max(before - self.expected[child], 0) * self.lead)

    def _stay_on(self, node: int, seconds: float) -> None:
        self.on_time[node] += seconds
        self.pay(node, LISTEN, seconds * self.radio.listen)

    def _attempt(self, outbox: Outbox) -> None:
        node, now = outbox.node, self.env.now
        cycle = self._next_cycle(node, max(now, self.free_at[node]))
        end = cycle * self.cycle + self.offsets[node] + self.slot
        Timeout(self.env, end - now, (outbox, cycle)).callbacks.append(self._use_slot)

    def _use_slot(self, slot: Any) -> None:
        outbox, cycle = slot.value
        node, parent, size = outbox.node, outbox.parent, outbox.frames[outbox.acknowledged]
        send, receive, airtime, chance = self.frame_cost(node, parent, size)
        self._stay_on(node, self.radio.wake_up)
        if not self._radiate(node, parent, size, send, airtime):
            self._conclude(outbox, False)
            return
        outbox.cause = "channel"
        listening = parent == self.tree.sink
        if node in self.expected:
            self._pay_empty_slots(node, cycle + 1)
            self.expected[node] = cycle + 1
            listening = self.pay(parent, RECEIVE, receive)
            self.on_time[parent] += airtime
        if not listening:
            outbox.cause = "late" if self.up[parent] else "dead"
        arrived = listening and self.random() < chance
        if arrived:
            self._accept(outbox)
        acknowledged = self._acknowledge(outbox, arrived)
        message = outbox.queue[0]
        if arrived and outbox.received == len(outbox.frames) and message.origin == node and message.last:
            self.expected.pop(node, None)  # A child's own message is its last.
        self._conclude(outbox, acknowledged)

    def _acknowledge(self, outbox: Outbox, arrived: bool) -> bool:
        node, parent = outbox.node, outbox.parent
        send, receive, airtime, chance = self.frame_cost(parent, node, self.ack)
        if arrived:
            self._stay_on(parent, self.turnaround)
            if self._radiate(parent, node, self.ack, send, airtime) and self.random() < chance:
                self._stay_on(node, self.turnaround)
                self.on_time[node] += airtime
                return self.pay(node, RECEIVE, receive)
        self._stay_on(node, self.ack_wait)
        return False

    def _radiate(self, node: int, peer: int, size: int, joules: float, airtime: float) -> bool:
        if not self.pay(node, SEND, joules):
            return False
        self.on_time[node] += airtime
        self._count_frame(node, peer, size, airtime, self.env.now - self.slot)
        return True
