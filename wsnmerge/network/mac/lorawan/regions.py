"""What a region allows: channels, data rates with their payloads, and an hourly credit of time on air."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from wsnmerge.network.environment import Environment, to_ticks
from wsnmerge.network.phy.radios import LoRa

NARROW, WIDE = 125e3, 500e3
HOUR = 3600.0
_USUAL = {7: 242, 8: 242, 9: 115, 10: 51, 11: 51, 12: 51}
_ASIA = _USUAL | {10: 115}


@dataclass(frozen=True)
class ChannelPlan:
    bands: tuple[int, ...]
    """For each uplink channel, the band whose duty cycle it shares."""
    channels: int
    """Those that are in use."""
    gateway_powers: tuple[float, float]
    """In the first and in the second window."""
    most_power: float = 30
    duty_cycles: tuple[float, ...] = (1,)
    """For each band. The last is that of the second window."""
    payloads: Mapping[int, int] = field(default_factory=_USUAL.copy)
    """The most that an uplink carries at each spreading factor, before the dwell time cuts it."""
    dwell: float = math.inf
    """The longest uplink on a channel under 500 kHz."""
    may_lift_dwell: bool = False
    wide_rate: tuple[int, float] | None = None
    """The one spreading factor and bandwidth that it has beside those at 125 kHz."""
    reply_payloads: Mapping[int, int] = field(default_factory=_USUAL.copy)
    reply_channels: int = 64
    """The first window is on the uplink's channel, modulo this."""
    reply_bandwidth: float | None = None
    """None if the first window has the uplink's."""
    rx2_factor: int = 12
    rx2_channel: int = 0
    rx1_delay: float = 1
    margin: float = 10
    """The dB that ADR keeps in hand."""


# LoRaMac-node's tables, with ChirpStack's choices.
_EU868 = ChannelPlan(
    bands=(0, 0, 0, 1, 1, 1, 1, 1),
    duty_cycles=(0.01, 0.01, 0.1),
    channels=3,
    wide_rate=(7, 250e3),
    gateway_powers=(16, 29),
    most_power=16,
    rx2_channel=8,
)
_US915 = ChannelPlan(
    bands=(0,) * 64,
    channels=8,
    payloads=dict.fromkeys(range(7, 11), 242),
    dwell=0.4,
    wide_rate=(8, WIDE),
    reply_payloads={7: 242, 8: 242, 9: 242, 10: 242, 11: 129, 12: 53},
    reply_channels=8,
    reply_bandwidth=WIDE,
    gateway_powers=(21, 21),
)
_AU915 = replace(_US915, payloads=_USUAL, gateway_powers=(30, 30), may_lift_dwell=True)
_AS923 = ChannelPlan(
    bands=(0,) * 16,
    duty_cycles=(0.01,),
    channels=2,
    payloads=_ASIA,
    dwell=0.4,
    may_lift_dwell=True,
    wide_rate=(7, 250e3),
    reply_payloads=_ASIA,
    gateway_powers=(16, 16),
    most_power=16,
    rx2_factor=10,
)
_IN865 = ChannelPlan(bands=(0,) * 16, channels=3, gateway_powers=(30, 30), rx2_factor=10, rx2_channel=16)
REGIONS = {"EU868": _EU868, "US915": _US915, "AU915": _AU915, "AS923": _AS923, "IN865": _IN865}
_THINGS_STACK = REGIONS | {"EU868": replace(_EU868, channels=8, rx2_factor=9)}
SERVERS = {
    "chirpstack": REGIONS,
    "things-stack": {name: replace(plan, margin=15, rx1_delay=5) for name, plan in _THINGS_STACK.items()},
}


class Rate:
    """A spreading factor and a bandwidth, for uplinks or for downlinks."""

    def __init__(
        self, radio: LoRa, factor: int, bandwidth: float, payloads: Mapping[int, int], down: bool
    ) -> None:
        radio = radio.model_copy(update={"spreading_factor": factor, "bandwidth": bandwidth})
        self.factor, self.payload = factor, payloads[factor]
        self.airtime = cache(lambda size: radio.airtime(size - radio.ack_saving * down))
        self.floor = radio.weakest_signal() - radio.sink_gain() * (not down)
        """The weakest signal that its receiver takes."""
        self.symbol: float = 2**factor / bandwidth
        self.grace = (radio.preamble - 5) * self.symbol
        """The start of a frame that a receiver can do without, since five symbols of preamble suffice."""

    def window(self, error: float) -> float:
        """How long a node listens for a frame that does not come, if its clock may be off by `error`."""
        return max(math.ceil(4 + 2 * error / self.symbol), 6) * self.symbol


def window_rates(region: ChannelPlan, radio: LoRa, factor: int) -> tuple[Rate, Rate]:
    """The rates of the two receive windows after an uplink at this spreading factor."""
    if region.reply_bandwidth == radio.bandwidth:
        factor = max(factor - 1, 7)
    return (
        Rate(radio, factor, region.reply_bandwidth or radio.bandwidth, region.reply_payloads, down=True),
        Rate(radio, region.rx2_factor, region.reply_bandwidth or NARROW, region.reply_payloads, down=True),
    )


class Credit:
    """What each of some radios may still send in one band. A radio's hour begins with its first frame."""

    def __init__(self, duty_cycle: float, span: float, radios: int, env: Environment) -> None:
        self.duty_cycle, self.span, self.env = duty_cycle, span, env
        self.allowance = duty_cycle * span if duty_cycle < 1 else math.inf
        self._left = [0.0] * radios
        self._renewed_at = [0] * radios

    def ready_at(self, radio: int, airtime: float) -> int:
        """The tick from which a frame may be sent."""
        return self._renewed_at[radio] if self._left[radio] < airtime else 0

    def spend(self, radio: int, airtime: float) -> None:
        """A frame goes on air. One that is longer than the whole allowance lengthens the hour."""
        if self._left[radio] < airtime or self.env.ticks >= self._renewed_at[radio]:
            self._left[radio] = self.allowance
            self._renewed_at[radio] = self.env.ticks + to_ticks(max(self.span, airtime / self.duty_cycle))
        self._left[radio] -= airtime
