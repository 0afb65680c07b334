"""Choosing what of a sketch to send: which attributes, how many elements, and how finely."""

from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Bools, Ints
from wsnmerge.spaces.sketch.pooling import Pooling
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.wire.sketch_code import write

STEP = -7
"""The level of the rounding step: 0.3 of a spread."""
COARSEST_STEP = 0
NEGLIGIBLE_LOSS = 1.5
"""Nats an attribute: two elements closer than this differ by chance alone, and are pooled to save bytes."""
_BYTES_AN_ATTRIBUTE, _USUAL_ATTRIBUTES = 10, 16
"""Beyond the usual number, a message describes one attribute for so many bytes, and leaves out the others."""


class Encoded(NamedTuple):
    payload: bytes
    operations: float


def smallest_budget(attributes: int, classes: int) -> int:
    """Enough for one element a class with no attribute described, whatever the readings."""
    return 8 + 4 * classes + attributes // 8


def most_attributes(budget: int) -> int:
    return max(_USUAL_ATTRIBUTES, budget // _BYTES_AN_ATTRIBUTE)


def totals_of(sketch: Sketch) -> Sketch:
    """With no attribute left to tell elements apart, the total of each class says it all."""
    totals = sketch.counts.sum(axis=0)
    counts = np.diag(totals)[totals > 0]
    return Sketch(counts, np.zeros((len(counts), 0)), np.zeros((len(counts), 0, 0)))


def encode(sketch: Sketch) -> Encoded:
    """Every element and attribute."""
    room = 64 + 8 * (sketch.counts.size + 2 * sketch.covariance.size + 4 * sketch.mean.size)
    length, payload = write(sketch, STEP, np.ones(sketch.mean.shape[1], bool), room)
    return Encoded(payload, _operations(sketch, length))


def encode_within(sketch: Sketch, budget: int, offered: Bools | None = None) -> Encoded:
    """As many elements as fit, over the attributes `offered`, by default all. When one a class is too many,
    they get coarser, then lose attributes."""
    attributes, operations = sketch.mean.shape[1], 0.0
    offered = np.ones(attributes, bool) if offered is None else offered
    kept = min(int(offered.sum()), most_attributes(budget))
    while kept:
        sent = offered.copy()
        if kept < offered.sum():
            sent[offered] = ranks(sketch.only(offered)) < kept
        payload, more = _largest_fit(sketch.only(sent), sent, budget)
        operations += more
        if payload:
            return Encoded(payload, operations)
        kept = 3 * kept // 4
    length, payload = write(totals_of(sketch), COARSEST_STEP, np.zeros(attributes, bool), budget)
    if length > budget:
        raise ValueError(f"A budget of {budget} B is below the smallest that works.")
    return Encoded(payload, operations)


def _largest_fit(sketch: Sketch, sent: Bools, budget: int) -> Encoded:
    """The payload is empty if even the coarsest message is too long."""
    pooling = Pooling(sketch)
    operations = pooling.operations

    def attempt(size: int, step: int) -> tuple[int, bytes]:
        nonlocal operations
        chosen = pooling.down_to(size)
        length, payload = write(chosen, step, sent, budget)
        operations += _operations(chosen, length)
        return length, payload

    # Lengths grow about evenly with the elements, so interpolation finds the most that fit in a few tries.
    size = pooling.size_above(NEGLIGIBLE_LOSS * sketch.mean.shape[1])
    fits, fitting_length, best = pooling.fewest - 1, 0, b""
    too_many, excess_length = size + 1, 0
    while too_many - fits > 1:
        length, payload = attempt(size, STEP)
        if length <= budget:
            fits, fitting_length, best = size, length, payload
        else:
            too_many, excess_length = size, length
        if fitting_length > 0.97 * budget or not excess_length:
            break
        start = fits if best else 0
        guess = start + (too_many - start) * (budget - fitting_length) // (excess_length - fitting_length)
        size = min(max(guess, fits + 1), too_many - 1)
    step = STEP
    while not best and step < COARSEST_STEP:
        step += 1
        length, payload = attempt(pooling.fewest, step)
        best = payload if length <= budget else b""
    return Encoded(best, operations)


def _operations(sketch: Sketch, length: int) -> float:
    return 12 * sketch.covariance.size + 80 * length


def ranks(sketch: Sketch) -> Ints:
    """0 for the attribute whose likelihood gains most from knowing the class, 1 for the next, and so on."""
    count, mean, variance = sketch.class_moments()
    share = count / count.sum()
    overall = share @ (variance + (mean - share @ mean) ** 2)
    gain = np.log(overall) - share @ np.log(np.maximum(variance, 1e-12))
    return np.argsort(np.argsort(-gain.round(9), kind="stable"))
