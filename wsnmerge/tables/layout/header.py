"""Finding the header among the titles, units and comments at the top of a table."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, compress, filterfalse, takewhile

import numpy as np

from wsnmerge.arrays import Ints
from wsnmerge.tables.layout.cells import TIME_WORDS, Grid, Look, look
from wsnmerge.tables.names import words
from wsnmerge.tables.options import TableFormat

COMMENT = r"(?:#|//|%)"
_TOP_ROWS = 500
_USUAL_NAMES = TIME_WORDS | {"node", "mote", "id", "x", "y", "temp", "temperature", "humidity", "rh", "value"}
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[°º℃℉].{0,2}|%.{0,3}|[a-zµμ]{1,6}/[a-z²³^\d]{1,6}|deg.{0,8}|units?|[ymdh]{2,4}[-/:.].*|-+"
    r"|[mkµμuhc]?(?:m|s|v|a|w|pa|g|l|hz|bar|b)|c|f|k|h|min|sec|lux|lx|pp[mb]|dbm?|volts?|mph|kph|inhg|psi|percent"
    r"|celsius|fahrenheit|met(?:er|re)s|seconds|yr|mo|dy|hr|mn|nmi|ft|utc|ts|rn|avg|smp|max|tot"
    r"|string|text|double|float\d*|long|int(?:eger|\d*)|bool(?:ean)?|number|numeric",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Top:
    """How a table begins."""

    names: list[str]
    """Empty where there is no header."""
    header: int | None
    start: int
    """The first row that may be data."""
    width: int
    """The usual number of cells in a row of data."""
    valued: list[int]
    """The columns that mostly hold numbers or times."""


def find_top(grid: Grid, rows: Ints, format: TableFormat) -> Top:
    """`rows` are those that are not blank."""
    sample = [grid.row(row) for row in rows[np.linspace(0, len(rows) - 1, min(len(rows), 200)).astype(int)]]
    width, valued = _shape(sample)
    top = [grid.row(row) for row in rows[:_TOP_ROWS]]
    if valued:
        header, start = _by_values(top, grid.lines[rows[:_TOP_ROWS]], width, valued, bool(format.columns))
    else:
        header, start = _by_repeats(top, sample, width)
    if top[0][0] in ("TOA5", "TOACI1") and len(top) > 1:
        header, start = 1, max(start, 2)
    elif format.skip is not None and header is not None:
        header = 0
    names = [] if header is None else _names(top, header, start)
    return Top(names, None if header is None else int(rows[header]), start, width, valued)


def _shape(sample: list[list[str]]) -> tuple[int, list[int]]:
    plain = [row for row in sample if not re.match(COMMENT, row[0])] or sample
    with_values = [row for row in plain if any(look(cell) == Look.VALUE for cell in row)]
    data = with_values if len(with_values) > len(plain) / 5 else plain
    # The later half, since a short table may have more lines above its header than below.
    data = data[len(data) // 2 :] if len(data) > 5 else data
    widths = Counter(len(row) for row in data)
    width = max(widths, key=lambda width: (widths[width], width))
    full = [row for row in plain if len(row) == width]
    full = full[len(full) // 2 :]
    looks = [Counter(look(row[column]) for row in full) for column in range(width)]
    return width, [column for column, seen in enumerate(looks) if seen[Look.VALUE] > seen[Look.WORD]]


def _by_values(
    top: list[list[str]], lines: Ints, width: int, valued: list[int], named: bool
) -> tuple[int | None, int]:
    """The header has words where the rows below have numbers."""
    looks = [Counter(look(row[column]) for column in valued if column < len(row)) for row in top]
    worded, values = ([seen[kind] for seen in looks] for kind in (Look.WORD, Look.VALUE))
    plain = [index for index, row in enumerate(top) if not _commented(row)]
    data = [values[index] >= max(worded[index], 1) and 2 * len(top[index]) > width for index in plain]
    # The data proper is a run of rows, since a line or two of numbers may describe the logger.
    runs = {
        index: sum(takewhile(bool, data[place : place + 4]))
        for place, index in enumerate(plain)
        if data[place] and not worded[index]
    }
    first_data = next(compress(plain, data), None)
    first_run = max(runs, key=runs.__getitem__, default=len(top) if first_data is None else first_data)
    # A row that names a node or a class of those below is one of them, though a number of it is damaged.
    below = {pair for index in runs for pair in enumerate(top[index]) if look(pair[1]) == Look.WORD}
    apart = [below.isdisjoint(enumerate(row)) for row in top]

    def may_name(index: int) -> bool:
        row = top[index]
        # Names may be numbers, such as depths; but with `columns` given, that is a row with a bad cell.
        has_words = worded[index] > (values[index] if named else 0) and (len(row) > 1 or width <= 2)
        varied = 2 * len(set(row) - {""}) >= min(width, len(valued) + 1) or worded[index] == len(valued) > 2
        setting = any(cell == ":" or "=" in (cell[:1], cell[-1:]) for cell in row[:5])
        return has_words and varied and not setting

    # A logger's settings, as `Range = 950 cm` above `[Data]`, name no columns.
    sections = (index for index in range(first_run) if "".join(top[index]).lower() == "[data]")
    if not (candidates := list(filter(may_name, range(max(sections, default=0), first_run)))):
        return None, first_data or 0
    # What stands above the last blank line is more likely a description than a header.
    blanks_before = lines - np.arange(len(lines))
    parted = blanks_before < blanks_before[max(first_run - 1, 0)]
    # Of equals, one that is no data; then the one that sounds most like names; then the nearest to the data.
    fit = {at: _fit(top[at], width) - 1.1 * parted[at] for at in candidates}
    best = max(candidates, key=lambda at: (fit[at], apart[at], _familiar(top[at]), at))
    header = top.index(top[best])

    def describes(index: int) -> bool:
        """Units have letters. A cell of digits without any was a value, and is damaged."""
        row = top[index]
        damaged = any(look(cell) == Look.WORD and re.fullmatch(r"\d[\d\W]+", cell) for cell in row)
        # The second form is that of the US Geological Survey: a width and a type for each column.
        units = (not values[index] and _units(row)) or all(re.fullmatch(r"\d+[sdn]", cell) for cell in row)
        explains = index < first_run and worded[index] > values[index]
        return apart[index] and not damaged and (units or explains)

    start = next(filterfalse(describes, range(header + 1, len(top))), len(top))
    # Below a line of ports, the line that names the time has the quantities.
    timed = (index for index in range(header, start) if top[index][0].lower() in TIME_WORDS - {"ts", "utc"})
    return header if _familiar(top[header]) else next(timed, header), start


def _by_repeats(top: list[list[str]], sample: list[list[str]], width: int) -> tuple[int | None, int]:
    """In a table of words alone, the header is the first full row, unless its words are values too."""
    full = (row for row in top if len(row) >= width - 1 and 2 * sum(map(bool, row)) > width)
    first = top.index(next(filterfalse(_commented, full), top[0]))
    below = {pair for row in sample if row != top[first] for pair in enumerate(row) if pair[1]}
    return (None, first) if 2 * len(below & set(enumerate(top[first]))) >= width else (first, first + 1)


def _commented(row: list[str]) -> bool:
    return row[0] in ("#", "%") or bool(re.match(COMMENT, row[0]) and look(row[0]) == Look.WORD)


def _fit(row: list[str], width: int) -> float:
    """How well a row would name `width` columns. A title cut at its blanks or commas fits only by chance."""
    cells = row[1:] if row[0] in ("#", "%", "//") and len(row) != width else row
    names = len({cell for cell in cells if cell and look(cell) != Look.VALUE})
    remark = _commented(row) and not _familiar(row)
    return min(names, width) - 0.75 * (len(cells) != width) - 1.1 * remark - 1.2 * _units(cells)


def _familiar(row: list[str]) -> int:
    spellings = ([cell.lower(), *(word for word in words(cell)[:1] if word[1:])] for cell in row[:50])
    return sum(not _USUAL_NAMES.isdisjoint(own) for own in spellings)


def _units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    return 3 * sum(len(cell) < 40 and bool(_UNIT.fullmatch(cell)) for cell in cells) >= 2 * len(cells)


def _names(top: list[list[str]], header: int, start: int) -> list[str]:
    """A name may be spread over several lines, as "Hi" above "Temp"."""
    names = top[header]
    for other in (header - 1, header + 1, header - 2):
        row = top[other] if 0 <= other < start else []
        filled, words_in_row = [name for name in names if name], sum(look(cell) == Look.WORD for cell in row)
        if len(row) != len(names) or words_in_row < 2:
            continue
        # A merged cell stands over all the columns up to the next.
        repeated = len(set(filled)) < len(filled)
        if repeated and other < header and 2 * sum(map(bool, row)) <= len(row):
            row = list(accumulate(row, lambda left, cell: cell or left, initial=""))[1:]
        pairs = zip(*((row, names) if other < header else (names, row)), strict=True)
        joined = [f"{above} {below}".strip() for above, below in pairs]
        continued = other == header - 1 and not row[0] and 2 * words_in_row >= len(row) and not _units(row)
        if (repeated and len(set(joined)) > len(set(names))) or continued:
            names = joined if names[0] in names[1:] else [names[0] or joined[0], *joined[1:]]
    return names
