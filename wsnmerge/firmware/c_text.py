"""Names and numbers as C source. Whatever a user's name holds, it stays text."""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

SOURCES = Path(__file__).parent / "c"
_WIDTH = 110
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_SMALLEST_FLOAT = float(np.finfo(np.float32).tiny)


def string(text: str) -> str:
    """A literal in UTF-8. Octal escapes end by themselves, and an escaped `?` starts no trigraph."""
    encoded = text.encode(errors="replace")
    plain = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}" for byte in encoded
    )
    return f'"{"".join(plain)}"'


def comment(text: str) -> str:
    """One line that can neither end its comment, start another, nor join the next line."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)|\\$", r"\g<0> ", printable).rstrip("\\")


def real(value: float, suffix: str = "f") -> str:
    """The shortest literal of a float, or of a double without the suffix."""
    if not suffix:
        return repr(float(value))
    if np.isnan(value):
        raise ValueError("C has no literal for NaN without <math.h>.")
    value = 0.0 if abs(value) < _SMALLEST_FLOAT else min(max(value, -_LARGEST_FLOAT), _LARGEST_FLOAT)
    return f"{np.float32(value)!s}{suffix}"


def ms(seconds: float) -> int:
    return round(1000 * seconds)


def _literal(value: Any) -> str:
    return real(value) if isinstance(value, float) else str(int(value))


def braces(values: Iterable[Any]) -> str:
    """An initialiser on one line, of numbers or of such lists."""
    items = values.tolist() if isinstance(values, np.ndarray) else values
    parts = (
        braces(item) if isinstance(item, list | tuple | np.ndarray) else _literal(item) for item in items
    )
    return "{" + ", ".join(parts) + "}"


def listed(values: Iterable[Any]) -> str:
    """An initialiser, on lines of its own if it is long."""
    text = braces(values)
    if len(text) <= _WIDTH // 2:
        return text
    # The items of a short row stay together.
    rows = re.sub(r"\{[^{}]{0,90}\}", lambda row: row[0].replace(" ", "~"), text[1:-1])
    wrapped = textwrap.fill(
        rows, _WIDTH, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )
    return "{\n" + wrapped.replace("~", " ") + "\n}"


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(SOURCES.parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = string, comment, real, ms, braces, listed
    environment.filters |= {each.__name__: each for each in filters}
    return environment.get_template(template).render(values)
