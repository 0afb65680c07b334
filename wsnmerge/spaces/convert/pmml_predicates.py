"""PMML's fields and predicates. A predicate is true, false or, for want of a reading, unknown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

import numpy as np

from wsnmerge.conditions import Condition, is_number
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.points import same
from wsnmerge.spaces.convert.dialects import bound
from wsnmerge.spaces.geometry.flowchart import FlowchartBuilder
from wsnmerge.spaces.geometry.mimic import float32_limit

_PREDICATES = ("True", "False", "SimplePredicate", "SimpleSetPredicate", "CompoundPredicate")
_GAP_TESTS = ("isMissing", "isNotMissing")
_SIGNS = {"lessThan": "<", "lessOrEqual": "<=", "greaterThan": ">", "greaterOrEqual": ">="}
_SIGNS |= dict.fromkeys(("equal", "notEqual", "isIn", "isNotIn"), "=")
_ARRAY_ITEM = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')


@dataclass(frozen=True)
class Field:
    """A column of the data, as a predicate sees it."""

    column: str
    types: tuple[str, ...]
    """The types that its readings are cast to, in turn."""
    numeric: bool
    replacement: str | None = None
    """What stands in for a gap."""


def fields_of(holder: Element, outer: dict[str, Field]) -> dict[str, Field]:
    """The fields inside a document or a model. A derived field is kept only if it casts another."""
    fields = dict(outer)
    for data in holder.iterfind("DataDictionary/DataField"):
        name = text_of(data, "name")
        fields[name] = Field(name, (data.get("dataType", ""),), data.get("optype") == "continuous")
    for mining in holder.iterfind("MiningSchema/MiningField"):
        if (replacement := mining.get("missingValueReplacement")) is not None:
            own = {key: field for key, field in fields.items() if field.column == mining.get("name")}
            fields |= {key: replace(field, replacement=replacement) for key, field in own.items()}
    for derived in holder.iterfind("*/DerivedField"):
        cast = derived.find("FieldRef")
        if cast is not None and "mapMissingTo" not in cast.attrib and text_of(cast, "field") in fields:
            source = fields[text_of(cast, "field")]
            types = (*source.types, derived.get("dataType", ""))
            fields[text_of(derived, "name")] = replace(source, types=types)
        else:
            fields.pop(text_of(derived, "name"), None)  # It may take the name of an input.
    return fields


def conditions_in(models: Iterable[tuple[Element, dict[str, Field]]]) -> list[Condition]:
    """Every comparison that some trees or rule sets make, so that each field they test gets an attribute."""
    found, stand_ins = [], []
    for model, fields in models:
        for predicate in model.iter():
            if predicate.tag in ("SimplePredicate", "SimpleSetPredicate"):
                field = _field(predicate, fields)
                if predicate.get("operator") in _GAP_TESTS:
                    sign, value = ("<=", "0") if field.numeric else ("=", "")
                    stand_ins.append(Condition(((field.column, 1.0),), sign, value))
                else:
                    found += _conditions(predicate, field)
    compared = {each.terms for each in found}
    return found + [each for each in stand_ins if each.terms not in compared]


def predicate_of(holder: Element) -> Element:
    for child in holder:
        if child.tag in _PREDICATES:
            return child
    raise InputError(f"A <{holder.tag}> lacks its predicate, such as <True/>.")


def text_of(element: Element, name: str) -> str:
    if name not in element.attrib:
        raise InputError(f"A <{element.tag}> lacks its `{name}`.")
    return element.attrib[name]


class Tests(FlowchartBuilder):
    """A flowchart that takes predicates."""

    def __init__(self, fields: dict[str, Field], domain: Domain) -> None:
        super().__init__()
        self.fields, self.domain = fields, domain

    def add(self, predicate: Element, yes: int, no: int, unknown: int) -> int:
        if predicate.tag in ("True", "False") or yes == no == unknown:
            return yes if predicate.tag == "True" else no
        if predicate.tag == "CompoundPredicate":
            return self._compound(predicate, yes, no, unknown)
        field = _field(predicate, self.fields)
        operator = predicate.get("operator", predicate.get("booleanOperator"))
        if operator in ("notEqual", "isNotIn", "isNotMissing"):
            yes, no = no, yes
        if operator in _GAP_TESTS:
            names = [f"{name}=".startswith(f"{field.column}=") for name in self.domain.attributes]
            axis = names.index(True) if any(names) else self.domain.column(field.column)
            return self.cut(axis, 0.0, no, no, yes if field.replacement is None else no)
        for condition in _conditions(predicate, field):
            no = self._compare(condition, field, yes, no, unknown)
        return no

    def _compare(self, condition: Condition, field: Field, yes: int, no: int, unknown: int) -> int:
        axis, low, high = bound(condition, self.domain, {})
        nominal = self.domain.attributes[axis] != field.column
        if "float" in field.types and not nominal:
            if field.types[-1] == "float":
                rounded = repr(float(np.float32(np.clip(float(condition.value), -3e38, 3e38))))
                axis, low, high = bound(replace(condition, value=rounded), self.domain, {})
            low, high = (float(float32_limit(end)) if np.isfinite(end) else end for end in (low, high))
        if (stand_in := field.replacement) is not None:
            holds = same(stand_in, condition.value) if nominal else low < number(stand_in) <= high
            unknown = yes if holds else no
        return self.within(axis, low, high, yes, no, unknown)

    def _compound(self, predicate: Element, yes: int, no: int, unknown: int) -> int:
        """From the last part to the first, with the start of the rest for each thing that may be known."""
        operator = text_of(predicate, "booleanOperator")
        parts = [part for part in reversed(predicate) if part.tag in _PREDICATES]
        if operator == "surrogate":
            for part in parts:
                unknown = self.add(part, yes, no, unknown)
            return unknown
        if operator == "xor":
            for part in parts:
                no, yes = self.add(part, yes, no, unknown), self.add(part, no, yes, unknown)
            return no
        if operator == "and":
            for part in parts:
                yes, unknown = self.add(part, yes, no, unknown), self.add(part, unknown, no, unknown)
            return yes
        if operator == "or":
            for part in parts:
                no, unknown = self.add(part, yes, no, unknown), self.add(part, yes, unknown, unknown)
            return no
        raise InputError(f"'{operator}' is no `booleanOperator` of PMML.")


def number(text: str) -> float:
    if not is_number(text):
        raise InputError(f"'{text}' is not a number.")
    return float(text)


def _field(predicate: Element, fields: dict[str, Field]) -> Field:
    name = text_of(predicate, "field")
    if name not in fields:
        raise InputError(
            f"The model tests '{name}', which is not in its <DataDictionary>. A field that is computed from "
            "others is not read: export the model without that step."
        )
    return fields[name]


def _conditions(predicate: Element, field: Field) -> list[Condition]:
    """The comparisons of which one must hold, before any negation."""
    if predicate.tag == "SimplePredicate":
        operator, values = text_of(predicate, "operator"), [text_of(predicate, "value")]
    else:
        items = _ARRAY_ITEM.findall(predicate.findtext("Array", ""))
        operator = text_of(predicate, "booleanOperator")
        values = [plain or quoted.replace('\\"', '"') for quoted, plain in items]
    if operator not in _SIGNS:
        raise InputError(f"'{operator}' is no operator of PMML.")
    if _SIGNS[operator] != "=" and not all(map(is_number, values)):
        raise InputError(f"The model orders '{field.column}' by '{values[0]}', which is not a number.")
    return [Condition(((field.column, 1.0),), _SIGNS[operator], value) for value in values]
