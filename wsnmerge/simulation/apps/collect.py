"""A round's wave up the tree: each node senses, trains, waits for its children, combines and sends."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import numpy as np

from wsnmerge.data.labelled import Labelled
from wsnmerge.network.clock import Instant
from wsnmerge.network.messages import COLLECT, Message
from wsnmerge.network.network import Network
from wsnmerge.network.routing.tree import NO_PARENT
from wsnmerge.rows import Rows
from wsnmerge.seeds import random_stream
from wsnmerge.simulation.apps.base import App
from wsnmerge.simulation.apps.downlink import Downlink
from wsnmerge.simulation.apps.reuse import Reuse
from wsnmerge.simulation.host import Host
from wsnmerge.simulation.senses import Senses
from wsnmerge.simulation.server import Server
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Exchange, Work, arrivals_of

NO_RELAYS = (
    "The network is a star, so nothing is merged on the way: each node's message goes whole to the server."
)


class Observer:
    """Is shown what the exchange does, and changes none of it."""

    def trained(self, node: int, own: Any) -> None:
        """A node has finished training."""

    def composed(self, message: Message, own: Any, received: Sequence[Message]) -> None:
        """A node sends a message, made of its own contribution and these."""

    def arrived(self, message: Message) -> None:
        """A message has reached a sink."""

    def absorbed(self, received: Sequence[Message]) -> None:
        """The round is over, and the exchange has taken these in at the sink."""


@dataclass(slots=True, eq=False)
class _Turn:
    """One node's part in one wave. It combines when it has trained and waits for no child."""

    node: int
    born: Instant
    own: Any = None
    trained: bool = False
    waiting: bool = False
    awaited: set[int] = field(default_factory=set)
    inbox: list[Message] = field(default_factory=list)


class Collect(App):
    """It runs any `Exchange`."""

    port = COLLECT
    totals = ("readings",)

    def __init__(
        self, network: Network, hosts: Sequence[Host], exchange: Exchange, world: World, downlink: Downlink
    ) -> None:
        super().__init__(network, hosts)
        self.exchange, self.feed, self.downlink = exchange, world.feed, downlink
        self.arrivals = arrivals_of(exchange)
        self.collects = (world.network.collecting(world.field, world.seed) & exchange.combines).tolist()
        if world.network.mac.star and exchange.sends and exchange.combines:
            network.notes.append(
                f"{NO_RELAYS} Any saving comes from a message being smaller than its readings."
            )
        self.reuse = Reuse(network, exchange, self.collects) if exchange.sends_on_change else None
        self.server = Server(network, self.reuse)
        self.senses = None
        """Present where what a node takes is not simply what it learns from."""
        if isinstance(world.feed, Labelled):
            self.senses = Senses(world.feed.labelling, network, exchange.sense_every)
        self.observers: list[Observer] = []
        self.readings = [0] * len(hosts)
        """The readings that were there for each node to take, also those that `sense_every` skipped."""
        self.taken: dict[int, int] = {}
        """The readings that each running node had to learn from in this round."""
        self.contributing: set[int] = set()
        self._turns: list[_Turn | None] = [None] * len(hosts)
        """What each node has begun and not yet sent."""
        self._longest_training = self._longest_composing = 0.0
        self._arrival_times = random_stream(world.seed, "arrivals")

    def begin_round(self) -> None:
        if self.reuse:
            self.reuse.begin_round()
        self.taken, self.contributing = {}, set()
        if self.arrivals != "round":
            self._draw_arrivals()
        elif self.downlink.window:  # Nodes train on the model that is coming down.
            self.clock.after(self.downlink.window, self._begin_wave)
        else:
            self._begin_wave()

    def end_round(self, keeps_model: bool) -> None:
        """Hand what has arrived to the exchange, unless the sink keeps its last model."""
        if self.arrivals != "round":
            for node in self.network.tree.order:
                self.mac.release(node, self.network.tree.children[node])
        received = self.server.take(self.contributing)
        if not keeps_model:
            self.exchange.absorb([message.payload for message in received])
            for observer in self.observers:
                observer.absorbed(received)

    def receive(self, node: int, sender: int, message: Message) -> None:
        if node >= len(self.hosts):
            self.server.receive(node, message)
            for observer in self.observers:
                observer.arrived(message)
            return
        turn = self._turns[node]
        if turn and not (turn.waiting and turn.born.round == message.born.round):
            turn = None
        if not self.collects[node]:
            self._forward(node, message)
        elif turn:
            turn.inbox.append(message)
        else:
            self.traffic.lose(node, message, "late")
            if self.reuse:
                self.reuse.keep(node, message)
        # A child sends its own message after those that it relays, so that one is its report.
        if turn and message.last and message.origin in turn.awaited:
            turn.awaited.remove(message.origin)
            self.mac.release(node, [message.origin])
            if not turn.awaited:
                self.clock.after(0, self._stop_waiting, turn)

    def reset(self, node: int) -> None:
        self._turns[node] = None

    def _draw_arrivals(self) -> None:
        """Nodes send at times of their own, so relays must be reachable all round."""
        rng, count, tree = self._arrival_times, len(self.hosts), self.network.tree
        each = rng.poisson(1, count) if self.arrivals == "poisson" else 1
        nodes = np.repeat(np.arange(count), each).tolist()
        for node, time in zip(nodes, (rng.random(len(nodes)) * self.clock.period).tolist(), strict=True):
            self.clock.after(time, self._take_turn, node)
        for node in tree.order:
            if tree.children[node] and self.hosts[node].up:
                self.mac.expect(node, tree.children[node])

    def _begin_wave(self, _: None = None) -> None:
        for node in [host.number for host in self.hosts if host.up]:
            self._take_turn(node)

    def _take_turn(self, node: int) -> None:
        host, exchange = self.hosts[node], self.exchange
        if not host.up:
            return
        rows = self._sense(node)
        if not host.up:
            return
        if self._turns[node] and self.clock.continuous and self.arrivals == "round":
            # It is still computing for an earlier round, so this round's contribution is never made.
            self.server.made[self.clock.round] += exchange.sends
            return
        work, turn = Work(), _Turn(node, self.clock.instant())
        self._turns[node] = turn
        turn.own = exchange.train(node, self.clock.round, rows, work)
        work.peak_bytes += self.senses.waiting_bytes(node) if self.senses else 0
        self._longest_training = max(self._longest_training, host.seconds(work))
        children = self.network.tree.children[node] if exchange.sends and self.arrivals == "round" else []
        turn.waiting = bool(children)
        host.compute(work, partial(self._trained, turn))
        if not (turn.trained or host.up):
            return
        if exchange.sends and turn.own is not None:
            self.contributing.add(node)
            self.server.made[self.clock.round] += 1
        if children:
            turn.awaited = set(children)
            self.mac.expect(node, children)
            self._wait(turn)

    def _sense(self, node: int) -> Rows | None:
        self.taken[node] = 0
        if self.feed is None:
            if (mote := self.hosts[node].mote) and mote.sensors:
                self.hosts[node].sense(1)
            return None
        if senses := self.senses:
            own, rows = senses.taken_by(node), senses.due.rows[senses.due_at(node)]
            self.readings[node] += senses.offered[node]
            self.taken[node] = len(rows)
            self.hosts[node].sense(own.stop - own.start, self.feed.sensing(node))
            return rows
        rows, every = self.feed.readings(node, self.clock.round), self.exchange.sense_every
        taken = rows if every == 1 else rows[-self.readings[node] % every :: every]
        self.readings[node] += len(rows)
        self.taken[node] = len(taken)
        self.hosts[node].sense(len(taken), self.feed.sensing(node))
        return taken

    def _trained(self, turn: _Turn) -> None:
        turn.trained = True
        for observer in self.observers:
            observer.trained(turn.node, turn.own)
        if not self.exchange.sends:
            self._turns[turn.node] = None
        elif not turn.waiting:
            self._compose(turn)

    def _deadline(self, node: int) -> float:
        """When a node gives up on its children. Each level above it keeps an equal share of the period."""
        tree, wait, start = self.network.tree, self.network.settings.mac.wait, self.downlink.window
        latest = start + (self.clock.period - start) * (1 - tree.hops[node] / tree.depth)
        since = max(self.mac.last_heard[node], start + self._longest_training)
        patience = wait or self.mac.usual_wait(tree.depth) + self._longest_composing
        return min(latest, since + tree.heights[node] * patience)

    def _wait(self, turn: _Turn, last_deadline: float = 0.0) -> None:
        """The deadline moves on while frames keep coming."""
        if not turn.waiting:
            return
        deadline = self._deadline(turn.node)
        if turn.awaited and deadline > max(last_deadline, self.clock.now):
            # A frame that ends just at the deadline is still in time.
            check = partial(self.clock.after, 0, partial(self._wait, turn))
            self.clock.after(deadline - self.clock.now, check, deadline)
        else:
            self._stop_waiting(turn)

    def _stop_waiting(self, turn: _Turn) -> None:
        if not turn.waiting:
            return
        node, turn.waiting = turn.node, False
        self.mac.release(node, self.network.tree.children[node])
        running = self._turns[node] is turn
        for message in turn.inbox:
            if running:
                self.traffic.deliver(node, message)
            else:
                self.traffic.lose(node, message, "dead")
        if running and turn.trained:
            self._compose(turn)

    def _compose(self, turn: _Turn) -> None:
        node, work = turn.node, Work()
        if self.reuse:
            turn.inbox = self.reuse.complete(node, turn.inbox)
        payload = self.exchange.compose(node, turn.own, [each.payload for each in turn.inbox], work)
        is_one = payload is not None and not isinstance(payload, list)
        if is_one and self.reuse and not self.reuse.is_news(node, cast(bytes, payload), work):
            payload = None
        self._longest_composing = max(self._longest_composing, self.hosts[node].seconds(work))
        self.hosts[node].compute(work, partial(self._send, turn, payload))

    def _send(self, turn: _Turn, payload: bytes | list[bytes] | None) -> None:
        node, tree = turn.node, self.network.tree
        self._turns[node] = None
        if payload is None:
            return
        parts = payload if isinstance(payload, list) else [payload]
        messages = [Message(node, part, born=turn.born, last=False) for part in parts]
        # One part's fate stands for that of the contributions, so that they count once.
        messages[-1].tag = (None if turn.own is None else node, *(each.tag for each in turn.inbox))
        messages[-1].last = True
        whole = sum(map(len, parts))
        is_leaf = tree.hops[node] and not tree.children[node] and self.arrivals == "round"
        delay = 0.0
        for message in messages:
            self.traffic.create(message, whole)
            if self.reuse:
                self.reuse.sent(message)
            for observer in self.observers:
                observer.composed(message, turn.own, turn.inbox)
            if is_leaf and not delay:
                delay = self.mac.stagger(node, tree.depth)
            if delay:
                self.clock.after(delay, partial(self._forward, node), message)
            else:
                self._forward(node, message)

    def _forward(self, node: int, message: Message) -> None:
        # A wave keeps to the round's tree, on which parents wait, even if the router has a newer route.
        parent = self.network.tree.parents[node]
        if parent == NO_PARENT or self.arrivals != "round" or message.born.round != self.clock.round:
            self.network.send_up(node, message)
        else:
            self.mac.send(node, parent, message)
