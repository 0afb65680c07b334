"""Users' own trees and graphs."""

import math

import networkx as nx
import pytest

import wsnmerge as wm
from tests.simulation.worlds import Census, line, run

pytest_plugins = ["tests.fixtures"]

# A 3-4-5 triangle, and c out of the sink's reach.
SITE = {
    "layout": {"kind": "points", "names": ["a", "b", "c"], "positions": [[30, 0], [30, 40], [60, 40]]},
    "sink": ["0 m", "0 m"],
    "channel": {"kind": "disk", "range": "50 m"},
}
CHAIN = {"a": "sink", "b": "a", "c": "b"}


def result_of(network, **options):
    return wm.run({"rounds": 2, "network": network, "strategies": {"it": "packets"}}, **options)


def given(parents):
    return {"kind": "given", "parents": parents}


def test_the_topology_and_the_tree_are_graphs_also_from_a_folder(tmp_path, no_figures):
    result_of(SITE, out=tmp_path / "out")
    result = wm.load_results(tmp_path / "out")
    graph, tree = result.topology(), result.tree("it")
    assert dict(graph.nodes(data=True)) == {
        "a": {"pos": (30, 0), "sink": False},
        "b": {"pos": (30, 40), "sink": False},
        "c": {"pos": (60, 40), "sink": False},
        "sink": {"pos": (0, 0), "sink": True},
    }
    assert sorted(graph["a"]) == ["b", "c", "sink"] and graph.number_of_edges() == 10
    # 1,064 bits, at 50 nJ + 16 nJ to send them 40 m, and 50 nJ to receive.
    assert graph["a"]["b"] == pytest.approx(
        {"distance": 40, "delivery": 1, "etx": 1, "energy": 1064 * 116e-9}
    )
    # Both of c's ways have two hops. Their squared lengths are 50² + 30² either way, so the first node wins.
    assert dict(list(tree.edges)) == {"a": "sink", "b": "sink", "c": "a"}
    assert tree["b"]["sink"] == graph["b"]["sink"]
    with pytest.raises(wm.InputError, match="Write one of: it"):
        result.tree("other")


@pytest.mark.parametrize("through_a_file", [False, True])
def test_a_graph_goes_out_and_comes_back_in(tmp_path, through_a_file):
    channel = {"kind": "log-normal", "exponent": 2.7}
    first = result_of({"layout": {"kind": "random", "count": 12}, "channel": channel, "routing": "etx"})
    graph = first.topology()
    assert any(delivery < 0.9 for *_, delivery in graph.edges(data="delivery"))
    if through_a_file:
        for own in graph.nodes.values():
            own["x"], own["y"] = own.pop("pos")
        nx.write_graphml(graph, graph := str(tmp_path / "site.graphml"))
    second = result_of({"graph": graph, "routing": "etx"})
    assert nx.utils.graphs_equal(second.topology(), first.topology())
    assert nx.utils.graphs_equal(second.tree(), first.tree())
    assert second.nodes["send_j"].tolist() == pytest.approx(first.nodes["send_j"].tolist())


def test_a_plain_graph_has_perfect_links_both_ways():
    result = result_of({"graph": nx.path_graph(4), "sink": 0, "mac": "tdma"})
    assert result.nodes[["node", "parent"]].to_numpy().tolist() == [["1", "0"], ["2", "1"], ["3", "2"]]
    assert result.summary["delivery_ratio"][0] == 1


def test_a_sweep_takes_a_graph_and_gives_it_back():
    scenario = {
        "rounds": 1,
        "network": {"graph": nx.star_graph(["sink", "a", "b"])},
        "strategies": {"it": "packets"},
    }
    result = wm.sweep(
        scenario | {"sweep": {"replications": 2, "vary": {"strategies.it.size": ["8 B", "9 B"]}}}, jobs=1
    )
    assert sorted(result.topology().pred["sink"]) == sorted(result.tree().pred["sink"]) == ["a", "b"]


def with_node(**attributes):
    graph = nx.path_graph(["sink", "a"])
    graph.nodes["a"].update(attributes)
    return graph


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"graph": nx.path_graph(3)}, "The graph has no sink"),
        ({"graph": nx.empty_graph(["sink", "a"])}, "no edges"),
        ({"graph": with_node(pos=(1, 2))}, "'sink' needs a position"),
        ({"graph": nx.Graph([("a", "sink", {"distance": 5})])}, "'a' needs a position"),
        ({"graph": nx.Graph([("a", "sink", {"delivery": 80})])}, "from 'a' to 'sink' is 80"),
        ({"graph": nx.path_graph(["sink", 1, "1"])}, "Two nodes of the graph are called '1'"),
        ({"graph": with_node(), "layout": "grid"}, "in place of `layout`"),
        ({"graph": "absent.graphml"}, "a GraphML file that exists"),
        ({"graph": __file__}, "cannot be read as GraphML"),
        (SITE | {"routing": given({"a": "b", "b": "c", "c": "a"})}, "has a loop: a → b → c → a"),
        (SITE | {"routing": given({"a": "snik"})}, "names 'snik', which is no node. Did you mean 'sink'"),
        (SITE | {"routing": given(CHAIN | {"c": "sink"})}, "from 'c' to 'sink', which does not exist"),
        (SITE | {"routing": given({"sink": "a"})}, "gives the sink 'sink' a parent"),
        (SITE | {"routing": given({"b": "a"})}, "leads no node to the sink"),
    ],
)
def test_a_wrong_graph_or_tree_is_refused_by_name(network, message):
    with pytest.raises(wm.InputError, match=message):
        result_of(network)


def test_a_given_tree_is_kept_and_is_cut_where_a_node_is_down():
    census, crash = Census(), {"kind": "scripted", "nodes": ["b"], "round": 2, "rounds": 1}
    record = run(census, 3, **SITE, routing=given(nx.DiGraph(CHAIN.items())), failures=crash)
    assert record.nodes["parent"].tolist() == ["sink", "a", "b"]
    assert census.counted() == [[1, 2, 3], [1], [1, 2, 3]]


def test_a_rule_sees_the_live_nodes_with_their_batteries():
    seen = []

    class Nearest(wm.Routing):
        kind = "nearest"

        def tree(self, graph):
            seen.append(dict(graph.nodes(data="battery")))
            return dict(nx.bfs_predecessors(graph.reverse(), "sink"))

    crash = {"kind": "scripted", "nodes": ["2"], "round": 2}
    run(Census(108), 3, **line(2, routing=Nearest(renew=2), failures=crash, battery="1 mJ"))
    # Node 1 receives 1,000 bits for 50 µJ in the first round, and sends as many for 66 µJ in each.
    assert seen == [
        {"1": 1e-3, "2": 1e-3, "sink": math.inf},
        {"1": pytest.approx(884e-6), "sink": math.inf},
        {"1": pytest.approx(818e-6), "sink": math.inf},
    ]
