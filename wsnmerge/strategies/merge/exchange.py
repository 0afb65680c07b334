"""Decision spaces on their way to the sink, in any carrier."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar, cast

from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import Scheme, Stream
from wsnmerge.spaces.mixture.mixture import exact_merge
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.wire import marks
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.strategies.base import Deployment, Detector, Work
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.guards import judging
from wsnmerge.strategies.guards.exchange import GuardedExchange
from wsnmerge.strategies.history import Holdings, RestartedMemory
from wsnmerge.strategies.learning_base import LARGEST_BUDGET, Learned
from wsnmerge.strategies.merge.carriers import Carrier
from wsnmerge.strategies.merge.settings import Merging, Sending

T = TypeVar("T")

_EXACT_ELEMENTS = 3000
"""What a history that cannot be pooled may always hold. A pooled one stays below it."""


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
                self._mark = marks.mark_of(self.domain, self.schema.classes)
        if carrier.budget is not None:
            head = (self._growth > 0) + len(self._mark)
            self.require_budget(carrier.budget, carrier.smallest_budget() + head)
        # A refit keeps counts of readings, but other masses only roughly.
        self.rounding = 1.25 if judging.counts_readings(carrier.weights) or carrier.budget is None else 4
        self.has_evidence, self.smallest_pack = carrier.has_footprints, carrier.smallest_budget()
        self.sends_on_change = settings.min_change > 0
        merge, size = carrier.merge_history, carrier.elements
        self._memory = RestartedMemory(
            settings.history, merge, carrier.memory, most=_EXACT_ELEMENTS, notes=self.notes, size=size
        )
        self._newest: T | None = None
        self._known: T | None = None

    @property
    def newest(self) -> Space | None:
        """What the sink made of the last round alone."""
        return None if self._newest is None else self.space_of(self._newest)

    @property
    def remembered(self) -> Space | None:
        """The sink's model, unless that is just `newest`."""
        return None if self._known is None or self._known is self._newest else self.space_of(self._known)

    def space_of(self, contribution: T) -> Space:
        return self.carrier.space(contribution)

    def merge_traced(self, operands: Sequence[Space], shares: Sequence[float] | None) -> Space:
        """The merge by which impacts are measured: exact, or the sink's where an overlay would explode."""
        if self.carrier.own_ranges:
            return self.space_of(self.carrier.merge_history(cast(Sequence[T], operands), shares))
        return exact_merge(self.carrier.weights)(operands, shares)

    def space_in(self, payload: bytes) -> Space:
        return self.space_of(self.part_in(payload))

    def memory_of(self, contribution: T) -> int:
        return self.carrier.memory(contribution)

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> T:
        space = self.space_of_model(self.fit(node, round_, rows, work), rows, work)
        return self.carrier.own(space, rows, self.class_weights(node, rows), work)

    def _opened(self, payload: bytes) -> tuple[int, bytes]:
        """The number of nodes that a message stands for, which travels only under `growth`, and the rest."""
        reader = Reader(payload)
        nodes, rest = reader.count() if self._growth else 0, reader.take(reader.remaining)
        return nodes, marks.unmarked(rest, self._mark) if self._mark else rest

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
        return judging.heaviest(self.carrier.weights, self.domain, self.most_readings)

    def weight_of(self, part: Any) -> float:
        return judging.weight_of(part, self.carrier.weights, self.carrier.budget is not None)

    def lightened(self, part: Any, factor: float, payload: bytes) -> bytes:
        head = payload[: -len(self._opened(payload)[1])]
        return head + self._within(cast(T, judging.scaled(part, factor, self.carrier.weights)), None)

    def draw_from(self, part: T, count: int) -> Rows:
        if isinstance(part, Sketch):
            return judging.drawn(part, count, self.draws)
        predict = self.carrier.predictor(part)
        return judging.probed(predict, self.schema, count, self.draws, self.space_of(part))

    def compose(self, node: int, own: T | None, received: Sequence[bytes], work: Work) -> bytes | None:
        opened = [self._opened(payload) for payload in received]
        head, carrier = self._grown((own is not None) + sum(nodes for nodes, _ in opened))
        collector = self._scheme.start(partial(carrier.merge_at_node, work=work))
        holdings = Holdings(self._scheme, carrier.memory)
        arrivals = (carrier.read(payload, work) for _, payload in opened)
        for operand in chain([] if own is None else [own], arrivals):
            holdings.arrives(operand, collector.held)
            collector.add(operand)
        if (merged := collector.result()) is None:
            return None
        holdings.holds([merged])
        work.hold_models(holdings.bytes)
        return head + carrier.encode(merged, work)

    def differs(self, last: bytes, new: bytes, work: Work) -> bool:
        old, fresh = (self.carrier.read(self._opened(payload)[1], work) for payload in (last, new))
        return self.carrier.change(old, fresh, work) >= self._min_change

    def learn(self, parts: list[T]) -> None:
        if parts and self._scheme == Stream():
            # The same as one by one, without copying the first message again for each further one.
            self._newest = self.carrier.merge(parts, None)
        else:
            self._newest = self._scheme.combine(parts, self.carrier.merge_at_sink)
        self._remember()

    def _remember(self) -> None:
        self._known = self._memory.update(self._newest)
        self.learned = None if self._known is None else self._learned(self._known)

    def _learned(self, known: T) -> Learned:
        learned = Learned(self.carrier.predictor(known), partial(self.carrier.saved, known))
        if not isinstance(known, Sketch):
            return learned
        evidence = Evidence(known, known.counts.sum(axis=0))
        return learned._replace(evidence=evidence, pack=partial(self._within, known))

    def _within(self, item: T, budget: int | None) -> bytes:
        return replace(self.carrier, budget=budget).encode(item, Work())

    def detector_of(self, own: T) -> Detector:
        return self.carrier.detector(own)

    def unpack(self, payload: bytes, work: Work) -> Detector:
        if self.carrier.has_footprints:
            return self.carrier.detector(self.carrier.read(payload, work))
        return super().unpack(payload, work)
