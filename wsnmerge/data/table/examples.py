"""A table once its columns have their roles: plain arrays in the order of the file, and their schema."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Self

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.data.series import LONG_SILENCE, SLACK, Spells, by_node_and_time, silenced, usual_steps
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.rows import UNKNOWN_CLASS, Attribute, Forewarning, Rows, Schema
from wsnmerge.tables.names import natural
from wsnmerge.units import counted, duration

MAX_VALUES = 32
"""The most values that a nominal attribute keeps, unless the scenario lists them."""
_TAIL = 0.005


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows that cannot be used keep their places, so that dropping one moves no other."""

    sensors: tuple[Attribute, ...]
    unset: frozenset[int]
    """The sensors whose range or values are left to the rows that reach nodes."""
    x: Floats
    labels: tuple[str, ...]
    y: Ints
    """Indices into `labels`; -1 for a row that cannot be used."""
    labels_declared: bool
    positive: int | None
    in_test_file: Bools
    nodes: tuple[str, ...] | None
    node_of: Ints
    """Indices into `nodes`; -1 for none."""
    taken: Floats
    """When each row was read, in seconds; NaN where that is unknown or not needed."""
    known: Floats
    """When its label was."""
    holds: Ints
    """1 where the condition of an event holds as the row is read, 0 or `UNTOLD`; -1 for a row never read."""
    spells: Spells
    now: Ints | None = None
    """Where `y` lies ahead, the last class that the row's node knew when it took the row; -1 for none."""
    warning: Forewarning | None = None
    clock: tzinfo | None = None
    """The zone in which `taken` is the site's time, if it tells the time of day."""

    @property
    def is_read(self) -> Bools:
        """The rows that nodes take in a replay, whether or not they can learn from them."""
        return (self.holds if self.warning or self.spells.when else self.y) >= 0

    def surveyed(self, rows: Bools) -> Self:
        """Ranges that are not written come from these early rows, with room, so none knows the future."""
        sensors, numbers = list(self.sensors), {at for at in self.unset if not self.sensors[at].values}
        for at in numbers:
            low, high = robust_range(self.x[rows, at])
            sensors[at] = ranged(sensors[at], low - (high - low) / 2, high + (high - low) / 2)
        return replace(self, sensors=tuple(sensors), unset=self.unset - numbers)

    def forewarned(self, lead: tuple[float, float], sensed: Bools) -> Self:
        """With labels that say whether an event is about to start. Nodes take the rows `sensed`."""
        spells, rows = self.spells, by_node_and_time(sensed, self.node_of, self.taken)
        node, at, holds = self.node_of[rows], self.taken[rows], self.holds[rows]
        steps = usual_steps(node, at)
        if lead[1] < 0.99 * (step := float(np.median(steps))):
            advice = f"Readings are {duration(round(step, 3))} apart. Write a lead that reaches further."
            raise InputError(advice, key="alarms.lead")
        # An alarm takes time, so one on a reading at the very end of the lead comes too late.
        first, stop = spells.find(holds, node, at)[1].starting(node, at + lead[0] + 2 * SLACK, at + lead[1])
        y, known = np.full(len(sensed), -1), np.full(len(sensed), np.nan)
        y[rows] = np.where(silenced(holds == 1, node, at, spells.join), -1, stop > first)
        # A spell is known to be an event only once it has lasted.
        lasting = spells.shortest + np.maximum(LONG_SILENCE * steps, spells.join) if spells.shortest else 0
        known[rows] = at + lead[1] + lasting
        if not (y >= 0).any():
            advice = "Every reading is in an event. Check the condition and `join`."
            raise InputError(advice, key="data.events")
        warning = Forewarning(lead, spells.when, spells.join)
        relabelled = replace(self, labels=("quiet", "warning"), labels_declared=True, positive=1)
        return replace(relabelled, y=y, known=known, now=None, warning=warning)

    def coded(self, dealt: Ints, notes: list[str]) -> tuple[Schema, Rows, Ints | None]:
        """What nodes know from deployment on, which only the rows `dealt` shape; and all rows, and `now`, in
        its terms."""
        attributes = list(self.sensors)
        x = self.x.copy() if any(attributes[at].values for at in self.unset) else self.x
        for at, sensor in enumerate(self.sensors):
            values = (own := x[dealt, at])[~np.isnan(own)]
            outside = (values < sensor.low) | (values > sensor.high)
            if at in self.unset and sensor.values:
                kept = _commonest(sensor, values, notes)
                attributes[at] = replace(sensor, values=tuple(sensor.values[code] for code in kept))
                places = np.full(len(sensor.values) + 1, np.nan)  # The last is for a gap.
                places[kept] = np.arange(len(kept))
                x[:, at] = places[np.nan_to_num(x[:, at], nan=-1).astype(np.int64)]
            elif at in self.unset:
                (low, high), typical = robust_range(values), float(np.median(values)) if len(values) else 0.5
                attributes[at] = replace(sensor, low=low, high=high, typical=typical)
            elif not sensor.values and 2 * outside.sum() > len(values):
                fact = f"Most readings of '{sensor.name}' lie outside its range of {sensor.low:g} to "
                fact += f"{sensor.high:g}; their median is {np.median(values):g}."
                notes.append(Note("out-of-range", fact, "Check `ranges`."))
        names, labels = self.labels, list(range(len(self.labels)))
        if not self.labels_declared:
            seen = {self.positive, *np.unique(self.y[dealt]).tolist()}
            labels = sorted((label for label in labels if label in seen), key=lambda at: natural(names[at]))
        codes = np.full(len(names) + 1, UNKNOWN_CLASS)  # The last is for -1.
        codes[labels] = np.arange(len(labels))
        positive = None if self.positive is None else labels.index(self.positive)
        schema = Schema(tuple(attributes), tuple(names[label] for label in labels), positive, self.warning)
        return schema, Rows(x, codes[self.y]), None if self.now is None else codes[self.now]


def _commonest(sensor: Attribute, values: Floats, notes: list[str]) -> list[int]:
    """The codes of the values that a nominal attribute keeps, in the order of their names."""
    names = sensor.values
    counts = np.bincount(values.astype(np.int64), minlength=len(names))
    seen = sorted(np.flatnonzero(counts).tolist(), key=lambda code: (-counts[code], natural(names[code])))
    if rare := seen[MAX_VALUES:]:
        fact = f"'{sensor.name}' keeps its {MAX_VALUES} commonest values of {len(seen):,}"
        fact += f"; the others, in {counted(counts[rare].sum(), 'row')}, count as missing."
        notes.append(Note("many-values", fact, "`ranges` can list all."))
    return sorted(seen[:MAX_VALUES], key=lambda code: natural(names[code]))


def ranged(sensor: Attribute, low: float, high: float) -> Attribute:
    return replace(sensor, low=low, high=high, typical=(low + high) / 2)


def rank_within(groups: Ints) -> tuple[Ints, Ints]:
    """Each item's place, from 0, among those of its group; and the size of that group."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    rank, size = np.empty((2, len(groups)), np.int64)
    rank[order] = np.arange(len(groups)) - np.repeat(starts, sizes)
    size[order] = np.repeat(sizes, sizes)
    return rank, size


def robust_range(values: Floats) -> tuple[float, float]:
    """From the 0.5th to the 99.5th percentile, and always without the lowest and the highest value."""
    if not len(ordered := np.sort(values[~np.isnan(values)])):
        return 0.0, 1.0
    tail = min(max(int(_TAIL * len(ordered)), 1), (len(ordered) - 1) // 2)
    low, high = float(ordered[tail]), float(ordered[-1 - tail])
    if len(ordered) > 2 and high - low > 1e-9 * abs(high):
        return low, high
    # Nearly always the same, as a motion detector is: the exceptions set the scale, if there are a few.
    low = high = float(ordered[np.argmin(np.abs(ordered))] if len(ordered) == 2 else low)
    below, above = ordered[ordered < low], ordered[ordered > high]
    low = float(np.median(below)) if len(below) > 2 else low
    high = float(np.median(above)) if len(above) > 2 else high
    if high - low > 1e-9 * abs(high):
        return low, high
    margin = max(1.0, 0.05 * abs(low))
    return low - margin, high + margin
