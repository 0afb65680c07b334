"""From a grid to named columns: which rows are data, and what becomes of the others."""

import re
from itertools import count, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Bools, Ints
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.tables.files import check_size
from wsnmerge.tables.layout.cells import (
    MISSING_NUMBER,
    TEXT,
    TIME_OF_DAY,
    TIME_WORDS,
    Grid,
    Look,
    Sheet,
    Texts,
    joined,
    look,
    mask,
    matches,
)
from wsnmerge.tables.layout.delimited import SPACES
from wsnmerge.tables.layout.header import COMMENT, Top, find_top
from wsnmerge.tables.names import key, some, words
from wsnmerge.tables.options import TableFormat
from wsnmerge.units import counted

MAX_BLOCKS = 2000
HOME_ASSISTANT = ["entity_id", "state", "last_changed"]
"""How its history begins. Only the rows of thermostats and the like have further cells."""
_SUMMARY = (
    r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|mittelwert|min|max|minimum|maximum"
    r"|count|std|st\.? ?dev|standard deviation)(?:[ :(].*)?"
)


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
    for before, sheet in pairwise(sheets):  # The title of a block stands above its header.
        sheet.titles = dict([*before.titles.items()][-1:]) | sheet.titles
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


def tabulate(grid: Grid, format: TableFormat, headed: bool = False) -> Sheet:
    """`headed` says that the first row is the header and all the others are data."""
    rows: Ints = np.flatnonzero(grid.filled() > 0)
    if not len(rows):
        raise InputError("The file holds no table." + (" Lower `skip`." if format.skip else ""))
    check_size(rows=len(rows), columns=int(grid.widths.max()))
    top = Top(grid.row(0), 0, 1, int(grid.widths[0]), []) if headed else find_top(grid, rows, format)
    above, body = rows[: top.start], rows[top.start :]
    names = _header_names(top, grid.separator)
    width = max(top.width, len(names))
    if format.columns and len(format.columns) in grid.widths[body]:
        width = max(width, len(format.columns))

    sheet = Sheet({}, grid.lines, separator=grid.separator)
    if len(skipped := above[above != top.header]):
        header = "No header" if top.header is None else f"The header is line {grid.lines[top.header]}"
        advice = f"{header}; skipped as titles or units: {_lines(grid, skipped)}. `skip` decides this."
        sheet.notes.append(Note("titles", advice=advice))
    other = _not_data(grid, body, above, top, width)
    if other.any():
        where = _lines(grid, body[other])
        sheet.notes.append(f"Skipped as titles, repeated headers, comments or totals: {where}.")
    titles = np.concatenate([above, body[other]])
    titles = titles[grid.filled()[titles] == 1]
    sheet.titles = {int(grid.lines[row]): "".join(grid.row(row)) for row in titles[:10_000]}

    body = _even_rows(grid, body[~other], width, names, sheet, format)
    columns, sheet.lines = [grid.column(index, body) for index in range(width)], grid.lines[body]
    if len(body) and matches(columns[0][:50], r"\d{20}\S{20,}.*").all():
        advice = "These records are packed, with no separator between their fields. Export a table, as CSV."
        raise InputError(advice, line=int(sheet.lines[0]))
    if top.header is None and not format.columns:
        sheet.notes.append(Note("no-header", advice="There is no header. `columns` gives the columns names."))
    elif names and not format.columns:
        names = _align(names, columns, sheet, int(grid.lines[top.header]))
    return name_columns(sheet, names, columns, format)


def _lines(grid: Grid, rows: Ints) -> str:
    return f"line{'s' if len(rows) > 1 else ''} {some(grid.lines[rows].tolist())}"


def _header_names(top: Top, separator: str) -> list[str]:
    """Without the mark of a comment before them, and without empty ones after them."""
    names = list(top.names)
    if names and re.fullmatch(COMMENT, names[0]) and separator in (SPACES, " ") and len(names) != top.width:
        del names[0]
    elif names:
        names[0] = re.sub(rf"^{COMMENT}\s*(?=\w)", "", names[0])
    if separator in (SPACES, " ") and len(names) > top.width:
        # Above rows between blanks, a comment may list its names with commas, or with units.
        line = " ".join(names)
        cuts = (re.split(mark, line) for mark in (r"\s*[,;]\s*", r" (?![(\[])"))
        names = next((cut for cut in cuts if len(cut) == top.width), names)
    while names and not names[-1] and len(names) > top.width:
        names.pop()
    return names


def _not_data(grid: Grid, body: Ints, above: Ints, top: Top, width: int) -> Bools:
    """Marks titles, repeated headers, comments and totals."""
    first = grid.column(0, body)
    valued = [grid.column(index, body) for index in top.valued[:12]]
    digits = sum((_starts_as_value(cells) for cells in valued), np.zeros(len(body), int))
    other: Bools = (grid.widths[body] == 1) & (top.width > 1) & ~_starts_as_value(first)
    # A spreadsheet pads a title to full width. It is the one phrase of its kind among names that recur.
    if top.width > 2 and (padded := grid.filled(1)[body] == 0).any():
        codes = first.dictionary_encode().indices.to_numpy()
        rare = (np.bincount(codes)[codes] == 1) & (2 * codes.max() < len(codes))
        other |= padded & rare & matches(first, r"\D+ .+")
    commented = matches(first, f"{COMMENT}.*")
    if commented.sum() < len(body) / 2:
        other[commented] |= ~matches(first.filter(commented), MISSING_NUMBER)

    # Only rows that lack a number somewhere need a closer look.
    suspects = np.flatnonzero(digits < len(valued)) if valued else np.arange(len(body))
    worded = np.any([~matches(cells.take(suspects), MISSING_NUMBER) for cells in valued], axis=0)
    other[suspects] |= worded & (digits[suspects] == 0) & (len(valued) > 1 or 0 in top.valued)

    for heading in (grid.row(row) for row in above[-20:]):
        place = next(index for index, cell in enumerate(heading) if cell)
        alike = mask(pc.equal(pc.utf8_lower(grid.column(place, body[suspects])), heading[place].lower()))
        for index in suspects[alike]:
            other[index] |= _keys(grid.row(body[index])) == _keys(heading)

    for index in np.flatnonzero(~other)[::-1][:10]:
        if not _is_footer([cell for cell in grid.row(body[index]) if cell], first, top):
            break
        other[index] = True
    lone = other & (grid.widths[body] == 1)
    other[lone] = ~_are_remains(first.filter(lone), first.filter(~other)[:10_000], width)
    return other


def _are_remains(lone: Texts, firsts: Texts, width: int) -> Bools:
    """A line of one cell is no title if it has another separator, or is the beginning of a row."""
    marks = pc.count_substring_regex(lone, r"[,;|\t] ?[-+]?\d").to_numpy()
    starts = {cell[:size] for cell in pc.unique(firsts).to_pylist() for size in range(5, min(len(cell), 80))}
    begun = mask(pc.is_in(lone, pa.array(starts, TEXT)))
    return np.asarray(begun | ((marks > 1) & (2 * marks >= width) & ~matches(lone, f"{COMMENT}.*")))


def _is_footer(cells: list[str], first: Texts, top: Top) -> bool:
    """Totals and closing words begin with a word that the first column has nowhere else."""
    rare = look(cells[0]) == Look.WORD and pc.sum(pc.equal(first, cells[0])).as_py() <= 1
    total = top.valued and re.fullmatch(_SUMMARY, cells[0], re.IGNORECASE)
    remark = 0 in top.valued and 2 * len(cells) <= top.width
    phrase = " " in cells[0] and len(cells) == 1 < top.width
    return bool(rare and (total or remark or phrase))


def _starts_as_value(cells: Texts) -> Bools:
    found = mask(pc.ascii_is_decimal(pc.utf8_slice_codeunits(cells, 0, 1)))
    rest = cells.filter(~found)
    found[~found] = matches(rest, r"[-+−–.,<>'$€£ ]{1,3}\d.*|[a-z]{3,9}\.?,? (?:[a-z]{3,9} +)?\d.*\d\d.*")
    return found


def _keys(row: list[str]) -> list[str]:
    return [key(cell) for cell in row if cell]


def _even_rows(
    grid: Grid, body: Ints, width: int, names: list[str], sheet: Sheet, format: TableFormat
) -> Ints:
    """The rows whose cells can be placed in columns."""
    widths = grid.widths[body]
    # Separators at the end of a line add nothing, whether all lines have them or only some.
    named = max((index + 1 for index, name in enumerate(names) if name), default=1)
    while width > max(named, len(format.columns or ())) and not grid.filled(width - 1)[body].any():
        width -= 1
    short, long = widths < width, grid.filled(width)[body] > 0
    # Between blanks, a name of two words or a lost gap would shift the cells that follow.
    shifted = grid.separator == SPACES or (grid.separator == " " and short.sum() > 0.9 * len(body))
    # Many writers leave out empty cells at the end. They do so often; a damaged row is rare.
    habit = short.sum() >= max(2, len(body) / 10) and not shifted and _in_place(grid, body, short)
    habit = habit or [key(name) for name in names[:3]] == HOME_ASSISTANT
    if short.any() and (format.ragged == "pad" or (format.ragged is None and habit)):
        fact = f"Filled {counted(short.sum(), 'short row')} with missing values at the end"
        where = _lines(grid, body[short])
        sheet.notes.append(Note("padded", f"{fact}: {where}.", "`ragged: drop` leaves them out."))
        short[:] = False
    for cells in np.unique(widths[short | long]).tolist():
        advice = "`ragged: pad` fills its end" if cells < width else "check `separator`"
        lines = grid.lines[body[(short | long) & (widths == cells)]].tolist()
        sheet.lost |= dict.fromkeys(lines, f"This row has {counted(cells, 'cell')}, not {width} ({advice})")
    return body[~(short | long)]


def _in_place(grid: Grid, body: Ints, short: Bools) -> bool:
    """Not so if the last cell of short rows is more like the next column than its own."""
    last = int(grid.widths[body[short]].max()) - 1
    own, above, beside = (
        pd.to_numeric(grid.column(place, body[rows][:1000]).to_pandas(), errors="coerce").median()
        for place, rows in ((last, short), (last, ~short), (last + 1, ~short))
    )
    return not 3 * abs(own - beside) < abs(own - above)


def _used(columns: list[Texts]) -> list[int]:
    """The places of the columns that hold something."""
    return [index for index, cells in enumerate(columns) if pc.any(pc.not_equal(cells, "")).as_py()]


def _align(names: list[str], columns: list[Texts], sheet: Sheet, line: int) -> list[str]:
    """A header may lack the name of a first column that numbers or times the rows, as R writes it."""
    used = max(_used(columns), default=-1) + 1
    # Blanks also cut "2024-01-31 9:00 PM" apart.
    for index in range(used - 1, 0, -1) if sheet.separator in (SPACES, " ") else ():
        if used > len(names) and matches(columns[index][:50], rf"{TIME_OF_DAY}|[ap]m").all():
            columns[index - 1] = joined(columns[index - 1], columns.pop(index), between=" ")
            used -= 1
    if used <= len(names):
        return names
    first, called = columns[0], set(words(names[0]))
    counts = matches(first[:50], r"\d{1,8}").all()
    fits = called & ({"id", "node", "mote", "index", "no", "n"} if counts else TIME_WORDS)
    reading = matches(first[:50], r"[-+]?\d{0,8}[.,]\d+").any()
    if used > len(names) + 1 or fits or reading or pc.count_distinct(first).as_py() < len(first):
        cause = f"The header has {counted(len(names), 'name')}, but the rows have {used} cells."
        raise InputError(f"{cause} Name each column with `columns`, or check `separator`.", line=line)
    advice = "The first column is taken to have no name. `columns` decides this."
    sheet.notes.append(Note("row-names", advice=advice))
    return ["", *names]


def name_columns(sheet: Sheet, names: list[str], columns: list[Texts], format: TableFormat) -> Sheet:
    """Gives the sheet each column under a name of its own, but for those with neither name nor contents."""
    used, names = _used(columns), list(format.columns or names)
    if format.columns and len(used) == len(names) and used[-1] >= len(names):
        columns = [columns[index] for index in used]
    elif format.columns and used and (used[-1] >= len(names) or len(names) > len(columns)):
        found, given = counted(used[-1] + 1, "cell"), counted(len(names), "name")
        cause = f"The rows have {found}, but `columns` has {given}. Write a name for each."
        raise InputError(cause, line=int(sheet.lines[0]))
    for index, cells in enumerate(columns):
        written = " ".join(names[index].split()) if index < len(names) else ""
        if written or index in used:
            base = written or f"column_{index + 1}"
            spellings = (f"{base}_{copy}" if copy > 1 else base for copy in count(1))
            if (name := next(name for name in spellings if name not in sheet.cells)) != base:
                sheet.notes.append(f"Column {index + 1} is also called '{base}'; here it is '{name}'.")
            sheet.cells[name] = cells
    return sheet
