"""PMML's classification trees, rule sets and forests as spaces."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from wsnmerge.conditions import is_number
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.spaces.convert.dialects import Listing, Rule
from wsnmerge.spaces.convert.pmml_predicates import (
    Field,
    Tests,
    conditions_in,
    fields_of,
    number,
    predicate_of,
    text_of,
)
from wsnmerge.spaces.geometry.cut_tree import LEAF
from wsnmerge.spaces.geometry.flowchart import Flowchart
from wsnmerge.spaces.geometry.partition import UNCOVERED, TooLargeError
from wsnmerge.spaces.geometry.trampoline import Steps, unwind
from wsnmerge.spaces.mixture.mixture import Mixture, flat_spaces_in
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.base import LEAST_MASS, Equal

_MODELS = ("TreeModel", "RuleSetModel", "MiningModel")
_VOTES = ("majorityVote", "weightedMajorityVote", "average", "weightedAverage")
Valid = dict[str, list[tuple[float, float]]]
"""The intervals of a field, if it has any, beyond which a model gives no answer."""


class _Member(NamedTuple):
    """A tree or a rule set, alone or in a forest."""

    model: Element
    fields: dict[str, Field]
    weight: float = 1.0
    votes: bool = False
    """Whether only its predicted class counts, and not its shares."""


@dataclass(kw_only=True)
class Pmml(Listing):
    """Its `rules` only list the comparisons, so that it shares ranges as any listing does."""

    model: Element
    members: list[_Member]
    valid: Valid = field(default_factory=dict)

    def space(self, domain: Domain) -> Space:
        def converted(valid: Valid, needed: set[int]) -> list[Space]:
            return [_Chart(each, domain, tuple(self.classes), valid, needed).space() for each in self.members]

        try:
            spaces = converted({}, set())
            if (needed := self._needed(spaces)) or any(self.valid.values()):
                spaces = converted(self.valid, needed)
        except RecursionError:
            raise InputError("The model's predicates are nested too deeply.") from None
        except TooLargeError:
            raise InputError("The model's rules overlap in too many pieces for one partition.") from None
        if len(spaces) == 1:
            return spaces[0]
        return Mixture(spaces, Equal(), [member.weight for member in self.members], "merge_all")

    def _needed(self, spaces: list[Space]) -> set[int]:
        """The attributes without which a forest has no answer. A mixture skips members that have none."""
        flats = [flat for space in spaces for flat in flat_spaces_in(space)]
        holes = not all(flat.partition.covers_everything for flat in flats)
        needed = {axis for flat in flats if flat.gaps for axis in _axes_without_answer(flat.gaps)}
        rules = next((part.attrib for part in self.model.iterfind("Segmentation")), {})
        treatment = rules.get("missingPredictionTreatment", "continue")
        if (holes or needed) and self.model.find(".//TargetValue[@priorProbability]") is not None:
            raise InputError(
                "The priors in <Targets>, for rows without an answer, are not read. Remove them."
            )
        skips = treatment == "skipSegment" and number(rules.get("missingThreshold", "1")) >= 1
        if len(spaces) == 1 or skips or not (holes or needed):
            return set()
        if holes or treatment == "skipSegment" or (treatment == "continue" and self.members[0].votes):
            raise InputError(
                f"Some members leave rows without an answer, and `{treatment}` is not read for those. "
                'To skip them, write missingPredictionTreatment="skipSegment", with no missingThreshold.'
            )
        return needed


def _axes_without_answer(chart: Flowchart) -> list[int]:
    cuts, ends = chart.cuts, chart.gap
    silent = (cuts.axis >= 0) & (cuts.axis[ends] == LEAF) & (cuts.element[ends] == UNCOVERED)
    return list(cuts.axis[silent].tolist())


def _interval(span: Element) -> tuple[float, float]:
    """As `low < x <= high`."""
    closure = span.get("closure", "closedClosed")
    low = number(span.attrib["leftMargin"]) if "leftMargin" in span.attrib else -np.inf
    high = number(span.attrib["rightMargin"]) if "rightMargin" in span.attrib else np.inf
    below = np.nextafter([low, high], -np.inf)
    return below[0] if closure.startswith("closed") else low, high if closure.endswith("Closed") else below[1]


def _require_read(mining: Element, data: Element, outermost: bool) -> None:
    """Refuse the treatments of a field that a space cannot follow. `data` is its <DataField>."""
    name, parts = text_of(mining, "name"), list(data) if _is_input(mining) else list[Element]()
    kinds = {part.get("property", "valid") for part in parts if part.tag == "Value"}
    marks = [text_of(part, "value") for part in parts if part.get("property") == "missing"]
    is_limited = kinds - {"missing"} or any(part.tag == "Interval" for part in parts)
    is_listed = "invalid" in kinds or ("valid" in kinds and data.get("optype") == "continuous")
    remedy, as_is = _remedy(mining), 'and write invalidValueTreatment="asIs"'
    if mining.get("outliers", "asIs") != "asIs":
        what, advice = f"changes outliers of '{name}'", "Export it `asIs`"
    elif mining.get("missingValueTreatment") == "returnInvalid":
        what = f"rejects rows without '{name}'"
        advice = 'Leave such rows out, and write missingValueTreatment="asIs"'
    elif remedy in ("asMissing", "asValue") and is_limited:
        what, advice = f"replaces invalid values of '{name}' (`{remedy}`)", f"Replace them yourself, {as_is}"
    elif marks := [mark for mark in marks if mark not in ("", "?", "NaN")]:
        what = f"takes {', '.join(marks)} for a gap in '{name}'"
        advice = 'Write NaN in your readings, and remove that <Value property="missing">'
    elif remedy == "returnInvalid" and is_listed and outermost:
        what, advice = f"tells the invalid values of '{name}' by a list", f"Leave such readings out, {as_is}"
    else:
        return
    raise InputError(f"The model {what}, which is not read. {advice}.")


def _is_input(mining: Element) -> bool:
    return mining.get("usageType", "active") == "active"


def _remedy(mining: Element) -> str:
    usual = "asValue" if "invalidValueReplacement" in mining.attrib else "returnInvalid"
    return mining.get("invalidValueTreatment", usual)


def read_pmml(text: str) -> Pmml:
    try:
        root = ElementTree.fromstring(text.lstrip("\ufeff \t\r\n"))
    except ElementTree.ParseError as error:
        raise InputError(f"This is not valid XML: {error}.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "PMML":
        raise InputError(f"This XML holds a <{root.tag}>, and is not PMML.")
    model = _model_in(root)
    members = _members(model, fields_of(model, fields_of(root, {})))
    conditions = conditions_in((member.model, member.fields) for member in members)
    schema = {text_of(mining, "name"): mining for mining in model.iterfind("MiningSchema/MiningField")}
    dictionary = {text_of(data, "name"): data for data in root.iterfind("DataDictionary/DataField")}
    for mining in model.iter("MiningField"):
        _require_read(mining, dictionary.get(text_of(mining, "name"), Element("")), mining in schema.values())
    rule = Rule(0, [[], *([found] for found in conditions)])
    pmml = Pmml([rule], order=list(schema), model=model, members=members)
    for name, data in dictionary.items():
        if name in schema and schema[name].get("usageType") in ("target", "predicted"):
            valid = [value for value in data.iterfind("Value") if value.get("property", "valid") == "valid"]
            pmml.classes += [text_of(value, "value") for value in valid]
        elif name in schema and _is_input(schema[name]):
            spans = data.findall("Interval")
            ends = [span.get(end, "") for span in spans for end in ("leftMargin", "rightMargin")]
            if ends and all(map(is_number, ends)):
                pmml.ranges[name] = (min(map(float, ends)), max(map(float, ends)))
            if _remedy(schema[name]) == "returnInvalid":
                pmml.valid[name] = list(map(_interval, spans))
    named = (
        element.get(key)
        for element in model.iter()
        for key in (("value",) if element.tag == "ScoreDistribution" else ("score", "defaultScore"))
    )
    pmml.classes = list(dict.fromkeys([*pmml.classes, *(name for name in named if name is not None)]))
    if not pmml.classes:
        raise InputError("The model predicts no class: none of its nodes or rules has a `score`.")
    return pmml


def _model_in(holder: Element) -> Element:
    models = [child for child in holder if "functionName" in child.attrib]
    if not models or models[0].tag not in _MODELS:
        found = f"a {models[0].tag}" if models else "no model"
        raise InputError(f"The PMML holds {found}. A TreeModel, a RuleSetModel or a forest of them is read.")
    if (function := models[0].attrib["functionName"]) != "classification":
        raise InputError(f"The {models[0].tag} is for {function}. A space needs a classifier.")
    return models[0]


def _members(model: Element, fields: dict[str, Field]) -> list[_Member]:
    if model.tag != "MiningModel":
        return [_Member(model, fields)]
    segments = model.findall("Segmentation/Segment")
    method = next((part.get("multipleModelMethod", "") for part in model.iterfind("Segmentation")), "")
    if method not in _VOTES or not segments or any(predicate_of(part).tag != "True" for part in segments):
        raise InputError(
            f"The MiningModel combines its parts by '{method}'. It is read only if all of them answer every "
            f"row, and are combined by one of: {', '.join(_VOTES)}."
        )
    members = []
    for segment in segments:
        inner = _model_in(segment)
        if inner.tag == "MiningModel":
            raise InputError("A MiningModel inside a MiningModel is not read.")
        weight = _weight(segment) if method.startswith("weighted") else 1.0
        members.append(_Member(inner, fields_of(inner, fields), weight, method.endswith("Vote")))
    return members


def _count(element: Element, name: str, default: str = "0") -> float:
    if (count := number(element.get(name, default))) < 0:
        raise InputError(f"The `{name}` of a <{element.tag}> is negative.")
    return count


def _weight(element: Element) -> float:
    return max(_count(element, "weight", "1"), LEAST_MASS)


def _outcome(element: Element, score: str | None) -> Rule | None:
    """What a node or rule predicts. Its `score` wins, whatever the shares say."""
    shares = {
        text_of(share, "value"): _count(
            share, "probability" if "probability" in share.attrib else "recordCount"
        )
        for share in element.iterfind("ScoreDistribution")
    }
    readings = _count(element, "recordCount") if "recordCount" in element.attrib else None
    total = sum(shares.values())
    if total and (score is None or shares.get(score) == max(shares.values())):
        tied = list(shares.values()).count(max(shares.values())) > 1
        shares = {name: share / total + 1e-9 * (tied and name == score) for name, share in shares.items()}
        return Rule(0, [], shares, readings)
    errors = (
        max(readings - _count(element, "nbCorrect"), 0) if readings and "nbCorrect" in element.attrib else 0
    )
    return None if score is None else Rule(0, [], {score: 1.0}, readings, errors)


def _rules_in(holder: Element, outer: tuple[Element, ...]) -> Iterator[tuple[Element, tuple[Element, ...]]]:
    """Each simple rule, with its predicate and those of the compound rules around it."""
    for rule in holder:
        if rule.tag == "SimpleRule":
            yield rule, (*outer, predicate_of(rule))
        elif rule.tag == "CompoundRule":
            yield from _rules_in(rule, (*outer, predicate_of(rule)))


class _Chart(Tests):
    """A model as a flowchart, with an element for each node or rule that can decide."""

    def __init__(
        self, member: _Member, domain: Domain, classes: tuple[str, ...], valid: Valid, needed: set[int]
    ) -> None:
        super().__init__(member.fields, domain)
        self.model, self.votes, self.classes = member.model, member.votes, classes
        self.valid, self.needed, self.outcomes = valid, needed, list[Rule]()

    def space(self) -> Space:
        body = self.model.find("Node" if self.model.tag == "TreeModel" else "RuleSet")
        if body is None:
            raise InputError(f"The {self.model.tag} is empty.")
        if body.tag == "RuleSet":
            return self._rule_set(body)
        return self._flat(self.add(predicate_of(body), unwind(self._node(body)), self.nowhere, self.nowhere))

    def _leaf(self, outcome: Rule | None) -> int:
        if outcome is None:
            return self.nowhere
        self.outcomes.append(outcome)
        return self.leaf(len(self.outcomes) - 1)

    def _node(self, node: Element) -> Steps[int]:
        children, outcome = node.findall("Node"), _outcome(node, node.get("score"))
        if not children:
            return self._leaf(outcome)
        own = self._leaf(outcome and replace(outcome, readings=0.0))  # Its children have its readings.
        starts = []
        for child in children:
            starts.append((yield self._node(child)))
        by_id = {child.get("id"): start for child, start in zip(children, starts, strict=True)}
        on_gap = {"lastPrediction": own, "defaultChild": by_id.get(node.get("defaultChild", ""))}
        strategy = self.model.get("missingValueStrategy", "none")
        last = self.model.get("noTrueChildStrategy") == "returnLastPrediction"
        rest, later_readings = own if last else self.nowhere, 0.0
        for child, start in zip(reversed(children), reversed(starts), strict=True):
            readings = _count(child, "recordCount", "1")
            if strategy == "weightedConfidence":
                unknown = self.either(start, readings, rest, later_readings)
            else:
                unknown = rest if strategy == "none" else on_gap.get(strategy) or self.nowhere
            rest = self.add(predicate_of(child), start, rest, unknown)
            later_readings += readings
        return rest

    def _rule_set(self, body: Element) -> Space:
        rules = list(_rules_in(body, ()))
        criterion = next((way.get("criterion") for way in body.iterfind("RuleSelectionMethod")), "firstHit")
        score = body.get("defaultScore")
        start = self._leaf(None if score is None else Rule(0, [], {score: 1.0}, 0.0))
        if criterion == "weightedSum" and rules:
            if self.votes:
                raise InputError("A rule set under `weightedSum` is not read as a member of a vote.")
            self.votes = True
            alone = [self._flat(self._rule(*rule, self.nowhere)) for rule in rules]
            summed = Mixture(alone, Equal(), [_weight(rule) for rule, _ in rules], "merge_all")
            # A share below rounding: the default counts only where no rule holds.
            return summed if score is None else Mixture([summed, self._flat(start)], Equal(), (1, 1e-30))
        if criterion == "weightedMax":
            rules.sort(key=lambda rule: -_weight(rule[0]))
        for rule, predicates in reversed(rules):
            start = self._rule(rule, predicates, start)
        return self._flat(start)

    def _rule(self, rule: Element, predicates: tuple[Element, ...], otherwise: int) -> int:
        start = self._leaf(_outcome(rule, text_of(rule, "score")))
        for predicate in reversed(predicates):
            start = self.add(predicate, start, otherwise, otherwise)
        return start

    def _flat(self, start: int) -> DecisionSpace:
        for axis, name in enumerate(self.domain.attributes):
            inside = self.nowhere if self.valid.get(name) else start
            on_gap = self.nowhere if axis in self.needed else start
            for low, high in self.valid.get(name, ()):
                inside = self.within(axis, low, high, start, inside, on_gap)
            start = self.cut(axis, 0.0, inside, inside, on_gap) if axis in self.needed else inside
        chart = self.finish(start, np.empty((0, len(self.domain))))
        used = np.setdiff1d(chart.cuts.element, [UNCOVERED])
        chart = chart.relabelled(np.searchsorted(used, np.arange(len(self.outcomes))))
        outcomes = [self.outcomes[index] for index in used]
        values = np.reshape([outcome.value(self.classes) for outcome in outcomes], (-1, len(self.classes)))
        if self.votes:
            values = np.eye(len(self.classes))[values.argmax(axis=1)]
        counts = [outcome.readings for outcome in outcomes]
        support = None if None in counts or not any(counts) else np.array(counts)
        partition = chart.unfolded(len(self.domain))
        return DecisionSpace(self.domain, self.classes, partition, values, support=support, gaps=chart)
