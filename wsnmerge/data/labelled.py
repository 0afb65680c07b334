"""A feed whose nodes learn from some of the readings that they take."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from wsnmerge.data.faulty import Faulty
from wsnmerge.data.labels import Labelling, Labels
from wsnmerge.data.recording import MAX_READINGS
from wsnmerge.data.source import AlteredFeed, Coverage, Feed, Rhythm, Sites
from wsnmerge.errors import InputError
from wsnmerge.rows import Rows


class Labelled(AlteredFeed):
    def __init__(
        self, feed: Feed, labels: Labels, sites: Sites, seed: int, faulty: Faulty | None = None
    ) -> None:
        # A table, which has a coverage, is in memory already.
        if feed.coverage is None and (count := (feed.total or 0) // sites.rounds) > MAX_READINGS:
            raise InputError(
                f"A round would hold {count:,} readings. With alarms, labels or faults, the limit is "
                f"{MAX_READINGS:,}. Write fewer readings a round, and more rounds of a shorter `period`.",
                key="data.readings_per_round",
            )
        super().__init__(feed)
        self.recording, self.faulty = feed.recording, faulty
        self.labelling = Labelling(labels, feed.recording, sites.names, seed)
        if faulty:
            self.labelling.learnt = faulty.learnt
        if labels == Labels():
            return
        late = int(labels.delay // sites.period)
        always = Coverage(range(1, sites.rounds + 1), frozenset(), np.full(len(sites.names), sites.rounds))
        own = feed.coverage or always
        first = next((r for r in own.span[late:] if len(self.labelling.due(r))), None)
        if first is None:
            advice = "Write a larger `share`, a shorter `delay` or more `rounds`."
            raise InputError(f"No label comes while the readings last. {advice}", key="data.labels")
        last_rows = np.where(self.labelling.at_nodes & (own.last_rows > 0), own.last_rows + late + 1, 0)
        self.coverage = replace(own, span=range(first, own.span.stop), last_rows=last_rows)

    def readings(self, node: int, round_: int) -> Rows:
        due = self.labelling.due(round_)
        return due.rows[due.of(node)]

    @cached_property
    def most_readings(self) -> int:
        most = self.inner.most_readings
        if self.inner.coverage is None:
            return most
        # In a log, late labels can come in a heap. A liar's repeats keep their reading's serial number.
        for round_ in range(1, self.recording.rounds + 1):
            due = self.labelling.due(round_)
            apart = (np.diff(due.serial, prepend=-1) != 0) | (np.diff(due.node, prepend=-1) != 0)
            most = max(most, int(np.bincount(due.node[apart]).max(initial=0)))
        return most

    def rhythm(self) -> Rhythm | None:
        if (rhythm := self.inner.rhythm()) is None:
            return None
        delay, period = self.labelling.labels.delay, self.recording.period
        learnt = {round_ + math.ceil(delay / period) for round_ in rhythm.drifts}
        return replace(rhythm, drifts=sorted({*rhythm.drifts, *learnt}), label_delay=delay)
