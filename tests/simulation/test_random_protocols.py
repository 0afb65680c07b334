"""The balances of energy and messages, on random scenarios of duty-cycled MACs, RPL and changing links."""

import random

import pytest

from tests.simulation.test_invariants import check_balances
from tests.simulation.worlds import Census, Counting, perfect, run

SEEDS = [seed for seed in range(60) if seed != 7]  # In that field no node reaches the sink.


def random_parts(seed):
    pick = random.Random(seed).choice
    macs = [
        {"kind": "lpl", "phase_lock": pick([True, False])},
        {"kind": "tsch", "schedule": pick(["minimal", "orchestra"]), "queue": pick([2, 16])},
        {"kind": "csma", "idle_listening": 1, "capture": True, "on_busy": "drop", "interframe_spaces": True},
    ]
    channels = [
        {"kind": "disk", "range": "40 m", "interference": "70 m"},
        {"kind": "log-normal", "exponent": 2.7},
    ]
    timing = pick(["rounds", "continuous", "continuous"])
    network = {
        "layout": {"kind": pick(["random", "grid"]), "count": pick([6, 15])},
        "sinks": pick([[["50 m", "50 m"]], [["20 m", "20 m"], "2"]]),
        "channel": pick(channels) | {"bursts": pick(["none", {"good": "20 s", "bad": "5 s"}])},
        "radio": pick(["first-order", "nrf52840"]),
        "mac": pick(macs) | {"headers": pick(["bare", "6lowpan"])},
        "routing": pick(
            ["etx", "leach", *[{"kind": "rpl", "warm_up": "40 s"}] * 3 * (timing == "continuous")]
        ),
        "collectors": pick(["all", 0.5]),
        "mote": pick(["none", "telosb"]),
        "battery": {"capacity": f"{pick([0.03, 0.3, 3, 100])} J", "spread": 0.9},
        "harvest": pick(["none", {"kind": "solar", "peak": "200 mW", "daylight": "24 h", "shade": 1}]),
        "failures": pick(["none", {"kind": "random", "chance": 0.1, "rounds": pick([2, "none"])}]),
        "mobility": pick(["none", {"kind": "waypoints", "step": pick(["none", "7 s"])}]),
    }
    census = Census(
        pick([0, 200]), 1000, back=pick([None, 150]), predictor=perfect, combines=pick([True, False])
    )
    if not census.combines:
        census.arrivals = pick(["round", "poisson"])
    trace, period = [], pick([0.5, 60.0])
    return run(census, 6, period, None, seed, Counting(2), trace, timing, **network), census, trace


@pytest.mark.parametrize("seed", SEEDS)
def test_balances(seed):
    record, _, trace = random_parts(seed)
    check_balances(record, trace)
