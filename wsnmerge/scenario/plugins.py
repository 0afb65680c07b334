"""Users' own kinds, from installed packages and from files. A scenario can name them, but never load them."""

import hashlib
import linecache
import re
import sys
import tokenize
import traceback
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from wsnmerge.errors import InputError
from wsnmerge.kinds import FAMILIES

ENTRY_POINTS = "wsnmerge.plugins"

_installed: dict[str, "Plugin"] = {}
_brought: set[str] = set()
"""The modules that came from another process."""


@dataclass(frozen=True)
class Plugin:
    """A module as source text, so that a worker needs no copy of its file."""

    module: str
    file: str
    source: str
    digest: str
    """Changes whenever the plugin is edited."""

    def install(self) -> None:
        if _installed.get(self.module) == self:
            return
        _forget(self.module)
        module = ModuleType(self.module)
        module.__file__ = self.file
        if Path(self.file).name == "__init__.py":
            module.__path__ = [str(Path(self.file).parent)]
        sys.modules[self.module] = module
        # Tracebacks, and pydantic's reading of field docstrings, look the source up here.
        linecache.cache[self.file] = (len(self.source), None, self.source.splitlines(True), self.file)
        try:
            exec(compile(self.source, self.file, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            _forget(self.module)
            raise _failure(error, self.file) from error
        _installed[self.module] = self


def load_plugin(file: Path | str) -> None:
    """Run a Python file that defines kinds. Loading it again after an edit replaces them."""
    path = Path(file).absolute()
    # Its kinds must not depend on whether the built-in ones were imported first.
    import_module("wsnmerge.scenario.settings.scenario")
    module = "wsnmerge_plugin_" + re.sub(r"\W", "_", path.stem)
    while module in _installed and _installed[module].file != str(path):
        module += "_"
    source = _read(path)
    Plugin(module, str(path), source, hashlib.sha256(source.encode()).hexdigest()).install()


def loaded() -> tuple[Plugin, ...]:
    """Every plugin of this process, those of installed packages included."""
    _load_entry_points()
    return tuple(_installed.values())


@cache
def _load_entry_points() -> None:
    for entry in sorted(metadata.entry_points(group=ENTRY_POINTS), key=lambda entry: entry.module):
        try:
            file = Path(str(import_module(entry.module).__file__))
        except Exception as error:
            raise _failure(error, f"the installed plugin '{entry.name}' ({entry.module})") from error
        package = find_spec(entry.module.partition(".")[0])
        folders = (package and package.submodule_search_locations) or []
        files = sorted(part for folder in folders for part in Path(folder).rglob("*.py")) or [file]
        digest = hashlib.sha256(b"".join(part.read_bytes() for part in files)).hexdigest()
        _installed[entry.module] = Plugin(entry.module, str(file), _read(file), digest)


def adopt(plugins: tuple[Plugin, ...]) -> None:
    """Install those of another process."""
    # A cluster's worker outlives a sweep, and what an earlier one brought may hold the same names.
    for module in _brought - {plugin.module for plugin in plugins}:
        _forget(module)
        _brought.remove(module)
    present = {(plugin.module, plugin.digest) for plugin in loaded()}
    for plugin in plugins:
        if (plugin.module, plugin.digest) not in present:
            plugin.install()
            _brought.add(plugin.module)


def _read(path: Path) -> str:
    try:
        with tokenize.open(path) as stream:
            return stream.read()
    except OSError as error:
        raise InputError(f"The plugin cannot be read: {error.strerror}.", path) from None
    except (SyntaxError, UnicodeDecodeError):
        raise InputError("A plugin is a Python file in UTF-8.", path) from None


def _forget(module: str) -> None:
    _installed.pop(module, None)
    sys.modules.pop(module, None)
    for kinds in FAMILIES.values():
        for name in [name for name, kind in kinds.items() if kind.__module__ == module]:
            del kinds[name]


def _failure(error: Exception, file: str) -> InputError:
    if isinstance(error, SyntaxError) and error.filename == file:
        return InputError(f"The plugin is not valid Python: {error.msg}.", file, error.lineno)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return InputError(f"Loading failed with {type(error).__name__}: {error}", file, (lines or [None])[-1])
