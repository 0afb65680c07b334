"""What a reading costs, by sensor."""

from wsnmerge.network.parts import Described, Part
from wsnmerge.units import Joules, Watts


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
