"""Histograms of a rule's left side: decision spaces in one attribute, on a grid that has no ends."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wsnmerge.spaces.wire.fields import Reader, folded, unfolded, write_count

FAR = 2**20
"""The bin of what no threshold would catch. Its negative is that of what all would."""
_PARTS = 8
"""A count travels in eighths, since a scheme may have scaled it."""


@dataclass
class Histogram:
    """Lower bins are more alarming."""

    counts: Mapping[int, float] = field(default_factory=dict)
    basis: int = 0
    """What it was counted over: events, or readings. Not all need be in a bin."""

    def encode(self) -> bytes:
        fields, last = [self.basis, len(self.counts)], 0
        for place, count in sorted(self.counts.items()):
            fields += [folded(place - last), round(count * _PARTS)]
            last = place
        return b"".join(map(write_count, fields))

    @staticmethod
    def decode(reader: Reader) -> "Histogram":
        basis, counts, place = reader.count(), {}, 0
        for _ in range(reader.count()):
            place += unfolded(reader.count())
            counts[place] = reader.count() / _PARTS
        return Histogram(counts, basis)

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
    basis, counts = sum(each.basis for each in operands), defaultdict[int, float](float)
    for index, each in enumerate(operands):
        scale = 1 if shares is None else shares[index] / math.fsum(shares) * basis / each.basis
        for place, count in each.counts.items():
            counts[place] += count * scale
    return Histogram(counts, basis)
