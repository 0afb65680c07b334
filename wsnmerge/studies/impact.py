"""Whose voice the sink's model carries: each round's by its age, and each node's.

A merge is linear in the values once the weights are fixed. So a run's own models are sent through the exact
operators again, in the order in which they met, each with an indicator column for its source.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.data.source import Feed
from wsnmerge.network.messages import Message
from wsnmerge.simulation.events import Absorbed, Combined, RoundEnded
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.run import Simulation, simulate
from wsnmerge.simulation.world import World
from wsnmerge.spaces.algebra.impact import impacts_at, traced
from wsnmerge.spaces.algebra.schemes import MergeFunction, Scheme, Window, merge_impacts
from wsnmerge.spaces.space import Space
from wsnmerge.strategies.base import Strategy
from wsnmerge.strategies.learning_base import LearningStrategy
from wsnmerge.strategies.merge.exchange import SpaceExchange

T = TypeVar("T")

MAX_AGES = 200
MAX_NODES = 1000
MAX_POINTS = 500


class _Watch:
    """Notes what an exchange combines."""

    def __init__(self, strategy: Strategy) -> None:
        self.strategy = strategy
        self.exchange: SpaceExchange[Any] | None = None
        """The strategy's own, if its messages are spaces."""
        self.rounds: dict[int, Space | None] = {}
        """The rounds in which something reached the sink, with what it made of that."""
        self.sent: dict[Message, tuple[Any, Sequence[Message]]] = {}
        """The messages up to the first such round, each with the contribution and the messages inside."""
        self.first: Sequence[Message] = ()
        """Those of them that the sink received."""
        self.kept_since = 0
        """The last round in which the sink renewed its model."""
        self._latest: Sequence[Message] | None = None

    def attach(self, simulation: Simulation) -> None:
        own, self._sends = simulation.exchange.unwrapped, simulation.exchange.sends
        self.exchange = own if isinstance(own, SpaceExchange) else None
        simulation.events.on(Combined, self._combined)
        simulation.events.on(Absorbed, self._absorbed)
        simulation.events.on(RoundEnded, self._round_ended)

    def _combined(self, event: Combined) -> None:
        if not self.first:
            self.sent[event.message] = event.own, event.received

    def _absorbed(self, event: Absorbed) -> None:
        self._latest, self.first = event.received, self.first or event.received

    def _round_ended(self, event: RoundEnded) -> None:
        if self._latest or not self._sends:
            self.rounds[event.round] = self.exchange.newest if self.exchange else None
        if self._latest is not None:
            self.kept_since, self._latest = event.round, None

    def through_tree(self, operands: dict[int, T], scheme: Scheme, merge: MergeFunction[T]) -> T | None:
        """An operand for each node, combined as their models were on the way to the sink."""
        results: dict[Message, T | None] = {}

        def combined(own: T | None, received: Sequence[Message]) -> T | None:
            parts = (own, *map(results.get, received))
            return scheme.combine((part for part in parts if part is not None), merge)

        for message, (_, received) in self.sent.items():  # Children compose before their parents.
            results[message] = combined(operands.get(message.origin), received)
        return combined(None, self.first)


def _shares(space: Space | None, points: Floats, sources: Sequence[object]) -> Floats:
    """The mean share of each source, over the points that the space covers."""
    shares = np.empty((0, len(sources))) if space is None else impacts_at(space, sources, points)
    covered = shares[~np.isnan(shares[:, 0])]
    return covered.mean(axis=0) if len(covered) else np.full(len(sources), np.nan)


def _by_age(watch: _Watch, last: int, points: Floats) -> dict[str, Any] | None:
    if not watch.rounds or not isinstance(watch.strategy, LearningStrategy):
        return None
    strategy: Any = watch.strategy
    ages = np.arange(min(last, MAX_AGES))
    history = strategy.history or Window(size=1)
    # Without a history, a round in which nothing arrives leaves the sink without a model.
    spaces = {
        last - round_: space
        for round_, space in watch.rounds.items()
        if strategy.history or round_ == watch.kept_since
    }
    shares = dict(zip(spaces, history.impact(len(spaces)), strict=True))
    operands = [traced(space, min(age, MAX_AGES)) for age, space in spaces.items() if space is not None]
    model = history.combine(operands, watch.exchange.merge_traced) if watch.exchange and operands else None
    predicted = [shares.get(age, 0.0) for age in ages.tolist()]
    return {"age": ages, "impact": _shares(model, points, ages.tolist()), "impact_predicted": predicted}


def _by_node(watch: _Watch, count: int, points: Floats) -> dict[str, Any]:
    strategy: Any = watch.strategy
    if not watch.first or watch.exchange is None or count > MAX_NODES:
        return {}
    own = {
        message.origin: watch.exchange.space_of(model)
        for message, (model, _) in watch.sent.items()
        if model is not None
    }
    marked = {node: traced(space, node) for node, space in own.items()}
    model = watch.through_tree(marked, strategy.scheme, watch.exchange.merge_traced)
    units = {node: np.eye(1, count, node)[0] for node in own}
    predicted = watch.through_tree(units, strategy.scheme, merge_impacts)
    assert predicted is not None
    return {"impact": _shares(model, points, range(count)), "impact_predicted": predicted / predicted.sum()}


def _test_points(feed: Feed, rounds: Sequence[int]) -> Floats:
    """The test rows of the first of these rounds that has any."""
    rows = next(filter(len, map(feed.test, rounds)), feed.test(rounds[0]))
    return feed.schema.numeric(rows.x[:: math.ceil(len(rows) / MAX_POINTS) or 1])


def measure_impact(world: World, strategy: Strategy, detailed: bool) -> tuple[Record, dict[str, Any]]:
    """A run with the table `decay`, and in detail each node's impact."""
    watch = _Watch(strategy)
    record = simulate(replace(world, skip=False), strategy, watch.attach)  # Every round has its age.
    if world.feed is None or not watch.rounds:
        return record, {}
    last = len(record.rounds)
    if detailed:
        points = _test_points(world.feed, range(min(watch.rounds), last + 1))
        record = replace(record, nodes=record.nodes.assign(**_by_node(watch, len(record.nodes), points)))
    return record, {"decay": _by_age(watch, last, _test_points(world.feed, range(last, 0, -1)))}
