"""The faults of one world: which nodes have them, and what those nodes read, learn from and send."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.data.faults import Fault, Sensing
from wsnmerge.data.labels import chosen
from wsnmerge.data.recording import AlteredRecording, Taken
from wsnmerge.data.source import AlteredFeed, Feed, Rhythm, Sites
from wsnmerge.errors import InputError
from wsnmerge.notes import no_effect
from wsnmerge.rows import Rows
from wsnmerge.seeds import random_stream


class Faulty(AlteredFeed):
    """Only the recording is altered, so nodes must learn from that. Test rows and events stay true."""

    def __init__(self, sound: Feed, faults: Sequence[Fault], sites: Sites, seed: int) -> None:
        super().__init__(sound)
        self.faults = faults
        self.struck: dict[int, list[int]] = {}
        """For each faulty node, the places of its faults in `faults`."""
        for place, fault in enumerate(faults):
            try:
                fault.check(self.schema)
                nodes = self._nodes(fault, sites.names, random_stream(seed, "faulty nodes", place))
            except InputError as error:
                error.key = f"data.faults.{place}.{error.key or 'kind'}"
                raise
            if fault.round > sites.rounds:
                self.notes.append(no_effect(f"data.faults.{place}", "it begins after the last round"))
            elif fault.share and not nodes:
                self.notes.append(no_effect(f"data.faults.{place}", "its share rounds to no node"))
            for node in nodes:
                self.struck.setdefault(node, []).append(place)
        self.tampers = any(type(fault).send is not Fault.send for fault in faults)
        self.recording = _Misread(self, seed)

    def _nodes(self, fault: Fault, names: tuple[str, ...], rng: np.random.Generator) -> list[int]:
        if fault.share is None:
            return np.flatnonzero(chosen(fault.nodes or (), names, "nodes")).tolist()
        # One order for all shares, so that a larger share adds nodes to those of a smaller one.
        order = rng.permutation(len(names)).tolist()
        able = [n for n in order if self.sensing(n) and (not self.coverage or self.coverage.last_rows[n])]
        return able[: int(fault.share * len(able) + 0.5)]

    def at(self, node: int, round_: int) -> Iterator[tuple[int, Fault]]:
        """A node's faults in a round, with their places."""
        for place in self.struck.get(node, ()):
            if self.faults[place].round <= round_:
                yield place, self.faults[place]

    def learnt(self, due: Taken, round_: int) -> Taken:
        """What nodes learn from in place of the readings whose labels come in a round."""
        parts = [due[~np.isin(due.node, list(self.struck))]]
        for node in self.struck:
            if not (own := due[due.of(node)]):
                continue
            rows = Rows(own.x.copy(), own.y.copy())
            for _, fault in self.at(node, round_):
                rows = fault.learn(rows, self.schema)
            # Rows that a fault has added or left out take their times from the true ones, in order.
            parts.append(replace(own[np.arange(len(rows)) * len(own) // len(rows)], x=rows.x, y=rows.y))
        return Taken.join(parts)

    def sent(self, node: int, round_: int, payload: bytes) -> bytes:
        for _, fault in self.at(node, round_):
            payload = fault.send(payload, self.schema)
        return payload

    def rhythm(self) -> Rhythm | None:
        if (rhythm := self.inner.rhythm()) is None or not all(fault.steady for fault in self.faults):
            return None
        return replace(rhythm, drifts=sorted({*rhythm.drifts, *(fault.round for fault in self.faults)}))


class _Misread(AlteredRecording):
    def __init__(self, feed: Faulty, seed: int) -> None:
        super().__init__(feed.inner.recording)
        self._feed, self._seed = feed, seed
        self._last = cache(self._last_sound)

    def _taken(self, round_: int) -> Taken:
        taken, schema = self.inner.taken(round_), self._feed.schema
        x = taken.x.copy()
        for node in self._feed.struck:
            own = taken.of(node)
            for place, fault in self._feed.at(node, round_) if own.stop > own.start else ():
                elapsed = taken.at[own] - (fault.round - 1) * self.period
                rng = random_stream(self._seed, "faults", place, node, round_)
                x[own] = fault.sense(x[own], Sensing(schema, elapsed, self._last(node, fault.round), rng))
        return replace(taken, x=x)

    def _last_sound(self, node: int, first: int) -> Floats:
        """Each attribute's last value before the round `first`, or else its first from then on."""
        last = np.array([attribute.typical for attribute in self._feed.schema.attributes])
        for round_ in chain(range(first - 1, 0, -1), range(first, self.rounds + 1)):
            taken = self.inner.taken(round_)
            if len(x := taken.x[taken.of(node)][:: -1 if round_ < first else 1]):
                nearest = x[np.isnan(x).argmin(axis=0), np.arange(len(last))]
                return np.where(np.isnan(nearest), last, nearest)
        return last
