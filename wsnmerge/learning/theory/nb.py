"""NB*: naive Bayes on discretised attributes, with Cestnik's estimate of probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.learning.theory.bins import Bins
from wsnmerge.rows import Rows

PRIOR_ROWS = 2
"""How many rows the prior counts for in P(class | value)."""


@dataclass(frozen=True, eq=False)
class Bayes:
    bins: Bins
    counts: Ints
    """The rows of each class in each slot."""
    class_counts: Ints
    weights: Floats
    """What a row of each class counts for."""

    @staticmethod
    def fit(rows: Rows, values: Sequence[int], weights: Floats) -> "Bayes":
        bins = Bins.fit(rows.x, rows.y, values)
        counts = bins.count(bins.slots(rows.x), rows.y, len(weights))
        return Bayes(bins, counts, np.bincount(rows.y, minlength=len(weights)), weights)

    @cached_property
    def _prior(self) -> Floats:
        rows = self.class_counts * self.weights
        prior: Floats = (rows + 1) / (rows.sum() + len(rows))
        return prior

    @cached_property
    def _evidence(self) -> Floats:
        """log P(c | v) / P(c) for each slot. It is 0 in an empty slot, which skips missing values."""
        rows = self.counts * self.weights
        given_value = (rows + PRIOR_ROWS * self._prior) / (rows.sum(axis=1, keepdims=True) + PRIOR_ROWS)
        evidence: Floats = np.log(given_value / self._prior)
        return evidence

    def answer(self, x: Floats) -> tuple[Floats, Floats]:
        """The posterior of each class, and that of the class predicted."""
        score = np.tile(np.log(self._prior), (len(x), 1))
        for slots in self.bins.slots(x).T:
            score += self._evidence.take(slots, axis=0)
        shares = np.exp(score - score.max(axis=1, keepdims=True))
        total = shares.sum(axis=1)
        return shares / total[:, None], 1 / total

    @property
    def training_operations(self) -> float:
        return self.bins.operations(int(self.class_counts.sum())) + 4 * self.counts.size

    @property
    def query_operations(self) -> float:
        return (len(self.bins.telling) + 1) * (len(self.weights) + 2)
