"""Writing a file whole or not at all."""

import errno
from pathlib import Path
from uuid import uuid4

from boltons.fileutils import atomic_save

from wsnmerge.errors import InputError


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
