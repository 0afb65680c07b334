"""Events and alarms: when they came, how late, and what another alarm level would give."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

from wsnmerge.report.axes import percent_axis, written_ticks
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import DEMANDED, mark, marker_size
from wsnmerge.report.view import View
from wsnmerge.results.alarms import time_unit
from wsnmerge.units import DAY, duration, number

_MANY = 150
_CAUGHT, _MISSED, _FALSE = mark("o", "#009E73", markeredgewidth=0), mark("x", "#D55E00"), mark("|", "black")
_TIMES = (1e-4, 1e-3, 0.01, 0.1, 1, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 43200)
_DAYS = (1, 3, 10, 30, 100, 300, 1000)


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
        sheet.legend([("Event caught", _CAUGHT), ("Event missed", _MISSED), ("False alarm", _FALSE)])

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
            plot.step([low, *own, high], shares, where="post", **view.look(name, marker=""))
        plot.set(xscale="log", xlim=(low, high), ylim=(-0.03, 1.03), xlabel="Delay", ylabel="Events caught")
        ticks, apart = list[float](), (high / low) ** (9 / sheet.letters(0.7))
        for tick in (*_TIMES, *(days * DAY for days in _DAYS)):
            if low <= tick <= high and (not ticks or tick / ticks[-1] > apart):
                ticks.append(tick)
        written_ticks(plot.xaxis, duration, ticks)
        percent_axis(plot.yaxis)
        entries = view.entries(events, marker="")
        if demand:
            plot.axvline(demand, **DEMANDED)
            entries.append(("Demanded median", DEMANDED))
        sheet.legend(entries)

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
            plot.plot([did[x]], [did[y]], **view.look(name), markersize=marker_size(1.4), zorder=3)
        rates = pd.concat(curves.values())[x]
        least = 10 ** np.floor(np.log10(rates[rates > 0].min())) if (rates > 0).any() else 1.0
        plot.set_xscale("symlog", linthresh=least, linscale=0.6)
        written_ticks(plot.xaxis, number)
        plot.set(xlabel="False alarms a week", ylabel="Events caught", ylim=(-0.03, 1.03))
        plot.set_xlim(-0.3 * least, 1.5 * max(rates.max(), least))
        percent_axis(plot.yaxis)
        for figure, line in ((x, plot.axvline), (y, plot.axhline)):
            if figure in view.demands:
                line(view.demands[figure], **DEMANDED)
        sheet.legend(view.entries(curves) + [("Demanded", DEMANDED)] * bool({x, y} & view.demands.keys()))

    if curves:
        caption = (
            "What other alarm levels would give with the same models, if no alarm were lost on its way. "
            "Higher and further left is better. The mark is what each strategy really did."
        )
        yield Drawing("alarm-levels", "Events caught against false alarms", caption + view.of_first, draw)
