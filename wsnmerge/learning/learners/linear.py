"""Linear learners: the support vector machine, and logistic regression."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats, Ints
from wsnmerge.learning.base import Learner, Model
from wsnmerge.learning.learners.models import ProbedModel, constant, finite, named
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.convert.classifiers import from_linear
from wsnmerge.spaces.space import DecisionSpace
from wsnmerge.work import BYTES_A_REAL, Work

_WILD_SHARE = 0.1
"""Where a greater share of a class lies far beyond the ranges, that is its nature and not a fault."""
_MOST_EXACT_CLASSES = 10
"""The pieces of an exact space double with each class."""
_PASSES_A_STEP = 10
"""The solver counts its Newton steps, but not the passes over the rows inside each: this is an estimate."""


class _Linear(Learner):
    score_share: ClassVar[float] = 1
    """What each of two classes gets of their one score."""

    @abstractmethod
    def _unfitted(self) -> Any: ...

    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        from sklearn.exceptions import ConvergenceWarning

        if (rows.y == rows.y[0]).all():
            return constant(rows, schema)
        domain, readings = schema.domain, finite(rows.x, schema)
        held = readings.clip(domain.low - domain.span, domain.high + domain.span)
        # One wild reading on the wrong side could tilt the whole boundary.
        wild = (held != readings).any(axis=1)
        sound = ~wild | (np.bincount(rows.y, wild)[rows.y] / np.bincount(rows.y)[rows.y] > _WILD_SHARE)
        x, weights = held[sound], self.row_weights(rows[sound], schema)
        centre, spread = x.mean(axis=0), np.maximum(x.std(axis=0), 1e-6 * domain.span)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            machine = self._unfitted().fit((x - centre) / spread, rows.y[sound], weights)
        # An attribute that never varied here must not decide anything elsewhere.
        coef = np.where(np.ptp(x, axis=0) > 0, machine.coef_ / spread, 0)
        intercept = machine.intercept_ - coef @ centre
        operations = x.size * (6 + 4 * len(coef) * _PASSES_A_STEP * max(int(np.max(machine.n_iter_)), 1))
        if len(coef) == 1:
            sides = np.array([-self.score_share, self.score_share])
            coef, intercept = sides[:, None] * coef, sides * intercept
        return LinearModel(rows, schema, seed, operations, 2 * coef.size, coef, intercept, machine.classes_)

    def working_bytes(self, rows: Rows, schema: Schema) -> int:
        """A margin for each row, and the centre, the spread and the solver's six vectors."""
        return (len(rows) + 8 * len(schema.ranges)) * BYTES_A_REAL


class Svm(_Linear, kind="svm"):
    """A linear support vector machine, one class against the rest, on standardised readings."""

    cost: float = Field(1, ge=1e-6, le=1e6)
    """The price of a row inside the margin (C). A lower one gives a wider margin."""

    def _unfitted(self) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC(C=self.cost, dual=False, tol=1e-3, max_iter=100)


class Logistic(_Linear, kind="logistic"):
    """Logistic regression on standardised readings. Its straight borders need few rows, and its shares are
    calibrated."""

    score_share = 0.5

    cost: float = Field(1, ge=1e-6, le=1e6)
    """The inverse of the penalty on large weights (C). A lower one suits fewer rows."""

    def _unfitted(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=self.cost, solver="newton-cg", tol=1e-3)


@dataclass(eq=False)
class LinearModel(ProbedModel):
    coef: Floats
    intercept: Floats
    seen: Ints
    """The class of each row of `coef`."""

    def training_work(self) -> Work:
        return Work(real_operations=self.operations, peak_bytes=self.coef.size * BYTES_A_REAL)

    def predict_proba(self, x: Floats) -> Floats:
        """The softmax of the scores: an SVM's ranks predictions, but is not calibrated."""
        scores = finite(x, self.schema) @ self.coef.T + self.intercept
        shares = np.zeros((len(x), len(self.schema.classes)))
        shares[:, self.seen] = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    @cached_property
    def exact(self) -> DecisionSpace | None:
        if len(self.seen) > _MOST_EXACT_CLASSES:
            return None
        return from_linear(self.coef, self.intercept, self.schema.domain, named(self.seen, self.schema))
