"""What the user of a LoRaWAN run should be told."""

from collections.abc import Iterator, Sequence

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.kinds import changed
from wsnmerge.network.mac.lorawan.regions import NARROW
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.phy.lora import LoRa
from wsnmerge.notes import Note, no_effect
from wsnmerge.tables.names import some
from wsnmerge.units import counted, duration, number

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


def fair_use(airtimes: Floats, downlinks: Floats) -> Iterator[str]:
    """Of what each node has used in a day."""
    for used, limit, unit in (
        (airtimes, FAIR_AIRTIME, "s of uplink"),
        (downlinks, FAIR_DOWNLINKS, "downlinks"),
    ):
        if over := int((used > limit).sum()):
            yield Note(
                "fair-use",
                f"{over:,} of {len(used):,} nodes pass The Things Network's fair use of {limit} {unit} a "
                f"day, with up to {number(float(np.nanmax(used)))}. A private network has no such limit.",
            )


def spent_credit(waits: int, longest: float) -> Iterator[str]:
    if waits:
        yield Note(
            "duty-cycle",
            f"Nodes had used up their duty cycle {counted(waits, 'time')}, and waited up to "
            f"{duration(round(longest))} to send again. An alarm waits for it too.",
        )


def busy_gateways(uplinks: int, unanswered: int, sending: int, full: int) -> Iterator[str]:
    limited = "the gateways were sending or had used up their duty cycle"
    fates = {
        "were missed because a gateway was sending": sending,
        "were missed because a gateway had no demodulator free": full,
        f"went without their reply, since {limited}": unanswered,
    }
    for fate, count in fates.items():
        if count > NOTABLE * uplinks:
            yield Note("busy-gateway", f"{count / uplinks:.0%} of the uplinks {fate}.")


def deaf_nodes(names: Sequence[str], margins: Floats) -> Iterator[str]:
    """`margins` are those in the first window, or NaN for a node that no gateway hears."""
    deaf, weak = margins < 0, (margins >= 0) & (margins < BARELY)
    for fate, nodes in (
        ("never hears its gateway, and so gets no acknowledgement or downlink", deaf),
        ("barely hears its gateway, and with a little more loss never hears it", weak),
    ):
        if listed := [f"{names[node]} ({margins[node]:+.1f} dB)" for node in np.flatnonzero(nodes).tolist()]:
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
        if mac.adr or mac.capture or changed(mac, ("gateway_power", "rx2_power")):
            no_adr = "ADR has no effect, and " if mac.adr else ""
            fact = f"This channel has no signal strengths, so {no_adr}no frame captures another."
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
