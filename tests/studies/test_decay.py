import math

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.errors import InputError
from wsnmerge.notes import coded
from wsnmerge.scenario.load import load
from wsnmerge.studies.decay import Change

# Three nodes in a row: c sends to b, b to a, and a to the sink.
LINE = {
    "rounds": 7,
    "data": {"kind": "fire", "readings_per_round": 30},
    "network": {
        "layout": {"kind": "points", "names": ["a", "b", "c"], "positions": [[40, 0], [80, 0], [120, 0]]},
        "sink": ["0 m", "0 m"],
        "channel": {"kind": "disk", "range": "50 m"},
    },
    "learner": {"kind": "tree", "leaves": 3},
}
EQUAL = {"kind": "merge", "weights": "equal", "budget": "none"}
HISTORIES = {
    "flat": ("stream", [1 / 7] * 7),
    "halving": ("chain", [1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64, 1 / 64]),
    "geometric": ({"kind": "stream", "beta": 0.8}, [*(0.2 * 0.8**age for age in range(6)), 0.8**6]),
    "stairs": ({"kind": "buffered", "arity": 3}, [1 / 3, 1 / 3, 1 / 9, 1 / 9, 1 / 27, 1 / 27, 1 / 27]),
    "newest": ("none", [1, 0, 0, 0, 0, 0, 0]),
}


def decay(strategies, **settings):
    return wm.decay({**LINE, "strategies": strategies, **settings}, jobs=1)


def test_with_equal_weights_each_age_has_the_impact_that_the_paper_predicts():
    result = decay({name: EQUAL | {"history": history} for name, (history, _) in HISTORIES.items()})
    expected = [share for _, shares in HISTORIES.values() for share in shares]
    assert list(result.decay["impact"]) == pytest.approx(expected)
    assert list(result.decay["impact_predicted"]) == pytest.approx(expected)
    assert "equals the paper's prediction" in result.finding


def test_impact_is_measured_and_not_copied_from_the_prediction():
    result = decay({"a": {"kind": "merge", "weights": "support", "history": "stream"}, "b": "averages"})
    measured = result.decay.query("strategy == 'a'")
    assert measured["impact"].sum() == pytest.approx(1)
    assert np.abs(measured["impact"] - 1 / 7).max() > 0.005
    assert result.decay.query("strategy == 'b'")["impact"].isna().all()


def test_nodes_near_the_sink_count_most_unless_masses_travel():
    result = decay(
        {
            "chain": EQUAL | {"scheme": "chain"},
            "stream": EQUAL,
            "relayed": {"kind": "forward", "weights": "equal"},
        },
        rounds=1,
    )
    expected = [1 / 2, 1 / 4, 1 / 4] + [1 / 3] * 6
    assert list(result.nodes["impact"]) == pytest.approx(expected)
    assert list(result.nodes["impact_predicted"]) == pytest.approx(expected)
    assert "2 times as much under “chain”" in result.finding


def test_measuring_changes_no_result():
    scenario = {
        **LINE,
        "rounds": 3,
        "strategies": {"a": {"kind": "merge", "weights": "extent", "history": "chain"}},
    }
    plain = wm.run(scenario).summary
    pd.testing.assert_frame_equal(wm.decay(scenario, jobs=1).runs[plain.columns], plain, check_exact=True)


def test_the_history_that_never_forgets_recovers_last():
    data = {"kind": "fire", "readings_per_round": 100, "drift": {"kind": "abrupt", "round": 7}}
    strategies = {name: {"kind": "footprints", "history": name} for name in ("chain", "stream")}
    result = decay(strategies, rounds=13, data=data, sweep={"replications": 2})
    chain, stream = result.summary["recovery_rounds"].fillna(math.inf)
    assert chain < stream
    assert "After the drift, “chain” is back" in result.finding


@pytest.mark.parametrize(
    ("drift", "change"),
    [
        ({"kind": "abrupt", "round": 5}, Change(5, 5, 20)),
        ({"kind": "gradual", "round": 5, "rounds": 4}, Change(5, 8, 20)),
        ({"kind": "recurring", "every": 6}, Change(7, 7, 12)),
        ({"kind": "abrupt", "round": 21}, None),
    ],
)
def test_a_drift_is_placed_in_the_rounds(drift, change):
    assert Change.of(load({"rounds": 20, "data": {"kind": "fire", "drift": drift}})) == change


def test_recovery_is_the_first_return_to_within_two_points():
    accuracy = pd.Series([0.89, 0.91, 0.5, 0.7, 0.87, 0.885, 0.8], index=range(1, 8))
    assert Change(3, 3, 7).recovery(accuracy)["recovery_rounds"] == 3
    assert math.isnan(Change(3, 3, 5).recovery(accuracy)["recovery_rounds"])


def test_decay_needs_a_model():
    with pytest.raises(InputError, match="could decay"):
        decay({"packets": "packets"})


@pytest.mark.shared
def test_the_shared_check_of_decay(shared):
    expected = [share for _, shares in list(HISTORIES.values())[:4] for share in shares]
    assert list(wm.decay(shared / "checks/decay.yaml", jobs=1).decay["impact"]) == pytest.approx(expected)


def test_a_note_says_why_an_impact_is_not_the_predicted_one():
    def decay(weights, **fixed):
        history = {"kind": "stream", "beta": 0.8, **fixed}
        scenario = {
            "rounds": 5,
            "data": {"kind": "fire", "readings_per_round": 40, "test_rows": 100},
            "network": {"layout": {"kind": "line", "count": 1}, "sink": ["-10 m", "0 m"]},
            "strategies": {"fading": {"kind": "merge", "weights": weights, "history": history}},
        }
        return wm.decay(scenario, jobs=1)

    scaled, fixed = decay("extent"), decay("extent", fixed=True)
    assert scaled.summary["newest_impact"][0] > 0.25
    (why,) = coded(scaled.notes, "impact")
    assert "depends on its size" in why.fact and "`fixed: true`" in why.advice
    for exact in (fixed, decay("competence", fixed=True), decay("equal")):
        assert list(exact.decay["impact"]) == pytest.approx([0.2, 0.16, 0.128, 0.1024, 0.8**4])
        assert not coded(exact.notes, "impact")


def test_the_demo_supports_the_advice_of_the_readme():
    result = wm.decay("demo", jobs=1)
    summary = result.summary.set_index("strategy")
    assert result.differences[["strategy", "versus"]].iloc[0].tolist() == ["buffered", "stream"]
    assert result.differences["p_value"][0] < 0.05 and result.differences["accuracy_high"][0] < 0
    assert summary.loc["stream", "model_memory_bytes"] < summary.loc["buffered", "model_memory_bytes"] / 2
    assert list(summary["live_nodes"]) == [5, 5, 6]
    assert "Of the two schemes, “streamed” is more accurate" in result.finding
    assert result.finding.startswith("“merge” scores highest")
    tied = wm.decay("demo", {"data.drift.round": 5}, jobs=1)
    assert tied.differences["p_value"][0] > 0.05 and "“streamed” wins on memory" in tied.finding
    for name in ("decay", "accuracy"):
        assert result.figure(name).axes[0].has_data()
