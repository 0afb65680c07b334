"""The bytes of a space of cuts, rounded. docs/wire.md gives the format."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.domain import Domain, from_codes, tame, to_codes, untame
from wsnmerge.errors import DecodeError
from wsnmerge.spaces.geometry.building import TreeBuilder
from wsnmerge.spaces.geometry.cut_tree import LEAF, UNCOVERED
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
_BYTES_A_LEAF = 4
"""About what a leaf takes with its cut, its value and its mass."""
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
    codes = to_codes(domain.tamed(ends), top) + np.array([[-1], [1]])
    low, high = domain.untamed(from_codes(codes, top))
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
    fits, too_many, best, tried, written = 0, refit.leaves + 1, b"", 0, 0
    leaves = min(budget // _BYTES_A_LEAF, refit.leaves)
    while too_many - fits > 1 and len(best) < budget - _BYTES_A_LEAF:
        payload = encode(refit.space(leaves), support, fine=False)
        tried, written = max(tried, leaves), written + len(payload)
        if len(payload) <= budget:
            fits, best = leaves, payload
        else:
            too_many = leaves
        leaves = min(max(leaves * budget // len(payload), fits + 1), too_many - 1)
    if not best:
        raise ValueError(f"A budget of {budget} B is below the smallest that works.")
    return best, refit.operations(tried) + 80 * written


def decode(payload: bytes, domain: Domain, classes: tuple[str, ...]) -> Space:
    coder, allowance = coding.reader(payload), _NODES_A_BYTE * len(payload)

    def spend(numbers: int) -> int:
        # Adaptive bits can be nearly free, so the length alone would not bound the work.
        nonlocal allowance
        allowance -= numbers
        if allowance < 0 or coding.broken(coder):
            raise DecodeError("The message is cut short or holds an impossible number.")
        return allowance

    if plain(coder, 4, 0) != TAG:
        raise DecodeError("The message is not a space of wire version 1.")
    precision = _FINE if plain(coder, 1, 0) else _COARSE
    trees = [
        _read_tree(coder, domain, classes, precision, spend) for _ in range(natural(coder, _TREES, 0, 0) + 1)
    ]
    spend(0)
    return trees[0] if len(trees) == 1 else Mixture(trees, Equal(), operator="merge_all")


def _patterns(values: Floats, bits: int) -> Ints:
    """As IEEE numbers of 16 or 32 bits."""
    real = np.dtype(f"f{bits // 8}")
    limit = float(np.finfo(real).max)
    return values.clip(-limit, limit).astype(real).view(f"u{bits // 8}").astype(np.int64)


def _reals(patterns: Ints, bits: int) -> Floats:
    found = patterns.astype(f"u{bits // 8}").view(f"f{bits // 8}")
    if not np.isfinite(found).all():
        raise DecodeError("The message holds a number that is not finite.")
    return found.astype(np.float64)


def _real(coder: Ints, bits: int, value: float = 0) -> float:
    pattern = plain(coder, bits, int(_patterns(np.array([float(value)]), bits)[0]))
    return float(_reals(np.array([pattern]), bits)[0])


def _amounts(coder: Ints, context: int, amounts: Floats) -> Floats:
    """Masses or supports: the largest, then how far below it each lies. Zeros stand in when reading."""
    largest = abs(_real(coder, 32, amounts.max(initial=0)))
    with np.errstate(divide="ignore", invalid="ignore"):
        drops = np.fmax(_AMOUNT_STEPS * np.log2(largest / amounts), 0)
    codes = np.rint(np.minimum(drops, _LARGEST_DROP)).astype(np.int64)
    found = [natural(coder, context, 2, code) for code in codes.tolist()]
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
    tamed = tame(np.where(tree.axis == LEAF, 0, tree.threshold), domain.low[straight], domain.span[straight])
    thresholds = to_codes(tamed, 2**precision.threshold_bits - 1)
    if (oblique := tree.axis >= size).any():
        normal = tree.axis[oblique] - size
        offsets = (tree.threshold[oblique] - tree.normals[normal] @ centre) / scale[normal]
        thresholds[oblique] = _patterns(offsets, 16)
    nodes = np.column_stack([tree.axis, thresholds, tree.left, tree.right, tree.element]).tolist()
    sent = _write_nodes(coder, nodes, size, _width(size + len(tree.normals)), precision.threshold_bits)

    values = space.values[sent]
    codes = _value_codes(values, precision.value_codes, dithered=precision is _COARSE)
    _values(coder, _width(len(space.classes)), values.argmax(axis=1), codes.astype(np.int64, order="C"))
    if plain(coder, 1, int(space.mass is not None)) and space.mass is not None:
        _amounts(coder, _MASS, space.mass[sent])
    if plain(coder, 1, int(with_support and space.support is not None)) and space.support is not None:
        _amounts(coder, _SUPPORT, space.support[sent])
        _real(coder, 32, space.total_support)


def _read_tree(
    coder: Ints, domain: Domain, classes: tuple[str, ...], precision: _Precision, spend: Callable[[int], int]
) -> DecisionSpace:
    centre, size = domain.low + domain.span / 2, len(domain)
    directions = natural(coder, _NORMALS, 0, 0)
    room = spend(directions * size)
    normals = np.array([_real(coder, 16) for _ in range(directions * size)]).reshape(-1, size) / domain.span
    read, elements = _read_nodes(coder, room + 1, size, _width(size + directions), precision.threshold_bits)
    spend(len(read.nodes) + elements * len(classes))
    tree = read.tree(normals)
    axis, thresholds = tree.axis, tree.threshold.astype(np.int64)
    if axis.max() >= size + directions:
        raise DecodeError("The message cuts an attribute that does not exist.")
    straight = axis.clip(0, size - 1)
    tamed = from_codes(thresholds, 2**precision.threshold_bits - 1)
    threshold = np.where(axis == LEAF, 0, untame(tamed, domain.low[straight], domain.span[straight]))
    if (oblique := axis >= size).any():
        threshold[oblique] = _reals(thresholds[oblique], 16) + normals[axis[oblique] - size] @ centre
    tree = replace(tree, threshold=threshold)

    leads = np.zeros(elements, dtype=np.int64)
    codes = np.full((elements, len(classes)), precision.value_codes, dtype=np.int64)
    _values(coder, _width(len(classes)), leads, codes)
    if leads.max(initial=0) >= len(classes):
        raise DecodeError("The message names a class that does not exist.")
    squares = codes.astype(np.float64) ** 2
    values = squares / squares.sum(axis=1, keepdims=True)
    mass = _amounts(coder, _MASS, np.zeros(elements)) if plain(coder, 1, 0) else None
    if not plain(coder, 1, 0):
        return DecisionSpace(domain, classes, tree, values, mass)
    support = _amounts(coder, _SUPPORT, np.zeros(elements))
    return DecisionSpace(domain, classes, tree, values, mass, support, readings=abs(_real(coder, 32)))


def _write_nodes(coder: Ints, nodes: list[list[int]], size: int, axis_bits: int, bits: int) -> list[int]:
    """Depth first. A node has a tree's columns. Gives the elements in the order of their first leaves."""
    number, todo = {UNCOVERED: 0}, [0]
    while todo:
        axis, threshold, left, right, element = nodes[todo.pop()]
        if flag(coder, _CUT, int(axis != LEAF)):
            plain(coder, axis_bits, axis)
            plain(coder, bits if axis < size else 16, threshold)
            todo += right, left
        elif flag(coder, _NEW, int(element not in number)):
            number[element] = len(number)
        else:
            natural(coder, _SHARED, 0, number[element])
    return list(number)[1:]


def _read_nodes(coder: Ints, most: int, size: int, axis_bits: int, bits: int) -> tuple[TreeBuilder, int]:
    """The nodes until the tree ends, or the `most` that it may have; and the number of elements."""
    builder, elements = TreeBuilder(), 0
    while not builder.finished and len(builder.nodes) < most:
        if flag(coder, _CUT, 0):
            axis = plain(coder, axis_bits, 0)
            builder.cut(axis, plain(coder, bits if axis < size else 16, 0))
        elif flag(coder, _NEW, 0):
            builder.leaf(elements)
            elements += 1
        else:
            builder.leaf(min(natural(coder, _SHARED, 0, 0), elements) - 1)
    return builder, elements


@compiled
def _values(coder: Ints, lead_bits: int, leads: Ints, codes: Ints) -> None:
    """Each element's leading class, then the codes of its other classes. A reader's are put in place."""
    for element in range(len(leads)):
        leads[element] = plain(coder, lead_bits, leads[element])
        for column in range(codes.shape[1]):
            if column != leads[element]:
                codes[element, column] = natural(coder, _VALUE, 0, codes[element, column])
