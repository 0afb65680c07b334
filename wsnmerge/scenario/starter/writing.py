"""Paths, values and commented keys, as a scenario file spells them."""

import json
import os
import re
import textwrap
from pathlib import Path
from typing import Any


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
    plain = re.fullmatch(r"(?:[^\W\d]|\.*/)[\w./-]*|[\d.]+ [a-z]+", value)
    if plain and value.lower() not in ("true", "false", "null"):
        return value
    return json.dumps(value, ensure_ascii=not value.isprintable())


def entry(key: str, value: Any, comment: str) -> str:
    comment = "".join(letter if letter.isprintable() else " " for letter in comment)
    lines = [f"  # {line}" for line in textwrap.wrap(comment, 100)]
    if key == "ranges":
        listed = (f"    {written(name)}: {written(span)}" for name, span in value.items())
        return "\n".join([*lines, "  ranges:", *listed, ""])
    if not isinstance(value, list) or len(written(value)) < 90:
        return "\n".join([*lines, f"  {key}: {written(value)}", ""])
    lines += [f"  {key}: [", "   "]
    for item in map(written, value):
        if len(lines[-1]) + len(item) > 100:
            lines.append("   ")
        lines[-1] += f" {item},"
    return "\n".join([*lines, "  ]", ""])
