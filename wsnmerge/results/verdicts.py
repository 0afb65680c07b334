"""Whether demands are met. Every verdict of a run, a sweep, a finding or a report comes from here.

A table has a row for each strategy or point. Demands are bounds by the columns that they concern.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import bdtr, betaincinv, gammaincinv

from wsnmerge.results.words import LONGEST_LIFE_DAYS

Demands: TypeAlias = Mapping[str, float]

VERDICTS = MET, IN_DOUBT, NOT_MET = "met", "in doubt", "not met"
LIFE, DELAY = "first_death_days", "detection_delay_s"
AT_MOST = ("detection_delay_s", "false_alarms_per_week")
"""The figures on which a demand is an upper bound."""
_TAIL = 0.025
_ENOUGH_FOR_P95 = 9
"""Of so many values, the 95th percentile is no less than `median_at_most`."""
_OUT_OF = {"accuracy": "independent_rows", "recall": "independent_positives", "event_recall": "events"}
"""For each share, the column that says of how many it is one."""
_SAVING_OF_A_GATEWAY = 0.05
"""Without prices, a further gateway that saves a smaller share of the energy has only made a tie."""


def with_verdicts(
    table: pd.DataFrame, demands: Demands, worlds: Any = 1, bounds: Mapping[str, Any] = {}, whole: Any = True
) -> pd.DataFrame:
    """With `X_at_worst` for each demand, `verdict` and `meets_demands`. A judged table is left as it is.

    The other arguments are by row: in how many worlds with readings of their own it ran, the bad ends of
    figures that only its runs show, and whether it ran in all. One that did not is known from the kind
    worlds alone.
    """
    if not demands or "verdict" in table:
        return table
    ends = {f"{figure}_at_worst": _bad_end(table, figure, worlds, bounds.get(figure)) for figure in demands}
    table = table.assign(**ends)
    each = judge(table, demands)
    failed = (each == NOT_MET).any(axis=1) | np.logical_not(whole)
    verdict = np.select([failed, (each == IN_DOUBT).any(axis=1)], [NOT_MET, IN_DOUBT], MET)
    return table.assign(verdict=verdict, meets_demands=verdict == MET)


def judge(table: pd.DataFrame, demands: Demands) -> pd.DataFrame:
    """The verdict on each demand, for a table from `with_verdicts`. What was not measured is not met."""
    verdicts = {}
    for figure, demand in demands.items():
        sign, good_end = (-1, f"{figure}_low") if figure in AT_MOST else (1, f"{figure}_high")
        best = _column(table, good_end).fillna(reached(table, figure))
        worst = table[f"{figure}_at_worst"]
        holds = [sign * worst >= sign * demand, sign * best >= sign * demand]
        verdicts[figure] = np.select(holds, [MET, IN_DOUBT], NOT_MET)
    return pd.DataFrame(verdicts, index=table.index)


def has_alarms(table: pd.DataFrame) -> bool:
    return "events" in table and bool(table["events"].notna().any())


def reached(table: pd.DataFrame, figure: str) -> pd.Series:
    """A figure's values. A life without a day of death has no end that is known."""
    return _column(table, figure).fillna(np.inf if figure == LIFE else np.nan)


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    return table.reindex(columns=[name])[name].astype(float)


def median_at_most(values: Sequence[float]) -> float:
    """The order statistic that ends a median's 95% interval. Of fewer than six values, none does."""
    is_above = bdtr(np.arange(len(values)), len(values), 0.5) >= 1 - _TAIL
    return float(next(iter(np.sort(values)[is_above]), np.nan))


def _bad_end(table: pd.DataFrame, figure: str, worlds: Any, bound: Any) -> pd.Series:
    """The worst that any interval or range allows; NaN where nothing bounds it."""
    value = reached(table, figure)
    ends: list[Any] = [value, _column(table, f"{figure}_high" if figure in AT_MOST else f"{figure}_low")]
    bounded = value.notna()
    if figure == LIFE:
        ends += [_column(table, "first_death_shortest_days"), LONGEST_LIFE_DAYS]
    else:
        # Models that have skipped rounds are not those of a full run, and nothing says how far they stray.
        bounded &= ~(_column(table, "scores_projected") > 0)
    if figure in _OUT_OF:  # Clopper and Pearson's interval.
        count = worlds * _column(table, _OUT_OF[figure])
        hits = worlds * _column(table, "events_detected") if figure == "event_recall" else value * count
        ends.append(betaincinv(hits, count - hits + 1, _TAIL).mask(hits == 0, 0))
    elif figure == DELAY:
        if bound is None:  # An old folder has no delays but those of its first replication.
            caught = worlds * _column(table, "events_detected")
            bound = _column(table, "detection_delay_p95_s").where(caught >= _ENOUGH_FOR_P95)
        bounded &= pd.notna(bound)
    elif figure == "false_alarms_per_week":  # Poisson's.
        weeks = worlds * _column(table, "watched_days") / 7
        count = (worlds * _column(table, "false_alarms")).fillna(value * weeks)
        ends.append(gammaincinv(count + 1, 1 - _TAIL) / weeks)
        bounded &= weeks > 0
    frame = pd.DataFrame(dict(enumerate([*ends, np.nan if bound is None else bound])))
    return (frame.max(axis=1) if figure in AT_MOST else frame.min(axis=1).clip(lower=0)).where(bounded)


def expense(table: pd.DataFrame) -> pd.DataFrame:
    """The columns by which rows sort from the cheapest: money, and then energy."""
    gateways = _column(table, "sink_count").fillna(1) if "cost" not in table else 0
    energy = table["energy_j"] / (1 - _SAVING_OF_A_GATEWAY) ** gateways
    return pd.DataFrame({"cost": _column(table, "cost"), "energy": energy, "gateways": gateways})


def ranked(table: pd.DataFrame, demands: Demands) -> pd.DataFrame:
    """The rows that are met, from the cheapest; then those in doubt; then the others, from the nearest."""
    table = with_verdicts(table, demands)
    values = pd.DataFrame({figure: reached(table, figure) for figure in demands})
    wanted = pd.Series(demands, dtype=float)
    missed = ~((values - wanted).mul([-1 if figure in AT_MOST else 1 for figure in demands]) >= 0)
    gaps = ((values - wanted).abs() / values.clip(lower=wanted, axis=1)).fillna(1)
    order = pd.DataFrame(
        {
            "verdict": table["verdict"].map(VERDICTS.index),
            # Silence raises no false alarms, and must not come nearest by that.
            "silent": (_column(table, "events_detected") == 0) & (table["verdict"] != MET),
            "missed": missed.sum(axis=1),
            "gap": gaps.where(missed, 0).sum(axis=1),
        }
    ).join(expense(table))
    return table.loc[order.sort_values(list(order.columns)).index]
