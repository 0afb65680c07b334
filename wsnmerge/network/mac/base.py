"""The link layer: it carries a message one hop, and charges for that. It does not choose the hop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.kinds import Kind, OrNone, changed
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND, Ledger
from wsnmerge.network.environment import Clock, to_ticks
from wsnmerge.network.events import FrameReceived, FrameSent
from wsnmerge.network.field.mobility import Itinerary
from wsnmerge.network.mac import sixlowpan
from wsnmerge.network.messages import Message
from wsnmerge.network.phy.channels import Conditions
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import Radio
from wsnmerge.network.topology import RoutingTree
from wsnmerge.network.traffic import Traffic
from wsnmerge.notes import Note, no_effect
from wsnmerge.seeds import random_draws
from wsnmerge.units import Bytes, Seconds


class Context(NamedTuple):
    """All that a MAC works with."""

    radio: Radio
    links: Links
    ledger: Ledger
    traffic: Traffic
    clock: Clock
    seed: int
    conditions: Conditions | None
    """How the links change with time, if they do."""


class Mac(Kind, family="mac"):
    """How nodes share the air."""

    collides: ClassVar[bool] = True
    """Whether frames can spoil each other."""
    star: ClassVar[bool] = False
    """Whether nodes talk to sinks alone."""
    bare_frame: ClassVar[tuple[int, int] | None] = None
    """Its own payload and overhead, in place of the radio's."""

    payload: Annotated[Annotated[Bytes, Field(ge=1)] | None, OrNone] = None
    """The most that one frame carries; `none` takes the radio's, which is 116 B except for `lora`."""
    overhead: Annotated[Bytes | None, OrNone] = None
    """The headers of each frame; `none` takes the radio's, which are 17 B except for `lora`."""
    wait: Annotated[Annotated[Seconds, Field(gt=0)] | None, OrNone] = None
    """How long a node waits for silent children, for each level below it; `none` lets the MAC choose."""
    headers: Literal["bare", "6lowpan"] = "bare"
    """`bare` frames have the MAC's header alone. `6lowpan` adds long addresses, compressed IPv6 and UDP
    headers, and fragment headers."""
    buffers: PositiveInt = 8
    """Under `6lowpan`, the frames that a node's stack can queue. A message is dropped unless its fragments
    and a spare one fit, so 8 allow 649 B. No message is over 1,232 B."""

    def frame(self, radio: Radio) -> tuple[int, int]:
        """The payload and the overhead of a full frame."""
        if self.headers == "6lowpan":
            return sixlowpan.PAYLOAD, sixlowpan.OVERHEAD
        payload, overhead = self.bare_frame or radio.frame()[:2]
        return self.payload or payload, overhead if self.overhead is None else self.overhead

    def farthest_reaching(self, radio: Radio) -> Radio:
        """The radio as the MAC can set it for a weak link. It decides which links exist."""
        return radio

    def frequencies(self) -> tuple[int, ...]:
        """The channels over which it hops; none if it keeps to one."""
        return ()

    def check(self, radio: Radio) -> None:
        """Raises ValueError if it cannot work with this radio."""
        if self.headers == "6lowpan" and not radio.is_802154:
            raise ValueError(f"6LoWPAN needs an IEEE 802.15.4 radio, and {radio.kind} is none.")
        if self.headers == "bare" and changed(self, ["buffers"]):
            raise ValueError(no_effect("buffers", "`headers` is not `6lowpan`"))
        if self.headers == "6lowpan" and (self.payload or self.overhead is not None):
            raise ValueError("6LoWPAN decides the sizes of frames. Leave out mac.payload and mac.overhead.")

    @abstractmethod
    def start(self, context: Context) -> "LinkLayer": ...


class LinkLayer(ABC):
    """A MAC at work. Stored times are ticks, and lengths of time are seconds."""

    remedies: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """By cause, what became of lost messages and what to do, in place of the usual words."""
    queues: Mapping[int, object]
    """What each node has yet to send. An entry may be empty."""
    ack = 0
    """The size of an acknowledgement; 0 if there are none."""
    retries = 0
    free_routing = False
    """Whether trees are built and repaired at once, and without traffic."""
    always_reachable = False
    """Whether a node receives without `expect`. A sink always does."""
    idle_listening: float = 0.0
    """The share of its idle time for which a radio listens."""
    idle_sending = 0.0
    """The share of all time for which a radio sends the MAC's own recurring frames, such as beacons."""
    upkeep_power: Floats | float = 0.0
    """The watts of that."""
    feedback: Callable[[int, int, bool, float], None] | None = None
    """Told each message's sender and neighbour, whether it was acknowledged, and the attempts for each frame.
    A router that estimates links sets it."""

    def __init__(self, settings: Mac, context: Context) -> None:
        self.radio, self.links, self.ledger, self.traffic, self.clock, self.seed, self.conditions = context
        self.env, self.events, self.on_air = self.clock.env, self.traffic.events, self.traffic.on_air
        self.settings, self._is_6lowpan = settings, settings.headers == "6lowpan"
        self.largest = sixlowpan.largest(settings.buffers) if self._is_6lowpan else math.inf
        """The largest message that is sent at all."""
        self._refused = 0
        self.pay, self.up, self.nodes = context.ledger.pay, context.ledger.up, context.ledger.count
        self.payload, self.overhead = settings.frame(self.radio)
        self.star, self.listen_power = settings.star, self.radio.listen
        self.period, self.duty_cycle = context.clock.period, self.radio.duty_cycle
        self.random = random_draws(context.seed, "channel")
        self.free_at = [0] * len(self.up)
        """When each node may next send."""
        self.paid_off = [0] * len(self.up)
        """When each node's silence will have made up for its time on air, at the duty cycle."""
        self.frame_time = self.radio.airtime(self.payload + self.overhead)
        self.credit = to_ticks(max(self.radio.duty_window - self.frame_time / self.duty_cycle, 0.0))
        """How many ticks before that a node may send again."""
        self.pace = 1.0 if self.credit else self.duty_cycle
        """The share of time on air within one message."""
        self.last_heard = [0] * len(self.up)
        """When each node last received a frame that was addressed to it."""
        self.on_time = [0.0] * len(self.up)
        """How long each radio has been on in this round, apart from its idle listening."""
        self.multicast_time = [0.0] * len(self.up)
        """The same for `multicast`, which takes nothing from the idle time."""
        self.usual_cost = self.links.cached(self._frame_cost)
        self.frame_cost = self._present_cost if self.conditions else self.usual_cost
        self.audience = self.links.cached_for_hearers(self._audience)

    @abstractmethod
    def send(self, node: int, to: int, message: Message) -> None:
        """Queue a message for a neighbour, or for BROADCAST.

        One for a neighbour is given either to `traffic.arrive` or to `traffic.lose`, once. Its frames are
        booked to its port, and `message.sent` is called when the node is done with it.
        """

    @abstractmethod
    def drop_queue(self, node: int, cause: str) -> None:
        """Between two rounds, a node loses all that it has not sent."""

    def require_reachable(self, why: str, key: str | None = None) -> None:
        if not self.always_reachable:
            remedy = "`lpl` or `tsch`; or `{kind: csma, idle_listening: 1}` for radios that never sleep"
            raise InputError(f"{why} Write as network.mac {remedy}.", key=key)

    def refuse(self, node: int, message: Message) -> None:
        """It is above `largest`."""
        self._refused = max(self._refused, len(message.payload))
        self.traffic.lose(node, message, "queue")

    def send_to_each(self, node: int, peers: Sequence[int], copies: Sequence[Message]) -> None:
        """Queue the same bytes for several neighbours. Each copy has its own fate."""
        for peer, copy in zip(peers, copies, strict=True):
            self.send(node, peer, copy)

    def time_to_reach(self, peers: int, size: int) -> float:
        """The seconds to allow for `send_to_each`; 0 if waiting for it is of no use."""
        return 0.0

    def expect(self, node: int, peers: Sequence[int]) -> None:  # noqa: B027
        """A node stays reachable for these neighbours until it releases them, and pays for that."""

    def release(self, node: int, peers: Sequence[int]) -> None:  # noqa: B027
        """A node expects nothing more from these neighbours."""

    def schedule(self, tree: RoutingTree) -> None:  # noqa: B027
        """These are the links that traffic will take, for a MAC that gives them slots."""

    def stagger(self, node: int, levels: int, size: int) -> float:
        """How long a node should wait, since a wave of so many levels begins, with messages of this size."""
        return 0.0

    def usual_wait(self, levels: int, size: int) -> float:
        """The silence after which a neighbour is unlikely to send, in such a wave."""
        return math.inf

    def reset_times(self) -> None:
        """Count anew for how long the radios are on."""
        self.on_time, self.multicast_time = [0.0] * len(self.up), [0.0] * len(self.up)

    def end_round(self) -> None:  # noqa: B027
        """Pay for radios that are still on."""

    def is_settled(self) -> bool:
        """Whether later rounds will cost what this one did, so that they may be projected."""
        return True

    def outlook(self, lasting: Bools, itinerary: Itinerary | None) -> tuple[Floats | float, Floats | float]:
        """Factors on the mean draws so far, by cause and node, as it adapts to its losses, to the `lasting`
        sinks and to the nodes' ways: the likely ones, and the worst."""
        return 1.0, 1.0

    def notes(self) -> list[str]:
        """What the user should know of the run that has ended."""
        if not (size := self._refused):
            return []
        fact = (
            f"6LoWPAN dropped each message of over {self.largest:,} B, and nodes composed up to {size:,} B."
        )
        return [Note("too-large", fact, "Send smaller messages, or raise network.mac.buffers.")]

    def margins(self, nodes: Ints, parents: Ints) -> tuple[Floats, Floats]:
        """The dB that these nodes have to spare to their parents, and from them."""
        return self.links.margin(nodes, parents), self.links.margin(parents, nodes)

    def node_columns(self) -> dict[str, Any]:
        """The MAC's own columns of nodes.csv."""
        return {}

    def idle_power(self) -> float:
        """The watts of listening while there is no traffic."""
        return self.idle_listening * self.listen_power

    def idle_time(self) -> Floats:
        """How long each node listened in the idle part of the round that has ended."""
        idle = np.maximum(self.period - np.array(self.on_time[: self.nodes]), 0)
        return np.asarray(idle * self.idle_listening)

    def frame_count(self, size: int) -> int:
        """About how many frames a message takes. Default timings follow it."""
        return max(math.ceil(size / self.payload), 1)

    def frames(self, size: int) -> list[int]:
        """The sizes on air of the frames that carry a message."""
        if self._is_6lowpan:
            return sixlowpan.frames(size)
        full, rest = divmod(size, self.payload)
        frames = [self.payload + self.overhead] * full
        return [*frames, rest + self.overhead] if rest or not full else frames

    def priced(self, size: int) -> int:
        """The size to ask the radio about. Only an acknowledgement is shorter than the headers."""
        return size - self.radio.ack_saving * (size < self.overhead)

    def multicast(self, node: int, listeners: Sequence[int], size: int, confirmed: bool) -> None:
        """Pay for a message that is sent in no time and without contention.

        If `confirmed`, there is one listener, and each frame is repeated within the MAC's retries.
        """
        farthest = self._farthest(node, listeners)
        for frame in self.frames(size):
            for _ in range(1 + self.retries * confirmed):
                heard = self._flash(node, farthest, listeners, frame)
                if confirmed and heard and self._flash(farthest, node, [node], self.ack):
                    break
            listeners = heard

    def _flash(self, node: int, farthest: int, listeners: Sequence[int], size: int) -> list[int]:
        """One frame of a `multicast`. Returns those who get it."""
        joules, _, airtime, _ = self.usual_cost(node, farthest, size)
        if not (listeners and self.pay(node, SEND, joules)):
            return []
        self.multicast_time[node] += airtime
        self._count_frame(node, farthest, size, airtime, self.env.ticks)
        heard = []
        for listener in listeners:
            _, joules, _, chance = self.frame_cost(node, listener, size)
            if self.pay(listener, RECEIVE, joules):
                self.multicast_time[listener] += airtime
                if self.random() < chance:
                    self.events.emit(FrameReceived(listener, node, size))
                    heard.append(listener)
        return heard

    def _spend(self, node: int, cause: int, joules: float, seconds: float, port: int) -> bool:
        """Whether a node could pay for having its radio on."""
        if not self.pay(node, cause, joules, port):
            return False
        self.on_time[node] += seconds
        return True

    def _stay_on(self, node: int, seconds: float) -> None:
        """A node listens in vain."""
        self.on_time[node] += seconds
        self.pay(node, LISTEN, seconds * self.listen_power)

    def _put_on_air(self, node: int, peer: int, size: int, port: int, start: int) -> bool:
        """Whether a node could pay for sending a frame."""
        joules, _, airtime, _ = self.usual_cost(node, peer, size)
        if sent := self.pay(node, SEND, joules, port):
            self.on_time[node] += airtime
            self._count_frame(node, peer, size, airtime, start)
        return sent

    def _count_frame(self, node: int, peer: int, size: int, airtime: float, start: int) -> None:
        """A frame has gone on air."""
        self.on_air.bytes += size
        self.traffic.last_frame = self.env.ticks
        if self.duty_cycle < 1:
            self.paid_off[node] = max(self.paid_off[node], start) + to_ticks(airtime / self.duty_cycle)
            self.free_at[node] = max(self.free_at[node], self.paid_off[node] - self.credit)
        if FrameSent in self.events:
            self.events.emit(FrameSent(node, peer, size))

    def _audience(self, node: int) -> tuple[list[int], int]:
        """Those who hear a node's broadcast, and the farthest, whom its power must reach."""
        near = self.links.hearers(node)
        hearers = near[self.links.success(np.array([node]), near, self.overhead) > 0].tolist()
        return hearers, self._farthest(node, hearers)

    def _farthest(self, node: int, peers: Sequence[int]) -> int:
        return max(peers, key=partial(self.links.span, node), default=node)

    def _present_cost(self, sender: int, receiver: int, size: int) -> tuple[float, float, float, float]:
        assert self.conditions
        send, receive, airtime, chance = self.usual_cost(sender, receiver, size)
        return send, receive, airtime, chance * self.conditions.factor(sender, receiver)

    def _frame_cost(self, sender: int, receiver: int, size: int) -> tuple[float, float, float, float]:
        """The joules of sender and receiver, the time on air, and the chance of arriving."""
        priced = self.priced(size)
        return (
            self.radio.send_energy(priced, self.links.span(sender, receiver)),
            self.radio.receive_energy(priced),
            self.radio.airtime(priced),
            self.links.chance(sender, receiver, size),
        )


def overflows(queue: Sequence[Any], places: int) -> bool:
    """Whether a queue's last parcel has no place. The messages that a node composed at once take one."""
    return len(queue) > places and sum(each.message.last for each in queue[:-1]) >= places
