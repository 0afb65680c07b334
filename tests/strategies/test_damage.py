"""Whatever a faulty node makes of its messages, the run goes on."""

import pytest

import wsnmerge as wm

pytest_plugins = ["tests.fixtures"]

PLUGIN = """
import numpy as np
import wsnmerge as wm

class Damage(wm.Fault, kind="damage"):
    seed: int = 0

    def send(self, payload, schema):
        random, damaged = np.random.default_rng([self.seed, *payload]), bytearray(payload)
        if not payload or random.random() < 0.2:
            return payload[: random.integers(len(payload) + 1) // 2]
        damaged[int(len(payload) * random.random() ** 3)] = random.integers(256)
        return bytes(damaged)

class Replace(wm.Fault, kind="replace"):
    by: str = ""

    def send(self, payload, schema):
        return bytes.fromhex(self.by)
"""
FIRE = {"data": {"kind": "fire", "readings_per_round": 20, "test_rows": 50}}
FOREST = {"data": {"kind": "wildfire", "interval": "1 h", "fires_per_year": 2000, "test_rows": 50}}
UNCOVERED = "5001"
"""A space of one leaf, which has no element."""
WATCH = FOREST | {"alarms": {}, "period": "1 d"}


@pytest.fixture
def run(tmp_path, own_plugins):
    (tmp_path / "damage.py").write_text(PLUGIN)
    wm.load_plugin(tmp_path / "damage.py")

    def run(scenario, strategy, fault):
        more = {"rounds": 3, "network": {"layout": {"kind": "grid", "count": 9}}, "data.faults": [fault]}
        return wm.run(scenario | {"strategies": {"it": strategy}}, more).summary.iloc[0]

    return run


@pytest.mark.parametrize(
    ("scenario", "strategy"),
    [
        *((FIRE, kind) for kind in ("spaces", "cells", "packed", "sample", "readings", "theory", "gossip")),
        (FIRE, {"kind": "merge", "min_change": 0.1}),
        (WATCH, "packed"),
        (WATCH, {"kind": "rule", "when": "smoke > ?", "event_recall": 0.9}),
        (WATCH, {"kind": "averages", "detect": "sink"}),
    ],
    ids=lambda each: "" if "data" in each else str(each),
)
def test_a_damaged_message_stops_no_run(run, scenario, strategy):
    for seed in range(3):
        assert run(scenario, strategy, {"kind": "damage", "share": 0.6, "seed": seed})["messages_delivered"]


@pytest.mark.parametrize(
    ("strategy", "message"),
    [("spaces", UNCOVERED), ("readings", "00"), ("packed", "ff"), ("sample", ""), ("theory", "00")],
)
def test_the_sink_learns_nothing_from_what_it_cannot_read(run, strategy, message):
    assert run(FIRE, strategy, {"kind": "replace", "share": 1, "by": message})["accuracy"] == 0


def test_a_report_that_leads_with_a_long_zero_is_dropped_too(run):
    assert run(WATCH, "readings", {"kind": "replace", "share": 1, "by": "800000"})["accuracy"] == 0


def test_a_sample_may_claim_billions_of_readings(run):
    assert run(FIRE, "sample", {"kind": "replace", "share": 0.5, "by": "ff0101010100"})["messages_delivered"]
