"""What alarms add to a run's CPU time: `python benchmarks/alarms.py`.

25 nodes watch the `wildfire` forest for 20 rounds of a day, with about one fire a week.
"""

import statistics
import time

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


def timed(strategy, changes):
    """Without reading the scenario. Also gives the number of alarms."""
    scenario = load(SCENARIO | {"strategies": {"timed": strategy}}, changes)
    start = time.process_time()
    record = simulate(build_world(scenario, read_inputs(scenario), 1), scenario.strategies["timed"])
    return time.process_time() - start, len(record.extras.get("alarms", ()))


def compare(name, strategy, changes):
    pairs = [
        (timed(strategy, changes), timed(strategy, changes | {"alarms": {}})) for _ in range(1 + REPEATS)
    ]
    off, on = (statistics.median(seconds for seconds, _ in side[1:]) for side in zip(*pairs, strict=True))
    print(f"{name:28} {off:6.2f} s without, {on:6.2f} s with {pairs[0][1][1]:4} alarms: {on / off:.2f} times")


if __name__ == "__main__":
    for name, strategy in STRATEGIES.items():
        compare(name, strategy, {})
    compare("rule, ten times the readings", STRATEGIES["rule"], {"data.interval": "30 s"})
