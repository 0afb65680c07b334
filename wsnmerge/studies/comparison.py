"""The tables of a sweep, from its finished runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.notes import Note
from wsnmerge.results import verdicts
from wsnmerge.results.overview import main_score
from wsnmerge.results.tables import plain_table
from wsnmerge.results.verdicts import AT_MOST, has_alarms
from wsnmerge.results.words import setting, short_keys
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.studies import Sweep
from wsnmerge.studies.findings import least_values
from wsnmerge.studies.points import Point, baseline_cells, conditions
from wsnmerge.studies.statistics import p_values, pareto_front, with_intervals

_PAIRED = (
    *("accuracy", "recall", "average_precision", "energy_j", "first_death_days"),
    *("event_recall", "detection_delay_s", "lead_s", "false_alarms_per_week"),
)
_DETAILS = ("nodes", "confusion", "precision_recall")
_OVER_ROUNDS = ("accuracy", "energy_j", "alive", "remaining_j")


@dataclass(frozen=True)
class Run:
    point: Point
    replication: int
    answer: Any


class Comparison:
    """Inside, a table names a point by its number in the column `point`; `labelled` spells that out."""

    def __init__(self, runs: Sequence[Run], failed: Sequence[Run], scenario: Scenario, sweep: Sweep) -> None:
        self.runs, self.failed, self.keys = runs, failed, list(sweep.vary)
        self._baseline = baseline_cells(scenario, sweep)
        self.least = least_values(sweep.demands)
        self.by_number: dict[Any, Point] = dict(enumerate(dict.fromkeys(run.point for run in runs)))
        self.numbers = {point: number for number, point in self.by_number.items()}
        self._labels = pd.DataFrame(
            [{**point.cells, "strategy": point.strategy} for point in self.numbers],
            columns=[*self.keys, "strategy"],
        )
        self.conditions = conditions(sweep)
        self._cases = pd.Series([repr([*map(point.cells.get, self.conditions)]) for point in self.numbers])
        """The same for the points that meet the same conditions."""
        self._choices = pd.Series([point.choice(self.conditions) for point in self.numbers])
        self._summaries = plain_table(pd.DataFrame(self._whose(run) | run.answer["summary"] for run in runs))
        marks: list[dict[int, Any]] = [{} for _ in self.numbers]
        for run in runs:
            marks[self.numbers[run.point]][run.replication] = run.answer["world"]
        self._test_sets = pd.Series(_number_test_sets(marks))
        self._test_rows = [next(iter(own.values()))["test_rows"] for own in marks]
        self._replayed = pd.Series([_what_varied(list(own.values())) for own in marks]).dropna()
        """For each point whose replications share their test rows, what did vary between them."""
        self.points = self._points(sweep.replications)
        """A row for each point, indexed by its number."""
        self.rounds = self.collected("rounds")
        self.round_means = self.means(self.rounds, "round", _OVER_ROUNDS)
        if len(self._replayed):
            by_round = self.round_means.groupby("point")["accuracy"]
            self.points["round_accuracy_p5"] = by_round.quantile(0.05)
            self.points["round_accuracy_p95"] = by_round.quantile(0.95)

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
        score = points["event_recall"].fillna(-1) if has_alarms(points) else points["accuracy"]
        costs = points[["energy_j", *(AT_MOST if has_alarms(points) else ())]]
        counts, front = np.column_stack([score.where(whole), costs]), np.zeros(len(points), dtype=bool)
        for rows in points.groupby([self._test_sets, self._cases]).indices.values():
            front[rows] = pareto_front(*counts[rows].T)
        points["pareto"] = front
        # Replications of one log meet the same events, and are no further evidence of how many are caught.
        worlds = points["replications"].mask(points.index.isin(self._replayed.index), 1)
        lives = summaries.reindex(columns=[verdicts.LIFE, "first_death_shortest_days"]).astype(float)
        shortest = lives.min(axis=1).groupby(summaries["point"]).min()
        bounds = {verdicts.LIFE: shortest, verdicts.DELAY: self._longest_medians()}
        points = verdicts.with_verdicts(points, self.least, worlds, bounds, whole)
        if self._test_sets.max() > 1:
            points["test_set"] = self._test_sets
        return points

    def _longest_medians(self) -> pd.Series:
        """Each point's bound on its median delay: from all its worlds together, or a log's worst replay."""
        delays: dict[tuple[int, int], list[float]] = {}
        for run in self.runs:
            point = self.numbers[run.point]
            own = delays.setdefault((point, run.replication if point in self._replayed else 0), [])
            own += run.answer["delays"]
        bounds = pd.Series({key: verdicts.median_at_most(own) for key, own in delays.items()})
        return bounds.groupby(level=0).agg(lambda own: own.max(skipna=False))

    def compared(self) -> pd.DataFrame:
        """Under each of the conditions, the points of one test set, since only those can be ranked.

        Of the sets with the best verdict, it is the largest, and then the last.
        """
        sets = pd.DataFrame({"rank": 0, "rows": self._test_rows, "number": self._test_sets})
        if self.least:
            sets["rank"] = (
                -self.points["verdict"].map(verdicts.VERDICTS.index).groupby(self._choices).transform("max")
            )
        best = sets.sort_values(list(sets.columns))["number"].groupby(self._cases).last()
        return self.points[self._test_sets == self._cases.map(best)]

    def by_conditions(self) -> list[pd.DataFrame]:
        """The compared points under each of the conditions, from those under which they fare worst."""
        points = self.compared()
        signs = {main_score(points): 1, "false_alarms_per_week": -1, "delivery_ratio": 1, verdicts.LIFE: 1}
        signs |= {"energy_j": -1, "cost": -1}
        merits = points.reindex(columns=list(signs)).astype(float) * pd.Series(signs)
        order = merits.groupby(self._cases, sort=False).mean().sort_values(list(signs)).index
        return [points[self._cases[points.index] == case] for case in order]

    def contenders(self) -> pd.DataFrame:
        """A point for each choice: under the worst conditions, or under others that give a worse verdict."""
        cases = self.by_conditions()
        if not self.least:
            return cases[0]
        points = pd.concat(cases)
        failed = self._choices.isin({run.point.choice(self.conditions) for run in self.failed})
        points.loc[failed, ["verdict", "meets_demands"]] = verdicts.NOT_MET, False
        worst = points["verdict"].map(verdicts.VERDICTS.index).groupby(self._choices).idxmax()
        return points.loc[worst].sort_index()

    def test_keys(self) -> list[str]:
        """The varied keys that change the test rows."""
        labels = self._labels.map(str)
        held = {key: [labels[other] for other in labels if other != key] for key in self.keys}
        return [key for key in self.keys if self._test_sets.groupby(held[key]).nunique().max() > 1]

    def notes(self) -> list[str]:
        """What the points and the intervals can be taken to show, where that is less than it seems."""
        notes, compared = list[str](), self.compared()
        if len(compared) < len(self.points):
            keys = [key for key in self.test_keys() or self.keys if key not in self.conditions]
            fact = (
                f"The test rows change with {' and '.join(short_keys(keys).values())}, and scores on "
                "different rows cannot be ranked. The finding and the figures compare only the points with "
                f"the test rows of {setting(compared.iloc[0], keys)}. Points that share a test set in the "
                "table can be compared too."
            )
            notes.append(Note("test-sets", fact))
        if len(self._replayed):
            fact = (
                "Every replication is scored on the same rows. What varied between them is "
                f"{max(self._replayed, key=len)}. The intervals cover that alone, and say nothing of other "
                "days or other data: the spread of the accuracy over the rounds is a better guide to those."
            )
            notes.append(Note("same-rows", fact))
        return notes

    def chosen(self) -> pd.DataFrame:
        """Each strategy's point that serves the demands best, or without any the one that scores highest."""
        points = self.contenders()
        if self.least:
            return verdicts.ranked(points, self.least).drop_duplicates("strategy").sort_index()
        rank = pd.DataFrame(
            {
                "incomplete": -points["replications"],
                "score": -points[main_score(points)],
                "false": points.get("false_alarms_per_week", np.nan),
                "life": -points["first_death_days"],
            }
        ).join(verdicts.expense(points))
        return points.loc[rank.sort_values(list(rank.columns)).index].drop_duplicates("strategy").sort_index()

    def details(self) -> list[Run]:
        """The first replication of each chosen point."""
        chosen = set(self.chosen().index)
        return [run for run in self.runs if run.replication == 1 and self.numbers[run.point] in chosen]

    def _paired(self, chosen: pd.DataFrame) -> pd.DataFrame:
        """For pairs of `point` and `other`, the first minus the second in the worlds that both met."""
        figures = [figure for figure in _PAIRED if figure in self._summaries]
        own = self._summaries[["point", "replication", *figures]]
        others = own.rename(columns={"point": "other"})
        both = chosen.merge(own).merge(others, on=["other", "replication"], suffixes=("", "_other"))
        for figure in figures:
            both[figure] -= both[f"{figure}_other"]
        paired = with_intervals(both, ["point", "other"], figures)
        tests = {f"{figure}_p_value": p_values(both, ["point", "other"], figure) for figure in figures}
        score = main_score(self.points)
        score = score if self.points[score].notna().any() else "energy_j"
        return paired.assign(**tests, p_value=tests[f"{score}_p_value"], p_value_of=score)

    def in_doubt(self, row: pd.Series, other: pd.Series, figure: str) -> bool:
        paired = self._paired(pd.DataFrame({"point": [row.name], "other": [other.name]}))
        if figure == "accuracy" and row.name in self._replayed:
            # Replications of the same rows agree whatever those rows are, so the rounds must agree too.
            curves = self.round_means.pivot(index="round", columns="point", values=figure)
            gaps = (curves[row.name] - curves[other.name]).dropna().to_frame(figure).assign(point=0)
            paired = pd.concat([paired, with_intervals(gaps, ["point"], [figure])])
        return bool(((paired[f"{figure}_low"] < 0) & (paired[f"{figure}_high"] > 0)).any())

    def differences(self) -> pd.DataFrame:
        """Points minus others that were scored on the same rows."""
        pairs = _pairs(self._labels.assign(test_set=self._test_sets), self.keys, self._baseline)
        paired = self._paired(pairs)
        versus = self._labels.iloc[paired.pop("other").to_numpy()].reset_index(drop=True)
        table = self.labelled(paired)
        table.insert(len(self.keys) + 1, "versus", versus.pop("strategy"))
        return table.join(versus.add_prefix("versus."))

    def means(self, table: pd.DataFrame, step: str, figures: Sequence[str]) -> pd.DataFrame:
        """Means over the replications at each step of a collected table."""
        means = with_intervals(table, ["point", step], figures)
        # With `until`, a mean of only the replications that lasted would flatter.
        return means[means["replications"] == means["point"].map(self.points["replications"])]

    def tables(self) -> dict[str, pd.DataFrame]:
        details = self.details()
        extras = dict.fromkeys(name for run in details for name in run.answer.get("extras", ()))
        return {
            "summary": self.chosen(),
            "points": self.points,
            "runs": self.labelled(self._summaries),
            "differences": self.differences(),
            "rounds": self.labelled(self.rounds),
            "round_means": self.labelled(self.round_means),
            **{table: self.labelled(self.collected(table, details)) for table in (*_DETAILS, *extras)},
        }


def _pairs(labels: pd.DataFrame, keys: Sequence[str], baseline: Mapping[str, str | float]) -> pd.DataFrame:
    """The numbers of each `point` and of the `other` that it is compared with.

    `labels` has each point's strategy, keys and `test_set`, and `baseline` some of those cells. Whatever
    the baseline leaves open is the same on both sides.
    """
    table = labels.reset_index(names="point")
    strategies = {name: own.dropna(axis=1) for name, own in table.groupby("strategy", sort=False)}
    fixed = {key: value for key, value in baseline.items() if key in keys}

    def against(points: pd.DataFrame, others: pd.DataFrame, cells: Mapping[str, str | float]) -> pd.DataFrame:
        for key in others.columns.intersection(list(cells)):
            others = others[others[key] == cells[key]]
        shared = ["test_set", *(key for key in keys if key in points and key in others and key not in cells)]
        both = points.merge(others.rename(columns={"point": "other"}), on=shared)
        return both.loc[both["point"] != both["other"], ["point", "other"]]

    found = [pd.DataFrame({"point": [], "other": []}, dtype=int)]
    if "strategy" in baseline:
        if (base := strategies.pop(baseline["strategy"], None)) is None:  # All its runs failed.
            return found[0]
        found += [against(own, base, fixed) for own in strategies.values()]
        strategies = {baseline["strategy"]: base}
    elif not fixed:
        found += [against(later, earlier, {}) for earlier, later in combinations(strategies.values(), 2)]
    for points in strategies.values():
        for _, own in points.groupby("test_set"):
            found.append(against(own, own, fixed or {key: own[key].iloc[0] for key in keys if key in own}))
    return pd.concat(found, ignore_index=True)


def _number_test_sets(points: Sequence[Mapping[int, Any]]) -> list[int]:
    """For each point, from its marks by replication, a number shared by all with the same test rows."""
    numbers: dict[tuple[int, str | None], int] = {}
    found: list[int] = []
    for own in points:
        # By replication, since a point may have failed in some.
        tests = [(replication, mark["test"]) for replication, mark in own.items()]
        number = next((numbers[test] for test in tests if test in numbers), max(found, default=0) + 1)
        numbers |= dict.fromkeys(tests, number)
        found.append(number)
    return found


def _what_varied(replications: Sequence[Any]) -> str | None:
    """What tells a point's replications apart, where they were all scored on the same rows."""

    def differ(mark: str) -> bool:
        return len({own[mark] for own in replications}) > 1

    if len(replications) < 2 or replications[0]["test"] is None or differ("test"):
        return None
    parts = {"places": "the nodes' places", "readings": "which node learns from which row"}
    varied = "".join(f"{text}, " for mark, text in parts.items() if differ(mark))
    chance = "whatever is random in links, failures and learners"
    return f"{varied}and {chance}" if varied else chance
