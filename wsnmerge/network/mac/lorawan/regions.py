"""What a region allows: channels, duty cycles, and the data rates with their payloads."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from wsnmerge.network.phy.lora import LoRa

NARROW, WIDE = 125e3, 500e3
TIMING_ERROR = 20e-3
"""What a receive window allows for the drift of a node's clock."""


@dataclass(frozen=True)
class Region:
    bands: tuple[int, ...]
    """For each uplink channel, the band whose duty cycle it shares."""
    duty_cycles: tuple[float, ...]
    """For each band. The last is that of the second window."""
    usual_channels: int
    payloads: Mapping[int, int]
    """The most that an uplink carries at each spreading factor, before the dwell time cuts it."""
    dwell: float
    """The longest frame on a channel under 500 kHz."""
    reply_payloads: Mapping[int, int]
    reply_bandwidth: float | None
    """None if the first window is on the uplink's own channel."""
    wide_rate: tuple[int, float]
    """The one spreading factor and bandwidth that it has beside those at 125 kHz."""
    most_power: float
    gateway_power: float

    def reply_channel(self, uplink: int, second: bool) -> int:
        if self.reply_bandwidth:
            return 0 if second else uplink % 8
        return len(self.bands) if second else uplink


_EUROPE = {7: 242, 8: 242, 9: 115, 10: 51, 11: 51, 12: 51}

REGIONS = {
    "EU868": Region(
        bands=(0, 0, 0, 1, 1, 1, 1, 1),
        duty_cycles=(0.01, 0.01, 0.1),
        usual_channels=3,
        payloads=_EUROPE,
        dwell=math.inf,
        reply_payloads=_EUROPE,
        reply_bandwidth=None,
        wide_rate=(7, 250e3),
        most_power=16,
        gateway_power=14,
    ),
    "US915": Region(
        bands=(0,) * 64,
        duty_cycles=(1,),
        usual_channels=8,
        payloads=dict.fromkeys(range(7, 11), 242),
        dwell=0.4,
        reply_payloads={7: 242, 8: 242, 9: 242, 10: 242, 11: 129, 12: 53},
        reply_bandwidth=WIDE,
        wide_rate=(8, WIDE),
        most_power=30,
        gateway_power=20,
    ),
}


class Rate:
    """A spreading factor and a bandwidth, for uplinks or for downlinks."""

    def __init__(self, radio: LoRa, factor: int, bandwidth: float, payload: int, down: bool) -> None:
        radio = radio.model_copy(update={"spreading_factor": factor, "bandwidth": bandwidth})
        self.factor, self.payload = factor, payload
        self.airtime = cache(lambda size: radio.airtime(size - radio.ack_saving * down))
        self.floor = radio.weakest_signal() - radio.sink_gain() * (not down)
        """The weakest signal that its receiver takes."""
        symbol: float = 2**factor / bandwidth
        self.grace = (radio.preamble - 5) * symbol
        """The start of a frame that a receiver can do without, since five symbols of preamble suffice."""
        self.window = max(math.ceil(4 + TIMING_ERROR / symbol), 6) * symbol
        """How long a node listens for a frame that does not come."""


def uplink_rates(region: Region, radio: LoRa, overhead: int) -> dict[int, Rate]:
    """By spreading factor, the fastest first. One at which no byte fits the dwell time is left out."""
    rates, dwell = {}, region.dwell if radio.bandwidth < WIDE else math.inf
    for factor, payload in region.payloads.items():
        rate = Rate(radio, factor, radio.bandwidth, payload, down=False)
        while rate.payload and rate.airtime(rate.payload + overhead) > dwell:
            rate.payload -= 1
        if rate.payload:
            rates[factor] = rate
    return rates


def window_rates(region: Region, radio: LoRa, factor: int) -> tuple[Rate, Rate]:
    """The rates of the two receive windows after an uplink at this spreading factor."""
    if region.reply_bandwidth == radio.bandwidth:
        factor = max(factor - 1, 7)
    first = Rate(
        radio, factor, region.reply_bandwidth or radio.bandwidth, region.reply_payloads[factor], True
    )
    return first, Rate(radio, 12, region.reply_bandwidth or NARROW, region.reply_payloads[12], True)
