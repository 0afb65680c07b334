"""The settings of `mac: lorawan`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from wsnmerge.arrays import Floats
from wsnmerge.kinds import OrNone, changed
from wsnmerge.network.mac.base import Mac
from wsnmerge.network.mac.lorawan.regions import NARROW, SERVERS, WIDE, ChannelPlan, Rate, window_rates
from wsnmerge.network.phy.links import Links
from wsnmerge.network.phy.radios import LoRa, Radio
from wsnmerge.notes import Note, no_effect
from wsnmerge.units import DecibelMilliwatts, Decibels, Seconds

WIDE_CHANNELS = 8


class ClassA(Mac):
    star: ClassVar[bool] = True

    region: Literal["EU868", "US915", "AU915", "AS923", "IN865"] = "EU868"
    """Decides the channels, the data rates, the duty cycle and the dwell time."""
    server: Literal["chirpstack", "things-stack"] = "chirpstack"
    """Whose rule for ADR is followed, and whose defaults for `margin`, the windows and the channels."""
    channels: Annotated[PositiveInt | None, OrNone] = None
    """The channels among which each uplink chooses at random; `none` is the region's usual number."""
    dwell_time: bool = True
    """Whether uplinks keep to 400 ms in AS923 and AU915. A server may lift that where the law allows."""
    capture: bool = True
    """Whether a frame survives weaker ones. Without it, all that overlap on one channel and spreading factor
    are lost, and other spreading factors do no harm."""
    adr: bool = True
    """Adaptive data rate: the server chooses each node's spreading factor, and lowers its power."""
    margin: Annotated[Decibels | None, OrNone] = None
    """What ADR keeps in hand above a gateway's sensitivity; `none` is 10 dB, or The Things Stack's 15."""
    settled: bool = True
    """Whether ADR has done its work before the run. If not, nodes start with the radio's settings."""
    confirmed: bool | Literal["alarms"] = False
    """Whether uplinks are acknowledged: all, none, or those of `alarms` alone."""
    nb_trans: Annotated[Annotated[int, Field(ge=1, le=15)] | None, OrNone] = None
    """How often each uplink is sent, unless a downlink comes sooner; `none` is once, or up to three times
    when ADR sees losses."""
    retries: Annotated[Annotated[int, Field(ge=0, le=255)] | None, OrNone] = None
    """How often a node repeats a confirmed uplink, and the server a frame of a downlink. With `none`, the
    node goes by `nb_trans`, and the server repeats 7 times."""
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
    """The power of a downlink; `none` is the region's, which in EU868 is 16 dBm, and 29 in the second
    window."""
    rx2_power: Annotated[DecibelMilliwatts | None, OrNone] = None
    """The power in the second window alone; `none` leaves it to `gateway_power`."""
    rx2_spreading_factor: Annotated[Annotated[int, Field(ge=7, le=12)] | None, OrNone] = None
    """The rate of the second window; `none` is the region's, or under The Things Stack 9 in EU868."""
    rx1_delay: Annotated[Annotated[Seconds, Field(ge=1, le=15)] | None, OrNone] = None
    """From an uplink's end to the first window; `none` is 1 s, or The Things Stack's 5 s."""
    rx_error: Annotated[Seconds, Field(le=0.25)] = 0.01
    """How far off a node allows its clock to be. A window opens that much sooner, and closes later."""

    @model_validator(mode="after")
    def _the_region_has_the_channels(self) -> Self:
        if self.plan.channels > (most := len(self.plan.bands)):
            raise ValueError(f"{self.region} has at most {most} channels here, not {self.channels}.")
        if not (self.dwell_time or self.plan.may_lift_dwell):
            raise ValueError(
                f"{self.region} has no dwell time that a server may lift. Leave out `dwell_time`."
            )
        return self

    @property
    def plan(self) -> ChannelPlan:
        """The region as this server runs it, with what the scenario changes."""
        region = SERVERS[self.server][self.region]
        first, second = region.gateway_powers if self.gateway_power is None else [self.gateway_power] * 2
        return replace(
            region,
            channels=self.channels or region.channels,
            margin=region.margin if self.margin is None else self.margin,
            rx1_delay=self.rx1_delay or region.rx1_delay,
            gateway_powers=(first, second if self.rx2_power is None else self.rx2_power),
            rx2_factor=self.rx2_spreading_factor or region.rx2_factor,
            dwell=region.dwell if self.dwell_time else math.inf,
        )

    def rates(self, radio: Radio) -> dict[int, Rate]:
        """By spreading factor, the fastest first. One at which no byte fits the dwell time is left out."""
        assert isinstance(radio, LoRa)
        plan, overhead = self.plan, super().frame(radio)[1]
        rates = [Rate(radio, factor, radio.bandwidth, plan.payloads, down=False) for factor in plan.payloads]
        for rate in rates if radio.bandwidth < WIDE else ():
            while rate.payload and rate.airtime(rate.payload + overhead) > plan.dwell:
                rate.payload -= 1
        return {rate.factor: rate for rate in rates if rate.payload}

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
        if radio.bandwidth >= WIDE and self.plan.channels > WIDE_CHANNELS:
            raise ValueError(f"There are {WIDE_CHANNELS} channels of 500 kHz, not {self.channels}.")

    def frame(self, radio: Radio) -> tuple[int, int]:
        assert isinstance(radio, LoRa)
        payload, overhead = super().frame(radio)
        return min(payload, self.rates(radio)[radio.spreading_factor].payload), overhead

    def farthest_reaching(self, radio: Radio) -> Radio:
        return radio.model_copy(update={"spreading_factor": max(self.rates(radio))}) if self.adr else radio

    def margins(self, links: Links, radio: Radio) -> tuple[Floats, Floats]:
        """For each node and gateway, the dB to spare at the slowest rate: up, and in the first window."""
        slowest = self.farthest_reaching(radio)
        assert isinstance(slowest, LoRa)
        window = window_rates(self.plan, slowest, slowest.spreading_factor)[0]
        # What a reply gains on a frame between nodes.
        lead = self.plan.gateway_powers[0] - radio.power + slowest.weakest_signal() - window.floor
        return links.to_sinks(links.margin), links.from_sinks(links.margin) + lead

    def unused(self, radio: Radio, has_signals: bool) -> Iterator[str]:
        """Settings that change nothing, or that the region does not allow."""
        assert isinstance(radio, LoRa)
        if self.wait:
            yield no_effect("network.mac.wait", "under `lorawan` no node waits for another")
        if not has_signals:
            if self.adr or self.capture or changed(self, ("gateway_power", "rx2_power")):
                no_adr = "ADR has no effect, and " if self.adr else ""
                fact = f"This channel has no signal strengths, so {no_adr}no frame captures another."
                yield Note("no-signals", fact, "The `log-normal` one has them.")
        elif self.adr and self.settled and changed(radio, ["spreading_factor"]):
            yield Note(
                "adr-chooses",
                advice="ADR chooses each node's spreading factor in place of network.radio.spreading_factor. "
                "Write network.mac.adr: false to keep it, or network.mac.settled: false to start from it.",
            )
        for name in () if self.adr else changed(self, ("margin", "settled")):
            yield no_effect(f"network.mac.{name}", "ADR is off")
        if self.confirmed and self.retries is None and self.nb_trans is None:
            fact = "A confirmed uplink is sent once, as by LoRaMac-node, unless ADR asks for repeats."
            yield Note("no-retries", fact, "If your firmware tries again, write network.mac.retries.")
        is_wide_rate = (radio.spreading_factor, radio.bandwidth) == self.plan.wide_rate and not self.adr
        if radio.bandwidth != NARROW and not is_wide_rate:
            rates = "those at 125 kHz"
            if wide := self.plan.wide_rate:
                rates += f", and spreading factor {wide[0]} at {wide[1] / 1000:g} kHz"
            yield Note("region", f"These are not data rates of {self.region}, which has only {rates}.")
        if radio.power > (most := self.plan.most_power):
            yield Note(
                "region", f"{self.region} allows {most:g} dBm, and the radio sends {radio.power:g} dBm."
            )
