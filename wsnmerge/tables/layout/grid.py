"""Cells as written, before anything is known of what they mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Bools, Ints

Texts: TypeAlias = Any
"""An Arrow array of strings."""

TEXT = pa.large_string()


def mask(truths: Any) -> Bools:
    """An Arrow array of booleans for numpy; null is false."""
    return np.array(truths.fill_null(False).to_numpy(zero_copy_only=False), dtype=bool)


def matches(texts: Texts, pattern: str) -> Bools:
    """Which texts the pattern matches in full, in any case."""
    return mask(pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True))


def joined(*columns: Texts, between: str = "") -> Texts:
    """The cells of each row as one text; null counts as empty."""
    return pc.binary_join_element_wise(*columns, pa.scalar(between, TEXT), null_handling="replace")


def stack(parts: list[dict[str, Texts]], sizes: list[int]) -> dict[str, Texts]:
    """Tables of `sizes` rows, one below the other. A column is empty where a part lacks it."""
    empty = pa.repeat(pa.scalar("", TEXT), max(sizes, default=0))
    padded = [(part, empty[:size]) for part, size in zip(parts, sizes, strict=True)]
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: pa.concat_arrays([part.get(name, gap) for part, gap in padded]) for name in names}


@dataclass(frozen=True, eq=False)
class Grid:
    """Rows of any length."""

    cells: Texts
    """The trimmed cells of all rows, end to end."""
    offsets: Ints
    """Where each row starts in `cells`, and where the last one ends."""
    lines: Ints
    separator: str = ""

    @staticmethod
    def of_lists(lists: Any, lines: Ints, separator: str) -> "Grid":
        cells = pc.utf8_trim_whitespace(lists.flatten())
        return Grid(cells, lists.offsets.to_numpy().astype(np.int64), lines, separator)

    @staticmethod
    def of_rows(rows: Iterable[tuple[int, Sequence[str]]], separator: str = "") -> "Grid":
        """From pairs of a line number and cells, taken in batches since Python's strings are large."""
        kind, pairs = pa.list_(TEXT), iter(rows)
        parts, lines = [pa.array([], kind)], list[int]()
        while batch := list(islice(pairs, 20_000)):
            lines.extend(line for line, _ in batch)
            parts.append(pa.array([cells for _, cells in batch], kind))
        return Grid.of_lists(pa.concat_arrays(parts), np.array(lines, dtype=np.int64), separator)

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def _filled_before(self) -> Ints:
        counts = np.zeros(len(self.cells) + 1, np.int32)
        np.cumsum(mask(pc.not_equal(self.cells, "")), out=counts[1:])
        return counts

    def filled(self, start: int = 0) -> Ints:
        """How many cells of each row hold something, from column `start` on."""
        ends = self.offsets[1:]
        return self._filled_before[ends] - self._filled_before[np.minimum(self.offsets[:-1] + start, ends)]

    def part(self, start: int, stop: int) -> "Grid":
        offsets = self.offsets[start : stop + 1]
        cells = self.cells[offsets[0] : offsets[-1]]
        return Grid(cells, offsets - offsets[0], self.lines[start:stop], self.separator)

    def row(self, index: int) -> list[str]:
        return list(self.cells[self.offsets[index] : self.offsets[index + 1]].to_pylist())

    def column(self, index: int, rows: Ints) -> Texts:
        """One cell of each of `rows`; it is empty where the row is too short."""
        places = pa.array(self.offsets[rows] + index, mask=self.widths[rows] <= index)
        return self.cells.take(places).fill_null("")


@dataclass(eq=False)
class Sheet:
    """Named columns of text, of equal length."""

    cells: dict[str, Texts]
    lines: Ints
    notes: list[str] = field(default_factory=list)
    separator: str = ""
    titles: dict[int, str] = field(default_factory=dict)
    """Lines of one cell, which may name the rows below them."""
    nominal: set[str] = field(default_factory=set)
    """Columns that the file declares to be text."""
    page: str = ""
    """Its name in a workbook, if it is one of several that were read."""
    lost: dict[int, str] = field(default_factory=dict)
    """The lines of records that could not be read, each with the cause."""
    lists: set[str] = field(default_factory=set)
    """The names of lists that no column holds."""
    unfinished: int | None = None
    """The last line, if nothing ends it."""
