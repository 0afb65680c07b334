"""The one reader of tables: readings, positions and links."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Ints
from wsnmerge.errors import InputError, suggest
from wsnmerge.tables.columns import Column, settle
from wsnmerge.tables.layout.grid import TEXT, Sheet, matches
from wsnmerge.tables.names import key, some, words
from wsnmerge.tables.open import open_sheet
from wsnmerge.tables.options import TableFormat, find_files
from wsnmerge.tables.times import with_zone, zone_in
from wsnmerge.tables.unpack import check_size

FILE = "file"
"""The column that names each row's file, where a pattern is read."""
SECTION = "section"
"""On request, a column of the title above each row."""


@dataclass(eq=False)
class Table:
    path: Path
    columns: dict[str, Column]
    files: list[Path]
    file_of: Ints
    lines: Ints
    titles: list[dict[int, str]]
    row_notes: list[str]
    """What was skipped, dropped or filled."""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def notes(self) -> list[str]:
        """All that there is to say, of rows and of every column."""
        doubts = [column.doubt for column in self.columns.values() if column.doubt]
        said = [note for column in self.columns.values() for note in column.notes]
        return [*self.row_notes, *(f"{text} See {self.place(row)}." for row, text in doubts), *said]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Floats, times and text, indexed by line."""
        series = {}
        for name, column in self.columns.items():
            if column.type == "text":
                series[name] = column.texts.take(pa.array(column.codes, mask=column.missing)).to_pandas()
            elif column.type == "time":
                kind = "timedelta64[us]" if column.clock else "datetime64[us]"
                series[name] = pd.Series(np.round(column.values * 1e6).astype(kind))
            else:
                series[name] = pd.Series(column.values)
        return pd.DataFrame(series).set_axis(pd.Index(self.lines, name="line"))

    def place(self, row: int) -> str:
        file = f" of {self.files[self.file_of[row]].name}" if len(self.files) > 1 else ""
        return f"line {self.lines[row]}{file}"

    def error(self, row: int, message: str) -> InputError:
        return InputError(message, self.files[self.file_of[row]], int(self.lines[row]))

    def find(self, name: str) -> Column | None:
        """The column of that name, whatever its case and punctuation, and with or without its unit."""
        if name in self.columns:
            return self.columns[name]
        for simplify in (key, words, _without_unit):
            wanted = words(name) if simplify is _without_unit else simplify(name)
            found = [column for own, column in self.columns.items() if simplify(own) == wanted]
            if len(found) == 1 and wanted:
                return found[0]
        return self._sections() if key(name) == SECTION and any(self.titles) else None

    def column(self, name: str, setting: str) -> Column:
        """As `find`, for a column that the scenario's key `setting` asks for."""
        column = self.find(name)
        if column is None:
            advice = suggest(name, self.columns)
            if "column_2" in self.columns:
                advice += " `columns` names the columns of a file without a header."
            raise InputError(f"{self.path.name} has no column '{name}'. {advice}", key=setting)
        return column

    def sure(self, column: Column) -> Column:
        """Refuses a column whose values can be read in two ways."""
        if column.doubt:
            raise self.error(*column.doubt)
        return column

    def _sections(self) -> Column:
        cells = np.full(len(self), "", dtype=object)
        for file, titles in enumerate(self.titles):
            rows = self.file_of == file
            above = np.searchsorted(list(titles), self.lines[rows])
            cells[rows] = np.array(["", *titles.values()], dtype=object)[above]
        column = Column.of(SECTION, pa.array(cells, TEXT), TableFormat())
        column.values = np.full(len(self), np.nan)
        return column


def _without_unit(name: str) -> list[str]:
    return words(re.split(r"[,(\[/°%]", name)[0])


def read_table(path: Path | str, format: TableFormat | None = None) -> Table:
    """Reads a file, or all those that a pattern such as `logs/*.csv` matches."""
    path, format = Path(path), format or TableFormat()
    files = find_files(path)
    sheets, size = [], 0
    for file in files:
        sheets.append(_with_zones(open_sheet(file, format)))
        size += sum(cells.nbytes - 8 * len(cells) for cells in sheets[-1].columns)
        check_size(path, size)
    notes = [
        f"{file.name}: {note}" for file, sheet in zip(files, sheets, strict=True) for note in sheet.notes
    ]
    if len(notes) > 12:
        notes = _briefly(notes)
    counts = [len(sheet.lines) for sheet in sheets]
    file_of = np.repeat(np.arange(len(files)), counts)
    cells = (
        _stack(sheets, files, notes)
        if len(files) > 1
        else dict(zip(sheets[0].names, sheets[0].columns, strict=True))
    )
    if not cells:
        raise InputError("The file holds no table.", path)
    cells = _without_keys(cells)
    if files != [path]:
        cells.setdefault(FILE, pa.array(_file_names(files), TEXT).take(file_of))
    columns = {name: Column.of(name, texts, format) for name, texts in cells.items()}
    lines = np.concatenate([sheet.lines for sheet in sheets])
    table = Table(path, columns, files, file_of, lines, [sheet.titles for sheet in sheets], notes)
    settle(list(columns.values()), format, sheets[0].separator, table.place)
    for name in sheets[0].nominal & columns.keys():
        columns[name].type, columns[name].notes, columns[name].doubt = "text", [], None
    return table


def _with_zones(sheet: Sheet) -> Sheet:
    """A name such as `Date Time, GMT-04:00` says which zone the times below it are in."""
    for index, name in enumerate(sheet.names):
        if zone := zone_in(name)[1]:
            written, sheet.columns[index] = sheet.columns[index], with_zone(sheet.columns[index], zone)
            if zone != "+00:00" and written != sheet.columns[index]:
                sheet.notes.append(f"The times of '{name}' are turned from {zone} into UTC.")
    return sheet


def _without_keys(cells: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """A column without a name whose cells all read `temp=...` is the column `temp`."""
    named: dict[str, pa.Array] = {}
    for name, texts in cells.items():
        first = str(texts[0]) if len(texts) and re.fullmatch(r"column_\d+", name) else ""
        found = re.match(r"([A-Za-z][A-Za-z0-9_]*)=", first)
        if found and found[1] not in {*cells, *named} and matches(texts, f"(?:{found[0]}.*)?").all():
            named[found[1]] = pc.utf8_slice_codeunits(texts, found.end())
        else:
            named[name] = texts
    return named


def _briefly(notes: list[str]) -> list[str]:
    """Says once what holds for many files."""
    files: dict[str, list[str]] = {}
    for note in notes:
        file, _, text = note.partition(": ")
        files.setdefault(text, []).append(file)
    return [f"{some(names, 3)}: {text}" for text, names in files.items()]


def _file_names(files: list[Path]) -> list[str]:
    """The part of each path that tells the files apart: its name, its folder, or both."""
    stems = [re.sub(r"(\.[a-z]\w{0,6})+$", "", file.name, flags=re.IGNORECASE) for file in files]
    return [file.parent.name for file in files] if len({file.parent for file in files}) > 1 else stems


def _stack(sheets: list[Sheet], files: list[Path], notes: list[str]) -> dict[str, pa.Array]:
    """Joins files by column name. A serial number or a zone in a name does not make it another column."""
    names: dict[str, str] = {}
    by_file = []
    for sheet in sheets:
        plain = [re.sub(r"\s*\([^()]*S/N[^()]*\)", "", name) for name in sheet.names]
        if max(Counter(map(key, plain)).values(), default=0) > 1:
            plain = sheet.names
        alone = len({key(zone_in(name)[0]) for name in plain}) == len(plain)
        by_file.append(
            {
                names.setdefault(key(zone_in(name)[0]) if alone else key(name), name): cells
                for name, cells in zip(plain, sheet.columns, strict=True)
            }
        )
    stacked = {}
    for name in names.values():
        parts = [
            own.get(name, pa.repeat(pa.scalar("", TEXT), len(sheet.lines)))
            for own, sheet in zip(by_file, sheets, strict=True)
        ]
        stacked[name] = pa.concat_arrays(parts)
        if lacking := [file.name for file, own in zip(files, by_file, strict=True) if name not in own]:
            notes.append(f"The column '{name}' is missing in {some(lacking)}.")
    return stacked
