"""`merge`, `footprints` and `forward`: decision spaces on their way to the sink."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar, cast

import numpy as np
from pydantic import Field

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.kinds import OrNone, Settings
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import Scheme, Stream, is_fixed
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.mixture.mixture import Mixture, mapped
from wsnmerge.spaces.sketch.bounded import MOST_ELEMENTS, BoundedNode, node_bytes
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.sketch.voting import Voting
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Equal, Weights
from wsnmerge.spaces.weights.competence import Competence, Student
from wsnmerge.spaces.wire import marks
from wsnmerge.spaces.wire.cut_code import box_around
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Work
from wsnmerge.strategies.carriers import Carrier, CutCarrier, ExactCarrier, SketchCarrier
from wsnmerge.strategies.change import SendsOnChange
from wsnmerge.strategies.detection.costs import bells_work, space_work
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.history import Holdings, LayeredMemory, RestartedMemory
from wsnmerge.strategies.learning_base import LARGEST_BUDGET, LearningExchange, LearningStrategy
from wsnmerge.units import Bytes

T = TypeVar("T")

_EXACT_ELEMENTS = 3000
"""What a history that cannot be pooled may always hold. A pooled one stays below it."""
_MANY_COLUMNS = 32


class _Weighted(LearningStrategy, SendsOnChange):
    weights: Weights = Competence()
    """How much each element counts where it meets others."""
    cover: Literal["shared", "own"] = "shared"
    """Whether a node's space covers the shared ranges, or only those of its own readings as in the paper's
    Figure 3. Competence reaches everywhere either way."""


class _Pooled(Settings):
    growth: float = Field(0, ge=0, le=1)
    """A message that stands for n nodes may take `budget` times n to this power, up to 8,192 B."""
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
    schema_mark: bool = False
    """Each message spends 2 B on a mark of the attributes, ranges and classes, so that a node with other ones
    refuses it."""

    def _refuse(self, keys: Sequence[str], needs: str) -> None:
        for key in keys:
            if getattr(self, key) != _Pooled.model_fields[key].default:
                raise InputError(f"`{key}` has no effect without {needs}. Leave it out.", key=key)


class Merge(_Pooled, _Weighted, kind="merge"):
    """Each node sends the merge of its own space and its children's. The sink merges what arrives."""

    scheme: Scheme = Stream()
    """How much each whole space counts at a collector: its own first, then the children's as they arrived."""
    budget: Annotated[Annotated[Bytes, Field(le=LARGEST_BUDGET)] | None, OrNone] = 232
    """The most payload in a message; `none` is exact and unrounded."""

    def deploy(self, deployment: Deployment) -> Exchange:
        if self.budget is None:
            self._refuse(list(_Pooled.model_fields), "a `budget`")
            return SpaceExchange(self, deployment, partial(ExactCarrier, fixed=is_fixed(self.scheme)))
        if isinstance(self.weights, Competence):
            return _sketch_exchange(self, deployment, by_class=False)
        self._refuse(["votes", "widen", "missing", "max_elements"], "the weights `competence`")
        return SpaceExchange(self, deployment, _carrier_for(self.weights))


class Forward(_Weighted, kind="forward"):
    """Each node sends its decision space, which is relayed unchanged. The sink merges them all exactly."""

    scheme: ClassVar[Scheme] = Stream()
    budget: ClassVar[None] = None
    growth: ClassVar[float] = 0
    schema_mark: ClassVar[bool] = False

    def deploy(self, deployment: Deployment) -> Exchange:
        exchange: Exchange = SpaceExchange(self, deployment, _carrier_for(self.weights))
        exchange.combines = False
        return exchange


class PooledFootprints(_Pooled, LearningStrategy, SendsOnChange, kind="footprints"):
    """Each node sends footprints of one class each, pooled with its children's. The sink weighs them by
    their density."""

    scheme: Scheme = Stream()
    """How much each whole message counts at a collector."""
    budget: Bytes = Field(232, le=LARGEST_BUDGET)
    """The most payload in a message."""
    weights: ClassVar[Weights] = Competence()
    cover: ClassVar[str] = "shared"

    def deploy(self, deployment: Deployment) -> Exchange:
        return _sketch_exchange(self, deployment, by_class=True)


def _sketch_exchange(settings: Merge | PooledFootprints, deployment: Deployment, by_class: bool) -> Exchange:
    return (_SketchExchange if settings.max_elements is None else _BoundedExchange)(
        settings, deployment, by_class
    )


def _carrier_for(weights: Weights) -> Callable[..., Carrier[Any]]:
    if isinstance(weights, Competence):
        return partial(SketchCarrier, voting=Voting(weights))
    if weights.varies:
        raise InputError(
            f"The weights '{weights.kind}' vary inside an element, so they need `merge` with `budget: none`.",
            key="weights",
        )
    return CutCarrier


class SpaceExchange(LearningExchange, Generic[T]):
    merges_spaces = True

    def __init__(
        self, settings: Merge | Forward | PooledFootprints, deployment: Deployment, carrier: Any
    ) -> None:
        super().__init__(settings, deployment)
        self._settings = settings
        self._carrier: Carrier[T] = carrier(
            self.domain, self.schema.classes, self.schema.indicators, settings.weights, settings.budget
        )
        self._mark = marks.mark_of(self.domain, self.schema.classes) if settings.schema_mark else b""
        if settings.budget is not None:
            head = (settings.growth > 0) + len(self._mark)
            self.require_budget(settings.budget, self._carrier.smallest_budget() + head)
        self.has_evidence = isinstance(self._carrier, SketchCarrier)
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

    def space_in(self, payload: bytes) -> Space:
        return self.space_of(self._carrier.decode(self._opened(payload)[1]))

    def memory_of(self, contribution: T) -> int:
        return self._carrier.memory(contribution)

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> T:
        x, model = self.schema.numeric(rows.x), self.fit(node, round_, rows, work)
        space = self.space_of_model(model, rows, work)
        own: Any = self._carrier.own(space, x, rows.y, self.class_weights(node, rows), work)
        if self._settings.cover == "own" and not self._settings.weights.varies:
            low, high = box_around(x, self.domain)
            own = mapped(own, partial(DecisionSpace.within, low=low, high=high))
        return cast(T, own)

    def _opened(self, payload: bytes) -> tuple[int, bytes]:
        """The number of nodes that a message stands for, which travels only under `growth`, and the rest."""
        reader = Reader(payload)
        nodes, rest = reader.count() if self._settings.growth else 0, reader.take(reader.remaining)
        return nodes, marks.unmarked(rest, self._mark) if self._mark else rest

    def _grown(self, nodes: int) -> tuple[bytes, Carrier[T]]:
        """How a message for so many nodes begins, and the carrier for the rest of it."""
        budget, growth = self._settings.budget, self._settings.growth
        if budget is None or not (growth or self._mark):
            return b"", self._carrier
        head = (write_count(nodes) if growth else b"") + self._mark
        allowed = min(int(budget * max(nodes, 1) ** growth), LARGEST_BUDGET)
        return head, replace(self._carrier, budget=max(allowed - len(head), self._carrier.smallest_budget()))

    def compose(self, node: int, own: T | None, received: Sequence[bytes], work: Work) -> bytes | None:
        opened = [self._opened(payload) for payload in received]
        head, carrier = self._grown((own is not None) + sum(nodes for nodes, _ in opened))
        collector = self._settings.scheme.start(partial(carrier.merge_at_node, work=work))
        holdings = Holdings(self._settings.scheme, carrier.memory)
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
        return self._carrier.change(old, fresh, work) >= self._settings.min_change

    def _decoded(self, received: Sequence[bytes]) -> list[T]:
        return [self._carrier.decode(self._opened(payload)[1]) for payload in received]

    def _numbers(self, x: Floats) -> Floats:
        """Readings as the sink's model takes them."""
        return self.schema.numeric(x)

    def absorb(self, received: Sequence[bytes]) -> None:
        carrier, scheme, arrived = self._carrier, self._settings.scheme, self._decoded(received)
        if arrived and scheme == Stream():
            # The same as one by one, without copying the first message again for each further one.
            self._newest = carrier.merge(arrived, None)
        else:
            self._newest = scheme.combine(arrived, carrier.merge)
        self._remember()

    def _remember(self) -> None:
        known = self._known = self._memory.update(self._newest)
        self.predictor = None if known is None else lambda x: self._carrier.values_at(known, self._numbers(x))

    def evidence(self) -> Evidence | None:
        known = self._known
        return Evidence(known, known.counts.sum(axis=0)) if isinstance(known, Sketch) else None

    def detector_of(self, own: T) -> Detector:
        if isinstance(own, Sketch):
            work = bells_work(own.size, len(self.domain), len(self.schema.classes), oblique=True)
        else:
            work = space_work(self.space_of(own), self.schema)
        return Detector(lambda x: self._carrier.values_at(own, self._numbers(x)), work)

    def smallest_pack(self) -> int:
        return self._carrier.smallest_budget() if self.has_evidence else 0

    def pack(self, budget: int) -> bytes:
        return replace(self._carrier, budget=budget).encode(cast(T, self._known), Work())

    def unpack(self, payload: bytes, work: Work) -> Detector:
        return self.detector_of(self._carrier.read(payload, work))

    def model_json(self) -> dict[str, Any] | None:
        return None if self._known is None else self.space_of(self._known).to_dict()


class _SketchExchange(SpaceExchange[Sketch]):
    """Footprints within a budget."""

    def __init__(self, settings: Merge | PooledFootprints, deployment: Deployment, by_class: bool) -> None:
        weights = Student() if settings.votes == "student" else cast(Competence, settings.weights)
        if is_fixed(settings.scheme):
            raise InputError(
                "A message of footprints holds counts of readings, and cannot fix a share at every point. "
                "Use `fixed` in the `history`, or choose other `weights`, or `merge` with `budget: none`.",
                key="scheme.fixed",
            )
        self._skips = settings.missing == "skip"
        voting = Voting(weights, settings.widen)
        super().__init__(
            settings, deployment, partial(SketchCarrier, by_class=by_class, voting=voting, skips=self._skips)
        )
        self._widths = [len(attribute.values) or 1 for attribute in self.schema.attributes]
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
        return own.among(np.repeat(has, self._widths))

    def _numbers(self, x: Floats) -> Floats:
        numbers = self.schema.numeric(x)
        return (
            np.where(np.repeat(np.isnan(x), self._widths, axis=1), np.nan, numbers)
            if self._skips
            else numbers
        )

    def _decoded(self, received: Sequence[bytes]) -> list[Sketch]:
        sketches, columns = super()._decoded(received), len(self.domain)
        self._most_described = max([self._most_described, *(int(each.described.sum()) for each in sketches)])
        self.notes[:] = [note for note in self.notes if note != self._warning]
        if self._most_described and columns > max(2 * self._most_described, _MANY_COLUMNS):
            self._warning = (
                f"No message describes more than {self._most_described} of the {columns} attributes (a "
                "nominal one counts once for each value). If the class depends on many of them, this is the "
                "wrong strategy: compare with `averages` and `packed`, which send them all."
            )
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


class _BoundedExchange(_SketchExchange):
    """Nodes that work as the C library does."""

    def __init__(self, settings: Merge | PooledFootprints, deployment: Deployment, by_class: bool) -> None:
        super().__init__(settings, deployment, by_class)
        assert settings.budget and settings.max_elements is not None
        self._budget, self._most = settings.budget, settings.max_elements
        if self._most < (fewest := 3 * len(self.schema.classes)):
            raise InputError(f"A node needs 3 elements a class. Write {fewest} or more.", key="max_elements")
        lacking = {"scheme": settings.scheme != Stream(), "growth": settings.growth, "missing": self._skips}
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
            arrived = self._carrier.decode(self._opened(payload)[1])
            own = self._nodes[node].merge(own, arrived, len(payload), work)
        if own is None:
            return None
        work.hold_models(self._carrier.memory(own) // own.size * self._most)  # They are set aside for good.
        return self._mark + self._nodes[node].encode(own, work)
