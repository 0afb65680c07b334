"""The sink's model on its way down: what is sent, when, and what each node then holds."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.rows import Rows
from wsnmerge.seeds import random_stream
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.wire.fields import Reader
from wsnmerge.strategies.base import Composed, Deployment, Detector, Exchange, Predictor, Wrapper
from wsnmerge.strategies.detection import level
from wsnmerge.strategies.detection.detectors import (
    bounded,
    linear_size,
    lowered,
    pack_linear,
    pack_mimic,
    unpack_linear,
)
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.detection.level import TAIL_BYTES
from wsnmerge.strategies.detection.reports import Reporting
from wsnmerge.strategies.learning_base import Downlink, Learned, LearningExchange, values_change
from wsnmerge.units import DAY
from wsnmerge.work import Work

WEEK = 7 * DAY
_USUAL_BUDGET = 232
_DRAWS, _QUIET_DRAWS, _CHANGE_POINTS = 5000, 10_000, 500
_LEVEL = np.dtype("<f2")


def _closed(parts: Sequence[bytes], tail: Floats) -> list[bytes]:
    """The first message carries the tail, and any others an empty one."""
    return [bytes(part) + (bytes(TAIL_BYTES) if at else level.encode(tail)) for at, part in enumerate(parts)]


class Disseminating(Wrapper):
    """Makes a detector of the sink's model after each round, and sends it down if there is a `downlink`."""

    def __init__(
        self, inner: Exchange, source: LearningExchange, deployment: Deployment, downlink: Downlink | None
    ) -> None:
        super().__init__(inner)
        settings = source.settings
        self._source, self._schema, self._downlink = source, source.schema, downlink
        self._deployment, self._linear = deployment, settings.detector == "linear"
        self._positive, self._tuner = source.schema.positive or 0, level.Tuner()
        self._chance = None
        """How often a quiet reading may pass the level."""
        if settings.false_alarms_per_week and deployment.readings_per_week:
            self._chance = settings.false_alarms_per_week * source.sense_every / deployment.readings_per_week
            self.threshold = 0.5
        self._budget = self._room(getattr(settings, "budget", None)) if downlink else 0
        self._makes = bool(downlink or self._linear or isinstance(inner, Reporting))
        """False where each node keeps to its own model."""
        self._sent: Detector | None = None
        self._in_force: float | None = None
        """Its level, unless it knows no event."""
        self._due: bytes | None = None
        self._silent_for = 0
        silence = downlink.max_silence + 1 if downlink and downlink.min_change else 1
        self.gap = max(downlink.every if downlink else 1, silence)
        """The rounds from one downlink to the next while the model stays as it is."""
        self._heard: dict[int, Detector] = {}
        self._own: dict[int, Any] = {}
        self._read = lru_cache(maxsize=2)(self._decoded)  # The same bytes decode alike at every node.
        self._span = max(settings.period or deployment.period, 0 if downlink else deployment.period)
        """The seconds that one tail covers."""
        self._feeds_back = bool(self._chance and downlink)
        """Whether each message on its way up ends in a tail."""
        self._tails: dict[int, Floats] = {}
        self._composed_at = 0.0
        """The level of the node that composed last."""

    def _room(self, upward: int | None) -> int:
        """The bytes for the model, without the level."""
        lead = _LEVEL.itemsize * (self._chance is not None)
        least = lead + (linear_size(self._schema) if self._linear else self._source.smallest_pack)
        written = self._downlink.budget if self._downlink else None
        if written is not None and written < least:
            advice = f"{written} B is too small for this detector. Write {least} B or more."
            raise InputError(advice, key="downlink.budget")
        return (written or max(upward or _USUAL_BUDGET, least)) - lead

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> Any:
        own = self.inner.train(node, round_, rows, work)
        if own is not None and node not in self._heard:
            self._own[node] = own
        if self._feeds_back and rows:
            held = self._heard.get(node)
            taken = self._deployment.readings_per_week * self._span / WEEK / self.sense_every
            self._tails[node] = self._tail(held, rows, taken)
            if held:
                work.operations += len(rows) * (held.work.operations + level.STEPS)
                work.real_operations += len(rows) * held.work.real_operations
        return own

    def _tail(self, detector: Detector | None, rows: Rows, classified: float) -> Floats:
        """From one node's labelled rows of a round, which the detector has not learned from.

        `classified` are the round's readings of all nodes.
        """
        known, positive = self._deployment, self._positive
        scores = level.scores_of(detector, rows.x, positive) if detector else np.full(len(rows), -np.inf)
        # The fewer readings have labels, the fewer of them lie within `confirm` and `hold_off`.
        confirm = round(known.confirm * min(len(rows) * len(known.nodes) / classified, 1))
        hold_off = math.ceil(known.hold_off * len(rows) / self._span - 1e-9)
        return level.tail_of(scores, rows.y != positive, max(confirm, 1), max(hold_off, 1))

    def _opened(self, received: Sequence[bytes]) -> tuple[list[bytes], Floats]:
        """The messages of the exchange inside, and the sum of their tails."""
        tails = (level.decode(each[-TAIL_BYTES:]) for each in received)
        return [each[:-TAIL_BYTES] for each in received], sum(tails, np.zeros(level.STEPS))

    def unwrapped_payload(self, payload: bytes) -> bytes | None:
        return self.inner.unwrapped_payload(payload[:-TAIL_BYTES] if self._feeds_back else payload)

    def screen(self, received: Sequence[bytes], nodes: Sequence[int], work: Work) -> list[bytes]:
        if not self._feeds_back:
            return self.inner.screen(received, nodes, work)
        parts, tail = self._opened(received)
        return _closed(self.inner.screen(parts, nodes, work), tail)

    def compose(self, node: int, own: Any, received: Sequence[bytes], work: Work) -> Composed:
        if not self._feeds_back:
            return self.inner.compose(node, own, received, work)
        parts, tail = self._opened(received)
        tail += self._tails.pop(node, 0)
        work.operations += 4 * level.STEPS * (1 + len(received))
        self._composed_at = self._heard[node].log_odds if node in self._heard else 0.0
        made = self.inner.compose(node, own, parts, work)
        if isinstance(made, list):
            return _closed(made, tail)
        return None if made is None else _closed([made], tail)[0]

    def differs(self, last: bytes, new: bytes, work: Work) -> bool:
        if not self._feeds_back:
            return self.inner.differs(last, new, work)
        # A false alarm must be told, and only once.
        (last, new), tail = self._opened([last, new])
        return level.passing(tail, self._composed_at) > 0 or self.inner.differs(last, new, work)

    def _tune(self, received: Sequence[bytes]) -> Sequence[bytes]:
        """Learn how the last level did. Gives the messages for the exchange inside."""
        if self._feeds_back:
            received, tail = self._opened(received)
        elif isinstance(self.inner, Reporting) and self.false_alarms_per_week:
            labelled, fresh = self.inner.by_node(received)
            tails = (self._tail(self._sent, rows, fresh or 1) for rows in labelled if rows)
            tail = sum(tails, np.zeros(level.STEPS))
            if fresh:  # Only the readings that reach the sink can raise alarms.
                self._chance = self.false_alarms_per_week * self._span / WEEK / fresh
        else:
            return received
        self._tuner.add(tail, self._chance or 0, self._in_force)
        return received

    def absorb(self, received: Sequence[bytes]) -> None:
        self.inner.absorb(self._tune(received))
        self._silent_for += 1
        too_soon = self._downlink and self._sent and self._silent_for < self._downlink.every
        if self._makes and (learned := self._source.learned) and not too_soon:
            payload = self._pack(learned)
            detector = self._at_sink(learned) if payload is None else self._read(payload)[0]
            if self._is_news(detector, learned.evidence):
                self._sent, self._silent_for, self._due = detector, 0, payload if self._downlink else None
                knows_events = learned.evidence and learned.evidence.totals[self._positive]
                self._in_force = detector.log_odds if knows_events else None

    def _is_news(self, new: Detector, evidence: Evidence | None) -> bool:
        downlink, last = self._downlink, self._sent
        if not (downlink and last and downlink.min_change) or self._silent_for > downlink.max_silence:
            return True
        if self._tuner.credit < 0 and new.log_odds > last.log_odds:  # Too many false alarms have come.
            return True
        points = self._points(evidence)
        return values_change(last(points), new(points)) >= downlink.min_change

    def _random(self) -> np.random.Generator:
        """The same in every round, so that an unchanged model gives an unchanged detector."""
        return random_stream(self._deployment.seed, "detector")

    def _points(self, evidence: Evidence | None) -> Floats:
        if evidence:
            return evidence.balanced(_CHANGE_POINTS, self._schema, self._random()).x
        return self._schema.as_taken(self._source.domain.sample(_CHANGE_POINTS, self._random()))

    def _pack(self, learned: Learned) -> bytes | None:
        """The level, if a rate is wanted, and then the model."""
        schema, evidence = self._schema, learned.evidence
        if self._linear:
            assert evidence
            model = pack_linear(evidence.balanced(_DRAWS, schema, self._random()), evidence.totals, schema)
        elif not self._downlink:
            return None
        elif learned.pack:
            model = learned.pack(self._budget)
        else:
            model = pack_mimic(learned.predict, evidence and self._points(evidence), schema, self._budget)
        if self._chance is None or evidence is None:
            return model
        return np.array(self._level(self._unpack(model, Work()), evidence), _LEVEL).tobytes() + model

    def _unpack(self, model: bytes, work: Work) -> Detector:
        return unpack_linear(model, self._schema, work) if self._linear else self._source.unpack(model, work)

    def _decoded(self, payload: bytes) -> tuple[Detector, Work]:
        """What a node makes of a message, and what that costs it."""
        reader, work = Reader(payload), Work()
        if self._chance is None:
            return self._unpack(payload, work), work
        log_odds = float(reader.array(_LEVEL, 1)[0])
        return lowered(self._unpack(reader.take(reader.remaining), work), self._positive, log_odds), work

    def _at_sink(self, learned: Learned) -> Detector:
        """The whole model, since it need not travel."""
        made, judged, evidence = Detector(learned.predict), learned.predict, learned.evidence
        assert evidence
        source = evidence.source
        if self._chance is not None:
            if isinstance(source, Rows) and len(source) > 1:
                # A model is too sure of its own rows, so one half of them judges a model of the other.
                judged = self._source.fit_at_sink(source[::2]).predict_proba
                evidence = evidence._replace(source=source[1::2])
            made = lowered(made, self._positive, self._level(judged, evidence))
        return bounded(made, source, self._schema) if isinstance(source, Sketch) else made

    def _level(self, predictor: Predictor, evidence: Evidence) -> float:
        quiet, drawn = np.where(np.arange(len(evidence.totals)) == self._positive, 0, evidence.totals), 0.0
        # Without both kinds of reading, there is nothing to tell apart.
        if self._chance and 0 < quiet.sum() < evidence.totals.sum():
            x = evidence.draw(_QUIET_DRAWS * quiet / quiet.sum(), self._schema, self._random()).x
            drawn = level.level_for(predictor(x)[:, self._positive], self._chance) if len(x) else 0.0
        return self._tuner.level(drawn)

    def downlink(self) -> bytes | None:
        due, self._due = self._due, None
        return due

    def hear(self, node: int, payload: bytes, work: Work) -> None:
        self._heard[node], reading = self._read(payload)
        work.add(reading)
        self._own.pop(node, None)

    def detector(self, node: int) -> Detector | None:
        if node in self._own:
            return self._source.detector_of(self._own[node])
        return self._heard.get(node)

    def predictors(self) -> Sequence[Predictor | None]:
        if not self._makes:
            return self.inner.predictors()
        return [self._sent if self._source.learned else None]

    def node_models(self, most: int) -> list[tuple[int, Predictor, dict[str, Any]]]:
        if self._makes:
            return []
        held = ((node, self.detector(node)) for node in sorted(self._own)[:most])
        return [(node, own, saved) for node, own in held if own and (saved := own.saved())]

    def model_json(self) -> dict[str, Any] | None:
        if not (self._linear and self._sent and (saved := self._sent.saved())):
            return self.inner.model_json()
        saved["weights"][-1][self._positive] -= self._sent.log_odds
        return saved
