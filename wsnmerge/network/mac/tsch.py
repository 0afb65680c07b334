"""Time-slotted channel hopping (TSCH), the mode of IEEE 802.15.4 that 6TiSCH runs on.

A slot is known by its number since the run began, and is an event only if somebody sends data in it. A *cell*
is a slot that recurs, with an offset into the sequence of channels.
"""

from collections import defaultdict
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import simpy
from pydantic import Field, PositiveInt, model_validator

from wsnmerge.arrays import Floats
from wsnmerge.kinds import OrNone
from wsnmerge.network.energy.ledger import RECEIVE
from wsnmerge.network.environment import Story, to_ticks
from wsnmerge.network.events import Rerouted
from wsnmerge.network.mac.acknowledged import ContendingLayer, DutyCycledMac, Parcel, exponents_in_order
from wsnmerge.network.mac.base import Context, LinkLayer
from wsnmerge.network.messages import BROADCAST
from wsnmerge.network.phy.radios import Radio
from wsnmerge.network.topology import NO_PARENT
from wsnmerge.units import Seconds

# The default time slot, as in Contiki-NG.
SLOT = 10e-3  # macTsTimeslotLength
TX_OFFSET = 2.12e-3  # macTsTxOffset: from the start of a slot to the frame
RX_WAIT = 2.2e-3  # macTsRxWait: how long a receiver listens in vain; on average half of it before a frame
ACK_WAIT = 0.4e-3  # macTsAckWait: the same for the acknowledgement
MAX_FRAME = 4.256e-3  # macTsMaxTx
SLOT_TICKS = to_ticks(SLOT)
OVERHEAD, ACK, BEACON = 28, 25, 43
"""Bytes on air, as in TSCH-Sim."""

Channel = Annotated[int, Field(ge=11, le=26)]
Exponent = Annotated[int, Field(ge=0, le=8)]
Rarely = Annotated[Annotated[Seconds, Field(ge=1)] | None, OrNone]


class Tsch(DutyCycledMac, kind="tsch"):
    """Time-slotted channel hopping. Nodes keep in step, and wake only in their slots of 10 ms."""

    bare_frame = 133 - OVERHEAD, OVERHEAD

    schedule: Literal["minimal", "orchestra"] = "minimal"
    """`minimal` has one cell that all share. Under `orchestra` each node listens in a cell of its own."""
    slotframe: Annotated[Annotated[int, Field(ge=1, le=65_535)] | None, OrNone] = None
    """The slots from one such cell to the next; `none` is 7 under `minimal` and 17 under `orchestra`."""
    hopping: Annotated[tuple[Channel, ...], Field(min_length=1)] = (15, 25, 26, 20)
    """The channels, in the order in which slots take them."""
    queue: PositiveInt = 16
    """The most messages that a node holds for sending. Further ones are lost."""
    min_exponent: Exponent = 1
    """Each failure raises an exponent by 1 from this, and fewer than 2 to its power cells are let pass."""
    max_exponent: Exponent = 5
    """The most that the exponent becomes."""
    least_backoff: Annotated[int, Field(ge=0, le=1)] = 0
    """The cells that are let pass on top of those: 0 as in Contiki-NG, or 1 as in TSCH-Sim."""
    beacons: Rarely = 14.0
    """The mean time between two beacons of a node."""
    keep_alive: Rarely = 60.0
    """The time between the empty frames by which a node keeps in step with its parent."""

    _exponents = model_validator(mode="after")(exponents_in_order)

    def frequencies(self) -> tuple[int, ...]:
        return self.hopping

    def check(self, radio: Radio) -> None:
        super().check(radio)
        if (airtime := radio.airtime(sum(self.frame(radio)))) > MAX_FRAME * (1 + 1e-9):
            raise ValueError(
                f"A full frame takes {1000 * airtime:.1f} ms, and a slot of tsch has room for "
                f"{1000 * MAX_FRAME:.1f} ms. Write a smaller mac.payload, or a faster radio."
            )

    def start(self, context: Context) -> LinkLayer:
        return _TschLayer(self, context)


class Minimal:
    """RFC 8180: one cell for all, in which a node sends or else listens. `Orchestra` answers the same."""

    def __init__(self, length: int) -> None:
        self.length = length
        """The slots from one cell toward a neighbour to the next."""
        self.listening = 1 / length
        """The share of slots in which an idle node listens."""
        self.beacon_slots = length
        """The number of slots that hold one cell in which a beacon may be sent, on average."""

    def cell(self, to: int, slot: int) -> tuple[int, int]:
        """The first slot from `slot` on in which to send to a neighbour or BROADCAST, and its offset."""
        return slot + -slot % self.length, 0

    def tuned(self, node: int, slot: int) -> int | None:
        """The offset on which a node listens for data in a slot, unless it sends."""
        return None if slot % self.length else 0

    def after_backoff(self, node: int, slot: int, cells: int) -> int:
        """The slot that follows the next so many in which the node could send."""
        return slot + cells * self.length + 1


class Orchestra:
    """Each node works its cells out from its own address and its parent's, in three slotframes.

    Where cells fall together, it listens for its parent's beacon, else for unicasts, else for broadcasts.
    """

    BEACONS, COMMON = 397, 31
    COMMON_OFFSET, FIRST_UNICAST_OFFSET = 1, 2

    def __init__(self, length: int, nodes: int, sinks: int) -> None:
        self.length, self.beacon_slots = length, 1
        # The first sink has the address 1.
        self.addresses = [*range(2, nodes + 2), 1, *range(nodes + 2, nodes + sinks + 1)]
        self.listening = 1 - (1 - 1 / self.BEACONS) * (1 - 1 / length) * (1 - 1 / self.COMMON)
        self.parents, self.beacon_cells = [NO_PARENT] * (nodes + sinks), [-1] * (nodes + sinks)
        self.children: defaultdict[int, set[int]] = defaultdict(set)

    def follow(self, route: Rerouted) -> None:
        node, parent = route
        self.children[self.parents[node]].discard(node)
        self.children[parent].add(node)
        self.parents[node] = parent
        self.beacon_cells[node] = -1 if parent == NO_PARENT else self.addresses[parent] % self.BEACONS

    def cell(self, to: int, slot: int) -> tuple[int, int]:
        if to == BROADCAST:
            return slot + -slot % self.COMMON, self.COMMON_OFFSET
        address = self.addresses[to]
        return slot + (address - slot) % self.length, address + self.FIRST_UNICAST_OFFSET

    def tuned(self, node: int, slot: int) -> int | None:
        if slot % self.BEACONS == self.beacon_cells[node]:
            return None
        if (slot - self.addresses[node]) % self.length == 0:
            return self.addresses[node] + self.FIRST_UNICAST_OFFSET
        return None if slot % self.COMMON else self.COMMON_OFFSET

    def after_backoff(self, node: int, slot: int, cells: int) -> int:
        """The cells toward the parent and the children count, and the common one."""
        peers = [peer for peer in (self.parents[node], *self.children[node]) if peer != NO_PARENT]
        places = {self.addresses[peer] % self.length for peer in peers}
        while cells:
            slot += 1
            cells -= slot % self.length in places or slot % self.COMMON == 0
        return slot + 1


class _TschLayer(ContendingLayer):
    settings: Tsch
    always_reachable = True

    def __init__(self, settings: Tsch, context: Context) -> None:
        super().__init__(settings, context)
        self.hopping, self.ack = settings.hopping, ACK
        self.cells: Minimal | Orchestra = Minimal(settings.slotframe or 7)
        if settings.schedule == "orchestra":
            self.cells = Orchestra(settings.slotframe or 17, self.nodes, len(self.up) - self.nodes)
            self.events.on(Rerouted, self.cells.follow)
        self.turn = self.cells.length * SLOT
        self.attempt_time = self.turn * (1 + 2**settings.max_exponent / 8)
        # Idle cells, beacons and keep-alives recur for ever, so they are a share of the time.
        airtime = self.radio.airtime
        beacons, keep_alives = (1 / gap if gap else 0.0 for gap in (settings.beacons, settings.keep_alive))
        cells = self.cells.listening * RX_WAIT / SLOT
        answers = keep_alives * (ACK_WAIT / 2 + airtime(ACK))
        self.idle_listening = min(settings.idle_listening + cells + answers, 1)
        # A node sends its own keep-alives and, on average, acknowledges as many.
        self.idle_sending = beacons * airtime(BEACON) + keep_alives * (airtime(self.overhead) + airtime(ACK))
        self.booked: dict[int, tuple[simpy.Event, dict[Parcel, int]]] = {}
        """For each slot to come, its event, and its frames with their channels."""
        self.exponents = [settings.min_exponent] * len(self.up)
        self.ready_in = [0] * len(self.up)
        """The first slot in which each node may send again."""
        self.spared = [0.0] * len(self.up)
        """The idle listening that each node's traffic has taken the place of in this round."""
        self.unicasts: defaultdict[tuple[int, int, int], int] = defaultdict(int)
        """This round's frames, by sender, receiver and size."""
        self.bystanders = self.links.cached(self._bystanders)
        self.hears = self.links.cached_for_hearers(lambda node: set(self.links.hearers(node).tolist()))
        self.beacon_loss = self.links.cached(self._beacon_loss)

    def drop_queue(self, node: int, cause: str) -> None:
        for _, frames in self.booked.values():
            frames.pop(self.queues[node][0], None)
        super().drop_queue(node, cause)

    def reset_times(self) -> None:
        super().reset_times()
        self.spared = [0.0] * len(self.up)

    def end_round(self) -> None:
        # A neighbour in the same cell learns only from a frame that it is not for it.
        for (node, to, size), frames in self.unicasts.items():
            _, joules, airtime, _ = self.usual_cost(node, to, size)
            for other in self.bystanders(node, to):
                self._receive(other, joules, airtime, -1, frames)
        self.unicasts.clear()

    def idle_time(self) -> Floats:
        idle = self.period * self.idle_listening - np.array(self.spared[: self.nodes])
        return np.asarray(np.maximum(idle, 0))

    @cached_property
    def upkeep_power(self) -> Floats:  # type: ignore[override]
        """At the power that reaches each node's farthest neighbour."""
        costs = [self.usual_cost(node, self.audience(node)[1], self.overhead) for node in range(self.nodes)]
        return np.array([self.idle_sending * joules / airtime for joules, _, airtime, _ in costs])

    def _beacon_loss(self, node: int) -> float:
        """The chance that a beacon, its own or a neighbour's, keeps a node from receiving in a cell."""
        if not self.settings.beacons:
            return 0.0
        each = min(self.cells.beacon_slots * SLOT / self.settings.beacons, 1)
        same_channel = 1 if isinstance(self.cells, Minimal) else 1 / len(self.hopping)
        return 1 - (1 - each) * (1 - each * same_channel) ** max(len(self.hears(node)) - 1, 0)

    def _attempt(self, parcel: Parcel) -> Story:
        soonest = max(self.env.ticks // SLOT_TICKS + 1, self.ready_in[parcel.node])
        slot, offset = self.cells.cell(parcel.to, soonest)
        if slot not in self.booked:
            event = self.env.until(slot * SLOT_TICKS + to_ticks(TX_OFFSET + parcel.size * self.byte_time))
            event.callbacks.append(lambda _: self._use_slot(slot))
            self.booked[slot] = event, {}
        event, frames = self.booked[slot]
        frames[parcel] = self.hopping[(slot + offset) % len(self.hopping)]
        yield event
        return not parcel.cause

    def _use_slot(self, slot: int) -> None:
        """It leaves each frame's fate in the `cause` of its parcel."""
        _, frames = self.booked.pop(slot)
        on_air = {parcel.node: channel for parcel, channel in frames.items() if self._radiate(parcel, slot)}
        for parcel, channel in frames.items():
            if (node := parcel.node) not in on_air:
                continue
            if parcel.to == BROADCAST:
                heard = [to for to in self.audience(node)[0] if not self._fault(parcel, to, slot, on_air)]
                self._accept(parcel, heard)
                parcel.cause = ""
                continue
            self.unicasts[node, parcel.to, parcel.size] += 1
            parcel.cause = self._fault(parcel, parcel.to, slot, on_air)
            if not parcel.cause:
                self._accept(parcel, [parcel.to])
            if self._acknowledge(parcel, channel):
                self.exponents[node] = self.settings.min_exponent
            else:
                self._back_off(node, slot)

    def _radiate(self, parcel: Parcel, slot: int) -> bool:
        node = parcel.node
        peer = self.audience(node)[1] if parcel.to == BROADCAST else parcel.to
        if sent := self._put_on_air(node, peer, parcel.size, parcel.message.port, self.env.ticks):
            self.on_air.transmissions += 1
            if self.cells.tuned(node, slot) is not None:
                self.spared[node] += RX_WAIT
        return sent

    def _listens(self, node: int, slot: int, channel: int) -> bool:
        offset = self.cells.tuned(node, slot)
        return offset is not None and self.hopping[(slot + offset) % len(self.hopping)] == channel

    def _fault(self, parcel: Parcel, to: int, slot: int, on_air: dict[int, int]) -> str:
        """Why a neighbour does not receive the frame; empty if it does."""
        node, channel = parcel.node, on_air[parcel.node]
        if not self.up[to]:
            return "dead"
        if to in on_air or not self._listens(to, slot, channel):
            return "collision"
        for other, used in on_air.items():
            if used == channel and other != node and to in self.hears(other):
                return "collision"
        _, joules, airtime, chance = self.usual_cost(node, to, parcel.size)
        if self.conditions:
            chance *= self.conditions.factor(node, to, channel)
        luck, beacon_loss = self.random(), self.beacon_loss(to)
        if luck < beacon_loss:
            return "collision"
        if luck >= beacon_loss + chance * (1 - beacon_loss):
            return "channel"
        return "" if self._receive(to, joules, airtime, parcel.message.port) else "dead"

    def _receive(self, node: int, joules: float, airtime: float, port: int, frames: int = 1) -> bool:
        self.on_time[node] += frames * airtime
        self.spared[node] += frames * RX_WAIT / 2
        return self.pay(node, RECEIVE, frames * joules, port)

    def _bystanders(self, node: int, to: int) -> list[int]:
        """The other neighbours that listen in the same cell, and on the same channel."""
        slot, offset = self.cells.cell(to, 0)
        channel, hearers = self.hopping[(slot + offset) % len(self.hopping)], self.audience(node)[0]
        return [other for other in hearers if other != to and self._listens(other, slot, channel)]

    def _acknowledge(self, parcel: Parcel, channel: int) -> bool:
        """Acknowledgements never collide."""
        node, to, port = parcel.node, parcel.to, parcel.message.port
        if not parcel.cause and self._put_on_air(to, node, ACK, port, self.env.ticks):
            _, receive, airtime, chance = self.usual_cost(to, node, ACK)
            if self.conditions:
                chance *= self.conditions.factor(to, node, channel)
            if chance == 1 or self.random() < chance:
                self._stay_on(node, ACK_WAIT / 2)
                self.on_time[node] += airtime
                return self.pay(node, RECEIVE, receive, port)
        parcel.cause = parcel.cause or "channel"
        self._stay_on(node, ACK_WAIT)
        return False

    def _back_off(self, node: int, slot: int) -> None:
        exponent = self.exponents[node] = min(self.exponents[node] + 1, self.settings.max_exponent)
        cells = self.settings.least_backoff + int(self.random() * 2**exponent)
        self.ready_in[node] = self.cells.after_backoff(node, slot, cells)
