"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from wsnmerge.errors import InputError, suggest
from wsnmerge.tables.files import check_size, failing_as
from wsnmerge.tables.layout.body import tabulate
from wsnmerge.tables.layout.cells import Grid, Sheet
from wsnmerge.tables.names import key, some
from wsnmerge.tables.options import ALL_SHEETS, TableFormat


def read_workbook(content: bytes, format: TableFormat, all_sheets: bool) -> list[Sheet]:
    """The sheet that is asked for, or the fullest; on request, with all others that have its columns."""
    import openpyxl

    failure = "This is no workbook ({}). Save it as xlsx; an archive needs .zip."
    with failing_as(failure), warnings.catch_warnings(action="ignore"):
        check_size(size=sum(item.file_size for item in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        pages = [page for page in book.worksheets if page.sheet_state == "visible"]
        if (name := format.sheet) and name != ALL_SHEETS:
            pages = [page for page in book.worksheets if key(page.title) == key(name)]
            if not pages:
                raise InputError(f"There is no `sheet` '{name}'. {suggest(name, book.sheetnames)}")
        grids = {page.title: Grid.of_rows(_page_rows(page, format.skip or 0)) for page in pages}
        title = max(grids, key=lambda title: grids[title].filled().sum())
    fullest, alike = tabulate(grids[title], format), {}
    for name, grid in grids.items():
        with suppress(InputError):
            if name == title or _alike(sheet := tabulate(grid, format), fullest):
                alike[name] = fullest if name == title else sheet
    sheets = alike if all_sheets or format.sheet == ALL_SHEETS else {title: fullest}
    if left := [name for name, grid in grids.items() if name not in sheets and grid.filled().any()]:
        read = f"the sheet '{title}'" if len(sheets) == 1 else f"{len(sheets)} sheets"
        joins = f"`sheet: '{ALL_SHEETS}'` joins those with the same columns."
        advice = joins if len(alike) > len(sheets) else "`sheet` decides this."
        fullest.notes.insert(0, f"Read {read}, and not {some(left)}. {advice}")
    return [replace(own, page=name, titles={}) if len(sheets) > 1 else own for name, own in sheets.items()]


def _alike(sheet: Sheet, fullest: Sheet) -> bool:
    own, wanted = ({key(re.sub(r"\(.*", "", name)) for name in each.cells} for each in (sheet, fullest))
    return len(sheet.lines) > 0 and 3 * len(own & wanted) >= 2 * max(len(own), len(wanted))


def _page_rows(page: Any, skip: int) -> Iterator[tuple[int, list[str]]]:
    page.reset_dimensions()  # Many writers state them wrongly.
    rows, width = [], 0
    for line, values in enumerate(page.iter_rows(values_only=True), 1):
        cells = [_cell_text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        width = max(width, len(cells))
        check_size(rows=line, columns=max(width, 1))
        if cells and line > skip:
            rows.append((line, cells))
    # A workbook has no ragged rows: each cell knows its column.
    return ((line, cells + [""] * (width - len(cells))) for line, cells in rows)


def _cell_text(value: object) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "" if value is None else str(value)
