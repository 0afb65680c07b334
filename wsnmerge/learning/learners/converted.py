"""Models that are kept as their decision space."""

import math
from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.learning.base import Model
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.building import one_box
from wsnmerge.spaces.mixture.mixture import flat_spaces_in
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.work import Work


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
    domain = Domain.of(schema.ranges)
    unbounded = np.full(len(domain), np.inf)
    shares, support = np.eye(len(schema.classes))[rows.y[:1]], np.array([float(len(rows))])
    space = DecisionSpace(domain, schema.classes, one_box(-unbounded, unbounded, 0), shares, support=support)
    return SpaceModel(space, schema, len(rows))


def named(labels: Ints, schema: Schema) -> tuple[str, ...]:
    return tuple(schema.classes[label] for label in labels)
