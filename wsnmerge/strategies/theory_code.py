"""A model and its accuracy graphs as bytes. docs/theory.md gives the format."""

from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import DecodeError
from wsnmerge.learning.learners.models import SpaceModel
from wsnmerge.learning.learners.stars import value_counts
from wsnmerge.learning.theory.classifiers import Bayes, Bins, Neighbours
from wsnmerge.learning.theory.theories import AccuracyGraphs
from wsnmerge.rows import Attribute, Schema
from wsnmerge.spaces.core.coordinates import from_codes, tame, to_codes, untame
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.wire import cut_code
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.strategies.rows.row_code import RowCode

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


@dataclass(frozen=True, eq=False)
class Theory:
    model: Bayes | Neighbours | SpaceModel
    graphs: AccuracyGraphs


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
        space = cut_code.decode(reader.take(reader.remaining), Domain.of(schema.ranges), schema.classes)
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
    return Neighbours.fit(rows, value_counts(schema), weights)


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
    bins = Bins(value_counts(schema), tuple(all_cuts))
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
