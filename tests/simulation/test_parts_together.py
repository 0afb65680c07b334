"""What must hold where two features meet."""

import pytest

import wsnmerge as wm
from tests.simulation.worlds import Census, line, run

pytest_plugins = ["tests.fixtures"]

NETWORK = {"layout": {"kind": "line", "count": 2, "spacing": "10 m"}, "sink": ["0 m", "0 m"]}
NEAR = NETWORK | {"channel": {"kind": "disk", "range": "50 m"}}


def test_skipping_does_not_leap_over_a_journey():
    hours, places = [199.5, 200, 209, 209.5], [[10, 0], [900, 0], [900, 0], [10, 0]]
    away = {"kind": "tracks", "nodes": ["1"] * 4, "times": [3600 * h for h in hours], "positions": places}
    network = NEAR | {"mobility": away, "battery": {"capacity": "1000 J"}}
    scenario = {"rounds": 400, "period": "1 h", "skip": "auto", "network": network}
    summary = wm.run(scenario | {"strategies": {"it": "packets"}}).summary
    assert summary["delivery_ratio"][0] == pytest.approx(1 - 10 / 800)  # One of two nodes, for ten rounds.


@pytest.mark.parametrize(
    ("more", "errors"),
    [
        ({}, 0),
        ({"routing": {"kind": "leach", "heads": 0.001}}, 1),
        ({"mobility": "waypoints"}, 1),
        ({"mobility": "waypoints", "routing": "direct"}, 0),
    ],
)
def test_alarms_are_refused_where_sleeping_nodes_become_relays_later(more, errors):
    scenario = {"timing": "continuous", "data": "wildfire", "alarms": {}, "strategies": {"it": "local"}}
    found = wm.check(scenario | {"network": NEAR | {"mac": "tdma", **more}}).errors
    assert ["relays sleep" in str(error) for error in found] == [True] * errors


def test_lost_downlinks_are_noted():
    crash = {"kind": "scripted", "round": 2, "nodes": ["2"]}
    network = line(2, mac="tdma", failures=crash, routing={"kind": "min-hop", "repair": "1 d"})
    record = run(Census(back=10), 3, timing="continuous", **network)
    assert "50% of the downlinks never reached their node." in record.notes


@pytest.mark.parametrize("more", [{"routing": "rpl"}, {"mobility": {"kind": "waypoints", "step": "1 s"}}])
def test_check_warns_of_timers_that_run_through_a_long_period(more):
    scenario = {"rounds": 1, "period": "1 year", "timing": "continuous", "strategies": {"it": "packets"}}
    assert wm.check(scenario | {"network": NEAR}).seconds < 1
    assert wm.check(scenario | {"network": NEAR | more}).seconds > 60


@pytest.mark.parametrize("downlink", [{"every": 10}, {"min_change": 1, "max_silence": 9}])
def test_skipping_counts_the_downlinks_that_come_rarely(downlink):
    data = {"kind": "wildfire", "interval": "8 h", "fires_per_year": 0, "test_rows": 10}
    scenario = {"timing": "continuous", "rounds": 105, "period": "1 d", "skip": "auto", "alarms": {}}
    strategies = {"it": {"kind": "averages", "downlink": downlink}}
    summary = wm.run(scenario | {"network": NEAR, "data": data, "strategies": strategies}).summary
    assert summary["rounds_projected"][0] > 0
    assert summary["transmissions"][0] == 2 * 105 + 11  # Down in rounds 2, 12, ... 102.


@pytest.mark.parametrize(("reach", "errors"), [("50 m", 1), ("90 m", 0)])
def test_heartbeats_are_refused_where_a_failing_sink_makes_relays_of_sleeping_nodes(reach, errors):
    """The nodes stand at 40 and 80 m. With a reach of 90 m, both can do without the first sink."""
    network = line(2, sink=None, sinks=[["0 m", "0 m"], ["120 m", "0 m"]], mac="csma")
    network["channel"]["range"] = reach
    network["failures"] = {"kind": "scripted", "nodes": ["sink 1"], "round": 3}
    found = wm.check({"health": {}, "network": network, "strategies": {"it": "packets"}}).errors
    assert [error.key for error in found] == ["health"] * errors


def test_heartbeats_over_sleeping_relays_are_refused_before_the_first_round():
    scenario = {"health": {}, "network": line(mac="tdma"), "strategies": {"it": "packets"}}
    assert [error.key for error in wm.check(scenario).errors] == ["health"]
    with pytest.raises(wm.InputError, match="would miss heartbeats"):
        wm.run(scenario)


def test_a_fault_alters_gossip_too(own_plugins):
    sizes = []

    class Spy(wm.Fault, kind="spy"):
        def send(self, payload, schema):
            sizes.append(len(payload))
            return payload

    data = {
        "kind": "fire",
        "readings_per_round": 20,
        "test_rows": 10,
        "faults": [{"kind": "spy", "share": 1}],
    }
    summary = wm.run({"rounds": 1, "data": data, "network": NEAR, "strategies": {"it": "gossip"}}).summary
    assert len(sizes) == summary["messages"][0] > 0  # Each node has one neighbour.
