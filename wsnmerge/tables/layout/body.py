"""From a grid to named columns: which rows are data, and what becomes of the others."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Bools, Ints
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.tables.layout.cells import MISSING_NUMBER, TIME_OF_DAY, TIME_WORDS, Look, look
from wsnmerge.tables.layout.delimited import SPACES
from wsnmerge.tables.layout.grid import TEXT, Grid, Sheet, Texts, mask, matches
from wsnmerge.tables.layout.header import COMMENT, Top, find_top
from wsnmerge.tables.names import key, some, words
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.unpack import check_size
from wsnmerge.units import counted

HOME_ASSISTANT = ["entity_id", "state", "last_changed"]
"""How its history begins. Only the rows of thermostats and the like have further cells."""
_SUMMARY = (
    r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|mittelwert|min|max|minimum|maximum"
    r"|count|std|st\.? ?dev|standard deviation)(?:[ :(].*)?"
)


def tabulate(grid: Grid, path: Path, format: TableFormat, headed: bool = False) -> Sheet:
    """`headed` says that the first row is the header and all the others are data."""
    rows: Ints = np.flatnonzero(grid.filled() > 0)
    if not len(rows):
        raise InputError("The file holds no table." + (" Lower `skip`." if format.skip else ""), path)
    check_size(path, rows=len(rows), columns=int(grid.widths.max()))
    top = Top(grid.row(0), 0, 1, int(grid.widths[0]), []) if headed else find_top(grid, rows, format)
    above, body = rows[: top.start], rows[top.start :]
    names = _header_names(top, grid.separator)
    width = max(top.width, len(names))
    if format.columns and len(format.columns) in grid.widths[body]:
        width = max(width, len(format.columns))

    sheet = Sheet([], [], grid.lines, separator=grid.separator)
    if skipped := [int(grid.lines[row]) for row in above if row != top.header]:
        header = "No header" if top.header is None else f"The header is line {grid.lines[top.header]}"
        sheet.notes.append(
            Note(
                "titles",
                advice=f"{header}; skipped as titles or units: {_lines(skipped)}. `skip` decides this.",
            )
        )
    other = _not_data(grid, body, above, top)
    lone = np.flatnonzero(other & (grid.widths[body] == 1))
    other[lone] = ~_are_remains(grid.column(0, body[lone]), grid.column(0, body[~other][:10_000]), width)
    if other.any():
        where = _lines(grid.lines[body[other]].tolist())
        sheet.notes.append(f"Skipped as titles, repeated headers, comments or totals: {where}.")
    titles = np.concatenate([above, body[other]])
    titles = titles[grid.filled()[titles] == 1]
    sheet.titles = {int(grid.lines[row]): "".join(grid.row(row)) for row in titles[:10_000]}

    body = _even_rows(grid, body[~other], width, names, sheet, format)
    sheet.columns = [grid.column(index, body) for index in range(width)]
    sheet.lines = grid.lines[body]
    if not format.columns:
        names = _align(names, sheet, path, int(grid.lines[top.header or 0]))
        if top.header is None:
            sheet.notes.append(
                Note("no-header", advice="There is no header. `columns` gives the columns names.")
            )
    if len(body) and matches(sheet.columns[0][:50], r"\d{20}\S{20,}.*").all():
        advice = "These records are packed, with no separator between their fields. Export a table, as CSV."
        raise InputError(advice, path, int(sheet.lines[0]))
    name_columns(sheet, names, path, format)
    return sheet


def _lines(numbers: list[int]) -> str:
    return f"line{'s' if len(numbers) > 1 else ''} {some(numbers)}"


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


def _not_data(grid: Grid, body: Ints, above: Ints, top: Top) -> Bools:
    """Marks titles, repeated headers, comments and totals."""
    first = grid.column(0, body)
    valued = [grid.column(index, body) for index in top.valued[:12]]
    digits = sum((_starts_as_value(cells) for cells in valued), np.zeros(len(body), int))
    other: Bools = (grid.widths[body] == 1) & (top.width > 1) & ~_starts_as_value(first)
    other |= _padded_titles(grid, body, first) & (top.width > 2)
    commented = mask(pc.match_substring_regex(first, f"^{COMMENT}"))
    if commented.sum() < len(body) / 2:
        other[commented] |= ~matches(first.filter(commented), MISSING_NUMBER)

    # Only rows that lack a number somewhere need a closer look.
    suspects = np.flatnonzero(digits < len(valued)) if valued else np.arange(len(body))
    worded = np.zeros(len(suspects), int)
    for cells in valued:
        worded += ~matches(cells.take(suspects), MISSING_NUMBER)
    other[suspects] |= (worded > 0) & (digits[suspects] == 0) & (len(valued) > 1 or 0 in top.valued)

    for heading in (grid.row(row) for row in above[-20:]):
        place = next(index for index, cell in enumerate(heading) if cell)
        alike = mask(pc.equal(pc.utf8_lower(grid.column(place, body[suspects])), heading[place].lower()))
        for index in suspects[alike]:
            other[index] |= _keys(grid.row(body[index])) == _keys(heading)

    other[_footer(grid, body, np.flatnonzero(~other), first, top)] = True
    return other


def _are_remains(lone: Texts, firsts: Texts, width: int) -> Bools:
    """A line of one cell is no title if it has another separator, or is the beginning of a row."""
    marks = pc.count_substring_regex(lone, r"[,;|\t] ?[-+]?\d").to_numpy()
    starts = {cell[:size] for cell in pc.unique(firsts).to_pylist() for size in range(5, min(len(cell), 80))}
    begun = mask(pc.is_in(lone, pa.array(starts, TEXT)))
    return np.asarray(begun | ((marks > 1) & (2 * marks >= width) & ~matches(lone, f"{COMMENT}.*")))


def _footer(grid: Grid, body: Ints, kept: Ints, first: Texts, top: Top) -> list[int]:
    """Totals and closing words stand last, and begin with a word that the first column has nowhere else."""
    found = []
    for index in kept[::-1][:10]:
        cells = [cell for cell in grid.row(body[index]) if cell]
        rare = look(cells[0]) == Look.WORD and pc.sum(pc.equal(first, cells[0])).as_py() <= 1
        total = top.valued and re.fullmatch(_SUMMARY, cells[0], re.IGNORECASE)
        remark = 0 in top.valued and 2 * len(cells) <= top.width
        phrase = " " in cells[0] and len(cells) == 1 < top.width
        if not (rare and (total or remark or phrase)):
            break
        found.append(int(index))
    return found


def _padded_titles(grid: Grid, body: Ints, first: Texts) -> Bools:
    """A spreadsheet pads a title to full width. It is the one phrase of its kind among names that recur."""
    titles: Bools = (grid.filled()[body] == 1) & (grid.filled(1)[body] == 0)
    if titles.any():
        codes = first.dictionary_encode().indices.to_numpy()
        titles &= (
            (np.bincount(codes)[codes] == 1) & (2 * codes.max() < len(codes)) & matches(first, r"\D+ .+")
        )
    return titles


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
        where = _lines(grid.lines[body[short]].tolist())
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


def _is_empty(cells: Texts) -> bool:
    return not pc.any(pc.not_equal(cells, "")).as_py()


def _align(names: list[str], sheet: Sheet, path: Path, line: int) -> list[str]:
    """A header may lack the name of a first column that numbers or times the rows, as R writes it."""
    columns = sheet.columns
    used = len(columns) - next((n for n, cells in enumerate(reversed(columns)) if not _is_empty(cells)), 0)
    if not names or used <= len(names) or not len(sheet.lines):
        return names
    if sheet.separator in (SPACES, " "):
        # Blanks also cut "2024-01-31 9:00 PM" apart.
        for index in range(used - 1, 0, -1):
            if used > len(names) and matches(columns[index][:50], rf"{TIME_OF_DAY}|[ap]m").all():
                columns[index - 1] = pc.binary_join_element_wise(
                    columns[index - 1], columns.pop(index), pa.scalar(" ", TEXT)
                )
                used -= 1
        if used == len(names):
            return names
    first, called = columns[0], set(words(names[0]))
    counts = matches(first[:50], r"\d{1,8}").all()
    fits = called & ({"id", "node", "mote", "index", "no", "n"} if counts else TIME_WORDS)
    reading = matches(first[:50], r"[-+]?\d{0,8}[.,]\d+").any()
    if used > len(names) + 1 or fits or reading or pc.count_distinct(first).as_py() < len(first):
        raise InputError(
            f"The header has {counted(len(names), 'name')}, but the rows have {used} cells. "
            "Name each column with `columns`, or check `separator`.",
            path,
            line,
        )
    sheet.notes.append(
        Note("row-names", advice="The first column is taken to have no name. `columns` decides this.")
    )
    return ["", *names]


def name_columns(sheet: Sheet, names: list[str], path: Path, format: TableFormat) -> None:
    """Gives each column a name of its own, and drops those that have neither name nor contents."""
    if format.columns:
        names = list(format.columns)
        used = [index for index, cells in enumerate(sheet.columns) if not _is_empty(cells)]
        if len(used) == len(names) and used[-1] >= len(names):
            sheet.columns = [sheet.columns[index] for index in used]
        elif used and (used[-1] >= len(names) or len(names) > len(sheet.columns)):
            raise InputError(
                f"The rows have {counted(used[-1] + 1, 'cell')}, but `columns` has "
                f"{counted(len(names), 'name')}. Write a name for each.",
                path,
                int(sheet.lines[0]),
            )
    kept: dict[str, Texts] = {}
    for index, cells in enumerate(sheet.columns):
        written = " ".join(names[index].split()) if index < len(names) else ""
        if written or not _is_empty(cells):
            name = base = written or f"column_{index + 1}"
            copies = 1
            while name in kept:
                copies += 1
                name = f"{base}_{copies}"
            if copies > 1:
                sheet.notes.append(f"Column {index + 1} is also called '{base}'; here it is '{name}'.")
            kept[name] = cells
    sheet.names, sheet.columns = list(kept), list(kept.values())
