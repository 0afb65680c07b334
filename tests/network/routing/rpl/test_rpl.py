from itertools import pairwise

import numpy as np
import pytest

import wsnmerge as wm
from tests.simulation.worlds import Census, both_ways, events, line, linked, run
from wsnmerge.network.environment import Environment
from wsnmerge.network.routing.mrhof import Mrhof, Neighbour
from wsnmerge.network.routing.rpl import Trickle
from wsnmerge.strategies.packets import Packets

PACKETS = Packets.choose({"kind": "packets", "size": "50 B", "arrivals": "uniform"})
GRID = {
    "layout": {"kind": "grid", "count": 25, "area": ["200 m", "200 m"]},
    "sink": "1",
    "channel": {"kind": "disk", "range": "45 m"},
    "radio": "nrf52840",
    "routing": "rpl",
}
MACS = ["tsch", {"kind": "tsch", "schedule": "orchestra"}, "lpl", {"kind": "csma", "idle_listening": 1}]


def test_trickle_speaks_once_in_the_second_half_of_each_doubling_interval():
    env, times = Environment(), []
    trickle = Trickle(env, lambda: 0.5, lambda: times.append(env.now), 4, 16, 1)
    trickle.reset()
    env.after(30, lambda _: setattr(trickle, "heard", 1))
    env.after(60, lambda _: trickle.reset())
    env.after(65, lambda _: trickle.stop())
    env.run()
    assert times == [3, 4 + 6, 12 + 12, 44 + 12, 60 + 3]  # At 40 s it has heard another say the same.


def test_a_parent_is_kept_until_another_is_much_better_or_better_for_long():
    choice = Mrhof(1.5, False, {1: Neighbour(3, 1)})
    choice.choose(0)
    choice.neighbours[2] = Neighbour(2, 1)
    for time, parent in [(10, 1), (609, 1), (610, 2)]:
        choice.choose(time)
        assert choice.parent == parent
    choice.neighbours[2].rank = 4.6
    choice.choose(611)
    assert (choice.parent, choice.rank) == (1, 4)


def test_link_estimates_follow_the_traffic():
    neighbour = Neighbour()
    neighbour.sample(True, 1, 0)
    neighbour.sample(False, 8, 0)
    assert neighbour.etx == pytest.approx(0.9 * (0.75 * 2 + 0.25) + 0.1 * (8 + 12))
    # Nine transmissions are halved at 900 s and 1,800 s, and each counts for ten minutes.
    assert (neighbour.is_fresh(599), neighbour.is_fresh(600)) == (True, False)
    neighbour.sample(True, 1, 1801)
    assert (neighbour.transmissions, neighbour.is_fresh(1801)) == (3, False)


@pytest.mark.parametrize("mac", MACS)
def test_the_grid_forms_and_delivers(mac):
    record = run(PACKETS, 30, timing="continuous", **GRID, mac=mac)
    assert record.summary["delivery_ratio"] >= 0.99
    assert record.summary["without_route"] < 0.01
    assert record.nodes["hops"].mean() < 1.15 * 100 / 24  # The shortest paths have 100 hops together.


@pytest.mark.parametrize("mac", MACS)
def test_the_grid_recovers_when_a_relay_crashes(mac):
    crash = {"kind": "scripted", "nodes": ["2"], "round": 5}
    record = run(PACKETS, 30, timing="continuous", **GRID, mac=mac, failures=crash)
    assert record.rounds["delivery_ratio"][4] < 1
    assert record.rounds["delivery_ratio"][15:].mean() >= 0.99
    assert record.summary["parent_changes"] > 0


def test_nodes_that_are_cut_off_count_to_no_infinity():
    crash = {"kind": "scripted", "nodes": ["1"], "round": 2}
    trace = []
    record = run(
        PACKETS, 40, timing="continuous", trace=trace, **line(4, routing="rpl", mac="tsch", failures=crash)
    )
    assert {each["node"]: each["parent"] for each in events(trace, "route")} == {"1": "sink"} | dict.fromkeys(
        "234"
    )
    assert record.summary["routing_loops"] > 0
    assert record.summary["without_route"] > 0.8
    assert record.summary["lost_no_route"] > 90


def test_a_poor_link_is_left_for_two_good_ones():
    ratios = both_ways(("a", "sink"), ("b", "a")) | both_ways(("b", "sink"), ratio=0.4)
    trace = []
    run(PACKETS, 60, timing="continuous", trace=trace, **linked(ratios, routing="rpl", mac="tsch"))
    assert events(trace, "route", "b")[-1]["parent"] == "a"


def test_control_frames_cost_energy_and_grow_rare():
    quiet = {"kind": "rpl", "probing": "none", "refresh": "none", "warm_up": "0 s"}
    trace = []
    record = run(Census(), 1, 3000.0, timing="continuous", trace=trace, **line(1, routing=quiet))
    times = [each["time_s"] for each in events(trace, "send", "1") if each["bytes"] == 76 + 17]
    assert len(times) in (9, 10)  # Nine intervals end after 2,093 s, and the tenth after 3,142 s.
    assert all(later > 1.3 * earlier for earlier, later in pairwise(times[2:8]))
    # The first-order radio sends a bit over 40 m for 66 nJ.
    sent = sum(each["bytes"] for each in events(trace, "send", "1"))
    assert record.nodes["send_j"][0] == pytest.approx(8 * sent * 66e-9)


def test_a_wave_merges_along_the_routes_that_the_nodes_found():
    census = Census(100, back=100)
    run(census, 2, 600.0, timing="continuous", **GRID, mac="tsch")
    assert census.counted() == [list(range(1, 25))] * 2
    assert sorted(census.heard) == list(range(1, 25))


def test_it_is_refused_where_relays_sleep():
    with pytest.raises(wm.InputError, match="reached at any time"):
        run(PACKETS, timing="continuous", **GRID, mac="tdma")


def sent_by(trace, node, size):
    return [each["time_s"] for each in events(trace, "send", node) if each["bytes"] == size + 17]


def test_a_first_parent_is_tried_four_times_and_a_fresh_link_never():
    trace = []
    run(PACKETS, 60, timing="continuous", trace=trace, **line(1, routing={"kind": "rpl", "warm_up": "0 s"}))
    (joined,) = [each["time_s"] for each in events(trace, "route")]
    offers = sent_by(trace, "1", 76)
    assert sum(time <= joined for time in offers) == 4
    # The rest are Trickle's, whose first ten intervals end 3,142 s on, and the next 1,049 s later.
    assert sum(time > joined for time in offers) == 10
    refreshed = sent_by(trace, "sink", 16)
    assert len(refreshed) == 3 and all(1680 <= gap <= 1740.1 for gap in np.diff(refreshed))
    assert joined + 2 <= refreshed[0] <= joined + 6.1


@pytest.mark.parametrize("hysteresis", [0, 1.5])
def test_small_changes_of_rank_or_parent_do_not_reset_trickle(hysteresis):
    links = both_ways(("a", "sink"), ("b", "sink"), ("c", "a"), ("c", "b"), ratio=0.9)
    trace, routing = [], {"kind": "rpl", "hysteresis": hysteresis, "probing": "none", "refresh": "none"}
    run(PACKETS, 60, timing="continuous", trace=trace, **linked(links, routing=routing, mac="tsch"))
    offers = [each for each in events(trace, "send", "c") if each["bytes"] == 76 + 28 and each["time_s"] > 0]
    assert 3 <= len(offers) <= 5  # Intervals of 524 s, and then of 1,049 s.


def test_with_redundancy_a_node_that_has_heard_enough_stays_silent():
    def offers(redundancy):
        trace, routing = [], {"kind": "rpl", "probing": "none", "redundancy": redundancy}
        field = {"layout": {"kind": "grid", "count": 9}, "channel": {"kind": "disk", "range": "200 m"}}
        run(Census(), 1, 4 * 3600.0, trace=trace, routing=routing, **field)
        return sum(time > 0 for node in "123456789" for time in sent_by(trace, node, 76))

    # Four hours hold 14 or 15 intervals. Where all hear each other, about one node speaks in each.
    assert offers("none") >= 9 * 13 and offers(1) <= 2 * 15


def test_a_node_that_comes_back_asks_for_a_route_and_soon_has_one():
    trace, crash = [], {"kind": "scripted", "nodes": ["1"], "round": 2, "rounds": 1}
    run(Census(), 3, 3000.0, trace=trace, **line(1, routing="rpl", failures=crash))
    # It asks within 45 s, is answered within 4.1 s, and tries the link for at most 16 s.
    assert 6015 < events(trace, "route")[-1]["time_s"] < 6066
