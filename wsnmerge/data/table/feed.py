"""A table as a source of readings."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wsnmerge.data.recording import Recording, Spaced
from wsnmerge.data.source import Dataset, Feed, Foretold, Sites
from wsnmerge.data.table.arrays import Examples
from wsnmerge.data.table.dealing import Deal, owners_by_name
from wsnmerge.data.table.replay import Replay
from wsnmerge.data.table.schema import Coder
from wsnmerge.data.table.splits import ByTime, Dealt, Plan, Split, in_turn
from wsnmerge.errors import InputError
from wsnmerge.rows import UNKNOWN_CLASS, Rows, Schema
from wsnmerge.seeds import random_stream
from wsnmerge.tables.names import some
from wsnmerge.units import counted

_MISLEADING_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class TableDataset(Dataset):
    examples: Examples
    split: Split | None
    """None where the test rows have a file of their own."""
    deal: Deal
    limit: int | None
    notes: tuple[str, ...]

    def feed(self, sites: Sites, seed: int) -> Feed:
        examples, notes = self.examples, list(self.notes)
        owners, second_owners = np.full((2, len(examples.y)), -1)
        if examples.nodes is None:
            own, count = ~examples.in_test_file, len(sites.names)
            owners[own] = self.deal.owners(examples.y[own], examples.labels, count, seed)
            second_owners[own] = self.deal.second_owners(owners[own], count, seed)
        else:
            owners[:] = owners_by_name(examples, examples.nodes, sites, notes)
        dealt = Dealt(examples, owners, second_owners, sites, self.limit)
        plan = self.split.plan(dealt, seed, notes) if self.split else in_turn(dealt, examples.in_test_file)
        if not len(plan.rows):
            raise InputError(
                "No row reaches a node. Write more `rounds` or a longer `period`, or another `data.split`.",
                key="data",
            )
        if not len(plan.test):
            raise InputError("No usable row is left for testing. Hold out a larger share.", key="data.split")
        if isinstance(self.split, ByTime):
            whole = self.split.plan(replace(dealt, limit=None), seed, []) if self.limit else plan
            notes += _thinned(len(plan.rows), len(whole.rows)) + _foreseen(examples, plan)
        return TableFeed(dealt, plan, self.split.kind if self.split else "test file", notes)

    def sample(self, count: int | None, seed: int) -> tuple[Schema, Rows]:
        usable = np.flatnonzero(self.examples.y >= 0)
        if count is not None and count > len(usable):
            raise InputError(f"{count:,} rows are needed, and the table has {len(usable):,}.", key="data")
        rows = random_stream(seed, "sample").permutation(usable)[:count]
        coder = Coder(self.examples, usable, [])
        return coder.schema, coder.rows(rows)


class TableFeed(Feed):
    def __init__(self, dealt: Dealt, plan: Plan, split: str, notes: list[str]) -> None:
        sites, coder = dealt.sites, Coder(dealt.examples, plan.rows, notes)
        self._origin = dealt, plan, coder
        self.schema, self.split, self.notes = coder.schema, split, notes
        self._stride = sites.rounds + 1
        slots = plan.nodes * self._stride + plan.rounds
        order = np.argsort(slots, kind="stable")
        self._slots, self._dealt = slots[order], coder.rows(plan.rows[order])
        self.total, self.coverage = len(plan.rows), plan.coverage(len(sites.names))
        self._test, self._windows = coder.rows(plan.test), plan.windows
        self._now = coder.classes_now(plan.test)
        # Every strategy is handed views of the same arrays.
        for array in (self._dealt.x, self._dealt.y, self._test.x, self._test.y):
            array.flags.writeable = False
        notes += _gaps(plan, sites) + _of_labels(self.schema, self._dealt, self._test)
        if holes := int(np.isnan(self._dealt.x).any(axis=1).sum()):
            notes.append(
                f"Of the {counted(len(self._dealt), 'row')} that nodes read, {holes:,} lack a value. "
                "Models that need one fill in the attribute's typical value."
            )

    @cached_property
    def recording(self) -> Recording:  # type: ignore[override]
        dealt, plan, coder = self._origin
        if plan.times:
            return Replay(dealt, plan, coder)
        sites = dealt.sites
        spaced = Spaced(self.readings, self.schema.positive, len(sites.names), sites.rounds, sites.period)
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


def _thinned(kept: int, logged: int) -> list[str]:
    if kept == logged:
        return []
    return [
        f"`readings_per_round` leaves out {1 - kept / logged:.1%} of the log: nodes take {kept:,} of its "
        f"{logged:,} readings. Bytes, energy and false alarms are therefore lower, and life is longer, than "
        "at the log's real rate. Write `all` before you rely on them."
    ]


def _foreseen(examples: Examples, plan: Plan) -> list[str]:
    open_ = [sensor.name for sensor in examples.sensors if sensor.range is None and not sensor.declared]
    if not open_ or plan.rounds.min() == plan.rounds.max():
        return []
    return [
        f"The ranges of {some(open_)} come from the rows of all rounds, so early rounds know something of "
        "later ones. Write `ranges` to prevent this."
    ]


def _gaps(plan: Plan, sites: Sites) -> list[str]:
    notes = []
    if idle := [sites.names[node] for node in np.setdiff1d(np.arange(len(sites.names)), plan.nodes)]:
        notes.append(f"Nodes without usable rows, which only relay: {some(idle)}.")
    busy = np.unique(plan.rounds)
    if busy[-1] < sites.rounds:
        notes.append(f"The rows end in round {busy[-1]} of {sites.rounds}. Later rounds bring nothing new.")
    if 2 * len(busy) <= busy[-1] > 2:
        notes.append(
            f"Only {len(busy)} of the first {busy[-1]} rounds bring any rows. Write a longer `period` or "
            "fewer `rounds`, or a `start` for the split if the log begins with stray times."
        )
    return notes


def _of_labels(schema: Schema, dealt: Rows, test: Rows) -> list[str]:
    notes = []
    shares = np.bincount(dealt.y, minlength=len(schema.classes)) / len(dealt)
    common = int(shares.argmax())
    if shares[common] == 1:
        notes.append(
            f"Accuracy misleads here: all rows that nodes read are '{schema.classes[common]}'. Check the "
            "label's column and bins. An empty cell is no class."
        )
    elif shares[common] >= _MISLEADING_SHARE:
        advice = (
            "recall and precision" if schema.positive is not None else "balanced accuracy, or set `positive`"
        )
        notes.append(
            f"Accuracy misleads here: the other classes are so rare that always answering "
            f"'{schema.classes[common]}' scores {shares[common]:.1%}. Judge by {advice}."
        )
    elif schema.positive is not None and shares[schema.positive] < 0.05:
        notes.append(
            f"Accuracy misleads here: '{schema.classes[schema.positive]}' is rare, at "
            f"{shares[schema.positive]:.1%} of the rows. Judge by recall and precision."
        )
    if unknown := int((test.y == UNKNOWN_CLASS).sum()):
        notes.append(
            f"A class that no node reads is in {counted(unknown, 'test row')}, which count as wrong."
        )
    return notes
