"""What is measured of one simulation, round by round, and the record that it makes."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats
from wsnmerge.contracts import is_ours
from wsnmerge.data.globe import to_degrees
from wsnmerge.data.source import Coverage
from wsnmerge.network.energy.ledger import CAUSES, LISTEN, RECEIVE, SEND
from wsnmerge.network.messages import COLLECT, DOWNLINK, GOSSIP
from wsnmerge.network.topology import NO_PARENT
from wsnmerge.notes import Note
from wsnmerge.rows import Schema
from wsnmerge.simulation.apps.base import App
from wsnmerge.simulation.apps.collect import Collect
from wsnmerge.simulation.measures.lifetime import Lifetime
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import Scores, ratio
from wsnmerge.units import DAY

_OF_ROUNDS = ["round", "accuracy", "energy_j", "alive", "remaining_j"]
_NO_DATA = Schema((), ("",))
_NOTABLE_SHARE = 0.05
"""Of messages that are lost, or of time that nodes are down."""
_SENT_NOTHING = Note(
    "sent-nothing",
    "This plugin sent nothing, so its energy is true only if each model comes from one node's own readings.",
    "Nodes that talk to each other need a `PeerExchange`.",
)
REMEDIES = {
    "collision": ("collided or found the channel busy", "Raise network.mac.spread, or use tdma."),
    "queue": ("met a full queue", "Raise network.mac.queue."),
    "late": ("came after their parent's deadline", "Raise network.mac.wait or the period."),
    "unsent": ("were still queued when their round, or the run, ended", "Raise the period, or send less."),
}


class Scorecard:
    def __init__(self, collect: Collect, notes: list[str]) -> None:
        world, network, feed = collect.world, collect.network, collect.feed
        self.collect, self.world, self.exchange, self.hosts = collect, world, collect.exchange, collect.hosts
        self.network, self.first_tree, self.notes = network, network.tree, notes
        always = Coverage(range(1, world.rounds + 1), frozenset(), np.full(network.count, world.rounds))
        self.coverage = (feed and feed.coverage) or always
        unlogged = self.coverage.unlogged
        self.lifetime = Lifetime(network, unlogged.ratios if unlogged else np.zeros(network.count))
        schema, in_order = (feed.schema, feed.split != "fresh rows") if feed else (_NO_DATA, False)
        self.scores = Scores(schema, self.exchange.threshold, network.counters, in_order)
        self.learns = self.has_model = False
        self.rounds: list[tuple[int, float, float, int, float]] = []
        self.projected: list[int] = []
        """The rounds that were not simulated."""
        self._readers: set[int] = set()
        self._counts = network.counters.take(without_readings=0, down=0, all_down=0)

    def is_typical(self, round_: int) -> bool:
        """Whether the log runs in this round, so that its cost says something about the nodes' life."""
        return round_ in self.coverage.span and round_ not in self.coverage.outages

    def count_readers(self, round_: int) -> bool:
        """Returns whether the sink may keep its last model.

        It may if nobody took a reading, while a node that reads is alive: dying early must not pay.
        """
        taken, counts, scored = self.collect.taken, self._counts, round_ in self.coverage.span
        self._readers.update(node for node, rows in taken.items() if rows)
        counts.down += self.network.count - len(taken)
        counts.all_down += not taken
        readers, last_rows = self._readers & taken.keys(), self.coverage.last_rows
        if any(taken.values()) or not readers:
            return False
        # A node whose rows have ended is no reason to expect more, unless the whole log is silent.
        keeps = not scored or not last_rows[list(readers)].max() < round_ <= last_rows.max()
        counts.without_readings += keeps and scored
        return keeps

    def score(self, round_: int) -> float:
        """Returns the round's accuracy."""
        if self.world.feed is None or not (predictors := self.exchange.predictors()):
            return math.nan
        self.learns, self.has_model = True, any(each is not None for each in predictors)
        if round_ not in self.coverage.span:
            return math.nan
        return self.scores.add(predictors, self.world.feed.test(round_))

    def add_round(self, round_: int, accuracy: float, energy: float) -> None:
        ledger, last = self.network.ledger, self.world.rounds
        reported = round_ <= last - last % self.collect.cadence.rounds
        self.lifetime.update(self.is_typical(round_), reported=reported)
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
            span = self.coverage.span
            for round_ in range(max(rounds.start, span.start), min(rounds.stop, span.stop)):
                self.scores.add([None], self.world.feed.test(round_))
            ended = f"The run ended with round {rounds.start - 1:,} ({self.world.until})."
            scored = f"Scores are over all {self.world.rounds:,} rounds, and count the rest as wrong."
            self.notes.append(Note("ended-early", f"{ended} {scored}"))

    def record(self, apps: Sequence[App]) -> Record:
        record = Record(
            summary=self._summary() | self.network.router.summary(),
            rounds=pd.DataFrame(self.rounds, columns=_OF_ROUNDS),
            nodes=self._nodes(),
            confusion=self.scores.confusion(),
            precision_recall=self.scores.precision_recall(),
            model=self.exchange.model_json(),
            notes=[*self.warnings(), *self._notes_on_silence()],
        )
        self.lifetime.report(record)
        if self.learns and not self.network.radios_on and not is_ours(type(self.exchange)):
            self.notes.append(_SENT_NOTHING)
        record.notes.extend([*self.notes, *self.exchange.notes])
        for app in apps:
            app.report(record)
        if self.world.skip:
            record.rounds["projected"] = record.rounds["round"].isin(self.projected)
            record.summary["rounds_projected"] = len(self.projected)
            record.summary["scores_projected"] = (
                bool(self.projected) and self.learns and not self.exchange.is_fixed
            )
        return record

    def _summary(self) -> dict[str, Any]:
        network, mote, hosts = self.network, self.world.network.mote, self.hosts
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

    def _nodes(self) -> pd.DataFrame:
        network, tree, count = self.network, self.first_tree, self.network.count
        ledger, field, names, links = network.ledger, network.field, network.traffic.names, network.links
        causes = {f"{cause}_j": joules for cause, joules in zip(CAUSES, ledger.spent, strict=True)}
        if not network.leak.any():
            del causes["self_discharge_j"]
        chances, up, down = np.full((3, count), np.nan)
        if not links.have_moved:  # How good each node's first link is, if nothing else is on air.
            senders = np.array(tree.order, dtype=int)
            parents = np.array(tree.parents)[senders]
            chances[senders] = links.success(senders, parents, network.mac.payload + network.mac.overhead)
            up[senders], down[senders] = network.mac.margins(senders, parents)
        columns = {
            "node": field.names,
            "energy_j": ledger.spent.sum(axis=0),
            **causes,
            "remaining_j": ledger.remaining(),
            "battery_j": ledger.capacities,
            "harvested_j": ledger.harvested,
            "death_round": pd.array(network.death_rounds, dtype="Int64"),
            "peak_memory_bytes": [host.peak_bytes for host in self.hosts],
            "x_m": field.positions[:, 0],
            "y_m": field.positions[:, 1],
            "parent": ["" if each == NO_PARENT else names[each] for each in tree.parents[:count]],
            "hops": pd.array([hops or None for hops in tree.hops[:count]], dtype="Int64"),
            "duty_cycle": network.duty_cycles(),
            "link_delivery": chances,
            "link_margin_db": np.minimum(up, down),
            "uplink_margin_db": up,
            "downlink_margin_db": down,
            **({"only_sink": network.only_sinks} if len(field.sinks) > 1 else {}),
            **network.mac.node_columns(),
        }
        if centre := self.world.centre:
            columns["latitude"], columns["longitude"] = to_degrees(field.positions, centre).T
        return pd.DataFrame(columns)

    def warnings(self) -> Iterator[str]:
        """Those on the network and the motes, which hold whatever the scores."""
        network, hosts, tallies = self.network, self.hosts, self.network.traffic.tallies
        yield from network.notes
        tally, down = tallies[GOSSIP] if tallies[GOSSIP].messages else tallies[COLLECT], tallies[DOWNLINK]
        for cause, (fate, advice) in {**REMEDIES, **network.mac.remedies}.items():
            if (share := ratio(tally.lost[cause], tally.messages)) > _NOTABLE_SHARE:
                yield Note(f"lost-{cause}", f"{share:.0%} of the messages {fate}.", advice)
        yield from network.mac.notes()
        if (share := ratio(down.messages - down.delivered, down.messages)) > _NOTABLE_SHARE:
            yield Note("lost-downlinks", f"{share:.0%} of the downlinks never reached their node.")
        mote = network.settings.mote
        if mote and (over := [host.peak_bytes for host in hosts if host.peak_bytes > mote.ram]):
            fact = f"{len(over)} of {len(hosts)} nodes need more memory than the mote's {mote.ram:,} B"
            yield Note("memory", f"{fact}: up to {max(over):,} B.")
        if (longest := max(host.longest_step for host in hosts)) > network.clock.period:
            fact = f"A node computes for {longest:,.0f} s in a round, which is longer than the period."
            yield Note("slow-node", fact)

    def _notes_on_silence(self) -> Iterator[str]:
        counts, rounds = self._counts, range(1, len(self.rounds) + 1)
        of_all, down = f"of {len(rounds):,} rounds", counts.down / self.network.count / len(rounds)
        if self.learns and counts.without_readings:
            fact = f"In {counts.without_readings:,} {of_all} the live nodes had no readings to learn from"
            yield Note("no-readings", f"{fact}, so any model stayed as it was.")
        if outside := sum(round_ not in self.coverage.span for round_ in rounds):
            fact = f"{outside:,} {of_all} come before the first label or after the last reading."
            yield Note("outside-log", f"{fact} They are not scored, and life is projected without them.")
        if gaps := sum(not self.is_typical(round_) for round_ in rounds) - outside:
            yield Note(
                "log-gaps", f"Gaps in the log cover {gaps:,} {of_all}. Life is projected without them."
            )
        if self.learns and (counts.all_down or down > _NOTABLE_SHARE):
            state = "down or inactive" if self.world.applications else "down"
            whole = f", and all of them in {counts.all_down:,} {of_all}" if counts.all_down else ""
            yield Note(
                "nodes-down",
                f"Nodes were {state} for {down:.0%} of the time{whole}. Scores are those of the model on "
                "test rows from the whole field, also on readings that nobody took. 'Delivered' counts only "
                "what live nodes had to send.",
            )
