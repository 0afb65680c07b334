"""Pooling the elements of a sketch, the least harmful pair first (Runnalls' rule)."""

import math

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.spaces.sketch.gaussians import size_of, to_common_residuals
from wsnmerge.spaces.sketch.sketch import Sketch

_LINK_STEP = -12
_BLUR = 0.3
"""This share of the typical variance is added to each, so that very narrow elements do not take all room."""
_AT_ONCE = 400
"""The search takes time in the square of the elements, so more than these join a batch at a time."""


def importance(counts: Floats) -> Floats:
    """How much each element matters: its readings, with those of a rare class counting for more."""
    totals = counts.sum(axis=0)
    weights = 1 / np.sqrt(np.maximum(totals, 1e-300))
    return np.asarray(counts @ weights * (totals.sum() / (totals @ weights)))


class Pooling:
    """The order in which a sketch's elements pool, down to one for each class that leads any."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        lead, mean, covariance = sketch.leads, sketch.mean.copy(), sketch.covariance.copy()
        unknown = np.full((sketch.size, sketch.size), np.inf)
        self._pairs, self._losses, compared = _order(
            importance(sketch.counts), lead, mean, covariance, unknown
        )
        self.fewest = sketch.size - len(self._pairs)
        size = sketch.mean.shape[1]
        self.operations = compared * (8 * size + 20) + 8 * sketch.covariance.size

    def size_above(self, loss: float) -> int:
        """The elements left when the next pooling would lose more log-likelihood than this."""
        return self.sketch.size - int(np.searchsorted(self._losses, loss))

    def down_to(self, size: int) -> Sketch:
        counts, mean, covariance = (array.copy() for array in self.sketch)
        return Sketch(*_pool(counts, mean, covariance, self._pairs[: max(self.sketch.size - size, 0)]))


def pooled(sketch: Sketch, most: int) -> tuple[Sketch, float]:
    """The sketch with at most `most` elements, or one a class; and the operations that this took."""
    operations = 0.0
    while sketch.size > max(most, sketch.counts.shape[1]):
        batch = max(most, sketch.counts.shape[1]) + _AT_ONCE
        pooling = Pooling(sketch.take(slice(batch)))
        rest, sketch = sketch.take(slice(batch, None)), pooling.down_to(most)
        sketch = Sketch.join([sketch, rest]) if rest.size else sketch
        operations += pooling.operations
    return sketch, operations


@compiled
def _pool(counts: Floats, mean: Floats, covariance: Floats, pairs: Ints) -> tuple[Floats, Floats, Floats]:
    """The elements left after the second of each pair has joined the first. It works in place."""
    size, gone = mean.shape[1], np.zeros(len(mean), np.int64)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        share = sum(counts[b]) / (sum(counts[a]) + sum(counts[b]))
        for i in range(size):
            for j in range(size):
                apart = (mean[b, i] - mean[a, i]) * (mean[b, j] - mean[a, j])
                covariance[a, i, j] += share * (
                    covariance[b, i, j] - covariance[a, i, j] + (1 - share) * apart
                )
        for i in range(size):
            mean[a, i] += share * (mean[b, i] - mean[a, i])
        for label in range(counts.shape[1]):
            counts[a, label] += counts[b, label]
        gone[b] = 1
    kept = 0
    for k in range(len(mean)):
        if not gone[k]:
            for label in range(counts.shape[1]):
                counts[kept, label] = counts[k, label]
            for i in range(size):
                mean[kept, i] = mean[k, i]
                for j in range(size):
                    covariance[kept, i, j] = covariance[k, i, j]
            kept += 1
    return counts[:kept], mean[:kept], covariance[:kept]


@compiled
def _order(
    weight: Floats, lead: Ints, mean: Floats, covariance: Floats, loss: Floats
) -> tuple[Ints, Floats, int]:
    """The pairs in the order of pooling, the greatest loss so far at each, and the comparisons made.

    Losses are judged on the common residuals as if those were independent, which is as good as a full
    determinant in our trials and takes a time linear in the attributes. The arguments are used up.
    """
    count, size = mean.shape
    levels = np.zeros(size, np.int64)
    to_common_residuals(weight, mean, covariance, _LINK_STEP, levels, np.zeros((size, size), np.int64))
    variance, own = np.zeros((count, size)), np.zeros(count)
    for i in range(size):
        typical = size_of(levels[i])
        for k in range(count):
            mean[k, i] /= typical
            variance[k, i] = covariance[k, i, i] / typical**2 + _BLUR
            own[k] += weight[k] * math.log(variance[k, i]) / 2

    pairs, losses = np.zeros((count, 2), np.int64), np.zeros(count)
    partner = np.zeros(count, np.int64)
    compared, done, a, b = 0, 0, -1, -1
    while True:
        # At first every element is new; after that, only the one just pooled.
        for new in range(max(a, 0), count if a < 0 else a + 1):
            for k in range(new if a < 0 else count):
                if k != new and lead[k] == lead[new]:
                    total = weight[new] + weight[k]
                    share, product, logarithm = weight[k] / total, 1.0, 0.0
                    for i in range(size):
                        apart = (1 - share) * (mean[k, i] - mean[new, i]) ** 2
                        product *= variance[new, i] + share * (variance[k, i] - variance[new, i] + apart)
                        if i % 16 == 15:
                            product, logarithm = 1.0, logarithm + math.log(product)
                    loss[new, k] = loss[k, new] = (
                        total * (logarithm + math.log(product)) / 2 - own[new] - own[k]
                    )
                    compared += 1
        first = 0
        for k in range(count):
            if lead[k] >= 0 and (a < 0 or k == a or partner[k] == a or partner[k] == b):
                for other in range(count):
                    if loss[k, other] < loss[k, partner[k]]:
                        partner[k] = other
            elif loss[k, a] < loss[k, partner[k]]:
                partner[k] = a
            if loss[k, partner[k]] < loss[first, partner[first]]:
                first = k
        a, b = first, partner[first]
        if loss[a, b] == np.inf:
            return pairs[:done], losses[:done], compared
        pairs[done, 0], pairs[done, 1], losses[done] = a, b, max(loss[a, b], losses[max(done - 1, 0)])
        done += 1
        share = weight[b] / (weight[a] + weight[b])
        for i in range(size):
            variance[a, i] += share * (
                variance[b, i] - variance[a, i] + (1 - share) * (mean[b, i] - mean[a, i]) ** 2
            )
            mean[a, i] += share * (mean[b, i] - mean[a, i])
        weight[a], own[a], lead[b] = weight[a] + weight[b], own[a] + own[b] + loss[a, b], -1
        for k in range(count):
            loss[k, b] = loss[b, k] = np.inf
