"""Cells as written, before anything is known of what they mean.

The patterns are written for both Python's and Arrow's engines.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Bools, Ints

MISSING = r"|na|n/a|n\.a\.?|[-+]?nan|nat|null|\?|#n/a|#nv|<na>|\\n"
"""Marks of a missing value in any column."""
MISSING_NUMBER = (
    MISSING + r"|[-–—_*.?#]+|none|nil|nd|n\.d\.?|missing|unknown|unavailable|undefined|no ?data|err|error"
    r"|[-+]?inf(?:inity)?|#[a-z/0]+[!?]"
)
"""Marks that could be a name in a column of text, but not among numbers or times."""

DIGITS = r"(?:\d{1,3}(?:[ '’.,_" + "\u00a0\u202f\u2009" + r"]\d{3})+(?:[.,]\d*)?|\d+(?:[.,]\d*)?|[.,]\d+)"
NUMBER = rf"[-+−–]? ?{DIGITS}(?:e[-+−]?\d+)?"
UNIT = r"(?:(?:deg|[%°º]) )?[a-z%°ºµμΩ℃℉‰€$£][a-z%°µμΩ/²³·]{0,7}(?:\^?[23]|\.)?"

MONTHS = {
    **{"jan": "jan|jän|ene|gen", "feb": "f[eé][bv]", "mar": "m[aä]r|mr[zt]", "apr": "a[pvb]r"},
    **{"may": "ma[yig]|mei", "jun": "jun|juin|giu", "jul": "jul|juil|lug", "aug": "aug|aoû|ago"},
    **{"sep": "se[pt]", "oct": "o[cktu]t", "nov": "nov", "dec": "d[eéi][cz]"},
}
"""How each month's name begins in the languages of western Europe."""
_MONTH = rf"(?:{'|'.join(MONTHS.values())})[a-z]{{0,7}}"
_PART = rf"(?:\d\d?(?:st|nd|rd|th)?|{_MONTH})"
_DATE = (
    rf"(?:\d{{4}}|{_PART})(?:[-/ 年]|\. ?){_PART}(?:[-/. 月]|[.,] )(?:\d{{4}}|\d\d?)"
    rf"|\d{{8}}|\d\d?{_MONTH}\d{{2,4}}|\d{{4}}-[01]\d$"
)
CLOCK = (
    r"(?P<hour>\d{1,2})(?:[:.h]?(?P<minute>\d\d?)(?:[:.m]?(?P<second>\d\d?(?:[.,:]\d+)?)s?)?)?"
    r"\s*(?:(?P<half>[ap])(?:\.? ?m)?\b\.?)?\s*(?P<zone>z|[a-z]{1,3}t|utc|mes?z)?"
    r" ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: [a-z]{3,4}|\[.*\])?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
MOMENT = rf"{_WEEKDAY}(?P<date>{_DATE})[日.]?(?:(?:[t_:-]|[,;]? (?:at |[-@] )?){CLOCK})?"
TIME_OF_DAY = (
    r"(?:\d{1,4}[:h]\d\d(?:[:m]\d\d(?:[.,:]\d+)?s?)?|\d\d?\.\d\d\.\d\d|\d\d? ?[ap]m)"
    r"(?: ?[a-z.]{1,4}){0,2}(?: ?[-+]\d\d:?\d\d)?"
)
RESPELLINGS = (
    (r"[\s" + "\u00a0\u202f" + "]+", " "),
    (r"^(\d{4}-?\d\d-?\d\d[t _-]\d\d)-(\d\d)(?:-(\d\d)|z?$)", r"\1:\2\3"),
    (r"^((?:[a-z]+ )?[a-z]+ \d\d?) (\d\d?:[\d:.]+(?: [a-z]+){0,2}) (\d{4})$", r"\1 \3 \2"),
    (r"^(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?(?: [a-z]{1,3}t\b| utc)?),? (.*\d.*[-/. ]\d{2,4})$", r"\2 \1"),
)
"""Pairs of a pattern and its replacement that `MOMENT` can read: the date comes first."""

TIME_WORDS = {"time", "timestamp", "date", "datetime", "ts", "epoch", "unix", "unixtime", "utc", "created"}
TIME_WORDS |= {"datum", "zeit", "zeitstempel", "fecha", "yyyymmdd", "yyyymmddhh", "yyyymmddhhmm", "yearmoda"}
"""Words in the name of a column that may hold times."""
Texts: TypeAlias = Any
"""An Arrow array of strings."""

TEXT = pa.large_string()


class Look(Enum):
    EMPTY = 0
    VALUE = 1
    WORD = 2


_EMPTY = re.compile(MISSING_NUMBER, re.IGNORECASE)
_VALUE = re.compile(rf"['$€£<>]?{NUMBER}\s?(?:{UNIT})?|{MOMENT}|{TIME_OF_DAY}", re.IGNORECASE)


@lru_cache(maxsize=1 << 14)
def look(cell: str) -> Look:
    """Whether a cell is a missing value, a number or time, or other text."""
    if len(cell) > 60:
        return Look.WORD
    if _EMPTY.fullmatch(cell):
        return Look.EMPTY
    for pattern, replacement in RESPELLINGS if re.search(r"\d[-:]\d", cell) else RESPELLINGS[:1]:
        cell = re.sub(pattern, replacement, cell.lower())
    return Look.VALUE if _VALUE.fullmatch(cell) else Look.WORD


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
    file: Path = Path()
    page: str = ""
    """Its name in a workbook, if it is one of several that were read."""
    lost: dict[int, str] = field(default_factory=dict)
    """The lines of records that could not be read, each with the cause."""
    lists: set[str] = field(default_factory=set)
    """The names of lists that no column holds."""
    unfinished: int | None = None
    """The last line, if nothing ends it."""

    @property
    def label(self) -> str:
        return ", ".join(filter(None, (self.file.name, self.page)))
