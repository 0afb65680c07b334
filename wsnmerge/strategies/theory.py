"""`theory`: every node's model goes to the sink, which asks the one most likely to be right.

docs/theory.md gives the format of its messages.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.domain import from_codes, tame, to_codes, untame
from wsnmerge.errors import DecodeError
from wsnmerge.learning.learners.models import SpaceModel
from wsnmerge.learning.learners.stars import StarModel
from wsnmerge.learning.theory.classifiers import Bayes, Bins, Neighbours
from wsnmerge.learning.theory.theories import AccuracyGraphs, Answer, select
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.spaces.wire import cut_code
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Work
from wsnmerge.strategies.detection.detectors import described, model_work
from wsnmerge.strategies.history import ThinnedMemory, some_of, stored_bytes
from wsnmerge.strategies.learning_base import Learned, LearningExchange, LearningStrategy
from wsnmerge.strategies.rows.readings import RowCode

_HISTORY_MODELS = 200
_BYTES_A_RESULT = 4
"""A mote keeps the class, the confidence and the outcome of each cross-validated prediction."""
TAG = 0b0111
"""The first four bits of the message: wire version 1, a theory."""
_BAYES, _NEIGHBOURS, _SPACE, _WEIGHTED = 0, 1, 2, 4

_MAX_KNOTS = 6
_TOLERANCE = 0.03
"""A graph gets no further knot once it is nowhere further off than this."""
# A half-precision float of 1 - confidence is finest near 1, where posteriors and typicalities crowd.
_KNOT = np.dtype([("doubt", "<f2"), ("accuracy", "u1")])
_TOP_CUT = 65534
_MAX_ROWS = 2**40


class TheoryCombination(LearningStrategy, kind="theory"):
    """Each node sends its model and its cross-validated accuracy graphs, which are relayed unchanged. For
    each query, the sink asks the model with the best estimated accuracy."""

    def deploy(self, deployment: Deployment) -> Exchange:
        return TheoryExchange(self, deployment)


@dataclass(frozen=True, eq=False)
class Theory:
    model: Bayes | Neighbours | SpaceModel
    graphs: AccuracyGraphs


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
        payload = encode(Theory(model, graphs), self.schema)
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
        return decode(payload, self.schema)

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


def encode(theory: Theory, schema: Schema) -> bytes:
    model = theory.model
    if isinstance(model, SpaceModel):
        form, body = _SPACE, cut_code.encode(model.space())
    elif isinstance(model, Bayes):
        form, body = _BAYES, _write_bayes(model, schema)
    else:
        form, body = _NEIGHBOURS, write_count(len(model.rows)) + RowCode(schema).encode(model.rows)
    if not isinstance(model, SpaceModel) and (model.weights != 1).any():
        form, body = form + _WEIGHTED, model.weights.astype("<f4").tobytes() + body
    return bytes([TAG << 4 | form]) + _write_graphs(theory.graphs) + body


def decode(payload: bytes, schema: Schema) -> Theory:
    reader, classes = Reader(payload), len(schema.classes)
    tag, form = divmod(reader.take(1)[0], 16)
    if tag != TAG or form not in (_BAYES, _NEIGHBOURS, _SPACE, _BAYES + _WEIGHTED, _NEIGHBOURS + _WEIGHTED):
        raise DecodeError("The message is not a theory of wire version 1.")
    graphs = _read_graphs(reader, classes)
    if form == _SPACE:
        space = cut_code.decode(reader.take(reader.remaining), schema.domain, schema.classes)
        return Theory(SpaceModel(space, schema, operations=0), graphs)
    weights = _read_weights(reader, classes) if form & _WEIGHTED else np.ones(classes)
    model = (_read_neighbours if form & _NEIGHBOURS else _read_bayes)(reader, schema, weights)
    if reader.remaining:
        raise DecodeError("The message goes on after its model.")
    return Theory(model, graphs)


def _write_graphs(graphs: AccuracyGraphs) -> bytes:
    written = bytearray([round(255 * graphs.overall)])
    for confidence, accuracy in graphs.points:
        kept = _knots(confidence, accuracy)
        knots = np.empty(len(kept), _KNOT)
        knots["doubt"] = np.clip(1 - confidence[kept], -60000, 60000)
        knots["accuracy"] = np.rint(255 * accuracy[kept])
        distinct = np.unique(-knots["doubt"], return_index=True)[1]
        written += bytes([len(distinct)]) + knots[distinct].tobytes()
    return bytes(written)


def _knots(x: Floats, y: Floats) -> list[int]:
    """The two ends, then again and again the point that the line through the knots misses most."""
    if len(x) == 0 or np.ptp(y) <= _TOLERANCE:
        return [len(x) // 2] if len(x) else []
    kept = [0, len(x) - 1]
    while len(kept) < _MAX_KNOTS:
        missed = np.abs(np.interp(x, x[kept], y[kept]) - y)
        if missed.max() <= _TOLERANCE:
            break
        kept = sorted([*kept, int(missed.argmax())])
    return kept


def _read_graphs(reader: Reader, classes: int) -> AccuracyGraphs:
    overall, points = reader.take(1)[0] / 255, []
    for _ in range(classes):
        knots = reader.array(_KNOT, reader.take(1)[0])
        if len(knots) > _MAX_KNOTS or not np.isfinite(knots["doubt"]).all():
            raise DecodeError("An accuracy graph has too many knots, or one that is not a number.")
        confidence = 1 - knots["doubt"].astype(np.float64)
        if (np.diff(confidence) <= 0).any():
            raise DecodeError("The knots of an accuracy graph are out of order.")
        points.append((confidence, knots["accuracy"] / 255))
    return AccuracyGraphs(tuple(points), overall)


def _read_weights(reader: Reader, classes: int) -> Floats:
    weights = reader.array("<f4", classes)
    if not (np.isfinite(weights).all() and (weights > 0).all()):
        raise DecodeError("A class weight is not a number above 0.")
    return weights.astype(np.float64)


def _read_neighbours(reader: Reader, schema: Schema, weights: Floats) -> Neighbours:
    """The cuts and the metric follow from the rows, so they do not travel."""
    code = RowCode(schema)
    rows = code.decode(reader.take(reader.count() * code.row_bytes))
    if not rows:
        raise DecodeError("The model has no rows.")
    return Neighbours.fit(rows, schema.value_counts, weights)


def _range(attribute: Attribute) -> tuple[Floats, Floats]:
    return np.array(attribute.low), np.array(attribute.high - attribute.low)


def _write_bayes(model: Bayes, schema: Schema) -> bytes:
    seen = model.class_counts > 0
    written = bytearray(_write_counts(model.class_counts))
    for index, (attribute, cuts) in enumerate(zip(schema.attributes, model.bins.cuts, strict=True)):
        table = model.counts[model.bins.slots_of(index)][:, seen]
        # Without gaps, the last value's counts are what the others leave of each class.
        has_gaps = len(table) > 1 and table.sum() < model.class_counts.sum()
        written += write_count(2 * len(cuts) + int(has_gaps))
        written += to_codes(tame(cuts, *_range(attribute)), _TOP_CUT).astype("<u2").tobytes()
        written += _write_counts(table if has_gaps else table[:-1])
    return bytes(written)


def _read_bayes(reader: Reader, schema: Schema, weights: Floats) -> Bayes:
    class_counts = _read_counts(reader, len(schema.classes))
    seen = class_counts[class_counts > 0]
    if not len(seen):
        raise DecodeError("The model has no rows.")
    all_cuts, tables = [], []
    for attribute in schema.attributes:
        count, has_gaps = divmod(reader.count(), 2)
        codes = reader.array("<u2", count).astype(np.int64)
        if (np.diff(codes) < 0).any() or (count and attribute.values):
            raise DecodeError(f"The cuts of {attribute.name} are not valid.")
        all_cuts.append(untame(from_codes(codes, _TOP_CUT), *_range(attribute)))
        values = len(attribute.values) or count + 1
        table = _read_counts(reader, (values - 1 + has_gaps) * len(seen)).reshape(-1, len(seen))
        rest = seen - table.sum(axis=0)
        if (rest < 0).any():
            raise DecodeError(f"{attribute.name} counts more rows than the model has.")
        tables += [table, *([] if has_gaps else [rest]), np.zeros_like(rest)]
    bins = Bins(schema.value_counts, all_cuts)
    counts = np.zeros((bins.starts[-1], len(class_counts)), np.int64)
    counts[:, class_counts > 0] = np.vstack(tables)
    return Bayes(bins, counts, class_counts, weights)


def _write_counts(counts: Ints) -> bytes:
    return b"".join(map(write_count, counts.ravel().tolist()))


def _read_counts(reader: Reader, length: int) -> Ints:
    counts = np.array([reader.count() for _ in range(length)], np.int64)
    if (counts > _MAX_ROWS).any():
        raise DecodeError("A count is too large.")
    return counts
