"""`readings`: every row goes to the sink."""

from collections.abc import Sequence
from typing import Any

from wsnmerge.learning.base import Model
from wsnmerge.rows import Rows
from wsnmerge.strategies.base import Deployment, Exchange, Work
from wsnmerge.strategies.codes.rows import RowCode
from wsnmerge.strategies.history import row_memory
from wsnmerge.strategies.learning_base import LearningExchange, LearningStrategy


class Readings(LearningStrategy, kind="readings"):
    """Each node sends its rows, which are relayed unchanged. The sink trains on them all."""

    def deploy(self, deployment: Deployment) -> Exchange:
        return ReadingsExchange(self, deployment)


class ReadingsExchange(LearningExchange):
    combines = False

    def __init__(self, settings: LearningStrategy, deployment: Deployment, width: int = 2) -> None:
        super().__init__(settings, deployment)
        self.code = RowCode(self.schema, width)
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
        return rows

    def model_json(self) -> dict[str, Any] | None:
        return self._model.space().to_dict() if self._model else None
