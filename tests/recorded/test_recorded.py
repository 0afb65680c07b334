"""Whole tables, as a guard against unintended change. They say nothing on whether a number is right.

After a deliberate correction, record them anew: `python -m tests.recorded.test_recorded`.
"""

import json
import zlib
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import wsnmerge as wm
from tests.network.mac.lorawan.test_layer import random_star
from tests.simulation.test_invariants import random_run
from tests.simulation.test_random_protocols import SEEDS, random_parts

RECORD = Path(__file__).with_name("tables.jsonl")
STRATEGIES = {
    "readings": "readings",
    "sample": "sample",
    "packed": "packed",
    "averages": "averages",
    "fedavg": "fedavg",
    "local": "local",
    "merge": "merge",
    "footprints": "footprints",
    "forward": "forward",
    "theory": "theory",
    "buffered": {"kind": "merge", "scheme": "buffered", "history": "stream"},
    "packets": {"kind": "packets", "aggregate": True},
}
GRID = {"layout": {"kind": "grid", "count": 9}, "sink": ["0 m", "0 m"], "mote": "telosb"}
FIRES = {"kind": "wildfire", "interval": "20 min", "fires_per_year": 400, "test_rows": 50}
WATCH = {"rounds": 8, "period": "6 h", "timing": "continuous", "data": FIRES, "alarms": {}}
RULE = {"kind": "rule", "when": "smoke > 60"}
LEARNING = {"rounds": 2, "data": {"kind": "fire", "readings_per_round": 60}}


def scenario(strategy, top, **network):
    return top | {"network": GRID | {"radio": "cc2420"} | network, "strategies": {"it": strategy}}


SCENARIOS = {
    **{name: scenario(strategy, LEARNING, mac="csma") for name, strategy in STRATEGIES.items()},
    **{f"alarms, {mac}": scenario(RULE, WATCH, mac=mac) for mac in ("ideal", "lpl", "tsch")},
    "alarms, lorawan": scenario(RULE, WATCH, mac="lorawan", radio="sx1262"),
    "alarms, learned": scenario({"kind": "averages", "history": "stream"}, WATCH, mac="lpl"),
    "alarms, at the sink": scenario({"kind": "readings", "history": "stream"}, WATCH),
    **{
        f"gossip, {mac}": scenario("gossip", LEARNING | {"timing": "continuous"}, mac=mac)
        for mac in ("ideal", "tsch")
    },
    **{
        f"skipping, {mac}": scenario("packets", {"rounds": 100, "skip": "auto"}, mac=mac, battery="5 J")
        for mac in ("ideal", "tdma")
    },
}
RANDOM = {
    **{str(seed): partial(random_run, seed) for seed in range(80)},
    **{f"continuous {seed}": partial(random_run, seed, timing="continuous") for seed in range(20)},
    **{f"parts {seed}": partial(random_parts, seed) for seed in SEEDS[:30]},
    **{f"lorawan {seed}": partial(random_star, seed, "continuous") for seed in range(12)},
}
CASES = [*RANDOM, *SCENARIOS]


def columns(table):
    return {name: [None if pd.isna(cell) else cell for cell in table[name].tolist()] for name in table}


def tables_of(case):
    if case in SCENARIOS:
        result = wm.run(SCENARIOS[case])
        return {name: columns(getattr(result, name)) for name in ("summary", "rounds", "nodes")}
    record, _, trace = RANDOM[case]()
    events = [[value for key, value in event.items() if key != "time_s"] for event in trace]
    return {
        "summary": columns(pd.DataFrame([record.summary])),
        "rounds": columns(record.rounds),
        "nodes": columns(record.nodes),
        "trace": {
            "events": [zlib.crc32(json.dumps(events).encode())],
            "times": [sum(event["time_s"] for event in trace)],
        },
    }


@pytest.fixture(scope="module")
def recorded():
    return dict(map(json.loads, RECORD.read_text().splitlines()))


@pytest.mark.parametrize("case", CASES)
def test_the_tables_are_as_recorded(case, recorded):
    now = tables_of(case)
    for table, then in recorded[case].items():
        for name, cells in then.items():
            expected = [pytest.approx(x, rel=1e-12, abs=1e-15) if isinstance(x, float) else x for x in cells]
            assert now[table][name] == expected, f"{table}.{name}"


if __name__ == "__main__":
    with RECORD.open("w") as file:
        for case in CASES:
            print(json.dumps([case, tables_of(case)], separators=(",", ":")), file=file)
