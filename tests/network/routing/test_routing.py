import math

import networkx as nx
import numpy as np
import pytest

from tests.simulation.worlds import Census, both_ways, events, line, linked, run
from wsnmerge.network import NetworkSettings
from wsnmerge.network.environment import Clock
from wsnmerge.network.network import Network
from wsnmerge.network.phy import links
from wsnmerge.strategies.packets import Packets

FIELD = {
    "layout": {"kind": "random", "count": 150, "area": ["300 m", "300 m"]},
    "channel": {"kind": "disk", "range": "60 m"},
}
# Two ways from d to the sink.
DIAMOND = both_ways(("a", "sink"), ("b", "sink"), ("d", "a")) | both_ways(("d", "b"), ratio=0.999)


def network(seed=1, **settings):
    settings = NetworkSettings.model_validate(settings)
    return Network(settings, settings.place(seed), Clock(60), seed)


def graph_of(points, reach):
    return nx.random_geometric_graph(len(points), reach, pos=dict(enumerate(points.tolist())))


@pytest.mark.parametrize("seed", range(3))
def test_min_hop_agrees_with_networkx(seed):
    net = network(seed, **FIELD)
    hops = nx.shortest_path_length(graph_of(net.field.points, 60), 150)
    assert net.tree.hops == [hops.get(node, 0) for node in range(151)]


def test_min_energy_agrees_with_networkx():
    net = network(**FIELD, routing="min-energy")
    points = net.field.points

    def per_bit(receiver, sender, _=None):
        return 50e-9 + 10e-12 * math.dist(points[sender], points[receiver]) ** 2 + 50e-9 * (receiver != 150)

    ours = {150: 0}
    for node in net.tree.order:
        ours[node] = ours[net.tree.parents[node]] + per_bit(net.tree.parents[node], node)
    least = nx.single_source_dijkstra_path_length(graph_of(points, 60), 150, weight=per_bit)
    assert ours == pytest.approx(least, rel=1e-6, abs=0)


def test_neighbour_tables_of_a_dense_field_lose_few_hops(monkeypatch):
    dense = {**FIELD, "layout": {**FIELD["layout"], "count": 2000}}
    exact = np.array(network(**dense).tree.hops)
    monkeypatch.setattr(links, "MAX_PAIRS", 0)
    extra = np.array(network(**dense).tree.hops) - exact
    assert extra.min() == 0 and extra.mean() < 0.02


@pytest.mark.parametrize(("routing", "parent"), [("min-hop", "sink"), ("direct", "sink"), ("etx", "a")])
def test_etx_prefers_two_good_links_to_a_poor_one(routing, parent):
    ratios = {("a", "sink"): 1, ("b", "a"): 0.9, ("b", "sink"): 0.4}
    assert run(Census(), **linked(ratios, routing=routing)).nodes["parent"][1] == parent


def test_a_link_needs_its_way_back_only_for_acknowledgements():
    ratios = both_ways(("a", "sink"), ("a", "b")) | {("b", "sink"): 1}
    assert [run(Census(), **linked(ratios, mac=mac)).nodes["parent"][1] for mac in ("ideal", "tdma")] == [
        "sink",
        "a",
    ]


def test_the_energy_aware_tree_shares_a_load_between_relays():
    def first_death(routing):
        ratios = both_ways(("a", "sink"), ("b", "sink"), ("d", "a"), ("d", "b"))
        settings = linked(ratios, routing=routing, battery="18 mJ")
        return run(Census(108, combines=False), 300, until="first-death", **settings).summary[
            "first_death_round"
        ]

    # A frame of 1,000 bits costs 0.05 mJ. A relay pays for three a round, or two on average if they share.
    assert first_death("min-energy") == pytest.approx(120, abs=1)
    assert first_death("energy-aware") == pytest.approx(180, abs=3)


def test_leach_makes_each_node_head_once_an_epoch_and_joins_the_nearest():
    net = network(layout={"kind": "random", "count": 100}, channel={"kind": "disk", "range": "1 km"},
                  routing={"kind": "leach", "heads": 0.2})  # fmt: skip
    turns, points = [], net.field.points
    for _ in range(5):
        net.begin_round()
        heads = net.tree.children[100]
        turns += heads
        for node in set(range(100)) - set(heads):
            assert net.tree.parents[node] == min(
                heads, key=lambda head: math.dist(points[head], points[node])
            )
        net.end_round()
    assert sorted(turns) == list(range(100))


@pytest.mark.parametrize(
    ("routing", "first", "last", "tolerance"), [("direct", 109, 234, 0.03), ("leach", 932, 1312, 0.1)]
)
def test_lifetimes_of_the_leach_paper(routing, first, last, tolerance):
    summary = run(
        Packets.choose({"kind": "packets", "size": "250 B", "aggregate": True}),
        rounds=3000,
        until="last-death",
        layout={"kind": "random", "count": 100, "area": ["50 m", "50 m"]},
        sink=["25 m", "-100 m"],
        channel={"kind": "disk", "range": "200 m"},
        radio={"kind": "first-order", "free_space": "100 pJ/bit/m^2", "multipath": "none"},
        mac={"kind": "ideal", "payload": "250 B", "overhead": "0 B"},
        routing=routing,
        battery="0.5 J",
    ).summary
    assert (summary["first_death_round"], summary["last_death_round"]) == pytest.approx(
        (first, last), rel=tolerance
    )


@pytest.mark.parametrize(
    ("mac", "repair", "rounds_without_d"), [("ideal", "60 s", 0), ("tdma", "60 s", 1), ("csma", "150 s", 3)]
)
def test_repair_takes_time_except_under_the_ideal_mac(mac, repair, rounds_without_d):
    census, crash = Census(), {"kind": "scripted", "nodes": ["a"], "round": 2}
    run(
        census,
        rounds=6,
        **linked(DIAMOND, mac=mac, routing={"kind": "etx", "repair": repair}, failures=crash),
    )
    assert census.counted() == [[1, 2, 3]] + [[2]] * rounds_without_d + [[2, 3]] * (5 - rounds_without_d)


def test_repair_costs_a_beacon_and_a_request_to_join():
    trace, crash = [], {"kind": "scripted", "nodes": ["a"], "round": 2}
    run(Census(100), rounds=4, trace=trace, **linked(DIAMOND, mac="tdma", routing="etx", failures=crash))
    sent = [
        [each["bytes"] for each in events(trace, "send", "d") if each["round"] == round_]
        for round_ in (2, 3, 4)
    ]
    assert sent == [[117] * 4, [29, 29, 117], [117]]


def test_a_death_cuts_off_what_lies_behind_it():
    census = Census()
    record = run(census, rounds=3, **line(battery={"capacity": "1 J", "nodes": {"2": "30 µJ"}}))
    # Node 2 pays 8.4 + 13.2 µJ a round, and so fails as it receives in the second.
    assert census.counted() == [[1, 2, 3], [1], [1]]
    assert record.rounds["alive"].tolist() == [3, 2, 2]
    assert (record.summary["lost_dead"], record.summary["lost_no_route"]) == (1, 1)
