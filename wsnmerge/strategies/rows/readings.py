"""`readings`: every row goes to the sink."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.learning.base import Model, space_if_any
from wsnmerge.rows import Rows, Schema
from wsnmerge.strategies.base import Deployment, Exchange, Work
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.history import row_memory
from wsnmerge.strategies.learning_base import LearningExchange, LearningStrategy
from wsnmerge.strategies.rows.packed_code import OrderedCode
from wsnmerge.strategies.rows.row_code import RowCode


class Readings(LearningStrategy, kind="readings"):
    """Each node sends its rows, which are relayed unchanged. The sink trains on them all."""

    def deploy(self, deployment: Deployment) -> Exchange:
        return ReadingsExchange(self, deployment)


class ReadingsExchange(LearningExchange):
    combines = False
    has_evidence = True
    by_class = False
    """Whether nodes choose their rows by class."""

    def __init__(self, settings: LearningStrategy, deployment: Deployment, width: int = 2) -> None:
        super().__init__(settings, deployment)
        self.code, self._width = RowCode(self.schema, width), width
        self._evidence: Evidence | None = None
        self._memory = row_memory(settings.history, self.random, self.notes)
        self._model: Model | None = None

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Any:
        return rows

    def compose(
        self, node: int, own: Any, received: Sequence[bytes], work: Work
    ) -> bytes | list[bytes] | None:
        if own is None:
            return None
        work.operations += own.x.size
        return self.code.encode(own)

    def absorb(self, received: Sequence[bytes]) -> None:
        self.retrain(self.code.decode(b"".join(received)))

    def retrain(self, newest: Rows | None) -> Rows | None:
        """Train on the newest rows and those that the history keeps, and give them."""
        rows = self._memory.update(newest or None)
        self._model = self.fit_at_sink(rows) if rows else None
        self.predictor = self._model.predict_proba if self._model else None
        self._evidence = None
        if rows:
            counts = np.bincount(rows.y, minlength=len(self.schema.classes)).astype(np.float64)
            weights = self.learner.weights_of_counts(counts, self.schema)
            self._evidence = Evidence(rows, counts if weights is None else counts * weights)
        return rows

    def evidence(self) -> Evidence | None:
        return self._evidence

    def chosen(self, count: int, work: Work) -> Ints:
        """Which of so many rows a node sends for the sink to classify."""
        return np.arange(count)

    def ordered_code(self, schema: Schema, lead: int) -> RowCode | OrderedCode:
        """The code for those rows, which keeps their order. `lead` bytes will go before each piece."""
        return RowCode(schema, self._width)

    def model_json(self) -> dict[str, Any] | None:
        space = self._model and space_if_any(self._model)
        return space.to_dict() if space else None
