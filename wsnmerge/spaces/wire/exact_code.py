"""The bytes of a space or mixture, unrounded. docs/wire.md gives the format."""

from contextlib import suppress

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.domain import Domain
from wsnmerge.errors import DecodeError, InputError
from wsnmerge.spaces.geometry.building import TreeBuilder
from wsnmerge.spaces.geometry.cut_tree import LEAF
from wsnmerge.spaces.geometry.footprints import Footprints
from wsnmerge.spaces.mixture.expansion import expand
from wsnmerge.spaces.mixture.mixture import Mixture, flat_spaces_in, spaces_in
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Equal, Weights
from wsnmerge.spaces.wire.fields import Reader, write_count

TAG = 0b0110_0000
"""The first byte of the message: wire version 1, exact."""
_MASS, _SUPPORT, _FOOTPRINTS = 1, 2, 4
_STREAM, _SHARES, _FOREST = 8, 9, 10
_LARGEST = 1e100


def encode(space: Space) -> bytes:
    """The operands, or their overlay where that is shorter."""
    payload = bytes([TAG]) + b"".join(_step(part) for part in spaces_in(space))
    if isinstance(space, Mixture) and space.operator == "stream" and not space.weights.varies:
        leaves = sum(len(part.tree.leaves) for part in flat_spaces_in(space))
        with suppress(InputError):  # The overlay has more leaves than its operands.
            return min(payload, encode(expand(space, leaves)), key=len)
    return payload


def _reals(*arrays: Floats | float) -> bytes:
    return b"".join(np.asarray(array, "<f8").tobytes() for array in arrays)


def _step(space: Space) -> bytes:
    if isinstance(space, Mixture):
        form = _FOREST if space.operator == "merge_all" else _STREAM if space.carries else _SHARES
        return bytes([form]) + write_count(len(space.operands)) + _reals(np.array(space.shares or ()))
    flat = space.expand()
    tree, prints = flat.tree, flat.footprints
    form = (
        _MASS * (flat.mass is not None) + _SUPPORT * (flat.support is not None) + _FOOTPRINTS * bool(prints)
    )
    written = [
        bytes([form]),
        write_count(len(flat.values)),
        write_count(len(tree.normals)),
        _reals(tree.normals),
    ]
    todo = [0]
    while todo:
        node = todo.pop()
        if tree.axis[node] == LEAF:
            written.append(write_count(2 * int(tree.element[node] + 1)))
        else:
            written.append(write_count(2 * int(tree.axis[node]) + 1) + _reals(tree.threshold[node]))
            todo += [tree.right[node], tree.left[node]]
    written.append(_reals(flat.values))
    if flat.mass is not None:
        written.append(_reals(flat.mass))
    if flat.support is not None:
        written.append(_reals(flat.support, flat.total_support))
    if prints:
        rows, columns = np.tril_indices(len(flat.domain))
        written.append(_reals(prints.count, prints.mean, prints.covariance[:, rows, columns]))
    return b"".join(written)


def decode(
    payload: bytes, domain: Domain, classes: tuple[str, ...], weights: Weights, fixed: bool = False
) -> Space:
    """Sender and receiver share the `weights`, and whether shares are `fixed`."""
    reader, stack = Reader(payload), list[Space]()
    if reader.take(1)[0] != TAG:
        raise DecodeError("The message is not an exact space of wire version 1.")
    while reader.remaining:
        form = reader.take(1)[0]
        if form < _STREAM:
            stack.append(_read_space(reader, form, domain, classes))
            continue
        count = reader.count()
        if form > _FOREST or not 1 <= count <= len(stack):
            raise DecodeError("The message merges spaces that it does not hold.")
        shares = _read(reader, count, least=1e-100).tolist() if form == _SHARES else None
        operands = stack[-count:]
        forest, own = form == _FOREST, Equal() if fixed and shares else weights
        stack[-count:] = [
            Mixture(operands, Equal(), None, "merge_all") if forest else Mixture(operands, own, shares)
        ]
    if len(stack) != 1:
        raise DecodeError("The message does not end in one space.")
    return stack[0]


def _read(reader: Reader, *shape: int, least: float = -_LARGEST) -> Floats:
    numbers = reader.array("<f8", int(np.prod(shape, dtype=object))).reshape(shape).copy()
    if not ((numbers >= least) & (numbers <= _LARGEST)).all():
        raise DecodeError("The message holds an impossible number.")
    return numbers


def _read_space(reader: Reader, form: int, domain: Domain, classes: tuple[str, ...]) -> DecisionSpace:
    elements, size = reader.count(), len(domain)
    normals, builder = _read(reader, reader.count(), size), TreeBuilder()
    while not builder.finished:
        index, is_cut = divmod(reader.count(), 2)
        if index >= (size + len(normals) if is_cut else elements + 1):
            raise DecodeError("The message names an attribute or an element that does not exist.")
        if is_cut:
            builder.cut(index, float(_read(reader, 1)[0]))
        else:
            builder.leaf(index - 1)
    values = _read(reader, elements, len(classes), least=0)
    if not np.allclose(values.sum(axis=1), 1):
        raise DecodeError("The message holds class shares that do not add up to 1.")
    mass = _read(reader, elements, least=0) if form & _MASS else None
    support, readings, prints = None, None, None
    if form & _SUPPORT:
        support, readings = _read(reader, elements, least=0), float(_read(reader, 1, least=0)[0])
    if form & _FOOTPRINTS:
        count, mean = _read(reader, elements, least=0), _read(reader, elements, size)
        covariance, (rows, columns) = np.zeros((elements, size, size)), np.tril_indices(size)
        covariance[:, rows, columns] = covariance[:, columns, rows] = _read(reader, elements, len(rows))
        prints = Footprints(count, mean, covariance)
        spectrum = np.linalg.eigvalsh(prints.tamed(domain)[1])
        if not (spectrum[:, 0] > 1e-12 * spectrum[:, -1]).all():
            raise DecodeError("The message holds an impossible covariance.")
    return DecisionSpace(domain, classes, builder.tree(normals), values, mass, support, prints, readings)
