"""Events as spells in a log, and what each reading then says about them. Rows are sorted as in `Taken`."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.conditions import readable
from wsnmerge.data.recording import NO_EVENT, Events
from wsnmerge.data.series.derived import SLACK
from wsnmerge.kinds import Settings
from wsnmerge.units import Seconds

UNTOLD = 2
"""A reading that lacks a value for the condition. To a spell, it is a silence."""
LONG_SILENCE = 5
"""A silence of more than so many usual steps ends a spell, unless `join` bridges it."""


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
        unbroken = np.where(
            np.diff(np.cumsum(holds == 0)[rows]) == 0, LONG_SILENCE * usual_steps(node, at)[node[rows[1:]]], 0
        )
        goes_on = (np.diff(node[rows]) == 0) & (np.diff(at[rows]) <= np.maximum(unbroken, self.join) + SLACK)
        first, last = (rows[~apart[: len(rows)]] for apart in (np.r_[False, goes_on], np.r_[goes_on, False]))
        lasts = at[last] - at[first] >= self.shortest - SLACK
        first, last = first[lasts], last[lasts]
        order = np.argsort(at[first], kind="stable")
        begun = np.searchsorted(first, np.arange(len(at)), "right")
        inside = np.arange(len(at)) <= np.r_[-1, last][begun]
        event = np.where(inside, np.r_[NO_EVENT, np.argsort(order)][begun], NO_EVENT)
        return event, Events(at[first[order]], at[last[order]], node[first[order]])


def usual_steps(node: Ints, at: Floats) -> Floats:
    """For each node, the median time between its readings; 0 if it has no two."""
    steps = (np.diff(own) for own in np.split(at, np.searchsorted(node, range(1, node.max() + 1))))
    return np.array([np.median(own[own > 0]) if own.any() else 0.0 for own in steps])


def silenced(holds: Bools, node: Ints, at: Floats, join: float) -> Bools:
    """The readings that give no warning. A node cannot know yet whether a spell will be too short."""
    last = np.maximum.accumulate(np.where(holds, np.arange(len(at)), -1))
    return np.asarray((last >= 0) & (node[last] == node) & (at - at[last] <= join + SLACK))
