"""The softmax of linear scores: `fedavg`, and the linear detector."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from wsnmerge.arrays import Floats, Ints
from wsnmerge.firmware.columns import ONE, Columns
from wsnmerge.firmware.form import FAINT, Form, Sizes, faded
from wsnmerge.strategies.fedavg import FEATURE_SPAN


@dataclass(frozen=True, eq=False)
class Linear(Form):
    template = "linear"
    tames = True
    code_bytes = Sizes(3300, 1150)

    columns: Columns
    weights: Floats
    """In doublings: for each class, one for each tamed column and then the intercept."""

    @staticmethod
    def of(saved: Floats, columns: Columns) -> "Linear":
        slopes = FEATURE_SPAN * saved[:-1]
        return Linear(columns, np.vstack([slopes, saved[-1] - slopes.sum(axis=0) / 2]).T / math.log(2))

    def lowered(self, log_odds: float) -> "Linear":
        weights = self.weights.copy()
        weights[self.columns.schema.positive, -1] -= log_odds / math.log(2)
        return Linear(self.columns, weights)

    @property
    def description(self) -> str:
        return f"a linear model of {self.weights.size:,} weights"

    @property
    def table_bytes(self) -> Sizes:
        return Sizes(4 * self.weights.size, 4 * self.weights.size)

    @cached_property
    def whole_weights(self) -> Ints:
        """In 4096ths, so that a score has 24 bits behind the point."""
        return np.asarray(np.rint(ONE * self.weights).clip(-(2**31) + 1, 2**31 - 1), np.int64)

    def votes(self, x: Floats) -> Floats:
        scores = self.columns.domain.tamed(x) @ self.weights[:, :-1].T + self.weights[:, -1]
        return np.asarray(softmax(scores * math.log(2), axis=1))

    def whole_votes(self, x: Ints) -> Ints:
        scores = self.columns.tamed_wholes(x) @ self.whole_weights[:, :-1].T + ONE * self.whole_weights[:, -1]
        below = scores.max(axis=1, keepdims=True) - scores
        return faded(np.minimum(below + 4095 >> 12, FAINT + 1))
