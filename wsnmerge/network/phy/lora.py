"""LoRa radios: Semtech's SX1276 and SX1262."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from wsnmerge.arrays import Floats
from wsnmerge.kinds import OrNone
from wsnmerge.network.phy.radios import Chip, DutyCycle, in_watts
from wsnmerge.units import Bytes, DecibelMilliwatts, Decibels, Seconds, Unit, Watts

Gain = Annotated[Decibels | None, OrNone]


class LoRa(Chip, kind="lora"):
    """An SX1276 at 3.3 V, with LoRaWAN's frame overhead and the limits of the European 868 MHz band."""

    provenance = (
        "Quotations of Semtech's SX1276 data sheet, and LoRaSim's currents from 14 to 16 dBm. Sensitivities "
        "from The Things Network, the gateway's from ns-3; frames and waking from LoRaMac-node."
    )
    # The chip changes to its stronger amplifier at 15 dBm, so the draw jumps there.
    levels = in_watts(3.3e-3, {7: 20, 13: 29, 14: 44, 15: 82, 16: 85, 17: 87, 20: 120})
    gains: ClassVar[dict[int, float]] = {7: 0.0, 8: 3.0, 9: 6.0, 10: 9.0, 11: 11.5, 12: 14.0}
    """By how many dB a node hears better than at spreading factor 7. A gateway gains 2.5 dB at each step."""
    longest_turnaround = 1e-3
    ack_saving = 2  # A downlink has no CRC.

    spreading_factor: Annotated[int, Field(ge=7, le=12)] = 7
    """Each step up nearly doubles the time on air, and gains 2.5 to 3 dB."""
    bandwidth: Annotated[float, Unit("Hz", "125 kHz"), Field(gt=0)] = 125e3
    """The width of the channel."""
    coding_rate: Literal["4/5", "4/6", "4/7", "4/8"] = "4/5"
    """The share of bits that are not error correction."""
    preamble: Annotated[int, Field(ge=6)] = 8
    """The symbols of the preamble."""
    power: DecibelMilliwatts = 13.0
    sensitivity: DecibelMilliwatts = -123.0
    """The weakest signal received at spreading factor 7 and 125 kHz; other settings shift it."""
    gateway_gain: Gain = 7.0
    """How much better the sink hears at spreading factor 7; `none` if it has a node's radio."""
    listen: Watts = 37.95e-3
    sleep: Watts = 0.66e-6
    wake_up: Seconds = 1e-3
    duty_cycle: DutyCycle = 0.01
    payload: Annotated[Annotated[Bytes, Field(ge=1, le=242)] | None, OrNone] = None
    """The most that a frame carries; `none` is 242 B up to spreading factor 8, 115 B at 9, then 51 B."""

    def airtime(self, size: int) -> float:
        factor = self.spreading_factor
        symbol: float = 2**factor / self.bandwidth
        low_rate = symbol > 16e-3
        # Semtech's formula, with an explicit header and a CRC.
        blocks = math.ceil((8 * size - 4 * factor + 44) / (4 * (factor - 2 * low_rate)))
        return (self.preamble + 4.25 + 8 + max(blocks, 0) * int(self.coding_rate[-1])) * symbol

    def frame(self) -> tuple[int, int, int]:
        return self.payload or {7: 242, 8: 242, 9: 115}.get(self.spreading_factor, 51), 13, 12

    def largest_frame(self) -> float:
        return sum(self.frame()[:2])

    def sink_gain(self) -> float:
        if self.gateway_gain is None:
            return 0.0
        return self.gateway_gain + 2.5 * (self.spreading_factor - 7) - self.gains[self.spreading_factor]

    def weakest_signal(self) -> float:
        """A node's sensitivity at this spreading factor and bandwidth."""
        return self.sensitivity - self.gains[self.spreading_factor] + 10 * math.log10(self.bandwidth / 125e3)

    def success(self, signal: Floats, size: int) -> Floats:
        return (signal >= self.weakest_signal()).astype(float)


class SX1262(LoRa, kind="sx1262"):
    """Semtech's SX1262 at 3.3 V, or the radio in an STM32WL. Frames and limits are those of `lora`."""

    provenance = (
        "Quotations of Semtech's SX1262 data sheet, with the amplifier set up for 22 dBm; below 14 dBm, a "
        "LoRa-E5 module as measured by a driver's author. Waking from LoRaMac-node, the gateway from ns-3."
    )
    levels = in_watts(3.3e-3, {2: 41.5, 6: 53.5, 10: 68.3, 14: 90, 22: 118})
    gains: ClassVar[dict[int, float]] = {7: 0.0, 8: 2.6, 9: 5.2, 10: 7.8, 11: 10.4, 12: 13.0}

    power: DecibelMilliwatts = 14.0
    sensitivity: DecibelMilliwatts = -124.0
    gateway_gain: Gain = 6.0
    listen: Watts = 15.18e-3
    sleep: Watts = 1.98e-6
    wake_up: Seconds = 3e-3
