"""`mac: lorawan`, as the rest of the network sees it."""

from collections import Counter
from typing import Any

import numpy as np

from wsnmerge.errors import InputError
from wsnmerge.network.mac.base import LinkLayer, Medium
from wsnmerge.network.mac.lorawan.notes import REMEDIES
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.mac.lorawan.turns import RECEIVE_DELAY, Turns
from wsnmerge.network.messages import ALARM, COLLECT, Message

SPREAD = 200
"""ALOHA loses twice its load, so a wave that is spread over so many times its airtime loses 1%."""
ALARM_SPREAD = 20


class LoRaWan(ClassA, kind="lorawan"):
    """LoRaWAN class A, a star around the sinks as gateways. A node listens only just after it has sent."""

    def start(self, medium: Medium) -> LinkLayer:
        return _ClassALayer(self, medium)


class _ClassALayer(Turns):
    free_routing = True
    holds_downlinks = True
    remedies = REMEDIES

    def __init__(self, settings: ClassA, medium: Medium) -> None:
        super().__init__(settings, medium)
        self.counters = (self.air, self.server, self.usage)
        self._crowds: Counter[int] = Counter()
        """The nodes at each rate, in this round."""

    def send(self, node: int, to: int, message: Message) -> None:
        if node >= self.nodes:
            self.server.hold(to, message)
        elif to < self.nodes:
            raise InputError("Under `lorawan`, nodes cannot send to each other.", key="network.mac")
        elif message.port == ALARM:
            spread = self.settings.alarm_spread
            if spread is None:
                spread = ALARM_SPREAD * self._time_on_air(node, len(message.payload))[0]
            self.clock.after(self.random() * spread, self._queue, message)
        else:
            self._queue(message)

    def time_to_reach(self, peers: int, size: int) -> float:
        return 0.0

    def stagger(self, node: int, levels: int) -> float:
        airtime, frames = self._time_on_air(node, self.traffic.tallies[COLLECT].largest_payload)
        if (spread := self.settings.spread) is None:
            self._crowds = self._crowds or Counter(self.adr.rate)
            spread = SPREAD * (self._crowds[self.adr.rate[node]] - 1) * airtime / len(self.channels)
        credit, left = self.credits[0], self.period - self.clock.now
        waits = airtime // (credit.allowance * len(self.credits)) * credit.span
        needed = airtime + waits + frames * (2 * RECEIVE_DELAY + self.windows[0][1].window)
        return self.random() * min(spread, max(left - needed, left / 10))

    def end_round(self) -> None:
        self._crowds.clear()
        for outbox in list(self.outboxes.values()):
            if not (self.clock.continuous and self.up[outbox.node]):
                self._abandon(outbox)
        for node in self.server.held:
            if not self.up[node]:
                self.server.forget_progress(node)

    def is_settled(self) -> bool:
        return not self.adr.on or self.settings.settled or self.adr.is_settled(self.paths.up.max(axis=1))

    def notes(self) -> list[str]:
        return self.usage.notes()

    def node_columns(self) -> dict[str, Any]:
        return {
            "spreading_factor": np.array([rate.factor for rate in self.rates])[self.adr.rate],
            "power_dbm": np.array(self.adr.powers)[self.adr.power],
            **self.usage.daily(),
        }

    def _time_on_air(self, node: int, size: int) -> tuple[float, int]:
        """The seconds and the frames that a message takes at a node's present rate."""
        rate = self.rates[self.adr.rate[node]]
        room = min(self.room, rate.payload)
        full, rest = divmod(max(size - 1, 0), room)
        return full * rate.airtime(room + self.overhead) + rate.airtime(rest + 1 + self.overhead), full + 1
