"""Gaussians as independent residuals and the links between them.

Attribute i is its own residual plus `links[i, j]` times the residual of each earlier attribute j. Few links
matter, so this form is short where a covariance matrix is long. Sizes are coded as *levels*: quarters of a
doubling. The loops here are compiled, and written out because array methods compile slowly.
"""

import math

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled

LOWEST_LEVEL, HIGHEST_LEVEL = -48, 12
"""The bounds of a spread: 1/4096 of the range, and 8 ranges."""
LARGEST_CODE = 2**24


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
    return round(min(max(value, -LARGEST_CODE), LARGEST_CODE))


@compiled
def link_unit(step: int, levels: Ints, i: int, j: int) -> float:
    return size_of(step + levels[i] - levels[j])


@compiled
def factor(covariance: Floats, step: int, grain: int, levels: Ints, links: Ints) -> None:
    """Fill in the levels of the residuals and the codes of the links. `covariance` is used up.

    A link that explains less than one `step` of the residual is left out. Each link is fitted to what the
    rounded ones before it have left, so that rounding errors do not pile up.
    """
    size = len(covariance)
    left = np.zeros(size)
    for i in range(size):
        # Link codes depend on the residual's level, and that on them: start with exact links, and repeat.
        for attempt in range(4):
            for k in range(size):
                left[k] = covariance[i, k]
            variance, least = left[i], size_of(step + levels[i]) if attempt else 0.0
            for j in range(i):
                link, links[i, j] = left[j] / covariance[j, j], 0
                if link * left[j] <= max(least**2, 0.002 * variance):
                    continue
                if attempt:
                    links[i, j] = code_of(link / link_unit(step, levels, i, j))
                    link = links[i, j] * link_unit(step, levels, i, j)
                variance += link * (link * covariance[j, j] - 2 * left[j])
                for k in range(size):
                    left[k] -= link * covariance[j, k]
            level = level_of(variance, grain)
            if attempt == 3 or (attempt and level == levels[i]):
                break
            levels[i] = level
        for k in range(size):
            covariance[i, k] = covariance[k, i] = left[k]
        covariance[i, i] = max(variance, 1e-12)


@compiled
def relink(mean: Floats, covariance: Floats, step: int, levels: Ints, links: Ints, sign: int) -> None:
    """Turn a Gaussian over residuals into one over attributes (`sign` 1), or back (-1), in place."""
    size = len(mean)
    for turn in range(size):
        i = size - 1 - turn if sign > 0 else turn
        for j in range(i):
            if links[i, j]:
                link = sign * links[i, j] * link_unit(step, levels, i, j)
                mean[i] += link * mean[j]
                for k in range(size):
                    covariance[i, k] += link * covariance[j, k]
                for k in range(size):
                    covariance[k, i] += link * covariance[k, j]


@compiled
def to_common_residuals(
    importance: Floats, mean: Floats, covariance: Floats, step: int, levels: Ints, links: Ints
) -> None:
    """Factor the typical covariance of some Gaussians, and take its links out of each, in place."""
    count, size = mean.shape
    usual, typical, total = np.zeros(size), np.zeros((size, size)), sum(importance)
    for k in range(count):
        for i in range(size):
            usual[i] += importance[k] / total * covariance[k, i, i]
    for k in range(count):
        # A broad Gaussian counts for less, or its shape would hide those of all the narrow ones.
        breadth = 1e-12
        for i in range(size):
            breadth += covariance[k, i, i] / usual[i] / size
        weight = importance[k] / total / math.sqrt(breadth)
        for i in range(size):
            for j in range(size):
                typical[i, j] += weight * covariance[k, i, j]
    factor(typical, step, 2, levels, links)
    for k in range(count):
        relink(mean[k], covariance[k], step, levels, links, -1)
