"""The ways in which a table can flatter a result."""

import numpy as np
import pandas as pd
import pyarrow as pa

from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column
from wsnmerge.tables.layout.cells import TIME_WORDS
from wsnmerge.tables.names import words
from wsnmerge.tables.table import Table
from wsnmerge.units import counted


def lost_time(table: Table) -> list[Column]:
    """The columns that seem to hold the times of a log, for a table in which none were read."""
    for column in table.columns.values():
        if len(column.texts) > 1 and TIME_WORDS & set(words(column.name)):
            steps = np.diff(column.values)
            # A number that rises and falls is a duration.
            if column.type == "text" or min((steps > 0).sum(), (steps < 0).sum()) <= len(steps) / 10:
                return [column]
    return []


def tested_on_training_rows(readings: Table, tests: Table) -> list[str]:
    """For a `test` table that repeats more of the readings than they repeat themselves."""
    names = [name for name in readings.columns if name in tests.columns and name != "file"]
    if not names:
        return []
    own, held = _hashes(readings, names), _hashes(tests, names)
    seen = held.isin(own).to_numpy()
    # Rows of a few coarse values recur by chance, in one table as between two.
    chance = own.duplicated(keep=False).mean()
    copied = np.array_equal(np.sort(own), np.sort(held))
    if not copied and seen.mean() <= chance + 0.01 + 3 * np.sqrt(chance * (1 - chance) / len(seen)):
        return []
    fact = f"Warning: {seen.sum():,} of the {counted(len(seen), 'test row')} are also rows that nodes"
    advice = "Give `test` other rows, or write a `split` in its place."
    return [Note("test-rows-seen", f"{fact} train on, so every accuracy is too high.", advice)]


def _hashes(table: Table, names: list[str]) -> "pd.Series[int]":
    rows, columns = np.arange(len(table)), [table.columns[name] for name in names]
    own = {c.name: c.cells(np.where(c.missing, -1, rows)) if c.type == "text" else c.values for c in columns}
    return pd.util.hash_pandas_object(pa.table(own).to_pandas(), index=False)
