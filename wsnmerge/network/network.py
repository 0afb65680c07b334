"""A network at work: its clock, batteries, failures, MAC and router, from round to round."""

import math
from collections.abc import Callable
from itertools import islice
from typing import ClassVar

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.network.clock import Clock
from wsnmerge.network.energy.ledger import LISTEN, SELF_DISCHARGE, SEND, SLEEP, Ledger, Steady, Stretch
from wsnmerge.network.field.failures import outages
from wsnmerge.network.field.layouts import Placement
from wsnmerge.network.mac.base import Medium
from wsnmerge.network.messages import PORTS, Message, Receiver, Trace, Traffic
from wsnmerge.network.phy.channels import Disk
from wsnmerge.network.routing.tree import NO_PARENT
from wsnmerge.network.settings import NetworkSettings


class Network:
    """A round is `begin_round`, then `clock.run`, then `end_round`."""

    totals: ClassVar[tuple[str, ...]] = ("radio_time",)

    def __init__(
        self,
        settings: NetworkSettings,
        field: Placement,
        clock: Clock,
        seed: int,
        trace: Trace | None = None,
        radios_on: bool = True,
        routes: bool = True,
    ) -> None:
        """Without `routes`, nothing is sent toward a sink, so that none needs to be in reach."""
        self.settings, self.field, self.clock, self.seed = settings, field, clock, seed
        self.radios_on, self.routes = radios_on, radios_on and routes
        count = self.count = len(field.names)
        """The number of nodes. The sinks have the numbers that follow theirs."""
        self.traffic = Traffic(field, clock, trace)
        self.ledger = Ledger(
            settings.battery.capacities(field, seed), len(field.sinks), clock, self._on_empty
        )
        self.links = settings.connect(field, seed)
        self.receivers: list[Receiver] = [_ignore] * len(PORTS)
        """For each port, who takes its messages."""
        self._whereabouts = settings.mobility.start(field, seed) if settings.mobility else None
        self._move()
        conditions = settings.channel.conditions(field, clock, seed)
        medium = Medium(
            settings.radio, self.links, self.ledger, self.traffic, clock, self.receivers, seed, conditions
        )
        self.mac = settings.mac.start(medium)
        self.router = settings.routing.start(medium, self.mac)
        self.tree = self.router.tree
        """The routes of this round."""
        self.on_down: list[Callable[[int], None]] = [self.router.reset]
        """Each is told of a node that has crashed or run empty, perhaps in the middle of a frame."""
        self.sleep_power = settings.radio.sleep + (settings.mote.sleep_power() if settings.mote else 0.0)
        self.leak = settings.battery.leak(self.ledger.capacities)
        """The watts that each battery loses by itself."""
        self.death_times = np.full(count, np.nan)
        """When each node's battery first ran out."""
        self.death_rounds = np.full(count, np.nan)
        self.set_up_energy = np.zeros(count)
        """What building the first tree cost each node."""
        self.radio_time = np.zeros(count)
        """How long each radio has been on."""
        self._outages = outages(settings.failures, field, seed)
        self.back_in = next(self._outages)
        """The round in which each node is back from its last crash."""
        self.notes = list(self.links.notes)
        if self.routes:
            self._report_cut_off()

    def send_up(self, node: int, message: Message) -> None:
        """Pass a message one hop toward a sink. With more hops than there are nodes, it is in a loop."""
        message.hops += 1
        if (parent := self.router.next_hop(node)) == NO_PARENT or message.hops > self.count:
            self.traffic.lose(node, message, "no_route")
        else:
            self.mac.send(node, parent, message)

    def begin_round(self) -> None:
        self.clock.next_round()
        self.traffic.last_frame = 0.0
        if self.clock.round == 1:
            self._set_up()
        elif self.settings.mobility and not self.settings.mobility.step:
            self._move()
        if self.settings.failures or self.settings.harvest:
            self._crash_and_recover()
        if self.routes:
            self.router.begin_round()
        if self.tree is not self.router.tree:
            self.tree = self.router.tree
            self.mac.schedule(self.tree)
        if self.clock.continuous:
            self.ledger.open_round(self._steady(self.mac.idle_power() * self.clock.period))

    def end_round(self) -> float:
        """Returns the joules that the round cost."""
        mac, ledger = self.mac, self.ledger
        mac.end_round()
        idle, before = mac.idle_time() * self.radios_on, ledger.uptime.copy()
        joules = ledger.close_round(self._steady(idle * mac.radio.listen))
        lasted = (ledger.uptime - before) / self.clock.period
        busy = np.add(mac.on_time, mac.multicast_time)[: self.count]
        self.radio_time += (
            busy * (lasted > 0) + (idle + mac.idle_sending * mac.period * self.radios_on) * lasted
        )
        return joules

    def duty_cycles(self) -> Floats:
        """The share of its running time for which each radio was on; NaN for a node that never ran."""
        uptime = np.where(self.ledger.uptime > 0, self.ledger.uptime, np.nan)
        return np.asarray(np.minimum(self.radio_time / uptime, 1))

    def leap(self, stretch: Stretch) -> None:
        """Between two rounds, pass over some in which no node comes or goes."""
        self.ledger.close_stretch(stretch)
        self.clock.leap(stretch.rounds)
        if self.settings.failures:
            self.back_in = next(islice(self._outages, stretch.rounds - 1, None))

    def light(self, round_: int) -> Floats | float:
        """The joules that each battery could store in a round."""
        if not (harvest := self.settings.harvest):
            return 0.0
        start = (round_ - 1) * self.clock.period
        offered = harvest.energy(start, start + self.clock.period, self.count, self.seed)
        return offered * self.settings.battery.efficiency()

    def restart_charge(self) -> Floats | float:
        """The joules with which an empty node starts again."""
        harvest = self.settings.harvest
        return harvest.restart * self.ledger.capacities if harvest else math.inf

    def _set_up(self) -> None:
        self.mac.schedule(self.tree)
        if self.routes:
            self.router.set_up()
            self.set_up_energy = self.ledger.open_spending().sum(axis=0)
        if self.settings.mobility and self.settings.mobility.step:
            self._keep_moving(self.settings.mobility.step)

    def _move(self) -> None:
        if self._whereabouts:
            self.links.move(self._whereabouts(max(self.clock.time(), 0)))

    def _keep_moving(self, step: float) -> None:
        self._move()
        self.clock.timer(step, self._keep_moving, step)

    def _steady(self, listening: Floats | float) -> Steady:
        period = self.clock.period
        drains = {SLEEP: self.sleep_power * period, LISTEN: listening * self.radios_on}
        drains[SEND] = self.mac.upkeep_power * period * self.radios_on
        return Steady(drains | {SELF_DISCHARGE: self.leak * period}, self.light(self.clock.round))

    def _on_empty(self, node: int, into_round: float | None) -> None:
        if into_round is not None:
            # The steady drain is booked after the round's traffic, so it ends a node no sooner.
            into_round = max(into_round, self.traffic.last_frame)
        self.traffic.log("empty", node, into_round)
        if math.isnan(self.death_times[node]):
            self.death_times[node] = max(
                self.clock.time(into_round), 0
            )  # Routing may warm up before the start.
            self.death_rounds[node] = max(self.clock.round, 1)
        for forget in self.on_down:
            forget(node)

    def _crash_and_recover(self) -> None:
        ledger = self.ledger
        if self.clock.round > 1:
            self.back_in = next(self._outages)
        ledger.empty &= ledger.remaining() < self.restart_charge()
        running = ~ledger.empty & (self.back_in <= self.clock.round)
        for node in np.flatnonzero(running != ledger.running()).tolist():
            ledger.up[node] = bool(running[node])
            self.traffic.log("recover" if running[node] else "crash", node)
            if not running[node]:
                for forget in self.on_down:
                    forget(node)

    def _report_cut_off(self) -> None:
        names, sink = self.field.names, self.field.a_sink
        cut_off = [name for name, hops in zip(names, self.tree.hops, strict=False) if not hops]
        if len(cut_off) == len(names):
            remedy = "strengthen its links, or lower network.routing.min_delivery"
            gap = self.field.sink_distances.min()
            if isinstance(self.settings.channel, Disk):
                remedy = f"write a network.channel.range of at least {math.ceil(gap)} m"
            raise InputError(
                f"No node can reach {sink}: the nearest is {gap:.1f} m away. Move {sink}, or {remedy}.",
                key=self.field.sink_key,
            )
        if cut_off:
            shown = ", ".join(cut_off[:10]) + (", ..." if len(cut_off) > 10 else "")
            self.notes.append(f"{len(cut_off)} of {len(names)} nodes have no route to {sink}: {shown}.")
        families = zip(self.field.sinks, self.tree.children[self.count :], strict=True)
        if idle := [name for name, children in families if not children]:
            self.notes.append(f"At the start, no node's route leads to these sinks: {', '.join(idle)}.")


def _ignore(node: int, sender: int, message: Message) -> None:
    """A port that nothing listens on."""
