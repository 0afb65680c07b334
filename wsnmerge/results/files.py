"""What all stored files share: their JSON, their version, safe names, and the error for a damaged one."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wsnmerge.errors import InputError

FORMAT_VERSION = 1
_MISSHAPEN = (ValidationError, KeyError, TypeError, AttributeError)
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
def reading(path: Path) -> Iterator[None]:
    """Names a damaged file."""
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, zlib.error, ValueError, RecursionError, *_MISSHAPEN) as error:
        if isinstance(error, _MISSHAPEN):
            cause = "it is not as wsnmerge writes it"
        else:
            cause = (getattr(error, "strerror", None) or str(error)).strip().splitlines()[0]
        advice = "If it is damaged, restore it or run the scenario again."
        raise InputError(f"This file of the results cannot be read ({cause}). {advice}", path) from error
