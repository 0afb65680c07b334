"""Columns that are aligned with blanks, where only its position shows which column a cell is in."""

import re
from itertools import zip_longest

import numpy as np

from wsnmerge.tables.layout.grid import Grid, Texts, matches

_NUMBER = r"[-+]?\.?\d"
_TWO_NUMBERS = re.compile(r"[-+\d.,]+ +(?!\d{3}\b)[-+\d.,]+|.*\d  +[-+]?\d.*")
"""In one cell, unlike the groups of 1 013."""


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
