"""`make oldest` runs these, among others, with each library at its lower bound."""

import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

from packaging.version import Version

import wsnmerge


def test_the_lower_bounds_leave_out_the_releases_known_to_fail():
    script = Path(__file__).parents[1] / ".ci" / "oldest.py"
    pins = dict(
        line.split("==") for line in subprocess.check_output([sys.executable, script], text=True).split()
    )
    # They fail in routing, in reading tables, at import, and at --help.
    failing = {"scipy": "1.14.1", "pyarrow": "16.1", "pint": "0.24.3", "typer": "0.17.4"}
    assert [name for name, release in failing.items() if Version(pins[name]) <= Version(release)] == []


def test_every_module_imports():
    names = [module.name for module in pkgutil.walk_packages(wsnmerge.__path__, "wsnmerge.")]
    assert len([importlib.import_module(name) for name in names if name != "wsnmerge.__main__"]) > 100
