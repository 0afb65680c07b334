"""Writing a file whole or not at all."""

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
        raise InputError(f"It cannot be written: {error.strerror}.", path) from None
