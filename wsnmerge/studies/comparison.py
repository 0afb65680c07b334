"""The tables of a sweep, from its finished runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.results.overview import main_score
from wsnmerge.results.tables import plain_table
from wsnmerge.scenario.sweep import Sweep
from wsnmerge.studies.findings import least_values
from wsnmerge.studies.points import Point
from wsnmerge.studies.single import DETAILS
from wsnmerge.studies.statistics import pareto_front, with_intervals

_PAIRED = ("accuracy", "recall", "average_precision", "energy_j", "first_death_days")
_OVER_ROUNDS = ("accuracy", "energy_j", "alive", "remaining_j")


@dataclass(frozen=True)
class Run:
    point: Point
    replication: int
    answer: Any


class Comparison:
    """Inside, a table names a point by its number in the column `point`; `labelled` spells that out."""

    def __init__(self, runs: Sequence[Run], sweep: Sweep) -> None:
        self.runs = runs
        self.keys = list(sweep.vary)
        self.least = least_values(sweep.demands)
        self.numbers = {point: number for number, point in enumerate(dict.fromkeys(r.point for r in runs))}
        self._labels = pd.DataFrame(
            [{**point.cells, "strategy": point.strategy} for point in self.numbers],
            columns=[*self.keys, "strategy"],
        )
        self._summaries = plain_table(
            pd.DataFrame([self._whose(run) | run.answer["summary"] for run in runs])
        )
        self.points = self._points(sweep.replications)
        """A row for each point, indexed by its number."""
        self.rounds = self.collected("rounds")
        self.round_means = self.means(self.rounds, "round", _OVER_ROUNDS)

    def _whose(self, run: Run) -> dict[str, int]:
        return {"point": self.numbers[run.point], "replication": run.replication}

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        labels = self._labels.iloc[table["point"].to_numpy()].reset_index(drop=True)
        rest = table.drop(columns=["point", *self.keys], errors="ignore").reset_index(drop=True)
        return pd.concat([labels, rest], axis=1)

    def collected(self, table: str, runs: Sequence[Run] | None = None) -> pd.DataFrame:
        """One table of all the runs that have it."""
        having = [run for run in (self.runs if runs is None else runs) if run.answer.get(table)]
        names = dict.fromkeys(name for run in having for name in run.answer[table])
        columns: dict[str, list[Any]] = {name: [] for name in ("point", "replication", *names)}
        for run in having:
            own = run.answer[table]
            rows = len(next(iter(own.values())))
            for name, column in columns.items():
                column += own[name] if name in own else [self._whose(run).get(name)] * rows
        return plain_table(pd.DataFrame(columns))

    def _points(self, replications: int) -> pd.DataFrame:
        summaries = self._summaries.drop(columns="replication")
        figures = [name for name in summaries.select_dtypes(["number", "bool"]).columns if name != "point"]
        texts = summaries.drop(columns=figures).groupby("point").first()
        points = self.labelled(with_intervals(summaries, ["point"], figures).join(texts, on="point"))
        # A point that failed in some worlds is judged on the kind ones alone, so it wins nothing.
        whole = points["replications"] == replications
        accuracy = points["accuracy"].where(whole).to_numpy()
        points["pareto"] = pareto_front(accuracy, points["energy_j"].to_numpy())
        if self.least:
            # A network in which no node would ever die has no day of death, and meets any demand on it.
            life = summaries.groupby("point")["first_death_days"].mean().fillna(np.inf).to_numpy()
            reached = points.assign(first_death_days=life).reindex(columns=list(self.least))
            points["meets_demands"] = whole & (reached >= pd.Series(self.least)).all(axis=1)
        return points

    def chosen(self) -> pd.DataFrame:
        """Each strategy's cheapest point that meets the demands, or else the one that scores highest."""
        points = self.points
        rank = pd.DataFrame(
            {
                "cost": points["energy_j"].where(points["meets_demands"]) if self.least else np.nan,
                "incomplete": -points["replications"],
                "score": -points[main_score(points)],
                "life": -points["first_death_days"],
                "energy": points["energy_j"],
            }
        )
        return points.loc[rank.sort_values(list(rank.columns)).index].drop_duplicates("strategy").sort_index()

    def details(self) -> list[Run]:
        """The first replication of each chosen point."""
        chosen = set(self.chosen().index)
        return [run for run in self.runs if run.replication == 1 and self.numbers[run.point] in chosen]

    def _paired(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """For pairs of `point` and `other`, the first minus the second in the worlds that both met."""
        figures = [figure for figure in _PAIRED if figure in self._summaries]
        own = self._summaries[["point", "replication", *figures]]
        others = own.rename(columns={"point": "other"})
        both = pairs.merge(own, on="point").merge(
            others, on=["other", "replication"], suffixes=("", "_other")
        )
        for figure in figures:
            both[figure] -= both[f"{figure}_other"]
        return with_intervals(both, ["point", "other"], figures)

    def in_doubt(self, row: pd.Series, other: pd.Series, figure: str) -> bool:
        paired = self._paired(pd.DataFrame({"point": [row.name], "other": [other.name]}))
        return bool(((paired[f"{figure}_low"] < 0) & (paired[f"{figure}_high"] > 0)).any())

    def differences(self) -> pd.DataFrame:
        """Each strategy minus each one listed before it, wherever their varied keys agree."""
        pairs = [pd.DataFrame({"point": [], "other": []}, dtype=int)]
        labels = self._labels.reset_index(names="point")
        strategies = [own.dropna(axis=1) for _, own in labels.groupby("strategy", sort=False)]
        for earlier, later in combinations(strategies, 2):
            shared = [key for key in self.keys if key in earlier and key in later]
            others = earlier.rename(columns={"point": "other"})
            matched = later.merge(others, on=shared) if shared else later.merge(others, how="cross")
            pairs.append(matched[["point", "other"]])
        paired = self._paired(pd.concat(pairs))
        versus = self._labels.iloc[paired.pop("other").to_numpy()].reset_index(drop=True)
        table = self.labelled(paired)
        for key in self.keys:
            table[key] = table[key].where(table[key].notna(), versus[key])
        table.insert(len(self.keys) + 1, "versus", versus["strategy"])
        return table

    def means(self, table: pd.DataFrame, step: str, figures: Sequence[str]) -> pd.DataFrame:
        """Means over the replications at each step of a collected table."""
        means = with_intervals(table, ["point", step], figures)
        # With `until`, a mean of only the replications that lasted would flatter.
        return means[means["replications"] == means["point"].map(self.points["replications"])]

    def tables(self) -> dict[str, pd.DataFrame]:
        details = self.details()
        return {
            "summary": self.chosen(),
            "points": self.points,
            "runs": self.labelled(self._summaries),
            "differences": self.differences(),
            "rounds": self.labelled(self.rounds),
            "round_means": self.labelled(self.round_means),
            **{table: self.labelled(self.collected(table, details)) for table in DETAILS},
        }
