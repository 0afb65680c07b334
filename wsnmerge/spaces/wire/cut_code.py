"""The bytes of a space of cuts, rounded. docs/wire.md gives the format."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import DecodeError
from wsnmerge.spaces.core.coordinates import from_codes, tame, to_codes, untame
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.core.trampoline import Steps, unwind
from wsnmerge.spaces.geometry.building import TreeBuilder
from wsnmerge.spaces.geometry.cut_tree import LEAF
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Equal
from wsnmerge.spaces.wire import coder as coding
from wsnmerge.spaces.wire.coder import flag, natural, plain
from wsnmerge.spaces.wire.refit import Refit

TAG = 0b0101
"""The first four bits of the message: wire version 1, cuts."""
_AMOUNT_STEPS, _LARGEST_DROP = 8, 1000
_NODES_A_BYTE = 64
_TREES, _NORMALS, _CUT, _NEW, _SHARED, _VALUE, _MASS, _SUPPORT = range(8)


class _Precision(NamedTuple):
    threshold_bits: int
    value_codes: int


_COARSE, _FINE = _Precision(9, 32), _Precision(14, 40)


def smallest_budget(classes: int) -> int:
    """Enough for one element with its mass and support."""
    return 20 + 2 * classes


def box_around(x: Floats, domain: Domain) -> tuple[Floats, Floats]:
    """Corners at coarse thresholds just beyond the points, so that rounding leaves them all inside."""
    top, ends = 2**_COARSE.threshold_bits - 1, np.array([x.min(axis=0), x.max(axis=0)])
    codes = to_codes(tame(ends, domain.low, domain.span), top) + np.array([[-1], [1]])
    low, high = untame(from_codes(codes, top), domain.low, domain.span)
    return np.minimum(low, ends[0]), np.maximum(high, ends[1])


def encode(space: Space, support: bool = False, fine: bool = True) -> bytes:
    """A decision space, or a forest of them, with its masses if it carries any."""
    trees = [part.expand() for part in space.operands] if isinstance(space, Mixture) else [space.expand()]
    numbers = sum(len(tree.tree.axis) + tree.values.size + tree.tree.normals.size for tree in trees)
    coder = coding.writer(8 * numbers + 32 * len(trees))
    plain(coder, 4, TAG)
    plain(coder, 1, int(fine))
    natural(coder, _TREES, 0, len(trees) - 1)
    for tree in trees:
        _write_tree(coder, tree, _FINE if fine else _COARSE, support)
    return coding.written(coder)[1].ljust(numbers // _NODES_A_BYTE + 1, b"\0")


def encode_within(mixture: Mixture, budget: int, support: bool) -> tuple[bytes, float]:
    """The merge as the largest tree that fits the budget; and the operations that this took."""
    refit = Refit(mixture, budget // 2)
    fits, too_many, leaves, best = 0, refit.leaves + 1, refit.leaves, b""
    while too_many - fits > 1:
        payload = encode(refit.space(leaves), support, fine=False)
        refit.operations += 80 * len(payload)
        if len(payload) <= budget:
            fits, best = leaves, payload
        else:
            too_many = leaves
        leaves = min(max(leaves * budget // len(payload), fits + 1), too_many - 1)
    if not best:
        raise ValueError(f"A budget of {budget} B is below the smallest that works.")
    return best, refit.operations


def decode(payload: bytes, domain: Domain, classes: tuple[str, ...]) -> Space:
    coder, allowance = coding.reader(payload), _NODES_A_BYTE * len(payload)

    def spend(numbers: int) -> None:
        # Adaptive bits can be nearly free, so the length alone would not bound the work.
        nonlocal allowance
        allowance -= numbers
        if allowance < 0 or coding.broken(coder):
            raise DecodeError("The message is cut short or holds an impossible number.")

    if plain(coder, 4, 0) != TAG:
        raise DecodeError("The message is not a space of wire version 1.")
    precision = _FINE if plain(coder, 1, 0) else _COARSE
    trees = [
        _read_tree(coder, domain, classes, precision, spend) for _ in range(natural(coder, _TREES, 0, 0) + 1)
    ]
    spend(0)
    return trees[0] if len(trees) == 1 else Mixture(trees, Equal(), operator="merge_all")


def _real(coder: Ints, bits: int, value: float = 0) -> float:
    """An IEEE number of 16 or 32 bits."""
    real, whole = np.dtype(f"f{bits // 8}"), np.dtype(f"u{bits // 8}")
    limit = float(np.finfo(real).max)
    pattern = plain(coder, bits, int(np.array(min(max(value, -limit), limit), real).view(whole)))
    found = float(np.array(pattern, whole).view(real))
    if not np.isfinite(found):
        raise DecodeError("The message holds a number that is not finite.")
    return found


def _amounts(coder: Ints, context: int, amounts: Floats) -> Floats:
    """Masses or supports: the largest, then how far below it each lies. Zeros stand in when reading."""
    largest = abs(_real(coder, 32, amounts.max(initial=0)))
    with np.errstate(divide="ignore", invalid="ignore"):
        drops = np.nan_to_num(_AMOUNT_STEPS * np.log2(largest / amounts)).clip(0, _LARGEST_DROP)
    found = np.array([natural(coder, context, 2, round(drop)) for drop in drops])
    return np.asarray(max(largest, 1e-38) * 2 ** (-np.minimum(found, _LARGEST_DROP) / _AMOUNT_STEPS))


def _width(choices: int) -> int:
    return (choices - 1).bit_length()


def _value_codes(values: Floats, top: int, dithered: bool) -> Floats:
    """Each class share against the lead's, as a square root from 0 to `top`."""
    square = top**2 * values / values.max(axis=1, keepdims=True)
    if not dithered:
        return np.asarray(np.rint(np.sqrt(square)))
    # A collector may add less than one step. Rounding to the nearest would lose that at every hop, whereas
    # rounding at random is right on average. The values seed it, so that encoding stays a function of them.
    chance = np.random.default_rng(zlib.crc32(values.astype(np.float32).tobytes())).random(values.shape)
    below = np.floor(np.sqrt(square))
    return np.asarray(below + (chance * (2 * below + 1) < square - below**2))


def _write_tree(coder: Ints, space: DecisionSpace, precision: _Precision, with_support: bool) -> None:
    tree, domain = space.tree, space.domain
    centre, size = domain.low + domain.span / 2, len(domain)
    # Oblique directions travel in shares of the ranges, around their centre, where 16 bits are enough.
    scale = np.maximum(np.abs(tree.normals * domain.span).max(axis=1), 1e-300)
    natural(coder, _NORMALS, 0, len(tree.normals))
    for weight in (tree.normals * domain.span / scale[:, None]).ravel():
        _real(coder, 16, weight)
    straight = tree.axis.clip(0, size - 1)
    tamed = tame(np.nan_to_num(tree.threshold), domain.low[straight], domain.span[straight])
    thresholds = to_codes(tamed, 2**precision.threshold_bits - 1).tolist()
    number: dict[int, int] = {}
    todo = [0]
    while todo:
        node = todo.pop()
        axis, element = int(tree.axis[node]), int(tree.element[node])
        if flag(coder, _CUT, int(axis != LEAF)):
            plain(coder, _width(size + len(tree.normals)), axis)
            if axis < size:
                plain(coder, precision.threshold_bits, thresholds[node])
            else:
                _real(
                    coder,
                    16,
                    (tree.threshold[node] - tree.normals[axis - size] @ centre) / scale[axis - size],
                )
            todo += [tree.right[node], tree.left[node]]
        elif flag(coder, _NEW, int(element >= 0 and element not in number)):
            number[element] = len(number)
        else:
            natural(coder, _SHARED, 0, number.get(element, -1) + 1)

    sent = np.array(list(number), dtype=np.int64)
    values, top = space.values[sent], precision.value_codes
    codes = _value_codes(values, top, dithered=precision is _COARSE)
    for lead, row in zip(values.argmax(axis=1).tolist(), codes.astype(int).tolist(), strict=True):
        plain(coder, _width(len(row)), lead)
        for code in row[:lead] + row[lead + 1 :]:
            natural(coder, _VALUE, 0, code)
    if plain(coder, 1, int(space.mass is not None)) and space.mass is not None:
        _amounts(coder, _MASS, space.mass[sent])
    if plain(coder, 1, int(with_support and space.support is not None)) and space.support is not None:
        _amounts(coder, _SUPPORT, space.support[sent])
        _real(coder, 32, space.total_support)


def _read_tree(
    coder: Ints, domain: Domain, classes: tuple[str, ...], precision: _Precision, spend: Callable[[int], None]
) -> DecisionSpace:
    centre, size = domain.low + domain.span / 2, len(domain)
    directions = natural(coder, _NORMALS, 0, 0)
    spend(directions * size)
    normals = np.array([_real(coder, 16) for _ in range(directions * size)]).reshape(-1, size) / domain.span
    builder, elements = TreeBuilder(), 0

    def node() -> Steps[None]:
        nonlocal elements
        spend(1)
        if flag(coder, _CUT, 0):
            axis = plain(coder, _width(size + directions), 0)
            if axis >= size + directions:
                raise DecodeError("The message cuts an attribute that does not exist.")
            if axis < size:
                cut = builder.cut(axis, plain(coder, precision.threshold_bits, 0))
            else:
                cut = builder.cut(axis, _real(coder, 16) + normals[axis - size] @ centre)
            yield node()
            builder.turn(cut)
            yield node()
        elif flag(coder, _NEW, 0):
            builder.leaf(elements)
            elements += 1
        else:
            builder.leaf(min(natural(coder, _SHARED, 0, 0), elements) - 1)

    unwind(node())
    tree = builder.tree(normals)
    straight = np.flatnonzero((tree.axis != LEAF) & (tree.axis < size))
    tamed = from_codes(tree.threshold[straight].astype(np.int64), 2**precision.threshold_bits - 1)
    tree.threshold[straight] = untame(
        tamed, domain.low[tree.axis[straight]], domain.span[tree.axis[straight]]
    )

    spend(elements * len(classes))
    codes = np.zeros((elements, len(classes)))
    for row in codes:
        lead = plain(coder, _width(len(classes)), 0)
        if lead >= len(classes):
            raise DecodeError("The message names a class that does not exist.")
        others = [natural(coder, _VALUE, 0, 0) for _ in classes[1:]]
        row[:] = [*others[:lead], precision.value_codes, *others[lead:]]
    values = codes**2 / (codes**2).sum(axis=1, keepdims=True)
    mass = _amounts(coder, _MASS, np.zeros(elements)) if plain(coder, 1, 0) else None
    if not plain(coder, 1, 0):
        return DecisionSpace(domain, classes, tree, values, mass)
    support = _amounts(coder, _SUPPORT, np.zeros(elements))
    return DecisionSpace(domain, classes, tree, values, mass, support, readings=abs(_real(coder, 32)))
