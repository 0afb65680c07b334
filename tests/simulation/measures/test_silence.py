"""Logs with gaps and ends, and networks that are down."""

import numpy as np
import pandas as pd
import pytest

import wsnmerge
from tests.simulation.worlds import Census, Counting, line, run
from wsnmerge.results.overview import overview

DAY = 86400.0
MERGE = {"merge": "merge"}


@pytest.fixture
def replay(tmp_path):
    """Runs a log of three nodes, whose class is plain from its one attribute, in the given hours."""

    def replayed(hours, rounds, strategies=MERGE, minutes=range(0, 60, 5), label="state", **network):
        rows = [
            (pd.Timestamp("2024-03-14") + pd.Timedelta(hours=hour, minutes=minute), node, *reading)
            for hour in hours
            for minute in minutes
            for node in "123"
            for reading in [(30 + minute / 60, "hot") if minute % 10 else (10 + minute / 60, "cold")]
        ]
        pd.DataFrame(rows, columns=["time", "node", "heat", "state"]).to_csv(
            tmp_path / "log.csv", index=False
        )
        data = {"kind": "file", "path": str(tmp_path / "log.csv"), "node": "node", "label": label}
        network = line(**{"radio": "cc2420", "mote": "telosb", **network})
        return wsnmerge.run(
            {"rounds": rounds, "period": "1 h", "data": data, "network": network, "strategies": strategies}
        )

    return replayed


def said(result):
    return " ".join(result.notes)


def test_a_gap_in_the_log_costs_no_accuracy_and_buys_no_life(replay):
    kinds = ("merge", "readings", "averages", "sample", "fedavg", "local")
    strategies = {kind: kind for kind in kinds} | {"quiet": {"kind": "merge", "min_change": 0.01}}
    whole, broken = replay(range(5), 4, strategies), replay([0, 1, 6, 7, 8], 8, strategies)
    assert broken.summary["accuracy"].tolist() == [1] * len(strategies)
    lives = [result.summary["first_death_days"].tolist()[: len(kinds)] for result in (whole, broken)]
    assert lives[1] == pytest.approx(lives[0], rel=1e-3)
    assert broken.summary["ceiling_days"].tolist() == pytest.approx(whole.summary["ceiling_days"].tolist())
    assert "In 4 of 8 rounds the live nodes had no readings" in said(broken)
    assert "Gaps in the log cover 4 of 8 rounds" in said(broken)
    assert "of 4 rounds" not in said(whole)


def test_rounds_after_the_end_of_the_log_are_not_scored_and_buy_no_life(replay):
    short, long = replay(range(4), 3), replay(range(4), 10)
    assert long.tables["rounds"]["accuracy"].notna().tolist() == [True] * 3 + [False] * 7
    assert long.summary["accuracy"][0] == 1
    assert long.summary["first_death_days"][0] == pytest.approx(short.summary["first_death_days"][0])
    assert "7 of 10 rounds come before the first label or after the last reading" in said(long)


def test_a_generator_with_late_labels_is_not_called_a_log():
    data = {"kind": "wildfire", "interval": "20 min", "labels": {"delay": "2 h"}, "test_rows": 10}
    network = {"layout": {"kind": "grid", "count": 2}}
    notes = said(
        wsnmerge.run({"rounds": 4, "data": data, "network": network, "strategies": {"it": "averages"}})
    )
    assert "2 of 4 rounds come before the first label" in notes
    assert "log" not in notes


def test_a_battery_that_outlasts_the_log_has_its_life_projected(replay):
    short, long = (replay(range(4), rounds, battery="1 J").summary.iloc[0] for rounds in (3, 20))
    assert long["first_death_round"] > 3
    assert long["first_death_projected"]
    assert long["first_death_days"] == pytest.approx(short["first_death_days"])


def test_rounds_before_the_first_label_is_known_are_not_scored(replay):
    result = replay(range(8), 4, label={"column": "state", "ahead": "2 h"})
    np.testing.assert_array_equal(result.tables["rounds"]["accuracy"], [np.nan, np.nan, 1, 1])


def test_rounds_that_are_shorter_than_the_interval_of_the_readings_count_in_the_life(replay):
    result = replay(range(0, 15, 3), 12, minutes=[0], mote={"kind": "telosb", "sense": "1 J"})
    sleep, sense = 21e-6, 1 / (3 * 3600)
    assert result.summary["ceiling_days"][0] == pytest.approx(
        result.tables["nodes"]["battery_j"][0] / (sleep + sense) / DAY
    )
    assert "Gaps" not in said(result)


def test_dying_in_a_gap_does_not_keep_the_model(replay):
    failures = [{"kind": "region", "centre": ["0 m", "0 m"], "radius": "1 km", "round": 4}]
    result = replay([0, 1, 6, 7, 8], 8, failures=failures)
    assert result.tables["rounds"]["accuracy"].tolist() == [1] * 3 + [0] * 5


def test_a_round_that_sense_every_skips_keeps_the_model(replay):
    result = replay(range(5), 4, {"sparse": {"kind": "readings", "sense_every": 24}})
    assert result.tables["rounds"]["accuracy"].tolist() == [0.5] * 4


def test_a_dead_network_does_not_pass_for_a_working_one():
    result = wsnmerge.run(
        {
            "rounds": 6,
            "data": {"kind": "fire", "positive": "fire"},
            "network": {
                "layout": {"kind": "grid", "count": 9},
                "failures": [{"kind": "region", "centre": ["50 m", "50 m"], "radius": "1 km", "round": 2}],
            },
            "strategies": {"merged": {"kind": "merge", "history": "stream"}},
        }
    )
    assert overview(result.tables, result.facts)["Live nodes at the end"][0] == "0 of 9"
    assert "all of them in 5 of 6 rounds" in said(result)
    assert "readings that nobody took" in said(result)


def test_the_ceiling_counts_idle_listening():
    radio = {"kind": "cc2420", "listen": "50 mW", "sleep": "0 W"}
    network = line(radio=radio, mac={"kind": "csma", "idle_listening": 0.02}, battery="864 J")
    assert run(Census(), **network).summary["ceiling_days"] == pytest.approx(10)  # 1 mW is 86.4 J a day.


def test_the_projection_pays_for_the_first_tree_once():
    network = line(radio="cc2420", mac="tdma", battery="1 J")
    record = run(Census(), 2, feed=Counting(1), **network)
    one = run(Census(), 1, feed=Counting(1), **network)
    second_round = record.nodes["energy_j"] - one.nodes["energy_j"]
    assert (one.nodes["energy_j"] > 1.01 * second_round).all()
    rounds_left = (one.nodes["remaining_j"] / second_round).min()
    assert one.summary["first_death_days"] == pytest.approx((1 + rounds_left) * 60 / DAY)
