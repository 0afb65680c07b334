"""The sink's model on its way down: what is sent, when, and what each node then holds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.rows import Rows
from wsnmerge.seeds import random_stream
from wsnmerge.spaces.wire import cut_code
from wsnmerge.spaces.wire.fields import Reader
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Predictor
from wsnmerge.strategies.change import values_change
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.detection.level import level_for, lowered
from wsnmerge.strategies.detection.linear import Linear
from wsnmerge.strategies.detection.mimic import pack_mimic, unpack_mimic
from wsnmerge.strategies.detection.settings import Downlink
from wsnmerge.strategies.detection.wrapper import Wrapper
from wsnmerge.strategies.fedavg import FEATURE_SPAN
from wsnmerge.strategies.learning_base import LearningExchange
from wsnmerge.work import Work

_USUAL_BUDGET = 232
_DRAWS, _QUIET_DRAWS, _CHANGE_POINTS = 5000, 10_000, 500
_LEVEL = np.dtype("<f2")


class _Made(NamedTuple):
    payload: bytes | None
    """None for a model that stays at the sink."""
    detector: Detector
    """What a node makes of the payload."""
    reading: Work
    """What that costs it."""


class Disseminating(Wrapper):
    """Makes a detector of the sink's model after each round, and sends it down if there is a `downlink`."""

    def __init__(
        self, inner: Exchange, source: LearningExchange, deployment: Deployment, downlink: Downlink | None
    ) -> None:
        super().__init__(inner)
        settings = source.settings
        self._source, self._schema, self._downlink = source, source.schema, downlink
        self._seed, self._linear = deployment.seed, settings.detector == "linear"
        self._chance = None
        """How often a quiet reading may pass the level."""
        if settings.false_alarms_per_week and deployment.readings_per_week:
            self._chance = settings.false_alarms_per_week * source.sense_every / deployment.readings_per_week
            self.threshold = 0.5
        self._budget = self._room(getattr(settings, "budget", None)) if downlink else 0
        self._sent: _Made | None = None
        self._silent_for, self._due = 0, False
        self._heard: dict[int, Detector] = {}
        self._own: dict[int, Any] = {}

    @property
    def gap(self) -> int:
        """The rounds from one downlink to the next while the model stays as it is."""
        if (downlink := self._downlink) is None:
            return 1
        return max(downlink.every, downlink.max_silence + 1 if downlink.min_change else 1)

    def _room(self, upward: int | None) -> int:
        """The bytes for the model, without the level."""
        level = _LEVEL.itemsize * (self._chance is not None and not self._linear)
        least = level + (
            Linear.size(self._schema)
            if self._linear
            else self._source.smallest_pack() or cut_code.smallest_budget(len(self._schema.classes))
        )
        written = self._downlink.budget if self._downlink else None
        if written is not None and written < least:
            advice = f"{written} B is too small for this detector. Write {least} B or more."
            raise InputError(advice, key="downlink.budget")
        return (written or max(upward or _USUAL_BUDGET, least)) - level

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Any:
        own = self.inner.train(node, round_, rows, work)
        if own is not None and node not in self._heard:
            self._own[node] = own
        return own

    def absorb(self, received: Sequence[bytes]) -> None:
        self.inner.absorb(received)
        self._silent_for += 1
        downlink, last = self._downlink, self._sent
        if not (downlink or self._linear or self._chance):
            return
        if self._source.predictor is None or (downlink and last and self._silent_for < downlink.every):
            return
        evidence = self._source.evidence()
        made = self._make(self._source.predictor, evidence)
        if downlink and last and downlink.min_change and self._silent_for <= downlink.max_silence:
            points = self._points(evidence)
            if values_change(last.detector(points), made.detector(points)) < downlink.min_change:
                return
        self._sent, self._silent_for, self._due = made, 0, True

    def _random(self) -> np.random.Generator:
        """The same in every round, so that an unchanged model gives an unchanged detector."""
        return random_stream(self._seed, "detector")

    def _points(self, evidence: Evidence | None) -> Floats:
        if evidence:
            return evidence.balanced(_CHANGE_POINTS, self._schema, self._random()).x
        return self._schema.as_taken(self._source.domain.sample(_CHANGE_POINTS, self._random()))

    def _make(self, predictor: Predictor, evidence: Evidence | None) -> _Made:
        schema, positive = self._schema, self._schema.positive or 0
        if self._linear:
            assert evidence
            rule = Linear.fit(evidence.balanced(_DRAWS, schema, self._random()), evidence.totals, schema)
            if self._chance is not None:
                rule = rule.lowered(positive, self._level(rule.detector(), evidence))
            payload = rule.encode()
        elif self._downlink:
            payload = self._pack(predictor, evidence)
            if self._chance is not None:
                level = self._level(self._unpack(payload, Work()), evidence)
                payload = np.array(level, _LEVEL).tobytes() + payload
        else:
            return _Made(None, lowered(Detector(predictor), positive, self._level_at_sink(evidence)), Work())
        reading = Work()
        return _Made(payload, self._read(payload, reading), reading)

    def _pack(self, predictor: Predictor, evidence: Evidence | None) -> bytes:
        if self._source.smallest_pack():
            return self._source.pack(self._budget)
        return pack_mimic(predictor, self._points(evidence) if evidence else None, self._schema, self._budget)

    def _unpack(self, payload: bytes, work: Work) -> Detector:
        if self._source.smallest_pack():
            return self._source.unpack(payload, work)
        return unpack_mimic(payload, self._schema, work)

    def _read(self, payload: bytes, work: Work) -> Detector:
        if self._linear:
            work.real_operations += len(payload) // 2
            return Linear.decode(payload, self._schema).detector()
        if self._chance is None:
            return self._unpack(payload, work)
        reader = Reader(payload)
        level = float(reader.array(_LEVEL, 1)[0])
        return lowered(self._unpack(reader.take(reader.remaining), work), self._schema.positive or 0, level)

    def _level(self, predictor: Predictor, evidence: Evidence | None) -> float:
        assert evidence
        assert self._chance is not None
        quiet = np.where(np.arange(len(evidence.totals)) == self._schema.positive, 0, evidence.totals)
        # Without both kinds of reading, there is nothing to tell apart.
        if not 0 < quiet.sum() < evidence.totals.sum():
            return 0.0
        x = evidence.draw(_QUIET_DRAWS * quiet / quiet.sum(), self._schema, self._random()).x
        return level_for(predictor(x)[:, self._schema.positive], self._chance) if len(x) else 0.0

    def _level_at_sink(self, evidence: Evidence | None) -> float:
        assert evidence
        assert self._source.predictor
        rows = evidence.source
        if not isinstance(rows, Rows) or len(rows) < 2:
            return self._level(self._source.predictor, evidence)
        # A model is too sure of the rows that it was trained on, so one half judges a model of the other.
        model = self._source.fit_at_sink(rows[::2])
        return self._level(model.predict_proba, evidence._replace(source=rows[1::2]))

    def downlink(self) -> bytes | None:
        due, self._due = self._due, False
        return self._sent.payload if due and self._downlink and self._sent else None

    def hear(self, node: int, payload: bytes, work: Work) -> None:
        if self._sent and payload == self._sent.payload:  # The same bytes decode to the same at every node.
            self._heard[node] = self._sent.detector
            work.add(self._sent.reading)
        else:
            self._heard[node] = self._read(payload, work)
        self._own.pop(node, None)

    def detector(self, node: int) -> Detector | None:
        if node in self._own:
            return self._source.detector_of(self._own[node])
        return self._heard.get(node)

    def predictors(self) -> Sequence[Predictor | None]:
        if not (self._downlink or self._linear or self._chance):
            return self.inner.predictors()
        return [self._sent.detector if self._sent and self._source.predictor else None]

    def model_json(self) -> dict[str, Any] | None:
        if not (self._linear and self._sent and self._sent.payload):
            return self.inner.model_json()
        matrix = Linear.decode(self._sent.payload, self._schema).matrix
        # Saved as `fedavg` saves its model, whose features are centred and stretched.
        weights = np.vstack([matrix[:-1] / FEATURE_SPAN, matrix[-1] + matrix[:-1].sum(axis=0) / 2])
        return self._source.describe("softmax", weights=weights)
