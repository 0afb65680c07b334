"""Who hears whom in one field, and how well."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from scipy.spatial import KDTree

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.network.field.layouts import Placement
from wsnmerge.notes import Note

MAX_PAIRS = 2_000_000
"""Above this many pairs in reach, routing looks at a table of neighbours for each node."""
TABLE, ALL_TABLES = 32, 600_000
"""The most neighbours around each of four spots: for one node, and for all nodes together."""
MAX_CACHED_HEARERS = 10_000_000

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])
Measure: TypeAlias = Callable[[Ints, Ints], Floats]


class Links(ABC):
    """Any pair can be asked about and none is stored, so that a dense field takes no more memory.

    Arrays of senders and receivers broadcast against each other. The sinks are the last points.
    """

    has_signals = False
    """Whether a frame has a strength, and not only a chance."""

    def __init__(self, field: Placement, reach: float) -> None:
        self.points, self.nodes = field.points, len(field.names)
        self.reach = reach * (1 + 1e-9)  # A node exactly at the range is inside it, whatever the rounding.
        self.notes: list[str] = []
        self.have_moved = False
        self._caches: list[Any] = []
        self._index: Callable[[], KDTree] = self.cached(lambda: KDTree(self.points))

    def move(self, points: Floats) -> bool:
        """Returns whether any stands elsewhere now."""
        if np.array_equal(points, self.points):
            return False
        self.points, self.have_moved = points, True
        for cache in self._caches:
            cache.cache_clear()
        return True

    def cached(self, function: Function, size: int | None = None) -> Function:
        """Remember a function's answers, by default 16 for each node, until nodes move."""
        remembering = lru_cache(size or 16 * len(self.points))(function)
        self._caches.append(remembering)
        return cast(Function, remembering)

    def cached_for_hearers(self, function: Callable[[int], T]) -> Callable[[int], T]:
        """The same for a function that answers with an entry for each hearer of a node."""
        return self.cached(function, MAX_CACHED_HEARERS // (len(self.hearers(0)) + 1))

    @abstractmethod
    def success(self, senders: Ints, receivers: Ints, size: int) -> Floats:
        """The chance that a frame of `size` bytes arrives, if nothing else is on air."""

    @abstractmethod
    def audible(self, senders: Ints, receivers: Ints) -> Bools:
        """Whether the sender makes the channel busy at the receiver, and spoils other frames there."""

    def chance(self, sender: int, receiver: int, size: int) -> float:
        """`success` for one link."""
        return float(self.success(np.array([sender]), np.array([receiver]), size)[0])

    def strength(self, senders: Ints, receivers: Ints) -> Floats:
        """In dBm. On a channel that knows no signals, all that are audible have 0 dBm."""
        return np.where(self.audible(senders, receivers), 0.0, -np.inf)

    def margin(self, senders: Ints, receivers: Ints) -> Floats:
        """The further dB of loss at which each link would vanish; NaN where signals have no level."""
        return np.full(np.broadcast(senders, receivers).shape, np.nan)

    def distance(self, senders: Ints, receivers: Ints) -> Floats:
        return np.asarray(np.hypot(*(self.points[senders] - self.points[receivers]).T))

    def span(self, one: int, other: int) -> float:
        """`distance` for one link."""
        return math.dist(self.points[one].tolist(), self.points[other].tolist())

    def to_sinks(self, measure: Measure) -> Floats:
        """A row for each node, with a measure of its link to each sink."""
        nodes, sinks = np.arange(self.nodes), np.arange(self.nodes, len(self.points))
        return np.column_stack([measure(nodes, sink) for sink in sinks[:, None]])

    def from_sinks(self, measure: Measure) -> Floats:
        return self.to_sinks(lambda nodes, sink: measure(sink, nodes))

    def nearby(self, node: int) -> Ints:
        """All that may be in reach of a node, itself included."""
        return np.array(self._index().query_ball_point(self.points[node], self.reach, return_sorted=True))

    def hearers(self, node: int) -> Ints:
        """The others to whom a node is audible."""
        near = self.nearby(node)
        return np.asarray(near[self.audible(np.array([node]), near) & (near != node)])

    def pairs(self) -> tuple[Ints, Ints]:
        """The senders and receivers among which routing chooses, each pair once."""
        count, index = len(self.points), self._index()
        if index.count_neighbors(index, self.reach) <= MAX_PAIRS:
            one, other = index.query_pairs(self.reach, output_type="ndarray").T
            return np.concatenate([one, other]), np.concatenate([other, one])
        fact = "The field is so dense that each node chooses its parent among some neighbours only."
        self.notes.append(Note("dense-field", fact))
        # Short hops, long hops toward the nearest sink, and that sink itself serve every kind of routing.
        sinks = self.nodes + KDTree(self.points[self.nodes :]).query(self.points)[1]
        to_sink = self.points[sinks] - self.points
        stride = np.minimum(1, 0.9 * self.reach / np.maximum(np.hypot(*to_sink.T), 1e-9))[:, None]
        spots = [self.points + share * stride * to_sink for share in (0, 0.15, 0.5, 1)]
        near = min(TABLE, ALL_TABLES // count)
        table = np.hstack([*(index.query(spot, near)[1] for spot in spots), sinks[:, None]])
        senders, receivers = np.divmod(np.unique(np.arange(count)[:, None] * count + table), count)
        keep = (senders != receivers) & (self.distance(senders, receivers) <= self.reach)
        return senders[keep], receivers[keep]
