"""What one simulation of one strategy leaves behind."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Record:
    """The tables have no `strategy` column yet. A score that does not apply is NaN."""

    summary: dict[str, Any]
    """A row of summary.csv."""
    rounds: pd.DataFrame
    """Rows of rounds.csv: `round`, `accuracy`, `energy_j`, `alive`, `remaining_j` (of all batteries), ..."""
    nodes: pd.DataFrame
    """Rows of nodes.csv: `node`, energy by cause, `x_m`, `y_m`, `parent` (in the first round), ..."""
    confusion: pd.DataFrame
    """`actual`, `predicted` (empty for no answer) and `rows`, summed over the rounds."""
    precision_recall: pd.DataFrame
    """`threshold`, `precision` and `recall`; no rows without a positive class."""
    model: dict[str, Any] | None
    """The sink's last model."""
    notes: list[str]
    """Warnings for the user, such as nodes cut off from the sink."""
    extras: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Tables that only some scenarios have, such as `events`, by the names of their files."""

    @property
    def details(self) -> dict[str, pd.DataFrame]:
        """The tables that a sweep keeps of one replication only."""
        usual = {"nodes": self.nodes, "confusion": self.confusion, "precision_recall": self.precision_recall}
        return usual | self.extras
