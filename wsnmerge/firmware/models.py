"""From a saved model or a space to the form in which C holds it, within a budget of flash."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.domain import Domain
from wsnmerge.errors import InputError
from wsnmerge.firmware.form import Columns, Form
from wsnmerge.firmware.regions import Map, Rule, Trees
from wsnmerge.firmware.scores import Bells, Linear
from wsnmerge.rows import Attribute, Schema
from wsnmerge.spaces.convert.classifiers import probe
from wsnmerge.spaces.geometry.cut_tree import CutTree
from wsnmerge.spaces.mixture.mixture import Mixture, elements_in, flat_spaces_in
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.weights.competence import Competence, Student
from wsnmerge.strategies.averages import Moments

Model = Space | Mapping[str, Any]
"""A space, or the saved form of a model of another kind."""

_PROBES = 2000
_ALTERED = "The saved model is not as the run wrote it. Restore it, or run the scenario again."


def opened(saved: Mapping[str, Any]) -> Model:
    return saved if str(saved.get("format")).startswith("wsnmerge-") else Space.from_dict(saved)


def check_fit(model: Model, schema: Schema) -> None:
    if isinstance(model, Space) or "attributes" in model:
        own = own_schema(model)
        if own.classes != schema.classes or not set(own.ranges) <= set(schema.ranges):
            raise InputError(_ALTERED)


def own_schema(model: Model) -> Schema:
    """As far as the model alone tells it: all attributes are numbers."""
    domain = model.domain if isinstance(model, Space) else Domain.checked(model.get("attributes"))
    classes = model.classes if isinstance(model, Space) else tuple(model.get("classes", ()))
    ends = zip(domain.attributes, domain.low.tolist(), (domain.low + domain.span).tolist(), strict=True)
    return Schema(tuple(Attribute(name, low, high, (low + high) / 2) for name, low, high in ends), classes)


def probes(model: Model, domain: Domain) -> Floats:
    """In place of test rows: points where the model's readings lay, or else spread over the ranges."""
    random = np.random.default_rng(0)
    parts = flat_spaces_in(model) if isinstance(model, Space) else []
    prints = [part.footprints for part in parts if part.footprints and part.attributes == domain.attributes]
    if prints and sum(each.count.sum() for each in prints):
        return type(prints[0]).join(prints).sample(_PROBES, random)
    return domain.sample(_PROBES, random)


def form_of(model: Model, columns: Columns, factors: Floats, budget: int | None, near: Floats) -> Form:
    """Exact if that fits the budget. `factors` weigh the classes, and `near` are usual readings."""
    if not isinstance(model, Space):
        try:
            form = _other_form(model, columns)
            form.votes_on(columns.schema.as_taken(columns.schema.typical[None]))
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, IndexError):
            raise InputError(_ALTERED) from None
        return form
    if isinstance(model, Mixture) and type(model.weights) in (Competence, Student):
        bells = Bells.of(model, columns)
        return bells if budget is None else bells.within(budget)
    try:
        exact = _exact_form(model, columns, factors)
    except InputError as error:
        if budget is None:
            raise InputError(
                f"This model has no exact form in C. Give a budget, such as 8 kB, for a tree that mimics it. "
                f"({error.message})"
            ) from None
    else:
        if budget is None or max(exact.table_bytes) <= budget:
            return exact
    # A leaf takes its votes, and a cut with its three indices and its threshold.
    leaves = max(budget // (4 * len(model.classes) + (10 if budget < 400_000 else 16)), 1)
    return Trees(probe(model.values_at, model.domain, model.classes, leaves, near), columns, factors)


def _exact_form(space: Space, columns: Columns, factors: Floats) -> Form:
    if not elements_in(space):
        raise InputError("It covers no point.")
    if all(isinstance(part.partition, CutTree) for part in flat_spaces_in(space)):
        return Trees(space, columns, factors)
    return Map(space.expand(), columns)


def _other_form(saved: Mapping[str, Any], columns: Columns) -> Form:
    match saved["format"].removeprefix("wsnmerge-"):
        case "naive-bayes":
            moments = Moments(*(np.array(saved[key], float) for key in Moments._fields))
            return Bells(columns, moments.sketch().take(moments.readings > 0), Competence(), known=True)
        case "softmax":
            return Linear.of(np.array(saved["weights"], float), columns)
        case "rule":
            return Rule(columns, saved["when"], saved.get("threshold"))
    raise InputError(
        f"A model of the kind '{saved['format']}' has no form in C. Decision spaces, footprints, trees, "
        "forests, averages, linear models and fixed rules have."
    )
