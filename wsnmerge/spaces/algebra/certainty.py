"""Guaranteed and conjectured elements: where a model rests on readings, and where it only reaches out."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.spaces.algebra.operators import checked
from wsnmerge.spaces.geometry.building import just_below
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED, CutTree
from wsnmerge.spaces.geometry.flowchart import FlowchartBuilder
from wsnmerge.spaces.geometry.partition import Partition
from wsnmerge.spaces.geometry.polygons import Polygons
from wsnmerge.spaces.mixture.mixture import Mixture, mapped, spaces_in
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Equal


def guarantee(space: Space, readings: Any, margin: float = 0.05) -> Space:
    """The same values, guaranteed near the `readings` and conjectured elsewhere.

    Each element is cut in two by the box around the readings that lie in it, widened on every side by
    `margin` times the attribute's range. An element without readings is conjectured as a whole.
    """
    checked([space])
    if not (isinstance(margin, Real) and 0 <= margin < np.inf):
        raise InputError(f"The `margin` is {margin!r}. Write a share of the ranges, such as 0.05.")
    points = space.domain.whole_rows(readings)

    def near_readings(flat: DecisionSpace) -> DecisionSpace:
        own = space.domain.select(points, flat.domain)
        element = flat.partition.locate(own)
        # The last row takes the readings that are uncovered.
        low = np.full((len(flat.values) + 1, len(flat.domain)), np.inf)
        high = -low
        np.minimum.at(low, element, own - margin * flat.domain.span)
        np.maximum.at(high, element, own + margin * flat.domain.span)
        partition = _split(flat.partition, low[:-1], high[:-1], flat.domain)
        halves = np.arange(2 * len(flat.values))
        # A cut tree's piece beyond the ranges has no volume, but must stay covered.
        there = (
            np.isin(halves, partition.element)
            if isinstance(partition, CutTree)
            else partition.solid(flat.domain, len(halves))
        )
        there[1::2] |= ~there[::2]
        whole = np.where(there, halves // 2, UNCOVERED)
        cut = replace(flat, guaranteed=None).cut_to(partition, whole, flat.domain, halves % 2 == 0)
        # A row with gaps may lie anywhere in its element, and so gets the conjectured half.
        gaps = flat.gaps and flat.gaps.relabelled(there.cumsum()[1::2] - 1)
        return replace(cut, mass=None if flat.mass is None else flat.mass[whole[there]], gaps=gaps)

    return _retagged(space, near_readings)


def conjecture(space: Space) -> Space:
    """The same values, conjectured everywhere."""
    checked([space])
    return _retagged(space, lambda flat: replace(flat, guaranteed=np.zeros(len(flat.values), dtype=bool)))


def _retagged(space: Space, change: Callable[[DecisionSpace], DecisionSpace]) -> Space:
    """A mixture stays one only if its values depend neither on tags nor on the shapes of elements."""
    mixtures = [part for part in spaces_in(space) if isinstance(part, Mixture)]
    if all(isinstance(part.weights, Equal) and part.conjectured == 1 for part in mixtures):
        return mapped(space, change)
    return change(space.expand())


def _split(partition: Partition, low: Floats, high: Floats, domain: Domain) -> Partition:
    """Element e becomes 2e inside its own box, ends included, and 2e + 1 outside it."""
    if isinstance(partition, Polygons):
        return partition.split(low, high)
    assert isinstance(partition, CutTree)
    builder, below = FlowchartBuilder(), just_below(low)
    starts = [
        builder.boxes(below[[own]], high[[own]], np.array([2 * own]), builder.leaf(2 * own + 1))
        for own in range(len(low))
    ]
    starts.append(builder.nowhere)
    nodes = np.zeros(len(partition.axis), dtype=np.int64)
    for node in reversed(range(len(nodes))):
        if partition.axis[node] == LEAF:
            nodes[node] = starts[partition.element[node]]
        else:
            left, right = nodes[partition.left[node]], nodes[partition.right[node]]
            nodes[node] = builder.cut(partition.axis[node], partition.threshold[node], left, right, left)
    return builder.finish(nodes[0], partition.normals).unfolded(len(domain))
