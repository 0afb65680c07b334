"""The settings that decide what a table's contents leave open."""

import codecs
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, NonNegativeInt, field_validator

from wsnmerge.errors import InputError
from wsnmerge.kinds import Settings
from wsnmerge.tables.names import natural

Name = Annotated[str, BeforeValidator(lambda name: str(name).lower() if isinstance(name, bool) else name)]
"""A name, even one that YAML takes for a number or a boolean."""

Names = Annotated[
    tuple[Name, ...], BeforeValidator(lambda names: names if isinstance(names, list | tuple) else [names])
]
"""A list of names, where one name may stand alone."""


class TableFormat(Settings):
    """How to read a table. Whatever is left out is worked out from the file."""

    columns: Names | None = None
    """Names for the columns, in order, for a file without a header or in place of its header."""
    separator: str | None = None
    """The character between cells; `tab`; or `spaces` for any run of blanks."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    encoding: str | None = None
    """The text encoding, such as `cp1250`."""
    skip: NonNegativeInt | None = None
    """The number of lines above the header, or above the first row where there is no header."""
    missing: Names = ()
    """Further marks of a missing value, such as -200."""
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    """How to read a date such as 01/02/03."""
    ragged: Literal["drop", "pad", "refuse"] | None = None
    """What to do with a row of too few or too many cells. `pad` takes absent cells to be the last ones."""
    sheet: str | None = None
    """The sheet of a workbook; by default, the one with the most cells."""

    @field_validator("separator")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        if text not in (None, "tab", "spaces") and (
            len(text) != 1 or text in '"\r\n\0' or not text.isascii()
        ):
            raise ValueError(f"{text!r} cannot separate cells. Write one character, `tab` or `spaces`.")
        return text

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(codecs.lookup(name or "utf-8").name)
        except (LookupError, UnicodeError):
            raise ValueError(f"Unknown encoding '{name}'. Write, for example, utf-8 or cp1252.") from None
        return name


def find_files(path: Path) -> list[Path]:
    """The file itself, or those that it matches as a pattern."""
    try:
        if path.exists() or not set(str(path)) & set("*?["):
            return [path]
        # From the deepest folder that exists, so that brackets in its name are not a pattern.
        folder = next(parent for parent in path.parents if parent.is_dir())
        found = folder.glob(str(path.relative_to(folder)))
        files = [file for file in found if file.is_file() and not file.name.startswith((".", "~$"))]
    except (OSError, ValueError) as error:
        raise InputError(f"The path cannot be searched: {error}.", path) from None
    if not files:
        raise InputError("No file matches this pattern.", path)
    return sorted(files, key=lambda file: (natural(str(file)), file))
