"""The impact of each operand on a merge: the paper's prediction, and what the real operators give."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.spaces.algebra.operators import SchemeChoice, WeightsChoice, checked, combine, run_scheme
from wsnmerge.spaces.algebra.schemes import merge_impacts
from wsnmerge.spaces.mixture.mixture import mapped
from wsnmerge.spaces.space import DecisionSpace, Space

if TYPE_CHECKING:
    from pandas import DataFrame

_TRACE = 2.0**-80
"""The height of an indicator column. It is too low for weights that read the values to notice, and since a
merge is linear in the values, it loses no precision."""


def impact(
    spaces: Iterable[Space],
    scheme: SchemeChoice = "stream",
    weights: WeightsChoice = "extent",
    points: Any = None,
    *,
    conjectured: float = 1.0,
) -> "DataFrame":
    """A row for each space: its `predicted` share in the result, and the `measured` mean over the points.

    Without points, 10,000 are spread over the ranges. Those that the result does not cover are left out.
    """
    import pandas as pd

    operands = checked(spaces)
    marked = [traced(space, index) for index, space in enumerate(operands)]
    merged = combine(marked, scheme, weights, conjectured=conjectured)
    if points is None:
        points = merged.domain.sample(10_000, np.random.default_rng(0))
    measured = impacts_at(merged, range(len(operands)), points)
    covered = ~np.isnan(measured[:, 0])
    if not covered.any():
        raise InputError("The merge covers none of the points. Give `points` that it covers.")
    indicators: list[Floats] = list(np.eye(len(operands)))
    predicted = run_scheme(scheme, indicators, merge_impacts)
    return pd.DataFrame(
        {"predicted": predicted / predicted.sum(), "measured": measured[covered].mean(axis=0)}
    )


def traced(space: Space, source: object) -> Space:
    """With an indicator column for `source`, which exact operators carry along as one more class."""

    def add_column(flat: DecisionSpace) -> Space:
        values = np.column_stack([flat.values, np.full(len(flat.values), _TRACE)])
        return replace(flat, classes=(*flat.classes, _column(source)), values=values)

    return mapped(space, add_column)


def impacts_at(space: Space, sources: Sequence[object], points: Any) -> Floats:
    """For a merge of traced spaces, the share of each source at each point; NaN where it is uncovered."""
    values = space.values_at(points)
    column = {name: index for index, name in enumerate(space.classes)}
    forgotten = 0 * values[:, :1]
    return np.hstack([values, forgotten])[:, [column.get(_column(source), -1) for source in sources]] / _TRACE


def _column(source: object) -> str:
    return f"\0{source}"
