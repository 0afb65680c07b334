"""A network at work: batteries, failures, the routing tree and the MAC, from round to round."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from wsnmerge.arrays import Bools
from wsnmerge.errors import InputError
from wsnmerge.network.energy.ledger import Ledger
from wsnmerge.network.field.failures import outages
from wsnmerge.network.field.layouts import Field
from wsnmerge.network.mac.base import Medium, Receiver
from wsnmerge.network.messages import Trace, Traffic
from wsnmerge.network.phy.channels import Disk
from wsnmerge.network.routing.central import Survey
from wsnmerge.network.routing.tree import NO_PARENT, Tree
from wsnmerge.network.settings import NetworkSettings

CONTROL_PAYLOAD = 12
"""The bytes of a routing beacon, and of a request to join a parent."""
NEIGHBOURS = 16
"""The most nodes that wake for a beacon."""


class Network:
    """A round is `begin_round`, then running `traffic.env` for the period, then `end_round`."""

    def __init__(
        self,
        settings: NetworkSettings,
        field: Field,
        period: float,
        seed: int,
        trace: Trace | None = None,
        radios_on: bool = True,
    ) -> None:
        self.settings, self.field, self.period, self.seed = settings, field, period, seed
        self.radios_on = radios_on
        count = len(field.names)
        self.traffic = Traffic(field, period, trace)
        self.ledger = Ledger(settings.battery.capacities(field, seed), self._mourn)
        self.links = settings.connect(field, seed)
        self.mac = settings.mac.start(Medium(settings.radio, self.links, self.ledger, self.traffic, seed))
        self.sleep_power = settings.radio.sleep + (settings.mote.sleep_power() if settings.mote else 0.0)
        self.death_times = np.full(count, np.nan)
        """When each node's battery first ran out."""
        self.death_rounds = np.full(count, np.nan)
        self.set_up_energy = np.zeros(count)
        """What building the first tree cost each node."""
        self._outages = outages(settings.failures, field, seed)
        self.back_in = next(self._outages)
        """The round in which each node is back from its last crash."""
        frame = self.mac.payload + self.mac.overhead
        routing = settings.routing
        self._survey = Survey(self.links, settings.radio, frame, self.mac.ack, routing.min_delivery, seed)
        self._routed = np.ones(count + 1, dtype=bool)
        """The nodes that were up when the tree was built."""
        self._repair_at = math.inf
        self.tree = Tree(routing.parents(self._survey, self._routed, self.ledger.remaining(), 1))
        self.notes = list(self.links.notes)
        if radios_on:
            self._report_cut_off()

    def begin_round(self, receivers: Sequence[Receiver]) -> None:
        self.traffic.next_round()
        if self.traffic.round == 1:
            self._announce(self.tree.order[1:])
            self.set_up_energy = self.ledger.open_spending().sum(axis=0)
        if self.settings.failures or self.settings.harvest:
            self._crash_and_recover()
        if self.radios_on:
            self._maintain_tree()
        self.mac.begin_round(self.tree, receivers)

    def send_down(self, size: int) -> Iterator[int]:
        """Pass a message from the sink down the tree, and yield each node that gets it."""
        holders = [self.tree.sink]
        for node in holders:
            if children := self.tree.children[node]:
                reached = self.mac.multicast(node, children, size, confirmed=True)
                holders += reached
                yield from reached

    def end_round(self) -> float:
        """Returns the joules that the round cost."""
        self.mac.end_round()
        harvest, start = self.settings.harvest, self.traffic.time(0)
        light = harvest.energy(start, start + self.period, len(self.back_in), self.seed) if harvest else 0.0
        listen = self.mac.idle_energy() if self.radios_on else 0.0
        return self.ledger.close_round(self.period, self.sleep_power * self.period, listen, light)

    def _mourn(self, node: int, into_round: float | None) -> None:
        if into_round is not None:
            # The steady drain is booked after the round's traffic, so it ends a node no sooner.
            into_round = max(into_round, self.traffic.last_frame)
        self.traffic.log("empty", node, into_round)
        if math.isnan(self.death_times[node]):
            self.death_times[node] = self.traffic.time(into_round)
            self.death_rounds[node] = self.traffic.round

    def _crash_and_recover(self) -> None:
        ledger = self.ledger
        if self.traffic.round > 1:
            self.back_in = next(self._outages)
        if harvest := self.settings.harvest:
            ledger.empty &= ledger.remaining() < harvest.restart * ledger.capacities
        running = ~ledger.empty & (self.back_in <= self.traffic.round)
        for node in np.flatnonzero(running != ledger.running()).tolist():
            ledger.up[node] = bool(running[node])
            self.traffic.log("recover" if running[node] else "crash", node)

    def _maintain_tree(self) -> None:
        routing, round_, now = self.settings.routing, self.traffic.round, self.traffic.time()
        up = np.array(self.ledger.up)
        if np.array_equal(up, self._routed):
            self._repair_at = math.inf
        else:
            self._repair_at = min(self._repair_at, now + (0 if self.mac.free_routing else routing.repair))
        if now >= self._repair_at or (round_ > 1 and routing.renews(round_)):
            self._rebuild(up)

    def _rebuild(self, up: Bools) -> None:
        old = self.tree
        new = Tree(
            self.settings.routing.parents(self._survey, up, self.ledger.remaining(), self.traffic.round)
        )
        self._routed, self._repair_at = up, math.inf
        if new.parents != old.parents:
            self.tree = new
            routes = zip(old.parents, old.hops, new.parents, new.hops, strict=True)
            self._announce([node for node, route in enumerate(routes) if route[:2] != route[2:]])

    def _announce(self, moved: list[int]) -> None:
        """Each node with a new route tells its neighbours, and joins its parent."""
        if not self.radios_on:
            return
        for node in moved:
            parent = self.tree.parents[node]
            self.traffic.log(
                "route", node, parent=None if parent == NO_PARENT else self.traffic.names[parent]
            )
            if parent != NO_PARENT and not self.mac.free_routing:
                if self.settings.routing.beacons:
                    self.mac.multicast(node, self._neighbours(node), CONTROL_PAYLOAD, confirmed=False)
                self.mac.multicast(node, [parent], CONTROL_PAYLOAD, confirmed=True)

    def _neighbours(self, node: int) -> list[int]:
        hearers = self.links.hearers(node)
        nearest = np.argsort(self.links.distance(np.array([node]), hearers), kind="stable")[:NEIGHBOURS]
        return list(hearers[nearest].tolist())

    def _report_cut_off(self) -> None:
        names = self.field.names
        cut_off = [name for name, hops in zip(names, self.tree.hops, strict=False) if not hops]
        if len(cut_off) == len(names):
            gap = np.hypot(*(self.field.positions - self.field.sink).T).min()
            remedy = (
                f"write a network.channel.range of at least {math.ceil(gap)} m"
                if isinstance(self.settings.channel, Disk)
                else "strengthen its links, or lower network.routing.min_delivery"
            )
            raise InputError(
                f"No node can reach the sink: the nearest is {gap:.1f} m away. Move the sink, or {remedy}.",
                key="network.sink",
            )
        if cut_off:
            shown = ", ".join(cut_off[:10]) + (", ..." if len(cut_off) > 10 else "")
            self.notes.append(f"{len(cut_off)} of {len(names)} nodes have no route to the sink: {shown}.")
