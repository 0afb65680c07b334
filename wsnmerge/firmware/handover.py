"""What a run saves for an export, beside its models: the schema, some test rows, and what was answered."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from wsnmerge.arrays import Floats
from wsnmerge.firmware.library import CellsLibrary
from wsnmerge.kinds import changed
from wsnmerge.learning.learners.tree import Tree
from wsnmerge.rows import Rows, Schema
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Predictor, Strategy, answers
from wsnmerge.strategies.cells.exchange import Cells
from wsnmerge.strategies.guards import Guarded, Unguarded
from wsnmerge.strategies.merge.kinds import Merge, PooledFootprints
from wsnmerge.strategies.rule import FixedRule

_MOST_ROWS, _MOST_NUMBERS = 2000, 20_000
MOST_NODES = 50


def with_gaps(x: Floats) -> Floats:
    """And after them a tenth of the rows again, each without one value, since any sensor can fail."""
    again = x[::10].copy()
    again[np.arange(len(again)), np.arange(len(again)) % x.shape[1]] = np.nan
    return np.vstack([x, again])


class Pace(BaseModel):
    """How a simulated node went from readings to alarms."""

    step: float = Field(gt=0)
    """The seconds between readings, where they come fast."""
    confirm: int = Field(1, ge=1)
    hold_off: float = Field(0, ge=0)
    sense_every: int = Field(1, ge=1)


class Answering(BaseModel):
    labels: list[int]
    model: dict[str, Any] | None = None
    """Unless the results hold it among their models."""
    log_odds: float = Field(0, ge=-300, le=300)
    """What is taken off the event's, for a wanted rate of false alarms."""
    bounds: list[list[float]] | None = None
    """The lowest and the highest readings that the model is shown."""


class Outcome(BaseModel):
    """Of one strategy."""

    threshold: float | None
    factors: Sequence[float] | None
    """By which the sink multiplies its model's shares."""
    sink: Answering | None
    nodes: dict[str, Answering]
    """Where each node has a model of its own."""
    library: dict[str, int] | None
    """The C library's settings, where it does what the nodes did."""
    cells: CellsLibrary | None = None
    """The same, for the library of `cells`."""
    unlike_library: list[str]
    pace: Pace | None = None
    """With alarms or derived attributes."""


class Handover(BaseModel):
    version: Literal[1, 2] = 2
    data: Schema
    rows: list[list[float | None]]
    readings_per_round: int
    step: float | None = None
    """With alarms or derived attributes, the seconds between a node's readings where they come fast."""
    strategies: dict[str, Outcome] = {}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        attributes, classes, positive = self.data.attributes, len(self.data.classes), self.data.positive
        sound = bool(attributes and classes) and positive in (None, *range(classes))
        sound &= all(each.low < each.high for each in attributes if not each.values)
        sound &= all(len(row) == len(attributes) for row in self.rows)
        for outcome in self.strategies.values():
            sound &= outcome.factors is None or len(outcome.factors) == classes
            sound &= (outcome.threshold is None and outcome.pace is None) or positive is not None
            for each in filter(None, (outcome.sink, *outcome.nodes.values())):
                sound &= each.bounds is None or list(map(len, each.bounds)) == [len(attributes)] * 2
        if not sound:
            raise ValueError("Its parts do not fit each other.")
        return self

    @staticmethod
    def start(schema: Schema, test: Rows, readings_per_round: int, step: float | None) -> "Handover":
        most = max(min(_MOST_ROWS, _MOST_NUMBERS // len(schema.attributes)), 1)
        spread = np.unique(np.linspace(0, len(test) - 1, min(most, len(test))).astype(int))
        x = with_gaps(test.x[spread].clip(-1e300, 1e300))
        rows = np.where(np.isnan(x), np.array(None), x).tolist()
        return Handover(data=schema, rows=rows, readings_per_round=readings_per_round, step=step)

    @property
    def readings(self) -> Floats:
        return np.array(self.rows, float).reshape(-1, len(self.data.attributes))

    def add(self, name: str, strategy: Strategy, exchange: Exchange, deployment: Deployment) -> None:
        """A strategy whose run has ended."""
        x, predictors = self.readings, exchange.predictors()

        def answering(predict: Predictor, model: dict[str, Any] | None) -> Answering:
            labels = answers(predict(x), self.data.positive, exchange.threshold).tolist() if len(x) else []
            own = predict if isinstance(predict, Detector) else Detector(predict)
            model = model or own.saved()
            if model and own.gauge:
                model = model | {"threshold": own.gauge.threshold}
            bounds = None if own.bounds is None else own.bounds.tolist()
            return Answering(labels=labels, model=model, log_odds=own.log_odds, bounds=bounds)

        nodes = {
            deployment.nodes[node]: answering(predict, saved)
            for node, predict, saved in exchange.node_models(MOST_NODES)
        }
        rule = None
        if isinstance(strategy, FixedRule):
            rule = exchange.model_json() or {"format": "wsnmerge-rule", "when": strategy.when}
        pace = None
        if self.step and self.data.positive is not None:
            confirm, hold_off = deployment.confirm, deployment.hold_off
            pace = Pace(step=self.step, sense_every=exchange.sense_every, confirm=confirm, hold_off=hold_off)
        (library, unlike), cells = _library(strategy, deployment), None
        if isinstance(strategy, Cells):
            cells, unlike = CellsLibrary.of(strategy)
        if (library or cells) and isinstance(strategy, Guarded) and strategy.guard not in (None, Unguarded()):
            unlike.append("guard")
        self.strategies[name] = Outcome(
            threshold=exchange.threshold,
            factors=exchange.unwrapped.class_factors,
            sink=answering(predictors[0], rule) if not nodes and predictors and predictors[0] else None,
            nodes=nodes,
            library=library,
            cells=cells,
            unlike_library=unlike,
            pace=pace,
        )

    def saved(self) -> dict[str, Any]:
        return self.model_dump(exclude={"data"}) | {"data": asdict(self.data)}


def _library(strategy: Strategy, deployment: Deployment) -> tuple[dict[str, int] | None, list[str]]:
    """The library's settings for a strategy, and the strategy's settings that it does not follow."""
    if not (isinstance(strategy, Merge | PooledFootprints) and strategy.budget and strategy.weights.varies):
        return None, []
    learner = strategy.learner or deployment.learner
    settings = {
        "budget": strategy.budget,
        "leaves": learner.leaves if isinstance(learner, Tree) else Tree().leaves,
        "by_class": isinstance(strategy, PooledFootprints),
        "schema_mark": strategy.schema_mark,
        "student": "student" in (strategy.votes, strategy.weights.kind),
    }
    if strategy.max_elements is not None:
        settings["max_elements"] = strategy.max_elements
    keys = ("scheme", "growth", "widen", "missing", "min_change", "history", "detector", "threshold")
    unlike = changed(strategy, (*keys, "false_alarms_per_week"))
    if not isinstance(learner, Tree):
        unlike.append("learner")
    if learner.weighs_classes:
        unlike.append("class_weight")
    return {key: int(value) for key, value in settings.items()}, unlike
