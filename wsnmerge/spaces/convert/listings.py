"""Rule text as a space (the paper's Algorithm 1, repaired)."""

import logging
import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.spaces.convert.conditions import Condition, Rule, is_number
from wsnmerge.spaces.convert.dialects import Listing, at_line, read_listing
from wsnmerge.spaces.convert.rules import from_rule_list
from wsnmerge.spaces.core.domain import Domain, Ranges
from wsnmerge.spaces.geometry.partition import TooLargeError
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Equal

_RULES_A_LAYER = 6


def from_rules(text: str, ranges: Ranges | None = None) -> Space:
    """The space of IF ... THEN rules, or of a listing by Weka (J48, JRip, PART) or scikit-learn.

    The first rule that holds decides, and each rule is one element. `ranges` gives the attributes, in order.
    Without it they come from the text's RANGE lines, or else from its thresholds, with a warning.
    """
    if not isinstance(text, str):
        raise InputError("`from_rules` takes the text of the rules. For a file, use `load_space`.")
    listing = read_listing(text)
    return space_of(listing, shared_domain([listing], {}) if ranges is None else Domain.checked(ranges))


def shared_domain(listings: Sequence[Listing], known: Ranges) -> Domain:
    """The `known` ranges, then those that the listings declare, then guesses for their other attributes."""
    ranges = dict(known)
    if declared := [Domain.checked(listing.ranges) for listing in listings if listing.ranges]:
        ranges |= {name: ends for name, ends in Domain.union(declared).ranges.items() if name not in known}
    conditions = [item for listing in listings for rule in listing.rules for item in _conditions(rule)]
    numeric = {name for item in conditions if item.comparison not in ("=", "!=") for name, _ in item.terms}
    thresholds: dict[str, list[float]] = {}
    for condition in conditions:
        for name, factor in condition.terms:
            if name in ranges or _position(name, known) is not None:
                continue
            if name not in numeric:
                ranges.setdefault(f"{name}={condition.value}", (0.0, 1.0))
            elif len(condition.terms) == 1 and factor and is_number(condition.value):
                thresholds.setdefault(name, []).append(float(condition.value) / factor)
    for name in sorted(numeric - {*ranges, *thresholds}):
        if _position(name, known) is None:
            raise InputError(f"Give the range of '{name}', which only appears in sums.")
    guessed = {name: _guess(name, found, listings) for name, found in thresholds.items()}
    if guessed:
        # A misspelt name becomes a further attribute, and leaves the real one to be guessed.
        mentioned = {name for condition in conditions for name, _ in condition.terms}
        spare = [name for name in known if name.partition("=")[0] not in mentioned]
        logging.getLogger("wsnmerge").warning(
            "These ranges are guessed from the rules' thresholds. Give the real ones, since weights depend "
            f"on them: {', '.join(f'{name}={low:g}:{high:g}' for name, (low, high) in guessed.items())}."
            + (f" No rule mentions {', '.join(spare)}." if spare else "")
        )
    return Domain.checked(ranges | guessed)


def space_of(listing: Listing, domain: Domain) -> Space:
    named = (name for rule in listing.rules for name in rule.shares)
    classes = tuple(dict.fromkeys([*listing.classes, *named]))
    with suppress(TooLargeError):
        return _flat(listing.rules, domain, classes)
    logging.getLogger("wsnmerge").warning(
        f"The {len(listing.rules)} rules overlap in too many pieces for one partition, and become a mixture. "
        "It predicts as they do, but merges only by `equal` or `confidence` weights unless first "
        "approximated within a `budget`."
    )
    starts = range(0, len(listing.rules), _RULES_A_LAYER)
    layers = [_flat(listing.rules[start : start + _RULES_A_LAYER], domain, classes) for start in starts]
    space: Space = replace(layers.pop(), support=None)
    for layer in reversed(layers):
        # A share below rounding: the later rules count only where the earlier leave a point uncovered.
        space = Mixture([layer, space], Equal(), (1, 1e-30))
    return space


def _flat(rules: Sequence[Rule], domain: Domain, classes: tuple[str, ...]) -> DecisionSpace:
    size = len(domain)
    normals: dict[tuple[float, ...], int] = {}
    boxes: list[tuple[int, list[tuple[int, float, float]]]] = []
    for index, rule in enumerate(rules):
        with at_line(rule.line):
            boxes += [(index, [_bound(item, domain, normals) for item in all_]) for all_ in rule.alternatives]
    low = np.full((len(boxes), size + len(normals)), -np.inf)
    high = -low
    for row, (_, bounds) in enumerate(boxes):
        for axis, above, upto in bounds:
            low[row, axis], high[row, axis] = max(low[row, axis], above), min(high[row, axis], upto)

    values = np.array([_value(rule, classes) for rule in rules])
    counts = [rule.readings for rule in rules]
    support = None if None in counts else np.array(counts)
    rule_of = np.array([index for index, _ in boxes])
    directions = np.array(list(normals)).reshape(-1, size)
    return from_rule_list(low, high, values, domain, classes, support, rule_of, directions)


def _conditions(rule: Rule) -> Iterator[Condition]:
    return (condition for alternative in rule.alternatives for condition in alternative)


def _guess(name: str, thresholds: list[float], listings: Sequence[Listing]) -> tuple[float, float]:
    """From the least to the greatest threshold, and a margin on each side that some rule leaves open."""
    low, high = min(thresholds), max(thresholds)
    margin = (high - low) / 4 or abs(low) or 1.0
    signs = [
        "".join(condition.comparison[0] for condition in alternative if condition.terms == ((name, 1.0),))
        for listing in listings
        for rule in listing.rules
        for alternative in rule.alternatives
    ]
    below, above = (any(sign not in found for found in signs) for sign in "><")
    return low - margin * below, high + margin * above


def _position(name: str, attributes: Collection[str]) -> int | None:
    """The column of `feature_3`, as scikit-learn calls an attribute that has no name."""
    match = re.fullmatch(r"feature_(\d{1,6})", name)
    return int(match[1]) if match and name not in attributes and int(match[1]) < len(attributes) else None


def _bound(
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
        position = _position(name, domain.attributes)
        axis = domain.column(name) if position is None else position
        normal[axis] += factor
    if len(condition.terms) > 1 or factor != 1:
        axis = len(domain) + normals.setdefault(tuple(normal), len(normals))
    value = float(condition.value)
    below = math.nextafter(value, -math.inf)
    low = {">": value, ">=": below, "=": below}.get(sign, -math.inf)
    return axis, low, {"<": below, "<=": value, "=": value}.get(sign, math.inf)


def _value(rule: Rule, classes: tuple[str, ...]) -> Floats:
    value = np.array([rule.shares.get(name, 0.0) for name in classes], dtype=np.float64)
    if not rule.errors or not rule.readings or len(classes) == 1:
        return value
    # Weka counts a rule's errors, but not by class. They are spread evenly, and never outvote the rule.
    share = max(1 - rule.errors / rule.readings, 1 / len(classes) + 1e-9)
    return np.where(value > 0, share, (1 - share) / (len(classes) - 1))
