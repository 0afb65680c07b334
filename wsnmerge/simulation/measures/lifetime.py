"""When nodes die, or would: by their batteries or by a crash, and at best and at worst."""

import math
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from wsnmerge.arrays import Bools, Floats
from wsnmerge.kinds import changed
from wsnmerge.network.energy.ledger import CAUSES, COMPUTE, LISTEN, RECEIVE, SEND, SENSE, SLEEP
from wsnmerge.network.energy.motes import TelosB
from wsnmerge.network.energy.sunlight import HOUR, HOURS, Outlook, YearOfLight
from wsnmerge.network.events import Rerouted
from wsnmerge.network.field.failures import RandomFailure, Region, Scripted
from wsnmerge.network.mac.lorawan.adr import ADR_ACK_LIMIT
from wsnmerge.network.network import Network
from wsnmerge.network.phy.radios import LoRa
from wsnmerge.network.routing.base import RoutingProtocol
from wsnmerge.network.routing.central import Central, Direct, Leach
from wsnmerge.network.routing.own import Given
from wsnmerge.notes import Note
from wsnmerge.seeds import random_stream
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
_MANY_DAYS = 100 * DAY
_STRONG_AMPLIFIER = 15
"""From this power on, in dBm, an SX1276 uses it. Common modules, such as the RFM95, connect no other."""
_NOTABLE_SHARE = 0.1
"""Outages that take less of the time move a life by less than its range allows for."""
_RISK = 0.025
"""That of the bad end of a 95% interval."""
_DRAWS_AT_ONCE = 1_000_000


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
        self._spent, self._uptime = np.zeros_like(ledger.spent), np.zeros_like(ledger.uptime)
        self._set_up: Floats | float = 0.0
        """What building the first tree cost each node, if that was in a typical round."""
        self._idle_drain = np.zeros_like(ledger.uptime)
        """By how much the other rounds lowered each battery."""
        self._before = ledger.spent.copy(), ledger.uptime.copy(), ledger.remaining()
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
            bills: Floats = ledger.spent - spent
            self._rounds += rounds
            self._spent += bills
            self._uptime += ledger.uptime - uptime
            if network.clock.round == 1:
                self._set_up, bills = network.set_up_energy, _without(network.set_up_energy, bills)
            self._peak = max(self._peak, bills[:, bills.sum(axis=0).argmax()] / seconds, key=np.sum)
        else:
            self._idle_drain += remaining - ledger.remaining()
        self._before = ledger.spent.copy(), ledger.uptime.copy(), ledger.remaining()
        if not (dead := network.ledger.empty.sum()):
            return
        others = (np.isfinite(network.back_in[: network.count]) & ~network.ledger.empty).sum()
        self.reached.setdefault("first-death", network.clock.round)
        if dead >= others:
            self.reached.setdefault("half-dead", network.clock.round)
        if not others:
            self.reached.setdefault("last-death", network.clock.round)

    def _lives(self, watts: Floats) -> tuple[Floats, Bools]:
        """When each battery is empty at these draws, and whether that was simulated."""
        network, ledger, period = self.network, self.network.ledger, self.network.clock.period
        joules = np.clip(ledger.remaining() + self._idle_drain, 0, ledger.capacities)
        now, power = self._rounds * period, watts.sum(axis=0)
        lives = np.asarray(now + _seconds_left(network, joules, power, now))
        # A battery that lasts until the log has ended owes that to rounds without work.
        died = network.death_rounds <= (self._last_typical or math.inf)
        if died.any():
            lives = np.where(died, network.death_times, np.maximum(lives, np.nanmin(network.death_times)))
        if network.settings.harvest and period > HOUR:  # A round's light comes evenly, and may hide a night.
            by_the_hour = _seconds_left(network, ledger.capacities, power)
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
        network, heavy = self.network, heavy + shifts * np.maximum(self._peak[:, None] - heavy, 0)
        # What a log lacks was probably worked on and sent too, and a relay carries that of others.
        heavy[[SEND, RECEIVE, COMPUTE]] *= 1 + np.maximum(self._unlogged, self._unlogged.mean())
        least = lives if np.array_equal(heavy, watts) else self._lives(heavy)[0]
        shortest = np.minimum(_lives_in(_UNLUCKY, network, least, heavy), least)
        longest = np.maximum(_lives_in(_LUCKY, network, lives, watts), lives)
        return np.minimum(shortest, _unseen_outage(network)), longest

    def report(self, record: Record) -> None:
        network, ledger, summary, nodes = self.network, self.network.ledger, record.summary, record.nodes
        period = network.clock.period
        uptime = np.where(self._uptime > 1e-9 * period, self._uptime, period)
        outlook = network.mac.outlook(np.isfinite(network.back_in[network.count :]), network.itinerary)
        watts, heavy = (_without(self._set_up, self._spent) / uptime * each for each in outlook)
        lives, died = self._lives(watts)
        rotating = network.routes and rotates(network.settings.routing)
        shifts = 0.0 if died.any() else 1.0 if rotating or _often_down(network) else self._moved_load(watts)
        shortest, longest = self._range(watts, heavy, lives, shifts)
        gone = _gone_for_good(network, min(lives.min(), _AGED))
        cut_off = self._unrouted
        if cut_off.any():  # Movement may yet bring a route.
            cut_off = cut_off & ~_sinks_in_reach(network).any(axis=1) & (not network.settings.mobility)
        gone[cut_off] = 0
        crashed = gone.min() < lives.min()
        seen = gone.min() < network.clock.round * period if crashed else died[lives.argmin()]
        left_out = rotating and not seen and shortest.min() < gone.min()
        lives, shortest, longest = np.minimum([lives, shortest, longest], gone)
        shortest = np.where(self._unrouted, 0, np.minimum(shortest, _unlucky_crash(network)))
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
            ceiling_days=_days(_seconds_left(network, ledger.capacities, quiet_power).min()),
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
            draws = watts.sum(axis=0)
            panel = Outlook(harvest, 0.0).smallest_panel(ledger.capacities, draws, network.stored_light)
            summary["smallest_panel_w"] = panel if panel < math.inf else math.nan
            if (simulated := network.clock.round * period) < 365 * DAY:
                fact = f"Days without power and the lowest charge cover only {duration(simulated)}."
                advice = "To see a winter, write `duration: 2 years` and `skip: auto`."
                record.notes.append(Note("part-of-a-year", fact, advice))


def _without(set_up: Floats | float, spent: Floats) -> Floats:
    """Joules by cause and node, less so many of each radio's."""
    radio = np.isin(range(len(CAUSES)), [SEND, RECEIVE, LISTEN])[:, None] * spent
    total = radio.sum(axis=0)
    share = np.divide(set_up, total, out=np.zeros_like(total), where=total > 0)
    return np.asarray(spent - radio * np.minimum(share, 1))


def _days(seconds: Any) -> Any:
    """Never is left empty."""
    days = np.where(np.isfinite(seconds), seconds / DAY, np.nan)
    return days if days.ndim else float(days)


class _Case(NamedTuple):
    """Factors on the scenario's figures. They are judgements, and docs/sizing.md gives the reasons."""

    radio: float
    sense: float
    compute: float
    self_discharge: float
    capacity: float
    light: float


_UNLUCKY = _Case(radio=1.2, sense=1.2, compute=1.5, self_discharge=2, capacity=0.8, light=0.7)
_LUCKY = _Case(radio=0.9, sense=0.7, compute=0.67, self_discharge=0.5, capacity=1.1, light=1.1)


def _seconds_left(
    network: Network, joules: Floats, watts: Floats, now: float = 0.0, case: _Case | None = None
) -> Floats:
    """Until each battery is empty at its draw; infinite for never."""
    capacity, light = (case.capacity, case.light) if case else (1, 1)
    harvest, shares, year = network.settings.harvest, light * network.stored_light, HOURS * HOUR
    joules, full = joules * capacity, network.ledger.capacities * capacity
    net = watts - (shares * (harvest.offered(year) - harvest.offered(0)) / year if harvest else 0.0)
    seconds = np.divide(joules, net, out=np.full(network.count, np.inf), where=net > 0)
    if harvest:
        # A store of many days' draw hardly notices nights, but it does notice seasons.
        nodes = np.flatnonzero((joules < _MANY_DAYS * watts) | isinstance(harvest, YearOfLight))
        outlook = Outlook(harvest if isinstance(harvest, YearOfLight) else harvest.by_the_hour(), now)
        seconds[nodes] = [outlook.life(joules[n], full[n], watts[n], shares[n]) for n in nodes]
    return np.asarray(seconds)


def _lives_in(case: _Case, network: Network, lives: Floats, watts: Floats) -> Floats:
    """The nodes' lives in another case. `watts` are their mean draws, by cause and node."""
    factors = {"send": case.radio, "receive": case.radio, "listen": case.radio, "sleep": 1.0} | case._asdict()
    draws = watts * np.array([[factors[cause]] for cause in CAUSES])
    mote, radio, full = network.settings.mote, network.settings.radio, network.ledger.capacities
    if case is _UNLUCKY:  # What the scenario does not say of the board is as on the worst one known.
        if mote is None or "sleep" not in changed(mote):
            draws[SLEEP] += max(mote.worst_sleep - mote.sleep, 0) if mote else TelosB.worst_sleep
        if type(radio) is LoRa and radio.send is None:
            strong = radio.levels[_STRONG_AMPLIFIER] * radio.airtime(1)
            draws[SEND] *= max(strong / radio.send_energy(1, 0), 1)
    usual = _seconds_left(network, full, watts.sum(axis=0))
    other = _seconds_left(network, full, draws.sum(axis=0), case=case)
    # By the ratio, so that a death that was simulated keeps what mean draws cannot show.
    known = np.isfinite(usual) & np.isfinite(lives) & (usual > 0)
    return np.asarray(other * np.divide(lives, usual, out=np.ones(len(lives)), where=known))


def _gone_for_good(network: Network, horizon: float) -> Floats:
    """When each node crashes for ever in this world, or the last sink that it can reach does.

    Chance is followed to the first loss, or to the `horizon`.
    """
    period, first = network.clock.period, np.full(len(network.field.points), np.inf)
    nodes, sinks = np.split(first, [network.count])
    for number, failure in enumerate(network.settings.failures):
        if failure.rounds:
            continue
        rng = random_stream(network.seed, "failures", number)  # That of `outages`.
        if isinstance(failure, Scripted | Region):
            struck = failure.struck(failure.round, network.field, rng)
            first[struck] = np.minimum(first[struck], failure.round - 1)
        elif isinstance(failure, RandomFailure) and failure.chance:
            done, size = 0, max(_DRAWS_AT_ONCE // network.count, 1)
            while done < max(min(horizon / period, nodes.min()), network.clock.round):
                hits = rng.random((size, network.count)) < failure.chance
                nodes[:] = np.minimum(nodes, np.where(hits.any(axis=0), done + hits.argmax(axis=0), np.inf))
                done += size
    if network.routes and np.isfinite(sinks).any():
        reach = _sinks_in_reach(network)
        # One that moves, or waits for another that does, may come to any sink.
        moved = (network.links.points != network.field.points)[: network.count].any(axis=1)
        reach |= (moved | ~reach.any(axis=1))[:, None]
        nodes = np.minimum(nodes, np.where(reach, sinks, 0).max(axis=1))
    return np.asarray(nodes * period)


def _sinks_in_reach(network: Network) -> Bools:
    routing, field = network.settings.routing, network.field
    if isinstance(routing, Given):
        tree = nx.DiGraph([*routing.parents.items(), *zip(field.sinks, field.sinks, strict=True)])
        return np.transpose([np.isin(field.names, [*nx.ancestors(tree, sink)]) for sink in field.sinks])
    reach = network.topology.sinks_in_reach(relayed=not isinstance(routing, Direct))
    if isinstance(routing, Leach):  # Any neighbour that reaches a sink is a head at some time.
        members, heads, *_ = network.topology.usable()
        joins = np.maximum(members, heads) < network.count
        np.logical_or.at(reach, members[joins], reach[heads[joins]])
    return reach


def _unlucky_crash(network: Network) -> float:
    """Until when chance spares every node in all but a few worlds, whatever it does in this one."""
    by_chance = (each for each in network.settings.failures if isinstance(each, RandomFailure))
    spared = math.prod(1 - each.chance for each in by_chance if not each.rounds) ** network.count
    if spared == 1:
        return math.inf
    return math.floor(math.log(1 - _RISK, spared)) * network.clock.period if spared else 0.0


def _long_outages(network: Network, enough: float = math.inf) -> list[Scripted | Region]:
    appointed = (each for each in network.settings.failures if isinstance(each, Scripted | Region))
    brief = min(_NOTABLE_SHARE * network.clock.round, enough)
    return [each for each in appointed if (each.rounds or math.inf) > brief]


def _unseen_outage(network: Network) -> float:
    """From when on a long outage may shift the load in a way that the run has not seen."""
    now = network.clock.round
    outages = _long_outages(network, ADR_ACK_LIMIT if network.mac.star else math.inf)
    # The return from an outage is a change too.
    starts = [each.round - 1 for each in outages if each.round - 1 + (each.rounds or 0) >= now]
    return max(min(starts, default=math.inf), now) * network.clock.period


def _often_down(network: Network) -> bool:
    """Whether outages shift the load for much of the time."""
    by_chance = (each for each in network.settings.failures if isinstance(each, RandomFailure))
    return (
        bool(_long_outages(network))
        or network.ledger.uptime.min() < (1 - _NOTABLE_SHARE) * network.clock.round * network.clock.period
        or sum(each.chance * (each.rounds or 0) for each in by_chance) > _NOTABLE_SHARE
    )
