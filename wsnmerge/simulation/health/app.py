"""`health` at work: it hands the heartbeats their readings, and scores the flags against the true faults."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats
from wsnmerge.data.faults import Fault
from wsnmerge.network.events import Restarted
from wsnmerge.notes import Note
from wsnmerge.simulation.apps.base import Context
from wsnmerge.simulation.apps.own import OwnApp
from wsnmerge.simulation.health.heartbeats import Heartbeats, Site
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import ratio
from wsnmerge.spaces.core.coordinates import tame
from wsnmerge.tables.names import some

_GAP = "gap"
"""What is wrong with a running node for which a log has no rows. No scenario has asked for it."""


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
        self._interval = world.health.interval(world.rounds * world.period)
        self._patience = world.health.patience
        # The last beat ends with the run, so that the last readings are judged too.
        beats = world.rounds * world.period / self._interval
        start = max(beats - math.floor(beats + 1e-9), 0) * self._interval
        site = Site(network, len(self._columns))
        heartbeats = Heartbeats(
            interval=self._interval, start=start, patience=self._patience, site=site, readings=self._readings
        )
        super().__init__(context, "health", heartbeats)
        network.ledger.itemised_port = self.port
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
            self._truths[restarted.node][-1].end = self.env.now + self._interval

    def _table(self) -> pd.DataFrame:
        """Rows of health.csv: one for each flag, and one for each fault that got none."""
        names, rows, flagged = self.traffic.names, list[tuple[Any, ...]](), set[_Truth]()
        for _, time, name, flag in self.records:
            node = self.traffic.numbers[name]
            truths = [t for t in self._truths[node] if flag in t.shows_as and t.start <= time <= t.end]
            if flag == "silent" and not truths:
                last = max((at for at in self._last_readings[node] if at < time), default=time)
                truths = [_Truth(_GAP, last, ())] if time - last > self._patience * self._interval else []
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
        without, whole = ((spent - ledger.itemised) / time).max(), (spent / time).max()
        record.summary.update(
            faults=sum(map(len, self._truths.values())),
            faults_flagged=len(faults.dropna().drop_duplicates(["node", "fault", "start_s"])),
            false_flags=int(table["fault"].isna().sum()),
            health_energy_j=ledger.by_port[self.port],
            health_life_cost=1 - ratio(without, whole),
        )
        if self.env.now < self._patience * self._interval * 0.999:
            short = f"The run is shorter than {self._patience} heartbeats"
            fact = f"{short}, so `health` cannot find most faults."
            record.notes.append(Note("short-health", fact, "Write a shorter `health.heartbeat`."))
        elif flags := [f"{name} ({flag})" for _, _, name, flag in self.records]:
            record.notes.append(Note("flags", f"`health` flags {some(flags, 10)}."))
