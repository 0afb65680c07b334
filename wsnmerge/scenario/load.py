"""From a path, a bundled name or a dict to a validated scenario, and back to text."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError

from wsnmerge.errors import InputError
from wsnmerge.scenario import plugins
from wsnmerge.scenario.bundle import bundled
from wsnmerge.scenario.messages import Problems, explain, misplaced_truths
from wsnmerge.scenario.overrides import assign, expand, parse_assignment
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.text import yaml_text
from wsnmerge.scenario.text.cursor import Cursor
from wsnmerge.scenario.text.document import Document

Source: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Scenario
Overrides: TypeAlias = Mapping[str, Any] | Sequence[str]
"""Dotted keys with their values, or `KEY=VALUE` texts as `--set` takes them."""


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
