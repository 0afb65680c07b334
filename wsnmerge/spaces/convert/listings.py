"""Rule text as a space (the paper's Algorithm 1, repaired), which treats gaps as the text's tool does."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import TypeAlias

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.conditions import Condition, is_number
from wsnmerge.domain import Domain, Ranges
from wsnmerge.errors import InputError
from wsnmerge.spaces.convert.dialects import Listing, bound, placed, position_of, read_listing
from wsnmerge.spaces.convert.pmml import Pmml, read_pmml
from wsnmerge.spaces.geometry.building import tree_of_boxes
from wsnmerge.spaces.geometry.flowchart import Flowchart, FlowchartBuilder
from wsnmerge.spaces.geometry.partition import UNCOVERED, TooLargeError
from wsnmerge.spaces.geometry.trampoline import Steps, unwind
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import Equal

_RULES_A_LAYER = 6
Boxes: TypeAlias = list[tuple[int, list[tuple[int, float, float]]]]
"""In order, a rule's number with tests that must all hold: `low < x <= high` as (axis, low, high)."""


def from_rules(text: str, ranges: Ranges | None = None) -> Space:
    """The space of IF ... THEN rules, of a listing by Weka (J48, JRip, PART) or scikit-learn, or of PMML.

    The first rule that holds decides, and each rule is one element. `ranges` gives the attributes, in order.
    Without it they come from the text's RANGE lines, or else from its thresholds, with a warning.
    """
    if not isinstance(text, str):
        raise InputError("`from_rules` takes the text of the rules. For a file, use `load_space`.")
    listing = read_model(text)
    return space_of(listing, shared_domain([listing], {}) if ranges is None else Domain.checked(ranges))


def read_model(text: str) -> Listing:
    return read_pmml(text) if re.match(r"[\s\ufeff]*<[?!\w]", text) else read_listing(text)


def shared_domain(listings: Sequence[Listing], known: Ranges) -> Domain:
    """The `known` ranges, then those that the listings declare, then guesses for their other attributes."""
    ranges = dict(known)
    if declared := [Domain.checked(listing.ranges) for listing in listings if listing.ranges]:
        ranges |= {name: ends for name, ends in Domain.union(declared).ranges.items() if name not in known}
    alternatives = [each for listing in listings for rule in listing.rules for each in rule.alternatives]
    conditions = [condition for alternative in alternatives for condition in alternative]
    numeric = {name for item in conditions if item.comparison not in ("=", "!=") for name, _ in item.terms}
    thresholds: dict[str, list[float]] = {}
    for condition in conditions:
        for name, factor in condition.terms:
            if name in ranges or position_of(name, known) is not None:
                continue
            if name not in numeric:
                ranges.setdefault(f"{name}={condition.value}", (0.0, 1.0))
            elif len(condition.terms) == 1 and factor and is_number(condition.value):
                thresholds.setdefault(name, []).append(float(condition.value) / factor)
    for name in sorted(numeric - {*ranges, *thresholds}):
        if position_of(name, known) is None:
            raise InputError(f"Give the range of '{name}', which only appears in sums.")
    guessed = {name: _guess(name, found, alternatives) for name, found in thresholds.items()}
    if guessed:
        # A misspelt name becomes a further attribute, and leaves the real one to be guessed.
        mentioned = {name for condition in conditions for name, _ in condition.terms}
        spare = [name for name in known if name.partition("=")[0] not in mentioned]
        logging.getLogger("wsnmerge").warning(
            "These ranges are guessed from the rules' thresholds. Give the real ones, since weights depend "
            f"on them: {', '.join(f'{name}={low:g}:{high:g}' for name, (low, high) in guessed.items())}."
            + (f" No rule mentions {', '.join(spare)}." if spare else "")
        )
    ranges |= guessed
    order = [name for listing in listings for name in listing.order]
    ordered = [name for column in order for name in ranges if f"{name}=".startswith(f"{column}=")]
    return Domain.checked({name: ranges[name] for name in [*known, *ordered, *ranges]})


def space_of(listing: Listing, domain: Domain) -> Space:
    if isinstance(listing, Pmml):
        return listing.space(domain)
    named = (name for rule in listing.rules for name in rule.shares)
    classes = tuple(dict.fromkeys([*listing.classes, *named]))
    with suppress(TooLargeError):
        return _flat(listing, domain, classes)
    if not all(rule.guaranteed for rule in listing.rules):
        raise InputError("The rules overlap in too many pieces to keep their tags. Leave out (CONJECTURED).")
    logging.getLogger("wsnmerge").warning(
        f"The {len(listing.rules)} rules overlap in too many pieces for one partition, and become a mixture. "
        "It predicts as they do, but merges only by `equal` or `confidence` weights unless first "
        "approximated within a `budget`."
    )
    starts = range(0, len(listing.rules), _RULES_A_LAYER)
    listing = replace(listing, on_gap="fail" if listing.on_gap == "fail" else None)
    layers = [
        _flat(replace(listing, rules=listing.rules[start : start + _RULES_A_LAYER]), domain, classes)
        for start in starts
    ]
    space: Space = replace(layers.pop(), support=None)
    for layer in reversed(layers):
        # A share below rounding: the later rules count only where the earlier leave a point uncovered.
        space = Mixture([layer, space], Equal(), (1, 1e-30))
    return space


def _flat(listing: Listing, domain: Domain, classes: tuple[str, ...]) -> DecisionSpace:
    rules, size = listing.rules, len(domain)
    normals: dict[tuple[float, ...], int] = {}
    boxes: Boxes = []
    for index, rule in enumerate(rules):
        with placed(rule.line):
            boxes += [(index, [bound(item, domain, normals) for item in all_]) for all_ in rule.alternatives]
    low = np.full((len(boxes), size + len(normals)), -np.inf)
    high = -low
    for row, (_, bounds) in enumerate(boxes):
        for axis, above, upto in bounds:
            low[row, axis], high[row, axis] = max(low[row, axis], above), min(high[row, axis], upto)

    values = np.array([rule.value(classes) for rule in rules])
    counts = [rule.readings for rule in rules]
    support = None if None in counts else np.array(counts)
    rule_of = np.array([index for index, _ in boxes])
    directions = np.array(list(normals)).reshape(-1, size)
    tags = np.array([rule.guaranteed for rule in rules])
    tree = replace(tree_of_boxes(low, high, rule_of), normals=directions)
    deciding = np.isin(np.arange(len(rules)), tree.element)
    gaps = None
    if listing.on_gap == "fail":  # The next rule is tried, as in Weka's JRip.
        deciding[deciding_with_gaps(low, high, rule_of, ~deciding[rule_of])] = True
        builder = FlowchartBuilder()
        gaps = builder.finish(builder.boxes(low, high, rule_of, builder.nowhere), directions)
    elif listing.on_gap == "both" and support is not None:
        gaps = branching_on_gaps(boxes, support, directions)
    space = DecisionSpace(domain, classes, tree, values, support=support, fuzzy=listing.fuzzy)
    space = replace(space, guaranteed=None if tags.all() else tags).only(deciding)
    return replace(space, gaps=gaps and gaps.relabelled(np.where(deciding, deciding.cumsum() - 1, UNCOVERED)))


def _guess(name: str, thresholds: list[float], alternatives: list[list[Condition]]) -> tuple[float, float]:
    """From the least to the greatest threshold, and a margin on each side that some rule leaves open."""
    low, high = min(thresholds), max(thresholds)
    margin = (high - low) / 4 or abs(low) or 1.0
    signs = [
        "".join(condition.comparison[0] for condition in alternative if condition.terms == ((name, 1.0),))
        for alternative in alternatives
    ]
    below, above = (any(sign not in found for found in signs) for sign in "><")
    return low - margin * below, high + margin * above


def deciding_with_gaps(low: Floats, high: Floats, rule: Ints, hidden: Bools) -> list[int]:
    """The rules whose `hidden` boxes decide when all that they do not test is missing, as an ELSE may."""
    tested, found = np.isfinite(low) | np.isfinite(high), []
    for box in np.flatnonzero(hidden):
        rivals = np.flatnonzero(~tested[: box + 1, ~tested[box]].any(axis=1))
        if rule[box] in tree_of_boxes(low[rivals], high[rivals], rule[rivals]).element:
            found.append(int(rule[box]))
    return found


def branching_on_gaps(boxes: Boxes, readings: Floats, normals: Floats) -> Flowchart:
    """The boxes are the paths of a tree. A gap follows every branch by its readings, as in Weka's J48."""
    builder = FlowchartBuilder()

    def branch(paths: Boxes, depth: int) -> Steps[int]:
        rest, later = builder.nowhere, 0.0
        for test, group in groupby(reversed(paths), lambda path: path[1][depth : depth + 1]):
            below = list(group)[::-1]
            own = sum(readings[rule] for rule, _ in below)
            if test:
                axis, low, high = test[0]
                start = yield branch(below, depth + 1)
                rest = builder.within(axis, low, high, start, rest, builder.either(start, own, rest, later))
            else:
                rest = builder.leaf(below[0][0])
            later += own
        return rest

    return builder.finish(unwind(branch(boxes, 0)), normals)
