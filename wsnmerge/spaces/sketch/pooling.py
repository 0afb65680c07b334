"""Pooling the elements of a sketch, the least harmful pair first (Runnalls' rule)."""

import math

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.spaces.sketch.gaussians import common_residuals
from wsnmerge.spaces.sketch.sketch import Sketch

_LINK_STEP = np.array([-12])
_BLUR = 0.3
"""This share of the typical variance is added to each, so that very narrow elements do not take all room."""
_NO_LOSS = 1e-9
"""Copies of one element all lose this, so that the last bit does not decide their order."""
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
        self.sketch, weight, (count, size) = sketch, importance(sketch.counts), sketch.mean.shape
        # Losses are judged on the common residuals as if those were independent, which is as good as a full
        # determinant in our trials and takes a time linear in the attributes.
        levels, links = np.zeros((1, size), np.int64), np.zeros((1, size, size), np.int64)
        mean, covariance = common_residuals(weight, *sketch[1:], _LINK_STEP, levels, links)
        typical = np.exp2(levels / 4)
        variance = covariance.diagonal(axis1=1, axis2=2) / typical**2 + _BLUR
        own, unknown = weight * np.log(variance).sum(axis=1) / 2, np.full((count, count), np.inf)
        partner, pairs, losses = np.zeros(count, np.int64), np.zeros((count, 2), np.int64), np.zeros(count)
        done, compared = _order(
            weight, sketch.leads, mean / typical, variance, own, unknown, partner, pairs, losses
        )
        self._pairs, self._losses = pairs[:done].tolist(), np.maximum.accumulate(losses[:done])
        self.fewest = count - done
        self.operations = compared * (8 * size + 20) + 8 * sketch.covariance.size

    def size_above(self, loss: float) -> int:
        """The elements left when the next pooling would lose more log-likelihood than this."""
        return self.sketch.size - int(np.searchsorted(self._losses, loss))

    def down_to(self, size: int) -> Sketch:
        if size >= self.sketch.size:
            return self.sketch
        (counts, mean, covariance), into = self.sketch, list(range(self.sketch.size))
        for first, second in reversed(self._pairs[: len(into) - size]):
            into[second] = into[first]
        member = np.equal.outer(sorted(set(into)), into)
        share = member * counts.sum(axis=1)
        share /= share.sum(axis=1, keepdims=True)
        centre = share @ mean
        apart = mean - member.T @ centre
        spread = share @ (covariance + apart[:, :, None] * apart[:, None]).reshape(len(into), -1)
        return Sketch(member @ counts, centre, spread.reshape(len(share), *covariance.shape[1:]))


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
def _order(
    weight: Floats, lead: Ints, mean: Floats, variance: Floats, own: Floats, loss: Floats, partner: Ints,
    pairs: Ints, losses: Floats,
) -> tuple[int, int]:  # fmt: skip
    """Fill in the pairs in the order of pooling, and their losses; count them, and the comparisons made.

    The other arguments are used up. `own` is each element's cost alone, and `loss` that of pooling two.
    """
    count, size = mean.shape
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
                    together = total * (logarithm + math.log(product)) / 2
                    loss[new, k] = loss[k, new] = max(together - own[new] - own[k], _NO_LOSS)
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
            return done, compared
        pairs[done, 0], pairs[done, 1], losses[done] = a, b, loss[a, b]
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
