"""A feed whose nodes do not all have every sensor."""

from dataclasses import replace

import numpy as np

from wsnmerge.arrays import Bools
from wsnmerge.data.recording import Events, Recording, Taken
from wsnmerge.data.source import Feed, Rhythm, Sensors, Sites
from wsnmerge.errors import InputError, suggest
from wsnmerge.rows import Rows
from wsnmerge.seeds import random_stream
from wsnmerge.tables.names import some


class PartlySensed(Feed):
    """Test rows keep all their values, so that scores compare with those of a fully equipped network."""

    def __init__(self, feed: Feed, sensors: Sensors, sites: Sites, seed: int) -> None:
        self._feed, self.notes = feed, list(feed.notes)
        self.schema, self.split, self.total, self.coverage = (
            feed.schema,
            feed.split,
            feed.total,
            feed.coverage,
        )
        self._has = _by_gaps(feed, sites) if sensors == "gaps" else _as_written(feed, sensors, sites, seed)
        self.recording = _Masked(feed.recording, self._has)
        if self._has.all():
            self.notes.append("`data.sensed_by` has no effect, since every node has every attribute.")
        if bare := [sites.names[node] for node in np.flatnonzero(~self._has.any(axis=1))]:
            self.notes.append(f"Nodes without any sensor, which only relay: {some(bare)}.")

    def readings(self, node: int, round_: int) -> Rows:
        rows, has = self._feed.readings(node, round_), self._has[node]
        return Rows(np.where(has, rows.x, np.nan), rows.y) if has.any() else rows[:0]

    def test(self, round_: int) -> Rows:
        return self._feed.test(round_)

    def sensing(self, node: int) -> float:
        return float(self._has[node].mean())

    def rhythm(self) -> Rhythm | None:
        return self._feed.rhythm()


def _by_gaps(feed: Feed, sites: Sites) -> Bools:
    has = np.zeros((len(sites.names), len(feed.schema.attributes)), bool)
    for node, own in enumerate(has):
        for round_ in range(1, sites.rounds + 1):
            own |= ~np.isnan(feed.readings(node, round_).x).all(axis=0)
            if own.all():
                break
    return has


def _as_written(feed: Feed, sensors: dict[str, float | tuple[str, ...]], sites: Sites, seed: int) -> Bools:
    attributes, nodes = [attribute.name for attribute in feed.schema.attributes], sites.names
    has = np.ones((len(nodes), len(attributes)), bool)
    ranks = random_stream(seed, "sensors").random(has.shape).argsort(axis=0).argsort(axis=0)
    for name, holders in sensors.items():
        if name not in attributes:
            raise InputError(
                f"There is no attribute '{name}'. {suggest(name, attributes)}", key="data.sensed_by"
            )
        column = attributes.index(name)
        if not isinstance(holders, tuple):
            has[:, column] = ranks[:, column] < max(round(holders * len(nodes)), 1)
        elif unknown := [node for node in holders if node not in nodes]:
            raise InputError(
                f"There is no node '{unknown[0]}'. {suggest(unknown[0], nodes)}", key="data.sensed_by"
            )
        else:
            has[:, column] = np.isin(nodes, holders)
    return has


class _Masked(Recording):
    """The same events, as far as each node's sensors read them."""

    def __init__(self, whole: Recording, has: Bools) -> None:
        super().__init__(whole.nodes, whole.rounds, whole.period)
        self._whole, self._has = whole, has
        self.timed, self.longest_wait = whole.timed, whole.longest_wait

    def _taken(self, round_: int) -> Taken:
        taken = self._whole.taken(round_)
        has = self._has[taken.node]
        return replace(taken, x=np.where(has, taken.x, np.nan))[np.asarray(has.any(axis=1))]

    @property
    def events(self) -> Events:
        return self._whole.events

    @property
    def readings_per_second(self) -> float:
        return self._whole.readings_per_second

    def watched(self, rounds: int) -> float:
        return self._whole.watched(rounds)
