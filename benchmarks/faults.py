"""What guards cost on sound fleets, and what `health` finds. Give `guards` or `health` to run one part."""

import sys
import time
from pathlib import Path

import pandas as pd

import wsnmerge as wm

SHARED = Path(__file__).parents[2] / "shared"
FLEETS = {name: SHARED / f"fleets/{name}/scenario.yaml" for name in ("intel", "room", "waveform", "weather")}
SEEDS = range(1, 6)


def guards(kind="merge"):
    rows = []
    for fleet, path in FLEETS.items():
        for seed in (0, 1, 2, 3):  # The first run reads the files, and is not counted.
            for guard in ("none", "cap", "median") if seed else ("median",):
                changes = {"seed": seed, "strategies": {guard: {"kind": kind, "guard": guard}}}
                start = time.process_time()
                row = wm.run(path, changes).summary.loc[0]
                figures = 100 * row["accuracy"], row["bytes_sent"], time.process_time() - start
                rows += [(fleet, guard, *figures)] if seed else []
    table = pd.DataFrame(rows, columns=["fleet", "guard", "accuracy", "bytes", "cpu"])
    table = table.groupby(["fleet", "guard"], sort=False).agg(
        {"accuracy": "mean", "bytes": "mean", "cpu": "min"}
    )
    table[["bytes", "cpu"]] /= table[["bytes", "cpu"]].groupby("fleet").transform("first")
    print(f"`{kind}` without liars. Bytes and CPU time are against no guard.", table.round(2), sep="\n")


def health():
    """A tenth of the nodes fail, a third of the way into the run."""
    sites = {
        name: (path, {"rounds": 6, "data.readings_per_round": 33}, 3, "2 h") for name, path in FLEETS.items()
    }
    log = {"rounds": 12, "period": "8 h", "data.readings_per_round": 96}
    sites["intel log"] = SHARED / "checks/intel-log.yaml", log, 5, "32 h"
    rows = []
    for site, (path, changes, first, third) in sites.items():
        changes = changes | {"health": {}, "strategies": {"packets": "packets"}}
        nodes = wm.run(path, changes).nodes["node"]
        for fault in ("silent", "stuck", "offset", "drift"):
            for seed in SEEDS:
                if fault == "silent":
                    crashed = nodes.sample(frac=0.1, random_state=seed).tolist()
                    own = {"network.failures": [{"kind": "scripted", "nodes": crashed, "round": first}]}
                else:
                    rate = {"every": third} if fault == "drift" else {}
                    own = {"data.faults": [{"kind": fault, "share": 0.1, "round": first, **rate}]}
                row = wm.run(path, changes | own | {"seed": seed}).summary.loc[0]
                rows.append((site, fault, *row[["faults_flagged", "faults", "false_flags", "node_count"]]))
    table = pd.DataFrame(rows, columns=["site", "fault", "found", "faults", "false flags", "nodes"])
    print(table.groupby(["site", "fault"], sort=False).sum())


if __name__ == "__main__":
    if not SHARED.exists():
        sys.exit(print("The fleets are absent."))
    for part in (guards, health):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
