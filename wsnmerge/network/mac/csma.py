"""IEEE 802.15.4's unslotted CSMA/CA.

An attempt is a chain of callbacks, which is over twice as fast as a process:
`_attempt`, `_assess`, `_start_frame`, `_end_frame`, `_start_ack`, `_end_ack`.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import Field, model_validator
from simpy import Timeout

from wsnmerge.kinds import OrNone
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.mac.acknowledged import AcknowledgedLayer, AcknowledgedMac, Outbox
from wsnmerge.network.mac.base import LinkLayer, Medium, Receiver
from wsnmerge.network.messages import Message
from wsnmerge.network.routing.tree import Tree
from wsnmerge.units import Seconds

# In the time that one byte takes.
BACKOFF_SLOT = 10
ASSESSMENT = 4
# In the time that a full frame takes.
SPREAD = 100
PAUSE = 10
MAX_CACHED_HEARERS = 10_000_000

Exponent = Annotated[int, Field(ge=0, le=16)]


class Csma(AcknowledgedMac, kind="csma"):
    """Nodes back off at random and send when they hear nothing. Parents listen until their children are
    done. Frames that overlap at a receiver are lost."""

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

    @model_validator(mode="after")
    def _exponents_in_order(self) -> Self:
        if self.min_exponent > self.max_exponent:
            raise ValueError(f"Write a max_exponent of at least the min_exponent, {self.min_exponent}.")
        return self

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
        self.listen_power = self.radio.listen
        self.reach = lru_cache(MAX_CACHED_HEARERS // len(self._reach(0)))(self._reach)

    def begin_round(self, tree: Tree, receivers: Sequence[Receiver]) -> None:
        super().begin_round(tree, receivers)
        count = len(self.up)
        self.busy_until = [-1.0] * count
        """When the last frame that each node hears, or sends, ends."""
        self.overlaps = [0] * count
        """How often a frame has begun at each node while another was on air there."""
        self.listening = [False] * (count - 1) + [True]
        self.contending = [False] * count
        self.paid_until: list[float | None] = [None] * (count - 1) + [0.0]
        """Up to when each radio is paid for; None while it is off."""

    def send(self, node: int, message: Message) -> None:
        if not self.tree.children[node]:
            self.free_at[node] = max(self.free_at[node], self.env.now + self._spread() * self.random())
        super().send(node, message)

    def usual_wait(self) -> float:
        each_frame = self.frame_time / self.pace + self.pause + self.frame_time
        return self._spread() + (self.longest_message() + 1) * each_frame + self.retries**2 * self.pause

    def _spread(self) -> float:
        spread = SPREAD * self.longest_message() * self.frame_time if self.spread is None else self.spread
        return min(spread, self.period / self.tree.heights[self.tree.sink] / 2)

    def listen(self, node: int) -> None:
        self.listening[node] = True
        self._switch_on(node)

    def rest(self, node: int) -> None:
        self.listening[node] = False
        self._switch_off(node)

    def end_round(self) -> None:
        for node, paid_until in enumerate(self.paid_until):
            if paid_until is not None:
                self._listen_until(node, self.period)
        super().end_round()

    def _after(self, delay: float, step: Callable[[Any], None], state: object) -> None:
        Timeout(self.env, delay, state).callbacks.append(step)

    def _attempt(self, outbox: Outbox) -> None:
        node = outbox.node
        if (delay := self.free_at[node] - self.env.now) > 1e-9:
            self.contending[node] = False
            self._switch_off(node)
            self._after(delay, lambda _: self._attempt(outbox), None)
            return
        pause = outbox.failures**2 * self.pause * self.random() if outbox.failures else 0.0
        if pause > self.radio.wake_up:
            self.contending[node] = False
            self._switch_off(node)
            self._after(pause, lambda _: self._contend(node), None)
        else:
            self._contend(node)
        self._back_off(outbox, 0, pause)

    def _contend(self, node: int) -> None:
        self.contending[node] = True
        self._switch_on(node)

    def _back_off(self, outbox: Outbox, tries: int, pause: float = 0.0) -> None:
        slots = int(self.random() * self.windows[tries])
        self._after(pause + slots * self.backoff_slot + self.assessment, self._assess, (outbox, tries))

    def _assess(self, event: Any) -> None:
        outbox, tries = event.value
        if self.busy_until[outbox.node] <= self.env.now - self.assessment:
            self._after(self.turnaround, self._start_frame, outbox)
        elif tries + 1 < len(self.windows):
            self._back_off(outbox, tries + 1)
        else:
            outbox.cause = "collision"
            self._conclude(outbox, False)

    def _start_frame(self, event: Any) -> None:
        outbox = event.value
        frame = self._radiate(outbox.node, outbox.parent, outbox.frames[outbox.acknowledged])
        if frame is None:
            self._conclude(outbox, False)
        else:
            self._after(frame[0], self._end_frame, (outbox, frame))

    def _end_frame(self, event: Any) -> None:
        outbox, frame = event.value
        parent = outbox.parent
        if self.listening[parent]:
            outbox.cause = self._fault(parent, *frame)
        else:
            outbox.cause = "late" if self.up[parent] else "dead"
        if outbox.cause:
            self._after(self.ack_wait, self._time_out, outbox)
            return
        # The parent's own attempts must not begin while it turns around to acknowledge.
        self.busy_until[parent] = max(self.busy_until[parent], self.env.now + self.turnaround - 1e-9)
        self._after(self.turnaround, self._start_ack, outbox)
        self._accept(outbox)

    def _start_ack(self, event: Any) -> None:
        outbox = event.value
        frame = self._radiate(outbox.parent, outbox.node, self.ack)
        if frame is None:
            outbox.cause = "dead"
            self._after(self.ack_wait - self.turnaround, self._time_out, outbox)
        else:
            self._after(frame[0], self._end_ack, (outbox, frame))

    def _end_ack(self, event: Any) -> None:
        outbox, frame = event.value
        outbox.cause = self._fault(outbox.node, *frame)
        if outbox.cause:
            self._after(self.ack_wait - self.turnaround - frame[0], self._time_out, outbox)
        else:
            self._conclude(outbox, True)

    def _time_out(self, event: Any) -> None:
        self._conclude(event.value, False)

    def _conclude(self, outbox: Outbox, acknowledged: bool) -> None:
        super()._conclude(outbox, acknowledged)
        if not outbox.queue:
            self.contending[outbox.node] = False
            self._switch_off(outbox.node)

    def _radiate(self, node: int, peer: int, size: int) -> tuple[float, float, float, int] | None:
        """Put a frame on air. Returns what `_fault` needs at its end, or None if the node cannot pay."""
        send, receive, airtime, chance = self.frame_cost(node, peer, size)
        now = self.env.now
        end = now + airtime
        if not self._use(node, SEND, send, now, end):
            return None
        self._count_frame(node, peer, size, airtime, now)
        busy_until, overlaps = self.busy_until, self.overlaps
        before = overlaps[peer]
        for hearer in self.reach(node):
            if busy_until[hearer] > now:
                overlaps[hearer] += 1
            if busy_until[hearer] < end:
                busy_until[hearer] = end
        return airtime, receive, chance, before

    def _fault(self, node: int, airtime: float, joules: float, chance: float, overlaps: int) -> str:
        """Why the frame that ends now is not received; empty if it is."""
        if not self.up[node]:
            return "dead"
        if self.overlaps[node] != overlaps:
            return "collision"
        now = self.env.now
        if not self._use(node, RECEIVE, joules, now - airtime, now):
            return "dead"
        return "" if chance == 1 or self.random() < chance else "channel"

    def _reach(self, node: int) -> list[int]:
        """A radio cannot receive while it sends, so it is among those that its frames disturb."""
        return [node, *self.links.hearers(node).tolist()]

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
            self.paid_until[node] = self.env.now - self.radio.wake_up

    def _switch_off(self, node: int) -> None:
        if not (self.listening[node] or self.contending[node]):
            self._listen_until(node, self.env.now)
            self.paid_until[node] = None
