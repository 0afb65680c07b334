"""Tables that stand one below the other in a file, each under a header of its own."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.errors import InputError
from wsnmerge.tables.layout.body import tabulate
from wsnmerge.tables.layout.cells import Look, look
from wsnmerge.tables.layout.grid import TEXT, Grid, Sheet, mask
from wsnmerge.tables.layout.header import find_top
from wsnmerge.tables.options import TableFormat

MAX_BLOCKS = 2000


def tabulate_blocks(grid: Grid, format: TableFormat) -> list[Sheet]:
    """A sheet for each stretch of rows whose header differs from the one before."""
    starts = _new_headers(grid, format)
    if not starts:
        return [tabulate(grid, format)]
    where = int(grid.lines[starts[0]])
    if format.columns:
        raise InputError("A new header changes the columns, so `columns` cannot name them.", line=where)
    if len(starts) > MAX_BLOCKS:
        raise InputError(f"The header may change {MAX_BLOCKS:,} times in a file. Cut it down.", line=where)
    at_header, blocks = format.model_copy(update={"skip": 0}), pairwise([0, *starts, len(grid.lines)])
    sheets = [tabulate(grid.part(start, stop), at_header if start else format) for start, stop in blocks]
    sheets[0].notes.append(f"A new header in line {where} changes the columns. They are joined by name.")
    return sheets


def _new_headers(grid: Grid, format: TableFormat) -> list[int]:
    rows = np.flatnonzero(grid.filled() > 0)
    first = find_top(grid, rows, format).names if len(rows) else []
    names = {name for name in first if look(name) == Look.WORD}
    if len(names) < 2:
        return []
    spellings = [spell(name) for name in names for spell in (str, str.lower, str.upper, str.title)]
    hits = np.flatnonzero(mask(pc.is_in(grid.cells, pa.array(spellings, TEXT))))
    rows, counts = np.unique(np.searchsorted(grid.offsets, hits, "right") - 1, return_counts=True)
    starts, current, above = [], None, 0
    for row in rows[(2 * counts >= len(names)) & (counts >= 2)].tolist():
        header = [cell.lower() for cell in grid.row(row)]
        if any(look(cell) == Look.VALUE for cell in header):
            continue
        while not header[-1]:
            header.pop()
        # A line just below a header, or above it, gives its units or describes it.
        between = (cell for index in range(above + 1, row)[:20] for cell in grid.row(index))
        if current not in (None, header) and any(look(cell) == Look.VALUE for cell in between):
            starts.append(row)
        current, above = header, row
    return starts
