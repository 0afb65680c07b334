"""Rewrite the tables of README.md and docs/findings.md, and their figure, from results/fleets/*.csv.

A table follows the comment `<!-- table: NAME -->`. This needs no outside data.
"""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from wsnmerge.report.sheet import Drawing
from wsnmerge.report.style import looks, styled

ROOT = Path(__file__).resolve().parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs" / "findings.md")
FOR_CHOOSING = ("air", "office", "intel", "noaa", "weather", "room", "ski", "library")
"""The settings for later readings were chosen on these logs, and only then tried on the others."""
RADIO = "radio_energy_j"
COSTS = {
    RADIO: "radio alone",
    "nrf52840_j": "nRF52840, with its processor",
    "telosb_j": "TelosB, with its processor",
}


@cache
def study(name):
    """For each fleet, its rows by strategy."""
    table = pd.read_csv(ROOT / "results" / "fleets" / f"{name}.csv")
    return {fleet: rows.set_index("strategy") for fleet, rows in table.groupby("fleet", sort=False)}


def curves(rows):
    """Each kind of packed sample, in order of its share."""
    samples = rows[rows.index.str.contains("@")]
    return [curve for _, curve in samples.groupby(samples.index.str.split(" @").str[0], sort=False)]


def packed_at(rows, strategy):
    """The accuracy of the best packed sample that takes a strategy's radio energy."""
    energy = np.log(rows.loc[strategy, RADIO])
    return max(np.interp(energy, np.log(curve[RADIO]), curve["accuracy"]) for curve in curves(rows))


def cost_to_match(rows, strategy, cost):
    """What the cheapest packed sample of a strategy's accuracy costs; infinite if none reaches it."""
    wanted, costs = rows.loc[strategy, "accuracy"], [np.inf]
    for curve in curves(rows):
        if (reached := np.flatnonzero(curve["accuracy"] >= wanted)).size:
            around = curve.iloc[max(reached[0] - 1, 0) : reached[0] + 1]
            costs.append(np.exp(np.interp(wanted, around["accuracy"], np.log(around[cost]))))
    return min(costs)


def times(ratio):
    return (
        "none matches"
        if ratio == np.inf
        else f"{ratio:.{max(1 - int(np.floor(np.log10(ratio) + 1e-3)), 0)}f}×"
    )


def percent(share):
    return "" if pd.isna(share) else f"{100 * share:.1f}"


def score(strategy, figure="accuracy"):
    return lambda rows: percent(rows.loc[strategy].get(figure))


def beside_packed(strategy):
    return lambda rows: f"{score(strategy)(rows)} ({percent(packed_at(rows, strategy))})"


def ratio(strategy, other, figure=RADIO):
    return lambda rows: times(rows.loc[strategy, figure] / rows.loc[other, figure])


def matching(strategy, cost):
    return lambda rows: times(cost_to_match(rows, strategy, cost) / rows.loc[strategy, cost])


def markdown(cells):
    lines = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def down(name, lines, corner=""):
    """A column for each fleet, and a row for each line."""
    cells = {fleet: [line(rows) for line in lines.values()] for fleet, rows in study(name).items()}
    return markdown(pd.DataFrame({corner: list(lines), **cells}))


def across(name, lines, corner="Fleet"):
    """A row for each fleet."""
    cells = {head: [line(rows) for rows in study(name).values()] for head, line in lines.items()}
    return markdown(pd.DataFrame({corner: list(study(name)), **cells}))


def savings(strategy):
    return {
        **{f"All packed rows: {text}": ratio("packed", strategy, cost) for cost, text in COSTS.items()},
        **{
            f"Packed sample of equal accuracy: {text}": matching(strategy, cost)
            for cost, text in COSTS.items()
        },
    }


def headline():
    lines = {
        "All rows, packed": score("packed"),
        "`merge` in 232 B": score("merge"),
        "A packed sample for the same radio energy": lambda rows: percent(packed_at(rows, "merge")),
        "Class averages": score("averages"),
    }
    return (
        down("fleets", lines, "Accuracy, %")
        + "\n"
        + down("fleets", savings("merge"), "Energy, against `merge`")
    )


def every_strategy():
    def line(strategy):
        saving = ratio("readings", strategy)
        silent = strategy.startswith(("readings", "local"))
        return score(strategy) if silent else lambda rows: f"{score(strategy)(rows)}, {saving(rows)}"

    names = {
        "readings": "`readings`, 64-leaf tree",
        "readings, forest": "`readings`, forest",
        "sample": "`sample`, forest",
        "theory": "`theory`, `nb`",
        "forward, extent": "`forward`, the paper's weights",
        "merge, extent": "`merge`, the paper's weights",
        "grown": "`footprints`, grown",
    }
    strategies = [name for name in study("fleets")["fire"].index if "@" not in name]
    lines = {names.get(name, f"`{name}`"): line(name) for name in strategies}
    return down("fleets", {"Commonest class": score("merge", "commonest_class_rate"), **lines})


def against_averages():
    def line(strategy):
        def cell(rows):
            gain = 100 * (rows.loc[strategy, "accuracy"] - rows.loc["averages", "accuracy"])
            return f"{gain:+.1f} for {ratio(strategy, 'averages')(rows)}"

        return cell

    return down("fleets", {"Competence": line("merge"), "The paper's weights": line("merge, extent")})


def growth_lines():
    return {
        "Forest on all rows": score("readings, forest"),
        "`averages`": score("averages"),
        "`fedavg`": score("fedavg"),
        "`merge` (packed)": beside_packed("merge"),
        "`footprints`": score("footprints"),
        "Grown (packed)": beside_packed("grown"),
        "Its energy": ratio("grown", "merge"),
        "Its busiest node": ratio("grown", "merge", "busiest_radio_j"),
    }


def growth():
    lines = {name: line for name, line in growth_lines().items() if name not in ("`averages`", "`fedavg`")}
    return across("fleets", lines)


def later():
    def worst_doubling(rows):
        accuracy = rows.loc[rows.index.str.startswith("merge, linear"), "accuracy"]
        return f"{max(0.0, -100 * accuracy.diff().min()):.1f}"

    lines = {
        "Same class as now": score("merge", "persistence_rate"),
        "`averages`": score("averages"),
        "`merge`": score("merge"),
        "`averages`, fading": score("averages, fading"),
        "`averages`, linear": score("averages, linear"),
        "`merge`, fading": score("merge, fading"),
        "`merge`, widened": score("merge, widened"),
        "`merge`, linear (packed)": beside_packed("merge, linear, 232 B"),
        "All packed rows": lambda rows: percent(max(curve["accuracy"].iloc[-1] for curve in curves(rows))),
        "Worst doubling": worst_doubling,
    }
    table = across("logs", lines, "Log")
    return re.sub(rf"^\| ({'|'.join(FOR_CHOOSING)}) ", r"| \1 * ", table, flags=re.MULTILINE)


def sensors():
    lines = {
        "`fill`": score("fill"),
        "`skip` (packed)": beside_packed("skip"),
        "Its energy": ratio("skip", "fill"),
    }
    return across("sensors", lines)


TABLES = {
    "headline": headline,
    "every strategy": every_strategy,
    "against averages": against_averages,
    "growth": growth,
    "further": lambda: across("further", growth_lines()),
    "later": later,
    "sensors": sensors,
}


def rewritten(text):
    def fresh(found):
        return f"<!-- table: {found[1]} -->\n\n{TABLES[found[1]]()}"

    return re.sub(r"<!-- table: ([\w ]+) -->\n(?:\n?\|.*\n)*", fresh, text)


def draw(sheet):
    fleets = study("fleets")
    shown = ["readings, forest", "packed", "sample", "averages", "fedavg", "merge", "footprints", "grown"]
    # Hollow, since several strategies land on nearly the same spot.
    look = {
        name: {"color": own["color"], "marker": own["marker"], "linestyle": "", "markerfacecolor": "none"}
        for name, own in looks(shown).items()
    }
    plots = sheet.panels(list(fleets), "Radio energy (mJ)", "Accuracy (%)", 0.9)
    for plot, rows in zip(plots, fleets.values(), strict=True):
        for curve in curves(rows):
            plot.plot(
                1000 * curve[RADIO], 100 * curve["accuracy"], color=look["packed"]["color"], linewidth=0.8
            )
        for name in shown:
            point = 1000 * rows.loc[name, RADIO], 100 * rows.loc[name, "accuracy"]
            plot.plot(*point, **look[name])
        plot.set_xscale("log")
        plot.tick_params(labelleft=True, labelbottom=True)  # Each has its own scales.
        plot.xaxis.set_major_formatter("{x:g}")
    sheet.legend([*look.items(), ("packed samples", {"color": look["packed"]["color"], "linewidth": 0.8})])


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(rewritten(page.read_text(encoding="utf-8")), encoding="utf-8")
    with styled():
        Drawing("fleets", "", "", draw).on().figure.savefig(ROOT / "results" / "fleets" / "fleets.png")
