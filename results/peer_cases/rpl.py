"""`rpl` over `tsch` beside TSCH-Sim, whose means over three seeds are in rpl.csv.

After 600 s of warm-up, every node sends 50 B at a fresh time in each minute of an hour. The sink is node 1.
"""

from pathlib import Path

import networkx as nx
import pandas as pd

from wsnmerge.network.events import Rerouted
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load
from wsnmerge.simulation.run import simulate

CASES = pd.read_csv(Path(__file__).with_suffix(".csv"))
WARM_UP = 600
GRAPHS = {
    "line5": lambda: nx.path_graph(6),
    "star10": lambda: nx.star_graph(10),
    "grid9": lambda: nx.grid_2d_graph(3, 3),
    "grid25": lambda: nx.grid_2d_graph(5, 5),
}


def once(case, seed):
    graph = nx.convert_node_labels_to_integers(GRAPHS[case.topology](), 1)
    nx.set_edge_attributes(graph, case.link_ratio, "delivery")
    mac = {"kind": "tsch", "schedule": case.schedule, "least_backoff": 1}
    scenario = load(
        {
            "duration": "1 h",
            "period": "1 min",
            "network": {"graph": graph, "sink": "1", "radio": "nrf52840", "mac": mac, "routing": "rpl"},
            "strategies": {"plain": {"kind": "packets", "size": "50 B", "arrivals": "uniform"}},
        }
    )
    joined = []

    def watch(simulation):
        def rerouted(_):
            if len(simulation.network.tree.order) == len(graph) - 1:
                joined.append(simulation.clock.env.now + WARM_UP)

        simulation.events.on(Rerouted, rerouted)

    found = simulate(
        build_world(scenario, read_inputs(scenario), seed), scenario.strategies["plain"], watch
    ).summary
    return {
        "join_s": joined[0],
        "control_per_h": found["routing_messages"],
        "delivery": found["messages_delivered"] / (found["messages"] - found["lost_unsent"]),
        "latency_s": found["latency_s"],
        "duty_pct": 100 * found["duty_cycle"],
    }


def ours(case, seeds=3):
    return pd.DataFrame([once(case, seed) for seed in range(1, seeds + 1)]).mean()


def compare():
    """Each case in two rows, the peer's and ours."""
    own = CASES.assign(**pd.DataFrame([ours(case) for case in CASES.itertuples()]))
    both = pd.concat([CASES.assign(simulator="TSCH-Sim"), own.assign(simulator="wsnmerge")])
    return both.sort_index(kind="stable")
