"""The operators of the algebra. Each takes what any other returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import numpy as np
from pydantic import ValidationError

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.kinds import Kind
from wsnmerge.spaces.algebra.schemes import MergeFunction, Scheme
from wsnmerge.spaces.geometry.partition import UNCOVERED, TooLargeError, rows_at
from wsnmerge.spaces.geometry.trampoline import Steps, unwind
from wsnmerge.spaces.mixture.mixture import By, Mixture, exact_merge, flat_spaces_in
from wsnmerge.spaces.space import DecisionSpace, Space, united_classes
from wsnmerge.spaces.weights.base import Weights

T = TypeVar("T")
K = TypeVar("K", bound=Kind)

WeightsChoice: TypeAlias = Weights | str | Mapping[str, Any]
SchemeChoice: TypeAlias = Scheme | str | Mapping[str, Any] | Sequence[Any]
"""A scheme as a scenario writes it, or a tree of the operands' positions as nested lists."""


def merge(
    x: Space,
    y: Space,
    beta: float | None = None,
    weights: WeightsChoice | None = None,
    *,
    conjectured: float = 1.0,
    by: By = "mean",
) -> Space:
    """Definition 6: where elements overlap, the mean of their values by mass; elsewhere, each one's own.

    With `beta` it is Definition 11: `x` gets that share and `y` the rest, times their masses only if
    `weights` are named. Two decision spaces give a decision space where an exact one can be built.

    The mass of a conjectured element is multiplied by `conjectured`; at 0, it yields to any guaranteed one.
    `by` takes the `mean` of the values, or for each class the `least` or the `greatest`, which is fuzzy.
    """
    operands = checked([x, y])
    if beta is not None and not (isinstance(beta, Real) and 0 < beta < 1):
        raise InputError(f"`beta` is {beta!r}. Write the share of the first operand, between 0 and 1.")
    chosen = weights_of(weights or ("extent" if beta is None and by == "mean" else "equal"))
    shares = None if beta is None else (beta, 1 - beta)
    mixture = Mixture(operands, chosen, shares, "merge", _factor(conjectured), by)
    if not (chosen.varies or isinstance(x, Mixture) or isinstance(y, Mixture)):
        with suppress(TooLargeError):
            return mixture.expand()
    return mixture


def merge_all(
    spaces: Iterable[Any], weights: WeightsChoice | None = None, *, conjectured: float = 1.0, by: By = "mean"
) -> Mixture:
    """Definition 10: the merge of any number of spaces at once. A list within the list is merged first."""
    operands = [
        merge_all(item, weights, conjectured=conjectured, by=by) if isinstance(item, list | tuple) else item
        for item in _listed(spaces)
    ]
    chosen = weights_of(weights or ("extent" if by == "mean" else "equal"))
    return Mixture(checked(operands), chosen, None, "merge_all", _factor(conjectured), by)


def stream(
    spaces: Iterable[Space], weights: WeightsChoice = "extent", *, conjectured: float = 1.0
) -> Mixture:
    """Theorem 10: as `merge_all`, but masses add up and stay, so that a later `stream` goes on from them."""
    return Mixture(checked(spaces), weights_of(weights), conjectured=_factor(conjectured))


def combine(
    spaces: Iterable[Space],
    scheme: SchemeChoice,
    weights: WeightsChoice = "extent",
    *,
    conjectured: float = 1.0,
) -> Space:
    """The merge of spaces, oldest first, by a scheme."""
    return run_scheme(scheme, checked(spaces), exact_merge(weights_of(weights), _factor(conjectured)))


def restrict(x: Space, y: Space) -> Space:
    """Definition 12: `x` where `y` covers it too. It stays guaranteed only where `y` is."""
    checked([x, y])
    if any(part.partition.covers_everything and part.tags.all() for part in flat_spaces_in(y)):
        if isinstance(x, Mixture):
            return Mixture([x], x.weights, operator="merge_all") if x.carries else x
        return replace(x.expand(), mass=None)
    own, mask = x.expand(), y.expand()
    domain = Domain.union([own.domain, mask.domain])
    partition, first, second = own.partition.embedded(own.domain, domain).overlay(
        mask.partition.embedded(mask.domain, domain), domain
    )
    guaranteed = rows_at(mask.tags, second, False) if mask.tagged else None
    return own.cut_to(partition, np.where(second == UNCOVERED, UNCOVERED, first), domain, guaranteed)


def merge_then_restrict(
    x: Space, y: Space, weights: WeightsChoice | None = None, *, conjectured: float = 1.0, by: By = "mean"
) -> Space:
    """Definition 13: the merge where both cover, with the masses of the whole elements."""
    return restrict(restrict(merge(x, y, weights=weights, conjectured=conjectured, by=by), x), y)


def restrict_then_merge(
    x: Space, y: Space, weights: WeightsChoice | None = None, *, by: By = "mean"
) -> Space:
    """Definition 14: the merge where both cover, with the masses of what is left of the elements there.

    It takes no `conjectured`, since what is left of the two has the same tag at every point.
    """
    return merge(restrict(x, y), restrict(y, x), weights=weights, by=by)


def run_scheme(scheme: SchemeChoice, operands: Sequence[T], merge: MergeFunction[T]) -> T:
    if not isinstance(scheme, list | tuple):
        result = _chosen(Scheme.choose, scheme).combine(operands, merge)
        assert result is not None
        return result
    unused = set(range(len(operands)))
    wrong = InputError(
        f"A scheme of nested lists must hold each position from 0 to {len(operands) - 1} once."
    )

    def branch(item: Any) -> Steps[T]:
        if isinstance(item, int) and item in unused:
            unused.remove(item)
            return operands[item]
        if not isinstance(item, list | tuple) or not item:
            raise wrong
        parts = []
        for part in item:
            parts.append((yield branch(part)))
        return merge(parts, [1 / len(parts)] * len(parts))

    merged = unwind(branch(scheme))
    if unused:
        raise wrong
    return merged


def weights_of(choice: object) -> Weights:
    return _chosen(Weights.choose, choice)


def _chosen(choose: Callable[[object], K], choice: object) -> K:
    """`Kind.choose`, with the errors of a public function."""
    try:
        return choose(choice)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"The setting `{'.'.join(map(str, fault['loc']))}`: {fault['msg']}.") from None
    except ValueError as error:
        raise InputError(str(error)) from None


def checked(spaces: Iterable[Space]) -> list[Space]:
    operands = _listed(spaces)
    for operand in operands:
        if not isinstance(operand, Space):
            raise InputError(
                f"An operand is a {type(operand).__name__}, not a space. Convert it, as by `from_sklearn`."
            )
    return operands


def _listed(spaces: Iterable[T]) -> list[T]:
    operands = list(spaces) if isinstance(spaces, Iterable) else []
    if not operands:
        raise InputError("Give a list of one space or more.")
    return operands


def _factor(conjectured: object) -> float:
    if isinstance(conjectured, bool) or not (isinstance(conjectured, Real) and 0 <= float(conjectured) <= 1):
        raise InputError(
            f"`conjectured` is {conjectured!r}. Write how much such an element counts, from 0 to 1."
        )
    return float(conjectured)


@dataclass(frozen=True)
class Changes:
    """Where the predictions of a sequence of spaces changed."""

    spaces: tuple[DecisionSpace, ...]
    """Each space restricted to where all of them cover, and cut into the same elements."""

    @property
    def values(self) -> Floats:
        """The class shares by space, element and class: a time series of fixed size."""
        return np.array([space.values for space in self.spaces])

    @property
    def changed(self) -> Bools:
        """For each step from one space to the next, and each element, whether its likeliest class changed."""
        return np.asarray(np.diff(self.values.argmax(axis=2), axis=0) != 0)

    @property
    def share_changed(self) -> Floats:
        """For each step, the share of the common volume in which the likeliest class changed."""
        volumes = self.spaces[0].volumes
        return np.asarray(self.changed @ volumes / (volumes.sum() or np.nan))

    def where(self, step: int | None = None) -> DecisionSpace:
        """A space of the classes `same` and `changed`, for one step or for any, to print or plot."""
        changed = self.changed.any(axis=0) if step is None else self.changed[step]
        first = self.spaces[0]
        compared = self.spaces if step is None else (self.spaces[:-1][step], self.spaces[1:][step])
        tagged = any(space.tagged for space in compared)
        sure = np.all([space.tags for space in compared], axis=0) if tagged else None
        values = np.eye(2)[changed * 1]
        return DecisionSpace(first.domain, ("same", "changed"), first.partition, values, guaranteed=sure)


def changes(spaces: Iterable[Space]) -> Changes:
    """Section 7.1: a sequence of spaces, oldest first, restricted to their common overlay."""
    flat = [space.expand() for space in checked(spaces)]
    domain, classes = Domain.union([space.domain for space in flat]), united_classes(flat)
    partition = flat[0].partition.embedded(flat[0].domain, domain)
    sources: Ints = np.arange(len(flat[0].values))[None]
    for space in flat[1:]:
        overlay, first, second = partition.overlay(space.partition.embedded(space.domain, domain), domain)
        common = (first != UNCOVERED) & (second != UNCOVERED)
        partition = overlay.relabelled(np.where(common, common.cumsum() - 1, UNCOVERED))
        sources = np.vstack([sources[:, first[common]], second[common]])
    parts = []
    for space, own in zip(flat, sources, strict=True):
        values, tags = space.widened(classes).values[own], space.tags[own] if space.tagged else None
        parts.append(DecisionSpace(domain, classes, partition, values, guaranteed=tags, fuzzy=space.fuzzy))
    return Changes(tuple(parts))
