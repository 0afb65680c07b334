"""Events and their alarms: when they came, how late, at which nodes, and what another level would give."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

from wsnmerge.report.axes import percent_axis, spaced_ticks
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import DEMANDED, Look, fitted, mark, marker_size, patch
from wsnmerge.report.table import Table
from wsnmerge.report.view import View
from wsnmerge.results.overview import MAX_ROWS, most_caught_first
from wsnmerge.results.words import delay, time_unit
from wsnmerge.units import DAY, duration, number

_MANY = 150
_CAUGHT, _MISSED, _FALSE = mark("o", "#009E73", markeredgewidth=0), mark("x", "#D55E00"), mark("|", "black")
_SECONDS = (1e-4, 1e-3, 0.01, 0.1, 1, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 43200)
_TIMES = (*_SECONDS, *(days * DAY for days in (1, 3, 10, 30, 100, 300, 1000)))
_MOST_PANELS, _MOST_COLUMNS, _MOST_DATES = 4, 6, 3
_EVENT, _LEAD = "#F6D9C8", "#CDEBE1"
_READINGS: Look = {"color": "black", "marker": ".", "linewidth": 1}
_ALARM = mark("v", "#0072B2")


def timeline(view: View) -> Iterator[Drawing]:
    events, alarms = view.each("events"), view.each("alarms")

    def draw(sheet: Sheet) -> None:
        names = list(view.each("alarm_levels"))
        plot = sheet.bars([view.label(name) for name in names])
        end = max(view.summary["rounds_run"][name] * view.worlds[name]["period_s"] for name in names)
        begin = min(end / 1.001, *(view.worlds[name].get("warm_up_s", 0) for name in names))
        length, unit = (DAY, "d") if view.start else time_unit(end / 2)
        origin = date2num(view.start) if view.start else 0  # type: ignore[no-untyped-call]
        for row, name in enumerate(names):
            marks = []
            if (own := events.get(name)) is not None:
                caught = own["arrived_s"].notna()
                size = 0.5 if len(own) > _MANY else 0.8
                marks.append((own["start_s"][caught], -0.3, size, _CAUGHT))
                marks.append((own["start_s"][~caught], -0.02, size, _MISSED))
            if (raised := alarms.get(name)) is not None:
                marks.append((raised["arrived_s"][raised["event"].isna()].dropna(), 0.3, 1, _FALSE))
            for times, shift, size, look in marks:
                x, y = origin + times / length, np.full(len(times), row + shift)
                plot.plot(x, y, **look, markersize=marker_size(size), rasterized=len(times) > 10 * _MANY)
        plot.update_datalim([(origin + time / length, 0) for time in (begin, end)], updatey=False)
        plot.autoscale(axis="x")
        plot.set_yticks(np.arange(len(names) - 1) + 0.5, minor=True)
        plot.tick_params(axis="y", which="both", length=0)
        plot.grid(False, axis="y")
        plot.grid(True, axis="y", which="minor")
        if view.start:
            plot.xaxis.set_major_locator(dates := AutoDateLocator(minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
            plot.xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
        else:
            plot.set_xlabel(f"Time since the start ({'days' if unit == 'd' else unit})")
        sheet.entries += [("Event caught", _CAUGHT), ("Event missed", _MISSED), ("False alarm", _FALSE)]

    if events or alarms:
        caption = "Each event is marked at its start, and each false alarm when it reached a sink."
        caption += " A warm-up is left out."
        yield Drawing("alarm-timeline", "Events and alarms", caption + view.of_first, draw)


def delays(view: View) -> Iterator[Drawing]:
    events, demand = view.each("events"), view.demands.get("detection_delay_s")

    def draw(sheet: Sheet) -> None:
        (plot,) = sheet.plots(height=3.2)
        late = [
            np.sort((own["arrived_s"] - own["start_s"]).dropna().clip(_TIMES[0])) for own in events.values()
        ]
        known = np.concatenate([*late, [demand] if demand else []])
        low, high = known.min() / 2.5, known.max() * 2.5
        for name, own in zip(events, late, strict=True):
            shares = np.append(np.arange(len(own) + 1), len(own)) / len(events[name])
            plot.step([low, *own, high], shares, where="post", **view.listed(sheet, name, marker=""))
        plot.set(xscale="log", xlim=(low, high), ylim=(-0.03, 1.03), xlabel="Delay", ylabel="Events caught")
        spaced_ticks(plot.xaxis, duration, _TIMES, 9 / sheet.letters(0.7))
        percent_axis(plot.yaxis)
        if demand:
            plot.axvline(demand, **sheet.listed("Demanded median", DEMANDED))

    if "lead_s" not in view.summary and view.each("events", having="arrived_s"):
        caption = (
            "The share of all events for which an alarm had reached a sink so long after their start. "
            "What a curve lacks of 100% at its end was missed."
        )
        yield Drawing("alarm-delays", "Delay of alarms", caption + view.of_first, draw)


def levels(view: View) -> Iterator[Drawing]:
    x, y = "false_alarms_per_week", "event_recall"
    curves = {name: own for name, own in view.each("alarm_levels", having=y).items() if own[x].notna().any()}

    def draw(sheet: Sheet) -> None:
        (plot,) = sheet.plots()
        for name, own in curves.items():
            plot.plot(own[x], own[y], **view.look(name, marker=""))
            did = view.first_run(name)
            plot.plot([did[x]], [did[y]], **view.listed(sheet, name), markersize=marker_size(1.4), zorder=3)
        rates = pd.concat(curves.values())[x]
        least = 10 ** np.floor(np.log10(rates[rates > 0].min())) if (rates > 0).any() else 1.0
        plot.set_xscale("symlog", linthresh=least, linscale=0.6)
        plot.xaxis.set_major_formatter(lambda rate, _: number(rate))
        plot.set(xlabel="False alarms a week", ylabel="Events caught", ylim=(-0.03, 1.03))
        plot.set_xlim(-0.3 * least, 1.5 * max(rates.max(), least))
        percent_axis(plot.yaxis)
        for figure, line in ((x, plot.axvline), (y, plot.axhline)):
            if figure in view.demands:
                line(view.demands[figure], **sheet.listed("Demanded", DEMANDED))

    if curves:
        caption = (
            "What other alarm levels would give with the same models, if no alarm were lost on its way. "
            "Higher and further left is better. The mark is what each strategy really did."
        )
        yield Drawing("alarm-levels", "Events caught against false alarms", caption + view.of_first, draw)


def one_event(view: View) -> Iterator[Drawing]:
    if shown := view.each("one_event", having="value"):
        names = [name for name in most_caught_first(view.summary)["strategy"] if name in shown][:_MOST_PANELS]
        caption = (
            "The middle one of all events, under the strategies that catch most. A rule shows its left side, "
            "and a model the share that it gives to an event."
        )
        draw = partial(_draw_event, view, {name: shown[name] for name in names})
        yield Drawing("one-event", "One event", caption + view.of_first, draw)


def _draw_event(view: View, shown: dict[str, pd.DataFrame], sheet: Sheet) -> None:
    name, first = next(iter(shown.items()))
    events, alarms = view.each("events")[name], view.each("alarms")
    event = events[events["event"] == first["event"].iloc[0]].iloc[0]
    length, unit = time_unit((first["time_s"] - event["start_s"]).abs().max())

    def since(times: Any) -> Any:
        return (times - event["start_s"]) / length

    panels = [("", first, "sign", "reading", "limit")] if "sign" in first else []
    panels += [(name, own, "quantity", "value", "threshold") for name, own in shown.items()]
    plots = sheet.plots(len(panels), height=0.7 + (2.2 if sheet.narrow else 1.25) * len(panels))
    for plot, (strategy, own, quantity, value, threshold) in zip(plots, panels, strict=True):
        times = since(own["time_s"])
        plot.axvspan(0, since(event["end_s"]), color=_EVENT)
        if "due_from_s" in own:
            plot.axvspan(since(own["due_from_s"].iloc[0]), since(own["due_by_s"].iloc[0]), color=_LEAD)
        plot.plot(times, own[value], **_READINGS)
        plot.step(times, own[threshold], where="post", **DEMANDED)
        if (raised := alarms.get(strategy)) is not None:
            arrived = since(raised["arrived_s"][raised["node"] == event["node"]])
            top = plot.get_xaxis_transform()
            plot.plot(arrived, [0.9] * len(arrived), **_ALARM, markersize=marker_size(1.4), transform=top)
        plot.set_ylabel(fitted(own[quantity].fillna("Share").iloc[-1], 14))
        title = view.label(strategy) if strategy else "The event"
        plot.set_title(fitted(title, sheet.letters(0.6), 1), loc="left")
    when = f" at {event['start'][:16]}" if "start" in event else ""
    plots[-1].set_xlim(since(first["time_s"].min()) - 0.2, since(first["time_s"].max()) + 0.2)
    plots[-1].set_xlabel(f"Time from its start{when}, node {fitted(str(event['node']), 20, 1)} ({unit})")
    lead = [("In time", patch(_LEAD))] if "due_from_s" in first else []
    sheet.entries += [("Event", patch(_EVENT)), *lead, ("Threshold", DEMANDED), ("Alarm arrives", _ALARM)]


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
        for name in most_caught_first(view.summary.dropna(subset="event_recall"))["strategy"]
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
    for name, own in list(events.items())[:_MOST_COLUMNS]:
        pairs = own[["by", "missed_because"]][:MAX_ROWS].to_numpy()
        cells[f"“{view.label(name)}”"] = [f"missed: {why}" if pd.isna(by) else delay(by) for by, why in pairs]
    side = "before" if "lead_s" in view.summary else "after"
    caption = f"How long {side} its start an alarm reached a sink."
    if any("missed: model" in column for column in cells.values()):
        caption += " “Missed: model” means that the model or rule saw no reason for an alarm."
    if len(first) < len(own) or len(events) > _MOST_COLUMNS:
        caption += " events.csv has the events and strategies that are not shown."
    return Table("alarms-by-event", "Event by event", caption + view.of_first, pd.DataFrame(cells), 2)
