"""A node's two loops over centres: cutting its readings into boxes, and joining centres of one class."""

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.compiled import compiled
from wsnmerge.strategies.cells.plan import FALL, INVERSE, lg, lg_sum, part_of

HEAVIEST = 250
_NEVER = 32767


def boxes_of(classes: list[Ints], most: int) -> tuple[list[tuple[int, int, Ints, Ints]], int]:
    """From a box for each class's rows, the widest is cut at its mean until there are `most`.

    Gives each box's class, size, mean and mean deviation; and how many rows were measured.
    """

    def measured(label: int, x: Ints) -> tuple[int, Ints, Ints, Ints]:
        mean = (x.sum(axis=0) + len(x) // 2 + 1) * INVERSE[len(x)] >> 16
        return label, x, mean, np.maximum(x - mean, 0).sum(axis=0)

    boxes = [measured(label, x) for label, x in enumerate(classes) if len(x)]
    rows = sum(map(len, classes))
    while 0 < len(boxes) < most:
        widest = int(np.argmax([above.max() for *_, above in boxes]))
        label, x, mean, above = boxes[widest]
        if above.max() < 8 * len(x):
            break
        low = (x <= mean)[:, above.argmax()]
        boxes[widest], rows = measured(label, x[low]), rows + len(x)
        boxes.append(measured(label, x[~low]))
    return [
        (label, len(x), mean, (2 * above + len(x) // 2) * INVERSE[len(x)] >> 16)
        for label, x, mean, above in boxes
    ], rows


@compiled
def _find_partner(table: Ints, total: Ints, one: int, cost: Ints, partner: Ints) -> int:
    """The cheapest join with a later centre. Gives the number of pairs compared."""
    label, weight, pairs, cost[one] = table[one, 0], table[one, 1], 0, _NEVER
    for other in range(one + 1, len(table)):
        if table[other, 0] == label:
            distance, pairs = 1, pairs + 1
            for j in range(2, table.shape[1]):
                distance += abs(table[one, j] - table[other, j])
            both = lg_sum(weight, table[other, 1])
            loss = weight + table[other, 1] - both + 2 * lg(distance) - (total[label] >> 1)
            if loss < cost[one]:
                cost[one], partner[one] = loss, other
    return pairs


@compiled
def pool(table: Ints, total: Ints, variance: Ints, most: int) -> int:
    """Join the cheapest pairs in place, until `most` centres are left, or one a class.

    A row is a class, a weight and coordinates. One that has gone gets the class -1. A centre whose partner
    has changed looks again only once it seems the cheapest. Gives the number of pairs compared.
    """
    count, pairs = len(table), 0
    cost, partner, stale = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count, np.int64)
    for one in range(count):
        pairs += _find_partner(table, total, one, cost, partner)
    while count > most and cost.min() < _NEVER:
        a = int(cost.argmin())
        if stale[a]:
            pairs, stale[a] = pairs + _find_partner(table, total, a, cost, partner), 0
            continue
        b, label = partner[a], table[a, 0]
        both, pull = lg_sum(table[a, 1], table[b, 1]), part_of(table[a, 1], table[b, 1])
        fall = total[label] - (table[a, 1] + table[b, 1] - both)
        factor = FALL[max(fall, 16)] if fall < 128 else 0
        for j in range(variance.shape[1]):
            gap = table[b, 2 + j] - table[a, 2 + j]
            step, width = abs(gap) * pull + 128 >> 8, abs(gap) * factor + 128 >> 8
            table[a, 2 + j] += step if gap > 0 else -step
            if variance[label, j] < 32768:
                variance[label, j] += width * width
        table[a, 1], table[b, 0], cost[b], count = min(both, HEAVIEST), -1, _NEVER, count - 1
        for one in range(b):
            if partner[one] == a or partner[one] == b:
                stale[one] = 1
    return pairs
