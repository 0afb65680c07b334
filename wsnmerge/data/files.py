"""From a path to bytes and text: packing, encodings, and the limit on size."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any

from wsnmerge.errors import InputError

MAX_BYTES = 1_000_000_000
"""The most that a file may hold, packed or unpacked."""
MAX_CELLS = 200_000_000
MAX_COLUMNS = 10_000

_PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}
BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def check_size(path: Path, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    for amount, limit, unit in (
        (size, MAX_BYTES, "bytes, unpacked"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if amount > limit:
            raise InputError(f"A table may hold {limit:,} {unit}; this holds more. Cut it down.", path)


def read_bytes(path: Path) -> bytes:
    """The file's contents, unpacked. Its first bytes tell how it is packed, whatever its name."""
    try:
        if not path.is_file():
            raise InputError(
                "This is a folder, not a file." if path.is_dir() else "There is no such file.", path
            )
        check_size(path, path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.", path) from None
    try:
        for magic, packer in _PACKERS.items():
            if content.startswith(magic):
                content = _unpack(packer.open(io.BytesIO(content)), path)
        return _unzip(content, path) if content.startswith(b"PK\x03\x04") else content
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"The packed file is damaged or cut short ({error}). Copy it again.", path) from None


def _unpack(stream: Any, path: Path) -> bytes:
    # Measured first and kept second, so that a file over the limit never fills the memory.
    size = 0
    while block := stream.read(1 << 22):
        size += len(block)
        check_size(path, size)
    stream.seek(0)
    return bytes(stream.read())


def _unzip(content: bytes, path: Path) -> bytes:
    """The one file in an archive; a workbook stays as it is."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    members = [item for item in archive.infolist() if not item.is_dir() and "__MACOSX" not in item.filename]
    # zipfile never gives more than the size that a member declares.
    check_size(path, sum(item.file_size for item in members))
    if "[Content_Types].xml" in archive.namelist():
        return content
    if len(members) != 1:
        raise InputError(
            f"The archive holds {len(members)} files. Unpack it, or save it as CSV or xlsx.", path
        )
    inner = archive.read(members[0])
    if inner.startswith(b"PK\x03\x04"):
        raise InputError("The archive holds a workbook or another archive. Unpack it.", path)
    return inner


def decode(content: bytes, path: Path, encoding: str | None = None) -> str:
    """Text whose lines end in a line feed."""
    try:
        text = content.decode(encoding) if encoding else _guess_text(content)
    except UnicodeError:
        raise InputError(
            f"The file is not {encoding} text. Write another `encoding`, or none.", path
        ) from None
    # A logger that loses power leaves zero bytes; DOS ends a file with ^Z; joined files repeat the BOM.
    for stray in "\0\x1a\ufeff":
        text = text.replace(stray, "")
    start = text[:4000]
    if sum(letter < " " and not letter.isspace() for letter in start) > 2 + len(start) / 50:
        raise InputError("This is not text, nor xlsx or Parquet. Export the table as CSV.", path)
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _guess_text(content: bytes) -> str:
    for mark, encoding in BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return content.decode(encoding, errors="replace")
    even, odd = content[0:400:2], content[1:400:2]
    for zeros, letters, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2 > letters.count(0):
            return content.decode(encoding, errors="replace")
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        # One damaged byte must not turn every accent of a UTF-8 file into two.
        text = content.decode("utf-8", errors="replace")
        accents = len(text) - len(text.encode("ascii", errors="ignore"))
        return text if accents > 2 * text.count("\ufffd") else content.decode("cp1252", errors="replace")
