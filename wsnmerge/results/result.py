"""What a command found."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from wsnmerge.results.overview import overview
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
        return overview(self.tables, self.facts)
