"""The readings as nodes come to know them: by their own sensors, with their faults and their labels."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from wsnmerge.arrays import Bools
from wsnmerge.data.faults import Faulty
from wsnmerge.data.labels import Labelling, Labels, chosen
from wsnmerge.data.recording import MAX_READINGS, Sites, Taken
from wsnmerge.data.source import Coverage, Data, Feed, Rhythm, Sensors
from wsnmerge.errors import InputError, require_known
from wsnmerge.notes import Note, no_effect
from wsnmerge.rows import Rows
from wsnmerge.seeds import random_stream
from wsnmerge.tables.names import some


class Perceived(Feed):
    """Test rows and events stay true and whole, so that scores compare with those of a flawless network."""

    def __init__(self, source: Feed, data: Data, sites: Sites, seed: int, timed: bool) -> None:
        """It is `timed` if the simulation needs the time of each reading anyway."""
        self._source, self.schema, self.split = source, source.schema, source.split
        self.total, self.coverage, self.notes = source.total, source.coverage, list(source.notes)
        self.recording, self.began = source.recording, source.began
        self._sensors = np.array([not each.derived for each in self.schema.attributes])
        self._has = np.ones((len(sites.names), len(self._sensors)), bool)
        if data.sensed_by:
            self._equip(data.sensed_by, sites, seed)
        self._shares: list[float] = self._has[:, self._sensors].mean(axis=1).tolist()
        if data.faults:
            reads = np.logical_and(self._shares, self.coverage.last_rows if self.coverage else True)
            self.faulty = Faulty(data.faults, self.recording, self.schema, seed)
            self.faulty.strike(sites, reads, self.notes)
            self.recording = self.recording.altered(self.faulty.misread)
        if timed or data.labels or data.faults:
            self._label(data.labels or Labels(), sites, seed)

    def _equip(self, sensors: Sensors, sites: Sites, seed: int) -> None:
        has = self._has
        has &= _by_gaps(self._source, sites) if sensors == "gaps" else _as_written(self, sensors, sites, seed)
        has[:, ~self._sensors] = has[:, self._sensors].any(axis=1, keepdims=True)
        self.recording = self.recording.altered(self._masked)
        if has.all():
            self.notes.append(no_effect("data.sensed_by", "every node has every attribute"))
        if bare := [sites.names[node] for node in np.flatnonzero(~has.any(axis=1))]:
            fact = f"Nodes without any sensor, which only relay: {some(bare)}."
            self.notes.append(Note("only-relay", fact))

    def _masked(self, taken: Taken, round_: int) -> Taken:
        has = self._has[taken.node]
        return replace(taken, x=np.where(has, taken.x, np.nan))[np.asarray(has.any(axis=1))]

    def _label(self, labels: Labels, sites: Sites, seed: int) -> None:
        # A table, which has a coverage, is in memory already.
        if self.coverage is None and (count := (self.total or 0) // sites.rounds) > MAX_READINGS:
            raise InputError(
                f"A round would hold {count:,} readings. With alarms, labels or faults, the limit is "
                f"{MAX_READINGS:,}. Write fewer readings a round, and more rounds of a shorter `period`.",
                key="data.readings_per_round",
            )
        self.labelling = labelling = Labelling(labels, self.recording, sites.names, seed)
        if self.faulty:
            labelling.learnt = self.faulty.learnt
        if labels == Labels():
            return
        late = int(labels.delay // sites.period)
        always = Coverage(range(1, sites.rounds + 1), frozenset(), np.full(len(sites.names), sites.rounds))
        own = self.coverage or always
        first = next((r for r in own.span[late:] if len(labelling.due(r))), None)
        if first is None:
            advice = "Write a larger `share`, a shorter `delay` or more `rounds`."
            raise InputError(f"No label comes while the readings last. {advice}", key="data.labels")
        last_rows = np.where(labelling.at_nodes & (own.last_rows > 0), own.last_rows + late + 1, 0)
        self.coverage = replace(own, span=range(first, own.span.stop), last_rows=last_rows)

    def readings(self, node: int, round_: int) -> Rows:
        if self.labelling:
            due = self.labelling.due(round_)
            return due.rows[due.of(node)]
        rows, has = self._source.readings(node, round_), self._has[node]
        return Rows(np.where(has, rows.x, np.nan), rows.y) if has.any() else rows[:0]

    def test(self, round_: int) -> Rows:
        return self._source.test(round_)

    @cached_property
    def most_readings(self) -> int:
        most = self._source.most_readings
        if not (self.labelling and self._source.coverage):
            return most
        # In a log, late labels can come in a heap. A liar's repeats keep their reading's serial number.
        for due in map(self.labelling.due, range(1, self.recording.rounds + 1)):
            apart = np.diff(due.keys, prepend=-1) != 0
            most = max(most, int(np.bincount(due.node[apart]).max(initial=0)))
        return most

    def sensing(self, node: int) -> float:
        return self._shares[node]

    def rhythm(self) -> Rhythm | None:
        faults = self.faulty.faults if self.faulty else ()
        if (rhythm := self._source.rhythm()) is None or not all(fault.steady for fault in faults):
            return None
        delay = self.labelling.labels.delay if self.labelling else 0.0
        drifts = {*rhythm.drifts, *(fault.round for fault in faults)}
        learnt = {round_ + math.ceil(delay / self.recording.period) for round_ in drifts}
        return replace(rhythm, drifts=sorted(drifts | learnt), label_delay=delay)


def _by_gaps(feed: Feed, sites: Sites) -> Bools:
    has = np.zeros((len(sites.names), len(feed.schema.attributes)), bool)
    for node, own in enumerate(has):
        for round_ in range(1, sites.rounds + 1):
            own |= ~np.isnan(feed.readings(node, round_).x).all(axis=0)
            if own.all():
                break
    return has


def _as_written(feed: Feed, sensors: dict[str, float | tuple[str, ...]], sites: Sites, seed: int) -> Bools:
    attributes, nodes = [each.name for each in feed.schema.attributes if not each.derived], sites.names
    has = np.ones((len(nodes), len(feed.schema.attributes)), bool)
    ranks = random_stream(seed, "sensors").random(has.shape).argsort(axis=0).argsort(axis=0)
    for name, holders in sensors.items():
        require_known(name, attributes, "attribute", "data.sensed_by")
        column = attributes.index(name)
        if isinstance(holders, tuple):
            has[:, column] = chosen(holders, nodes, "data.sensed_by")
        else:
            has[:, column] = ranks[:, column] < max(round(holders * len(nodes)), 1)
    return has
