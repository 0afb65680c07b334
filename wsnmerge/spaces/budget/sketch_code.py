"""The bytes of a sketch, and fitting one to a budget. docs/wire.md gives the format."""

from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.errors import DecodeError
from wsnmerge.spaces.budget import coder as coding
from wsnmerge.spaces.budget.coder import flag, natural, plain, signed
from wsnmerge.spaces.budget.gaussians import HIGHEST_LEVEL, LOWEST_LEVEL
from wsnmerge.spaces.budget.pooling import Pooling, importance
from wsnmerge.spaces.budget.rounding import (
    COARSEST_STEP,
    FINEST_STEP,
    LARGEST_DROP,
    SHARE_CODES,
    TOTAL_BITS,
    Rounded,
    centre_level,
    grain_of,
    restored,
    rounded,
)
from wsnmerge.spaces.budget.sketch import Sketch

TAG = 0b0100
"""The first four bits of the message: wire version 1, a sketch."""
USUAL_STEP = -5
_USUAL_BUDGET = 232
_NEGLIGIBLE_LOSS = 1.5
"""Nats an attribute: two elements closer than this differ by chance alone, and are pooled to save bytes."""
_ELEMENTS_A_BYTE = 2

# Contexts of the adaptive coder; the last four each start a range.
_SENT, _SIZE, _COMMON_LEVEL, _REACH, _CENTRE, _DROP, _SHARE, _LINKED = range(8)
_LEVEL, _OFFSET, _COMMON_LINK, _LINK = 8, 12, 16, 32


class Encoded(NamedTuple):
    payload: bytes
    operations: float


def smallest_budget(attributes: int, classes: int) -> int:
    """Enough for one element a class with no attribute described, whatever the readings."""
    return 8 + 4 * classes + attributes // 8


def encode(sketch: Sketch) -> Encoded:
    """Every element."""
    room = 64 + 8 * (sketch.counts.size + 2 * sketch.covariance.size + 4 * sketch.mean.size)
    length, payload = _write(sketch, USUAL_STEP, np.ones(sketch.mean.shape[1], np.int64), room)
    return Encoded(payload, _operations(sketch, length))


def _operations(sketch: Sketch, length: int) -> float:
    return 12 * sketch.covariance.size + 80 * length


def encode_within(sketch: Sketch, budget: int) -> Encoded:
    """As many elements as fit. When one a class is too many, they get coarser, then lose attributes."""
    pooling = Pooling(sketch)
    attributes, operations = sketch.mean.shape[1], pooling.operations
    step = min(max(USUAL_STEP - round(np.log2(budget / _USUAL_BUDGET)), -10), -3)
    everything = np.ones(attributes, np.int64)

    def attempt(chosen: Sketch, step: int, sent: Ints) -> tuple[int, bytes]:
        nonlocal operations
        length, payload = _write(chosen, step, sent, budget)
        operations += _operations(chosen, length)
        return length, payload

    # Lengths grow about evenly with the elements, so interpolation finds the most that fit in a few tries.
    size = pooling.size_above(_NEGLIGIBLE_LOSS * attributes)
    fits, fitting_length, best = pooling.fewest - 1, 0, None
    too_many, excess_length = size + 1, 0
    while too_many - fits > 1:
        length, payload = attempt(pooling.down_to(size), step, everything)
        if length <= budget:
            fits, fitting_length, best = size, length, payload
        else:
            too_many, excess_length = size, length
        if fitting_length > 0.98 * budget or not excess_length:
            break
        start = fits if best else 0
        guess = start + (too_many - start) * (budget - fitting_length) // (excess_length - fitting_length)
        size = min(max(guess, fits + 1), too_many - 1)
    if best:
        return Encoded(best, operations)

    fewest = pooling.down_to(pooling.fewest)
    for coarser in range(step + 1, 2):
        length, payload = attempt(fewest, coarser, everything)
        if length <= budget:
            return Encoded(payload, operations)
    leads = np.eye(sketch.counts.shape[1])[fewest.counts.argmax(axis=1)]
    pure = fewest._replace(counts=leads * fewest.counts.sum(axis=1, keepdims=True))
    rank, kept = _rank_attributes(pure), attributes
    while True:
        length, payload = attempt(pure, 0, (rank < kept).astype(np.int64))
        if length <= budget:
            return Encoded(payload, operations)
        if not kept:
            raise ValueError(f"A budget of {budget} B is below the smallest that works.")
        kept = min(kept - 1, kept * (budget + length) // (2 * length))


def _rank_attributes(sketch: Sketch) -> Ints:
    """0 for the attribute that best tells the elements apart, 1 for the next, and so on."""
    within = np.diagonal(sketch.covariance, axis1=1, axis2=2).mean(axis=0)
    return np.argsort(np.argsort(-sketch.mean.var(axis=0) / within, kind="stable"))


def _write(sketch: Sketch, step: int, sent: Ints, room: int) -> tuple[int, bytes]:
    """The length of the message, and the message if it has room."""
    if not sent.all():
        columns = np.flatnonzero(sent)
        covariance = sketch.covariance.take(columns, axis=1).take(columns, axis=2)
        sketch = Sketch(sketch.counts, sketch.mean.take(columns, axis=1), covariance)
    codes = rounded(sketch, importance(sketch.counts), step)
    coder = coding.writer(room)
    _heading(coder, sent, codes.sizes)
    _body(coder, *codes)
    length, payload = coding.written(coder)
    least = -(-sketch.size // _ELEMENTS_A_BYTE)
    return max(length, least), payload.ljust(least, b"\0")


def decode(payload: bytes, attributes: int, classes: int) -> Sketch:
    coder, sent, sizes = coding.reader(payload), np.ones(attributes, np.int64), np.zeros(classes, np.int64)
    if _heading(coder, sent, sizes) != TAG:
        raise DecodeError("The message is not a sketch of wire version 1.")
    if not 0 < sizes.sum() <= _ELEMENTS_A_BYTE * len(payload):
        raise DecodeError("The message cannot hold the elements that it announces.")
    codes = Rounded.blank(sizes, int(sent.sum()))
    if not _body(coder, *codes) or coding.broken(coder):
        raise DecodeError("The message is cut short or holds an impossible number.")
    sketch = restored(codes)
    return sketch if sent.all() else _with_all_attributes(sketch, np.flatnonzero(sent), attributes)


def _with_all_attributes(sketch: Sketch, sent: Ints, attributes: int) -> Sketch:
    """An attribute that was not sent is taken as spread evenly over its range."""
    mean: Floats = np.full((sketch.size, attributes), 0.5)
    covariance = np.tile(np.eye(attributes) / 12, (sketch.size, 1, 1))
    mean[:, sent], covariance[:, sent[:, None], sent] = sketch.mean, sketch.covariance
    return Sketch(sketch.counts, mean, covariance)


@compiled
def _heading(coder: Ints, sent: Ints, sizes: Ints) -> int:
    tag = plain(coder, 4, TAG)
    if plain(coder, 1, int(sent.sum() < len(sent))):
        for i in range(len(sent)):
            sent[i] = flag(coder, _SENT, sent[i])
    for lead in range(len(sizes)):
        sizes[lead] = natural(coder, _SIZE, 0, sizes[lead])
    return tag


@compiled
def _links(coder: Ints, context: int, columns: int, links: Ints, i: int) -> None:
    """Row i of the links. One is likelier in an early column, and beside or below another."""
    for j in range(i):
        neighbours = int(j > 0 and links[i, j - 1] != 0) + 2 * int(j < i - 1 and links[i - 1, j] != 0)
        links[i, j] = signed(coder, context + 4 * min(j, columns - 1) + neighbours, 0, links[i, j])


@compiled
def _body(
    coder: Ints,
    sizes: Ints,
    totals: Ints,
    drops: Ints,
    shares: Ints,
    reach: Ints,
    steps: Ints,
    levels: Ints,
    links: Ints,
    offsets: Ints,
) -> bool:
    """Write or read all but the heading, and tell whether the numbers are possible."""
    size = len(reach)
    mixed = plain(coder, 1, int(shares.sum() > 0))
    steps[0] = FINEST_STEP + plain(coder, 5, steps[0] - FINEST_STEP)
    for i in range(size):
        levels[0, i] = 2 * signed(coder, _COMMON_LEVEL, 2, levels[0, i] // 2 + 8) - 16
        reach[i] = levels[0, i] + 2 * signed(coder, _REACH, 0, (reach[i] - levels[0, i]) // 2)
        if not (LOWEST_LEVEL <= levels[0, i] <= HIGHEST_LEVEL and LOWEST_LEVEL <= reach[i] <= HIGHEST_LEVEL):
            return False
        shift = max((-centre_level(steps[0], levels[0, i], reach[i]) - 10) // 4, 0)
        offsets[0, i] = signed(coder, _CENTRE, shift, offsets[0, i])
        _links(coder, _COMMON_LINK, 4, links[0], i)

    usual, k = levels[0].copy(), 0
    for lead in range(len(sizes)):
        for place in range(sizes[lead]):
            row = k + 1
            if place == 0:
                totals[lead] = plain(coder, TOTAL_BITS, totals[lead])
                steps[row] = FINEST_STEP + plain(coder, 5, steps[row] - FINEST_STEP)
            else:
                drops[k] = drops[k - 1] + natural(coder, _DROP, 0, drops[k] - drops[k - 1])
                steps[row] = min(steps[row - place] + drops[k], COARSEST_STEP)
            for label in range(len(sizes)):
                if mixed and label != lead:
                    shares[k, label] = natural(coder, _SHARE, 0, shares[k, label])
                if shares[k, label] >= SHARE_CODES or drops[k] > LARGEST_DROP:
                    return False
            linked = flag(coder, _LINKED, int(np.count_nonzero(links[row]) > 0))
            grain, context = grain_of(steps[row]), _LEVEL
            for i in range(size):
                expected = (2 * usual[i] + grain) // (2 * grain)
                surprise = signed(coder, context, 0, levels[row, i] // grain - expected)
                levels[row, i], context = grain * (expected + surprise), _LEVEL + 1 + min(abs(surprise), 2)
                if not LOWEST_LEVEL <= levels[row, i] <= HIGHEST_LEVEL:
                    return False
                usual[i] = (3 * usual[i] + levels[row, i] + 2) // 4
                if linked:
                    _links(coder, _LINK, 2, links[row], i)
                bits = (reach[i] - steps[row] - levels[row, i]) // 4
                offsets[row, i] = signed(
                    coder, _OFFSET + min(max(bits + 2, 0), 3), max(bits - 1, 0), offsets[row, i]
                )
            k += 1
    return True
