import math

import pytest

from tests.simulation.worlds import Census, Counting, both_ways, events, line, linked, perfect, run

DAY = 86400.0


def test_a_node_combines_its_own_first_and_then_its_children_as_they_arrive():
    census = Census()
    run(census, **linked(both_ways(("a", "sink"), ("b", "a"), ("c", "b"), ("d", "a"))))
    assert [node for node, _ in census.at_sink[0]] == [1, 4, 2, 3]


@pytest.mark.parametrize(("collectors", "hops"), [("all", 4), ("none", 10), (["2"], 6), (0, 10), (1, 4)])
def test_nodes_that_are_no_collectors_relay(collectors, hops):
    trace, census = [], Census()
    run(census, trace=trace, **line(4, collectors=collectors))
    assert census.counted() == [[1, 2, 3, 4]]
    assert len(events(trace, "send")) == hops


def test_the_mote_prices_sleep_readings_and_operations():
    mote = {"kind": "telosb", "sleep": "10 µW", "sense": "1 mJ", "active": "4 mW", "clock": "2 MHz"}
    record = run(Census(operations=50_000, memory=20_000), 2, feed=Counting(7), **line(1, mote=mote))
    assert record.nodes.loc[0, ["sleep_j", "sense_j", "compute_j"]].tolist() == pytest.approx(
        [1.2e-3, 14e-3, 4e-3]
    )
    assert (record.summary["peak_memory_bytes"], record.summary["ram_bytes"]) == (20_000, 10_240)
    assert "more memory" in record.notes[0]


def test_without_a_mote_only_the_radio_costs_energy():
    summary = run(Census(operations=1e6), feed=Counting(7), **line()).summary
    assert summary["energy_j"] == summary["radio_energy_j"]
    assert math.isnan(summary["ceiling_days"])


@pytest.mark.parametrize(("each_round", "taken"), [(1, [0, 10, 20]), (3, list(range(0, 75, 10)))])
def test_sense_every_keeps_its_phase_across_rounds(each_round, taken):
    census = Census(sense_every=10)
    record = run(census, 25, feed=Counting(each_round), **line(1, mote={"kind": "telosb", "sense": "1 J"}))
    assert [value for rows in census.taken for value in rows.x[:, 0]] == taken
    assert record.nodes["sense_j"][0] == len(taken)


def test_a_strategy_that_never_sends_never_listens():
    summary = run(Census(sends=False), **line(mac={"kind": "csma", "idle_listening": 0.5})).summary
    assert summary["energy_j"] == summary["bytes_sent"] == 0
    assert math.isnan(summary["delivery_ratio"])


@pytest.mark.parametrize(
    ("until", "rounds"), [("first-death", 2), ("half-dead", 4), ("last-death", 8), (None, 10)]
)
def test_until_stops_at_its_death(until, rounds):
    battery = {"nodes": {"1": "1.5 J", "2": "3.5 J", "3": "5.5 J", "4": "7.5 J"}}
    network = line(4, battery=battery, mote={"kind": "telosb", "sleep": "1 W"})
    record = run(Census(sends=False), 10, 1.0, until, **network)
    assert record.summary["rounds_run"] == len(record.rounds) == rounds
    assert record.summary["last_death_round"] == (8 if rounds >= 8 else None)


def test_dying_early_does_not_pay():
    network = line(1, battery="2.5 J", mote={"kind": "telosb", "sleep": "1 W", "sense": "0 J"})
    record = run(Census(predictor=perfect), 10, 1.0, "first-death", feed=Counting(1), **network)
    assert record.rounds["accuracy"].tolist() == [1, 1, 1]
    assert [record.summary[score] for score in ("accuracy", "recall", "average_precision")] == pytest.approx(
        [0.3] * 3
    )
    assert "count the rest as wrong" in record.notes[0]


@pytest.mark.parametrize("mac", ["ideal", "tdma"])
def test_the_projected_first_death_is_the_one_that_a_longer_run_meets(mac):
    network = line(radio="cc2420", mac=mac, mote="telosb", battery="1 J")
    short, long = (
        run(Census(500, combines=False), rounds, until="first-death", feed=Counting(1), **network).summary
        for rounds in (1, 1000)
    )
    assert (short["first_death_projected"], long["first_death_projected"]) == (True, False)
    assert short["first_death_days"] == pytest.approx(long["first_death_days"], abs=60 / DAY)
    assert short["ceiling_days"] == pytest.approx(1 / (21e-6 + 0.66e-3 / 60) / DAY)


def test_false_alarms_are_scaled_to_a_day_of_readings():
    census = Census(predictor=lambda x: perfect(x * 0 + 1))
    summary = run(census, 2, DAY / 24, feed=Counting(10), **line()).summary
    assert summary["false_alarms_per_node_day"] == pytest.approx(240 * 3 / 4)
    assert (summary["split"], summary["commonest_class_rate"]) == ("by hand", 0.75)
