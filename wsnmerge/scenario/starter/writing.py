"""Paths, values and commented keys, as a scenario file spells them."""

import json
import os
import re
import textwrap
from pathlib import Path
from typing import Any

from boltons.iterutils import chunked


def relative(path: Path, folder: Path) -> str:
    """Relative where the table is near, so that the two can move together."""
    whole, folder = path.parent.resolve() / path.name, folder.resolve()
    if any(whole.is_relative_to(near) and near != near.parent for near in (folder, folder.parent)):
        return Path(os.path.relpath(whole, folder)).as_posix()
    return whole.as_posix()


def written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(written, value)) + "]"
    if not isinstance(value, str):
        return f"{value:.15g}"
    plain = re.fullmatch(r"(?:[^\W\d]|\.*/)[\w./-]*|[\d.]+ [a-zB]+", value)
    if plain and value.lower() not in ("true", "false", "null"):
        return value
    return json.dumps(value, ensure_ascii=not value.isprintable())


def in_condition(name: str) -> str:
    return name if name.isidentifier() else json.dumps(name, ensure_ascii=False)


def entry(key: str, value: Any, comment: str) -> str:
    comment = "".join(letter if letter.isprintable() else " " for letter in comment)
    lines = [f"  # {line}" for line in textwrap.wrap(comment, 100)]
    if key == "ranges":
        lines += ["  ranges:", *(f"    {written(name)}: {written(span)}" for name, span in value.items())]
    elif isinstance(value, list) and len(written(value)) >= 90:
        lines += [
            f"  {key}: [",
            *(f"    {', '.join(map(written, row))}," for row in chunked(value, 6)),
            "  ]",
        ]
    else:
        lines.append(f"  {key}: {written(value)}")
    return "\n".join(lines)
