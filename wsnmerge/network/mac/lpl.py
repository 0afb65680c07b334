"""Low-power listening, after ContikiMAC: a sender repeats its frame until the receiver wakes and hears it."""

import math
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.environment import TICKS, Story, to_ticks
from wsnmerge.network.mac.acknowledged import ContendingLayer, DutyCycledMac, Parcel
from wsnmerge.network.mac.base import Context, LinkLayer
from wsnmerge.network.messages import BROADCAST
from wsnmerge.network.phy.air import Air
from wsnmerge.seeds import random_stream
from wsnmerge.units import Seconds

GAP = 0.4e-3  # INTER_PACKET_INTERVAL, in which a sender listens for the acknowledgement
ASSESSMENT = 6 * (0.122e-3 + 0.5e-3)  # CCA_COUNT_MAX_TX times CCA_CHECK_TIME and CCA_SLEEP_TIME
SHORTEST_FRAME = 43 + 6  # SHORTEST_PACKET_SIZE, and the header of the physical layer
MAX_DEFERRALS = 5
MAX_MISSES = 16  # MAX_NOACKS, after which a sender forgets a neighbour's phase
OVERHEARD_COPIES = 1.5
"""A node that wakes into another's strobes hears the rest of one copy and all of the next."""


class Lpl(DutyCycledMac, kind="lpl"):
    """Low-power listening. Each node checks the channel briefly once an interval. A sender repeats its
    frame until the receiver has woken, and remembers when that was."""

    interval: Annotated[Seconds, Field(ge=0.01, le=60)] = 0.125
    """The time from one check to the next."""
    check_time: Seconds = 0.744e-3
    """How long a check listens, besides the radio's `wake_up`."""
    phase_lock: bool = True
    """Whether a sender that knows when a neighbour wakes begins just before that."""
    guard: Seconds = 16e-3
    """How long before."""

    @model_validator(mode="after")
    def _fits_the_interval(self) -> Self:
        if self.check_time > self.interval or (self.phase_lock and self.guard > self.interval):
            raise ValueError("Write a check_time and a guard that are no longer than the interval.")
        return self

    def start(self, context: Context) -> LinkLayer:
        return _LplLayer(self, context)


class _LplLayer(ContendingLayer):
    always_reachable = True

    def __init__(self, settings: Lpl, context: Context) -> None:
        super().__init__(settings, context)
        self.interval, self.guard, self.phase_lock = settings.interval, settings.guard, settings.phase_lock
        checking = (self.radio.wake_up + settings.check_time) / self.interval
        self.idle_listening = min(settings.idle_listening + checking, 1.0)
        self.turn, self.attempt_time = self.interval / 2, 2 * self.interval
        phases = random_stream(context.seed, "wake-ups").random(len(self.up)) * self.interval
        self.phases = [to_ticks(phase) for phase in phases.tolist()]
        self.cycle = to_ticks(self.interval)
        self.misses: dict[tuple[int, int], int] = {}
        """For each sender and each neighbour whose phase it knows, its failures in a row."""
        self.bursts: dict[int, int] = {}
        """The neighbour that stays awake for each sender, which has told it that more is to come."""
        self.air = Air(self.links)

    def frames(self, size: int) -> list[int]:
        return [max(frame, SHORTEST_FRAME) for frame in super().frames(size)]

    def multicast(self, node: int, listeners: Sequence[int], size: int, confirmed: bool) -> None:
        # The listeners wake at different times, so the first frame is repeated for a whole interval.
        first = self.frames(size)[0]
        copies = math.ceil(self.interval / (self.radio.airtime(first) + GAP))
        self._strobe(node, self._farthest(node, listeners), first, copies, -1)
        super().multicast(node, listeners, size, confirmed)

    def _attempt(self, parcel: Parcel) -> Story:
        env, node, to = self.env, parcel.node, parcel.to
        airtime = self.radio.airtime(parcel.size)
        each = airtime + GAP
        most = math.ceil(self.interval / each) + 1
        if self.bursts.pop(node, None) == to:
            spare, listened = 0, GAP
            yield env.timeout(GAP)
        elif not (yield from self._wait_for_the_channel(parcel)):
            return False
        elif to == BROADCAST:
            frame = self._radiate(parcel, most)
            yield env.timeout(most * each)
            if frame is not None:
                hearers = self.audience(node)[0]
                reached = [other for other in hearers if not self._fault(parcel, other, frame, airtime / 2)]
                self._accept(parcel, reached)
            return frame is not None
        else:
            # A sink has mains power, and never sleeps.
            asleep = self._wakes_in(to) if to < self.nodes else 0.0
            unheard = math.ceil(asleep / each)
            # The spare copies follow if no acknowledgement comes.
            spare = 1 if (node, to) in self.misses else max(most - unheard - 1, 0)
            listened = unheard * each - asleep
            self._radiate(parcel, unheard)
            yield env.timeout(unheard * each)

        frame = self._radiate(parcel, 1)
        yield env.timeout(airtime)
        parcel.cause = "dead" if frame is None else self._fault(parcel, to, frame, listened)
        rest = self.turnaround + self.radio.airtime(self.ack)
        if not parcel.cause:
            self.air.occupy(to, env.ticks + to_ticks(rest))
            self.free_at[to] = self.free_at[node] = env.ticks + to_ticks(self.ack_wait)
            self._accept(parcel, [to])
            if self._acknowledge(parcel):
                self.air.occupy(node, env.ticks + to_ticks(rest))
                if self.phase_lock and to < self.nodes:
                    self.misses[node, to] = 0
                yield env.timeout(rest)
                self.bursts[node] = to
                return True
        parcel.cause = parcel.cause or "channel"
        self._radiate(parcel, spare)
        if (misses := self.misses.pop((node, to), MAX_MISSES) + 1) < MAX_MISSES:
            self.misses[node, to] = misses
        yield env.timeout(spare * each)
        return False

    def _wait_for_the_channel(self, parcel: Parcel) -> Story:
        """Returns whether the node has found it free."""
        env, node, assessing = self.env, parcel.node, self.radio.wake_up + ASSESSMENT
        # Hidden senders that have collided must not aim at the same wake-up again.
        intervals = 2 ** min(parcel.failures + 1, MAX_DEFERRALS) if parcel.failures else 0
        for deferrals in range(MAX_DEFERRALS + 1):
            pause = to_ticks(intervals * self.interval * self.random())
            start = max(env.ticks + pause, self.free_at[node]) + to_ticks(assessing)
            if (node, parcel.to) in self.misses:
                start += (self.phases[parcel.to] - to_ticks(self.guard) - start) % self.cycle
            yield env.until(start)
            if not self._listen(parcel, node, assessing):
                return False
            if not self.air.busy(node, env.ticks - to_ticks(ASSESSMENT)):
                return True
            intervals = 2**deferrals
        parcel.cause = "collision"
        return False

    def _rest(self, node: int) -> None:
        super()._rest(node)
        self.bursts.pop(node, None)

    def _wakes_in(self, node: int) -> float:
        return (self.phases[node] - self.env.ticks) % self.cycle / TICKS

    def _fault(self, parcel: Parcel, to: int, frame: object, listened: float) -> str:
        """Why a neighbour does not receive the copy that ends now; empty if it does."""
        port = parcel.message.port
        _, joules, airtime, chance = self.frame_cost(parcel.node, to, parcel.size)
        if not (self._listen(parcel, to, listened) and self._spend(to, RECEIVE, joules, airtime, port)):
            return "dead"
        if self.air.spoils(frame, to):
            return "collision"
        return "" if chance == 1 or self.random() < chance else "channel"

    def _acknowledge(self, parcel: Parcel) -> bool:
        node, to, port = parcel.node, parcel.to, parcel.message.port
        _, receive, airtime, chance = self.frame_cost(to, node, self.ack)
        self._listen(parcel, to, self.turnaround)
        if not self._put_on_air(to, node, self.ack, port, self.env.ticks):
            return False
        return (chance == 1 or self.random() < chance) and self._spend(node, RECEIVE, receive, airtime, port)

    def _radiate(self, parcel: Parcel, copies: int) -> object:
        """Put copies of the frame on air. Returns them as the air knows them, if they are sent."""
        node, to, size = parcel.node, parcel.to, parcel.size
        peer = self.audience(node)[1] if to == BROADCAST else to
        if not (copies and self._strobe(node, peer, size, copies, parcel.message.port)):
            return None
        self.on_air.transmissions += copies
        airtime = self.radio.airtime(size)
        duration = copies * (airtime + GAP) - GAP
        if to != BROADCAST:
            for other in self.audience(node)[0]:
                if other != to and self._wakes_in(other) < duration + GAP:
                    self._listen(parcel, other, OVERHEARD_COPIES * (airtime + GAP))
        return self.air.start(node, self.env.ticks, self.env.ticks + to_ticks(duration))

    def _strobe(self, node: int, peer: int, size: int, copies: int, port: int) -> bool:
        send, _, airtime, _ = self.usual_cost(node, peer, size)
        self.pay(node, LISTEN, copies * GAP * self.listen_power, port)
        if sent := self._spend(node, SEND, copies * send, copies * (airtime + GAP), port):
            self._count_frame(node, peer, copies * size, copies * airtime, self.env.ticks)
        return sent

    def _listen(self, parcel: Parcel, node: int, seconds: float) -> bool:
        return self._spend(node, LISTEN, seconds * self.listen_power, seconds, parcel.message.port)
