"""`mac: lorawan`, as the rest of the network sees it."""

from collections import Counter
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.network.mac.base import Context, LinkLayer
from wsnmerge.network.mac.lorawan.adr import HISTORY, POWER_STEP
from wsnmerge.network.mac.lorawan.notes import REMEDIES, deaf_nodes, slow_fallback
from wsnmerge.network.mac.lorawan.paths import both_ways
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.mac.lorawan.turns import BETWEEN_WINDOWS, Turns
from wsnmerge.network.messages import Message

SPREAD = 200
"""ALOHA loses twice its load, so a wave that is spread over so many times its airtime loses 1%."""
ALARM_SPREAD = 20


class LoRaWan(ClassA, kind="lorawan"):
    """LoRaWAN class A, a star around the sinks as gateways. A node listens only just after it has sent."""

    def start(self, context: Context) -> LinkLayer:
        return _ClassALayer(self, context)


class _ClassALayer(Turns):
    free_routing = True
    remedies = REMEDIES

    def __init__(self, settings: ClassA, context: Context) -> None:
        super().__init__(settings, context)
        self.clock = context.clock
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
                spread = ALARM_SPREAD * self._time_on_air(node, len(message.payload))[0]
            self.env.after(self.random() * spread, self._queue, message)
        else:
            self._queue(message)

    def time_to_reach(self, peers: int, size: int) -> float:
        return 0.0

    def stagger(self, node: int, levels: int, size: int) -> float:
        airtime, frames = self._time_on_air(node, size)
        if (spread := self.settings.spread) is None:
            self._crowds = self._crowds or Counter(setting.rate for setting in self.adr.settings)
            spread = SPREAD * (self._crowds[self.adr.settings[node].rate] - 1) * airtime / len(self.channels)
        credit, left = self.credits[0], self.period - self.clock.into_round()
        waits = airtime // (credit.allowance * len(self.credits)) * credit.span
        needed = airtime + waits + frames * (self.delay + BETWEEN_WINDOWS + self.empty[0][1])
        return self.random() * min(spread, max(left - needed, left / 10))

    def end_round(self) -> None:
        self._crowds.clear()
        self._is_adapting |= not all(self.up[self.nodes :])
        for node in self.server.held:
            if not self.up[node]:
                self.server.forget_progress(node)

    def is_settled(self) -> bool:
        if self.clock.round <= 2 * HISTORY and self.adr.sees_losses():  # The server may yet ask for repeats.
            return False
        if not (self.adr.on and self._is_adapting):
            return True
        signals = self.paths.up.max(axis=1, where=self.up[self.nodes :], initial=-np.inf)
        sending = np.flatnonzero(self.ledger.running() & (self.paths.up.max(axis=1) >= self.rates[-1].floor))
        return all(self.adr.is_settled(node, signals[node]) for node in sending.tolist())

    def notes(self) -> list[str]:
        if self.links.have_moved or not self.paths.has_signals:
            return self.usage.notes()
        rate, power, _ = np.transpose(self.adr.settings)
        floors = np.array([each.floor for each in self.rates])
        now = (self.paths.up >= (floors[rate] + POWER_STEP * power)[:, None]).sum(axis=1)
        later = (self.paths.up >= floors[-1]).sum(axis=1) if self.adr.on else now
        heard = np.flatnonzero(later)
        deaf = deaf_nodes(np.array(self.traffic.names)[heard], self.margins(heard, heard)[1])
        return [*self.usage.notes(), *deaf, *slow_fallback((now == 1) & (later > 1))]

    def margins(self, nodes: Ints, parents: Ints) -> tuple[Floats, Floats]:
        """Any gateway may serve a node, so they are those of its best."""
        up, down = (each[nodes] for each in both_ways(self.links, self.settings.downlink_lead(self.radio)))
        best = np.arange(len(nodes)), np.where(up < 0, -np.inf, np.minimum(up, down)).argmax(axis=1)
        return up[best], down[best]

    def node_columns(self) -> dict[str, Any]:
        rate, power, nb_trans = np.transpose(self.adr.settings)
        return {
            "spreading_factor": np.array([each.factor for each in self.rates])[rate],
            "power_dbm": np.array(self.adr.powers)[power],
            "nb_trans": nb_trans,
            **self.usage.daily(),
        }

    def _time_on_air(self, node: int, size: int) -> tuple[float, int]:
        """The seconds and the frames that a message takes at a node's present rate."""
        rate = self.rates[self.adr.settings[node].rate]
        room = min(self.room, rate.payload)
        full, rest = divmod(max(size - 1, 0), room)
        return full * rate.airtime(room + self.overhead) + rate.airtime(rest + 1 + self.overhead), full + 1
