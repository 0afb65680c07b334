"""A result as the figures of strategies see it, whether it came from a run or from a sweep."""

from typing import Any

import pandas as pd

from wsnmerge.report.axes import reference_line
from wsnmerge.report.sheet import Sheet
from wsnmerge.report.style import DEMANDED, Look, looks
from wsnmerge.results import Result
from wsnmerge.results.overview import FIGURES, split_of
from wsnmerge.results.words import setting
from wsnmerge.units import DAY


class View:
    def __init__(self, result: Result) -> None:
        self.result, self.facts = result, result.facts
        self.keys: list[str] = self.facts.get("keys", [])
        self.test_keys: list[str] = self.facts.get("test_keys", [])
        """The varied keys that change the test rows."""
        self.demands: dict[str, float] = self.facts.get("demands", {})
        self.worlds: dict[str, dict[str, Any]] = self.facts["worlds"]
        self.replications: int = self.facts.get("replications", 1)
        self._looks = looks(self.facts["strategies"])
        self.summary = result.summary.set_index("strategy", drop=False).rename_axis(None)
        """A row for each strategy that finished: in a sweep, its chosen point."""
        self.names: list[str] = list(self.summary.index)
        self.points = points = result.tables.get("points", result.summary)
        self.compared = points
        """The points that were scored on the same rows as the chosen ones."""
        if "test_set" in points:
            self.compared = points[points["test_set"].isin(self.summary["test_set"])]
        self.split = split_of(points)
        starts = {world.get("start") for world in self.worlds.values()}
        self.start = pd.Timestamp(*starts) if len(starts) == 1 and None not in starts else None
        """The date at which the run begins, if it replays a log that has dates."""
        self.of_first = " From the first replication." if self.replications > 1 else ""
        """A sentence for the caption of a figure of details."""

    def of_means(self, marks: str) -> str:
        """A sentence for the caption of a figure of means."""
        if self.replications == 1:
            return ""
        return f" Means of {self.replications} replications; {marks} are 95% intervals."

    def when(self, seconds: float) -> str:
        """A time of the run, as a date where there are any."""
        if self.start:
            return f"{self.start + pd.Timedelta(seconds=seconds):%Y-%m-%d %H:%M}"
        return f"day {1 + seconds // DAY:,.0f}, {pd.Timestamp(seconds % DAY, unit='s'):%H:%M}"

    def rows(self, table: pd.DataFrame, name: str, free: str | None = None) -> pd.DataFrame:
        """A strategy's rows at its chosen point. The key `free` may have any value."""
        rows = table[table["strategy"] == name]
        for key in self.keys:
            if key != free and pd.notna(value := self.summary.loc[name, key]):
                rows = rows[rows[key] == value]
        return rows

    def each(self, table: str, having: str = "strategy") -> dict[str, pd.DataFrame]:
        """The chosen rows of each strategy that has any with a value in the column `having`."""
        whole = self.result.tables.get(table, pd.DataFrame())
        found = {name: self.rows(whole, name) for name in self.names} if having in whole else {}
        return {name: rows for name, rows in found.items() if rows[having].notna().any()}

    def first_run(self, name: str) -> pd.Series:
        """The summary of the run that a strategy's details come from."""
        return self.rows(self.result.tables.get("runs", self.result.summary), name).iloc[0]

    def label(self, name: str, row: Any = None, without: str = "") -> str:
        """A strategy with its chosen values, or with those of a row."""
        values = setting(self.summary.loc[name].to_dict() if row is None else row, self.keys, without)
        return f"{name} ({values})" if values else name

    def look(self, name: Any, **changes: Any) -> Look:
        return self._looks[name] | changes

    def listed(self, sheet: Sheet, name: str, **changes: Any) -> Look:
        """A strategy's look, which the legend explains."""
        return sheet.listed(self.label(name), self.look(name, **changes))

    def score_label(self, figure: str) -> str:
        return f"{FIGURES[figure][0]} ({self.split})"

    def references(self, sheet: Sheet) -> None:
        """Draw the accuracy of always giving the same answer, and of assuming that nothing changes."""
        for figure, name, dashes in (
            ("commonest_class_rate", "Commonest class", (0, (1, 2))),
            ("persistence_rate", "Same class as now", (0, (5, 2, 1, 2))),
        ):
            if figure in self.compared:
                shares = self.compared[figure].dropna()
                name += " (mean)" if shares.max() - shares.min() > 0.01 else ""
                look = sheet.listed(name, DEMANDED | {"linestyle": dashes})
                reference_line(sheet.axes[0], shares.mean(), look)
