"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from wsnmerge.errors import InputError, suggest
from wsnmerge.tables.layout.body import tabulate
from wsnmerge.tables.layout.grid import Grid, Sheet
from wsnmerge.tables.names import key, some
from wsnmerge.tables.options import ALL_SHEETS, TableFormat
from wsnmerge.tables.unpack import check_size


def read_workbook(content: bytes, path: Path, format: TableFormat, all_sheets: bool) -> list[Sheet]:
    """The sheet that is asked for, or the fullest; on request, with all others that have its columns."""
    import openpyxl

    try:
        check_size(path, sum(item.file_size for item in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            pages = [page for page in book.worksheets if page.sheet_state == "visible"]
            if format.sheet not in (None, ALL_SHEETS):
                pages = [page for page in book.worksheets if key(page.title) == key(format.sheet or "")]
                if not pages:
                    advice = suggest(format.sheet or "", book.sheetnames)
                    raise InputError(f"There is no `sheet` '{format.sheet}'. {advice}", path)
            grids = {page.title: Grid.of_rows(_page_rows(page, path, format.skip or 0)) for page in pages}
        title = max(grids, key=lambda title: grids[title].filled().sum())
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its XML and zip readers raise.
        raise InputError(
            f"This is no workbook ({error}). Save it as xlsx; an archive needs .zip.", path
        ) from None
    sheets = {title: tabulate(grids[title], path, format)}
    others = [other for other in grids if other != title and grids[other].filled().any()]
    for other in others:
        with suppress(InputError):
            if _alike(sheet := tabulate(grids[other], path, format), sheets[title]):
                sheets[other] = sheet
    advice = f"`sheet: '{ALL_SHEETS}'` joins those with the same columns." if len(sheets) > 1 else ""
    if all_sheets or format.sheet == ALL_SHEETS:
        advice = ""
    else:
        sheets = {title: sheets[title]}
    if left := [other for other in others if other not in sheets]:
        read = f"the sheet '{title}'" if len(sheets) == 1 else f"{len(sheets)} sheets"
        sheets[title].notes.insert(
            0, f"Read {read}, and not {some(left)}. {advice or '`sheet` decides this.'}"
        )
    for name, sheet in sheets.items():
        sheet.page = name if len(sheets) > 1 else ""
    return [sheets[name] for name in grids if name in sheets]


def _alike(sheet: Sheet, fullest: Sheet) -> bool:
    own, wanted = ({key(re.sub(r"\(.*", "", name)) for name in each.names} for each in (sheet, fullest))
    return len(sheet.lines) > 0 and 3 * len(own & wanted) >= 2 * max(len(own), len(wanted))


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
