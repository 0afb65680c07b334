"""One event from close by: the readings, each strategy's threshold, and its alarms."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import DEMANDED, Look, fitted, mark, marker_size, patch
from wsnmerge.report.view import View
from wsnmerge.results.alarms import ranked, time_unit

_MOST_STRATEGIES = 4
_EVENT, _LEAD = "#F6D9C8", "#CDEBE1"
_READINGS: Look = {"color": "black", "marker": ".", "linewidth": 1}
_ALARM = mark("v", "#0072B2")


def one_event(view: View) -> Iterator[Drawing]:
    if shown := view.each("one_event", having="value"):
        names = [name for name in ranked(view.summary)["strategy"] if name in shown][:_MOST_STRATEGIES]
        caption = (
            "The middle one of all events, under the strategies that catch most. A rule shows its left side, "
            "and a model the share that it gives to an event."
        )
        draw = partial(_draw, view, {name: shown[name] for name in names})
        yield Drawing("one-event", "One event", caption + view.of_first, draw)


def _draw(view: View, shown: dict[str, pd.DataFrame], sheet: Sheet) -> None:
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
    sheet.legend([("Event", patch(_EVENT)), *lead, ("Threshold", DEMANDED), ("Alarm arrives", _ALARM)])
