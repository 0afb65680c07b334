"""Setting dotted keys, for `--set` and `sweep.vary`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, get_origin

from pydantic import TypeAdapter, ValidationError

from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import FAMILIES, Settings
from wsnmerge.scenario.limits import MAX_NESTING
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.text import cursor as shapes
from wsnmerge.scenario.text import yaml_text
from wsnmerge.scenario.text.document import Document
from wsnmerge.scenario.text.yaml_text import Key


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
        keys = expand(document, dotted)
        for key in keys:
            values = _Editor(document).put(document.values, Scenario, key, 0, _nearby(document, key, value))
            document = _noted(replace(document, values=values), key, origin)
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
    editor = _Editor(document)
    keys = [named for name in names if editor.has(named := ("strategies", name, *key[2:]))]
    if not keys:
        known = {name for each in names for name in editor.names_at(("strategies", each, *key[2:-1]))}
        advice = suggest(key[-1], sorted(known)) if known else "Name a strategy in place of the *."
        raise InputError(f"No strategy has the setting '{'.'.join(key[2:])}'. {advice}", key=dotted)
    return keys


def _varied(document: Document, key: Key) -> Key:
    """What follows `sweep.vary` is one dotted key, unless it ends in an entry of a list or range there."""
    varied = shapes.entry_of(shapes.entry_of(document.values.get("sweep"), "vary"), ".".join(key[:-1]))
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


def _noted(document: Document, key: Key, origin: str | int | None) -> Document:
    lines = {place: line for place, line in document.lines.items() if place[: len(key)] != key}
    overrides = {place: text for place, text in document.overrides.items() if place[: len(key)] != key}
    # Parents that the file lacks came with this key.
    parents = (key[:length] for length in range(1, len(key)))
    for place in [key, *(parent for parent in parents if parent not in lines and parent not in overrides)]:
        if isinstance(origin, str):
            overrides[place] = origin
        elif origin is not None:
            lines[place] = origin
    return replace(document, lines=lines, overrides=overrides)


def _first_kind_with(name: str, annotation: Any) -> dict[str, Any]:
    """Stands in for a missing part that has no fixed default, such as `data.split`."""
    family = FAMILIES.get(getattr(shapes.declared(annotation), "family", ""), {})
    return next(({"kind": kind} for kind, model in family.items() if name in shapes.fields_of(model)), {})


class _Editor:
    """Walks values and annotations together. It copies the blocks on its way, since aliases share them."""

    def __init__(self, document: Document) -> None:
        self.document = document

    def put(self, block: Any, annotation: Any, key: Key, depth: int, value: Any) -> Any:
        name = key[depth]
        if depth < len(key) - 1:
            inner, its_annotation = self.enter(block, annotation, key[: depth + 1])
            if not inner and shapes.entry_of(block, name) is None:
                inner = _first_kind_with(key[depth + 1], its_annotation)
            value = self.put(inner, its_annotation, key, depth + 1, value)
        elif name == "kind" and isinstance(block, dict) and block.get("kind", value) != value:
            return {"kind": value}
        if isinstance(block, dict):
            return {**block, name: value}
        if not (name.isdecimal() and int(name) < len(block)):
            advice = f"This is a list. Set it whole, or one item by its number, from 0 to {len(block) - 1}."
            raise InputError(advice, key=".".join(key[:depth]))
        return [value if index == int(name) else item for index, item in enumerate(block)]

    def enter(self, block: Any, annotation: Any, key: Key) -> tuple[Any, Any]:
        """The entry of `block` at the end of `key`, written out as a block, and its annotation."""
        name = key[-1]
        inner = shapes.annotation_of(annotation, block, name)
        value = shapes.entry_of(block, name)
        field = shapes.fields_of(shapes.model_of(annotation, block)).get(name)
        if value is None and field and not field.is_required() and name not in block:
            value = field.get_default(call_default_factory=True, validated_data={})
        if value is None and key[0] == "strategies" and key[2:] == ("learner",):
            return self.enter(self.document.values, Scenario, ("learner",))
        if value is None or value == "none":
            return {}, inner
        if not isinstance(value, dict | list | tuple | Settings):
            value = self.expand_shorthand(value, inner, key)
        if isinstance(value, dict):
            value = {str(name): item for name, item in value.items()}
        return (shapes.as_written(value) if isinstance(value, Settings) else value), inner

    def expand_shorthand(self, value: Any, annotation: Any, key: Key) -> Any:
        model = shapes.declared(annotation)
        if shapes.is_family(model):
            return {"kind": value}
        if model is None and all(get_origin(plain) is not dict for plain in shapes.alternatives(annotation)):
            raise InputError(
                "This is a single value, with no keys under it. Set it whole.", key=".".join(key)
            )
        with suppress(ValidationError):
            full = TypeAdapter(annotation).validate_python(value, context={"folder": self.document.folder})
            if isinstance(full, Settings):
                return full
        return {}

    def names_at(self, key: Key) -> list[str]:
        """The settings that the block at `key` can have."""
        block, annotation = self.document.values, Scenario
        for depth in range(len(key)):
            if shapes.annotation_of(annotation, block, key[depth]) is None:
                return []
            try:
                block, annotation = self.enter(block, annotation, key[: depth + 1])
            except InputError:
                return []
        kind = ["kind"] if shapes.is_family(shapes.declared(annotation)) else []
        return [*kind, *shapes.fields_of(shapes.model_of(annotation, block))]

    def has(self, key: Key) -> bool:
        return len(key) == 2 or key[-1] in self.names_at(key[:-1])
