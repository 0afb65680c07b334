"""The tables of alarms by node and by event, with their dates."""

from collections.abc import Iterator

import pandas as pd

from wsnmerge.report.tables import Table
from wsnmerge.report.view import View
from wsnmerge.results.alarms import delay, ranked
from wsnmerge.results.overview import MAX_ROWS
from wsnmerge.units import number

_MOST_DATES, _MOST_STRATEGIES = 3, 6


def alarm_tables(view: View) -> Iterator[Table]:
    each, sign = view.each("events"), -1 if "lead_s" in view.summary else 1
    if not each or "missed_because" not in view.result.events:
        return
    # Each judged strategy's, the best first. `when` is their start as text, and `by` the lead or delay.
    events = {
        name: own.assign(
            when=own["start"].str[:16] if "start" in own else own["start_s"].map(view.when),
            by=sign * (own["arrived_s"] - own["start_s"]),
        )
        for name in ranked(view.summary.dropna(subset="event_recall"))["strategy"]
        if (own := each.get(name)) is not None
    }
    if events:
        yield _by_node(view, events)
    # Strategies of a sweep may have met different events.
    if len({tuple(own["start_s"]) for own in events.values()}) == 1:
        yield _by_event(view, events)


def _by_node(view: View, events: dict[str, pd.DataFrame]) -> Table:
    alarms, nodes = view.each("alarms"), view.each("nodes")
    caught, median = ("Warned in time", "lead") if "lead_s" in view.summary else ("Caught", "delay")
    rows = []
    for name, own in events.items():
        raised = alarms.get(name, pd.DataFrame(columns=["node", "event", "arrived_s"]))
        false = raised["node"][raised["event"].isna() & raised["arrived_s"].notna()].value_counts()
        names, days = nodes[name]["node"], view.first_run(name)["watched_days"]
        weeks = pd.Series(nodes[name].get("watched_days", days) / 7, names.index).set_axis(names)
        for node in names[names.isin(own["node"]) | names.isin(false.index)][: MAX_ROWS + 1]:
            by, missed = (here := own[own["node"] == node])["by"].dropna(), here["when"][here["by"].isna()]
            more = [f"and {len(missed) - _MOST_DATES:,} more"] if len(missed) > _MOST_DATES else []
            typical = delay(by.median()) if len(by) else "–"
            rate = number(false.get(node, 0) / weeks[node]) if weeks[node] else "–"
            dates = ", ".join([*missed[:_MOST_DATES], *more])
            rows.append((view.label(name), node, f"{len(by):,} of {len(here):,}", typical, rate, dates))
    headings = ["Strategy", "Node", caught, f"Median {median}", "False alarms a week", "Missed"]
    caption = "The strategy that catches most comes first. An event counts at the node where it starts."
    caption += " Nodes with no event and no false alarm are left out."
    if len(rows) > MAX_ROWS:
        caption += f" Only the first {MAX_ROWS} rows are shown; events.csv and alarms.csv have all."
    cells = pd.DataFrame(rows[:MAX_ROWS], columns=headings)
    return Table("alarms-by-node", "Node by node", caption + view.of_first, cells, 2)


def _by_event(view: View, events: dict[str, pd.DataFrame]) -> Table:
    first = next(iter(events.values()))[:MAX_ROWS]
    cells = {"Start": list(first["when"]), "Node": list(first["node"])}
    for name, own in list(events.items())[:_MOST_STRATEGIES]:
        pairs = own[["by", "missed_because"]][:MAX_ROWS].to_numpy()
        cells[f"“{view.label(name)}”"] = [f"missed: {why}" if pd.isna(by) else delay(by) for by, why in pairs]
    side = "before" if "lead_s" in view.summary else "after"
    caption = f"How long {side} its start an alarm reached a sink."
    if any("missed: model" in column for column in cells.values()):
        caption += " “Missed: model” means that the model or rule saw no reason for an alarm."
    if len(first) < len(own) or len(events) > _MOST_STRATEGIES:
        caption += " events.csv has the events and strategies that are not shown."
    return Table("alarms-by-event", "Event by event", caption + view.of_first, pd.DataFrame(cells), 2)
