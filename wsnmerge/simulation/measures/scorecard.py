"""What is measured of one simulation, round by round, and the record that it makes."""

import math
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats
from wsnmerge.contracts import is_ours
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.notes import Note
from wsnmerge.rows import Schema
from wsnmerge.simulation.apps.collect import Collect
from wsnmerge.simulation.measures.lifetime import Lifetime
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import Scores, ratio
from wsnmerge.simulation.measures.silence import Silence
from wsnmerge.simulation.measures.tables import node_table, warnings
from wsnmerge.units import DAY

_OF_ROUNDS = ["round", "accuracy", "energy_j", "alive", "remaining_j"]
_NO_DATA = Schema((), ("",))
_SENT_NOTHING = Note(
    "sent-nothing",
    "This plugin sent nothing, so its energy is true only if each model comes from one node's own readings.",
    "Nodes that talk to each other need a `PeerExchange`.",
)


class Scorecard:
    def __init__(self, collect: Collect, notes: list[str]) -> None:
        network, feed = collect.network, collect.feed
        self.collect, self.world, self.exchange = collect, collect.world, collect.exchange
        self.network, self.first_tree, self.notes = network, network.tree, notes
        coverage = feed.coverage if feed else None
        self.unlogged = coverage.unlogged if coverage else None
        self.lifetime = Lifetime(network, self.unlogged.ratios if self.unlogged else np.zeros(network.count))
        schema, in_order = (feed.schema, feed.split != "fresh rows") if feed else (_NO_DATA, False)
        self.scores = Scores(schema, self.exchange.threshold, network.counters, in_order)
        self.silence = Silence(coverage, network.count, network.counters)
        self.learns = self.has_model = False
        self.rounds: list[tuple[int, float, float, int, float]] = []
        self.projected: list[int] = []
        """The rounds that were not simulated."""

    def score(self, round_: int) -> float:
        """Returns the round's accuracy."""
        if self.world.feed is None or not (predictors := self.exchange.predictors()):
            return math.nan
        self.learns, self.has_model = True, any(each is not None for each in predictors)
        if not self.silence.scores(round_):
            return math.nan
        return self.scores.add(predictors, self.world.feed.test(round_))

    def add_round(self, round_: int, accuracy: float, energy: float) -> None:
        ledger, last = self.network.ledger, self.world.rounds
        reported = round_ <= last - last % self.collect.cadence.rounds
        self.lifetime.update(self.silence.is_typical(round_), reported=reported)
        alive, remaining = sum(ledger.up[: ledger.count]), sum(ledger.left[: ledger.count])
        self.rounds.append((round_, accuracy, energy, alive, remaining))

    def add_leap(self, rounds: range, energy: Floats, remaining: Floats) -> None:
        alive = int(self.network.ledger.running().sum())
        self.lifetime.update(rounds=len(rounds))
        self.projected += rounds
        self.rounds += zip(rounds, repeat(math.nan), energy, repeat(alive), remaining, strict=False)

    def forfeit(self, rounds: range) -> None:
        """Rounds after the network's end count as wrong, so that dying early does not pay."""
        if self.world.feed and self.learns and rounds:
            for round_ in filter(self.silence.scores, rounds):
                self.scores.add([None], self.world.feed.test(round_))
            ended = f"The run ended with round {rounds.start - 1:,} ({self.world.until})."
            scored = f"Scores are over all {self.world.rounds:,} rounds, and count the rest as wrong."
            self.notes.append(Note("ended-early", f"{ended} {scored}"))

    def record(self) -> Record:
        """Without what the applications have to report."""
        world, network, exchange, hosts = self.world, self.network, self.exchange, self.collect.hosts
        notes = [*warnings(network, hosts), *self.silence.notes(self.learns, bool(world.applications))]
        record = Record(
            summary=self._summary() | network.router.summary(),
            rounds=pd.DataFrame(self.rounds, columns=_OF_ROUNDS),
            nodes=node_table(network, hosts, self.first_tree, world.centre),
            confusion=self.scores.confusion(),
            precision_recall=self.scores.precision_recall(),
            model=exchange.model_json(),
            notes=notes,
        )
        self.lifetime.report(record)
        if self.learns and not network.radios_on and not is_ours(type(exchange)):
            self.notes.append(_SENT_NOTHING)
        record.notes.extend([*self.notes, *exchange.notes])
        return record

    def report_projected(self, record: Record) -> None:
        record.rounds["projected"] = record.rounds["round"].isin(self.projected)
        record.summary["rounds_projected"] = len(self.projected)
        learned = self.learns and not self.exchange.is_fixed
        record.summary["scores_projected"] = bool(self.projected) and learned

    def _summary(self) -> dict[str, Any]:
        network, mote, hosts = self.network, self.world.network.mote, self.collect.hosts
        ledger, duty_cycles = network.ledger, network.duty_cycles()
        feed = self.world.feed
        has_spells = feed and feed.split == "time" and feed.schema.positive is not None
        spells = max(len(feed.recording.events), 1) if feed and has_spells else math.inf
        return {
            **self.scores.summary(ratio(sum(self.collect.readings), ledger.uptime.sum() / DAY), spells),
            "split": self.world.feed.split if self.world.feed else None,
            "energy_j": float(ledger.spent.sum()),
            "radio_energy_j": float(ledger.spent[[SEND, RECEIVE, LISTEN]].sum()),
            "rounds_run": len(self.rounds),
            "live_nodes": int(ledger.running().sum()),
            "node_count": network.count,
            "bytes_sent": network.traffic.on_air.bytes,
            "transmissions": network.traffic.on_air.transmissions,
            "duty_cycle": ratio(float(np.nansum(duty_cycles)), int(np.isfinite(duty_cycles).sum())),
            "peak_memory_bytes": max(host.peak_bytes for host in hosts),
            "ram_bytes": mote.ram if mote else None,
            "model_memory_bytes": max(host.model_bytes for host in hosts) or None,
            "sink_memory_bytes": self.exchange.sink_bytes(),
        }
