"""`fedavg`: federated averaging of a linear softmax model."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from pydantic import Field
from scipy.special import softmax

from wsnmerge.arrays import Floats
from wsnmerge.errors import DecodeError
from wsnmerge.rows import Rows
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Work
from wsnmerge.strategies.detection.detectors import FEATURE_SPAN, features, softmax_detector
from wsnmerge.strategies.detection.draws import probed
from wsnmerge.strategies.guards import LARGEST_COUNT, Guarded, GuardedExchange
from wsnmerge.strategies.history import Memory, stored_bytes
from wsnmerge.strategies.learning_base import Learned
from wsnmerge.work import BYTES_A_REAL

_MOMENTUM = 0.9


class FedAvg(Guarded, kind="fedavg"):
    """Each node trains a linear softmax model on from the sink's last one. Weights are averaged by the
    number of readings on the way up, and the sink's come back down."""

    uses_learner = "class weights"
    trains_on = True

    steps: int = Field(30, ge=1, le=10_000)
    """Steps of gradient descent with momentum, each over all the node's readings of the round."""
    rate: float = Field(0.3, gt=0, le=10)
    """The size of a step."""

    def deploy(self, deployment: Deployment) -> Exchange:
        return _FedAvgExchange(self, deployment)


class _Weights(NamedTuple):
    readings: float
    matrix: Floats
    """A row for each attribute and one for the intercept; a column for each class."""


class _FedAvgExchange(GuardedExchange[_Weights]):
    sends_down = False

    def __init__(self, settings: FedAvg, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self._settings = settings
        self._start = np.zeros((len(self.domain.attributes) + 1, len(self.schema.classes)))
        usual = [1 / count if count else 0.5 for count in self.schema.value_counts for _ in range(count or 1)]
        self._centre = np.append(FEATURE_SPAN * (np.array(usual) - 0.5), 0)
        """The middle of each feature. Descent diverges on many 0/1 columns unless they are centred."""
        self._heard: dict[int, Floats] = {}
        self._own: dict[int, Floats] = {}
        self._detectors = WeakValueDictionary[bytes, Detector]()
        self.memory = Memory(settings.history, self.pooled)

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> _Weights:
        x, wanted = features(rows.x, self.schema) - self._centre, np.eye(len(self.schema.classes))[rows.y]
        matrix, velocity = self._heard.get(node, self._start).copy(), self._start
        matrix[-1] += self._centre @ matrix
        weighted = x * self.class_weights(node, rows)[rows.y, None]
        for _ in range(self._settings.steps):
            gradient = weighted.T @ (softmax(x @ matrix, axis=1) - wanted) / len(x)
            velocity = _MOMENTUM * velocity - self._settings.rate * gradient
            matrix = matrix + velocity
        matrix[-1] -= self._centre @ matrix
        work.real_operations += 4 * self._settings.steps * len(x) * matrix.size
        work.hold(stored_bytes(rows) + 3 * matrix.size * BYTES_A_REAL)  # With the velocity and the gradient.
        self._own[node] = matrix
        return _Weights(len(rows), matrix)

    def _encode(self, weights: _Weights) -> bytes:
        # Softmax sees only differences between classes, so the first class's column need not travel.
        relative = (weights.matrix[:, 1:] - weights.matrix[:, :1]).clip(-6e4, 6e4)
        count = write_count(min(max(1, round(weights.readings)), LARGEST_COUNT))
        return count + relative.astype("<f2").tobytes()

    def part_in(self, payload: bytes) -> _Weights:
        reader, matrix = Reader(payload), self._start.copy()
        readings = reader.count()
        matrix[:, 1:] = reader.array("<f2", matrix[:, 1:].size).reshape(len(matrix), -1)
        if not readings or not np.isfinite(matrix).all():
            raise DecodeError("The message holds no valid weights.")
        return _Weights(readings, matrix)

    def weight_of(self, part: _Weights) -> float:
        return part.readings

    def lightened(self, part: _Weights, factor: float, payload: bytes) -> bytes:
        return self._encode(part._replace(readings=part.readings * factor))

    def draw_from(self, part: _Weights, count: int) -> Rows:
        return probed(lambda x: features(x, self.schema) @ part.matrix, self.schema, count, self.draws)

    def compose(self, node: int, own: _Weights | None, received: Sequence[bytes], work: Work) -> bytes | None:
        parts = ([own] if own else []) + [self.part_in(payload) for payload in received]
        if not parts:
            return None
        work.real_operations += 3 * self._start.size * len(parts)
        work.hold_models(3 * self._start.size * BYTES_A_REAL)
        return self._encode(self.pooled(parts))

    def pooled(self, parts: Sequence[_Weights], shares: Sequence[float] | None = None) -> _Weights:
        counts = np.array(shares or [part.readings for part in parts], float)
        return _Weights(counts.sum(), np.average([part.matrix for part in parts], axis=0, weights=counts))

    def learn(self, known: _Weights) -> Learned:
        model = softmax_detector(known.matrix, self.schema, len(self.schema.classes))
        return Learned(model.predict, model.saved)

    def downlink(self) -> bytes | None:
        return self._encode(self.known) if self.known else None

    def hear(self, node: int, payload: bytes, work: Work) -> None:
        self._heard[node] = self.part_in(payload).matrix
        work.real_operations += self._start.size

    def detector(self, node: int) -> Detector | None:
        if (matrix := self._heard.get(node, self._own.get(node))) is None:
            return None
        made = softmax_detector(matrix, self.schema, len(self.schema.classes))
        return self._detectors.setdefault(matrix.tobytes(), made)  # Nodes with one model share a call.
