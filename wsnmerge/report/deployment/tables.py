"""Whether the demands are met, which node dies first, and what it all rests on."""

import math
from collections.abc import Iterator

import pandas as pd

from wsnmerge.report.figures.energy import CAUSES
from wsnmerge.report.tables import Table
from wsnmerge.report.view import View
from wsnmerge.results import Result
from wsnmerge.results.alarms import AT_MOST, delay
from wsnmerge.results.deployment import is_deployment, margins
from wsnmerge.results.overview import FIGURES
from wsnmerge.results.words import AGELESS, LONGEST_LIFE_DAYS, percent, quantity
from wsnmerge.units import DAY, YEAR, counted, number

_MAIN_DRAIN = 0.1
"""A cause is named if it takes this share of a node's energy."""


def life_text(days: float) -> str:
    if not days <= LONGEST_LIFE_DAYS:
        return AGELESS
    years = days * DAY / YEAR
    return counted(years, "year") if years >= 2 else counted(days, "day") if days >= 1 else delay(days * DAY)


def _amount(figure: str, value: float) -> str:
    if figure == "first_death_days":
        return life_text(value)
    if figure == "detection_delay_s":
        return delay(value)
    return number(value) if figure in AT_MOST else percent(value)


def _verdict(row: pd.Series, figure: str, demand: float, margin: float) -> str:
    if math.isnan(margin):
        return "Not met: nothing to measure"
    text = f"{'Met' if margin >= 0 else 'Not met'}: {_amount(figure, row[figure])}"
    if figure not in (*AT_MOST, "first_death_days"):
        gap = f"{number(abs(100 * margin))} points"
    elif figure in AT_MOST or row[figure] <= LONGEST_LIFE_DAYS:
        gap = _amount(figure, abs(margin))
    else:
        gap = (
            f"over {life_text(LONGEST_LIFE_DAYS - demand)}"
            if demand < LONGEST_LIFE_DAYS
            else "an unknown time"
        )
    text += f", {gap} {'to spare' if margin >= 0 else 'over' if figure in AT_MOST else 'short'}"
    if figure in AT_MOST:
        doubts = [row.get(f"{figure}_high", 0) > demand, row.get(f"{figure}_at_most", 0) > demand]
    else:
        doubts = [row.get(f"{figure}_low", demand) < demand]
        doubts.append(figure == "first_death_days" and row.get("first_death_shortest_days", demand) < demand)
    return text + " (?)" * bool(margin >= 0 and any(doubts))


def demands(result: Result) -> Iterator[Table]:
    if not (wanted := result.facts.get("demands")):
        return
    view = View(result)
    spare = margins(view.summary, wanted)
    cells = pd.DataFrame({"Strategy": [view.label(name) for name in view.names]})
    # A point that failed in some worlds meets nothing, whatever its means are.
    all_met = view.summary.get("meets_demands", (spare >= 0).all(axis=1))
    cells["All demands"] = ["Met" if met else "Not met" for met in all_met]
    for figure, demand in wanted.items():
        title = "Life of the first node" if figure == "first_death_days" else FIGURES[figure][0]
        bound = (
            counted(demand * DAY / YEAR, "year")
            if demand > LONGEST_LIFE_DAYS and figure == "first_death_days"
            else _amount(figure, demand)
        )
        cells[f"{title}, at {'most' if figure in AT_MOST else 'least'} {bound}"] = [
            _verdict(row, figure, demand, margin)
            for (_, row), margin in zip(view.summary.iterrows(), spare[figure], strict=True)
        ]
    caption = f"Means of {view.replications} replications." if view.replications > 1 else "From one run."
    if any(cell.endswith("(?)") for cell in cells.to_numpy().flat):
        caption += (
            " (?) marks a demand that may yet be missed: its 95% interval, or the range of life, reaches "
            "past it."
        )
    yield Table("demands", "The demands", caption, cells, len(cells.columns))


def lives(result: Result) -> Iterator[Table]:
    if not is_deployment(result):
        return
    view = View(result)
    rows = [
        {"Strategy": view.label(name)} | _first_to_die(nodes) for name, nodes in view.each("nodes").items()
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


def _first_to_die(nodes: pd.DataFrame) -> dict[str, str]:
    row = {"Node": "none", "Life": AGELESS}
    if nodes["life_days"].notna().any():
        first = nodes.nsmallest(1, "life_days").iloc[0]
        row = {"Node": str(first["node"]), "Life": life_text(first["life_days"])}
    else:
        first = nodes.nlargest(1, "energy_j").iloc[0]
    if "life_shortest_days" in nodes:
        ends = (life_text(nodes[f"life_{end}_days"].min()) for end in ("shortest", "longest"))
        row["Range"] = " to ".join(dict.fromkeys(ends))
    shares = first.reindex(list(CAUSES)).astype(float).sort_values(ascending=False) / (first["energy_j"] or 1)
    drains = [
        f"{CAUSES[str(cause)].lower()} {share:.0%}" for cause, share in shares.items() if share >= _MAIN_DRAIN
    ]
    row["What drains it"] = f"{quantity(first['energy_j'], 'J')}: {', '.join(drains)}" if drains else "–"
    if "lowest_charge" in nodes:
        row["Days without power"] = number(nodes["days_without_power"].max())
        row["Lowest charge"] = percent(nodes["lowest_charge"].min())
    return row


def assumptions(result: Result) -> Iterator[Table]:
    if not is_deployment(result):
        return
    whose: dict[tuple[str, ...], list[str]] = {}
    for name, world in result.facts["worlds"].items():
        for row in world["assumptions"]:
            whose.setdefault(tuple(row), []).append(name)
    rows = [
        (part + f" (under {', '.join(names)})" * (len(names) < len(result.facts["worlds"])), *rest)
        for (part, *rest), names in whose.items()
    ]
    caption = (
        "Nothing was checked on hardware. Most figures are typical ones at 25 °C, and second-hand. Measure a "
        "prototype and survey the site before you rely on them."
    )
    yield Table(
        "assumptions", "Assumptions", caption, pd.DataFrame(rows, columns=["Part", "Figures", "Source"]), 3
    )
