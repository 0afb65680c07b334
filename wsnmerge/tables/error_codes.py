"""Numbers that a sensor writes in place of a reading."""

import numpy as np
import pandas as pd

from wsnmerge.arrays import Bools, Floats
from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column, marks_of
from wsnmerge.tables.options import TableFormat
from wsnmerge.units import counted

_USUAL = (-99, -99.9, -99.99, -127, -200, -999, -999.9, -999.99, -6999, -7999, -9999, -9999.9, -32768, -99999)
_USUAL_HIGH = (999, 999.9, 6999, 7999, 9999, 9999.9, 32767, 65535, 99999)
_ALSO_READINGS = (85, 255, -327.68, 327.67, 655.35, 3276.7, -3276.8, 6553.5)
"""A DS18B20 that has just been powered says 85; the others are full registers."""
_NEAR = 0.02


def remove_codes(column: Column) -> None:
    """Well-known codes become missing values. Another value far from the rest may be an event, and stays."""
    for value, usual in find_codes(column.values).items():
        rows = column.values == value
        fact = f"'{column.name}' is {value:.15g} in {counted(rows.sum(), 'row')}"
        if usual:
            column.absent[column.codes[rows]], column.values[rows] = True, np.nan
            column.errors.append(value)
            fact += ", an error code that is taken as missing."
            column.notes.append(Note("error-code", fact, "`codes: keep` keeps it."))
        else:
            advice = f'If that is no reading, write `missing: ["{column.name}={value:.15g}"]`.'
            column.notes.append(Note("far-value", f"{fact}, far from its other values.", advice))


def codes_of(column: Column, format: TableFormat) -> set[float]:
    """The numbers that were taken as missing: those removed, and those that `missing` lists."""
    marks = np.asarray(pd.to_numeric(marks_of(column.name, format), errors="coerce"), float)
    return {*column.errors, *np.setdiff1d(marks[np.isfinite(marks)], column.values).tolist()}


def find_codes(values: Floats) -> dict[float, bool]:
    """Values that lie far from all readings, and recur or are well-known codes; and whether they are."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 3:
        return {}
    low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75])
    varied = len(distinct) >= 10
    usual = np.isin(distinct, _USUAL + _USUAL_HIGH)
    usual |= np.isin(distinct, _ALSO_READINGS) & (counts > 1) & varied
    recurring = (counts >= 3) & (np.abs(distinct - middle) > 4 * (high - low)) & varied
    # Many are a second cluster of readings, such as those of a sunny day.
    suspects = usual if recurring.sum() > 6 else usual | recurring
    found: dict[float, bool] = {}
    for index in np.flatnonzero(suspects):
        value = distinct[index]
        reach = 0.4 * abs(value) if usual[index] else abs(value - middle) / 2
        near: Bools = np.abs(distinct - value) <= _NEAR * abs(value)
        # What lies as far out, or nearly so. A few strays there do not hide a code.
        company = (np.sign(value - middle) * (distinct - value) > -reach) & ~suspects
        alone = 4 * counts[company].sum() <= counts[index] and near.sum() <= 4
        if alone and (~company & ~suspects).sum() >= 2:
            found |= dict.fromkeys(distinct[near].tolist(), bool(usual[near].any()))
    return found
