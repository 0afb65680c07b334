"""The models that learners give: one that is kept as its space, and one that is probed for it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.learning.base import Model
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.convert.classifiers import probe
from wsnmerge.spaces.geometry.building import one_box
from wsnmerge.spaces.mixture.mixture import flat_spaces_in, mapped
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.work import BYTES_A_READING, Work

LARGEST = 1e30
"""Wilder readings are held here, so that they, and sums of many of them, fit a float32."""
_ELEMENTS = 32
"""Of a probed space."""


@dataclass(eq=False)
class SpaceModel(Model):
    converted: Space
    schema: Schema
    operations: float

    def predict_proba(self, x: Floats) -> Floats:
        return self.converted.values_at(self.schema.numeric(x))

    def space(self) -> Space:
        return self.converted

    def training_work(self) -> Work:
        """A leaf keeps a count for each class, and the cut above it four numbers."""
        leaves = sum(len(part.tree.leaves) for part in flat_spaces_in(self.converted))
        return Work(self.operations, peak_bytes=2 * leaves * (len(self.schema.classes) + 4))

    @property
    def is_oblique(self) -> bool:
        return any(len(part.tree.normals) for part in flat_spaces_in(self.converted))

    @property
    def query_operations(self) -> float:
        """A walk down each tree, taken as balanced, with a dot product at an oblique cut; then the shares."""
        space = self.converted
        return sum(
            math.log2(len(part.tree.leaves)) * (2 * len(space.domain) if len(part.tree.normals) else 1)
            + len(space.classes)
            for part in flat_spaces_in(space)
        )


def constant(rows: Rows, schema: Schema) -> SpaceModel:
    """The model of rows that are all of one class."""
    domain, unbounded = schema.domain, np.full(len(schema.ranges), np.inf)
    shares, support = np.eye(len(schema.classes))[rows.y[:1]], np.array([float(len(rows))])
    space = DecisionSpace(domain, schema.classes, one_box(-unbounded, unbounded), shares, support=support)
    return SpaceModel(space, schema, len(rows))


def finite(x: Floats, schema: Schema) -> Floats:
    """Readings as numbers that any scikit-learn estimator takes."""
    return np.maximum(np.minimum(schema.numeric(x), LARGEST), -LARGEST)


def named(labels: Ints, schema: Schema) -> tuple[str, ...]:
    return tuple(schema.classes[label] for label in labels)


@dataclass(eq=False)
class ProbedModel(Model):
    """A model whose space is probed, unless it has an `exact` one. Its training rows give the support."""

    rows: Rows
    schema: Schema
    seed: int
    operations: float
    query_operations: float

    @cached_property
    def exact(self) -> Space | None:
        """Its own regions, which need name only the classes that it has seen."""
        return None

    def space(self) -> Space:
        schema = self.schema
        domain, readings = schema.domain, schema.numeric(self.rows.x)

        def predict(points: Floats) -> Floats:
            return self.predict_proba(schema.as_taken(points))

        def completed(flat: DecisionSpace) -> DecisionSpace:
            flat = flat.widened(schema.classes)
            return flat.measured(readings, footprints=False) if flat.support is None else flat

        # Probes scatter as the readings do, so one wild reading must not widen that.
        near = readings.clip(domain.low - domain.span, domain.high + domain.span)
        space = self.exact or probe(predict, domain, schema.classes, _ELEMENTS, near, self._probes, self.seed)
        return mapped(space, completed)

    def space_work(self) -> Work:
        """Drawing and answering each probe, and growing a balanced tree on them, as in `tree_operations`."""
        if self.exact is not None:
            return Work()
        probes, attributes = self._probes, len(self.schema.ranges)
        growing = math.log2(_ELEMENTS) * attributes * (math.log2(probes) + 4 * len(self.schema.classes) + 6)
        return Work(
            operations=probes * growing,
            real_operations=probes * (4 * attributes + self.query_operations),
            peak_bytes=probes * (attributes * (BYTES_A_READING + 2) + 2),
        )

    @property
    def space_operations(self) -> float:  # type: ignore[override]
        work = self.space_work()
        return work.operations + work.real_operations

    @property
    def _probes(self) -> int:
        return min(max(500, 5 * len(self.rows)), 20_000)
