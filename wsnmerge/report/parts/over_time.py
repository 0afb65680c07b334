"""Accuracy, live nodes and batteries over the rounds."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wsnmerge.report.axes import percent_axis, quantity_axis, round_ticks
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import GREY, Look
from wsnmerge.report.view import View
from wsnmerge.units import duration

_Rounds = dict[str, pd.DataFrame]

_MAX_STEPS = 200
_DRIFT: Look = {"color": GREY, "linewidth": 0.7}


def _rounds(view: View, column: str) -> _Rounds:
    """The rounds of the strategies that have a curve of this column."""
    rounds = view.each("round_means" if "round_means" in view.result.tables else "rounds")
    return {name: rows for name, rows in rounds.items() if np.isfinite(rows[column]).sum() > 1}


def _curves(view: View, sheet: Sheet, plot: Axes, rounds: _Rounds, column: str, pool: int = 1) -> None:
    """Draw a curve with its band for each strategy, as means of `pool` rounds."""
    for place, (name, rows) in enumerate(rounds.items()):
        shown = rows.filter(["round", column, f"{column}_low", f"{column}_high"])
        shown = shown.groupby((shown["round"] - 1) // pool).mean()
        if "projected" in view.result.rounds:
            shown = shown.dropna(subset=column)  # Or a lone simulated round would not show at all.
        # Staggered, so that curves that coincide still show each marker.
        gap = max(1, len(shown) // 7)
        marks = (place * gap // len(rounds), gap)
        plot.plot(shown["round"], shown[column], **view.listed(sheet, name), markevery=marks)
        if f"{column}_low" in shown:
            top = 1 if column == "accuracy" else None
            low, high = (shown[f"{column}_{end}"].clip(0, top) for end in ("low", "high"))
            plot.fill_between(shown["round"], low, high, color=view.look(name)["color"], alpha=0.13, lw=0)
    periods = {world["period_s"] for world in view.worlds.values()}
    since = f" from {view.start:%Y-%m-%d}" if view.start else ""
    plot.set_xlabel(f"Round ({duration(*periods)} each{since})" if len(periods) == 1 else "Round")
    round_ticks(plot.xaxis, 6, integer=True)


def accuracy(view: View) -> Iterator[Drawing]:
    if not (rounds := _rounds(view, "accuracy")):
        return
    pool = math.ceil(max(map(len, rounds.values())) / _MAX_STEPS)

    def draw(sheet: Sheet) -> None:
        (plot,) = sheet.plots(height=3.4)
        _curves(view, sheet, plot, rounds, "accuracy", pool)
        view.references(sheet)
        for begins in view.summary["drift_round"].dropna().unique() if "drift_round" in view.summary else ():
            plot.axvline(begins, **sheet.listed("The drift begins", _DRIFT), zorder=1)
        plot.set_ylabel(view.score_label("accuracy"))
        percent_axis(plot.yaxis)

    caption = "The score after each round. No model, or no answer, counts as wrong."
    caption += f" Each step is the mean of {pool} rounds." if pool > 1 else ""
    if "projected" in view.result.rounds:
        caption += " Projected rounds have no score, so the lines bridge them."
    yield Drawing("accuracy", "Accuracy over time", caption + view.of_means("bands"), draw)


def lifetime(view: View) -> Iterator[Drawing]:
    rounds = _rounds(view, "alive")

    def draw(sheet: Sheet) -> None:
        batteries = _rounds(view, "remaining_j")
        plots = sheet.plots(1 + bool(batteries), 4.4 if batteries else 3)
        _curves(view, sheet, plots[0], rounds, "alive")
        most = max(1, *(rows["alive"].max() for rows in rounds.values()))
        plots[0].set(ylabel="Live nodes", ylim=(-0.04 * most, 1.08 * most))
        round_ticks(plots[0].yaxis, 5, integer=True)
        if batteries:
            left = pd.concat(batteries.values())["remaining_j"]
            if left.min() < 0.99 * left.max():
                _curves(view, sheet, plots[1], batteries, "remaining_j")
                plots[1].set_ylabel("Left in all batteries")
            else:  # What is left would differ only in its last digits.
                drawn = {name: own.assign(drawn=own["energy_j"].cumsum()) for name, own in batteries.items()}
                _curves(view, sheet, plots[1], drawn, "drawn")
                plots[1].set_ylabel("Drawn from all batteries")
            quantity_axis(plots[1].yaxis, [], "J")
            plots[0].set_xlabel("")

    if rounds:
        caption = "The state of the network at the end of each round." + view.of_means("bands")
        yield Drawing("lifetime", "Live nodes and batteries over time", caption, draw)
