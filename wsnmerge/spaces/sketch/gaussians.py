"""Gaussians as independent residuals and the links between them.

Attribute i is its own residual plus `links[i, j]` times the residual of each earlier attribute j. Few links
matter, so this form is short where a covariance matrix is long. Sizes are coded as *levels*: quarters of a
doubling.
"""

import math

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled

LOWEST_LEVEL, HIGHEST_LEVEL = -48, 12
"""The bounds of a spread: 1/4096 of the range, and 8 ranges."""
LARGEST_CODE = 2**24
_COMMON_GRAIN = np.array([2])


@compiled
def size_of(level: int) -> float:
    return float(2.0 ** (level / 4))


@compiled
def level_of(variance: float, grain: int) -> int:
    """The multiple of `grain` nearest to the level of a spread."""
    level = 2 * math.log2(max(variance, 1e-30))
    return grain * round(min(max(level, LOWEST_LEVEL), HIGHEST_LEVEL) / grain)


@compiled
def code_of(value: float) -> int:
    """Halves go toward 0. A decoded value often gives one, whose last bit must not decide."""
    return round(min(max(value - math.copysign(1e-9, value), -LARGEST_CODE), LARGEST_CODE))


@compiled
def factor(covariances: Floats, steps: Ints, grains: Ints, all_levels: Ints, all_links: Ints) -> None:
    """Fill in each Gaussian's levels of the residuals and codes of the links. `covariances` is used up.

    A link that explains less than one step of the residual is left out. Each link is fitted to what the
    rounded ones before it have left, so that rounding errors do not pile up.
    """
    for which in range(len(steps)):
        covariance, levels, links, step = (
            covariances[which],
            all_levels[which],
            all_links[which],
            steps[which],
        )
        for i in range(len(levels)):
            # Row i holds what is left to explain, while column i keeps the start.
            whole = variance = covariance[i, i]
            # Link codes depend on the residual's level, and that on them: start with exact links, and repeat.
            for attempt in range(4):
                for k in range(len(levels)):
                    covariance[i, k] = covariance[k, i]
                variance, least = whole, size_of(step + levels[i]) if attempt else 0.0
                for j in range(i):
                    left = covariance[i, j]
                    link, links[i, j] = left / covariance[j, j], 0
                    if link * left <= max(least * least, 0.002 * variance):
                        continue
                    if attempt:
                        unit = size_of(step + levels[i] - levels[j])
                        links[i, j] = code_of(link / unit)
                        link = links[i, j] * unit
                    variance += link * (link * covariance[j, j] - 2 * left)
                    for k in range(len(levels)):
                        covariance[i, k] -= link * covariance[j, k]
                level = level_of(variance, grains[which])
                if attempt == 3 or (attempt and level == levels[i]):
                    break
                levels[i] = level
            for k in range(len(levels)):
                covariance[k, i] = covariance[i, k]
            covariance[i, i] = max(variance, 1e-12)


def mixing(steps: Ints, levels: Ints, links: Ints) -> Floats:
    """For each Gaussian, the matrix that turns its residuals into attributes."""
    units = np.exp2((steps[:, None, None] + levels[:, :, None] - levels[:, None]) / 4)
    return np.asarray(links * units + np.eye(levels.shape[1]))


def common_residuals(
    importance: Floats, mean: Floats, covariance: Floats, steps: Ints, levels: Ints, links: Ints
) -> tuple[Floats, Floats]:
    """Some Gaussians without the links of their typical covariance, whose codes fill one row of the rest."""
    share, variance = importance / importance.sum(), covariance.diagonal(axis1=1, axis2=2)
    # A broad Gaussian counts for less, or its shape would hide those of all the narrow ones.
    breadth = 1e-12 + variance @ (1 / (share @ variance)) / max(mean.shape[1], 1)
    factor(
        np.einsum("k,kij->ij", share / np.sqrt(breadth), covariance)[None],
        steps,
        _COMMON_GRAIN,
        levels,
        links,
    )
    back = np.linalg.inv(mixing(steps, levels, links)[0])
    return mean @ back.T, back @ covariance @ back.T
