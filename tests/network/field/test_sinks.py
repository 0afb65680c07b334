"""Several sinks that feed one server."""

import networkx as nx
import numpy as np
import pytest

import wsnmerge as wm
from tests.simulation.test_invariants import check_balances
from tests.simulation.worlds import Census, both_ways, line, linked, run

ENDS = {"sink": None, "sinks": [["0 m", "0 m"], ["280 m", "0 m"]]}
ROUTINGS = ["min-hop", "etx", "min-energy", "energy-aware", "direct", {"kind": "leach", "heads": 0.3}]


def scenario(**network):
    return {"rounds": 1, "network": network, "strategies": {"plain": "packets"}}


def test_a_line_between_two_sinks_spends_what_its_halves_do():
    census = Census(108, back=20)
    nodes = run(census, 2, **line(6, **ENDS)).nodes
    half = run(Census(108, back=20), 2, **line(3)).nodes["energy_j"].tolist()
    assert nodes["parent"].tolist() == ["sink 1", "1", "2", "5", "6", "sink 2"]
    assert nodes["energy_j"].tolist() == pytest.approx(half + half[::-1])
    assert census.counted() == [[1, 2, 3, 4, 5, 6]] * 2
    assert sorted(census.heard) == [1, 2, 3, 4, 5, 6]


def test_routes_are_the_shortest_from_any_sink():
    sinks = [[0, 0], [200, 0], [100, 150]]
    nodes = run(
        Census(),
        layout={"kind": "random", "count": 80, "area": ["200 m", "150 m"]},
        sinks=[[f"{x} m", f"{y} m"] for x, y in sinks],
        channel={"kind": "disk", "range": "40 m"},
    ).nodes
    places = dict(enumerate(np.vstack([nodes[["x_m", "y_m"]], sinks])))
    hops = nx.multi_source_dijkstra_path_length(nx.random_geometric_graph(83, 40, pos=places), {80, 81, 82})
    assert nodes["hops"].fillna(0).tolist() == [hops.get(node, 0) for node in range(80)]


@pytest.mark.parametrize("timing", ["rounds", "continuous"])
@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma"])
@pytest.mark.parametrize("routing", ROUTINGS)
def test_each_contribution_counts_once_under_every_routing(routing, mac, timing):
    trace, census = [], Census(32, back=30, sends_on_change=routing == "etx")
    network = {
        "layout": {"kind": "grid", "count": 12, "area": ["120 m", "40 m"]},
        "sinks": [["20 m", "20 m"], "4", ["100 m", "20 m"]],
        "channel": {"kind": "disk", "range": "35 m"},
        "failures": {"kind": "scripted", "nodes": ["2"], "round": 3},
    }
    record = run(census, 4, trace=trace, timing=timing, routing=routing, mac=mac, **network)
    check_balances(record, trace)
    assert census.counted()[0] == list(range(1, 12))
    assert all(len(set(nodes)) == len(nodes) for nodes in census.counted())
    assert {"sink 1", "4", "sink 3"} & set(record.nodes["parent"])


def test_nodes_turn_to_the_other_sink_when_their_relay_crashes():
    census, crash = Census(), {"kind": "scripted", "nodes": ["1"], "round": 2}
    run(census, 2, **line(6, **ENDS, failures=crash))
    assert census.counted()[1] == [2, 3, 4, 5, 6]


def test_direct_takes_the_better_link_to_a_named_sink():
    links = both_ways(("a", "north"), ("b", "south")) | both_ways(("a", "south"), ("b", "north"), ratio=0.5)
    nodes = run(Census(), **linked(links, sinks=["north", "south"], routing="direct")).nodes
    assert dict(zip(nodes["node"], nodes["parent"], strict=True)) == {"a": "north", "b": "south"}


def test_sinks_by_degrees_reach_the_results_and_the_map(tmp_path):
    (tmp_path / "at.csv").write_text("node,latitude,longitude\na,0,0\nb,0,0.002\nc,0,0.004\n")
    layout = {"kind": "file", "path": str(tmp_path / "at.csv")}
    written = scenario(layout=layout, sinks=[{"latitude": 0, "longitude": -0.001}, "c"], routing="direct")
    result = wm.run(written)
    # A thousandth of a degree on the equator is 111.2 m, and x = 0 is the middle of the nodes.
    sinks = result.facts["worlds"]["plain"]["sinks"]
    assert [sinks["sink 1"][0], sinks["c"][0]] == pytest.approx([-333.6, 222.4], rel=0.003)
    links = result.figure("network").axes[0].lines[0].get_xdata()
    assert links[~np.isnan(links)] == pytest.approx([-222.4, -333.6, 0, 222.4], abs=1)


def test_a_sink_without_a_route_is_noted():
    notes = run(Census(), **line(3, **ENDS)).notes
    assert any("sink 2" in note for note in notes)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"sink": [["0 m", "0 m"], ["9 m", "0 m"]]}, "Write the list as `sinks`"),
        ({"sink": ["1", "2", "3"]}, "write the list as `sinks`"),
        ({"sink": ["a", "b"]}, "under `sinks`"),
        ({"sinks": ["0 m", "0 m"]}, "an item for each sink"),
        ({"sinks": "1"}, "an item for each sink"),
        ({"sinks": [[0, 0]]}, r"sinks\.0.*with units"),
        ({"sinks": ["1", "1"]}, "listed 2 times"),
        ({"sinks": ["1", "77"]}, "sinks.*no node '77'"),
        ({"sinks": ["1"], "sink": "2"}, "Leave one out"),
        ({"sinks": [["0 m", "0 m"]] * 101}, "limit of 100"),
        ({"sinks": ["1", "2"], "layout": {"kind": "line", "count": 2}}, "Every node is a sink"),
        ({"sinks": ["1", {"latitude": 1, "longitude": 2}]}, r"sinks\.1.*`file` layout"),
        (line(sink=None, sinks=[["1 km", "0 m"], ["2 km", "0 m"]]), "sinks.*No node can reach a sink"),
    ],
)
def test_wrong_sinks_are_refused_with_the_cause(network, message):
    with pytest.raises(wm.InputError, match=message):
        wm.run(scenario(**network))


@pytest.mark.parametrize(("routing", "mac"), [("rpl", "tsch"), ("rpl", "lpl"), ("etx", "tsch")])
def test_both_ends_of_a_line_collect_under_rpl_and_duty_cycling(routing, mac):
    trace, census = [], Census(32)
    network = line(6, **ENDS, routing=routing, mac=mac, radio="cc2420")
    record = run(census, 3, trace=trace, timing="continuous", **network)
    check_balances(record, trace)
    assert record.nodes["parent"][[0, 5]].tolist() == ["sink 1", "sink 2"]
    assert census.counted()[-1] == [1, 2, 3, 4, 5, 6]
