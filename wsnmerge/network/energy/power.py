"""The nodes' batteries, and the cells that they are made of."""

import math
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from wsnmerge.arrays import Floats
from wsnmerge.kinds import FAMILIES, OrNone, Settings
from wsnmerge.network.field.layouts import Placement
from wsnmerge.network.parts import Described, Part
from wsnmerge.seeds import random_stream
from wsnmerge.units import YEAR, Unit, Volts, parse_quantity

TWO_AA = "18720 J"
VOLTS = 3.0


def joules_of(capacity: object, voltage: float) -> float:
    example = "100 J or 2500 mAh at 3 V"
    if isinstance(capacity, str) and " at " in capacity:
        charge, _, volts = capacity.partition(" at ")
        return parse_quantity(charge, "C", example) * parse_quantity(volts, "V", example)
    try:
        return parse_quantity(capacity, "J", example)
    except ValueError as not_energy:
        try:
            return parse_quantity(capacity, "C", example) * voltage
        except ValueError:
            raise not_energy from None


def checked_capacity(written: object) -> object:
    if joules_of(written, 1.0) <= 0:
        raise ValueError(f"A battery of {written} is empty from the start. Write, for example, 100 J.")
    return written


# Kept as written, since a charge becomes an energy only together with the voltage.
Capacity = Annotated[str, BeforeValidator(checked_capacity)]
Voltage = Annotated[Volts, Field(gt=0)]
YearlyShare = Annotated[float, Field(ge=0, le=1e6)]
PeakCurrent = Annotated[Annotated[float, Unit("A", "15 mA"), Field(gt=0)] | None, OrNone]
Efficiency = Annotated[Annotated[float, Field(gt=0, le=1)] | None, OrNone]


class Cell(Part, family="cell"):
    """One cell of a battery."""

    capacity: Capacity
    """The charge or energy that can be used, down to the voltage at which a node stops."""
    voltage: Voltage
    """The nominal voltage."""
    self_discharge: YearlyShare = 0.0
    """The share of the full capacity that is lost in a year."""
    peak_current: PeakCurrent = None
    """The most that it gives in a pulse; `none` is enough for any radio."""
    charging_efficiency: Efficiency = None
    """The share of a panel's energy that is stored; `none` for a primary cell, which cannot be charged."""


class Alkaline(Cell, kind="alkaline-aa"):
    """An alkaline AA cell, used down to 1.1 V."""

    provenance = "Quotations of Energizer's graphs, less the fifth left at 1.1 V; 2 to 5% lost a year."

    capacity: Capacity = "2200 mAh"
    voltage: Voltage = 1.5
    self_discharge: YearlyShare = 0.03


class LithiumIron(Cell, kind="li-fes2-aa"):
    """A lithium iron disulphide AA cell, which keeps its capacity in the cold."""

    provenance = "Quotations of Energizer's graphs, at 50 mA. Self-discharge is assumed."

    capacity: Capacity = "3100 mAh"
    voltage: Voltage = 1.5
    self_discharge: YearlyShare = 0.01


class ThionylChloride(Cell, kind="li-socl2-aa"):
    """A lithium thionyl chloride AA cell, such as Saft's LS14500."""

    provenance = "Quotations of Saft's data sheets for the LS14500 and LS26500. The peak current is assumed."

    capacity: Capacity = "2600 mAh"
    voltage: Voltage = 3.6
    self_discharge: YearlyShare = 0.01
    peak_current: PeakCurrent = 0.25


class Coin(Cell, kind="cr2032"):
    """A lithium coin cell, used down to 2 V."""

    provenance = (
        "Quotations of three makers' CR2032 data sheets. TI found that 15 mA pulses cost some brands half."
    )

    capacity: Capacity = "225 mAh"
    voltage: Voltage = 3.0
    self_discharge: YearlyShare = 0.01
    peak_current: PeakCurrent = 0.015


class LithiumIon(Cell, kind="li-ion-18650"):
    """A rechargeable lithium-ion cell, used from 4.2 V down to 3 V."""

    provenance = "Sellers' sheets: 2,000 to 3,400 mAh, and 2 to 3% lost a month. The efficiency is assumed."

    capacity: Capacity = "2600 mAh"
    voltage: Voltage = 3.6
    self_discharge: YearlyShare = 0.3
    charging_efficiency: Efficiency = 0.95


class IronPhosphate(Cell, kind="lifepo4-26650"):
    """A rechargeable lithium iron phosphate cell, used from 3.65 V down to 2.5 V."""

    provenance = "Sellers' sheets: 3,300 to 4,000 mAh. Self-discharge and efficiency are assumed."

    capacity: Capacity = "3300 mAh"
    voltage: Voltage = 3.2
    self_discharge: YearlyShare = 0.3
    charging_efficiency: Efficiency = 0.95


class Supercapacitor(Cell, kind="supercapacitor-10f"):
    """A supercapacitor of 10 F, used from 2.7 V down to 1.8 V."""

    provenance = (
        "Quotations of AVX's sheet for a 10 F cell, at its largest leakage, 30 µA. The efficiency is assumed."
    )

    capacity: Capacity = "20.25 J"
    voltage: Voltage = 2.25
    self_discharge: YearlyShare = 105.0
    charging_efficiency: Efficiency = 0.9


class CustomCell(Described, Cell, kind="custom"):
    """Any other cell or capacitor."""


class Battery(Settings):
    """The nodes' batteries. `battery: 100 J` is short for `battery: {capacity: 100 J}`."""

    capacity: Annotated[Capacity | None, OrNone] = TWO_AA
    """An energy, or a charge such as 2500 mAh or 2500 mAh at 3.6 V. The default is two AA cells."""
    voltage: Voltage = VOLTS
    """Turns a charge without a voltage of its own into an energy."""
    spread: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Each node's capacity is drawn uniformly from within this share above and below `capacity`."""
    nodes: dict[str, Capacity] = Field(default_factory=dict)
    """The capacities of single nodes, by name."""
    cell: Annotated[Cell | None, OrNone] = None
    """A cell by name, in place of `capacity` and `voltage`."""
    count: Annotated[int, Field(ge=1, le=1_000_000)] = 1
    """How many cells, or batteries of that `capacity`, a node has."""
    self_discharge: Annotated[YearlyShare | None, OrNone] = None
    """The share of the full capacity that is lost in a year; `none` takes the cell's, or else 0."""
    derating: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of the capacity that cannot be used, as in the cold."""
    buffered: bool = False
    """Whether a capacitor supplies the radio's pulses, so that the cell's peak current is no limit."""

    @model_validator(mode="before")
    @classmethod
    def _capacity_alone(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return value if value.get("cell") in (None, "none") else {"capacity": None} | value
        if isinstance(value, str) and value in FAMILIES["cell"]:
            return {"capacity": None, "cell": value}
        return value if isinstance(value, Battery) else {"capacity": checked_capacity(value)}

    @model_validator(mode="after")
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
