"""What nodes take and may learn from, where readings have times or labels are few or late."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.labels import Labelling, Labels
from wsnmerge.data.recording import NO_EVENT, Taken
from wsnmerge.data.source import Feed
from wsnmerge.network.network import Network
from wsnmerge.rows import TimedRows
from wsnmerge.simulation.cadence import Cadence
from wsnmerge.simulation.recent import Recent
from wsnmerge.strategies.base import Exchange
from wsnmerge.work import BYTES_A_READING, Work


class Batch(NamedTuple):
    """What one wave is about."""

    taken: Taken
    due: Taken
    """The readings whose labels have come."""


class Senses:
    def __init__(self, feed: Feed, network: Network, exchange: Exchange, cadence: Cadence) -> None:
        if feed.labelling:
            self._labelling = feed.labelling
        else:
            self._labelling = Labelling(Labels(), feed.recording, network.field.names, network.seed)
        self.recording, self._warning = feed.recording, feed.schema.warning
        self._network, self._every, self._cadence = network, exchange.sense_every, cadence
        self._up_since = np.zeros(network.count)
        self._sat_out: set[tuple[int, int]] = set()
        """Each round and node in which that was not `active`."""
        delay = self._labelling.labels.delay
        self._recent = Recent(
            feed.schema, self._offer, network.clock.period, delay + self.recording.longest_wait
        )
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
        self._taken_at = np.searchsorted(self.taken.node, np.arange(count + 1)).tolist()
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

    def taken_by(self, node: int) -> slice:
        return slice(self._taken_at[node], self._taken_at[node + 1])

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

    def deriving(self, node: int) -> Work:
        """What a node does with a round's readings as it takes them."""
        return self._recent.work(self._taken_at[node + 1] - self._taken_at[node], self._network.clock.period)

    def waiting_bytes(self, node: int) -> int:
        """The readings that wait for late labels. A node cannot know which will get one, so it keeps all."""
        rounds = self._wait / self._network.clock.period * self._labelling.at_nodes[node]
        readings = math.ceil(rounds * (self._taken_at[node + 1] - self._taken_at[node]))
        return int(readings * self.taken.x.shape[1] * BYTES_A_READING) + self.deriving(node).peak_bytes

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
