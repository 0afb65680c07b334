"""What recharges the batteries, and how long they last on it."""

import math
from abc import abstractmethod
from datetime import UTC, date, datetime
from typing import Annotated, Any, Self

import numpy as np
import pydantic

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.kinds import Kind
from wsnmerge.seeds import random_stream
from wsnmerge.units import DAY, Seconds, Watts

HOUR = 3600.0
HOURS = 8760
"""In a typical year, which has no leap day."""


class Harvest(Kind, family="harvest"):
    """What recharges the batteries."""

    restart: Annotated[float, pydantic.Field(gt=0, le=1)] = 0.05
    """The share of its capacity at which an empty node starts again."""
    shade: Annotated[float, pydantic.Field(ge=0, le=1)] = 0.0
    """Each node loses a fixed share of the light, drawn uniformly from 0 to this."""

    _late: float = pydantic.PrivateAttr(0.0)
    """The seconds from the midnight at which its light begins to the start of the run."""

    @abstractmethod
    def offered(self, time: Any) -> Any:
        """The joules that an unshaded panel has given by a time, or by each of several."""

    def by_the_hour(self) -> "YearOfLight":
        sums = self.offered(HOUR * np.arange(HOURS + 1)) - self.offered(0)
        return YearOfLight.model_construct(panel=1.0, written={}, source="", sums=sums)

    def shares(self, count: int, seed: int) -> Floats:
        """The share of the light that reaches each of `count` nodes."""
        return 1 - self.shade * random_stream(seed, "shade").random(count)

    def starting(self, began: datetime, longitude: float | None) -> Self:
        """For a run that starts then. Where only UTC is known, the longitude gives the local time."""
        if began.tzinfo is UTC and longitude is None:
            raise InputError(
                "The log's times are in UTC, which does not say when the sun is up at the site. Write the "
                "site's zone, such as Europe/Berlin or UTC-5, or give a layout in latitude and longitude.",
                key="data.zone",
            )
        own = self.model_copy()
        own._late = began.hour * 3600 + began.minute * 60 + began.second
        own._late += (longitude or 0) / 360 * DAY * (began.tzinfo is UTC)
        return own


class Solar(Harvest, kind="solar"):
    """A panel whose output follows half a sine wave from sunrise to sunset."""

    peak: Watts = 1e-3
    """What reaches the battery at noon, without shade."""
    daylight: Annotated[Seconds, pydantic.Field(gt=0, le=DAY)] = DAY / 2
    """The time from sunrise to sunset."""

    def offered(self, time: Any) -> Any:
        days, clock = divmod(time + self._late, DAY)
        progress = np.clip((clock - (DAY - self.daylight) / 2) / self.daylight, 0, 1)
        return self.peak * 2 / math.pi * self.daylight * (days + (1 - np.cos(math.pi * progress)) / 2)


class YearOfLight(Harvest):
    """What the harvest `weather` becomes once its file is read."""

    panel: float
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
        hours, seconds = divmod(time + self._late, HOUR)
        years, hour = divmod(np.int64(hours), HOURS)
        before = self.sums[hour]
        return years * self.sums[-1] + before + (self.sums[hour + 1] - before) * seconds / HOUR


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
