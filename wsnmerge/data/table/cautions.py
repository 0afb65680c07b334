"""Notes on the ways in which a table can flatter a result."""

import numpy as np
import pandas as pd

from wsnmerge.data.table.attributes import reason_to_leave_out
from wsnmerge.tables.layout.cells import TIME_WORDS
from wsnmerge.tables.names import words
from wsnmerge.tables.table import Table
from wsnmerge.units import counted


def lost_time(table: Table) -> list[str]:
    """For a table that is split at random only because no time was read."""
    called = {column.called for column in table.columns.values()}
    for column in table.columns.values():
        named = TIME_WORDS & set(words(column.name)) or (column.called == "year" and "month" in called)
        if len(column.texts) > 1 and (named or reason_to_leave_out(column) == "a time"):
            return [
                f"Warning: '{column.name}' seems to hold times, yet test rows are drawn at random, which "
                "flatters every model of a log. Name the time with `time`, and with `time_unit` if it is a "
                "plain number; or write `split: random` if the rows are independent."
            ]
    return []


def tested_on_training_rows(readings: Table, tests: Table) -> list[str]:
    """For a `test` table that repeats more of the readings than they repeat themselves."""
    names = [name for name in readings.columns if name in tests.columns and name != "file"]
    if not names:
        return []
    own, held = (pd.util.hash_pandas_object(table.frame[names], index=False) for table in (readings, tests))
    seen = held.isin(own).to_numpy()
    # Rows of a few coarse values recur by chance, in one table as between two.
    chance = own.duplicated(keep=False).mean()
    copied = np.array_equal(np.sort(own), np.sort(held))
    if not copied and seen.mean() <= chance + 0.01 + 3 * np.sqrt(chance * (1 - chance) / len(seen)):
        return []
    return [
        f"Warning: {seen.sum():,} of the {counted(len(seen), 'test row')} are also rows that nodes train on, "
        "so every accuracy is too high. Give `test` other rows, or write a `split` in its place."
    ]
