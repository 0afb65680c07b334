"""Guesses about an unknown table, for `init`: its label and attributes, and rounds that suit it."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.table.attributes import is_label
from wsnmerge.data.table.examples import MAX_VALUES, robust_range
from wsnmerge.data.table.shaping.nodes import is_discrete
from wsnmerge.data.table.shaping.understanding import OF_THE_NODE, Understood
from wsnmerge.tables.columns import Column
from wsnmerge.tables.names import natural
from wsnmerge.tables.table import FILE
from wsnmerge.units import DAY

MOST_CLASSES = 20
MOST_ROUNDS = 12
ROWS_TO_TRAIN_ON = 40
"""What a node should read in a round, where the table has as many."""

_NEVER_CLASSES = (OF_THE_NODE, "not in the payload", "the sheet")
_MINUTE, _HOUR, _DAY = 60, 3600, int(DAY)
PERIODS = [
    *(1, 2, 5, 10, 20, 30),
    *(_MINUTE * minutes for minutes in (1, 2, 5, 10, 15, 30)),
    *(_HOUR * hours for hours in (1, 2, 3, 6, 12)),
    *(_DAY * days for days in (1, 2, 4, 7, 14, 30, 60, 91, 182, 365, 730, 1826, 3652)),
]


def guess_label(found: Understood) -> Column | None:
    """A column of classes: one that is called so, or else the last, or else the first if it is text."""
    free = [column for column in found.free if not found.is_node_again(column)]
    named = [column for column in free if is_label(column) and is_discrete(column, 255)]
    free = [each for each in free if found.no_reading(each) not in _NEVER_CLASSES and each.name != FILE]
    most = min(MOST_CLASSES, max(2, len(found.table) // 10))
    last = [each for each in free[-1:] if is_discrete(each, most if each.type == "text" else min(most, 10))]
    first = [column for column in free[:1] if column.type == "text" and is_discrete(column, most)]
    return next(iter([*named[::-1], *last, *first]), None)


def reason_against(column: Column, found: Understood) -> str | None:
    """Why a column would be a poor attribute."""
    if reason := found.no_reading(column):
        return "constant" if reason == OF_THE_NODE and len(column.texts) == 1 else reason
    if column.missing.mean() > 0.6:
        return "mostly empty"
    if column.distinct < 2:
        return "constant"
    if found.taken is not None and column.whole:
        table = pd.DataFrame({"x": column.values, "t": found.taken})
        if len(table) > 30 and table.corr().min().min() > 0.99:
            return "a counter"
    return None


def middle(column: Column) -> float:
    """A round number that cuts a column's values into two parts of about the same size."""
    values = column.values[~np.isnan(column.values)]
    median = float(np.median(values))
    if median <= values.min():
        median = float(values[values > median].min(initial=values.max()))
    below = (values < median).mean()
    rounded = (float(f"{median:.{digits}g}") for digits in range(2, 8))
    return next((edge for edge in rounded if abs((values < edge).mean() - below) <= 0.1 * below), median)


def first_range(column: Column, first: Bools) -> list[float] | list[str]:
    """What the rows `first` suggest as a column's range or values; nothing if they never vary."""
    if column.type == "text":
        codes, names = column.categories()
        seen = [names[code] for code in np.unique(codes[first]) if code >= 0]
        return sorted(seen, key=natural) if 1 < len(seen) <= MAX_VALUES else []
    values = column.values[first & ~column.missing]
    if len(np.unique(values)) < 2:
        return []
    low, high = robust_range(values)
    # Half the span on either side, rounded outwards; what was never negative is taken to stay so.
    room, step = (high - low) / 2, 10.0 ** math.floor(math.log10((high - low) / 2))
    floor = 0.0 if low >= 0 else -math.inf
    return [max(math.floor((low - room) / step) * step, floor), math.ceil((high + room) / step) * step]


@dataclass(frozen=True)
class Pace:
    rounds: int
    period: int
    start: float | None = None
    """Where the log really begins, if stray times come long before."""

    def elapsed(self, taken: Floats) -> Floats:
        return taken - (np.nanmin(taken) if self.start is None else self.start)


def choose_pace(taken: Floats, nodes: int) -> Pace:
    """A period that gives nodes enough rows, and rounds that meet no gap yet cover most of the log."""
    taken = np.sort(taken[~np.isnan(taken)])
    early, late = np.quantile(taken, [0.02, 0.98], method="nearest")
    start = None
    if early - taken[0] > late - early:
        taken = taken[taken >= early - 0.1 * (late - early)]
        start = float(taken[0])
    elapsed = taken[taken <= late + (late - early)] - taken[0]
    wanted = min(max(len(elapsed) // (nodes * ROWS_TO_TRAIN_ON), 3), MOST_ROUNDS)
    for period in PERIODS:
        if period >= elapsed[-1] / (1.5 * wanted + 1):
            counts = np.bincount((elapsed // period).astype(np.int64))
            rounds = int(np.argmin(np.append(counts[:-1], 0) > 0))
            if 2 * counts[:rounds].sum() >= counts[:-1].sum():
                return Pace(max(rounds, 1), period, start)
    return Pace(1, PERIODS[-1], start)


def choose_ahead(taken: Floats, nodes: Ints, period: float) -> float:
    """Some readings ahead, and well within a round."""
    steps = pd.Series(taken).sort_values().groupby(pd.Series(nodes)).diff()
    step = float(f"{steps[steps > 0].median():.6g}")
    near = [span for span in PERIODS if step <= span <= min(period / 5, 200 * step)]
    # A reading must lie near the time asked for, so that is a multiple of the step, or many steps.
    fitting = [span for span in near if span >= 4 * step or math.isclose(span % step, 0, abs_tol=0.05 * step)]
    return fitting[-1] if fitting else step
