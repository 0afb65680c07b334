"""What a node costs apart from its radio: its processor, its board and its sensors."""

from typing import Annotated, ClassVar, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from wsnmerge.kinds import OrNone, changed
from wsnmerge.network.parts import Described, Part, one_or_several
from wsnmerge.units import Bytes, Joules, Unit, Watts
from wsnmerge.work import Work


class Sensor(Part, family="sensor"):
    """A sensor on a mote. Every reading uses all of a mote's sensors."""

    reading: Joules
    """The cost of one reading."""
    sleep: Watts = 0.0
    """The draw between readings."""


class Sht4x(Sensor, kind="sht4x"):
    """Sensirion's SHT4x, for temperature and humidity, at 3.3 V."""

    provenance = "Quotations of Sensirion's SHT4x data sheet: 0.4 µA at a reading a second, and 80 nA idle."

    reading: Joules = 1.06e-6
    sleep: Watts = 0.264e-6


class Bme280(Sensor, kind="bme280"):
    """Bosch's BME280, for temperature, humidity and pressure, at 3.3 V."""

    provenance = "Quotations of Bosch's BME280 data sheet: 3.6 µA at a reading a second, and 0.1 µA asleep."

    reading: Joules = 12e-6
    sleep: Watts = 0.33e-6


class Scd41(Sensor, kind="scd41"):
    """Sensirion's SCD41, for carbon dioxide, in single shots at 3.3 V."""

    provenance = "Sensirion's SCD4x data sheet 1.3, section 3.10: 243 mJ a shot, and 0.15 mA between shots."

    reading: Joules = 0.243
    sleep: Watts = 495e-6


class Sps30(Sensor, kind="sps30"):
    """Sensirion's SPS30, for particles, run for 30 s at 5 V."""

    provenance = "Quotations of Sensirion's SPS30 data sheet: 55 mA, 30 s until stable, and 38 µA asleep."

    reading: Joules = 8.3
    sleep: Watts = 190e-6


class CustomSensor(Described, Sensor, kind="custom"):
    """Any other sensor."""


Cycles: TypeAlias = Annotated[float, Field(ge=0)]
Hertz: TypeAlias = Annotated[float, Unit("Hz", "8 MHz"), Field(gt=0)]


class Mote(Part, family="mote"):
    """What a node costs apart from its radio. The defaults are those of the TelosB."""

    worst_sleep: ClassVar[float] = 0.0
    """The most that a whole board with this processor is known to draw asleep, for the range of life."""

    sleep: Watts = 21e-6
    """The draw of the board asleep, without its radio."""
    sense: Joules = 0.66e-3
    """The cost of one reading of all attributes, apart from that of `sensors`."""
    sensors: Annotated[tuple[Sensor, ...], BeforeValidator(one_or_several)] = ()
    """Sensors that are added to the board, each with its own cost: one, or a list."""
    active: Watts = 5.49e-3
    """The draw of the processor at work."""
    clock: Hertz = 3.9e6
    """The speed of the processor."""
    cycles_per_whole_operation: Cycles = 20.0
    """The cycles that one counted operation on whole numbers takes, with its loads, stores and loop."""
    cycles_per_real_operation: Cycles = 450.0
    """The same for one on real numbers."""
    cycles_per_operation: Annotated[Cycles | None, OrNone] = None
    """One price for both kinds of operation, in place of the two above."""
    ram: Bytes = 10_240
    """The memory against which a node's peak use is reported."""

    def reading_energy(self, share: float = 1.0) -> float:
        """At a node that senses this share of the attributes."""
        return share * self.sense + sum(sensor.reading for sensor in self.sensors)

    def sleep_power(self) -> float:
        return self.sleep + sum(sensor.sleep for sensor in self.sensors)

    def cycles(self, work: Work) -> float:
        if self.cycles_per_operation is not None:
            return (work.operations + work.real_operations) * self.cycles_per_operation
        whole = work.operations * self.cycles_per_whole_operation
        return whole + work.real_operations * self.cycles_per_real_operation

    def duration(self, work: Work) -> float:
        """The seconds for which the processor is active."""
        return self.cycles(work) / self.clock

    @model_validator(mode="after")
    def _one_price_or_two(self) -> Self:
        for name in changed(self, ("cycles_per_whole_operation", "cycles_per_real_operation")):
            if self.cycles_per_operation is not None:
                raise ValueError(f"`cycles_per_operation` replaces `{name}`. Leave one of them out.")
        return self


class TelosB(Mote, kind="telosb"):
    """The TelosB or Tmote Sky at 3 V: an MSP430 processor and a temperature and humidity sensor."""

    provenance = (
        "Currents from the TinyOS mailing list, RAM from the TelosB data sheet. The SHT11 takes its "
        "longest times, at an assumed 0.55 mA. Cycles from a C port on an emulator."
    )
    worst_sleep = 63e-6


class _Bare(Mote):
    """A processor of today, without a sensor of its own."""

    sense: Joules = 0.0
    cycles_per_whole_operation: Cycles = 11.0
    cycles_per_real_operation: Cycles = 14.0


class Nrf52840(_Bare, kind="nrf52840"):
    """Nordic's nRF52840 at 3 V with its DC/DC converter: a Cortex-M4 with floating point."""

    provenance = (
        "Quotations of the product specification, for the chip alone: boards were reported at 4.3 and "
        "16 µA asleep, against its 3.16 µA. Cycles from the C library on an emulator."
    )
    worst_sleep = 48e-6

    sleep: Watts = 9.48e-6
    active: Watts = 9.9e-3
    clock: Hertz = 64e6
    ram: Bytes = 262_144


class CC2652(_Bare, kind="cc2652"):
    """TI's CC2652R at 3 V with its DC/DC converter: a Cortex-M4 with floating point."""

    provenance = (
        "Quotations of TI's CC2652R data sheet, for the chip alone: boards of the CC2650 take 10 to 16 µA "
        "asleep, against its 0.94 µA. Cycles from the C library on an emulator."
    )
    worst_sleep = 48e-6

    sleep: Watts = 2.82e-6
    active: Watts = 10.17e-3
    clock: Hertz = 48e6
    ram: Bytes = 81_920


class Stm32wl(_Bare, kind="stm32wl"):
    """ST's STM32WLE5 at 3 V: a Cortex-M4 without floating point."""

    provenance = (
        "Quotations of ST's STM32WL data sheet, for the chip alone: a LoRa-E5 module was measured at 21 µA "
        "asleep, against its 1.07 µA. Cycles from the C library on an emulator."
    )
    worst_sleep = 63e-6

    sleep: Watts = 3.21e-6
    active: Watts = 10.35e-3
    clock: Hertz = 48e6
    cycles_per_whole_operation: Cycles = 13.0
    cycles_per_real_operation: Cycles = 60.0
    ram: Bytes = 65_536


class CustomMote(Described, _Bare, kind="custom"):
    """Any other board. Unless you write them, its cycles are those of a Cortex-M4 with floating point."""

    sleep: Watts = Field()
    active: Watts = Field()
    clock: Hertz = Field()
    ram: Bytes = Field()
