"""The scenarios that ship with the package."""

from itertools import takewhile
from pathlib import Path


def bundled() -> dict[str, Path]:
    """A wheel holds them beside this module; an editable installation uses the checkout's own folder."""
    here = Path(__file__).parent
    folder = here / "bundled" if (here / "bundled").is_dir() else here.parents[1] / "scenarios"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def describe(file: Path) -> str:
    """The comment that opens a scenario."""
    lines = takewhile(lambda line: line.startswith("#"), file.read_text(encoding="utf-8").splitlines())
    return " ".join(line.lstrip("# ") for line in lines)
