"""Rule text in its dialects: IF ... THEN, Weka's trees and lists, and scikit-learn's `export_text`."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from wsnmerge.conditions import NUMBER, Condition, masked, name_of, read_alternatives, read_conditions, split
from wsnmerge.errors import InputError
from wsnmerge.spaces.convert.conditions import Rule, read_degrees, read_shares

Lines = list[tuple[int, str]]

_LONGEST_LINE = 100_000
_TYPOGRAPHY = str.maketrans(
    {
        "≤": "<=",
        "≥": ">=",
        "≠": "!=",
        "−": "-",
        "“": '"',
        "”": '"',
        "‘": "'",
        "’": "'",
        "\ufeff": "",
        "\u200b": "",
    }
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_STATEMENT = re.compile(r"(?:(?:rule|r)? ?#?\d+[.:)]? |[-*] )?(?=(?:if|else|otherwise|default)\b)", re.I)
_RANGE = re.compile(rf"range (.+) from ({NUMBER}) to ({NUMBER})", re.IGNORECASE)
_WEKA_TITLE = re.compile(r"J48 (un)?pruned tree|JRIP rules:|PART decision list|REPTree|RandomTree", re.I)
_WEKA_END = re.compile(r"(Number of (Leaves|Rules)|Size of the tree|Time taken to)\b", re.IGNORECASE)
_WEKA_COUNTS = re.compile(rf" \(({NUMBER})(?:/({NUMBER}))?\)(?: \[[\d./]+\])?$")
_WEKA_CLASS = re.compile(r"[\d. ]+\| [a-z]+ = (.+)")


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
