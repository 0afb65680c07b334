"""The one reader of tables: readings, positions and links."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Bools, Ints
from wsnmerge.errors import InputError, suggest
from wsnmerge.notes import Note, no_effect
from wsnmerge.tables.columns import Column
from wsnmerge.tables.files import (
    MAX_CELLS,
    as_text,
    check_size,
    file_names,
    find_files,
    origins,
    read_bytes,
    tables_below,
)
from wsnmerge.tables.formats.arff import ARFF, read_arff
from wsnmerge.tables.formats.json_text import read_records, unfold_cells
from wsnmerge.tables.formats.parquet import read_parquet
from wsnmerge.tables.formats.workbook import read_workbook
from wsnmerge.tables.formats.xml_text import read_places
from wsnmerge.tables.inference import settle
from wsnmerge.tables.layout.body import tabulate_blocks
from wsnmerge.tables.layout.cells import TEXT, Sheet, Texts, mask, matches, stack
from wsnmerge.tables.layout.delimited import split
from wsnmerge.tables.names import key, some, without_path, without_unit, words
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.times import with_zone, zone_in
from wsnmerge.units import counted

FILE = "file"
"""The column that names each row's file, where a pattern is read."""
SHEET = "sheet"
"""The column that names each row's sheet, where several are joined."""
ORIGIN = "origin"
"""On request, a column of what each file's path says beside a date."""
SECTION = "section"
"""On request, a column of the title above each row."""
_K7 = re.compile(r'\{".*\}(?=[ \t]*\n\s*"?[A-Za-z#`][^{,;\t]*+[,;\t](?![\s\S]*\n\{))')
"""A line of JSON above a table."""
_WITHOUT_EFFECT = {
    "a text file": ("sheet",),
    "a workbook": ("separator", "encoding"),
    "Parquet": ("sheet", "separator", "encoding", "skip"),
    "JSON or line protocol": ("sheet", "separator"),
    "XML": ("sheet", "separator", "skip", "ragged", "columns"),
}


@dataclass(eq=False)
class Table:
    path: Path
    files: list[Path]
    sheets: list[Sheet]
    """Without their cells."""
    sheet_of: Ints
    lines: Ints
    row_notes: list[str]
    """What was skipped, dropped or filled."""
    format: TableFormat
    columns: dict[str, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def notes(self) -> list[str]:
        """All that there is to say, of rows and of every column."""
        doubts = [column.doubt for column in self.columns.values() if column.doubt]
        said = [note for column in self.columns.values() for note in column.notes]
        return [*self.row_notes, *(f"{text} See {self.place(row)}." for row, text in doubts), *said]

    @property
    def joins_sheets(self) -> bool:
        return SHEET in self.columns and any(sheet.page for sheet in self.sheets)

    def place(self, row: int) -> str:
        sheet = self.sheets[self.sheet_of[row]]
        page = f" of the sheet {sheet.page}" if sheet.page else ""
        return f"line {self.lines[row]}{page}" + (f" of {sheet.file.name}" if len(self.files) > 1 else "")

    def error(self, row: int, message: str) -> InputError:
        return InputError(message, self.sheets[self.sheet_of[row]].file, int(self.lines[row]))

    def refuse(self, column: Column, rows: Bools, what: str, advice: str) -> None:
        """Stops at the first of `rows`, if there is one, since its cell is no `what`."""
        if rows.any():
            row, text = column.first(rows)
            raise self.error(row, f"'{text}' is no {what} (column '{column.name}'). {advice}")

    def having(self, rows: Bools, what: str, notes: list[str]) -> Ints:
        """The numbers of `rows`, which have `what` is needed. The others are counted in a note."""
        if not rows.any():
            raise InputError(f"No row has {what}.", self.path)
        if lost := int((~rows).sum()):
            fact = f"{self.path.name}: Dropped {counted(lost, 'row')} without {what}."
            notes.append(Note("dropped-rows", fact))
        return np.flatnonzero(rows)

    def find(self, name: str) -> Column | None:
        """The column of that name, whatever its case and punctuation, and with or without its unit."""
        if name in self.columns:
            return self.columns[name]
        for simplify in (key, words, without_unit, without_path, lambda own: words(own.partition(".")[2])):
            wanted = key(name) if simplify is key else words(name)
            found = [column for own, column in self.columns.items() if simplify(own) == wanted]
            if len(found) == 1 and wanted:
                return found[0]
        if key(name) == ORIGIN and len(self.files) > 1:
            return Column.of(ORIGIN, self.by_sheet(origins([sheet.file for sheet in self.sheets])))
        return self._sections() if key(name) == SECTION and any(each.titles for each in self.sheets) else None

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

    def as_nodes(self, column: Column) -> Column:
        """Among names, NA is one too, unless `missing` lists it. The new column takes the old one's place."""
        names = column.absent & matches(column.texts, "(?-i:NA|Na|na|Nan|Nat)")
        names &= ~mask(pc.is_in(pc.utf8_lower(column.texts), column.marks))
        if names.any() and (column.type == "text" or column.absent.all()):
            column = self.columns[column.name] = replace(column, type="text", absent=column.absent & ~names)
        return column

    def by_sheet(self, texts: list[str]) -> Texts:
        """From a text for each sheet to one for each row."""
        return pa.array(texts, TEXT).take(self.sheet_of)

    def _sections(self) -> Column:
        cells = np.full(len(self), "", dtype=object)
        for number, sheet in enumerate(self.sheets):
            rows = self.sheet_of == number
            above = np.searchsorted(list(sheet.titles), self.lines[rows])
            cells[rows] = np.array(["", *sheet.titles.values()], dtype=object)[above]
        return Column.of(SECTION, pa.array(cells, TEXT))

    def rearranged(self, cells: dict[str, Texts], rows: Ints, notes: list[str]) -> "Table":
        """A table of other cells, whose rows stem from `rows` of this one. Types are decided anew."""
        check_size(self.path, rows=len(rows), columns=len(cells))
        table = replace(self, sheet_of=self.sheet_of[rows], lines=self.lines[rows])
        table.row_notes = self.row_notes + notes
        return table.fill(cells)

    def fill(self, cells: dict[str, Texts]) -> "Table":
        """Takes its columns out of `cells`, one by one to spare memory."""
        self.columns = {name: Column.of(name, cells.pop(name), self.format.missing) for name in list(cells)}
        settle(list(self.columns.values()), self.format, self.sheets[0].separator, self.place)
        return self


def read_table(path: Path | str, format: TableFormat | None = None, all_sheets: bool = False) -> Table:
    """Reads a file, or all those of a folder or of a pattern such as `logs/*.csv`.

    `all_sheets` joins a workbook's sheets unless `format` names one.
    """
    path, format = Path(path), format or TableFormat()
    files, sheets, size = find_files(path), list[Sheet](), 0
    for file in files:
        sheets += (opened := open_sheets(file, format, all_sheets))
        size += sum(cells.nbytes - 8 * len(cells) for sheet in opened for cells in sheet.cells.values())
        check_size(path, size)
    _account_for_losses(sheets, format)
    cells, notes = join(sheets)
    if path.is_dir() and (others := sorted(file.name for file in tables_below(path).keys() - set(files))):
        advice = "A pattern such as *.csv decides this."
        notes.append(f"Left out files of another format: {some(others)}. {advice}")
    cells = _without_flags(_without_keys(cells), format, notes)
    if not cells:
        raise InputError(" ".join(["The file holds no table.", *notes[:1]]), path)
    sheet_of = np.repeat(np.arange(len(sheets)), [len(sheet.lines) for sheet in sheets])
    for sheet in sheets:
        sheet.cells = {}
    table = Table(path, files, sheets, sheet_of, np.concatenate([own.lines for own in sheets]), notes, format)
    if files != [path]:
        cells.setdefault(FILE, table.by_sheet(file_names([sheet.file for sheet in sheets])))
    if any(sheet.page for sheet in sheets):
        cells.setdefault(SHEET, table.by_sheet([sheet.page for sheet in sheets]))
    for name in sheets[0].nominal & table.fill(cells).columns.keys():
        table.columns[name] = replace(table.columns[name], type="text", notes=[], doubt=None)
    return table


def _account_for_losses(sheets: list[Sheet], format: TableFormat) -> None:
    """A few records that cannot be read get a note; more are refused."""
    lost = sum(len(sheet.lost) for sheet in sheets)
    # A logger that loses power leaves its last line unfinished.
    cut = sum(sheet.unfinished in sheet.lost for sheet in sheets if not format.ragged)
    tolerated = format.tolerates(lost - cut, sum(len(sheet.lines) for sheet in sheets))
    for sheet in sheets:
        if (line := min(sheet.lost, default=0)) and not tolerated:
            cause = f"{sheet.lost[line]}. {counted(lost, 'record')} cannot be read"
            advice = "mend the file, export a table as CSV, or write `ragged: drop` to leave such records out"
            raise InputError(f"{cause}: {advice}.", sheet.file, line)
        if line:
            fact = f"Left out {counted(len(sheet.lost), 'damaged record')}, first in line {line}."
            sheet.notes.append(Note("damaged", fact, f"{sheet.lost[line]}."))


def _with_zones(sheet: Sheet) -> Sheet:
    """A name such as `Date Time, GMT-04:00` says which zone the times below it are in."""
    for name, written in sheet.cells.items():
        if zone := zone_in(name)[1]:
            sheet.cells[name] = with_zone(written, zone)
            if zone != "+00:00" and written != sheet.cells[name]:
                sheet.notes.append(f"The times of '{name}' are turned from {zone} into UTC.")
    return sheet


def _without_keys(cells: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """A column without a name whose cells all read `temp=...` is the column `temp`."""
    named: dict[str, pa.Array] = {}
    for name, texts in cells.items():
        first = str(texts[0]) if len(texts) and re.fullmatch(r"column_\d+", name) else ""
        found = re.match(r"([A-Za-z][A-Za-z0-9_]*)=", first)
        if found and found[1] not in {*cells, *named} and matches(texts, f"(?:{found[0]}.*)?").all():
            name, texts = found[1], pc.utf8_slice_codeunits(texts, found.end())
        named[name] = texts
    return named


def _without_flags(cells: dict[str, Texts], format: TableFormat, notes: list[str]) -> dict[str, Texts]:
    """NOAA's `+0157,1` is a value and a quality code. Unlike a decimal, it is steady, but for 1 and 5."""
    paired = [name for name, texts in cells.items() if matches(texts[:1000], r"(?:[-+]?\d{4,5},\w)?").all()]
    for name in () if format.decimal else paired:
        sample = cells[name].filter(matches(cells[name], r"[-+]?0.+"))[:1000].to_pandas()
        if sample.nunique() > 2 and sample.str[-1].replace("5", "1").value_counts().max() > 0.7 * len(sample):
            flags = r"^\+?9+,\w$|^.*,[37]$|,\w$"  # Nines are no value, and the codes 3 and 7 a wrong one.
            values = {name: pc.replace_substring_regex(cells[name], flags, "") for name in paired}
            fact = f"{some(paired)}: each cell is a value and a quality code, which is left out."
            notes.append(Note("quality-codes", fact, "`decimal: ','` reads them as decimals."))
            return cells | values
    return cells


def open_sheets(path: Path, format: TableFormat, all_sheets: bool = False) -> list[Sheet]:
    """One sheet, or several that are to be joined. `all_sheets` is the default for `sheet: '*'`."""
    try:
        kind, sheets = _open(read_bytes(path), format, all_sheets)
        idle = (setting for setting in _WITHOUT_EFFECT[kind] if getattr(format, setting) is not None)
        sheets[0].notes += [no_effect(setting, f"this is {kind}") for setting in idle]
        return [replace(_with_zones(unfold_cells(sheet)), file=path) for sheet in sheets]
    except InputError as error:
        error.file = path
        raise


def _open(content: bytes, format: TableFormat, all_sheets: bool) -> tuple[str, list[Sheet]]:
    if content.startswith(b"PAR1"):
        return "Parquet", [read_parquet(content, format)]
    if content.startswith(b"PK\x03\x04"):
        return "a workbook", read_workbook(content, format, all_sheets)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is an old or locked Excel workbook. Save it as xlsx or CSV.")
    text = as_text(content, format.encoding)
    del content
    if about := _K7.match(text[:100_000]):
        text = text[about.end() :]
    if re.match(r"\s*<(?:[?!]|html|kml|gpx|simconf)", text, re.IGNORECASE):
        return "XML", [read_places(text)]
    if sheet := read_records(text, format):
        return "JSON or line protocol", [sheet]
    check_size(rows=sum(map(text.count, ",;|\t\n")) if len(text) > MAX_CELLS else 0, columns=1)
    if ARFF.match(text):
        return "a text file", [read_arff(text, format)]
    sheets = tabulate_blocks(split(text, format.separator, format.skip or 0), format)
    sheets[-1].unfinished = text.count("\n") + 1
    return "a text file", sheets


def join(sheets: list[Sheet]) -> tuple[dict[str, Texts], list[str]]:
    """The cells, and the sheets' notes under their labels. What holds for several is said once."""
    said: dict[Note, list[str]] = {}
    for sheet in sheets:
        for note in sheet.notes:
            said.setdefault(Note.of(note), []).append(sheet.label)
    notes: list[str] = [note.about(some(names, 3)) for note, names in said.items()]
    if len(sheets) == 1:
        return sheets[0].cells, notes
    spelt: dict[str, str] = {}
    for sheet in sheets:
        # A serial number or a zone in a name makes no other column.
        plain = [re.sub(r"\s*\([^()]*S/N[^()]*\)", "", name) for name in sheet.cells]
        keys = [key(zone_in(name)[0]) for name in plain]
        if len(set(keys)) < len(keys):
            plain = keys = list(sheet.cells)
        sheet.cells = dict(zip(map(spelt.setdefault, keys, plain), sheet.cells.values(), strict=True))
    for name in spelt.values():
        if lacking := [sheet.label for sheet in sheets if sheet.cells and name not in sheet.cells]:
            notes.append(f"The column '{name}' is missing in {some(list(dict.fromkeys(lacking)))}.")
    return stack([sheet.cells for sheet in sheets], [len(sheet.lines) for sheet in sheets]), notes
