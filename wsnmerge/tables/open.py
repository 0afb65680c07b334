"""Opening a file of any supported format as a sheet of text."""

import re
from pathlib import Path

from wsnmerge.errors import InputError
from wsnmerge.notes import no_effect
from wsnmerge.tables.formats.arff import ARFF, read_arff
from wsnmerge.tables.formats.json_text import read_records, unfold_cells
from wsnmerge.tables.formats.parquet import read_parquet
from wsnmerge.tables.formats.workbook import read_workbook
from wsnmerge.tables.formats.xml_text import read_places
from wsnmerge.tables.layout.blocks import tabulate_blocks
from wsnmerge.tables.layout.delimited import split
from wsnmerge.tables.layout.grid import Sheet
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.unpack import MAX_CELLS, as_text, check_size, read_bytes

_K7 = re.compile(r'\{".*\}(?=[ \t]*\n\s*"?[A-Za-z#`][^{,;\t]*+[,;\t](?![\s\S]*\n\{))')
"""A line of JSON above a table."""
_WITHOUT_EFFECT = {
    "a text file": ("sheet",),
    "a workbook": ("separator", "encoding"),
    "Parquet": ("sheet", "separator", "encoding", "skip"),
    "JSON or line protocol": ("sheet", "separator"),
    "XML": ("sheet", "separator", "skip", "ragged", "columns"),
}


def open_sheets(path: Path, format: TableFormat, all_sheets: bool = False) -> list[Sheet]:
    """One sheet, or several that are to be joined. `all_sheets` is the default for `sheet: '*'`."""
    try:
        kind, sheets = _open(read_bytes(path), format, all_sheets)
        idle = (setting for setting in _WITHOUT_EFFECT[kind] if getattr(format, setting) is not None)
        sheets[0].notes += [no_effect(setting, f"this is {kind}") for setting in idle]
        return [unfold_cells(sheet) for sheet in sheets]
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
