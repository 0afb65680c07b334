"""What all nodes share: their sizes, and the tables that stand in for logarithms and division.

A weight is `lg` of a number: 8 log₂, rounded.
"""

from collections import Counter
from typing import TypeAlias

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.errors import InputError
from wsnmerge.rows import Schema
from wsnmerge.spaces.wire.fields import mark_of

Tally: TypeAlias = Counter[str]
"""How often each loop of the C library ran."""
MOST_COLUMNS, MOST_CLASSES = 128, 100

_I = np.arange(256)
LG = np.rint(8 * np.log2(_I.clip(1))).astype(np.int64)
ADD = np.rint(8 * np.log2(1 + 2 ** (-_I[:40] / 8))).astype(np.int64)
"""What a sum's weight has over its greater part's, by the gap between the parts."""
SHARE = np.rint(256 / (1 + 2 ** (_I[:73] / 8))).astype(np.int64)
"""The lesser part's share of 256, likewise."""
FALL = np.rint(256 * 2 ** (-_I[:128] / 16)).astype(np.int64)
"""The root of a share, of 256, by how far its weight lies below the whole's."""
INVERSE = 65535 // _I.clip(1)


@compiled
def lg(x: int) -> int:
    up = 0
    while x > 255:
        x, up = x >> 1, up + 8
    return up + int(LG[x])


@compiled
def lg_sum(a: int, b: int) -> int:
    return max(a, b) + int(ADD[min(abs(a - b), 39)])


@compiled
def part_of(a: int, b: int) -> int:
    """b's share of a + b, of 256."""
    lesser = int(SHARE[min(abs(a - b), 72)])
    return lesser if a >= b else 256 - lesser


def power(weight: int) -> int:
    """The number with this weight."""
    return 0 if weight < 0 else ((int(FALL[16 - 2 * (weight & 7)]) << (weight >> 3)) + 64) >> 7


def shifts(held: int, new: int, share: int) -> tuple[int, int]:
    """What to add to two weights, so that the new one has `share` of 256 of their sum; 0 changes neither."""
    both = lg_sum(held, new) - 64
    return (both + lg(256 - share) - held, both + lg(share) - new) if share else (0, 0)


class Plan:
    def __init__(self, schema: Schema, size: float) -> None:
        self.schema, self.domain = schema, schema.domain
        self.columns, self.classes = len(schema.ranges), len(schema.classes)
        if self.columns > MOST_COLUMNS or self.classes > MOST_CLASSES:
            raise InputError(
                f"`cells` takes {MOST_COLUMNS} attributes, counting each nominal value, and {MOST_CLASSES} "
                f"classes. Here are {self.columns} and {self.classes}. Write `kind: packed`."
            )
        self.lg_size = int(np.rint(8 * np.log2(size)))
        self.mark = (mark_of(self.domain, schema.classes)[1] + self.lg_size) & 255
        """Where a message's checksum starts, so that a node with another schema or size refuses it."""
        self.bits = {1: 6, 2: 4, 3: 3}.get(self.columns, 4 if size < 4 else 5)
        """Of a coordinate on the wire."""
        self.units = round(36 * size)
        """A node's own counts come to between this many units and twice as many."""
        self.aim = min(max(int(size * min(600 / self.columns, 80)), 16), 200)
        """About the most readings from which a node makes its centres."""
        self.rows = min(self.aim + 10 * self.classes, 250)
        """The room for those, and for each class's first few."""
        self.boxes = max(self.allowed(self.classes, 1), self.classes)
        """The most centres of a node's own."""
        self.most = max(self.allowed(self.classes, 128), self.classes)
        """The centres of any message."""
        self.room = min(3 * self.most, 250)
        """The centres that a node can hold."""

    def allowed(self, classes: int, nodes: int) -> int:
        """The centres of a message: size × (classes seen + 32 / d) × nodes^(3/8)."""
        eighths = 256 // self.columns + 8 * classes
        return min(power(lg(eighths) - 24 + self.lg_size + (3 * lg(min(nodes, 128)) >> 3)), MOST_CLASSES)

    def steps(self, x: Floats) -> Ints:
        """Readings as a byte a column: 0 to 255 over the range, and its ends for what lies beyond."""
        return np.asarray((256 * self.domain.tamed(self.schema.numeric(x))).clip(0, 255), np.int64)
