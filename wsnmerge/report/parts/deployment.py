"""For those who build and run the network: demands, the site, lives, faulty nodes and assumptions."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wsnmerge.report.maps import MAX_NAMES, RED, RING, draw_site, places_of
from wsnmerge.report.parts.costs import CAUSES
from wsnmerge.report.sheet import Drawing
from wsnmerge.report.style import mark
from wsnmerge.report.table import Table
from wsnmerge.report.view import View
from wsnmerge.results.deployment import WEAK_DELIVERY, WEAK_MARGIN, is_deployment, shown_nodes
from wsnmerge.results.overview import FIGURES, MAX_ROWS, amount, life_text
from wsnmerge.results.verdicts import AT_MOST, LIFE, NOT_MET, judge, with_verdicts
from wsnmerge.results.words import AGELESS, LONGEST_LIFE_DAYS, percent, quantity
from wsnmerge.units import DAY, YEAR, counted, number

_MAIN_DRAIN = 0.1
"""A cause is named if it takes this share of a node's energy."""
_MARKERS = {"silent": "s", "stuck": "D", "stray": "^"}


def _cell(row: pd.Series, figure: str, demand: float, verdict: str) -> str:
    value, worst = row.get(figure, math.nan), row[f"{figure}_at_worst"]
    if math.isnan(value) and figure != LIFE:
        return "Not met: nothing to measure"
    unknown = math.isnan(value) and not row["first_death_projected"]
    text = f"{verdict.capitalize()}: {'not projected' if unknown else amount(figure, value)}"
    if verdict == NOT_MET:
        gap = abs(value - demand)
        size = amount(figure, gap) if figure in (*AT_MOST, LIFE) else f"{number(100 * gap)} points"
        return f"{text}, which is {size} {'too much' if figure in AT_MOST else 'short'}"
    if math.isnan(worst):
        return text + (", with rounds skipped" if row.get("scores_projected", 0) else ", from too few events")
    return text if amount(figure, worst) in text else f"{text}, at worst {amount(figure, worst)}"


def demands(view: View) -> Iterator[Table]:
    if not (wanted := view.demands):
        return
    summary = with_verdicts(view.summary, wanted)
    each = judge(summary, wanted)
    cells = pd.DataFrame({"Strategy": [view.label(name) for name in view.names]})
    cells["All demands"] = list(summary["verdict"].str.capitalize())
    for figure, demand in wanted.items():
        title = "Life of the first node" if figure == LIFE else FIGURES[figure][0]
        ageless = figure == LIFE and demand > LONGEST_LIFE_DAYS
        bound = counted(demand * DAY / YEAR, "year") if ageless else amount(figure, demand)
        cells[f"{title}, at {'most' if figure in AT_MOST else 'least'} {bound}"] = [
            _cell(row, figure, demand, verdict)
            for (_, row), verdict in zip(summary.iterrows(), each[figure], strict=True)
        ]
    caption = f"Means of {view.replications} replications." if view.replications > 1 else "From one run."
    caption += (
        " A demand is met only if it holds at worst: at the bad end of its 95% interval, and for a life "
        "with the least lucky board, cell and light. It is in doubt if it may hold or not."
    )
    yield Table("demands", "The demands", caption, cells, len(cells.columns))


def site_map(view: View) -> Iterator[Drawing]:
    if not is_deployment(view.result):
        return
    name, nodes = shown_nodes(view.result)
    days = nodes["life_days"].fillna(np.inf).clip(upper=LONGEST_LIFE_DAYS).to_numpy()
    unit, length = ("years", YEAR / DAY) if days.max() > 2 * YEAR / DAY else ("days", 1)
    key = f"Life in {unit} (20: or more)" if days.max() >= LONGEST_LIFE_DAYS else f"Life in {unit}"
    first = places_of(nodes.dropna(subset="life_days").nsmallest(1, "life_days"))
    spots = [("Dies first" if days.min() < LONGEST_LIFE_DAYS else "Drains first", first, RING, 2.5)]
    where = f"above {MAX_NAMES} nodes" if len(nodes) > MAX_NAMES else "where there is no room"
    caption = (
        f"Each node's life under “{view.label(name)}”, and the first routes. A weak link carries under "
        f"{WEAK_DELIVERY:.0%} of full frames, or has under {WEAK_MARGIN:g} dB to spare.{view.of_first} "
        f"Names are left out {where}."
    )
    draw = partial(draw_site, nodes, view.worlds[name], days / length, key, spots)
    yield Drawing("site", "The site", caption, draw)


def lives(view: View) -> Iterator[Table]:
    if not is_deployment(view.result):
        return
    rows = [
        {"Strategy": view.label(name)} | _first_to_die(nodes, view.summary.loc[name].to_dict())
        for name, nodes in view.each("nodes").items()
    ]
    cells = pd.DataFrame(rows).fillna("–")
    caption = "A life that ends after the run is projected from the node's mean draw."
    if "Range" in cells:
        caption += (
            " The range is that of the first death when the constants that are least sure are all unlucky, "
            "or all lucky: the board's sleep, the cell, the radio, the sensors, the processor and the light."
        )
    if "smallest_panel_w" in view.summary:
        panels = view.summary.loc[list(view.each("nodes")), "smallest_panel_w"]
        cells["Smallest panel"] = [
            "none will do" if math.isnan(watts) else f"{number(1000 * watts)} mW" for watts in panels
        ]
        caption += " The smallest panel just keeps every node running in a typical year, without a reserve."
    yield Table("lives", "The node that dies first", caption + view.of_first, cells, len(cells.columns))


def _first_to_die(nodes: pd.DataFrame, summary: Mapping[Any, Any]) -> dict[str, str]:
    known = summary["first_death_projected"]
    row = {"Node": "none", "Life": AGELESS} if known else {"Node": "unknown", "Life": "not projected"}
    if nodes["life_days"].notna().any():
        first = nodes.nsmallest(1, "life_days").iloc[0]
        row = {"Node": str(first["node"]), "Life": life_text(first["life_days"])}
    else:
        first = nodes.nlargest(1, "energy_j").iloc[0]
    if "life_shortest_days" in nodes:
        ends = (life_text(nodes[f"life_{end}_days"].min()) for end in ("shortest", "longest"))
        row["Range"] = f"from {next(ends)}" if row["Node"] == "unknown" else " to ".join(dict.fromkeys(ends))
    shares = first.reindex(list(CAUSES)).astype(float).sort_values(ascending=False) / (first["energy_j"] or 1)
    drains = [
        f"{CAUSES[str(cause)].lower()} {share:.0%}" for cause, share in shares.items() if share >= _MAIN_DRAIN
    ]
    row["What drains it"] = f"{quantity(first['energy_j'], 'J')}: {', '.join(drains)}" if drains else "–"
    row["Why this node"] = _why_first(first, nodes)
    losses = {"crash": "It crashes for good, or its last sink does.", "no route": "It can reach no sink."}
    if why := losses.get(str(summary.get("first_to_die_of"))):
        row |= {"What drains it": "–", "Why this node": why}
    if "lowest_charge" in nodes:
        row["Days without power"] = number(nodes["days_without_power"].max())
        row["Lowest charge"] = percent(nodes["lowest_charge"].min())
    return row


def _why_first(first: pd.Series, nodes: pd.DataFrame) -> str:
    """What sets it apart from the median node."""
    usual = nodes.filter([*CAUSES, "battery_j", "harvested_j"]).median()
    more = first[usual.index].astype(float) - usual
    cause = str(more.filter(list(CAUSES)).idxmax())
    reasons = [
        f"its {name} is {first[column] / usual[column]:.0%} of the median node's"
        for column, name in (("battery_j", "battery"), ("harvested_j", "harvest"))
        if more.get(column, 0) < -0.01 * usual.get(column, 0)
    ]
    if more[cause] > 0:
        mine, others = quantity(first[cause], "J"), quantity(usual[cause], "J")
        reasons.append(f"{CAUSES[cause].lower()} takes {mine}, against {others} at the median node")
    if children := (nodes["parent"] == first["node"]).sum():
        reasons.append(f"it relays for {counted(children, 'neighbour')}")
    if "spreading_factor" in nodes and first["spreading_factor"] > nodes["spreading_factor"].median():
        reasons.append(f"its weak link needs spreading factor {first['spreading_factor']:.0f}")
    text = "; ".join(reasons) or "the others drain as fast"
    return f"{text[0].upper()}{text[1:]}."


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


def assumptions(view: View) -> Iterator[Table]:
    if not is_deployment(view.result):
        return
    whose: dict[tuple[str, ...], list[str]] = {}
    for name, world in view.worlds.items():
        for row in world["assumptions"]:
            whose.setdefault(tuple(row), []).append(name)
    rows = [
        (part + f" (under {', '.join(names)})" * (len(names) < len(view.worlds)), *rest)
        for (part, *rest), names in whose.items()
    ]
    caption = (
        "Nothing was checked on hardware. Most figures are typical ones at 25 °C, and second-hand. Measure a "
        "prototype and survey the site before you rely on them."
    )
    cells = pd.DataFrame(rows, columns=["Part", "Figures", "Source"])
    yield Table("assumptions", "Assumptions", caption, cells, 3)
