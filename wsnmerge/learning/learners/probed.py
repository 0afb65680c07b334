"""A space for a model that has no regions of its own, by probing it around its readings."""

import math
from abc import abstractmethod

from wsnmerge.arrays import Floats
from wsnmerge.learning.base import Model
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.convert.probing import probe
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.space import DecisionSpace
from wsnmerge.work import BYTES_A_READING, Work

ELEMENTS = 32


def probed_space(model: Model, rows: Rows, schema: Schema, seed: int) -> DecisionSpace:
    domain, readings = Domain.of(schema.ranges), schema.numeric(rows.x)
    # Probes scatter as the readings do, so one wild reading must not widen that.
    near = readings.clip(domain.low - domain.span, domain.high + domain.span)

    def predict(points: Floats) -> Floats:
        return model.predict_proba(schema.as_taken(points))

    space = probe(predict, domain, schema.classes, ELEMENTS, near, _probes(rows), seed)
    return space.measured(readings, footprints=False)


def probing_work(rows: Rows, schema: Schema, a_query: float) -> Work:
    """Drawing and answering each probe, and growing a balanced tree on them as `tree_operations` counts."""
    probes, attributes = _probes(rows), len(schema.ranges)
    growing = math.log2(ELEMENTS) * attributes * (math.log2(probes) + 4 * len(schema.classes) + 6)
    return Work(
        operations=probes * growing,
        real_operations=probes * (4 * attributes + a_query),
        peak_bytes=probes * (attributes * (BYTES_A_READING + 2) + 2),
    )


class ProbedModel(Model):
    """A model whose space may have to be probed."""

    @abstractmethod
    def space_work(self) -> Work: ...

    @property
    def space_operations(self) -> float:  # type: ignore[override]
        work = self.space_work()
        return work.operations + work.real_operations


def _probes(rows: Rows) -> int:
    return min(max(500, 5 * len(rows)), 20_000)
