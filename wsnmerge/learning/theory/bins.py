"""Fayyad and Irani's discretisation, and the counts of classes by value that NB* and IB1* are made of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled


@dataclass(frozen=True, eq=False)
class Bins:
    """Gives every interval of a number and every value of a nominal attribute a *slot* in one table.

    Each attribute's slots are followed by one more, for a missing value.
    """

    values: tuple[int, ...]
    """The number of values of each nominal attribute; 0 for a number."""
    cuts: tuple[Floats, ...]
    """The rising cuts of each number. A reading on a cut lies below it."""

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
        return Bins(tuple(values), cuts)

    @cached_property
    def sizes(self) -> Ints:
        return np.array([count or len(cuts) + 1 for count, cuts in zip(self.values, self.cuts, strict=True)])

    @cached_property
    def starts(self) -> Ints:
        """The first slot of each attribute, and last the number of slots."""
        return np.concatenate([[0], np.cumsum(self.sizes + 1)])

    @cached_property
    def telling(self) -> Ints:
        """The attributes with two values or more. The others say nothing about the class."""
        return np.flatnonzero(self.sizes > 1)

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
