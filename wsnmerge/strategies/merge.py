"""`merge`, `footprints` and `forward`: decision spaces on their way to the sink."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar, cast

from pydantic import Field

from wsnmerge.errors import InputError
from wsnmerge.kinds import OrNone
from wsnmerge.rows import Rows
from wsnmerge.spaces.algebra.schemes import Scheme, Stream
from wsnmerge.spaces.mixture.mixture import mapped
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Weights
from wsnmerge.spaces.weights.competence import Competence
from wsnmerge.spaces.wire.cut_code import box_around
from wsnmerge.strategies.base import Deployment, Exchange, Work
from wsnmerge.strategies.carriers import Carrier, CutCarrier, ExactCarrier, SketchCarrier
from wsnmerge.strategies.change import SendsOnChange
from wsnmerge.strategies.history import RestartedMemory
from wsnmerge.strategies.learning_base import LARGEST_BUDGET, LearningExchange, LearningStrategy
from wsnmerge.units import Bytes

T = TypeVar("T")

_EXACT_ELEMENTS = 3000
"""What a history that cannot be pooled may always hold. A pooled one stays below it."""


class _Weighted(LearningStrategy, SendsOnChange):
    weights: Weights = Competence()
    """How much each element counts where it meets others."""
    cover: Literal["shared", "own"] = "shared"
    """Whether a node's space covers the shared ranges, or only those of its own readings as in the paper's
    Figure 3. Competence reaches everywhere either way."""


class Merge(_Weighted, kind="merge"):
    """Each node sends the merge of its own space and its children's. The sink merges what arrives."""

    scheme: Scheme = Stream()
    """How much each whole space counts at a collector: its own first, then the children's as they arrived."""
    budget: Annotated[Annotated[Bytes, Field(le=LARGEST_BUDGET)] | None, OrNone] = 232
    """The most payload in a message; `none` is exact and unrounded."""

    def deploy(self, deployment: Deployment) -> Exchange:
        if self.budget is None:
            return SpaceExchange(self, deployment, ExactCarrier)
        return SpaceExchange(self, deployment, _carrier_for(self.weights))


class Forward(_Weighted, kind="forward"):
    """Each node sends its decision space, which is relayed unchanged. The sink merges them all exactly."""

    scheme: ClassVar[Scheme] = Stream()
    budget: ClassVar[None] = None

    def deploy(self, deployment: Deployment) -> Exchange:
        exchange: Exchange = SpaceExchange(self, deployment, _carrier_for(self.weights))
        exchange.combines = False
        return exchange


class PooledFootprints(LearningStrategy, SendsOnChange, kind="footprints"):
    """Each node sends footprints of one class each, pooled with its children's. The sink weighs them by
    their density."""

    scheme: Scheme = Stream()
    """How much each whole message counts at a collector."""
    budget: Bytes = Field(232, le=LARGEST_BUDGET)
    """The most payload in a message."""
    weights: ClassVar[Weights] = Competence()
    cover: ClassVar[str] = "shared"

    def deploy(self, deployment: Deployment) -> Exchange:
        return SpaceExchange(self, deployment, partial(SketchCarrier, by_class=True))


def _carrier_for(weights: Weights) -> type[Carrier[Any]]:
    if isinstance(weights, Competence):
        return SketchCarrier
    if weights.varies:
        raise InputError(
            f"The weights '{weights.kind}' vary inside an element, so they need `merge` with `budget: none`.",
            key="weights",
        )
    return CutCarrier


class SpaceExchange(LearningExchange, Generic[T]):
    def __init__(
        self, settings: Merge | Forward | PooledFootprints, deployment: Deployment, carrier: Any
    ) -> None:
        super().__init__(settings, deployment)
        self._settings = settings
        self._carrier: Carrier[T] = carrier(
            self.domain, self.schema.classes, self.schema.indicators, settings.weights, settings.budget
        )
        if settings.budget is not None:
            self.require_budget(settings.budget, self._carrier.smallest_budget())
        self.sends_on_change = settings.min_change > 0
        self._memory = RestartedMemory(
            settings.history, self._carrier.merge_history, self._carrier.elements, _EXACT_ELEMENTS, self.notes
        )
        self._newest: T | None = None
        self._known: T | None = None

    @property
    def newest(self) -> Space | None:
        """What the sink made of the last round alone."""
        return None if self._newest is None else self.space_of(self._newest)

    def space_of(self, contribution: T) -> Space:
        return self._carrier.space(contribution)

    def summarise(self, node: int, round_: int, rows: Rows, work: Work) -> T:
        x, model = self.schema.numeric(rows.x), self.fit(node, round_, rows, work)
        space = self.space_of_model(model, rows, work)
        own: Any = self._carrier.own(space, x, rows.y, self.class_weights(node, rows), work)
        if self._settings.cover == "own" and not self._settings.weights.varies:
            low, high = box_around(x, self.domain)
            own = mapped(own, partial(DecisionSpace.within, low=low, high=high))
        return cast(T, own)

    def compose(self, node: int, own: T | None, received: Sequence[bytes], work: Work) -> bytes | None:
        collector = self._settings.scheme.start(partial(self._carrier.merge_at_node, work=work))
        if own is not None:
            collector.add(own)
        for payload in received:
            arrived = self._carrier.read(payload, work)
            work.hold(sum(map(self._carrier.memory, [*collector.held, arrived])))
            collector.add(arrived)
        merged = collector.result()
        return None if merged is None else self._carrier.encode(merged, work)

    def differs(self, last: bytes, new: bytes, work: Work) -> bool:
        carrier = self._carrier
        change = carrier.change(carrier.read(last, work), carrier.read(new, work), work)
        return change >= self._settings.min_change

    def absorb(self, received: Sequence[bytes]) -> None:
        carrier, scheme = self._carrier, self._settings.scheme
        arrived = [carrier.decode(payload) for payload in received]
        if arrived and scheme == Stream():
            # The same as one by one, without copying the first message again for each further one.
            self._newest = carrier.merge(arrived, None)
        else:
            self._newest = scheme.combine(arrived, carrier.merge)
        known = self._known = self._memory.update(self._newest)
        self.predictor = None if known is None else lambda x: carrier.values_at(known, self.schema.numeric(x))

    def model_json(self) -> dict[str, Any] | None:
        return None if self._known is None else self.space_of(self._known).to_dict()
