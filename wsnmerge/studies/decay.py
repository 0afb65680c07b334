"""How the past fades under each `history`, and how soon each strategy recovers from a drift."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.results import Result
from wsnmerge.results.tables import plain_table
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.spaces.algebra.schemes import Stream
from wsnmerge.strategies.learning_base import LearningStrategy
from wsnmerge.studies import findings
from wsnmerge.studies.comparison import Comparison
from wsnmerge.studies.execution.workers import Workers
from wsnmerge.studies.impact import MAX_AGES, MAX_NODES, measure_impact
from wsnmerge.studies.sweep import PlannedSweep
from wsnmerge.units import number

ROUNDS_BEFORE = 5
TOLERANCE = 0.02
"""A strategy has recovered once it is this close to its mean accuracy in the last rounds before the drift."""


@dataclass(frozen=True)
class Change:
    """The rounds of a drift's first change of concept."""

    begins: int
    complete: int
    lasts_until: int

    @staticmethod
    def of(scenario: Scenario) -> "Change | None":
        """None unless the run has a round before the change, and one in which it is complete."""
        if (drift := getattr(scenario.data, "drift", None)) is None:
            return None
        rounds = range(1, scenario.rounds + 1)
        east = np.linspace(0, 1, 3)
        begins = next((round_ for round_ in rounds if np.any(drift.chance(round_, east))), 1)
        complete = next((round_ for round_ in rounds if np.all(drift.chance(round_, east) == 1)), None)
        if begins == 1 or complete is None:
            return None
        undone = (round_ for round_ in rounds[complete:] if np.any(drift.chance(round_, east) < 1))
        return Change(begins, complete, next(undone, scenario.rounds + 1) - 1)

    def recovery(self, accuracy: pd.Series) -> dict[str, float]:
        """From the accuracy by round."""
        before = float(accuracy.loc[self.begins - ROUNDS_BEFORE : self.begins - 1].mean())
        after = accuracy.loc[self.complete : self.lasts_until]
        back = after.index[after >= before - TOLERANCE]
        return {
            "drift_round": self.begins,
            "accuracy_before_drift": before,
            "recovery_rounds": back[0] - self.complete if len(back) and before > 0 else math.nan,
        }


def _recoveries(comparison: Comparison) -> pd.DataFrame:
    """Judged on the mean curve, since a single replication crosses any level early by chance."""
    rows = {
        at: change.recovery(curve.set_index("round")["accuracy"])
        for at, curve in comparison.round_means.groupby("point")
        if (change := Change.of(comparison.by_number[at].scenario)) and curve["accuracy"].notna().any()
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _why_impacts_differ(comparison: Comparison, decay: pd.DataFrame) -> list[Note]:
    """Wherever a measured impact is not the predicted one."""
    nodes = comparison.collected("nodes").reindex(columns=["point", "impact", "impact_predicted"])
    both = pd.concat([decay, nodes])
    gaps = (both["impact"] - both["impact_predicted"]).abs().groupby(both["point"].to_numpy()).max()
    histories = [
        getattr(comparison.by_number[at].settings, "history", None) for at in gaps.index[gaps > 1e-6]
    ]
    if not histories:
        return []
    fact = (
        f"Measured impacts are up to {number(100 * gaps.max(), 2)} points from the formula, which lets "
        "all parts of a model weigh the same. Here, a part's weight depends on its size or its readings."
    )
    scaled = any(isinstance(own, Stream) and own.beta and not own.fixed for own in histories)
    advice = "With `fixed: true`, β is the exact share of the past." if scaled else ""
    return [Note("impact", fact, advice)]


def _streamed_or_buffered(comparison: Comparison) -> str:
    """The best of each history, among strategies that send the same."""
    best = dict[tuple[str, str], pd.Series]()
    for at, row in comparison.contenders().dropna(subset="accuracy").sort_values("accuracy").iterrows():
        own = comparison.by_number[at].settings
        if isinstance(own, LearningStrategy) and own.history and row.get("model_memory_bytes", 0) > 0:
            best[own.kind, own.history.kind] = row
    for (kind, history), row in best.items():
        if history == "buffered" and (kind, "stream") in best:
            return findings.schemes(best[kind, "stream"], row, comparison.keys, comparison.in_doubt)
    return ""


def run_decay(planned: PlannedSweep, workers: Workers) -> Result:
    if not any(hasattr(point.settings, "history") for point in planned.settings):
        advice = "Add, for example, `fading: {kind: merge, history: {kind: stream, beta: 0.8}}`."
        raise InputError(f"No strategy here has a model that could decay. {advice}", key="strategies")
    comparison, failures = planned.perform(workers, measure_impact)
    measured = comparison.collected("decay").reindex(columns=["point", "age", "impact", "impact_predicted"])
    decay = comparison.means(measured, "age", ["impact", "impact_predicted"])
    decay = decay.drop(columns=["impact_predicted_low", "impact_predicted_high"])
    newest = decay[decay["age"] == 0].set_index("point")["impact"].rename("newest_impact")
    comparison.points = comparison.points.join(newest).join(_recoveries(comparison))
    result = planned.result("decay", comparison, failures)
    result.tables["decay"] = plain_table(comparison.labelled(decay))
    result.facts["recovery_tolerance"] = TOLERANCE
    if not comparison.least:
        points, keys = comparison.contenders(), comparison.keys
        decay = decay[decay["point"].isin(points.index)]
        sentence = findings.recovery(points, keys, TOLERANCE) or findings.fading(points, keys, decay)
        sentence = sentence or findings.bias(result.nodes, keys)
        if "recovery_rounds" in points:  # Without a drift, the study is about impacts alone.
            schemes = _streamed_or_buffered(comparison)
            best = "" if schemes and len(points) == 2 else result.finding
            sentence = " ".join(filter(None, (best, schemes, sentence)))
        result.finding = sentence or result.finding
    result.notes += _why_impacts_differ(comparison, decay)
    if result.rounds["round"].max() > MAX_AGES:
        result.notes.append(Note("newest-ages", f"Impact is reported for the newest {MAX_AGES} rounds."))
    if len(result.nodes) and result.nodes.groupby("strategy").size().max() > MAX_NODES:
        fact = f"The impact of each node is measured for up to {MAX_NODES:,} nodes."
        result.notes.append(Note("many-nodes", fact))
    return result
