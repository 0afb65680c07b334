"""The one place where energy is spent: every joule is booked to one node and one cause."""

import math
from collections.abc import Callable

import numpy as np

from wsnmerge.arrays import Bools, Floats

CAUSES = ("send", "receive", "listen", "sleep", "sense", "compute")
SEND, RECEIVE, LISTEN, SLEEP, SENSE, COMPUTE = range(len(CAUSES))


class Ledger:
    """The batteries. Lists, which are faster than arrays for single nodes, end with the sink."""

    def __init__(self, capacities: Floats, on_empty: Callable[[int, float | None], None]) -> None:
        """`on_empty` is told the node, and the time into the round if that is not the present."""
        count = len(capacities)
        self.capacities = capacities
        self.left: list[float] = [*capacities.tolist(), math.inf]
        self.up = [True] * (count + 1)
        """Whether a node is running: neither empty nor crashed."""
        self.empty = np.zeros(count, dtype=bool)
        self.spent = np.zeros((len(CAUSES), count))
        """Joules by cause and node, in the rounds that are closed."""
        self.harvested = np.zeros(count)
        self.uptime = np.zeros(count)
        self._round = [[0.0] * (count + 1) for _ in CAUSES]
        self._on_empty = on_empty

    def pay(self, node: int, cause: int, joules: float) -> bool:
        """Whether the node could pay. One that cannot spends what it has left, and stops."""
        if not self.up[node]:
            return False
        left = self.left[node]
        if joules < left:
            self.left[node] = left - joules
            self._round[cause][node] += joules
            return True
        self._round[cause][node] += left
        self.left[node] = 0.0
        self._stop(node, None)
        return False

    def remaining(self) -> Floats:
        return np.array(self.left[:-1])

    def running(self) -> Bools:
        return np.array(self.up[:-1])

    def open_spending(self) -> Floats:
        """Joules by cause and node since the last round was closed."""
        return np.array(self._round)[:, :-1]

    def close_round(
        self, period: float, sleep: float, listen: Floats | float, light: Floats | float
    ) -> float:
        """Book the joules that flow evenly through a round, and return all that the round cost."""
        spent, left, running = self.open_spending(), self.remaining(), self.running()
        demand = (sleep + listen) * running
        fails = running & (demand >= left + light)
        # The share of the round that each node lasts.
        lasts = np.divide(left, demand - light, out=running.astype(float), where=fails)
        spent[SLEEP] += sleep * lasts
        spent[LISTEN] += listen * lasts
        stored = np.minimum(light * np.where(fails, lasts, 1), self.capacities - left + demand * lasts)
        self.left[:-1] = np.where(fails, 0, np.minimum(left + (stored - demand), self.capacities)).tolist()
        for node in np.flatnonzero(fails).tolist():
            self._stop(node, period * lasts[node])
        self.spent += spent
        self.harvested += stored
        self.uptime += period * lasts
        self._round = [[0.0] * len(self.up) for _ in CAUSES]
        return float(spent.sum())

    def _stop(self, node: int, time: float | None) -> None:
        self.up[node] = False
        self.empty[node] = True
        self._on_empty(node, time)
