"""The alarms that `init` offers for a log with a rare class."""

from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.scenario.starter.guessing import Pace
from wsnmerge.scenario.starter.writing import in_condition
from wsnmerge.tables.columns import Column

RARE = 0.1


@dataclass(frozen=True)
class Offer:
    positive: str
    warm_up: float
    """Until the round of the first event has ended, but at most half the run."""
    rule: str | None
    """The best single threshold on the rows of the warm-up, so that it has seen no scored event."""


def alarm_offer(label: Column, columns: list[Column], taken: Floats, pace: Pace) -> Offer | None:
    codes, names = label.categories()
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    rare = int(counts.argmin())
    if counts[rare] >= RARE * counts.sum():
        return None
    rounds = pace.elapsed(taken) // pace.period
    first = float(np.min(rounds, where=(codes == rare) & (rounds >= 0), initial=np.inf))
    warm_up = min(first + 1, pace.rounds // 2)
    known = (rounds >= 0) & (rounds < warm_up) & (codes >= 0)
    found = [
        _threshold(column, known & ~np.isnan(column.values), codes == rare, sign)
        for column in columns
        if column.type == "number"
        for sign in (1, -1)
    ]
    _, rule = max(found, key=lambda pair: pair[0], default=(0, None))
    return Offer(names[rare], float(warm_up * pace.period), rule)


def _threshold(column: Column, rows: Bools, positive: Bools, sign: int) -> tuple[float, str | None]:
    """The F1 score of the best condition on a column in one direction, and its text."""
    order: Ints = np.argsort(-sign * column.values[rows], kind="stable")
    values, hits = column.values[rows][order], np.cumsum(positive[rows][order])
    cuts = np.flatnonzero(np.diff(values))
    if not len(cuts) or not hits[-1]:
        return 0.0, None
    scores = 2 * hits[cuts] / (cuts + 1 + hits[-1])
    cut = cuts[scores.argmax()]
    level = values[cut : cut + 2].mean()
    return float(scores.max()), f"{in_condition(column.name)} {'>' if sign > 0 else '<'} {level:.6g}"
