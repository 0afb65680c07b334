"""Bursts, moving nodes and the range of interference."""

import math

import numpy as np
import pytest

import wsnmerge as wm
from tests.simulation.worlds import Census, events, line, run
from wsnmerge.network import NetworkSettings
from wsnmerge.network.environment import Clock
from wsnmerge.network.field.mobility import Itinerary
from wsnmerge.network.phy.channels import Bursting, Bursts

BURSTS = {"good": "30 s", "bad": "10 s"}


def test_bursts_follow_the_two_state_chain():
    clock = Clock(5)
    bursting, bad = Bursting(Bursts.model_validate(BURSTS), clock.env, 1, None), []
    for _ in range(20_000):
        clock.leap(1)
        bad.append(bursting.factor(0, 1) == 0)
    bad = np.array(bad)
    assert bursting.factor(1, 0) == bursting.factor(0, 1)
    assert bad.mean() == pytest.approx(0.25, abs=0.02)
    assert bad[1:][bad[:-1]].mean() == pytest.approx(0.25 + 0.75 * math.exp(-5 / 30 - 5 / 10), abs=0.02)


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma", "lpl", "tsch"])
def test_retries_do_not_help_within_a_burst_and_all_macs_meet_the_same_ones(mac):
    channel = {"kind": "disk", "range": "50 m", "bursts": {"good": "3 h", "bad": "1 h"}}
    ours, ideal = (
        run(Census(), 300, 3600.0, **line(1, channel=channel, mac=each)) for each in (mac, "ideal")
    )
    assert ours.summary["delivery_ratio"] == pytest.approx(0.75, abs=0.09)
    assert (ours.rounds["delivery_ratio"] == ideal.rounds["delivery_ratio"]).mean() > 0.98


def test_a_longer_range_of_interference_lets_hidden_senders_hear_each_other():
    def delivery(**channel):
        layout = {"kind": "points", "names": ["a", "b"], "positions": [[-40, 0], [40, 0]]}
        mac = {"kind": "csma", "retries": 0, "spread": "0 s"}
        network = line(layout=layout, mac=mac, channel={"kind": "disk", "range": "50 m", **channel})
        return run(Census(116), 300, **network).summary["delivery_ratio"]

    assert delivery() == 0
    assert delivery(interference="100 m") == pytest.approx(7 / 8, abs=0.07)


def test_interframe_spaces_follow_each_acknowledged_frame():
    def latency(spaces):
        mac = {"kind": "csma", "min_exponent": 0, "spread": "0 s", "interframe_spaces": spaces}
        return run(Census(3 * 116), **line(1, mac=mac)).summary["latency_s"]

    assert latency(True) - latency(False) == pytest.approx(2 * 640e-6)


def test_a_node_that_walks_away_is_reached_through_another_and_then_not_at_all():
    # Node 1 goes from 40 m to 160 m in 6 minutes. Node 2 stays at 45 m.
    layout = {"kind": "points", "names": ["1", "2"], "positions": [[40, 0], [45, 0]]}
    tracks = {"kind": "tracks", "nodes": ["1", "1"], "times": [0, 360], "positions": [[40, 0], [160, 0]]}
    census, trace = Census(), []
    run(census, 5, trace=trace, **line(layout=layout, mobility=tracks))
    assert census.counted() == [[1, 2]] * 3 + [[2]] * 2
    assert [each["parent"] for each in events(trace, "route", "1")] == ["sink", "2", None]


@pytest.mark.parametrize(("repair", "cause"), [("61 s", "channel"), ("60 s", "no_route")])
def test_a_route_is_stale_until_repair_after_a_node_has_set_off(repair, cause):
    tracks = {"kind": "tracks", "nodes": ["1", "1"], "times": [0, 60], "positions": [[40, 0], [60, 0]]}
    network = line(1, mac="tdma", mobility=tracks, routing={"kind": "min-hop", "repair": repair})
    assert run(Census(), 2, **network).summary[f"lost_{cause}"] == 1


def test_waypoints_are_walked_at_their_speed_within_the_field():
    network = {"layout": {"kind": "grid", "count": 4}, "mobility": {"kind": "waypoints", "speed": "2 m/s"}}
    settings = NetworkSettings.model_validate(network)
    field = settings.place(1)
    whereabouts = Itinerary(settings.mobility, field, 1, 60).exactly
    path = np.array([whereabouts(time) for time in np.arange(0, 2000, 0.5)])
    steps = np.linalg.norm(np.diff(path, axis=0), axis=2)
    assert path[0].tolist() == field.points.tolist()
    assert np.median(steps[:, :4]) == pytest.approx(1) == steps.max()
    assert not steps[:, 4].any()
    assert path.min() >= 25 and path.max() <= 75
    assert Itinerary(settings.mobility, field, 1, 60).exactly(1999.5).tolist() == path[-1].tolist()


def test_measured_links_refuse_mobility():
    channel = {"kind": "links", "senders": ["1"], "receivers": ["sink"], "ratios": [1]}
    with pytest.raises(wm.InputError, match="do not follow moving nodes"):
        wm.run({"network": line(1, channel=channel, mobility="waypoints"), "strategies": {"a": "packets"}})
