"""Decision spaces that travel as the footprints of their elements, without any border."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.kinds import OrNone
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import Stream, is_fixed
from wsnmerge.spaces.mixture.mixture import Mixture, flat_spaces_in
from wsnmerge.spaces.sketch import fitting
from wsnmerge.spaces.sketch.bounded import MOST_ELEMENTS, BoundedNode, node_bytes
from wsnmerge.spaces.sketch.pooling import pooled
from wsnmerge.spaces.sketch.sketch import Sketch, Voting
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.weights.base import Equal
from wsnmerge.spaces.wire import sketch_code
from wsnmerge.strategies.base import Deployment, Detector, Predictor, Work
from wsnmerge.strategies.detection.detectors import bells_work, bounded
from wsnmerge.strategies.detection.draws import Evidence, drawn
from wsnmerge.strategies.guards import Unguarded
from wsnmerge.strategies.history import LayeredMemory
from wsnmerge.strategies.learning_base import Learned, moments_change
from wsnmerge.strategies.merge.carriers import CODER_BYTES, Carrier
from wsnmerge.strategies.merge.exchange import Merging, Sending, SpaceExchange
from wsnmerge.work import BYTES_A_READING, BYTES_A_REAL

_FADED = 1e-100
"""An element with less than this share of the readings is forgotten, before its count rounds to zero."""


class Pooling(Merging):
    """The messages can be footprints."""

    votes: Literal["gaussian", "student"] = "gaussian"
    """How a footprint's vote falls with distance. `student` has heavier tails, and usually does better."""
    widen: float = Field(0, ge=0, le=10)
    """The sink adds this share of each class's overall variance to its footprints. About 0.1 suits readings
    that drift away from those that were learnt."""
    missing: Literal["fill", "skip"] = "fill"
    """`fill` takes an attribute's typical value for a gap. With `skip`, a node learns and sends only the
    attributes that it has, and a reading is classified by those that it has."""
    max_elements: Annotated[Annotated[int, Field(le=MOST_ELEMENTS)] | None, OrNone] = None
    """The most elements that a node holds at once. With it, nodes work and cost as the exported C library
    does; 66 suits 232 B."""


@dataclass(eq=False)
class SketchCarrier(Carrier[Sketch]):
    """Under competence, which reads footprints alone, so that no cut needs to travel."""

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
        # A new object each time, since a `Memory` tells its operands apart by identity.
        return Sketch(*sketch_code.decode(bytes(payload), len(self.domain), len(self.classes)))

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
    has_evidence = True

    def __init__(self, settings: Sending, deployment: Deployment, carrier: SketchCarrier) -> None:
        super().__init__(settings, deployment, carrier)
        if is_fixed(self._scheme):
            raise InputError(
                "A message of footprints holds counts of readings, and cannot fix a share at every point. "
                "Use `fixed` in the `history`, or choose other `weights`, or `merge` with `budget: none`.",
                key="scheme.fixed",
            )
        if is_fixed(settings.history):
            self.memory = LayeredMemory(settings.history, carrier.merge_history, carrier.memory)

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Sketch:
        has = np.asarray(~np.isnan(rows.x).all(axis=0))
        if not self.carrier.skips or has.all() or not has.any():
            return super().summarise(node, round_, rows, work)
        rows = Rows(rows.x[:, has], rows.y)
        schema = replace(self.schema, attributes=tuple(compress(self.schema.attributes, has)))
        space = self.space_of_model(self.fit(node, round_, rows, work, schema), rows, work)
        own = replace(self.carrier, schema=schema).own(space, rows, self.class_weights(node, rows), work)
        return own.among(np.repeat(has, self.schema.widths))

    def draw_from(self, part: Sketch, count: int) -> Rows:
        return drawn(part, count, self.draws)

    def learn(self, known: Sketch) -> Learned:
        evidence, pack = Evidence(known, known.counts.sum(axis=0)), partial(self._within, known)
        if not isinstance(self.memory, LayeredMemory):
            return super().learn(known)._replace(evidence=evidence, pack=pack)
        # Footprints outvote each other where they are dense, so for a fixed share each round stays apart.
        shares, sketches = zip(*self.memory.layers, strict=True)
        voters = [(share, self.carrier.predictor(sketch)) for share, sketch in self.memory.layers]
        return Learned(
            lambda x: np.asarray(sum(share * predict(x) for share, predict in voters)),
            lambda: Mixture([*map(self.space_of, sketches)], Equal(), shares).to_dict(),
            evidence,
            pack,
        )

    def unpack(self, payload: bytes, work: Work) -> Detector:
        return self.carrier.detector(self.carrier.read(payload, work))


class BoundedExchange(SketchExchange):
    """Nodes that work as the C library does."""

    default_guard = Unguarded()

    def __init__(self, settings: Pooling, deployment: Deployment, carrier: SketchCarrier) -> None:
        super().__init__(settings, deployment, carrier)
        assert settings.max_elements is not None and carrier.budget
        self._budget, self._most = carrier.budget, settings.max_elements
        if self._most < (fewest := 3 * len(self.schema.classes)):
            raise InputError(f"A node needs 3 elements a class. Write {fewest} or more.", key="max_elements")
        lacking = {"scheme": settings.scheme != Stream(), "growth": settings.growth, "missing": carrier.skips}
        for key in filter(lacking.get, lacking):
            advice = f"The C library that `max_elements` follows has no `{key}`. Leave one of them out."
            raise InputError(advice, key=key)
        room = self._budget - len(self._mark)
        self._nodes = defaultdict[int, BoundedNode](lambda: BoundedNode(room, self._most))

    def _hold(self, readings: int, work: Work) -> None:
        work.hold(node_bytes(len(self.domain), len(self.schema.classes), self._most, readings, self._budget))

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> Sketch:
        self._hold(len(rows), work)
        return self._nodes[node].within_bound(super().summarise(node, round_, rows, work), work)

    def compose(self, node: int, own: Sketch | None, received: Sequence[bytes], work: Work) -> bytes | None:
        self._hold(0, work)
        for payload in received:
            own = self._nodes[node].merge(own, self.part_in(payload), len(payload), work)
        if own is None:
            return None
        work.hold_models(self.carrier.memory(own) // own.size * self._most)  # They are set aside for good.
        return self._mark + self._nodes[node].encode(own, work)
