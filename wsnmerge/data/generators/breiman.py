"""The waveform and LED tasks of Breiman, Friedman, Olshen and Stone (1984).

Neither depends on where a node stands. In their second concept, each class takes the name of the next.
"""

from typing import Literal

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.generators.base import Generator
from wsnmerge.rows import Attribute, Rows

# Triangles of height 6 over positions 1 to 21, and the two of them that each class mixes.
_WAVES = np.maximum(6.0 - np.abs(np.arange(1, 22) - np.array([[7], [15], [11]])), 0.0)
_MIXED = np.array([[0, 1], [0, 2], [1, 2]])

# Top, upper left, upper right, middle, lower left, lower right, bottom.
_DIGITS = "1110111 0010010 1011101 1011011 0111010 1101011 1101111 1010010 1111111 1111011"
_SEGMENTS = np.array([[lit == "1" for lit in digit] for digit in _DIGITS.split()])
_FAULT_CHANCE = 0.1


class Waveform(Generator, kind="waveform"):
    """Three classes, each a random mix of two of three triangular waves, with Gaussian noise."""

    classes = ("0", "1", "2")

    attributes: Literal[21, 40] = 21
    """With 40, the last 19 are pure noise."""

    def sensors(self) -> tuple[Attribute, ...]:
        peaks = np.pad(_WAVES.max(axis=0), (0, self.attributes - 21)).tolist()
        return tuple(Attribute(f"x{i}", -3.0, peak + 3.0, peak / 2) for i, peak in enumerate(peaks, 1))

    def draw(self, rng: np.random.Generator, conditions: Floats, changed: Bools) -> Rows:
        count = len(changed)
        labels = rng.integers(3, size=count)
        share = rng.random((count, 1))
        x = rng.standard_normal((count, self.attributes))
        x[:, :21] += share * _WAVES[_MIXED[labels, 0]] + (1 - share) * _WAVES[_MIXED[labels, 1]]
        return Rows(x, (labels + changed) % 3)


class Led(Generator, kind="led"):
    """A digit on a seven-segment display, each segment of which is wrong one time in ten."""

    classes = tuple("0123456789")

    attributes: Literal[7, 24] = 7
    """With 24, the last 17 are coin tosses."""

    def sensors(self) -> tuple[Attribute, ...]:
        return tuple(Attribute(f"x{i + 1}", values=("0", "1")) for i in range(self.attributes))

    def draw(self, rng: np.random.Generator, conditions: Floats, changed: Bools) -> Rows:
        labels = rng.integers(10, size=len(changed))
        draws = rng.random((len(changed), self.attributes))
        lit = draws < 0.5
        lit[:, :7] = _SEGMENTS[labels] ^ (draws[:, :7] < _FAULT_CHANCE)
        return Rows(lit.astype(np.float64), (labels + changed) % 10)
