"""Print the libraries that users install, extras too, each pinned to its lower bound in pyproject.toml."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = [names for extra, names in project["optional-dependencies"].items() if extra != "dev"]
for requirement in sum(extras, project["dependencies"]):
    bounded = re.match(r"([\w.-]+(?:\[.*\])?) *>= *([\w.]+)", requirement)
    if bounded is None:
        raise SystemExit(f"Give '{requirement}' a lower bound in pyproject.toml.")
    print(f"{bounded[1]}=={bounded[2]}")
