"""Readings with their times, and the events that they belong to. Times are seconds from the run's start."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.rows import Rows

NO_EVENT = -1
_CACHED_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Taken:
    """Readings of the whole field, sorted by node and then by time."""

    node: Ints
    serial: Ints
    """How many readings its node took before this one."""
    at: Floats
    x: Floats
    y: Ints
    known: Floats
    """When the class can first be known; infinite for a row that no node may learn from."""
    event: Ints
    """An index into `Events`, or `NO_EVENT`. It is for scoring only."""

    def __len__(self) -> int:
        return len(self.node)

    def __getitem__(self, which: slice | np.ndarray) -> "Taken":
        return Taken(*(getattr(self, field.name)[which] for field in fields(self)))

    def of(self, node: int) -> slice:
        """Where a node's readings are."""
        return slice(*np.searchsorted(self.node, (node, node + 1)).tolist())

    @property
    def rows(self) -> Rows:
        return Rows(self.x, self.y)

    @staticmethod
    def join(parts: list["Taken"]) -> "Taken":
        """The parts must come in order of time."""
        if len(parts) == 1:
            return parts[0]
        joined = Taken(*(np.concatenate([getattr(p, field.name) for p in parts]) for field in fields(Taken)))
        return joined[np.argsort(joined.node, kind="stable")]


@dataclass(frozen=True, eq=False)
class Events:
    """All that start in the simulated time, in order."""

    start: Floats
    end: Floats
    """No reading of the event is later."""
    node: Ints
    """The node at which it starts, or the one nearest to that place."""

    def __len__(self) -> int:
        return len(self.start)


class Recording(ABC):
    """What the sensors would read over a run, whether or not their nodes are alive."""

    timed: bool = True
    """False if the times are made up for the rows of a table."""
    longest_wait: float = 0.0
    """The most time between a reading and its `known`."""

    def __init__(self, nodes: int, rounds: int, period: float) -> None:
        self.nodes, self.rounds, self.period = nodes, rounds, period
        self.taken: Callable[[int], Taken] = lru_cache(_CACHED_ROUNDS)(self._taken)
        """The readings of a round, counted from 1."""

    @abstractmethod
    def _taken(self, round_: int) -> Taken: ...

    @property
    @abstractmethod
    def events(self) -> Events: ...

    @property
    @abstractmethod
    def readings_per_second(self) -> float:
        """Of all nodes together, while the recording runs."""

    def watched(self, rounds: int) -> float:
        """The seconds of the first rounds for which the recording runs."""
        return rounds * self.period


def runs_of(positive: Bools, node: Ints, at: Floats) -> tuple[Ints, Events]:
    """Each row's event, and the events: runs of positive rows at one node. Rows are sorted as in `Taken`."""
    goes_on = positive[1:] & positive[:-1] & (node[1:] == node[:-1])
    begins = positive & ~np.append(False, goes_on)
    first, last = np.flatnonzero(begins), np.flatnonzero(positive & ~np.append(goes_on, False))
    order = np.argsort(at[first], kind="stable")
    event = np.full(len(positive), NO_EVENT)
    event[positive] = np.argsort(order)[np.cumsum(begins)[positive] - 1]
    return event, Events(at[first[order]], at[last[order]], node[first[order]])


class Spaced(Recording):
    """Rows without times, spread evenly over their rounds."""

    def __init__(
        self, rows: Callable[[int, int], Rows], positive: int | None, nodes: int, rounds: int, period: float
    ) -> None:
        super().__init__(nodes, rounds, period)
        self._rows, self._positive = rows, positive

    def _draw(self, round_: int, before: Ints) -> Taken:
        parts = [self._rows(node, round_) for node in range(self.nodes)]
        counts = np.array([len(part) for part in parts])
        node = np.repeat(np.arange(self.nodes), counts)
        rank = np.arange(len(node)) - (np.cumsum(counts) - counts)[node]
        at, rows = (round_ - 1 + rank / counts[node]) * self.period, Rows.join(parts)
        return Taken(node, before[node] + rank, at, rows.x, rows.y, at, np.full(len(at), NO_EVENT))

    @cached_property
    def _survey(self) -> tuple[Ints, list[Ints], Events]:
        """Each node's readings before each round; the event of each round's positive rows; the events."""
        before, positives = np.zeros((self.rounds + 1, self.nodes), np.int64), []
        for round_ in range(1, self.rounds + 1):
            taken = self._draw(round_, before[round_ - 1])
            before[round_] = before[round_ - 1] + np.bincount(taken.node, minlength=self.nodes)
            kept = taken.y == self._positive
            positives.append((taken.node[kept], taken.serial[kept], taken.at[kept]))
        node, serial, at = (np.concatenate(column) for column in zip(*positives, strict=True))
        order = np.lexsort((serial, node))
        apart = np.diff(node[order], prepend=-1) != 0
        run = np.cumsum(apart | (np.diff(serial[order], prepend=-2) != 1))
        event, events = runs_of(np.ones(len(run), bool), run, at[order])
        of_run = node[order][np.searchsorted(run, events.node)]
        borders = np.cumsum([len(part[0]) for part in positives])[:-1]
        return before, np.split(event[np.argsort(order)], borders), Events(events.start, events.end, of_run)

    def _taken(self, round_: int) -> Taken:
        before, events, _ = self._survey
        taken = self._draw(round_, before[round_ - 1])
        taken.event[taken.y == self._positive] = events[round_ - 1]
        return taken

    @property
    def events(self) -> Events:
        return self._survey[2]

    @property
    def readings_per_second(self) -> float:
        return float(self._survey[0][-1].sum() / self.watched(self.rounds))
