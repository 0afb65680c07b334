"""Tables as CSV that is safe in a spreadsheet, and that reads back exactly as it was."""

import csv
import io
import re
from collections import deque
from pathlib import Path

import pandas as pd

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe precedes it.
_FORMULA = re.compile(r"\A(?!-?\d+(?:\.\d+)?\Z)(?=\s*[=+\-@]|['\t\r])")
_TYPES = {"float64": "number", "int64": "whole", "bool": "flag"}
"""All other columns are text."""


def _plain_column(column: pd.Series) -> pd.Series:
    known = column.dropna()
    content = pd.api.types.infer_dtype(known)
    if content in ("boolean", "integer") and 0 < len(known) == len(column):
        return column.astype("bool" if content == "boolean" else "int64")
    if content in ("boolean", "integer", "floating", "mixed-integer-float", "empty"):
        return column.astype("float64")
    return column.astype("str").replace("", None)


def plain_table(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with only the column types that a results folder holds. A gap is NaN."""
    frame = frame.reset_index(drop=True).rename_axis(columns=None)
    for name, dtype in frame.dtypes.items():
        if dtype.name not in _TYPES:
            frame[name] = _plain_column(frame[name])
    return frame.copy()  # In one piece again.


def column_types(frame: pd.DataFrame) -> dict[str, str]:
    return {name: _TYPES.get(frame[name].dtype.name, "text") for name in frame.columns}


def write_table(frame: pd.DataFrame, path: Path) -> None:
    safe = frame.replace(_FORMULA, "'", regex=True).rename(columns=lambda name: _FORMULA.sub("'", name))
    # pandas quotes for commas alone, and a spreadsheet may also start a cell after one of these.
    risky = re.search(r"[;\t\r]", safe.select_dtypes("str").drop_duplicates().to_csv(lineterminator="\n"))
    safe.to_csv(
        path,
        index=False,
        lineterminator="\n",
        quoting=csv.QUOTE_ALL if risky else csv.QUOTE_MINIMAL,
        float_format=lambda value: str(value).removesuffix(".0"),
    )


def _parsed(cells: pd.Series, kind: str) -> pd.Series:
    if kind in ("number", "whole"):
        return cells.astype("float64") if kind == "number" else cells.astype("int64")
    return cells.str.lower() == "true" if kind == "flag" else cells.str.removeprefix("'")


def read_table(path: Path, types: dict[str, str]) -> pd.DataFrame:
    """The columns of `types`, which keeps a node called 007 or NA from becoming a number or a gap."""
    content = path.read_bytes()
    cells = pd.read_csv(
        io.BytesIO(content), dtype="str", keep_default_na=False, na_values=[""], index_col=False
    )
    # pandas would fill a last row that was cut with gaps, and take half a number for the whole.
    (last,) = deque(filter(None, csv.reader(io.StringIO(content.decode(), newline=""))), 1)
    if len(last) < cells.shape[1] or not content.endswith((b"\n", b"\r")):
        raise ValueError("it ends in the middle of a row")
    cells = cells.rename(columns=lambda name: name.removeprefix("'"))
    if missing := [name for name in types if name not in cells]:
        raise ValueError(f"it has no column '{missing[0]}'")
    return pd.DataFrame({name: _parsed(cells[name], kind) for name, kind in types.items()})
