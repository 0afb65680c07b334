"""`local`: no messages; each node keeps its own model."""

from collections import defaultdict
from collections.abc import Sequence

from wsnmerge.rows import Rows
from wsnmerge.strategies.base import Deployment, Exchange, Predictor, Work
from wsnmerge.strategies.history import Memory, row_memory
from wsnmerge.strategies.learning_base import LearningExchange, LearningStrategy


class Local(LearningStrategy, kind="local"):
    """Nodes send nothing. The score is the mean over their own models; `history` keeps a node's own rows."""

    def deploy(self, deployment: Deployment) -> Exchange:
        return _LocalExchange(self, deployment)


class _LocalExchange(LearningExchange):
    sends = False

    def __init__(self, settings: Local, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self._memories: dict[int, Memory[Rows]] = defaultdict(
            lambda: row_memory(settings.history, self.random, self.notes, len(deployment.nodes))
        )
        self._fresh: dict[int, Predictor] = {}
        self._last: dict[int, Predictor] = {}
        """The model of each node that ran in the last round."""

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> None:
        # A node that never had a reading only relays, so it gets no memory and no part in the mean.
        if rows or node in self._memories:
            super().train(node, round_, self._memories[node].update(rows or None), work)
        if node in self._last:
            self._fresh.setdefault(node, self._last[node])

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> None:
        self._fresh[node] = self.fit(node, round_, rows, work).predict_proba

    def compose(self, node: int, own: None, received: Sequence[bytes], work: Work) -> None:
        return None

    def absorb(self, received: Sequence[bytes]) -> None:
        self._last, self._fresh = self._fresh, {}

    def predictors(self) -> Sequence[Predictor | None]:
        return [self._last.get(node) for node in self._memories] or [None]
