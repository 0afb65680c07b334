"""A collision-free schedule, with the radios asleep outside their slots."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.network.energy.ledger import RECEIVE
from wsnmerge.network.environment import TICKS, Story, to_ticks
from wsnmerge.network.mac.acknowledged import AcknowledgedLayer, AcknowledgedMac, Parcel
from wsnmerge.network.mac.base import Context, LinkLayer
from wsnmerge.network.phy.links import Links
from wsnmerge.network.topology import RoutingTree
from wsnmerge.units import Seconds


class Tdma(AcknowledgedMac, kind="tdma"):
    """The link to each node's parent has one slot, for one frame, in a repeating cycle. Distant links share
    a slot."""

    collides: ClassVar[bool] = False

    guard: Seconds = 1e-3
    """How long a parent listens in a child's slot before a frame starts, or before it gives up."""

    def start(self, context: Context) -> LinkLayer:
        return _TdmaLayer(self, context)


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

    def __init__(self, settings: Tdma, context: Context) -> None:
        super().__init__(settings, context)
        self.lead = self.radio.wake_up + settings.guard
        self.slot = to_ticks(self.lead + self.frame_time + self.ack_wait)
        self.cycle = self.slot
        """Both in ticks."""
        self.passed = self.epoch = 0
        """The number of the cycle in which the schedule last changed, and when that began."""
        self.expected: dict[tuple[int, int], int] = {}
        """For each listener and the peer that it waits for, the first cycle whose slot is not yet paid."""
        self.booked = [-1] * len(self.up)
        """The last cycle in which each link's slot is taken."""

    def schedule(self, tree: RoutingTree) -> None:
        slots = assign_slots(tree, self.links)
        self.parents, self.offsets = tree.parents, (slots * self.slot).tolist()
        cycles = (self.env.ticks - self.epoch) // self.cycle
        self.passed, self.epoch = self.passed + cycles, self.epoch + cycles * self.cycle
        self.cycle = max((int(slots.max()) + 1) * self.slot, to_ticks(self.frame_time / self.pace))
        self.attempt_time = self.cycle / TICKS

    def usual_wait(self, levels: int, size: int) -> float:
        return (6 + 3 * self.frame_count(size)) * self.attempt_time

    def expect(self, node: int, peers: Sequence[int]) -> None:
        for peer in peers:
            self.expected[node, peer] = self._next_cycle(self._link(node, peer), self.env.ticks)

    def release(self, node: int, peers: Sequence[int]) -> None:
        for peer in peers:
            if (node, peer) in self.expected:
                self._pay_empty_slots(node, peer, self._next_cycle(self._link(node, peer), self.env.ticks))
                del self.expected[node, peer]

    def drop_queue(self, node: int, cause: str) -> None:
        self.booked[self._link(node, self.queues[node][0].to)] = -1
        super().drop_queue(node, cause)

    def _link(self, node: int, peer: int) -> int:
        return peer if self.parents[peer] == node else node

    def _next_cycle(self, link: int, time: int) -> int:
        """The first cycle in which the link's slot starts at `time` or later."""
        return self.passed + max(-((self.epoch + self.offsets[link] - time) // self.cycle), 0)

    def _pay_empty_slots(self, node: int, peer: int, before: int) -> None:
        self._stay_on(node, max(before - self.expected[node, peer], 0) * self.lead)

    def _attempt(self, parcel: Parcel) -> Story:
        link, now = self._link(parcel.node, parcel.to), self.env.ticks
        cycle = max(self._next_cycle(link, max(now, self.free_at[parcel.node])), self.booked[link] + 1)
        self.booked[link] = cycle
        yield self.env.until(self.epoch + (cycle - self.passed) * self.cycle + self.offsets[link] + self.slot)
        node, to, port, start = parcel.node, parcel.to, parcel.message.port, self.env.ticks - self.slot
        self._stay_on(node, self.radio.wake_up)
        if not self._put_on_air(node, to, parcel.size, port, start):
            return False
        self.on_air.transmissions += 1
        _, receive, airtime, chance = self.frame_cost(node, to, parcel.size)
        listening = to >= self.nodes and self.up[to]
        if (to, node) in self.expected:
            self._pay_empty_slots(to, node, cycle + 1)
            self.expected[to, node] = cycle + 1
            listening = self.pay(to, RECEIVE, receive, port)
            self.on_time[to] += airtime
        parcel.cause = "channel" if listening else "late" if self.up[to] else "dead"
        if listening and self.random() < chance:
            self._accept(parcel, [to])
            self._stay_on(to, self.turnaround)
            _, receive, airtime, chance = self.frame_cost(to, node, self.ack)
            if self._put_on_air(to, node, self.ack, port, start) and self.random() < chance:
                self._stay_on(node, self.turnaround)
                self.on_time[node] += airtime
                return self.pay(node, RECEIVE, receive, port)
        self._stay_on(node, self.ack_wait)
        return False
