"""IEEE 802.15.4's unslotted CSMA/CA.

An attempt is a chain of callbacks, which is over twice as fast as a process:
`_attempt`, `_assess`, `_start_frame`, `_end_frame`, `_start_ack`, `_end_ack`.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from wsnmerge.kinds import OrNone
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.mac.acknowledged import AcknowledgedLayer, AcknowledgedMac, Parcel
from wsnmerge.network.mac.base import LinkLayer, Medium
from wsnmerge.network.messages import BROADCAST
from wsnmerge.network.phy.air import Air, AnyOverlap
from wsnmerge.network.phy.capture import Capture
from wsnmerge.network.phy.radios import PHY_HEADER, Radio
from wsnmerge.units import Seconds

# In the time that one byte takes.
BACKOFF_SLOT = 10  # aUnitBackoffPeriod
ASSESSMENT = 4  # aCcaTime
LONG_SPACE, SHORT_SPACE = 20, 6  # macLifsPeriod, macSifsPeriod
SHORT_FRAME = 18 + PHY_HEADER  # aMaxSifsFrameSize
# In the time that a full frame takes.
SPREAD = 100
PAUSE = 10

Exponent = Annotated[int, Field(ge=0, le=16)]
_OnAir: TypeAlias = tuple[Any, float, float, float]
"""A frame as the air knows it, its airtime, what receiving it costs, and its chance of arriving."""


class Csma(AcknowledgedMac, kind="csma"):
    """Nodes back off at random and send when they hear nothing. Parents listen until their children are
    done. Frames that overlap at a receiver are lost, unless `capture` is on."""

    min_exponent: Exponent = 3
    """A first backoff is drawn from 2 to this power slots."""
    max_exponent: Exponent = 5
    """Each busy channel raises the exponent by 1, up to this."""
    backoffs: Annotated[int, Field(ge=0, le=255)] = 4
    """How often a node backs off again from a busy channel, before the attempt has failed."""
    spread: Annotated[Seconds | None, OrNone] = None
    """Leaves start at random within this time; `none` is 100 times the longest message's time on air."""
    pause: Annotated[Seconds | None, OrNone] = None
    """The n-th retry first sleeps at random up to n² times this, so that hidden terminals do not collide
    again. `none` is 10 full frames; 0 s is the plain standard."""
    on_busy: Literal["retry", "drop"] = "retry"
    """After the last backoff, a frame uses a `retry`, or is dropped, as the standard says."""
    capture: bool = False
    """Whether a receiver keeps to the first of overlapping frames, and may get it in spite of the others."""
    interframe_spaces: bool = False
    """Whether a sender pauses after an acknowledgement, as the standard says: 640 µs, or 192 µs after a
    short frame."""

    @model_validator(mode="after")
    def _exponents_in_order(self) -> Self:
        if self.min_exponent > self.max_exponent:
            raise ValueError(f"Write a max_exponent of at least the min_exponent, {self.min_exponent}.")
        return self

    def check(self, radio: Radio) -> None:
        super().check(radio)
        if self.capture and not radio.is_802154:
            raise ValueError(
                f"`capture` follows IEEE 802.15.4's error curve, which {radio.kind} lacks. Leave it out."
            )

    def start(self, medium: Medium) -> LinkLayer:
        return _CsmaLayer(self, medium)


class _CsmaLayer(AcknowledgedLayer):
    def __init__(self, settings: Csma, medium: Medium) -> None:
        super().__init__(settings, medium)
        self.backoff_slot, self.assessment = BACKOFF_SLOT * self.byte_time, ASSESSMENT * self.byte_time
        self.windows = [
            2 ** min(settings.min_exponent + tries, settings.max_exponent)
            for tries in range(settings.backoffs + 1)
        ]
        self.spread = settings.spread
        self.pause = PAUSE * self.frame_time if settings.pause is None else settings.pause
        self.attempt_time = self.frame_time / self.pace + self.pause + self.frame_time
        self.listen_power = self.radio.listen
        self.always_reachable = self.clock.continuous and settings.idle_listening == 1
        self.drops, self.keeps_spaces = settings.on_busy == "drop", settings.interframe_spaces
        self.air: Air[Any] = (
            Capture(self.links, self.clock, self.byte_time, self.random)
            if settings.capture
            else AnyOverlap(self.links, self.clock)
        )
        self.space = 0.0
        """The pause before the next attempt, while one that was acknowledged is being concluded."""
        self.after = self.clock.after
        self.expected: list[set[int]] = [set() for _ in self.up]
        self.contending = [False] * len(self.up)
        self.paid_until: list[float | None] = [None] * len(self.up)
        """Up to when each radio is paid for; None while it is off."""

    def stagger(self, node: int, levels: int) -> float:
        delay = self._spread(levels) * self.random()
        if self.always_reachable:  # Other traffic must not wait behind the wave's.
            return delay
        self.free_at[node] = max(self.free_at[node], self.clock.now + delay)
        return 0.0

    def usual_wait(self, levels: int) -> float:
        frames = (self.longest_message() + 1) * self.attempt_time
        return self._spread(levels) + frames + self.retries**2 * self.pause

    def _spread(self, levels: int) -> float:
        spread = SPREAD * self.longest_message() * self.frame_time if self.spread is None else self.spread
        return min(spread, self.period / levels / 2)

    def expect(self, node: int, peers: Sequence[int]) -> None:
        if not self.always_reachable:
            self.expected[node].update(peers)
            self._switch_on(node)

    def release(self, node: int, peers: Sequence[int]) -> None:
        self.expected[node].difference_update(peers)
        self._switch_off(node)

    def end_round(self) -> None:
        for node, paid_until in enumerate(self.paid_until):
            if paid_until is not None:
                self._listen_until(node, self.period)
        super().end_round()

    def _shift(self, seconds: float) -> None:
        super()._shift(seconds)
        if self.clock.continuous:
            self.paid_until = [time if time is None else max(time - seconds, 0.0) for time in self.paid_until]
        else:
            self.expected = [set() for _ in self.up]
            self.contending, self.paid_until = [False] * len(self.up), [None] * len(self.up)

    def _attempt(self, parcel: Parcel) -> None:
        node = parcel.node
        # Adding a delay to the time can fall short of `free_at` by a rounding error.
        if (delay := self.free_at[node] - self.clock.now) > 1e-9:
            self._stop_contending(node)
            self.after(delay, self._attempt, parcel)
            return
        pause = parcel.failures**2 * self.pause * self.random() if parcel.failures else self.space
        if parcel.failures and pause > self.radio.wake_up:
            self._stop_contending(node)
            self.after(pause, self._contend, node)
        else:
            self._contend(node)
        self._back_off(parcel, 0, pause)

    def _contend(self, node: int) -> None:
        self.contending[node] = True
        self._switch_on(node)

    def _stop_contending(self, node: int) -> None:
        self.contending[node] = False
        self._switch_off(node)

    def _back_off(self, parcel: Parcel, tries: int, pause: float = 0.0) -> None:
        slots = int(self.random() * self.windows[tries])
        self.after(pause + slots * self.backoff_slot + self.assessment, self._assess, (parcel, tries))

    def _assess(self, value: tuple[Parcel, int]) -> None:
        parcel, tries = value
        if not self.air.busy(parcel.node, self.clock.now - self.assessment):
            self.after(self.turnaround, self._start_frame, parcel)
        elif tries + 1 < len(self.windows):
            self._back_off(parcel, tries + 1)
        else:
            parcel.cause = "collision"
            if self.drops:
                parcel.failures = self.retries
            self._conclude(parcel, False)

    def _start_frame(self, parcel: Parcel) -> None:
        broadcast = parcel.to == BROADCAST
        peer = self.audience(parcel.node)[1] if broadcast else parcel.to
        frame = self._radiate(parcel.node, peer, parcel.frames[parcel.acknowledged])
        if frame is None:
            self._conclude(parcel, False)
        else:
            self.traffic.transmissions += 1
            self.after(frame[1], self._end_broadcast if broadcast else self._end_frame, (parcel, frame))

    def _end_broadcast(self, value: tuple[Parcel, _OnAir]) -> None:
        parcel, (frame, airtime, joules, _) = value
        node, size = parcel.node, parcel.frames[parcel.acknowledged]
        reached = [
            hearer
            for hearer in self.audience(node)[0]
            if self._listens(hearer)
            and not self._fault(hearer, frame, airtime, joules, self.frame_cost(node, hearer, size)[3])
        ]
        self._accept_broadcast(parcel, reached)
        self._conclude(parcel, True)

    def _end_frame(self, value: tuple[Parcel, _OnAir]) -> None:
        parcel, frame = value
        to = parcel.to
        if self._listens(to):
            parcel.cause = self._fault(to, *frame)
        else:
            parcel.cause = "late" if self.up[to] else "dead"
        if parcel.cause:
            self.after(self.ack_wait, self._time_out, parcel)
            return
        # The receiver's own attempts must not begin while it turns around to acknowledge.
        self.air.occupy(to, self.clock.now + self.turnaround)
        self.after(self.turnaround, self._start_ack, parcel)
        self._accept(parcel)

    def _start_ack(self, parcel: Parcel) -> None:
        frame = self._radiate(parcel.to, parcel.node, self.ack)
        if frame is None:
            parcel.cause = "dead"
            self.after(self.ack_wait - self.turnaround, self._time_out, parcel)
        else:
            self.after(frame[1], self._end_ack, (parcel, frame))

    def _end_ack(self, value: tuple[Parcel, _OnAir]) -> None:
        parcel, frame = value
        parcel.cause = self._fault(parcel.node, *frame)
        if parcel.cause:
            self.after(self.ack_wait - self.turnaround - frame[1], self._time_out, parcel)
            return
        if self.keeps_spaces:
            is_short = parcel.frames[parcel.acknowledged] <= SHORT_FRAME
            self.space = (SHORT_SPACE if is_short else LONG_SPACE) * self.byte_time
        self._conclude(parcel, True)
        self.space = 0.0

    def _time_out(self, parcel: Parcel) -> None:
        self._conclude(parcel, False)

    def _conclude(self, parcel: Parcel, acknowledged: bool) -> None:
        super()._conclude(parcel, acknowledged)
        if not self.queues[parcel.node]:
            self._stop_contending(parcel.node)

    def _radiate(self, node: int, peer: int, size: int) -> _OnAir | None:
        """Put a frame on air, unless the node cannot pay."""
        send, receive, airtime, chance = self.frame_cost(node, peer, size)
        now = self.clock.now
        if not self._use(node, SEND, send, now, now + airtime):
            return None
        self._count_frame(node, peer, size, airtime, now)
        return self.air.start(node, airtime), airtime, receive, chance

    def _listens(self, node: int) -> bool:
        return self.always_reachable or node >= self.nodes or bool(self.expected[node])

    def _fault(self, node: int, frame: Any, airtime: float, joules: float, chance: float) -> str:
        """Why the frame that ends now is not received; empty if it is."""
        if not self.up[node]:
            return "dead"
        if self.air.spoils(frame, node):
            return "collision"
        now = self.clock.now
        if not self._use(node, RECEIVE, joules, now - airtime, now):
            return "dead"
        return "" if chance == 1 or self.random() < chance else "channel"

    def _use(self, node: int, cause: int, joules: float, start: float, end: float) -> bool:
        """Pay for a frame, and for the listening before it."""
        if self.paid_until[node] is None:  # It has gone to rest, but still owes an acknowledgement.
            self.on_time[node] += self.turnaround
            self.pay(node, LISTEN, self.turnaround * self.listen_power)
        else:
            self._listen_until(node, start)
            self.paid_until[node] = end
        self.on_time[node] += end - start
        return self.pay(node, cause, joules)

    def _listen_until(self, node: int, time: float) -> None:
        paid_until = self.paid_until[node]
        if paid_until is not None and time > paid_until:
            self.on_time[node] += time - paid_until
            self.pay(node, LISTEN, (time - paid_until) * self.listen_power)

    def _switch_on(self, node: int) -> None:
        if self.paid_until[node] is None:
            self.paid_until[node] = self.clock.now - self.radio.wake_up

    def _switch_off(self, node: int) -> None:
        if not (self.expected[node] or self.contending[node]):
            self._listen_until(node, self.clock.now)
            self.paid_until[node] = None
