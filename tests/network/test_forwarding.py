"""Routes heal when they are due to, and a node without one can keep its messages."""

import pytest

import wsnmerge as wm
from tests.simulation.test_invariants import check_balances
from tests.simulation.worlds import Census, both_ways, events, line, linked, run

# The sink stands by a until 7,000 s, and by b from 7,100 s on. Nodes move once a minute.
MULE = {
    "layout": {"kind": "points", "names": ["a", "b"], "positions": [[0, 10], [500, 10]]},
    "sink": ["0 m", "0 m"],
    "channel": {"kind": "disk", "range": "30 m"},
    "mobility": {"kind": "tracks", "nodes": ["sink"] * 3, "times": [0, 7000, 7100], "step": "1 min"}
    | {"positions": [[0, 0], [0, 0], [500, 0]]},
}


def test_a_tree_is_repaired_in_the_middle_of_a_round():
    links = both_ways(("a", "sink"), ("b", "sink"), ("d", "a")) | both_ways(("d", "b"), ratio=0.999)
    trace, crash = [], {"kind": "scripted", "nodes": ["a"], "round": 2}
    run(Census(), 2, 3600.0, trace=trace, **linked(links, mac="lpl", routing="etx", failures=crash))
    assert [(each["time_s"], each["parent"]) for each in events(trace, "route", "d")] == [
        (0, "a"),
        (3660, "b"),
    ]


def test_alarms_get_round_a_dead_relay_long_before_the_round_ends():
    data = {
        "kind": "wildfire",
        "fires_per_year": 1000,
        "reach": "10 m",
        "spread": "0.005 m/s",
        "nuisances": 0,
    }
    network = {
        "layout": {"kind": "grid", "count": 9, "area": ["90 m", "90 m"]},
        "sink": ["0 m", "30 m"],
        "channel": {"kind": "disk", "range": "45 m"},
        "radio": "nrf52840",
        "mac": "lpl",
        "failures": {"kind": "scripted", "nodes": ["4"], "round": 1},
    }
    scenario = {"duration": "6 d", "period": "3 d", "data": data, "network": network, "alarms": {}}
    alarms = wm.run(scenario | {"strategies": {"fixed": {"kind": "rule", "when": "smoke > 60"}}}).alarms
    assert len(alarms) > 15 and alarms["arrived_s"].notna().all()


def test_routes_keep_up_with_nodes_that_drift():
    network = {
        "layout": {"kind": "grid", "count": 25, "area": ["150 m", "150 m"]},
        "channel": {"kind": "disk", "range": "50 m"},
        "mobility": {"kind": "waypoints", "speed": "0.02 m/s"},
    }
    summary = run(Census(combines=False), 10, 3600.0, mac="tdma", **network).summary
    assert summary["lost_channel"] == 0 and summary["messages_delivered"] > 240


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma", "lpl", "tsch"])
@pytest.mark.parametrize(("keep", "rounds"), [("0 s", []), ("1 h", [2]), ("1 d", [1, 2])])
def test_a_node_keeps_its_messages_until_the_sink_comes_by(mac, keep, rounds):
    census, trace = Census(), []
    record = run(
        census,
        3,
        3600.0,
        None,
        1,
        None,
        trace,
        "continuous",
        **MULE,
        mac=mac,
        keep_unrouted=keep,
        battery="1 kJ",
    )
    # It is there at 7,140 s, when the message of round 1 is almost two hours old.
    assert census.at_sink == [[(1, 1)], [(1, 2), *((2, round_) for round_ in rounds)], [(2, 3)]]
    assert record.summary["lost_no_route"] == 3 - len(rounds)
    check_balances(record, trace)


def test_kept_messages_pass_a_collector_and_are_lost_in_a_crash():
    def counted(*crashes):
        census = Census()
        failures = [
            {"kind": "scripted", "nodes": [node], "round": round_, "rounds": 1} for node, round_ in crashes
        ]
        run(census, 3, timing="continuous", **line(2, failures=failures, keep_unrouted="1 h"))
        return sorted(entry for entries in census.at_sink for entry in entries)

    assert counted(("1", 1)) == [(1, 2), (1, 3), (2, 1), (2, 2), (2, 3)]
    assert counted(("1", 1), ("2", 2)) == [(1, 2), (1, 3), (2, 3)]
