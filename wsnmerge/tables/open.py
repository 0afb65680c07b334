"""Opening a file of any supported format as a sheet of text."""

import re
from pathlib import Path

from wsnmerge.errors import InputError
from wsnmerge.notes import no_effect
from wsnmerge.tables.formats import json_text
from wsnmerge.tables.formats.arff import ARFF, read_arff
from wsnmerge.tables.formats.parquet import read_parquet
from wsnmerge.tables.formats.workbook import read_workbook
from wsnmerge.tables.formats.xml_text import read_places
from wsnmerge.tables.layout.blocks import tabulate_blocks
from wsnmerge.tables.layout.body import name_columns
from wsnmerge.tables.layout.delimited import split
from wsnmerge.tables.layout.grid import Sheet
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.unpack import MAX_CELLS, as_text, check_size, read_bytes

_K7 = re.compile(r'\{".*\}\s*[\r\n]"?[A-Za-z][^{\n]*[,;\t]')
"""A line of JSON, and then CSV."""
_WITHOUT_EFFECT = {
    "a text file": ("sheet",),
    "a workbook": ("separator", "encoding"),
    "Parquet": ("sheet", "separator", "encoding", "skip"),
    "JSON or line protocol": ("sheet", "separator"),
    "XML": ("sheet", "separator", "skip", "ragged", "columns"),
}


def open_sheets(path: Path, format: TableFormat, all_sheets: bool = False) -> list[Sheet]:
    """One sheet, or several that are to be joined. `all_sheets` is the default for `sheet: '*'`."""
    kind, sheets = _open(read_bytes(path), path, format, all_sheets)
    for setting in _WITHOUT_EFFECT[kind]:
        if getattr(format, setting) is not None:
            sheets[0].notes.append(no_effect(setting, f"this is {kind}"))
    return [json_text.unfold_cells(sheet) for sheet in sheets]


def _open(content: bytes, path: Path, format: TableFormat, all_sheets: bool) -> tuple[str, list[Sheet]]:
    if content.startswith(b"PAR1"):
        return "Parquet", [read_parquet(content, path, format)]
    if content.startswith(b"PK\x03\x04"):
        return "a workbook", read_workbook(content, path, format, all_sheets)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is an old or locked Excel workbook. Save it as xlsx or CSV.", path)
    text = as_text(content, path, format.encoding)
    del content
    if format.skip is None and _K7.match(text[:100_000]):
        format = format.model_copy(update={"skip": 1})
    if re.match(r"\s*<(?:[?!]|html|kml|gpx)", text, re.IGNORECASE):
        if not re.search(r"<(?:\w+:)?(?:kml|gpx)\b", text[:100_000]):
            raise InputError("This is XML or HTML, but neither KML nor GPX. Export it as CSV.", path)
        return "XML", [read_places(text, path)]
    below = re.sub(".*\n", "\n", text, count=format.skip) if format.skip else text
    if sheet := json_text.read_records(below, path):
        name_columns(sheet, sheet.names, path, format)
        kind, sheets = "JSON or line protocol", [sheet]
    else:
        check_size(path, rows=sum(map(text.count, ",;|\t\n")) if len(text) > MAX_CELLS else 0, columns=1)
        if ARFF.match(text):
            return "a text file", [read_arff(text, path, format)]
        kind, sheets = (
            "a text file",
            tabulate_blocks(split(text, format.separator, format.skip or 0), path, format),
        )
    sheets[-1].unfinished = text.count("\n") + 1
    return kind, sheets
