"""Weka's ARFF files."""

import csv
import re

from wsnmerge.errors import InputError
from wsnmerge.tables.files import failing_as
from wsnmerge.tables.layout.body import tabulate
from wsnmerge.tables.layout.cells import Grid, Sheet
from wsnmerge.tables.options import TableFormat

ARFF = re.compile(r"(?:[ \t]*(?:%.*)?\n)*+[ \t]*@(?:relation|attribute)\s", re.IGNORECASE)
_ARFF_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)


def read_arff(text: str, format: TableFormat) -> Sheet:
    """Not SciPy's reader, which refuses strings, and files whose values belie their declared type."""
    lines = [line.strip() for line in text.split("\n")]
    start = next((number for number, line in enumerate(lines, 1) if line.lower().startswith("@data")), 0)
    if not (declared := list(filter(None, map(_ARFF_ATTRIBUTE.match, lines[:start])))):
        raise InputError("An ARFF file needs @attribute lines, and then @data.")
    names = [found[1] or found[2] or found[3] or "" for found in declared]
    rows = (_row(number, line) for number, line in enumerate(lines[start:], start + 1) if line[:1] != "%")
    with failing_as("A row cannot be read ({}). Mend it."):
        grid = Grid.of_rows([(start, names), *rows], ",")
    sheet = tabulate(grid, format, headed=True)
    sheet.nominal = {name for name, found in zip(sheet.cells, declared, strict=False) if found[4][:1] == "{"}
    return sheet


def _row(number: int, line: str) -> tuple[int, list[str]]:
    if line.startswith("{"):
        raise InputError("Sparse ARFF is not read. Save it by Weka's SparseToNonSparse filter.", line=number)
    quote = "'" if re.search(r"(?:^|[,\t])\s*'", line) else '"'
    separator = "," if "," in line else "\t" if "\t" in line else " "
    reader = csv.reader([line], delimiter=separator, quotechar=quote, escapechar="\\", skipinitialspace=True)
    return number, [cell.strip('"') for cell in next(reader)]
