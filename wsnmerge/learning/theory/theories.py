"""Ting and Low's theory combination: accuracy graphs, and choosing between models by them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.seeds import SPLITMIX_STEP, splitmix

FOLDS = 3

Answer: TypeAlias = tuple[Floats, Floats]
"""A row of class shares for each query, and the model's confidence in the class of the largest share."""


@dataclass(frozen=True, eq=False)
class AccuracyGraphs:
    """For each predicted class, how often a prediction of a given confidence is right."""

    points: tuple[tuple[Floats, Floats], ...]
    """For each class, rising confidences and their accuracies; empty for a class never predicted."""
    overall: float

    @staticmethod
    def of(predicted: Ints, confidence: Floats, actual: Ints, classes: int) -> "AccuracyGraphs":
        right = predicted == actual
        points = (_slide(confidence[predicted == c], right[predicted == c]) for c in range(classes))
        # With nothing to test on, a model is trusted as much as a guess.
        return AccuracyGraphs(tuple(points), float(right.mean()) if len(right) else 1 / classes)

    @staticmethod
    def cross_validate(
        answer: Callable[[Ints, Ints], Answer], y: Ints, classes: int, random: np.random.Generator
    ) -> "AccuracyGraphs":
        """`answer(train, test)` trains on the rows with the first indices, and answers for the second."""
        if len(y) < 2:
            return AccuracyGraphs.of(y[:0], np.empty(0), y[:0], classes)
        fold_of = random.permutation(len(y)) % FOLDS
        predicted, confidence = np.empty(len(y), np.int64), np.empty(len(y))
        for fold in range(min(FOLDS, len(y))):
            test = np.flatnonzero(fold_of == fold)
            shares, confidence[test] = answer(np.flatnonzero(fold_of != fold), test)
            predicted[test] = shares.argmax(axis=1)
        return AccuracyGraphs.of(predicted, confidence, y, classes)

    def estimate(self, answer: Answer) -> Floats:
        """The estimated accuracy of each prediction."""
        shares, confidence = answer
        predicted = shares.argmax(axis=1)
        accuracy = np.full(len(predicted), self.overall)
        for label, (confidences, accuracies) in enumerate(self.points):
            if len(confidences):
                own = predicted == label
                accuracy[own] = np.interp(confidence[own], confidences, accuracies)
        return accuracy


def _slide(confidence: Floats, right: np.ndarray) -> tuple[Floats, Floats]:
    """The mean confidence and accuracy in a window that slides over the predictions of one class."""
    if not len(right):
        return np.empty(0), np.empty(0)
    window = min(len(right), max(10, len(right) // 4))
    # Predictions of equal confidence have no order, so each counts as their mean.
    levels, level_of, counts = np.unique(confidence, return_inverse=True, return_counts=True)
    x, y = np.repeat(levels, counts), np.repeat(np.bincount(level_of, right) / counts, counts)

    def means(values: Floats) -> Floats:
        steps = np.concatenate([[values[:window].sum()], values[window:] - values[:-window]])
        return np.asarray(np.cumsum(steps) / window)

    confidences, first = np.unique(means(x), return_index=True)
    return confidences, means(y)[first].clip(0, 1)


def choose(scores: Floats, answers: Sequence[Answer], seed: int) -> Ints:
    """For each query (a column of `scores`), the row with the highest score.

    Ties are drawn by a hash of the seed and of the models' answers. That favours no row, yet a query
    gets the same answer whichever others are asked with it.
    """
    state: Ints = np.full(scores.shape[1], seed, np.uint64)
    for shares, confidence in answers:
        predicted = shares.argmax(axis=1).astype(np.uint64) << np.uint64(32)
        state = splitmix(state + predicted + confidence.astype(np.float32).view(np.uint32) + SPLITMIX_STEP)
    tied = scores >= scores.max(axis=0) - 1e-9
    draw = (state % tied.sum(axis=0).astype(np.uint64)).astype(np.int64)
    chosen: Ints = (tied.cumsum(axis=0) > draw).argmax(axis=0)
    return chosen


def select(scores: Sequence[Floats], answers: Sequence[Answer], seed: int) -> Floats:
    """For each query, the class shares of the model with the highest score."""
    chosen = choose(np.array(scores), answers, seed)
    return np.asarray(np.array([shares for shares, _ in answers])[chosen, np.arange(len(chosen))])


def plurality(answers: Sequence[Answer]) -> list[Floats]:
    """Scores under which `select` is a plain vote: how many models predict what each one does."""
    predictions = [shares.argmax(axis=1) for shares, _ in answers]
    queries, ballots = np.arange(len(predictions[0])), np.zeros_like(answers[0][0])
    for predicted in predictions:
        ballots[queries, predicted] += 1
    return [ballots[queries, predicted] for predicted in predictions]


def oracle(answers: Sequence[Answer], actual: Ints) -> float:
    """The share of the queries on which some model is right."""
    return float(np.any([shares.argmax(axis=1) == actual for shares, _ in answers], axis=0).mean())
