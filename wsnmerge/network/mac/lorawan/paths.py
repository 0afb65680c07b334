"""The links between nodes and gateways, which are the only ones in a star."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.network.mac.base import Context
from wsnmerge.network.phy.links import Links


def both_ways(links: Links, lead: float) -> tuple[Floats, Floats]:
    """A row for each node, with its spare dB to each gateway, and from it. `lead` is the downlink's."""
    nodes, sinks = np.arange(links.nodes), np.arange(links.nodes, len(links.points))[:, None]
    up = np.column_stack([links.margin(nodes, sink) for sink in sinks])
    return up, np.column_stack([links.margin(np.full_like(nodes, sink), nodes) for sink in sinks]) + lead


class Paths:
    """Gateways are numbered from 0 here. Signals are in dBm, at the radio's full power.

    On a channel that knows no signals, a link that exists has 0 dBm, and loses frames by its chance.
    """

    def __init__(self, context: Context, random: Callable[[], float]) -> None:
        self.links, self.conditions, self.random = context.links, context.conditions, random
        self._running = context.ledger.up
        self.nodes, self.gateways = self.links.nodes, len(self.links.points) - self.links.nodes
        self.has_signals = not np.isnan(self.links.margin(np.array([0]), np.array([self.nodes]))).any()
        self._chance = self.links.cached(self.links.chance)
        self.links.on_move.append(self._forget)

    @cached_property
    def up(self) -> Floats:
        """A row for each node, with its signal at each gateway."""
        return np.column_stack([self._signals(np.arange(self.nodes), each) for each in self._sinks()])

    @cached_property
    def down(self) -> Floats:
        """A row for each node, with each gateway's signal there."""
        return np.column_stack([self._signals(each, np.arange(self.nodes)) for each in self._sinks()])

    def carries(self, sender: int, receiver: int) -> bool:
        """Whether a frame that is strong enough, and undisturbed, arrives. Sinks have their usual numbers."""
        if not (self._running[sender] and self._running[receiver]):
            return False
        chance = 1.0 if self.has_signals else self._chance(sender, receiver, 1)
        if self.conditions:
            chance *= self.conditions.factor(sender, receiver)
        return chance >= 1 or self.random() < chance

    def _sinks(self) -> Ints:
        return np.arange(self.nodes, self.nodes + self.gateways)[:, None]

    def _signals(self, senders: Ints, receivers: Ints) -> Floats:
        if self.has_signals:
            return self.links.strength(senders, receivers)
        return np.where(self.links.audible(senders, receivers), 0.0, -np.inf)

    def _forget(self) -> None:
        for name in ("up", "down"):
            vars(self).pop(name, None)
