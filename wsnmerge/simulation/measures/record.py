"""What one simulation of one strategy leaves behind."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Record:
    """The tables have no `strategy` column yet. A score that does not apply is NaN."""

    summary: dict[str, float | int | str | None]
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
