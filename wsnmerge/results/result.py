"""What a command found."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd

from wsnmerge.errors import InputError, suggest
from wsnmerge.graphs import EDGE_COLUMNS, site_graph
from wsnmerge.results.overview import overview
from wsnmerge.results.replay import Replay
from wsnmerge.results.tables import plain_table


@dataclass(eq=False, repr=False)
class Result:
    """All that a results folder holds. Each table is also an attribute: `result.summary` is summary.csv."""

    command: str
    name: str
    finding: str
    """The outcome in a sentence."""
    tables: dict[str, pd.DataFrame]
    facts: dict[str, Any] = field(default_factory=dict)
    """What figures need beside the tables, such as the varied keys."""
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The sink's last model as JSON, by strategy."""
    notes: list[str] = field(default_factory=list)
    """Sentences, most of them a `Note` with a code."""
    failures: list[str] = field(default_factory=list)
    """Each point that failed, with its cause."""
    scenario: str = ""
    """Every setting as YAML, defaults included."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file read."""
    scope: list[str] = field(default_factory=list)
    """Marks for the settings that the tables cover. A study that covers them all may replace this one."""
    folder: Path | None = None
    """Where it is saved."""
    handover: dict[str, Any] = field(default_factory=dict)
    """What an export to C needs beside the models."""
    replay: Replay | None = None
    """What `run` has recorded, if it was asked to."""

    def __post_init__(self) -> None:
        self.tables = {name: plain_table(table) for name, table in self.tables.items()}

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables: dict[str, pd.DataFrame] = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"This result has no '{name}'. Its tables are: {', '.join(tables)}.")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<Result of {self.command} '{self.name}', with {', '.join(self.tables)}: {self.finding}>"

    def overview(self) -> pd.DataFrame:
        """The main table as text for people: rounded, with units."""
        return overview(self.labelled().tables, self.facts)

    def topology(self) -> "nx.DiGraph[str]":
        """The usable links at the start. Nodes have `pos` and `sink`; edges have `distance` in metres,
        `delivery`, `etx`, and the `energy` in joules that a full frame takes."""
        if "links" not in self.tables:
            advice = "Use `run`, or a sweep that keeps to one network."
            raise InputError(f"These results have no links.csv. {advice}")
        return self._site(next(iter(self.facts["worlds"])), self.links)

    def tree(self, strategy: str | None = None) -> "nx.DiGraph[str]":
        """A strategy's routes in the first round, with an edge from each child to its parent."""
        names, ends = list(self.facts.get("worlds", ())), ["sender", "receiver"]
        name = names[0] if strategy is None and len(names) == 1 else str(strategy)
        if name not in names:
            raise InputError(f"Name one of the strategies that these results have. {suggest(name, names)}")
        routes = self.nodes.loc[self.nodes["strategy"] == name, ["node", "parent"]]
        routes = routes.dropna().set_axis(ends, axis=1).astype(str)
        links = self.tables.get("links", pd.DataFrame(columns=[*ends, *EDGE_COLUMNS.values()]))
        graph = self._site(name, routes.merge(links.astype(dict.fromkeys(ends, str)), "left", ends))
        for child, parent, edge in graph.edges(data=True):
            edge["distance"] = math.dist(graph.nodes[child]["pos"], graph.nodes[parent]["pos"])
        return graph

    def _site(self, strategy: str, links: pd.DataFrame) -> "nx.DiGraph[str]":
        nodes, sinks = self.nodes[self.nodes["strategy"] == strategy], self.facts["worlds"][strategy]["sinks"]
        points = np.vstack([nodes[["x_m", "y_m"]].to_numpy(), *sinks.values()])
        return site_graph([*nodes["node"], *sinks], points, len(nodes), links)

    def labelled(self) -> Self:
        """A copy for people to read, in which each strategy goes by its label."""
        if not (labels := self.facts.get("labels")) or "strategies" not in self.facts:
            return self

        def by_label(by_name: dict[str, Any]) -> dict[str, Any]:
            return {labels.get(name, name): value for name, value in by_name.items()}

        columns = {"strategy": labels, "versus": labels}
        facts = self.facts | {"labels": {}, "worlds": by_label(self.facts["worlds"])}
        return replace(
            self,
            tables={name: table.replace(columns) for name, table in self.tables.items()},
            facts=facts | {"strategies": [labels.get(name, name) for name in facts["strategies"]]},
            models=by_label(self.models),
        )
