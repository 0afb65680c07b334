"""Setting dotted keys, for `--set` and `sweep.vary`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, get_origin

from pydantic import TypeAdapter, ValidationError

from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import Settings
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.text import yaml_text
from wsnmerge.scenario.text.cursor import Cursor, as_written, fields_of
from wsnmerge.scenario.text.document import Document
from wsnmerge.scenario.text.yaml_text import MAX_NESTING, Key


def parse_assignment(text: str) -> tuple[str, Any]:
    """The key and the value of `KEY=VALUE`."""
    key, equals, written = text.partition("=")
    if not equals or not written.strip():
        raise InputError("Write KEY=VALUE, in quotes if it has spaces: --set 'period=1 h'.", f"--set {text}")
    try:
        return key.strip(), yaml_text.parse(written)[0]
    except InputError as error:
        raise InputError(error.message, f"--set {text}") from None


def assign(document: Document, dotted: str, value: Any, origin: str | int | None) -> Document:
    """The document with one key set. `origin` is how the user wrote that, or its line in the file."""
    try:
        for key in expand(document, dotted):
            values = _put(document, _root(document), key, _nearby(document, key, value))
            document = replace(document, values=values, origins=_noted(document, key, origin))
    except InputError as error:
        file, line = (origin, None) if isinstance(origin, str) else (document.file, origin)
        raise InputError(error.message, file, line, error.key) from None
    return document


def expand(document: Document, dotted: str) -> list[Key]:
    """The keys that a dotted key stands for: several for `strategies.*`."""
    key = tuple(dotted.split("."))
    if not all(key) or len(key) > MAX_NESTING:
        raise InputError(f"'{dotted}' is not a key. Write, for example, network.channel.range.")
    if key[:2] == ("sweep", "vary") and len(key) > 3:
        return [_varied(document, key[2:])]
    if key[0] != "strategies" or len(key) == 1:
        return [key]
    strategies = document.values.get("strategies")
    names = [str(name) for name in strategies] if isinstance(strategies, dict) else []
    if key[1] != "*":
        if key[1] not in names:
            advice = suggest(key[1], names) if names else "Add it under `strategies` in the scenario."
            raise InputError(f"There is no strategy '{key[1]}'. {advice}", key=dotted)
        return [key]
    settings = {name: _names_at(document, ("strategies", name, *key[2:-1])) for name in names}
    keys = [("strategies", name, *key[2:]) for name in names if len(key) == 2 or key[-1] in settings[name]]
    if not keys:
        known = {name for own in settings.values() for name in own}
        advice = suggest(key[-1], sorted(known)) if known else "Name a strategy in place of the *."
        raise InputError(f"No strategy has the setting '{'.'.join(key[2:])}'. {advice}", key=dotted)
    return keys


def _varied(document: Document, key: Key) -> Key:
    """What follows `sweep.vary` is one dotted key, unless it ends in an entry of a list or range there."""
    varied = _root(document).child("sweep").child("vary").child(".".join(key[:-1])).value
    if isinstance(varied, dict) or (varied is not None and key[-1].isdecimal()):
        return ("sweep", "vary", ".".join(key[:-1]), key[-1])
    return ("sweep", "vary", ".".join(key))


def _nearby(document: Document, key: Key, value: Any) -> Any:
    """A shell completes paths from the working folder, so one that exists only there is taken from there."""
    if key[-1] in ("path", "test") and isinstance(value, str | Path):
        with suppress(OSError):
            if not (document.folder / value).exists() and Path(value).is_file():
                return str(Path(value).absolute())
    return value


def _noted(document: Document, key: Key, origin: str | int | None) -> dict[Key, int | str]:
    """The origins once `key` is set. Parents that the file lacks came with it."""
    kept = {place: own for place, own in document.origins.items() if place[: len(key)] != key}
    new = (key[: last + 1] for last in range(len(key)))
    return kept | {place: origin for place in new if origin and place not in kept}


def _root(document: Document) -> Cursor:
    return Cursor(document.values, Scenario)


def _put(document: Document, block: Cursor, key: Key, value: Any) -> Any:
    """The block with `key` set. The blocks on the way are copied, since aliases share them."""
    name, *deeper = key[len(block.key) :]
    if deeper:
        inner = _entered(document, block, name)
        if not inner.value and block.child(name).value is None:
            # The first kind with this setting stands in for a part without a default, such as `data.split`.
            fitting = ({"kind": kind} for kind, model in inner.kinds.items() if deeper[0] in fields_of(model))
            inner = replace(inner, value=next(fitting, {}))
        value = _put(document, inner, key, value)
    elif name == "kind" and isinstance(block.value, dict) and block.value.get("kind", value) != value:
        return {"kind": value}
    if isinstance(block.value, dict):
        return {**block.value, name: value}
    if not (name.isdecimal() and int(name) < len(block.value)):
        advice = f"This is a list. Set it whole, or one item by its number, from 0 to {len(block.value) - 1}."
        raise InputError(advice, key=".".join(block.key))
    return [value if index == int(name) else item for index, item in enumerate(block.value)]


def _entered(document: Document, block: Cursor, name: str) -> Cursor:
    """An entry of a block, written out as a block itself."""
    entry = block.child(name)
    value = entry.default if entry.field and name not in block.value else entry.value
    if value is None and name in getattr(block.model, "inherits", ()):
        value = _entered(document, _root(document), name).value
    if value is None or value == "none":
        value = {}
    elif not isinstance(value, dict | list | tuple | Settings):
        value = _written_out(replace(entry, value=value), document.folder)
    if isinstance(value, dict):
        value = {str(name): item for name, item in value.items()}
    return replace(entry, value=as_written(value) if isinstance(value, Settings) else value)


def _written_out(shorthand: Cursor, folder: Path) -> Any:
    if shorthand.kinds:
        return {"kind": shorthand.value}
    if shorthand.declared is None and all(get_origin(plain) is not dict for plain in shorthand.allowed):
        advice = "This is a single value, with no keys under it. Set it whole."
        raise InputError(advice, key=".".join(shorthand.key))
    with suppress(ValidationError):
        full = TypeAdapter(shorthand.annotation).validate_python(shorthand.value, context={"folder": folder})
        if isinstance(full, Settings):
            return full
    return {}


def _names_at(document: Document, key: Key) -> list[str]:
    """The settings that the block at `key` can have."""
    block = _root(document)
    for name in key:
        if block.child(name).annotation is None:
            return []
        try:
            block = _entered(document, block, name)
        except InputError:
            return []
    return ["kind", *block.fields] if block.kinds else list(block.fields)
