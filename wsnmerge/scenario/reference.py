"""docs/reference.md, from the settings: `python -m wsnmerge.scenario.reference > docs/reference.md`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from wsnmerge.contracts import is_ours
from wsnmerge.kinds import FAMILIES, Kind, Settings, meanings, summary
from wsnmerge.scenario.cursor import Cursor, as_written, fields_of
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.yaml_text import one_line

_OPENING = """# Scenario reference

Every setting, with its default. [Scenarios](scenario.md) explains the format. A quantity may be written in
any unit of its dimension.

This page is generated: `python -m wsnmerge.scenario.reference > docs/reference.md`.
"""
_PLAIN = {int: "whole number", float: "number", bool: "`true`, `false`", str: "text", Path: "path"}


def reference() -> str:
    families = {family: own for family, kinds in sorted(FAMILIES.items()) if (own := _built_in(kinds))}
    of_kinds = (block for own in families.values() for kind in own.values() for block in _blocks_under(kind))
    parts = [_OPENING]
    for block in dict.fromkeys([*_blocks_in(Scenario), *of_kinds]):
        parts += [f"## {_title(block)}\n", f"{summary(block)}\n", _table(_rows(block))]
    for family, kinds in families.items():
        first, *others = map(_rows, kinds.values())
        common = [row for row in first if others and all(row in own for own in others)]
        parts += [f"## Kinds of {family}\n", "Every kind takes:\n" if common else "", _table(common)]
        for name, kind in kinds.items():
            rest = [row for row in _rows(kind) if row not in common]
            parts += [f"### {family} `{name}`\n", f"{summary(kind)}\n", _table(rest)]
    return "\n".join(part for part in parts if part.strip())


def _built_in(kinds: dict[str, type[Kind]]) -> dict[str, type[Kind]]:
    return {name: kind for name, kind in sorted(kinds.items()) if is_ours(kind)}


def _title(block: type[Settings]) -> str:
    words = "".join(f" {letter.lower()}" if letter.isupper() else letter for letter in block.__name__)
    return words.removesuffix(" settings").removesuffix(" block").strip().capitalize()


def _blocks_in(annotation: Any) -> Iterator[type[Settings]]:
    """The blocks that may stand there, each followed by those inside it. Kinds are none."""
    is_class = get_origin(annotation) is None and isinstance(annotation, type)
    if is_class and issubclass(annotation, Settings) and not issubclass(annotation, Kind):
        yield annotation
        yield from _blocks_under(annotation)
    for argument in get_args(annotation):
        yield from _blocks_in(argument)


def _blocks_under(model: type[Settings]) -> list[type[Settings]]:
    return [block for field in model.model_fields.values() for block in _blocks_in(field.annotation)]


def _rows(model: type[Settings]) -> list[str]:
    rows = []
    for name, field in fields_of(model).items():
        cells = (f"`{name}`", _type(field.rebuild_annotation()), _default(field), meanings(model)[name])
        rows.append("| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |\n")
    return rows


def _table(rows: list[str]) -> str:
    return "| Key | Value | Default | Meaning |\n|---|---|---|---|\n" + "".join(rows) if rows else ""


def _type(annotation: Any) -> str:
    place = Cursor(None, annotation)
    plain = [part for part in place.allowed if part is not type(None)]
    if (unit := place.unit) and all(part in (int, float) for part in plain):
        return f"quantity ({unit.symbol})"
    return " or ".join(dict.fromkeys(map(_plain_type, plain)))


def _plain_type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return ", ".join(f"`{choice}`" for choice in arguments)
    if origin is dict:
        return f"{{name: {_type(arguments[1])}, ...}}"
    if origin is tuple and arguments[-1] is not ... and len(set(map(_type, arguments))) == 1:
        return f"[{', '.join(map(_type, arguments))}]"
    if origin in (list, tuple):
        return f"[{_type(arguments[0])}, ...]"
    if model := Cursor(None, annotation).declared:
        if issubclass(model, Kind):
            own = f"#kinds-of-{model.family.replace(' ', '-')}"
            return f"[{model.family}]({own if _built_in(FAMILIES[model.family]) else 'extending.md'})"
        return f"[{_title(model).lower()}](#{_title(model).lower().replace(' ', '-')})"
    return _PLAIN.get(annotation, "any value")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True, validated_data={})
    if isinstance(value, Settings):
        written = as_written(value)
    else:
        # A default that is validated is written as a scenario would write it already.
        adapter = TypeAdapter[Any](Any if field.validate_default else field.rebuild_annotation())
        written = adapter.dump_python(value, mode="json")
    if isinstance(written, dict) and list(written) == ["kind"]:
        written = written["kind"]
    return "" if written in (None, {}, []) else f"`{one_line(written)}`"


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
