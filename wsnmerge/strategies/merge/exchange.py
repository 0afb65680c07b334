"""Decision spaces on their way to the sink, in any carrier."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from pydantic import Field

from wsnmerge.arrays import Floats
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import Scheme, Stream
from wsnmerge.spaces.mixture.mixture import Mixture, exact_merge, mapped
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Confidence, Equal, Extent, Relative, Support, Weights
from wsnmerge.spaces.wire.fields import Reader, mark_of, unmarked, write_count
from wsnmerge.spaces.wire.refit import Refit
from wsnmerge.strategies.base import Deployment, Detector, Work
from wsnmerge.strategies.detection.draws import probed
from wsnmerge.strategies.guards import Guarded, GuardedExchange
from wsnmerge.strategies.history import Memory, RestartedMemory
from wsnmerge.strategies.learning_base import LARGEST_BUDGET, Learned, SendsOnChange
from wsnmerge.strategies.merge.carriers import Carrier

T = TypeVar("T")

_EXACT_ELEMENTS = 3000
"""What a history that cannot be pooled may always hold. A pooled one stays below it."""


class Sending(Guarded, SendsOnChange):
    """Nodes send spaces, and at least the sink merges them."""


class Merging(Sending):
    """Collectors merge what passes through them."""

    scheme: Scheme = Stream()
    """How much each whole space counts at a collector: its own first, then the children's as they arrived."""
    growth: float = Field(0, ge=0, le=1)
    """A message that stands for n nodes may take `budget` times n to this power, up to 8,192 B."""
    schema_mark: bool = False
    """Each message spends 2 B on a mark of the attributes, ranges and classes, so that a node with other ones
    refuses it."""


class SpaceExchange(GuardedExchange[T]):
    merges_spaces = True

    def __init__(self, settings: Sending, deployment: Deployment, carrier: Carrier[T]) -> None:
        super().__init__(settings, deployment)
        self.carrier, self._min_change = carrier, settings.min_change
        self._scheme: Scheme = Stream()
        self._growth, self._mark = 0.0, b""
        self.combines &= isinstance(settings, Merging)
        if isinstance(settings, Merging):
            self._scheme, self._growth = settings.scheme, settings.growth
            if settings.schema_mark:
                self._mark = mark_of(self.domain, self.schema.classes)
        if carrier.budget is not None:
            head = (self._growth > 0) + len(self._mark)
            self.require_budget(carrier.budget, carrier.smallest_budget() + head)
        self._counts_readings = carrier.weights.varies or isinstance(carrier.weights, Support)
        # A refit keeps counts of readings, but other masses only roughly.
        self.rounding = 1.25 if self._counts_readings or carrier.budget is None else 4
        self.smallest_pack = carrier.smallest_budget()
        self.sends_on_change = settings.min_change > 0
        merge, size = carrier.merge_history, carrier.elements
        self.memory = RestartedMemory(
            settings.history, merge, carrier.memory, most=_EXACT_ELEMENTS, notes=self.notes, size=size
        )

    @property
    def newest(self) -> Space | None:
        """What the sink made of the last round alone."""
        return None if self.arrived is None else self.space_of(self.arrived)

    @property
    def remembered(self) -> Space | None:
        """The sink's model, unless that is just `newest`."""
        return None if self.known is None or self.known is self.arrived else self.space_of(self.known)

    def space_of(self, contribution: T) -> Space:
        return self.carrier.space(contribution)

    def merge_traced(self, operands: Sequence[Space], shares: Sequence[float] | None) -> Space:
        """The merge by which impacts are measured: exact, or the sink's where an overlay would explode."""
        if self.carrier.own_ranges:
            return self.space_of(self.carrier.merge_history(cast(Sequence[T], operands), shares))
        return exact_merge(self.carrier.weights)(operands, shares)

    def space_in(self, payload: bytes) -> Space:
        return self.space_of(self.part_in(payload))

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> T:
        space = self.space_of_model(self.fit(node, round_, rows, work), rows, work)
        return self.carrier.own(space, rows, self.class_weights(node, rows), work)

    def _opened(self, payload: bytes) -> tuple[int, bytes]:
        """The number of nodes that a message stands for, which travels only under `growth`, and the rest."""
        reader = Reader(payload)
        nodes, rest = reader.count() if self._growth else 0, reader.take(reader.remaining)
        return nodes, unmarked(rest, self._mark) if self._mark else rest

    def _grown(self, nodes: int) -> tuple[bytes, Carrier[T]]:
        """How a message for so many nodes begins, and the carrier for the rest of it."""
        budget, growth = self.carrier.budget, self._growth
        if budget is None or not (growth or self._mark):
            return b"", self.carrier
        head = (write_count(nodes) if growth else b"") + self._mark
        allowed = min(int(budget * max(nodes, 1) ** growth), LARGEST_BUDGET)
        return head, replace(self.carrier, budget=max(allowed - len(head), self.carrier.smallest_budget()))

    def part_in(self, payload: bytes) -> T:
        return self.carrier.decode(self._opened(payload)[1])

    def heaviest(self) -> float:
        """Other weights than these have no known limit."""
        if self._counts_readings:
            return super().heaviest()
        if (weights := type(self.carrier.weights)) is Extent:
            return float(self.domain.span.mean())
        return 1.0 if weights in (Relative, Equal, Confidence) else math.inf

    def weight_of(self, part: Any) -> float:
        if isinstance(part, Sketch):
            return float(part.counts.sum())
        if isinstance(part, Mixture):
            total = sum if part.carries else max
            return float(total(map(self.weight_of, part.operands)))
        space, weights = part.expand(), self.carrier.weights
        if weights.varies:
            return float(space.footprints.count.sum()) if space.footprints else 0.0
        # A space without masses gets them from its elements, which only a support can overstate.
        readings: float = space.total_support if isinstance(weights, Support) else 0.0
        if space.mass is None or not len(space.mass):
            return readings
        mass = space.mass
        if self.carrier.budget is not None and not len(space.tree.normals):
            # A refit heaps mass up in some places. Only the mean over the cover adds up from node to node.
            mass = cast(Floats, Refit(Mixture([space], weights), 1).space(1).mass)
        return max(readings, float(mass.max(initial=0)))

    def lightened(self, part: Any, factor: float, payload: bytes) -> bytes:
        head = payload[: -len(self._opened(payload)[1])]
        return head + self._within(cast(T, _scaled(part, factor, self.carrier.weights)), None)

    def draw_from(self, part: T, count: int) -> Rows:
        predict = self.carrier.predictor(part)
        return probed(predict, self.schema, count, self.draws, self.space_of(part))

    def compose(self, node: int, own: T | None, received: Sequence[bytes], work: Work) -> bytes | None:
        opened = [self._opened(payload) for payload in received]
        head, carrier = self._grown((own is not None) + sum(nodes for nodes, _ in opened))
        collector = Memory(self._scheme, partial(carrier.merge_at_node, work=work), carrier.memory)
        if own is not None:
            collector.add(own)
        for _, payload in opened:
            collector.add(carrier.read(payload, work))
        if (merged := collector.result()) is None:
            return None
        work.hold_models(collector.bytes)
        return head + carrier.encode(merged, work)

    def differs(self, last: bytes, new: bytes, work: Work) -> bool:
        old, fresh = (self.carrier.read(self._opened(payload)[1], work) for payload in (last, new))
        return self.carrier.change(old, fresh, work) >= self._min_change

    def pooled(self, parts: list[T]) -> T | None:
        if self._scheme == Stream():
            # The same as one by one, without copying the first message again for each further one.
            return self.carrier.merge(parts, None)
        return self._scheme.combine(parts, self.carrier.merge_at_sink)

    def learn(self, known: T) -> Learned:
        return Learned(self.carrier.predictor(known), partial(self.carrier.saved, known))

    def _within(self, item: T, budget: int | None) -> bytes:
        return replace(self.carrier, budget=budget).encode(item, Work())

    def detector_of(self, own: T) -> Detector:
        return self.carrier.detector(own)


def _scaled(part: Sketch | Space, factor: float, weights: Weights) -> Sketch | Space:
    if isinstance(part, Sketch):
        return part._replace(counts=part.counts * factor)

    def scale(space: DecisionSpace) -> DecisionSpace:
        if weights.varies:
            return replace(space, footprints=space.footprints and space.footprints.scaled(factor))
        mass = weights.masses(space) if space.mass is None else space.mass
        if space.support is None:
            return replace(space, mass=mass * factor)
        readings = space.total_support * factor
        return replace(space, mass=mass * factor, support=space.support * factor, readings=readings)

    return mapped(part, scale)
