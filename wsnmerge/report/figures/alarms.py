"""Events and alarms: when they came, how late, and what another alarm level would give."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from wsnmerge.report.axes import percent_axis, reference_line
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import GREY, marker_size, restyled
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.alarms import time_unit
from wsnmerge.units import DAY, duration, number

_MANY = 150
_CAUGHT: dict[str, Any] = {"marker": "o", "color": "#009E73", "linestyle": "", "markeredgewidth": 0}
_MISSED: dict[str, Any] = {"marker": "x", "color": "#D55E00", "linestyle": ""}
_FALSE: dict[str, Any] = {"marker": "|", "color": "black", "linestyle": ""}
_DEMANDED: dict[str, Any] = {"color": GREY, "linestyle": (0, (6, 3)), "linewidth": 1.1}
_TIMES = (1e-4, 1e-3, 0.01, 0.1, 1, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 43200)
_DAYS = (1, 3, 10, 30, 100, 300, 1000)


def timeline(result: Result) -> Iterator[Drawing]:
    view = View(result)
    events, alarms = view.each("events"), view.each("alarms")
    if events or alarms:
        caption = "Each event is marked at its start, and each false alarm when it reached a sink."
        caption += " A warm-up is left out."
        draw = partial(_timeline, view, events, alarms)
        yield Drawing("alarm-timeline", "Events and alarms", caption + view.of_first, draw)


def _timeline(
    view: View, events: dict[str, pd.DataFrame], alarms: dict[str, pd.DataFrame], sheet: Sheet
) -> None:
    names = [name for name in view.names if name in view.each("alarm_levels")]
    plot = sheet.bars([view.label(name) for name in names])
    worlds = [view.result.facts["worlds"][name] for name in names]
    end = float((view.summary.loc[names, "rounds_run"] * [world["period_s"] for world in worlds]).max())
    begin = min(end / 1.001, *(world.get("warm_up_s", 0) for world in worlds))
    length, unit = (DAY, "d") if view.start else time_unit(end / 2)
    origin = date2num(view.start) if view.start else 0  # type: ignore[no-untyped-call]
    for row, name in enumerate(names):
        marks, crowded = [], False
        if (own := events.get(name)) is not None:
            caught, crowded = own["arrived_s"].notna(), len(own) > _MANY
            marks += [(own["start_s"][caught], -0.28 if crowded else -0.16, _CAUGHT)]
            marks += [(own["start_s"][~caught], -0.05 if crowded else -0.16, _MISSED)]
        if (raised := alarms.get(name)) is not None:
            marks.append((raised["arrived_s"][raised["event"].isna()].dropna(), 0.26, _FALSE))
        for times, shift, look in marks:
            size = marker_size(0.5 if shift < 0.2 and crowded else 1)
            heights = np.full(len(times), row + shift)
            plot.plot(
                origin + times / length, heights, **look, markersize=size, rasterized=len(times) > 10 * _MANY
            )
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
    sheet.legend([("Event caught", _CAUGHT), ("Event missed", _MISSED), ("False alarm", _FALSE)])


def delays(result: Result) -> Iterator[Drawing]:
    view = View(result)
    events = view.each("events")
    if "lead_s" not in view.summary and any(own["arrived_s"].notna().any() for own in events.values()):
        caption = (
            "The share of all events for which an alarm had reached a sink so long after their start. "
            "What a curve lacks of 100% at its end was missed."
        )
        yield Drawing(
            "alarm-delays", "Delay of alarms", caption + view.of_first, partial(_delays, view, events)
        )


def _delays(view: View, events: dict[str, pd.DataFrame], sheet: Sheet) -> None:
    (plot,) = sheet.plots(height=3.2)
    late = {
        name: np.sort((own["arrived_s"] - own["start_s"]).dropna()).clip(_TIMES[0])
        for name, own in events.items()
    }
    demand = view.result.facts.get("demands", {}).get("detection_delay_s")
    known = np.concatenate([*late.values(), [demand] if demand else []])
    low, high = known.min() / 2.5, known.max() * 2.5
    for name, own in late.items():
        shares = np.append(np.arange(len(own) + 1), len(own)) / len(events[name])
        plot.step([low, *own, high], shares, where="post", **restyled(view.looks[name], marker=""))
    plot.set(xscale="log", xlim=(low, high), ylim=(-0.03, 1.03), xlabel="Delay", ylabel="Events caught")
    ticks: list[float] = []
    for tick in (*_TIMES, *(days * DAY for days in _DAYS)):
        if low <= tick <= high and (not ticks or tick / ticks[-1] > (high / low) ** (9 / sheet.letters(0.7))):
            ticks.append(tick)
    words = FuncFormatter(lambda seconds, _: duration(float(seconds)))
    plot.xaxis.set(major_locator=FixedLocator(ticks), major_formatter=words, minor_locator=NullLocator())
    percent_axis(plot.yaxis)
    entries = [(view.label(name), restyled(view.looks[name], marker="")) for name in late]
    if demand:
        plot.axvline(demand, **_DEMANDED)
        entries.append(("Demanded median", _DEMANDED))
    sheet.legend(entries)


def levels(result: Result) -> Iterator[Drawing]:
    view = View(result)
    curves = {
        name: own for name, own in view.each("alarm_levels").items() if own["event_recall"].notna().any()
    }
    if curves:
        caption = (
            "What other alarm levels would give with the same models, if no alarm were lost on its way. "
            "Higher and further left is better. The mark is what each strategy really did."
        )
        draw = partial(_levels, view, curves)
        yield Drawing("alarm-levels", "Events caught against false alarms", caption + view.of_first, draw)


def _levels(view: View, curves: dict[str, pd.DataFrame], sheet: Sheet) -> None:
    (plot,) = sheet.plots()
    # A sweep's curves are of the first replication, so its marks must be too.
    runs = view.result.tables.get("runs", view.result.summary)
    rates = pd.concat(curves.values())["false_alarms_per_week"]
    for name, own in curves.items():
        line = restyled(view.looks[name], marker="")
        plot.plot(own["false_alarms_per_week"], own["event_recall"], **line)
        did = view.rows(runs, name).iloc[:1]
        look = restyled(view.looks[name], markersize=marker_size(1.4), zorder=3)
        plot.plot(did["false_alarms_per_week"], did["event_recall"], **look)
    least = 10 ** np.floor(np.log10(rates[rates > 0].min())) if (rates > 0).any() else 1.0
    plot.set_xscale("symlog", linthresh=least, linscale=0.6)
    plot.xaxis.set(major_formatter=FuncFormatter(lambda rate, _: number(rate)), minor_locator=NullLocator())
    plot.set(xlabel="False alarms a week", ylabel="Events caught", ylim=(-0.03, 1.03))
    plot.set_xlim(-0.3 * least, 1.5 * max(rates.max(), least))
    percent_axis(plot.yaxis)
    entries = [(view.label(name), view.looks[name]) for name in curves]
    demands = view.result.facts.get("demands", {})
    if "false_alarms_per_week" in demands:
        plot.axvline(demands["false_alarms_per_week"], **_DEMANDED)
    if "event_recall" in demands:
        reference_line(plot, demands["event_recall"], "", _DEMANDED["linestyle"])
        plot.set_ylim(-0.03, 1.03)
    demanded = bool({"event_recall", "false_alarms_per_week"} & demands.keys())
    sheet.legend(entries + [("Demanded", _DEMANDED)] * demanded)
