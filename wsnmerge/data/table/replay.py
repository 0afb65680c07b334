"""A log's rows at their own times."""

import numpy as np

from wsnmerge.data.recording import Events, Recording, Taken, runs_of
from wsnmerge.data.table.arrays import rank_within
from wsnmerge.data.table.schema import Coder
from wsnmerge.data.table.splits import Dealt, Plan, evenly_within


class Replay(Recording):
    """It holds the log's last period too, which nodes sense but never learn from."""

    def __init__(self, dealt: Dealt, plan: Plan, coder: Coder) -> None:
        sites, examples = dealt.sites, dealt.examples
        super().__init__(len(sites.names), sites.rounds, sites.period)
        assert plan.times
        taken, known = plan.times
        usable = (examples.y >= 0) & (taken >= 0)
        self._length = (taken[usable & (dealt.owners >= 0)].max() // self.period + 1) * self.period
        self._outages = np.array(sorted(plan.outages))

        rows, node = dealt.pairs(usable & (taken < self.rounds * self.period))
        order = np.lexsort((taken[rows], node))
        rows, node = rows[order], node[order]
        event, self._events = runs_of(examples.y[rows] == examples.positive, node, taken[rows])
        rounds = 1 + (taken[rows] // self.period).astype(np.int64)
        kept = evenly_within(node * (self.rounds + 1) + rounds, dealt.limit)
        rows, node, rounds, event = rows[kept], node[kept], rounds[kept], event[kept]

        coded = coder.rows(rows)
        known = np.where(coded.y >= 0, known[rows], np.inf)
        self.longest_wait = float(np.max(known - taken[rows], where=np.isfinite(known), initial=0))
        order = np.argsort(rounds, kind="stable")
        self._all = Taken(node, rank_within(node)[0], taken[rows], coded.x, coded.y, known, event)[order]
        self._rounds = rounds[order]
        self._all.x.flags.writeable = False

    def _taken(self, round_: int) -> Taken:
        return self._all[slice(*np.searchsorted(self._rounds, (round_, round_ + 1)))]

    @property
    def events(self) -> Events:
        return self._events

    @property
    def readings_per_second(self) -> float:
        return len(self._all) / self.watched(self.rounds)

    def watched(self, rounds: int) -> float:
        idle = (self._outages <= rounds).sum() + self._rounds[0] - 1
        return float(max(min(rounds * self.period, self._length) - idle * self.period, 0))
