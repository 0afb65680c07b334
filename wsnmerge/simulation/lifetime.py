"""When nodes die, or would."""

import math

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.network.ledger import SENSE
from wsnmerge.network.network import Network
from wsnmerge.network.power import DAY
from wsnmerge.simulation.world import Until


class Lifetime:
    """A death is an empty battery. Nodes that have crashed for ever are left out of the count."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.reached: dict[Until, int] = {}
        """The round of each milestone so far."""

    def update(self) -> None:
        network = self.network
        if not (dead := network.ledger.empty.sum()):
            return
        others = (np.isfinite(network.back_in) & ~network.ledger.empty).sum()
        self.reached.setdefault("first-death", network.traffic.round)
        if dead >= others:
            self.reached.setdefault("half-dead", network.traffic.round)
        if not others:
            self.reached.setdefault("last-death", network.traffic.round)

    def summary(self) -> dict[str, float | None]:
        network, ledger = self.network, self.network.ledger
        uptime = np.where(ledger.uptime > 0, ledger.uptime, network.period)
        if self.reached:
            first_death = float(np.nanmin(network.death_times))
        else:
            power = (ledger.spent.sum(axis=0) - network.set_up_energy) / uptime
            power[np.isinf(network.back_in)] = 0
            first_death = network.traffic.round * network.period + self._first_empty(
                ledger.remaining(), power
            )
        listening = network.mac.idle_listening * network.settings.radio.listen * network.radios_on
        quiet_power = network.sleep_power + listening + ledger.spent[SENSE] / uptime
        return {
            "first_death_days": first_death / DAY,
            "first_death_projected": not self.reached,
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
