"""Small worlds, and strategies simple enough to follow by hand."""

import struct

import numpy as np

from wsnmerge.data.source import Feed
from wsnmerge.network import NetworkSettings
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.simulation.run import simulate
from wsnmerge.simulation.trace import trace as trace_events
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Exchange


def run(
    strategy, rounds=1, period=60.0, until=None, seed=1, feed=None, trace=None, timing="rounds", **network
):
    settings = NetworkSettings.model_validate(network)
    world = World(seed, rounds, period, until, settings, settings.place(seed), feed, None, timing)
    return simulate(world, strategy, *([] if trace is None else [tracing(trace)]))


def tracing(trace):
    return lambda simulation: trace_events(simulation.network, trace.append)


def line(count=3, **changes):
    """Nodes 40 m apart, each of which hears only the next."""
    return {
        "layout": {"kind": "line", "count": count, "spacing": "40 m"},
        "sink": ["0 m", "0 m"],
        "channel": {"kind": "disk", "range": "50 m"},
        **changes,
    }


def linked(ratios, **changes):
    """A network from {(sender, receiver): delivery ratio}. All nodes stand on the sink."""
    names = sorted({name for link in ratios for name in link} - {"sink"})
    senders, receivers = zip(*ratios, strict=True)
    return {
        "layout": {"kind": "points", "names": names, "positions": [[0, 0]] * len(names)},
        "channel": {
            "kind": "links",
            "senders": senders,
            "receivers": receivers,
            "ratios": [*ratios.values()],
        },
        **changes,
    }


def both_ways(*links, ratio=1):
    return {ends: ratio for one, other in links for ends in ((one, other), (other, one))}


def events(trace, kind, node=None):
    return [each for each in trace if each["event"] == kind and node in (None, each["node"])]


class Census(Exchange):
    """Its own strategy. A message lists the nodes that it speaks for, each with the round of its reading."""

    detect = period = None

    def __init__(self, size=0, operations=0, memory=0, back=None, predictor=None, **traits):
        self.size, self.operations, self.memory, self.back = size, operations, memory, back
        self.models = [predictor] if predictor else []
        self.taken, self.heard, self.at_sink = [], [], []
        vars(self).update(traits)

    def deploy(self, deployment):
        return self

    def train(self, node, round_, rows, work):
        self.taken.append(rows)
        work.operations += self.operations
        work.hold(self.memory)
        return [(node + 1, round_)]

    def compose(self, node, own, received, work):
        entries = own + self.read(received)
        return b"".join(struct.pack("<HH", *entry) for entry in entries).ljust(self.size, b"\0")

    def absorb(self, received):
        self.at_sink.append(self.read(received))

    def predictors(self):
        return self.models

    def differs(self, last, new, work):
        return False

    def downlink(self):
        return None if self.back is None else bytes(self.back)

    def hear(self, node, payload, work):
        self.heard.append(node + 1)

    def counted(self):
        """For each round, the nodes that the sink heard of."""
        return [sorted(node for node, _ in entries) for entries in self.at_sink]

    @staticmethod
    def read(messages):
        return [entry for message in messages for entry in struct.iter_unpack("<HH", message) if entry[0]]


class Counting(Feed):
    """Readings that count up from 0 at each node. Three of the four test rows are of class 0."""

    schema = Schema((Attribute("count"),), ("calm", "event"), positive=1)
    split = "by hand"

    def __init__(self, each_round):
        self.each_round = each_round

    def readings(self, node, round_):
        counts = np.arange((round_ - 1) * self.each_round, round_ * self.each_round, dtype=float)
        return Rows(counts[:, None], np.zeros(len(counts), dtype=int))

    def test(self, round_):
        return Rows(np.array([[0.0], [0.0], [0.0], [1.0]]), np.array([0, 0, 0, 1]))


def perfect(x):
    return np.column_stack([1 - x[:, 0], x[:, 0]])
