"""A table that was read, in a form that is easy to compare."""

import numpy as np
import pandas as pd


def frame_of(table):
    """Floats, times and text."""
    series = {}
    for name, column in table.columns.items():
        if column.type == "text":
            series[name] = column.cells(np.arange(len(table))).to_pandas().mask(column.missing)
        elif column.type == "time":
            kind = "timedelta64[us]" if column.clock else "datetime64[us]"
            series[name] = np.round(column.values * 1e6).astype(kind)
        else:
            series[name] = column.values
    return pd.DataFrame(series)
