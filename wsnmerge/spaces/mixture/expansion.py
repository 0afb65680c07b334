"""The exact overlay of a mixture's operands."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.spaces.geometry.partition import UNCOVERED, Overlay, Partition, rows_at
from wsnmerge.spaces.geometry.trampoline import Steps, unwind
from wsnmerge.spaces.space import DecisionSpace, widened

if TYPE_CHECKING:
    from wsnmerge.spaces.mixture.mixture import Mixture, Operand


@dataclass(frozen=True)
class _Layer:
    """Some operands overlaid."""

    partition: Partition
    sums: Floats
    """For each element: the values times their masses, then the mass, then the support."""
    guaranteed: Bools
    operands: int = 1

    @property
    def values(self) -> Floats:
        return self.sums[:, :-2] / self.sums[:, -2:-1]


def expand(mixture: "Mixture", limit: int) -> DecisionSpace:
    return unwind(_expand(mixture, limit))


def _expand(mixture: "Mixture", limit: int) -> Steps[DecisionSpace]:
    layers: list[_Layer] = []
    readings, counted = 0.0, True
    for operand, parent, share in opened(mixture):
        flat = operand if isinstance(operand, DecisionSpace) else (yield _expand(operand, limit))
        space, mass = parent.weighed(flat)
        values = widened(space.values, space.classes, mixture.classes)
        support = np.zeros(len(mass)) if space.support is None else space.support
        sums = share * np.column_stack([mass[:, None] * values, mass, support])
        layers.append(_Layer(space.partition.embedded(space.domain, mixture.domain), sums, space.tags))
        readings += share * space.total_support
        counted &= space.support is not None
        # Equal halves are joined first: the work stays near the size of the result, and one that is too
        # large shows after a few operands.
        while len(layers) > 1 and layers[-1].operands >= layers[-2].operands:
            layers[-2:] = [_join(layers[-2], layers[-1], mixture, limit)]
    while len(layers) > 1:
        layers[-2:] = [_join(layers[-2], layers[-1], mixture, limit)]
    return DecisionSpace(
        mixture.domain,
        mixture.classes,
        layers[0].partition,
        layers[0].values,
        mass=layers[0].sums[:, -2] / mixture.factors(layers[0].guaranteed) if mixture.carries else None,
        support=layers[0].sums[:, -1].copy() if counted else None,
        readings=readings if counted else None,
        guaranteed=layers[0].guaranteed if mixture.tagged else None,
        fuzzy=mixture.fuzzy,
    )


def opened(mixture: "Mixture") -> list[tuple["Operand", "Mixture", float]]:
    """Each operand with the mixture that weighs it and its share. Streams within a stream are opened."""
    found = []
    todo = [mixture]
    while todo:
        parent = todo.pop()
        if parent.weights.varies:
            raise InputError(
                f"The weights '{parent.weights.kind}' vary inside an element, so no partition holds this "
                "merge exactly. Approximate it within a `budget`: `expand(budget=1000)`, or --budget 1000."
            )
        for operand, share in parent.shared():
            if (
                not isinstance(operand, DecisionSpace)
                and operand.carries
                and parent.carries
                and operand.conjectured == parent.conjectured
            ):
                todo.append(operand)
            else:
                found.append((operand, parent, share))
    return found


def _join(one: _Layer, other: _Layer, mixture: "Mixture", limit: int) -> _Layer:
    overlay = one.partition.overlay(other.partition, mixture.domain, limit)
    if mixture.operator == "merge":
        overlay = _without_contained(overlay, one, other, mixture.domain)
    sums = rows_at(one.sums, overlay.first, 0)
    sums += rows_at(other.sums, overlay.second, 0)
    sure = rows_at(one.guaranteed, overlay.first, False), rows_at(other.guaranteed, overlay.second, False)
    if mixture.by != "mean":
        values = rows_at(one.values, overlay.first, np.nan), rows_at(other.values, overlay.second, np.nan)
        sums[:, :-2], sums[:, -2] = mixture.extreme(*values, *sure), 1
    return _Layer(overlay.partition, sums, sure[0] | sure[1], one.operands + other.operands)


def _without_contained(overlay: Overlay, one: _Layer, other: _Layer, domain: Domain) -> Overlay:
    """Merge principle 2: drop each element inside one of its value and tag that is wider on every axis."""
    partition, first, second = overlay
    gap = rows_at(one.values, first, np.nan) - rows_at(other.values, second, np.nan)
    alike = np.all(np.abs(gap) < 1e-12, axis=1)
    alike &= rows_at(one.guaranteed, first, False) == rows_at(other.guaranteed, second, False)
    if not alike.any():
        return overlay
    solid = partition.solid(domain, len(first))
    lengths = [
        rows_at(layer.partition.lengths(domain, len(layer.sums)), element, np.nan)
        for layer, element in ((one, first), (other, second))
    ]
    wider = (lengths[1] - lengths[0]) / domain.span
    first_goes = alike & _is_all_of(first, solid) & np.all(wider > 1e-12, axis=1)
    second_goes = alike & _is_all_of(second, solid) & np.all(wider < -1e-12, axis=1)
    if not (first_goes | second_goes).any():
        return overlay
    pairs = np.column_stack(
        [np.where(first_goes, UNCOVERED, first), np.where(second_goes, UNCOVERED, second)]
    )
    pairs, element = np.unique(pairs, axis=0, return_inverse=True)
    return Overlay(partition.relabelled(element.ravel()), pairs[:, 0], pairs[:, 1])


def _is_all_of(source: Ints, solid: Bools) -> Bools:
    """Whether each element of an overlay is the whole of its `source` element."""
    pieces = np.bincount(source + 1, solid)
    return np.asarray(solid & (pieces[source + 1] == 1))
