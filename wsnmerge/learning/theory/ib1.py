"""IB1*: the nearest neighbour on discretised attributes, by the value-difference metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.learning.theory.bins import Bins
from wsnmerge.rows import Rows

MOST_TYPICAL = 100.0
"""The typicality of a query that equals all rows of its class, where the ratio would be infinite."""
_BLOCK = 128


@dataclass(frozen=True, eq=False)
class Neighbours:
    bins: Bins
    rows: Rows
    """Of rows equally near, the first answers."""
    weights: Floats
    """What a row of each class counts for."""

    @staticmethod
    def fit(rows: Rows, values: Sequence[int], weights: Floats) -> "Neighbours":
        heaviest_first = np.argsort(-weights[rows.y], kind="stable")
        return Neighbours(Bins.fit(rows.x, rows.y, values), rows[heaviest_first], weights)

    @cached_property
    def _slots(self) -> Ints:
        return self.bins.slots(self.rows.x)

    @cached_property
    def _profiles(self) -> tuple[Floats, Floats]:
        """P(class | value) for each slot, NaN where no row has the value; and its attribute's largest
        difference between two values."""
        from scipy.spatial.distance import pdist  # Slow to import.

        counts = self.bins.count(self._slots, self.rows.y, len(self.weights)) * self.weights
        total = counts.sum(axis=1, keepdims=True)
        profiles, largest = counts / np.where(total > 0, total, np.nan), np.zeros(len(counts))
        for attribute in self.bins.telling:
            own = slice(*self.bins.starts[attribute : attribute + 2])
            largest[own] = np.fmax.reduce(pdist(profiles[own], "cityblock"), initial=0)
        return profiles, largest

    def answer(self, x: Floats) -> tuple[Floats, Floats]:
        """A share of 1 for the class of the nearest row, and the query's typicality of that class."""
        classes, y = len(self.weights), self.rows.y.astype(np.int64)
        attributes = self.bins.telling
        first, stop = self.bins.starts[attributes], self.bins.starts[attributes + 1]
        nearest, sums = _search(self.bins.slots(x), self._slots, y, *self._profiles, first, stop)
        predicted = y[nearest]
        is_own = np.arange(classes) == predicted[:, None]
        own_rows = np.bincount(y, minlength=classes)[predicted]
        own = sums[is_own] / own_rows
        others = np.where(is_own, 0, sums).sum(axis=1) / np.maximum(len(y) - own_rows, 1)
        typicality = np.divide(
            others, np.maximum(own, others / MOST_TYPICAL), out=np.ones(len(x)), where=others > 0
        )
        return is_own.astype(float), typicality

    @property
    def training_operations(self) -> float:
        return self.bins.operations(len(self.rows)) + 3 * len(self.weights) * int((self.bins.sizes**2).sum())

    @property
    def query_operations(self) -> float:
        return len(self.rows) * (len(self.bins.telling) + 3)


@compiled
def _search(
    queries: Ints, rows: Ints, y: Ints, profiles: Floats, largest: Floats, first: Ints, stop: Ints
) -> tuple[Ints, Floats]:
    """For each query, its nearest row and the sum of its distances to the rows of each class.

    The inner loops run across a block of queries, where they compile to vector instructions. Each query's
    sums keep their order, so its answer does not depend on the other queries.
    """
    classes, attributes = profiles.shape[1], len(first)
    nearest = np.zeros(len(queries), np.int64)
    sums = np.zeros((len(queries), classes))
    squares = np.zeros((len(profiles), _BLOCK), np.float32)
    distance = np.zeros(_BLOCK, np.float32)
    for start in range(0, len(queries), _BLOCK):
        size = min(_BLOCK, len(queries) - start)
        for attribute in range(attributes):
            for slot in range(first[attribute], stop[attribute]):
                for query in range(size):
                    asked, difference = queries[start + query, attribute], 0.0
                    for label in range(classes):
                        difference += abs(profiles[slot, label] - profiles[asked, label])
                    squares[slot, query] = (largest[slot] if np.isnan(difference) else difference) ** 2
        least = np.full(_BLOCK, np.inf, np.float32)
        best = np.zeros(_BLOCK, np.int32)
        by_class = np.zeros((classes, _BLOCK))
        for row in range(len(rows)):
            for query in range(size):
                distance[query] = 0
            for attribute in range(0, attributes - 3, 4):
                a, b = rows[row, attribute], rows[row, attribute + 1]
                c, d = rows[row, attribute + 2], rows[row, attribute + 3]
                for query in range(size):
                    distance[query] += (
                        squares[a, query] + squares[b, query] + squares[c, query] + squares[d, query]
                    )
            for attribute in range(attributes - attributes % 4, attributes):
                a = rows[row, attribute]
                for query in range(size):
                    distance[query] += squares[a, query]
            label = y[row]
            for query in range(size):
                by_class[label, query] += np.sqrt(distance[query])
            for query in range(size):
                nearer = distance[query] < least[query]
                best[query] = row if nearer else best[query]
                least[query] = distance[query] if nearer else least[query]
        for query in range(size):
            nearest[start + query] = best[query]
            for label in range(classes):
                sums[start + query, label] = by_class[label, query]
    return nearest, sums
