"""`readings`: every row goes to the sink."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.rows import Rows, Schema
from wsnmerge.strategies.base import Deployment, Exchange, Work
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.history import row_memory
from wsnmerge.strategies.learning_base import Learned, LearningExchange, LearningStrategy, saved_space
from wsnmerge.strategies.rows.packed_code import OrderedCode
from wsnmerge.strategies.rows.row_code import RowCode


class Readings(LearningStrategy, kind="readings"):
    """Each node sends its rows, which are relayed unchanged. The sink trains on them all."""

    def deploy(self, deployment: Deployment) -> Exchange:
        return ReadingsExchange(self, deployment)


class ReadingsExchange(LearningExchange):
    combines = nodes_train = False
    has_evidence = True
    by_class = False
    """Whether nodes choose their rows by class."""

    def __init__(self, settings: LearningStrategy, deployment: Deployment, width: int = 2) -> None:
        super().__init__(settings, deployment)
        self.code, self._width = RowCode(self.schema, width), width
        self._memory = row_memory(settings.history, self.random, self.notes)

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Any:
        return rows

    def compose(
        self, node: int, own: Any, received: Sequence[bytes], work: Work
    ) -> bytes | list[bytes] | None:
        if own is None:
            return None
        work.operations += own.x.size
        return self.code.encode(own)

    def part_in(self, payload: bytes) -> Any:
        return self.code.decode(payload)

    def absorb(self, received: Sequence[bytes]) -> None:
        self.retrain(self.code.decode(b"".join(received)))

    def retrain(self, newest: Rows | None) -> Rows | None:
        """Train on the newest rows and those that the history keeps, and give them."""
        self.learned = None
        if rows := self._memory.update(newest or None):
            counts = np.bincount(rows.y, minlength=len(self.schema.classes)).astype(np.float64)
            weights = self.learner.weights_of_counts(counts, self.schema)
            evidence = Evidence(rows, counts if weights is None else counts * weights)
            model = self.fit_at_sink(rows)
            self.learned = Learned(model.predict_proba, partial(saved_space, model), evidence)
        return rows

    def chosen(self, count: int, work: Work) -> Ints:
        """Which of so many rows a node sends for the sink to classify."""
        return np.arange(count)

    def ordered_code(self, schema: Schema, lead: int) -> RowCode | OrderedCode:
        """The code for those rows, which keeps their order. `lead` bytes will go before each piece."""
        return RowCode(schema, self._width)
