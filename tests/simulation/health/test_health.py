"""`health`, on sites whose faults are known."""

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.simulation.health.heartbeats import decode, encode

HOUR = 3600
CHAIN = {
    "layout": {"kind": "points", "names": list("abcd"), "positions": [[30, 0], [60, 0], [90, 0], [-30, 0]]},
    "sink": ["0 m", "0 m"],
    "channel": {"kind": "disk", "range": "35 m"},
}
GRID = {"layout": {"kind": "grid", "count": 16, "area": ["60 m", "60 m"]}}


def run(network, faults=(), **more):
    data = {"kind": "fire", "readings_per_round": 30, "test_rows": 10, "faults": list(faults)}
    scenario = {"rounds": 12, "data": data, "network": network, "health": {"heartbeat": "1 h"}}
    return wm.run(scenario | {"strategies": {"averages": "averages"}} | more)


def flags(result):
    return result.health.dropna(subset="flag")[["node", "flag"]].to_numpy().tolist()


def score(result):
    return result.summary.loc[0, ["faults", "faults_flagged", "false_flags"]].tolist()


def crash(*nodes, **more):
    return {"failures": [{"kind": "scripted", "nodes": list(nodes), "round": 4, **more}]}


def test_a_heartbeat_holds_each_mean_and_spread_in_a_byte():
    x = np.array([[0.25, 0.5, 0.5, np.nan], [0.75, 0.5, 0.5, np.nan]])
    payload = encode(7, x, before=np.array([0, 0.5, 0.4, 0]))
    # The range spans the codes 32 to 222, a spread counts 256ths, and the third attribute has just moved.
    assert list(payload) == [7, 2, 127, 127, 127, 255, 64, 0, 1, 0]
    np.testing.assert_array_equal(decode(payload)[2], [0.5, 0.5, 0.5, np.nan])


def test_a_dead_relay_takes_the_blame_alone():
    result = run(CHAIN | crash("a"))
    assert list(result.health) == ["strategy", "node", "fault", "start_s", "flag", "flagged_s"]
    # It misses the heartbeats of the fourth, fifth and sixth hour.
    (row,) = result.health.to_numpy().tolist()
    assert row == ["averages", "a", "silent", 3 * HOUR, "silent", pytest.approx(6 * HOUR, abs=5)]
    assert score(result) == [1, 1, 0]


def test_a_dead_node_behind_a_dead_relay_is_found_where_it_had_another_way():
    tree = run(GRID).tree()
    child = next(node for node in tree if tree.out_degree(node) and "sink" not in tree[node])
    (parent,) = tree[child]
    assert score(run(GRID | crash(child, parent))) == [2, 2, 0]
    assert score(run(CHAIN | crash("a", "b"))) == [2, 1, 0]


def test_a_short_outage_is_a_fault_without_a_flag():
    result = run(CHAIN | crash("c", rounds=2))
    assert (flags(result), score(result)) == ([], [1, 0, 0])


@pytest.mark.parametrize(
    ("fault", "flag"),
    [
        ({"kind": "stuck"}, "stuck"),
        ({"kind": "stuck", "attribute": "wind"}, "stuck"),
        ({"kind": "offset", "attribute": "humidity"}, "stray"),
        ({"kind": "drift", "attribute": "humidity", "every": "4 h"}, "stray"),
    ],
)
def test_a_faulty_sensor_is_flagged_after_it_begins(fault, flag):
    result = run(GRID, [fault | {"share": 1 / 16, "round": 5}])
    (row,) = result.health.to_dict("records")
    assert (row["fault"], row["flag"], row["start_s"]) == (fault["kind"], flag, 4 * HOUR)
    assert 4 * HOUR < row["flagged_s"] < 10 * HOUR
    assert score(result) == [1, 1, 0]


def test_what_several_neighbours_see_is_no_fault():
    corner = run(GRID).nodes.query("x_m < 30 and y_m < 30")["node"].tolist()
    heat = {"kind": "offset", "attribute": "temperature", "by": 30, "round": 5}
    assert len(corner) == 4
    assert flags(run(GRID, [heat | {"nodes": corner}])) == []
    assert flags(run(GRID, [heat | {"nodes": corner[:1]}])) == [[corner[0], "stray"]]


def test_lossy_links_earn_patience_and_heartbeats_need_no_readings(write):
    """Three heartbeats in a row are lost at each node about once in forty."""
    links = "".join(f"{node},sink,0.7\nsink,{node},0.7\n" for node in range(1, 11))
    channel = {"kind": "file", "path": str(write(f"sender,receiver,delivery\n{links}"))}
    network = {"layout": {"kind": "grid", "count": 10}, "channel": channel}
    result = run(network | crash("5", round=30), rounds=60, data=None, strategies={"packets": "packets"})
    assert flags(result) == [["5", "silent"]]


def test_heartbeats_are_paid_for_and_shown(tmp_path):
    network = CHAIN | crash("d")
    unwatched, watched = run(network, health=None), run(network)
    plain, summary = unwatched.summary.loc[0], watched.summary.loc[0]
    assert summary["health_energy_j"] == pytest.approx(summary["energy_j"] - plain["energy_j"])
    # Ten bytes each: a, b and c send twelve over 1, 2 and 3 hops, and d sends three.
    assert summary["transmissions"] - plain["transmissions"] == 12 * 6 + 3
    life = unwatched.nodes.loc[0, "energy_j"] / watched.nodes.loc[0, "energy_j"]  # a relays for b and c.
    assert summary["health_life_cost"] == pytest.approx(1 - life)
    assert "`health` flags d (silent)." in " ".join(watched.notes)
    assert watched.figure("health-map").legends[0].texts[-1].get_text() == "Flagged silent"


def test_a_log_whose_rows_stop_is_a_gap_and_no_false_flag(write):
    rows = [(t, n) for t in range(0, 12 * HOUR, 600) for n in "abcd" if n != "c" or t < 4 * HOUR]
    log = "t,node,T,label\n" + "".join(f"{t},{n},{t % 7},{'xy'[t % 7 > 3]}\n" for t, n in rows)
    data = {"kind": "file", "path": str(write(log)), "label": "label", "node": "node", "time": "t"}
    result = run(CHAIN, data=data | {"time_unit": "1 s", "split": "time"})
    assert result.health[["node", "fault", "start_s", "flag"]].to_numpy().tolist() == [
        ["c", "gap", 4 * HOUR - 600, "silent"]
    ]
    assert score(result) == [0, 0, 0]


@pytest.mark.shared
def test_it_finds_mote_18_in_the_intel_log(shared):
    changes = {"rounds": 17, "period": "7 h", "health": {}, "strategies": {"packets": "packets"}}
    assert flags(wm.run(shared / "checks/intel-log.yaml", changes)) == [["18", "stray"]]


def test_a_small_field_tells_a_changed_sensor_from_a_different_place():
    network = {"layout": {"kind": "random", "count": 4}}
    assert sum(len(flags(run(network, seed=seed, rounds=4))) for seed in range(10, 20)) <= 40 / 20
    offset = {"kind": "offset", "attribute": "humidity", "nodes": ["2"], "round": 5}
    assert flags(run(network, [offset], seed=11)) == [["2", "stray"]]


def away(node, home, gone, back):
    times, places = [gone, gone + 1, back, back + 1], [home, [0, -500], [0, -500], home]
    return {"kind": "tracks", "step": "10 min", "nodes": [node] * 4, "times": times, "positions": places}


@pytest.mark.parametrize("keep", ["0 s", "6 h"])
@pytest.mark.parametrize("routing", ["etx", "direct"])
def test_an_absent_sink_silences_nobody(keep, routing):
    network = GRID | {"sink": ["30 m", "30 m"], "channel": {"kind": "disk", "range": "40 m"}}
    network |= {"routing": routing, "keep_unrouted": keep, "mobility": away("sink", [30, 30], HOUR, 6 * HOUR)}
    assert flags(run(network | crash("6"), rounds=14)) == [["6", "silent"]]


def test_a_node_that_is_away_has_as_long_as_it_keeps_its_messages():
    network = CHAIN | {"keep_unrouted": "8 h", "mobility": away("d", [-30, 0], HOUR, 9 * HOUR)}
    assert flags(run(network)) == []
    assert flags(run(network | crash("d"))) == [["d", "silent"]]


def test_a_wanderer_is_not_held_against_those_that_stand():
    walk = {
        "kind": "tracks",
        "nodes": ["1", "1"],
        "times": [4 * HOUR, 5 * HOUR],
        "positions": [[8, 8], [52, 52]],
    }
    assert flags(run(GRID | {"channel": {"kind": "disk", "range": "60 m"}, "mobility": walk})) == []


def test_leach_leaves_far_nodes_without_a_head_and_without_blame():
    network = {"layout": {"kind": "grid", "count": 9, "area": ["90 m", "90 m"]}, "sink": ["45 m", "0 m"]}
    network |= {"channel": {"kind": "disk", "range": "45 m"}, "routing": "leach"}
    assert flags(run(network)) == []
    assert flags(run(network | crash("2"))) == [["2", "silent"]]


def visits(first, every, stay):
    times = [
        time
        for start in range(first, 24 * HOUR, every)
        for time in (start - 1, start, start + stay, start + stay + 1)
    ]
    places = [[0, -500], [30, 30], [30, 30], [0, -500]] * (len(times) // 4)
    return {
        "kind": "tracks",
        "step": "5 min",
        "nodes": ["sink"] * len(times),
        "times": times,
        "positions": places,
    }


@pytest.mark.parametrize(
    ("keep", "first", "stay"), [("0 s", HOUR, HOUR), ("6 h", HOUR, HOUR), ("6 h", HOUR + 600, 600)]
)
def test_a_sink_that_is_mostly_away_finds_a_crash_in_three_visits(keep, first, stay):
    """It comes in the hours 2, 6, 10 and 14. A short visit falls between two heartbeats."""
    network = GRID | {
        "channel": {"kind": "disk", "range": "40 m"},
        "routing": "direct",
        "keep_unrouted": keep,
    }
    network |= {"mobility": visits(first, 4 * HOUR, stay)} | crash("6")
    result = run(network, rounds=16, data=None, strategies={"packets": "packets"})
    assert flags(result) == [["6", "silent"]]
    assert result.health["flagged_s"][0] == pytest.approx(14 * HOUR, abs=5)
