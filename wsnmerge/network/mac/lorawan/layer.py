"""`mac: lorawan`, as the rest of the network sees it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.field.mobility import Itinerary
from wsnmerge.network.mac.base import Context, LinkLayer
from wsnmerge.network.mac.lorawan.adr import HISTORY
from wsnmerge.network.mac.lorawan.outlook import Outlook
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.mac.lorawan.turns import BETWEEN_WINDOWS, Turns
from wsnmerge.network.messages import DOWNLINK, Message
from wsnmerge.notes import Note
from wsnmerge.tables.names import some
from wsnmerge.units import DAY, counted, duration, number

SPREAD = 200
"""ALOHA loses twice its load, so a wave that is spread over so many times its airtime loses 1%."""
ALARM_SPREAD = 20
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


class LoRaWan(ClassA, kind="lorawan"):
    """LoRaWAN class A, a star around the sinks as gateways. A node listens only just after it has sent."""

    def start(self, context: Context) -> LinkLayer:
        return _ClassALayer(self, context)


class _ClassALayer(Turns):
    free_routing = True
    remedies = REMEDIES

    def __init__(self, settings: ClassA, context: Context) -> None:
        super().__init__(settings, context)
        self._crowds: Counter[int] = Counter()
        """The nodes at each rate, in this round."""
        self._is_adapting = not settings.settled

    def send(self, node: int, to: int, message: Message) -> None:
        if node >= self.nodes:
            self.server.hold(to, message)
        elif to < self.nodes:
            raise InputError("Under `lorawan`, nodes cannot send to each other.", key="network.mac")
        elif message.urgent:
            airtime, _ = self.time_on_air(self.adr.settings[node].rate, len(message.payload))
            spread = (
                ALARM_SPREAD * airtime if self.settings.alarm_spread is None else self.settings.alarm_spread
            )
            self.env.after(self.random() * spread, self._queue, message)
        else:
            self._queue(message)

    def stagger(self, node: int, levels: int, size: int) -> float:
        airtime, frames = self.time_on_air(self.adr.settings[node].rate, size)
        if (spread := self.settings.spread) is None:
            self._crowds = self._crowds or Counter(setting.rate for setting in self.adr.settings)
            spread = SPREAD * (self._crowds[self.adr.settings[node].rate] - 1) * airtime / len(self.bands)
        credit, left = self.credits[0], self.period - self.clock.into_round()
        waits = airtime // (credit.allowance * len(self.credits)) * credit.span
        needed = airtime + waits + frames * (self.delay + BETWEEN_WINDOWS + self.empty[0][1])
        return self.random() * min(spread, max(left - needed, left / 10))

    def end_round(self) -> None:
        self._crowds.clear()
        self._is_adapting |= not all(self.up[self.nodes :])
        self.server.forget_progress()

    def is_settled(self) -> bool:
        if not self.adr.on:
            return True
        if self.clock.round <= 2 * HISTORY and (self.conditions or self.adr.sees_losses()):
            return False  # The server may yet ask for repeats.
        if not self._is_adapting:
            return True
        ends = self.destinations(np.array(self.up[self.nodes :]))
        sending = np.flatnonzero(
            self.ledger.running() & (self.at_gateways().max(axis=1) >= self.rates[-1].floor)
        )
        return all(ends[node][:2] == self.adr.settings[node][:2] for node in sending.tolist())

    def outlook(self, lasting: Bools, itinerary: Itinerary | None) -> tuple[Floats | float, Floats | float]:
        adapts = self.adr.on and any(self.used.tries)
        likely, worst = Outlook(self, lasting, itinerary).factors() if adapts else (1.0, 1.0)
        if itinerary:  # One that was out of reach at times may come to send as often as any.
            frames, worst = np.maximum(self.used.frames, 1), worst * np.ones_like(self.ledger.spent)
            worst[[SEND, RECEIVE, LISTEN]] *= frames.max() / frames
        return likely, worst

    def notes(self) -> list[str]:
        stand = self.links.has_signals and not self.links.have_moved
        return [*self._notes_on_load(), *(self._notes_on_links() if stand else ())]

    def _notes_on_load(self) -> Iterator[str]:
        limits = {"s of uplink": FAIR_AIRTIME, "downlinks": FAIR_DOWNLINKS}
        for used, (unit, limit) in zip(self._daily(), limits.items(), strict=True):
            if over := int((used > limit).sum()):
                yield Note(
                    "fair-use",
                    f"{over:,} of {len(used):,} nodes pass The Things Network's fair use of {limit} {unit} a "
                    f"day, with up to {number(float(np.nanmax(used)))}. A private network has no such limit.",
                )
        if self.used.waits:
            yield Note(
                "duty-cycle",
                f"Nodes had used up their duty cycle {counted(self.used.waits, 'time')}, and waited up to "
                f"{duration(round(self.longest_wait))} to send again. An alarm waits for it too.",
            )
        limited = "the gateways were sending or had used up their duty cycle"
        for fate, count in (
            ("were missed because a gateway was sending", self.air.missed["sending"]),
            ("were missed because a gateway had no demodulator free", self.air.missed["full"]),
            (f"went without their reply, since {limited}", self.server.counts.unanswered),
        ):
            if (share := count / max(sum(self.used.tries), 1)) > NOTABLE:
                yield Note("busy-gateway", f"{share:.0%} of the uplinks {fate}.")
        if self.traffic.tallies[DOWNLINK].messages:
            yield Note(
                "downlinks-wait",
                "Under `lorawan` a downlink waits for its node's next uplink, so it comes a round late, and "
                "a node with nothing to send hears nothing. A newer downlink replaces one that still waits.",
            )

    def _notes_on_links(self) -> Iterator[str]:
        now = self.in_reach(self.adr.settings, self.at_gateways())
        later = (self.at_gateways() >= self.rates[-1].floor).sum(axis=1) if self.adr.on else now
        nodes, names = np.arange(self.nodes), self.traffic.names
        margins = np.where(later, self.margins(nodes, nodes)[1], np.nan)
        deaf, weak = margins < 0, (margins >= 0) & (margins < BARELY)
        for fate, among in (
            ("never hears its gateway, and so gets no acknowledgement or downlink", deaf),
            ("barely hears its gateway, and with a little more loss never hears it", weak),
        ):
            if listed := [f"{names[node]} ({margins[node]:+.1f} dB)" for node in nodes[among]]:
                fact = f"A weak link downward: each of these nodes is heard, but {fate}: {some(listed, 10)}."
                yield Note("deaf-nodes", fact, "Move a gateway nearer, or add one.")
        if slow := ((now == 1) & (later > 1)).sum():
            yield Note(
                "slow-fallback",
                f"ADR leaves {slow:,} of {self.nodes:,} nodes in reach of a single gateway. If that fails, "
                "they find another only by backing off, which loses their next 32 uplinks or more.",
            )

    def margins(self, nodes: Ints, parents: Ints) -> tuple[Floats, Floats]:
        """Any gateway may serve a node, so they are those of its best."""
        up, down = (each[nodes] for each in self.settings.margins(self.links, self.radio))
        best = np.arange(len(nodes)), np.where(up < 0, -np.inf, np.minimum(up, down)).argmax(axis=1)
        return up[best], down[best]

    def node_columns(self) -> dict[str, Any]:
        (rate, power, nb_trans), (airtime, downlinks) = np.transpose(self.adr.settings), self._daily()
        return {
            "spreading_factor": np.array([each.factor for each in self.rates])[rate],
            "power_dbm": np.array(self.adr.powers)[power],
            "nb_trans": nb_trans,
            "airtime_s_per_day": airtime,
            "downlinks_per_day": downlinks,
        }

    def _daily(self) -> tuple[Floats, Floats]:
        """Each node's time on air and downlinks, for each day on which it ran; NaN if it never did."""
        days = np.where(self.ledger.uptime > 0, self.ledger.uptime, np.nan) / DAY
        return self.used.airtime / days, self.server.counts.downlinks / days
