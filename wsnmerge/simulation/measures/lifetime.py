"""When nodes die, or would."""

import math
from typing import Any

import numpy as np

from wsnmerge.network.energy.ledger import CAUSES, SENSE
from wsnmerge.network.energy.sunlight import YearOfLight
from wsnmerge.network.network import Network
from wsnmerge.simulation.measures.projection import LUCKY, UNLUCKY, lives_in, seconds_left, smallest_panel
from wsnmerge.simulation.world import Until
from wsnmerge.units import DAY, duration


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
        self._without_power = np.zeros_like(ledger.uptime)

    def update(self, typical: bool = True, rounds: int = 1) -> None:
        """End a round, or so many that were projected."""
        network, ledger = self.network, self.network.ledger
        if network.settings.harvest:
            self._without_power += ledger.empty * (
                rounds * network.clock.period - ledger.uptime + self._before[1]
            )
        if typical:
            self._rounds += rounds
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

    def columns(self) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        """Those of summary.csv, those to append to it, and those of nodes.csv."""
        network, ledger, period = self.network, self.network.ledger, self.network.clock.period
        spent, uptime = ledger.spent - self._idle_spent, ledger.uptime - self._idle_uptime
        uptime = np.where(uptime > 1e-9 * period, uptime, period)
        power = (spent.sum(axis=0) - (0 if self._starts_idle else network.set_up_energy)) / uptime
        power[np.isinf(network.back_in)] = 0
        joules = np.clip(ledger.remaining() + self._idle_drain, 0, ledger.capacities)
        now = self._rounds * period
        lives = now + seconds_left(network, joules, power, now)
        # A battery that lasts until the log has ended owes that to rounds without work.
        died = network.death_rounds <= (self._last_typical or math.inf)
        if died.any():
            lives = np.where(died, network.death_times, np.maximum(lives, np.nanmin(network.death_times)))
        listening = (network.mac.idle_power() + network.mac.upkeep_power) * network.radios_on
        quiet_power = network.sleep_power + network.leak + listening + spent[SENSE] / uptime
        first = int(lives.argmin()) if np.isfinite(lives).any() else None
        summary = {
            "first_death_days": _days(lives.min()),
            "first_death_projected": not died.any(),
            "ceiling_days": _days(seconds_left(network, ledger.capacities, quiet_power).min()),
            "first_death_round": self.reached.get("first-death"),
            "half_dead_round": self.reached.get("half-dead"),
            "last_death_round": self.reached.get("last-death"),
        }
        more: dict[str, Any] = {
            "first_to_die": None if first is None else network.field.names[first],
            "first_to_die_of": None if first is None else CAUSES[spent[:, first].argmax()],
        }
        nodes = {"life_days": _days(lives)}
        if network.settings.mote:
            watts = spent * np.divide(power, spent.sum(axis=0), out=np.zeros_like(power), where=power > 0)
            for name, case in (("shortest", UNLUCKY), ("longest", LUCKY)):
                other = lives_in(case, network, lives, watts)
                more[f"first_death_{name}_days"], nodes[f"life_{name}_days"] = (
                    _days(other.min()),
                    _days(other),
                )
        if network.settings.harvest:
            dark, lowest = self._without_power / DAY, ledger.lowest / ledger.capacities
            nodes |= {"days_without_power": dark, "lowest_charge": lowest}
            more |= {"days_without_power": float(dark.max()), "lowest_charge": float(lowest.min())}
        if (panel := smallest_panel(network, power)) is not None:
            more["smallest_panel_w"] = panel if panel < math.inf else math.nan
        return summary, more, nodes

    def notes(self) -> list[str]:
        clock = self.network.clock
        if isinstance(self.network.settings.harvest, YearOfLight) and clock.round * clock.period < 365 * DAY:
            return [
                f"Days without power and the lowest charge cover only the run's {duration(clock.time())}. "
                "Life and the smallest panel are projected through the whole year's light. To simulate that, "
                "write `duration: 2 years` and `skip: auto`."
            ]
        return []


def _days(seconds: Any) -> Any:
    """Never is left empty."""
    days = np.where(np.isfinite(seconds), seconds / DAY, np.nan)
    return days if days.ndim else float(days)
