"""A feed whose nodes learn from some of the readings that they take."""

import math
from dataclasses import replace

import numpy as np

from wsnmerge.data.labels import Labelling, Labels
from wsnmerge.data.source import Coverage, Feed, Rhythm, Sites
from wsnmerge.errors import InputError
from wsnmerge.rows import Rows


class Labelled(Feed):
    def __init__(self, feed: Feed, labels: Labels, sites: Sites, seed: int) -> None:
        self._feed, self.recording = feed, feed.recording
        self.schema, self.split, self.notes = feed.schema, feed.split, list(feed.notes)
        self.labelling = Labelling(labels, feed.recording, sites.names, seed)
        self.total = feed.total
        self.coverage = feed.coverage
        if labels == Labels():
            return
        late = int(labels.delay // sites.period)
        own = feed.coverage or Coverage(
            range(1, sites.rounds + 1), frozenset(), np.full(len(sites.names), sites.rounds)
        )
        first = next((r for r in own.span[late:] if len(self.labelling.due(r))), None)
        if first is None:
            raise InputError(
                "No label comes while the readings last. Write a "
                "larger `share`, a shorter `delay` or more `rounds`.",
                key="data.labels",
            )
        last_rows = np.where(self.labelling.at_nodes & (own.last_rows > 0), own.last_rows + late + 1, 0)
        self.coverage = Coverage(range(first, own.span.stop), own.outages, last_rows)

    def readings(self, node: int, round_: int) -> Rows:
        due = self.labelling.due(round_)
        return due.rows[due.of(node)]

    def test(self, round_: int) -> Rows:
        return self._feed.test(round_)

    def sensing(self, node: int) -> float:
        return self._feed.sensing(node)

    def rhythm(self) -> Rhythm | None:
        if (rhythm := self._feed.rhythm()) is None:
            return None
        delay, period = self.labelling.labels.delay, self.recording.period
        learnt = {round_ + math.ceil(delay / period) for round_ in rhythm.drifts}
        return replace(rhythm, drifts=sorted({*rhythm.drifts, *learnt}), label_delay=delay)
