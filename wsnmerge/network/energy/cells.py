"""Cells by name, and capacities as a scenario writes them."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from wsnmerge.kinds import OrNone
from wsnmerge.network.parts import Described, Part
from wsnmerge.units import Unit, Volts, parse_quantity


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
