"""One strategy in one world, from the first round to the last."""

import math
from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np
import pandas as pd

from wsnmerge.data.source import Rhythm
from wsnmerge.kinds import optional_method
from wsnmerge.network.clock import Clock
from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.messages import COLLECT, Trace
from wsnmerge.network.network import Network
from wsnmerge.rows import Schema
from wsnmerge.simulation.apps.base import App
from wsnmerge.simulation.apps.collect import Collect, Observer
from wsnmerge.simulation.apps.downlink import Downlink
from wsnmerge.simulation.apps.gossip import Gossip
from wsnmerge.simulation.host import Host
from wsnmerge.simulation.measures.lifetime import Lifetime
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import Scores, ratio
from wsnmerge.simulation.measures.silence import Silence
from wsnmerge.simulation.measures.tables import degree_columns, node_table, warnings
from wsnmerge.simulation.measures.totals import Counting, Totals
from wsnmerge.simulation.replay.recorder import Recorder
from wsnmerge.simulation.skipping import Skipping, skipping_note
from wsnmerge.simulation.watching import start_alarms
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Exchange, Strategy, notes_of
from wsnmerge.strategies.detection.equip import Equipped, equip
from wsnmerge.strategies.peers.base import PeerExchange
from wsnmerge.units import DAY

_NO_DATA = Schema((), ("",))
SENT_NOTHING = (
    "This plugin sent nothing, so its energy is true only if each model comes from one node's own readings. "
    "Nodes that talk to each other need a `PeerExchange`."
)


def simulate(
    world: World,
    strategy: Strategy,
    on_round: Callable[[int, Exchange], None] | None = None,
    trace: Trace | None = None,
    observers: Sequence[Observer] = (),
    recorder: Recorder | None = None,
) -> Record:
    """`on_round` is called after each round is scored, and `trace` with each event of the network."""
    simulation = _Simulation(world, equip(strategy, world.deployment), trace)
    simulation.collect.observers += observers
    if recorder:
        recorder.attach(simulation.collect, simulation.alarms)
    if world.skip and not observers:
        simulation.start_skipping()
    while (round_ := simulation.clock.round + 1) <= world.rounds:
        if recorder:
            recorder.begin_round(round_)
        simulation.play(round_)
        if recorder:
            recorder.end_round(accuracy=simulation.rounds[-1][1])
        if on_round:
            on_round(round_, simulation.exchange)
        if world.until in simulation.lifetime.reached:
            simulation.forfeit(range(round_ + 1, world.rounds + 1))
            break
        simulation.project()
    return simulation.record()


class _Simulation:
    def __init__(self, world: World, equipped: Equipped, trace: Trace | None) -> None:
        exchange = equipped.exchange
        self.world, self.exchange = world, exchange
        self.clock = Clock(world.period, world.timing)
        routes = exchange.sends or world.alarms is not None
        radios_on = routes or isinstance(exchange, PeerExchange)
        network = Network(world.network, world.field, self.clock, world.seed, trace, radios_on, routes)
        self.network = network
        self.hosts = [Host(number, network) for number in range(network.count)]
        network.on_down.append(lambda node: self.hosts[node].reset())
        self.downlink = Downlink(network, self.hosts, exchange)
        self.collect = Collect(network, self.hosts, exchange, world, self.downlink)
        self.alarms = start_alarms(world, self.collect, equipped.reporting) if world.alarms else None
        # Nodes take up their detectors before they train on the round's readings, which are yet to come.
        self.apps: list[App] = [app for app in (self.downlink, self.alarms, self.collect) if app]
        if isinstance(exchange, PeerExchange):
            self.apps.append(Gossip(network, self.hosts, exchange))
        self.first_tree = network.tree
        self.lifetime = Lifetime(network)
        self.scores = Scores(world.feed.schema if world.feed else _NO_DATA, exchange.threshold)
        self.silence = Silence(world.feed.coverage if world.feed else None, network.count)
        self.learns = False
        self.rounds: list[tuple[int, float, float, int, float]] = []
        self.skipping: Skipping | None = None
        self.projected: list[int] = []
        """The rounds that were not simulated."""
        self.notes = list(equipped.notes)

    def play(self, round_: int) -> None:
        network, collect = self.network, self.collect
        network.begin_round()
        if round_ == 1:
            self.first_tree = network.tree
        if collect.senses:
            collect.senses.begin_round()
        for app in self.apps:
            app.begin_round()
        self.clock.run()
        if self.alarms:
            self.alarms.end_round()

        quiet = self.silence.keeps_model(round_, collect.taken)
        keeps_model = quiet and self.exchange.sends and not collect.contributing
        collect.end_round(keeps_model)
        accuracy = self._score(round_)
        if not keeps_model and (payload := self.exchange.downlink()) is not None:
            self.downlink.send(payload)

        energy = network.end_round()
        self.lifetime.update(self.silence.is_typical(round_))
        alive, remaining = sum(network.ledger.up[: network.count]), sum(network.ledger.left[: network.count])
        self.rounds.append((round_, accuracy, energy, alive, remaining))

    def start_skipping(self) -> None:
        network, feed = self.network, self.world.feed
        # Nodes that have stood still so far may yet set off.
        moves = network.settings.mobility and network.radios_on
        if moves or (rhythm := feed.rhythm() if feed else Rhythm()) is None:
            return
        counting: list[Counting] = [
            network,
            network.mac,
            *network.mac.counters,
            network.traffic,
            *network.traffic.tallies,
            *self.apps,
        ]
        counting += [self.collect.server, self.scores, self.silence]
        counting += [self.alarms.detection] if self.alarms else []
        self.skipping = Skipping(self.world, rhythm, network, self.exchange, Totals(counting))

    def project(self) -> None:
        """After a round, leave out as many as can be foreseen."""
        if (skipping := self.skipping) is None:
            return
        skipping.observe(self.silence.is_typical(self.clock.round))
        if (leap := skipping.leap()) is None:
            return
        count, alive = len(leap.rounds), int(self.network.ledger.running().sum())
        optional_method(self.exchange, Exchange.repeat)(skipping.cycle, count)
        if self.collect.reuse:
            self.collect.reuse.leap(count)
        self.lifetime.update(rounds=count)
        self.projected += leap.rounds
        self.rounds += zip(
            leap.rounds, repeat(math.nan), leap.energy, repeat(alive), leap.remaining, strict=False
        )

    def _score(self, round_: int) -> float:
        if self.world.feed is None or not (predictors := self.exchange.predictors()):
            return math.nan
        self.learns = True
        if not self.silence.scores(round_):
            return math.nan
        return self.scores.add(predictors, self.world.feed.test(round_))

    def forfeit(self, rounds: range) -> None:
        """Rounds after the network's end count as wrong, so that dying early does not pay."""
        if self.world.feed and self.learns and rounds:
            for round_ in filter(self.silence.scores, rounds):
                self.scores.add([None], self.world.feed.test(round_))
            self.notes.append(
                f"The run ended with round {rounds.start - 1:,} ({self.world.until}). Scores are over all "
                f"{self.world.rounds:,} rounds, and count the rest as wrong."
            )

    def record(self) -> Record:
        self.network.traffic.close()
        if (
            self.learns
            and not self.network.radios_on
            and not type(self.exchange).__module__.startswith("wsnmerge.")
        ):
            self.notes.append(SENT_NOTHING)
        rounds = pd.DataFrame(self.rounds, columns=["round", "accuracy", "energy_j", "alive", "remaining_j"])
        rounds["delivery_ratio"] = [self.collect.server.delivery_ratio(row[0]) for row in self.rounds]
        lives, appended, node_lives = self.lifetime.columns()
        if self.world.skip:
            rounds["projected"] = rounds["round"].isin(self.projected)
            appended["rounds_projected"] = len(self.projected)
            if self.alarms and self.skipping and self.projected:
                rate = self.alarms.detection.summary()["false_alarms_per_week"]
                appended["false_alarms_per_week_at_most"] = self.skipping.weekly_bound(rate or 0)
            self.notes.append(skipping_note(len(self.projected), self.alarms is not None))
        return Record(
            summary=self._summary(lives) | appended,
            rounds=rounds,
            nodes=node_table(self.network, self.hosts, self.first_tree).assign(
                **node_lives, **degree_columns(self.world)
            ),
            confusion=self.scores.confusion(),
            precision_recall=self.scores.precision_recall(),
            model=self.exchange.model_json(),
            notes=warnings(self.network, self.hosts)
            + self.silence.notes(self.learns)
            + self.lifetime.notes()
            + [*self.notes, *notes_of(self.exchange), *(self.alarms.notes() if self.alarms else ())],
            extras=self.alarms.detection.tables() if self.alarms else {},
        )

    def _summary(self, lives: dict[str, float | None]) -> dict[str, float | int | str | None]:
        network, mote, server = self.network, self.world.network.mote, self.collect.server
        ledger, traffic, tally = network.ledger, network.traffic, network.traffic.tallies[COLLECT]
        readings_per_node_day = ratio(sum(self.collect.readings), ledger.uptime.sum() / DAY)
        duty_cycles = network.duty_cycles()
        summary = {
            **self.scores.summary(readings_per_node_day),
            "split": self.world.feed.split if self.world.feed else None,
            "energy_j": float(ledger.spent.sum()),
            "radio_energy_j": float(ledger.spent[[SEND, RECEIVE, LISTEN]].sum()),
            **lives,
            "rounds_run": len(self.rounds),
            "bytes_sent": traffic.bytes_sent,
            "max_message_bytes": tally.largest_payload,
            "delivery_ratio": server.delivery_ratio(),
            "latency_s": server.latency(),
            "peak_memory_bytes": max(host.peak_bytes for host in self.hosts),
            "ram_bytes": mote.ram if mote else None,
            **tally.columns(),
            "live_nodes": int(ledger.running().sum()),
            "node_count": network.count,
            "duty_cycle": ratio(float(np.nansum(duty_cycles)), int(np.isfinite(duty_cycles).sum())),
            "transmissions": traffic.transmissions,
            "model_memory_bytes": max(host.model_bytes for host in self.hosts) or None,
            "sink_memory_bytes": optional_method(self.exchange, Exchange.sink_bytes)(),
        }
        for app in self.apps:
            summary |= app.summary()
        return summary | self.scores.persistence() | network.router.summary()
