import re

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.studies.findings import trade_off


def table(*rows, **columns):
    usual = {
        "split": "time",
        "half_dead_round": np.nan,
        "commonest_class_rate": 0.5,
        "first_death_days": 9.0,
        "first_death_projected": True,
    }
    return pd.DataFrame(rows, columns=["strategy", "accuracy", "energy_j"]).assign(**usual | columns)


def test_the_cheapest_that_comes_close_is_named():
    rows = table(("raw", 0.9, 3.0), ("relay", 0.895, 1.0), ("merged", 0.89, 0.1), ("local", 0.6, 0.0))
    assert trade_off(rows) == (
        "“raw” scores highest, with 90.0% accuracy (split: time) on 3 J; "
        "“merged” reaches 89.0% on 1/30 of that energy."
    )


def test_a_loss_on_both_counts_is_said_plainly():
    assert trade_off(table(("merged", 0.7, 0.004), ("averages", 0.8, 0.001))) == (
        "“averages” scores highest and spends least, with 80.0% accuracy (split: time) on 1 mJ; "
        "“merged” reaches 70.0% on 4 times that energy."
    )


def test_nothing_wins_below_the_commonest_class():
    assert trade_off(table(("a", 0.4, 1.0), ("b", 0.5, 2.0))).startswith("No strategy beats the 50.0%")


def test_events_are_judged_by_average_precision():
    finding = trade_off(table(("silent", 0.992, 1.0), ("alert", 0.99, 2.0), average_precision=[0.01, 0.8]))
    assert finding.startswith("“alert” scores highest, with 80.0% average precision")


def test_a_gap_within_its_interval_is_said_to_be():
    assert "not significantly less" in trade_off(
        table(("a", 0.9, 2.0), ("b", 0.89, 1.0)), (), lambda *_: True
    )


def test_without_models_deaths_decide():
    rows = table(("a", np.nan, 5.0), ("b", np.nan, 5.0), first_death_days=[1, 8], first_death_projected=False)
    assert trade_off(rows) == "Under “b” the first node dies after 8 days, and under “a” after 1 day."


def test_where_networks_die_their_lives_are_compared():
    deaths = {"first_death_days": [2, 3], "first_death_projected": False, "half_dead_round": 80}
    assert trade_off(table(("a", 0.3, 5.0), ("b", 0.4, 5.0), **deaths)) == (
        "Under “b” the first node dies after 3 days, and under “a” after 2 days; "
        "accuracy over all rounds, dead or alive, is 40.0% and 30.0% (split: time)."
    )


def alarms(detected, false_alarms):
    rows = table(("fixed", 0.9, 1.0), ("merged", 0.99, 2.0), events=10, events_detected=detected)
    more = {
        "detection": ["rule", "node"],
        "detection_delay_s": [300, 60],
        "false_alarms_per_week": false_alarms,
    }
    return rows.assign(event_recall=rows["events_detected"] / 10, **more)


def test_a_fixed_rule_that_wins_is_said_to():
    assert trade_off(alarms([9, 9], [0, 3])) == (
        "The fixed rule “fixed” wins on events caught and false alarms: 9 of 10, a median of 5 min late, "
        "with no false alarms, on 1 J; “merged” catches 9 of 10, a median of 60 s late, with 3 false alarms "
        "a week, on 2 times that energy."
    )
    assert "“fixed” catches the most events" in trade_off(alarms([9, 8], [50, 3]))
    assert "; the fixed rule “fixed” catches 4 of 10" in trade_off(alarms([4, 8], [0, 3]))


LIARS = {
    "rounds": 1,
    "data": {"kind": "fire", "readings_per_round": 20, "faults": [{"kind": "liar", "share": 0.2}]},
    "network": {"layout": {"kind": "grid", "count": 4}},
    "strategies": {"averages": "averages", "packed": "packed"},
    "sweep": {"replications": 1, "vary": {"data.faults.0.share": [0, 0.5]}},
}


def test_rivals_meet_the_same_faults_and_the_worst_come_first():
    result = wm.sweep(LIARS, jobs=1)
    worst, mildest = result.finding.split("With the mildest")
    assert re.findall(r"share ([\d.]+)", worst) == ["0.5", "0.5"]
    assert re.findall(r"share ([\d.]+)", mildest) == ["0", "0"]
    assert result.summary["data.faults.0.share"].tolist() == [0.5, 0.5]
    assert result.points.groupby("data.faults.0.share")["pareto"].any().all()


@pytest.mark.parametrize(("demand", "words"), [(0.7, "none meets"), (0.1, "the cheapest setting")])
def test_a_setting_meets_the_demands_only_under_all_the_faults_tried(demand, words):
    result = wm.sweep(LIARS, {"sweep.demands.accuracy": demand}, jobs=1)
    assert result.points["meets_demands"][result.points["data.faults.0.share"] == 0].any()
    assert words in result.finding
    assert "(share 0)" not in result.finding


def test_without_models_the_cheapest_does_not_hide_its_losses():
    rows = table(("lossy", np.nan, 1.0), ("sure", np.nan, 2.0), delivery_ratio=[0.5, 1.0])
    assert trade_off(rows).startswith("“lossy” spends 1 J to deliver 50.0%, and “sure”")


# One node, 10 m from the sink, under a panel or none.
OUTDOORS = {
    "rounds": 1,
    "network": {
        "layout": {"kind": "points", "names": ["n"], "positions": [[10, 0]]},
        "sink": ["0 m", "0 m"],
        "mote": {"kind": "nrf52840", "sleep": "1 mW"},
        "battery": "1 kJ",
    },
    "strategies": {"sent": "packets"},
}
DAYLIGHT = [{"kind": "solar", "peak": "10 mW", "daylight": hours} for hours in ("1 h", "12 h")]


@pytest.mark.parametrize(
    ("key", "values", "verdict"),
    [
        # 10 mW at noon are 3.2 mW on average over days of 12 h, and 0.27 mW over days of 1 h.
        ("network.harvest.daylight", ["1 h", "12 h"], "not met"),
        ("network.harvest", DAYLIGHT, "not met"),
        ("network.harvest.peak", ["1 mW", "10 mW"], "met"),
        ("network.harvest", ["none", DAYLIGHT[1]], "met"),
    ],
)
def test_a_panel_is_a_choice_and_the_weather_is_not(key, values, verdict):
    sweep = {"replications": 1, "vary": {key: values}, "demands": {"lifetime": "1 year"}}
    result = wm.sweep(OUTDOORS, {"network.harvest": DAYLIGHT[1], "sweep": sweep}, jobs=1)
    assert result.points["verdict"].tolist() == ["not met", "met"]
    assert result.summary["verdict"].tolist() == [verdict]
    assert ("none meets" in result.finding) == (verdict == "not met")


def test_a_better_channel_is_no_rival():
    channel = {"kind": "links", "senders": ["n", "sink"], "receivers": ["sink", "n"], "ratios": [1, 1]}
    sweep = {"replications": 1, "vary": {"network.channel.ratios": [[1, 1], [0.5, 1]]}}
    result = wm.sweep(OUTDOORS, {"rounds": 60, "network.channel": channel, "sweep": sweep}, jobs=1)
    assert result.summary["network.channel.ratios"].tolist() == ["[0.5, 1]"]
    assert result.finding.startswith("With the worst conditions tried, “sent” (ratios [0.5, 1])")


def test_a_setting_that_fails_to_run_under_one_channel_meets_no_demand():
    sweep = {"vary": {"network.channel.range": ["1 m", "20 m"]}, "demands": {"lifetime": "1 h"}}
    result = wm.sweep(OUTDOORS, {"sweep": sweep | {"replications": 1}}, jobs=1)
    assert result.points["verdict"].tolist() == ["met"]
    assert "none meets" in result.finding


def test_kinder_data_is_not_recommended():
    # No model is right on more than 86% of `waveform`, and nearly all of `fire` can be learned.
    sweep = {"replications": 1, "vary": {"data": ["fire", "waveform"]}, "demands": {"accuracy": 0.8}}
    result = wm.sweep(LIARS, {"data": "fire", "strategies": {"all": "readings"}, "sweep": sweep}, jobs=1)
    assert result.points["meets_demands"].tolist() == [True, False]
    assert result.summary["data"].tolist() == ["waveform"]


@pytest.mark.parametrize(
    "vary",
    [
        {"strategies.merged.scheme": [{"kind": "buffered"}]},
        {"data": [{"kind": "fire", "readings_per_round": count} for count in (20, 80)]},
    ],
)
def test_a_choice_stays_one_when_it_is_written_as_a_block(vary):
    changes = {"data": "fire", "strategies": {"all": "readings", "merged": "merge"}}
    result = wm.sweep(OUTDOORS, changes | {"sweep": {"replications": 1, "vary": vary}}, jobs=1)
    assert result.summary["strategy"].tolist() == ["all", "merged"]
    assert "conditions" not in result.finding
