"""The measurements of docs/findings.md: results/fleets/*.csv. `write_up.py` turns them into its tables.

Run it as `python results/fleets.py [fleets|further|logs|sensors]...`. Most of the data is in ../shared.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from deployments import FLEETS, LOGS, SHARED, STATIONS_WITH_GAPS, further_fleets

import wsnmerge as wm
from wsnmerge.scenario.inputs import lay_out, read_inputs
from wsnmerge.scenario.load import load

OUT = Path(__file__).parent / "fleets"
SEEDS = 5

GROWN = {"kind": "footprints", "growth": 0.5, "votes": "student"}
STRATEGIES = {
    "readings": {"kind": "readings", "learner": {"kind": "tree", "leaves": 64}},
    "readings, forest": {"kind": "readings", "learner": "forest"},
    "packed": "packed",
    "sample": {"kind": "sample", "learner": "forest"},
    "averages": "averages",
    "local": "local",
    "fedavg": "fedavg",
    "theory": {"kind": "theory", "learner": "nb"},
    "forward": "forward",
    "forward, extent": {"kind": "forward", "weights": "extent"},
    "merge, extent": {"kind": "merge", "weights": "extent"},
    "merge": "merge",
    "footprints": "footprints",
    "grown": GROWN,
}
ON_FURTHER_FLEETS = ("readings, forest", "averages", "fedavg", "merge", "footprints", "grown")
MOTES = {"telosb": "cc2420", "nrf52840": "nrf52840"}
"""Each with its own radio."""
FADING = {"history": {"kind": "stream", "beta": 0.8}}
LINEAR = {"detector": "linear", **FADING}


def ladder(shares, bits=(6,), learner="extra-trees", **settings):
    """`packed` at rising shares. The part of a name before the `@` says which curve a point is on."""
    return {
        f"packed, {width} bits, {learner} @ {share:.0%}": {
            "kind": "packed",
            "bits": width,
            "share": share,
            "learner": learner,
            **settings,
        }
        for width in bits
        for share in shares
    }


def measure(scenarios, strategies, seeds, overrides=None):
    """A row for each scenario and strategy, with the means over the seeds."""
    runs = []
    for name, scenario in scenarios.items():
        for seed in range(1, seeds + 1):
            result = wm.run(scenario, {"strategies": strategies, "seed": seed, **(overrides or {})})
            nodes = result.nodes.eval("radio_j = send_j + receive_j + listen_j").groupby("strategy")
            run = result.summary.set_index("strategy").assign(
                fleet=name, busiest_radio_j=nodes["radio_j"].max()
            )
            runs.append(run.assign(compute_j=nodes["compute_j"].sum()).reset_index())
        print(name, file=sys.stderr)
    whole = pd.concat(runs)
    groups = whole.groupby(["fleet", "strategy"], sort=False)
    figures = r"^accuracy$|_rate$|radio|compute_j|max_message_bytes|peak_memory_bytes"
    table = groups[list(whole.filter(regex=figures))].mean()
    table.insert(1, "accuracy_sd", groups["accuracy"].std())
    return table


def on_motes(scenarios, strategies, seeds):
    """The energy of radio and processor together. The sink's learner costs nothing, so it is a quick one."""
    quick = {
        name: {**own, "learner": "tree"} if name.startswith(("packed, ", "readings")) else own
        for name, own in strategies.items()
    }
    columns = {}
    for mote, radio in MOTES.items():
        table = measure(scenarios, quick, seeds, {"network.mote": mote, "network.radio": radio})
        columns[f"{mote}_j"] = table["radio_energy_j"] + table["compute_j"]
        columns[f"{mote}_radio_j"] = table["radio_energy_j"]
    return pd.DataFrame(columns)


def fleets():
    shares = (0.03, 0.06, 0.12, 0.25, 0.5, 1)
    samples = ladder(shares, (5, 7)) | ladder(shares, (5,), "svm")
    table = pd.concat([measure(FLEETS, STRATEGIES, SEEDS), measure(FLEETS, samples, 3)])
    priced = {name: STRATEGIES[name] for name in ("readings", "packed", "averages", "merge", "grown")}
    return table.join(on_motes(FLEETS, priced | samples, 1))


def further():
    strategies = {name: STRATEGIES[name] for name in ON_FURTHER_FLEETS} | ladder((0.04, 0.12, 0.35, 1))
    with TemporaryDirectory() as folder:
        return measure(further_fleets(Path(folder)), strategies, 2)


def logs():
    strategies = {
        "averages": "averages",
        "averages, fading": {"kind": "averages", **FADING},
        "averages, linear": {"kind": "averages", **LINEAR},
        "merge": "merge",
        "merge, fading": {"kind": "merge", **FADING},
        "merge, widened": {"kind": "merge", "votes": "student", "widen": 0.1, **FADING},
        **{
            f"merge, linear, {budget} B": {"kind": "merge", "budget": f"{budget} B", **LINEAR}
            for budget in (116, 232, 464, 928)
        },
    }
    shares = (0.05, 0.2, 1)
    # The linear rule is fitted to the rows themselves, so the learner is a quick one.
    samples = ladder(shares, **FADING) | ladder(shares, learner="tree", **LINEAR)
    return measure(LOGS, strategies | samples, 2)


def sensors():
    """Each attribute is at half of the nodes; and a table with real gaps."""
    strategies = {name: {**GROWN, "missing": name} for name in ("fill", "skip")} | ladder((0.06, 0.25, 1))
    tables = [measure({"stations": STATIONS_WITH_GAPS}, strategies, 2)]
    for name, fleet in FLEETS.items():
        scenario = load(fleet)
        attributes = lay_out(scenario, read_inputs(scenario), 1).feed.schema.attributes
        halves = {"data.sensed_by": {attribute.name: 0.5 for attribute in attributes}}
        tables.append(measure({name: fleet}, strategies, 2, halves))
    return pd.concat(tables)


if __name__ == "__main__":
    if not SHARED.is_dir():
        print("results/fleets is left as it is: the data in ../shared is absent.", file=sys.stderr)
        raise SystemExit
    studies = {study.__name__: study for study in (fleets, further, logs, sensors)}
    for wanted in sys.argv[1:] or studies:
        studies[wanted]().drop(columns="compute_j").to_csv(OUT / f"{wanted}.csv", float_format="%.4g")
