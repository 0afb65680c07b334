"""Learning curves: from what size on is combining the models of batches as good as pooling their rows?"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats, Ints
from wsnmerge.data.source import Dataset
from wsnmerge.errors import InputError
from wsnmerge.learning.base import Learner
from wsnmerge.learning.learners.mixed import apportion
from wsnmerge.learning.theory.theories import AccuracyGraphs, Answer, oracle, plurality, select
from wsnmerge.notes import Note
from wsnmerge.results import Result
from wsnmerge.results.words import percent
from wsnmerge.rows import Rows, Schema
from wsnmerge.scenario.inputs import read_inputs
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.studies import LearningCurves
from wsnmerge.seeds import random_stream
from wsnmerge.spaces.algebra.operators import merge_all
from wsnmerge.studies.workers import Task, TaskFailure, Workers, code_fingerprint, fingerprint

BASELINES = ("vote", "confidence")
METHODS = ("half", "data", "theory", "oracle", "merge", *BASELINES)
_COMBINED = ("theory", "merge", *BASELINES)


class PlannedCurves:
    """The experiment, with its table read. Settings that cannot work are refused here, before any trial."""

    command = "learning-curves"

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.settings = scenario, scenario.learning_curves or LearningCurves()
        self.inputs = read_inputs(scenario)
        self.hashes = self.inputs.hashes
        if (dataset := self.inputs.dataset) is None:
            raise InputError("Learning curves need rows. Add, for example, `data: waveform`.", key="data")
        self.test_rows = _test_rows(scenario, self.settings, dataset)
        shared = self.settings.model_dump(mode="json", exclude={"sizes", "trials"})
        rest = scenario.model_dump(mode="json", include={"seed", "data", "learner"})
        self.experiment = fingerprint(shared, rest, within=scenario)
        """A hash of the settings that all sizes and trials share."""

    def scope(self) -> list[str]:
        """Marks for what the study covers, so that one with more sizes or trials may extend it."""
        sizes = [f"{self.experiment[:12]}-{size}" for size in self.settings.sizes]
        return [*sizes, *map(str, range(1, self.settings.trials + 1))]

    def run(self, workers: Workers) -> Result:
        scenario, settings, dataset, tasks = self.scenario, self.settings, self.inputs.dataset, {}
        shared = (self.experiment, fingerprint(self.hashes, within=scenario), code_fingerprint())
        for trial, size in product(range(1, settings.trials + 1), settings.sizes):
            arguments = scenario, settings, size, self.test_rows[size], trial
            tasks[size, trial] = Task(fingerprint(shared, size, trial), _trial, dataset, arguments)
        answers, trials, failed = workers.perform(tasks.values()), [], {}
        for size, trial in sorted(tasks):
            if isinstance(answer := answers[tasks[size, trial].key], TaskFailure):
                failed[f"size {size}, trial {trial}: {answer.cause}"] = answer
            else:
                trials += [(size, trial, each, answer[each]) for each in METHODS if each in answer]
        if not trials:
            first = next(iter(failed.values()))
            raise first.refusal or RuntimeError(f"Every trial failed: {first.cause}")
        tables = summarise(pd.DataFrame(trials, columns=["size", "trial", "method", "error"]))
        notes, largest = list(self.inputs.notes), settings.sizes[-1]
        if scenario.data and scenario.data.files():
            fact = (
                f"Each trial splits the table at random, whatever `data.split` says, and at size {largest:,} "
                f"tests on {self.test_rows[largest]:,} rows. Trials share rows, so standard errors hold for "
                "this table alone."
            )
            notes.append(Note("shared-rows", fact))
        return Result(
            command=self.command,
            name=scenario.name,
            finding=finding(tables["curves"], tables["gaps"]),
            tables=tables,
            facts=settings.model_dump(mode="json", include={"batches", "overlap", "trials"}),
            notes=notes,
            failures=list(failed),
            scope=self.scope(),
        )


def _test_rows(scenario: Scenario, settings: LearningCurves, dataset: Dataset) -> dict[int, int]:
    """The number of test rows at each size."""
    schema, _ = dataset.sample(1, scenario.seed)
    available = dataset.size() or settings.sizes[-1] + settings.test_rows
    key, largest = "learning_curves.sizes", settings.sizes[-1]
    if largest >= available:
        advice = f"Write sizes below {available:,}, so that some are left to test on."
        raise InputError(f"{largest:,} is too large: the data has {available:,} rows. {advice}", key=key)
    for size in settings.sizes:
        if not all(map(len, deal(size, settings))):
            advice = "Write a larger size, or fewer batches."
            raise InputError(f"{size} rows leave a batch empty. {advice}", key=key)
    scenario.learner.check(schema)
    assigned(scenario.learner, len(settings.batches), scenario.seed)
    return {size: min(settings.test_rows, available - size) for size in settings.sizes}


def summarise(trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The means over trials, and how each way of combining models differs from pooling data."""
    errors = trials.groupby(["size", "method"], sort=False)["error"]
    means = errors.agg(error="mean", standard_error="sem").reset_index()
    gaps = []
    for size, own in trials.groupby("size"):
        wide = own.pivot(index="trial", columns="method", values="error")
        gaps += [
            {"size": size, "method": method, **_gap(wide[method], wide["data"])}
            for method in _COMBINED
            if method in wide
        ]
    is_baseline = means["method"].isin(BASELINES)
    return {
        "curves": means[~is_baseline].reset_index(drop=True),
        "baselines": means[is_baseline].reset_index(drop=True),
        "gaps": pd.DataFrame(gaps),
        "trials": trials,
    }


def _gap(combined: pd.Series, pooled: pd.Series) -> dict[str, Any]:
    """Ting and Low call a gap of two standard errors significant. Pairing the trials often shrinks it."""
    gap = float((combined - pooled).mean())
    own, theirs, paired = pd.concat([combined, pooled, combined - pooled], axis=1).sem()
    errors = {"": float(np.hypot(own, theirs)), "paired_": paired}
    columns: dict[str, Any] = {"gap": gap}
    for prefix, error in errors.items():
        significant = abs(gap) >= 2 * error and abs(gap) > 1e-12
        columns[f"{prefix}standard_error"] = error
        columns[f"{prefix}verdict"] = ("worse" if gap > 0 else "better") if significant else "level"
    return columns


def _from_size(verdicts: pd.Series, wanted: tuple[str, ...]) -> int | None:
    """The least size from which every verdict is a wanted one."""
    holds = verdicts.isin(wanted)[::-1].cummin()
    return int(holds[holds].index.min()) if holds.any() else None


def finding(curves: pd.DataFrame, gaps: pd.DataFrame) -> str:
    last = curves[curves["size"] == curves["size"].max()].set_index("method")
    sentences = []
    for method, subject in (("theory", "Combining models"), ("merge", "Merging their decision spaces")):
        if method not in last.index:
            continue
        verdicts = gaps[gaps["method"] == method].set_index("size")["verdict"]
        level, better = _from_size(verdicts, ("level", "better")), _from_size(verdicts, ("better",))
        if level is None:
            claim = "is worse than pooling data at the largest size tried"
        elif better == level:
            claim = f"is better than pooling data from {level:,} rows on"
        else:
            claim = f"is no worse than pooling data from {level:,} rows on"
            claim += f", and better from {better:,}" if better else ""
        own, pooled = percent(last["error"][method]), percent(last["error"]["data"])
        sentences.append(f"{subject} {claim}: {own} error against {pooled} at {last['size'].max():,} rows.")
    return " ".join([*sentences, "A gap counts from two standard errors."])


def deal(size: int, settings: LearningCurves) -> list[Ints]:
    """The rows of each batch. Those that all batches share come first."""
    sizes = apportion(size, settings.batches)
    shared = round(settings.overlap * int(sizes.min()))
    ends = shared + np.cumsum(sizes - shared)
    return [np.r_[:shared, end - own + shared : end] for own, end in zip(sizes, ends, strict=True)]


def assigned(learner: Learner, batches: int, seed: int) -> list[Learner]:
    """Batches stand in for nodes, named 1, 2 and so on."""
    return learner.assign([str(batch + 1) for batch in range(batches)], seed)


def _trial(
    dataset: Dataset, scenario: Scenario, settings: LearningCurves, size: int, test_rows: int, trial: int
) -> dict[str, float]:
    """Train on batches and on their pool, and give the error of each way of combining."""
    seed = int(random_stream(scenario.seed, "trials", trial, size).integers(2**31))
    schema, rows = dataset.sample(size + test_rows, seed)
    learner, train, test, batches = scenario.learner, rows[:size], rows[size:], deal(size, settings)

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
