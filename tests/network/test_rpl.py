from itertools import pairwise

import pytest

import wsnmerge as wm
from tests.simulation.worlds import Census, both_ways, events, line, linked, run
from wsnmerge.network.clock import Clock
from wsnmerge.network.routing.mrhof import Choice, Neighbour
from wsnmerge.network.routing.trickle import Trickle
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
    clock, times = Clock(1000, "continuous"), []
    clock.next_round()
    trickle = Trickle(clock, lambda: 0.5, lambda: times.append(clock.now), 4, 16, 1)
    trickle.reset()
    clock.after(30, lambda _: setattr(trickle, "heard", 1))
    clock.after(60, lambda _: trickle.reset())
    clock.after(65, lambda _: trickle.stop())
    clock.run()
    assert times == [3, 4 + 6, 12 + 12, 44 + 12, 60 + 3]  # At 40 s it has heard another say the same.


def test_a_parent_is_kept_until_another_is_much_better_or_better_for_long():
    choice = Choice(1.5, {1: Neighbour(3, 1)})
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
    assert neighbour.etx == pytest.approx(0.75 * (0.75 * 2 + 0.25) + 0.25 * (8 + 12))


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
