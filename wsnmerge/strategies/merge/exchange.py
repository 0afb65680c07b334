"""Decision spaces on their way to the sink, in any carrier."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar, cast

from wsnmerge.arrays import Floats
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import Scheme, Stream
from wsnmerge.spaces.mixture.mixture import exact_merge, mapped
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.wire import marks
from wsnmerge.spaces.wire.cut_code import box_around
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.strategies.base import Deployment, Detector, Predictor, Work
from wsnmerge.strategies.detection.bounds import bounded
from wsnmerge.strategies.detection.costs import bells_work, space_work
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.guards import parts
from wsnmerge.strategies.guards.exchange import GuardedExchange
from wsnmerge.strategies.history import Holdings, RestartedMemory
from wsnmerge.strategies.learning_base import LARGEST_BUDGET
from wsnmerge.strategies.merge.carriers import Carrier, CarrierFactory
from wsnmerge.strategies.merge.settings import Merging, Sending

T = TypeVar("T")

_EXACT_ELEMENTS = 3000
"""What a history that cannot be pooled may always hold. A pooled one stays below it."""


class SpaceExchange(GuardedExchange[T]):
    merges_spaces = True

    def __init__(self, settings: Sending, deployment: Deployment, carrier: CarrierFactory[T]) -> None:
        super().__init__(settings, deployment)
        self._carrier = carrier(self.domain, self.schema.classes, self.schema.indicators)
        self._min_change = settings.min_change
        self._scheme: Scheme = Stream()
        self._growth, self._mark = 0.0, b""
        self.combines &= isinstance(settings, Merging)
        if isinstance(settings, Merging):
            self._scheme, self._growth = settings.scheme, settings.growth
            if settings.schema_mark:
                self._mark = marks.mark_of(self.domain, self.schema.classes)
        if self._carrier.budget is not None:
            head = (self._growth > 0) + len(self._mark)
            self.require_budget(self._carrier.budget, self._carrier.smallest_budget() + head)
        # A refit keeps counts of readings, but other masses only roughly.
        counts = parts.counts_readings(self._carrier.weights)
        self.rounding = 1.25 if counts or self._carrier.budget is None else 4
        self.has_evidence = self._carrier.has_footprints
        self.sends_on_change = settings.min_change > 0
        self._memory = RestartedMemory(
            settings.history,
            self._carrier.merge_history,
            self._carrier.elements,
            _EXACT_ELEMENTS,
            self.notes,
            self._carrier.memory,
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
        return self._carrier.space(contribution)

    def merge_traced(self, operands: Sequence[Space], shares: Sequence[float] | None) -> Space:
        """The merge by which impacts are measured: exact, or the sink's where an overlay would explode."""
        if self._carrier.own_ranges:
            return self.space_of(self._carrier.merge_history(cast(Sequence[T], operands), shares))
        return exact_merge(self._carrier.weights)(operands, shares)

    def space_in(self, payload: bytes) -> Space:
        return self.space_of(self.part_in(payload))

    def memory_of(self, contribution: T) -> int:
        return self._carrier.memory(contribution)

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> T:
        x, model = self.schema.numeric(rows.x), self.fit(node, round_, rows, work)
        space = self.space_of_model(model, rows, work)
        own: Any = self._carrier.own(space, x, rows.y, self.class_weights(node, rows), work)
        if self._carrier.own_ranges:
            low, high = box_around(x, self.domain)
            own = mapped(own, partial(DecisionSpace.within, low=low, high=high))
        return cast(T, own)

    def _opened(self, payload: bytes) -> tuple[int, bytes]:
        """The number of nodes that a message stands for, which travels only under `growth`, and the rest."""
        reader = Reader(payload)
        nodes, rest = reader.count() if self._growth else 0, reader.take(reader.remaining)
        return nodes, marks.unmarked(rest, self._mark) if self._mark else rest

    def _grown(self, nodes: int) -> tuple[bytes, Carrier[T]]:
        """How a message for so many nodes begins, and the carrier for the rest of it."""
        budget, growth = self._carrier.budget, self._growth
        if budget is None or not (growth or self._mark):
            return b"", self._carrier
        head = (write_count(nodes) if growth else b"") + self._mark
        allowed = min(int(budget * max(nodes, 1) ** growth), LARGEST_BUDGET)
        return head, replace(self._carrier, budget=max(allowed - len(head), self._carrier.smallest_budget()))

    def part_in(self, payload: bytes) -> T:
        return self._carrier.decode(self._opened(payload)[1])

    def heaviest(self) -> float:
        return parts.heaviest(self._carrier.weights, self.domain, self.most_readings)

    def weight_of(self, part: Any) -> float:
        return parts.weight_of(part, self._carrier.weights, self._carrier.budget is not None)

    def lightened(self, part: Any, factor: float, payload: bytes) -> bytes:
        head = payload[: -len(self._opened(payload)[1])]
        lighter = cast(T, parts.scaled(part, factor, self._carrier.weights))
        return head + replace(self._carrier, budget=None).encode(lighter, Work())

    def draw_from(self, part: T, count: int) -> Rows:
        if isinstance(part, Sketch):
            return parts.drawn(part, count, self.draws)
        return parts.probed(self.detector_of(part), self.schema, count, self.draws, self.space_of(part))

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
        old, fresh = (self._carrier.read(self._opened(payload)[1], work) for payload in (last, new))
        return self._carrier.change(old, fresh, work) >= self._min_change

    def _decoded(self, received: Sequence[bytes]) -> list[T]:
        return [self.part_in(payload) for payload in received]

    def _numbers(self, x: Floats) -> Floats:
        """Readings as the sink's model takes them."""
        return self.schema.numeric(x)

    def absorb(self, received: Sequence[bytes]) -> None:
        carrier, scheme, arrived = self._carrier, self._scheme, self._decoded(received)
        if arrived and scheme == Stream():
            # The same as one by one, without copying the first message again for each further one.
            self._newest = carrier.merge(arrived, None)
        else:
            self._newest = scheme.combine(arrived, carrier.merge_at_sink)
        self._remember()

    def _remember(self) -> None:
        self._known = self._memory.update(self._newest)
        self.predictor = None if self._known is None else self._predictor_of(self._known)

    def _predictor_of(self, item: T) -> Predictor:
        model = self._carrier.model(item)
        return lambda x: self._carrier.values_at(model, self._numbers(x))

    def evidence(self) -> Evidence | None:
        known = self._known
        return Evidence(known, known.counts.sum(axis=0)) if isinstance(known, Sketch) else None

    def detector_of(self, own: T) -> Detector:
        made = Detector(self._predictor_of(own), saved=partial(self._saved, own))
        if not isinstance(own, Sketch):
            return replace(made, work=space_work(self.space_of(own), self.schema))
        work = bells_work(own.size, len(self.domain), len(self.schema.classes), oblique=True)
        return bounded(replace(made, work=work), own, self.schema)

    def smallest_pack(self) -> int:
        return self._carrier.smallest_budget() if self.has_evidence else 0

    def pack(self, budget: int) -> bytes:
        return replace(self._carrier, budget=budget).encode(cast(T, self._known), Work())

    def unpack(self, payload: bytes, work: Work) -> Detector:
        return self.detector_of(self._carrier.read(payload, work))

    def model_json(self) -> dict[str, Any] | None:
        return None if self._known is None else self._saved(self._known)

    def _saved(self, item: T) -> dict[str, Any]:
        return self.space_of(self._carrier.model(item)).to_dict()
