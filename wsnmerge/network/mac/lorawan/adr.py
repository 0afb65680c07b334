"""Adaptive data rate: the server's rule is ChirpStack's, and the node's is LoRaMac-node's."""

import math
from collections.abc import Sequence

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.network.mac.lorawan.regions import Rate
from wsnmerge.network.phy.lora import LoRa

HISTORY = 20
"""The uplinks of which the server takes the best signal."""
DB_A_STEP, POWER_STEP, LEAST_POWER = 3, 2, 2
ADR_ACK_LIMIT, ADR_ACK_DELAY = 64, 32
REQUEST, ANSWER = 5, 2
"""The bytes of LinkADRReq and LinkADRAns."""


class Adr:
    """Each node's rate and power, as places in `rates` and `powers`. They stay as they are unless `on`."""

    def __init__(self, rates: Sequence[Rate], radio: LoRa, nodes: int, margin: float, on: bool) -> None:
        self.rates, self.margin, self.on = rates, margin, on
        lowest = max(min(radio.levels()), LEAST_POWER)
        steps = max(int((radio.power - lowest) // POWER_STEP), 0)
        self.powers = [radio.power - POWER_STEP * step for step in range(steps + 1)]
        self.rate = [[rate.factor for rate in rates].index(radio.spreading_factor)] * nodes
        self.power = [0] * nodes
        self.commands: dict[int, tuple[int, int]] = {}
        """The rate and power that the server has yet to tell a node."""
        self.answering: set[int] = set()
        """The nodes whose next uplink confirms a command."""
        self._floors = np.array([rate.floor for rate in rates])
        self._unanswered, self._heard, self._best = [0] * nodes, [0] * nodes, [-math.inf] * nodes

    def settle(self, signals: Floats, rng: np.random.Generator) -> None:
        """Put nodes where the server would bring them from the slowest rate, given their best signals."""
        rate, power = np.full(len(signals), len(self.rates) - 1), np.zeros(len(signals), int)
        for _ in range(len(self.rates) + len(self.powers)):
            rate, power = self._advise(rate, power, signals - POWER_STEP * power)
        self.rate, self.power = rate.tolist(), power.tolist()
        # Nodes that have run for a while do not all ask for a downlink in the same round.
        self._unanswered = rng.integers(ADR_ACK_LIMIT, size=len(signals)).tolist()

    def is_settled(self, signals: Floats) -> bool:
        """Whether every node that could be heard is heard, and would be told nothing new."""
        rate, power = np.array(self.rate), np.array(self.power)
        present = signals - POWER_STEP * power
        is_heard = (present >= self._floors[rate]) | (signals < self._floors[-1])
        return bool(is_heard.all()) and np.array_equal(self._advise(rate, power, present), (rate, power))

    def asks(self, node: int) -> bool:
        """Whether a node wants a downlink, to know that it is still heard."""
        could_reach_farther = self.power[node] or self.rate[node] < len(self.rates) - 1
        return self._unanswered[node] >= ADR_ACK_LIMIT and bool(could_reach_farther)

    def server_hears(self, node: int, signal: float) -> None:
        self._heard[node] += 1
        if signal > self._best[node]:
            self._best[node] = signal
        if self._heard[node] == HISTORY:
            present = self.rate[node], self.power[node]
            rate, power = map(int, self._advise(*present, self._best[node]))
            self._heard[node], self._best[node] = 0, -math.inf
            if (rate, power) != present:
                self.commands[node] = rate, power

    def node_hears(self, node: int, command: tuple[int, int] | None) -> None:
        self._unanswered[node] = 0
        if command:
            self._change(node, *command)
            self.answering.add(node)

    def node_hears_nothing(self, node: int) -> None:
        self._unanswered[node] += 1
        steps, rest = divmod(self._unanswered[node] - ADR_ACK_LIMIT, ADR_ACK_DELAY)
        if steps > 0 and not rest and self.asks(node):
            self._change(node, min(self.rate[node] + (steps > 1), len(self.rates) - 1), 0)

    def _change(self, node: int, rate: int, power: int) -> None:
        self.rate[node], self.power[node] = rate, power
        self._heard[node], self._best[node] = 0, -math.inf
        self.commands.pop(node, None)

    def _advise(self, rate: Ints | int, power: Ints | int, signal: Floats | float) -> tuple[Ints, Ints]:
        """Spare dB go to a faster rate first, and then to less power. A deficit only raises the power."""
        spare = np.maximum(signal - self._floors[rate] - self.margin, -1000)
        steps = np.trunc(spare / DB_A_STEP).astype(int)
        faster = np.minimum(np.maximum(steps, 0), rate)
        return rate - faster, np.minimum(np.maximum(power + steps - faster, 0), len(self.powers) - 1)
