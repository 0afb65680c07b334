"""A changed scenario as its author wrote it, comments included, for a file in another place."""

import io
import os
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from wsnmerge.kinds import Settings
from wsnmerge.scenario import yaml_text
from wsnmerge.scenario.cursor import Cursor, as_written
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.yaml_text import Document


def rewritten(document: Document, folder: Path) -> str:
    values = _moved(Cursor(document.values, Scenario), document.folder, folder)
    if document.file is None:
        return yaml_text.write(values)
    original, yaml, stream = yaml_text.cleaned(yaml_text.read_text(document.file)), YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(sequence=4, offset=2)
    yaml.dump(_patched(yaml.load(original), yaml_text.parse(original)[0], values), stream)
    # A change to a block that aliases share would change them all.
    return stream.getvalue() if yaml_text.parse(stream.getvalue())[0] == values else yaml_text.write(values)


def relative(path: Path, folder: Path) -> str:
    """Relative where the table is near, so that the two can move together."""
    whole, folder = path.parent.resolve() / path.name, folder.resolve()
    if any(whole.is_relative_to(near) and near != near.parent for near in (folder, folder.parent)):
        return Path(os.path.relpath(whole, folder)).as_posix()
    return whole.as_posix()


def _moved(place: Cursor, old: Path, new: Path) -> Any:
    """The value, with its relative paths starting from the new folder."""
    if isinstance(value := place.value, Settings):
        return as_written(value)
    if isinstance(value, dict):
        return {entry.key[-1]: _moved(entry, old, new) for entry in place.children()}
    if isinstance(value, list | tuple):
        return [_moved(entry, old, new) for entry in place.children()]
    if not isinstance(value, str | Path):
        return value
    is_varied_path = place.key[:2] == ("sweep", "vary") and any(
        key.rpartition(".")[2] in ("path", "test") for key in place.key
    )
    is_path = (Path in place.allowed or is_varied_path) and value != "none"
    if is_path and not os.path.isabs(os.path.expanduser(value)) and old.resolve() != new.resolve():  # noqa: PTH111, PTH117
        return relative(old / value, new)
    return str(value)


def _patched(written: Any, before: Any, after: Any) -> Any:
    """What has not changed keeps its comments and its style. What is new is written in brackets."""
    if before == after:
        return written
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before.keys() - after.keys():
            written.pop(key, None)
        for key, value in after.items():
            if key not in before or before[key] != value:
                written[key] = _patched(written.get(key), before.get(key), value)
        return written
    if isinstance(after, dict | list):
        after = CommentedMap(after) if isinstance(after, dict) else CommentedSeq(after)
        after.fa.set_flow_style()
    return after
