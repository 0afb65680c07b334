"""Where a node's energy comes from."""

import math
from abc import abstractmethod
from typing import Annotated, Any

import pydantic

from wsnmerge.arrays import Floats
from wsnmerge.kinds import Kind, Settings
from wsnmerge.network.energy.cells import Capacity, checked_capacity, joules_of
from wsnmerge.network.field.layouts import Field
from wsnmerge.seeds import random_stream
from wsnmerge.units import Seconds, Volts, Watts

DAY = 86_400.0


class Battery(Settings):
    """The nodes' batteries. `battery: 100 J` is short for `battery: {capacity: 100 J}`."""

    capacity: Capacity = "18720 J"
    """An energy, or a charge such as 2500 mAh or 2500 mAh at 3.6 V. The default is two AA cells."""
    voltage: Annotated[Volts, pydantic.Field(gt=0)] = 3.0
    """Turns a charge without a voltage of its own into an energy."""
    spread: Annotated[float, pydantic.Field(ge=0, lt=1)] = 0.0
    """Each node's capacity is drawn uniformly from within this share above and below `capacity`."""
    nodes: dict[str, Capacity] = pydantic.Field(default_factory=dict)
    """The capacities of single nodes, by name."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _capacity_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Battery) else {"capacity": checked_capacity(value)}

    def capacities(self, field: Field, seed: int) -> Floats:
        shares = 1 + self.spread * random_stream(seed, "batteries").uniform(-1, 1, len(field.names))
        joules = joules_of(self.capacity, self.voltage) * shares
        named = field.numbers(self.nodes, "network.battery.nodes")
        joules[named] = [joules_of(capacity, self.voltage) for capacity in self.nodes.values()]
        return joules


class Harvest(Kind, family="harvest"):
    """What recharges the batteries."""

    restart: Annotated[float, pydantic.Field(gt=0, le=1)] = 0.05
    """The share of its capacity at which an empty node starts again."""

    @abstractmethod
    def energy(self, start: float, end: float, count: int, seed: int) -> Floats:
        """The joules offered to each of `count` nodes between two times."""

    @abstractmethod
    def mean_power(self, count: int, seed: int) -> Floats:
        """The watts offered to each node in the long run."""


class Solar(Harvest, kind="solar"):
    """A panel whose output follows half a sine wave from sunrise to sunset."""

    peak: Watts = 1e-3
    """What reaches the battery at noon, without shade."""
    daylight: Annotated[Seconds, pydantic.Field(gt=0, le=DAY)] = DAY / 2
    """The time from sunrise to sunset. The run starts at midnight."""
    shade: Annotated[float, pydantic.Field(ge=0, le=1)] = 0.0
    """Each node loses a fixed share of the light, drawn uniformly from 0 to this."""

    def energy(self, start: float, end: float, count: int, seed: int) -> Floats:
        return self.mean_power(count, seed) * DAY * (self._days_of_light(end) - self._days_of_light(start))

    def mean_power(self, count: int, seed: int) -> Floats:
        light = 1 - self.shade * random_stream(seed, "shade").random(count)
        return light * self.peak * 2 / math.pi * self.daylight / DAY

    def _days_of_light(self, time: float) -> float:
        days, clock = divmod(time, DAY)
        progress = min(max((clock - (DAY - self.daylight) / 2) / self.daylight, 0), 1)
        return days + (1 - math.cos(math.pi * progress)) / 2
