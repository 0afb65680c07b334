"""`gossip` on the weather fleet, beside `merge`, `packed` and each node's own model."""

import sys
from pathlib import Path

import pandas as pd

import wsnmerge as wm

FLEET = Path(__file__).parents[2] / "shared/fleets/weather/scenario.yaml"
STRATEGIES = {
    "local": "local",
    **{f"gossip, {steps} steps": {"kind": "gossip", "steps": steps} for steps in (1, 2, 4, 8, 16)},
    "merge": "merge",
    "packed, half of the rows": {"kind": "packed", "share": 0.5},
    "packed, all rows": "packed",
}


def main():
    if not FLEET.exists():
        sys.exit(print("The fleets are absent."))
    changes = {"strategies": STRATEGIES, "network.mote": "nrf52840"}
    runs = [wm.run(FLEET, changes | {"seed": seed}) for seed in (1, 2, 3)]
    summary = pd.concat(run.summary for run in runs).groupby("strategy", sort=False)
    nodes = pd.concat(run.nodes for run in runs).groupby("strategy", sort=False)
    table = (
        summary[["accuracy", "radio_energy_j"]].mean().assign(compute_j=nodes["compute_j"].sum() / len(runs))
    )
    print(
        (table * [100, 1000, 1000]).round(1).set_axis(["accuracy, %", "radio, mJ", "processor, mJ"], axis=1)
    )


if __name__ == "__main__":
    main()
