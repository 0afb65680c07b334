"""A site as users get it: a networkx graph of named nodes."""

from collections.abc import Sequence
from typing import Any

import networkx as nx

from wsnmerge.arrays import Floats

EDGE_COLUMNS = {"distance": "distance_m", "delivery": "delivery", "etx": "etx", "energy": "energy_j"}
"""Each attribute of an edge, with its column in links.csv."""


def site_graph(names: Sequence[str], points: Floats, nodes: int, links: Any) -> "nx.DiGraph[str]":
    """The sinks follow the first `nodes` names. `links` has the columns of links.csv."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    for number, (name, (x, y)) in enumerate(zip(names, points.tolist(), strict=True)):
        graph.add_node(name, pos=(x, y), sink=number >= nodes)
    columns = (links[name].tolist() for name in ("sender", "receiver", *EDGE_COLUMNS.values()))
    graph.add_edges_from(
        (sender, receiver, dict(zip(EDGE_COLUMNS, values, strict=True)))
        for sender, receiver, *values in zip(*columns, strict=True)
    )
    return graph
