"""Tables on standard output; progress and messages on standard error. Users' names are never markup.

rich is imported where it is used, since it would add a third to the time that help takes.
"""

import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from shutil import get_terminal_size
from textwrap import fill, wrap
from time import monotonic

SECONDS_BETWEEN_LOG_LINES = 10
HEADER_WIDTH, PROSE_WIDTH = 12, 22
"""Neither is wrapped to less."""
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

    cells = [[_printable(row[index]) for row in rows] for index in range(len(headers))]
    figures = [index >= labels and all(map(_FIGURE.match, own)) for index, own in enumerate(cells)]
    widths = []
    for header, own, whole in zip(headers, cells, figures, strict=True):
        longest = max(map(len, ["-", *own, *wrap(header, HEADER_WIDTH, break_long_words=False)]))
        widths.append(longest if whole else min(longest, PROSE_WIDTH))

    def span(part: list[int]) -> int:
        return sum(widths[index] + 2 for index in part) - 2

    room, parts = Console().width, [list(range(labels))]
    for index in range(labels, len(headers)):
        if len(parts[-1]) > labels and span([*parts[-1], index]) > room:
            parts.append(list(range(labels)))
        parts[-1].append(index)
    for part in parts:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
        for index in part:
            if figures[index]:
                table.add_column(Text(_printable(headers[index])), justify="right", width=widths[index])
            else:  # rich shares out the room that is left.
                table.add_column(Text(_printable(headers[index])), overflow="fold")
        for row in zip(*(cells[index] for index in part), strict=True):
            table.add_row(*map(Text, row))
        console = Console(width=max(room, span(part)))
        with console.capture() as capture:
            console.print(table)
        if part is not parts[0]:
            print()
        print(re.sub(r" +\n", "\n", capture.get()), end="")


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
