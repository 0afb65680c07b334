"""A result's links and routes as networkx graphs."""

from typing import TYPE_CHECKING

import networkx as nx
import numpy as np
import pandas as pd

from wsnmerge.errors import InputError, suggest
from wsnmerge.graphs import EDGE_COLUMNS, site_graph

if TYPE_CHECKING:
    from wsnmerge.results.result import Result


def topology(result: "Result") -> "nx.DiGraph[str]":
    if "links" not in result.tables:
        raise InputError("These results have no links.csv. Use `run`, or a sweep that keeps to one network.")
    return _site(result, next(iter(result.facts["worlds"])), result.tables["links"])


def tree(result: "Result", strategy: str | None) -> "nx.DiGraph[str]":
    names = list(result.facts.get("worlds", ()))
    if strategy is None and len(names) == 1:
        strategy = names[0]
    if strategy is None or strategy not in names:
        raise InputError(
            f"Name one of the strategies that these results have. {suggest(str(strategy), names)}"
        )
    ends = ["sender", "receiver"]
    routes = _nodes(result, strategy)[["node", "parent"]].dropna().set_axis(ends, axis=1).astype(str)
    links = result.tables.get("links", pd.DataFrame(columns=[*ends, *EDGE_COLUMNS.values()]))
    graph = _site(result, strategy, routes.merge(links.astype(dict.fromkeys(ends, str)), "left", ends))
    for child, parent, edge in graph.edges(data=True):
        edge["distance"] = float(
            np.hypot(*np.subtract(graph.nodes[child]["pos"], graph.nodes[parent]["pos"]))
        )
    return graph


def _nodes(result: "Result", strategy: str) -> pd.DataFrame:
    nodes = result.tables["nodes"]
    return nodes[nodes["strategy"] == strategy]


def _site(result: "Result", strategy: str, links: pd.DataFrame) -> "nx.DiGraph[str]":
    nodes, sinks = _nodes(result, strategy), result.facts["worlds"][strategy]["sinks"]
    points = np.vstack([nodes[["x_m", "y_m"]].to_numpy(), *sinks.values()])
    return site_graph([*nodes["node"], *sinks], points, len(nodes), links)
