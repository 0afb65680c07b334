"""A user's table as points: columns found by name, nominal ones spelt out, and gaps as NaN."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError

_GAPS = ("", "?")
"""Texts that stand for a missing reading. The second is Weka's."""


def as_table(given: Any) -> Any:
    """A DataFrame from a dict for each row, a dict of columns, or the dict of one row."""
    import pandas as pd

    try:
        single = isinstance(given, Mapping) and not any(map(np.ndim, given.values()))
        return pd.DataFrame([given] if single else given)
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"The points are no table: {error}.") from None


def from_table(table: Any, attributes: Sequence[str]) -> Floats:
    """A column for each attribute, from a DataFrame. `sky=clear` is 1 where the column `sky` says `clear`."""
    columns = {str(name): name for name in table.columns}
    points = np.empty((len(table), len(attributes)))
    for index, attribute in enumerate(attributes):
        owners = [name for name in columns if f"{attribute}=".startswith(f"{name}=")]
        if not owners:
            wanted = attribute.partition("=")[0]
            raise InputError(f"The points lack the column '{wanted}'. They have: {', '.join(columns)}.")
        owner = max(owners, key=len)
        cells = np.asarray(table[columns[owner]])
        if cells.ndim != 1:
            raise InputError(f"The points have several columns called '{owner}'. Keep one.")
        value = None if owner == attribute else attribute[len(owner) + 1 :]
        try:
            points[:, index] = cells if value is None and cells.dtype.kind in "biuf" else _read(cells, value)
        except (TypeError, ValueError) as error:
            raise InputError(f"The column '{owner}' of the points must hold numbers: {error}") from None
    return points


def _read(cells: np.ndarray, value: str | None) -> Floats:
    """The cells as numbers, or as whether each is the nominal `value`."""
    import pandas as pd

    codes, distinct = pd.factorize(cells)
    texts = [str(cell).strip() for cell in distinct]
    numbers = [
        np.nan if text in _GAPS else float(text) if value is None else same(text, value) for text in texts
    ]
    return np.asarray(np.array([*numbers, np.nan])[codes])


def same(one: str, other: str) -> bool:
    """Whether two texts name one nominal value. Tables turn `1` into `1.0`, and `TRUE` into `True`."""
    try:
        return one == other or float(one) == float(other)
    except ValueError:
        return one.lower() == other.lower() and one.lower() in ("true", "false")
