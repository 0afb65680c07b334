"""Readings with their times, and the events that they belong to. Times are seconds from the run's start."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.rows import Rows

NO_EVENT = -1
MAX_READINGS = 5_000_000
"""That a generator may draw for one round, which is held whole."""
_CACHED_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Sites:
    """Where and for how long readings are taken."""

    names: tuple[str, ...]
    positions: Floats
    """A row of x and y in metres for each node."""
    rounds: int
    period: float
    named: bool = True
    """False where the layout made the names up, so that a table's nodes may take its places in order."""
    places: tuple[str, ...] = ()
    """All names of the layout, in order, with those whose place a sink has taken."""
    moved: Callable[[Ints, Floats], Floats] | None = None
    """Where some nodes are, each at a time of its own; None if all stay in their `positions`."""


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
    """The event that it lies in, or that starts within the lead's longer time: an index into `Events`, a
    greater number for one after the run, or `NO_EVENT`. No node knows it before `known`."""

    def __len__(self) -> int:
        return len(self.node)

    def __getitem__(self, which: slice | np.ndarray) -> "Taken":
        if isinstance(which, slice):
            return Taken(*[column[which] for column in vars(self).values()])
        rows = np.flatnonzero(which) if which.dtype == bool else which
        return Taken(*[column.take(rows, axis=0) for column in vars(self).values()])

    def of(self, node: int) -> slice:
        """Where a node's readings are."""
        return slice(*self.node.searchsorted((node, node + 1)).tolist())

    @property
    def keys(self) -> Ints:
        """One number for each reading, rising as they are sorted."""
        return self.node << 40 | self.serial

    @property
    def rows(self) -> Rows:
        return Rows(self.x, self.y)

    @staticmethod
    def join(parts: list["Taken"]) -> "Taken":
        """The parts must come in order of time."""
        if len(parts) == 1:
            return parts[0]
        joined = Taken(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        return joined[np.argsort(joined.node, kind="stable")]


@dataclass(frozen=True, eq=False)
class Events:
    """All that start in the simulated time, in order."""

    start: Floats
    end: Floats
    """No reading of the event is later."""
    node: Ints
    """The node at which it starts, or the one nearest to that place."""
    origin: float | None = None
    """Where a log has dates, the run's start in seconds since 1970."""

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def by_node(self) -> Ints:
        return np.lexsort((self.start, self.node))

    @cached_property
    def _keys(self) -> np.ndarray:
        """Complex numbers sort by their real part first."""
        return np.asarray((self.node + 1j * self.start)[self.by_node])

    def starting(self, node: Ints, earliest: Floats, latest: Floats) -> tuple[Ints, Ints]:
        """For each node and span, where the events that start there and then begin and stop in `by_node`."""
        low, high = node + 1j * (earliest - 1e-6), node + 1j * (latest + 1e-6)  # Allows for rounding.
        return self._keys.searchsorted(low), self._keys.searchsorted(high)


class Recording(ABC):
    """What the sensors would read over a run, whether or not their nodes are alive."""

    events: Events
    readings_per_second: float
    """Of all nodes together, while the recording runs."""
    timed: bool = True
    """False if the times are made up for the rows of a table."""
    longest_wait: float = 0.0
    """The most time between a reading and its `known`."""
    is_whole: bool = False
    """Whether its derived attributes and silences follow from just its own readings."""

    def __init__(self, sites: Sites) -> None:
        self.nodes, self.rounds, self.period = len(sites.names), sites.rounds, sites.period
        self.taken: Callable[[int], Taken] = lru_cache(_CACHED_ROUNDS)(self._taken)
        """The readings of a round, counted from 1."""

    @abstractmethod
    def _taken(self, round_: int) -> Taken: ...

    @property
    def step(self) -> float:
        """The usual seconds between a node's readings."""
        return self.nodes / self.readings_per_second

    def watched(self, rounds: int) -> float:
        """The seconds of the first rounds for which the recording runs."""
        return rounds * self.period

    def altered(self, change: Callable[[Taken, int], Taken]) -> Self:
        """The same times and events, with what `change` makes of each round's readings."""
        other = copy(self)
        other.taken = lru_cache(_CACHED_ROUNDS)(lambda round_: change(self.taken(round_), round_))
        other.is_whole = False
        return other


def spells_of(rows: Ints, goes_on: Bools, node: Ints, at: Floats, shortest: float = 0) -> tuple[Ints, Events]:
    """The event that each reading lies in, and the events. These are stretches of `rows` at one node, where
    `goes_on` says which of those join the next. Readings are sorted as in `Taken`."""
    goes_on = goes_on & (np.diff(node[rows]) == 0)
    first, last = (rows[~joined[: len(rows)]] for joined in (np.r_[False, goes_on], np.r_[goes_on, False]))
    lasts = at[last] - at[first] >= shortest
    first, last = first[lasts], last[lasts]
    order = np.argsort(at[first], kind="stable")
    begun = np.searchsorted(first, np.arange(len(at)), "right")
    inside = np.arange(len(at)) <= np.r_[-1, last][begun]
    event = np.where(inside, np.r_[NO_EVENT, np.argsort(order)][begun], NO_EVENT)
    return event, Events(at[first[order]], at[last[order]], node[first[order]])


class Spaced(Recording):
    """`total` rows without times, spread evenly over their rounds. No round is drawn before it is needed."""

    def __init__(
        self, rows: Callable[[int, int], Rows], total: int, positive: int | None, sites: Sites
    ) -> None:
        super().__init__(sites)
        self._rows, self._positive = rows, positive
        self.readings_per_second = total / self.watched(self.rounds)
        self._before = [(np.zeros(self.nodes, np.int64), np.full(self.nodes, NO_EVENT), 0)]
        """At each round's start: each node's readings so far and its open event, and the events so far."""
        self._parts: list[tuple[Ints, Floats, Floats, Ints]] = []
        """For each round, the parts of events that lie in it: their events, starts, ends and nodes."""

    def _taken(self, round_: int) -> Taken:
        while len(self._before) < round_:
            self._taken(len(self._before))
        serial, inside, count = self._before[round_ - 1]
        parts = [self._rows(node, round_) for node in range(self.nodes)]
        counts = np.array([len(part) for part in parts])
        node, ends = np.repeat(np.arange(self.nodes), counts), np.cumsum(counts)
        rank = np.arange(len(node)) - (ends - counts)[node]
        at, rows = (round_ - 1 + rank / counts[node]) * self.period, Rows.join(parts)
        positive = np.flatnonzero(rows.y == self._positive)
        run, runs = spells_of(positive, np.diff(positive) == 1, node, at)
        is_new = (runs.start > (round_ - 1) * self.period) | (inside[runs.node] == NO_EVENT)
        numbers = np.where(is_new, count + np.cumsum(is_new) - 1, inside[runs.node])
        event = np.append(numbers, NO_EVENT)[run]
        if len(self._before) == round_:
            inside = np.where(counts > 0, np.append(event, NO_EVENT)[ends - 1], inside)
            self._before.append((serial + counts, inside, count + int(is_new.sum())))
            self._parts.append((numbers, runs.start, runs.end, runs.node))
        return Taken(node, serial[node] + rank, at, rows.x, rows.y, at, event)

    @cached_property
    def events(self) -> Events:  # type: ignore[override]
        self.taken(self.rounds)
        event, start, end, node = map(np.concatenate, zip(*self._parts[: self.rounds], strict=True))
        first, last = (np.unique(each, return_index=True)[1] for each in (event, event[::-1]))
        return Events(start[first], end[::-1][last], node[first])
