"""`local`: no messages; each node keeps its own model."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from wsnmerge.learning.base import Model, space_if_any
from wsnmerge.rows import Rows
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Predictor, Sinkless, Work
from wsnmerge.strategies.detection.detectors import model_work
from wsnmerge.strategies.history import Memory, row_memory
from wsnmerge.strategies.learning_base import LearningExchange, LearningStrategy


class Local(LearningStrategy, kind="local"):
    """Nodes send nothing. The score is the mean over their own models; `history` keeps a node's own rows."""

    def deploy(self, deployment: Deployment) -> Exchange:
        return _LocalExchange(self, deployment)


class _LocalExchange(LearningExchange, Sinkless):
    sends_down = has_sink_model = False

    def __init__(self, settings: Local, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self._memories: dict[int, Memory[Rows]] = defaultdict(
            lambda: row_memory(settings.history, self.random, self.notes, len(deployment.nodes))
        )
        self._fresh: dict[int, Model] = {}
        self._last: dict[int, Model] = {}
        """The model of each node that ran in the last round."""

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> None:
        # A node that never had a reading only relays, so it gets no memory and no part in the mean.
        if rows or node in self._memories:
            super().train(node, round_, self._memories[node].update(rows or None), work)
        if node in self._last:
            self._fresh.setdefault(node, self._last[node])

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> None:
        self._fresh[node] = self.fit(node, round_, rows, work)

    def absorb(self, received: Sequence[bytes]) -> None:
        self._last, self._fresh = self._fresh, {}

    def memories(self) -> list[Memory[Rows]]:
        return list(self._memories.values())

    def predictors(self) -> Sequence[Predictor | None]:
        models = [self._last.get(node) for node in self._memories] or [None]
        return [model.predict_proba if model else None for model in models]

    def detector(self, node: int) -> Detector | None:
        model = self._last.get(node)
        return Detector(model.predict_proba, model_work(model, self.schema)) if model else None

    def node_models(self, most: int) -> list[tuple[int, Predictor, dict[str, Any]]]:
        spaces = ((node, model, space_if_any(model)) for node, model in sorted(self._last.items())[:most])
        return [(node, model.predict_proba, space.to_dict()) for node, model, space in spaces if space]
