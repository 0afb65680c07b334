"""A year of sunlight that repeats, and how long a battery lasts in it."""

import math
from datetime import date, datetime
from typing import Any, Self

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.network.energy.power import Sunlit, light_shares
from wsnmerge.units import DAY

HOUR = 3600.0
HOURS = 8760
"""In a typical year, which has no leap day."""


class YearOfLight(Sunlit):
    """What the harvest `weather` becomes once its file is read."""

    panel: float
    shade: float
    written: dict[str, Any]
    source: str
    """The settings, and where the light comes from, for the report."""
    sums: Any
    """The joules that an unshaded panel has given by each full hour of a year, from `start` on."""
    start: str | None = None
    longitude: float | None = None

    def starting(self, began: datetime, longitude: float | None) -> Self:
        own = super().starting(began, longitude if self.longitude is None else self.longitude)
        if self.start:
            return own
        own._late += DAY * ((date(2001, began.month, 1) - date(2001, 1, 1)).days + began.day - 1)
        return own.model_copy(update={"written": self.written | {"start": f"{began:%m-%d}"}})

    def offered(self, time: Any) -> Any:
        """The joules that an unshaded panel has given by a time, or by each of several."""
        hours, seconds = divmod(time + self._late, HOUR)
        years, hour = divmod(np.int64(hours), HOURS)
        before = self.sums[hour]
        return years * self.sums[-1] + before + (self.sums[hour + 1] - before) * seconds / HOUR

    def shares(self, count: int, seed: int) -> Floats:
        return light_shares(self.shade, count, seed)

    def energy(self, start: float, end: float, count: int, seed: int) -> Floats:
        return np.asarray(self.shares(count, seed) * (self.offered(end) - self.offered(start)))

    def mean_power(self, count: int, seed: int) -> Floats:
        return self.energy(0, HOURS * HOUR, count, seed) / (HOURS * HOUR)


def capped(unbounded: Floats, capacity: Floats | float) -> Floats:
    """A battery's charge over time, from what it would be if a full battery took more."""
    spilt = np.maximum.accumulate(np.maximum(unbounded - capacity, 0))
    return np.minimum(unbounded - spilt, capacity)


class Outlook:
    """A battery's charge, hour by hour, under a steady draw. Two years show all that will ever happen."""

    def __init__(self, light: YearOfLight, now: float) -> None:
        self.light, self.times = light, HOUR * np.arange(2 * HOURS + 1)
        self.gains = light.offered(now + self.times) - light.offered(now)

    def life(self, left: float, capacity: float, draw: float, share: float) -> float:
        """The seconds until it is empty, if it stores this share of the unshaded panel's energy."""
        unbounded = left + share * self.gains - draw * self.times
        levels = capped(unbounded, capacity)
        years = 0
        if levels.min() > 0:
            deficit = unbounded[0] - unbounded[HOURS]
            if deficit <= 0:
                return math.inf
            # Such a battery is never full after its first year, so each later year is the same, but lower.
            years = math.ceil(levels[HOURS:].min() / deficit)
            levels = levels[HOURS:] - years * deficit
            years += 1
        hour = int(np.argmax(levels <= max(levels.min(), 0)))
        within = levels[hour] / (levels[hour - 1] - levels[hour]) if hour else 0.0
        return float((years * HOURS + hour + within) * HOUR)

    def smallest_panel(self, capacities: Floats, draws: Floats, shares: Floats) -> float:
        """The least rating at which no battery that starts full is ever empty; infinite if none will do."""
        enough = 0.0
        for node in np.argsort(-draws / shares):  # The neediest first, so that most others pass at once.

            def lasts(scale: float, node: int = node) -> bool:
                capacity = capacities[node]
                return math.isinf(self.life(capacity, capacity, draws[node], scale * shares[node]))

            if lasts(enough):
                continue
            low, high = max(enough, 1e-12), 1e12
            if not lasts(high):
                return math.inf
            while high > 1.001 * low:
                middle = math.sqrt(low * high)
                low, high = (low, middle) if lasts(middle) else (middle, high)
            enough = high
        return enough * self.light.panel
