"""A written rule: its class shares, and its conditions as bounds in a domain."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.conditions import COMPARISON, Condition, is_number, masked, name_of, split
from wsnmerge.errors import InputError
from wsnmerge.spaces.core.domain import Domain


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


def read_shares(text: str) -> dict[str, float]:
    """`yes`, `class = yes`, or `yes: 0.4, no: 0.6` in shares, percentages or counts."""
    text = text.strip().rstrip(";.")
    pairs = [split(part, "[:=]") for part in split(text.strip("{}"), "[,;]")]
    if len(pairs) == 1 and len(pairs[0]) <= 2 and not COMPARISON.search(masked(pairs[0][-1])):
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
