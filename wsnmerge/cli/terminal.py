"""Tables on standard output; progress and messages on standard error. Users' names are never markup.

rich is imported where it is used, since it would add a third to the time that help takes.
"""

import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from shutil import get_terminal_size
from textwrap import fill, wrap
from time import monotonic
from typing import Any

SECONDS_BETWEEN_LOG_LINES = 10
PROSE_WIDTH = 22
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FIGURE = re.compile(r"[-+~≈<>≥ ]*[\d.]|[-–]?$")


def _printable(text: object) -> str:
    """Text from a file must not steer the terminal."""
    return _CONTROL.sub("?", str(text))


def say(message: object) -> None:
    """One line, never wrapped, so that a path in it can be copied."""
    print(_printable(message), file=sys.stderr)


def show_prose(text: str) -> None:
    show(fill(text, get_terminal_size().columns, break_long_words=False, break_on_hyphens=False))


def show(text: object = "") -> None:
    print(_printable(text))


def show_table(headers: Sequence[str], rows: Sequence[Sequence[object]], labels: int = 1) -> None:
    """Headers and prose wrap; figures never do. A wide table is split, and repeats its `labels` columns."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    width = Console().width
    columns = [_Column(header, [row[i] for row in rows], i >= labels) for i, header in enumerate(headers)]
    parts = [deepcopy(columns[:labels])]
    for column in columns[labels:]:
        if len(parts[-1]) > labels and _span([*parts[-1], column]) > width:
            parts.append(deepcopy(columns[:labels]))
        parts[-1].append(column)
    for part in parts:
        _widen(part, width)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
        for column in part:
            side: Any = "right" if column.figures else "left"
            table.add_column(Text(column.header), justify=side, overflow="fold", width=column.width)
        for cells in zip(*(column.cells for column in part), strict=True):
            table.add_row(*map(Text, cells))
        console = Console(width=max(width, _span(part)))
        with console.capture() as capture:
            console.print(table)
        if part is not parts[0]:
            print()
        print(re.sub(r" +\n", "\n", capture.get()), end="")


class _Column:
    def __init__(self, header: str, values: list[object], may_be_figures: bool) -> None:
        self.header, self.cells = _printable(header), [_printable(value) for value in values]
        self.figures = may_be_figures and all(map(_FIGURE.match, self.cells))
        longest = max([1, *map(len, [*header.split(), *self.cells])])
        self.width = longest if self.figures else min(longest, PROSE_WIDTH)


def _span(columns: list[_Column]) -> int:
    return sum(column.width + 2 for column in columns) - 2


def _widen(columns: list[_Column], width: int) -> None:
    """Spare room goes to wrapped cells first, and then to the header with the most lines."""
    for column in columns:
        wanted = max(map(len, column.cells), default=0) - column.width
        column.width += max(min(wanted, width - _span(columns)), 0)
    while _span(columns) < width:
        tallest = max(columns, key=lambda column: len(wrap(column.header, column.width)))
        if len(wrap(tallest.header, tallest.width)) <= 2:
            break
        tallest.width += 1


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar with the time left. Where standard error is no terminal, an occasional line instead."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        yield _progress_lines(label)
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    with Progress(*columns, TimeRemainingColumn(), "left", console=console, transient=True) as bar:
        task = bar.add_task(_printable(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _progress_lines(label: str) -> Callable[[int, int], None]:
    last = monotonic()
    first: tuple[float, int] | None = None

    def update(done: int, total: int) -> None:
        nonlocal last, first
        now = monotonic()
        first = first or (now, done)  # A resumed sweep starts above zero.
        if now - last >= SECONDS_BETWEEN_LOG_LINES and first[1] < done < total:
            minutes, seconds = divmod(round((now - first[0]) * (total - done) / (done - first[1])), 60)
            say(f"{label}: {done / total:.0%} done, about {minutes} min {seconds} s left")
            last = now

    return update


class Messages(logging.Handler):
    """Writes to whatever standard error is at the moment, so that messages appear above a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())
