import math

import numpy as np
import pytest

from tests.simulation.worlds import Census, events, line, run
from wsnmerge.errors import InputError
from wsnmerge.network import NetworkSettings

HOUR = 3600.0
SLEEPER = {"kind": "telosb", "sleep": "1 mW"}


def test_batteries_in_charge_and_by_node():
    battery = {"capacity": "2 mAh", "voltage": "1.5 V", "nodes": {"2": "5 J", "3": "1 Ah at 2 V"}}
    assert run(Census(), **line(battery=battery)).nodes["battery_j"].tolist() == pytest.approx(
        [10.8, 5, 7200]
    )


@pytest.mark.parametrize(
    ("battery", "joules"),
    [
        ("li-socl2-aa", 2.6 * 3600 * 3.6),
        ({"cell": "alkaline-aa", "count": 2, "derating": 0.25}, 0.75 * 2.2 * 3600 * 3),
        ({"cell": "supercapacitor-10f"}, 10 * (2.7**2 - 1.8**2) / 2),
        ({"cell": {"kind": "custom", "capacity": "1 Ah", "voltage": "2 V"}}, 7200),
        ({"cell": "li-ion-18650", "nodes": {"1": "1 Ah"}}, 3600 * 3.6),
        ({"capacity": "5 J", "count": 3}, 15),
    ],
)
def test_cells_by_name(battery, joules):
    settings = NetworkSettings.model_validate(line(1, battery=battery))
    assert settings.battery.capacities(settings.place(1), 1) == pytest.approx([joules])
    assert NetworkSettings.model_validate(settings.dump()) == settings


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (
            {"battery": {"cell": "cr2032"}, "radio": "sx1262"},
            "needs 99 mA.*at most 15 mA.*`battery.count` of 7",
        ),
        ({"battery": {"cell": "li-socl2-aa"}, "harvest": "solar"}, "primary.*lifepo4-26650"),
        ({"battery": {"cell": "cr2032", "capacity": "1 J"}}, "its own capacity"),
        ({"battery": {"capacity": "none"}}, "Write a `capacity`"),
    ],
)
def test_a_cell_that_cannot_do_its_job_is_refused(network, words):
    with pytest.raises(ValueError, match=words):
        NetworkSettings.model_validate(network)


@pytest.mark.parametrize("remedy", [{"count": 7}, {"buffered": True}, {"cell": "li-socl2-aa"}])
def test_the_remedies_for_a_weak_cell_work(remedy):
    assert (
        run(Census(), **line(radio="sx1262", battery={"cell": "cr2032"} | remedy)).summary["delivery_ratio"]
        == 1
    )


def test_a_spread_of_batteries_is_uniform():
    joules = run(Census(), **line(500, battery={"capacity": "100 J", "spread": 0.2})).nodes["battery_j"]
    assert joules.quantile([0, 0.25, 1]).tolist() == pytest.approx([80, 90, 120], abs=2)


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma"])
def test_a_tiny_battery_ends_the_node_and_not_the_run(mac):
    record = run(Census(), rounds=3, **line(battery="1e-15 J", mac=mac, mote="telosb"))
    assert record.rounds["alive"].tolist() == [0, 0, 0]
    assert record.nodes["energy_j"].tolist() == pytest.approx([1e-15] * 3, rel=1e-12, abs=0)


def test_a_huge_battery_still_shows_what_was_spent():
    huge, usual = (run(Census(), 2, **line(battery=battery, mote="telosb")) for battery in ("1e18 J", "1 J"))
    assert huge.summary["energy_j"] == usual.summary["energy_j"] > 0
    assert huge.summary["first_death_round"] is None


def test_sleep_is_metered_from_the_first_instant_to_the_last():
    summary = run(Census(sends=False), 5, HOUR, **line(mote=SLEEPER, battery="9 J")).summary
    assert (summary["first_death_round"], summary["first_death_projected"]) == (3, False)
    assert summary["first_death_days"] == pytest.approx(9000 / 86400)


def test_microseconds_survive_a_run_of_centuries():
    def radio_joules(period):
        return run(Census(), 20, period, **line(mac="csma")).summary["radio_energy_j"]

    assert radio_joules(1e9) == radio_joules(60.0)


def test_the_sun_gives_the_area_under_half_a_sine_wave():
    solar = {"kind": "solar", "peak": "0.5 mW"}
    record = run(Census(sends=False), 24, HOUR, **line(1, mote=SLEEPER, battery="100 J", harvest=solar))
    assert record.nodes["harvested_j"][0] == pytest.approx(0.5e-3 * 12 * HOUR * 2 / math.pi)
    assert record.rounds["remaining_j"][5] == pytest.approx(100 - 6 * 3.6)
    # At the second dawn 5.75 J are left, and 3.6 t - 6.875 (1 - cos(π t / 12)) takes those in 1.81 hours.
    assert record.summary["ceiling_days"] == pytest.approx(31.81 / 24, rel=1e-3)


def test_shade_takes_a_uniform_share_of_the_light():
    solar = {"kind": "solar", "peak": "0.5 mW", "shade": 0.8}
    record = run(Census(sends=False), 1, 24 * HOUR, **line(400, mote=SLEEPER, harvest=solar))
    shares = record.nodes["harvested_j"] / (0.5e-3 * 12 * HOUR * 2 / math.pi)
    assert shares.quantile([0, 0.5, 1]).tolist() == pytest.approx([0.2, 0.6, 1], abs=0.05)


def test_an_empty_node_starts_again_in_the_sun_and_its_battery_does_not_overflow():
    solar = {"kind": "solar", "peak": "1 W"}
    record = run(Census(sends=False), 24, HOUR, **line(1, mote=SLEEPER, battery="9 J", harvest=solar))
    assert record.rounds["alive"].tolist() == [1] * 2 + [0] * 5 + [1] * 13 + [0] * 4
    assert record.rounds["remaining_j"].max() == pytest.approx(9)
    assert record.summary["first_death_round"] == 3


def test_scripted_and_regional_crashes_and_their_recoveries():
    failures = [
        {"kind": "scripted", "nodes": [3], "round": 2, "rounds": 1},
        {"kind": "region", "centre": ["100 m", "0 m"], "radius": "25 m", "round": 4},
    ]
    census = Census()
    record = run(census, rounds=5, **line(failures=failures))
    assert census.counted() == [[1, 2, 3], [1, 2], [1, 2, 3], [1], [1]]
    assert record.summary["first_death_round"] is None
    assert record.summary["delivery_ratio"] == 1


def test_random_crashes_have_their_chance_and_are_the_same_for_every_strategy():
    def crashes(strategy):
        trace, failures = [], {"kind": "random", "chance": 0.1, "rounds": 1}
        alive = run(strategy, 60, trace=trace, **line(30, failures=failures)).rounds["alive"]
        assert np.mean(alive) == pytest.approx(27, abs=0.6)
        return events(trace, "crash")

    assert crashes(Census()) == crashes(Census(500, combines=False))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("failures", {"kind": "scripted", "nodes": ["x"], "round": 9}),
        ("battery", {"nodes": {"x": "1 J"}}),
        ("collectors", ["x"]),
    ],
)
def test_an_unknown_node_is_refused(key, value):
    with pytest.raises(InputError, match="no node 'x'") as error:
        run(Census(), **line(**{key: value}))
    assert error.value.key.startswith(f"network.{key}")
