"""Written conditions such as `T + 0.3*fall < 1 AND wind < 3`. They are parsed, and never run as code."""

import json
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.errors import InputError, index_of
from wsnmerge.rows import Schema

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'(?!\w)""")
COMPARISON = re.compile(r"<=|>=|!=|<>|==|<|>|=")
_TERM = re.compile(rf"\s*([-+]?)\s*(?:({NUMBER})\s*\*\s*)?(\w+)\s*")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
OPERATORS: dict[str, Callable[[Floats, float], Bools]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_TIE = 1e-10
"""In ranges. 1.1 + 2.2 is 3.3, whatever the floats say."""
_FAR, _HAIR = 100.0, 1e-6
"""The margins of a condition without a scale, and of a reading on its threshold."""


@dataclass(frozen=True)
class Condition:
    terms: tuple[tuple[str, float], ...]
    """Attributes with their factors; a single one with the factor 1, unless the cut is oblique."""
    comparison: str
    value: str


def masked(text: str) -> str:
    """With letters in place of quoted names, so that no keyword or sign is found inside them."""
    return _QUOTED.sub(lambda match: "_" * len(match[0]), text)


def split(text: str, pattern: str) -> list[str]:
    """`re.split`, ignoring case and whatever is quoted."""
    ends = [0, *(end for match in re.finditer(pattern, masked(text), re.IGNORECASE) for end in match.span())]
    return [text[start:end] for start, end in zip(ends[::2], [*ends[1::2], len(text)], strict=True)]


def name_of(text: str) -> str:
    text = text.strip()
    if not _QUOTED.fullmatch(text):
        return text
    try:
        return str(json.loads(text))
    except ValueError:
        return text[1:-1]


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text.strip()) is not None and math.isfinite(float(text))


def read_alternatives(text: str) -> list[list[Condition]]:
    """Conditions joined by AND, in groups joined by OR."""
    groups = split(_unwrapped(text), r"(?<!\S)or(?!\S)")
    if any(masked(group).count("(") != masked(group).count(")") for group in groups):
        raise InputError("Brackets may not hold an OR, and must close. Write `a AND b OR a AND c`.")
    return [read_conditions(group) for group in groups]


def read_conditions(text: str) -> list[Condition]:
    parts = (_unwrapped(part) for part in split(_unwrapped(text), r"(?<![^\s)])and(?![^\s(])|&&|∧"))
    return [found for part in parts if part.lower() != "true" for found in _comparisons(part)]


def _unwrapped(text: str) -> str:
    """Without brackets around the whole."""
    text = text.strip()
    if not (text.startswith("(") and text.endswith(")")):
        return text
    depth = 0
    for sign in masked(text)[:-1]:
        depth += (sign == "(") - (sign == ")")
        if not depth:
            return text
    return text[1:-1].strip()


def _comparisons(text: str) -> list[Condition]:
    """`age < 4`, `4 > age`, `0 <= age < 4`, `sky = clear` or `2*a + 3*b <= 1`."""
    sides = [side.strip() for side in split(text, COMPARISON.pattern)]
    signs = [{"==": "=", "<>": "!="}.get(sign, sign) for sign in COMPARISON.findall(masked(text))]
    found = []
    if len(sides) == 3 and is_number(sides[0]):
        found = [(sides[1], _MIRRORED[signs[0]], sides[0]), (sides[1], signs[1], sides[2])]
    elif len(sides) == 3 and signs[0] == "=" and signs[1] != "=":  # The 0/1 attribute of a nominal value.
        found = [(f"{sides[0]}={sides[1]}", signs[1], sides[2])]
    elif len(sides) == 2 and is_number(sides[0]) and not is_number(sides[1]) and signs[0] not in ("=", "!="):
        found = [(sides[1], _MIRRORED[signs[0]], sides[0])]
    elif len(sides) == 2:
        found = [(sides[0], signs[0], sides[1])]
    if not found or not all(sides) or re.match(r"not\b|[(!]", masked(found[0][0]), re.IGNORECASE):
        raise InputError(f"'{text}' is not a condition. Write, for example, `age <= 30`, joined by AND.")
    for _, sign, value in found:
        if sign not in ("=", "!=") and not is_number(value):
            raise InputError(
                f"'{value}' is not a number. Write, for example, 30.5, with a point and no unit."
            )
    return [Condition(_terms(subject), sign, name_of(value)) for subject, sign, value in found]


def _terms(text: str) -> tuple[tuple[str, float], ...]:
    hidden = masked(text)
    if "*" not in hidden and " + " not in hidden and " - " not in hidden:
        return ((name_of(text), 1.0),)
    terms: list[tuple[str, float]] = []
    position = 0
    while position < len(text):
        match = _TERM.match(hidden, position)
        if match is None or (terms and not match[1]) or not is_number(match[2] or "1") or is_number(match[3]):
            raise InputError(f"'{text}' is not a sum such as `2*a + 3*b`. Put a name with signs in quotes.")
        factor = float(match[2] or 1) * (-1 if match[1] == "-" else 1)
        terms.append((name_of(text[match.start(3) : match.end(3)]), factor))
        position = match.end()
    return tuple(terms)


class Comparison:
    """A condition on the readings of a schema. It does not hold where one of them is missing."""

    def __init__(self, condition: Condition, schema: Schema, key: str) -> None:
        self.columns = [column_of(name, schema, key) for name, _ in condition.terms]
        self.factors = np.array([factor for _, factor in condition.terms])
        self.sign, attributes = condition.comparison, [schema.attributes[at] for at in self.columns]
        self.scale = float(np.abs(self.factors) @ [each.high - each.low for each in attributes]) or 1.0
        """The range of the left side."""
        terms = (
            f"{factor:+g}*{name}".replace("1*", "", abs(factor) == 1) for name, factor in condition.terms
        )
        self.written = " ".join(f"{term[0]} {term[1:]}" for term in terms).removeprefix("+ ")
        """The left side."""
        if nominal := next((each for each in attributes if each.values), None):
            values, value = [value.casefold() for value in nominal.values], condition.value.casefold()
            if len(attributes) > 1 or self.sign not in ("=", "!=") or value not in values:
                advice = f"Compare '{nominal.name}' by = or != with one of: {', '.join(nominal.values)}."
                raise InputError(advice, key=key)
            self.value = float(values.index(value))
        elif is_number(condition.value):
            self.value = float(condition.value)
        else:
            raise InputError(f"'{attributes[0].name}' holds numbers, not '{condition.value}'.", key=key)

    def side(self, x: Floats) -> Floats:
        return np.asarray(x[:, self.columns] @ self.factors)

    def margin(self, x: Floats) -> Floats:
        """How far each reading is from the threshold, in ranges. It is negative where the test fails."""
        side = self.side(x)
        side[np.abs(side - self.value) <= _TIE * self.scale] = self.value
        far = _FAR if self.sign in ("=", "!=") else np.abs(side - self.value) / self.scale + _HAIR
        return np.where(np.isnan(side), -_FAR, np.where(OPERATORS[self.sign](side, self.value), far, -far))


class Criterion:
    """Comparisons joined by AND, in groups joined by OR. Errors name the setting `key`."""

    def __init__(self, text: str, schema: Schema, key: str = "when") -> None:
        self.groups = [[Comparison(each, schema, key) for each in group] for group in read_alternatives(text)]
        self.comparisons = [each for group in self.groups for each in group]
        self.columns = [column for each in self.comparisons for column in each.columns]

    def margin(self, x: Floats) -> Floats:
        """Above 0 where it holds."""
        margins = [np.min([each.margin(x) for each in group], axis=0) for group in self.groups]
        return np.asarray(np.max(margins, axis=0))


def readable(text: str) -> str:
    """A validator for a setting that is a condition."""
    try:
        if all(read_alternatives(text)):
            return text
    except InputError as error:
        raise ValueError(error.message) from None
    raise ValueError("This always holds. Write a condition, such as `heat > 55`.")


def column_of(name: str, schema: Schema, key: str) -> int:
    return index_of(name, [attribute.name for attribute in schema.attributes], "attribute", key)
