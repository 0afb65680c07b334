"""Opening a file of any supported format as a sheet of text."""

import re
from pathlib import Path

from wsnmerge.errors import InputError
from wsnmerge.tables.formats.arff import ARFF, read_arff
from wsnmerge.tables.formats.parquet import read_parquet
from wsnmerge.tables.formats.workbook import read_workbook
from wsnmerge.tables.layout.body import tabulate
from wsnmerge.tables.layout.delimited import split
from wsnmerge.tables.layout.grid import Sheet
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.unpack import MAX_CELLS, as_text, check_size, read_bytes

_WITHOUT_EFFECT = {
    "a text file": ("sheet",),
    "a workbook": ("separator", "encoding"),
    "Parquet": ("sheet", "separator", "encoding", "skip", "ragged"),
}


def open_sheet(path: Path, format: TableFormat) -> Sheet:
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        kind, sheet = "Parquet", read_parquet(content, path, format)
    elif content.startswith(b"PK\x03\x04"):
        kind, sheet = "a workbook", read_workbook(content, path, format)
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
    if ARFF.match(text):
        return read_arff(text, path, format)
    if re.match(r'\s*(?:<[?!]|<html|\[\s*[{\[]|\{\s*\n|\{".*\n\s*(?:\{"|$))', text, re.IGNORECASE):
        raise InputError("This is JSON, XML or HTML, not a table. Export it as CSV.", path)
    if text.startswith('{"') and format.skip is None:
        # The K7 format: a line of JSON, then CSV.
        format = format.model_copy(update={"skip": 1})
    return tabulate(split(text, format.separator, format.skip or 0), path, format)
