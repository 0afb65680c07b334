"""Up to three columns: each class's count in each cell of a shared grid. Merging is addition."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.learning.learners.tree import ExtraTrees
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import Space
from wsnmerge.strategies.cells.bits import Reader, require, written
from wsnmerge.strategies.cells.plan import Plan, Tally, lg, lg_sum, power, shifts

CELLS = 512
_HEAVIEST = 116
"""The weight of the most units that a table holds, about 23,000. Beyond that, the unit doubles."""
_LARGEST_SHIFT = 30


class Counts(NamedTuple):
    shift: int
    """A unit is 2 to this power of readings."""
    units: Ints
    """At 512 × class + cell."""


def _scaled(units: Ints, factor: int, start: int = 2048) -> Ints:
    """Times factor / 4096. Remainders are carried from cell to cell, so that the total is kept."""
    return np.asarray(np.diff(start + factor * units.cumsum() >> 12, prepend=0))


class Grid:
    """A node holds `Counts`, in whole numbers. The sink holds a sketch."""

    operations: ClassVar = {
        "round": 340,
        "reading": 1,
        "used": 3,
        "own": 9,
        "read": 26,
        "sent": 7,
        "scaled": 9,
    }
    """For one turn of each loop, as benchmarks/cells.py fits them to the library on emulators."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # So many cells take the most bits where they are evenly spaced, and share the units evenly.
        found = np.arange(1, min(places := plan.classes * CELLS, 32767) + 1)
        self.longest = 8 + int((found * (1 + np.log2(32768 * places / found**2))).max() / 4)
        self.state_bytes = plan.classes * (2 * CELLS + 34) + 8
        self._places = plan.columns * np.arange(plan.bits) + np.arange(plan.columns)[::-1, None]
        """For each bit of each coordinate, its place in a cell's number, which is in Z order."""

    def summarise(self, x: Ints, y: Ints, tally: Tally) -> Counts:
        plan, thinning = self.plan, (len(y) >> 10).bit_length()
        top = x[:, :, None] >> 8 - plan.bits + np.arange(plan.bits) & 1
        cell = (top << self._places).sum(axis=(1, 2))
        used = [cell[y == label][:: 1 << thinning] for label in range(plan.classes)]
        count = sum(map(len, used))
        shift = (count // (2 * plan.units)).bit_length()
        unit, table = 1 << shift, []
        for cells in used:
            counts = np.bincount(cells, minlength=CELLS)
            if 2 * counts[counts < unit >> 1].sum() > len(cells):
                # Rounding would lose this thinly spread class. It keeps a unit or more, from cells by lot.
                lot = (40503 * int(np.flatnonzero(counts).sum()) & 0xFFFF) * min(len(cells), unit) >> 16
                table.append(np.diff(unit - 1 - lot + counts.cumsum() >> shift, prepend=0))
            else:
                table.append(counts + (unit >> 1) >> shift)
            tally["own"] += int(np.count_nonzero(counts))
        tally.update(reading=len(y), used=count * plan.columns)
        return Counts(shift + thinning, np.concatenate(table))

    def merge(self, held: Counts, new: Counts, share: int, tally: Tally) -> Counts:
        """The newcomer gets `share` of 256 of the weight. With 0, each keeps its own."""
        if not held.units.any():
            return new
        weights = [lg(int(part.units.sum())) + 8 * part.shift for part in (held, new)]
        moves = shifts(weights[0], weights[1], share)
        # The finer unit loses nothing, so that the sum is the same on any tree.
        shift = max(min(held.shift, new.shift), lg_sum(*weights) - _HEAVIEST + 7 >> 3)
        units = np.zeros_like(held.units)
        for part, move in zip((held, new), moves, strict=True):
            factor = power(96 + move + 8 * (part.shift - shift))
            units += _scaled(part.units, factor)
            tally["scaled"] += int(np.count_nonzero(part.units)) if factor != 4096 else 0
        return Counts(min(shift, _LARGEST_SHIFT), units)

    def scaled(self, held: Counts, move: int) -> Counts:
        """With `move` added to every weight, but never empty."""
        finer = min(-move >> 3, held.shift)
        return Counts(held.shift - finer, _scaled(held.units, max(power(96 + move + 8 * finer), 1), 4095))

    def encode(self, held: Counts, tally: Tally) -> bytes:
        found = np.flatnonzero(held.units)
        gaps = np.diff(found, prepend=-1, append=len(held.units)) - 1
        numbers = [held.shift, *np.column_stack([gaps[:-1], held.units[found] - 1]).ravel(), gaps[-1]]
        tally.update(round=self.plan.classes, sent=len(found))
        return written(((int(number), 0) for number in numbers), self.plan.mark)

    def decode(self, message: bytes, tally: Tally) -> Counts:
        reader, units = Reader(message, self.plan.mark), np.zeros(self.plan.classes * CELLS, np.int64)
        shift, at = reader.number(0, _LARGEST_SHIFT), reader.number(0, len(units))
        while at < len(units):
            units[at] = reader.number() + 1
            at += 1 + reader.number(0, len(units) - at - 1)
        reader.end()
        require(0 < units.sum() <= 32767)
        tally["read"] += int(np.count_nonzero(units))
        return Counts(shift, units)

    def sketch(self, held: Counts) -> Sketch:
        counts, cells = held.units.reshape(-1, CELLS).T * 2.0**held.shift, 1 << self.plan.bits
        found = np.flatnonzero(counts.any(axis=1))
        at = (found[:, None, None] >> self._places & 1) @ (1 << np.arange(self.plan.bits))
        even = np.eye(self.plan.columns) / cells**2 / 12
        return Sketch(counts[found], (at + 0.5) / cells, np.tile(even, (len(found), 1, 1)))

    def join(self, parts: Sequence[Sketch], shares: Sequence[float] | None) -> Sketch:
        whole = Sketch.join(parts, shares)
        mean, first, cell = np.unique(whole.mean, axis=0, return_index=True, return_inverse=True)
        counts = np.zeros((len(mean), self.plan.classes))
        np.add.at(counts, cell.ravel(), whole.counts)
        return Sketch(counts, mean, whole.covariance[first])

    def space(self, sketch: Sketch, seed: int) -> Space:
        domain, (cell, label) = self.plan.domain, np.nonzero(sketch.counts)
        columns = tuple(Attribute(name, *ends) for name, ends in self.plan.schema.ranges.items())
        rows, weights = Rows(domain.low + domain.span * sketch.mean[cell], label), sketch.counts[cell, label]
        schema = Schema(columns, self.plan.schema.classes)
        return ExtraTrees(leaf_rows=1).fit_weighted(rows, weights, schema, seed).space()
