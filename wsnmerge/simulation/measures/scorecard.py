"""What is measured of one simulation, round by round, and the record that it makes."""

import math
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.messages import COLLECT
from wsnmerge.notes import Note
from wsnmerge.rows import Schema
from wsnmerge.simulation.apps.base import App
from wsnmerge.simulation.apps.collect import Collect
from wsnmerge.simulation.measures.lifetime import Lifetime
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import Scores, ratio
from wsnmerge.simulation.measures.silence import Silence
from wsnmerge.simulation.measures.tables import degree_columns, node_table, warnings
from wsnmerge.simulation.world import World
from wsnmerge.units import DAY

_NO_DATA = Schema((), ("",))
_SENT_NOTHING = Note(
    "sent-nothing",
    "This plugin sent nothing, so its energy is true only if each model comes from one node's own readings.",
    "Nodes that talk to each other need a `PeerExchange`.",
)


class Scorecard:
    def __init__(self, world: World, collect: Collect) -> None:
        self.world, self.collect, self.exchange, self.hosts = world, collect, collect.exchange, collect.hosts
        network, feed = collect.network, world.feed
        self.network, self.first_tree = network, network.tree
        coverage = feed.coverage if feed else None
        self.unlogged = coverage.unlogged if coverage else None
        self.lifetime = Lifetime(network, self.unlogged.ratios if self.unlogged else np.zeros(network.count))
        self.scores = Scores(feed.schema if feed else _NO_DATA, self.exchange.threshold, network.counters)
        self.silence = Silence(coverage, network.count, network.counters)
        self.learns = self.has_model = False
        self.rounds: list[tuple[int, float, float, int, float]] = []
        self.projected: list[int] = []
        """The rounds that were not simulated."""
        self.notes: list[str] = []

    def score(self, round_: int) -> float:
        """Returns the round's accuracy."""
        if self.world.feed is None or not (predictors := self.exchange.predictors()):
            return math.nan
        self.learns, self.has_model = True, any(each is not None for each in predictors)
        if not self.silence.scores(round_):
            return math.nan
        return self.scores.add(predictors, self.world.feed.test(round_))

    def add_round(self, round_: int, accuracy: float, energy: float, reported: bool) -> None:
        ledger = self.network.ledger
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

    def record(self, apps: Sequence[App], columns: dict[str, Any], extras: dict[str, pd.DataFrame]) -> Record:
        """With these further `columns` of the summary, and these further tables."""
        network, exchange = self.network, self.exchange
        if self.learns and not network.radios_on and not type(exchange).__module__.startswith("wsnmerge."):
            self.notes.append(_SENT_NOTHING)
        rounds = pd.DataFrame(self.rounds, columns=["round", "accuracy", "energy_j", "alive", "remaining_j"])
        rounds["delivery_ratio"] = [self.collect.intake.delivery_ratio(row[0]) for row in self.rounds]
        lives, appended, node_lives = self.lifetime.columns()
        if self.world.skip:
            rounds["projected"] = rounds["round"].isin(self.projected)
            appended["rounds_projected"] = len(self.projected)
            appended["scores_projected"] = bool(self.projected) and self.learns and not exchange.is_fixed
        summary = self._summary(lives)
        for app in apps:
            summary |= app.summary()
        nodes = node_table(network, self.hosts, self.first_tree)
        return Record(
            summary=summary | self.scores.persistence() | network.router.summary() | appended | columns,
            rounds=rounds,
            nodes=nodes.assign(**node_lives, **degree_columns(self.world)),
            confusion=self.scores.confusion(),
            precision_recall=self.scores.precision_recall(),
            model=exchange.model_json(),
            notes=[
                *warnings(network, self.hosts),
                *self.silence.notes(self.learns, may_sit_out=bool(self.world.applications)),
                *self.lifetime.notes(),
                *self.notes,
                *exchange.notes,
                *(note for app in apps for note in app.notes()),
            ],
            extras=extras,
        )

    def _summary(self, lives: dict[str, float | None]) -> dict[str, float | int | str | None]:
        network, mote, intake = self.network, self.world.network.mote, self.collect.intake
        ledger, traffic, tally = network.ledger, network.traffic, network.traffic.tallies[COLLECT]
        readings_per_node_day = ratio(sum(self.collect.readings), ledger.uptime.sum() / DAY)
        duty_cycles = network.duty_cycles()
        return {
            **self.scores.summary(readings_per_node_day),
            "split": self.world.feed.split if self.world.feed else None,
            "energy_j": float(ledger.spent.sum()),
            "radio_energy_j": float(ledger.spent[[SEND, RECEIVE, LISTEN]].sum()),
            **lives,
            "rounds_run": len(self.rounds),
            "bytes_sent": traffic.on_air.bytes,
            "max_message_bytes": traffic.largest[COLLECT],
            "delivery_ratio": intake.delivery_ratio(),
            "latency_s": intake.latency(),
            "peak_memory_bytes": max(host.peak_bytes for host in self.hosts),
            "ram_bytes": mote.ram if mote else None,
            **tally.columns(),
            "live_nodes": int(ledger.running().sum()),
            "node_count": network.count,
            "duty_cycle": ratio(float(np.nansum(duty_cycles)), int(np.isfinite(duty_cycles).sum())),
            "transmissions": traffic.on_air.transmissions,
            "model_memory_bytes": max(host.model_bytes for host in self.hosts) or None,
            "sink_memory_bytes": self.exchange.sink_bytes(),
        }
