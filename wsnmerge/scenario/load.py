"""From a path, a bundled name or a dict, with its overrides, to a validated scenario; and back to text."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, get_origin

from pydantic import TypeAdapter, ValidationError

from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import Settings
from wsnmerge.scenario import plugins, yaml_text
from wsnmerge.scenario.cursor import Cursor, as_written, fields_of
from wsnmerge.scenario.messages import Problems, explain, misplaced_truths
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.yaml_text import MAX_NESTING, Document, Key

Source: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Scenario
Overrides: TypeAlias = Mapping[str, Any] | Sequence[str]
"""Dotted keys with their values, or `KEY=VALUE` texts as `--set` takes them."""


def bundled() -> dict[str, Path]:
    """A wheel holds them beside this module; an editable installation uses the checkout's own folder."""
    here = Path(__file__).parent
    folder = here / "bundled" if (here / "bundled").is_dir() else here.parents[1] / "scenarios"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def describe(file: Path) -> str:
    """The comment that opens a scenario."""
    lines = takewhile(lambda line: line.startswith("#"), file.read_text(encoding="utf-8").splitlines())
    return " ".join(line.lstrip("# ") for line in lines)


def load(source: Source, overrides: Overrides | None = None) -> Scenario:
    """Read and validate a scenario. Files that it names must exist, but are not read."""
    if isinstance(source, Scenario) and not overrides:
        return source
    return validate(read_document(source, overrides))


def read_document(
    source: Source, overrides: Overrides | None = None, repeats: list[InputError] | None = None
) -> Document:
    """A scenario as written, with its overrides set. `repeats` gathers repeated keys instead of raising."""
    plugins.loaded()
    document = _document(source, repeats)
    if isinstance(overrides, Mapping):
        for key, value in overrides.items():
            document = assign(document, key, value, f"the override of {key}")
    else:
        for text in [overrides] if isinstance(overrides, str) else overrides or ():
            document = assign(document, *parse_assignment(text), f"--set {text}")
    return document


def varied(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    """The scenario with some keys of `sweep.vary` set."""
    document = scenario.document
    for key, value in changes.items():
        document = assign(document, key, value, document.origin(("sweep", "vary", key)))
    return validate(document)


def touched(scenario: Scenario, key: str) -> list[str]:
    """The strategies whose results a dotted key can change."""
    block, *inside = key.split(".")
    if block == "strategies" and inside:
        try:
            return [named[1] for named in expand(scenario.document, key)]
        except InputError as error:
            raise scenario.document.error(error.message, ("sweep", "vary", key)) from None
    if block == "learner":
        shared, weights = scenario.learner, inside[:1] == ["class_weight"]
        return [name for name, own in scenario.strategies.items() if own.depends_on(shared, weights)]
    return list(scenario.strategies)


@contextmanager
def located(scenario: Scenario) -> Iterator[None]:
    """Gives an InputError that knows only its key the file and line of that key."""
    try:
        yield
    except InputError as error:
        if (placed := scenario.document.place(error)) is error:
            raise
        raise placed from None


def to_yaml(scenario: Scenario) -> str:
    """Every setting in effect, defaults included. Loading the text gives the same scenario."""
    values = _in_effect(Cursor(scenario.dump(), Scenario))
    if not (scenario.learning_curves or scenario.sweep or touched(scenario, "learner")):
        del values["learner"]
    return yaml_text.write(values)


def _in_effect(place: Cursor) -> Any:
    """Without the settings that are unset and empty, such as the encoding of a table that needs none."""

    def unset(entry: Cursor) -> bool:
        if entry.field is None or entry.field.is_required() or entry.value not in (None, [], {}):
            return False
        return bool(entry.value == ([] if entry.default == () else entry.default))

    if isinstance(place.value, dict):
        return {entry.key[-1]: _in_effect(entry) for entry in place.children() if not unset(entry)}
    return list(map(_in_effect, place.children())) if isinstance(place.value, list) else place.value


def _document(source: Source, repeats: list[InputError] | None) -> Document:
    if isinstance(source, Scenario):
        return source.document
    if isinstance(source, Mapping):
        return Document(dict(source), Path.cwd())
    file = _find(Path(source))
    values, lines = yaml_text.parse(yaml_text.read_text(file), file, repeats)
    if not isinstance(values, dict):
        raise InputError("A scenario is a list of `key: value` lines. `wsnmerge init` writes one.", file, 1)
    # A results folder keeps the scenario's name, which is the file's unless it says otherwise.
    return Document({"name": file.stem, **values}, file.absolute().parent, file, lines)


def _find(path: Path) -> Path:
    examples = bundled()
    with suppress(OSError):
        if path.exists() and not path.is_dir():
            return path
        if str(path) in examples:
            return examples[str(path)]
        if (path / "scenario.yaml").is_file():
            return path / "scenario.yaml"
        beside = [str(file) for file in path.parent.glob("*.y*ml")]
        close = [file for file in beside if Path(file).stem == path.name]
        if close := close or get_close_matches(str(path), [*examples, *beside], n=1, cutoff=0.75):
            raise InputError(f"There is no such scenario. Did you mean '{close[0]}'?", path)
    advice = f"Write the path of a YAML file, or one of: {', '.join(examples)}."
    raise InputError(f"There is no such scenario. {advice}", path)


def validate(document: Document) -> Scenario:
    try:
        scenario = Scenario.model_validate(document.values, context={"folder": document.folder})
        errors = []
    except ValidationError as failure:
        errors = explain(failure, document)
    known = {error.key for error in errors}
    if errors := errors + [error for error in misplaced_truths(document) if error.key not in known]:
        raise Problems.of(errors)
    scenario._document = document
    return scenario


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
            values = _put(document, Cursor(document.values, Scenario), key, _nearby(document, key, value))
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
    varied = Cursor(document.values, Scenario).child("sweep").child("vary").child(".".join(key[:-1])).value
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
        value = _entered(document, Cursor(document.values, Scenario), name).value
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
    block = Cursor(document.values, Scenario)
    for name in key:
        if block.child(name).annotation is None:
            return []
        try:
            block = _entered(document, block, name)
        except InputError:
            return []
    return ["kind", *block.fields] if block.kinds else list(block.fields)
