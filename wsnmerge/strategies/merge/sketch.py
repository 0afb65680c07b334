"""Decision spaces that travel as the footprints of their elements, without any border."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import is_fixed
from wsnmerge.spaces.mixture.mixture import Mixture, flat_spaces_in
from wsnmerge.spaces.sketch import fitting
from wsnmerge.spaces.sketch.pooling import pooled
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.sketch.voting import Voting
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.weights.base import Equal
from wsnmerge.spaces.wire import sketch_code
from wsnmerge.strategies.base import Deployment, Detector, Predictor, Work
from wsnmerge.strategies.change import moments_change
from wsnmerge.strategies.detection.detectors import bells_work, bounded
from wsnmerge.strategies.history import LayeredMemory
from wsnmerge.strategies.merge.carriers import CODER_BYTES, Carrier
from wsnmerge.strategies.merge.exchange import SpaceExchange
from wsnmerge.strategies.merge.settings import Sending
from wsnmerge.work import BYTES_A_READING, BYTES_A_REAL

_FEW, _MANY_COLUMNS = "few-attributes", 32
_FADED = 1e-100
"""An element with less than this share of the readings is forgotten, before its count rounds to zero."""


@dataclass(eq=False)
class SketchCarrier(Carrier[Sketch]):
    """Under competence, which reads footprints alone, so that no cut needs to travel."""

    has_footprints = True

    voting: Voting
    by_class: bool = False
    skips: bool = False
    """Whether a message leaves out the attributes that none of its nodes has."""

    def own(self, space: Space, rows: Rows, class_weights: Floats, work: Work) -> Sketch:
        x, y = self.schema.numeric(rows.x), rows.y
        # Each tree of a forest covers the same readings, so the first one's footprints speak for them all.
        element = flat_spaces_in(space)[0].partition.locate(x) + 1
        if self.by_class:
            element = element * len(self.classes) + y
        tamed, nominal = self.domain.tamed(x), self.schema.indicators
        sketch = Sketch.measure(tamed, y, element, class_weights, nominal, halve=self.budget is not None)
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

    def predictor(self, item: Sketch) -> Predictor:
        def predict(x: Floats) -> Floats:
            numbers = self.schema.numeric(x)
            if self.skips:
                numbers = np.where(np.repeat(np.isnan(x), self.schema.widths, axis=1), np.nan, numbers)
            return self.voting.values_at(item, self.domain.tamed(numbers))

        return predict

    def detector(self, item: Sketch) -> Detector:
        work = bells_work(item.size, len(self.domain), len(self.classes), oblique=True)
        made = Detector(self.predictor(item), work, saved=partial(self.saved, item))
        return bounded(made, item, self.schema)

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
    """Footprints, whose history can keep its rounds apart."""

    carrier: SketchCarrier

    def __init__(self, settings: Sending, deployment: Deployment, carrier: SketchCarrier) -> None:
        super().__init__(settings, deployment, carrier)
        if is_fixed(self._scheme):
            raise InputError(
                "A message of footprints holds counts of readings, and cannot fix a share at every point. "
                "Use `fixed` in the `history`, or choose other `weights`, or `merge` with `budget: none`.",
                key="scheme.fixed",
            )
        self._most_described = 0
        self._layers = LayeredMemory(settings.history, carrier.merge_history, carrier.memory)

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Sketch:
        has = np.asarray(~np.isnan(rows.x).all(axis=0))
        if not self.carrier.skips or has.all() or not has.any():
            return super().summarise(node, round_, rows, work)
        rows = Rows(rows.x[:, has], rows.y)
        schema = replace(self.schema, attributes=tuple(compress(self.schema.attributes, has)))
        space = self.space_of_model(self.fit(node, round_, rows, work, schema), rows, work)
        own = replace(self.carrier, schema=schema).own(space, rows, self.class_weights(node, rows), work)
        return own.among(np.repeat(has, self.schema.widths))

    def learn(self, parts: list[Sketch]) -> None:
        super().learn(parts)
        self._most_described = max([self._most_described, *(int(each.described.sum()) for each in parts)])
        self.notes[:] = [note for note in self.notes if Note.of(note).code != _FEW]
        if self._most_described and len(self.domain) > max(2 * self._most_described, _MANY_COLUMNS):
            fact = (
                f"No message describes more than {self._most_described} of the {len(self.domain)} attributes "
                "(a nominal one counts once for each value). If the class depends on many of them, this is "
                "the wrong strategy."
            )
            self.notes.append(Note(_FEW, fact, "Compare with `averages` and `packed`, which send them all."))

    def _remember(self) -> None:
        """Footprints outvote each other where they are dense, so for a fixed share each round stays apart."""
        if not is_fixed(self.settings.history):
            super()._remember()
        elif layers := self._layers.update(None if self._newest is None else [(1.0, self._newest)]):
            self._known = self._layers.pooled(layers)
            shares, sketches = zip(*layers, strict=True)
            voters = [(share, self.carrier.predictor(sketch)) for share, sketch in layers]
            self.learned = self._learned(self._known)._replace(
                predict=lambda x: np.asarray(sum(share * predict(x) for share, predict in voters)),
                saved=lambda: Mixture([*map(self.space_of, sketches)], Equal(), shares).to_dict(),
            )
