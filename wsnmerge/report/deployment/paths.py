"""A report goes to other people, so it names files without the folders that they are in."""

import re
from collections.abc import Callable
from pathlib import PurePath

from markupsafe import Markup

from wsnmerge.results import Result

_OF_A_SETTING = r"(?<=path: )(?:[A-Za-z]:)?[\\/].*[\\/]"


def without_folders(result: Result) -> Callable[[object], object]:
    """A filter for all that the page shows."""
    folders = {str(folder) for path in result.inputs for folder in PurePath(path).parents if folder.name}
    # YAML may break a long line at any space.
    known = (
        r"\s+".join(map(re.escape, folder.split(" "))) for folder in sorted(folders, key=len, reverse=True)
    )
    pattern = re.compile("|".join([*(rf"(?<![\w./]){folder}[\\/]" for folder in known), _OF_A_SETTING]))
    return lambda shown: (
        pattern.sub("", shown) if isinstance(shown, str) and not isinstance(shown, Markup) else shown
    )
