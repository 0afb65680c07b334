"""A written rule, on the readings as they are taken. A comparison does not hold where one is missing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.conditions import OPERATORS, Comparison, Criterion
from wsnmerge.firmware.form import MISSING, Columns, Form, Sizes

TIE = 3e-7
"""Floats that differ by this share of a sum's terms are equal, as the decimals that they stand for are."""


class Whole(NamedTuple):
    """A comparison on whole numbers. Its `gain` is a power of ten, so that decimals stay exact."""

    factors: Ints
    value: int
    gain: float
    origin: float


@dataclass(frozen=True, eq=False)
class Rule(Form):
    template = "rule"
    tames = fills = False
    code_bytes = Sizes(1600, 250)

    columns: Columns
    when: str
    threshold: float | None = None
    """The number in it that a program may set."""

    @property
    def groups(self) -> list[list[Comparison]]:
        return Criterion(self.when, self.columns.schema).groups

    @property
    def description(self) -> str:
        return f"the rule {self.when}"

    @property
    def table_bytes(self) -> Sizes:
        terms = sum(len(each.columns) + 1 for group in self.groups for each in group)
        return Sizes(24 * terms, 24 * terms)

    def whole(self, comparison: Comparison) -> Whole:
        slopes = comparison.factors / self.columns.reading_scale[comparison.columns]
        gain = 10.0 ** math.floor(math.log10(1e7 / (np.abs(slopes).max() or 1)))
        origin = float(comparison.factors @ self.columns.reading_origin[comparison.columns])
        value = round(min(max((comparison.value - origin) * gain, -(2**62)), 2**62))
        return Whole(np.rint(slopes * gain).astype(np.int64), value, gain, origin)

    def _voted(self, holds: Callable[[Comparison], Bools]) -> Ints:
        event = np.arange(len(self.columns.schema.classes)) == self.columns.schema.positive
        met = np.any([np.all([holds(each) for each in group], axis=0) for group in self.groups], axis=0)
        return np.asarray(event == met[:, None], int)

    def votes(self, x: Floats) -> Floats:
        def holds(each: Comparison) -> Bools:
            terms = x[:, each.columns].astype(np.float32) * each.factors
            apart = terms.sum(axis=1) - each.value
            apart[np.abs(apart) <= TIE * np.abs(terms).sum(axis=1)] = 0
            return np.asarray(OPERATORS[each.sign](apart, 0) & ~np.isnan(apart))

        return self._voted(holds).astype(float)

    def whole_votes(self, x: Ints) -> Ints:
        def holds(each: Comparison) -> Bools:
            own, whole = x[:, each.columns], self.whole(each)
            apart = np.sign(own @ whole.factors - whole.value) * 1.0
            return np.asarray(OPERATORS[each.sign](apart, 0) & (own != MISSING).all(axis=1))

        return self._voted(holds)
