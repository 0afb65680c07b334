"""Whole tables, as a guard against unintended change. They say nothing on whether a number is right.

After a deliberate correction, record them anew: `python -m tests.recorded.test_recorded`.
"""

import json
import zlib
from pathlib import Path

import pandas as pd
import pytest

import wsnmerge as wm
from tests.simulation.test_invariants import random_run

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
CASES = [*map(str, range(80)), *STRATEGIES]


def columns(table):
    return {name: [None if pd.isna(cell) else cell for cell in table[name].tolist()] for name in table}


def tables_of(case):
    if case in STRATEGIES:
        layout = {"kind": "grid", "count": 9}
        network = {
            "layout": layout,
            "radio": "cc2420",
            "mac": "csma",
            "mote": "telosb",
            "sink": ["0 m", "0 m"],
        }
        data = {"kind": "fire", "readings_per_round": 60}
        result = wm.run(
            {"rounds": 2, "data": data, "network": network, "strategies": {case: STRATEGIES[case]}}
        )
        return {name: columns(getattr(result, name)) for name in ("summary", "rounds", "nodes")}
    record, _, trace = random_run(int(case))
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
            try:
                print(json.dumps([case, tables_of(case)], separators=(",", ":")), file=file)
            except pytest.skip.Exception:
                continue
