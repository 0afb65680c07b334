"""What follows from the order of a node's readings: derived attributes, and events.

Rows are sorted by node and then by time, as in `Taken`.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.indexers import BaseIndexer
from pydantic import AfterValidator, Field, WrapValidator

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.conditions import column_of, readable
from wsnmerge.data.recording import Events, spells_of
from wsnmerge.errors import InputError
from wsnmerge.kinds import Settings
from wsnmerge.rows import Attribute, Derivation, Schema
from wsnmerge.units import DAY, Seconds, duration

SLACK = 1e-6
"""Seconds. Times this near are the same, whatever the rounding."""
_FORMS = "Write `time-of-day`, or one of `change`, `mean`, `min` and `max` as in {change: T, over: 3 h}."
UNTOLD = 2
"""A reading that lacks a value for the condition. To a spell, it is a silence."""
LONG_SILENCE = 5
"""A silence of more than so many usual steps ends a spell, unless `join` bridges it."""


class Span(Settings):
    """One of `change`, `mean`, `min` and `max`, with the attribute that it is of."""

    change: str | None = None
    """The reading less the one nearest to `over` before; missing if none is within a quarter of `over`."""
    mean: str | None = None
    """The mean of the readings that are less than `over` old, this one included."""
    min: str | None = None
    """The lowest of them."""
    max: str | None = None
    """The highest of them."""
    over: Annotated[Seconds, Field(gt=0)]
    """The span."""

    @property
    def chosen(self) -> list[tuple[Any, str]]:
        return [(how, name) for how, name in self if how != "over" and name is not None]


def _one_form(value: object, _: Any) -> Any:
    if value == "time-of-day":
        return value
    if not isinstance(value, dict | Span) or len((span := Span.model_validate(value)).chosen) != 1:
        raise ValueError(_FORMS)
    return span


Derived: TypeAlias = dict[str, Annotated[Literal["time-of-day"] | Span, WrapValidator(_one_form)]]


def derived_attributes(derived: Derived, sensed: Schema, step: float) -> tuple[Attribute, ...]:
    """With the ranges that follow from those of the sensors. `step` is the usual time between readings."""
    attributes: list[Attribute] = []
    for name, span in derived.items():
        key = f"data.derived.{name}"
        if name.casefold() in [each.name.casefold() for each in (*sensed.attributes, *attributes)]:
            raise InputError(f"There is an attribute '{name}' already. Write another name.", key=key)
        if not isinstance(span, Span):
            attributes.append(Attribute(name, 0.0, 24.0, 12.0, unit="h", derived=Derivation(span)))
            continue
        ((how, of),) = span.chosen
        source = sensed.attributes[column := column_of(of, sensed, key)]
        if source.values:
            raise InputError(f"'{of}' holds names, which have no {how}. Name a number.", key=key)
        if span.over < 0.99 * step:
            usual = duration(float(f"{step:.3g}") if step < 60 else round(step))
            raise InputError(f"Readings are {usual} apart. Write a span of that or more.", key=f"{key}.over")
        low, high, typical = source.low, source.high, source.typical
        if how == "change":
            low, high, typical = (low - high) / 4, (high - low) / 4, 0.0
        attributes.append(
            Attribute(name, low, high, typical, (), source.unit, Derivation(how, column, span.over))
        )
    return tuple(attributes)


def derive(derivations: Sequence[Derivation], x: Floats, node: Ints, at: Floats) -> Floats:
    """A column for each. A row uses only those before it."""
    columns = np.full((len(derivations), len(at)), np.nan)
    order = node + 1j * at  # Complex numbers sort by their real part first, so a search keeps to its node.
    for column, each in zip(columns, derivations, strict=True):
        if each.how == "time-of-day":
            column[:] = at % DAY / 3600
        elif each.how == "change":
            known = ~np.isnan(x[:, each.source])
            column[known] = _change(x[known, each.source], order[known], each.over)
        else:
            spans = _Spans(order.searchsorted(order - 1j * max(each.over - SLACK, SLACK), "right"))
            column[:] = pd.Series(x[:, each.source]).rolling(spans, min_periods=1).agg(each.how)
    return columns.T


def _change(values: Floats, order: np.ndarray, over: float) -> Floats:
    """Of two readings that are equally near, the older counts; of two at one time, the later."""
    wanted = order - 1j * over
    near = ((order[:-1] + order[1:]) / 2).searchsorted(wanted - 0.5j * SLACK)
    return np.where(np.abs(order[near] - wanted) <= over / 4 + SLACK, values - values[near], np.nan)


class _Spans(BaseIndexer):
    """Windows from the rows in `index_array` up to each row."""

    index_array: Ints

    def get_window_bounds(
        self,
        num_values: int = 0,
        min_periods: Any = None,
        center: Any = None,
        closed: Any = None,
        step: Any = None,
    ) -> Any:
        return self.index_array, np.arange(1, num_values + 1)


class Spells(Settings):
    """An event is a spell of readings at one node."""

    when: Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(readable)] | None = None
    """What holds in an event, such as `T < 0`; by default, that the label is `positive`."""
    join: Seconds = 1800.0
    """Spells whose readings are at most this far apart are one event."""
    shortest: Seconds = 0.0
    """A spell with less than this from its first reading to its last is no event."""

    def find(self, holds: Ints, node: Ints, at: Floats) -> tuple[Ints, Events]:
        """The event that each row lies in, and the events. `holds` is 1, 0 or `UNTOLD` for each."""
        rows = np.flatnonzero(holds == 1)
        unbroken = np.diff(np.cumsum(holds == 0)[rows]) == 0
        bridged = np.maximum(np.where(unbroken, LONG_SILENCE * usual_steps(node, at)[rows[1:]], 0), self.join)
        return spells_of(rows, np.diff(at[rows]) <= bridged + SLACK, node, at, self.shortest - SLACK)


def usual_steps(node: Ints, at: Floats) -> Floats:
    """For each reading, the median time between those of its node; 0 if that has no two."""
    steps = (np.diff(own) for own in np.split(at, np.searchsorted(node, range(1, node.max() + 1))))
    return np.array([np.median(own[own > 0]) if own.any() else 0.0 for own in steps])[node]


def by_node_and_time(rows: Bools, node: Ints, at: Floats) -> Ints:
    """The numbers of `rows`, sorted as in `Taken`."""
    return np.flatnonzero(rows)[np.lexsort((at[rows], node[rows]))]


def silenced(holds: Bools, node: Ints, at: Floats, join: float) -> Bools:
    """The readings that give no warning. A node cannot know yet whether a spell will be too short."""
    last = np.maximum.accumulate(np.where(holds, np.arange(len(at)), -1))
    return np.asarray((last >= 0) & (node[last] == node) & (at - at[last] <= join + SLACK))
