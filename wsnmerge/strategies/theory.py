"""`theory`: every node's model goes to the sink, which asks the one most likely to be right."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.learning.learners.models import SpaceModel
from wsnmerge.learning.learners.stars import StarModel
from wsnmerge.learning.theory.classifiers import Bayes, Neighbours
from wsnmerge.learning.theory.theories import AccuracyGraphs, Answer, select
from wsnmerge.rows import Rows
from wsnmerge.strategies import theory_code
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Work
from wsnmerge.strategies.detection.detectors import model_work
from wsnmerge.strategies.history import ThinnedMemory, some_of, stored_bytes
from wsnmerge.strategies.learning_base import Learned, LearningExchange, LearningStrategy, described
from wsnmerge.strategies.theory_code import Theory

_HISTORY_MODELS = 200
_BYTES_A_RESULT = 4
"""A mote keeps the class, the confidence and the outcome of each cross-validated prediction."""


class TheoryCombination(LearningStrategy, kind="theory"):
    """Each node sends its model and its cross-validated accuracy graphs, which are relayed unchanged. For
    each query, the sink asks the model with the best estimated accuracy."""

    def deploy(self, deployment: Deployment) -> Exchange:
        return TheoryExchange(self, deployment)


class TheoryExchange(LearningExchange):
    combines = False

    def __init__(self, settings: LearningStrategy, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        history, notes, random = settings.history, self.notes, self.random
        self._memory = ThinnedMemory(
            history, self._join, self._bytes_of, most=_HISTORY_MODELS, notes=notes, random=random
        )
        self._received = self._received_bytes = 0

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> bytes:
        def answer(train: Ints, test: Ints) -> Answer:
            model = self._train(node, round_, rows[train], work)
            if isinstance(model, SpaceModel) and not model.is_oblique:
                work.operations += len(test) * model.query_operations
            else:
                work.real_operations += len(test) * model.query_operations
            return model.answer(rows.x[test])

        graphs = AccuracyGraphs.cross_validate(answer, rows.y, len(self.schema.classes), self.random)
        model = self._train(node, round_, rows, work)
        payload = theory_code.encode(Theory(model, graphs), self.schema)
        # Sorting the predictions, sliding the window and picking knots; then writing each byte.
        work.operations += len(rows) * (math.log2(len(rows)) + 30) + 8 * len(payload)
        work.hold_models(len(payload))
        work.hold(stored_bytes(rows) + len(rows) * _BYTES_A_RESULT + len(payload))
        return payload

    def _train(self, node: int, round_: int, rows: Rows, work: Work) -> Bayes | Neighbours | SpaceModel:
        """A model in the form that travels, so that its graphs describe what the sink will ask."""
        model = self.fit(node, round_, rows, work)
        if isinstance(model, StarModel):
            return model.fitted
        return SpaceModel(self.space_of_model(model, rows, work), self.schema, model.operations)

    def compose(self, node: int, own: bytes | None, received: Sequence[bytes], work: Work) -> bytes | None:
        return own

    def _bytes_of(self, theories: np.ndarray) -> int:
        """Each is taken to be as long as the mean message."""
        return len(theories) * self._received_bytes // self._received

    def part_in(self, payload: bytes) -> Theory:
        return theory_code.decode(payload, self.schema)

    def absorb(self, received: Sequence[bytes]) -> None:
        self._received += len(received)
        self._received_bytes += sum(map(len, received))
        arrived = np.array([self.part_in(payload) for payload in received])
        known = self._memory.update(arrived if received else None)
        ties, self.learned = int(self.random.integers(2**31)), None
        if known is not None:
            self.learned = Learned(partial(_ask, list(known), ties), partial(self._saved, list(known)))

    def detector_of(self, own: bytes) -> Detector:
        model = self.part_in(own).model
        return Detector(lambda x: model.answer(x)[0], model_work(model, self.schema))

    def _join(self, rounds: Sequence[np.ndarray], shares: Sequence[float] | None) -> np.ndarray:
        """A model answers or it does not, so an earlier round counts for less by keeping fewer of them."""
        if shares is None:
            return np.concatenate(rounds)
        kept = []
        for theories, share in zip(rounds, shares, strict=True):
            # Rounded at random, so that the one model of a small network can fade too.
            count = int(share / shares[-1] * len(rounds[-1]) + self.random.random() * (share != shares[-1]))
            kept.append(some_of(theories, count, self.random))
        return np.concatenate(kept)

    def _saved(self, theories: Sequence[Theory]) -> dict[str, Any]:
        return described(self.schema, "theories") | {"theories": [_as_json(theory) for theory in theories]}


def _ask(theories: Sequence[Theory], seed: int, x: Floats) -> Floats:
    """The answers of all models to a block of queries are held at once, so blocks shrink as models grow."""
    block, chosen = max(64, 2_000_000 // len(theories)), []
    for start in range(0, max(len(x), 1), block):
        answers = [theory.model.answer(x[start : start + block]) for theory in theories]
        estimates = [theory.graphs.estimate(answer) for theory, answer in zip(theories, answers, strict=True)]
        chosen.append(select(estimates, answers, seed))
    return np.concatenate(chosen)


def _as_json(theory: Theory) -> dict[str, Any]:
    model = theory.model
    graphs = [{"confidence": x.tolist(), "accuracy": y.tolist()} for x, y in theory.graphs.points]
    common = {"overall_accuracy": theory.graphs.overall, "graphs": graphs}
    if isinstance(model, SpaceModel):
        return {**common, "space": model.space().to_dict()}
    own: dict[str, Any] = {
        "weights": model.weights.tolist(),
        "cuts": [cuts.tolist() for cuts in model.bins.cuts],
    }
    if isinstance(model, Bayes):
        counts = [model.counts[model.bins.slots_of(index)].tolist() for index in range(len(model.bins.cuts))]
        return {**common, "nb": {**own, "class_counts": model.class_counts.tolist(), "counts": counts}}
    readings = np.where(np.isnan(model.rows.x), np.array(None), model.rows.x).tolist()
    return {**common, "ib1": {**own, "readings": readings, "labels": model.rows.y.tolist()}}
