"""What `health` found: its score and cost, its flags, and where the flagged nodes stand."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from wsnmerge.report.deployment.site import draw_site
from wsnmerge.report.sheet import Drawing
from wsnmerge.report.tables import Table
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.overview import MAX_ROWS
from wsnmerge.results.words import percent, quantity
from wsnmerge.units import number

_LOOK: dict[str, Any] = {"markerfacecolor": "none", "markeredgecolor": "#c00000", "linestyle": ""}
_MARKERS = {"silent": "s", "stuck": "D", "stray": "^"}


def health(result: Result) -> Iterator[Table | Drawing]:
    view = View(result)
    if "false_flags" not in view.summary or (summary := view.summary.dropna(subset="false_flags")).empty:
        return
    cells = [
        {
            "Strategy": view.label(str(name)),
            "Faults found": f"{number(row['faults_flagged'])} of {number(row['faults'])}",
            "False flags": number(row["false_flags"]),
            "Energy": quantity(row["health_energy_j"], "J"),
            "Battery life lost": percent(row["health_life_cost"]),
        }
        for name, row in summary.iterrows()
    ]
    caption = (
        "A flag is called false if the simulation gave its node no such fault. In a log, it may well have "
        "found a real one. Life is that of the first battery to run out."
    )
    yield Table("health", "Faulty nodes", caption, pd.DataFrame(cells))
    if each := view.each("health"):
        yield from _flags(view, *next(iter(each.items())))


def _flags(view: View, name: str, rows: pd.DataFrame) -> Iterator[Table | Drawing]:
    shown, whose = rows[:MAX_ROWS], f"Under “{view.label(name)}”.{view.of_first}"
    flags = {
        "Node": shown["node"],
        "Flag": shown["flag"].fillna("none"),
        "Flagged": shown["flagged_s"].map(view.when, na_action="ignore"),
        "Known fault": shown["fault"],
        "Began": shown["start_s"].map(view.when, na_action="ignore"),
    }
    cells = pd.DataFrame(flags).astype(object).fillna("–")
    yield Table("flags", "Flags", f"{whose} health.csv has those of all strategies.", cells, 2)
    nodes = view.each("nodes")[name]

    def places(which: pd.Series) -> Any:
        return nodes[["x_m", "y_m"]][nodes["node"].isin(rows["node"][which])].to_numpy()

    marks = [
        (f"Flagged {flag}", places(rows["flag"] == flag), _LOOK | {"marker": marker}, 2.8)
        for flag, marker in _MARKERS.items()
    ]
    marks.append(
        (
            "Fault missed",
            places(rows["flag"].isna()),
            _LOOK | {"marker": "o", "markeredgecolor": "black"},
            2.8,
        )
    )
    spent, world = nodes["energy_j"].to_numpy(), view.result.facts["worlds"][name]
    draw = partial(draw_site, nodes, world, spent, "Energy spent (J)", marks)
    yield Drawing("health-map", "Flagged nodes", f"With the first routes. {whose}", draw)
