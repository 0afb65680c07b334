"""Finished runs, each kept under a hash of all that decides it, so that a study does only what is missing."""

import hashlib
import inspect
import json
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from wsnmerge.files import write_whole
from wsnmerge.kinds import FAMILIES
from wsnmerge.results.files import FORMAT_VERSION, check_version, to_json
from wsnmerge.results.folder import versions
from wsnmerge.scenario import plugins

_PACKAGE = Path(__file__).parents[1]


def fingerprint(*parts: Any) -> str:
    """A hash of JSON values."""
    return hashlib.sha256(to_json(parts).encode()).hexdigest()[:32]


@cache
def package_fingerprint() -> str:
    """A hash of the part of wsnmerge's source that computes results."""
    sources = {path.relative_to(_PACKAGE).as_posix(): path for path in _PACKAGE.rglob("*.py")}
    computing = sorted(name for name in sources if not name.startswith(("cli/", "report/")))
    return fingerprint([(name, sources[name].read_text(encoding="utf-8")) for name in computing])


def code_fingerprint() -> str:
    """A hash of wsnmerge, the versions of its libraries, and the source of users' own kinds."""
    own: list[str] = []
    for kind in (kind for family in FAMILIES.values() for kind in family.values()):
        if not kind.__module__.startswith("wsnmerge.") and kind.__module__ != "__main__":
            with suppress(KeyError, OSError, TypeError):
                own.append(inspect.getsource(sys.modules[kind.__module__]))
        elif kind.__module__ == "__main__":
            # A script or notebook also holds the sweep's values, which must be free to change.
            for method in filter(inspect.isfunction, vars(kind).values()):
                with suppress(OSError):
                    own.append(inspect.getsource(method))
    digests = [plugin.digest for plugin in plugins.loaded()]
    return fingerprint(package_fingerprint(), versions(), sorted({*own, *digests}))


@dataclass(frozen=True)
class Store:
    """A JSON file for each finished run, in a results folder. Without a folder nothing is kept."""

    folder: str | PathLike[str] | None

    def _path(self, key: str) -> Path | None:
        return Path(self.folder, "store", key[:2], f"{key}.json").expanduser() if self.folder else None

    def get(self, key: str) -> Any:
        """The answer kept under `key`, or None. A damaged file counts as missing, and is written anew."""
        if path := self._path(key):
            with suppress(FileNotFoundError, json.JSONDecodeError, UnicodeError, KeyError, TypeError):
                check_version(entry := json.loads(path.read_bytes()), path)
                # The first stores of version 1 have no digests.
                whole = "digest" not in entry or entry["digest"] == fingerprint(entry["answer"])
                return entry["answer"] if whole and entry["key"] == key else None
        return None

    def put(self, key: str, answer: Any) -> None:
        if path := self._path(key):
            entry = {"format_version": FORMAT_VERSION, "key": key, "digest": fingerprint(answer)}
            write_whole(path, to_json(entry | {"answer": answer}).encode())
