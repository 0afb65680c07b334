"""What a frame costs in time and energy, and how weak a signal may be."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import numpy as np
from pydantic import Field, model_validator

from wsnmerge.arrays import Floats
from wsnmerge.kinds import OrNone
from wsnmerge.network.parts import Described, Part
from wsnmerge.units import Bytes, DecibelMilliwatts, Decibels, Seconds, Unit, Watts

Distance = TypeVar("Distance", float, Floats)
Bitrate = Annotated[float, Unit("bit/s", "250 kbit/s"), Field(gt=0)]
JoulesPerBit = Annotated[float, Unit("J/bit", "50 nJ/bit")]
DutyCycle = Annotated[float, Field(gt=0, le=1)]
Gain = Annotated[Decibels | None, OrNone]

PHY_HEADER = 6
# IEEE 802.15.4 defines sensitivity as the power at which 1% of 20-byte frames are lost. The error curve
# reaches that at this signal-to-noise ratio, in dB.
SNR_AT_SENSITIVITY = 0.4


def frame_success(snr: Floats, size: int) -> Floats:
    """The chance that `size` bytes survive IEEE 802.15.4's O-QPSK at a signal-to-noise ratio in dB."""
    ratio = 10 ** (np.minimum(snr, 30) / 10)
    terms = ((-1) ** k * math.comb(16, k) * np.exp(20 * ratio * (1 / k - 1)) for k in range(2, 17))
    return np.asarray((1 - sum(terms) / 30) ** (8 * size))


class Radio(Part, family="radio"):
    """What a frame costs. Sizes are bytes on air; the defaults are those of IEEE 802.15.4."""

    longest_turnaround: ClassVar[float] = math.inf
    """Bounds the seconds between receiving and sending, which otherwise grow with the time of a byte."""
    ack_saving: ClassVar[int] = 0
    """The bytes that `airtime` adds to a frame, and that an acknowledgement goes without."""

    power: DecibelMilliwatts = 0.0
    """The power radiated, which the `log-normal` channel weakens."""
    sensitivity: DecibelMilliwatts = -95.0
    """The weakest signal that is still received reliably."""
    listen: Watts = 0.0
    """The draw while listening or receiving."""
    sleep: Watts = 0.0
    """The draw while asleep."""
    wake_up: Seconds = 0.0
    """The time to switch on, which is paid as listening."""
    duty_cycle: DutyCycle = 1.0
    """The largest share of time on air."""
    duty_window: Seconds = 0.0
    """The time over which `duty_cycle` is averaged, so that frames may go in a burst. At 0 s each frame is
    followed by the silence that keeps to it."""

    @abstractmethod
    def airtime(self, size: int) -> float:
        """The seconds that a frame of `size` bytes, with its overhead, takes on air."""

    @abstractmethod
    def send_energy(self, size: int, distance: Distance) -> Distance | float:
        """The joules to send a frame over `distance` metres, which may be an array."""

    def receive_energy(self, size: int) -> float:
        return self.listen * self.airtime(size)

    def fusion_energy(self, bits: int) -> float:
        return 0.0

    def frame(self) -> tuple[int, int, int]:
        """The payload and the overhead of a full frame, and the size of an acknowledgement."""
        return 116, 17, 11

    @property
    def is_802154(self) -> bool:
        """Whether its frames are those of IEEE 802.15.4."""
        return type(self).frame is Radio.frame

    def largest_frame(self) -> float:
        return math.inf

    def peak_draw(self) -> float:
        """The most watts that the radio takes. An amplifier that grows with distance is left out."""
        size = sum(self.frame()[:2])
        return max(self.listen, self.send_energy(size, 0.0) / (self.airtime(size) or math.inf))

    def sink_gain(self) -> float:
        """By how many dB the sink hears better than a node."""
        return 0.0

    def success(self, signal: Floats, size: int) -> Floats:
        """The chance that a frame which arrives with `signal` dBm is received."""
        return frame_success(signal - self.sensitivity + SNR_AT_SENSITIVITY, max(size - PHY_HEADER, 1))


class FirstOrder(Radio, kind="first-order"):
    """The textbook model: a cost for each bit, and an amplifier that is turned up with distance."""

    provenance = "A textbook model and no real chip, with the constants of the MIT µAMPS code."

    electronics: JoulesPerBit = 50e-9
    """The cost of sending or receiving a bit, without the amplifier."""
    free_space: Annotated[float, Unit("J/bit/m^2", "10 pJ/bit/m^2")] = 10e-12
    """The amplifier's cost over short distances."""
    multipath: Annotated[Annotated[float, Unit("J/bit/m^4", "0.0013 pJ/bit/m^4")] | None, OrNone] = 1.3e-15
    """The amplifier's cost from the distance at which this is the larger one; `none` for never."""
    fusion: JoulesPerBit = 5e-9
    """The cost of each bit that `packets` fuses."""
    bitrate: Bitrate = 250e3
    """The speed on air."""
    listen: Watts = 12.5e-3
    """The draw while listening in vain. The default is that of receiving."""

    def airtime(self, size: int) -> float:
        return 8 * size / self.bitrate

    def send_energy(self, size: int, distance: Distance) -> Distance:
        near, far = self.free_space * distance**2, (self.multipath or 0.0) * distance**4
        # The larger of the two, for one distance or an array of them.
        amplifier: Distance = near + (far > near) * (far - near)
        return 8 * size * (self.electronics + amplifier)

    def receive_energy(self, size: int) -> float:
        return 8 * size * self.electronics

    def fusion_energy(self, bits: int) -> float:
        return bits * self.fusion


def in_watts(unit: float, draws: Mapping[float, float]) -> Mapping[float, float]:
    """A chip's `levels`, from draws in a unit of so many watts."""
    return {power: unit * draw for power, draw in draws.items()}


class Chip(Radio):
    """A radio with a fixed draw in each state."""

    levels: ClassVar[Mapping[float, float]]
    """The draw in watts at each radiated power in dBm, in rising order."""

    send: Annotated[Watts | None, OrNone] = None
    """The draw while sending; `none` takes the chip's own at `power`."""

    def model_post_init(self, context: Any) -> None:
        if self.send is None and not min(self.levels) <= self.power <= max(self.levels):
            known = f"from {min(self.levels):g} to {max(self.levels):g} dBm"
            raise ValueError(
                f"The draw of the {self.kind} is known {known}, not at {self.power:g} dBm. "
                "Write it as `send`, for example 70 mW."
            )

    def draw(self) -> float:
        """The watts while sending."""
        if self.send is not None:
            return self.send
        return float(np.interp(self.power, list(self.levels), list(self.levels.values())))

    def send_energy(self, size: int, distance: Distance) -> float:
        return self.draw() * self.airtime(size)


class _Ieee802154(Chip):
    bitrate: Bitrate = 250e3
    """The speed on air."""

    def airtime(self, size: int) -> float:
        return 8 * size / self.bitrate

    def largest_frame(self) -> float:
        return 127 + PHY_HEADER


CC2420_MODES = {
    "regulator-off": {"sleep": "0 W", "wake_up": "1.66 ms"},
    "power-down": {"sleep": "60 µW", "wake_up": "1.05 ms"},
    "idle": {"sleep": "1.278 mW", "wake_up": "0.19 ms"},
}


class CC2420(_Ieee802154, kind="cc2420"):
    """The IEEE 802.15.4 radio of the TelosB and the MicaZ."""

    provenance = (
        "Castalia's figures at 3.3 V; waking from TinyOS; sleep as quoted from TI's CC2420 data sheet."
    )
    levels = in_watts(
        1e-3, {-25: 29.04, -15: 32.67, -10: 36.3, -7: 42.24, -5: 46.2, -3: 50.69, -1: 55.18, 0: 57.42}
    )

    sleep_mode: Literal["regulator-off", "power-down", "idle"] = "regulator-off"
    """How deeply it sleeps: as under TinyOS, TinyOS's cc2420x driver, or Contiki-NG. This chooses `sleep`
    and `wake_up`, unless you write them."""
    listen: Watts = 62e-3
    sleep: Watts = 0.0
    """The draw while asleep: 60 µW under `power-down`, and 1.278 mW under `idle`."""
    wake_up: Seconds = 1.66e-3
    """The time to switch on, which is paid as listening: 1.05 ms from `power-down`, 0.19 ms from `idle`."""

    @model_validator(mode="before")
    @classmethod
    def _figures_of_the_mode(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return CC2420_MODES.get(str(value.get("sleep_mode")), {}) | value


class CC2538(_Ieee802154, kind="cc2538"):
    """The IEEE 802.15.4 radio of the OpenMote and the Zolertia RE-Mote, at 3 V."""

    provenance = "Quotations of TI's feature list. Waking from Contiki-NG. The draw at 7 dBm is assumed."
    levels = in_watts(1e-3, {0: 72, 7: 102})

    sensitivity: DecibelMilliwatts = -97.0
    listen: Watts = 60e-3
    sleep: Watts = 3.9e-6
    wake_up: Seconds = 0.34e-3


class Nrf52840(_Ieee802154, kind="nrf52840"):
    """The radio of Nordic's nRF52840, at 3 V with its DC/DC converter. The mote holds the chip's sleep."""

    provenance = (
        "Quotations of the product specification, for the whole chip and, in sending, for Bluetooth. "
        "Sensitivity from OpenThread's driver; waking from Contiki-NG, with the crystal running."
    )
    levels = in_watts(1e-3, {0: 19.2, 8: 49.2})

    sensitivity: DecibelMilliwatts = -100.0
    listen: Watts = 18.78e-3
    wake_up: Seconds = 0.25e-3


class CC2652(_Ieee802154, kind="cc2652"):
    """The radio of TI's CC2652R, at 3 V with its DC/DC converter. The mote holds the chip's sleep."""

    provenance = (
        "Quotations of TI's CC2652R data sheet, in sending for Bluetooth. Sensitivity from a driver's "
        "source. Waking is assumed."
    )
    levels = in_watts(1e-3, {0: 21, 5: 27.6})

    sensitivity: DecibelMilliwatts = -100.0
    listen: Watts = 20.7e-3
    wake_up: Seconds = 0.5e-3


class CustomRadio(Described, _Ieee802154, kind="custom"):
    """Any other radio with the frames of IEEE 802.15.4. For another LoRa chip, change those of `sx1262`."""

    listen: Watts = Field()
    send: Watts = Field()
    """The draw while sending at `power`."""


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
