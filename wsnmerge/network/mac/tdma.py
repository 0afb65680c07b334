"""A collision-free schedule, with the radios asleep outside their slots."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.mac.acknowledged import AcknowledgedLayer, AcknowledgedMac, Parcel
from wsnmerge.network.mac.base import LinkLayer, Medium
from wsnmerge.network.phy.links import Links
from wsnmerge.network.routing.tree import RoutingTree
from wsnmerge.units import Seconds


class Tdma(AcknowledgedMac, kind="tdma"):
    """The link to each node's parent has one slot, for one frame, in a repeating cycle. Distant links share
    a slot."""

    collides: ClassVar[bool] = False

    guard: Seconds = 1e-3
    """How long a parent listens in a child's slot before a frame starts, or before it gives up."""

    def start(self, medium: Medium) -> LinkLayer:
        return _TdmaLayer(self, medium)


def assign_slots(tree: RoutingTree, links: Links) -> Ints:
    """The slot of each node, such that no end of a link hears an end of another link in the same slot.

    This is greedy colouring from the leaves up, without the graph of conflicts, which can be quadratic.
    """

    @lru_cache(256)
    def around(node: int) -> Ints:
        near, one = links.nearby(node), np.array([node])
        return np.asarray(near[links.audible(one, near) | links.audible(near, one) | (near == node)])

    parents, slots = np.array(tree.parents), np.full(len(tree.parents), -1)
    for node in reversed(tree.order):
        near = np.zeros(len(parents), dtype=bool)
        near[around(node)] = near[around(parents[node])] = True
        taken = slots[(near | near[parents]) & (slots >= 0)]
        slots[node] = np.bincount(taken, minlength=taken.max(initial=0) + 2).argmin()
    return slots


class _TdmaLayer(AcknowledgedLayer):
    """An attempt is one event, at the end of its slot. Either end of a link may use the child's slot."""

    def __init__(self, settings: Tdma, medium: Medium) -> None:
        super().__init__(settings, medium)
        self.lead = self.radio.wake_up + settings.guard
        self.slot = self.lead + self.frame_time + self.ack_wait
        self.passed, self.epoch = 0, 0.0
        """The number of a cycle near the start of the round, and when it began."""
        self.expected: dict[tuple[int, int], int] = {}
        """For each listener and the peer that it waits for, the first cycle whose slot is not yet paid."""
        self.booked = [-1] * len(self.up)
        """The last cycle in which each link's slot is taken."""

    def schedule(self, tree: RoutingTree) -> None:
        slots = assign_slots(tree, self.links)
        self.parents, self.offsets = tree.parents, (slots * self.slot).tolist()
        self.cycle = self.attempt_time = max(float(slots.max() + 1) * self.slot, self.frame_time / self.pace)

    def usual_wait(self, levels: int) -> float:
        return (6 + 3 * self.longest_message()) * self.cycle

    def expect(self, node: int, peers: Sequence[int]) -> None:
        for peer in peers:
            self.expected[node, peer] = self._next_cycle(self._link(node, peer), self.clock.now)

    def release(self, node: int, peers: Sequence[int]) -> None:
        for peer in peers:
            if (node, peer) in self.expected:
                self._pay_empty_slots(node, peer, self._next_cycle(self._link(node, peer), self.clock.now))
                del self.expected[node, peer]

    def _shift(self, seconds: float) -> None:
        super()._shift(seconds)
        if self.clock.continuous:
            cycles, into_cycle = divmod(seconds - self.epoch, self.cycle)
            self.passed, self.epoch = self.passed + int(cycles), -into_cycle
        else:
            self.expected, self.booked = {}, [-1] * len(self.up)

    def _link(self, node: int, peer: int) -> int:
        return peer if self.parents[peer] == node else node

    def _next_cycle(self, link: int, time: float) -> int:
        """The first cycle in which the link's slot starts at `time` or later."""
        # A slot that ends just as the next one starts must not miss it by a rounding error.
        return self.passed + max(math.ceil((time - self.epoch - self.offsets[link]) / self.cycle - 1e-9), 0)

    def _pay_empty_slots(self, node: int, peer: int, before: int) -> None:
        self._stay_on(node, max(before - self.expected[node, peer], 0) * self.lead)

    def _stay_on(self, node: int, seconds: float) -> None:
        self.on_time[node] += seconds
        self.pay(node, LISTEN, seconds * self.radio.listen)

    def _attempt(self, parcel: Parcel) -> None:
        link, now = self._link(parcel.node, parcel.to), self.clock.now
        cycle = max(self._next_cycle(link, max(now, self.free_at[parcel.node])), self.booked[link] + 1)
        self.booked[link] = cycle
        end = self.epoch + (cycle - self.passed) * self.cycle + self.offsets[link] + self.slot
        self.clock.after(end - now, self._use_slot, (parcel, cycle))

    def _use_slot(self, value: tuple[Parcel, int]) -> None:
        parcel, cycle = value
        node, to, size = parcel.node, parcel.to, parcel.frames[parcel.acknowledged]
        send, receive, airtime, chance = self.frame_cost(node, to, size)
        self._stay_on(node, self.radio.wake_up)
        if not self._radiate(node, to, size, send, airtime):
            self._conclude(parcel, False)
            return
        self.traffic.transmissions += 1
        parcel.cause = "channel"
        listening = to >= self.nodes
        if (to, node) in self.expected:
            self._pay_empty_slots(to, node, cycle + 1)
            self.expected[to, node] = cycle + 1
            listening = self.pay(to, RECEIVE, receive)
            self.on_time[to] += airtime
        if not listening:
            parcel.cause = "late" if self.up[to] else "dead"
        arrived = listening and self.random() < chance
        if arrived:
            self._accept(parcel)
        self._conclude(parcel, self._acknowledge(node, to, arrived))

    def _acknowledge(self, node: int, to: int, arrived: bool) -> bool:
        send, receive, airtime, chance = self.frame_cost(to, node, self.ack)
        if arrived:
            self._stay_on(to, self.turnaround)
            if self._radiate(to, node, self.ack, send, airtime) and self.random() < chance:
                self._stay_on(node, self.turnaround)
                self.on_time[node] += airtime
                return self.pay(node, RECEIVE, receive)
        self._stay_on(node, self.ack_wait)
        return False

    def _radiate(self, node: int, peer: int, size: int, joules: float, airtime: float) -> bool:
        if not self.pay(node, SEND, joules):
            return False
        self.on_time[node] += airtime
        self._count_frame(node, peer, size, airtime, self.clock.now - self.slot)
        return True
