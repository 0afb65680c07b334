"""`skip: auto`: quiet rounds are not simulated, but booked as copies of rounds that were.

A *cycle* is the few rounds after which costs repeat: a day, where readings follow the sun. For each place
in the cycle, the latest quiet round is the *sample* that stands for those to come.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from wsnmerge.arrays import Floats, Ints
from wsnmerge.data.source import Rhythm
from wsnmerge.network.energy.sunlight import capped
from wsnmerge.network.field.failures import outages
from wsnmerge.notes import Note, no_effect
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scorecard import Scorecard
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Exchange
from wsnmerge.strategies.detection.downlink import Disseminating
from wsnmerge.units import DAY

SHORTEST_CYCLE = 4
TOLERANCE = 0.004
"""The standard error that sampling may add to any node's spending, as a share of it."""
SETTLING = 2
"""After the start or a drift, a model is still changing: a leap is at most so many times the time since."""
CELLS_AT_ONCE = 50_000
"""Rounds times nodes."""
_NO_LEAP = "it projected no round: that needs a generator, and quiet stretches on steady routes"
_TIME_TO_RAISE = 60.0
"""Ample seconds to classify a reading. From then on the alarm is under way, which stops a leap."""


class _Sample(NamedTuple):
    round: int
    spent: Floats
    """Joules by cause and node."""
    raised: Ints
    """The counters that the round added to."""
    gains: Floats


def start_skipping(card: Scorecard) -> "Skipping | None":
    """None, and a note on the reason, where no round can stand for another."""
    world = card.world
    moves = world.network.mobility and card.network.radios_on  # Nodes that stand may yet set off.
    if world.applications or world.health:
        reason = "the processes of `applications` and `health` run in every round"
    elif card.collect.cadence.rounds > 1:
        reason = "this strategy's `period` is longer than a round"
    elif moves or (rhythm := world.feed.rhythm() if world.feed else Rhythm()) is None:
        reason = _NO_LEAP
    else:
        return Skipping(card, rhythm)
    card.notes.append(no_effect("skip", reason))
    return None


class Skipping:
    """Call `observe` after each simulated round, and then `leap`."""

    def __init__(self, card: Scorecard, rhythm: Rhythm) -> None:
        world, network, exchange = card.world, card.network, card.exchange
        self.world, self.network, self.exchange, self._card = world, network, exchange, card
        day = max(round(rhythm.cycle / world.period), 1)
        silence = world.network.max_silence + 1 if exchange.sends_on_change else 1
        self.stride = math.lcm(silence, exchange.gap if isinstance(exchange, Disseminating) else 1)
        """Silent nodes and the sink speak up every so many rounds, and a leap must not cut into that."""
        repeat = math.lcm(day, self.stride)
        self.cycle = repeat * math.ceil(SHORTEST_CYCLE / repeat)
        self._season = rhythm.season / world.period
        self._busy = _Busy(world, rhythm, exchange)
        self._samples: dict[int, _Sample] = {}
        self._state: tuple[object, ...] = ()
        self._before = self._totals()
        self._sampled = self._pairs = 0
        self._copies = Counter[int]()
        """How many projected rounds each simulated one stands for."""
        self._squares = np.zeros(network.count)
        """Each node's squared difference in joules, summed over successive samples of one place."""

    def observe(self) -> None:
        network, round_, has_model = self.network, self.network.clock.round, self._card.has_model
        (spent, totals), self._before = self._before, self._totals()
        state = (network.tree.parents, bytes(network.ledger.up), self._busy.last_drift(round_), has_model)
        settled = not network.radios_on or (network.router.is_settled() and network.mac.is_settled())
        # A level for a rate of false alarms is first set once enough quiet rounds have been seen.
        waits = self.exchange.false_alarms_per_week and not has_model
        if state != self._state or waits or not settled or not self._card.is_typical(round_):
            self._state, self._samples = state, {}
        elif self._busy.quiet_rounds(round_, 1):
            gains = self._before[1] - totals
            raised = np.flatnonzero(gains)
            sample = _Sample(round_, self._before[0] - spent, raised, gains[raised])
            if older := self._samples.get(round_ % self.cycle):
                self._squares += (sample.spent - older.spent).sum(axis=0) ** 2
                self._pairs += 1
            self._samples[round_ % self.cycle] = sample
            self._sampled += 1

    def leap(self) -> None:
        """Book as many of the next rounds as can be foreseen, if any."""
        network, first = self.network, self.network.clock.round + 1
        if len(self._samples) < self.cycle or self._pairs < self.cycle or network.traffic.is_under_way():
            return
        bills = np.array([self._samples[place].spent.sum(axis=0) for place in range(self.cycle)])
        most = self._busy.quiet_rounds(first, self._trusted(bills.mean(axis=0))) // self.stride * self.stride
        size = self.stride * max(CELLS_AT_ONCE // network.count // self.stride, 1)
        for start in range(first, first + most, size):
            if not self._project(range(start, min(start + size, first + most)), bills):
                break
        if rounds := network.clock.round + 1 - first:
            self._before = self._totals()
            self.exchange.repeat(self.cycle, rounds)

    def _totals(self) -> tuple[Floats, Floats]:
        return self.network.ledger.spent.copy(), self.network.counters.read()

    def _project(self, rounds: range, bills: Floats) -> bool:
        """Book these rounds, up to where a node might stop or start again. Returns whether that was all."""
        network, ledger, left = self.network, self.network.ledger, self.network.ledger.remaining()
        harvest, paid = self.world.network.harvest, bills[np.array(rounds) % self.cycle]
        light = np.array([network.light(round_) for round_ in rounds]) if harvest else 0.0
        levels = capped(left + np.cumsum(light - paid, axis=0), ledger.capacities)
        before = np.vstack([left, levels[:-1]])
        margin = np.where(ledger.running(), 2 * bills.max(axis=0), -1)
        stops = ((before <= margin) | (ledger.empty & (before >= network.restart_charge()))).any(axis=1)
        if not (count := int(stops.argmax()) // self.stride * self.stride if stops.any() else len(rounds)):
            return False
        rounds, paid, levels = rounds[:count], paid[:count], levels[:count]
        spent, gains = np.zeros_like(ledger.spent), np.zeros_like(self._before[1])
        for round_ in rounds[: self.cycle]:
            sample, times = self._samples[round_ % self.cycle], len(range(round_, rounds.stop, self.cycle))
            spent += times * sample.spent
            gains[sample.raised] += times * sample.gains
            self._copies[sample.round] += times
        stored = np.maximum(levels[-1] - left + paid.sum(axis=0), 0) if harvest else np.zeros_like(left)
        network.counters.add(gains)
        ledger.close_projection(levels, spent, stored)
        network.leap(count)
        self._card.add_leap(rounds, paid.sum(axis=1), levels.sum(axis=1))
        return not stops.any()

    def report(self, record: Record) -> None:
        if not (projected := len(self._card.projected)):
            record.notes.append(no_effect("skip", _NO_LEAP))
            return
        fact = f"{projected:,} quiet rounds were not simulated, but booked as copies of nearby ones."
        if self.world.alarms:
            fact += " Every event was simulated in full, but a model's rare false alarms may be missed."
            rate = record.summary["false_alarms_per_week"]
            record.summary["false_alarms_per_week_at_most"] = self._weekly_bound(rate)
        fact += " So the figures are estimates."
        record.notes.append(Note("skipped", fact, "`skip: none` simulates them all."))

    def _weekly_bound(self, rate: float) -> float:
        """The upper end of a 95% interval for the weekly rate of something rare, such as false alarms.

        Few samples that stand for many rounds show as little as a short run would.
        """
        if self._busy.rule:
            return rate
        rounds = self.network.clock.round
        squared_weights = rounds + sum(copies * (copies + 1) for copies in self._copies.values())
        weeks = rounds**2 / squared_weights * self.world.period / (7 * DAY)
        return float(gammaincinv(rate * weeks + 1, 0.975) / weeks)

    def _trusted(self, bill: Floats) -> float:
        """For how many more rounds the samples may stand."""
        now, left = self.network.clock.round, self.network.ledger.remaining()
        spends = bill > 0
        # Samples that are each used u times over h rounds err by their spread times the root of u / h.
        horizon = min(self.world.rounds, now + (left[spends] / bill[spends]).min(initial=math.inf))
        spread = (self._squares[spends] / (2 * self._pairs) / bill[spends] ** 2).max(initial=0)
        uses = horizon * TOLERANCE**2 / spread if spread else math.inf
        # A rare, costly round shows in no spread until it has been seen, so trust grows with the samples.
        shelf_life = min(self.cycle * uses, self._sampled**2 / 8, self._season)
        oldest = min(sample.round for sample in self._samples.values())
        # Whole cycles, so that the next round to be simulated is the one that renews the oldest sample.
        renewal = oldest + shelf_life // self.cycle * self.cycle
        return min(renewal - now - 1, SETTLING * (now - self._busy.last_drift(now)))


class _Busy:
    """The rounds that must be simulated, whatever the batteries do."""

    def __init__(self, world: World, rhythm: Rhythm, exchange: Exchange) -> None:
        warm_up = math.ceil(world.alarms.warm_up / world.period) if world.alarms else 0
        self._drifts = sorted({1, *rhythm.drifts, warm_up + 1})
        planned = {*self._drifts, *_event_rounds(world, rhythm), *_failure_rounds(world), world.rounds}
        self._planned, self._feed = sorted(planned), world.feed
        self.rule = exchange.detector(0) if world.alarms and exchange.is_fixed else None
        """A detector that never changes is tried on every reading, so that none of its alarms is missed."""
        self._trips = cache(self._rule_holds_in)

    def last_drift(self, round_: int) -> int:
        """The latest round, up to this one, from which on the models have something new to learn."""
        return self._drifts[bisect_right(self._drifts, round_) - 1]

    def quiet_rounds(self, first: int, most: float) -> int:
        """How many rounds in a row are quiet from `first` on, up to `most`."""
        planned = self._planned[min(bisect_left(self._planned, first), len(self._planned) - 1)]
        count = max(int(min(planned - first, most)), 0)
        if self.rule and count:
            # The round after a positive reading may confirm its alarm.
            tripped = (round_ for round_ in range(first - 1, first + count) if round_ and self._trips(round_))
            count = max(next(tripped, first + count) - first, 0)
        return count

    def _rule_holds_in(self, round_: int) -> bool:
        assert self.rule and self._feed
        shares = self.rule(self._feed.recording.taken(round_).x)
        return bool((shares[:, self._feed.schema.positive] >= 0.5).any())


def _event_rounds(world: World, rhythm: Rhythm) -> set[int]:
    """The rounds of each event, and those that learn from it.

    The round before the first brings the detectors up to date, and the one after the last sends them down.
    """
    if world.feed is None or not (rhythm.events or world.alarms):
        return set()
    events, busy = world.feed.recording.events, set[int]()
    for delay, before, after in ((0.0, 1, 0), (rhythm.label_delay, 0, 1)):
        spans = (np.column_stack([events.start, events.end + _TIME_TO_RAISE]) + delay) // world.period + 1
        for first, last in np.unique(spans.astype(int), axis=0).tolist():
            busy.update(range(first - before, last + after + 1))
    return busy


def _failure_rounds(world: World) -> Iterator[int]:
    """The rounds in which a node crashes or recovers."""
    if failures := world.network.failures:
        backs = islice(outages(failures, world.field, world.seed), world.rounds)
        downs = ((round_, (back > round_).tobytes()) for round_, back in enumerate(backs, 1))
        yield from (round_ for (_, before), (round_, after) in pairwise(downs) if before != after)
