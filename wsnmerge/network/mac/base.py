"""What all MACs share: frames, deadlines, and sending from one node to several."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from wsnmerge.arrays import Floats
from wsnmerge.kinds import Kind, OrNone
from wsnmerge.network.energy.ledger import RECEIVE, SEND, Ledger
from wsnmerge.network.messages import Message, Traffic
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import Radio
from wsnmerge.network.routing.tree import Tree
from wsnmerge.seeds import random_stream
from wsnmerge.units import Bytes, Seconds

Receiver = Callable[[Message], None]


@dataclass(frozen=True, eq=False)
class Medium:
    """All that a MAC works with."""

    radio: Radio
    links: Links
    ledger: Ledger
    traffic: Traffic
    seed: int


class Mac(Kind, family="mac"):
    """How nodes share the air."""

    payload: Annotated[Annotated[Bytes, Field(ge=1)] | None, OrNone] = None
    """The most that one frame carries; `none` takes the radio's, which is 116 B except for `lora`."""
    overhead: Annotated[Bytes | None, OrNone] = None
    """The headers of each frame; `none` takes the radio's, which are 17 B except for `lora`."""
    wait: Annotated[Annotated[Seconds, Field(gt=0)] | None, OrNone] = None
    """How long a node waits for silent children, for each level below it; `none` lets the MAC choose."""

    def frame(self, radio: Radio) -> tuple[int, int]:
        """The payload and the overhead of a full frame."""
        payload, overhead, _ = radio.frame()
        return self.payload or payload, overhead if self.overhead is None else self.overhead

    @abstractmethod
    def start(self, medium: Medium) -> "LinkLayer": ...


class LinkLayer(ABC):
    """A MAC at work. It carries messages from nodes to their parents, and charges for it."""

    ack = 0
    """The size of an acknowledgement; 0 if there are none."""
    retries = 0
    idle_listening = 0.0
    free_routing = False
    """Whether trees are built and repaired at once, and without traffic."""

    def __init__(self, settings: Mac, medium: Medium) -> None:
        self.radio, self.links, self.traffic = medium.radio, medium.links, medium.traffic
        self.pay, self.up = medium.ledger.pay, medium.ledger.up
        self.payload, self.overhead = settings.frame(self.radio)
        self.period, self.duty_cycle = self.traffic.period, self.radio.duty_cycle
        self.wait = settings.wait
        # Python's generator, since NumPy's is ten times slower for one number at a time.
        self.random = random.Random(int(random_stream(medium.seed, "channel").integers(2**63))).random
        self.free_at = [0.0] * len(self.up)
        """When each node may next send."""
        self.paid_off = [0.0] * len(self.up)
        """When each node's silence will have made up for its time on air, at the duty cycle."""
        full_frame = self.radio.airtime(self.payload + self.overhead)
        self.credit = max(self.radio.duty_window - full_frame / self.duty_cycle, 0.0)
        """How long before that a node may send again."""
        self.pace = 1.0 if self.credit else self.duty_cycle
        """The share of time on air within one message."""
        self.frame_cost = lru_cache(16 * len(self.up))(self._frame_cost)
        self._points = self.links.points.tolist()

    def begin_round(self, tree: Tree, receivers: Sequence[Receiver]) -> None:
        """`receivers` are called with the messages that reach each node, and the sink."""
        self.env = self.traffic.env
        self.last_heard = [0.0] * len(self.up)
        self.tree, self.parents, self.receivers = tree, tree.parents, receivers

    @abstractmethod
    def send(self, node: int, message: Message) -> None:
        """Queue a message for the node's parent."""

    def listen(self, node: int) -> None:  # noqa: B027
        """A node begins to wait for its children."""

    def rest(self, node: int) -> None:  # noqa: B027
        """A node waits for its children no longer."""

    def end_round(self) -> None:
        """Drop what is still queued, and switch the radios off."""
        for times in (self.free_at, self.paid_off):
            times[:] = [time - self.period if time > self.period else 0.0 for time in times]

    def idle_energy(self) -> Floats | float:
        """What each node spent on listening in the idle part of the round that has ended."""
        return 0.0

    def deadline(self, node: int) -> float:
        """When a node gives up on its children. Each level above it keeps an equal share of the period."""
        tree = self.tree
        latest = self.period * (1 - tree.hops[node] / tree.heights[tree.sink])
        return min(latest, self.last_heard[node] + tree.heights[node] * (self.wait or self.usual_wait()))

    def usual_wait(self) -> float:
        return math.inf

    def longest_message(self) -> int:
        """The most frames that a message has had. Default timings follow it, as a deployer's would."""
        return max(math.ceil(self.traffic.largest_payload / self.payload), 1)

    def frames(self, size: int) -> list[int]:
        """The sizes on air of the frames that carry a message."""
        full, rest = divmod(size, self.payload)
        return [self.payload + self.overhead] * full + [rest + self.overhead] * (rest > 0 or not full)

    def priced(self, size: int) -> int:
        """The size to ask the radio about. Only an acknowledgement is shorter than the headers."""
        return size - self.radio.ack_saving * (size < self.overhead)

    def multicast(self, node: int, listeners: Sequence[int], size: int, confirmed: bool) -> list[int]:
        """Send to several nodes at once, at an agreed time without contention. Returns those that got all.

        If `confirmed`, each frame is repeated within the MAC's retries until all have acknowledged it.
        """
        farthest = max(listeners, key=lambda listener: self._distance(node, listener))
        confirmed = confirmed and self.ack > 0
        complete = list(listeners)
        for frame in self.frames(size):
            missing, reached = complete, set()
            for _ in range(1 + self.retries * confirmed):
                if missing and self._emit(node, farthest, frame):
                    heard = [listener for listener in missing if self._catch(node, listener, frame)]
                    reached.update(heard)
                    done = {listener for listener in heard if confirmed and self._confirm(listener, node)}
                    missing = [listener for listener in missing if listener not in done]
            complete = [listener for listener in complete if listener in reached]
        return complete

    def _confirm(self, node: int, peer: int) -> bool:
        return self._emit(node, peer, self.ack) and self._catch(node, peer, self.ack)

    def _emit(self, node: int, peer: int, size: int) -> bool:
        joules, _, airtime, _ = self.frame_cost(node, peer, size)
        if not self.pay(node, SEND, joules):
            return False
        self._count_frame(node, peer, size, airtime, self.traffic.env.now)
        return True

    def _count_frame(self, node: int, peer: int, size: int, airtime: float, start: float) -> None:
        """A frame has gone on air."""
        self.traffic.bytes_sent += size
        self.traffic.last_frame = self.traffic.env.now
        if self.duty_cycle < 1:
            self.paid_off[node] = max(self.paid_off[node], start) + airtime / self.duty_cycle
            self.free_at[node] = max(self.free_at[node], self.paid_off[node] - self.credit)
        if self.traffic.trace:
            self.traffic.log_hop("send", node, peer, size)

    def _catch(self, sender: int, node: int, size: int) -> bool:
        _, joules, _, chance = self.frame_cost(sender, node, size)
        caught = self.pay(node, RECEIVE, joules) and self.random() < chance
        if caught and self.traffic.trace:
            self.traffic.log_hop("receive", node, sender, size)
        return caught

    def _distance(self, node: int, peer: int) -> float:
        return math.dist(self._points[node], self._points[peer])

    def _frame_cost(self, sender: int, receiver: int, size: int) -> tuple[float, float, float, float]:
        """The joules of sender and receiver, the time on air, and the chance of arriving."""
        priced = self.priced(size)
        return (
            self.radio.send_energy(priced, self._distance(sender, receiver)),
            self.radio.receive_energy(priced),
            self.radio.airtime(priced),
            self.links.chance(sender, receiver, size),
        )
