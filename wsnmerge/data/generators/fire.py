"""A made-up fire watch. It is a test task, and no model of real fires."""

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
