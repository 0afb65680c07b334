"""A result as the figures of strategies see it, whether it came from a run or from a sweep."""

import pandas as pd
from matplotlib.axes import Axes

from wsnmerge.report.axes import reference_line
from wsnmerge.report.style import Entry, looks
from wsnmerge.results import Result
from wsnmerge.results.overview import FIGURES, split_of
from wsnmerge.results.words import setting
from wsnmerge.units import DAY


class View:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.keys: list[str] = result.facts.get("keys", [])
        self.looks = looks(result.facts["strategies"])
        self.summary = result.summary.set_index("strategy", drop=False).rename_axis(None)
        """A row for each strategy that finished: in a sweep, its chosen point."""
        self.points = result.tables.get("points", result.summary)
        self.test_keys: list[str] = result.facts.get("test_keys", [])
        """The varied keys that change the test rows."""
        self.split = split_of(self.points)
        self.names: list[str] = list(self.summary.index)
        self.replications: int = result.facts.get("replications", 1)

    @property
    def start(self) -> pd.Timestamp | None:
        """The date at which the run begins, if it replays a log that has dates."""
        starts = {world.get("start") for world in self.result.facts["worlds"].values()}
        return pd.Timestamp(*starts) if len(starts) == 1 and None not in starts else None

    def when(self, seconds: float) -> str:
        """A time of the run, as a date where there are any."""
        if self.start:
            return f"{self.start + pd.Timedelta(seconds=seconds):%Y-%m-%d %H:%M}"
        return f"day {1 + seconds // DAY:,.0f}, {pd.Timestamp(seconds % DAY, unit='s'):%H:%M}"

    @property
    def compared(self) -> pd.DataFrame:
        """The points that were scored on the same rows as the chosen ones."""
        if "test_set" not in self.points:
            return self.points
        return self.points[self.points["test_set"].isin(self.summary["test_set"])]

    def rows(self, table: pd.DataFrame, name: str, free: str | None = None) -> pd.DataFrame:
        """A strategy's rows at its chosen point. The key `free` may have any value."""
        rows = table[table["strategy"] == name]
        for key in self.keys:
            if key != free and pd.notna(value := self.summary.loc[name, key]):
                rows = rows[rows[key] == value]
        return rows

    def each(self, table: str) -> dict[str, pd.DataFrame]:
        """The chosen rows of each strategy that has any."""
        whole = self.result.tables.get(table)
        found = {} if whole is None else {name: self.rows(whole, name) for name in self.names}
        return {name: rows for name, rows in found.items() if len(rows)}

    def label(self, name: str) -> str:
        """A strategy with its chosen values."""
        values = setting(self.summary.loc[name].to_dict(), self.keys)
        return f"{name} ({values})" if values else name

    def score_label(self, figure: str) -> str:
        return f"{FIGURES[figure][0]} ({self.split})"

    def references(self, plot: Axes) -> list[Entry]:
        """Draw the accuracy of always giving the same answer, and of assuming that nothing changes."""
        entries = []
        for figure, name, dashes in (
            ("commonest_class_rate", "Commonest class", (0, (1, 2))),
            ("persistence_rate", "Same class as now", (0, (5, 2, 1, 2))),
        ):
            if figure in self.compared:
                shares = self.compared[figure].dropna()
                varies = shares.max() - shares.min() > 0.01
                entries.append(reference_line(plot, shares.mean(), name + " (mean)" * int(varies), dashes))
        return entries

    def of_means(self, marks: str) -> str:
        """A sentence for the caption of a figure of means."""
        if self.replications == 1:
            return ""
        return f" Means of {self.replications} replications; {marks} are 95% intervals."

    @property
    def of_first(self) -> str:
        """A sentence for the caption of a figure of details."""
        return " From the first replication." if self.replications > 1 else ""
