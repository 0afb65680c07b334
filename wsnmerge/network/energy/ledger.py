"""The one place where energy is spent: every joule is booked to one node and one cause."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np
import simpy

from wsnmerge.arrays import Bools, Floats
from wsnmerge.network.environment import Clock, cancel

CAUSES = ("send", "receive", "listen", "sleep", "sense", "compute", "self_discharge")
SEND, RECEIVE, LISTEN, SLEEP, SENSE, COMPUTE, SELF_DISCHARGE = range(len(CAUSES))

Drains: TypeAlias = Mapping[int, Floats | float]
"""By cause, the joules that running nodes spend evenly through one round: a number for all, or one each."""


class Ledger:
    """The batteries. Lists, which are faster than arrays for single nodes, end with the sinks."""

    def __init__(
        self,
        capacities: Floats,
        sinks: int,
        by_port: list[list[float]],
        clock: Clock,
        on_empty: Callable[[int, float | None], None],
    ) -> None:
        """`on_empty` is told the node, and the time into the round if that is not the present."""
        count = self.count = len(capacities)
        self.capacities, self.clock = capacities, clock
        self.left: list[float] = [*capacities.tolist(), *[math.inf] * sinks]
        """Joules in each battery, before this round's steady flows."""
        self.up = [True] * (count + sinks)
        """Whether a node is running: neither empty nor crashed."""
        self.empty = np.zeros(count, dtype=bool)
        self.spent = np.zeros((len(CAUSES), count))
        """Joules by cause and node, in the rounds that are closed."""
        self.by_port = by_port
        """The joules that each node and sink has paid for the application at each port, and last for none."""
        self.harvested = np.zeros(count)
        self.uptime = np.zeros(count)
        self.lowest = capacities.copy()
        """The least that each battery has held at the end of a round."""
        self._round = [[0.0] * len(self.up) for _ in CAUSES]
        self._on_empty = on_empty
        self._drains: Drains = {}
        self._light: Floats | float = 0.0
        self._net_drain = self._reserve = [0.0] * len(self.up)
        """Joules that this round takes from each battery by itself; and the same, but never below 0."""
        self._deaths: dict[int, simpy.Event] = {}
        self._lasted: dict[int, float] = {}
        """The share of this round for which each node ran before its battery emptied."""

    def open_round(self, drains: Drains, light: Floats | float) -> None:
        """The steady flows count at every moment of the round, although they are booked at its end."""
        self._drains, self._light = drains, light
        net = np.zeros(len(self.up))
        net[: self.count] = sum(drains.values(), 0.0) - light
        self._net_drain, self._reserve = net.tolist(), np.maximum(net, 0).tolist()
        for node in np.flatnonzero(np.array(self.up) & (net >= self.left) & (net > 0)).tolist():
            self._foresee_death(node)

    def pay(self, node: int, cause: int, joules: float, port: int = -1) -> bool:
        """Whether the node could pay. One that cannot spends what it has left, and stops."""
        if not self.up[node]:
            return False
        left = self.left[node]
        if is_low := joules >= left - self._reserve[node]:
            held = self.charge(node)
            joules = min(joules, held)
        self.left[node] = left - joules
        self._round[cause][node] += joules
        self.by_port[port][node] += joules
        if not is_low:
            return True
        if joules == held:
            self._run_out(node, self.clock.into_round())
        elif self._net_drain[node] > 0:
            self._foresee_death(node)
        return joules < held

    def charge(self, node: int) -> float:
        """The joules in a battery at this moment."""
        drained = self._net_drain[node] * self.clock.into_round() / self.clock.period if self.up[node] else 0
        return max(min(self.left[node] - drained, float(self.capacities[node])), 0.0)

    def charges(self) -> Floats:
        return np.array([self.charge(node) for node in range(self.count)])

    def remaining(self) -> Floats:
        return np.array(self.left[: self.count])

    def running(self) -> Bools:
        return np.array(self.up[: self.count])

    def paid_for(self, port: int) -> Floats:
        return np.array(self.by_port[port][: self.count])

    def open_spending(self) -> Floats:
        """Joules by cause and node since the last round was closed."""
        return np.array(self._round)[:, : self.count]

    def close_round(self, drains: Drains) -> float:
        """Book the steady flows as they have turned out, and return all that the round cost."""
        spent, left, running = self.open_spending(), self.remaining(), self.running()
        demand, light, period = sum(drains.values(), 0.0) * running, self._light, self.clock.period
        if self._lasted:  # They have had their share of the light up to their end.
            light = light * np.ones(self.count)
            light[list(self._lasted)] *= 1 - np.array(list(self._lasted.values()))
        fails = running & (demand >= left + light)
        # The share of the round that each node lasts.
        lasts = np.divide(left, demand - light, out=running.astype(float), where=fails & (demand > light))
        for cause, joules in drains.items():
            spent[cause] += joules * lasts
        stored = np.minimum(light * np.where(fails, lasts, 1), self.capacities - left + demand * lasts)
        left = np.where(fails, 0, np.minimum(left + (stored - demand), self.capacities))
        self.left[: self.count] = left.tolist()
        self.lowest = np.minimum(self.lowest, left)
        for node in np.flatnonzero(fails).tolist():
            self._stop(node, period * lasts[node])
        self.spent += spent
        self.harvested += stored
        self.uptime += period * lasts
        self._round = [[0.0] * len(self.up) for _ in CAUSES]
        self._net_drain = self._reserve = [0.0] * len(self.up)
        for timer in self._deaths.values():
            cancel(timer)
        self._lasted, self._deaths, self._drains = {}, {}, {}
        return float(spent.sum())

    def close_projection(self, levels: Floats, spent: Floats, stored: Floats) -> None:
        """Book rounds that were not simulated. `levels` has the batteries' joules at the end of each."""
        self.left[: self.count] = levels[-1].tolist()
        self.lowest = np.minimum(self.lowest, levels.min(axis=0))
        self.spent += spent
        self.harvested += stored
        self.uptime += len(levels) * self.clock.period * self.running()

    def _foresee_death(self, node: int) -> None:
        """The steady drain will empty this battery within the round, unless a payment does so sooner."""
        cancel(self._deaths.get(node))
        if (end := self.clock.period * self.left[node] / self._net_drain[node]) < self.clock.period:
            delay = max(end - self.clock.into_round(), 0.0)
            self._deaths[node] = self.clock.env.after(delay, partial(self._run_out, node), end)

    def _run_out(self, node: int, into_round: float) -> None:
        """The battery is empty now, so the steady flows until now are booked."""
        if not self.up[node]:
            return
        if self._drains:
            share = self._lasted[node] = into_round / self.clock.period
            drained = 0.0
            for cause, joules in self._drains.items():
                own = share * float(np.broadcast_to(joules, self.count)[node])
                self._round[cause][node] += own
                drained += own
            self.harvested[node] += max(drained - self.left[node], 0.0) * bool(np.any(self._light))
            self.uptime[node] += into_round
        self.left[node] = 0.0
        self._stop(node, None)

    def _stop(self, node: int, time: float | None) -> None:
        self.up[node] = False
        self.empty[node] = True
        self._on_empty(node, time)
