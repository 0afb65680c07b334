"""A network at work: its clock, batteries, failures, MAC and router, from round to round."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.network.counters import Counters
from wsnmerge.network.energy.ledger import LISTEN, SELF_DISCHARGE, SEND, SLEEP, Drains, Ledger
from wsnmerge.network.environment import Clock, Story, Timing
from wsnmerge.network.events import EventStream, Moved, Restarted, Stopped
from wsnmerge.network.field.failures import outages
from wsnmerge.network.field.layouts import Placement
from wsnmerge.network.field.mobility import Itinerary
from wsnmerge.network.mac.base import Context
from wsnmerge.network.messages import PORTS
from wsnmerge.network.phy.channels import Disk
from wsnmerge.network.settings import NetworkSettings
from wsnmerge.network.topology import RoutingTree, Topology
from wsnmerge.network.traffic import Traffic
from wsnmerge.notes import Note
from wsnmerge.tables.names import some


class Network:
    """A round is `begin_round`, then `clock.play`, then `end_round`."""

    def __init__(
        self,
        settings: NetworkSettings,
        field: Placement,
        clock: Clock,
        seed: int,
        *,
        timing: Timing = "continuous",
        radios_on: bool = True,
        routes: bool = True,
        ports: Sequence[str] = PORTS,
    ) -> None:
        """Without `routes`, nothing is sent toward a sink, so that none needs to be in reach."""
        self.settings, self.field, self.clock, self.env, self.seed = settings, field, clock, clock.env, seed
        self.radios_on, self.routes, self._timing = radios_on, radios_on and routes, timing
        count = self.count = len(field.names)
        """The number of nodes. The sinks have the numbers that follow theirs."""
        self.events = EventStream()
        self.counters = Counters()
        self.traffic = Traffic(field, ports, self.events, self.counters)
        capacities = settings.battery.capacities(field, seed)
        by_port = self.counters.keep([[0.0] * len(field.points) for _ in range(len(ports) + 1)])
        self.ledger = Ledger(capacities, len(field.sinks), by_port, clock, self._on_empty)
        self.links = settings.connect(field, seed)
        mobility = settings.mobility
        self.itinerary = Itinerary(mobility, field, seed, clock.period) if mobility else None
        if self.itinerary:
            self.links.move(self.itinerary.exactly(0))
        conditions = settings.channel.conditions(field, clock.env, seed)
        context = Context(settings.radio, self.links, self.ledger, self.traffic, clock, seed, conditions)
        mac = self.mac = settings.mac.start(context)
        frames = mac.payload + mac.overhead, mac.ack
        self.topology = Topology(self.links, settings.radio, *frames, settings.routing.min_delivery)
        self.router = settings.routing.start(mac, self.topology, settings.keep_unrouted)
        self.send_up = self.router.send_up
        self.sleep_power = settings.radio.sleep + (settings.mote.sleep_power() if settings.mote else 0.0)
        self.leak = settings.battery.leak(self.ledger.capacities)
        """The watts that each battery loses by itself."""
        shares = settings.harvest.shares(count, seed) if settings.harvest else np.zeros(count)
        self.stored_light = shares * settings.battery.efficiency()
        """The share of an unshaded panel's energy that each battery stores."""
        self.death_times = np.full(count, np.nan)
        """When each node's battery first ran out."""
        self.death_rounds = np.full(count, np.nan)
        self.set_up_energy = np.zeros(count)
        """What building the first tree cost each node."""
        self.radio_time = self.counters.keep(np.zeros(count))
        """How long each radio has been on."""
        self._outages = outages(settings.failures, field, seed)
        self.back_in = next(self._outages)
        """The round in which each node and sink is back from its last crash."""
        self.notes = list(self.links.notes)
        self.only_sinks = [""] * count
        """Among several sinks, the single one that a node can reach at the start, if it has no other."""
        if self.routes:
            self._report_cut_off()
        if self.routes and len(field.sinks) > 1:
            self._report_single_sinks()

    @property
    def tree(self) -> RoutingTree:
        """The routes at this moment."""
        return self.router.tree

    def begin_round(self) -> None:
        if not self.clock.round and self.routes:
            self.router.set_up()
            self.set_up_energy = self.ledger.open_spending().sum(axis=0)
        if not self.clock.round and self.itinerary:
            self.env.start(self._move(self.itinerary))
        self.clock.next_round()
        if self.settings.failures or self.settings.harvest:
            self._crash_and_recover()
        drains = self._drains(self.mac.idle_power() * self.clock.period)
        self.ledger.open_round(drains, self.light(self.clock.round))
        self.env.settle()
        if self.routes:
            self.router.begin_round()

    def end_round(self) -> float:
        """Returns the joules that the round cost."""
        mac, ledger = self.mac, self.ledger
        mac.end_round()
        self.router.drop_queues(of_all=self._timing == "rounds")
        idle, before = mac.idle_time() * self.radios_on, ledger.uptime.copy()
        joules = ledger.close_round(self._drains(idle * mac.radio.listen))
        lasted = (ledger.uptime - before) / self.clock.period
        busy = np.add(mac.on_time, mac.multicast_time)[: self.count]
        mac.reset_times()
        upkeep = mac.idle_sending * mac.period * self.radios_on
        self.radio_time += busy * (lasted > 0) + (idle + upkeep) * lasted
        return joules

    def close(self) -> None:
        """The run is over."""
        self.router.drop_kept(of_all=True)
        self.traffic.close()

    def duty_cycles(self) -> Floats:
        """The share of its running time for which each radio was on; NaN for a node that never ran."""
        uptime = np.where(self.ledger.uptime > 0, self.ledger.uptime, np.nan)
        return np.asarray(np.minimum(self.radio_time / uptime, 1))

    def leap(self, rounds: int) -> None:
        """Between two rounds, pass over some in which no node comes or goes."""
        self.clock.leap(rounds)
        if self.settings.failures:
            self.back_in = next(islice(self._outages, rounds - 1, None))

    def light(self, round_: int) -> Floats | float:
        """The joules that each battery could store in a round."""
        if not (harvest := self.settings.harvest):
            return 0.0
        start = (round_ - 1) * self.clock.period
        return self.stored_light * float(harvest.offered(start + self.clock.period) - harvest.offered(start))

    def restart_charge(self) -> Floats | float:
        """The joules with which an empty node starts again."""
        harvest = self.settings.harvest
        return harvest.restart * self.ledger.capacities if harvest else math.inf

    def _move(self, itinerary: Itinerary) -> Story:
        while True:
            yield self.env.timeout(itinerary.step)
            if self.links.move(itinerary.exactly(self.env.now)):
                self.events.emit(Moved(itinerary.step))

    def _drains(self, listening: Floats | float) -> Drains:
        period = self.clock.period
        radio = {LISTEN: listening * self.radios_on, SEND: self.mac.upkeep_power * period * self.radios_on}
        return {SLEEP: self.sleep_power * period, **radio, SELF_DISCHARGE: self.leak * period}

    def _on_empty(self, node: int, into_round: float | None) -> None:
        time = self.env.now
        if into_round is not None:  # Found out at the round's end, but no sooner than its last frame.
            time = max(self.clock.start() + into_round, time - self.env.since(self.traffic.last_frame))
        if math.isnan(self.death_times[node]):
            self.death_times[node] = max(time, 0)  # Routing may warm up before the start.
            self.death_rounds[node] = max(self.clock.round, 1)
        self.events.emit(Stopped(node, "empty", time))

    def _crash_and_recover(self) -> None:
        ledger = self.ledger
        if self.clock.round > 1:
            self.back_in = next(self._outages)
        ledger.empty &= ledger.remaining() < self.restart_charge()
        running = self.back_in <= self.clock.round
        running[: self.count] &= ~ledger.empty
        for node in np.flatnonzero(running != ledger.up).tolist():
            ledger.up[node] = bool(running[node])
            self.events.emit(Restarted(node) if running[node] else Stopped(node, "crash", self.env.now))

    def _report_cut_off(self) -> None:
        names, tree = self.field.names, self.tree
        sink = "the sink" if len(self.field.sinks) == 1 else "a sink"
        cut_off = [name for name, hops in zip(names, tree.hops, strict=False) if not hops]
        if len(cut_off) == len(names) and not self.settings.mobility:
            remedy = "strengthen its links, or lower network.routing.min_delivery"
            gap = self.field.sink_distances.min()
            if isinstance(self.settings.channel, Disk):
                remedy = f"write a network.channel.range of at least {math.ceil(gap)} m"
            if len(self.topology.with_sinks().senders):
                raise InputError(f"This routing leads no node to {sink}.", key="network.routing")
            raise InputError(
                f"No node can reach {sink}: the nearest is {gap:.1f} m away. Move {sink}, or {remedy}.",
                key=self.field.sink_key,
            )
        if cut_off:
            when = " at the start" if self.settings.mobility else ""
            fact = f"{len(cut_off)} of {len(names)} nodes have no route to {sink}{when}: {some(cut_off, 10)}."
            self.notes.append(Note("cut-off", fact))
        families = zip(self.field.sinks, tree.children[self.count :], strict=True)
        if idle := [name for name, children in families if not children]:
            fact = f"At the start, no node's route leads to these sinks: {', '.join(idle)}."
            self.notes.append(Note("idle-sinks", fact))

    def _report_single_sinks(self) -> None:
        reach = self.topology.sinks_in_reach(relayed=self.settings.routing.kind != "direct")
        listed = []
        for sink, alone in zip(self.field.sinks, reach.T & (reach.sum(axis=1) == 1), strict=True):
            for node in (nodes := np.flatnonzero(alone).tolist()):
                self.only_sinks[node] = sink
            if nodes:
                listed.append(f"{sink} ({some([self.field.names[node] for node in nodes])})")
        if listed:
            share = f"{sum(map(bool, self.only_sinks)):,} of {self.count:,} nodes"
            fact = f"{share} depend on a single sink, and are cut off if it fails: {some(listed)}."
            self.notes.append(Note("single-sink", fact, "`only_sink` in nodes.csv names it for each."))
