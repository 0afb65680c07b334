"""The errors that wsnmerge raises on purpose."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize


class InputError(ValueError):
    """The user's input is wrong. The message names the bad value and says what to write instead.

    `file` and `line` place the fault. Code that knows neither gives `key`, the dotted scenario key that
    decides the matter, and the scenario loader finds its line.
    """

    def __init__(
        self, message: str, file: Path | str | None = None, line: int | None = None, key: str | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.key = key

    def __str__(self) -> str:
        place = ", ".join(str(part) for part in (self.file, self.line and f"line {self.line}") if part)
        return ": ".join(part for part in (place, self.key, self.message) if part)


class DecodeError(ValueError):
    """The bytes are not a valid message."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows "unknown ...": the closest choice, or else the choices."""
    names = list(choices)
    folded = {normalize("NFKC", name).casefold(): name for name in names}
    if close := get_close_matches(normalize("NFKC", word).casefold(), folded, n=1):
        return f"Did you mean '{folded[close[0]]}'?"
    return f"Write one of: {listed(names, 30)}."


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join([*names[:most], "..."] if len(names) > most else names)


def require_known(name: str, known: Collection[str], what: str, key: str) -> None:
    """`what` is the kind of thing that is named, such as a node."""
    if name not in known:
        raise InputError(f"There is no {what} '{name}'. {suggest(name, known)}", key=key)


def index_of(name: str, known: Sequence[str], what: str, key: str) -> int:
    """`require_known`, for a name from a table. Its reader tells no cases apart, so neither does this."""
    alike = [each for each in known if each.casefold() == name.casefold()]
    name = alike[0] if alike and name not in alike else name
    require_known(name, known, what, key)
    return known.index(name)
