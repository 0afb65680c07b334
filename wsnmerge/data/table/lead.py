"""A log whose labels say whether an event is about to start."""

from dataclasses import replace

import numpy as np

from wsnmerge.arrays import Bools
from wsnmerge.data.series.derived import SLACK
from wsnmerge.data.series.events import LONG_SILENCE, silenced, usual_steps
from wsnmerge.data.table.arrays import Examples, Sensor
from wsnmerge.data.table.schema import robust_range
from wsnmerge.errors import InputError
from wsnmerge.rows import Forewarning
from wsnmerge.units import duration


def forewarned(examples: Examples, lead: tuple[float, float], sensed: Bools) -> Examples:
    """Nodes take the rows `sensed`."""
    spells, rows = examples.spells, np.flatnonzero(sensed)
    rows = rows[np.lexsort((examples.taken[rows], examples.node_of[rows]))]
    node, at, holds = examples.node_of[rows], examples.taken[rows], examples.holds[rows]
    steps = usual_steps(node, at)[node]
    if lead[1] < 0.99 * (step := float(np.median(steps))):
        usual = duration(round(step, 3))
        raise InputError(f"Readings are {usual} apart. Write a lead that reaches further.", key="alarms.lead")
    # An alarm takes time, so one on a reading at the very end of the lead comes too late.
    first, stop = spells.find(holds, node, at)[1].starting(node, at + lead[0] + 2 * SLACK, at + lead[1])
    y, known = np.full(len(sensed), -1), np.full(len(sensed), np.nan)
    y[rows] = np.where(silenced(holds == 1, node, at, spells.join), -1, stop > first)
    # A spell is known to be an event only once it has lasted.
    lasting = spells.shortest + np.maximum(LONG_SILENCE * steps, spells.join) if spells.shortest else 0
    known[rows] = at + lead[1] + lasting
    if not (y >= 0).any():
        raise InputError("Every reading is in an event. Check the condition and `join`.", key="data.events")
    return replace(
        examples,
        labels=("quiet", "warning"),
        y=y,
        labels_declared=True,
        positive=1,
        known=known,
        now=None,
        warning=Forewarning(lead, spells.when, spells.join),
    )


def surveyed(examples: Examples, rows: Bools) -> Examples:
    """Ranges that are not written come from these early rows, with room, so that none knows the future."""
    pairs = zip(examples.sensors, examples.x[rows].T, strict=True)
    return replace(examples, sensors=tuple(_ranged(*pair) for pair in pairs))


def _ranged(sensor: Sensor, values: np.ndarray) -> Sensor:
    if sensor.range or sensor.values is not None:
        return sensor
    low, high = robust_range(values[~np.isnan(values)])
    return replace(sensor, range=(low - (high - low) / 2, high + (high - low) / 2))
