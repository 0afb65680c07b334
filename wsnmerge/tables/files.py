"""From a path to its files, and to their bytes and text, within the limits on size."""

import bz2
import gzip
import lzma
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from typing import IO, Any

from wsnmerge.errors import InputError
from wsnmerge.files import decode
from wsnmerge.tables.names import natural

MAX_BYTES = 1_000_000_000
"""The most that a file may hold, packed or unpacked."""
MAX_CELLS = 200_000_000
MAX_COLUMNS = 10_000
MAX_DOCUMENT = 100_000_000
"""The most bytes in an XML file or in one JSON object, which take many times as much memory."""
MAX_DEPTH = 64
_TABLE = re.compile(r"(?i)\.(csv|tsv|txt|dat|log|xlsx|parquet|arff|jsonl?|ndjson|lp)(\.(gz|bz2|xz|zip))?$")
_HIDDEN = re.compile(r"(?:^|/)(?:\.|~\$|__MACOSX)")
_DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d[-_./]?[01]\d(?:[-_./]?[0-3]\d(?:[t_ -]?[0-2]\d(?:[-_.:]?[0-5]\d){1,2}z?)?)?"
    r"|\d\d[-_.]\d\d[-_.](?:19|20)\d\d)(?!\d)",
    re.IGNORECASE,
)


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        names = [name for name in names if name.endswith(".kml")] or names  # A KMZ has icons.
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files. Unpack it, or save it as CSV.", path)
        return archive.open(names[0])


_OPENERS: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip, ".kmz": _open_zip}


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


def find_files(path: Path) -> list[Path]:
    """The file itself; the tables in a folder; or those of a pattern, or of a list such as `{a,b}.csv`."""
    # `os.path`, since `Path` raises on a name that is too long.
    if os.path.isfile(path):  # noqa: PTH113
        return [path]
    with failing_as("The path cannot be searched: {}.", path):
        if os.path.isdir(path):  # noqa: PTH112
            # Those of the commonest format, which leaves out a README.
            counts = Counter((formats := tables_below(path)).values())
            usual = max(sorted(counts), key=lambda format: (counts[format], format != "txt"), default="")
            files = [file for file, format in formats.items() if format == usual]
        elif listed := re.fullmatch(r"([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)", str(path)):
            paths = (Path(listed[1] + name + listed[3]) for name in listed[2].split(","))
            return [file for each in paths for file in find_files(each)]
        elif set(str(path)) & set("*?["):
            # From the deepest folder that exists, so that brackets in its name are not a pattern.
            folder = next(parent for parent in path.parents if parent.is_dir())
            found = folder.glob(str(path.relative_to(folder)))
            files = [file for file in found if file.is_file() and not _HIDDEN.match(file.name)]
        else:
            return [path]
    if not files:
        cause = "This folder holds no table." if path.is_dir() else "No file matches this pattern."
        raise InputError(cause, path)
    return sorted(files, key=lambda file: (natural(str(file)), file))


def tables_below(folder: Path) -> dict[Path, str]:
    """Each file below a folder that is named like a table, with its format."""
    files = (file for file in folder.rglob("*") if not _HIDDEN.search(file.relative_to(folder).as_posix()))
    return {file: kind[1].lower() for file in files if (kind := _TABLE.search(file.name)) and file.is_file()}


def as_pattern(paths: Sequence[Path]) -> Path:
    """One path for those that a shell has made of a pattern."""
    files = list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths))  # noqa: PTH100
    if len(files) == 1:
        return paths[0]
    folder = Path(os.path.commonpath([file.parent for file in files]))
    names = [file.relative_to(folder).as_posix() for file in files]
    shared = os.path.commonprefix  # Letter by letter.
    ending = shared([name[::-1] for name in names])[::-1].rpartition("/")[2]
    stars = "*/" * names[0].count("/") + "*" + escape(ending)
    for pattern in (stars, escape(shared(names).partition("/")[0]) + stars):
        if all(file.is_file() for file in files) and set(folder.glob(pattern)) == set(files):
            return folder / pattern
    if any(set(name) & set("{,}") for name in (str(folder), *names)):
        raise InputError("These names hold commas or braces. Give their folder, or a quoted pattern.", folder)
    return folder / f"{{{','.join(names)}}}"


def file_names(files: list[Path]) -> list[str]:
    """The part of each path that tells the files apart: its name, or its folder's."""
    if len({file.parent for file in files}) > 1:
        return [file.parent.name for file in files]
    return [_stem(file.name) for file in files]


def _stem(name: str) -> str:
    return re.sub(r"(\.[a-z]\w{0,6})+$", "", name, flags=re.IGNORECASE)


def origins(files: list[Path]) -> list[str]:
    """What tells the files apart once dates are left out: `n1` of `n1_2024-01-31.csv` or `2024/01/n1.csv`."""
    folder = os.path.commonpath([file.absolute().parent for file in files])
    paths = (file.absolute().with_name(_stem(file.name) or file.name).as_posix() for file in files)
    tails = [_DATE.sub(lambda date: "/" * date[0].count("/"), path).split("/") for path in paths]
    tails = [[part.strip("-_. ") for part in tail[folder.count(os.sep) + 1 :]] for tail in tails]
    shared = set(tails[0]).intersection(*tails) | {""}
    return ["/".join(part for part in tail if part not in shared) or tail[-1] or "1" for tail in tails]
