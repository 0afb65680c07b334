"""Numbers that a sensor writes in place of a reading."""

from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Bools, Floats

_USUAL = (-99, -99.9, -99.99, -127, -200, -999, -999.9, -999.99, -6999, -7999, -9999, -9999.9, -32768, -99999)
_USUAL_HIGH = (999, 999.9, 6999, 7999, 9999, 9999.9, 32767, 65535, 99999)
_ALSO_READINGS = (85, 255, -327.68, 327.67, 655.35, 3276.7, -3276.8, 6553.5)
"""A DS18B20 that has just been powered says 85; the others are full registers."""
_NEAR = 0.02


@dataclass(frozen=True)
class Code:
    value: float
    rows: int
    usual: bool
    """Many devices use it, or one just beside it, for "no reading"."""


def find_codes(values: Floats) -> list[Code]:
    """Values that lie far from all readings, and either recur or are well-known codes."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 3:
        return []
    low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75])
    varied = len(distinct) >= 10
    usual = np.isin(distinct, _USUAL + _USUAL_HIGH) | (
        np.isin(distinct, _ALSO_READINGS) & (counts > 1) & varied
    )
    recurring = (counts >= 3) & (np.abs(distinct - middle) > 4 * (high - low)) & varied
    suspects = usual | recurring
    if recurring.sum() > 6:  # A second cluster of readings, such as those of a sunny day.
        suspects = usual
    found: dict[float, Code] = {}
    for index in np.flatnonzero(suspects):
        value = distinct[index]
        reach = 0.4 * abs(value) if usual[index] else abs(value - middle) / 2
        near: Bools = np.abs(distinct - value) <= _NEAR * abs(value)
        # What lies as far out, or nearly so. A few strays there do not hide a code.
        company = (np.sign(value - middle) * (distinct - value) > -reach) & ~suspects
        if (
            4 * counts[company].sum() <= counts[index]
            and (~company & ~suspects).sum() >= 2
            and near.sum() <= 4
        ):
            for other in np.flatnonzero(near):
                known = bool(usual[near].any())
                found[distinct[other]] = Code(float(distinct[other]), int(counts[other]), known)
    return sorted(found.values(), key=lambda code: -code.rows)
