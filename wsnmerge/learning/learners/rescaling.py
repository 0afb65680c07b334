"""Readings in units that scikit-learn's trees can cut.

They round to float32, and take differences under 1e-7 for ties. So an attribute whose range is tiny, huge or
far from zero is moved and scaled first, by a power of two, which rounds nothing. Others stay as they are.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.rows import Schema
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.geometry.cut_tree import CutTree

LARGEST = 1e30
"""Wilder readings are held here, so that they, and sums of many of them, fit a float32."""
_NARROWEST, _WIDEST = 2.0**-4, 2.0**64
_FARTHEST = 2.0**10
"""In ranges from zero. There, a float32 still tells 8,000 values of the range apart."""


@dataclass(frozen=True, eq=False)
class Rescaling:
    schema: Schema
    span: Floats
    origin: Floats
    unit: Floats

    @staticmethod
    @lru_cache(maxsize=8)
    def of(schema: Schema) -> "Rescaling":
        domain = Domain.of(schema.ranges)
        origin = np.where(np.abs(domain.low) > _FARTHEST * domain.span, domain.low, 0)
        usual = (domain.span >= _NARROWEST) & (domain.span <= _WIDEST)
        unit = np.where(usual, 1, 2 ** np.floor(np.log2(domain.span)))
        return Rescaling(schema, domain.span, origin, unit)

    @property
    def needed(self) -> bool:
        """Whether a tree would otherwise tell fewer than about a thousand values of some range apart."""
        return bool((self.unit < 1e-4).any() or (np.abs(self.origin) > 1e4 * self.span).any())

    def scaled(self, numbers: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.maximum(np.minimum((numbers - self.origin) / self.unit, LARGEST), -LARGEST)

    def readings(self, x: Floats) -> Floats:
        """Readings as taken, to the float32 numbers that a tree sees."""
        return self.scaled(self.schema.numeric(x)).astype(np.float32)

    def restored(self, cuts: CutTree) -> CutTree:
        """A tree's cuts in the attributes' own units."""
        axis = np.maximum(cuts.axis, 0)
        return replace(cuts, threshold=self.origin[axis] + self.unit[axis] * cuts.threshold)
