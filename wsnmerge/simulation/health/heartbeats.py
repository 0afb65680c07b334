"""`health` at work: nodes send heartbeats, the server judges them, and its flags meet the true faults."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from wsnmerge.arrays import Floats
from wsnmerge.data.faults import Fault
from wsnmerge.domain import from_codes, tame, to_codes
from wsnmerge.network.environment import Story
from wsnmerge.network.events import Restarted
from wsnmerge.network.network import Network
from wsnmerge.network.routing.central import Direct, Leach
from wsnmerge.network.routing.own import Routing
from wsnmerge.network.topology import NO_PARENT
from wsnmerge.notes import Note
from wsnmerge.seeds import random_stream
from wsnmerge.simulation.apps.base import Context
from wsnmerge.simulation.apps.own import OwnApp
from wsnmerge.simulation.health.judges import Absence, HealthRules, Roaming, Stillness, Straying
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import ratio
from wsnmerge.simulation.node import Node, Server
from wsnmerge.spaces.wire.fields import Reader, write_count
from wsnmerge.tables.names import some
from wsnmerge.work import BYTES_A_REAL, Work

_NO_VALUE, _TOP = 255, 254
_SPREAD_STEP = 1 / 256
_CLOSES, _SPREAD, _JUDGED = 0.75, 0.2, 0.999
"""In shares of a beat: when nodes close their sums, over how long they send, and when the server judges."""
_GAP = "gap"
"""What is wrong with a running node for which a log has no rows. No scenario has asked for it."""


class Heartbeats:
    """The nodes' and the server's processes, and what is known from the deployment on.

    Nodes come first in each list, then the sinks. The server records each flag under its node's name.
    """

    def __init__(self, network: Network, rules: HealthRules, duration: float, attributes: int) -> None:
        self.interval, self.patience, self.attributes = rules.interval(duration), rules.patience, attributes
        beats = duration / self.interval
        self.start = max(beats - math.floor(beats + 1e-9), 0) * self.interval
        """When the first beat begins. The last ends with the run, so that all readings are judged."""
        settings, usable, nodes = network.settings, network.topology.usable(), network.count
        self.numbers, self.positions = network.traffic.numbers, network.field.positions
        self.rotating, self.kept = isinstance(settings.routing, Leach), settings.keep_unrouted
        self.delays = random_stream(network.seed, "heartbeats").random(nodes)
        """When in the time for sending each node sends, from 0 to 1."""
        self._up = network.ledger.up
        parents = np.array(network.tree.parents[:nodes])
        self.parents = np.where(parents == NO_PARENT, np.arange(nodes), parents)
        """At the start. As in a heartbeat, a node without a route is its own."""
        moving = self.moving = np.zeros(len(self.numbers), bool)
        """The nodes and sinks that move. The server does not know where to."""
        if settings.mobility:
            named = getattr(settings.mobility, "nodes", None)
            moving[slice(nodes) if named is None else network.field.numbers({*named}, "", sinks=True)] = True
        stays = (usable.senders < nodes) & ~moving[usable.senders] & ~moving[usable.receivers]
        stays &= not isinstance(settings.routing, Routing)  # A user's rule may leave any link out.
        if settings.mac.star or isinstance(settings.routing, Direct):
            stays &= usable.receivers >= nodes
        ends = usable.senders[stays], usable.receivers[stays]
        self.detours = csr_array((stays[stays], ends), shape=(nodes, len(moving)))
        """For each node, those through which the routing would lead it if its parent failed."""

    def run(self, readings: Callable[[int, float], Floats], node: Node) -> Story:
        """`readings` gives what a node has read up to a time, since it was last asked."""
        number, last = node.number, np.full(self.attributes, np.nan)
        for beat in count(max(math.ceil((node.env.now - self.start) / self.interval - _CLOSES), 0)):
            closes = self.start + (beat + _CLOSES) * self.interval
            sends = closes + _SPREAD * self.interval * self.delays[number]
            yield node.env.timeout(max(sends - node.env.now, 0))
            x = readings(number, closes)
            # Whole-number sums of each value and its square, as the readings come; then a root for each.
            yield node.compute(Work(4 * x.size, 4 * len(last) * BYTES_A_REAL, real_operations=20 * len(last)))
            node.send_up(encode(self.numbers.get(node.parent or "", number), x, last))
            last = np.where(np.isnan(x[-1]), last, x[-1]) if len(x) else last

    def serve(self, server: Server) -> Story:
        nodes, names = len(self.positions), list(self.numbers)
        absence, stillness = Absence(nodes, self.patience), Stillness(nodes, self.attributes, self.patience)
        roaming, parents = Roaming(nodes, self.patience, self.kept / self.interval), self.parents.copy()
        # Those that move tell of other places, and late heartbeats of other times. Like is held against like.
        strayings = [Straying(self.positions, self.attributes, self.patience) for _ in range(4)]
        flagged = {flag: np.zeros(nodes, bool) for flag in ("silent", "stuck", "stray")}
        visited = self.moving.any() & (self.detours.sum(axis=1) == 0)  # Their only way is one that moves.
        for beat in count():
            yield server.env.timeout(self.start + (beat + _CLOSES) * self.interval - server.env.now)
            overdue = len(server.inbox.items)
            yield server.env.timeout(self.start + (beat + _JUDGED) * self.interval - server.env.now)
            (heard, late), readings = np.zeros((2, nodes), bool), np.zeros(nodes)
            mean, spread = np.full((2, nodes, self.attributes), np.nan)
            for place in range(len(server.inbox.items)):
                message = yield server.inbox.get()
                node = self.numbers[message.sender]
                heard[node], late[node] = True, place < overdue
                parents[node], readings[node], mean[node], spread[node] = decode(message.payload)
            alive = np.append(heard, self._up[nodes:])  # The server has a line of its own to each sink.
            waits = (parents == np.arange(nodes)) & visited
            roams = self.moving[:nodes] | self.moving[parents] | waits
            by_parent = alive[parents] & ~roams & (not self.rotating)
            silent = absence.unheard(heard, by_parent | (self.detours @ alive))
            silent = silent | absence.idle(heard, readings) | (roaming.overdue(heard) & roams)
            stuck = stillness.stuck(readings, spread)
            mean[(spread == 0) & (readings[:, None] > 2)] = np.nan  # What stands still is not for this judge.
            stray, groups = np.zeros(nodes, bool), self.moving[:nodes] + 2 * late
            for group, straying in enumerate(strayings):
                own = np.where(groups == group, 1, np.nan)[:, None]
                stray |= straying.stray(readings, own * mean, own * spread, stillness.lively)
            for flag, found in zip(flagged, (silent, stuck, stray), strict=True):
                for node in np.flatnonzero(found & ~flagged[flag]).tolist():
                    server.record(names[node], flag)
                flagged[flag] |= found
            flagged["silent"] = silent  # A node that has come back can fall silent again.


def encode(parent: int, x: Floats, before: Floats) -> bytes:
    """A heartbeat, from tamed readings and each attribute's last value before them.

    It has a byte for each attribute's mean, and one for its standard deviation, which is 0 only if it has
    not moved since `before`.
    """
    has, both = ~np.isnan(x), np.vstack([before, x])
    values = np.maximum(has.sum(axis=0), 1)
    mean = np.nansum(x, axis=0) / values
    spread = np.rint(np.sqrt(np.nansum((x - mean) ** 2, axis=0) / values) / _SPREAD_STEP).clip(1, 255)
    moved = np.fmax.reduce(both) > np.fmin.reduce(both)
    codes = np.where(has.any(axis=0), to_codes(mean, _TOP), _NO_VALUE), np.where(moved, spread, 0)
    return write_count(parent) + write_count(len(x)) + np.array(codes, np.uint8).tobytes()


def decode(payload: bytes) -> tuple[int, int, Floats, Floats]:
    """The parent, the number of readings, and each mean and spread in shares of its range, or NaN."""
    reader = Reader(payload)
    parent, readings = reader.count(), reader.count()
    mean, spread = reader.array(np.uint8, reader.remaining).reshape(2, -1)
    has = np.where(mean == _NO_VALUE, np.nan, 1)
    return parent, readings, has * from_codes(mean, _TOP), has * spread * _SPREAD_STEP


@dataclass(eq=False)
class _Truth:
    fault: str | None
    start: float
    shows_as: tuple[str, ...]
    end: float = math.inf


class HealthApp(OwnApp):
    def __init__(self, context: Context) -> None:
        world, network, count = context.world, context.network, context.network.count
        assert world.health
        attributes = world.feed.schema.attributes if world.feed else ()
        self._columns = [at for at, each in enumerate(attributes) if not (each.values or each.derived)]
        self._ranges = np.array([(each.low, each.high - each.low) for each in attributes]).reshape(-1, 2)
        self._unsent = [np.empty((0, 1 + len(self._columns)))] * count
        """For each node, the time and the values of the readings that no heartbeat has told of."""
        self._last_readings: defaultdict[int, list[float]] = defaultdict(list)
        """The time of the last reading in each of a node's heartbeats."""
        self._beats = Heartbeats(network, world.health, world.rounds * world.period, len(self._columns))
        super().__init__(context, "health", partial(self._beats.run, self._readings), self._beats.serve)
        self._time_to_flag = self._beats.patience * self._beats.interval
        self._truths: defaultdict[int, list[_Truth]] = defaultdict(list)
        for node in range(count):
            for _, fault in world.faulty.at(node, world.rounds) if world.faulty else ():
                shows_as = () if type(fault).sense is Fault.sense else ("stuck", "stray")
                self._truths[node].append(_Truth(fault.kind, (fault.round - 1) * world.period, shows_as))
        self.events.on(Restarted, self._restart)

    def begin_round(self) -> None:
        if self.world.feed is None:
            return
        taken = self.world.feed.recording.taken(self.clock.round)
        taken = taken[taken.serial % self.exchange.sense_every == 0]
        rows = np.column_stack([taken.at, tame(taken.x, *self._ranges.T)[:, self._columns]])
        for node, host in enumerate(self.hosts):
            if host.up and host.active:
                self._unsent[node] = np.vstack([self._unsent[node], rows[taken.of(node)]])

    def _readings(self, node: int, until: float) -> Floats:
        unsent = self._unsent[node]
        told, self._unsent[node] = np.split(unsent, [unsent[:, 0].searchsorted(until)])
        if len(told):
            self._last_readings[node].append(told[-1, 0])
        return told[:, 1:]

    def forget(self, node: int, time: float) -> None:
        super().forget(node, time)
        self._truths[node].append(_Truth("silent", time, ("silent",)))
        self._unsent[node] = self._unsent[node][:0]

    def _restart(self, restarted: Restarted) -> None:
        if restarted.node < len(self.hosts):  # The server learns of it from the next heartbeat.
            self._truths[restarted.node][-1].end = self.env.now + self._beats.interval

    def _table(self) -> pd.DataFrame:
        """Rows of health.csv: one for each flag, and one for each fault that got none."""
        names, rows, flagged = self.traffic.names, list[tuple[Any, ...]](), set[_Truth]()
        for _, time, name, flag in self.records:
            node = self.traffic.numbers[name]
            truths = [t for t in self._truths[node] if flag in t.shows_as and t.start <= time <= t.end]
            if flag == "silent" and not truths:
                last = max((at for at in self._last_readings[node] if at < time), default=time)
                truths = [_Truth(_GAP, last, ())] if time - last > self._time_to_flag else []
            flagged.update(truths)
            rows += [(name, t.fault, t.start, flag, time) for t in truths or [_Truth(None, math.nan, ())]]
        for node, truths in sorted(self._truths.items()):
            rows += [(names[node], t.fault, t.start, None, math.nan) for t in truths if t not in flagged]
        return pd.DataFrame(rows, columns=["node", "fault", "start_s", "flag", "flagged_s"])

    def report(self, record: Record) -> None:
        table = record.extras["health"] = self._table()
        ledger = self.network.ledger
        faults = table[table["fault"].notna() & (table["fault"] != _GAP)]
        # A battery's life is the inverse of its drain, and the network's that of its greatest.
        spent, time = ledger.spent.sum(axis=0), np.maximum(ledger.uptime, 1e-9) * ledger.capacities
        without, whole = ((spent - ledger.paid_for(self.port)) / time).max(), (spent / time).max()
        record.summary.update(
            faults=sum(map(len, self._truths.values())),
            faults_flagged=len(faults.dropna().drop_duplicates(["node", "fault", "start_s"])),
            false_flags=int(table["fault"].isna().sum()),
            health_energy_j=ledger.paid_for(self.port).sum(),
            health_life_cost=1 - ratio(without, whole),
        )
        if self.env.now < self._time_to_flag * 0.999:
            fact = (
                f"The run is shorter than {self._beats.patience} heartbeats, so `health` misses most faults."
            )
            record.notes.append(Note("short-health", fact, "Write a shorter `health.heartbeat`."))
        elif flags := [f"{name} ({flag})" for _, _, name, flag in self.records]:
            record.notes.append(Note("flags", f"`health` flags {some(flags, 10)}."))
