"""Which files a path stands for, and what their names say."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from glob import escape
from pathlib import Path

from wsnmerge.errors import InputError
from wsnmerge.tables.names import natural

_PACKED = r"(?:\.(?:gz|bz2|xz|zip))?"
_TABLE = re.compile(
    rf"\.(csv|tsv|txt|dat|log|xlsx|parquet|arff|json|jsonl|ndjson|lp){_PACKED}$", re.IGNORECASE
)
_DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d[-_./]?[01]\d(?:[-_./]?[0-3]\d(?:[t_ -]?[0-2]\d(?:[-_.:]?[0-5]\d){1,2}z?)?)?"
    r"|\d\d[-_.]\d\d[-_.](?:19|20)\d\d)(?!\d)",
    re.IGNORECASE,
)


def find_files(path: Path) -> list[Path]:
    """The file itself; the tables in a folder; or those of a pattern, or of a list such as `{a,b}.csv`."""
    # `os.path`, since `Path` raises on a name that is too long.
    if os.path.isfile(path):  # noqa: PTH113
        return [path]
    try:
        if os.path.isdir(path):  # noqa: PTH112
            files = _tables_in(path)
        elif listed := re.fullmatch(r"([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)", str(path)):
            return [
                file
                for name in listed[2].split(",")
                for file in find_files(Path(listed[1] + name + listed[3]))
            ]
        elif set(str(path)) & set("*?["):
            # From the deepest folder that exists, so that brackets in its name are not a pattern.
            folder = next(parent for parent in path.parents if parent.is_dir())
            files = [file for file in folder.glob(str(path.relative_to(folder))) if _is_visible(file)]
        else:
            return [path]
    except (OSError, ValueError) as error:
        raise InputError(f"The path cannot be searched: {error}.", path) from None
    if not files:
        raise InputError(
            "This folder holds no table." if path.is_dir() else "No file matches this pattern.", path
        )
    return sorted(files, key=lambda file: (natural(str(file)), file))


def _is_visible(file: Path) -> bool:
    return file.is_file() and not file.name.startswith((".", "~$"))


def tables_below(folder: Path) -> dict[Path, str]:
    """Each file below a folder that is named like a table, with its format."""
    return {
        file: found[1].lower()
        for file in folder.rglob("*")
        if (found := _TABLE.search(file.name))
        and _is_visible(file)
        and not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
    }


def _tables_in(folder: Path) -> list[Path]:
    """Those of the commonest format, which leaves out a README."""
    formats = tables_below(folder)
    counts = Counter(formats.values())
    usual = max(sorted(counts), key=lambda format: (counts[format], format != "txt"), default="")
    return [file for file, format in formats.items() if format == usual]


def as_pattern(paths: Sequence[Path]) -> Path:
    """One path for those that a shell has made of a pattern."""
    files = list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths))  # noqa: PTH100
    if len(files) == 1:
        return paths[0]
    folder = Path(os.path.commonpath([file.parent for file in files]))
    names = [file.relative_to(folder).as_posix() for file in files]
    ending = _shared_start([name[::-1] for name in names])[::-1].rpartition("/")[2]
    beginning = _shared_start(names).partition("/")[0]
    stars = "*/" * names[0].count("/") + "*" + escape(ending)
    for pattern in (folder / stars, folder / (escape(beginning) + stars)):
        if all(file.is_file() for file in files) and set(
            folder.glob(str(pattern.relative_to(folder)))
        ) == set(files):
            return pattern
    if any(set(name) & set("{,}") for name in (str(folder), *names)):
        raise InputError("These names hold commas or braces. Give their folder, or a quoted pattern.", folder)
    return folder / f"{{{','.join(names)}}}"


def _shared_start(names: list[str]) -> str:
    return os.path.commonprefix(names)  # noqa: RUF071 (letter by letter is meant)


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
