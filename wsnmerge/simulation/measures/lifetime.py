"""When nodes die, or would."""

import math
from typing import Any

import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.network.energy.ledger import CAUSES, COMPUTE, LISTEN, RECEIVE, SEND, SENSE
from wsnmerge.network.energy.sunlight import HOUR, Outlook, YearOfLight
from wsnmerge.network.events import Rerouted
from wsnmerge.network.network import Network
from wsnmerge.network.routing.base import RoutingProtocol
from wsnmerge.network.routing.central import Central
from wsnmerge.notes import Note
from wsnmerge.simulation.measures.losses import (
    gone_for_good,
    often_down,
    stranded,
    unlucky_crash,
    unseen_outage,
)
from wsnmerge.simulation.measures.projection import LUCKY, UNLUCKY, lives_in, seconds_left
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.world import Until
from wsnmerge.units import DAY, YEAR, duration

LEFT_OUT = "life-left-out"
_ROTATING = Note(
    LEFT_OUT,
    "No life is given: the routes rotate, so the rounds that were simulated do not show it.",
    "Write more `rounds` with `until: first-death`.",
)
_AGED = 20 * YEAR


def rotates(routing: RoutingProtocol) -> bool:
    """Whether the routes pass the load around."""
    return isinstance(routing, Central) and routing.renewal() is not None


class Lifetime:
    """A life ends with an empty battery or a crash for ever, and never begins without a way to a sink.

    Milestones count the batteries alone.
    """

    def __init__(self, network: Network, unlogged: Floats) -> None:
        """`unlogged` are the readings that each node's log lacks, for each one that it has."""
        self.network, self._unlogged = network, unlogged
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
        self._peak: Floats = np.zeros(len(CAUSES))
        """The watts, by cause, of the busiest node in its busiest round."""
        self._unrouted = np.full(network.count, network.routes)
        """The nodes that need a route, and have never had one."""
        network.events.on(Rerouted, self._routed)

    def _routed(self, route: Rerouted) -> None:
        self._unrouted[route.node] = False

    def update(self, typical: bool = True, rounds: int = 1, reported: bool = True) -> None:
        """End a round, or so many that were projected.

        Rounds after the last report have not paid their share of the next, and enter no projection.
        """
        network, ledger = self.network, self.network.ledger
        (spent, uptime, remaining), seconds = self._before, rounds * network.clock.period
        if network.settings.harvest:
            self._without_power += ledger.empty * (seconds - ledger.uptime + uptime)
        if typical:
            self._last_typical = network.clock.round
        if typical and reported:
            self._rounds += rounds
            bills: Floats = ledger.spent - spent
            bills = self._without_set_up(bills) if network.clock.round == 1 else bills
            busiest = bills[:, bills.sum(axis=0).argmax()] / seconds
            self._peak = np.asarray(busiest) if busiest.sum() > self._peak.sum() else self._peak
        else:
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

    def _without_set_up(self, spent: Floats) -> Floats:
        """Joules by cause and node, less what building the first tree cost."""
        radio = np.isin(range(len(CAUSES)), [SEND, RECEIVE, LISTEN])[:, None] * spent
        total = radio.sum(axis=0)
        share = np.divide(self.network.set_up_energy, total, out=np.zeros_like(total), where=total > 0)
        return np.asarray(spent - radio * np.minimum(share, 1))

    def _draws(self) -> Floats:
        """The mean watts of each running node, by cause."""
        ledger, period = self.network.ledger, self.network.clock.period
        spent: Floats = ledger.spent - self._idle_spent
        uptime = ledger.uptime - self._idle_uptime
        spent = spent if self._starts_idle else self._without_set_up(spent)
        return spent / np.where(uptime > 1e-9 * period, uptime, period)

    def _lives(self, watts: Floats) -> tuple[Floats, Bools]:
        """When each battery is empty at these draws, and whether that was simulated."""
        network, ledger, period = self.network, self.network.ledger, self.network.clock.period
        joules = np.clip(ledger.remaining() + self._idle_drain, 0, ledger.capacities)
        now, power = self._rounds * period, watts.sum(axis=0)
        lives = np.asarray(now + seconds_left(network, joules, power, now))
        # A battery that lasts until the log has ended owes that to rounds without work.
        died = network.death_rounds <= (self._last_typical or math.inf)
        if died.any():
            lives = np.where(died, network.death_times, np.maximum(lives, np.nanmin(network.death_times)))
        if network.settings.harvest and period > HOUR:  # A round's light comes evenly, and may hide a night.
            by_the_hour = seconds_left(network, ledger.capacities, power)
            hidden = by_the_hour < 0.9 * lives - period
            lives, died = np.where(hidden, by_the_hour, lives), died & ~hidden
        return lives, died

    def _moved_load(self, watts: Floats) -> float:
        """How far movement may yet shift the load. A mean errs less with the root of the layouts seen."""
        network, mobility = self.network, self.network.settings.mobility
        if not (mobility and network.radios_on) or (network.mac.star and watts[SEND].all()):
            return 0.0
        layouts = self._rounds * min(network.clock.period / mobility.renewal(network.field), 1)
        return 1 / math.sqrt(max(layouts, 1))

    def _range(self, watts: Floats, heavy: Floats, lives: Floats, shifts: float) -> tuple[Floats, Floats]:
        """The shortest and the longest lives. Any node's draw `shifts` by this share toward the peak."""
        heavy = heavy + shifts * np.maximum(self._peak[:, None] - heavy, 0)
        # What a log lacks was probably worked on and sent too, and a relay carries that of others.
        heavy[[SEND, RECEIVE, COMPUTE]] *= 1 + np.maximum(self._unlogged, self._unlogged.mean())
        least = lives if np.array_equal(heavy, watts) else self._lives(heavy)[0]
        shortest = lives_in(UNLUCKY, self.network, least, heavy)
        return np.minimum(shortest, unseen_outage(self.network)), lives_in(LUCKY, self.network, lives, watts)

    def report(self, record: Record) -> None:
        network, ledger, summary, nodes = self.network, self.network.ledger, record.summary, record.nodes
        watts, heavy = (self._draws() * each for each in network.outlook())
        lives, died = self._lives(watts)
        rotating = network.routes and rotates(network.settings.routing)
        shifts = 0.0 if died.any() else 1.0 if rotating or often_down(network) else self._moved_load(watts)
        shortest, longest = self._range(watts, heavy, lives, shifts)
        gone = gone_for_good(network, min(lives.min(), _AGED))
        gone[cut_off := stranded(network, self._unrouted)] = 0
        crashed = gone.min() < lives.min()
        seen = gone.min() < network.clock.round * network.clock.period if crashed else died[lives.argmin()]
        left_out = rotating and not seen and shortest.min() < gone.min()
        lives, shortest, longest = np.minimum([lives, shortest, longest], gone)
        shortest = np.where(self._unrouted, 0, np.minimum(shortest, unlucky_crash(network)))
        if left_out:
            lives = longest = np.full(network.count, np.inf)
            record.notes.append(_ROTATING)
        first, ends = int(lives.argmin()), np.isfinite(lives).any()
        cause = "no route" if cut_off[first] else "crash" if crashed else CAUSES[watts[:, first].argmax()]
        listening = (network.mac.idle_power() + network.mac.upkeep_power) * network.radios_on
        quiet_power = network.sleep_power + network.leak + listening + watts[SENSE]
        summary.update(
            first_death_days=_days(lives.min()),
            first_death_projected=not (seen or left_out),
            ceiling_days=_days(seconds_left(network, ledger.capacities, quiet_power).min()),
            first_death_round=self.reached.get("first-death"),
            half_dead_round=self.reached.get("half-dead"),
            last_death_round=self.reached.get("last-death"),
            first_to_die=network.field.names[first] if ends else None,
            first_to_die_of=cause if ends else None,
            first_death_shortest_days=_days(shortest.min()),
        )
        nodes["life_days"] = _days(lives)
        if network.settings.mote:
            summary["first_death_longest_days"] = _days(longest.min())
            nodes["life_shortest_days"], nodes["life_longest_days"] = _days(shortest), _days(longest)
        if harvest := network.settings.harvest:
            dark, lowest = self._without_power / DAY, ledger.lowest / ledger.capacities
            nodes["days_without_power"], nodes["lowest_charge"] = dark, lowest
            summary.update(days_without_power=float(dark.max()), lowest_charge=float(lowest.min()))
        if isinstance(harvest, YearOfLight):
            self._report_year(record, harvest, watts.sum(axis=0))

    def _report_year(self, record: Record, light: YearOfLight, watts: Floats) -> None:
        """With the least rating of a panel that keeps every node running; empty if none would."""
        network, clock = self.network, self.network.clock
        shares = network.settings.battery.efficiency() * light.shares(network.count, network.seed)
        panel = Outlook(light, 0.0).smallest_panel(network.ledger.capacities, watts, shares)
        record.summary["smallest_panel_w"] = panel if panel < math.inf else math.nan
        if clock.round * clock.period < 365 * DAY:
            fact = (
                f"Days without power and the lowest charge cover only {duration(clock.time())}. "
                "Life and the smallest panel are projected through the whole year's light."
            )
            advice = "To simulate that, write `duration: 2 years` and `skip: auto`."
            record.notes.append(Note("part-of-a-year", fact, advice))


def _days(seconds: Any) -> Any:
    """Never is left empty."""
    days = np.where(np.isfinite(seconds), seconds / DAY, np.nan)
    return days if days.ndim else float(days)
