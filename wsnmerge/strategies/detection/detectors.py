"""Models as detectors: what a reading costs a node (docs/processor.md lists that), their bounds and level."""

import math
from dataclasses import replace

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.learning.base import Model
from wsnmerge.learning.learners.models import SpaceModel
from wsnmerge.learning.learners.stars import StarModel
from wsnmerge.learning.theory.classifiers import Bayes, Neighbours
from wsnmerge.rows import Schema
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.mixture.mixture import flat_spaces_in
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import Space
from wsnmerge.strategies.base import Detector
from wsnmerge.work import BYTES_A_REAL, Work

_EXPONENTIAL = 10
_DEVIATIONS = 3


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
    seen, domain = sketch.take(sketch.counts.sum(axis=1) > 0), Domain.of(schema.ranges)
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
