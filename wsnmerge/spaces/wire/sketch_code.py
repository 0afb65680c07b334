"""The bytes of a sketch. docs/wire.md gives the format."""

from functools import lru_cache

import numpy as np

from wsnmerge.arrays import Bools, Ints
from wsnmerge.compiled import compiled
from wsnmerge.errors import DecodeError
from wsnmerge.spaces.sketch import rounding
from wsnmerge.spaces.sketch.gaussians import HIGHEST_LEVEL, LOWEST_LEVEL
from wsnmerge.spaces.sketch.pooling import importance
from wsnmerge.spaces.sketch.rounding import COARSEST_STEP, FINEST_STEP, GRAINS, TOTAL_BITS
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.wire import coder as coding
from wsnmerge.spaces.wire.coder import flag, natural, plain, signed

TAG = 0b0100
"""The first four bits of the message: wire version 1, a sketch."""
_ELEMENTS_A_BYTE = 2

# Contexts of the adaptive coder; the last four each start a range.
_SENT, _SIZE, _COMMON_LEVEL, _REACH, _CENTRE, _DROP, _SHARE, _LINKED = range(8)
_LEVEL, _OFFSET, _COMMON_LINK, _LINK = 8, 12, 16, 32


def write(sketch: Sketch, step: int, sent: Bools, room: int) -> tuple[int, bytes]:
    """The length of the message, and the message if it has room. The sketch has only the `sent` columns."""
    codes = rounding.rounded(sketch, importance(sketch.counts), step)
    coder = coding.writer(room)
    _heading(coder, sent.astype(np.int64), codes.sizes)
    _body(coder, codes)
    length, payload = coding.written(coder)
    least = -(-sketch.size // _ELEMENTS_A_BYTE)
    return max(length, least), payload.ljust(least, b"\0")


@lru_cache(maxsize=32)  # A collector's guard reads each message just before the collector does.
def decode(payload: bytes, attributes: int, classes: int) -> Sketch:
    coder, sent, sizes = coding.reader(payload), np.ones(attributes, np.int64), np.zeros(classes, np.int64)
    if _heading(coder, sent, sizes) != TAG:
        raise DecodeError("The message is not a sketch of wire version 1.")
    if not 0 < sizes.sum() <= _ELEMENTS_A_BYTE * len(payload):
        raise DecodeError("The message cannot hold the elements that it announces.")
    codes = rounding.Rounded.blank(sizes, int(sent.sum()))
    sound = _body(coder, codes) and not coding.broken(coder)
    if not sound or codes.shares.max() >= rounding.SHARE_CODES or codes.drops.max() > rounding.LARGEST_DROP:
        raise DecodeError("The message is cut short or holds an impossible number.")
    sketch = rounding.restored(codes) if sent.all() else rounding.restored(codes).among(sent > 0)
    for array in sketch:
        array.setflags(write=False)
    return sketch


def _heading(coder: Ints, sent: Ints, sizes: Ints) -> int:
    tag = plain(coder, 4, TAG)
    if plain(coder, 1, int(not sent.all())):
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


def _body(coder: Ints, codes: rounding.Rounded) -> bool:
    """Write or read all but the heading, and tell whether the numbers are possible."""
    mixed, linked = plain(coder, 1, int(codes.shares.any())), np.array(codes.links.any(axis=(1, 2)), np.int64)
    return _elements(coder, mixed, linked, np.zeros_like(codes.reach), *codes)


@compiled
def _elements(
    coder: Ints, mixed: int, linked: Ints, usual: Ints,
    sizes: Ints, totals: Ints, drops: Ints, shares: Ints,
    reach: Ints, steps: Ints, levels: Ints, links: Ints, offsets: Ints,
) -> bool:  # fmt: skip
    size, k = len(reach), 0
    steps[0] = FINEST_STEP + plain(coder, 5, steps[0] - FINEST_STEP)
    for i in range(size):
        levels[0, i] = 2 * signed(coder, _COMMON_LEVEL, 2, levels[0, i] // 2 + 8) - 16
        reach[i] = levels[0, i] + 2 * signed(coder, _REACH, 0, (reach[i] - levels[0, i]) // 2)
        if not (LOWEST_LEVEL <= levels[0, i] <= HIGHEST_LEVEL and LOWEST_LEVEL <= reach[i] <= HIGHEST_LEVEL):
            return False
        shift = max((-max(reach[i], steps[0] + levels[0, i]) - 10) // 4, 0)
        offsets[0, i] = signed(coder, _CENTRE, shift, offsets[0, i])
        _links(coder, _COMMON_LINK, 4, links[0], i)
        usual[i] = levels[0, i]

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
            linked[row] = flag(coder, _LINKED, linked[row])
            grain, context = GRAINS[steps[row] - FINEST_STEP], _LEVEL
            for i in range(size):
                expected = (2 * usual[i] + grain) // (2 * grain)
                surprise = signed(coder, context, 0, levels[row, i] // grain - expected)
                levels[row, i], context = grain * (expected + surprise), _LEVEL + 1 + min(abs(surprise), 2)
                if not LOWEST_LEVEL <= levels[row, i] <= HIGHEST_LEVEL:
                    return False
                usual[i] = (3 * usual[i] + levels[row, i] + 2) // 4
                if linked[row]:
                    _links(coder, _LINK, 2, links[row], i)
                bits = (reach[i] - steps[row] - levels[row, i]) // 4
                offsets[row, i] = signed(
                    coder, _OFFSET + min(max(bits + 2, 0), 3), max(bits - 1, 0), offsets[row, i]
                )
            k += 1
    return True
