"""Low-power listening, after ContikiMAC: a sender repeats its frame until the receiver wakes and hears it.

An attempt is a chain of steps: `_attempt`, `_assess`, `_start_copy`, `_end_copy`.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.mac.acknowledged import Parcel
from wsnmerge.network.mac.base import LinkLayer, Medium
from wsnmerge.network.mac.duty_cycled import DutyCycledLayer, DutyCycledMac, next_after
from wsnmerge.network.messages import ALARM, BROADCAST
from wsnmerge.network.phy.air import AnyOverlap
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

    def start(self, medium: Medium) -> LinkLayer:
        return _LplLayer(self, medium)


class _Train(NamedTuple):
    """The copies of one frame."""

    parcel: Parcel
    copies: int
    """Those up to the one that the receiver can catch."""
    spare: int
    """Those that follow if no acknowledgement comes."""
    listened: float
    """How long the receiver is awake before that copy."""


class _LplLayer(DutyCycledLayer):
    def __init__(self, settings: Lpl, medium: Medium) -> None:
        super().__init__(settings, medium)
        self.interval, self.guard, self.phase_lock = settings.interval, settings.guard, settings.phase_lock
        checking = (self.radio.wake_up + settings.check_time) / self.interval
        self.idle_listening = min(settings.idle_listening + checking, 1.0)
        self.turn, self.attempt_time = self.interval / 2, 2 * self.interval
        phases = random_stream(medium.seed, "wake-ups").random(len(self.up)) * self.interval
        self.phases: list[float] = phases.tolist()
        self.misses: dict[tuple[int, int], int] = {}
        """For each sender and each neighbour whose phase it knows, its failures in a row."""
        self.bursts: dict[int, int] = {}
        """The neighbour that stays awake for each sender, which has told it that more is to come."""
        self.air = AnyOverlap(self.links, self.clock)

    def frames(self, size: int) -> list[int]:
        return [max(frame, SHORTEST_FRAME) for frame in super().frames(size)]

    def multicast(self, node: int, listeners: Sequence[int], size: int, confirmed: bool) -> list[int]:
        # The listeners wake at different times, so the first frame is repeated for a whole interval.
        first = self.frames(size)[0]
        copies = math.ceil(self.interval / (self.radio.airtime(first) + GAP))
        self._strobe(node, self._farthest(node, listeners), first, copies)
        return super().multicast(node, listeners, size, confirmed)

    def _shift(self, seconds: float) -> None:
        super()._shift(seconds)
        self.phases = [(phase - seconds) % self.interval for phase in self.phases]
        if not self.clock.continuous:
            self.bursts.clear()

    def _attempt(self, parcel: Parcel) -> None:
        if self.bursts.pop(parcel.node, None) == parcel.to:
            self.clock.after(GAP, self._start_copy, _Train(parcel, 1, 0, GAP))
        else:
            # Hidden senders that have collided must not aim at the same wake-up again.
            intervals = 2 ** min(parcel.failures + 1, MAX_DEFERRALS) if parcel.failures else 0
            self._defer(parcel, 0, intervals * self.interval * self.random())

    def _defer(self, parcel: Parcel, deferrals: int, pause: float) -> None:
        now = self.clock.now
        start = max(now + pause, self.free_at[parcel.node]) + self.radio.wake_up + ASSESSMENT
        if self._is_locked(parcel):
            start = next_after(start, self.phases[parcel.to] - self.guard, self.interval)
        self.clock.after(start - now, self._assess, (parcel, deferrals))

    def _is_locked(self, parcel: Parcel) -> bool:
        return (parcel.node, parcel.to) in self.misses

    def _assess(self, value: tuple[Parcel, int]) -> None:
        parcel, deferrals = value
        node, now = parcel.node, self.clock.now
        if not self._listen(parcel, node, self.radio.wake_up + ASSESSMENT):
            self._conclude(parcel, False)
        elif not self.air.busy(node, now - ASSESSMENT):
            self._start_train(parcel)
        elif deferrals < MAX_DEFERRALS:
            self._defer(parcel, deferrals + 1, 2**deferrals * self.interval * self.random())
        else:
            parcel.cause = "collision"
            self._conclude(parcel, False)

    def _start_train(self, parcel: Parcel) -> None:
        to, now = parcel.to, self.clock.now
        each = self.radio.airtime(parcel.frames[parcel.acknowledged]) + GAP
        most = math.ceil(self.interval / each) + 1
        if to == BROADCAST:
            frame = self._radiate(parcel, most)
            self.clock.after(most * each, self._end_broadcast, (parcel, frame))
            return
        # A sink has mains power, and never sleeps.
        asleep = next_after(now, self.phases[to], self.interval) - now if to < self.nodes else 0.0
        unheard = math.ceil(asleep / each)
        spare = 1 if self._is_locked(parcel) else max(most - unheard - 1, 0)
        if unheard:
            self._radiate(parcel, unheard)
        train = _Train(parcel, unheard + 1, spare, unheard * each - asleep)
        self.clock.after(unheard * each, self._start_copy, train)

    def _start_copy(self, train: _Train) -> None:
        airtime = self.radio.airtime(train.parcel.frames[train.parcel.acknowledged])
        self.clock.after(airtime, self._end_copy, (train, self._radiate(train.parcel, 1)))

    def _end_copy(self, value: tuple[_Train, int | None]) -> None:
        train, frame = value
        parcel = train.parcel
        node, to = parcel.node, parcel.to
        parcel.cause = "dead" if frame is None else self._fault(parcel, to, frame, train.listened)
        acknowledged, rest = False, self.turnaround + self.radio.airtime(self.ack)
        if not parcel.cause:
            self.air.occupy(to, self.clock.now + rest)
            self.free_at[to] = self.free_at[node] = self.clock.now + self.ack_wait
            self._accept(parcel)
            acknowledged = self._acknowledge(parcel)
        if acknowledged:
            self.air.occupy(node, self.clock.now + rest)
            if self.phase_lock and to < self.nodes:
                self.misses[node, to] = 0
        else:
            parcel.cause = parcel.cause or "channel"
            rest = train.spare * (self.radio.airtime(parcel.frames[parcel.acknowledged]) + GAP)
            self._radiate(parcel, train.spare)
            if (misses := self.misses.pop((node, to), MAX_MISSES) + 1) < MAX_MISSES:
                self.misses[node, to] = misses
        self.clock.after(rest, self._end_attempt, (parcel, acknowledged))

    def _end_attempt(self, value: tuple[Parcel, bool]) -> None:
        parcel, acknowledged = value
        if acknowledged:
            self.bursts[parcel.node] = parcel.to
        self._conclude(parcel, acknowledged)
        self.bursts.pop(parcel.node, None)

    def _end_broadcast(self, value: tuple[Parcel, int | None]) -> None:
        parcel, frame = value
        hearers = self.audience(parcel.node)[0]
        listened = self.radio.airtime(parcel.frames[parcel.acknowledged]) / 2
        if frame is not None:
            self._accept_broadcast(
                parcel, [to for to in hearers if not self._fault(parcel, to, frame, listened)]
            )
        self._conclude(parcel, frame is not None)

    def _fault(self, parcel: Parcel, to: int, frame: int, listened: float) -> str:
        """Why a neighbour does not receive the copy that ends now; empty if it does."""
        _, joules, airtime, chance = self.frame_cost(parcel.node, to, parcel.frames[parcel.acknowledged])
        if not (self._listen(parcel, to, listened) and self._spend(parcel, to, RECEIVE, joules, airtime)):
            return "dead"
        if self.air.spoils(frame, to):
            return "collision"
        return "" if chance == 1 or self.random() < chance else "channel"

    def _acknowledge(self, parcel: Parcel) -> bool:
        node, to = parcel.node, parcel.to
        send, receive, airtime, chance = self.frame_cost(to, node, self.ack)
        if not (self._listen(parcel, to, self.turnaround) and self._spend(parcel, to, SEND, send, airtime)):
            return False
        self._count_frame(to, node, self.ack, airtime, self.clock.now)
        return (chance == 1 or self.random() < chance) and self._spend(
            parcel, node, RECEIVE, receive, airtime
        )

    def _radiate(self, parcel: Parcel, copies: int) -> int | None:
        """Put copies of the frame on air. Returns them as the air knows them, if they are sent."""
        node, to, size = parcel.node, parcel.to, parcel.frames[parcel.acknowledged]
        before = self.ledger.left[node]
        if not copies or not self._strobe(
            node, self.audience(node)[1] if to == BROADCAST else to, size, copies
        ):
            return None
        self.traffic.transmissions += copies
        if parcel.message.port == ALARM and node < self.nodes:
            self.alarm_joules += before - self.ledger.left[node]
        now, airtime = self.clock.now, self.radio.airtime(size)
        duration = copies * (airtime + GAP) - GAP
        if to != BROADCAST:
            for other in self.audience(node)[0]:
                if other != to and next_after(now, self.phases[other], self.interval) < now + duration + GAP:
                    self._listen(parcel, other, OVERHEARD_COPIES * (airtime + GAP))
        return self.air.start(node, duration)

    def _strobe(self, node: int, peer: int, size: int, copies: int) -> bool:
        send, _, airtime, _ = self.frame_cost(node, peer, size)
        if not (
            self.pay(node, LISTEN, copies * GAP * self.radio.listen) and self.pay(node, SEND, copies * send)
        ):
            return False
        self.on_time[node] += copies * (airtime + GAP)
        self._count_frame(node, peer, copies * size, copies * airtime, self.clock.now)
        return True

    def _listen(self, parcel: Parcel, node: int, seconds: float) -> bool:
        return self._spend(parcel, node, LISTEN, seconds * self.radio.listen, seconds)

    def _spend(self, parcel: Parcel, node: int, cause: int, joules: float, seconds: float) -> bool:
        if not self.pay(node, cause, joules):
            return False
        self.on_time[node] += seconds
        if parcel.message.port == ALARM and node < self.nodes:
            self.alarm_joules += joules
        return True

    def _attempt_joules(self, parcel: Parcel, acknowledged: bool) -> float:
        return 0.0  # They were counted as they were paid.
