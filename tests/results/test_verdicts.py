import math

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.results.verdicts import median_at_most, ranked, with_verdicts


def verdict(demands, worlds=1, **row):
    return with_verdicts(pd.DataFrame([row]), demands, worlds).iloc[0]


@pytest.mark.parametrize(
    ("demand", "expected"), [(0.8, "met"), (0.82, "in doubt"), (0.88, "in doubt"), (0.91, "not met")]
)
def test_a_demand_inside_an_interval_is_in_doubt(demand, expected):
    row = verdict({"accuracy": demand}, accuracy=0.85, accuracy_low=0.8, accuracy_high=0.9)
    assert (row["verdict"], row["meets_demands"]) == (expected, expected == "met")


def test_a_few_days_prove_no_rate_of_false_alarms():
    # No alarm in w weeks has the chance exp(-rate * w), which is 2.5% at the rate ln(40) / w.
    quiet = {"false_alarms_per_week": 0.0, "watched_days": 14}
    row = verdict({"false_alarms_per_week": 1}, **quiet)
    assert (row["verdict"], row["false_alarms_per_week_at_worst"]) == (
        "in doubt",
        pytest.approx(math.log(40) / 2),
    )
    assert verdict({"false_alarms_per_week": 1}, worlds=2, **quiet)["verdict"] == "met"


def test_a_few_events_prove_no_share_and_no_delay():
    # All of n are caught with the chance share ** n.
    caught = {"event_recall": 1.0, "events": 5, "events_detected": 5, "detection_delay_s": 60}
    caught["detection_delay_p95_s"] = 60
    assert verdict({"event_recall": 0.9}, **caught)["event_recall_at_worst"] == pytest.approx(
        0.025 ** (1 / 5)
    )
    assert [verdict({"event_recall": 0.9}, n, **caught)["verdict"] for n in (7, 8)] == ["in doubt", "met"]
    assert [verdict({"detection_delay_s": 90}, n, **caught)["verdict"] for n in (1, 2)] == ["in doubt", "met"]


def test_a_median_is_bounded_by_an_order_statistic():
    # Of 9 coins, 8 or more are heads with the chance 10/512, which is under 2.5%, and 7 or more with 46/512.
    assert [median_at_most(range(n, 0, -1)) for n in (6, 8, 9, 100)] == [6, 8, 8, 61]
    assert all(math.isnan(median_at_most(range(n))) for n in (0, 5))


def test_a_delay_is_judged_by_the_spread_of_the_delays():
    scenario = {
        "seed": 4,
        "duration": "60 d",
        "period": "5 d",
        "data": {"kind": "wildfire", "fires_per_year": 50, "interval": "10 min", "test_rows": 50},
        "network": {"layout": {"kind": "grid", "count": 4, "area": ["300 m", "300 m"]}},
        "alarms": {},
        "strategies": {"r": {"kind": "rule", "when": "temperature > 50"}},
        "sweep": {"replications": 1, "demands": {"detection_delay": "5 min"}},
    }
    for result in (wm.run(scenario), wm.sweep(scenario, jobs=1)):
        row, delays = result.summary.iloc[0], sorted(result.events["arrived_s"] - result.events["start_s"])
        assert (len(delays), row["verdict"]) == (9, "in doubt")
        assert row["detection_delay_s"] < 300 < row["detection_delay_s_at_worst"] == delays[7]


def test_a_few_test_rows_prove_no_accuracy_and_no_recall_however_often_they_are_asked(tmp_path):
    rows = "".join(f"{x},{'hot' if x > 50 else 'cold'}\n" for x in (1, 2, 3, 98, 99))
    for name, copies in (("train", 20), ("test", 4)):
        (tmp_path / f"{name}.csv").write_text("heat,state\n" + rows * copies)
    files = {"path": str(tmp_path / "train.csv"), "test": str(tmp_path / "test.csv")}
    scenario = {
        "rounds": 3,
        "data": {"kind": "file", "label": "state", "positive": "hot", **files},
        "network": {"layout": {"kind": "grid", "count": 2}},
        "strategies": {"r": {"kind": "rule", "when": "heat > 50"}},
        "sweep": {"replications": 2, "demands": {"accuracy": 0.9, "recall": 0.9}},
    }
    for result in (wm.run(scenario), wm.sweep(scenario, jobs=1)):
        row = result.summary.iloc[0]
        assert row[["accuracy", "recall", "verdict"]].tolist() == [1, 1, "in doubt"]
        # All of n are right with the chance share ** n.
        assert row["accuracy_at_worst"] == pytest.approx(0.025 ** (1 / 20))
        assert row["recall_at_worst"] == pytest.approx(0.025 ** (1 / 8))


def test_scores_of_skipped_rounds_unmeasured_figures_and_ageless_cells_are_never_met():
    assert verdict({"accuracy": 0.5}, accuracy=0.9, scores_projected=True)["verdict"] == "in doubt"
    assert verdict({"accuracy": 0.5}, accuracy=np.nan)["verdict"] == "not met"
    assert verdict({"first_death_days": 9000}, first_death_days=1e6)["verdict"] == "in doubt"


def test_the_cheapest_that_is_met_comes_first_and_silence_last():
    table = pd.DataFrame(
        [("silent", 0, 0.0, 0.1), ("noisy", 9, 0.6, 0.2), ("dear", 9, 0.9, 3.0), ("cheap", 9, 0.8, 2.0)],
        columns=["strategy", "events_detected", "accuracy", "energy_j"],
    )
    assert list(ranked(table, {"accuracy": 0.7})["strategy"]) == ["cheap", "dear", "noisy", "silent"]


GATEWAYS = {
    "duration": "1 d",
    "period": "6 h",
    "network": {
        "layout": {"kind": "grid", "count": 9, "area": ["90 m", "90 m"]},
        "channel": {"kind": "disk", "range": "45 m"},
        "radio": "nrf52840",
        "mac": {"kind": "lpl", "interval": "500 ms"},
        "mote": "nrf52840",
        "battery": {"cell": "li-fes2-aa", "count": 2},
    },
    "strategies": {"beat": {"kind": "packets", "size": "8 B"}},
    "sweep": {
        "replications": 1,
        "vary": {"network.sinks": [[["0 m", "0 m"]], [["0 m", "0 m"], ["90 m", "90 m"]]]},
        "demands": {"lifetime": "5 years"},
    },
}


def test_without_prices_fewer_gateways_win_a_tie():
    result = wm.sweep(GATEWAYS, jobs=1)
    one, two = result.points["energy_j"]
    assert 0.99 * one < two < one
    assert list(result.summary["sink_count"]) == [1]
    assert "cost" not in result.summary


def test_with_prices_the_least_money_wins():
    changes = {
        "prices": {"node": 30, "gateway": 400, "cell": 4},
        "sweep.vary": {"network.battery.count": [3, 2, 1]},
    }
    result = wm.sweep(GATEWAYS, changes, jobs=1)
    assert list(result.points["cost"]) == [9 * (30 + 4 * cells) + 400 for cells in (3, 2, 1)]
    # One cell holds 16,740 J. At worst four fifths of that feed 111 µW, for 1,400 days.
    assert list(result.points["verdict"]) == ["met", "met", "in doubt"]
    assert (
        "(count 2)" in result.finding.split("at a cost of 742. The cheaper “beat” (count 1) is in doubt")[0]
    )
    assert list(wm.run(GATEWAYS, changes).summary["cost"]) == [742]


@pytest.mark.parametrize("mote", ["cc2652", "none"])
def test_a_life_that_rests_on_a_bare_chips_sleep_is_in_doubt(mote):
    network = {"layout": {"kind": "grid", "count": 4}, "radio": "cc2652", "mote": mote, "battery": "cr2032"}
    scenario = {"rounds": 4, "network": network, "strategies": {"sent": "packets"}}
    scenario["sweep"] = {"replications": 2, "demands": {"lifetime": "5 years"}}
    # Four fifths of 2,430 J feed a board of 48 µW, or 63 µW if none is named, and a leak of 1.5 µW.
    at_most = 0.8 * 2430 / ((48e-6 if mote != "none" else 63e-6) + 1.5e-6) / 86400
    for result in (wm.run(scenario), wm.sweep(scenario, jobs=1)):
        assert list(result.summary["verdict"]) == ["in doubt"]
        assert 0.9 * at_most < result.summary["first_death_days_at_worst"][0] < at_most
        assert "none meets the demands for certain" in result.finding


def test_false_alarms_are_judged_on_a_run_that_skips_nothing():
    scenario = {
        "seed": 2,
        "timing": "continuous",
        "duration": "30 d",
        "period": "6 h",
        "skip": "auto",
        "data": {"kind": "wildfire", "fires_per_year": 10, "interval": "10 min", "test_rows": 10},
        "network": {"layout": {"kind": "grid", "count": 2, "area": ["300 m", "300 m"]}},
        "alarms": {},
        "strategies": {"means": {"kind": "averages", "history": "stream"}},
        "sweep": {"replications": 1, "demands": {"false_alarms_per_week": 0.1}},
    }
    swept, full = wm.sweep(scenario, jobs=1), wm.run(scenario, {"skip": "none"})
    assert swept.points["false_alarms"][0] == full.summary["false_alarms"][0]
    assert swept.points["energy_j"][0] == full.summary["energy_j"][0]
    assert not swept.points["meets_demands"][0]


def test_the_finding_names_the_cheapest_that_is_accurate_enough_with_its_processor():
    scenario = {
        "rounds": 1,
        "data": {"kind": "fire", "readings_per_round": 40, "test_rows": 200},
        "network": {"layout": {"kind": "grid", "count": 4}},
        "strategies": {"merged": "merge", "raw": "readings"},
        "sweep": {"replications": 1, "demands": {"accuracy": 0.6}},
    }
    assert "is “merged”" in (bare := wm.sweep(scenario, jobs=1).finding)
    assert "(radio only). “raw” meets them too, on " in bare
    assert "is “raw”" in wm.sweep(scenario, {"network.mote": "telosb"}, jobs=1).finding
    assert "none meets the demands:" in wm.run(scenario, {"sweep.demands.accuracy": 1}).finding
