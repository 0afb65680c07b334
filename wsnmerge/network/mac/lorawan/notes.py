"""What a LoRaWAN run has used of the air, and what its user should be told."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.kinds import changed
from wsnmerge.network.mac.base import Context
from wsnmerge.network.mac.lorawan.air import GatewayAir
from wsnmerge.network.mac.lorawan.regions import NARROW
from wsnmerge.network.mac.lorawan.server import NetworkServer
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.messages import DOWNLINK
from wsnmerge.network.phy.lora import LoRa
from wsnmerge.notes import Note, no_effect
from wsnmerge.tables.names import some
from wsnmerge.units import DAY, counted, duration, number

FAIR_AIRTIME, FAIR_DOWNLINKS = 30, 10
"""What The Things Network allows a node in a day."""
NOTABLE = 0.01
BARELY = 3
"""The dB to spare below which a link is weak."""

REMEDIES = {
    "collision": ("lost a frame to a collision or a busy gateway", "Send less, or add channels or gateways."),
    "channel": (
        "lost a frame on a weak link, or were given up for want of an acknowledgement",
        "Add gateways.",
    ),
    "queue": ("met a full queue", "Send less, or raise the period."),
}
DOWNLINKS_WAIT = Note(
    "downlinks-wait",
    "Under `lorawan` a downlink waits for its node's next uplink, so it comes a round late, and a node with "
    "nothing to send hears nothing. A newer downlink replaces one that still waits.",
)


class Usage:
    def __init__(self, context: Context, air: GatewayAir, server: NetworkServer) -> None:
        self.ledger, self.traffic, self.server = context.ledger, context.traffic, server
        self.counts = self.traffic.counters.take(
            airtime=[0.0] * self.ledger.count, uplinks=0, waits=0, missed=air.missed
        )
        self.longest_wait = 0.0

    def add_uplink(self, node: int, airtime: float) -> None:
        self.counts.airtime[node] += airtime
        self.counts.uplinks += 1

    def wait_for_credit(self, seconds: float) -> None:
        self.counts.waits += 1
        self.longest_wait = max(self.longest_wait, seconds)

    def daily(self) -> dict[str, Floats]:
        """For each day on which a node ran; NaN for one that never did."""
        days = np.where(self.ledger.uptime > 0, self.ledger.uptime, np.nan) / DAY
        return {
            "airtime_s_per_day": self.counts.airtime / days,
            "downlinks_per_day": self.server.counts.downlinks / days,
        }

    def notes(self) -> list[str]:
        waiting = [DOWNLINKS_WAIT] if self.traffic.tallies[DOWNLINK].messages else []
        return [*self._fair_use(), *self._limits(), *waiting]

    def _fair_use(self) -> Iterator[str]:
        limits = (FAIR_AIRTIME, "s of uplink"), (FAIR_DOWNLINKS, "downlinks")
        for used, (limit, unit) in zip(self.daily().values(), limits, strict=True):
            if over := int((used > limit).sum()):
                yield Note(
                    "fair-use",
                    f"{over:,} of {len(used):,} nodes pass The Things Network's fair use of {limit} {unit} a "
                    f"day, with up to {number(float(np.nanmax(used)))}. A private network has no such limit.",
                )

    def _limits(self) -> Iterator[str]:
        if self.counts.waits:
            yield Note(
                "duty-cycle",
                f"Nodes had used up their duty cycle {counted(self.counts.waits, 'time')}, and waited up to "
                f"{duration(round(self.longest_wait))} to send again. An alarm waits for it too.",
            )
        shares = {
            "were missed because a gateway was sending": self.counts.missed["sending"],
            "were missed because a gateway had no demodulator free": self.counts.missed["full"],
            "went without their reply, since the gateways were sending or had used up their duty cycle": (
                self.server.counts.unanswered
            ),
        }
        for fate, count in shares.items():
            if count > NOTABLE * self.counts.uplinks:
                yield Note("busy-gateway", f"{count / self.counts.uplinks:.0%} of the uplinks {fate}.")


def deaf_nodes(names: Any, margins: Floats) -> Iterator[str]:
    """Of nodes that a gateway hears, with their margins in the first window."""
    fates = {
        "never hears its gateway, and so gets no acknowledgement or downlink": margins < 0,
        "barely hears its gateway, and with a little more loss never hears it": (margins >= 0)
        & (margins < BARELY),
    }
    for fate, weak in fates.items():
        if listed := [
            f"{name} ({margin:+.1f} dB)" for name, margin in zip(names[weak], margins[weak], strict=True)
        ]:
            fact = f"A weak link downward: each of these nodes is heard, but {fate}: {some(listed, 10)}."
            yield Note("deaf-nodes", fact, "Move a gateway nearer, or add one.")


def slow_fallback(is_slow: Bools) -> Iterator[str]:
    if is_slow.any():
        yield Note(
            "slow-fallback",
            f"ADR leaves {is_slow.sum():,} of {len(is_slow):,} nodes in reach of a single gateway. If that "
            "fails, they find another only by backing off, which loses their next 32 uplinks or more.",
        )


def unused_settings(mac: ClassA, radio: LoRa, has_signals: bool) -> Iterator[str]:
    """Settings that change nothing, or that the region does not allow."""
    if mac.wait:
        yield no_effect("network.mac.wait", "under `lorawan` no node waits for another")
    if not has_signals:
        effects = (
            "ADR has no effect, and no frame captures another" if mac.adr else "no frame captures another"
        )
        if mac.adr or mac.capture or changed(mac, ("gateway_power", "rx2_power")):
            fact = f"This channel has no signal strengths, so {effects}."
            yield Note("no-signals", fact, "The `log-normal` one has them.")
    elif mac.adr and mac.settled and changed(radio, ["spreading_factor"]):
        yield Note(
            "adr-chooses",
            advice="ADR chooses each node's spreading factor in place of network.radio.spreading_factor. "
            "Write network.mac.adr: false to keep it, or network.mac.settled: false to start from it.",
        )
    for name in () if mac.adr else changed(mac, ("margin", "settled")):
        yield no_effect(f"network.mac.{name}", "ADR is off")
    if mac.confirmed and mac.retries is None and mac.nb_trans is None:
        fact = "A confirmed uplink is sent once, as by LoRaMac-node, unless ADR asks for repeats."
        yield Note("no-retries", fact, "If your firmware tries again, write network.mac.retries.")
    is_wide_rate = (radio.spreading_factor, radio.bandwidth) == mac.plan.wide_rate and not mac.adr
    if radio.bandwidth != NARROW and not is_wide_rate:
        rates = "those at 125 kHz"
        if wide := mac.plan.wide_rate:
            rates += f", and spreading factor {wide[0]} at {wide[1] / 1000:g} kHz"
        yield Note("region", f"These are not data rates of {mac.region}, which has only {rates}.")
    if radio.power > (most := mac.plan.most_power):
        yield Note("region", f"{mac.region} allows {most:g} dBm, and the radio sends {radio.power:g} dBm.")
