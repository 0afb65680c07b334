"""One strategy in one world, from the first round to the last."""

import math
from collections.abc import Callable

import pandas as pd

from wsnmerge.network.energy.ledger import LISTEN, RECEIVE, SEND
from wsnmerge.network.energy.power import DAY
from wsnmerge.network.messages import Trace
from wsnmerge.network.network import Network
from wsnmerge.rows import Schema
from wsnmerge.simulation.apps.collect import Node, Sink
from wsnmerge.simulation.apps.reuse import Reuse
from wsnmerge.simulation.measures.lifetime import Lifetime
from wsnmerge.simulation.measures.record import Record
from wsnmerge.simulation.measures.scoring import Scores, ratio
from wsnmerge.simulation.measures.silence import Silence
from wsnmerge.simulation.measures.tables import node_table, warnings
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Deployment, Exchange, Strategy

_NO_DATA = Schema((), ("",))


def simulate(
    world: World,
    strategy: Strategy,
    on_round: Callable[[int, Exchange], None] | None = None,
    trace: Trace | None = None,
) -> Record:
    """`on_round` is called after each round is scored, and `trace` with each event of the network."""
    schema = world.feed.schema if world.feed else None
    network = world.network
    frame, _ = network.mac.frame(network.radio)
    lossless = network.channel.kind == "disk" and network.mac.kind in ("ideal", "tdma")
    deployment = Deployment(world.field.names, schema, world.learner, world.seed, frame, not lossless)
    exchange = strategy.deploy(deployment)
    simulation = _Simulation(world, exchange, trace)
    for round_ in range(1, world.rounds + 1):
        simulation.play(round_)
        if on_round:
            on_round(round_, exchange)
        if world.until in simulation.lifetime.reached:
            simulation.forfeit(range(round_ + 1, world.rounds + 1))
            break
    return simulation.record()


class _Simulation:
    def __init__(self, world: World, exchange: Exchange, trace: Trace | None) -> None:
        self.world, self.exchange = world, exchange
        network = Network(world.network, world.field, world.period, world.seed, trace, exchange.sends)
        self.network = network
        collects = (world.network.collecting(world.field, world.seed) & exchange.combines).tolist()
        self.reuse = Reuse(network, exchange, collects) if exchange.sends_on_change else None
        self.nodes = [
            Node(number, network, exchange, world.feed, collects[number], self.reuse)
            for number in range(len(collects))
        ]
        self.sink = Sink(network, exchange, self.reuse)
        self.receivers = [*(node.receive for node in self.nodes), self.sink.receive]
        self.first_tree = network.tree
        self.lifetime = Lifetime(network)
        self.scores = Scores(world.feed.schema if world.feed else _NO_DATA, exchange.threshold)
        self.silence = Silence(world.feed.coverage if world.feed else None, len(self.nodes))
        self.learns = False
        self.contributions = self.delivered = 0
        self.rounds: list[tuple[int, float, float, int, float, float]] = []
        self.notes: list[str] = []

    def play(self, round_: int) -> None:
        network = self.network
        network.begin_round(self.receivers)
        if round_ == 1:
            self.first_tree = network.tree
        if self.reuse:
            self.reuse.begin_round()

        env = network.traffic.env
        running = [node for node in self.nodes if network.ledger.up[node.number]]
        for node in running:
            node.contributes = False
            env.process(node.live(round_))
        env.run(until=self.world.period)

        contributors = [node.number for node in running if node.contributes]
        quiet = self.silence.keeps_model(round_, {node.number: node.taken for node in running})
        keeps_model = quiet and self.exchange.sends and not contributors
        arrived = self.sink.absorb(keeps_model)
        delivered = (arrived & sum(1 << number for number in contributors)).bit_count()
        self.contributions += len(contributors)
        self.delivered += delivered
        accuracy = self._score(round_)
        if not keeps_model and (payload := self.exchange.downlink()) is not None:
            for number in network.send_down(len(payload)):
                self.nodes[number].hear(payload)

        energy = network.end_round()
        self.lifetime.update(self.silence.is_typical(round_))
        alive, remaining = sum(network.ledger.up) - 1, sum(network.ledger.left[:-1])
        self.rounds.append((round_, accuracy, energy, alive, remaining, ratio(delivered, len(contributors))))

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
        columns = ["round", "accuracy", "energy_j", "alive", "remaining_j", "delivery_ratio"]
        return Record(
            summary=self._summary(),
            rounds=pd.DataFrame(self.rounds, columns=columns),
            nodes=node_table(self.network, self.nodes, self.first_tree),
            confusion=self.scores.confusion(),
            precision_recall=self.scores.precision_recall(),
            model=self.exchange.model_json(),
            notes=warnings(self.network, self.nodes)
            + self.silence.notes(self.learns)
            + [*self.notes, *self.exchange.notes],
        )

    def _summary(self) -> dict[str, float | int | str | None]:
        ledger, traffic, mote = self.network.ledger, self.network.traffic, self.world.network.mote
        readings_per_node_day = ratio(sum(node.readings for node in self.nodes), ledger.uptime.sum() / DAY)
        return {
            **self.scores.summary(readings_per_node_day),
            "split": self.world.feed.split if self.world.feed else None,
            "energy_j": float(ledger.spent.sum()),
            "radio_energy_j": float(ledger.spent[[SEND, RECEIVE, LISTEN]].sum()),
            **self.lifetime.summary(),
            "rounds_run": len(self.rounds),
            "bytes_sent": traffic.bytes_sent,
            "max_message_bytes": traffic.largest_payload,
            "delivery_ratio": ratio(self.delivered, self.contributions),
            "latency_s": ratio(self.sink.total_latency, self.sink.arrivals),
            "peak_memory_bytes": max(node.peak_bytes for node in self.nodes),
            "ram_bytes": mote.ram if mote else None,
            "messages": traffic.messages,
            "messages_delivered": traffic.delivered,
            **{f"lost_{cause}": count for cause, count in traffic.lost.items()},
            "live_nodes": int(ledger.running().sum()),
            "node_count": len(self.nodes),
        }
