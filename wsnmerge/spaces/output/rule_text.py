"""A decision space as rule text, which `from_rules` reads back."""

import json
import math
import re
from typing import TYPE_CHECKING

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.spaces.geometry.cut_tree import UNCOVERED

if TYPE_CHECKING:
    from wsnmerge.spaces.space import DecisionSpace

_PLAIN = re.compile(r"(?!(?:if|then|else|and|or|true|default|otherwise|range)$)\w+", re.IGNORECASE)


def as_rules(space: "DecisionSpace", digits: int | None) -> str:
    tree, everywhere = space.tree, np.full(len(space.domain), np.inf)
    names = [_name(name) for name in space.attributes]
    lines = [
        f"RANGE {name} FROM {_number(low, digits)} TO {_number(high, digits)}"
        for name, (low, high) in zip(names, space.domain.ranges.values(), strict=True)
    ]
    lines += ["FUZZY VALUES"] if space.fuzzy else []
    axes = names + [_sum(normal, names, digits) for normal in tree.normals]
    pieces: dict[int, list[str]] = {}
    for element, low, high in zip(
        tree.element[tree.leaves], *tree.bounds(-everywhere, everywhere), strict=True
    ):
        if element != UNCOVERED and np.all(low < high):
            conditions = [
                _condition(axes[axis], side, bound[axis], digits)
                for axis in np.flatnonzero(np.isfinite(low) | np.isfinite(high))
                for side, bound in ((">", low), ("<=", high))
                if np.isfinite(bound[axis])
            ]
            pieces.setdefault(element, []).append(" AND ".join(conditions) or "TRUE")
    for element in sorted(pieces):
        outcome = _outcome(space.values[element], space.classes, digits, space.fuzzy)
        outcome += "" if space.guaranteed is None or space.guaranteed[element] else " (CONJECTURED)"
        lines.append("IF " + "\nOR ".join(pieces[element]) + f" THEN {outcome}")
    return "\n".join(lines)


def _name(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def _number(number: float, digits: int | None) -> str:
    return repr(float(number if digits is None else f"{number:.{digits}g}")).removesuffix(".0")


def _sum(normal: Floats, names: list[str], digits: int | None) -> str:
    terms = [
        f"{_number(factor, digits)}*{name}" for factor, name in zip(normal, names, strict=True) if factor
    ]
    return " + ".join(terms)


def _condition(axis: str, side: str, threshold: float, digits: int | None) -> str:
    # A cut one float below 4 was written `x < 4`.
    above = math.nextafter(threshold, math.inf)
    if len(_number(above, None)) + 3 < len(_number(threshold, None)):
        side, threshold = {">": ">=", "<=": "<"}[side], above + 0.0
    return f"{axis} {side} {_number(threshold, digits)}"


def _outcome(value: Floats, classes: tuple[str, ...], digits: int | None, fuzzy: bool) -> str:
    present = np.flatnonzero((value != 0) | fuzzy)
    if len(present) == 1 and not fuzzy:
        return _name(classes[present[0]])
    return ", ".join(f"{_name(classes[index])}: {_number(value[index], digits)}" for index in present)
