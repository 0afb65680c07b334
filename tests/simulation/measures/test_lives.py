import math

import pytest

import wsnmerge as wm
from tests.simulation.worlds import Census, line, run

DAY, YEAR = 86_400, 31_557_600


def test_each_node_has_its_life_and_the_first_is_named():
    mote = {"kind": "telosb", "sleep": "1 mW"}
    battery = {"capacity": "100 J", "nodes": {"2": "9 J"}}
    failures = {"kind": "scripted", "nodes": [3], "round": 2}
    record = run(Census(sends=False), 5, 3600, **line(mote=mote, battery=battery, failures=failures))
    assert record.nodes["life_days"].tolist() == pytest.approx([1e5 / DAY, 9e3 / DAY, 1 / 24])
    assert (record.summary["first_to_die"], record.summary["first_to_die_of"]) == ("3", "crash")
    record = run(Census(sends=False), 5, 3600, **line(mote=mote, battery=battery))
    assert (record.summary["first_to_die"], record.summary["first_to_die_of"]) == ("2", "sleep")


@pytest.mark.parametrize("timing", ["rounds", "continuous"])
def test_self_discharge_is_a_share_of_the_full_capacity(timing):
    battery = {"capacity": "100 J", "self_discharge": 0.5, "derating": 0.2}
    record = run(Census(sends=False), 3, YEAR, timing=timing, **line(1, battery=battery))
    assert record.rounds["remaining_j"].tolist() == pytest.approx([30, 0, 0])
    assert record.summary["first_death_days"] == record.summary["ceiling_days"] == pytest.approx(1.6 * 365.25)
    assert record.nodes["self_discharge_j"][0] == record.nodes["energy_j"][0] == pytest.approx(80)


@pytest.mark.parametrize(("written", "unlucky_sleep"), [({}, 63e-6), ({"sleep": "3.2 µW"}, 3.2e-6)])
def test_the_range_of_life_by_hand(written, unlucky_sleep):
    mote = {"kind": "stm32wl"} | written
    summary = run(Census(sends=False), **line(1, mote=mote, battery={"cell": "li-socl2-aa"})).summary
    joules = 2.6 * 3600 * 3.6
    leak = 0.01 * joules / YEAR
    assert summary["first_death_shortest_days"] == pytest.approx(
        0.8 * joules / (unlucky_sleep + 2 * leak) / DAY
    )
    assert summary["first_death_longest_days"] == pytest.approx(
        1.1 * joules / (3.2e-6 + leak / 2) / DAY, rel=0.002
    )


def test_charging_loses_its_share_and_dark_hours_are_counted():
    cell = {"kind": "custom", "capacity": "9 J", "voltage": "3 V", "charging_efficiency": 0.5}
    network = line(1, mote={"kind": "telosb", "sleep": "1 mW"}, harvest={"kind": "solar", "peak": "1 mW"})
    big = run(Census(sends=False), 24, 3600, **network, battery={"cell": cell | {"capacity": "200 J"}})
    assert big.nodes["harvested_j"][0] == pytest.approx(0.5 * 1e-3 * DAY / math.pi)
    assert big.summary["lowest_charge"] == pytest.approx(1 - 1e-3 * DAY * (1 - 0.5 / math.pi) / 200)
    small = run(Census(sends=False), 6, 3600, **network, battery={"cell": cell})
    assert (small.summary["days_without_power"], small.summary["lowest_charge"]) == pytest.approx(
        (3.5 / 24, 0)
    )


def test_a_short_run_in_summer_foresees_the_winter_and_the_panel_that_would_do():
    pytest.importorskip("pvlib")

    def summary(panel, **top):
        sky = {"kind": "weather", "panel": f"{panel} W", "latitude": 55, "cloudiness": 0.4, "start": "07-01"}
        network = line(1, mote={"kind": "cc2652", "sleep": "1 mW"}, battery="500 J", harvest=sky)
        return wm.run({"network": network, "strategies": {"it": "packets"}, **top}).summary.iloc[0]

    years = {"duration": "1 year", "skip": "auto", "until": "first-death"}
    short, long = summary(0.02), summary(0.02, **years)
    assert short["first_death_days"] == pytest.approx(long["first_death_days"], rel=0.001)
    assert 120 < long["first_death_days"] < 180
    assert summary(1.01 * short["smallest_panel_w"], **years)["days_without_power"] == 0
    assert summary(0.97 * short["smallest_panel_w"], **years)["days_without_power"] > 0


def test_a_node_without_a_route_meets_no_lifetime():
    layout = {"kind": "points", "names": list("abc"), "positions": [[40, 0], [80, 0], [900, 0]]}
    network = line(layout=layout, radio="nrf52840", mote="nrf52840", battery="li-fes2-aa")
    scenario = {"rounds": 3, "network": network, "strategies": {"it": "packets"}}
    scenario["sweep"] = {"demands": {"lifetime": "1 year"}}
    result = wm.run(scenario)
    row = result.summary.loc[0, ["verdict", "first_death_days", "first_to_die", "first_to_die_of"]]
    assert row.tolist() == ["not met", 0, "c", "no route"]
    assert "a node that never has a route" in result.finding

    def verdict(arrives):
        track = {"nodes": ["c", "c"], "times": [0, arrives], "positions": [[900, 0], [0, 40]]}
        return wm.run(scenario, {"network.mobility": {"kind": "tracks", **track}}).summary["verdict"][0]

    assert [verdict(3600), verdict(DAY)] == ["met", "in doubt"]


@pytest.mark.parametrize(("count", "is_cut_off"), [(2, False), (3, True)])
def test_under_leach_a_node_two_hops_out_may_yet_find_a_head(count, is_cut_off):
    """With this seed, the first node is no head in the first three rounds."""
    network = line(count, routing="leach", radio="nrf52840", mote="nrf52840", battery="2 J")
    result = wm.run({"seed": 2, "rounds": 3, "network": network, "strategies": {"it": "packets"}})
    row = result.summary.iloc[0]
    assert row["delivery_ratio"] == pytest.approx(1 / count)
    assert (row["first_death_days"] == 0, row["first_to_die_of"] == "no route") == (is_cut_off, is_cut_off)
