"""Rows rounded to a few bits, sorted and Rice coded, in blocks that each decode on their own.

docs/wire.md has the format. Work is that of a lean port, which picks each column's form from sums.
"""

import math
from itertools import accumulate

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.domain import tame, untame
from wsnmerge.errors import DecodeError
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.spaces.wire.fields import Reader, folded, unfolded, write_count
from wsnmerge.strategies.base import Work

MOST_ROWS = 2**15 - 1
"""In one block."""
OPERATIONS = {"drawn": 1.6, "rounded": 1.2, "sorted": 3.3, "written": 6, "read": 2.4}
"""For a row drawn, a number rounded, a step of the sort, and a number written or read, as benchmarks/cells.py
fits them to a port in C. Half of writing is choosing the form, which is done for each size of block tried."""

_PLAIN, _ESCAPED, _ENDS, _RICE = range(4)
_FROM_MEAN, _LESS_PREVIOUS = 1, 2
"""The two bits of a Rice mode."""
_LONGEST_RUN = 12
_NEVER = 2**40
_FILL_TRIES = 3
_PLACES = 1 << np.arange(32)[::-1]


class _Bits:
    """Reads runs of fields, highest bit first."""

    def __init__(self, payload: bytes) -> None:
        self._bits, self._position = np.unpackbits(np.frombuffer(payload, np.uint8)), 0

    def fields(self, count: int, width: int) -> Ints:
        start, self._position = self._position, self._position + count * width
        if self._position > len(self._bits):
            raise DecodeError("The message ends too early.")
        return self._bits[start : self._position].reshape(count, width) @ _PLACES[len(_PLACES) - width :]

    def field(self, width: int) -> int:
        return int(self.fields(1, width)[0])

    def runs(self, count: int) -> Ints:
        """The lengths of runs of ones, each ended by a zero."""
        window = self._bits[self._position : self._position + count * (_LONGEST_RUN + 1)]
        ends = np.flatnonzero(window == 0)[:count]
        if len(ends) < count:
            raise DecodeError("The message ends too early.")
        self._position += int(ends[-1]) + 1
        ends[1:] -= ends[:-1] + 1
        return ends


def _joined(fields: list[tuple[Ints | int, Ints | int]]) -> bytes:
    """Values with their widths, highest bit first, and zeros up to a whole byte."""
    sizes = [1 if isinstance(value, int) else value.size for value, _ in fields]
    values, widths = np.empty((2, sum(sizes)), np.int64)
    for (value, width), size, end in zip(fields, sizes, accumulate(sizes), strict=True):
        values[end - size : end], widths[end - size : end] = value, width
    places = np.repeat(np.cumsum(widths), widths) - np.arange(widths.sum()) - 1
    return np.packbits(np.repeat(values, widths) >> places & 1).tobytes()


def blocks_in(payload: bytes) -> list[bytes]:
    """A message's blocks, each with the length that leads it."""
    reader, blocks = Reader(payload), []
    while reader.remaining:
        size = reader.count()
        blocks.append(write_count(size) + reader.take(size))
    return blocks


class PackedCode:
    """Its methods pass *coded rows*: whole numbers, with the class first and then a cell an attribute."""

    def __init__(self, schema: Schema, bits: int) -> None:
        attributes = schema.attributes
        self._low = np.array([attribute.low for attribute in attributes])
        self._span = np.array([attribute.high - attribute.low for attribute in attributes])
        values = np.array(schema.value_counts)
        self._nominal, self._classes = values > 0, len(schema.classes)
        self._top = np.where(self._nominal, values - 1, 2**bits - 1)
        """The last cell within each range."""
        self._width = np.array([max(top.bit_length(), 1) for top in self._top.tolist()])
        self._cells = 1 << self._width
        """The cells run from minus this, which marks a gap, to three times this less one."""
        self._escape_width = int(self._width.max()) + 4
        self._k_width = 3 if self._width.max() <= 8 else 4
        self.row_bytes = math.ceil((self._width + 2).sum() / 8) + 1
        """What a coded row takes in a mote's memory."""

    def rounded(self, rows: Rows, work: Work) -> Ints:
        missing = np.isnan(rows.x)
        x = np.where(missing, 0, rows.x)
        tamed = tame(x, self._low, self._span)
        cell = np.floor(tamed * self._cells) - (tamed == 1)
        cell = np.where(self._nominal, x, cell.clip(1 - self._cells, 3 * self._cells - 1))
        work.operations += OPERATIONS["rounded"] * x.size
        return np.column_stack([rows.y, np.where(missing, -self._cells, cell)]).astype(np.int64)

    def rows(self, coded: Ints) -> Rows:
        """Each number as the centre of its cell."""
        cell = coded[:, 1:]
        x: Floats = np.where(self._nominal, cell, untame((cell + 0.5) / self._cells, self._low, self._span))
        return Rows(np.where(cell == -self._cells, np.nan, x), coded[:, 0].copy())

    def encode(self, coded: Ints, room: int | None, work: Work) -> list[bytes]:
        """Blocks of at most `room` bytes, except where a single row needs more."""
        coded = coded[np.lexsort(coded.T[::-1])]
        work.operations += OPERATIONS["sorted"] * len(coded) * math.log2(len(coded))
        return [block for _, block in self.blocks(coded, room, work)]

    def blocks(self, coded: Ints, room: int | None, work: Work) -> list[tuple[int, bytes]]:
        """The same for rows that are in order of their class already; each block with its number of rows."""
        blocks, count = [], MOST_ROWS if room is None else max(8 * room // int(self._width.sum() + 1), 1)
        while len(coded):
            count, block = self._fill(coded[:MOST_ROWS], count, room or _NEVER, work)
            blocks.append((count, block))
            coded = coded[count:]
        return blocks

    def _fill(self, coded: Ints, guess: int, room: int, work: Work) -> tuple[int, bytes]:
        """About the most leading rows that fit, and their block."""
        fits, fails, best, tries = 0, len(coded) + 1, b"", 0
        while fits + 1 < fails and not (best and tries >= _FILL_TRIES):
            count = min(max(guess, fits + 1), fails - 1)
            block, tries = self._block(coded[:count]), tries + 1
            work.operations += OPERATIONS["written"] / 2 * coded[:count].size
            if len(block) <= room or count == 1:
                fits, best = count, block
            else:
                fails = count
            if (guess := count * room // len(block)) <= fits == count:
                break
        work.operations += OPERATIONS["written"] / 2 * coded[:fits].size
        return fits, best

    def _block(self, coded: Ints) -> bytes:
        y, cell = coded[:, 0], coded[:, 1:]
        counts = np.bincount(y, minlength=self._classes)
        count_width = int(counts.max()).bit_length()
        fields: list[tuple[Ints | int, Ints | int]] = [(count_width, 4), (counts, count_width)]

        plain = self._plain_lengths(cell)
        starts, residuals = self._residuals(cell, counts[counts > 0])
        rice = self._rice_lengths(residuals, len(starts[_FROM_MEAN]))
        own_forms = np.minimum(plain.min(axis=0) + 3, rice.min(axis=0))
        shared = int(np.append(plain.sum(axis=1), own_forms.sum()).argmin())
        fields.append((shared, 2))
        for column, width in enumerate(self._width.tolist()):
            form = shared
            if shared == _RICE and own_forms[column] < rice[:, column].min():
                form = int(plain[:, column].argmin())
                fields.append((form, 3))
            if form != _RICE:
                fields += self._plain_fields(cell[:, column], column, form)
                continue
            mode, k = divmod(int(rice[:, column].argmin()), 2**self._k_width)
            fields += [(4 + mode, 3), (k, self._k_width)]
            fields.append((starts[mode & _FROM_MEAN][:, column] + (1 << width), width + 2))
            if k < 2**self._k_width - 1:
                u = residuals[mode, 1 - (mode & _FROM_MEAN) :, column]
                runs = np.minimum(u >> k, _LONGEST_RUN)
                escaped = runs == _LONGEST_RUN
                fields += [((2 << runs) - 2, runs + 1), (u[~escaped], k), (u[escaped], self._escape_width)]
        body = _joined(fields)
        return write_count(len(body)) + body

    def _plain_lengths(self, cell: Ints) -> Ints:
        """The bits of each column in each plain form."""
        outside, rows = (cell < 0) | (cell > self._top), len(cell)
        flags = (outside | (cell == self._cells - 1)).sum(axis=0)
        return np.array(
            [
                np.where(outside.any(axis=0), _NEVER, rows * self._width),
                rows * self._width + flags + outside.sum(axis=0) * (self._width + 2),
                np.where(((cell == 0) | (cell == self._top)).all(axis=0), rows, _NEVER),
            ]
        )

    def _plain_fields(self, cell: Ints, column: int, form: int) -> list[tuple[Ints | int, Ints | int]]:
        if form == _ENDS:
            return [((cell > 0).astype(np.int64), 1)]
        width, cells = int(self._width[column]), int(self._cells[column])
        if form == _PLAIN:
            return [(cell, width)]
        outside = (cell < 0) | (cell > self._top[column])
        short = np.where(outside, cells - 1, cell)
        flags = outside[short == cells - 1].astype(np.int64)
        return [(short, width), (flags, 1), (cell[outside] + cells, width + 2)]

    def _residuals(self, cell: Ints, counts: Ints) -> tuple[tuple[Ints, Ints], Ints]:
        """The first row and the classes' means, and the zigzagged residuals from them in each mode."""
        means = _means(cell, counts)
        residuals = np.zeros((4, *cell.shape), np.int64)
        residuals[0, 1:] = cell[1:] - cell[:-1]
        residuals[_FROM_MEAN] = cell - np.repeat(means, counts, axis=0)
        residuals[_LESS_PREVIOUS:] = residuals[:_LESS_PREVIOUS]
        residuals[_LESS_PREVIOUS:, :, 1:] -= residuals[:_LESS_PREVIOUS, :, :-1]
        return (cell[:1], means), folded(residuals)

    def _rice_lengths(self, residuals: Ints, classes: int) -> Ints:
        """The bits of each column, with a row for each mode and k."""
        lengths = np.full((4, 2**self._k_width, residuals.shape[2]), _NEVER)
        unsent = np.array([[1], [0], [1], [0]])  # A first value has no residual.
        k = np.arange(min(2**self._k_width - 1, int(self._width.max()) + 1))[:, None]
        runs = np.ascontiguousarray(residuals.swapaxes(1, 2))[:, None] >> k[:, None]
        bits = np.where(runs < _LONGEST_RUN, runs + k[:, None], _LONGEST_RUN + self._escape_width)
        lengths[:, : len(k)] = bits.sum(axis=3) + residuals.shape[1] - unsent[:, None] * (1 + k)
        lengths[:, -1] = np.where(residuals.any(axis=1), _NEVER, 0)
        starts = np.where(unsent, 1, classes) * (self._width + 2)
        return np.asarray(lengths + starts[:, None] + 3 + self._k_width).reshape(-1, residuals.shape[2])

    def decode(self, block: bytes, work: Work) -> Ints:
        reader = Reader(block)
        bits = _Bits(reader.take(reader.count()))
        counts = bits.fields(self._classes, bits.field(4))
        if not 0 < (rows := int(counts.sum())) <= MOST_ROWS:
            raise DecodeError("A block holds no rows, or too many.")
        y, counts = np.repeat(np.arange(self._classes), counts), counts[counts > 0]
        shared, columns = bits.field(2), list[Ints]()
        for column in range(len(self._width)):
            form = bits.field(3) if shared == _RICE else shared
            if form == _RICE:
                raise DecodeError("A column has a form that does not exist.")
            if form < _RICE:
                columns.append(self._read_plain(bits, rows, column, form))
            else:
                previous = columns[-1] if columns and form & _LESS_PREVIOUS else np.zeros(rows, np.int64)
                columns.append(self._read_rice(bits, counts, column, form & _FROM_MEAN, previous))
        cell = np.column_stack(columns)
        least, most = (-self._cells, np.where(self._nominal, self._top, 3 * self._cells - 1))
        if ((cell < least) | (cell > most) | (self._nominal & (cell < 0) & (cell != least))).any():
            raise DecodeError("The message names a value that does not exist.")
        work.operations += OPERATIONS["read"] * (cell.size + rows)
        return np.column_stack([y, cell])

    def _read_plain(self, bits: _Bits, rows: int, column: int, form: int) -> Ints:
        if form == _ENDS:
            return bits.fields(rows, 1) * int(self._top[column])
        width, cells = int(self._width[column]), int(self._cells[column])
        cell = bits.fields(rows, width)
        if form == _ESCAPED:
            flagged = np.flatnonzero(cell == cells - 1)
            outside = flagged[bits.fields(len(flagged), 1) == 1]
            cell[outside] = bits.fields(len(outside), width + 2) - cells
        return cell

    def _read_rice(self, bits: _Bits, counts: Ints, column: int, from_mean: int, previous: Ints) -> Ints:
        width, k = int(self._width[column]), bits.field(self._k_width)
        starts = bits.fields(len(counts) if from_mean else 1, width + 2) - (1 << width)
        u = np.zeros(len(previous), np.int64)
        if k < 2**self._k_width - 1 and len(sent := u[1 - from_mean :]):
            runs = bits.runs(len(sent))
            escaped = runs >= _LONGEST_RUN
            sent[~escaped] = (runs[~escaped] << k) + bits.fields(int((~escaped).sum()), k)
            sent[escaped] = bits.fields(int(escaped.sum()), self._escape_width)
        residuals = unfolded(u)
        if from_mean:
            return np.repeat(starts - _means(previous, counts), counts) + previous + residuals
        return np.asarray(starts + previous - previous[0] + np.cumsum(residuals))


class OrderedCode:
    """Rows that keep their order. The class travels as one more attribute, so that nothing is sorted."""

    def __init__(self, schema: Schema, bits: int, room: int | None) -> None:
        label = Attribute("", values=schema.classes)
        self._packer, self._room = PackedCode(Schema((*schema.attributes, label), ("",)), bits), room

    def pieces(self, rows: Rows, work: Work) -> list[tuple[int, bytes]]:
        """Blocks that each decode on their own, with their numbers of rows."""
        work.hold(len(rows) * self._packer.row_bytes)
        coded = self._packer.rounded(Rows(np.column_stack([rows.x, rows.y]), np.zeros_like(rows.y)), work)
        return self._packer.blocks(coded, self._room, work)

    def decode(self, block: bytes) -> Rows:
        x = self._packer.rows(self._packer.decode(block, Work())).x
        return Rows(x[:, :-1], x[:, -1].astype(np.int64))


def _means(cell: Ints, counts: Ints) -> Ints:
    """Of each class's run of rows, rounded half up."""
    sums = np.add.reduceat(cell, np.cumsum(counts) - counts)
    return np.asarray(((2 * sums.T + counts) // (2 * counts)).T)
