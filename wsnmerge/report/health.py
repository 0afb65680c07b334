"""What `health` found: its score and cost, its flags, and where the flagged nodes stand."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from wsnmerge.report.deployment.site import draw_site
from wsnmerge.report.figures.maps import RED, places_of
from wsnmerge.report.sheet import Drawing
from wsnmerge.report.style import mark
from wsnmerge.report.tables import Table
from wsnmerge.report.view import View
from wsnmerge.results.overview import MAX_ROWS
from wsnmerge.results.words import percent, quantity
from wsnmerge.units import number

_MARKERS = {"silent": "s", "stuck": "D", "stray": "^"}


def health(view: View) -> Iterator[Table | Drawing]:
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
    if not (each := view.each("health")):
        return

    name, rows = next(iter(each.items()))
    shown, whose = rows[:MAX_ROWS], f"Under “{view.label(name)}”.{view.of_first}"
    flags = {
        "Node": shown["node"],
        "Flag": shown["flag"].fillna("none"),
        "Flagged": shown["flagged_s"].map(view.when, na_action="ignore"),
        "Known fault": shown["fault"],
        "Began": shown["start_s"].map(view.when, na_action="ignore"),
    }
    caption = f"{whose} health.csv has those of all strategies."
    yield Table("flags", "Flags", caption, pd.DataFrame(flags).astype(object).fillna("–"), 2)

    nodes = view.each("nodes")[name]
    kinds = [(f"Flagged {flag}", rows["flag"] == flag, marker, RED) for flag, marker in _MARKERS.items()]
    spots = []
    for label, which, marker, colour in (*kinds, ("Fault missed", rows["flag"].isna(), "o", "black")):
        places = places_of(nodes[nodes["node"].isin(rows["node"][which])])
        spots.append((label, places, mark(marker, colour, fillstyle="none"), 2.8))
    spent = nodes["energy_j"].to_numpy()
    draw = partial(draw_site, nodes, view.worlds[name], spent, "Energy spent (J)", spots)
    yield Drawing("health-map", "Flagged nodes", f"With the first routes. {whose}", draw)
