"""Decision spaces that travel as the footprints of their elements, without any border."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import is_fixed
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.mixture.mixture import Mixture, flat_spaces_in
from wsnmerge.spaces.sketch import fitting
from wsnmerge.spaces.sketch.pooling import pooled
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.sketch.voting import Voting
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.weights.base import Equal
from wsnmerge.spaces.weights.competence import Competence, Student
from wsnmerge.spaces.wire import sketch_code
from wsnmerge.strategies.base import Deployment, Work
from wsnmerge.strategies.change import moments_change
from wsnmerge.strategies.history import LayeredMemory
from wsnmerge.strategies.merge.carriers import CODER_BYTES, Carrier
from wsnmerge.strategies.merge.exchange import SpaceExchange
from wsnmerge.strategies.merge.settings import Pooling
from wsnmerge.work import BYTES_A_READING, BYTES_A_REAL

_MANY_COLUMNS = 32
_FADED = 1e-100
"""An element with less than this share of the readings is forgotten, before its count rounds to zero."""


@dataclass(eq=False)
class SketchCarrier(Carrier[Sketch]):
    """Under competence, which reads footprints alone, so that no cut needs to travel."""

    has_footprints = True

    by_class: bool = False
    voting: Voting = field(default_factory=Voting)
    skips: bool = False
    """Whether a message leaves out the attributes that none of its nodes has."""

    def own(self, space: Space, x: Floats, y: Ints, class_weights: Floats, work: Work) -> Sketch:
        # Each tree of a forest covers the same readings, so the first one's footprints speak for them all.
        element = flat_spaces_in(space)[0].partition.locate(x) + 1
        if self.by_class:
            element = element * len(self.classes) + y
        tamed = self.domain.tamed(x)
        sketch = Sketch.measure(tamed, y, element, class_weights, self.nominal, halve=self.budget is not None)
        work.operations += x.size * (x.shape[1] + 4 + 6 * np.log2(sketch.size))
        work.real_operations += 14 * sketch.covariance.size
        # Each row has a label, a part and a place in the list of one part's rows.
        work.hold(x.size * BYTES_A_READING + 4 * len(x) + self.memory(sketch))
        return sketch

    def merge(self, operands: Sequence[Sketch], shares: Sequence[float] | None) -> Sketch:
        joined = Sketch.join(operands, shares)
        if shares is None:
            return joined
        readings = joined.counts.sum(axis=1)
        return joined.take(readings > _FADED * readings.sum())

    def shrink(self, item: Sketch, most: int, work: Work) -> Sketch:
        if item.size > most:
            work.hold(self.memory(item) + self._pooling_memory(item))
        item, operations = pooled(item, most)
        work.real_operations += operations
        return item

    def _pooling_memory(self, item: Sketch) -> int:
        """Each element's whitened mean and variance, weight and best partner; and the loss of each pair."""
        return (item.size * (2 * len(self.domain) + 4) + item.size * (item.size - 1) // 2) * BYTES_A_REAL

    def encode(self, item: Sketch, work: Work) -> bytes:
        if self.budget is None:
            payload, operations = fitting.encode(item)
        else:
            payload, operations = fitting.encode_within(
                item, self.budget, item.described if self.skips else None
            )
            # Each size tried is pooled in a copy.
            work.hold(self.memory(item) + max(self._pooling_memory(item), self.memory(item)) + CODER_BYTES)
        work.real_operations += operations
        work.hold(self.memory(item) + CODER_BYTES + len(payload))
        return payload

    def decode(self, payload: bytes) -> Sketch:
        return sketch_code.decode(payload, len(self.domain), len(self.classes))

    def space(self, item: Sketch) -> Space:
        return self.voting.space(item, self.domain, self.classes)

    def values_at(self, item: Sketch, x: Floats) -> Floats:
        return self.voting.values_at(item, self.domain.tamed(x))

    def elements(self, item: Sketch) -> int:
        return item.size

    def memory(self, item: Sketch) -> int:
        size = len(self.domain)
        return item.size * (len(self.classes) + size * (size + 3) // 2) * BYTES_A_REAL

    def change(self, old: Sketch, new: Sketch, work: Work) -> float:
        work.real_operations += 4 * len(self.classes) * (old.mean.size + new.mean.size)
        return moments_change(old.class_moments(), new.class_moments())

    def smallest_budget(self) -> int:
        return fitting.smallest_budget(len(self.domain), len(self.classes))


class SketchExchange(SpaceExchange[Sketch]):
    """Footprints within a budget."""

    def __init__(
        self, settings: Pooling, deployment: Deployment, weights: Competence, budget: int, by_class: bool
    ) -> None:
        if is_fixed(settings.scheme):
            raise InputError(
                "A message of footprints holds counts of readings, and cannot fix a share at every point. "
                "Use `fixed` in the `history`, or choose other `weights`, or `merge` with `budget: none`.",
                key="scheme.fixed",
            )
        self._skips = settings.missing == "skip"
        voting = Voting(Student() if settings.votes == "student" else weights, settings.widen)
        super().__init__(
            settings,
            deployment,
            partial(
                SketchCarrier,
                weights=weights,
                budget=budget,
                by_class=by_class,
                voting=voting,
                skips=self._skips,
            ),
        )
        self._most_described, self._warning = 0, ""
        self._layers: list[tuple[float, Sketch]] = []
        layered = LayeredMemory(settings.history, self._carrier.merge_history, self._carrier.memory)
        self._fixed = layered if is_fixed(settings.history) else None

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Sketch:
        has = np.asarray(~np.isnan(rows.x).all(axis=0))
        if not self._skips or has.all() or not has.any():
            return super().summarise(node, round_, rows, work)
        rows = Rows(rows.x[:, has], rows.y)
        schema = replace(self.schema, attributes=tuple(compress(self.schema.attributes, has)))
        carrier = replace(self._carrier, domain=Domain.of(schema.ranges), nominal=schema.indicators)
        space = self.space_of_model(self.fit(node, round_, rows, work, schema), rows, work)
        own = carrier.own(space, schema.numeric(rows.x), rows.y, self.class_weights(node, rows), work)
        return own.among(np.repeat(has, self.schema.widths))

    def _numbers(self, x: Floats) -> Floats:
        if not self._skips:
            return self.schema.numeric(x)
        return np.where(np.repeat(np.isnan(x), self.schema.widths, axis=1), np.nan, self.schema.numeric(x))

    def _decoded(self, received: Sequence[bytes]) -> list[Sketch]:
        sketches, columns = super()._decoded(received), len(self.domain)
        self._most_described = max([self._most_described, *(int(each.described.sum()) for each in sketches)])
        self.notes[:] = [note for note in self.notes if note != self._warning]
        if self._most_described and columns > max(2 * self._most_described, _MANY_COLUMNS):
            fact = (
                f"No message describes more than {self._most_described} of the {columns} attributes (a "
                "nominal one counts once for each value). If the class depends on many of them, this is the "
                "wrong strategy."
            )
            advice = "Compare with `averages` and `packed`, which send them all."
            self._warning = Note("few-attributes", fact, advice)
            self.notes.append(self._warning)
        return sketches

    def _remember(self) -> None:
        """Footprints outvote each other where they are dense, so for a fixed share each round stays apart."""
        if self._fixed is None:
            super()._remember()
        elif layers := self._fixed.update(None if self._newest is None else [(1.0, self._newest)]):
            self._layers, self._known = layers, self._fixed.pooled(layers)
            values_at = self._carrier.values_at
            self.predictor = lambda x: np.asarray(
                sum(share * values_at(sketch, self._numbers(x)) for share, sketch in layers)
            )

    def model_json(self) -> dict[str, Any] | None:
        if not self._layers:
            return super().model_json()
        shares, sketches = zip(*self._layers, strict=True)
        return Mixture([*map(self.space_of, sketches)], Equal(), shares).to_dict()
