"""`spaces`, `merge`, `footprints` and `forward`: each chooses a carrier and an exchange by its settings."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, ClassVar, TypeAlias

from pydantic import Field

from wsnmerge.errors import InputError
from wsnmerge.kinds import OrNone, changed
from wsnmerge.notes import no_effect
from wsnmerge.spaces.algebra.schemes import Scheme, Stream, is_fixed
from wsnmerge.spaces.sketch.voting import Voting
from wsnmerge.spaces.weights.base import Extent, Weights
from wsnmerge.spaces.weights.competence import Competence
from wsnmerge.strategies.base import Deployment, Exchange
from wsnmerge.strategies.learning_base import LARGEST_BUDGET
from wsnmerge.strategies.merge.bounded import BoundedExchange
from wsnmerge.strategies.merge.carriers import CarrierFactory
from wsnmerge.strategies.merge.cuts import CutCarrier
from wsnmerge.strategies.merge.exact import ExactCarrier
from wsnmerge.strategies.merge.exchange import SpaceExchange
from wsnmerge.strategies.merge.settings import Merging, Pooling, Sending, Weighted
from wsnmerge.strategies.merge.sketch import SketchCarrier, SketchExchange
from wsnmerge.units import Bytes

_Budget: TypeAlias = Annotated[Annotated[Bytes, Field(le=LARGEST_BUDGET)] | None, OrNone]
_OF_FOOTPRINTS = ("votes", "widen", "missing", "max_elements")


class Spaces(Merging, kind="spaces"):
    """The method of Giabbanelli and Peters. Each node turns its classifier into a decision space over its own
    ranges, and sends the borders and class shares. Collectors merge them by specialisation."""

    weights: Weights = Extent()
    """How much each element counts where it meets others. The default is the paper's specialisation."""
    budget: _Budget = 232
    """The most payload in a message; `none` is exact and unrounded."""

    def deploy(self, deployment: Deployment) -> Exchange:
        if self.weights.varies:
            raise InputError(
                f"The weights '{self.weights.kind}' vary inside an element, and `spaces` sends only "
                "borders and class shares. Write `weights: extent`, or `kind: merge`.",
                key="weights",
            )
        if self.budget is not None:
            return SpaceExchange(self, deployment, _carrier_for(self.weights, self.budget, own_ranges=True))
        if self.weights.geometric and self.history not in (None, Stream()) and not is_fixed(self.history):
            raise InputError(
                "This history weighs the elements of an exact merge, whose number multiplies with every "
                "round. Write a `budget` such as 232 B, or a `stream` with `beta` and `fixed: true`.",
                key="history",
            )
        return _exact_exchange(self, deployment, self.weights, own_ranges=True)


class Merge(Weighted, Pooling, kind="merge"):
    """Each node sends the merge of its own space and its children's. The sink merges what arrives."""

    budget: _Budget = 232
    """The most payload in a message; `none` is exact and unrounded."""

    def deploy(self, deployment: Deployment) -> Exchange:
        if self.budget is None:
            _refuse(self, _OF_FOOTPRINTS, "a `budget`")
            return _exact_exchange(
                self, deployment, self.weights, self.cover == "own" and not self.weights.varies
            )
        if isinstance(self.weights, Competence):
            return _sketch_exchange(self, deployment, self.weights, self.budget, by_class=False)
        _refuse(self, _OF_FOOTPRINTS, "the weights `competence`")
        return SpaceExchange(self, deployment, _carrier_for(self.weights, self.budget, self.cover == "own"))


class Forward(Weighted, Sending, kind="forward"):
    """Each node sends its decision space, which is relayed unchanged. The sink merges them all exactly."""

    scheme: ClassVar[Scheme] = Stream()

    def deploy(self, deployment: Deployment) -> Exchange:
        return SpaceExchange(self, deployment, _carrier_for(self.weights, None, self.cover == "own"))


class PooledFootprints(Pooling, kind="footprints"):
    """Each node sends footprints of one class each, pooled with its children's. The sink weighs them by
    their density."""

    budget: Bytes = Field(232, le=LARGEST_BUDGET)
    """The most payload in a message."""
    weights: ClassVar[Competence] = Competence()

    def deploy(self, deployment: Deployment) -> Exchange:
        return _sketch_exchange(self, deployment, self.weights, self.budget, by_class=True)


def _refuse(settings: Merging, keys: Sequence[str], needs: str) -> None:
    for key in changed(settings, keys):
        raise InputError(no_effect(key, f"it needs {needs}"), key=key)


def _exact_exchange(
    settings: Merging, deployment: Deployment, weights: Weights, own_ranges: bool
) -> Exchange:
    _refuse(settings, ["growth", "schema_mark"], "a `budget`")
    fixed = is_fixed(settings.scheme)
    carrier = partial(ExactCarrier, weights=weights, budget=None, own_ranges=own_ranges, fixed=fixed)
    return SpaceExchange(settings, deployment, carrier)


def _sketch_exchange(
    settings: Pooling, deployment: Deployment, weights: Competence, budget: int, by_class: bool
) -> Exchange:
    exchange = SketchExchange if settings.max_elements is None else BoundedExchange
    return exchange(settings, deployment, weights, budget, by_class)


def _carrier_for(weights: Weights, budget: int | None, own_ranges: bool) -> CarrierFactory[Any]:
    if isinstance(weights, Competence):
        return partial(SketchCarrier, weights=weights, budget=budget, voting=Voting(weights))
    if weights.varies:
        raise InputError(
            f"The weights '{weights.kind}' vary inside an element, so they need `merge` with `budget: none`.",
            key="weights",
        )
    return partial(CutCarrier, weights=weights, budget=budget, own_ranges=own_ranges)
