"""Which node reads which row in which round, and which rows are kept apart for testing."""

import zlib
from abc import abstractmethod
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.recording import Sites
from wsnmerge.data.source import Coverage
from wsnmerge.data.table.examples import Examples, rank_within
from wsnmerge.data.unlogged import Unlogged
from wsnmerge.errors import InputError
from wsnmerge.kinds import Kind
from wsnmerge.notes import Note
from wsnmerge.seeds import random_stream
from wsnmerge.tables.names import key, match, natural, some
from wsnmerge.units import Seconds, counted

Share = Annotated[float, Field(gt=0, lt=1)]
_OUTAGE = 2.5
"""A silence of all nodes is an outage from this many of their usual intervals on."""


class Deal(Kind, family="deal"):
    overlap: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of the rows that a second node, drawn at random, reads too."""

    @abstractmethod
    def owners(self, labels: Ints, names: tuple[str, ...], nodes: int, seed: int) -> Ints:
        """The node of each row. `labels` are indices into the classes' `names`, or -1."""

    def readers(self, examples: Examples, sites: Sites, seed: int, notes: list[str]) -> tuple[Ints, Ints]:
        """Each row's node, and another for some rows; -1 for none. A table's own nodes go before any deal."""
        first, second = np.full((2, len(examples.y)), -1)
        if examples.nodes is not None:
            return _owners_by_name(examples, examples.nodes, sites, notes), second
        own, nodes = ~examples.in_test_file, len(sites.names)
        first[own] = self.owners(examples.y[own], examples.labels, nodes, seed)
        chosen, step = random_stream(seed, "overlap").random((own.sum(), 2)).T
        others = (first[own] + 1 + (step * (nodes - 1)).astype(np.int64)) % nodes
        second[own] = np.where((chosen < self.overlap) & (nodes > 1), others, -1)
        return first, second


class AtRandom(Deal, kind="random"):
    """Equal shares, at random."""

    def owners(self, labels: Ints, names: tuple[str, ...], nodes: int, seed: int) -> Ints:
        return _shuffled_blocks(random_stream(seed, "deal"), len(labels), nodes) % nodes


class Stretches(Deal, kind="stretches"):
    """Equal stretches of the table: the first to the first node, and so on."""

    def owners(self, labels: Ints, names: tuple[str, ...], nodes: int, seed: int) -> Ints:
        return np.arange(len(labels)) * nodes // len(labels)


class Skew(Deal, kind="skew"):
    """Each class is spread over the nodes in shares of its own, drawn from a Dirichlet distribution."""

    alpha: Annotated[float, Field(ge=0.001, le=1e6)] = 0.5
    """Near 0, a class goes to one node; at 100, almost evenly to all."""

    def owners(self, labels: Ints, names: tuple[str, ...], nodes: int, seed: int) -> Ints:
        draws = random_stream(seed, "deal").random(len(labels))
        owners = _pick(np.ones(nodes), draws)
        for label, name in enumerate(names):
            # By name, so that a class that turns up later leaves the others' shares alone.
            rng = random_stream(seed, "skew", zlib.crc32(key(name).encode()))
            owners[labels == label] = _pick(rng.dirichlet(np.full(nodes, self.alpha)), draws[labels == label])
        return owners


class Shares(Deal, kind="shares"):
    """Unequal shares, at random."""

    shares: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (1.0, 2.0)
    """The nodes' relative shares, in order; a short list repeats."""

    def owners(self, labels: Ints, names: tuple[str, ...], nodes: int, seed: int) -> Ints:
        return _pick(np.resize(self.shares, nodes), random_stream(seed, "deal").random(len(labels)))


def _shuffled_blocks(rng: np.random.Generator, count: int, block: int) -> Ints:
    """Places from 0 up, shuffled within blocks: even shares, which later rows cannot change."""
    blocks = -(-count // block)
    places = np.argsort(rng.random((blocks, block)), axis=1) + block * np.arange(blocks)[:, None]
    return places.ravel()[:count]


def _pick(weights: np.ndarray, draws: np.ndarray) -> Ints:
    edges = np.cumsum(weights / weights.max())
    return np.asarray(np.searchsorted(edges[:-1], draws * edges[-1], side="right"))


def _owners_by_name(examples: Examples, names: tuple[str, ...], sites: Sites, notes: list[str]) -> Ints:
    """The layout's node for each row of a table whose nodes have `names`; -1 where there is none."""
    every = sites.places or sites.names
    places = np.array(match(names, every))
    if (places < 0).any() and not (sites.named and (places >= 0).any()):
        # A table that fits beside the sinks loses no node to them.
        every = sites.names if len(names) <= len(sites.names) else every
        order = sorted(range(len(names)), key=lambda index: natural(names[index]))
        places[order] = np.where(np.arange(len(names)) < len(every), np.arange(len(names)), -1)
        pairs = [f"{names[index]} at {every[places[index]]}" for index in order if places[index] >= 0]
        fact = f"The table's nodes take the layout's places in the order of their names: {some(pairs, 3)}."
        notes.append(Note("places-in-order", fact))
    numbers = {name: number for number, name in enumerate(sites.names)}
    nodes = np.array([*(numbers.get(name, -1) for name in every), -1])[places]
    for lost, why in ((places < 0, "that the layout lacks"), ((places >= 0) & (nodes < 0), "that are sinks")):
        if lost.any():
            rows = counted(np.append(lost, False)[examples.node_of].sum(), "row")
            listed = sorted((names[index] for index in np.flatnonzero(lost)), key=natural)
            notes.append(Note("dropped-rows", f"Dropped {rows} of nodes {why}: {some(listed)}."))
    return np.asarray(np.append(nodes, -1)[examples.node_of])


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

    def coverage(self, dealt: Dealt) -> Coverage:
        examples, last_rows, unlogged = dealt.examples, np.zeros(len(dealt.sites.names), np.int64), None
        np.maximum.at(last_rows, self.nodes, self.rounds)
        if self.times and examples.nodes is not None and dealt.limit is None:
            rows, nodes = dealt.pairs(examples.is_read & (self.times[0] >= 0))
            unlogged = Unlogged(nodes, self.times[0][rows], len(last_rows))
        span = range(int(self.rounds.min()), (self.end or int(self.rounds.max())) + 1)
        return Coverage(span, self.outages, last_rows, unlogged)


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
        places = _shuffled_blocks(random_stream(seed, "split"), count, min(count, 20))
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
