"""Adaptive data rate: ChirpStack's or The Things Stack's rule at the server, and LoRaMac-node's at a node."""

import copy
import math
from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple, Self

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.phy.radios import LoRa

HISTORY = 20
"""The uplinks that the server remembers."""
POWER_STEP, LEAST_POWER = 2, 2
ADR_ACK_LIMIT, ADR_ACK_DELAY = 64, 32
LOSSES, REPEATS = (0.05, 0.1, 0.3), (-1, 0, 1, 2)
"""By how much `nb_trans` changes below, between and above these shares of lost uplinks."""
_UNSURE = 0.05
"""A share of losses that changes nothing, for a history that is too short to tell."""
REQUEST, ANSWER = 5, 2
"""The bytes of LinkADRReq and LinkADRAns."""


class Setting(NamedTuple):
    rate: int
    """A place in `Adr.rates`."""
    power: int
    """A place in `Adr.powers`."""
    nb_trans: int
    """How often each uplink is sent, unless a downlink comes sooner."""


class Adr:
    """Each node's setting. It stays as it is unless `on`."""

    def __init__(self, mac: ClassA, radio: LoRa, nodes: int, on: bool) -> None:
        self.rates, self.margin, self.on = list(mac.rates(radio).values()), mac.plan.margin, on
        self.fixed_nb_trans = mac.nb_trans
        self._rule = self._chirpstack if mac.server == "chirpstack" else self._things_stack
        lowest = max(min(radio.levels), LEAST_POWER)
        steps = max(int((radio.power - lowest) // POWER_STEP), 0)
        self.powers = [radio.power - POWER_STEP * step for step in range(steps + 1)]
        self.draws = [radio.model_copy(update={"power": power}).draw() for power in self.powers]
        rate = [rate.factor for rate in self.rates].index(radio.spreading_factor)
        self.settings = [Setting(rate, 0, mac.nb_trans or 1)] * nodes
        self.commands: dict[int, Setting] = {}
        """What the server has yet to tell a node."""
        self.answering: set[int] = set()
        """The nodes whose next uplink confirms a command."""
        self._unanswered = [0] * nodes
        self._history: defaultdict[int, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
        """The frame counters and the signals of a node's last uplinks since its setting changed."""

    def alone(self, node: int) -> Self:
        """A copy that has only this node, as number 0."""
        own = copy.copy(self)
        own.settings, own._unanswered = [self.settings[node]], [self._unanswered[node]]
        own.commands, own.answering = {}, set()
        own._history = defaultdict(self._history.default_factory, {0: copy.deepcopy(self._history[node])})
        return own

    def settled(self, signal: float) -> Setting:
        """Where the server would bring a node from the slowest rate, given its best signal at full power."""
        setting, before = Setting(len(self.rates) - 1, 0, self.fixed_nb_trans or 1), None
        while setting != before:
            setting, before = self._advise(setting, signal - POWER_STEP * setting.power), setting
        return setting

    def settle(self, signals: Floats, rng: np.random.Generator) -> None:
        self.settings = [self.settled(signal) for signal in signals.tolist()]
        # Nodes that have run for a while do not all ask for a downlink in the same round.
        self._unanswered = rng.integers(ADR_ACK_LIMIT, size=len(signals)).tolist()

    def destination(self, setting: Setting, best: float, hears: list[bool]) -> Setting:
        """Where a node with this signal at full power ends up, given after which rates it hears a reply.

        Of settings that it goes round and round, it is the slowest.
        """
        seen = []
        while setting not in seen:
            seen.append(setting)
            (rate, power, nb_trans), signal = setting, best - POWER_STEP * setting.power
            if signal >= self.rates[rate].floor and hears[rate]:
                setting = self._advise(setting, signal)
            else:
                setting = Setting(min(rate + (not power), len(self.rates) - 1), 0, nb_trans)
        return max(seen[seen.index(setting) :], key=lambda each: (each.rate, -each.power))

    def sees_losses(self) -> bool:
        return any(
            counters[-1] - counters[0] >= len(counters) for counters, _ in self._history.values() if counters
        )

    def asks(self, node: int) -> bool:
        """Whether a node wants a downlink, to know that it is still heard."""
        return self._unanswered[node] >= ADR_ACK_LIMIT

    def server_hears(self, node: int, counter: int, signal: float) -> None:
        counters, signals = self._history[node]
        if counters and counter <= counters[-1]:  # A repeat.
            return
        counters.append(counter)
        signals.append(signal)
        del counters[:-HISTORY], signals[:-HISTORY]
        lost = counter - counters[0] + 1 - len(counters)
        self.commands[node] = self._advise(self.settings[node], max(signals), len(counters), lost)
        if self.commands[node] == self.settings[node]:
            del self.commands[node]

    def node_hears(self, node: int, command: Setting | None) -> None:
        self._unanswered[node] = 0
        self.answering.discard(node)
        if command:
            self._change(node, command)
            self.answering.add(node)

    def node_hears_nothing(self, node: int) -> None:
        """After an uplink and all its repeats. A node tries full power, and then slower rates."""
        self._unanswered[node] += 1
        self.answering.discard(node)
        steps, rest = divmod(self._unanswered[node] - ADR_ACK_LIMIT, ADR_ACK_DELAY)
        if steps > 0 and not rest:
            rate, _, nb_trans = self.settings[node]
            if steps > 1 and rate < len(self.rates) - 1:
                rate += 1
            elif steps > 1:
                nb_trans = self.fixed_nb_trans or 1
            self._change(node, Setting(rate, 0, nb_trans))

    def _change(self, node: int, setting: Setting) -> None:
        if setting != self.settings[node]:
            self.settings[node] = setting
            self._history.pop(node, None)
            self.commands.pop(node, None)

    def _advise(self, now: Setting, signal: float, heard: int = HISTORY, lost: int = 0) -> Setting:
        spare = max(signal - self.rates[now.rate].floor - self.margin, -1000)
        rate, power, loss = self._rule(now, spare, heard, lost)
        nb_trans = min(max(now.nb_trans + REPEATS[bisect_right(LOSSES, loss)], 1), 3)
        return Setting(rate, min(max(power, 0), len(self.powers) - 1), self.fixed_nb_trans or nb_trans)

    def _chirpstack(self, now: Setting, spare: float, heard: int, lost: int) -> tuple[int, int, float]:
        """Each 3 dB go to a faster rate first, and then to less power. More power needs a full history."""
        steps = int(spare / 3) if spare > 0 or heard == HISTORY else 0
        faster = min(max(steps, 0), now.rate)
        return now.rate - faster, now.power + steps - faster, lost / heard if heard == HISTORY else _UNSURE

    def _things_stack(self, now: Setting, spare: float, heard: int, lost: int) -> tuple[int, int, float]:
        """Each 2.5 dB go to a faster rate, from full power, and each 2 dB that are left to less power."""
        caution = 2.5 if heard < HISTORY else 0
        faster = min(max(int((spare - caution) / 2.5), 0), now.rate)
        steps = math.floor((spare - caution - 2.5 * faster) / POWER_STEP)
        if -caution <= POWER_STEP * steps < 0:
            steps = 0
        loss = lost / (heard + lost) if heard >= HISTORY / 2 else _UNSURE
        return now.rate - faster, steps if faster else now.power + steps, loss


def settled_energy(mac: ClassA, radio: LoRa, margins: Floats) -> Floats:
    """What sending a short frame costs once ADR has settled, on uplinks with these margins."""
    adr = Adr(mac, radio, 0, on=True)
    # ADR's steps are all multiples of half a dB.
    halves, which = np.unique(np.floor(2 * np.clip(margins - adr.margin, 0, 100)), return_inverse=True)
    settings = [adr.settled(adr.rates[-1].floor + adr.margin + half / 2) for half in halves]
    return np.array([adr.draws[power] * adr.rates[rate].airtime(24) for rate, power, _ in settings])[which]
