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


def booktabs(table: Table) -> str:
    """A table that is wider than the figures is cut into several, each with the columns of labels."""
    cells = table.cells.astype(str)
    letters = {
        name: min(max(8, *map(len, [*name.split(), *cells[name]])), _LONGEST_LABEL) for name in cells.columns
    }
    room = rcParams["figure.figsize"][0] * 72 / _POINTS_A_LETTER
    labels = list(cells.columns[: table.labels])
    parts = [[*labels]]
    for name in cells.columns[table.labels :]:
        needed = sum(letters[column] + _LETTERS_BETWEEN for column in [*parts[-1], name]) - _LETTERS_BETWEEN
        if needed > room and parts[-1] != labels:
            parts.append([*labels])
        parts[-1].append(name)

    def tabular(columns: list[str]) -> str:
        sides = ["l" if name in labels else "r" for name in columns]
        head, *body = (
            " & ".join(
                _stacked(text, letters[name], side)
                for text, name, side in zip(row, columns, sides, strict=True)
            )
            + " \\\\"
            for row in [columns, *cells[columns].to_numpy().tolist()]
        )
        opening = f"\\begin{{tabular}}{{@{{}}{''.join(sides)}@{{}}}}"
        return "\n".join([opening, "\\toprule", head, "\\midrule", *body, "\\bottomrule", "\\end{tabular}"])

    about = textwrap.fill(
        escaped(f"{table.title}. {table.caption}"), 110, initial_indent="% ", subsequent_indent="% "
    )
    tabulars = "\n\n\\medskip\n".join(map(tabular, parts))
    compact = r"\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\parindent}{0pt}"
    return f"{about}\n{{{compact}\n{tabulars}\\par}}\n"
