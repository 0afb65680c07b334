"""The readings of each wave, where they have times, labels are few or late, or a strategy has a period."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.conditions import Criterion
from wsnmerge.data.labels import Labelling, Labels
from wsnmerge.data.recording import NO_EVENT, Taken
from wsnmerge.data.series import derive, silenced
from wsnmerge.data.source import Feed
from wsnmerge.errors import InputError
from wsnmerge.network.messages import COLLECT
from wsnmerge.network.network import Network
from wsnmerge.notes import no_effect
from wsnmerge.rows import UNKNOWN_CLASS, TimedRows
from wsnmerge.simulation.node import Host
from wsnmerge.strategies.base import Exchange
from wsnmerge.units import duration
from wsnmerge.work import BYTES_A_READING, Work

_MOST_WAVES = 1_000_000
_OPERATIONS = 6
"""For one derived attribute of one reading: keeping it, letting an old one go, and the result."""
_TIME_BYTES = 4


class Cadence(NamedTuple):
    """So many waves in every so many rounds. One of the two is 1."""

    waves: int = 1
    rounds: int = 1


def cadence_of(own: float | None, exchange: Exchange, period: float, rounds: int) -> Cadence:
    """`own` is the strategy's period."""
    if own is None or math.isclose(own, period):
        return Cadence()
    if not exchange.sends:
        raise InputError(no_effect("period", "this strategy sends no reports to the sink"), key="period")
    if exchange.sends_on_change:
        advice = "Remove this, or `min_change`."
        raise InputError(f"A silent node's message stands for a round. {advice}", key="period")
    if own > period * rounds:
        raise InputError("The run ends before the first report. Write a shorter period.", key="period")
    if period / own * rounds > _MOST_WAVES:
        raise InputError(f"That is over {_MOST_WAVES:,} reports a node. Write a longer period.", key="period")
    cadence = Cadence(max(round(period / own), 1), max(round(own / period), 1))
    if not math.isclose(own, near := period * cadence.rounds / cadence.waves):
        fact = f"It must divide the scenario's {duration(period)}, or be a multiple."
        raise InputError(f"{fact} Write {duration(near)}.", key="period")
    return cadence


class Batch(NamedTuple):
    """What one wave is about."""

    taken: Taken
    due: Taken
    """The readings whose labels have come."""


class Senses:
    def __init__(self, feed: Feed, network: Network, exchange: Exchange, cadence: Cadence) -> None:
        names, seed = network.field.names, network.seed
        self._labelling = feed.labelling or Labelling(Labels(), feed.recording, names, seed)
        self.recording, self._warning = feed.recording, feed.schema.warning
        self._network, self._every, self._cadence = network, exchange.sense_every, cadence
        self._up_since = np.zeros(network.count)
        self._sat_out: set[tuple[int, int]] = set()
        """Each round and node in which that was not `active`."""
        delay = self._labelling.labels.delay
        self._recent = _Recent(feed, self._offer, delay)
        self._wait = delay + (self._warning.lead[1] if self._warning and not exchange.is_fixed else 0)
        self._unsent: list[Batch] = []

    def begin_round(self, inactive: list[int]) -> None:
        clock, count = self._network.clock, self._network.count
        self._sat_out.update((clock.round, node) for node in inactive)
        self._up_since[np.isinf(self._up_since) & self._network.ledger.running()] = clock.start()
        self.offered = np.bincount(self.recording.taken(clock.round).node, minlength=count).tolist()
        """For each node, the readings of this round, also those that `sense_every` skips."""
        misses = self._every > 1 or not self.recording.is_whole or bool(self._up_since.any() or self._sat_out)
        self.taken = self._recent.take(clock.round, self._up_since, misses)
        """The readings that nodes take if they run."""
        due = self._recent.as_taken(self._held(self._thinned(self._labelling.due(clock.round))))
        if self._warning:
            numbers = self.recording.events.starting(due.node, due.at, due.at)[0]
            due = replace(due, event=np.where(due.event == NO_EVENT, NO_EVENT, numbers))
        self._counts = np.bincount(self.taken.node, minlength=count).tolist()
        self.due_counts = np.bincount(due.node, minlength=count).tolist()
        self._unsent.append(Batch(self.taken, due))

    def batches(self) -> list[Batch]:
        """One for each wave of this round, with all readings since the last."""
        clock, waves = self._network.clock, self._cadence.waves
        taken, due = (Taken.join(list(parts)) for parts in zip(*self._unsent, strict=True))
        if len(self._unsent) > 1:
            taken, due = self._held(taken), self._held(due)
        self._unsent = []
        if waves == 1:
            return [Batch(taken, due)]
        starts = clock.start() + np.arange(waves) * clock.period / waves
        comes = due.known + self._labelling.labels.delay
        return list(map(Batch, _by_wave(taken, taken.at, starts), _by_wave(due, comes, starts)))

    def forget(self, node: int) -> None:
        self._up_since[node] = math.inf

    def rows(self, batch: Batch, node: int) -> TimedRows:
        """What a node learns from in a wave."""
        own = (due := batch.due).of(node)
        return TimedRows(due.x[own], due.y[own], due.at[own], due.event[own], float(self._up_since[node]))

    def running(self, taken: Taken) -> Bools:
        """Whether each reading's node has run from then until now."""
        return taken.at >= self._up_since[taken.node]

    def silent(self, taken: Taken) -> Bools:
        """The readings that give no warning, because their node has just met an event."""
        return (taken.y < 0) & bool(self._warning)

    def pay(self, host: Host) -> None:
        """For a whole round's readings, and for what is derived from them."""
        host.sense(self._counts[host.number], COLLECT)
        if (work := self._recent.work(self._counts[host.number])).operations:
            host.charge(work, COLLECT)

    def waiting_bytes(self, node: int) -> int:
        """The readings that wait for late labels. A node cannot know which will get one, so it keeps all."""
        rounds = self._wait / self._network.clock.period * self._labelling.at_nodes[node]
        values = math.ceil(rounds * self._counts[node]) * self.taken.x.shape[1]
        return int(values * BYTES_A_READING) + self._recent.work(self._counts[node]).peak_bytes

    def _offer(self, round_: int) -> Taken:
        return self._thinned(self.recording.taken(round_))

    def _thinned(self, taken: Taken) -> Taken:
        """Without the readings that `sense_every` skips, and those of rounds that their node sat out."""
        if self._sat_out:
            rounds = ((taken.at + 1e-6) // self._network.clock.period).astype(int) + 1
            turns = zip(rounds.tolist(), taken.node.tolist(), strict=True)
            taken = taken[np.array([turn not in self._sat_out for turn in turns], bool)]
        return taken if self._every == 1 else taken[taken.serial % self._every == 0]

    def _held(self, taken: Taken) -> Taken:
        """Without the readings that their node never took, or lost in a crash."""
        return taken if (held := self.running(taken)).all() else taken[held]


def _by_wave(taken: Taken, times: Floats, starts: Floats) -> list[Taken]:
    wave = starts[1:].searchsorted(times + 1e-6)
    borders = np.bincount(wave, minlength=len(starts)).cumsum()[:-1]
    return [taken[rows] for rows in np.split(wave.argsort(kind="stable"), borders)]


class _Recent:
    """What nodes remember of their own readings: for derived attributes, and to know that an event is on.

    A recording holds the derived attributes of a node that misses nothing. These are of what it took.
    """

    def __init__(self, feed: Feed, offered: Callable[[int], Taken], delay: float) -> None:
        """`offered` gives a round's readings, and `delay` is that of their labels."""
        schema, warning, wait = feed.schema, feed.schema.warning, delay + feed.recording.longest_wait
        self._offered, self._period = offered, feed.recording.period
        self._join = warning.join if warning else 0
        derived = {column: each.derived for column, each in enumerate(schema.attributes) if each.derived}
        self._spans = {column: each for column, each in derived.items() if each.over}
        self._bytes = len({each.source for each in self._spans.values()}) * BYTES_A_READING + _TIME_BYTES
        self._reach = max((each.reach for each in derived.values()), default=0.0)
        self._when = Criterion(warning.when, schema) if warning and warning.when else None
        self._operations = _OPERATIONS * len(derived) + (2 * len(self._when.columns) + 1 if self._when else 0)
        self._kept = max(self._reach, wait, self._join) + 1
        self._held, self._round = offered(1)[:0], 0

    def take(self, round_: int, up_since: Floats, misses: bool) -> Taken:
        """The round's readings, at nodes that have run since these times. Those that give no warning have
        no class. `misses` says whether any node has missed or misread one so far."""
        if not (misses and (self._spans or self._when)):
            return self._offered(round_)
        start = (round_ - 1) * self._period
        skipped = range(max(self._round + 1, round_ - math.ceil(self._kept / self._period)), round_)
        past = Taken.join([self._held, *map(self._offered, skipped)])
        fresh, self._round = self._offered(round_), round_
        held = Taken.join([past[past.at >= np.maximum(start - self._kept, up_since[past.node])], fresh])
        new = held.at >= min(start, fresh.at.min(initial=start))
        if self._spans:
            columns = derive(list(self._spans.values()), held.x, held.node, held.at)
            held.x[:, list(self._spans)] = np.where(new[:, None], columns, held.x[:, list(self._spans)])
        if self._when:
            silent = silenced(self._when.margin(held.x) > 0, held.node, held.at, self._join)
            held.y[:] = np.where(silent, UNKNOWN_CLASS, held.y.clip(0))
        self._held = held
        return held[new]

    def as_taken(self, earlier: Taken) -> Taken:
        """With the derived attributes that their nodes had at the time."""
        if not (self._spans and len(self._held)):
            return earlier
        held, wanted = self._held.keys, earlier.keys
        places, x = held.searchsorted(wanted), earlier.x.copy()
        found = np.append(held, -1)[places] == wanted
        for column in self._spans:
            x[found, column] = self._held.x[places[found], column]
        return replace(earlier, x=x)

    def work(self, readings: int) -> Work:
        """For so many readings of one node in a round."""
        kept = math.ceil(readings * self._reach / self._period)
        return Work(readings * self._operations, kept * self._bytes)
