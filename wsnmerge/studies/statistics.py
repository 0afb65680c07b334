"""Means with intervals, paired tests, and the Pareto front."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wsnmerge.arrays import Bools, Floats
from wsnmerge.results.verdicts import AT_MOST

_OF_EVENTS = ("event_recall", *AT_MOST, "detection_delay_p95_s", "lead_s", "threshold")
"""The figures that a run may lack if it met no event, or caught none."""


def with_intervals(runs: pd.DataFrame, by: Sequence[str], figures: Sequence[str]) -> pd.DataFrame:
    """For each group, in order: `replications`, and each figure's mean and 95% Student t interval.

    A figure that any replication lacks stays empty: a mean of only the deaths that came early would mislead.
    Those of events are the exception, since a world may have none.
    """
    groups = runs.astype(dict.fromkeys(figures, float)).groupby(list(by), sort=False, dropna=False)
    count = groups.size()
    values = groups[list(figures)]
    # The mean of equal values must be that value, to the last bit.
    mean = values.mean().mask(values.min() == values.max(), values.min())
    having = values.count()
    mean = mean.where(having.eq(count, axis=0) | having.columns.isin(_OF_EVENTS))
    half = values.std() * (stdtrit(having - 1, 0.975) / np.sqrt(having))
    columns = {"replications": count}
    for figure in figures:
        columns[figure] = mean[figure]
        columns[f"{figure}_low"] = mean[figure] - half[figure]
        columns[f"{figure}_high"] = mean[figure] + half[figure]
    return pd.DataFrame(columns).reset_index()


def p_values(gaps: pd.DataFrame, by: Sequence[str], figure: str) -> Floats:
    """For each group of paired differences, in order: a two-sided t-test, with Holm's correction over all."""
    from scipy.stats import ttest_1samp  # It is slow to import.

    found = []
    for _, own in gaps.groupby(list(by), sort=False)[figure]:
        values = own.dropna().to_numpy(float)
        if len(values) < 2 or (len(values) < len(own) and figure not in _OF_EVENTS):
            found.append(np.nan)
        elif np.allclose(values, values[0], rtol=1e-12, atol=0):  # Without a spread there is no t.
            found.append(float(values[0] == 0))
        else:
            found.append(ttest_1samp(values, 0).pvalue)
    return holm(np.array(found))


def holm(p: Floats) -> Floats:
    """Holm's step-down correction. A NaN is no test."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return corrected


def pareto_front(score: Floats, *costs: Floats) -> Bools:
    """Which settings with a score no other beats on one count while matching it on the rest."""
    counts = np.nan_to_num(np.column_stack([-score, *costs]), nan=np.inf)
    on_front = np.zeros(len(score), dtype=bool)
    for row in np.lexsort(counts.T):  # Whatever beats a row comes before it.
        best, own = counts[on_front], counts[row]
        beaten = ((best <= own).all(axis=1) & (best < own).any(axis=1)).any()
        on_front[row] = not (beaten or np.isnan(score[row]))
    return on_front
