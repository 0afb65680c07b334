"""One trial of a learning curve: train on batches and on their pool, and score each way of combining."""

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.learning.base import Learner
from wsnmerge.learning.learners.mixed import apportion
from wsnmerge.learning.theory.theories import AccuracyGraphs, Answer, oracle, plurality, select
from wsnmerge.rows import Rows, Schema
from wsnmerge.scenario.settings.studies import LearningCurves
from wsnmerge.seeds import random_stream
from wsnmerge.spaces.algebra.operators import merge_all


def deal(size: int, settings: LearningCurves) -> list[Ints]:
    """The rows of each batch. Those that all batches share come first."""
    sizes = apportion(size, settings.batches)
    shared = round(settings.overlap * int(sizes.min()))
    ends = shared + np.cumsum(sizes - shared)
    return [np.r_[:shared, end - own + shared : end] for own, end in zip(sizes, ends, strict=True)]


def assigned(learner: Learner, batches: int, seed: int) -> list[Learner]:
    """Batches stand in for nodes, named 1, 2 and so on."""
    return learner.assign([str(batch + 1) for batch in range(batches)], seed)


def errors_of_methods(
    learner: Learner, schema: Schema, train: Rows, batches: list[Ints], test: Rows, seed: int
) -> dict[str, float]:
    def error(shares: Floats) -> float:
        return float(np.mean((shares.argmax(axis=1) != test.y) | np.isnan(shares[:, 0])))

    models, answers, estimates = [], [], []
    for index, (own, batch) in enumerate(zip(assigned(learner, len(batches), seed), batches, strict=True)):
        models.append(own.fit(train[batch], schema, seed + index))
        answers.append(models[-1].answer(test.x))
        estimates.append(_graphs(own, train[batch], schema, seed + index).estimate(answers[-1]))
    pooled = learner.fit(train[np.unique(np.concatenate(batches))], schema, seed)
    errors = {
        "half": float(np.mean([error(shares) for shares, _ in answers])),
        "data": error(pooled.predict_proba(test.x)),
        "theory": error(select(estimates, answers, seed)),
        "oracle": 1 - oracle(answers, test.y),
        "vote": error(select(plurality(answers), answers, seed)),
        "confidence": error(select([confidence for _, confidence in answers], answers, seed)),
    }
    # A model that has to be probed does not convert without loss.
    if not any(model.space_operations for model in models):
        merged = merge_all([model.space() for model in models])
        errors["merge"] = error(merged.values_at(schema.numeric(test.x)))
    return errors


def _graphs(learner: Learner, rows: Rows, schema: Schema, seed: int) -> AccuracyGraphs:
    def answer(train: Ints, test: Ints) -> Answer:
        return learner.fit(rows[train], schema, seed).answer(rows.x[test])

    return AccuracyGraphs.cross_validate(answer, rows.y, len(schema.classes), random_stream(seed, "folds"))
