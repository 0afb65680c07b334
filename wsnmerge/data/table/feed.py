"""A table as a source of readings: round by round, and for a log also at its own times."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from wsnmerge.data.recording import NO_EVENT, Events, Recording, Sites, Spaced, Taken
from wsnmerge.data.series import usual_steps
from wsnmerge.data.source import Dataset, Feed, Foretold
from wsnmerge.data.table.examples import Examples, rank_within
from wsnmerge.data.table.plans import ByTime, Deal, Dealt, Plan, Split, evenly_within, in_turn
from wsnmerge.errors import InputError
from wsnmerge.notes import Note, no_effect
from wsnmerge.rows import UNKNOWN_CLASS, Rows, Schema
from wsnmerge.seeds import random_stream
from wsnmerge.tables.names import some
from wsnmerge.units import counted, duration

_MISLEADING_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class TableDataset(Dataset):
    examples: Examples
    split: Split | None
    """None where the test rows have a file of their own."""
    deal: Deal
    limit: int | None
    notes: tuple[str, ...]
    ahead: float | None
    """How far ahead the label lies."""
    lead: tuple[float, float] | None = None
    warm_up: float = 0.0

    def watched(self, lead: tuple[float, float] | None, warm_up: float) -> "TableDataset":
        """The same under `alarms`. Alarms on a label that lies ahead are warnings, even without a `lead`."""
        notes = [note for note in self.notes if Note.of(note).code != "none-ahead"]
        if self.ahead and lead:
            notes.append(no_effect("data.label.ahead", "`alarms.lead` says how far to look"))
        elif self.ahead:
            lead = (self.ahead / 2, 2 * self.ahead)
            fact = "The label lies ahead, so alarms are warnings: in time from {1} to {0} before an event."
            notes.append(Note("lead", fact.format(*map(duration, lead)), "`alarms.lead` decides this."))
        return replace(self, lead=lead, warm_up=warm_up, notes=tuple(notes))

    def feed(self, sites: Sites, seed: int) -> Feed:
        examples, notes = self.examples, list(self.notes)
        dealt = Dealt(examples, *self.deal.readers(examples, sites, seed, notes), sites, self.limit)
        plan = self.split.plan(dealt, seed, notes) if self.split else in_turn(dealt, examples.in_test_file)
        if plan.times and (self.lead or examples.spells.when):
            sensed = (examples.holds >= 0) & (dealt.owners >= 0) & (plan.times[0] >= 0)
            examples = examples.surveyed(sensed & (plan.times[0] < max(self.warm_up, sites.period)))
            dealt = replace(dealt, examples=examples)
            if self.lead and self.split:
                if examples.nodes is None and len(sites.names) > 1:
                    advice = "A warning needs each node's own log. Name `data.node`, or lay out one node."
                    raise InputError(advice, key="alarms.lead")
                dealt = replace(dealt, examples=examples.forewarned(self.lead, sensed))
                # A long event leaves rounds without labels, but is no gap in the log.
                plan = replace(self.split.plan(dealt, seed, []), outages=plan.outages)
        if not len(plan.rows):
            advice = "Write more `rounds` or a longer `period`, or another `data.split`."
            raise InputError(f"No row reaches a node. {advice}", key="data")
        if not len(plan.test):
            raise InputError("No usable row is left for testing. Hold out a larger share.", key="data.split")
        if isinstance(self.split, ByTime):
            whole = self.split.plan(replace(dealt, limit=None), seed, []) if self.limit else plan
            notes += _of_replay(examples, plan, len(whole.rows))
        return TableFeed(dealt, plan, self.split.kind if self.split else "test file", notes)

    def size(self) -> int:
        return int((self.examples.y >= 0).sum())

    def sample(self, count: int, seed: int) -> tuple[Schema, Rows]:
        if count > len(usable := np.flatnonzero(self.examples.y >= 0)):
            raise InputError(f"{count:,} rows are needed, and the table has {len(usable):,}.", key="data")
        schema, rows, _ = self.examples.coded(usable, [])
        return schema, rows[random_stream(seed, "sample").permutation(usable)[:count]]


class TableFeed(Feed):
    def __init__(self, dealt: Dealt, plan: Plan, split: str, notes: list[str]) -> None:
        sites, self.split, self.notes = dealt.sites, split, notes
        self.schema, coded, now = dealt.examples.coded(plan.rows, notes)
        self._origin = dealt, plan, coded
        self._stride = sites.rounds + 1
        slots = plan.nodes * self._stride + plan.rounds
        order = np.argsort(slots, kind="stable")
        self._slots, self._dealt = slots[order], coded[plan.rows[order]]
        self.total, self.coverage = len(plan.rows), plan.coverage(dealt)
        if plan.times and dealt.examples.clock:
            start = round(np.nanmin(dealt.examples.taken - plan.times[0]), 3)
            self.began = datetime.fromtimestamp(start, dealt.examples.clock) if abs(start) < 9e9 else None
        self._test, self._windows = coded[plan.test], plan.windows
        self._now = None if now is None else now[plan.test]
        # Every strategy is handed views of the same arrays.
        for array in (self._dealt.x, self._dealt.y, self._test.x, self._test.y):
            array.flags.writeable = False
        notes += _gaps(plan, sites)
        if not (self.schema.warning or dealt.examples.spells.when):
            notes += _of_labels(self.schema, self._dealt, self._test)
        if holes := int(np.isnan(self._dealt.x).any(axis=1).sum()):
            fact = (
                f"Of the {counted(len(self._dealt), 'row')} that nodes read, {holes:,} lack a value. Models "
                "that need one fill in the attribute's typical value."
            )
            notes.append(Note("gaps", fact))

    @cached_property
    def recording(self) -> Recording:  # type: ignore[override]
        dealt, plan, coded = self._origin
        if plan.times:
            return Replay(dealt, plan, coded)
        spaced = Spaced(self.readings, len(plan.rows), self.schema.positive, dealt.sites)
        spaced.timed = False
        return spaced

    def readings(self, node: int, round_: int) -> Rows:
        slot = node * self._stride + round_
        start, stop = np.searchsorted(self._slots, [slot, slot + 1]) if round_ < self._stride else (0, 0)
        return self._dealt[start:stop]

    def test(self, round_: int) -> Rows:
        rows, window = self._test, slice(None)
        if self._windows is not None:
            window = slice(*self._windows[min(round_, len(self._windows)) - 1])
            rows = rows[window]
        return rows if self._now is None else Foretold(rows.x, rows.y, self._now[window])


def _of_replay(examples: Examples, plan: Plan, logged: int) -> list[str]:
    notes: list[str] = []
    if (kept := len(plan.rows)) != logged:
        fact = (
            f"`readings_per_round` leaves out {1 - kept / logged:.1%} of the log: nodes take {kept:,} of its "
            f"{logged:,} readings. Bytes, energy and false alarms are therefore lower, and life is longer, "
            "than at the log's real rate."
        )
        notes.append(Note("thinned", fact, "Write `all` before you rely on them."))
    if examples.unset and np.ptp(plan.rounds):
        names = some([examples.sensors[at].name for at in sorted(examples.unset)])
        fact = f"The ranges of {names} come from the rows of all rounds, so early rounds know something"
        notes.append(Note("foreseen-ranges", f"{fact} of later ones.", "Write `ranges` to prevent this."))
    return notes


def _gaps(plan: Plan, sites: Sites) -> list[str]:
    notes: list[str] = []
    if idle := [sites.names[node] for node in np.setdiff1d(np.arange(len(sites.names)), plan.nodes)]:
        notes.append(Note("only-relay", f"Nodes without usable rows, which only relay: {some(idle)}."))
    busy = np.unique(plan.rounds)
    if busy[-1] < sites.rounds:
        fact = f"The rows end in round {busy[-1]} of {sites.rounds}. Later rounds bring nothing new."
        notes.append(Note("rows-end", fact))
    if 2 * len(busy) <= busy[-1] > 2:
        fact = f"Only {len(busy)} of the first {busy[-1]} rounds bring any rows."
        advice = "Write a longer `period` or fewer `rounds`, or a `start` for the split if the log begins"
        notes.append(Note("idle-rounds", fact, f"{advice} with stray times."))
    return notes


def _of_labels(schema: Schema, dealt: Rows, test: Rows) -> list[str]:
    shares = np.bincount(dealt.y, minlength=len(schema.classes)) / len(dealt)
    common, positive, cause, advice = schema.classes[shares.argmax()], schema.positive, "", ""
    measure = "balanced accuracy, or set `positive`" if positive is None else "recall and precision"
    if shares.max() == 1:
        cause = f"all rows that nodes read are '{common}'."
        advice = "Check the label's column and bins. An empty cell is no class."
    elif shares.max() >= _MISLEADING_SHARE:
        cause = f"the other classes are so rare that always answering '{common}' scores {shares.max():.1%}."
    elif positive is not None and shares[positive] < 0.05:
        cause = f"'{schema.classes[positive]}' is rare, at {shares[positive]:.1%} of the rows."
    fact = f"Accuracy misleads here: {cause}" + ("" if advice else f" Judge by {measure}.")
    notes: list[str] = [Note("accuracy-misleads", fact, advice)] if cause else []
    if unknown := int((test.y == UNKNOWN_CLASS).sum()):
        fact = f"A class that no node reads is in {counted(unknown, 'test row')}, which count as wrong."
        notes.append(Note("unread-class", fact))
    return notes


class Replay(Recording):
    """It holds the log's last period too, which nodes sense but never learn from."""

    def __init__(self, dealt: Dealt, plan: Plan, coded: Rows) -> None:
        sites, examples = dealt.sites, dealt.examples
        super().__init__(sites)
        assert plan.times
        taken, known = plan.times
        self._outages = np.array(sorted(plan.outages))

        rows, node = dealt.pairs(examples.is_read & (taken >= 0))
        order = np.lexsort((taken[rows], node))
        rows, node = rows[order], node[order]
        self._length = taken[rows].max() + float(np.median(usual_steps(node, taken[rows])))
        # Of the whole log: an event just after the run makes a warning true.
        event, events = examples.spells.find(examples.holds[rows], node, at := taken[rows])
        if examples.warning:
            first, stop = events.starting(node, at, at + examples.warning.lead[1])
            coming = (event == NO_EVENT) & (stop > first)
            event[coming] = events.by_node[first[coming]]
        in_run = events.start < self.rounds * self.period
        origin = round(float(examples.taken[rows[0]] - at[0]), 3)
        dated = origin if 1e8 < origin < 9e9 else None
        self.events = Events(events.start[in_run], events.end[in_run], events.node[in_run], dated)
        rounds = 1 + (taken[rows] // self.period).astype(np.int64)
        is_own = examples.nodes is not None or self.nodes == 1
        self.is_whole = is_own and not dealt.limit and len(rows) == (examples.holds >= 0).sum()
        kept = rounds <= self.rounds
        kept[kept] = evenly_within((node * (self.rounds + 1) + rounds)[kept], dealt.limit)
        rows, node, rounds, event = rows[kept], node[kept], rounds[kept], event[kept]

        coded = coded[rows]
        known = np.where(coded.y >= 0, known[rows], np.inf)
        self.longest_wait = float(np.max(known - taken[rows], where=np.isfinite(known), initial=0))
        order = np.argsort(rounds, kind="stable")
        self._all = Taken(node, rank_within(node)[0], taken[rows], coded.x, coded.y, known, event)[order]
        self._rounds = rounds[order]
        self._all.x.flags.writeable = False
        self.readings_per_second = len(self._all) / self.watched(self.rounds)

    def _taken(self, round_: int) -> Taken:
        return self._all[slice(*np.searchsorted(self._rounds, (round_, round_ + 1)))]

    @cached_property
    def step(self) -> float:
        own = self._all.node.argsort(kind="stable")
        return float(np.median(usual_steps(self._all.node[own], self._all.at[own])))

    def watched(self, rounds: int) -> float:
        idle = (self._outages <= rounds).sum() + self._rounds[0] - 1
        return float(max(min(rounds * self.period, self._length) - idle * self.period, 0))
