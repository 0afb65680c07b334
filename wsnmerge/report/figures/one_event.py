"""One event from close by: the readings, each strategy's threshold, and its alarms."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import GREY, fitted, marker_size, patch
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.alarms import ranked, time_unit

_MOST_STRATEGIES = 4
_EVENT, _LEAD = "#F6D9C8", "#CDEBE1"
_READINGS: dict[str, Any] = {"color": "black", "marker": ".", "linewidth": 1}
_THRESHOLD: dict[str, Any] = {"color": GREY, "linestyle": (0, (6, 3)), "linewidth": 1.1}
_ALARM: dict[str, Any] = {"color": "#0072B2", "marker": "v", "linestyle": ""}


def one_event(result: Result) -> Iterator[Drawing]:
    view = View(result)
    shown = {name: own for name, own in view.each("one_event").items() if own["value"].notna().any()}
    if shown:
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
    plots = sheet.plots(len(panels), height=0.7 + 1.25 * len(panels))
    for plot, (strategy, own, quantity, value, threshold) in zip(plots, panels, strict=True):
        times = since(own["time_s"])
        plot.axvspan(0, since(event["end_s"]), color=_EVENT)
        if "due_from_s" in own:
            plot.axvspan(since(own["due_from_s"].iloc[0]), since(own["due_by_s"].iloc[0]), color=_LEAD)
        plot.plot(times, own[value], **_READINGS)
        plot.step(times, own[threshold], where="post", **_THRESHOLD)
        if (raised := alarms.get(strategy)) is not None:
            arrived = since(raised["arrived_s"][raised["node"] == event["node"]])
            top = plot.get_xaxis_transform()
            plot.plot(arrived, [0.9] * len(arrived), **_ALARM, markersize=marker_size(1.4), transform=top)
        label = own[quantity].fillna("Share").iloc[-1]
        plot.set_ylabel(fitted(label, 14))
        plot.set_title(
            fitted(view.label(strategy) if strategy else "The event", sheet.letters(0.6), 1), loc="left"
        )
    when = f" at {event['start'][:16]}" if "start" in event else ""
    plots[-1].set_xlim(since(first["time_s"].min()) - 0.2, since(first["time_s"].max()) + 0.2)
    plots[-1].set_xlabel(f"Time from its start{when}, node {fitted(str(event['node']), 20, 1)} ({unit})")
    lead = [("In time", patch(_LEAD))] if "due_from_s" in first else []
    sheet.legend([("Event", patch(_EVENT)), *lead, ("Threshold", _THRESHOLD), ("Alarm arrives", _ALARM)])
