"""The defaults under alarms: a history, and a wanted rate of false alarms that feedback holds."""

import numpy as np
import pytest
from scipy.stats import norm

import wsnmerge as wm
from wsnmerge.scenario.load import load
from wsnmerge.strategies.detection import level as levels

FOREST = {
    "duration": "15 d",
    "period": "1 d",
    "data": {"kind": "wildfire", "fires_per_year": 120, "interval": "10 min", "test_rows": 20},
    "network": {"layout": {"kind": "grid", "count": 9, "area": ["500 m", "500 m"]}},
    "alarms": {"warm_up": "8 d"},
}


def test_by_default_a_fire_is_remembered_through_quiet_days():
    result = wm.run(FOREST | {"duration": "13 d", "strategies": {"default": "merge"}})
    assert result.summary[["events", "events_detected"]].iloc[0].tolist() == [1, 1]


def test_only_an_unwritten_history_gets_the_default_and_the_resolved_scenario_has_it():
    strategies = {"a": "merge", "b": {"kind": "merge", "history": "none"}, "c": "fedavg"}
    for alarms, kinds in (({}, ["stream", None, None]), (None, [None] * 3)):
        resolved = load(load(FOREST | {"strategies": strategies, "alarms": alarms}).dump())
        assert [own.history and own.history.kind for own in resolved.strategies.values()] == kinds


def test_a_day_of_unknown_weather_brings_no_burst():
    """The 14th. At the level that draws from the model suggest, it raises over 100 false alarms."""
    strategy = {"kind": "footprints", "history": "stream", "false_alarms_per_week": 1}
    summary = wm.run(FOREST | {"strategies": {"wanted": strategy}}).summary.iloc[0]
    assert summary["false_alarms_per_week"] <= 2 and summary["event_recall"] == 1


@pytest.mark.parametrize(
    ("strategy", "confirm"),
    [
        ({"detector": "linear", "period": "30 min"}, 2),
        ({"min_change": 0.2, "downlink": {"min_change": 0.1}}, 1),
        ({"detect": "sink"}, 2),
    ],
)
def test_the_rate_is_held_within_a_factor_of_two(strategy, confirm):
    result = wm.run(
        {
            "rounds": 24,
            "data": {"kind": "fire", "positive": "fire", "test_rows": 10},
            "network": {"layout": {"kind": "grid", "count": 4}},
            "alarms": {"confirm": confirm, "hold_off": "2 min", "warm_up": "4 h"},
            "strategies": {"wanted": {"kind": "averages", "false_alarms_per_week": 1000, **strategy}},
        }
    )
    assert 500 < result.summary["false_alarms_per_week"][0] < 2000


def test_the_feedback_travels_and_is_paid_for_and_a_replay_sees_through_it():
    wanted = {"kind": "merge", "false_alarms_per_week": 1}
    changes = {"duration": "2 d", "alarms": {}, "strategies": {"plain": "merge", "wanted": wanted}}
    changes["network"] = {"layout": {"kind": "line", "count": 1, "spacing": "10 m"}}
    result = wm.run(FOREST | changes, replay=True)
    plain, wanted = result.summary["bytes_sent"]
    # Two messages go up, and one level comes down.
    assert wanted - plain == 2 * 12 + 2 and result.replay


def test_a_tail_counts_the_false_alarms_at_each_level():
    scores = np.array([9.0, 9, 5, 5, 5, 0, 7, 0, 5, 5])
    tail = levels.tail_of(scores, np.arange(10) > 1, confirm=2, hold_off=3)
    # At 4, the event's alarm silences two readings; then the fifth and the last raise one each.
    assert [tail[int(levels.step_of(level))] for level in (4, 6, 10)] == [2, 0, 0] and tail[0] == 10


def test_a_tail_keeps_its_shape_along_a_chain():
    random, payload, scores = np.random.default_rng(0), bytes(levels.TAIL_BYTES), []
    for _ in range(20):
        scores.append(random.normal(-8, 2, 500))
        own = levels.tail_of(scores[-1], np.ones(500, bool), 1, 1)
        payload = levels.encode(own + levels.decode(payload))
    tail = levels.decode(payload)
    assert tail[0] == pytest.approx(10_000, rel=0.002)
    for share in (0.002, 0.02, 0.2):
        assert 0.5 < tail[int(levels.step_of(norm.isf(share, -8, 2)))] / (share * 10_000) < 2
