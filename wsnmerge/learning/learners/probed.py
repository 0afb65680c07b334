"""A space for a model that may have no regions of its own, by probing it around its readings."""

import math
from dataclasses import dataclass
from functools import cached_property

from wsnmerge.arrays import Floats
from wsnmerge.learning.base import Model
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.convert.probing import probe
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.mixture.mixture import mapped
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.work import BYTES_A_READING, Work

ELEMENTS = 32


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
        domain, readings = Domain.of(schema.ranges), schema.numeric(self.rows.x)

        def predict(points: Floats) -> Floats:
            return self.predict_proba(schema.as_taken(points))

        def completed(flat: DecisionSpace) -> DecisionSpace:
            flat = flat.widened(schema.classes)
            return flat.measured(readings, footprints=False) if flat.support is None else flat

        # Probes scatter as the readings do, so one wild reading must not widen that.
        near = readings.clip(domain.low - domain.span, domain.high + domain.span)
        space = self.exact or probe(predict, domain, schema.classes, ELEMENTS, near, self._probes, self.seed)
        return mapped(space, completed)

    def space_work(self) -> Work:
        """Drawing and answering each probe, and growing a balanced tree on them, as in `tree_operations`."""
        if self.exact is not None:
            return Work()
        probes, attributes = self._probes, len(self.schema.ranges)
        growing = math.log2(ELEMENTS) * attributes * (math.log2(probes) + 4 * len(self.schema.classes) + 6)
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
