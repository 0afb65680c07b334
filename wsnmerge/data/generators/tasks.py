"""Test tasks without times: a made-up fire watch, and two of Breiman, Friedman, Olshen and Stone (1984).

Those two do not depend on where a node stands. In their second concept, each class takes the next one's name.
"""

from typing import Literal

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.generators.base import Generator
from wsnmerge.rows import Attribute, Rows

_SENSORS = (
    Attribute("temperature", -10.0, 60.0, 25.0, unit="°C"),
    Attribute("temperature_rate", -4.0, 6.0, 1.0, unit="°C/min"),
    Attribute("humidity", 0.0, 100.0, 50.0, unit="%"),
    Attribute("wind", 0.0, 20.0, 10.0, unit="m/s"),
)
# Readings are drawn in shares of each range, one row a sensor, which keeps numpy's loops long.
_LOW = np.array([[sensor.low] for sensor in _SENSORS])
_WIDTH = np.array([[sensor.high - sensor.low] for sensor in _SENSORS])
_SPREAD = np.array([[0.08], [0.12], [0.09], [0.11], [0.02]])
# Triangles of height 6 over positions 1 to 21, and the two of them that each class mixes.
_WAVES = np.maximum(6.0 - np.abs(np.arange(1, 22) - np.array([[7], [15], [11]])), 0.0)
_MIXED = np.array([[0, 1], [0, 2], [1, 2]])

# Top, upper left, upper right, middle, lower left, lower right, bottom.
_DIGITS = "1110111 0010010 1011101 1011011 0111010 1101011 1101111 1010010 1111111 1111011"
_SEGMENTS = np.array([[lit == "1" for lit in digit] for digit in _DIGITS.split()])
_FAULT_CHANCE = 0.1


class Fire(Generator, kind="fire"):
    """Temperature, its rate of change, humidity and wind, which vary over the field: safe, alert or fire."""

    classes = ("safe", "alert", "fire")

    def sensors(self) -> tuple[Attribute, ...]:
        return _SENSORS

    def conditions(self, places: Floats) -> Floats:
        east, north = places.T
        heat = 0.25 + 0.5 * east
        rise = 0.45 + 0.15 * np.sin(2 * np.pi * (east - north))
        damp = 0.75 - 0.5 * north
        wind = 0.45 + 0.2 * np.cos(2 * np.pi * (east + north))
        return np.column_stack([heat, rise, damp, wind])

    def draw(self, rng: np.random.Generator, conditions: Floats, changed: Bools) -> Rows:
        drawn = rng.standard_normal((5, len(changed))) * _SPREAD
        shares, noise = drawn[:4], drawn[4]
        shares += conditions.T
        np.minimum(np.maximum(shares, 0.0, out=shares), 1.0, out=shares)
        heat, rise, damp, wind = shares
        if changed.any():
            damp, wind = np.where(changed, 1 - shares[2:], shares[2:])
        blaze = heat * (1 - damp) * (0.5 + wind)
        smoulder = 3 * (rise - 0.3) * damp * (1 - wind)
        danger = np.maximum(blaze, smoulder) + noise
        labels = (danger > 0.22).astype(np.int64) + (danger > 0.4)
        return Rows(np.ascontiguousarray((shares * _WIDTH + _LOW).T), labels)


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
