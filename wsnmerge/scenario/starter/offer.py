"""The alarms that `init` offers for a log with a rare class."""

import json
from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.scenario.starter.guessing import Pace
from wsnmerge.scenario.starter.writing import written
from wsnmerge.tables.columns import Column
from wsnmerge.units import duration

RARE = 0.1
_ALARMS = """
# One class is rare, so nodes could raise alarms on it. To see how many events they catch, how late, and how
# often they are wrong, remove the first two signs of each line that begins with a hash and a plus.
#+alarms: {{confirm: 1, hold_off: 30 min{warm_up}}}
"""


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
    rounds = (taken - (np.nanmin(taken) if pace.start is None else pace.start)) // pace.period
    first = np.min(rounds, where=(codes == rare) & (rounds >= 0), initial=np.inf)
    warm_up = min(first + 1, pace.rounds // 2)
    known = (rounds >= 0) & (rounds < warm_up) & (codes >= 0)
    found = [
        _threshold(column, known & ~np.isnan(column.values), codes == rare, sign)
        for column in columns
        if column.type == "number"
        for sign in (1, -1)
    ]
    return Offer(
        names[rare], float(warm_up * pace.period), max(found, key=lambda pair: pair[0], default=(0, None))[1]
    )


def offered_lines(offer: Offer | None, data_keys: list[str]) -> dict[str, str]:
    """For three places of the scenario, the lines that turn alarms on once their marks are removed."""
    if offer is None:
        return dict.fromkeys(("alarms", "positive", "watchers"), "")
    watchers = ["watching: {kind: footprints, detector: linear}"]
    if offer.rule:
        watchers.append(f"fixed: {{kind: rule, when: {written(offer.rule)}}}")
    return {
        "alarms": _ALARMS.format(warm_up=f", warm_up: {duration(offer.warm_up)}" if offer.warm_up else ""),
        "positive": "" if "positive" in data_keys else f"#+  positive: {written(offer.positive)}\n",
        "watchers": "".join(f"#+  {line}\n" for line in watchers),
    }


def _threshold(column: Column, rows: Bools, positive: Bools, sign: int) -> tuple[float, str | None]:
    """The F1 score of the best condition on a column in one direction, and its text."""
    order: Ints = np.argsort(-sign * column.values[rows], kind="stable")
    values, hits = column.values[rows][order], np.cumsum(positive[rows][order])
    cuts = np.flatnonzero(np.diff(values))
    if not len(cuts) or not hits[-1]:
        return 0.0, None
    scores = 2 * hits[cuts] / (cuts + 1 + hits[-1])
    cut = cuts[scores.argmax()]
    name = column.name if column.name.isidentifier() else json.dumps(column.name, ensure_ascii=False)
    return float(scores.max()), f"{name} {'>' if sign > 0 else '<'} {values[cut : cut + 2].mean():.6g}"
