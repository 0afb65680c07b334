"""`mac: lorawan`, as the rest of the network sees it."""

from collections import Counter
from typing import Any

import numpy as np

from wsnmerge.arrays import Bools, Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.field.mobility import Itinerary
from wsnmerge.network.mac.base import Context, LinkLayer
from wsnmerge.network.mac.lorawan import notes
from wsnmerge.network.mac.lorawan.adr import HISTORY, POWER_STEP
from wsnmerge.network.mac.lorawan.outlook import Outlook
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.mac.lorawan.turns import BETWEEN_WINDOWS, Turns
from wsnmerge.network.messages import DOWNLINK, Message
from wsnmerge.units import DAY

SPREAD = 200
"""ALOHA loses twice its load, so a wave that is spread over so many times its airtime loses 1%."""
ALARM_SPREAD = 20


class LoRaWan(ClassA, kind="lorawan"):
    """LoRaWAN class A, a star around the sinks as gateways. A node listens only just after it has sent."""

    def start(self, context: Context) -> LinkLayer:
        return _ClassALayer(self, context)


class _ClassALayer(Turns):
    free_routing = True
    remedies = notes.REMEDIES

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
            spread = self.settings.alarm_spread
            if spread is None:
                spread = (
                    ALARM_SPREAD * self.time_on_air(self.adr.settings[node].rate, len(message.payload))[0]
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
        adapts = self.adr.on and self.used.uplinks
        likely, worst = Outlook(self, lasting, itinerary).factors() if adapts else (1.0, 1.0)
        if itinerary:  # One that was out of reach at times may come to send as often as any.
            frames, worst = np.maximum(self.used.frames, 1), worst * np.ones_like(self.ledger.spent)
            worst[[SEND, RECEIVE, LISTEN]] *= frames.max() / frames
        return likely, worst

    def notes(self) -> list[str]:
        found = [
            *notes.fair_use(*self._daily()),
            *notes.spent_credit(self.used.waits, self.longest_wait),
            *notes.busy_gateways(self.used.uplinks, self.server.counts.unanswered, **self.air.missed),
            *([notes.DOWNLINKS_WAIT] if self.traffic.tallies[DOWNLINK].messages else []),
        ]
        if self.links.have_moved or not self.links.has_signals:
            return found
        needed = [[self.rates[rate].floor + POWER_STEP * power] for rate, power, _ in self.adr.settings]
        now = (self.at_gateways() >= needed).sum(axis=1)
        later = (self.at_gateways() >= self.rates[-1].floor).sum(axis=1) if self.adr.on else now
        nodes = np.arange(self.nodes)
        found += notes.deaf_nodes(self.traffic.names, np.where(later, self.margins(nodes, nodes)[1], np.nan))
        return [*found, *notes.slow_fallback((now == 1) & (later > 1))]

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
