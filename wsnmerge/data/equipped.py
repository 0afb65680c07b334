"""A feed whose nodes do not all have every sensor."""

from dataclasses import replace

import numpy as np

from wsnmerge.arrays import Bools
from wsnmerge.data.labels import chosen
from wsnmerge.data.recording import AlteredRecording, Recording, Taken
from wsnmerge.data.source import AlteredFeed, Feed, Sensors, Sites
from wsnmerge.errors import require_known
from wsnmerge.notes import Note, no_effect
from wsnmerge.rows import Rows
from wsnmerge.seeds import random_stream
from wsnmerge.tables.names import some


class PartlySensed(AlteredFeed):
    """Test rows keep all their values, so that scores compare with those of a fully equipped network."""

    def __init__(self, feed: Feed, sensors: Sensors, sites: Sites, seed: int) -> None:
        super().__init__(feed)
        self._has = _by_gaps(feed, sites) if sensors == "gaps" else _as_written(feed, sensors, sites, seed)
        self._sensors = np.array([not each.derived for each in self.schema.attributes])
        self._has[:, ~self._sensors] = self._has[:, self._sensors].any(axis=1, keepdims=True)
        self.recording = _Masked(feed.recording, self._has)
        if self._has.all():
            self.notes.append(no_effect("data.sensed_by", "every node has every attribute"))
        if bare := [sites.names[node] for node in np.flatnonzero(~self._has.any(axis=1))]:
            fact = f"Nodes without any sensor, which only relay: {some(bare)}."
            self.notes.append(Note("only-relay", fact))

    def readings(self, node: int, round_: int) -> Rows:
        rows, has = self.inner.readings(node, round_), self._has[node]
        return Rows(np.where(has, rows.x, np.nan), rows.y) if has.any() else rows[:0]

    def sensing(self, node: int) -> float:
        return float(self._has[node, self._sensors].mean())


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


class _Masked(AlteredRecording):
    """The same events, as far as each node's sensors read them."""

    def __init__(self, whole: Recording, has: Bools) -> None:
        super().__init__(whole)
        self._has = has

    def _taken(self, round_: int) -> Taken:
        taken = self.inner.taken(round_)
        has = self._has[taken.node]
        return replace(taken, x=np.where(has, taken.x, np.nan))[np.asarray(has.any(axis=1))]
