"""Writing files whole or not at all, under names that are safe on every system."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from wsnmerge.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_STAGE = ".wsnmerge-partial-"
_LOCK = ".wsnmerge-lock"
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def file_stem(name: str) -> str:
    """A user's name as a file name. Names that differ, if only in case, give stems that differ."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60]
    if plain == name and name and not _RESERVED_ON_WINDOWS.fullmatch(name):
        return name
    return f"{plain or 'name'}.{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON of plain and numpy values, with null for NaN. Infinities stay: a battery may have no end."""
    text = json.dumps(value, default=lambda array: array.tolist())
    plain = json.loads(text, parse_constant=lambda name: None if name == "NaN" else float(name))
    return json.dumps(plain, indent=indent) + "\n"


class NewerFormat(InputError):
    """A later version of wsnmerge wrote this."""


def check_version(document: dict[str, Any], path: Path) -> None:
    version = document["format_version"]
    if version > FORMAT_VERSION:
        raise NewerFormat(
            f"This has format version {version}, and this wsnmerge reads up to {FORMAT_VERSION}. "
            "Upgrade wsnmerge, or choose another folder.",
            path,
        )


@contextmanager
def in_use(folder: Path) -> Iterator[None]:
    """Keep other commands out of `folder`. Nothing stays behind of one that wrote nothing."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        advice = "Wait until it ends, or choose another folder with --out."
        raise InputError(f"This folder is in use by another command. {advice}", folder) from None
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):
                (folder / _LOCK).unlink()
                for path in made:
                    path.rmdir()


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden folder inside `folder` to write into. What is not published from it is discarded."""
    folder.mkdir(parents=True, exist_ok=True)
    for left_by_a_kill in folder.glob(f"{_STAGE}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_STAGE, dir=folder) as stage:
        yield Path(stage)


def files_in(stage: Path) -> list[str]:
    return sorted(path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())


def publish(stage: Path, folder: Path, obsolete: Iterable[str]) -> None:
    """Move the staged files into `folder`, the manifest last, and delete the `obsolete` ones."""
    names = sorted(files_in(stage), key=lambda name: name == MANIFEST)
    stale = [folder / name for name in set(obsolete) - set(names)]
    for name in names:  # The only step that needs room on the disk comes before any change.
        (folder / name).parent.mkdir(exist_ok=True)

    def swap() -> None:
        for path in stale:
            path.unlink(missing_ok=True)
        for name in names:
            if (stage / name).exists():
                (stage / name).replace(folder / name)

    try:
        swap()
    except KeyboardInterrupt:  # Stopping here would mix two runs' files, and the rest takes a moment.
        swap()
        raise
