"""The settings that decide what a table's contents leave open."""

import codecs
from typing import Annotated, Literal

from pydantic import BeforeValidator, NonNegativeInt, field_validator

from wsnmerge.kinds import Settings

ALL_SHEETS = "*"
"""No sheet can have this name."""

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
    """Further marks of a missing value, such as -200; or `temp=85` for one column alone."""
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    """How to read a date such as 01/02/03."""
    ragged: Literal["drop", "pad", "refuse"] | None = None
    """`drop` leaves out rows and values that cannot be read; `pad` fills short rows; `refuse` allows none."""
    sheet: str | None = None
    """The sheet of a workbook; by default, the fullest. `'*'` joins all that have the same columns."""

    def tolerates(self, lost: int, total: int) -> bool:
        """A long log has a few damaged records. More mean that the file was not understood."""
        return self.ragged in ("drop", "pad") or lost <= (0 if self.ragged else total / 200)

    @field_validator("separator")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        if text not in (None, "tab", "spaces", *(set(map(chr, range(1, 128))) - set('"\r\n'))):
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
