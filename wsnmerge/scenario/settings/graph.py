"""A user's networkx graph, or GraphML file, as the layout, the links and the sinks that it stands for."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from wsnmerge.network.field.layouts import Grid
from wsnmerge.seeds import random_stream

MOST_BYTES = 50_000_000


def read_graphml(path: Path) -> "nx.Graph[Any]":
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path.name} is above the limit of {MOST_BYTES:,} bytes for a graph.")
    try:
        graph: nx.Graph[Any] = nx.read_graphml(path)
    except (OSError, EOFError, LookupError, ParseError, ValueError, nx.NetworkXError) as error:
        raise ValueError(f"{path.name} cannot be read as GraphML: {error}.") from None
    # networkx leaves the defaults that a file declares to its reader.
    for part, parts in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
        for *_, own in parts:
            own.update(graph.graph.get(f"{part}_default", {}) | own)
    return graph


def spelt_out(graph: "nx.Graph[Any]", names_sinks: bool) -> dict[str, Any]:
    """The settings of `network` that say the same. `names_sinks` is whether the scenario has its own."""
    names = [str(node) for node in graph]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Two nodes of the graph are called '{twice[0]}'.")
    links = [(str(one), str(other), _delivery(one, other, own)) for one, other, own in graph.edges(data=True)]
    if not links:
        raise ValueError("The graph has no edges. Add one for each link.")
    if not graph.is_directed():
        links += [(other, one, delivery) for one, other, delivery in links]
    marked = {str(node): str(own.get("sink")).lower() for node, own in graph.nodes(data=True)}
    sinks = [name for name, mark in marked.items() if mark in ("true", "1", "1.0")]
    if not (sinks or names_sinks or "sink" in names):
        advice = "Give a node the attribute `sink`, or write its name as network.sink."
        raise ValueError(f"The graph has no sink. {advice}")
    senders, receivers, ratios = map(list, zip(*links, strict=True))
    return {
        "layout": {"kind": "points", "names": names, "positions": _positions(graph)},
        "channel": {"kind": "links", "senders": senders, "receivers": receivers, "ratios": ratios},
        **({"sinks": sinks} if sinks and not names_sinks else {}),
    }


def _delivery(one: object, other: object, own: dict[str, Any]) -> float:
    (share,) = _numbers([own.get("delivery", 1)])
    if not 0 <= share <= 1:
        raise ValueError(f"The `delivery` from '{one}' to '{other}' is {own['delivery']!r}. Write 0 to 1.")
    return share


def _positions(graph: "nx.Graph[Any]") -> list[list[float]]:
    """GraphML holds no pairs, so there a position is `x` and `y`, or a text."""
    given = {
        node: own.get("pos", (own.get("x"), own.get("y")))
        for node, own in graph.nodes(data=True)
        if own.keys() & {"pos", "x", "y"}
    }
    if not given and not any("distance" in own for *_, own in graph.edges(data=True)):
        positions: list[list[float]] = Grid(count=len(graph)).place(random_stream(0, "layout"))[1].tolist()
        return positions
    positions = []
    for node in graph:
        pos = given.get(node, ())
        numbers = _numbers(re.split(r"[,\s]+", pos.strip("()[] ")) if isinstance(pos, str) else pos)
        if len(numbers) != 2 or not all(map(math.isfinite, numbers)):
            raise ValueError(f"The graph's node '{node}' needs a position in metres: `pos`, or `x` and `y`.")
        positions.append(numbers)
    return positions


def _numbers(values: Any) -> list[float]:
    try:
        return [float(value) for value in values]
    except (TypeError, ValueError):
        return [math.nan]
