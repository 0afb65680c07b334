"""`sample`: as many of a subtree's rows as fit a message."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import DecodeError
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import merge_impacts
from wsnmerge.strategies.base import Deployment, Exchange, Work
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.history import Memory
from wsnmerge.strategies.learning_base import Learned, LearningStrategy
from wsnmerge.strategies.rows.readings import ReadingsExchange
from wsnmerge.units import Bytes

_LARGEST_URN = 10**8
"""NumPy draws from fewer than 10⁹ readings, and a faulty node may claim more."""
_STEPS = 8
"""For each doubling of a count of readings, which takes one byte."""


class Sample(LearningStrategy, kind="sample"):
    """Each node sends a sample of its subtree's rows, at one byte an attribute. The sink trains on them."""

    budget: Bytes = 232
    """The most payload in a message."""
    by: Literal["uniform", "class"] = "uniform"
    """`class` gives each class seen the same room, and the sink corrects for their true shares."""

    def deploy(self, deployment: Deployment) -> Exchange:
        return _SampleExchange(self, deployment)


class _Drawn(NamedTuple):
    rows: Rows
    population: Ints
    """For each stratum, the number of readings that the rows were drawn from."""


def _fair_shares(available: Ints, room: int) -> Ints:
    """Equal room for each stratum; what a small one leaves goes to the others."""
    shares = np.zeros_like(available)
    for waiting, stratum in enumerate(np.argsort(available, kind="stable")):
        shares[stratum] = min(available[stratum], (room - shares.sum()) // (len(available) - waiting))
    return shares


class _SampleExchange(ReadingsExchange):
    combines = True

    def __init__(self, settings: Sample, deployment: Deployment) -> None:
        super().__init__(settings, deployment, width=1)
        self.by_class = settings.by == "class"
        self._strata = len(self.schema.classes) if self.by_class else 1
        self._room = (settings.budget - self._strata) // self.code.row_bytes
        self.require_budget(settings.budget, self._strata * (1 + self.code.row_bytes))
        self._populations: Memory[Floats] = Memory(settings.history, merge_impacts)

    def chosen(self, count: int, work: Work) -> Ints:
        kept = min(count, self._room)
        return np.arange(kept) * count // max(kept, 1)

    def _stratum(self, rows: Rows) -> Ints:
        return np.minimum(rows.y, self._strata - 1)

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> _Drawn:
        return _Drawn(rows, np.bincount(self._stratum(rows), minlength=self._strata))

    def part_in(self, payload: bytes) -> _Drawn:
        population = read_counts(payload, self._strata)
        return _Drawn(self.code.decode(payload[self._strata :]), population)

    def _draw(self, parts: Sequence[_Drawn]) -> _Drawn:
        """Each part gives rows in proportion to the readings that it stands for."""
        rows = Rows.join([part.rows for part in parts])
        owner = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
        stratum = self._stratum(rows)
        populations = np.array([part.population for part in parts])
        chosen = []
        for index, room in enumerate(_fair_shares(np.bincount(stratum, minlength=self._strata), self._room)):
            unit = 1 + populations[:, index].sum() // _LARGEST_URN
            sizes = np.ceil(populations[:, index] / unit).astype(np.int64)
            quotas = self.random.multivariate_hypergeometric(sizes, min(room, sizes.sum()))
            for part, quota in enumerate(quotas):
                chosen.append(
                    self.random.permutation(np.flatnonzero((owner == part) & (stratum == index)))[:quota]
                )
        return _Drawn(rows[np.concatenate(chosen)], populations.sum(axis=0))

    def compose(self, node: int, own: _Drawn | None, received: Sequence[bytes], work: Work) -> bytes | None:
        parts = ([own] if own else []) + [self.part_in(payload) for payload in received]
        if not parts:
            return None
        drawn = self._draw(parts)
        work.operations += sum(len(part.rows) for part in parts) + drawn.rows.x.size * (1 + len(received))
        work.hold(sum(len(part.rows) for part in parts) * self.code.row_bytes)
        return write_sum([part.population for part in parts], self.random) + self.code.encode(drawn.rows)

    def absorb(self, received: Sequence[bytes]) -> None:
        parts = [self.part_in(payload) for payload in received]
        rows = self.retrain(Rows.join([part.rows for part in parts]) if parts else None)
        newest = np.sum([part.population for part in parts], axis=0, dtype=float) if parts else None
        population = self._populations.update(newest)
        by_class = self._strata > 1 and self.learner.class_weight != "balanced"  # Or shares are to be equal.
        if rows and (learned := self.learned) and learned.evidence and population is not None and by_class:
            correction = population / np.maximum(np.bincount(rows.y, minlength=self._strata), 1)

            def corrected(x: Floats) -> Floats:
                shares: Floats = learned.predict(x) * correction
                return np.asarray(shares / shares.sum(axis=1, keepdims=True))

            evidence = Evidence(rows, learned.evidence.totals * correction)
            self.learned = Learned(corrected, learned.saved, evidence)
            self.class_factors = correction.tolist()


def write_sum(parts: Sequence[Ints], random: np.random.Generator) -> bytes:
    exact = _STEPS * np.log2(1 + np.sum(parts, axis=0))
    largest = _STEPS * np.log2(1 + np.max(parts, axis=0))
    steps = np.rint(exact)
    # Deep in a chain, a node adds less than a step, which rounding would lose or inflate at every hop.
    slight = (exact > largest) & (exact < largest + 1) & (largest > 4 * _STEPS)
    steps[slight] = np.floor(exact[slight] + random.random(slight.sum()))
    return bytes(steps.clip(0, 255).astype(np.uint8).tobytes())


def read_counts(payload: bytes, strata: int) -> Ints:
    if len(payload) < strata:
        raise DecodeError("The message ends too early.")
    return np.asarray(np.rint(2 ** (np.frombuffer(payload[:strata], np.uint8) / _STEPS) - 1), np.int64)
