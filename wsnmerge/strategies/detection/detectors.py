"""Models in the form in which nodes run them, with what a reading costs (docs/processor.md lists that).

A model without a short form of its own, such as a forest, comes down as a small tree that mimics it, or as a
logistic rule on the tamed readings. docs/wire.md has their bytes.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from wsnmerge.arrays import Floats
from wsnmerge.errors import DecodeError
from wsnmerge.learning.base import Model
from wsnmerge.learning.learners.models import SpaceModel
from wsnmerge.learning.learners.stars import StarModel
from wsnmerge.learning.theory.classifiers import Bayes, Neighbours
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.convert.classifiers import probe
from wsnmerge.spaces.mixture.mixture import flat_spaces_in
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.wire import cut_code
from wsnmerge.spaces.wire.fields import Reader
from wsnmerge.strategies.base import Detector, Predictor
from wsnmerge.work import BYTES_A_REAL, Work

_EXPONENTIAL = 10
_DEVIATIONS = 3
_PROBES = 5000
_BYTES_A_LEAF = 3
FEATURE_SPAN = 4
"""Ranges map to -2 to 2, so that typical readings have about unit spread."""
_LEAST_REGULARISED = 100
_NEVER = -1e4
"""The intercept of a class that the sink has not heard of."""
_LARGEST = float(np.finfo(np.float16).max)


def linear_work(attributes: int, classes: int) -> Work:
    """Scaling the reading, then a product and a sum for each weight of all classes but one."""
    weights = (attributes + 1) * (classes - 1)
    return Work(real_operations=2 * (attributes + weights), peak_bytes=weights * BYTES_A_REAL)


def bells_work(bells: int, attributes: int, classes: int, oblique: bool) -> Work:
    """Scaling the reading, then its distance to each bell, and that one's vote."""
    shape = attributes * (attributes + 1) // 2 if oblique else attributes
    each = 2 * shape + 3 * attributes + _EXPONENTIAL + 2 * classes
    memory = bells * (classes + attributes + shape) * BYTES_A_REAL
    return Work(real_operations=2 * attributes + bells * each, peak_bytes=memory)


def space_work(space: Space, schema: Schema) -> Work:
    """A walk down each of its trees."""
    trees = [part.tree for part in flat_spaces_in(space)]
    count = sum(SpaceModel(part, schema, 0).query_operations for part in flat_spaces_in(space))
    memory = sum(len(tree.leaves) for tree in trees) * (len(schema.classes) + 4) * BYTES_A_REAL
    oblique = any(len(tree.normals) for tree in trees)
    return Work(0 if oblique else count, memory, real_operations=count if oblique else 0)


def model_work(model: Model | Bayes | Neighbours, schema: Schema) -> Work:
    """A model of which nothing more is known counts as a linear one."""
    if isinstance(model, StarModel):
        model = model.fitted
    if isinstance(model, Bayes | Neighbours):
        return Work(real_operations=model.query_operations)
    if isinstance(model, SpaceModel):
        return space_work(model.space(), schema)
    return linear_work(len(schema.ranges), len(schema.classes))


def space_detector(space: Space, schema: Schema) -> Detector:
    return Detector(
        lambda x: space.values_at(schema.numeric(x)), space_work(space, schema), saved=space.to_dict
    )


def bounded(detector: Detector, sketch: Sketch, schema: Schema) -> Detector:
    """It takes a reading beyond the footprints as if it lay at their edge.

    Far from them all the broadest one wins, so that a record frost would otherwise count as mild.
    """
    seen, domain = sketch.take(sketch.counts.sum(axis=1) > 0), schema.domain
    reach = _DEVIATIONS * np.sqrt(seen.variance)
    edges = np.array([(seen.mean - reach).min(axis=0), (seen.mean + reach).max(axis=0)])
    bounds = schema.as_taken(domain.untamed(edges))
    bounds[:, schema.nominal] = [[-1e9], [1e9]]
    return replace(detector, predict=lambda x: detector(x.clip(*bounds)), bounds=bounds)


def lowered(detector: Detector, label: int, log_odds: float) -> Detector:
    """With a class made less likely, so that its share is a half where its log-odds were these."""

    def predict(x: Floats) -> Floats:
        shares = detector(x).copy()
        shares[:, label] *= math.exp(-log_odds)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    return replace(detector, predict=predict, log_odds=log_odds)


def pack_mimic(predictor: Predictor, near: Floats | None, schema: Schema, budget: int) -> bytes:
    """About the largest tree that fits. Most of the model's answers are asked for `near` these readings."""
    answers: list[Floats] = []

    def ask(points: Floats) -> Floats:
        # Every try asks about the same points.
        if not answers:
            answers.append(predictor(schema.as_taken(points)))
        return answers[0]

    domain, leaves = schema.domain, max(budget // _BYTES_A_LEAF, 1)
    near = None if near is None else schema.numeric(near)
    while True:
        payload = cut_code.encode(probe(ask, domain, schema.classes, leaves, near, _PROBES), fine=False)
        if len(payload) <= budget or leaves == 1:
            return payload
        leaves = max(min(leaves * budget // len(payload), leaves - 1), 1)


def unpack_mimic(payload: bytes, schema: Schema, work: Work) -> Detector:
    work.real_operations += 100 * len(payload)
    return space_detector(cut_code.decode(payload, schema.domain, schema.classes), schema)


def described(schema: Schema, kind: str, **arrays: Floats) -> dict[str, Any]:
    """The saved form of a model that is no decision space. Its arrays are in tamed coordinates."""
    return {
        "format": f"wsnmerge-{kind}",
        "version": 1,
        "attributes": {name: list(limits) for name, limits in schema.ranges.items()},
        "classes": list(schema.classes),
        **{name: array.tolist() for name, array in arrays.items()},
    }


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
    tamed = schema.domain.tamed(schema.numeric(rows.x))
    fitted = LogisticRegression(C=_LEAST_REGULARISED, solver=solver).fit(tamed, rows.y)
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
    weights = np.vstack([slopes / FEATURE_SPAN, intercepts + slopes.sum(axis=0) / 2])
    return softmax_detector(weights, schema, len(known))


def features(x: Floats, schema: Schema) -> Floats:
    """The tamed readings, centred and stretched, and a 1 for the intercept."""
    tamed = schema.domain.tamed(schema.numeric(x))
    return np.column_stack([FEATURE_SPAN * (tamed - 0.5), np.ones(len(x))])


def softmax_detector(weights: Floats, schema: Schema, classes: int) -> Detector:
    """A row of weights for each of the `features`. So many classes can be its answer."""
    saved = partial(described, schema, "softmax", weights=weights)
    work = linear_work(len(weights) - 1, classes)
    return Detector(lambda x: softmax(features(x, schema) @ weights, axis=1), work, saved=saved)
