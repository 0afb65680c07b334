"""What each varied key of a sweep does, and how strategies differ in the same worlds."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wsnmerge.report.axes import percent_axis, quantity_axis, whiskers
from wsnmerge.report.sheet import Drawing, Sheet
from wsnmerge.report.style import GREY, Entry, fitted, marker_size
from wsnmerge.report.view import View
from wsnmerge.results.files import file_stem
from wsnmerge.results.overview import FIGURES, main_score
from wsnmerge.results.words import AGELESS, LONGEST_LIFE_DAYS, cell, key_words

_QUANTITY = re.compile(r"([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?) ?(.*)")
_LABELS = {"energy_j": "Energy of all nodes", "first_death_days": "Days to first death"}
_MEMORY_OF = {"scheme": "model_memory_bytes", "history": "sink_memory_bytes"}
"""The memory that a key inside each of these blocks decides."""
_MAX_KEYS = 6
_MAX_PAIRS = 24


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


def _panel(view: View, plot: Axes, key: str, places: dict[Any, float], figure: str) -> dict[str, Entry]:
    entries = {}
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
        entries[name] = view.label(name, rows.iloc[0], without=key), look
    plot.margins(0.06, 0.1)
    return entries


def against_keys(view: View) -> Iterator[Drawing]:
    points = view.points
    figures = [name for name in (main_score(points), *_LABELS) if points[name].any()]
    if not (points["first_death_days"] <= LONGEST_LIFE_DAYS).any():
        figures = [name for name in figures if name != "first_death_days"]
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
    labels = _LABELS | {name: FIGURES[name][0] for name in _MEMORY_OF.values()}
    entries: dict[str, Entry] = {}
    for plot, name in zip(plots, figures, strict=True):
        entries |= _panel(view, plot, key, places, name)
        plot.set_ylabel(labels.get(name) or view.score_label(name))
    if "accuracy" in figures and key not in view.test_keys:
        entries |= {f".{entry[0]}": entry for entry in view.references(plots[0])}
    sheet.legend(list(entries.values()))


def against_baseline(view: View, figure: str, most: int) -> pd.DataFrame:
    """The differences in a figure from the baseline, or from the first strategy: at the chosen points only,
    if there are more than `most`. `label` and `against` name both sides, each with its own values."""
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
    rows = against_baseline(view, score, _MAX_PAIRS)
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
