"""The forms in which a decision space is merged and sent: as a sketch, as rounded cuts, or exactly."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.spaces.convert.probing import probe
from wsnmerge.spaces.core.coordinates import tame
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.building import TreeBuilder
from wsnmerge.spaces.mixture.mixture import Mixture, exact_merge, flat_spaces_in
from wsnmerge.spaces.sketch import fitting
from wsnmerge.spaces.sketch.pooling import pooled
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.sketch.voting import Voting
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Weights
from wsnmerge.spaces.wire import cut_code, exact_code, sketch_code
from wsnmerge.spaces.wire.refit import refitted
from wsnmerge.strategies.base import Work
from wsnmerge.strategies.change import moments_change, values_change
from wsnmerge.work import BYTES_A_READING, BYTES_A_REAL

T = TypeVar("T")

_CODER_BYTES = 1280 + 900
"""The arithmetic coder's tallies, and the stack of the calls that code a message."""
_HISTORY_ELEMENTS = 1000
"""A history that has outgrown this by half is cut back to it, so that the sink's memory stays flat."""
_PROBED_LEAVES, _PROBES = 32, 2000
_CHANGE_POINTS = 128
_FADED = 1e-100
"""An element with less than this share of the readings is forgotten, before its count rounds to zero."""


@dataclass(eq=False)
class Carrier(ABC, Generic[T]):
    domain: Domain
    classes: tuple[str, ...]
    nominal: Bools
    """Which attributes are the 0/1 columns of nominal ones."""
    weights: Weights
    budget: int | None
    """None sends a node's own space whole."""

    @abstractmethod
    def own(self, space: Space, x: Floats, y: Ints, class_weights: Floats, work: Work) -> T:
        """A node's own contribution, from its model's space and the readings behind it."""

    @abstractmethod
    def merge(self, operands: Sequence[T], shares: Sequence[float] | None) -> T:
        """The exact merge, which keeps all that its operands hold."""

    @abstractmethod
    def shrink(self, item: T, most: int, work: Work) -> T:
        """With about `most` elements at most."""

    @abstractmethod
    def encode(self, item: T, work: Work) -> bytes: ...

    @abstractmethod
    def decode(self, payload: bytes) -> T: ...

    @abstractmethod
    def space(self, item: T) -> Space: ...

    @abstractmethod
    def elements(self, item: T) -> int: ...

    @abstractmethod
    def memory(self, item: T) -> int:
        """The bytes that a mote needs to hold it."""

    @abstractmethod
    def change(self, old: T, new: T, work: Work) -> float: ...

    @abstractmethod
    def smallest_budget(self) -> int: ...

    def read(self, payload: bytes, work: Work) -> T:
        """`decode` at a node, which pays for it."""
        item = self.decode(payload)
        work.real_operations += 100 * len(payload)
        work.hold(len(payload) + _CODER_BYTES + self.memory(item))
        return item

    def values_at(self, item: T, x: Floats) -> Floats:
        return self.space(item).values_at(x)

    def merge_at_node(self, operands: Sequence[T], shares: Sequence[float] | None, work: Work) -> T:
        """A node keeps somewhat more than its message can hold, so each child costs it the same."""
        merged = self.merge(operands, shares)
        return merged if self.budget is None else self.shrink(merged, self.budget // 2, work)

    def merge_history(self, operands: Sequence[T], shares: Sequence[float] | None) -> T:
        merged = self.merge(operands, shares)
        overgrown = self.elements(merged) > 1.5 * _HISTORY_ELEMENTS
        return self.shrink(merged, _HISTORY_ELEMENTS, Work()) if overgrown else merged


def _streamed(space: Space) -> Sequence[Space]:
    """The operands of a stream, which can join a further stream one by one."""
    return space.operands if isinstance(space, Mixture) and space.carries else [space]


@dataclass(eq=False)
class SketchCarrier(Carrier[Sketch]):
    """Under competence, which reads footprints alone, so that no cut needs to travel."""

    by_class: bool = False
    voting: Voting = field(default_factory=Voting)
    skips: bool = False
    """Whether a message leaves out the attributes that none of its nodes has."""

    def own(self, space: Space, x: Floats, y: Ints, class_weights: Floats, work: Work) -> Sketch:
        # Each tree of a forest covers the same readings, so the first one's footprints speak for them all.
        element = flat_spaces_in(space)[0].partition.locate(x) + 1
        if self.by_class:
            element = element * len(self.classes) + y
        tamed = tame(x, self.domain.low, self.domain.span)
        sketch = Sketch.measure(tamed, y, element, class_weights, self.nominal, halve=self.budget is not None)
        work.operations += x.size * (x.shape[1] + 4 + 6 * np.log2(sketch.size))
        work.real_operations += 14 * sketch.covariance.size
        # Each row has a label, a part and a place in the list of one part's rows.
        work.hold(x.size * BYTES_A_READING + 4 * len(x) + self.memory(sketch))
        return sketch

    def merge(self, operands: Sequence[Sketch], shares: Sequence[float] | None) -> Sketch:
        joined = Sketch.join(operands, shares)
        if shares is None:
            return joined
        readings = joined.counts.sum(axis=1)
        return joined.take(readings > _FADED * readings.sum())

    def shrink(self, item: Sketch, most: int, work: Work) -> Sketch:
        if item.size > most:
            work.hold(self.memory(item) + self._pooling_memory(item))
        item, operations = pooled(item, most)
        work.real_operations += operations
        return item

    def _pooling_memory(self, item: Sketch) -> int:
        """Each element's whitened mean and variance, weight and best partner; and the loss of each pair."""
        return (item.size * (2 * len(self.domain) + 4) + item.size * (item.size - 1) // 2) * BYTES_A_REAL

    def encode(self, item: Sketch, work: Work) -> bytes:
        if self.budget is None:
            payload, operations = fitting.encode(item)
        else:
            payload, operations = fitting.encode_within(
                item, self.budget, item.described if self.skips else None
            )
            # Each size tried is pooled in a copy.
            work.hold(self.memory(item) + max(self._pooling_memory(item), self.memory(item)) + _CODER_BYTES)
        work.real_operations += operations
        work.hold(self.memory(item) + _CODER_BYTES + len(payload))
        return payload

    def decode(self, payload: bytes) -> Sketch:
        return sketch_code.decode(payload, len(self.domain), len(self.classes))

    def space(self, item: Sketch) -> Space:
        return self.voting.space(item, self.domain, self.classes)

    def values_at(self, item: Sketch, x: Floats) -> Floats:
        return self.voting.values_at(item, tame(x, self.domain.low, self.domain.span))

    def elements(self, item: Sketch) -> int:
        return item.size

    def memory(self, item: Sketch) -> int:
        size = len(self.domain)
        return item.size * (len(self.classes) + size * (size + 3) // 2) * BYTES_A_REAL

    def change(self, old: Sketch, new: Sketch, work: Work) -> float:
        work.real_operations += 4 * len(self.classes) * (old.mean.size + new.mean.size)
        return moments_change(old.class_moments(), new.class_moments())

    def smallest_budget(self) -> int:
        return fitting.smallest_budget(len(self.domain), len(self.classes))


class CutCarrier(Carrier[Space]):
    """Under weights that give each element one mass."""

    def own(self, space: Space, x: Floats, y: Ints, class_weights: Floats, work: Work) -> Space:
        if self.budget is None:
            return space
        if any(len(part.tree.normals) for part in flat_spaces_in(space)):
            # The refit works on boxes, so oblique cuts become a staircase near the readings.
            work.operations += _PROBES * len(self.domain) * np.log2(_PROBES) * 5
            work.real_operations += _PROBES * len(self.domain) * len(self.classes)
            work.hold((x.size + 2 * _PROBES * len(self.domain)) * BYTES_A_READING + 2 * _PROBES)
            space = probe(space.values_at, self.domain, self.classes, _PROBED_LEAVES, x, _PROBES)
            return space.measured(x, footprints=False)
        if isinstance(space, Mixture):
            work.hold(self._refit_memory(space))
            space, operations = refitted(space, self.budget // 2)
            work.real_operations += operations
            return space.measured(x, footprints=False)
        return space

    def merge(self, operands: Sequence[Space], shares: Sequence[float] | None) -> Space:
        if shares is None:
            operands = [part for operand in operands for part in _streamed(operand)]
        return exact_merge(self.weights)(operands, shares)

    def shrink(self, item: Space, most: int, work: Work) -> Space:
        if isinstance(item, Mixture) and item.carries and self.elements(item) <= most:
            return item
        if any(len(part.tree.normals) for part in flat_spaces_in(item)):  # Only in the history of `forward`.
            return item
        work.hold(self._refit_memory(item))
        item, operations = refitted(item, most)
        work.real_operations += operations
        return item

    def _refit_memory(self, item: Space) -> int:
        """The space, and each of its elements as a box with its masses."""
        box = 2 * len(self.domain) + len(self.classes) + 1
        return self.memory(item) + self.elements(item) * box * BYTES_A_REAL

    @cached_property
    def _reads_support(self) -> bool:
        """Whether supports must travel: the weights fail on a space without any."""
        builder = TreeBuilder()
        builder.leaf(0)
        even = np.full((1, len(self.classes)), 1 / len(self.classes))
        whole = DecisionSpace(self.domain, self.classes, builder.tree(np.empty((0, len(self.domain)))), even)
        try:
            self.weights.masses(whole)
        except (InputError, TypeError):
            return True
        return False

    def encode(self, item: Space, work: Work) -> bytes:
        if self.budget is None:
            payload = cut_code.encode(item, self._reads_support)
            work.real_operations += 80 * len(payload)
            work.hold(self.memory(item) + _CODER_BYTES + len(payload))
            return payload
        mixture = Mixture(_streamed(item), self.weights)
        payload, operations = cut_code.encode_within(mixture, self.budget, self._reads_support)
        work.real_operations += operations
        work.hold(self._refit_memory(item) + _CODER_BYTES + self.budget)
        return payload

    def decode(self, payload: bytes) -> Space:
        return cut_code.decode(payload, self.domain, self.classes)

    def space(self, item: Space) -> Space:
        return item

    def elements(self, item: Space) -> int:
        return sum(len(part.tree.leaves) for part in flat_spaces_in(item))

    def memory(self, item: Space) -> int:
        return self.elements(item) * (len(self.classes) + 4) * BYTES_A_REAL

    def change(self, old: Space, new: Space, work: Work) -> float:
        points = self.domain.sample(_CHANGE_POINTS, np.random.default_rng(0))
        work.real_operations += 2 * _CHANGE_POINTS * (len(self.classes) + np.log2(self.elements(new) + 1))
        return values_change(old.values_at(points), new.values_at(points))

    def smallest_budget(self) -> int:
        return cut_code.smallest_budget(len(self.classes))


@dataclass(eq=False)
class ExactCarrier(CutCarrier):
    """Without a budget or rounding, under any weights."""

    fixed: bool = False
    """Whether collectors merge with fixed shares."""

    def own(self, space: Space, x: Floats, y: Ints, class_weights: Floats, work: Work) -> Space:
        if self.weights.varies:
            measured = flat_spaces_in(space)[0].measured(x)
            work.operations += x.size * (x.shape[1] + 4)
            work.real_operations += 14 * self.elements(measured) * x.shape[1] ** 2
            return Mixture([measured], self.weights)
        if isinstance(space, Mixture) or self._reads_support:
            return space
        return replace(space.expand(), support=None)

    def shrink(self, item: Space, most: int, work: Work) -> Space:
        return item

    def encode(self, item: Space, work: Work) -> bytes:
        payload = exact_code.encode(item)
        work.operations += len(payload)
        work.hold(len(payload))
        return payload

    def read(self, payload: bytes, work: Work) -> Space:
        work.operations += 100 * len(payload)
        work.hold(len(payload))
        return self.decode(payload)

    def decode(self, payload: bytes) -> Space:
        return exact_code.decode(payload, self.domain, self.classes, self.weights, self.fixed)
