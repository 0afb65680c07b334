"""pydantic's findings as messages that name the line and say what to write."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from wsnmerge.errors import InputError, suggest
from wsnmerge.kinds import FAMILIES, Settings, meanings
from wsnmerge.scenario.cursor import Cursor, fields_of
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.yaml_text import Document, Key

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
    """One error for each wrong value, in the order of the file, and then for each missing one."""
    findings = [_Finding(details, document) for details in failure.errors(include_url=False)]
    # A misspelt key is also a missing one, a list without its wrong item is too short, and each branch of a
    # union objects in its own way.
    explained = {(*found.key[:-1], name) for found in findings for name in found.meant()}
    around = {found.key[:length] for found in findings for length in range(len(found.key))}
    best: dict[Key, _Finding] = {}
    for found in sorted(findings, key=lambda found: found.type != "value_error"):
        follows = found.key in around and (found.in_union or found.type == "too_short")
        if not follows and not (found.type == "missing" and found.key in explained):
            best.setdefault(found.key, found)
    # What is missing from a block comes after what is wrong in it, which is often the cause.
    ordered = sorted(best.values(), key=lambda found: (found.type == "missing", found.error().line or 0))
    return [found.error() for found in ordered]


def misplaced_truths(document: Document) -> Iterator[InputError]:
    """Each `true` or `false` in the place of a number, which pydantic would take for 1 or 0."""

    def search(place: Cursor) -> Iterator[InputError]:
        allowed = set(place.allowed)
        if isinstance(place.value, bool) and allowed & {int, float} and not allowed & {bool, str}:
            expected = _EXPECTED["float" if float in allowed else "int"]
            yield document.error(f"This is {_shown(place.value)}. Write {expected}.", place.key)
        for entry in place.children() if place.annotation is not None else ():
            yield from search(entry)

    return search(Cursor(document.values, Scenario))


def _shown(value: object) -> str:
    if isinstance(value, dict | list | tuple):
        return "a block" if isinstance(value, dict) else f"a list of {len(value)}"
    return "empty" if value is None else str(value).lower() if isinstance(value, bool) else f"{value!r:.60}"


class _Finding:
    """One of pydantic's errors, traced through the document."""

    def __init__(self, details: ErrorDetails, document: Document) -> None:
        self.details = details
        self.document = document
        self.type = details["type"]
        self.in_union = False
        self.block: type[Settings] | None = None
        place = Cursor(document.values, Scenario)
        for index, name in enumerate(map(str, details["loc"])):
            is_item = isinstance(place.value, list | tuple) and name.isdecimal()
            written = is_item or (isinstance(place.value, dict) and name in place.value)
            if written or (self.type == "missing" and index == len(details["loc"]) - 1):
                self.block, place = place.model, place.child(name)
            elif name.isdecimal() or name in place.fields:
                # A level that a shorthand leaves out, such as the list around a single item.
                level = replace(place, value=[]) if name.isdecimal() else place
                place = replace(place, annotation=level.child(name).annotation)
            else:
                self.in_union = True  # The name is that of a branch, not of a key.
        self.key = place.key
        self.place = replace(place, value=details["input"])

    def meant(self, cutoff: float = 0.6) -> list[str]:
        if self.type != "extra_forbidden":
            return []
        name, names = self.key[-1].lower(), fields_of(self.block)
        longer = [known for known in names if known.startswith(name) and len(name) > 2]
        return get_close_matches(name, names, n=1, cutoff=cutoff) or longer[:1]

    def error(self) -> InputError:
        cause, value, key = self.details.get("ctx", {}).get("error"), self.details["input"], self.key
        if isinstance(cause, InputError):
            placed = cause.key or cause.file
            return self.document.place(cause) if placed else self.document.error(cause.message, key)
        if advice := self.likely_intent(value):
            return self.document.error(advice, key)
        if cause and isinstance(value, dict) and "kind" in value and not self.place.model:
            key = (*key, "kind")
        return self.document.error(str(cause) if cause else self.message(), key)

    def likely_intent(self, value: Any) -> str | None:
        """Advice on the usual wrong guesses at the format."""
        if self.key == ("strategies",) and self.type == "dict_type":
            return "Give each strategy a name, as in {all: readings, merged: merge}."
        if isinstance(value, str) and value.lower() == "none" != value:
            optional = type(None) in self.place.allowed
            return "Write `none` in lower case." if optional else None
        if "file" in self.place.kinds and not self.place.model:
            path = value.get("path") if isinstance(value, dict) else value
            if isinstance(path, str) and "." in path:
                return f"A file needs `kind: file`, as in {{kind: file, path: {path}}}."
        return None

    def message(self) -> str:
        context, value = self.details.get("ctx", {}), self.details["input"]
        unit = self.place.unit
        if self.type == "extra_forbidden":
            return self.unknown_key()
        if self.type == "missing":
            if (name := self.key[-1]).isdecimal():
                return "The list is too short. Add this item."
            about = meanings(self.block).get(name, "") if self.block else ""
            return f"This is missing. Add `{name}: {unit.example if unit else '...'}`. {about}".strip()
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
        is_text = self.type in ("string_too_short", "string_too_long", "string_pattern_mismatch")
        if not is_text and (expected := _EXPECTED.get(self.type.split("_")[0])):
            of_unit = f" of {unit.symbol}" if unit and self.type.startswith("int") else ""
            return f"This is {_shown(value)}. Write {expected}{of_unit}."
        return f"{self.details['msg']}."

    def unknown_key(self) -> str:
        name, names = self.key[-1], list(fields_of(self.block))
        if ":" in name and self.details["input"] is None:
            return f"Unknown key. Write a space after the colon: `{name.replace(':', ': ', 1)}`."
        if "." in name:
            return "Unknown key. Dotted keys are for --set and sweep.vary. Write one block inside the other."
        family = FAMILIES.get(getattr(self.block, "family", ""), {})
        if others := [kind for kind, model in family.items() if name in fields_of(model)]:
            own = getattr(self.block, "kind", "")
            return f"`{own}` has no such setting. Remove it, or choose a kind that has: {', '.join(others)}."
        if self.key[:2] == ("sweep", "vary") and not self.meant():
            return f"A varied key is written with dots: `{'.'.join(self.key[2:])}: [...]`."
        if self.key == ("network", "nodes"):
            return "Unknown key. The layout places the nodes, as in `layout: {kind: grid, count: 50}`."
        if not self.meant(cutoff=0.8) and (home := _home(name)):
            own = f" Here, write one of: {', '.join(names)}." if names else ""
            return f"Unknown key here. It is known {home}.{own}"
        if meant := self.meant():
            return f"Unknown key. Did you mean '{meant[0]}'?"
        return f"Unknown key. {suggest(name, names) if names else 'Remove it: this kind has no settings.'}"


def _home(name: str) -> str | None:
    """Where a key that is written in the wrong place is known."""
    if name in Scenario.model_fields:
        return "at the top level, without indentation"
    for parent, field in Scenario.model_fields.items():
        if name in fields_of(Cursor(None, field.annotation).declared):
            return f"directly under `{parent}`"
    homes = [
        family
        for family, kinds in FAMILIES.items()
        if any(name in fields_of(kind) for kind in kinds.values())
    ]
    return f"inside the {' or the '.join(homes)}" if homes else None
