"""The parts of a written rule: names, conditions and class shares."""

import json
import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.spaces.core.domain import Domain

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'(?!\w)""")
_COMPARISON = re.compile(r"<=|>=|!=|<>|==|<|>|=")
_TERM = re.compile(rf"\s*([-+]?)\s*(?:({NUMBER})\s*\*\s*)?(\w+)\s*")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


@dataclass(frozen=True)
class Condition:
    terms: tuple[tuple[str, float], ...]
    """Attributes with their factors; a single one with the factor 1, unless the cut is oblique."""
    comparison: str
    value: str


@dataclass
class Rule:
    line: int
    alternatives: list[list[Condition]]
    """It holds where all conditions of any one of these do."""
    shares: dict[str, float] = field(default_factory=dict)
    readings: float | None = None
    errors: float = 0.0
    """How many of its readings are of other classes than its own."""
    guaranteed: bool = True

    def value(self, classes: tuple[str, ...]) -> Floats:
        value = np.array([self.shares.get(name, 0.0) for name in classes], dtype=np.float64)
        if not self.errors or not self.readings or len(classes) == 1:
            return value
        # Weka counts a rule's errors, but not by class. They are spread evenly, and never outvote the rule.
        share = max(1 - self.errors / self.readings, 1 / len(classes) + 1e-9)
        return np.where(value > 0, share, (1 - share) / (len(classes) - 1))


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


def read_shares(text: str) -> dict[str, float]:
    """`yes`, `class = yes`, or `yes: 0.4, no: 0.6` in shares, percentages or counts."""
    text = text.strip().rstrip(";.")
    pairs = [split(part, "[:=]") for part in split(text.strip("{}"), "[,;]")]
    if len(pairs) == 1 and len(pairs[0]) <= 2 and not _COMPARISON.search(masked(pairs[0][-1])):
        if name := name_of(pairs[0][-1]):
            return {name: 1.0}
    elif all(len(pair) == 2 and is_number(pair[1].rstrip("% ")) for pair in pairs):
        shares = {name_of(name): float(share.rstrip("% ")) for name, share in pairs}
        if min(shares.values()) >= 0 and 0 < (total := sum(shares.values())) < math.inf:
            return {name: share / total for name, share in shares.items()}
    raise InputError(f"'{text}' is not a class. Write a name, or shares such as `yes: 0.4, no: 0.6`.")


def read_degrees(text: str) -> dict[str, float]:
    """Fuzzy values: `hot` for a degree of 1, or `hot: 0.9, warm: 40%`."""
    pairs = [split(part, ":") for part in split(text.strip().rstrip(";.").strip("{}"), "[,;]")]
    if len(pairs) == len(pairs[0]) == 1:
        return read_shares(text)
    if all(len(pair) == 2 and is_number(pair[1].rstrip("% ")) for pair in pairs):
        degrees = {
            name_of(name): float(part.rstrip("% ")) / (100 if "%" in part else 1) for name, part in pairs
        }
        if all(0 <= degree <= 1 + 1e-9 for degree in degrees.values()):
            return degrees
    raise InputError(
        f"'{text.strip()}' is no fuzzy value. Write degrees from 0 to 1, as in `hot: 0.9, warm: 0.4`."
    )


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
    sides = [side.strip() for side in split(text, _COMPARISON.pattern)]
    signs = [{"==": "=", "<>": "!="}.get(sign, sign) for sign in _COMPARISON.findall(masked(text))]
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


def position_of(name: str, attributes: Collection[str]) -> int | None:
    """The column of `feature_3`, as scikit-learn calls an attribute that has no name."""
    match = re.fullmatch(r"feature_(\d{1,6})", name)
    return int(match[1]) if match and name not in attributes and int(match[1]) < len(attributes) else None


def bound(
    condition: Condition, domain: Domain, normals: dict[tuple[float, ...], int]
) -> tuple[int, float, float]:
    """A condition as `low < x <= high` on an axis. A new oblique direction joins `normals`."""
    (name, factor), sign = condition.terms[0], condition.comparison
    if sign in ("=", "!=") and (name not in domain.attributes or not is_number(condition.value)):
        axis = domain.column(f"{name}={condition.value}")
        return (axis, 0.5, math.inf) if sign == "=" else (axis, -math.inf, 0.5)
    if sign == "!=":
        raise InputError(f"Write `{name} < {condition.value} OR {name} > {condition.value}` for a number.")
    normal = [0.0] * len(domain)
    for name, factor in condition.terms:
        position = position_of(name, domain.attributes)
        axis = domain.column(name) if position is None else position
        normal[axis] += factor
    if len(condition.terms) > 1 or factor != 1:
        axis = len(domain) + normals.setdefault(tuple(normal), len(normals))
    value = float(condition.value)
    below = math.nextafter(value, -math.inf)
    low = {">": value, ">=": below, "=": below}.get(sign, -math.inf)
    return axis, low, {"<": below, "<=": value, "=": value}.get(sign, math.inf)
