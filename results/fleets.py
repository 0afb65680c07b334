"""The measurements of docs/findings.md: results/fleets/*.csv. `write_up.py` turns them into its tables.

Run it as `python results/fleets.py [fleets|further|logs|sensors]...`. Most of the data is in ../shared.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from deployments import FLEETS, LOGS, SHARED, STATIONS_WITH_GAPS, further_fleets, relabelled_fleets

import wsnmerge as wm
from wsnmerge.scenario.inputs import lay_out, read_inputs
from wsnmerge.scenario.load import load

OUT = Path(__file__).parent / "fleets"
SEEDS = 3

GROWN = {"kind": "footprints", "growth": 0.5, "votes": "student"}
MERGING = {
    "spaces": "spaces",
    "merge": "merge",
    "cells": "cells",
    "cells, size 4": {"kind": "cells", "size": 4},
}
FOREST = {"readings, forest": {"kind": "readings", "learner": "forest"}}
OTHERS = {
    **FOREST,
    "packed": "packed",
    "averages": "averages",
    "local": "local",
    "fedavg": "fedavg",
    "theory": {"kind": "theory", "learner": "nb"},
    "forward": "forward",
    "footprints": "footprints",
    "grown": GROWN,
}
SHARES = (0.02, 0.05, 0.12, 0.25, 0.5, 1)
CURVES = (
    (4, "extra-trees", "class"),
    (5, "extra-trees", "class"),
    (5, "extra-trees", "uniform"),
    (6, "extra-trees", "uniform"),
    (3, "logistic", "uniform"),
    (4, "logistic", "uniform"),
    (5, "logistic", "uniform"),
)
FADING = {"history": {"kind": "stream", "beta": 0.8}}
LINEAR = {"detector": "linear", **FADING}


def ladder(shares, curves):
    """`packed` at rising shares. The part of a name before the `@` says which curve a point is on."""
    return {
        f"packed, {bits} bits, {learner}, {by} @ {share:.0%}": {
            "kind": "packed",
            "bits": bits,
            "share": share,
            "learner": learner,
            "by": by,
        }
        for bits, learner, by in curves
        for share in shares
    }


def measure(scenarios, strategies, seeds, mote="nrf52840", overrides=None):
    """A row for each scenario and strategy, with the means over the seeds. A mote has its own radio."""
    hardware = {"network.mote": mote, "network.radio": "cc2420" if mote == "telosb" else mote}
    runs = []
    for name, scenario in scenarios.items():
        for seed in range(1, seeds + 1):
            changes = {"strategies": strategies, "seed": seed, **(hardware if mote else {})}
            result = wm.run(scenario, changes | (overrides or {}))
            run = result.summary.set_index("strategy").assign(fleet=name)
            run["whole_j"] = run["radio_energy_j"] + result.nodes.groupby("strategy")["compute_j"].sum()
            runs.append(run.reset_index())
        print(name, file=sys.stderr)
    whole = pd.concat(runs)
    groups = whole.groupby(["fleet", "strategy"], sort=False)
    table = groups[list(whole.filter(regex=r"^accuracy$|_rate$|^radio_energy_j|whole_j|peak_memory"))].mean()
    table.insert(1, "accuracy_sd", groups["accuracy"].std())
    return table.rename(columns={"whole_j": f"{mote}_j"}) if mote else table.drop(columns="whole_j")


def on_telosb(scenarios, strategies):
    """The sink's learner costs nothing, so here it is a quick one."""
    quick = {name: {**own, "learner": "tree"} if "@" in name else own for name, own in strategies.items()}
    return measure(scenarios, quick, 1, "telosb")[["telosb_j", "radio_energy_j"]].rename(
        columns={"radio_energy_j": "telosb_radio_j"}
    )


def fleets():
    compared = MERGING | ladder(SHARES, CURVES)
    with TemporaryDirectory() as folder:
        scenarios = FLEETS | relabelled_fleets(Path(folder))
        table = measure(scenarios, compared, SEEDS).join(on_telosb(scenarios, compared))
    return pd.concat([table, measure(FLEETS, OTHERS, 2)])


def further():
    strategies = FOREST | MERGING | {"grown": GROWN} | ladder((0.04, 0.12, 0.35, 1), CURVES[2::3])
    with TemporaryDirectory() as folder:
        return measure(further_fleets(Path(folder)), strategies, 1)


def logs():
    strategies = {
        "averages": {"kind": "averages", **FADING},
        "merge": {"kind": "merge", **FADING},
        "merge, widened": {"kind": "merge", "votes": "student", "widen": 0.1, **FADING},
        "merge, linear": {"kind": "merge", **LINEAR},
        "cells": {"kind": "cells", **FADING},
        "cells, linear": {"kind": "cells", **LINEAR},
        "packed": {"kind": "packed", "share": 0.2, "learner": "logistic", **FADING},
    }
    return measure(LOGS, strategies, 1, mote=None)


def sensors():
    """Each attribute is at half of the nodes; and a table with real gaps."""
    strategies = {name: {**GROWN, "missing": name} for name in ("fill", "skip")} | {"cells": "cells"}
    strategies["packed"] = {"kind": "packed", "share": 0.25}
    tables = [measure({"stations": STATIONS_WITH_GAPS}, strategies, 1, mote=None)]
    for name, fleet in FLEETS.items():
        scenario = load(fleet)
        attributes = lay_out(scenario, read_inputs(scenario), 1).feed.schema.attributes
        halves = {"data.sensed_by": {attribute.name: 0.5 for attribute in attributes}}
        tables.append(measure({name: fleet}, strategies, 2, overrides=halves))
    return pd.concat(tables)


if __name__ == "__main__":
    if not SHARED.is_dir():
        print("results/fleets is left as it is: the data in ../shared is absent.", file=sys.stderr)
        raise SystemExit
    studies = {study.__name__: study for study in (fleets, further, logs, sensors)}
    for wanted in sys.argv[1:] or studies:
        studies[wanted]().to_csv(OUT / f"{wanted}.csv", float_format="%.4g")
