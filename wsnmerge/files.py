"""Files: their bytes as text, and writing one whole or not at all."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from boltons.fileutils import atomic_save

from wsnmerge.errors import InputError


def decode(content: bytes) -> str:
    """By its byte order mark; else UTF-8; else Windows-1252. Statistical guessers misread valid UTF-8."""
    from bs4 import UnicodeDammit

    encodings = ["utf-8", "windows-1252", "latin-1"]
    return UnicodeDammit(content, user_encodings=encodings).unicode_markup or "" if content else ""


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part. Missing folders are made."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_save(path, part_file=f".{uuid4().hex}.part") as file:
            file.write(content)
    except OSError as error:
        if error.errno == errno.ENOSPC:  # No fault of the input.
            raise
        raise InputError(f"It cannot be written: {error.strerror}.", path) from None


def require_new(paths: Iterable[Path], force: bool) -> None:
    if not force and (taken := next(filter(os.path.lexists, paths), None)):
        raise InputError("It exists already. Choose another --out, or overwrite it with --force.", taken)
