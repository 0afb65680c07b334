"""`spaces`, `merge`, `footprints` and `forward`: each chooses a carrier and an exchange by its settings."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, TypeAlias

from pydantic import Field

from wsnmerge.errors import InputError
from wsnmerge.kinds import OrNone, Settings, changed
from wsnmerge.notes import no_effect
from wsnmerge.rows import Schema
from wsnmerge.spaces.algebra.schemes import Scheme, Stream, is_fixed
from wsnmerge.spaces.sketch.sketch import Voting
from wsnmerge.spaces.weights.base import Extent, Weights
from wsnmerge.spaces.weights.competence import Competence, Student
from wsnmerge.strategies.base import Deployment, Exchange
from wsnmerge.strategies.learning_base import LARGEST_BUDGET
from wsnmerge.strategies.merge.carriers import CutCarrier, ExactCarrier
from wsnmerge.strategies.merge.exchange import Merging, Sending, SpaceExchange
from wsnmerge.strategies.merge.sketch import BoundedExchange, Pooling, SketchCarrier, SketchExchange
from wsnmerge.units import Bytes

_Budget: TypeAlias = Annotated[Annotated[Bytes, Field(le=LARGEST_BUDGET)] | None, OrNone]
_OF_FOOTPRINTS = ("votes", "widen", "missing", "max_elements")


class Weighted(Settings):
    weights: Weights = Competence()
    """How much each element counts where it meets others."""
    cover: Literal["shared", "own"] = "shared"
    """Whether a node's space covers the shared ranges, or only those of its own readings as in the paper's
    Figure 3. Competence reaches everywhere either way."""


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
        weighs_elements = self.history not in (None, Stream()) and not is_fixed(self.history)
        if self.budget is None and self.weights.geometric and weighs_elements:
            raise InputError(
                "This history weighs the elements of an exact merge, whose number multiplies with every "
                "round. Write a `budget` such as 232 B, or a `stream` with `beta` and `fixed: true`.",
                key="history",
            )
        return _with_borders(self, deployment, own_ranges=True)


class Merge(Weighted, Pooling, kind="merge"):
    """Each node sends the merge of its own space and its children's. The sink merges what arrives."""

    budget: _Budget = 232
    """The most payload in a message; `none` is exact and unrounded."""

    def deploy(self, deployment: Deployment) -> Exchange:
        if self.budget is not None and isinstance(self.weights, Competence):
            return _with_footprints(self, deployment, self.weights, by_class=False)
        _refuse(self, _OF_FOOTPRINTS, "a `budget`" if self.budget is None else "the weights `competence`")
        return _with_borders(self, deployment, own_ranges=self.cover == "own" and not self.weights.varies)


class Forward(Weighted, Sending, kind="forward"):
    """Each node sends its decision space, which is relayed unchanged. The sink merges them all exactly."""

    scheme: ClassVar[Scheme] = Stream()

    def deploy(self, deployment: Deployment) -> Exchange:
        schema, weights = self.schema_in(deployment), self.weights
        if isinstance(weights, Competence):
            return SketchExchange(self, deployment, SketchCarrier(schema, weights, None, Voting(weights)))
        return SpaceExchange(self, deployment, _cuts(schema, weights, None, self.cover == "own"))


class PooledFootprints(Pooling, kind="footprints"):
    """Each node sends footprints of one class each, pooled with its children's. The sink weighs them by
    their density."""

    budget: Bytes = Field(232, le=LARGEST_BUDGET)
    """The most payload in a message."""
    weights: ClassVar[Competence] = Competence()

    def deploy(self, deployment: Deployment) -> Exchange:
        return _with_footprints(self, deployment, self.weights, by_class=True)


def _refuse(settings: Merging, keys: Sequence[str], needs: str) -> None:
    for key in changed(settings, keys):
        raise InputError(no_effect(key, f"it needs {needs}"), key=key)


def _with_borders(settings: Spaces | Merge, deployment: Deployment, own_ranges: bool) -> Exchange:
    schema, weights = settings.schema_in(deployment), settings.weights
    if settings.budget is not None:
        return SpaceExchange(settings, deployment, _cuts(schema, weights, settings.budget, own_ranges))
    _refuse(settings, ["growth", "schema_mark"], "a `budget`")
    carrier = ExactCarrier(schema, weights, None, is_fixed(settings.scheme), own_ranges=own_ranges)
    return SpaceExchange(settings, deployment, carrier)


def _with_footprints(
    settings: Merge | PooledFootprints, deployment: Deployment, weights: Competence, by_class: bool
) -> Exchange:
    voting = Voting(Student() if settings.votes == "student" else weights, settings.widen)
    schema, skips = settings.schema_in(deployment), settings.missing == "skip"
    carrier = SketchCarrier(schema, weights, settings.budget, voting, by_class, skips)
    exchange = SketchExchange if settings.max_elements is None else BoundedExchange
    return exchange(settings, deployment, carrier)


def _cuts(schema: Schema, weights: Weights, budget: int | None, own_ranges: bool) -> CutCarrier:
    if weights.varies:
        raise InputError(
            f"The weights '{weights.kind}' vary inside an element, so they need `merge` with `budget: none`.",
            key="weights",
        )
    return CutCarrier(schema, weights, budget, own_ranges=own_ranges)
