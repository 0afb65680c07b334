"""What alarms add to a run's CPU time: `python benchmarks/alarms.py`.

25 nodes watch the `wildfire` forest for 20 rounds of a day, with about one fire a week. Then ten stations
warn of frosts in a made-up log, against plain alarms on the same frosts.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load
from wsnmerge.simulation.run import simulate

REPEATS = 3
SCENARIO = {
    "timing": "continuous",
    "rounds": 20,
    "period": "1 d",
    "data": {"kind": "wildfire", "fires_per_year": 50},
    "network": {"layout": {"kind": "grid", "count": 25, "area": ["1 km", "1 km"]}, "mote": "telosb"},
}
STRATEGIES = {
    "rule": {"kind": "rule", "when": "temperature > 50"},
    "local": "local",
    "averages": "averages",
    "merge": "merge",
    "merge, linear": {"kind": "merge", "detector": "linear"},
    "packed": "packed",
}


def timed(strategy, changes, base=SCENARIO):
    """Without reading the scenario. Also gives the number of alarms."""
    scenario = load(base | {"strategies": {"timed": strategy}}, changes)
    start = time.process_time()
    record = simulate(build_world(scenario, read_inputs(scenario), 1), scenario.strategies["timed"])
    return time.process_time() - start, len(record.extras.get("alarms", ()))


def compare(name, strategy, changes):
    pairs = [
        (timed(strategy, changes), timed(strategy, changes | {"alarms": {}})) for _ in range(1 + REPEATS)
    ]
    off, on = (statistics.median(seconds for seconds, _ in side[1:]) for side in zip(*pairs, strict=True))
    print(f"{name:28} {off:6.2f} s without, {on:6.2f} s with {pairs[0][1][1]:4} alarms: {on / off:.2f} times")


def frosts(path, days):
    """A scenario of plain alarms, on a reading every ten minutes."""
    hours, rng = np.arange(144 * days).repeat(10) / 6, np.random.default_rng(1)
    heat = 7 + 5 * np.sin(hours * np.pi / 12) + 3 * np.sin(hours / 17) + rng.normal(0, 0.3, len(hours))
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.rint(hours * 60), "min")
    pd.DataFrame({"time": times, "node": np.arange(len(hours)) % 10, "T": heat.round(1)}).to_csv(
        path, index=False
    )
    data = {"kind": "file", "path": str(path), "node": "node", "events": {"when": "T < 0", "join": "6 h"}}
    network = {"layout": {"kind": "grid", "count": 10, "area": ["100 m", "100 m"]}, "mote": "telosb"}
    return {"rounds": days, "period": "1 d", "data": data, "network": network, "alarms": {"hold_off": "3 h"}}


def compare_warnings(name, plain, warning, logs):
    derived = {
        "fall": {"change": "T", "over": "3 h"},
        "low": {"min": "T", "over": "1 d"},
        "hour": "time-of-day",
    }
    warned = {"data.derived": derived, "alarms.lead": ["1 h", "6 h"]}
    cases = [(plain, {}, logs[0]), (warning, warned, logs[0]), (warning, warned, logs[1])]
    runs = [[timed(*case)[0] for case in cases] for _ in range(1 + REPEATS)]
    off, on, long = np.median(runs[1:], axis=0)
    print(f"{name:14} {off:5.2f} s plain, {on / off:.2f} times as warnings, {long / on:.1f} for 10x the rows")


def warnings():
    with tempfile.TemporaryDirectory() as folder:
        logs = [frosts(Path(folder, f"{days}.csv"), days) for days in (30, 300)]
        rule, linear = {"kind": "rule", "when": "T < 1"}, STRATEGIES["merge, linear"]
        compare_warnings("rule", rule, rule | {"when": "T + 0.3*fall < 1"}, logs)
        compare_warnings("merge, linear", linear, linear, logs)


if __name__ == "__main__":
    for name, strategy in STRATEGIES.items():
        compare(name, strategy, {})
    compare("rule, ten times the readings", STRATEGIES["rule"], {"data.interval": "30 s"})
    warnings()
