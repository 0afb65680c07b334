"""`skip: auto`: quiet rounds are not simulated, but booked as copies of rounds that were.

A *cycle* is the few rounds after which costs repeat: a day, where readings follow the sun. For each place
in the cycle, the latest quiet round is the *sample* that stands for those to come.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from wsnmerge.arrays import Floats, Ints
from wsnmerge.data.source import Rhythm
from wsnmerge.network.energy.ledger import Projection
from wsnmerge.network.energy.sunlight import capped
from wsnmerge.notes import Note, no_effect
from wsnmerge.simulation.apps.collect import Collect
from wsnmerge.simulation.busy import Busy
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scorecard import Scorecard
from wsnmerge.strategies.detection.downlink import Disseminating
from wsnmerge.units import DAY

SHORTEST_CYCLE = 4
TOLERANCE = 0.004
"""The standard error that sampling may add to any node's spending, as a share of it."""
SETTLING = 2
"""After the start or a drift, a model is still changing: a leap is at most so many times the time since."""
CELLS_AT_ONCE = 50_000
"""Rounds times nodes."""
_NO_LEAP = no_effect(
    "skip", "it projected no round: that needs a generator, and quiet stretches on steady routes"
)


@dataclass(eq=False)
class _Sample:
    round: int
    spent: Floats
    """Joules by cause and node."""
    raised: Ints
    """The counters that the round added to."""
    gains: Floats
    weight: int = 1
    """The rounds that it stands for, its own among them."""


def start_skipping(collect: Collect, card: Scorecard) -> "Skipping | None":
    """None, and a note on the reason, where no round can stand for another."""
    world = collect.world
    # Nodes that have stood still so far may yet set off.
    moves = world.network.mobility and collect.network.radios_on
    if world.applications or world.health:
        note = no_effect("skip", "the processes of `applications` and `health` run in every round")
    elif collect.cadence.rounds > 1:
        note = no_effect("skip", "this strategy's `period` is longer than a round")
    elif moves or (rhythm := world.feed.rhythm() if world.feed else Rhythm()) is None:
        note = _NO_LEAP
    else:
        return Skipping(collect, card, rhythm)
    card.notes.append(note)
    return None


class Skipping:
    """Call `observe` after each simulated round, and then `leap`."""

    def __init__(self, collect: Collect, card: Scorecard, rhythm: Rhythm) -> None:
        world, network, exchange = collect.world, collect.network, collect.exchange
        self.world, self.network, self.exchange, self.counters = world, network, exchange, network.counters
        self._reuse, self._card = collect.reuse, card
        day = max(round(rhythm.cycle / world.period), 1)
        silence = world.network.max_silence + 1 if exchange.sends_on_change else 1
        self.stride = math.lcm(silence, exchange.gap if isinstance(exchange, Disseminating) else 1)
        """Silent nodes and the sink speak up every so many rounds, and a leap must not cut into that."""
        repeat = math.lcm(day, self.stride)
        self.cycle = repeat * math.ceil(SHORTEST_CYCLE / repeat)
        self._season = rhythm.season / world.period
        self._busy = Busy(world, rhythm, exchange)
        self._samples: dict[int, _Sample] = {}
        self._state: tuple[object, ...] = ()
        self._before = network.ledger.spent.copy(), self.counters.read()
        self._sampled = self._pairs = 0
        self._extra_weight = 0
        """By how much the squared weights of all simulated rounds exceed the number of rounds."""
        self._squares = np.zeros(network.count)
        """Each node's squared difference in joules, summed over successive samples of one place."""

    def observe(self) -> None:
        network, round_, has_model = self.network, self.network.clock.round, self._card.has_model
        (spent, totals), self._before = self._before, (network.ledger.spent.copy(), self.counters.read())
        state = (network.tree.parents, bytes(network.ledger.up), self._busy.last_drift(round_), has_model)
        settled = not network.radios_on or (network.router.is_settled() and network.mac.is_settled())
        # A level for a rate of false alarms is first set once enough quiet rounds have been seen.
        waits = self.exchange.false_alarms_per_week and not has_model
        if state != self._state or waits or not settled or not self._card.silence.is_typical(round_):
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
        left = network.ledger.remaining()
        projection = Projection(0, np.zeros_like(network.ledger.spent), np.zeros(network.count), left, left)
        rows = list(self._foresee(projection, range(first, first + most), bills))
        if not rows:
            return
        rounds, gains = range(first, first + projection.rounds), np.zeros_like(self._before[1])
        for round_ in rounds[: self.cycle]:
            sample, times = self._samples[round_ % self.cycle], len(range(round_, rounds.stop, self.cycle))
            projection.spent += times * sample.spent
            self._extra_weight += (sample.weight + times) ** 2 - sample.weight**2 - times
            sample.weight += times
            gains[sample.raised] += times * sample.gains
        self.counters.add(gains)
        network.leap(projection)
        self._before = network.ledger.spent.copy(), self.counters.read()
        self.exchange.repeat(self.cycle, len(rounds))
        if self._reuse:
            self._reuse.leap(len(rounds))
        self._card.add_leap(rounds, *np.concatenate(rows, axis=1))

    def report(self, record: Record) -> None:
        if not (projected := len(self._card.projected)):
            record.notes.append(_NO_LEAP)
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
        weeks = rounds**2 / (rounds + self._extra_weight) * self.world.period / (7 * DAY)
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

    def _foresee(self, projection: Projection, rounds: range, bills: Floats) -> Iterator[Floats]:
        """Carry the batteries through these rounds, up to where a node might stop or start again.

        It gives, in parts, a row of the energy of each round and a row of the charge left after it.
        """
        network, ledger = self.network, self.network.ledger
        harvest = self.world.network.harvest
        margin = np.where(ledger.running(), 2 * bills.max(axis=0), -1)
        restart = np.where(ledger.empty, network.restart_charge(), np.inf)
        size = self.stride * max(CELLS_AT_ONCE // network.count // self.stride, 1)
        for start in range(0, len(rounds), size):
            part, left = rounds[start : start + size], projection.left
            spent = bills[np.array(part) % self.cycle]
            light = np.array([network.light(round_) for round_ in part]) if harvest else 0.0
            unbounded = left + np.cumsum(light - spent, axis=0)
            levels = capped(unbounded, ledger.capacities)
            before = np.vstack([left, levels[:-1]])
            stops = ((before <= margin) | (before >= restart)).any(axis=1)
            count = int(stops.argmax()) // self.stride * self.stride if stops.any() else len(part)
            if count:
                spent, levels = spent[:count], levels[:count]
                if harvest:
                    projection.stored += np.maximum(levels[-1] - left + spent.sum(axis=0), 0)
                projection.rounds, projection.left = projection.rounds + count, levels[-1]
                projection.lowest = np.minimum(projection.lowest, levels.min(axis=0))
                yield np.array([spent.sum(axis=1), levels.sum(axis=1)])
            if count < len(part):
                return
