"""Keeping test rows apart from those that nodes read, and giving the others their rounds."""

from abc import abstractmethod
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.recording import Sites
from wsnmerge.data.source import Coverage
from wsnmerge.data.table.arrays import Examples, rank_within, shuffled_blocks
from wsnmerge.errors import InputError
from wsnmerge.kinds import Kind
from wsnmerge.notes import Note
from wsnmerge.seeds import random_stream
from wsnmerge.tables.names import some
from wsnmerge.units import Seconds, counted

Share = Annotated[float, Field(gt=0, lt=1)]
_OUTAGE = 2.5
"""A silence of all nodes is an outage from this many of their usual intervals on."""


@dataclass(frozen=True, eq=False)
class Dealt:
    """A table with a node for each row."""

    examples: Examples
    owners: Ints
    """-1 for a row that no node reads."""
    second_owners: Ints
    sites: Sites
    limit: int | None
    """The most rows that a node takes in a round."""

    def pairs(self, offered: Bools) -> tuple[Ints, Ints]:
        """Rows in the order of the table, and their readers; a row with two is there twice."""
        readers = np.column_stack([self.owners, self.second_owners])
        rows, which = np.nonzero(offered[:, None] & (readers >= 0))
        return rows, readers[rows, which]


@dataclass(frozen=True, eq=False)
class Plan:
    """Node `nodes[i]` gets row `rows[i]` in round `rounds[i]`."""

    rows: Ints
    nodes: Ints
    rounds: Ints
    test: Ints
    windows: Ints | None = None
    """For each round, where its rows start and stop in `test`; None if each is scored on all."""
    end: int | None = None
    """The round in which the log ends, if that may be later than the last one with rows."""
    outages: frozenset[int] = frozenset()
    times: tuple[Floats, Floats] | None = None
    """In a replay, when each row of the table is taken, and when a node may learn from it."""

    def coverage(self, nodes: int) -> Coverage:
        last_rows = np.zeros(nodes, np.int64)
        np.maximum.at(last_rows, self.nodes, self.rounds)
        span = range(int(self.rounds.min()), (self.end or int(self.rounds.max())) + 1)
        return Coverage(span, self.outages, last_rows)


def in_turn(dealt: Dealt, held: Bools, seed: int | None = None, silent: Ints | None = None) -> Plan:
    """Each node works through its rows: from the top, or shuffled by `seed`. Rows `held` are for testing."""
    usable = dealt.examples.y >= 0
    # Without a limit, unusable rows keep their turns, so that a later one shifts no earlier round.
    rows, nodes = dealt.pairs(~held & (usable | (dealt.limit is None)))
    if seed is not None:
        # Tables are often sorted by class or time, and their first rows are then no fair sample.
        order = np.argsort(random_stream(seed, "order").random(len(held))[rows], kind="stable")
        rows, nodes = rows[order], nodes[order]
    rank, size = rank_within(nodes)
    rounds = 1 + (rank * dealt.sites.rounds // size if dealt.limit is None else rank // dealt.limit)
    kept = usable[rows] & (rounds <= dealt.sites.rounds) & ~np.isin(nodes, [] if silent is None else silent)
    return Plan(rows[kept], nodes[kept], rounds[kept], np.flatnonzero(held & usable))


def evenly_within(groups: Ints, limit: int | None) -> Bools:
    """At most `limit` items of each group, evenly spaced."""
    rank, size = rank_within(groups)
    return np.asarray((rank * (limit or size)) % size < (limit or size))


class Split(Kind, family="split"):
    @abstractmethod
    def plan(self, dealt: Dealt, seed: int, notes: list[str]) -> Plan: ...


class ByChance(Split, kind="random"):
    """Test rows are drawn at random. Neighbours in time are alike, so this flatters a model of a log."""

    test: Share = 0.3
    """The share of the rows that is held out."""

    def plan(self, dealt: Dealt, seed: int, notes: list[str]) -> Plan:
        count = len(dealt.owners)
        places = shuffled_blocks(random_stream(seed, "split"), count, min(count, 20))
        held = np.ceil((places + 1) * self.test - 1e-9) > np.ceil(places * self.test - 1e-9)
        return in_turn(dealt, held & (dealt.owners >= 0), seed)


class ByNode(Split, kind="node"):
    """The rows of some nodes are held out. Those nodes take no readings, and only relay."""

    test: Share = 0.3
    """The share of the nodes with rows that is held out: at least one, and never all."""

    def plan(self, dealt: Dealt, seed: int, notes: list[str]) -> Plan:
        nodes = np.unique(dealt.owners[dealt.owners >= 0])
        if len(nodes) < 2:
            cause = "Only one node has rows, so none can be held out. Write `random`."
            raise InputError(cause, key="data.split")
        count = min(max(round(self.test * len(nodes)), 1), len(nodes) - 1)
        silent = np.sort(random_stream(seed, "split").choice(nodes, count, replace=False))
        fact = f"Held out for testing: {some([dealt.sites.names[node] for node in silent])}."
        notes.append(Note("held-out", fact))
        return in_turn(dealt, np.isin(dealt.owners, silent), seed, silent)


class ByTime(Split, kind="time"):
    """The log replays, one `period` a round, and each round is scored on the readings that follow it."""

    start: datetime | None = None
    """When the first round begins, as 2024-01-31 or 2024-01-31 06:00; by default, at the first reading."""
    horizon: Annotated[Seconds, Field(gt=0)] | None = None
    """How much of the log a round is scored on; by default, one period."""

    def plan(self, dealt: Dealt, seed: int, notes: list[str]) -> Plan:
        examples, period, last_round = dealt.examples, dealt.sites.period, dealt.sites.rounds
        start = float(np.fmin.reduce(examples.taken[dealt.owners >= 0], initial=np.inf))
        if self.start:
            start = self.start.replace(tzinfo=self.start.tzinfo or UTC).timestamp()
        # Rounded, so that the error of a float never moves a reading across the border of a round.
        taken, known = (np.round(times - start, 6) for times in (examples.taken, examples.known))
        usable = (examples.y >= 0) & (dealt.owners >= 0) & (taken >= 0)
        test = np.flatnonzero(usable)
        test = test[np.argsort(taken[test], kind="stable")]
        times = taken[test]
        if not len(times) or times[0] == times[-1]:
            cause = "The log has too few times to replay. Write an earlier `start`, or `random`."
            raise InputError(cause, key="data.split")

        # Something must be left to score on: the last period with rows, or else the last fifth of the log.
        cut = times[-1] // period * period
        if not (known[test] < cut).any():
            cut = max(times[int(0.8 * len(times))], times[np.searchsorted(times, times[0], "right")])
        ends = np.minimum(np.arange(1, last_round + 1) * period, cut)
        first = np.searchsorted(times, ends)
        opens = np.maximum(ends, times[first] // period * period)
        stop = np.searchsorted(times, opens + (self.horizon or period))
        windows = np.column_stack([first, np.maximum(stop, first + 1)])

        rows, nodes = dealt.pairs(usable & (known < ends[-1]))
        order = np.argsort(taken[rows], kind="stable")
        rows, nodes = rows[order], nodes[order]
        rounds = 1 + (known[rows] // period).astype(np.int64)
        kept = evenly_within(nodes * (last_round + 1) + rounds, dealt.limit)

        fact = (
            f"The rounds replay the log from {_moment(start, 0)} to {_moment(start, ends[-1])}; its last "
            f"usable row is of {_moment(start, times[-1])}."
        )
        notes.append(Note("replayed", fact))
        end = int(np.argmax(ends >= cut)) + 1 if cut < last_round * period else last_round
        if cut < last_round * period:
            last = counted(len(times) - first[-1], "row")
            fact = f"No node learns from the log's last {last}: they score round {end}."
            notes.append(Note("last-rows", fact))
        outages = _outages(known[test], dealt.owners[test], period, end)
        test, replay = test[: windows[:, 1].max()], (taken, np.where(known < ends[-1], known, np.inf))
        return Plan(rows[kept], nodes[kept], rounds[kept], test, windows, end, outages, replay)


def _outages(times: Floats, nodes: Ints, period: float, end: int) -> frozenset[int]:
    """The rounds that lie wholly in a gap. Rounds that are just shorter than the nodes' interval are none."""
    order = np.lexsort((times, nodes))
    intervals = np.diff(times[order])[np.diff(nodes[order]) == 0]
    if not (intervals > 0).any():
        return frozenset()
    moments = np.unique(times)
    gaps = np.flatnonzero(np.diff(moments) > _OUTAGE * np.median(intervals[intervals > 0]))
    rounds = np.minimum(1 + moments // period, end + 1).astype(np.int64)
    return frozenset(round_ for gap in gaps for round_ in range(rounds[gap] + 1, rounds[gap + 1]))


def _moment(start: float, elapsed: float) -> str:
    seconds = start + elapsed
    if max(abs(start), abs(seconds)) < 1e8 or start == 0 or abs(seconds) > 1e11:
        return f"{seconds:,.0f} s"
    return str(np.datetime64(int(seconds), "s")).replace("T", " ")
