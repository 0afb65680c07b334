"""No verdict on life is contradicted by the run played out in full."""

import math
import random

import pytest

import wsnmerge as wm
from wsnmerge.results.verdicts import with_verdicts
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load
from wsnmerge.simulation.run import simulate

DAY = 86_400


def packets(network, **top):
    return {"network": network, "strategies": {"sent": {"kind": "packets", "size": "100 B"}}, **top}


def row(scenario, changes=None):
    return wm.run(scenario, changes).summary.iloc[0]


NIGHT = {
    "layout": {"kind": "line", "count": 1},
    "mote": {"kind": "nrf52840", "sleep": "0.6 mW"},
    "battery": "20 J",
    "harvest": {"kind": "solar", "peak": "100 mW"},
}
YEARS = {"demands": {"lifetime": "5 years"}, "replications": 2}


@pytest.mark.parametrize("top", [{"rounds": 3}, {"rounds": 3, "period": "1 d"}])
def test_a_store_that_cannot_last_a_night_is_not_met(top):
    # It is full at dusk, 18 h after the start, and 20 J last 9.26 h.
    found = row(packets(NIGHT, sweep=YEARS, **top))
    assert found["first_death_days"] == pytest.approx((18 + 20 / 0.6e-3 / 3600) / 24, rel=0.001)
    assert found["verdict"] == "not met"


@pytest.mark.parametrize("round_", [3, 1000])
def test_nodes_that_are_gone_for_good_end_the_life_even_after_the_run(round_):
    failure = {"kind": "scripted", "nodes": ["1", "2"], "round": round_}
    result = wm.sweep(
        packets({"layout": {"kind": "grid", "count": 2}, "failures": [failure]}, sweep=YEARS), jobs=1
    )
    found = result.summary.iloc[0]
    assert (found["first_death_days"], found["verdict"]) == (pytest.approx((round_ - 1) / 24), "not met")
    assert "none meets the demands" in result.finding
    assert "a crash" in result.finding


@pytest.mark.parametrize(("lost", "verdict"), [(["sink 1"], "met"), (["sink 1", "sink 2"], "not met")])
def test_a_life_ends_with_the_last_sink(lost, verdict):
    network = {"layout": {"kind": "line", "count": 1}, "sinks": [["0 m", "5 m"], ["0 m", "9 m"]]}
    network["channel"] = {"kind": "disk", "range": "40 m"}
    network["failures"] = [{"kind": "scripted", "nodes": lost, "round": 3}]
    assert row(packets(network, sweep=YEARS))["verdict"] == verdict


@pytest.mark.parametrize(
    ("apart", "more", "cut_off"),
    [
        (9000, {"radio": "sx1262", "mac": "lorawan"}, True),
        (1800, {"radio": "sx1262", "mac": "lorawan"}, True),
        (9000, {}, True),
        (1800, {}, False),  # b relays.
        (1800, {"routing": {"kind": "given", "parents": {"a": "sink 1", "b": "sink 2"}}}, True),
    ],
)
def test_a_life_ends_with_the_last_sink_in_reach(apart, more, cut_off):
    network = {
        "layout": {"kind": "points", "names": ["a", "b"], "positions": [[500, 0], [500 + apart, 0]]},
        "sinks": [["0 m", "0 m"], [f"{1000 + apart} m", "0 m"]],
        "channel": {"kind": "disk", "range": "2 km"},
        "failures": [{"kind": "scripted", "nodes": ["sink 1"], "round": 2}],
    }
    result = wm.run(packets(network | more))
    assert (result.summary["delivery_ratio"][0] < 0.6) == cut_off
    assert (result.nodes["life_days"] == 1 / 24).tolist() == [cut_off, False]


def test_rounds_after_the_last_report_buy_no_life():
    scenario = packets({"layout": {"kind": "line", "count": 1}})
    lives = [row(scenario, {"strategies.sent.period": "4 h", "rounds": rounds}) for rounds in (4, 7)]
    assert lives[0]["first_death_days"] == pytest.approx(lives[1]["first_death_days"])


def test_a_crash_by_chance_is_foreseen_in_the_round_in_which_it_comes():
    scenario = packets(
        {"layout": {"kind": "grid", "count": 4}, "failures": [{"kind": "random", "chance": 0.005}]}
    )
    rounds = wm.run(scenario, {"rounds": 300}).rounds
    whole = int((rounds["alive"] == 4).sum())
    assert 2 < whole < 300
    assert row(scenario, {"rounds": 2})["first_death_days"] == pytest.approx(whole / 24)


@pytest.mark.parametrize(("demand", "verdict"), [("1 year", "in doubt"), ("10 d", "met")])
def test_a_lucky_draw_of_crashes_proves_no_life(demand, verdict):
    network = {"layout": {"kind": "grid", "count": 2}, "failures": [{"kind": "random", "chance": 0.00005}]}
    found = row(packets(network, seed=1, sweep={"demands": {"lifetime": demand}}))
    # Both nodes survive 253 rounds with a chance of 97.5%, and a year with one of 42%.
    assert found["first_death_days"] > 366
    assert (found["first_death_days_at_worst"], found["verdict"]) == (pytest.approx(253 / 24), verdict)


ROTATING = {
    "layout": {"kind": "random", "count": 12},
    "sink": ["50 m", "50 m"],
    "channel": {"kind": "disk", "range": "50 m"},
    "routing": "energy-aware",
    "battery": {"capacity": "0.15 J", "spread": 0.4},
}


def test_a_life_under_rotating_routes_is_that_of_a_full_run():
    full = row(packets(ROTATING, rounds=5000, until="first-death"))
    short = wm.run(packets(ROTATING))
    assert full["rounds_run"] > 600
    assert short.summary["first_death_days"][0] == pytest.approx(full["first_death_days"], rel=0.1)
    assert short.nodes["life_days"].min() == short.summary["first_death_days"][0]
    assert not any("No life" in note for note in short.notes)


def test_a_life_that_would_take_long_to_find_is_left_out_with_the_reason():
    data = {"kind": "fire", "readings_per_round": 5, "test_rows": 5}
    result = wm.run({"rounds": 2, "data": data, "network": ROTATING, "strategies": {"means": "averages"}})
    assert math.isnan(result.summary["first_death_days"][0])
    assert any("No life is given: the routes rotate" in note for note in result.notes)


def test_an_scd41_draws_between_its_shots():
    mote = {"kind": "nrf52840", "sensors": "scd41"}
    found = row(packets({"layout": {"kind": "line", "count": 1}, "mote": mote, "battery": "li-socl2-aa"}))
    joules = 2.6 * 3600 * 3.6
    watts = 0.243 / 3600 + 0.15e-3 * 3.3 + 9.48e-6 + 0.01 * joules / (365.25 * DAY)
    assert found["first_death_days"] == pytest.approx(joules / watts / DAY, rel=0.001)


def test_the_shortest_life_of_an_sx1276_has_the_strong_amplifier():
    quiet = {"kind": "lora", "listen": "1 nW", "sleep": "0 W"}
    network = {"layout": {"kind": "line", "count": 1}, "mote": {"kind": "stm32wl", "sleep": "0 W"}}
    for radio, factor in ((quiet, 82 / 29), (quiet | {"send": "96 mW"}, 1)):
        found = row(packets(network | {"radio": radio}))
        shortest = found["first_death_days"] * 0.8 / 1.2 / factor
        assert found["first_death_shortest_days"] == pytest.approx(shortest, rel=0.001)


def star(distances, channel=None, mac=None, **more):
    """Under LoRaWAN with ADR, between two gateways."""
    positions = [[distance, 0] for distance in distances]
    even = {
        "kind": "log-normal",
        "loss": "7.7 dB",
        "exponent": 3.76,
        "shadowing": "0 dB",
        "asymmetry": "0 dB",
    }
    return {
        "layout": {"kind": "points", "names": [*"abcd"][: len(positions)], "positions": positions},
        "sinks": [["0 m", "0 m"], ["5500 m", "0 m"]],
        "channel": even | (channel or {}),
        "radio": "sx1262",
        "mac": {"kind": "lorawan"} | (mac or {}),
        "mote": {"kind": "stm32wl", "sleep": "0.1 µW"},
    } | more


LOST_GATEWAY = {"kind": "scripted", "nodes": ["sink 1"], "round": 1}
AT_SF7 = {"kind": "sx1262", "spreading_factor": 7}


@pytest.mark.parametrize(
    "network",
    [
        star([500], {"bursts": {}}, battery="50 J"),
        star([500], failures=[LOST_GATEWAY], battery="400 J"),
        star([-4000], mac={"settled": False}, radio=AT_SF7, battery="100 J"),
        star([500], mac={"settled": False}, radio=AT_SF7 | {"spreading_factor": 12}, battery="15 J"),
        star([500, 510, 520, 530], mac={"spread": "0.6 s"}, battery="20 J"),
    ],
)
def test_a_life_counts_what_adr_has_yet_to_do(network):
    short, full = row(packets(network, rounds=20)), row(packets(network, rounds=3000, until="first-death"))
    assert not full["first_death_projected"]
    assert 0.8 < short["first_death_days"] / full["first_death_days"] < 1.1
    assert 0.4 < short["first_death_shortest_days"] / full["first_death_days"] < 0.8


@pytest.mark.parametrize(
    "network",
    [
        star([500], failures=[LOST_GATEWAY], battery="10 J"),
        star([-5500], mac={"settled": False}, radio=AT_SF7, battery="10 J"),
    ],
)
def test_a_battery_that_ends_during_a_back_off_is_not_priced_at_the_end_of_that(network):
    short, full = row(packets(network, rounds=20)), row(packets(network, rounds=300, until="first-death"))
    assert not full["first_death_projected"]
    assert short["first_death_days"] == pytest.approx(full["first_death_days"], rel=0.03)


MESH = {
    "layout": {"kind": "random", "count": 12},
    "channel": {"kind": "disk", "range": "35 m"},
    "mote": {"kind": "nrf52840", "sleep": "0 W"},
    "battery": "0.03 J",
}


@pytest.mark.parametrize(
    ("network", "speed", "least"),
    [
        (star([100, 300], sinks=[["0 m", "0 m"]], battery="10 J"), 0.001, 0.5),
        (star([500, 2500, -4500], battery="50 J"), 1, 0.4),
        (MESH, 1, 0.3),
    ],
)
def test_the_shortest_life_of_moving_nodes_is_near_that_of_a_full_run(network, speed, least):
    network = network | {"mobility": {"kind": "waypoints", "speed": f"{speed} m/s"}}
    short, full = row(packets(network, rounds=20)), row(packets(network, rounds=900, until="first-death"))
    assert not full["first_death_projected"]
    assert least < short["first_death_shortest_days"] / full["first_death_days"] < 0.8


LEAVES = {"kind": "tracks", "nodes": ["a", "a"], "times": [700 * 3600, 701 * 3600]}


@pytest.mark.parametrize(
    "network",
    [
        star([500], battery="100 J", mobility=LEAVES | {"positions": [[500, 0], [-5000, 0]]}),
        star([500], {"bursts": {"good": "40 d", "bad": "40 d"}}, battery="100 J"),
    ],
)
def test_a_long_run_allows_for_what_is_slower_still(network):
    short = row(packets(network, rounds=520, seed=24))
    full = row(packets(network, rounds=1500, seed=24, until="first-death"))
    assert not full["first_death_projected"]
    assert short["first_death_shortest_days"] < full["first_death_days"]


def test_no_round_is_skipped_before_adr_has_seen_the_bursts():
    scenario = packets(star([500], {"bursts": {}}, battery="30 J"), rounds=3000, until="first-death")
    full = row(scenario)["first_death_days"]
    for seed in range(3):
        assert row(scenario, {"skip": "auto", "seed": seed})["first_death_days"] < 1.3 * full


def random_star(rng):
    """Nodes that live for some hundred uplinks, in which ADR may change their cost many times over."""
    distances = rng.sample([300, 800, 2500, -3500], rng.choice([1, 2]))
    outages = [LOST_GATEWAY, LOST_GATEWAY | {"round": rng.choice([1, 4, 60]), "rounds": rng.choice([3, 200])}]
    network = star(
        distances,
        rng.choice([{}, {}, {"bursts": {}}, {"bursts": {"good": "10 d", "bad": "4 d"}}]),
        {"settled": rng.random() < 0.7, "server": rng.choice(["chirpstack", "things-stack"])},
        radio=AT_SF7,
        battery=f"{rng.choice([10, 20])} J",
        failures=rng.sample(outages, rng.choice([0, 1, 1])),
    )
    top = {
        "seed": rng.randrange(1000),
        "rounds": rng.choice([2, 10, 40]),
        "skip": rng.choice(["none", "auto"]),
    }
    return packets(network, **top)


def random_scenario(rng):
    """A few nodes that live for some days, with a life demanded that they may or may not reach."""
    network = {
        "layout": {"kind": "grid", "count": 4, "area": ["60 m", "60 m"]},
        "sink": ["0 m", "0 m"],
        "channel": {"kind": "disk", "range": "45 m"},
        "radio": {"kind": "nrf52840", "send": "1 W"},
        "mote": {"kind": "nrf52840", "sleep": f"{rng.choice([0.1, 1, 3])} µW"},
        "battery": {"capacity": f"{rng.choice([0.1, 0.5, 1, 2])} J", "spread": rng.choice([0, 0.4])},
        "routing": rng.choice(["min-hop", "min-hop", "energy-aware", {"kind": "leach", "heads": 0.25}]),
    }
    if rng.random() < 0.4:
        network["harvest"] = {"kind": "solar", "peak": f"{rng.choice([3, 30, 100])} µW", "shade": 0.5}
    failures = [
        {"kind": "random", "chance": 0.002},
        {"kind": "random", "chance": 0.03, "rounds": rng.choice([1, 20])},
        {"kind": "scripted", "nodes": [rng.choice("1234")], "round": rng.choice([2, 50])},
        {"kind": "scripted", "nodes": [rng.choice("1234")], "round": rng.choice([1, 30]), "rounds": 60},
        {"kind": "scripted", "nodes": ["sink"], "round": rng.choice([1, 3]), "rounds": rng.choice([5, 30])},
    ]
    network["failures"] = rng.sample(failures, rng.choice([0, 0, 1]))
    top = {
        "seed": rng.randrange(1000),
        "rounds": rng.choice([1, 6, 14, 40]),
        "skip": rng.choice(["none", "auto"]),
    }
    return packets(network, **top)


def assert_no_met_is_contradicted(seeds, draw=random_scenario, longest=150):
    """Each demand is the largest that is called met. It gives how many reached beyond the short run."""
    beyond = 0
    for seed in seeds:
        scenario = draw(random.Random(seed))
        short = wm.run(scenario, {"sweep.demands.lifetime": "1 h"}).summary
        if not (rounds := min(math.floor(24 * short["first_death_days_at_worst"][0] - 1e-6), longest)) > 0:
            continue
        demands = {"first_death_days": rounds / 24}
        assert with_verdicts(short.drop(columns="verdict"), demands)["meets_demands"][0]
        settings = load(scenario, {"rounds": rounds, "skip": "none"})
        full = simulate(
            build_world(settings, read_inputs(settings), settings.seed), settings.strategies["sent"]
        )
        assert full.nodes["death_round"].isna().all(), seed
        if any("rounds" not in failure for failure in scenario["network"]["failures"]):
            assert (full.rounds["alive"] == len(full.nodes)).all(), seed
        if LOST_GATEWAY in scenario["network"]["failures"]:
            assert (full.nodes["only_sink"] != "sink 1").all(), seed
        beyond += rounds > scenario["rounds"]
    return beyond


def test_no_met_is_contradicted_by_the_run_played_out_in_full():
    assert assert_no_met_is_contradicted(range(12)) >= 6


def test_no_met_is_contradicted_under_adr_and_outages_of_gateways():
    assert assert_no_met_is_contradicted(range(20), random_star, 600) >= 8
