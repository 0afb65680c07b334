"""When positive readings become an alarm: the `alarms` block, and the loops that apply it."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.compiled import compiled
from wsnmerge.data.source import Feed
from wsnmerge.errors import InputError
from wsnmerge.kinds import OrNone, Settings
from wsnmerge.units import Bytes, Seconds, duration

_SLACK = 1e-6
"""Seconds. A reading that comes just as a hold-off ends may raise an alarm, whatever the rounding."""


class AlarmRules(Settings):
    """Readings are classified as they are taken, and those of the class `data.positive` raise alarms."""

    size: Bytes = Field(8, ge=1, le=8192)
    """The payload of an alarm."""
    confirm: int = Field(1, ge=1, le=1_000_000)
    """How many positive readings in a row raise one."""
    hold_off: Seconds = 1800.0
    """How long a node then raises no other."""
    warm_up: Seconds = 0.0
    """Events and false alarms before this time are not counted, so that models can be learned first."""
    lead: Annotated[tuple[Seconds, Seconds] | None, OrNone] = None
    """Makes alarms warnings: one must arrive between these two times before its event, such as [1 h, 6 h]."""

    @field_validator("lead")
    @classmethod
    def _shorter_first(cls, lead: tuple[float, float] | None) -> tuple[float, float] | None:
        if lead and lead[0] >= lead[1]:
            longer = lead[0] if lead[0] > lead[1] else 2 * lead[0] or 3600
            raise ValueError(
                f"The shorter time comes first. Write [{duration(lead[1])}, {duration(longer)}]."
            )
        return lead

    def require_inputs(self, feed: Feed | None, seconds: float) -> None:
        """In a run of so many seconds."""
        if feed is None:
            raise InputError(
                "Alarms are raised on readings. Add, for example, `data: wildfire`.", key="alarms"
            )
        if feed.schema.positive is None:
            advice = f"Write `data.positive`, one of: {', '.join(feed.schema.classes[:10])}."
            raise InputError(f"Alarms need an event class. {advice}", key="alarms")
        if not feed.recording.timed:
            raise InputError(
                "Alarms need to know when each reading was taken. Write `data.split: time`, with the time "
                "column as `data.time` or the time between rows as `data.time_unit`, and no `data.test`.",
                key="alarms",
            )
        if self.warm_up >= seconds:
            advice = "Write a shorter time, or more `rounds`."
            raise InputError(f"The run ends before this. {advice}", key="alarms.warm_up")


@dataclass
class AlarmState:
    """How one node's readings stand with the rules."""

    rules: AlarmRules
    streak: int = 0
    """The positive readings in a row so far."""
    free_at: float = -math.inf
    """When its hold-off ends."""

    def take(self, positive: Bools, at: Floats) -> tuple[Bools, Bools]:
        """Count the node's next readings. Gives which are confirmed, and which of those raise an alarm."""
        confirmed, raises, self.streak, self.free_at = _scan(
            positive, at, self.streak, self.free_at, self.rules.confirm, self.rules.hold_off
        )
        return confirmed, raises


@compiled
def _scan(
    positive: Bools, at: Floats, streak: int, free_at: float, confirm: int, hold_off: float
) -> tuple[Bools, Bools, int, float]:
    confirmed, raises = np.zeros_like(positive), np.zeros_like(positive)
    for index in range(len(at)):
        streak = streak + 1 if positive[index] else 0
        confirmed[index] = streak >= confirm
        if confirmed[index] and at[index] >= free_at - _SLACK:
            raises[index], free_at = True, at[index] + hold_off
    return confirmed, raises, streak, free_at


@compiled
def alarms_at_levels(
    readings: tuple[Ints, Floats, Floats, Ints, Ints, Bools],
    levels: Floats,
    state: tuple[Ints, Floats, Bools, Ints],
    confirm: int,
    hold_off: float,
) -> None:
    """The same rule at every level at once. Readings are a node, a time and a share each, then where the
    events that an alarm would catch begin and stop, and whether it would be false.

    The state is each node's streak and end of hold-off, the events caught, and the false alarms; by level.
    """
    node, at, share, first, stop, is_false = readings
    streak, free_at, caught, false = state
    for row in range(len(node)):
        own = node[row]
        for level in range(len(levels)):
            if not share[row] >= levels[level]:
                if not streak[own, level]:  # Then no higher level has a streak either.
                    break
                streak[own, level] = 0
                continue
            streak[own, level] += 1
            if streak[own, level] >= confirm and at[row] >= free_at[own, level] - _SLACK:
                free_at[own, level] = at[row] + hold_off
                false[level] += is_false[row]
                for event in range(first[row], stop[row]):
                    caught[event, level] = True
