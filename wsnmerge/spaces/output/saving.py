"""A space as the file that a name's suffix asks for."""

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING

from wsnmerge.errors import InputError
from wsnmerge.spaces.output.to_geojson import to_geojson

if TYPE_CHECKING:
    from wsnmerge.spaces.space import Space

SUFFIXES = (".json", ".geojson", ".txt", ".png", ".pdf", ".svg")


def checked_suffix(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"The name must end in one of: {', '.join(SUFFIXES)}.", path)
    return path.suffix.lower()


def file_content(space: "Space", path: Path) -> bytes:
    suffix = checked_suffix(path)
    if suffix == ".json":
        return f"{json.dumps(space.to_dict(), allow_nan=False)}\n".encode()
    if suffix == ".geojson":
        return f"{json.dumps(to_geojson(space.expand()), allow_nan=False)}\n".encode()
    if suffix == ".txt":
        return f"{space.rules()}\n".encode()
    from matplotlib.figure import Figure

    figure, picture = Figure(layout="constrained"), io.BytesIO()
    space.plot(ax=figure.subplots())
    figure.savefig(picture, format=suffix[1:], dpi=150)
    return picture.getvalue()
