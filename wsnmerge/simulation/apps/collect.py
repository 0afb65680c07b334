"""The life of a node, and of the sink."""

from collections.abc import Generator
from typing import Any

import simpy

from wsnmerge.data.source import Feed
from wsnmerge.network.energy.ledger import COMPUTE, SENSE
from wsnmerge.network.messages import Message
from wsnmerge.network.network import Network
from wsnmerge.network.routing.tree import NO_PARENT
from wsnmerge.rows import Rows
from wsnmerge.simulation.apps.reuse import Reuse
from wsnmerge.strategies.base import Exchange, Work

Story = Generator[simpy.Event, Any, None]


class Node:
    def __init__(
        self,
        number: int,
        network: Network,
        exchange: Exchange,
        feed: Feed | None,
        collects: bool,
        reuse: Reuse | None,
    ) -> None:
        self.number, self.exchange, self.feed = number, exchange, feed
        self.collects, self.reuse = collects, reuse
        self.network, self.mac, self.traffic = network, network.mac, network.traffic
        self.mote = network.settings.mote
        self.readings = 0
        """The readings that were there to take, also those that `sense_every` skipped."""
        self.taken = 0
        """The readings that it took in the last round in which it ran."""
        self.peak_bytes = 0
        self.longest_step = 0.0
        self.contributes = False
        self._inbox: list[Message] | None = None
        """The messages to combine; None once it is too late for more."""
        self._awaited: set[int] = set()
        self._alarm: simpy.Event | None = None

    def live(self, round_: int) -> Story:
        """One round: sense, train, wait for the children, combine, send."""
        rows = self._sense(round_)
        if not self._running():
            return
        work = Work()
        own = self.exchange.train(self.number, round_, rows, work)
        if not self._compute(work) or not self.exchange.sends:
            return
        self.contributes = own is not None

        received = yield from self._wait_for_children()
        if not self._running():
            return
        if self.reuse:
            received = self.reuse.complete(self.number, received)

        work = Work()
        payload = self.exchange.compose(self.number, own, [each.payload for each in received], work)
        if isinstance(payload, bytes) and self.reuse and not self.reuse.is_news(self.number, payload, work):
            payload = None
        if self._compute(work) and payload is not None:
            self._send(payload, received)

    def receive(self, message: Message) -> None:
        """A message has arrived from a child."""
        if not self.collects:
            self.mac.send(self.number, message)
        elif self._inbox is None:
            self.traffic.lose(self.number, message, "late")
            if self.reuse:
                self.reuse.keep(self.number, message)
        else:
            self._inbox.append(message)
        # A child sends its own message after those that it relays, so that one is its report.
        if message.last and message.origin in self._awaited:
            self._awaited.remove(message.origin)
            if not self._awaited:
                self._wake()

    def hear(self, payload: bytes) -> None:
        """The sink's message has arrived."""
        work = Work()
        self.exchange.hear(self.number, payload, work)
        self._compute(work)

    def _sense(self, round_: int) -> Rows | None:
        if self.feed is None:
            return None
        rows = self.feed.readings(self.number, round_)
        every = self.exchange.sense_every
        taken = rows if every == 1 else rows[-self.readings % every :: every]
        self.readings += len(rows)
        self.taken = len(taken)
        if self.mote:
            self.network.ledger.pay(self.number, SENSE, len(taken) * self.mote.reading_energy())
        return taken

    def _compute(self, work: Work) -> bool:
        self.peak_bytes = max(self.peak_bytes, work.peak_bytes)
        joules = self.mac.radio.fusion_energy(work.fused_bits)
        if self.mote:
            seconds = self.mote.duration(work)
            self.longest_step = max(self.longest_step, seconds)
            joules += self.mote.active * seconds
        return self.network.ledger.pay(self.number, COMPUTE, joules)

    def _wait_for_children(self) -> Generator[simpy.Event, Any, list[Message]]:
        env, inbox = self.traffic.env, list[Message]()
        if not (children := self.network.tree.children[self.number]):
            return inbox
        self._inbox, self._awaited = inbox, set(children)
        self.mac.listen(self.number)
        # The deadline moves on while frames keep coming.
        while self._awaited and (patience := self.mac.deadline(self.number) - env.now) > 1e-9:
            self._alarm = env.event()
            env.timeout(patience).callbacks.append(self._wake)
            yield self._alarm
        self.mac.rest(self.number)
        self._inbox = self._alarm = None
        for message in inbox:
            if self._running():
                self.traffic.deliver(self.number, message)
            else:
                self.traffic.lose(self.number, message, "dead")
        return inbox

    def _wake(self, _: object = None) -> None:
        if self._alarm is not None and not self._alarm.triggered:
            self._alarm.succeed()

    def _send(self, payload: bytes | list[bytes], received: list[Message]) -> None:
        frames = payload if isinstance(payload, list) else [payload]
        # One frame's fate stands for that of the contributions, so that they count once.
        report = Message(self.number, frames[-1], self.contributes << self.number)
        for part in received:
            report.contributors |= part.contributors
        whole = sum(map(len, frames))
        for message in [*(Message(self.number, frame, last=False) for frame in frames[:-1]), report]:
            self.traffic.create(message, whole)
            if self.reuse:
                self.reuse.sent(message)
            if self.network.tree.parents[self.number] == NO_PARENT:
                self.traffic.lose(self.number, message, "no_route")
            else:
                self.mac.send(self.number, message)

    def _running(self) -> bool:
        return self.mac.up[self.number]


class Sink:
    """It has mains power, and listens for the whole round."""

    def __init__(self, network: Network, exchange: Exchange, reuse: Reuse | None) -> None:
        self.number = network.tree.sink
        self.traffic, self.exchange, self.reuse = network.traffic, exchange, reuse
        self.arrivals = 0
        """The contributions that have arrived, without those reused."""
        self.total_latency = 0.0
        self._inbox: list[Message] = []

    def receive(self, message: Message) -> None:
        self._inbox.append(message)
        self.traffic.deliver(self.number, message)
        count = message.contributors.bit_count()
        self.arrivals += count
        self.total_latency += count * self.traffic.env.now

    def absorb(self, keeps_model: bool) -> int:
        """End the round. Returns a bit for each node whose contribution is in."""
        received, self._inbox = self._inbox, []
        if self.reuse:
            received = self.reuse.complete(self.number, received)
        if not keeps_model:
            self.exchange.absorb([message.payload for message in received])
        contributors = 0
        for message in received:
            contributors |= message.contributors
        return contributors
