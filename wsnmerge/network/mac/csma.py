"""IEEE 802.15.4's unslotted CSMA/CA."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, model_validator
from simpy import Timeout

from wsnmerge.kinds import OrNone
from wsnmerge.network.energy.ledger import RECEIVE, SEND
from wsnmerge.network.environment import TICKS, Story, to_ticks
from wsnmerge.network.mac.acknowledged import ContendingLayer, ContendingMac, Parcel, exponents_in_order
from wsnmerge.network.mac.base import Context, LinkLayer
from wsnmerge.network.messages import BROADCAST
from wsnmerge.network.phy.air import Air, Capture
from wsnmerge.network.phy.radios import PHY_HEADER, Radio
from wsnmerge.units import Seconds

# In the time that one byte takes.
BACKOFF_SLOT = 10  # aUnitBackoffPeriod
ASSESSMENT = 4  # aCcaTime
LONG_SPACE, SHORT_SPACE = 20, 6  # macLifsPeriod, macSifsPeriod
SHORT_FRAME = 18 + PHY_HEADER  # aMaxSifsFrameSize
PAUSE = 10
"""In the time that a full frame takes."""

Exponent = Annotated[int, Field(ge=0, le=16)]
_OnAir: TypeAlias = tuple[Any, float, float, float, int, int]
"""A frame as the air knows it, its airtime, what receiving it costs, its chance, its start and its end."""


class Csma(ContendingMac, kind="csma"):
    """Nodes back off at random and send when they hear nothing. Parents listen until their children are
    done. Frames that overlap at a receiver are lost, unless `capture` is on."""

    min_exponent: Exponent = 3
    """A first backoff is drawn from 2 to this power slots."""
    max_exponent: Exponent = 5
    """Each busy channel raises the exponent by 1, up to this."""
    backoffs: Annotated[int, Field(ge=0, le=255)] = 4
    """How often a node backs off again from a busy channel, before the attempt has failed."""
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

    _exponents = model_validator(mode="after")(exponents_in_order)

    def check(self, radio: Radio) -> None:
        super().check(radio)
        if self.capture and not radio.is_802154:
            raise ValueError(
                f"`capture` follows IEEE 802.15.4's error curve, which {radio.kind} lacks. Leave it out."
            )

    def start(self, context: Context) -> LinkLayer:
        return _CsmaLayer(self, context)


class _CsmaLayer(ContendingLayer):
    def __init__(self, settings: Csma, context: Context) -> None:
        super().__init__(settings, context)
        self.backoff_slot, self.assessment = BACKOFF_SLOT * self.byte_time, ASSESSMENT * self.byte_time
        self.windows = [
            2 ** min(settings.min_exponent + tries, settings.max_exponent)
            for tries in range(settings.backoffs + 1)
        ]
        self.turn = self.frame_time
        self.pause = PAUSE * self.frame_time if settings.pause is None else settings.pause
        self.attempt_time = self.frame_time / self.pace + self.pause + self.frame_time
        self.always_reachable = settings.idle_listening == 1
        self.drops, self.keeps_spaces = settings.on_busy == "drop", settings.interframe_spaces
        self.air = (
            Capture(self.links, self.env, self.byte_time, self.random)
            if settings.capture
            else Air(self.links)
        )
        self.spaces: dict[int, float] = {}
        """The pause before each node's next attempt, if that follows an acknowledgement."""
        self.assessed, self.wake_up = to_ticks(self.assessment), to_ticks(self.radio.wake_up)
        """In ticks."""
        self.expected: list[set[int]] = [set() for _ in self.up]
        self.contending = [False] * len(self.up)
        self.paid_until: list[int | None] = [None] * len(self.up)
        """Up to when each radio is paid for; None while it is off."""

    def stagger(self, node: int, levels: int, size: int) -> float:
        delay = super().stagger(node, levels, size)
        if self.always_reachable:  # Other traffic must not wait behind the wave's.
            return delay
        self.free_at[node] = max(self.free_at[node], self.env.ticks + to_ticks(delay))
        return 0.0

    def usual_wait(self, levels: int, size: int) -> float:
        frames = (self.frame_count(size) + 1) * self.attempt_time
        return self._spread(levels, size) + frames + self.retries**2 * self.pause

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
                self._listen_until(node, self.env.ticks)

    def _attempt(self, parcel: Parcel) -> Story:
        env, air, node, to, port = self.env, self.air, parcel.node, parcel.to, parcel.message.port
        pause = self.spaces.pop(node, 0.0)
        while self.free_at[node] > env.ticks:
            self._stop_contending(node)
            pause = 0.0
            yield env.until(self.free_at[node])
        if parcel.failures:
            pause = parcel.failures**2 * self.pause * self.random()
            if pause > self.radio.wake_up:
                self._stop_contending(node)
                yield Timeout(env, pause)
                pause = 0.0
        self.contending[node] = True
        self._switch_on(node)

        for window in self.windows:
            yield Timeout(env, pause + int(self.random() * window) * self.backoff_slot + self.assessment)
            if not air.busy(node, env.ticks - self.assessed):
                break
            pause = 0.0
        else:
            parcel.cause = "collision"
            if self.drops:
                parcel.failures = self.retries
            return False

        yield Timeout(env, self.turnaround)
        size = parcel.size
        if not (frame := self._radiate(node, self.audience(node)[1] if to == BROADCAST else to, size, port)):
            return False
        self.on_air.transmissions += 1
        yield Timeout(env, frame[1])
        if to == BROADCAST:
            listening = filter(self._listens, self.audience(node)[0])
            chances = {each: self.frame_cost(node, each, size)[3] for each in listening}
            heard = [each for each, chance in chances.items() if not self._fault(each, frame, chance, port)]
            self._accept(parcel, heard)
            return True
        asleep = self.up[to] and not self._listens(to)
        parcel.cause = "late" if asleep else self._fault(to, frame, frame[3], port)
        if parcel.cause:
            yield Timeout(env, self.ack_wait)
            return False

        # The receiver's own attempts must not begin while it turns around to acknowledge.
        air.occupy(to, env.ticks + round(self.turnaround * TICKS))
        turned = Timeout(env, self.turnaround)
        self._accept(parcel, [to])
        yield turned
        waited = self.turnaround
        if ack := self._radiate(to, node, self.ack, port):
            yield Timeout(env, ack[1])
            waited += ack[1]
        parcel.cause = self._fault(node, ack, ack[3], port) if ack else "dead"
        if parcel.cause:
            yield Timeout(env, self.ack_wait - waited)
            return False
        if self.keeps_spaces:
            self.spaces[node] = (SHORT_SPACE if size <= SHORT_FRAME else LONG_SPACE) * self.byte_time
        return True

    def _rest(self, node: int) -> None:
        super()._rest(node)
        self.spaces.pop(node, None)
        self._stop_contending(node)

    def _stop_contending(self, node: int) -> None:
        self.contending[node] = False
        self._switch_off(node)

    def _radiate(self, node: int, peer: int, size: int, port: int) -> _OnAir | None:
        """Put a frame on air, unless the node cannot pay."""
        send, receive, airtime, chance = self.frame_cost(node, peer, size)
        now = self.env.ticks
        end = now + round(airtime * TICKS)
        self._use(node, now, end)
        if not self.pay(node, SEND, send, port):
            return None
        self._count_frame(node, peer, size, airtime, now)
        return self.air.start(node, now, end), airtime, receive, chance, now, end

    def _listens(self, node: int) -> bool:
        return self.always_reachable or node >= self.nodes or bool(self.expected[node])

    def _fault(self, node: int, on_air: _OnAir, chance: float, port: int) -> str:
        """Why the frame that ends now is not received; empty if it is."""
        frame, _, joules, _, start, end = on_air
        if not self.up[node]:
            return "dead"
        if self.air.spoils(frame, node):
            return "collision"
        self._use(node, start, end)
        if not self.pay(node, RECEIVE, joules, port):
            return "dead"
        return "" if chance == 1 or self.random() < chance else "channel"

    def _use(self, node: int, start: int, end: int) -> None:
        """A frame takes up a radio. Pay for the listening before it."""
        if self.paid_until[node] is None:  # It has gone to rest, but still owes an acknowledgement.
            self._stay_on(node, self.turnaround)
        else:
            self._listen_until(node, start)
            self.paid_until[node] = end
        self.on_time[node] += (end - start) / TICKS

    def _listen_until(self, node: int, time: int) -> None:
        paid_until = self.paid_until[node]
        if paid_until is not None and time > paid_until:
            seconds, self.paid_until[node] = (time - paid_until) / TICKS, time
            self._stay_on(node, seconds)

    def _switch_on(self, node: int) -> None:
        if self.paid_until[node] is None:
            self.paid_until[node] = self.env.ticks - self.wake_up

    def _switch_off(self, node: int) -> None:
        if not (self.expected[node] or self.contending[node]):
            self._listen_until(node, self.env.ticks)
            self.paid_until[node] = None
