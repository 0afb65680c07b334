"""Cutting text into cells, at a separator or by their positions.

The sniffers of `csv` and CleverCSV take decimal commas between blanks for separators, and miss ragged
tables.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.tables.layout.cells import TEXT, Grid, Look, Texts, look, matches

SPACES = "spaces"
_ALIGNED = "aligned"  # Two blanks or more, so that a cell may hold one.
_NOTHING = "\0"
# How far each is trusted: commas and blanks also stand inside cells.
_CANDIDATES = {"\t": 1.0, ";": 1.0, "|": 1.0, ",": 0.95, SPACES: 0.8, _ALIGNED: 0.8, _NOTHING: 0.3}
_BLANKS = {SPACES: r"[ \t]+", _ALIGNED: r"[ \t]{2,}|\t"}
_PLACE = re.compile(r"(?:SRID=\d+;)?POINT ?Z? ?\([^()]*\)|(?<=[\d°]) ?[NS] +[\d.]+°")
"""Marks inside a place separate no cells."""
_UNSPLIT = re.compile(r"[\t;|,\"]|\d\s+[-+]?\d|\s\s|\S\s+[-+]?\d+\.\d")
_NUMBER = r"[-+]?\.?\d"
_TWO_NUMBERS = re.compile(r"[-+\d.,]+ +(?!\d{3}\b)[-+\d.,]+|.*\d  +[-+]?\d.*")
"""In one cell, unlike the groups of 1 013."""


def split(text: str, separator: str | None, skip: int = 0) -> Grid:
    """Cut by `separator`, or else by the one that gives the most even rows and the cleanest cells."""
    lines = pc.split_pattern(pa.array([text], TEXT), "\n").flatten()
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE):
        separator, skip = separator or declared[1], max(skip, 1)
    lines = lines[min(skip, len(lines)) :]
    if text.startswith('"') and matches(lines, r'|"(?:[^"]|"")*"').all():
        # A spreadsheet that took each line for one cell has put it in quotes.
        lines = pc.replace_substring(pc.utf8_slice_codeunits(lines, 1, -1), '""', '"')
    if separator is not None:
        return _cut(lines, "\t" if separator == "tab" else separator, skip)
    grid = _cut(lines, _sniff(lines), skip)
    uneven = grid.separator == _ALIGNED or (grid.separator == SPACES and _evenness(grid) < 1)
    if not (uneven and "  " in text):
        return grid
    # Where single spaces separate, two in a row enclose an empty cell.
    single = _cut(lines, " ", skip)
    if _evenness(single) > _evenness(grid) and np.median(single.widths) <= grid.widths.max():
        return single
    gaps = (1, 2) if grid.separator == SPACES else (2, 1)
    placed = filter(None, (by_position(lines, gap, skip) for gap in gaps))
    return max(placed, key=_evenness, default=grid)


def _evenness(grid: Grid) -> float:
    widths = grid.widths[grid.filled() > 0]
    return float(np.bincount(widths).max() / len(widths)) if len(widths) else 1.0


def _sniff(lines: Texts) -> str:
    spread = np.linspace(0, len(lines) - 1, min(len(lines), 120)).astype(int)
    sample = [_PLACE.sub("place", line[:4000]) for line in lines.take(spread).to_pylist() if line.strip()]
    sample = [line for line in sample if not line.startswith(("#", "//", "%"))] or sample
    # The later half, since a short table may have more lines above its header than below.
    rows = [line for line in sample if re.search(r"\d", line)]
    rows = rows if 2 * len(rows) >= len(sample) else sample
    rows = rows[len(rows) // 2 :] if len(rows) > 2 else rows
    named = sample and look(sample[0].strip()) == Look.WORD and not re.search("[\t;|,]", sample[0])
    if named and sample[1:] and all(re.fullmatch(r"\s*[-+]?\d+([.,]\d+)?\s*", row) for row in sample[1:]):
        return _NOTHING  # Numbers under one name have a decimal comma, not a separator.
    return max(_CANDIDATES, key=lambda separator: _merit(rows, separator))


def _merit(sample: list[str], separator: str) -> float:
    rows = [_cut_line(line, separator) for line in sample]
    widths = Counter(len(row) for row in rows if len(row) > 1 or separator == _NOTHING)
    if not widths:
        return 0.0
    cells = [cell.strip() for row in rows for cell in row[:30] if len(row) in widths]
    clean = sum(look(cell) != Look.WORD or not _UNSPLIT.search(cell) for cell in cells) / len(cells)
    evenness = (max(widths.values()) + widths.total()) / 2 / len(rows)
    return evenness * (0.2 + clean) * _CANDIDATES[separator]


def _cut_line(line: str, separator: str) -> list[str]:
    if separator in _BLANKS:
        if '"' not in line or separator == _ALIGNED:
            return [cell.strip('"') for cell in re.split(_BLANKS[separator], line.strip())]
        line, separator = line.replace("\t", " ").strip(), " "
    elif '"' not in line:
        return line.split(separator)
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return line.split(separator)


def _cut(lines: Texts, separator: str, skipped: int) -> Grid:
    if pc.any(pc.match_substring(lines, '"')).as_py():
        mark = f"\\x{ord(separator[0]):02x}"
        cell = f'(?: *"[^"{mark}]*" *|[^"{mark}]*)'
        if separator in _BLANKS or not matches(lines, f"{cell}(?:{mark}{cell})*").all():
            return Grid.of_rows(_quoted_rows(lines.to_pylist(), separator, skipped), separator)
        lines = pc.replace_substring(lines, '"', "")
    if separator in _BLANKS:
        lists = pc.split_pattern_regex(pc.utf8_trim_whitespace(lines), _BLANKS[separator])
    else:
        lists = pc.split_pattern(lines, separator)
    return Grid.of_lists(lists, np.arange(len(lines)) + skipped + 1, separator)


def _quoted_rows(lines: list[str], separator: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """A quoted cell may span a few lines, but a quote that is never closed spoils only its own."""
    index = 0
    while index < len(lines):
        cells, used = _cut_line(lines[index], separator), 1
        if lines[index].count('"') % 2 and separator not in _BLANKS:
            following = (line + "\n" for line in lines[index : index + 20])
            reader = csv.reader(following, delimiter=separator, strict=True)
            with suppress(csv.Error):
                cells, used = [cell.replace("\n", " ") for cell in next(reader)], reader.line_num
        yield skipped + index + 1, cells
        index += used


def by_position(lines: Texts, gap: int, skipped: int) -> Grid | None:
    """`gap` blanks or more part two cells. None if the rows do not keep to such columns."""
    cell = re.compile(r"\S+" if gap == 1 else r"\S+(?: \S+)*")
    data = matches(lines, rf"(?:[^#%]*\s)?{_NUMBER}.*\s{_NUMBER}.*") & ~matches(lines, r'.*["\t].*')
    # The top ends at the last line of words before three rows of numbers, or before the last row.
    run = np.flatnonzero(data[:-2] & data[1:-1] & data[2:])
    top = run[0] if len(run) else np.flatnonzero(data).max(initial=0)
    worded = np.flatnonzero((~data & matches(lines, r".*\pL.*"))[:top])
    below = np.arange(len(lines)) > worded.max(initial=-1)
    data &= below
    sample = [line[:4000] for line in lines.filter(data)[:: data.sum() // 500 + 1].to_pylist()]
    taken = "".join("x" if "".join(above).strip() else " " for above in zip_longest(*sample, fillvalue=""))
    spans = [found.span() for found in cell.finditer(taken)]
    if len(sample) < 2 or any(_TWO_NUMBERS.fullmatch(line[a:b].strip()) for line in sample for a, b in spans):
        return None

    def cells(line: str, is_data: bool) -> list[str]:
        own, cut = cell.findall(line), [line[start:end] for start, end in spans if start < len(line)]
        if is_data and " ".join(cut).split() == line.split():
            return cut
        # A header that single blanks separate is not aligned, even above rows that are.
        return (_placed(line, spans) if len(own) != len(spans) and "  " in line else None) or own

    return Grid.of_rows(enumerate(map(cells, lines.to_pylist(), below), skipped + 1), " ")


def _placed(line: str, spans: list[tuple[int, int]]) -> list[str] | None:
    """Each word in the column that it overlaps most, or else its phrase does. No two phrases share one."""
    cells, ends = [""] * len(spans), [0] * len(spans)
    for phrase in re.finditer(r"\S+(?: \S+)*", line):
        for word in re.compile(r"\S+").finditer(line, *phrase.span()):
            own, whole = (
                [min(b, part.end()) - max(a, part.start()) for a, b in spans] for part in (word, phrase)
            )
            place = int(np.argmax(own if max(own) > 0 else whole))
            if cells[place] and ends[place] + 1 < word.start():
                return None
            cells[place], ends[place] = f"{cells[place]} {word[0]}", word.end()
    return cells
