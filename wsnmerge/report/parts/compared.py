"""How the strategies, and the points of a sweep, compare: in tables, against each other, and along keys."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator

from wsnmerge.report.axes import percent_axis, quantity_axis, reference_line, whiskers
from wsnmerge.report.sheet import Drawing, Sheet, label_where_free
from wsnmerge.report.style import DEMANDED, GREY, Look, fitted, mark, marker_size
from wsnmerge.report.table import Table
from wsnmerge.report.view import View
from wsnmerge.results.files import file_stem
from wsnmerge.results.overview import FIGURES, MAX_ROWS, figure_text, main_score, overview, readable
from wsnmerge.results.verdicts import MET, has_alarms, ranked
from wsnmerge.results.words import AGELESS, LONGEST_LIFE_DAYS, cell, key_words, quantity

_OF_ENERGY = "Energy is the total of all battery nodes over the run."
_MAX_LABELS = 40
_FRONT: Look = {"color": "#d4d4d4", "linewidth": 4, "solid_capstyle": "butt", "zorder": 1}
_RING = mark("o", GREY, markersize=12, fillstyle="none")
_SPREAD: Look = {"linewidth": 5, "alpha": 0.2}
_QUANTITY = re.compile(r"([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?) ?(.*)")
_MEMORY_OF = {"scheme": "model_memory_bytes", "history": "sink_memory_bytes"}
"""The memory that a key inside each of these blocks decides."""
_LABELS = {"energy_j": "Energy of all nodes", "first_death_days": "Days to first death"}
_LABELS |= {name: FIGURES[name][0] for name in _MEMORY_OF.values()}
_MAX_KEYS = 6
_MAX_PAIRS = 24


def strategy_tables(view: View) -> Iterator[Table]:
    cells = overview(view.result.tables, view.facts, view.facts.get("columns", ()))
    caption = _OF_ENERGY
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


def trade_off(view: View) -> Iterator[Drawing]:
    first = ("event_recall", "trade-off-alarms") if has_alarms(view.points) else ("accuracy", "trade-off")
    for score, name in (first, ("average_precision", "trade-off-events")):
        if score in view.points and len(points := view.compared.dropna(subset=score)):
            caption = f"Higher and further left is better. {_OF_ENERGY}"
            if view.keys:
                caption += " Each mark is a point of the sweep."
            if len(view.compared) < len(view.points):
                caption += " Points with other test rows are left out."
            if len(points) < len(view.compared):
                caption += " Strategies without this score are left out."
            title, draw = f"{FIGURES[score][0]} against energy", partial(_trade_off, view, points, score)
            yield Drawing(name, title, caption + view.of_means("bars"), draw)


def _energy_axis(plot: Axes, energy: pd.Series) -> None:
    """Where the axis is logarithmic, and so has no zero, 0 J gets a place behind a break."""
    spent = energy[energy > 0]
    quantity_axis(plot.xaxis, spent, "J")
    if plot.get_xscale() == "log" and len(spent) < len(energy):
        decades = np.ptp(np.log10(spent))
        start = spent.min() / 10 ** (decades / 16)
        ticks = plot.xaxis.get_major_locator().tick_values(start, spent.max())
        plot.set_xscale("symlog", linthresh=start, linscale=decades / 8)
        places = [0, *(tick for tick in ticks if tick >= start)]
        plot.set_xticks(places, [quantity(place, "J", digits=9) for place in places])
        across = plot.get_xaxis_transform()
        plot.text(0.6 * start, 0, "//", ha="center", va="center", transform=across, in_layout=False)


def _trade_off(view: View, points: pd.DataFrame, score: str, sheet: Sheet) -> None:
    (plot,) = sheet.plots()
    _energy_axis(plot, points["energy_j"])
    _scatter(view, sheet, points, "energy_j", score, joined=True)
    for name, own in points.groupby("strategy", sort=False):
        colour = view.look(name)["color"]
        if len(points) <= 5 * _MAX_LABELS:
            whiskers(plot, own, "energy_j", score, colour)
        if score == "accuracy" and "round_accuracy_p5" in own:
            spread = own["round_accuracy_p5"], own["round_accuracy_p95"]
            plot.vlines(own["energy_j"], *spread, colors=colour, zorder=1, **_SPREAD)
    if score == "accuracy":
        _references(view, sheet, points)
    if view.demands and (best := ranked(view.summary, view.demands).iloc[0])["verdict"] == MET:
        plot.plot(best["energy_j"], best[score], **sheet.listed("Cheapest that meets the demands", _RING))
    plot.margins(0.07, 0.1)
    plot.set_xlabel("Energy of all nodes")
    plot.set_ylabel("Events caught" if score == "event_recall" else view.score_label(score))


def _scatter(view: View, sheet: Sheet, points: pd.DataFrame, x: str, y: str, joined: bool = False) -> None:
    """Marks of the share `y`. Beside each stands its strategy, or what tells it from that one's others."""
    plot, few, labels = sheet.axes[0], len(points) <= _MAX_LABELS, []
    for name, own in points.groupby("strategy", sort=False):
        keys = [key for key in view.keys if own[key].nunique() > 1]
        look = view.look(name, markersize=marker_size(1.3 if few else 0.7))
        if not joined or len(keys) != 1:  # A line joins only points that follow each other along one key.
            look["linestyle"] = ""
        plot.plot(own[x], own[y], **sheet.listed(str(name), look), zorder=3)
        for _, row in own.iterrows():
            text = ", ".join(cell(row[key]) for key in keys) if view.keys else str(name)
            labels.append(((row[x], row[y]), text, {"color": 0.75 * np.array(to_rgb(look["color"]))}))
    percent_axis(plot.yaxis)
    if few:
        sheet.after_layout += [plot.autoscale_view, partial(label_where_free, plot, labels)]


def _references(view: View, sheet: Sheet, points: pd.DataFrame) -> None:
    (plot,) = sheet.axes
    view.references(sheet)
    if "round_accuracy_p5" in points:
        sheet.listed("9 rounds of 10", _SPREAD | {"color": GREY})
    if "accuracy" in view.demands:
        reference_line(plot, view.demands["accuracy"], sheet.listed("Demanded", DEMANDED))
    if "pareto" in points and len(front := points[points["pareto"]].sort_values("energy_j")) > 1:
        look = sheet.listed("Best for its energy", _FRONT)
        for _, own in front.groupby(["pareto", *view.facts.get("conditions", ())]):
            plot.plot(own["energy_j"], own["accuracy"], drawstyle="steps-post", **look)


def recovery(view: View) -> Iterator[Drawing]:
    x, y = "recovery_rounds", "accuracy_before_drift"
    if x not in view.compared or len(points := view.compared.dropna(subset="drift_round")) < 2:
        return

    def draw(sheet: Sheet) -> None:
        (plot,) = sheet.plots()
        last = int(points[x].fillna(0).max())
        never = last + max(0.2 * last, 1)
        _scatter(view, sheet, points.fillna({x: never}), x, y)
        ticks = [int(at) for at in MaxNLocator(5, integer=True).tick_values(0, last + 1) if 0 <= at <= last]
        late = bool(points[x].hasnans)
        plot.set_xticks([*ticks, *[never] * late], [*map(str, ticks), *["not yet"] * late])
        plot.set(xlim=(-0.1 * never, 1.1 * never), ymargin=0.12)
        plot.set(xlabel="Rounds to recover", ylabel=f"Accuracy before the drift ({view.split})")

    caption = "Higher and further left is better: a long memory helps before the drift, and hurts after it."
    caption += " Each mark is a point of the sweep." if view.keys else ""
    yield Drawing("recovery", "Accuracy against recovery", caption, draw)


def _key_axis(plot: Axes, values: Sequence[Any], words: str) -> dict[Any, float]:
    """Each value's place: its number if all share a unit, and else its turn."""
    texts = [cell(value) for value in values]
    matches = [match for text in texts if (match := _QUANTITY.fullmatch(text))]
    places = np.arange(len(values), dtype=float)
    if len(matches) == len(values) and len({match[2] for match in matches}) == 1:
        places, texts = np.array([float(match[1]) for match in matches]), [match[1] for match in matches]
        words += f" ({matches[0][2]})" * bool(matches[0][2])
    logarithmic = places.min() > 0 and places.max() >= 4 * places.min() and np.ptp(np.diff(places)) > 1e-3
    if logarithmic:
        plot.set_xscale("log")
        plot.minorticks_off()
    every = slice(None, None, math.ceil(len(values) / 30))
    plot.set_xticks(places[every], [fitted(text, 14, 4) for text in texts[every]])
    plot.set_xlabel(words)
    return dict(zip(values, places.tolist(), strict=True))


def _within_a_cells_life(rows: pd.DataFrame) -> pd.DataFrame:
    days = rows.filter(regex="^first_death_days").clip(0, LONGEST_LIFE_DAYS)
    ageless = rows["first_death_days"] > LONGEST_LIFE_DAYS
    return rows.assign(**dict(days.mask(ageless, LONGEST_LIFE_DAYS, axis=0)))


def _panel(view: View, sheet: Sheet, plot: Axes, key: str, places: dict[Any, float], figure: str) -> None:
    curves = {name: view.rows(view.points, name, free=key).dropna(subset=figure) for name in view.names}
    if figure == "first_death_days":
        curves = {name: _within_a_cells_life(rows) for name, rows in curves.items()}
    if figure in ("energy_j", "first_death_days"):
        curves = {name: rows for name, rows in curves.items() if rows[figure].any()}
        shown = [value for rows in curves.values() for value in rows[figure]]
        quantity_axis(plot.yaxis, shown, "J" if figure == "energy_j" else "")
    elif figure in _MEMORY_OF.values():
        quantity_axis(plot.yaxis, view.points[figure], "B")
    else:
        percent_axis(plot.yaxis)
    for name, rows in curves.items():
        if rows.empty:
            continue
        look = view.look(name, linestyle="") if key in view.test_keys else view.look(name)
        if rows[key].isna().all():  # The key does not touch it: a level, with one mark to know it by.
            turn = (view.names.index(name) + 0.5) / len(view.names)
            level = [rows[figure].iloc[0]] * 3
            plot.plot([0, turn, 1], level, **look, markevery=[1], transform=plot.get_yaxis_transform())
            plot.update_datalim([(1, level[0])], updatex=False)
        else:
            rows = rows.assign(place=rows[key].map(places)).sort_values("place")
            plot.plot(rows["place"], rows[figure], **look, markevery=math.ceil(len(rows) / 25))
            whiskers(plot, rows, "place", figure, look["color"])
        sheet.listed(view.label(name, rows.iloc[0], without=key), look)
    plot.margins(0.06, 0.1)


def against_keys(view: View) -> Iterator[Drawing]:
    points = view.points
    lives = ["first_death_days"] if (points["first_death_days"] <= LONGEST_LIFE_DAYS).any() else []
    figures = [name for name in (main_score(points), "energy_j", *lives) if points[name].any()]
    varying = [key for key in view.keys if points[key].nunique() > 1]
    remarks = " Other keys are held at each strategy's chosen values." if len(varying) > 1 else ""
    if "first_death_days" in figures and points["first_death_projected"].any():
        remarks += " Days are projected where a run ended first."
    if "first_death_days" in figures and (points["first_death_days"] > LONGEST_LIFE_DAYS).any():
        remarks += f" A life of {AGELESS} is drawn at {LONGEST_LIFE_DAYS:,.0f} days, since cells age first."
    if points["energy_j"].min() == 0:
        remarks += " A strategy that spends nothing is left out of the energy."
    for key in varying[:_MAX_KEYS] if figures else ():
        if key in view.test_keys:
            caption = "Each value has its own test rows: compare only marks that stand above one another."
        else:
            caption = "Each mark is a point of the sweep."
            caption += " A level line is a strategy that this key does not touch." * points[key].hasnans
        memories = [name for part, name in _MEMORY_OF.items() if part in key.split(".") and name in points]
        draw = partial(_against_key, view, key, [*figures, *memories])
        name = f"by-{file_stem(key.replace('.', '-'))}"
        yield Drawing(name, f"{key_words(key)}: its effect", caption + remarks + view.of_means("bars"), draw)


def _against_key(view: View, key: str, figures: list[str], sheet: Sheet) -> None:
    plots = sheet.plots(len(figures), 1 + 1.6 * len(figures))
    places = _key_axis(plots[-1], list(view.points[key].dropna().unique()), key_words(key))
    for plot, name in zip(plots, figures, strict=True):
        _panel(view, sheet, plot, key, places, name)
        plot.set_ylabel(_LABELS.get(name) or view.score_label(name))
    if "accuracy" in figures and key not in view.test_keys:
        view.references(sheet)


def _against_baseline(view: View, figure: str, most: int) -> pd.DataFrame:
    """The differences in a figure from the baseline, or from the first strategy: at the chosen points only,
    if there are more than `most`. `label` and `against` name both sides, each with its own values."""
    if "differences" not in view.result.tables:
        return pd.DataFrame()
    rows = view.result.differences.dropna(subset=figure)
    if len(rows) and not view.facts.get("baseline"):
        rows = rows[(rows["versus"] == rows["versus"].iloc[0]) | (rows["versus"] == rows["strategy"])]
    if len(rows) > most and len(chosen := pd.concat(view.rows(rows, name) for name in view.names)):
        rows = chosen
    rows, labels, against = rows.head(most), [], []
    for _, row in rows.iterrows():
        labels.append(view.label(row["strategy"], row))
        against.append(view.label(row["versus"], {key: row.get(f"versus.{key}") for key in view.keys}))
    return rows.assign(label=labels, against=against)


def differences(view: View) -> Iterator[Drawing]:
    score = main_score(view.points)
    rows = _against_baseline(view, score, _MAX_PAIRS)
    if rows.empty:
        return
    one = rows["against"].nunique() == 1
    other = rows["against"].iloc[0] if one else "the other"

    def draw(sheet: Sheet) -> None:
        pairs = zip(rows["strategy"], rows["label"], rows["against"], strict=True)
        named = [f"{own} vs {against.removeprefix(f'{name} ')}" for name, own, against in pairs]
        plot = sheet.bars(list(rows["label"]) if one else named)
        plot.axvline(0, color=GREY, linewidth=0.8)
        plot.locator_params(axis="x", nbins=5)  # Or the layout would change the ticks that it made room for.
        for place, (_, row) in enumerate(rows.iterrows()):
            look = view.look(row["strategy"], linestyle="-", markersize=marker_size(1.3))
            ends = [100 * row[score + end] for end in ("_low", "", "_high")]
            plot.plot(ends, [place] * 3, **look, markevery=[1])
        plot.set_xlabel(f"{view.score_label(score)} minus that of {fitted(other, 40, 1)}, in points")

    caption = "Each pair met the same worlds."
    if view.replications > 1:
        caption += " A bar across zero leaves its order open."
    title = f"Paired differences in {FIGURES[score][0].lower()}"
    yield Drawing("differences", title, caption + view.of_means("bars"), draw)


def paired_differences(view: View) -> Iterator[Table]:
    shown = _against_baseline(view, "energy_j", MAX_ROWS)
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
