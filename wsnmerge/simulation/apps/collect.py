"""A wave up the tree: each node senses, trains, waits for its children, combines and sends."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import simpy

from wsnmerge.network.environment import TICKS, Story, to_ticks
from wsnmerge.network.events import Rerouted
from wsnmerge.network.messages import COLLECT, Message
from wsnmerge.network.topology import NO_PARENT
from wsnmerge.notes import Note
from wsnmerge.rows import Rows
from wsnmerge.seeds import random_stream
from wsnmerge.simulation.apps.base import App, Context
from wsnmerge.simulation.apps.downlink import DownlinkApp
from wsnmerge.simulation.apps.reuse import Reuse
from wsnmerge.simulation.events import Absorbed, Combined, Trained, Wave
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import ratio
from wsnmerge.simulation.node import Host, Node
from wsnmerge.simulation.senses import Batch, Senses
from wsnmerge.work import Work

NO_RELAYS = Note(
    "star",
    "The network is a star, so nothing is merged on the way: each node's message goes whole to the server. "
    "Any saving comes from a message being smaller than its readings.",
)


@dataclass(slots=True, eq=False)
class _Turn:
    """One node's part in one wave."""

    wave: Wave
    born: int
    round: int
    own: Any = None
    awaited: set[int] = field(default_factory=set)
    """The children that have yet to report."""
    reported: simpy.Event | None = None
    """It happens when none is left. None while the node does not wait."""
    inbox: list[Message] = field(default_factory=list)


class Collect(App):
    """It runs any `Exchange`."""

    def __init__(self, context: Context, downlink: DownlinkApp) -> None:
        super().__init__(context, COLLECT)
        world, network, hosts, exchange, *_ = context
        self.feed, self._faulty, self._downlink = world.feed, world.faulty, downlink
        self.reports = True
        """False in a round that lies between two of the strategy's reports."""
        self._in_waves = exchange.arrivals == "round"
        self._collectors = (world.network.collecting(world.field, world.seed) & exchange.combines).tolist()
        self.collects: list[bool] = self._collectors
        """Whether each node combines what it receives in this round. The others relay it."""
        if world.network.mac.star and exchange.sends and exchange.combines:
            network.notes.append(NO_RELAYS)
        self.reuse = Reuse(network, exchange) if exchange.sends_on_change else None
        self._at_sinks: list[Message] = []
        """What has arrived since the last report. A strategy sees all sinks as one."""
        self._made, self._delivered = Counter[int](), Counter[int]()
        """The contributions that nodes made in each round, and those of them that are in, however late."""
        self._all = network.counters.take(made=0, delivered=0, arrivals=0, latency=0.0)
        self.readings = network.counters.keep([0] * len(hosts))
        """The readings that were there for each node to take, also those that `sense_every` skipped."""
        self.taken: dict[int, int] = {}
        """The readings that each running node had to learn from in this round."""
        self.contributing: set[int] = set()
        self.wave = Wave(network.tree, 0, 0)
        """The latest."""
        self._active = [True] * len(hosts)
        self._turns: list[_Turn | None] = [None] * len(hosts)
        """What each node has begun and not yet sent."""
        self._longest_training = self._longest_composing = 0.0
        self._arrival_times = random_stream(world.seed, "arrivals")
        self._relaying: dict[tuple[int, int], None] = {}
        """Without waves, each relay and a child for which it stays reachable."""
        if not self._in_waves:
            self.events.on(Rerouted, lambda route: self._relay_for(route.node, route.parent))

    def begin_round(self) -> None:
        self.taken, self.contributing = {}, set()
        if self.reuse:
            self.reuse.round += 1
        self._active = [host.active for host in self.hosts]
        self.collects = [all(both) for both in zip(self._collectors, self._active, strict=True)]
        self.reports = self.clock.round % self.cadence.rounds == 0
        if self.reports:
            self.env.start(self._waves(self.senses.batches() if self.senses else [None] * self.cadence.waves))
        elif self.senses:
            for host in self.hosts:
                if host.up and host.active:
                    self._take(host, self.senses)

    def end_round(self) -> None:
        while self._relaying:
            relay, child = self._relaying.popitem()[0]
            self.mac.release(relay, [child])

    def absorb(self, keeps_model: bool) -> None:
        """Hand what has arrived to the exchange, unless the sink keeps its last model."""
        if not self.reports:
            return
        received, self._at_sinks = self._at_sinks, []
        if self.reuse:
            received = self.reuse.complete(len(self.hosts), received)
            self._count(self.clock.round, delivered=len(_contributors(received) & self.contributing))
        if not keeps_model:
            self.exchange.absorb(self._screened(received, Work()))
            self.events.emit(Absorbed(received))

    def receive(self, node: int, sender: int, message: Message) -> None:
        if node >= len(self.hosts):
            self._arrive(node, message)
            return
        turn = self._turns[node]
        if turn and not (turn.reported and message.born >= turn.wave.start):
            turn = None
        # A message that has waited for a route has missed its wave, and goes on as it is.
        if not self.collects[node] or message.kept:
            self._forward(node, message)
        elif turn:
            turn.inbox.append(message)
        else:
            self.traffic.lose(node, message, "late")
            if self.reuse:
                self.reuse.keep(node, message)
        # A child sends its own message after those that it relays, so that one is its report.
        if turn and turn.reported and message.last and message.origin in turn.awaited:
            turn.awaited.remove(message.origin)
            self.mac.release(node, [message.origin])
            if not turn.awaited:
                turn.reported.succeed()

    def forget(self, node: int, time: float) -> None:
        super().forget(node, time)
        self._turns[node] = None

    def report(self, record: Record) -> None:
        record.summary.update(self.traffic.columns(COLLECT))
        record.summary["delivery_ratio"] = ratio(self._all.delivered, self._all.made)
        record.summary["latency_s"] = ratio(self._all.latency, self._all.arrivals)
        rounds = record.rounds["round"].tolist()
        record.rounds["delivery_ratio"] = [ratio(self._delivered[each], self._made[each]) for each in rounds]

    def _arrive(self, sink: int, message: Message) -> None:
        self._at_sinks.append(message)
        self.traffic.deliver(sink, message)
        count = len(_contributors([message]))
        self._all.arrivals += count
        self._all.latency += count * self.env.since(message.born)
        if not self.reuse:
            self._count(message.round, delivered=count)

    def _count(self, round_: int, made: int = 0, delivered: int = 0) -> None:
        self._made[round_] += made
        self._delivered[round_] += delivered
        self._all.made += made
        self._all.delivered += delivered

    def _waves(self, batches: Sequence[Batch | None]) -> Story:
        began, length = self.clock.began, self.clock.period / len(batches)
        if self._downlink.window and self._in_waves:  # Nodes train on the model that is coming down.
            yield self.env.timeout(min(self._downlink.window, length / 2))
        for place, batch in enumerate(batches, 1):
            end = began + to_ticks(place * length)
            wave = self.wave = Wave(self.network.tree, self.env.ticks, end, batch)
            if self.reuse:
                self.reuse.begin_wave(wave.tree, self.collects)
            self.events.emit(wave)
            if self._in_waves:
                for node in [self.node(host.number) for host in self.hosts if host.up]:
                    node.start(self._turn(node, wave))
            else:
                self._draw_arrivals(wave, length)
            if place < len(batches):
                yield self.env.until(wave.end)

    def _turn(self, node: Node, wave: Wave, delay: float = 0.0) -> Story:
        if delay:
            yield self.env.timeout(delay)
        number, exchange = node.number, self.exchange
        children = wave.tree.children[number] if exchange.sends and self._in_waves else []
        turn = _Turn(wave, self.env.ticks, self.clock.round)
        if not self._active[number]:
            if children:
                self._turns[number] = turn
                yield from self._gather(node, turn, children)
                self._turns[number] = None
            return
        rows = self._sense(node, wave)
        if not node.up:
            return
        if self._turns[number] and self._in_waves:
            # It is still computing for an earlier wave, so this one's contribution is never made.
            self._count(turn.round, made=exchange.sends)
            return
        self._turns[number] = turn
        training = node.compute(self._train(node, turn, rows))
        if node.up and exchange.sends and turn.own is not None:
            self.contributing.add(number)
            self._count(turn.round, made=1)
        if children and node.up:
            yield from self._gather(node, turn, children)
        yield training
        payloads: list[bytes] = []
        if exchange.sends and node.up:
            payloads, work = self._compose(node, turn)
            yield node.compute(work)
        self._turns[number] = None
        if payloads:
            yield from self._send(node, turn, payloads)

    def _take(self, host: Host, senses: Senses) -> None:
        self.readings[host.number] += senses.offered[host.number]
        self.taken[host.number] = senses.due_counts[host.number]
        senses.pay(host)

    def _sense(self, node: Node, wave: Wave) -> Rows | None:
        number, host = node.number, node.host
        if self.senses and wave.batch:
            if number not in self.taken:
                self._take(host, self.senses)
            return self.senses.rows(wave.batch, number)
        self.taken[number] = 0
        if self.feed is None:
            if host.mote and host.mote.sensors:
                host.sense(1, COLLECT)
            return None
        rows, every = self.feed.readings(number, self.clock.round), self.exchange.sense_every
        taken = rows if every == 1 else rows[-self.readings[number] % every :: every]
        self.readings[number] += len(rows)
        self.taken[number] = len(taken)
        host.sense(len(taken), COLLECT)
        return taken

    def _train(self, node: Node, turn: _Turn, rows: Rows | None) -> Work:
        work = Work()
        turn.own = self.exchange.train(node.number, turn.round, rows, work)
        work.peak_bytes += self.senses.waiting_bytes(node.number) if self.senses else 0
        self._longest_training = max(self._longest_training, node.host.seconds(work))
        if Trained in self.events:
            self.events.emit(Trained(node.number, turn.own))
        return work

    def _gather(self, node: Node, turn: _Turn, children: list[int]) -> Story:
        """Wait until all children have reported, or until the deadline, which moves on while frames come."""
        turn.awaited, turn.reported = set(children), self.env.event()
        self.mac.expect(node.number, children)
        try:
            while turn.awaited and (deadline := self._deadline(node.number, turn.wave)) > self.env.ticks:
                yield turn.reported | self.env.until(deadline)
        except simpy.Interrupt:
            self._stop_waiting(node, turn, children)
            raise
        self._stop_waiting(node, turn, children)

    def _deadline(self, node: int, wave: Wave) -> int:
        """When a node gives up on its children. Each level above it keeps an equal share of the time."""
        tree, wait = wave.tree, self.network.settings.mac.wait
        latest = wave.start + (wave.end - wave.start) * (tree.depth - tree.hops[node]) // tree.depth
        since = max(self.mac.last_heard[node], wave.start + to_ticks(self._longest_training))
        usual = self.mac.usual_wait(tree.depth, self.traffic.largest[COLLECT])
        patience = wait or usual + self._longest_composing
        return since + round(min(latest - since, tree.heights[node] * patience * TICKS))

    def _stop_waiting(self, node: Node, turn: _Turn, children: list[int]) -> None:
        turn.reported = None
        self.mac.release(node.number, children)
        for message in turn.inbox:
            if node.up:
                self.traffic.deliver(node.number, message)
            else:
                self.traffic.lose(node.number, message, "dead")

    def _compose(self, node: Node, turn: _Turn) -> tuple[list[bytes], Work]:
        work = Work()
        if self.reuse:
            turn.inbox = self.reuse.complete(node.number, turn.inbox)
        payload = self.exchange.compose(node.number, turn.own, self._screened(turn.inbox, work), work)
        payloads = [] if payload is None else payload if isinstance(payload, list) else [payload]
        if self._faulty:
            payloads = [self._faulty.sent(node.number, turn.round, each) for each in payloads]
        if payloads and self.reuse and not self.reuse.is_news(node.number, payloads, work):
            payloads = []
        self._longest_composing = max(self._longest_composing, node.host.seconds(work))
        return payloads, work

    def _screened(self, received: Sequence[Message], work: Work) -> list[bytes]:
        payloads = [each.payload for each in received]
        return self.exchange.screen(payloads, [each.nodes for each in received], work)

    def _send(self, node: Node, turn: _Turn, payloads: list[bytes]) -> Story:
        number, tree = node.number, turn.wave.tree
        messages = [Message(number, part, born=turn.born, round=turn.round, last=False) for part in payloads]
        # One part's fate stands for that of the contributions, so that they count once.
        messages[-1].tag = (None if turn.own is None else number, *(each.tag for each in turn.inbox))
        messages[-1].last = True
        # A node that has changed its parent since the wave began has told the new one so.
        behind = max(tree.sizes[number], 1 + sum(each.nodes for each in turn.inbox if each.last))
        whole = sum(map(len, payloads))
        for message in messages:
            message.nodes = behind if self.collects[number] else 1
            self.traffic.create(message, whole)
            if Combined in self.events:
                self.events.emit(Combined(message, turn.own, turn.inbox))
        if self.reuse:
            self.reuse.sent(messages)
        is_leaf = self._in_waves and tree.hops[number] and not tree.children[number]
        try:
            if is_leaf and (delay := self.mac.stagger(number, tree.depth, self.traffic.largest[COLLECT])):
                yield self.env.timeout(delay)
        except simpy.Interrupt:
            for message in messages:
                self.traffic.lose(number, message, "dead")
            raise
        for message in messages:
            self._forward(number, message)

    def _forward(self, node: int, message: Message) -> None:
        parent = self.wave.tree.parents[node]
        if parent == NO_PARENT or not self._in_waves or message.born < self.wave.start or message.kept:
            self.network.send_up(node, message)
        else:
            self.mac.send(node, parent, message)

    def _draw_arrivals(self, wave: Wave, length: float) -> None:
        """Nodes send at times of their own, so relays must be reachable all round."""
        rng, count = self._arrival_times, len(self.hosts)
        each = rng.poisson(1, count) if self.exchange.arrivals == "poisson" else 1
        numbers = np.repeat(np.arange(count), each).tolist()
        for number, time in zip(numbers, (rng.random(len(numbers)) * length).tolist(), strict=True):
            if (node := self.node(number)).up:
                node.start(self._turn(node, wave, time))
        for number in wave.tree.order:
            self._relay_for(number, wave.tree.parents[number])

    def _relay_for(self, child: int, parent: int) -> None:
        is_relay = 0 <= parent < len(self.hosts) and self.hosts[parent].up
        if is_relay and self.env.ticks < self.wave.end and (parent, child) not in self._relaying:
            self._relaying[parent, child] = None
            self.mac.expect(parent, [child])


def _contributors(messages: Sequence[Message]) -> set[int]:
    """The nodes whose contributions are inside. A message's tag nests its own node and its parts' tags."""
    found, tags = set[int](), [message.tag for message in messages]
    while tags:
        if isinstance(tag := tags.pop(), int):
            found.add(tag)
        elif tag:
            tags += tag
    return found
