"""From a path to bytes and text: packing, encodings, and the limit on size."""

import bz2
import gzip
import lzma
import re
import zipfile
from pathlib import Path
from typing import Any

from wsnmerge.errors import InputError
from wsnmerge.text import decode

MAX_BYTES = 1_000_000_000
"""The most that a file may hold, packed or unpacked."""
MAX_CELLS = 200_000_000
MAX_COLUMNS = 10_000
MAX_DOCUMENT = 100_000_000
"""The most bytes in an XML file or in one JSON object, which take many times as much memory."""
MAX_DEPTH = 64

_PACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def check_size(path: Path, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    for amount, limit, unit in (
        (size, MAX_BYTES, "bytes, unpacked"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if amount > limit:
            raise InputError(f"A table may hold {limit:,} {unit}; this holds more. Cut it down.", path)


def read_bytes(path: Path) -> bytes:
    """The file's contents, unpacked as its suffix says."""
    if not path.is_file():
        raise InputError("This is a folder, not a file." if path.is_dir() else "There is no such file.", path)
    check_size(path, path.stat().st_size)
    try:
        if path.suffix.lower() in (".zip", ".kmz"):
            return _unzip(path)
        with _PACKERS.get(path.suffix.lower(), open)(path, "rb") as file:
            # Measured before it is kept, so that a small archive of a huge file needs no memory.
            check_size(path, file.seek(MAX_BYTES + 1) if path.suffix.lower() in _PACKERS else 0)
            file.seek(0)
            return bytes(file.read())
    except InputError:
        raise
    except Exception as error:  # Each packer has errors of its own.
        raise InputError(f"The file is locked, damaged or cut short ({error}).", path) from None


def _unzip(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        members = [
            item for item in archive.infolist() if not item.is_dir() and "__MACOSX" not in item.filename
        ]
        members = [item for item in members if item.filename.endswith(".kml")] or members  # A KMZ has icons.
        if len(members) != 1:
            raise InputError(f"The archive holds {len(members)} files. Unpack it, or save it as CSV.", path)
        check_size(path, members[0].file_size)  # zipfile never gives more than a member declares.
        return archive.read(members[0])


def as_text(content: bytes, path: Path, encoding: str | None = None) -> str:
    """Text whose lines end in a line feed."""
    try:
        text = content.decode(encoding) if encoding else decode(content)
    except UnicodeError:
        raise InputError(f"This is not {encoding} text. Write another `encoding`, or none.", path) from None
    # A logger that loses power leaves zero bytes; DOS ends a file with ^Z; joined files repeat the BOM.
    text = text.replace("\0", "").replace("\x1a", "").replace("\ufeff", "")
    if len(re.findall(r"[\x01-\x08\x0e-\x1b\ue000-\uf8ff]", text[:4000])) > 2 + len(text[:4000]) / 50:
        raise InputError(
            "This is not text, nor xlsx or Parquet. Export CSV; an archive needs its suffix.", path
        )
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
