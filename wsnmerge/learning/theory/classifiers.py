"""Ting's NB* and IB1*, which both count classes by the intervals of Fayyad and Irani's discretisation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.rows import Rows

PRIOR_ROWS = 2
"""How many rows the prior counts for in P(class | value)."""
MOST_TYPICAL = 100.0
"""The typicality of a query that equals all rows of its class, where the ratio would be infinite."""
_BLOCK = 128


class Bins:
    """Gives every interval of a number and every value of a nominal attribute a *slot* in one table.

    Each attribute's slots are followed by one more, for a missing value.
    """

    def __init__(self, values: Sequence[int], cuts: Sequence[Floats]) -> None:
        self.values = values
        """The number of values of each nominal attribute; 0 for a number."""
        self.cuts = cuts
        """The rising cuts of each number. A reading on a cut lies below it."""
        self.sizes = np.array([count or len(own) + 1 for count, own in zip(values, cuts, strict=True)])
        self.starts = np.concatenate([[0], np.cumsum(self.sizes + 1)])
        """The first slot of each attribute, and last the number of slots."""
        self.telling: Ints = np.flatnonzero(self.sizes > 1)
        """The attributes with two values or more. The others say nothing about the class."""

    @staticmethod
    def fit(x: Floats, y: Ints, values: Sequence[int]) -> "Bins":
        columns = np.ascontiguousarray(x.T, dtype=np.float64)
        labels = np.asarray(y, dtype=np.int64)
        counts = np.arange(len(y) + 1.0)
        n_log_n = counts * np.log2(np.maximum(counts, 1))
        cuts = tuple(
            np.empty(0) if nominal else _find_cuts(column, labels, np.argsort(column), n_log_n)
            for nominal, column in zip(values, columns, strict=True)
        )
        return Bins(values, cuts)

    def slots_of(self, attribute: int) -> slice:
        return slice(self.starts[attribute], self.starts[attribute + 1] - 1)

    def slots(self, x: Floats) -> Ints:
        """The slot of each reading, with a column for each telling attribute."""
        slots = np.empty((len(x), len(self.telling)), np.int64)
        for place, attribute in enumerate(self.telling):
            column, size = x[:, attribute], self.sizes[attribute]
            if self.values[attribute]:
                value = np.where((column >= 0) & (column < size), column, size)
            else:
                value = np.where(np.isnan(column), size, np.searchsorted(self.cuts[attribute], column))
            slots[:, place] = self.starts[attribute] + value
        return slots

    def count(self, slots: Ints, y: Ints, classes: int) -> Ints:
        """The rows of each class in each slot. Missing values are not counted."""
        cells = (slots * classes + y[:, None]).ravel()
        counts = np.bincount(cells, minlength=self.starts[-1] * classes).reshape(-1, classes)
        counts[self.starts[1:] - 1] = 0
        return counts

    def operations(self, rows: int) -> float:
        """Sorting each number, a sweep of 12 operations a row for each level of cuts, and counting."""
        numbers = [cuts for cuts, nominal in zip(self.cuts, self.values, strict=True) if not nominal]
        sweeps = sum(1 + math.log2(len(cuts) + 1) for cuts in numbers)
        return self.whole_operations(rows) + 12 * rows * sweeps

    def whole_operations(self, rows: int) -> float:
        """The sorting and the counting."""
        return rows * (sum(not nominal for nominal in self.values) * math.log2(rows) + len(self.values))


@compiled
def _find_cuts(column: Floats, labels: Ints, order: Ints, n_log_n: Floats) -> Floats:
    order = order[: np.count_nonzero(~np.isnan(column))]  # Missing values sort last.
    x, y = column[order], labels[order]
    classes = labels.max() + 1
    is_cut = np.zeros(len(x), np.bool_)
    stretches = [(0, len(x))]
    while stretches:
        start, stop = stretches.pop()
        cut = _accepted_cut(x[start:stop], y[start:stop], classes, n_log_n)
        if cut:
            is_cut[start + cut] = True
            stretches.append((start, start + cut))
            stretches.append((start + cut, stop))
    above = np.flatnonzero(is_cut)
    cuts = np.empty(len(above))
    for place, row in enumerate(above):
        middle = x[row - 1] / 2 + x[row] / 2
        # Between neighbouring floats, the midpoint may round up to the reading above.
        cuts[place] = middle if middle < x[row] else x[row - 1]
    return cuts


@compiled
def _accepted_cut(x: Floats, y: Ints, classes: int, n_log_n: Floats) -> int:
    """The number of sorted rows below the cut of least entropy, or 0 if it does not pay for itself."""
    n = len(x)
    below, above = np.zeros(classes, np.int64), np.zeros(classes, np.int64)
    for label in y:
        above[label] += 1
    # n rows of entropy H take n H = n log n - sum(n_c log n_c) bits, and a row changes one term of each sum.
    sum_below, sum_above = 0.0, 0.0
    for count in above:
        sum_above += n_log_n[count]
    bits = n_log_n[n] - sum_above
    k = np.count_nonzero(above)
    if k < 2:
        return 0
    k_below, k_above = 0, k
    cut, least, parts = 0, np.inf, 0.0
    for row in range(1, n):
        label = y[row - 1]
        sum_below += n_log_n[below[label] + 1] - n_log_n[below[label]]
        sum_above += n_log_n[above[label] - 1] - n_log_n[above[label]]
        k_below += below[label] == 0
        k_above -= above[label] == 1
        below[label] += 1
        above[label] -= 1
        bits_below, bits_above = n_log_n[row] - sum_below, n_log_n[n - row] - sum_above
        if x[row - 1] < x[row] and bits_below + bits_above < least - 1e-9:
            cut, least = row, bits_below + bits_above
            parts = k_below * bits_below / row + k_above * bits_above / (n - row)
    log_3k_less_2 = k * math.log2(3.0) + math.log2(1 - 2 * 3.0**-k)
    return cut if bits - least > math.log2(n - 1) + log_3k_less_2 - k * bits / n + parts else 0


class Bayes:
    """NB*: naive Bayes, with Cestnik's estimate of probabilities."""

    def __init__(self, bins: Bins, counts: Ints, class_counts: Ints, weights: Floats) -> None:
        """`counts` has the rows of each class in each slot, and `weights` what such a row counts for."""
        self.bins, self.counts, self.class_counts, self.weights = bins, counts, class_counts, weights
        self.query_operations = (len(bins.telling) + 1) * (len(weights) + 2)
        by_class, by_slot = class_counts * weights, counts * weights
        self._prior = (by_class + 1) / (by_class.sum() + len(by_class))
        given_value = (by_slot + PRIOR_ROWS * self._prior) / (by_slot.sum(axis=1, keepdims=True) + PRIOR_ROWS)
        self._evidence = np.log(given_value / self._prior)
        """log P(c | v) / P(c) for each slot. It is 0 in an empty slot, which skips missing values."""

    @staticmethod
    def fit(rows: Rows, values: Sequence[int], weights: Floats) -> "Bayes":
        bins = Bins.fit(rows.x, rows.y, values)
        counts = bins.count(bins.slots(rows.x), rows.y, len(weights))
        return Bayes(bins, counts, np.bincount(rows.y, minlength=len(weights)), weights)

    def answer(self, x: Floats) -> tuple[Floats, Floats]:
        """The posterior of each class, and that of the class predicted."""
        score = np.tile(np.log(self._prior), (len(x), 1))
        for slots in self.bins.slots(x).T:
            score += self._evidence.take(slots, axis=0)
        shares = np.exp(score - score.max(axis=1, keepdims=True))
        total = shares.sum(axis=1)
        return shares / total[:, None], 1 / total

    @property
    def training_operations(self) -> float:
        return self.bins.operations(int(self.class_counts.sum())) + 4 * self.counts.size


@dataclass(frozen=True, eq=False)
class Neighbours:
    """IB1*: the nearest neighbour by the value-difference metric."""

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
