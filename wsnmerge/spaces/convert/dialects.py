"""Rule text in its dialects: IF ... THEN, Weka's trees and lists, and scikit-learn's `export_text`."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.conditions import (
    COMPARISON,
    NUMBER,
    Condition,
    is_number,
    masked,
    name_of,
    read_alternatives,
    read_conditions,
    split,
)
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError

Lines = list[tuple[int, str]]

_LONGEST_LINE = 100_000
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "−": "-"})
_TYPOGRAPHY = _SIGNS | str.maketrans("“”‘’", "\"\"''", "\ufeff\u200b")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_STATEMENT = re.compile(r"(?:(?:rule|r)? ?#?\d+[.:)]? |[-*] )?(?=(?:if|else|otherwise|default)\b)", re.I)
_RANGE = re.compile(rf"range (.+) from ({NUMBER}) to ({NUMBER})", re.IGNORECASE)
_WEKA_TITLE = re.compile(r"J48 (un)?pruned tree|JRIP rules:|PART decision list|REPTree|RandomTree", re.I)
_WEKA_END = re.compile(r"(Number of (Leaves|Rules)|Size of the tree|Time taken to)\b", re.IGNORECASE)
_WEKA_COUNTS = re.compile(rf" \(({NUMBER})(?:/({NUMBER}))?\)(?: \[[\d./]+\])?$")
_WEKA_CLASS = re.compile(r"[\d. ]+\| [a-z]+ = (.+)")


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
    alone = len(pairs) == 1 and len(pairs[0]) <= 2 and not re.search(r": ?100(\.0*)? ?%", masked(text))
    if alone and not COMPARISON.search(masked(pairs[0][-1])):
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


@dataclass
class Listing:
    """Rules in order: the first that holds decides."""

    rules: list[Rule] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    """Those that the text names apart from its rules."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Those that the text declares."""
    order: list[str] = field(default_factory=list)
    """Its attributes, if it declares their order."""
    fuzzy: bool = False
    on_gap: Literal["fail", "both"] | None = None
    """What its tool does with a test on a missing reading: fail it, or follow every branch of the tree."""


def read_listing(text: str) -> Listing:
    lines = []
    plain = unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text)).translate(_TYPOGRAPHY)
    for number, raw in enumerate(plain.splitlines(), 1):
        if len(raw) > _LONGEST_LINE:
            raise InputError(f"The line is longer than {_LONGEST_LINE:,} characters.", line=number)
        if (line := " ".join(raw.split())) and not line.startswith(("#", "//", "%", "```")):
            lines.append((number, line))
    if any(re.match(r"\|-+ ", line) for _, line in lines):
        listing = _scikit_learn(lines)
    elif any(_STATEMENT.match(line) and not _WEKA_COUNTS.search(line) for _, line in lines) and not any(
        _WEKA_TITLE.fullmatch(line) for _, line in lines
    ):
        listing = _if_then(lines)
    else:
        listing = _weka(lines) if any(_WEKA_COUNTS.search(line) for _, line in lines) else Listing()
    if not listing.rules:
        raise InputError(
            "There is no rule. Write lines such as `IF age < 4 AND degree >= 2 THEN A`, or give a listing "
            "by Weka's J48, JRip or PART or by scikit-learn's export_text, or PMML."
        )
    return listing


@contextmanager
def placed(line: int | None = None, file: Path | None = None) -> Iterator[None]:
    """Says where an InputError lies."""
    try:
        yield
    except InputError as error:
        raise InputError(error.message, file, error.line or line) from None


def _if_then(lines: Lines) -> Listing:
    listing = Listing(on_gap="fail")
    statements: Lines = []
    for number, full in lines:
        line = split(full, r" (?:#|//) ")[0]
        last = masked(statements[-1][1][-_LONGEST_LINE:]).lower() if statements else "else x"
        if start := _STATEMENT.match(line):
            pieces = split(line[start.end() :], r" (?=(?:if|else|otherwise)\b)")
            statements += [(number, piece) for piece in pieces]
        elif not re.search(r"\bthen\b:? ?\S|^(else|otherwise|default)\b:? ?\S", last):
            statements[-1] = (statements[-1][0], f"{statements[-1][1]} {line}")
        elif line.upper() == "FUZZY VALUES":
            listing.fuzzy = True
        elif declared := _RANGE.fullmatch(line):
            listing.ranges[name_of(declared[1])] = (float(declared[2]), float(declared[3]))
        elif statements or re.search(r"[<>]|\bthen\b|^range\b", line, re.IGNORECASE):  # Else a title.
            raise InputError(f"'{line}' is not a rule. Start it with IF, or a comment with #.", line=number)
    for index, (number, statement) in enumerate(statements, 1):
        if statement.lower() == "else" and index < len(statements):  # The first half of ELSE IF.
            continue
        with placed(number):
            if listing.rules and listing.rules[-1].alternatives == [[]]:
                raise InputError(
                    "This rule follows the default, so it can never apply. Move the default last."
                )
            if default := re.match(
                r"(else|otherwise|default)\b ?(:|=>|->|then\b)?", statement, re.IGNORECASE
            ):
                listing.rules.append(_rule(number, [[]], statement[default.end() :], listing.fuzzy))
                continue
            halves = split(statement[2:], r"\bthen\b:?")
            if len(halves) != 2:
                raise InputError("A rule needs one THEN, as in `IF age < 4 THEN A`.")
            listing.rules.append(_rule(number, read_alternatives(halves[0]), halves[1], listing.fuzzy))
    return listing


def _rule(line: int, alternatives: list[list[Condition]], outcome: str, fuzzy: bool) -> Rule:
    value = re.sub(r"(?<=\S) \(CONJECTURED\)[;.]?$", "", outcome, flags=re.IGNORECASE)
    return Rule(
        line, alternatives, (read_degrees if fuzzy else read_shares)(value), guaranteed=value == outcome
    )


def _weka(lines: Lines) -> Listing:
    classes = [match[1] for _, line in lines if (match := _WEKA_CLASS.fullmatch(line))]
    titles = [index for index, (_, line) in enumerate(lines) if _WEKA_TITLE.fullmatch(line)]
    if len(titles) > 1:
        raise InputError("A second model starts here. Give each a file of its own.", line=lines[titles[1]][0])
    listing = Listing(classes=list(dict.fromkeys(classes)), on_gap="both")
    # PART also shares a row out, but by counts that its listing leaves out.
    if any(line.endswith(" AND") or line.upper() == "PART DECISION LIST" for _, line in lines):
        listing.on_gap = None
    path: list[list[Condition]] = []
    begun, finished = "", True
    for number, line in lines[titles[0] + 1 if titles else 0 :]:
        if _WEKA_END.match(line):
            break
        if not line.strip("-="):
            continue
        finished = False
        if line.endswith(" AND"):
            begun += f"{line} "
            continue
        depth, line, begun = *_indented(begun + line), ""
        with placed(number):
            counts = _WEKA_COUNTS.search(line)
            if counts is None:
                path = _descend(path, depth, line)
                continue
            test, arrow, label = line[: counts.start()].rpartition("=> " if "=> " in line else ": ")
            if (
                not arrow
                or float(counts[1]) < 0
                or not 0 <= float(counts[2] or 0) <= float(counts[1]) < 1e300
            ):
                raise InputError(f"'{line}' is not a rule as Weka prints it: `age <= 30: yes (40.0/13.0)`.")
            if arrow == "=> ":
                listing.on_gap = "fail"
            label = name_of(label.split("=", 1)[-1] if arrow == "=> " else label)
            conditions = [condition for step in _descend(path, depth, test) for condition in step]
            listing.rules.append(
                Rule(number, [conditions], {label: 1}, float(counts[1]), float(counts[2] or 0))
            )
            path, finished = path[:depth], True
    if not finished:
        raise InputError("The listing ends in the middle of a rule.", line=lines[-1][0])
    return listing


def _scikit_learn(lines: Lines) -> Listing:
    listing = Listing()
    path: list[list[Condition]] = []
    counts: list[list[float]] = []
    branches = [(number, *_indented(line)) for number, line in lines if line.startswith("|")]
    for number, depth, line in branches:
        with placed(number):
            if line.startswith("truncated branch"):
                raise InputError("The tree is cut short here. Print it with a larger `max_depth`.")
            if line.startswith("value:"):
                raise InputError("This is a regression tree. A space needs a classifier.")
            if leaf := re.fullmatch(r"(?:weights: \[([^]]+)\] )?class: (.+)", line):
                conditions = [condition for step in _descend(path, depth - 1, "") for condition in step]
                listing.rules.append(Rule(number, [conditions], {leaf[2]: 1.0}))
                counts.append([abs(float(count)) for count in re.findall(NUMBER, leaf[1] or "")])
            elif cut := re.fullmatch(rf"(.+) (<=|>) ({NUMBER})", line):  # Names here may hold any sign.
                path = [*_descend(path, depth - 1, "")[:-1], [Condition(((cut[1], 1.0),), cut[2], cut[3])]]
            else:
                raise InputError(f"'{line}' is not a line of export_text, such as `age <= 30.50`.")
    if 2 * len(listing.rules) - 2 != len(branches) - len(listing.rules):
        raise InputError("The tree lacks some of its branches. Give the whole listing.", line=lines[-1][0])
    # With show_weights, a column of counts is known by the class of the leaves that it wins.
    pairs = list(zip(listing.rules, counts, strict=True))
    names = {row.index(max(row)): next(iter(rule.shares)) for rule, row in pairs if row}
    for rule, row in pairs:
        if 0 < sum(row) < 1e300:
            rule.readings = sum(row)
            rule.shares = {names.get(index, str(index)): count / sum(row) for index, count in enumerate(row)}
    if not names:
        listing.classes = sorted({name for rule in listing.rules for name in rule.shares})
    return listing


def _indented(line: str) -> tuple[int, str]:
    """The number of bars that open a line of a printed tree, and the rest."""
    rest = line.lstrip("| ")
    return line[: len(line) - len(rest)].count("|"), re.sub(r"^-+ ", "", rest)


def _descend(path: list[list[Condition]], depth: int, test: str) -> list[list[Condition]]:
    if depth > len(path):
        raise InputError("The line is indented deeper than the one above it allows.")
    return [*path[:depth], read_conditions(test) if test.strip() else []]
