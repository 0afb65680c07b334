"""Where a node's energy comes from."""

import math
from abc import abstractmethod
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, Self

import pydantic

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.kinds import FAMILIES, Kind, OrNone, Settings
from wsnmerge.network.energy.cells import Capacity, Cell, Voltage, YearlyShare, checked_capacity, joules_of
from wsnmerge.network.field.layouts import Placement
from wsnmerge.seeds import random_stream
from wsnmerge.units import DAY, YEAR, Seconds, Watts

TWO_AA = "18720 J"
VOLTS = 3.0


class Battery(Settings):
    """The nodes' batteries. `battery: 100 J` is short for `battery: {capacity: 100 J}`."""

    capacity: Annotated[Capacity | None, OrNone] = TWO_AA
    """An energy, or a charge such as 2500 mAh or 2500 mAh at 3.6 V. The default is two AA cells."""
    voltage: Voltage = VOLTS
    """Turns a charge without a voltage of its own into an energy."""
    spread: Annotated[float, pydantic.Field(ge=0, lt=1)] = 0.0
    """Each node's capacity is drawn uniformly from within this share above and below `capacity`."""
    nodes: dict[str, Capacity] = pydantic.Field(default_factory=dict)
    """The capacities of single nodes, by name."""
    cell: Annotated[Cell | None, OrNone] = None
    """A cell by name, in place of `capacity` and `voltage`."""
    count: Annotated[int, pydantic.Field(ge=1, le=1_000_000)] = 1
    """How many cells, or batteries of that `capacity`, a node has."""
    self_discharge: Annotated[YearlyShare | None, OrNone] = None
    """The share of the full capacity that is lost in a year; `none` takes the cell's, or else 0."""
    derating: Annotated[float, pydantic.Field(ge=0, lt=1)] = 0.0
    """The share of the capacity that cannot be used, as in the cold."""
    buffered: bool = False
    """Whether a capacitor supplies the radio's pulses, so that the cell's peak current is no limit."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _capacity_alone(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return value if value.get("cell") in (None, "none") else {"capacity": None} | value
        if isinstance(value, str) and value in FAMILIES["cell"]:
            return {"capacity": None, "cell": value}
        return value if isinstance(value, Battery) else {"capacity": checked_capacity(value)}

    @pydantic.model_validator(mode="after")
    def _a_cell_or_a_capacity(self) -> Self:
        if self.cell and (self.capacity or self.voltage != VOLTS):
            raise ValueError(
                "A cell has its own capacity and voltage. Leave them out, or change the cell's, as in "
                f"`cell: {{kind: {self.cell.kind}, capacity: 2000 mAh}}`."
            )
        if not (self.cell or self.capacity):
            raise ValueError("Write a `capacity`, such as 2500 mAh, or a `cell`, such as li-socl2-aa.")
        return self

    def capacities(self, field: Placement, seed: int) -> Floats:
        """The joules that each node can use."""
        each = self.cell or self
        shares = 1 + self.spread * random_stream(seed, "batteries").uniform(-1, 1, len(field.names))
        joules = self.count * joules_of(each.capacity, each.voltage) * shares
        named = field.numbers(self.nodes, "network.battery.nodes")
        joules[named] = [joules_of(capacity, each.voltage) for capacity in self.nodes.values()]
        return joules * (1 - self.derating)

    def yearly_loss(self) -> float:
        if self.self_discharge is None:
            return self.cell.self_discharge if self.cell else 0.0
        return self.self_discharge

    def leak(self, capacities: Floats) -> Floats:
        """The watts of self-discharge, which derating does not lessen."""
        return capacities / (1 - self.derating) * self.yearly_loss() / YEAR

    def efficiency(self) -> float:
        """The share of a harvest that is stored."""
        return (self.cell and self.cell.charging_efficiency) or 1.0

    def check_load(self, cell: Cell, watts: float, charged: bool) -> None:
        """Refuse a cell that cannot give a radio's peak draw, or cannot take a harvest."""
        if charged and cell.charging_efficiency is None:
            raise ValueError(
                f"The cell {cell.kind} is primary, so no harvest can charge it. Remove `harvest`, or write a "
                "rechargeable `battery.cell`, such as lifepo4-26650, or one with a `charging_efficiency`."
            )
        amperes = watts / cell.voltage
        if cell.peak_current and amperes > self.count * cell.peak_current and not self.buffered:
            raise ValueError(
                f"The radio needs {1000 * amperes:.3g} mA, and a {cell.kind} cell gives at most "
                f"{1000 * cell.peak_current:.3g} mA. Write a stronger `battery.cell`, a `battery.count` of "
                f"{math.ceil(amperes / cell.peak_current)}, a lower `radio.power`, or "
                "`battery.buffered: true` if a capacitor supplies the pulses."
            )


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


class Sunlit(Harvest):
    """Light that follows the clock of the readings."""

    _late: float = pydantic.PrivateAttr(0.0)
    """The seconds from the midnight at which its light begins to the start of the run."""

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


@lru_cache(4)
def light_shares(shade: float, count: int, seed: int) -> Floats:
    """The share of the light that reaches each node."""
    return 1 - shade * random_stream(seed, "shade").random(count)


class Solar(Sunlit, kind="solar"):
    """A panel whose output follows half a sine wave from sunrise to sunset."""

    peak: Watts = 1e-3
    """What reaches the battery at noon, without shade."""
    daylight: Annotated[Seconds, pydantic.Field(gt=0, le=DAY)] = DAY / 2
    """The time from sunrise to sunset."""
    shade: Annotated[float, pydantic.Field(ge=0, le=1)] = 0.0
    """Each node loses a fixed share of the light, drawn uniformly from 0 to this."""

    def energy(self, start: float, end: float, count: int, seed: int) -> Floats:
        return self.mean_power(count, seed) * DAY * (self._days_of_light(end) - self._days_of_light(start))

    def mean_power(self, count: int, seed: int) -> Floats:
        return light_shares(self.shade, count, seed) * self.peak * 2 / math.pi * self.daylight / DAY

    def _days_of_light(self, time: float) -> float:
        days, clock = divmod(time + self._late, DAY)
        progress = min(max((clock - (DAY - self.daylight) / 2) / self.daylight, 0), 1)
        return days + (1 - math.cos(math.pi * progress)) / 2
