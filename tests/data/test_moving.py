"""A moving node reads the place where it is."""

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.scenario.inputs import lay_out, read_inputs
from wsnmerge.scenario.load import load

PAIR = {"kind": "points", "names": ["a", "b"], "positions": [[0, 0], [100, 100]]}


def world(data, mobility=None, **top):
    network = {"layout": PAIR, "channel": {"kind": "disk", "range": "50 km"}, "mobility": mobility}
    scenario = load({"data": data, "network": network, "strategies": {"raw": "readings"}, **top})
    return lay_out(scenario, read_inputs(scenario), 1)


def test_nodes_far_from_the_forest_feel_no_fire():
    away = {"kind": "tracks", "nodes": ["a", "b"], "times": [0, 0], "positions": [[2e4, 2e4]] * 2}
    data = {"kind": "wildfire", "fires_per_year": 3000}
    near, far = (world(data, mobility, rounds=1, period="1 d").feed.recording for mobility in (None, away))
    assert len(far.events) == len(near.events) > 0
    assert near.taken(1).y.any()
    assert not far.taken(1).y.any()


def test_a_node_reads_the_heat_of_its_new_place_from_the_step_at_which_it_arrives():
    hop = {"kind": "tracks", "nodes": ["a", "a"], "times": [1799, 1800], "positions": [[0, 0], [100, 100]]}
    heat = (
        world({"kind": "fire", "readings_per_round": 2000}, hop | {"step": "30 min"})
        .feed.readings(0, 1)
        .x[:, 0]
    )
    # The mean runs from a quarter to three quarters of -10 to 60 °C, from west to east.
    assert [heat[:1000].mean(), heat[1000:].mean()] == pytest.approx([7.5, 42.5], abs=0.6)


def test_readings_on_a_walk_do_not_depend_on_the_order_of_asking():
    one, other = (world("fire", {"kind": "waypoints", "step": "10 min"}).feed for _ in range(2))
    other.readings(1, 9)
    assert np.array_equal(one.readings(1, 2).x, other.readings(1, 2).x)


def test_a_log_moves_only_along_its_own_tracks(tmp_path):
    rows = [f"{'ab'[row % 2]},{row},{row % 3}" for row in range(40)]
    (log := tmp_path / "log.csv").write_text("\n".join(["node,heat,class", *rows]))
    (tracks := tmp_path / "tracks.csv").write_text("node,time,x,y\na,0,0,0\na,60,9,9\n")
    data = {"kind": "file", "path": str(log), "node": "node", "label": "class", "attributes": ["heat"]}
    with pytest.raises(wm.InputError, match="log cannot say"):
        world(data, "waypoints")
    assert world(data, {"kind": "file", "path": str(tracks)}).feed
    assert world(data, {"kind": "tracks", "nodes": ["sink"], "times": [0], "positions": [[5, 5]]}).feed
