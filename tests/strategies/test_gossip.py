import numpy as np
import pytest

import wsnmerge as wm
from tests.simulation.test_invariants import check_balances
from tests.simulation.worlds import Counting, both_ways, events, line, linked, run
from wsnmerge.strategies.gossip import GossipExchange

pytest_plugins = ["tests.fixtures"]

GRID = {"layout": {"kind": "grid", "count": 9}, "channel": {"kind": "disk", "range": "50 m"}}
FIRE = {"rounds": 1, "data": {"kind": "fire", "readings_per_round": 40}, "network": GRID}


class Flood(wm.PeerExchange):
    """Its own strategy. Each node tells all its neighbours of all the nodes that it has heard of."""

    period = detect = None

    def __init__(self, steps, size=0):
        self.steps, self.size, self.known = steps, size, {}

    def deploy(self, deployment):
        return self

    def train(self, node, round_, rows, work):
        self.known[node] = {node + 1}

    def speak(self, node, neighbours, work):
        yield neighbours, bytes(self.known[node]).ljust(self.size, b"\0")

    def listen(self, node, sender, payload, work):
        self.known[node] |= set(payload) - {0}

    def predictors(self):
        return []


def test_each_reading_counts_once_on_a_graph_with_cycles(monkeypatch):
    held = []
    absorb = GossipExchange.absorb
    monkeypatch.setattr(
        GossipExchange, "absorb", lambda self, _: (held.extend(self.held.values()), absorb(self, _))
    )
    wm.run(FIRE | {"strategies": {"g": {"kind": "gossip", "steps": 30}}})
    assert sum(sketch.counts.sum() for sketch in held) == pytest.approx(9 * 40, rel=1e-12)
    # All have come to the same shares of the classes, up to the rounding of counts.
    shares = np.array([sketch.counts.sum(axis=0) / sketch.counts.sum() for sketch in held])
    assert np.ptp(shares, axis=0).max() < 0.1


def test_gossip_beats_each_nodes_own_model_and_needs_no_sink():
    far = {"network": GRID | {"sink": ["5 km", "0 m"]}, "strategies": {"local": "local", "gossip": "gossip"}}
    local, gossip = wm.run(FIRE | far).summary.itertuples()
    assert gossip.accuracy > local.accuracy + 0.05
    assert (gossip.messages, gossip.delivery_ratio) == (9 * 8, 1)
    assert gossip.max_message_bytes <= 232


def test_messages_to_neighbours_cost_what_they_should():
    # One frame of 1,000 bits over 40 m from each of three nodes, and four receptions. The sink takes no part.
    flood = Flood(2, 108)
    summary = run(flood, **line()).summary
    assert summary["energy_j"] == pytest.approx(2 * 1000 * (3 * 66e-9 + 4 * 50e-9))
    assert summary["messages"] == summary["messages_delivered"] == 8
    assert list(flood.known.values()) == [{1, 2, 3}] * 3


def test_a_link_in_one_direction_makes_no_neighbours():
    record = run(Flood(1), **linked(both_ways(("a", "b"), ("a", "sink")) | {("c", "a"): 1}))
    assert record.summary["messages"] == 2
    assert "1 of 3 nodes have no neighbour" in record.notes[0]


@pytest.mark.parametrize("timing", ["rounds", "continuous"])
@pytest.mark.parametrize("mac", ["ideal", "lpl", "tsch"])
def test_the_balances_hold(mac, timing):
    trace, crashes = [], {"kind": "random", "chance": 0.2, "rounds": 1}
    network = GRID | {"mac": mac, "failures": crashes, "battery": "0.2 J", "mobility": "waypoints"}
    record = run(Flood(3, 200), 5, 5.0, feed=Counting(2), trace=trace, timing=timing, **network)
    check_balances(record, trace, "gossip")
    assert events(trace, "deliver")


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"network.mac": "tdma"}, "reach each other at any time"),
        ({"strategies.g.budget": "8 B"}, "too small"),
    ],
)
def test_what_cannot_work_is_refused_before_a_run(changes, advice):
    (error,) = wm.check(FIRE | {"strategies": {"g": "gossip"}}, changes).errors
    assert advice in error.message


def test_a_message_to_a_stranger_is_an_error():
    flood = Flood(1)
    flood.speak = lambda node, neighbours, work: [([2 - node], b"far")]
    with pytest.raises(TypeError, match="neighbours"):
        run(flood, **line())


def test_an_inactive_node_is_no_neighbour(own_plugins, tmp_path):
    plugin = """
import wsnmerge as wm

class Rest(wm.Application, kind="rest"):
    def run(self, node):
        node.active = node.name != "5"
        yield node.env.timeout(1)
"""
    (tmp_path / "rest.py").write_text(plugin)
    wm.load_plugin(tmp_path / "rest.py")
    more = {"applications": {"rest": "rest"}, "strategies": {"g": "gossip"}, "network.mote": "telosb"}
    computed = wm.run(FIRE, more).nodes.set_index("node")["compute_j"]
    assert computed["5"] == 0 and computed.drop("5").min() > 0
