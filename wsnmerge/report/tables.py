"""The tables of a report."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from wsnmerge.report.figures.varied import against_baseline
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.overview import MAX_ROWS, readable


@dataclass(frozen=True)
class Table:
    name: str
    """Its file name, without the ending."""
    title: str
    caption: str
    cells: pd.DataFrame
    """Text, ready to show."""
    labels: int = 1
    """How many columns at the left say whose a row is."""


def strategy_tables(result: Result) -> Iterator[Table]:
    view = View(result)
    cells = result.overview()
    caption = "Energy is the total of all battery nodes over the run."
    if "Days if silent" in cells:
        caption += " “Days if silent” is the life of a node that sends nothing."
    if "recovery_rounds" in view.points:
        caption += (
            " Recovery is counted from the round in which the drift is complete, until the mean accuracy is "
            f"back within {100 * result.facts['recovery_tolerance']:g} points of its level before the drift."
        )
    caption += view.of_means("the ranges after ±")
    if len(cells) < len(view.points):
        caption += f" Only each strategy's chosen point is shown; points.csv has all {len(view.points):,}."
    if view.keys:
        which = "the cheapest that meets the demands, or else " if result.facts["demands"] else ""
        caption += (
            f" A strategy's chosen point, which later figures show, is {which}the one that scores highest."
        )
    yield Table("strategies", "Strategies compared", caption, cells, 1 + len(view.keys))


def paired_differences(result: Result) -> Iterator[Table]:
    view = View(result)
    baseline, shown = against_baseline(view, "energy_j", MAX_ROWS)
    if shown.empty:
        return
    caption = (
        f"Each strategy minus “{baseline}”, in the same worlds; scores in percentage points."
        f"{view.of_means('the ranges after ±')} differences.csv has every pair."
    )
    cells = readable(shown.drop(columns="versus"), view.keys, view.points)
    yield Table("paired-differences", "Paired differences", caption, cells, 1 + len(view.keys))
