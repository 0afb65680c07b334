"""Histograms of a rule's left side: decision spaces in one attribute, on a grid that has no ends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.spaces.wire.fields import Reader, folded, unfolded, write_count

FAR = 2**20
"""The bin of what no threshold would catch. Its negative is that of what all would."""
_PARTS = 8
"""A count travels in eighths, since a scheme may have scaled it."""


@dataclass
class Histogram:
    """Lower bins are more alarming."""

    counts: dict[int, float] = field(default_factory=dict)
    basis: int = 0
    """What it was counted over: events, or readings. Not all need be in a bin."""

    @staticmethod
    def of(bins: Ints, basis: int) -> "Histogram":
        places, counts = np.unique(bins, return_counts=True)
        return Histogram(dict(zip(places.tolist(), counts.tolist(), strict=True)), basis)

    def encode(self) -> bytes:
        fields, last = [self.basis, len(self.counts)], 0
        for place, count in sorted(self.counts.items()):
            fields += [folded(place - last), round(count * _PARTS)]
            last = place
        return b"".join(map(write_count, fields))

    @staticmethod
    def decode(reader: Reader) -> "Histogram":
        found, place = Histogram(basis=reader.count()), 0
        for _ in range(reader.count()):
            place += unfolded(reader.count())
            found.counts[place] = reader.count() / _PARTS
        return found

    def reaching(self, count: float) -> int:
        """The first bin up to which it holds so many, or `FAR`."""
        for place in sorted(self.counts):
            if (count := count - self.counts[place]) < 1e-9:
                return place
        return FAR

    def up_to(self, last: int) -> float:
        return sum(count for place, count in self.counts.items() if place <= last)

    @property
    def memory(self) -> int:
        """Two bytes for each bin's place, and two for its count."""
        return 4 * len(self.counts)


def merge(operands: Sequence[Histogram], shares: Sequence[float] | None) -> Histogram:
    """A `MergeFunction`. Shares divide the operands' whole basis anew, which still tells the evidence."""
    merged = Histogram(basis=sum(each.basis for each in operands))
    for index, each in enumerate(operands):
        scale = 1 if shares is None else shares[index] / math.fsum(shares) * merged.basis / each.basis
        for place, count in each.counts.items():
            merged.counts[place] = merged.counts.get(place, 0) + count * scale
    return merged
