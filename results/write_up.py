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
MAIN = ("intel", "room", "waveform", "weather", "fire")
NRF, TELOSB, RADIO = "nrf52840_j", "telosb_j", "radio_energy_j"


@cache
def study(name):
    """For each fleet, its rows by strategy."""
    table = pd.read_csv(ROOT / "results" / "fleets" / f"{name}.csv")
    return {fleet: rows.set_index("strategy") for fleet, rows in table.groupby("fleet", sort=False)}


def curves(rows):
    """Each kind of packed sample, in order of its share."""
    samples = rows[rows.index.str.contains("@")]
    return [curve for _, curve in samples.groupby(samples.index.str.split(" @").str[0], sort=False)]


def matching(rows, strategy, cost=NRF):
    """The figures of the cheapest packed sample with a strategy's accuracy; None if no sample reaches it.

    Between two shares, accuracy is taken as linear in the logarithm of each cost.
    """
    wanted, found = rows.loc[strategy, "accuracy"], []
    for curve in curves(rows):
        if (reached := np.flatnonzero(curve["accuracy"] >= wanted)).size:
            around = curve.iloc[max(reached[0] - 1, 0) : reached[0] + 1]
            costs = around.filter(like="_j").apply(
                lambda own, x=around["accuracy"]: np.interp(wanted, x, np.log(own))
            )
            found.append(dict(np.exp(costs), accuracy=max(wanted, around["accuracy"].iloc[0])))
    return min(found, key=lambda sample: sample[cost], default=None)


def rounded(value):
    """To two digits."""
    return f"{float(f'{value:.2g}'):,.{max(1 - int(np.floor(np.log10(value) + 2e-3)), 0)}f}"


def percent(share):
    return "" if pd.isna(share) else f"{100 * share:.1f}"


def score(strategy, figure="accuracy"):
    return lambda rows: percent(rows.loc[strategy].get(figure))


def priced(row):
    if row is None:
        return "none is"
    return f"{percent(row['accuracy'])}%, {rounded(1000 * row[NRF])} / {rounded(1000 * row[TELOSB])}"


def against_sample(strategy, *costs):
    def cell(rows):
        if matching(rows, strategy) is None:
            return "none matches"
        own = rows.loc[strategy]
        return " / ".join(rounded(matching(rows, strategy, cost)[cost] / own[cost]) for cost in costs)

    return cell


def markdown(cells):
    lines = [cells.columns, *cells.to_numpy()]
    head, *body = (f"|{'|'.join(line)}|\n" for line in lines)
    return "".join([head, "|---" * cells.shape[1] + "|\n", *body])


def across(name, lines, corner="Fleet"):
    """A row for each fleet."""
    cells = {head: [line(rows) for rows in study(name).values()] for head, line in lines.items()}
    return markdown(pd.DataFrame({corner: list(study(name)), **cells}))


def headline():
    lines = {
        f"`{name}`": lambda rows, name=name: priced(rows.loc[name]) for name in ("spaces", "merge", "cells")
    }
    return across(
        "fleets", lines | {"Sample as accurate as `cells`": lambda rows: priced(matching(rows, "cells"))}
    )


def samples():
    lines = {
        "`spaces`": against_sample("spaces", NRF, TELOSB),
        "`merge`": against_sample("merge", NRF, TELOSB),
        "`merge`, radio alone": against_sample("merge", RADIO),
        "`cells`": against_sample("cells", NRF, TELOSB),
        "`cells`, size 4": against_sample("cells, size 4", NRF, TELOSB),
    }
    return across("fleets", lines)


def every_strategy():
    fleets = [study("fleets")[name] for name in MAIN]
    names = {
        "readings, forest": "`readings`, forest",
        "theory": "`theory`, `nb`",
        "cells, size 4": "`cells`, size 4",
        "grown": "Grown",
    }
    lines = [["Commonest class", *map(score("merge", "commonest_class_rate"), fleets)]]
    for name in (name for name in fleets[0].index if "@" not in name):
        own = [rows.loc[name] for rows in fleets]
        radio = [f" ({rounded(1000 * row[RADIO])})" if row[RADIO] else "" for row in own]
        cells = [percent(row["accuracy"]) + text for row, text in zip(own, radio, strict=True)]
        lines.append([names.get(name, f"`{name}`"), *cells])
    return markdown(pd.DataFrame(lines, columns=["", *MAIN]))


def further():
    def beside(strategy):
        return lambda rows: f"{score(strategy)(rows)} ({against_sample(strategy, NRF)(rows)})"

    lines = {"Forest on all rows": score("readings, forest"), "`spaces`": score("spaces")}
    shown = {"`merge`": "merge", "Grown": "grown", "`cells`": "cells", "Size 4": "cells, size 4"}
    return across("further", lines | {head: beside(name) for head, name in shown.items()})


def later():
    lines = {
        "Same as now": score("merge", "persistence_rate"),
        "`averages`": score("averages"),
        "`merge`": score("merge"),
        "Widened": score("merge, widened"),
        "Linear": score("merge, linear"),
        "`cells`": score("cells"),
        "`cells`, linear": score("cells, linear"),
        "Sample": score("packed"),
    }
    table = across("logs", lines, "Log")
    means = [
        np.mean([float(line(rows)) for rows in study("logs").values()]) for line in list(lines.values())[1:]
    ]
    table += f"|Mean||{'|'.join(f'{mean:.1f}' for mean in means)}|\n"
    return re.sub(rf"^\|({'|'.join(FOR_CHOOSING)})\|", r"|\1\\*|", table, flags=re.MULTILINE)


TABLES = {
    "headline": headline,
    "samples": samples,
    "every strategy": every_strategy,
    "further": further,
    "later": later,
    "sensors": lambda: across(
        "sensors", {f"`{name}`": score(name) for name in ("fill", "skip", "cells", "packed")}
    ),
}


def rewritten(text):
    def fresh(found):
        return f"<!-- table: {found[1]} -->\n\n{TABLES[found[1]]()}"

    return re.sub(r"<!-- table: ([\w ]+) -->\n(?:\n?\|.*\n)*", fresh, text)


def draw(sheet):
    fleets = study("fleets")
    shown = ["packed", "spaces", "merge", "cells", "cells, size 4"]
    # Hollow, since several strategies land on nearly the same spot.
    look = {
        name: {"color": own["color"], "marker": own["marker"], "linestyle": "", "markerfacecolor": "none"}
        for name, own in looks(shown).items()
    }
    plots = sheet.panels(list(fleets), "Energy on an nRF52840 (mJ)", "Accuracy (%)", 0.9)
    for plot, rows in zip(plots, fleets.values(), strict=True):
        for curve in curves(rows):
            plot.plot(
                1000 * curve[NRF], 100 * curve["accuracy"], color=look["packed"]["color"], linewidth=0.8
            )
        for name in shown[1:]:
            point = 1000 * rows.loc[name, NRF], 100 * rows.loc[name, "accuracy"]
            plot.plot(*point, **look[name])
        plot.set_xscale("log")
        plot.tick_params(labelleft=True, labelbottom=True)  # Each has its own scales.
        plot.xaxis.set_major_formatter("{x:g}")
        plot.xaxis.set_minor_formatter("")
        plot.set_xticks([3, 10, 30, 100])
    sheet.entries += list(look.items())[1:]
    sheet.listed("packed samples", {"color": look["packed"]["color"], "linewidth": 0.8})


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(rewritten(page.read_text(encoding="utf-8")), encoding="utf-8")
    with styled():
        Drawing("fleets", "", "", draw).on().savefig(ROOT / "results" / "fleets" / "fleets.png")
