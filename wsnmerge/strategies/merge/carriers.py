"""The form in which a decision space is merged and sent, and the forms that keep its borders."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import DecodeError, InputError
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.convert.classifiers import probe
from wsnmerge.spaces.geometry.building import one_box
from wsnmerge.spaces.geometry.partition import TooLargeError
from wsnmerge.spaces.mixture.expansion import expand
from wsnmerge.spaces.mixture.mixture import FixedShares, Mixture, exact_merge, flat_spaces_in, mapped
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import LEAST_MASS, Equal, Weights
from wsnmerge.spaces.wire import cut_code, exact_code
from wsnmerge.spaces.wire.refit import refitted
from wsnmerge.strategies.base import Detector, Predictor, Work
from wsnmerge.strategies.detection.detectors import space_work
from wsnmerge.strategies.learning_base import values_change
from wsnmerge.work import BYTES_A_READING, BYTES_A_REAL

T = TypeVar("T")

CODER_BYTES = 1280 + 900
"""The arithmetic coder's tallies, and the stack of the calls that code a message."""
_HISTORY_ELEMENTS = 1000
"""A history that has outgrown this by half is cut back to it, so that the sink's memory stays flat."""
_PROBED_LEAVES, _PROBES = 32, 2000
_CHANGE_POINTS = 128
_SINK_ELEMENTS = 256


@dataclass(eq=False)
class Carrier(ABC, Generic[T]):
    schema: Schema
    weights: Weights
    budget: int | None
    """None sends a node's own space whole."""
    own_ranges: bool = field(default=False, kw_only=True)
    """Whether a node's space ends where its readings do."""

    def __post_init__(self) -> None:
        self.domain, self.classes = self.schema.domain, self.schema.classes

    @abstractmethod
    def own(self, space: Space, rows: Rows, class_weights: Floats, work: Work) -> T:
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

    @abstractmethod
    def predictor(self, item: T) -> Predictor: ...

    @abstractmethod
    def detector(self, item: T) -> Detector: ...

    def saved(self, item: T) -> dict[str, Any]:
        return self.space(item).to_dict()

    def read(self, payload: bytes, work: Work) -> T:
        """`decode` at a node, which pays for it."""
        item = self.decode(payload)
        work.real_operations += 100 * len(payload)
        work.hold(len(payload) + CODER_BYTES + self.memory(item))
        return item

    def merge_at_node(self, operands: Sequence[T], shares: Sequence[float] | None, work: Work) -> T:
        """A node keeps somewhat more than its message can hold, so each child costs it the same."""
        merged = self.merge(operands, shares)
        return merged if self.budget is None else self.shrink(merged, self.budget // 2, work)

    def merge_at_sink(self, operands: Sequence[T], shares: Sequence[float] | None) -> T:
        return self.merge(operands, shares)

    def merge_history(self, operands: Sequence[T], shares: Sequence[float] | None) -> T:
        merged = self.merge(operands, shares)
        overgrown = self.elements(merged) > 1.5 * _HISTORY_ELEMENTS
        return self.shrink(merged, _HISTORY_ELEMENTS, Work()) if overgrown else merged


def _streamed(space: Space) -> Sequence[Space]:
    """The operands of a stream, which can join a further stream one by one."""
    return space.operands if isinstance(space, Mixture) and space.carries else [space]


def _reaching_on(space: Space) -> Space:
    """A reading beyond every node's ranges still needs an answer: there the outer elements reach on."""
    if any(part.tree.covers_everything for part in flat_spaces_in(space)):
        return space
    unbounded = mapped(space, lambda part: replace(part, partition=part.tree.unbounded()))
    return Mixture([space, unbounded], Equal(), (1, LEAST_MASS)) if isinstance(space, Mixture) else unbounded


class CutCarrier(Carrier[Space]):
    """Trees of rounded cuts, under weights that give each element one mass."""

    def own(self, space: Space, rows: Rows, class_weights: Floats, work: Work) -> Space:
        x = self.schema.numeric(rows.x)
        space = self._sendable(space, x, work)
        if not self.own_ranges:
            return space
        low, high = cut_code.box_around(x, self.domain)
        return mapped(space, partial(DecisionSpace.within, low=low, high=high))

    def _sendable(self, space: Space, x: Floats, work: Work) -> Space:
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
        if whole := self._overlay(item, most // 2, work):
            return whole
        work.hold(self._refit_memory(item))
        item, operations = refitted(item, most)
        work.real_operations += operations
        return item

    def _overlay(self, item: Space, most: int, work: Work) -> DecisionSpace | None:
        """The exact merge of spaces with their own ranges, if it has few pieces. A refit would shift it,
        since that spreads each operand's mass over its cover."""
        if not (self.own_ranges and isinstance(item, Mixture) and self.elements(item) <= most):
            return None
        work.real_operations += most * len(item.operands) * (np.log2(most) + 2 * len(self.classes))
        try:
            return expand(item, most)
        except TooLargeError:
            return None

    def merge_at_sink(self, operands: Sequence[Space], shares: Sequence[float] | None) -> Space:
        merged = self.merge(operands, shares)
        # Shares take their masses from the elements of an overlay, which only a refit keeps few.
        return self.shrink(merged, _SINK_ELEMENTS, Work()) if self.own_ranges and shares else merged

    def merge_history(self, operands: Sequence[Space], shares: Sequence[float] | None) -> Space:
        if not self.own_ranges:
            return super().merge_history(operands, shares)
        if isinstance(shares, FixedShares) and self.budget is not None:
            # A refit keeps fixed shares only among operands of one cover, so each answers everywhere.
            trees = (
                self._overlay(each, _SINK_ELEMENTS // 2, Work()) or refitted(each, _SINK_ELEMENTS)[0]
                for each in operands
            )
            operands = [_reaching_on(tree) for tree in trees]
        return self.shrink(self.merge(operands, shares), _SINK_ELEMENTS, Work())

    def predictor(self, item: Space) -> Predictor:
        model = _reaching_on(item)
        return lambda x: model.values_at(self.schema.numeric(x))

    def detector(self, item: Space) -> Detector:
        return Detector(self.predictor(item), space_work(item, self.schema), saved=partial(self.saved, item))

    def saved(self, item: Space) -> dict[str, Any]:
        return _reaching_on(item).to_dict()

    def _refit_memory(self, item: Space) -> int:
        """The space, and each of its elements as a box with its masses."""
        box = 2 * len(self.domain) + len(self.classes) + 1
        return self.memory(item) + self.elements(item) * box * BYTES_A_REAL

    @cached_property
    def _reads_support(self) -> bool:
        """Whether supports must travel: the weights fail on a space without any."""
        far, even = np.full(len(self.domain), np.inf), np.full((1, len(self.classes)), 1 / len(self.classes))
        try:
            self.weights.masses(DecisionSpace(self.domain, self.classes, one_box(-far, far), even))
        except (InputError, TypeError):
            return True
        return False

    def encode(self, item: Space, work: Work) -> bytes:
        """Whole where that fits, else refitted."""
        if self.budget is None:
            return self._encoded(item, work)
        most = self.budget // 3  # Hardly any leaf takes fewer bytes.
        whole = item if isinstance(item, DecisionSpace) else self._overlay(item, most, work)
        if whole and self.elements(whole) <= most and len(sent := self._encoded(whole, work)) <= self.budget:
            return sent
        mixture = Mixture(_streamed(item), self.weights)
        payload, operations = cut_code.encode_within(mixture, self.budget, self._reads_support)
        work.real_operations += operations
        work.hold(self._refit_memory(item) + CODER_BYTES + self.budget)
        return payload

    def _encoded(self, item: Space, work: Work) -> bytes:
        payload = cut_code.encode(item, self._reads_support, fine=self.budget is None)
        work.real_operations += 80 * len(payload)
        work.hold(self.memory(item) + CODER_BYTES + len(payload))
        return payload

    def decode(self, payload: bytes) -> Space:
        space = cut_code.decode(payload, self.domain, self.classes)
        if not all(len(part.values) for part in flat_spaces_in(space)):
            raise DecodeError("The message holds a space without any element.")
        return space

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

    def _sendable(self, space: Space, x: Floats, work: Work) -> Space:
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
