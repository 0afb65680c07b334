"""Four columns or more: weighted centres of one class each, with a variance for each column."""

from collections.abc import Sequence
from functools import reduce
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import softmax

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.spaces.sketch.pooling import pooled
from wsnmerge.spaces.sketch.sketch import NOMINAL_SPREAD, Sketch
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.wire.fields import folded
from wsnmerge.strategies.cells.bits import Reader, require, written
from wsnmerge.strategies.cells.plan import FALL, INVERSE, Plan, Tally, lg, lg_sum, part_of, shifts

_FIRST_LEVEL, _FIRST_WEIGHT, _MOST_NODES = 8, 28, 128
_AT_THE_SINK = 200
_UPRIGHT = (3, 1, 0.3, 0.1)
"""How much of the sent variances stands beside the centres' own scatter, where that tilts the bells."""
HEAVIEST = 250
_NEVER = 32767


class Centres(NamedTuple):
    nodes: int
    table: Ints
    """A row for each centre: its class, the weight of twice its readings, and a byte a column."""
    total: Ints
    """Each class's weight; 0 for none."""
    variance: Ints
    """Of each class's readings about their centres, by column."""


def _sum_of(weights: Ints) -> int:
    """Of those that are not 0."""
    found = weights[weights > 0].tolist()
    return int(reduce(lambda a, b: min(lg_sum(a, b), HEAVIEST), found)) if found else 0


class Pool:
    """It has the methods of `Grid`, for `Centres`."""

    operations: ClassVar = {
        "reading": 6, "kept": 0.65, "measured": 1.7, "boxes": 9, "read": 9.4, "sent": 7.8, "pairs": 3.8,
        "compared": 0.72, "joined": 10,
    }  # fmt: skip

    def __init__(self, plan: Plan) -> None:
        self.plan, d = plan, plan.columns
        self.longest = 5 + (12 * plan.classes + 9 * d + plan.most * (15 + d * (2 * plan.bits + 1))) // 8
        own = plan.rows * (d + 3) + plan.boxes * (2 * d + 6)
        self.state_bytes = own + plan.room * (d + 6 + d % 2) + plan.classes * (2 * d + 8) + 8

    def _kept(self, x: Ints, y: Ints) -> list[Ints]:
        """Each class's readings, thinned more and more from its first on, so that a rare one keeps most."""
        plan, chosen, seen = self.plan, [], 1
        stride = -(-len(y) // plan.aim)
        while seen <= len(y):
            chosen.append(seen - 1)
            seen += 1 + min(seen >> 1, stride - 1)
        own, places = [np.flatnonzero(y == label) for label in range(plan.classes)], np.array(chosen, int)
        own = [rows[places[places < len(rows)]] for rows in own]
        # The table's last rows are for classes that have none yet.
        last = np.sort(np.concatenate(own))[: plan.rows - plan.classes].max(initial=0)
        return [x[rows[(rows <= last) | (rows == rows[:1])]] for rows in own]

    def summarise(self, x: Ints, y: Ints, tally: Tally) -> Centres:
        plan, kept, d = self.plan, self._kept(x, y), self.plan.columns
        counts = np.bincount(y, minlength=plan.classes).tolist()
        total = np.array([min(8 + lg(count), HEAVIEST) if count else 0 for count in counts])
        boxes, measured = boxes_of(kept, plan.allowed(int(np.count_nonzero(total)), 1))
        table, variance = np.zeros((len(boxes), 2 + d), np.int64), np.zeros((plan.classes, d), np.int64)
        for row, (label, rows, mean, deviation) in zip(table, boxes, strict=True):
            fall = lg(len(kept[label])) - lg(rows)
            row[:2], row[2:] = (label, total[label] - fall), mean
            # A bell's deviation is 1.25 times its mean deviation.
            variance[label] += (deviation * (FALL[fall] + (FALL[fall] >> 2)) >> 8) ** 2
        tally.update(
            reading=len(y), kept=d * sum(map(len, kept)), measured=d * measured, boxes=d * len(boxes)
        )
        return Centres(min(len(y), 1), table, total, variance)

    def _pooled(self, held: Centres, most: int, tally: Tally) -> Centres:
        if len(held.table) <= most:
            return held
        table, variance, d = held.table.copy(), held.variance.copy(), self.plan.columns
        pairs = pool(table, held.total, variance, most)
        left = table[table[:, 0] >= 0]
        tally.update(pairs=pairs, compared=d * pairs, joined=(len(table) - len(left)) * (d + len(table) // 2))
        return held._replace(table=left, variance=variance)

    def merge(self, held: Centres, new: Centres, share: int, tally: Tally) -> Centres:
        if share and held.nodes:
            moves = shifts(_sum_of(held.total), _sum_of(new.total), share)
            held, new = self.scaled(held, moves[0]), self.scaled(new, moves[1])
        total, variance = held.total.copy(), held.variance.copy()
        for label in np.flatnonzero(new.total):
            own, other = int(total[label]), int(new.total[label])
            part = min(part_of(own, other) << 8, 65535) if own else 65535
            variance[label] += (new.variance[label] * part >> 16) - (variance[label] * part >> 16)
            total[label] = min(lg_sum(own, other), HEAVIEST) if own else other
        nodes = min(held.nodes + new.nodes, _MOST_NODES)
        merged = Centres(nodes, np.vstack([held.table, new.table]), total, variance)
        return self._pooled(merged, self.plan.room - self.plan.most, tally)

    def scaled(self, held: Centres, move: int) -> Centres:
        table, total = held.table.copy(), np.where(held.total, (held.total + move).clip(2, HEAVIEST), 0)
        table[:, 1] = (table[:, 1] + move).clip(2, HEAVIEST)
        return held._replace(table=table, total=total)

    def encode(self, held: Centres, tally: Tally) -> bytes:
        plan, classes = self.plan, int(np.count_nonzero(held.total))
        held = self._pooled(held, plan.allowed(classes, held.nodes), tally)
        table = held.table[np.argsort(held.table[:, 0], kind="stable")]
        means = 8 + (held.variance * INVERSE[classes] >> 16).sum(axis=0)
        sizes = [min(lg(mean) + 4 >> 3, 15) for mean in means.tolist()]
        levels = folded(np.diff(sizes, prepend=_FIRST_LEVEL))
        # Halves go to the even side, or weights would grow with every hop.
        weights = folded(np.diff(table[:, 1] + (table[:, 1] >> 1 & 1) >> 1, prepend=_FIRST_WEIGHT))
        changes = folded(np.diff(table[:, 2:] >> 8 - plan.bits, axis=0, prepend=1 << plan.bits - 1))
        n = np.bincount(changes.ravel().clip(0, 4), minlength=5)
        wider = n[2] + n[3] + n[4] // 2
        k = 0 if n[0] + 2 * n[2] > n[1] + wider else 1 if n[0] + n[1] > wider else 2
        fields = [(held.nodes - 1, 0), (k, 1)]
        fields += [(count, 1) for count in np.bincount(table[:, 0], minlength=plan.classes).tolist()]
        fields += [(level, 0) for level in levels.tolist()]
        for weight, row in zip(weights.tolist(), changes.tolist(), strict=True):
            fields += [(weight, 2), *((change, k) for change in row)]
        tally["sent"] += len(fields)
        return written(fields, plan.mark)

    def decode(self, message: bytes, tally: Tally) -> Centres:
        plan, reader, cells = self.plan, Reader(message, self.plan.mark), 1 << self.plan.bits
        nodes, k = reader.number(0, _MOST_NODES - 1) + 1, reader.number(1, 2)
        counts = [reader.number(1, plan.most) for _ in range(plan.classes)]
        labels = np.repeat(np.arange(plan.classes), counts)
        require(0 < len(labels) <= plan.most)
        levels, rows = [_FIRST_LEVEL], [[_FIRST_WEIGHT] + [cells // 2] * plan.columns]
        for _ in range(plan.columns):
            levels.append(reader.changed(levels[-1], 0, 3, 15))
        for _ in labels:
            weight = reader.changed(rows[-1][0], 2, 1, HEAVIEST // 2)
            rows.append([weight, *(reader.changed(before, k, 0, cells - 1) for before in rows[-1][1:])])
        reader.end()
        sent = np.array(rows[1:])
        table = np.column_stack([labels, 2 * sent[:, 0], (256 * sent[:, 1:] + 128) // cells])
        total = np.array([_sum_of(table[labels == label, 1]) for label in range(plan.classes)])
        tally["read"] += sent.size + plan.columns + plan.classes
        return Centres(nodes, table, total, np.outer(total > 0, 1 << np.array(levels[1:])))

    def sketch(self, held: Centres) -> Sketch:
        label, plan = held.table[:, 0], self.plan
        counts = np.eye(plan.classes)[label] * 2 ** (held.table[:, 1:2] / 8 - 1)
        variance = held.variance[label] / 256**2 + 4.0**-plan.bits / 12
        variance += plan.schema.indicators * NOMINAL_SPREAD**2
        return Sketch(counts, held.table[:, 2:] / 256, variance[:, :, None] * np.eye(plan.columns))

    def join(self, parts: Sequence[Sketch], shares: Sequence[float] | None) -> Sketch:
        return pooled(Sketch.join(parts, shares), _AT_THE_SINK)[0]

    def space(self, sketch: Sketch, seed: int) -> Space:
        """A bell about each centre, all of one shape.

        No correlation travels, so the bells lean as the centres of a class do: as far as that helps to tell
        each centre's class from the others. Few centres for their columns are drawn toward their class's
        mean, and the bells grow by what that takes from the scatter.
        """
        count, lead = sketch.counts.sum(axis=1), sketch.leads
        weight = count / np.bincount(lead, count)[lead]
        middle = ((lead == lead[:, None]) * weight) @ sketch.mean
        weight, apart = weight / weight.sum(), sketch.mean - middle
        scatter, variance = (apart.T * weight) @ apart, weight @ sketch.variance
        drawn = min(1.5 * self.plan.columns / sketch.size, 0.6)
        mean = middle + np.sqrt(1 - drawn) * apart

        def shape(upright: float) -> Floats:
            leaning = scatter + upright * np.diag(variance)
            scale = np.sqrt(variance / np.diag(leaning))
            return np.asarray(leaning * np.outer(scale, scale) + drawn * scatter)

        def loss(upright: float) -> float:
            whitening = np.linalg.cholesky(np.linalg.inv(shape(upright)))
            at, bells = sketch.mean @ whitening, mean @ whitening
            votes = np.log(count) + at @ bells.T - (bells**2).sum(axis=1) / 2 - 1e9 * np.eye(len(at))
            right = (softmax(votes, axis=1) * (lead == lead[:, None])).sum(axis=1)
            return float(np.average(-np.log(right + 1e-3), weights=count))

        # Leaning further must gain clearly, since a few centres can line up by chance.
        upright = min(_UPRIGHT, key=lambda each: (loss(each) + 0.02) * each**-0.05)
        bells = Sketch(sketch.counts, mean, np.tile(shape(upright), (sketch.size, 1, 1)))
        return bells.space(self.plan.domain, self.plan.schema.classes)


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
