"""The sweeps and decay studies of docs/sweeps.md, as small tables and figures under results/<name>/.

Run it as `python results/studies.py [NAME]...`. Weather and rain are redone only where ../shared/data exists.
"""

import shutil
import sys
from pathlib import Path

import wsnmerge as wm

RESULTS = Path(__file__).resolve().parent
SCENARIOS = RESULTS.parent / "scenarios"
WHOLE = RESULTS.parent / "out" / "studies"
"""Where each study's whole results folder goes, so that one that was stopped resumes."""
WEATHER = RESULTS.parents[1] / "shared" / "data" / "weatherAUS"

# For each study: its command, its scenario, and the figures to keep.
STUDIES = {
    "trade-off": (wm.sweep, SCENARIOS / "trade-off.yaml", ["trade-off"]),
    "decay": (wm.decay, SCENARIOS / "decay.yaml", ["decay"]),
    "drift": (wm.decay, SCENARIOS / "drift.yaml", ["accuracy"]),
    "schemes": (wm.decay, SCENARIOS / "schemes.yaml", ["recovery", "memory"]),
    "bias": (wm.decay, SCENARIOS / "bias.yaml", ["impact-map", "impact-hops"]),
    "faults": (wm.sweep, SCENARIOS / "faults.yaml", ["by-data-faults-0-share"]),
    "generations": (wm.sweep, SCENARIOS / "generations.yaml", ["by-learner"]),
    "lifetime": (wm.run, SCENARIOS / "lifetime.yaml", ["lifetime", "accuracy", "energy"]),
    "weather": (wm.run, RESULTS / "weather.yaml", ["trade-off", "accuracy"]),
    "wildfire": (wm.sweep, SCENARIOS / "wildfire.yaml", ["alarm-timeline", "alarm-delays"]),
    "rain": (wm.sweep, RESULTS / "rain.yaml", ["alarm-levels"]),
}


def regenerate(name):
    command, scenario, figures = STUDIES[name]
    result = command(scenario, out=WHOLE / name, force=True)
    if result.failures:
        raise SystemExit(f"{name}: {result.failures[0]}")
    folder = RESULTS / name
    folder.mkdir(exist_ok=True)
    for figure in figures:
        shutil.copy(result.folder / "figures" / f"{figure}.png", folder)
    table = result.tables.get("points", result.summary)
    main = table.filter(regex=r"^(?!lost_|messages|latency|ram_|peak_|rounds_run)").dropna(axis=1, how="all")
    main.to_csv(folder / "table.csv", index=False, float_format="%.5g", lineterminator="\n")
    if name == "decay":
        result.decay.to_csv(folder / "decay.csv", index=False, float_format="%.5g", lineterminator="\n")
    (folder / "finding.txt").write_text(result.finding + "\n", encoding="utf-8")
    print(f"{name}: {result.finding}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        if name in ("weather", "rain") and not WEATHER.is_dir():
            print(f"{name}: skipped, since ../shared/data is absent")
        else:
            regenerate(name)
