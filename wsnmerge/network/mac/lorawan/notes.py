"""What a LoRaWAN run has used of the air, and what its user should be told."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.network.mac.base import Medium
from wsnmerge.network.mac.lorawan.air import GatewayAir
from wsnmerge.network.mac.lorawan.regions import NARROW
from wsnmerge.network.mac.lorawan.server import NetworkServer
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.messages import DOWNLINK
from wsnmerge.network.phy.lora import LoRa
from wsnmerge.units import DAY, counted, duration, number

FAIR_AIRTIME, FAIR_DOWNLINKS = 30, 10
"""What The Things Network allows a node in a day."""
NOTABLE = 0.01

REMEDIES = {
    "collision": "lost a frame to a collision or a busy gateway. Send less, or add channels or gateways",
    "channel": "lost a frame on a weak link, or were given up for want of an acknowledgement. Add gateways",
    "queue": "met a full queue. Send less, or raise the period",
}
DOWNLINKS_WAIT = (
    "Under `lorawan` a downlink waits for its node's next uplink, so it comes a round late, and a node with "
    "nothing to send hears nothing. A newer downlink replaces one that still waits."
)


class Usage:
    totals: ClassVar[tuple[str, ...]] = ("airtime", "uplinks", "waits")

    def __init__(self, medium: Medium, air: GatewayAir, server: NetworkServer) -> None:
        self.ledger, self.traffic, self.air, self.server = medium.ledger, medium.traffic, air, server
        self.airtime = [0.0] * self.ledger.count
        self.uplinks = self.waits = 0
        self.longest_wait = 0.0

    def add_uplink(self, node: int, airtime: float) -> None:
        self.airtime[node] += airtime
        self.uplinks += 1

    def wait_for_credit(self, seconds: float) -> None:
        self.waits += 1
        self.longest_wait = max(self.longest_wait, seconds)

    def daily(self) -> dict[str, Floats]:
        """For each day on which a node ran; NaN for one that never did."""
        days = np.where(self.ledger.uptime > 0, self.ledger.uptime, np.nan) / DAY
        return {"airtime_s_per_day": self.airtime / days, "downlinks_per_day": self.server.downlinks / days}

    def notes(self) -> list[str]:
        return [*self._fair_use(), *self._limits(), *self._downlinks()]

    def _fair_use(self) -> Iterator[str]:
        limits = (FAIR_AIRTIME, "s of uplink"), (FAIR_DOWNLINKS, "downlinks")
        for used, (limit, unit) in zip(self.daily().values(), limits, strict=True):
            if over := int((used > limit).sum()):
                yield (
                    f"{over:,} of {len(used):,} nodes pass The Things Network's fair use of {limit} {unit} a "
                    f"day, with up to {number(float(np.nanmax(used)))}. A private network has no such limit."
                )

    def _limits(self) -> Iterator[str]:
        if self.waits:
            yield (
                f"Nodes had used up their duty cycle {counted(self.waits, 'time')}, and waited up to "
                f"{duration(round(self.longest_wait))} to send again. An alarm waits for it too."
            )
        shares = {
            "were missed because a gateway was sending": self.air.missed["sending"],
            "were missed because a gateway had no demodulator free": self.air.missed["full"],
            "went without their reply, since the gateways were sending or had used up their duty cycle": (
                self.server.unanswered
            ),
        }
        for fate, count in shares.items():
            if count > NOTABLE * self.uplinks:
                yield f"{count / self.uplinks:.0%} of the uplinks {fate}."

    def _downlinks(self) -> Iterator[str]:
        if self.traffic.tallies[DOWNLINK].messages:
            yield DOWNLINKS_WAIT


def unused_settings(mac: ClassA, radio: LoRa, has_signals: bool) -> Iterator[str]:
    """Settings that change nothing, or that the region does not allow."""
    changed = {name for name, field in type(mac).model_fields.items() if getattr(mac, name) != field.default}
    if mac.wait:
        yield "network.mac.wait has no effect under `lorawan`, where no node waits for another."
    if not has_signals:
        effects = (
            "ADR has no effect, and no frame captures another" if mac.adr else "no frame captures another"
        )
        if mac.adr or mac.capture or mac.gateway_power is not None:
            yield f"This channel has no signal strengths, so {effects}. The `log-normal` one has them."
    elif mac.adr and mac.settled and "spreading_factor" in radio.changed():
        yield (
            "ADR chooses each node's spreading factor in place of network.radio.spreading_factor. Write "
            "network.mac.adr: false to keep it, or network.mac.settled: false to start from it."
        )
    if not mac.adr:
        yield from (
            f"network.mac.{name} has no effect without ADR."
            for name in ("margin", "settled")
            if name in changed
        )
    is_wide_rate = (radio.spreading_factor, radio.bandwidth) == mac.plan.wide_rate and not mac.adr
    if radio.bandwidth != NARROW and not is_wide_rate:
        factor, bandwidth = mac.plan.wide_rate
        yield (
            f"These are not data rates of {mac.region}. Beside those at 125 kHz, it has only spreading "
            f"factor {factor} at {bandwidth / 1000:g} kHz."
        )
    if radio.power > mac.plan.most_power:
        yield f"{mac.region} allows {mac.plan.most_power:g} dBm, and the radio sends {radio.power:g} dBm."
