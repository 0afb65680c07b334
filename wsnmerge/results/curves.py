"""Learning curves as text for people."""

from collections.abc import Mapping, Sequence

import pandas as pd


def method_names(batches: Sequence[float]) -> dict[str, str]:
    return {
        "half": "Half the data" if len(batches) == 2 and batches[0] == batches[1] else "One batch (mean)",
        "data": "Data combination",
        "theory": "Theory combination",
        "oracle": "Oracle",
        "merge": "Merged spaces",
        "vote": "Plain vote",
        "confidence": "Most confident",
    }


def plus_minus(mean: float, error: float, sign: str = "") -> str:
    """Shares as percentages or points."""
    return f"{100 * mean:{sign}.1f}" + ("" if pd.isna(error) else f" ± {100 * error:.1f}")


def errors_overview(tables: Mapping[str, pd.DataFrame], batches: Sequence[float]) -> pd.DataFrame:
    """A row for each size, and a column for each method."""
    curves, gaps = tables["curves"], tables["gaps"]
    texts = curves.assign(text=list(map(plus_minus, curves["error"], curves["standard_error"])))
    wide = texts.pivot(index="size", columns="method", values="text").fillna("–")
    columns = {"Rows": [f"{size:,}" for size in wide.index]}
    for method, name in method_names(batches).items():
        if method in wide:
            columns[f"{name}, error %"] = list(wide[method])
    return pd.DataFrame({**columns, "Theory against data": list(gaps[gaps["method"] == "theory"]["verdict"])})
