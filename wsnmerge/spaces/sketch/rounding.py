"""A sketch as whole numbers, and back. Each element is rounded as finely as it matters."""

import math
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.domain import TAIL
from wsnmerge.spaces.sketch.gaussians import code_of, common_residuals, factor, level_of, mixing, size_of
from wsnmerge.spaces.sketch.sketch import Sketch

FINEST_STEP, COARSEST_STEP = -26, 5
"""The levels of a step, which is in spreads of the residual."""
GRAINS = ((np.arange(FINEST_STEP, COARSEST_STEP + 1) + 10) // 3).clip(1, 4)
"""For each step from the finest, the levels between two spreads that an element can have."""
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
    lead, readings = sketch.leads, sketch.counts.sum(axis=1)
    order = np.lexsort((-np.rint(_RANKS_A_DOUBLING * np.log2(readings)), lead))
    (counts, mean, covariance), importance = sketch.take(order), importance[order]
    lead, readings = lead[order], readings[order]
    codes = Rounded.blank(np.bincount(lead, minlength=counts.shape[1]), mean.shape[1])
    _, totals, drops, shares, reach, steps, levels, links, offsets = codes

    first, own, apart = lead.searchsorted(lead), (np.arange(len(lead)), lead), lead * 2 * LARGEST_DROP
    total = np.log2(np.maximum(np.bincount(lead, readings, len(totals)) / _LEAST_TOTAL, 1))
    totals[:] = np.minimum(np.rint(_TOTAL_STEPS * total), 2**TOTAL_BITS - 1)
    # Counts of one rank are in any order, but the drops of one lead must not fall.
    falls = np.minimum(np.rint(2 * np.log2(readings[first] / readings)), LARGEST_DROP)
    drops[:] = np.maximum.accumulate(falls + apart) - apart
    roots = np.sqrt(counts / counts[own][:, None])
    shares[:] = np.minimum((SHARE_CODES - 0.01) * roots + 0.25, SHARE_CODES - 1)
    shares[own] = 0

    # An error's cost is importance times its square, so the best step goes with 1 / √importance.
    finest = step - np.rint(2 * np.log2(importance[first] * (len(lead) / importance.sum())))
    steps[0] = max(step + 2 - round(2 * math.log2(len(lead))), FINEST_STEP)
    steps[1:] = np.minimum(np.maximum(finest, FINEST_STEP) + drops, COARSEST_STEP)
    mean, covariance = common_residuals(importance, mean - 0.5, covariance, steps[:1], levels[:1], links[:1])
    factor(covariance, steps[1:], GRAINS[steps[1:] - FINEST_STEP], levels[1:], links[1:])
    _round_means(mean, reach, steps, levels, links, offsets)
    return codes


def restored(codes: Rounded) -> Sketch:
    sizes, totals, drops, shares, reach, steps, levels, links, offsets = codes
    lead, part = np.arange(len(sizes)).repeat(sizes), np.exp2(drops / -2)
    readings = _LEAST_TOTAL * np.exp2(totals[lead] / _TOTAL_STEPS) * part / np.bincount(lead, part)[lead]
    counts = ((shares + 0.25) / SHARE_CODES) ** 2 * (shares > 0)
    counts[np.arange(len(lead)), lead] = 1

    units = steps[:, None] + levels
    units[0] = np.maximum(units[0], reach)
    places, mix = offsets * np.exp2(units / 4), mixing(steps, levels, links)
    mean, root = (places[0] + places[1:]) @ mix[0].T + 0.5, mix[0] @ (mix[1:] * np.exp2(levels[1:, None] / 4))
    covariance = root @ root.transpose(0, 2, 1)
    # Whatever the bytes were, the result stays a proper Gaussian within the tamed tails.
    excess = covariance.diagonal(axis1=1, axis2=2).max(axis=1, initial=TAIL**2) / TAIL**2
    covariance = covariance / excess[:, None, None] + 1e-9 * np.eye(len(reach))
    return Sketch(counts * (readings / counts.sum(axis=1))[:, None], mean.clip(-TAIL, 1 + TAIL), covariance)


@compiled
def _round_means(mean: Floats, reach: Ints, steps: Ints, levels: Ints, links: Ints, offsets: Ints) -> None:
    """Each entry of `mean` gives way to the error of its rounding."""
    count, size = mean.shape
    for i in range(size):
        centre, scatter = 0.0, 0.0
        for k in range(count):
            centre += mean[k, i] / count
        for k in range(count):
            scatter += (mean[k, i] - centre) * (mean[k, i] - centre) / count
        reach[i] = max(level_of(scatter, 2), levels[0, i] - 12)
        unit = size_of(max(reach[i], steps[0] + levels[0, i]))
        offsets[0, i] = code_of(centre / unit)
        for k in range(count):
            # Following the links from the errors made so far keeps the rounded mean on the element's ridge.
            wanted, level = mean[k, i] - offsets[0, i] * unit, steps[k + 1] + levels[k + 1, i]
            for j in range(i):
                if links[k + 1, i, j]:
                    wanted += links[k + 1, i, j] * size_of(level - levels[k + 1, j]) * mean[k, j]
            offsets[k + 1, i] = code_of(wanted / size_of(level))
            mean[k, i] = offsets[k + 1, i] * size_of(level) - wanted
