"""A report's tables for LaTeX, with the package booktabs."""

import textwrap

from matplotlib import rcParams
from pylatexenc.latexencode import unicode_to_latex

from wsnmerge.report.tables import Table

_POINTS_A_LETTER = 4.3
"""At \\footnotesize, in a document of 10 points."""
_LETTERS_BETWEEN = 2
_LONGEST_LABEL = 22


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


def _letters(table: Table) -> list[int]:
    """The width of each column."""
    cells = table.cells.astype(str)
    return [min(max(8, *map(len, [*name.split(), *cells[name]])), _LONGEST_LABEL) for name in cells.columns]


def is_too_wide(table: Table) -> bool:
    """Whether it needs more room than the figures have."""
    letters = sum(_letters(table)) + _LETTERS_BETWEEN * (table.cells.shape[1] - 1)
    return bool(letters * _POINTS_A_LETTER > rcParams["figure.figsize"][0] * 72)


def booktabs(table: Table) -> str:
    letters, cells = _letters(table), table.cells.astype(str)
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
