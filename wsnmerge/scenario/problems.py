"""pydantic's findings as messages that name the line and say what to write."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import FAMILIES, Settings
from wsnmerge.scenario import shapes
from wsnmerge.scenario.document import Document
from wsnmerge.scenario.settings import Scenario
from wsnmerge.scenario.yaml_text import Key

_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    "list": "a list, as in [a, b]",
    "tuple": "a list, as in [a, b]",
    "dict": "a block of `key: value` lines",
    "model": "a block of `key: value` lines",
}
_BOUNDS = {"gt": "more than", "ge": "at least", "lt": "less than", "le": "at most"}


class Problems(InputError):
    """Several faults of one scenario. It reads as the first of them."""

    errors: Sequence[InputError] = ()

    @staticmethod
    def of(errors: Sequence[InputError]) -> InputError:
        first = errors[0]
        if len(errors) == 1:
            return first
        more = f" (`wsnmerge check` lists all {len(errors)} errors.)"
        problems = Problems(first.message + more, first.file, first.line, first.key)
        problems.errors = errors
        return problems


def explain(failure: ValidationError, document: Document) -> list[InputError]:
    """One error for each wrong value, in the order of the file."""
    findings = [_Finding(details, document) for details in failure.errors(include_url=False)]
    # A misspelt key is also a missing one, and each branch of a union objects in its own way.
    explained = {(*found.key[:-1], name) for found in findings for name in found.meant()}
    explained |= {found.key[:n] for found in findings for n in range(len(found.key)) if found.in_union}
    best: dict[Key, _Finding] = {}
    for found in sorted(findings, key=lambda found: found.type != "value_error"):
        if found.key not in explained or not (found.type == "missing" or found.in_union):
            best.setdefault(found.key, found)
    return sorted((found.error() for found in best.values()), key=lambda error: error.line or 0)


def _shown(value: object) -> str:
    if isinstance(value, dict | list | tuple):
        return "a block" if isinstance(value, dict) else f"a list of {len(value)}"
    return "nothing" if value is None else str(value).lower() if isinstance(value, bool) else f"{value!r:.60}"


class _Finding:
    """One of pydantic's errors, traced through the document."""

    def __init__(self, details: ErrorDetails, document: Document) -> None:
        self.details = details
        self.document = document
        self.type = details["type"]
        self.key: Key = ()
        self.in_union = False
        self.annotation: Any = Scenario
        self.block: type[Settings] | None = None
        value: Any = document.values
        for index, name in enumerate(map(str, details["loc"])):
            written = isinstance(value, dict) and name in value
            inner = shapes.annotation_of(self.annotation, value, name)
            absent = self.type == "missing" and index == len(details["loc"]) - 1
            field = name in shapes.fields_of(shapes.model_of(self.annotation, value))
            if not (
                written or absent or field or shapes.entry_of(value, name) is not None or name.isdecimal()
            ):
                self.in_union = True  # The name is that of a branch, not of a key.
                continue
            self.block = shapes.model_of(self.annotation, value)
            self.key, self.annotation, value = (*self.key, name), inner, shapes.entry_of(value, name)

    def meant(self) -> list[str]:
        if self.type != "extra_forbidden":
            return []
        return get_close_matches(self.key[-1].lower(), shapes.fields_of(self.block), n=1)

    def error(self) -> InputError:
        cause = self.details.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            return self.document.place(cause) if cause.key or cause.file else self.at_key(cause.message)
        return self.at_key(str(cause) if cause else self.message())

    def at_key(self, message: str) -> InputError:
        return self.document.error(message, self.key)

    def message(self) -> str:
        context, value = self.details.get("ctx", {}), self.details["input"]
        unit = shapes.unit_of(self.annotation)
        if self.type == "extra_forbidden":
            return self.unknown_key()
        if self.type == "missing":
            about = getattr(shapes.fields_of(self.block).get(self.key[-1]), "description", None) or ""
            if self.key[-1].isdecimal():
                return "The list is too short. Add this item."
            return (
                f"This is missing. Add `{self.key[-1]}: {unit.example if unit else '...'}`. {about}".strip()
            )
        if self.type == "literal_error":
            choices = str(context["expected"]).replace(" or ", ", ").replace("'", "").split(", ")
            return f"{_shown(value)} is not a choice here. {suggest(str(value), choices)}"
        for bound in _BOUNDS.keys() & context.keys():
            limit = unit.write(context[bound]) if unit else f"{context[bound]:,}".removesuffix(".0")
            written = unit.write(value) if unit and isinstance(value, int | float) else value
            return f"{written} is out of range. Write {_BOUNDS[bound]} {limit}."
        if self.type in ("too_short", "too_long"):
            bound = "at least {min_length:,}" if self.type == "too_short" else "at most {max_length:,}"
            return f"There are {context['actual_length'] or 0:,} items. Write {bound.format(**context)}."
        if expected := _EXPECTED.get(self.type.split("_")[0]):
            if self.type in ("string_too_short", "string_too_long", "string_pattern_mismatch"):
                return f"{self.details['msg']}."
            of_unit = f" of {unit.symbol}" if unit and self.type.startswith("int") else ""
            return f"Write {expected}{of_unit} here, not {_shown(value)}."
        return f"{self.details['msg']}."

    def unknown_key(self) -> str:
        name, names = self.key[-1], list(shapes.fields_of(self.block))
        if ":" in name and self.details["input"] is None:
            return f"Unknown key. Write a space after the colon: `{name.replace(':', ': ', 1)}`."
        if "." in name:
            return "Unknown key. Dotted keys are for --set and sweep.vary. Write one block inside the other."
        family = FAMILIES.get(getattr(self.block, "family", ""), {})
        if others := [kind for kind, model in family.items() if name in shapes.fields_of(model)]:
            own = getattr(self.block, "kind", "")
            return f"`{own}` has no such setting. Remove it, or choose a kind that has: {', '.join(others)}."
        if meant := self.meant():
            return f"Unknown key. Did you mean '{meant[0]}'?"
        for parent, field in Scenario.model_fields.items():
            if name in shapes.fields_of(shapes.declared(field.annotation)) and self.key[:-1] != (parent,):
                return f"Unknown key here. Write it directly under `{parent}`."
        if name in Scenario.model_fields:
            return "Unknown key here. Write it at the top level, without indentation."
        return f"Unknown key. {suggest(name, names) if names else 'Remove it: this kind has no settings.'}"
