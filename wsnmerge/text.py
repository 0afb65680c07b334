"""Bytes as text: the one decoder of tables, scenarios and rule files."""

import codecs
import json
from typing import Any


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("wsnmerge.windows-1252", _as_windows_1252)


def decode(content: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark. Bytes that do not fit are Windows-1252.

    Libraries that guess take some valid UTF-8 for another encoding, and let one damaged byte spoil every
    accent of a file.
    """
    return content.decode(json.detect_encoding(content), "wsnmerge.windows-1252")
