"""The linear detector: a logistic rule on the tamed readings."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import DecodeError
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.wire.fields import Reader
from wsnmerge.strategies.base import Detector
from wsnmerge.strategies.detection.costs import linear_work

_LEAST_REGULARISED = 100
_NEVER = -1e4
"""The intercept of a class that the sink has not heard of."""
_LARGEST = float(np.finfo(np.float16).max)


@dataclass(frozen=True, eq=False)
class Linear:
    schema: Schema
    known: Ints
    """The classes that it can answer."""
    weights: Floats
    """A row for each attribute and one for the intercept; a column for each known class but the first."""

    @staticmethod
    def fit(rows: Rows, totals: Floats, schema: Schema) -> "Linear":
        """From rows with any shares of the classes. The intercepts are then moved to those of `totals`."""
        from sklearn.linear_model import LogisticRegression

        known, counts = np.unique(rows.y, return_counts=True)
        if len(known) == 1:
            return Linear(schema, known, np.zeros((len(schema.ranges) + 1, 0)))
        solver = "newton-cholesky" if len(known) == 2 else "newton-cg"
        fitted = LogisticRegression(C=_LEAST_REGULARISED, solver=solver).fit(_tamed(rows.x, schema), rows.y)
        weights = np.vstack([fitted.coef_.T, fitted.intercept_])
        weights = weights if len(known) == 2 else weights[:, 1:] - weights[:, :1]
        priors = np.log(totals[known] / counts)
        weights[-1] += priors[1:] - priors[0]
        return Linear(schema, known, weights)

    @property
    def matrix(self) -> Floats:
        """With a column for every class."""
        matrix = np.zeros((len(self.weights), len(self.schema.classes)))
        matrix[-1] = _NEVER
        matrix[:, self.known] = np.column_stack([np.zeros(len(self.weights)), self.weights])
        return matrix

    def detector(self) -> Detector:
        matrix, schema = self.matrix, self.schema
        return Detector(
            lambda x: softmax(_tamed(x, schema) @ matrix[:-1] + matrix[-1], axis=1),
            linear_work(len(schema.ranges), len(self.known)),
        )

    def encode(self) -> bytes:
        known = np.packbits(np.isin(np.arange(len(self.schema.classes)), self.known))
        return known.tobytes() + self.weights.clip(-_LARGEST, _LARGEST).astype("<f2").tobytes()

    @staticmethod
    def decode(payload: bytes, schema: Schema) -> "Linear":
        reader, classes, rows = Reader(payload), len(schema.classes), len(schema.ranges) + 1
        known = np.flatnonzero(np.unpackbits(reader.array(np.uint8, -(-classes // 8)))[:classes])
        if not len(known):
            raise DecodeError("The message names no class.")
        weights = reader.array("<f2", rows * (len(known) - 1)).astype(np.float64)
        if not np.isfinite(weights).all():
            raise DecodeError("The message holds no valid weights.")
        return Linear(schema, known, weights.reshape(rows, len(known) - 1))

    @staticmethod
    def size(schema: Schema) -> int:
        """The most bytes that it takes."""
        return -(-len(schema.classes) // 8) + 2 * (len(schema.ranges) + 1) * (len(schema.classes) - 1)


def _tamed(x: Floats, schema: Schema) -> Floats:
    return Domain.of(schema.ranges).tamed(schema.numeric(x))
