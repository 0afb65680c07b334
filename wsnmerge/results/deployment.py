"""A result as a deployment: which strategy to show, and its layout as GeoJSON."""

from typing import Any

import pandas as pd

from wsnmerge.results.result import Result
from wsnmerge.results.verdicts import ranked

WEAK_DELIVERY = 0.9
WEAK_MARGIN = 3.0
"""A link is weak below that chance for a full frame, or with fewer dB than this to spare."""
_OF_NODES = ("parent", "hops", "life_days", "life_shortest_days", "life_longest_days", "energy_j")
_OF_LINKS = ("link_delivery", "link_margin_db")


def is_deployment(result: Result) -> bool:
    """Whether the scenario describes more than radios on paper: it has demands, motes or a real place."""
    nodes = result.tables.get("nodes", pd.DataFrame())
    signs = result.facts.get("demands") or {"life_shortest_days", "latitude"} & {*nodes.columns}
    return "life_days" in nodes and bool(signs)


def weak_links(nodes: pd.DataFrame) -> pd.Series:
    links = nodes.reindex(columns=list(_OF_LINKS)).astype(float)
    return (links["link_delivery"] < WEAK_DELIVERY) | (links["link_margin_db"] < WEAK_MARGIN)


def shown_nodes(result: Result) -> tuple[str, pd.DataFrame]:
    """The strategy that serves the demands best, or without any the first, and its nodes."""
    nodes = result.tables["nodes"]
    known = result.summary[result.summary["strategy"].isin(nodes["strategy"])]
    demands = result.facts.get("demands")
    name = str((ranked(known, demands) if demands else known)["strategy"].iloc[0])
    return name, nodes[nodes["strategy"] == name]


def layout_geojson(result: Result) -> dict[str, Any]:
    """Points for gateways and nodes, and a line from each node to its parent."""
    strategy, nodes = shown_nodes(result)
    world = result.facts["worlds"][strategy]
    gateways, columns, units = world["sinks"], ["x_m", "y_m"], "metres"
    if "centre" in world:
        gateways = {name: place[::-1] for name, place in world["sink_degrees"].items()}
        columns, units = ["longitude", "latitude"], "degrees"
    places = gateways | dict(zip(nodes["node"], nodes[columns].to_numpy().tolist(), strict=True))
    features = [_feature("Point", place, role="gateway", name=name) for name, place in gateways.items()]
    plain = nodes.assign(weak=weak_links(nodes)).astype(object)
    for row in plain.where(plain.notna(), None).to_dict("records"):
        name, parent = row["node"], row["parent"]
        own = {column: row[column] for column in _OF_NODES if column in row}
        features.append(_feature("Point", places[name], role="node", name=name, **own))
        if parent:
            link = {column: row[column] for column in (*_OF_LINKS, "weak") if column in row}
            line = [places[name], places[parent]]
            features.append(_feature("LineString", line, role="link", name=name, parent=parent, **link))
    return {"type": "FeatureCollection", "strategy": strategy, "units": units, "features": features}


def _feature(kind: str, coordinates: Any, **properties: Any) -> dict[str, Any]:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
