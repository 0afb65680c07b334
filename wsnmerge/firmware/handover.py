"""What a run saves for an export, beside its models: the schema, some test rows, and what was answered."""

from dataclasses import asdict
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, model_validator

from wsnmerge.arrays import Floats
from wsnmerge.firmware.header import decided
from wsnmerge.kinds import optional_method
from wsnmerge.learning.learners.tree import Tree
from wsnmerge.rows import Rows, Schema
from wsnmerge.strategies.base import Deployment, Exchange, Predictor, Strategy
from wsnmerge.strategies.learning_base import LearningStrategy
from wsnmerge.strategies.merge import Merge, PooledFootprints
from wsnmerge.strategies.rule import FixedRule

_MOST_ROWS, _MOST_NUMBERS = 2000, 20_000
MOST_NODES = 50


class Answering(BaseModel):
    labels: list[int]
    model: dict[str, Any] | None = None
    """Unless the results hold it among their models."""


class Outcome(BaseModel):
    """Of one strategy."""

    threshold: float | None
    factors: list[float] | None
    """By which the sink multiplies its model's shares."""
    sink: Answering | None
    nodes: dict[str, Answering]
    """Where each node has a model of its own."""
    library: dict[str, int] | None
    """The C library's settings, where it does what the nodes did."""
    unlike_library: list[str]


class Handover(BaseModel):
    version: Literal[1] = 1
    data: Schema
    rows: list[list[float | None]]
    readings_per_round: int
    strategies: dict[str, Outcome] = {}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        attributes, classes, positive = self.data.attributes, len(self.data.classes), self.data.positive
        sound = bool(attributes and classes) and positive in (None, *range(classes))
        sound &= all(each.low < each.high for each in attributes if not each.values)
        sound &= all(len(row) == len(attributes) for row in self.rows)
        for outcome in self.strategies.values():
            sound &= outcome.factors is None or len(outcome.factors) == classes
            sound &= outcome.threshold is None or positive is not None
        if not sound:
            raise ValueError("Its parts do not fit each other.")
        return self

    @staticmethod
    def start(schema: Schema, test: Rows, readings_per_round: int) -> "Handover":
        most = max(min(_MOST_ROWS, _MOST_NUMBERS // len(schema.attributes)), 1)
        x = test.x[np.unique(np.linspace(0, len(test) - 1, min(most, len(test))).astype(int))].clip(
            -1e300, 1e300
        )
        rows = np.where(np.isnan(x), np.array(None), x).tolist()
        return Handover(data=schema, rows=rows, readings_per_round=readings_per_round)

    @property
    def readings(self) -> Floats:
        return np.array(self.rows, float).reshape(-1, len(self.data.attributes))

    def add(self, name: str, strategy: Strategy, exchange: Exchange, deployment: Deployment) -> None:
        """A strategy whose run has ended."""
        x, predictors = self.readings, exchange.predictors()

        def answering(predict: Predictor, model: dict[str, Any] | None) -> Answering:
            labels = decided(predict(x), self.data.positive, exchange.threshold).tolist() if len(x) else []
            return Answering(labels=labels, model=model)

        nodes = {
            deployment.nodes[node]: answering(predict, saved)
            for node, predict, saved in optional_method(exchange, Exchange.node_models)(MOST_NODES)
        }
        rule = {"format": "wsnmerge-rule", "when": strategy.when} if isinstance(strategy, FixedRule) else None
        library, unlike = _library(strategy, deployment)
        self.strategies[name] = Outcome(
            threshold=exchange.threshold,
            factors=getattr(exchange, "class_factors", None)
            if isinstance(strategy, LearningStrategy)
            else None,
            sink=answering(predictors[0], rule) if not nodes and predictors and predictors[0] else None,
            nodes=nodes,
            library=library,
            unlike_library=unlike,
        )

    def saved(self) -> dict[str, Any]:
        return self.model_dump(exclude={"data"}) | {"data": asdict(self.data)}


def _library(strategy: Strategy, deployment: Deployment) -> tuple[dict[str, int] | None, list[str]]:
    """The library's settings for a strategy, and the strategy's settings that it does not follow."""
    if not isinstance(strategy, Merge | PooledFootprints) or not (
        strategy.budget and strategy.weights.varies
    ):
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
    defaults = type(strategy).model_fields
    keys = ("scheme", "growth", "widen", "missing", "min_change", "history", "detector", "threshold")
    unlike = [key for key in keys if getattr(strategy, key) != defaults[key].default]
    unlike += ["learner"] * (not isinstance(learner, Tree)) + ["class_weight"] * learner.weighs_classes
    return {key: int(value) for key, value in settings.items()}, unlike
