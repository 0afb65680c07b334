"""The linear detector: a logistic rule on the tamed readings.

Its message marks the classes that it can answer. The weights follow, with a row for each attribute and one
for the intercept, and a column for each of those classes but the first.
"""

from functools import partial

import numpy as np
from scipy.special import softmax

from wsnmerge.arrays import Floats
from wsnmerge.errors import DecodeError
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.wire.fields import Reader
from wsnmerge.strategies.base import Detector
from wsnmerge.strategies.detection.detectors import linear_work
from wsnmerge.strategies.fedavg import FEATURE_SPAN
from wsnmerge.strategies.learning_base import described
from wsnmerge.work import Work

_LEAST_REGULARISED = 100
_NEVER = -1e4
"""The intercept of a class that the sink has not heard of."""
_LARGEST = float(np.finfo(np.float16).max)


def linear_size(schema: Schema) -> int:
    """The most bytes that it takes."""
    return -(-len(schema.classes) // 8) + 2 * (len(schema.ranges) + 1) * (len(schema.classes) - 1)


def pack_linear(rows: Rows, totals: Floats, schema: Schema) -> bytes:
    """Fitted to rows with any shares of the classes. The intercepts are then moved to those of `totals`."""
    from sklearn.linear_model import LogisticRegression

    known, counts = np.unique(rows.y, return_counts=True)
    marks = np.packbits(np.isin(np.arange(len(schema.classes)), known)).tobytes()
    if len(known) == 1:
        return marks
    solver = "newton-cholesky" if len(known) == 2 else "newton-cg"
    fitted = LogisticRegression(C=_LEAST_REGULARISED, solver=solver).fit(_tamed(rows.x, schema), rows.y)
    weights = np.vstack([fitted.coef_.T, fitted.intercept_])
    weights = weights if len(known) == 2 else weights[:, 1:] - weights[:, :1]
    priors = np.log(totals[known] / counts)
    weights[-1] += priors[1:] - priors[0]
    return marks + weights.clip(-_LARGEST, _LARGEST).astype("<f2").tobytes()


def unpack_linear(payload: bytes, schema: Schema, work: Work) -> Detector:
    work.real_operations += len(payload) // 2
    reader, classes, rows = Reader(payload), len(schema.classes), len(schema.ranges) + 1
    known = np.flatnonzero(np.unpackbits(reader.array(np.uint8, -(-classes // 8)))[:classes])
    if not len(known):
        raise DecodeError("The message names no class.")
    sent = reader.array("<f2", rows * (len(known) - 1)).reshape(rows, len(known) - 1)
    if not np.isfinite(sent).all():
        raise DecodeError("The message holds no valid weights.")
    slopes, intercepts = np.zeros((rows - 1, classes)), np.full(classes, _NEVER)
    slopes[:, known[1:]], intercepts[known] = sent[:-1], [0, *sent[-1]]
    # It is saved as `fedavg` saves its model, whose features are centred and stretched.
    weights = np.vstack([slopes / FEATURE_SPAN, intercepts + slopes.sum(axis=0) / 2])
    return Detector(
        lambda x: softmax(_tamed(x, schema) @ slopes + intercepts, axis=1),
        linear_work(len(schema.ranges), len(known)),
        saved=partial(described, schema, "softmax", weights=weights),
    )


def _tamed(x: Floats, schema: Schema) -> Floats:
    return Domain.of(schema.ranges).tamed(schema.numeric(x))
