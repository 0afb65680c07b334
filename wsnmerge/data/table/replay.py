"""A log's rows at their own times."""

from functools import cached_property

import numpy as np

from wsnmerge.data.recording import NO_EVENT, Events, Recording, Taken
from wsnmerge.data.series.events import usual_steps
from wsnmerge.data.table.arrays import rank_within
from wsnmerge.data.table.schema import Coder
from wsnmerge.data.table.splits import Dealt, Plan, evenly_within


class Replay(Recording):
    """It holds the log's last period too, which nodes sense but never learn from."""

    def __init__(self, dealt: Dealt, plan: Plan, coder: Coder) -> None:
        sites, examples = dealt.sites, dealt.examples
        super().__init__(sites)
        assert plan.times
        taken, known = plan.times
        read = examples.holds if examples.warning or examples.spells.when else examples.y
        self._outages = np.array(sorted(plan.outages))

        rows, node = dealt.pairs((read >= 0) & (taken >= 0))
        order = np.lexsort((taken[rows], node))
        rows, node = rows[order], node[order]
        self._length = taken[rows].max() + float(np.median(usual_steps(node, taken[rows])[node]))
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

        coded = coder.rows(rows)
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
        node = self._all.node[own]
        return float(np.median(usual_steps(node, self._all.at[own])[node]))

    def watched(self, rounds: int) -> float:
        idle = (self._outages <= rounds).sum() + self._rounds[0] - 1
        return float(max(min(rounds * self.period, self._length) - idle * self.period, 0))
