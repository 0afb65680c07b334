"""Bytes as text: the one decoder of tables, scenarios and rule files."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import Any

_STRAYS = "wsnmerge.windows-1252"


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_STRAYS, _as_windows_1252)


def decode(content: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark. Bytes that do not fit are Windows-1252.

    Libraries that guess take some valid UTF-8 for another encoding, and let one damaged byte spoil every
    accent of a file.
    """
    return content.decode(json.detect_encoding(content), _STRAYS)


def lines_of(content: bytes, encoding: str | None = None) -> Iterator[str]:
    """As `decode`, a line at a time."""
    return io.TextIOWrapper(io.BytesIO(content), encoding or json.detect_encoding(content), _STRAYS)
