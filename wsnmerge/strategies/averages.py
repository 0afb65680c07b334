"""`averages`: the count, mean and variance of each class."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from wsnmerge.arrays import Floats
from wsnmerge.domain import from_codes, to_codes
from wsnmerge.errors import DecodeError
from wsnmerge.rows import Rows
from wsnmerge.spaces.sketch.sketch import NOMINAL_SPREAD, Sketch
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Work
from wsnmerge.strategies.detection.detectors import bells_work, bounded, described
from wsnmerge.strategies.detection.draws import Evidence, drawn
from wsnmerge.strategies.guards import LARGEST_COUNT, Guarded, GuardedExchange
from wsnmerge.strategies.history import Memory, stored_bytes
from wsnmerge.strategies.learning_base import Learned, SendsOnChange, moments_change
from wsnmerge.work import BYTES_A_REAL

_TOP_CODE = 2**16 - 1
_MOST_READINGS = 2**21 - 1
"""The largest count of three bytes."""
_LEAST_SPREAD = 0.002
"""In shares of the range. It keeps a constant attribute from vetoing a class."""
_SPREAD_STEPS = 20
"""A spread takes one byte: this many steps a doubling, from the least spread up."""


class Averages(Guarded, SendsOnChange, kind="averages"):
    """Each node sends the count, mean and variance of each class, pooled with its children's. The sink
    classifies by Gaussian naive Bayes."""

    uses_learner = "class weights"

    def deploy(self, deployment: Deployment) -> Exchange:
        return _AveragesExchange(self, deployment)


class Moments(NamedTuple):
    """A row for each class, in tamed coordinates."""

    readings: Floats
    mean: Floats
    variance: Floats

    def sketch(self) -> Sketch:
        return Sketch(
            np.diag(self.readings), self.mean, self.variance[:, :, None] * np.eye(self.mean.shape[1])
        )


class _AveragesExchange(GuardedExchange[Moments]):
    has_evidence = True

    def __init__(self, settings: Averages, deployment: Deployment) -> None:
        super().__init__(settings, deployment)
        self._shape = (len(self.schema.classes), len(self.domain.attributes))
        self.memory = Memory(settings.history, self.pooled)
        self.smallest_pack = self._shape[0] * (3 + 3 * self._shape[1])
        self._min_change = settings.min_change
        self.sends_on_change = settings.min_change > 0

    def _empty(self) -> Moments:
        return Moments(np.zeros(self._shape[0]), np.zeros(self._shape), np.zeros(self._shape))

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Moments:
        x, moments = self.domain.tamed(self.schema.numeric(rows.x)), self._empty()
        for label in np.unique(rows.y):
            own = x[rows.y == label]
            moments.readings[label] = len(own)
            moments.mean[label] = own.mean(axis=0)
            moments.variance[label] = own.var(axis=0)
        work.operations += 3 * x.size
        work.real_operations += 4 * moments.mean.size
        work.hold(stored_bytes(rows) + 2 * moments.mean.size * BYTES_A_REAL)
        return moments

    def _encode(self, moments: Moments) -> bytes:
        seen = moments.readings > 0
        steps = _SPREAD_STEPS * np.log2(np.sqrt(moments.variance[seen]).clip(_LEAST_SPREAD) / _LEAST_SPREAD)
        return bytes(
            b"".join(write_count(min(round(count), LARGEST_COUNT)) for count in moments.readings)
            + to_codes(moments.mean[seen], _TOP_CODE).astype("<u2").tobytes()
            + np.rint(steps).astype(np.uint8).tobytes()
        )

    def part_in(self, payload: bytes) -> Moments:
        reader, moments = Reader(payload), self._empty()
        moments.readings[:] = [reader.count() for _ in self.schema.classes]
        if not (seen := moments.readings > 0).any():
            raise DecodeError("The message holds no readings.")
        shape = moments.mean[seen].shape
        moments.mean[seen] = from_codes(reader.array("<u2", shape[0] * shape[1]), _TOP_CODE).reshape(shape)
        steps = reader.array(np.uint8, shape[0] * shape[1]).reshape(shape)
        moments.variance[seen] = (_LEAST_SPREAD * 2 ** (steps / _SPREAD_STEPS)) ** 2
        return moments

    def weight_of(self, part: Moments) -> float:
        return float(part.readings.sum())

    def lightened(self, part: Moments, factor: float, payload: bytes) -> bytes:
        # Rounded so that the total stays, or the next collector would find it too great.
        counts = np.diff(np.rint(part.readings.cumsum() * factor), prepend=0)
        counts[part.readings.argmax()] += not counts.any()
        return self._encode(part._replace(readings=counts))

    def draw_from(self, part: Moments, count: int) -> Rows:
        return drawn(part.sketch(), count, self.draws)

    def compose(self, node: int, own: Moments | None, received: Sequence[bytes], work: Work) -> bytes | None:
        parts = ([own] if own else []) + [self.part_in(payload) for payload in received]
        if not parts:
            return None
        work.real_operations += 10 * parts[0].mean.size * len(parts)
        work.hold_models(2 * 2 * parts[0].mean.size * BYTES_A_REAL)
        return self._encode(self.pooled(parts))

    def differs(self, last: bytes, new: bytes, work: Work) -> bool:
        work.real_operations += 20 * self._shape[0] * self._shape[1]
        return moments_change(self.part_in(last), self.part_in(new)) >= self._min_change

    def pooled(self, parts: Sequence[Moments], shares: Sequence[float] | None = None) -> Moments:
        count, mean, variance = (np.array(field) for field in zip(*parts, strict=True))
        if shares is not None:
            count = count / count.sum(axis=1, keepdims=True) * np.array(shares)[:, None]
        total = count.sum(axis=0)
        weight = (count / np.where(total > 0, total, 1))[:, :, None]
        pooled = (weight * mean).sum(axis=0)
        return Moments(total, pooled, (weight * (variance + (mean - pooled) ** 2)).sum(axis=0))

    def learn(self, known: Moments) -> Learned:
        if (weights := self.learner.weights_of_counts(known.readings, self.schema)) is not None:
            known = known._replace(readings=known.readings * weights)
        known = self._widened(known)
        evidence, pack = Evidence(known.sketch(), known.readings), partial(self._pack, known)
        return Learned(partial(self._naive_bayes, known), partial(self._saved, known), evidence, pack)

    def _widened(self, moments: Moments) -> Moments:
        return moments._replace(variance=moments.variance + self.schema.indicators * NOMINAL_SPREAD**2)

    def detector_of(self, own: Moments) -> Detector:
        return self.unpack(self._encode(self._widened(own)), Work())

    def _pack(self, moments: Moments, budget: int) -> bytes:
        # Only the classes' shares matter now, and a history may have left less than one reading of some.
        count = moments.readings
        return self._encode(moments._replace(readings=np.ceil(count / count.max() * _MOST_READINGS)))

    def unpack(self, payload: bytes, work: Work) -> Detector:
        moments = self.part_in(payload)
        work.real_operations += 4 * moments.mean.size
        each = bells_work(int((moments.readings > 0).sum()), self._shape[1], 1, oblique=False)
        made = Detector(partial(self._naive_bayes, moments), each, saved=partial(self._saved, moments))
        return bounded(made, moments.sketch(), self.schema)

    def _naive_bayes(self, moments: Moments, x: Floats) -> Floats:
        x = self.domain.tamed(self.schema.numeric(x))
        log_odds = np.full((len(x), self._shape[0]), -np.inf)
        for label in np.flatnonzero(moments.readings):
            count, mean, variance = (field[label] for field in moments)
            log_odds[:, label] = np.log(count) - ((x - mean) ** 2 / variance + np.log(variance)).sum(1) / 2
        return np.asarray(softmax(log_odds, axis=1))

    def _saved(self, moments: Moments) -> dict[str, Any]:
        return described(self.schema, "naive-bayes", **moments._asdict())
