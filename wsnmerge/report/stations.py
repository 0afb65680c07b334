"""The tables of alarms by node and by event, with their dates."""

from collections.abc import Iterator

import pandas as pd

from wsnmerge.report.tables import Table
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.alarms import delay, ranked
from wsnmerge.results.overview import MAX_ROWS
from wsnmerge.units import number

_MOST_DATES, _MOST_STRATEGIES = 3, 6


def _events(view: View) -> dict[str, pd.DataFrame]:
    """Each judged strategy's, the best first. `when` is their start as text, and `by` the lead or delay."""
    each, sign = view.each("events"), -1 if "lead_s" in view.summary else 1
    if not each or "missed_because" not in view.result.tables["events"]:
        return {}
    return {
        name: own.assign(
            when=own["start"].str[:16] if "start" in own else own["start_s"].map(view.when),
            by=sign * (own["arrived_s"] - own["start_s"]),
        )
        for name in ranked(view.summary.dropna(subset="event_recall"))["strategy"]
        if (own := each.get(name)) is not None
    }


def by_node(result: Result) -> Iterator[Table]:
    view = View(result)
    if not (events := _events(view)):
        return
    runs, alarms, nodes = result.tables.get("runs", result.summary), view.each("alarms"), view.each("nodes")
    caught, median = ("Warned in time", "lead") if "lead_s" in view.summary else ("Caught", "delay")
    rows = []
    for name, own in events.items():
        raised = alarms.get(name, pd.DataFrame(columns=["node", "event", "arrived_s"]))
        false = raised["node"][raised["event"].isna() & raised["arrived_s"].notna()].value_counts()
        weeks = view.rows(runs, name)["watched_days"].iloc[0] / 7
        names = nodes[name]["node"]
        for node in names[names.isin(own["node"]) | names.isin(false.index)][: MAX_ROWS + 1]:
            by, missed = (here := own[own["node"] == node])["by"].dropna(), here["when"][here["by"].isna()]
            more = [f"and {len(missed) - _MOST_DATES:,} more"] if len(missed) > _MOST_DATES else []
            rows.append(
                {
                    "Strategy": view.label(name),
                    "Node": node,
                    caught: f"{len(by):,} of {len(here):,}",
                    f"Median {median}": delay(by.median()) if len(by) else "–",
                    "False alarms a week": number(false.get(node, 0) / weeks) if weeks else "–",
                    "Missed": ", ".join([*missed[:_MOST_DATES], *more]),
                }
            )
    caption = "The strategy that catches most comes first. An event counts at the node where it starts."
    caption += " Nodes with no event and no false alarm are left out."
    if len(rows) > MAX_ROWS:
        caption += f" Only the first {MAX_ROWS} rows are shown; events.csv and alarms.csv have all."
    yield Table("alarms-by-node", "Node by node", caption + view.of_first, pd.DataFrame(rows[:MAX_ROWS]), 2)


def by_event(result: Result) -> Iterator[Table]:
    view = View(result)
    events = _events(view)
    # Strategies of a sweep may have met different events.
    if not events or len({tuple(own["start_s"]) for own in events.values()}) > 1:
        return
    first = next(iter(events.values()))[:MAX_ROWS]
    cells = {"Start": list(first["when"]), "Node": list(first["node"])}
    for name, own in list(events.items())[:_MOST_STRATEGIES]:
        pairs = own[["by", "missed_because"]][:MAX_ROWS].to_numpy()
        cells[f"“{view.label(name)}”"] = [f"missed: {why}" if pd.isna(by) else delay(by) for by, why in pairs]
    caption = (
        f"How long {'before' if 'lead_s' in view.summary else 'after'} its start an alarm reached a sink."
    )
    if any("missed: model" in column for column in cells.values()):
        caption += " “Missed: model” means that the model or rule saw no reason for an alarm."
    if len(first) < len(own) or len(events) > _MOST_STRATEGIES:
        caption += " events.csv has the events and strategies that are not shown."
    yield Table("alarms-by-event", "Event by event", caption + view.of_first, pd.DataFrame(cells), 2)
