"""SimPy runs the nodes and networkx finds the routes: a change to either library shows in the results."""

import networkx as nx
import pytest
import simpy

import wsnmerge as wm
from tests.simulation.worlds import Census, both_ways, linked, run

SCENARIOS = [
    "demo",
    *(pytest.param(name, marks=pytest.mark.shared) for name in ("intel", "room", "waveform", "weather")),
]


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_node_trains_in_a_simpy_process_and_sends_along_networkxs_tree(name, shared, monkeypatch):
    environments, searches, trained_in = [], [], set()
    start, search = simpy.Environment.__init__, nx.dijkstra_predecessor_and_distance

    def started(env):
        environments.append(env)
        start(env)

    def searched(*arguments, **named):
        searches.append(search(*arguments, **named))
        return searches[-1]

    class Watched(Census):
        def train(self, node, *rest):
            (env,) = environments
            assert isinstance(env.active_process, simpy.Process)
            trained_in.add(env.active_process)
            return super().train(node, *rest)

    class Counted(wm.Strategy):
        kind = "counted"

        def deploy(self, deployment):
            environments.clear()
            return Watched()

    monkeypatch.setattr(simpy.Environment, "__init__", started)
    monkeypatch.setattr(nx, "dijkstra_predecessor_and_distance", searched)
    scenario = name if name == "demo" else shared / "fleets" / name / "scenario.yaml"
    result = wm.run(scenario, {"rounds": 2, "strategies": {"it": Counted()}})
    ((nearer, _),), names = searches, [*result.nodes["node"], *result.facts["worlds"]["it"]["sinks"]]
    assert len(trained_in) == 2 * len(result.nodes)
    assert result.nodes["parent"].tolist() == [names[min(nearer[node])] for node in range(len(result.nodes))]


def test_the_routes_are_whatever_networkx_finds(monkeypatch):
    detour = {0: [1], 1: [2], 2: [-1]}, {}
    monkeypatch.setattr(nx, "dijkstra_predecessor_and_distance", lambda *_, **__: detour)
    nodes = run(Census(), **linked(both_ways(("a", "sink"), ("b", "sink"), ("a", "b")))).nodes
    assert nodes["parent"].tolist() == ["b", "sink"]


def test_nothing_happens_unless_simpy_steps(monkeypatch):
    monkeypatch.setattr(simpy.Environment, "run", lambda *_: None)
    assert run(Census(), **linked(both_ways(("a", "sink")))).summary["messages"] == 0
