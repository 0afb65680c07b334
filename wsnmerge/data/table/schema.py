"""What nodes know from deployment on, taken from the scenario or from the rows dealt to them."""

from dataclasses import replace

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.data.table.arrays import Examples, Sensor
from wsnmerge.notes import Note
from wsnmerge.rows import UNKNOWN_CLASS, Attribute, Rows, Schema
from wsnmerge.tables.names import natural
from wsnmerge.units import counted

MAX_VALUES = 32
"""The most values that a nominal attribute keeps, unless the scenario lists them."""
_TAIL = 0.005


def robust_range(values: Floats) -> tuple[float, float]:
    """From the 0.5th to the 99.5th percentile, and always without the lowest and the highest value."""
    if not len(values):
        return 0.0, 1.0
    ordered = np.sort(values)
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


class Coder:
    """Turns rows of a table into `Rows`, by a schema that only the rows `dealt` have shaped."""

    def __init__(self, examples: Examples, dealt: Ints, notes: list[str]) -> None:
        self._examples = examples
        self._value_codes: dict[int, Floats] = {}
        attributes = tuple(
            replace(
                self._attribute(at, own, examples.x[dealt, at], notes), derived=own.derived, codes=own.codes
            )
            for at, own in enumerate(examples.sensors)
        )
        labels = list(range(len(examples.labels)))
        if not examples.labels_declared:
            seen = {examples.positive, *np.unique(examples.y[dealt]).tolist()}
            labels = [label for label in labels if label in seen]
            labels.sort(key=lambda label: natural(examples.labels[label]))
        self._class_codes = np.full(len(examples.labels) + 1, UNKNOWN_CLASS)  # The last is for -1.
        self._class_codes[labels] = np.arange(len(labels))
        positive = None if examples.positive is None else labels.index(examples.positive)
        classes = tuple(examples.labels[label] for label in labels)
        self.schema = Schema(attributes, classes, positive, examples.warning)

    def _attribute(self, column: int, sensor: Sensor, values: Floats, notes: list[str]) -> Attribute:
        values = values[~np.isnan(values)]
        if sensor.range is not None:
            low, high = sensor.range
            if 2 * ((values < low) | (values > high)).sum() > len(values):
                fact = f"Most readings of '{sensor.name}' lie outside its range of {low:g} to {high:g}"
                fact += f"; their median is {np.median(values):g}."
                notes.append(Note("out-of-range", fact, "Check `ranges`."))
            return Attribute(sensor.name, low, high, typical=(low + high) / 2)
        if sensor.values is None:
            typical = float(np.median(values)) if len(values) else 0.5
            return Attribute(sensor.name, *robust_range(values), typical)
        if sensor.declared:
            return Attribute(sensor.name, values=sensor.values)
        names = sensor.values
        counts = np.bincount(values.astype(np.int64), minlength=len(names))
        seen = sorted(np.flatnonzero(counts).tolist(), key=lambda code: (-counts[code], natural(names[code])))
        kept = sorted(seen[:MAX_VALUES], key=lambda code: natural(names[code]))
        if len(seen) > len(kept):
            fact = f"'{sensor.name}' keeps its {MAX_VALUES} commonest values of {len(seen):,}"
            fact += f"; the others, in {counted(counts[seen[MAX_VALUES:]].sum(), 'row')}, count as missing."
            notes.append(Note("many-values", fact, "`ranges` can list all."))
        self._value_codes[column] = np.full(len(names) + 1, np.nan)
        self._value_codes[column][kept] = np.arange(len(kept))
        return Attribute(sensor.name, values=tuple(names[code] for code in kept))

    def rows(self, which: Ints) -> Rows:
        x = self._examples.x[which]
        for column, codes in self._value_codes.items():
            x[:, column] = codes[np.nan_to_num(x[:, column], nan=-1).astype(np.int64)]
        return Rows(x, self._class_codes[self._examples.y[which]])

    def classes_now(self, which: Ints) -> Ints | None:
        now = self._examples.now
        return None if now is None else self._class_codes[now[which]]
