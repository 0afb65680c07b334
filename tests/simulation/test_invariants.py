"""What must hold in any scenario."""

import json
import random
from collections import Counter

import pytest

from tests.simulation.worlds import Census, Counting, events, perfect, run

CAUSES = ["send_j", "receive_j", "listen_j", "sleep_j", "sense_j", "compute_j"]


def random_run(seed, world_seed=None, timing="rounds"):
    pick = random.Random(seed).choice
    radio = pick(["first-order", "cc2420", "cc2538", "lora"])
    mac = {"kind": pick(["ideal", "tdma", "csma"]), "wait": pick(["none", "none", "20 ms"])}
    if mac["kind"] != "ideal":
        mac |= {"retries": pick([0, 3]), "queue": pick([1, 3, 64]), "idle_listening": pick([0, 0, 1e-4])}
    joules = pick([0.003, 0.03, 0.3, 100]) * (10 if radio == "lora" else 1)
    network = {
        "layout": {"kind": pick(["random", "grid", "clustered"]), "count": pick([1, 6, 15, 25])},
        "channel": pick([{"kind": "disk", "range": "40 m"}, {"kind": "log-normal", "exponent": 2.7}]),
        "radio": radio,
        "mac": mac,
        "routing": pick(
            ["min-hop", "etx", "min-energy", "energy-aware", "direct", {"kind": "leach", "heads": 0.3}]
        ),
        "collectors": pick(["all", 0.5]),
        "mote": pick(["none", "telosb"]),
        "battery": {"capacity": f"{joules} J", "spread": 0.9},
        "harvest": pick(["none", {"kind": "solar", "peak": "20 mW", "daylight": "24 h", "shade": 1}]),
        "failures": pick(["none", {"kind": "random", "chance": 0.1, "rounds": pick([2, "none"])}]),
    }
    census = Census(
        size=pick([0, 200, 600]),
        operations=1000 if timing == "rounds" else pick([1000, 100_000]),
        back=pick([None, 150]),
        predictor=perfect,
        combines=pick([True, False]),
        sends_on_change=pick([False, False, True]),
    )
    trace, period = [], pick([0.2, 60.0, 600.0])
    record = run(census, 8, period, None, world_seed or seed, Counting(2), trace, timing, **network)
    return record, census, trace


@pytest.mark.parametrize("timing", ["rounds", "continuous"])
@pytest.mark.parametrize("seed", range(80))
def test_invariants(seed, timing):
    record, census, trace = random_run(seed, timing=timing)
    check_balances(record, trace)
    if timing == "rounds":
        for round_, entries in enumerate(census.at_sink, 1):
            assert len(dict(entries)) == len(entries)
            assert census.sends_on_change or all(taken == round_ for _, taken in entries)
        composed = Counter((each["round"], each["node"]) for each in events(trace, "compose"))
        settled = events(trace, "deliver") + events(trace, "lose")
        assert composed == Counter((each["round"], each["origin"]) for each in settled)
    elif not census.sends_on_change:
        entries = [entry for each in census.at_sink for entry in each]
        assert len(set(entries)) == len(entries)


def check_balances(record, trace, port=None):
    """Of energy and of messages, and that a node which is down does nothing."""
    nodes, summary = record.nodes, record.summary

    lost = nodes["battery_j"] + nodes["harvested_j"] - nodes["remaining_j"]
    assert nodes[CAUSES].sum(axis=1).tolist() == pytest.approx(lost.tolist(), abs=1e-9)
    assert record.rounds["energy_j"].sum() == pytest.approx(summary["energy_j"])
    assert (nodes[[*CAUSES, "harvested_j", "remaining_j"]] >= 0).all(axis=None)
    assert (nodes["remaining_j"] <= nodes["battery_j"]).all()

    down = set()
    for event in sorted(trace, key=lambda event: (event["round"], event["time_s"])):
        if event["event"] in ("empty", "crash"):
            down.add(event["node"])
        elif event["event"] == "recover":
            down.remove(event["node"])
        elif event["event"] in ("compose", "send", "receive", "deliver"):
            assert event["node"] not in down

    addressed = [each for each in trace if each.get("port") != "routing"]
    composed = Counter((each.get("port"), each["node"]) for each in events(addressed, "compose"))
    settled = events(addressed, "deliver") + events(addressed, "lose")
    assert composed == Counter((each.get("port"), each["origin"]) for each in settled)
    losses = sum(count for column, count in summary.items() if column.startswith("lost_"))
    assert summary["messages"] == summary["messages_delivered"] + losses
    assert summary["messages"] == sum(count for (own, _), count in composed.items() if own == port)
    assert summary["bytes_sent"] == sum(each["bytes"] for each in events(trace, "send"))
    assert not summary["delivery_ratio"] > 1
    json.dumps(trace, allow_nan=False)


@pytest.mark.parametrize("seed", range(200, 205))
def test_the_seed_alone_decides_the_tables(seed):
    def tables(world_seed):
        record, _, trace = random_run(seed, world_seed)
        return repr(record.summary), record.rounds.to_csv(), record.nodes.to_csv(), trace

    assert tables(1) == tables(1) != tables(2)
