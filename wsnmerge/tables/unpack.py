"""From a path to bytes and text: packing, encodings, and the limit on size."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from wsnmerge.errors import InputError
from wsnmerge.text import decode

MAX_BYTES = 1_000_000_000
"""The most that a file may hold, packed or unpacked."""
MAX_CELLS = 200_000_000
MAX_COLUMNS = 10_000
MAX_DOCUMENT = 100_000_000
"""The most bytes in an XML file or in one JSON object, which take many times as much memory."""
MAX_DEPTH = 64


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        names = [name for name in names if name.endswith(".kml")] or names  # A KMZ has icons.
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files. Unpack it, or save it as CSV.", path)
        return archive.open(names[0])


_OPENERS: dict[str, Any]
_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip, ".kmz": _open_zip}


def check_size(path: Path | None = None, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    for amount, limit, unit in (
        (size, MAX_BYTES, "bytes, unpacked"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if amount > limit:
            raise InputError(f"A table may hold {limit:,} {unit}; this holds more. Cut it down.", path)


@contextmanager
def failing_as(message: str, path: Path | None = None) -> Iterator[None]:
    """Each library has errors of its own for a damaged file. Their words take the place of `{}`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(message.format(error), path) from None


def read_bytes(path: Path) -> bytes:
    """The file's contents, unpacked as its suffix says."""
    if not path.is_file():
        raise InputError("This is a folder, not a file." if path.is_dir() else "There is no such file.", path)
    check_size(path, path.stat().st_size)
    opener = _OPENERS.get(path.suffix.lower(), open)
    with failing_as("The file is locked, damaged or cut short ({}).", path), opener(path, "rb") as file:
        # Measured before it is kept, so that a small archive of a huge file needs no memory.
        check_size(path, 0 if opener is open else file.seek(MAX_BYTES + 1))
        file.seek(0)
        return bytes(file.read())


def as_text(content: bytes, encoding: str | None = None) -> str:
    """Text whose lines end in a line feed."""
    with failing_as(f"This is not {encoding} text. Write another `encoding`, or none."):
        text = content.decode(encoding) if encoding else decode(content)
    # A logger that loses power leaves zero bytes; DOS ends a file with ^Z; joined files repeat the BOM.
    text = text.replace("\0", "").replace("\x1a", "").replace("\ufeff", "")
    if len(re.findall(r"[\x01-\x08\x0e-\x1b\ue000-\uf8ff]", text[:4000])) > 2 + len(text[:4000]) / 50:
        raise InputError("This is not text, nor xlsx or Parquet. Export CSV; an archive needs its suffix.")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
