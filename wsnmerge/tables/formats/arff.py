"""Weka's ARFF files."""

import csv
import re
from pathlib import Path

from wsnmerge.errors import InputError
from wsnmerge.tables.layout.body import tabulate
from wsnmerge.tables.layout.grid import Grid, Sheet
from wsnmerge.tables.options import TableFormat

ARFF = re.compile(r"(?:[ \t]*(?:%.*)?\n)*+[ \t]*@(?:relation|attribute)\s", re.IGNORECASE)
_ARFF_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)


def read_arff(text: str, path: Path, format: TableFormat) -> Sheet:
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
