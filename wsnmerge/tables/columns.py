"""A column of cells, and what it is read as."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.notes import Note
from wsnmerge.tables import times
from wsnmerge.tables.layout.cells import MISSING, MISSING_NUMBER, TEXT, Texts, mask, matches
from wsnmerge.tables.names import key, without_unit, words
from wsnmerge.units import counted

_USUAL = (-99, -99.9, -99.99, -127, -200, -999, -999.9, -999.99, -6999, -7999, -9999, -9999.9, -32768, -99999)
_USUAL_HIGH = (999, 999.9, 6999, 7999, 9999, 9999.9, 32767, 65535, 99999)
_ALSO_READINGS = (85, 255, -327.68, 327.67, 655.35, 3276.7, -3276.8, 6553.5)
"""A DS18B20 that has just been powered says 85; the others are full registers."""
_NEAR = 0.02


@dataclass(eq=False)
class Column:
    """Each distinct text is read once; `codes` says which of them a row has."""

    name: str
    texts: Texts
    codes: Ints
    absent: Bools
    """Which texts mark a missing value, even in a column of text."""
    marks: Texts
    """Those of `missing` that hold for it, in lower case: the plain ones, and its own, as `temp=85`."""
    values: Floats
    """For each row, its number, or its time in seconds, or NaN. A column of text has its numbers too."""
    type: Literal["number", "time", "text"] = "text"
    clock: bool = False
    """The times have no date."""
    plain: Floats | None = None
    """The numbers as written, where only their size suggests a spreadsheet's days."""
    units: list[str] = field(default_factory=list)
    """Those that stand behind its numbers."""
    notes: list[str] = field(default_factory=list)
    doubt: tuple[int, str] | None = None
    """A row that cannot be read, or can in two ways, and the message that says so."""
    errors: list[float] = field(default_factory=list)
    """The numbers that were taken as missing: error codes, and those that `missing` lists."""

    @staticmethod
    def of(name: str, cells: Texts, missing: Sequence[str] = ()) -> "Column":
        pairs = (mark.rpartition("=") for mark in missing)
        own = (mark for of, _, mark in pairs if of and words(of) in (words(name), without_unit(name)))
        marks = pa.array([mark.strip().lower() for mark in (*missing, *own)], TEXT)
        coded, values = cells.dictionary_encode(), np.broadcast_to(np.nan, len(cells))
        absent = matches(coded.dictionary, MISSING) | mask(pc.is_in(pc.utf8_lower(coded.dictionary), marks))
        return Column(name, coded.dictionary, coded.indices.to_numpy(), absent, marks, values)

    @cached_property
    def present(self) -> Bools:
        """Which texts should be a number or time, if the column holds those."""
        return ~(self.absent | matches(self.texts, MISSING_NUMBER))

    @property
    def written(self) -> Texts:
        """Those texts."""
        return self.texts.filter(self.present)

    @property
    def called(self) -> str:
        """The name without case, blanks or punctuation."""
        return "".join(words(self.name))

    @property
    def dated(self) -> bool:
        return self.type == "time" and not self.clock

    @property
    def missing(self) -> Bools:
        return self.absent[self.codes] if self.type == "text" else np.isnan(self.values)

    @cached_property
    def groups(self) -> Ints:
        """As `codes`, but the same for all spellings of a name."""
        return self.categories()[0] + 1 if self.type == "text" and len(self.texts) <= 10_000 else self.codes

    @cached_property
    def distinct(self) -> int:
        return len(self.categories()[1] if self.type == "text" else np.unique(self.values[~self.missing]))

    @property
    def unread(self) -> Bools:
        """The rows that should have a number or time, and have none."""
        return np.isnan(self.values) & self.present[self.codes]

    @property
    def elapsed_unit(self) -> float | None:
        """The seconds that 1 stands for, if these are plain numbers that their name calls a time."""
        return times.unit_in(self.name) if self.type == "number" else None

    @property
    def whole(self) -> bool:
        return self.type == "number" and not np.nansum(self.values % 1)

    def determines(self, other: "Column") -> bool:
        """Whether rows that agree in this column agree in the other."""
        seen = np.zeros(len(self.texts) + 1, np.int64)
        seen[self.groups] = other.groups
        return bool((seen[self.groups] == other.groups).all())

    def matching(self, pattern: str) -> Bools:
        """The rows whose text the pattern matches."""
        return matches(self.texts, pattern)[self.codes]

    def spread(self, values: Floats | Bools) -> Floats:
        """From a value for each text that is present to one for each row."""
        every = np.full(len(self.texts), np.nan)
        every[self.present] = values
        return every[self.codes]

    def remove(self, code: float) -> None:
        rows = self.values == code
        self.absent[self.codes[rows]], self.values[rows] = True, np.nan
        self.errors.append(code)

    def cells(self, rows: Ints) -> Texts:
        """The texts of some rows; empty for a row of -1."""
        return self.texts.take(pa.array(self.codes[rows], mask=rows < 0)).fill_null("")

    def categories(self) -> tuple[Ints, list[str]]:
        """The column as names: each row's index (-1 if missing), and each name in its commonest spelling."""
        counts = np.bincount(self.codes, minlength=len(self.texts))
        absent = self.absent | (~self.present & (self.type != "text" and self.present.sum() > 1))
        texts, indices = self.texts.to_pylist(), np.full(len(counts), -1)
        seen: dict[str, tuple[int, str]] = {}
        for code in np.argsort(-counts, kind="stable"):
            if not absent[code]:
                indices[code] = seen.setdefault(key(texts[code]), (len(seen), texts[code]))[0]
        return indices[self.codes], [name for _, name in seen.values()]

    def nodes(self) -> tuple[Ints, list[str]]:
        """As `categories`. Whole numbers that were all saved as 1.0, 2.0 and so on are 1 and 2 again."""
        codes, names = self.categories()
        whole = [re.fullmatch(r"(\d+)[.,]0+", name) for name in names]
        return codes, [found[1] for found in whole if found] if all(whole) else names

    def text(self, row: int) -> str:
        """A cell as written, short enough for a message."""
        return str(self.texts[self.codes[row]])[:40]

    def first(self, rows: Bools) -> tuple[int, str]:
        """The first of some rows, and its text."""
        return int(rows.argmax()), self.text(int(rows.argmax()))

    def share(self, values: Floats) -> float:
        """The share of the rows with a text that is present for which it gave a value."""
        rows = np.bincount(self.codes, minlength=len(self.texts))[self.present]
        return float(rows[~np.isnan(values)].sum() / max(rows.sum(), 1))

    def mostly(self, values: Floats) -> bool:
        """Whether the texts that gave no value are strays, and not the sign of another type."""
        return (share := self.share(values)) >= 0.95 or bool(share > 0.3 and np.isnan(values).mean() <= 0.25)


def shared_codes(codes: Ints, names: list[str], known: dict[str, tuple[int, str]]) -> Ints:
    """A column's categories in numbers that several columns share. New names join `known`, by their keys."""
    return np.array([*(known.setdefault(key(name), (len(known), name))[0] for name in names), -1])[codes]


def remove_codes(column: Column) -> None:
    """Well-known codes become missing values. Another value far from the rest may be an event, and stays."""
    for value, usual in find_codes(column.values).items():
        fact = f"'{column.name}' is {value:.15g} in {counted((column.values == value).sum(), 'row')}"
        if usual:
            column.remove(value)
            fact += ", an error code that is taken as missing."
            column.notes.append(Note("error-code", fact, "`codes: keep` keeps it."))
        else:
            advice = f'If that is no reading, write `missing: ["{column.name}={value:.15g}"]`.'
            column.notes.append(Note("far-value", f"{fact}, far from its other values.", advice))


def find_codes(values: Floats) -> dict[float, bool]:
    """Values that lie far from all readings, and recur or are well-known codes; and whether they are."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 3:
        return {}
    low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75])
    varied = len(distinct) >= 10
    usual = np.isin(distinct, _USUAL + _USUAL_HIGH)
    usual |= np.isin(distinct, _ALSO_READINGS) & (counts > 1) & varied
    recurring = (counts >= 3) & (np.abs(distinct - middle) > 4 * (high - low)) & varied
    # Many are a second cluster of readings, such as those of a sunny day.
    suspects = usual if recurring.sum() > 6 else usual | recurring
    found: dict[float, bool] = {}
    for index in np.flatnonzero(suspects):
        value = distinct[index]
        reach = 0.4 * abs(value) if usual[index] else abs(value - middle) / 2
        near: Bools = np.abs(distinct - value) <= _NEAR * abs(value)
        # What lies as far out, or nearly so. A few strays there do not hide a code.
        company = (np.sign(value - middle) * (distinct - value) > -reach) & ~suspects
        alone = 4 * counts[company].sum() <= counts[index] and near.sum() <= 4
        if alone and (~company & ~suspects).sum() >= 2:
            found |= dict.fromkeys(distinct[near].tolist(), bool(usual[near].any()))
    return found
