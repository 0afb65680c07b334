"""The tables of a report."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from wsnmerge.report.figures.varied import against_baseline
from wsnmerge.report.view import View
from wsnmerge.results.alarms import has_alarms
from wsnmerge.results.overview import FIGURES, MAX_ROWS, figure_text, overview, readable
from wsnmerge.results.words import LONGEST_LIFE_DAYS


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


def strategy_tables(view: View) -> Iterator[Table]:
    cells = overview(view.result.tables, view.facts, view.facts.get("columns", ()))
    caption = "Energy is the total of all battery nodes over the run."
    if "Pareto" in cells:
        counts = "events caught, delay, false alarms" if has_alarms(view.points) else "accuracy"
        caption += f" “Pareto” marks those that no other beats in {counts} and energy at once."
    if "Cost" in cells:
        caption += " Cost is that of nodes, gateways and cells, at the scenario's prices."
    if has_alarms(view.points) and {"Largest message", "Delivered"} & {*cells}:
        caption += " “Largest message” and “Delivered” leave alarms out."
    if "newest_impact" in view.points:
        caption += " A round's impact is its share in the sink's model."
    if "Days if silent" in cells:
        caption += " “Days if silent” is the life of a node that sends nothing."
    if "recovery_rounds" in view.points:
        caption += (
            " Recovery is counted from the round in which the drift is complete, until the mean accuracy is "
            f"back within {100 * view.facts['recovery_tolerance']:g} points of its level before the drift."
        )
    caption += view.of_means("the ranges after ±")
    if len(cells) < len(view.points):
        caption += f" Only each strategy's chosen point is shown; points.csv has all {len(view.points):,}."
    if view.keys:
        which = "serves the demands best" if view.demands else "scores highest"
        caption += f" A strategy's chosen point, which later figures show, is the one that {which}."
    labels = 2 if "Setting" in cells else 1 + len(view.keys)
    yield Table("strategies", "Strategies compared", caption, cells, labels)


def paired_differences(view: View) -> Iterator[Table]:
    shown = against_baseline(view, "energy_j", MAX_ROWS)
    if shown.empty:
        return
    if not (view.points["first_death_days"] <= LONGEST_LIFE_DAYS).any():
        shown = shown.drop(columns="first_death_days")
    chosen = [name for name in view.facts.get("columns", ()) if name in shown and name != "p_value"]
    cells = readable(shown.assign(strategy=shown["label"]), (), view.points, chosen)
    cells.insert(1, "Versus", list(shown["against"]))
    caption = "Each minus the other, in the same worlds; scores in percentage points."
    caption += view.of_means("the ranges after ±")
    tested = next((name for name in chosen if f"{name}_p_value" in shown), None)
    if "p_value" in shown and shown[column := f"{tested}_p_value" if tested else "p_value"].notna().any():
        name = FIGURES[tested or shown["p_value_of"].iloc[0]][0].lower()
        cells[f"p ({name})"] = [figure_text(row, column) for _, row in shown.iterrows()]
        caption += " p is from a paired t-test, with Holm's correction."
    yield Table("paired-differences", "Paired differences", f"{caption} differences.csv has more.", cells, 2)
