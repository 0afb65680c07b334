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
_READY = ".wsnmerge-ready"
_TO_DELETE = ".to-delete.json"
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
    try:
        with lock:
            _move_in(folder)
            yield
    finally:
        with suppress(OSError):  # Only now, since Windows deletes no open file.
            (folder / _LOCK).unlink(missing_ok=True)
            for path in made:
                path.rmdir()


@contextmanager
def staging(folder: Path, obsolete: Iterable[str]) -> Iterator[Path]:
    """A hidden place to write into. On success its files move into `folder`, and the `obsolete` ones go.

    One rename decides: before it the old files count, and after it the new ones, whoever ends the move.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for left_by_a_kill in folder.glob(f"{_STAGE}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_STAGE, dir=folder) as scratch:
        yield (stage := Path(scratch))
        for name in (names := files_in(stage)):  # Steps that need room on the disk come before any change.
            (folder / name).parent.mkdir(exist_ok=True)
        (stage / _TO_DELETE).write_bytes(to_json([MANIFEST, *names, *obsolete]).encode())
        stage.rename(folder / _READY)
    try:
        _move_in(folder)
    except KeyboardInterrupt:  # The rest takes a moment.
        _move_in(folder)
        raise


def files_in(stage: Path) -> list[str]:
    return sorted(path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())


def recover(folder: Path) -> None:
    """End a move that was killed."""
    if (folder / _READY).exists():
        with in_use(folder):
            pass


def _move_in(folder: Path) -> None:
    """All old files go before a new one comes, so that two runs never stand side by side."""
    if not (ready := folder / _READY).exists():
        return
    if (listed := ready / _TO_DELETE).exists():
        for name in filter(stays_inside, json.loads(listed.read_bytes())):
            (folder / name).unlink(missing_ok=True)
        listed.unlink()
    for name in sorted(files_in(ready), key=lambda name: name == MANIFEST):
        (ready / name).replace(folder / name)
    shutil.rmtree(ready)


def stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
