"""Loading scenarios and plugins, and saying what a scenario may hold."""

import re
from collections.abc import Iterable
from pathlib import Path

from wsnmerge.kinds import FAMILIES, summary
from wsnmerge.scenario import plugins
from wsnmerge.scenario.json_schema import json_schema
from wsnmerge.scenario.load import bundled, describe, load

__all__ = ["choices", "json_schema", "load", "load_plugins"]


def load_plugins(files: Iterable[Path]) -> None:
    """Those of installed packages, and these files."""
    plugins.loaded()
    for file in files:
        plugins.load_plugin(file)


def choices() -> dict[str, dict[str, str]]:
    """The bundled scenarios and the kinds of each family, each with a sentence about it."""
    files = bundled()
    found = {"scenario": {name: _first_sentence(describe(file)) for name, file in files.items()}}
    for family, kinds in sorted(FAMILIES.items()):
        found[family] = {name: _first_sentence(summary(kind)) for name, kind in kinds.items()}
    return found


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=[^.][.?]) ", text, maxsplit=1)[0]
