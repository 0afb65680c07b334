"""Scores of the models on test rows, gathered over the rounds."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri, stdtrit

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.source import Foretold
from wsnmerge.network.counters import Counters
from wsnmerge.rows import Rows, Schema
from wsnmerge.strategies.base import NO_ANSWER, Predictor, answers

MAX_PREDICTIONS = 500_000
"""Above this many in a round, several models share the test rows out among themselves."""
# Shares of the positive class are ranked in bins of their log-odds, which keeps the tails apart.
LOG_ODDS_LIMIT = 40
BINS_PER_UNIT = 200
BINS = 2 * LOG_ODDS_LIMIT * BINS_PER_UNIT + 1
MAX_CURVE_POINTS = 500
BLOCKS = 10
"""Test rows that follow each other are alike. So many blocks of them are taken as independent."""


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def _worth(hits: Floats, weights: Floats) -> float:
    """How many independent rows would give a share as wide an interval as the spread of these blocks does."""
    share = ratio(hits.sum(), weights.sum())
    variance = ratio(((hits - share * weights) ** 2).sum() * BLOCKS / (BLOCKS - 1), weights.sum() ** 2)
    widening = (stdtrit(BLOCKS - 1, 0.975) / ndtri(0.975)) ** 2
    return float(share * (1 - share) / (variance * widening)) if variance > 1e-20 else math.inf


class Scores:
    """With several models, each prediction counts as that model's share of a row."""

    def __init__(
        self, schema: Schema, threshold: float | None, counters: Counters, in_order: bool = False
    ) -> None:
        """Test rows are `in_order` unless each is drawn on its own."""
        self.classes, self.positive, self.threshold = schema.classes, schema.positive, threshold
        size = len(self.classes) + 1
        self._confusion = counters.keep(np.zeros((size, size)))
        """Rows by actual and predicted class. The last row is an unknown class, the last column no answer."""
        self._ranked = counters.keep(np.zeros((2, BINS)))
        """Other rows and events, by the bin of their share of the positive class."""
        self._lowest = np.ones(BINS)
        """The lowest share seen in each bin."""
        self._class_shares = counters.keep(np.zeros(size))
        self._sums = counters.take(accuracy=0.0, rounds=0)
        self._persistence: float | None = None
        self._tested, self._last = np.zeros(size, int), np.empty(0, int)
        """How many test rows of each class there were, and the last classes. Those may come every round."""
        self._in_order, self._blocks = in_order, list[Floats]()
        """For each set of test rows, by block: hits and weight in the accuracy, then in the recall."""

    def add(self, predictors: Sequence[Predictor | None], rows: Rows) -> float:
        """Score a round, and return its accuracy."""
        if not len(rows):
            return math.nan
        size = len(self._confusion)
        actual = rows.y.astype(np.intp) % size
        if is_new := rows.y is not self._last:
            self._tested, self._last = self._tested + np.bincount(actual, minlength=size), rows.y
        models = {id(predictor): predictor for predictor in predictors}
        copies = Counter(map(id, predictors))
        stride = min(math.ceil(len(models) * len(rows) / MAX_PREDICTIONS), len(rows), len(models))
        confusion, (right, asked) = np.zeros(size * size), np.zeros((2, len(rows)))
        for turn, (key, predictor) in enumerate(models.items()):
            part = slice(None) if predictor is None else slice(turn % stride, None, stride)
            truth = actual[part]
            weight = copies[key] / len(predictors) * len(rows) / len(truth)
            shares = None if predictor is None else predictor(rows.x[part])
            predicted = size - 1 if shares is None else self._decide(shares, truth, weight)
            confusion += weight * np.bincount(truth * size + predicted, minlength=size * size)
            right[part] += weight * (predicted == rows.y[part])
            asked[part] += weight
        if self._in_order:
            self._add_blocks(np.column_stack([right, asked]), rows.y == self.positive, is_new)
        self._confusion += confusion.reshape(size, size)
        accuracy = min(float(confusion[:: size + 1][:-1].sum() / len(rows)), 1.0)
        self._class_shares += np.bincount(actual, minlength=size) / len(rows)
        if isinstance(rows, Foretold):
            unchanged = (rows.now == rows.y) & (rows.y >= 0)
            self._persistence = (self._persistence or 0) + float(unchanged.mean())
        self._sums.accuracy += accuracy
        self._sums.rounds += 1
        return accuracy

    def _add_blocks(self, hits_and_weights: Floats, positive: Bools, is_new: bool) -> None:
        if is_new:
            self._blocks.append(np.zeros((BLOCKS, 4)))
        count = len(positive)
        terms = np.hstack([hits_and_weights / count, hits_and_weights * positive[:, None]])
        np.add.at(self._blocks[-1], np.arange(count) * BLOCKS // count, terms)

    def _decide(self, shares: Floats, truth: Ints, weight: float) -> Ints:
        labels = answers(shares, self.positive, None if self.positive is None else self.threshold)
        answered = labels != NO_ANSWER
        if self.positive is not None:
            alarm = np.clip(shares[answered, self.positive], 0, 1)
            odds = np.clip(logit(alarm), -LOG_ODDS_LIMIT, LOG_ODDS_LIMIT) + LOG_ODDS_LIMIT
            bins = np.rint(odds * BINS_PER_UNIT).astype(np.intp)
            np.add.at(self._ranked.ravel(), (truth[answered] == self.positive) * BINS + bins, weight)
            np.minimum.at(self._lowest, bins, alarm)
        return np.where(answered, labels, len(self.classes))

    def summary(self, readings_per_node_day: float, spells: float = math.inf) -> dict[str, float]:
        """The positive test rows come from so many `spells`."""
        blocks = np.reshape(self._blocks, (BLOCKS, len(self._blocks), 4)).sum(axis=1).T
        rows, right = self._confusion.sum(axis=1), np.append(self._confusion.diagonal()[:-1], 0)
        seen = rows > 0
        scores = {
            "accuracy": ratio(self._sums.accuracy, self._sums.rounds),
            "balanced_accuracy": ratio((right[seen] / rows[seen]).sum(), seen.sum()),
            "commonest_class_rate": ratio(self._class_shares[:-1].max(), self._sums.rounds),
            "independent_rows": min(self._tested.sum(), _worth(*blocks[:2])) or math.nan,
        }
        if self._persistence is not None:  # The accuracy of answering "the same class as now".
            scores["persistence_rate"] = self._persistence / self._sums.rounds
        if self.positive is None:
            return scores
        hits, events = right[self.positive], rows[self.positive]
        alarms = self._confusion[:, self.positive].sum()
        _, precision, recall = self._curve()
        return scores | {
            "recall": ratio(hits, events),
            "independent_positives": min(self._tested[self.positive], _worth(*blocks[2:]), spells),
            "precision": ratio(hits, alarms),
            "average_precision": float(precision @ np.diff(recall, prepend=0)) if events else math.nan,
            "false_alarms_per_node_day": ratio(alarms - hits, rows.sum()) * readings_per_node_day,
        }

    def _curve(self) -> tuple[Floats, Floats, Floats]:
        """Thresholds from high to low, with precision and recall. An unanswered event is never recalled."""
        if self.positive is None or not (events := self._confusion[self.positive].sum()):
            return np.empty(0), np.empty(0), np.empty(0)
        used = np.flatnonzero(self._ranked.any(axis=0))[::-1]
        false, true = self._ranked[:, used].cumsum(axis=1)
        return self._lowest[used], true / (true + false), np.minimum(true / events, 1)

    def precision_recall(self) -> pd.DataFrame:
        threshold, precision, recall = self._curve()
        curve = pd.DataFrame({"threshold": threshold, "precision": precision, "recall": recall})
        if len(curve) <= MAX_CURVE_POINTS:
            return curve
        steps = np.searchsorted(recall, np.linspace(0, recall[-1], MAX_CURVE_POINTS - 1))
        return curve.iloc[np.union1d(steps, [len(curve) - 1])].reset_index(drop=True)

    def confusion(self) -> pd.DataFrame:
        actual, predicted = np.nonzero(self._confusion)
        known, given = np.array([*self.classes, "(unknown)"]), np.array([*self.classes, ""])
        rows = self._confusion[actual, predicted]
        return pd.DataFrame({"actual": known[actual], "predicted": given[predicted], "rows": rows})
