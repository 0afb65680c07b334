"""A table of a report, and how LaTeX sets it with the package booktabs."""

import textwrap
from dataclasses import dataclass

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

_WIDEST = 22
"""The letters of a column, beyond which its text wraps."""


@dataclass(frozen=True)
class Table:
    name: str
    """Its file name, without the ending."""
    title: str
    caption: str
    cells: pd.DataFrame
    """Text, ready to show."""
    labels: int = 1
    """How many columns at the left say whose a row is."""


def escaped(text: str) -> str:
    """Text that LaTeX prints as it stands. A letter that LaTeX has no command for is left to the engine."""
    plain = str(unicode_to_latex(" ".join(text.split()), unknown_char_warning=False))
    return plain.replace("--", "-{}-")


def _stacked(text: str, letters: int, side: str) -> str:
    # In braces, since LaTeX reads a [ or a * after the end of a row as an option.
    lines = [f"{{{escaped(line)}}}" for line in textwrap.wrap(text, letters)]
    if len(lines) < 2:
        return "".join(lines)
    return f"\\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}" + " \\\\ ".join(lines) + "\\end{tabular}"


def booktabs(table: Table) -> str:
    cells = table.cells.astype(str)
    letters = [min(max(8, *map(len, [*name.split(), *cells[name]])), _WIDEST) for name in cells.columns]
    sides = ("l" * table.labels).ljust(len(letters), "r")
    head, *body = (
        " & ".join(map(_stacked, row, letters, sides)) + " \\\\"
        for row in [list(cells.columns), *cells.to_numpy().tolist()]
    )
    about = textwrap.fill(
        escaped(f"{table.title}. {table.caption}"), 110, initial_indent="% ", subsequent_indent="% "
    )
    compact = r"{\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\parindent}{0pt}"
    opening = f"\\begin{{tabular}}{{@{{}}{sides}@{{}}}}"
    rules = [opening, "\\toprule", head, "\\midrule", *body, "\\bottomrule", "\\end{tabular}\\par}"]
    return "\n".join([about, compact, *rules, ""])
