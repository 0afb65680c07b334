"""Opening a file of any supported format as a sheet of text."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.errors import InputError, suggest
from wsnmerge.tables.delimited import split
from wsnmerge.tables.layout.body import name_columns, tabulate
from wsnmerge.tables.layout.grid import TEXT, Grid, Sheet
from wsnmerge.tables.names import key, some
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.unpack import MAX_CELLS, as_text, check_size, read_bytes

_ARFF = re.compile(r"(?:[ \t]*(?:%.*)?\n)*+[ \t]*@(?:relation|attribute)\s", re.IGNORECASE)
_ARFF_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)
_WITHOUT_EFFECT = {
    "a text file": ("sheet",),
    "a workbook": ("separator", "encoding"),
    "Parquet": ("sheet", "separator", "encoding", "skip", "ragged"),
}


def open_sheet(path: Path, format: TableFormat) -> Sheet:
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        kind, sheet = "Parquet", _parquet(content, path, format)
    elif content.startswith(b"PK\x03\x04"):
        kind, sheet = "a workbook", _workbook(content, path, format)
    else:
        kind, sheet = "a text file", _text(content, path, format)
    for setting in _WITHOUT_EFFECT[kind]:
        if getattr(format, setting) is not None:
            sheet.notes.append(f"`{setting}` has no effect on {kind}.")
    return sheet


def _text(content: bytes, path: Path, format: TableFormat) -> Sheet:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is an old or locked Excel workbook. Save it as xlsx or CSV.", path)
    text = as_text(content, path, format.encoding)
    if len(text) > MAX_CELLS:
        check_size(path, rows=sum(map(text.count, ",;|\t\n")), columns=1)
    if _ARFF.match(text):
        return _arff(text, path, format)
    if re.match(r'\s*(?:<[?!]|<html|\[\s*[{\[]|\{\s*\n|\{".*\n\s*(?:\{"|$))', text, re.IGNORECASE):
        raise InputError("This is JSON, XML or HTML, not a table. Export it as CSV.", path)
    if text.startswith('{"') and format.skip is None:
        # The K7 format: a line of JSON, then CSV.
        format = format.model_copy(update={"skip": 1})
    return tabulate(split(text, format.separator, format.skip or 0), path, format)


def _parquet(content: bytes, path: Path, format: TableFormat) -> Sheet:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_size(path, stored, about.num_rows, about.num_columns)
        names = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        parts, size = [[pa.array([], TEXT)] for _ in names], 0
        # A repeated text is stored once, so its real size is added up before it is spelt out.
        coded = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=names)
        for batch in coded.iter_batches(columns=names):
            for part, column in zip(parts, batch.columns, strict=True):
                if pa.types.is_dictionary(column.type):
                    size += pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
                else:
                    size += column.nbytes
                check_size(path, size)
                part.append(pc.utf8_trim_whitespace(column.cast(TEXT)).fill_null(""))
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"The Parquet file cannot be read ({error}). Export it again.", path) from None
    columns = [pa.concat_arrays(part) for part in parts]
    sheet = Sheet([], columns, np.arange(len(columns[0]) if columns else 0) + 1)
    if nested := [name for name in file.schema_arrow.names if name not in names]:
        sheet.notes.append(f"Left out columns of lists or records: {some(nested)}.")
    name_columns(sheet, names, path, format)
    return sheet


def _workbook(content: bytes, path: Path, format: TableFormat) -> Sheet:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            pages = [page for page in book.worksheets if page.sheet_state == "visible"]
            if format.sheet is not None:
                pages = [page for page in book.worksheets if key(page.title) == key(format.sheet)]
                if not pages:
                    advice = suggest(format.sheet, book.sheetnames)
                    raise InputError(f"There is no `sheet` '{format.sheet}'. {advice}", path)
            grids = {page.title: Grid.of_rows(_page_rows(page, path, format.skip or 0)) for page in pages}
        title = max(grids, key=lambda title: grids[title].filled().sum())
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its XML and zip readers raise.
        raise InputError(f"The workbook cannot be read ({error}). Save it again as xlsx.", path) from None
    sheet = tabulate(grids[title], path, format)
    if others := [other for other in grids if other != title and grids[other].filled().any()]:
        sheet.notes.insert(0, f"Read the sheet '{title}', and not {some(others)}. `sheet` decides this.")
    return sheet


def _page_rows(page: Any, path: Path, skip: int) -> Iterator[tuple[int, list[str]]]:
    page.reset_dimensions()  # Many writers state them wrongly.
    rows, width = [], 0
    for line, values in enumerate(page.iter_rows(values_only=True), 1):
        cells = [_cell_text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        width = max(width, len(cells))
        check_size(path, rows=line, columns=max(width, 1))
        if cells and line > skip:
            rows.append((line, cells))
    # A workbook has no ragged rows: each cell knows its column.
    return ((line, cells + [""] * (width - len(cells))) for line, cells in rows)


def _cell_text(value: object) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "" if value is None else str(value)


def _arff(text: str, path: Path, format: TableFormat) -> Sheet:
    """Not SciPy's reader, which refuses strings, and files whose values belie their declared type."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("%")]
    start = next((index for index, (_, line) in enumerate(lines) if line.lower().startswith("@data")), None)
    declared = [found for _, line in lines[:start] if (found := _ARFF_ATTRIBUTE.match(line))]
    if start is None or not declared:
        raise InputError("An ARFF file needs @attribute lines, and then @data.", path)
    names = [found[1] or found[2] or found[3] or "" for found in declared]
    rows = [
        (lines[start][0], names),
        *((number, _arff_row(line, path, number)) for number, line in lines[start + 1 :]),
    ]
    sheet = tabulate(Grid.of_rows(rows, ","), path, format, headed=True)
    sheet.nominal = frozenset(
        name for name, found in zip(sheet.names, declared, strict=False) if found[4].startswith("{")
    )
    return sheet


def _arff_row(line: str, path: Path, number: int) -> list[str]:
    if line.startswith("{"):
        raise InputError(
            "Sparse ARFF is not read. Save it with Weka's SparseToNonSparse filter.", path, number
        )
    quote = "'" if re.search(r"(?:^|[,\t])\s*'", line) else '"'
    separator = "," if "," in line else "\t" if "\t" in line else " "
    try:
        reader = csv.reader(
            [line], delimiter=separator, quotechar=quote, escapechar="\\", skipinitialspace=True
        )
        return [cell.strip('"') for cell in next(reader)]
    except csv.Error as error:
        raise InputError(f"This row cannot be read ({error}). Mend it.", path, number) from None
