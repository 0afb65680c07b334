"""The settings of `mac: lorawan`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from wsnmerge.kinds import OrNone
from wsnmerge.network.mac.base import Mac
from wsnmerge.network.mac.lorawan.regions import REGIONS, WIDE, Rate, Region, uplink_rates
from wsnmerge.network.phy.lora import LoRa
from wsnmerge.network.phy.radios import Radio
from wsnmerge.units import DecibelMilliwatts, Decibels, Seconds

WIDE_CHANNELS = 8


class ClassA(Mac):
    star: ClassVar[bool] = True

    region: Literal["EU868", "US915"] = "EU868"
    """Decides the channels, the data rates, the duty cycle and the dwell time."""
    channels: Annotated[PositiveInt | None, OrNone] = None
    """The channels among which each uplink chooses at random; `none` is 3 in EU868 and 8 in US915."""
    capture: bool = True
    """Whether a frame survives weaker ones. Without it, all that overlap on one channel and spreading factor
    are lost, and other spreading factors do no harm."""
    adr: bool = True
    """Adaptive data rate: the server chooses each node's spreading factor, and lowers its power."""
    margin: Decibels = 10.0
    """What ADR keeps in hand above a gateway's sensitivity."""
    settled: bool = True
    """Whether ADR has done its work before the run. If not, nodes start with the radio's settings."""
    confirmed: bool | Literal["alarms"] = False
    """Whether uplinks are acknowledged, and repeated if not: all, none, or those of `alarms` alone."""
    retries: Annotated[int, Field(ge=0, le=255)] = 7
    """How often a confirmed uplink, or a frame of a downlink, is sent again."""
    queue: PositiveInt = 64
    """The most messages that a node holds for sending. Further ones are lost."""
    spread: Annotated[Seconds | None, OrNone] = None
    """Nodes begin a round's messages at random within this time; `none` takes one in which about 1% of the
    frames overlap. It is cut to what the period leaves."""
    alarm_spread: Annotated[Seconds | None, OrNone] = None
    """An alarm waits at random up to this long, or nodes that read at the same moment would collide; `none`
    is 20 times its time on air."""
    demodulators: PositiveInt = 8
    """The frames that a gateway can receive at once."""
    gateway_power: Annotated[DecibelMilliwatts | None, OrNone] = None
    """The power of a downlink; `none` is 14 dBm in EU868 and 20 dBm in US915."""

    @model_validator(mode="after")
    def _the_region_has_the_channels(self) -> Self:
        if self.channel_count > (most := len(self.plan.bands)):
            raise ValueError(f"{self.region} has at most {most} channels here, not {self.channels}.")
        return self

    @property
    def plan(self) -> Region:
        return REGIONS[self.region]

    @property
    def channel_count(self) -> int:
        return self.channels or self.plan.usual_channels

    def rates(self, radio: Radio) -> dict[int, Rate]:
        assert isinstance(radio, LoRa)
        return uplink_rates(self.plan, radio, super().frame(radio)[1])

    def check(self, radio: Radio) -> None:
        super().check(radio)
        if not isinstance(radio, LoRa):
            raise ValueError(f"LoRaWAN needs a LoRa radio, and {radio.kind} is none. Write `radio: sx1262`.")
        if radio.spreading_factor not in (rates := self.rates(radio)):
            remedy = f"a spreading_factor up to {max(rates)}" if rates else "a larger bandwidth"
            raise ValueError(
                f"{self.region} has no spreading factor {radio.spreading_factor} with these settings: a "
                f"frame may last {self.plan.dwell * 1000:.0f} ms. Write for the radio {remedy}."
            )
        if radio.bandwidth >= WIDE and self.channel_count > WIDE_CHANNELS:
            raise ValueError(f"There are {WIDE_CHANNELS} channels of 500 kHz, not {self.channels}.")

    def frame(self, radio: Radio) -> tuple[int, int]:
        assert isinstance(radio, LoRa)
        payload, overhead = super().frame(radio)
        return min(payload, self.rates(radio)[radio.spreading_factor].payload), overhead

    def farthest_reaching(self, radio: Radio) -> Radio:
        return radio.model_copy(update={"spreading_factor": max(self.rates(radio))}) if self.adr else radio
