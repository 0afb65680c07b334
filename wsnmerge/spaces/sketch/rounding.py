"""A sketch as whole numbers, and back. Each element is rounded as finely as it matters."""

import math
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.spaces.core.coordinates import TAIL
from wsnmerge.spaces.sketch.gaussians import (
    code_of,
    factor,
    level_of,
    link_unit,
    relink,
    size_of,
    to_common_residuals,
)
from wsnmerge.spaces.sketch.sketch import Sketch

FINEST_STEP, COARSEST_STEP = -26, 5
"""The levels of a step, which is in spreads of the residual."""
TOTAL_BITS = 12
_TOTAL_STEPS, _LEAST_TOTAL = 128, 2.0**-4
"""Steps a doubling, so fine that one node's readings still show in a total of some hundred nodes'."""
LARGEST_DROP = 60
SHARE_CODES = 6
_RANKS_A_DOUBLING = 1024


class Rounded(NamedTuple):
    """What travels. Elements are sorted by lead, then by falling count, then by position. Row 0 of `steps`,
    `levels`, `links` and `offsets` is what they have in common, and row k + 1 is element k."""

    sizes: Ints
    """For each class, the elements that it leads."""
    totals: Ints
    """For each class, the code of those elements' readings."""
    drops: Ints
    """Half-doublings by which each element has fewer readings than the first of its lead."""
    shares: Ints
    """For each element, the code of each other class against its lead."""
    reach: Ints
    """For each residual, the level of the distance of the means from their centre."""
    steps: Ints
    levels: Ints
    links: Ints
    offsets: Ints

    @staticmethod
    def blank(sizes: Ints, attributes: int) -> "Rounded":
        count, classes = int(sizes.sum()), len(sizes)
        row = (count + 1, attributes)
        shapes = (classes, count, (count, classes), attributes, count + 1, row, (*row, attributes), row)
        return Rounded(sizes, *(np.zeros(shape, np.int64) for shape in shapes))


def rounded(sketch: Sketch, importance: Floats, step: int) -> Rounded:
    """The sketch with an element of average importance at `step`."""
    # Elements that were decoded with one drop have equal counts but for the last bit, which must not decide.
    lead, rank = sketch.leads, np.rint(_RANKS_A_DOUBLING * np.log2(sketch.counts.sum(axis=1)))
    order = np.lexsort((-rank, lead))
    result = Rounded.blank(np.bincount(lead, minlength=sketch.counts.shape[1]), sketch.mean.shape[1])
    _round_counts(sketch.counts[order], importance[order], step, *result[:4], result.steps)
    _round_shapes(importance[order], sketch.mean[order] - 0.5, sketch.covariance[order], *result[4:])
    return result


def restored(codes: Rounded) -> Sketch:
    mean, covariance = _restore_shapes(*codes[4:])
    return Sketch(_restore_counts(*codes[:4]), mean, covariance)


@compiled
def grain_of(step: int) -> int:
    """The levels between two spreads that an element at this step can have."""
    return min(max((step + 10) // 3, 1), 4)


@compiled
def centre_level(step: int, level: int, reach: int) -> int:
    """The level of the unit in which the centre of the means is coded."""
    return max(reach, step + level)


@compiled
def _round_counts(
    counts: Floats,
    importance: Floats,
    step: int,
    sizes: Ints,
    totals: Ints,
    drops: Ints,
    shares: Ints,
    steps: Ints,
) -> None:
    steps[0] = max(step + 2 - round(2 * math.log2(len(counts))), FINEST_STEP)
    first, average = 0, sum(importance) / len(counts)
    for lead in range(len(sizes)):
        if not sizes[lead]:
            continue
        # An error's cost is importance times its square, so the best step goes with 1 / √importance.
        finest = min(
            max(step - round(2 * math.log2(importance[first] / average)), FINEST_STEP), COARSEST_STEP
        )
        total = 0.0
        for k in range(first, first + sizes[lead]):
            total += sum(counts[k])
            drops[k] = min(round(2 * math.log2(sum(counts[first]) / sum(counts[k]))), LARGEST_DROP)
            if k > first:  # Counts of one rank are in any order.
                drops[k] = max(drops[k], drops[k - 1])
            steps[k + 1] = min(finest + drops[k], COARSEST_STEP)
            for label in range(len(sizes)):
                if label != lead:
                    shares[k, label] = int(
                        (SHARE_CODES - 0.01) * math.sqrt(counts[k, label] / counts[k, lead]) + 0.25
                    )
                    shares[k, label] = min(shares[k, label], SHARE_CODES - 1)
        totals[lead] = min(max(round(_TOTAL_STEPS * math.log2(total / _LEAST_TOTAL)), 0), 2**TOTAL_BITS - 1)
        first += sizes[lead]


@compiled
def _restore_counts(sizes: Ints, totals: Ints, drops: Ints, shares: Ints) -> Floats:
    counts, first = np.zeros((len(drops), len(sizes))), 0
    for lead in range(len(sizes)):
        parts = 0.0
        for k in range(first, first + sizes[lead]):
            parts += size_of(-2 * drops[k])
        for k in range(first, first + sizes[lead]):
            for label in range(len(sizes)):
                code = shares[k, label]
                counts[k, label] = 1.0 if label == lead else ((code + 0.25) / SHARE_CODES) ** 2 * (code > 0)
            readings = _LEAST_TOTAL * 2.0 ** (totals[lead] / _TOTAL_STEPS) * size_of(-2 * drops[k]) / parts
            scale = readings / sum(counts[k])
            for label in range(len(sizes)):
                counts[k, label] *= scale
        first += sizes[lead]
    return counts


@compiled
def _round_shapes(
    importance: Floats,
    mean: Floats,
    covariance: Floats,
    reach: Ints,
    steps: Ints,
    levels: Ints,
    links: Ints,
    offsets: Ints,
) -> None:
    count, size = mean.shape
    to_common_residuals(importance, mean, covariance, steps[0], levels[0], links[0])
    for i in range(size):
        centre, scatter = 0.0, 0.0
        for k in range(count):
            centre += mean[k, i] / count
        for k in range(count):
            scatter += (mean[k, i] - centre) ** 2 / count
        reach[i] = max(level_of(scatter, 2), levels[0, i] - 12)
        unit = size_of(centre_level(steps[0], levels[0, i], reach[i]))
        offsets[0, i] = code_of(centre / unit)
        for k in range(count):
            mean[k, i] -= offsets[0, i] * unit
    error = np.zeros(size)
    for k in range(count):
        step, own_levels, own_links = steps[k + 1], levels[k + 1], links[k + 1]
        factor(covariance[k], step, grain_of(step), own_levels, own_links)
        for i in range(size):
            # Following the links from the errors made so far keeps the rounded mean on the element's ridge.
            wanted, unit = mean[k, i], size_of(step + own_levels[i])
            for j in range(i):
                if own_links[i, j]:
                    wanted += own_links[i, j] * link_unit(step, own_levels, i, j) * error[j]
            offsets[k + 1, i] = code_of(wanted / unit)
            error[i] = offsets[k + 1, i] * unit - wanted


@compiled
def _restore_shapes(
    reach: Ints, steps: Ints, levels: Ints, links: Ints, offsets: Ints
) -> tuple[Floats, Floats]:
    count, size = len(steps) - 1, len(reach)
    mean, covariance = np.zeros((count, size)), np.zeros((count, size, size))
    for k in range(count):
        for i in range(size):
            covariance[k, i, i] = size_of(2 * levels[k + 1, i])
        relink(mean[k], covariance[k], steps[k + 1], levels[k + 1], links[k + 1], 1)
        for i in range(size):
            centre = offsets[0, i] * size_of(centre_level(steps[0], levels[0, i], reach[i]))
            mean[k, i] = centre + offsets[k + 1, i] * size_of(steps[k + 1] + levels[k + 1, i])
        relink(mean[k], covariance[k], steps[0], levels[0], links[0], 1)
        # Whatever the bytes were, the result stays a proper Gaussian within the tamed tails.
        excess = 1.0
        for i in range(size):
            excess = max(excess, covariance[k, i, i] / TAIL**2)
        for i in range(size):
            mean[k, i] = min(max(mean[k, i] + 0.5, -TAIL), 1 + TAIL)
            for j in range(i + 1):
                covariance[k, i, j] = covariance[k, j, i] = covariance[k, i, j] / excess + (i == j) * 1e-9
    return mean, covariance
