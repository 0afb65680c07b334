"""When nodes die, or would."""

import math

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.network.energy.ledger import SENSE
from wsnmerge.network.network import Network
from wsnmerge.simulation.world import Until
from wsnmerge.units import DAY


class Lifetime:
    """A death is an empty battery. Nodes that have crashed for ever are left out of the count."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.reached: dict[Until, int] = {}
        """The round of each milestone so far."""
        ledger = network.ledger
        self._rounds = 0
        """The typical rounds so far: those in which the log runs. Only they enter a projection."""
        self._idle_spent, self._idle_uptime = np.zeros_like(ledger.spent), np.zeros_like(ledger.uptime)
        self._idle_drain = np.zeros_like(ledger.uptime)
        self._before = ledger.spent.copy(), ledger.uptime.copy(), ledger.remaining()
        self._starts_idle = False
        self._last_typical = 0

    def update(self, typical: bool = True) -> None:
        """End a round."""
        network, ledger = self.network, self.network.ledger
        if typical:
            self._rounds += 1
            self._last_typical = network.clock.round
        else:
            spent, uptime, remaining = self._before
            self._idle_spent += ledger.spent - spent
            self._idle_uptime += ledger.uptime - uptime
            self._idle_drain += remaining - ledger.remaining()
            self._starts_idle |= network.clock.round == 1
        self._before = ledger.spent.copy(), ledger.uptime.copy(), ledger.remaining()
        if not (dead := network.ledger.empty.sum()):
            return
        others = (np.isfinite(network.back_in) & ~network.ledger.empty).sum()
        self.reached.setdefault("first-death", network.clock.round)
        if dead >= others:
            self.reached.setdefault("half-dead", network.clock.round)
        if not others:
            self.reached.setdefault("last-death", network.clock.round)

    def summary(self) -> dict[str, float | None]:
        network, ledger = self.network, self.network.ledger
        spent, uptime = ledger.spent - self._idle_spent, ledger.uptime - self._idle_uptime
        uptime = np.where(uptime > 1e-9 * network.clock.period, uptime, network.clock.period)
        # A battery that lasts until the log has ended owes that to rounds without work.
        projected = not self.reached or 0 < self._last_typical < self.reached["first-death"]
        if not projected:
            first_death = float(np.nanmin(network.death_times))
        else:
            power = (spent.sum(axis=0) - (0 if self._starts_idle else network.set_up_energy)) / uptime
            power[np.isinf(network.back_in)] = 0
            joules = np.clip(ledger.remaining() + self._idle_drain, 0, ledger.capacities)
            first_death = self._rounds * network.clock.period + self._first_empty(joules, power)
        listening = network.mac.idle_power() * network.radios_on
        quiet_power = network.sleep_power + listening + spent[SENSE] / uptime
        return {
            "first_death_days": first_death / DAY,
            "first_death_projected": projected,
            "ceiling_days": self._first_empty(ledger.capacities, quiet_power) / DAY,
            "first_death_round": self.reached.get("first-death"),
            "half_dead_round": self.reached.get("half-dead"),
            "last_death_round": self.reached.get("last-death"),
        }

    def _first_empty(self, joules: Floats, power: Floats) -> float:
        """The seconds until the first battery is empty at these draws; NaN for never."""
        if harvest := self.network.settings.harvest:
            power = power - harvest.mean_power(len(power), self.network.seed)
        drains = power > 0
        return float((joules[drains] / power[drains]).min()) if drains.any() else math.nan
