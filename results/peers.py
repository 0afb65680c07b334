"""Ours beside ns-3, TSCH-Sim and LoRaSim: writes results/peers/peers.csv, its figure and rpl.csv."""

from pathlib import Path

import pandas as pd
from matplotlib.ticker import NullFormatter, ScalarFormatter
from peer_cases import csma, lora, rpl, tsch

from wsnmerge.report.sheet import Drawing
from wsnmerge.report.style import styled

OUT = Path(__file__).with_suffix("")
MARKS = {
    True: {"marker": "o", "color": "#0072B2", "markerfacecolor": "none", "linestyle": ""},
    False: {"marker": "x", "color": "#D55E00", "linestyle": ""},
}


def draw(sheet, table):
    groups = table.groupby(["peer", "measure"], sort=False)
    titles = [f"{peer}: {measure}" for (peer, measure), _ in groups]
    for plot, ((_, measure), rows) in zip(
        sheet.panels(titles, "theirs", "ours", 0.9, 1.2), groups, strict=True
    ):
        rows = rows.sort_values("theirs")
        plot.fill_between(
            rows.theirs, rows.theirs - rows.tolerance, rows.theirs + rows.tolerance, color="0.88"
        )
        plot.plot(rows.theirs, rows.theirs, color="0.5", linewidth=0.6)
        for within, mark in MARKS.items():
            plot.plot(*rows.loc[rows.within == within, ["theirs", "ours"]].to_numpy().T, **mark)
        plot.tick_params(labelleft=True, labelbottom=True)
        if measure.startswith("latency"):
            plot.loglog()
            for axis in (plot.xaxis, plot.yaxis):
                axis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    sheet.entries += [("within the grey tolerance", MARKS[True]), ("outside it", MARKS[False])]


if __name__ == "__main__":
    table = pd.concat([cases.compare() for cases in (csma, tsch, lora)], ignore_index=True)
    table["within"] = (table.ours - table.theirs).abs() <= table.tolerance
    OUT.mkdir(exist_ok=True)
    columns = ["peer", "case", "measure", "theirs", "ours", "tolerance", "within"]
    table[columns].round(4).to_csv(OUT / "peers.csv", index=False)
    rpl.compare().round(3).to_csv(OUT / "rpl.csv", index=False)
    with styled():
        Drawing("peers", "", "", lambda sheet: draw(sheet, table)).on().savefig(OUT / "peers.png", dpi=130)
    print(table.loc[~table.within, columns].to_string())
