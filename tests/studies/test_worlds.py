"""Only scores on the same rows are compared, and intervals say what they cover."""

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm

COUNT = "network.layout.count"
HOURS = 7


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Nodes a and b are easy to learn. In odd hours, c and d give the other class for the same reading."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        [(hour, minute, node) for hour in range(HOURS) for minute in range(0, 60, 3) for node in "abcd"],
        columns=["hour", "minute", "node"],
    )
    table["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(60 * table["hour"] + table["minute"], "min")
    table["heat"] = rng.choice([1.0, 9.0], len(table)) + rng.normal(0, 0.1, len(table))
    turned = table["node"].isin(["c", "d"]) & (table["hour"] % 2 == 1) & (table["minute"] < 45)
    table["state"] = np.where((table["heat"] > 5) != turned, "hot", "cold")
    path = tmp_path_factory.mktemp("log") / "log.csv"
    table[["time", "node", "heat", "state"]].to_csv(path, index=False)
    return {
        "rounds": HOURS - 1,
        "data": {"kind": "file", "path": str(path), "label": "state", "node": "node"},
        "network": {"layout": {"kind": "grid", "count": 4}},
        "strategies": {"all": "readings", "means": "averages"},
    }


@pytest.fixture(scope="module")
def counts(log):
    return wm.sweep(log, {"sweep": {"replications": 1, "vary": {COUNT: [4, 2]}}}, jobs=1)


def test_the_finding_does_not_rank_points_with_different_test_rows(counts):
    assert list(counts.points.query(f"`{COUNT}` == 2")["accuracy"]) == [1, 1]
    assert "count 4" in counts.finding
    assert "count 2" not in counts.finding
    assert list(counts.summary[COUNT]) == [4, 4]
    assert "test rows change with count" in counts.notes[0]


def test_each_test_set_has_its_own_pareto_front(counts):
    assert list(counts.points["test_set"]) == [1, 2, 1, 2]
    assert counts.points.groupby("test_set")["pareto"].any().all()


def test_the_figures_do_not_join_points_with_different_test_rows(counts):
    assert all(score < 1 for line in counts.figure("trade-off").axes[0].lines for score in line.get_ydata())
    figure = counts.figure("by-network-layout-count")
    assert {line.get_linestyle() for line in figure.axes[0].lines} == {"None"}


def test_demands_are_answered_from_a_test_set_that_meets_them(log):
    sweep = {"replications": 1, "vary": {COUNT: [4, 2]}, "demands": {"accuracy": 0.99}}
    assert "count 2" in wm.sweep(log, {"sweep": sweep}, jobs=1).finding


def test_a_key_that_leaves_the_test_rows_alone_makes_one_set(log):
    result = wm.sweep(
        log, {"sweep": {"replications": 1, "vary": {"network.battery": ["1 J", "2 J"]}}}, jobs=1
    )
    assert "test_set" not in result.points


@pytest.mark.parametrize(("layout", "moved"), [("grid", False), ("random", True)])
def test_replications_of_a_log_say_what_varied_and_show_the_rounds(log, layout, moved):
    result = wm.sweep(log, {"network.layout": {"kind": layout, "count": 4}, "sweep.replications": 2}, jobs=1)
    (note,) = (note for note in result.notes if "same rows" in note)
    assert ("the nodes' places" in note) == moved
    # In an odd hour, 15 of 20 readings of two nodes in four are turned, so 62.5% are right.
    assert result.overview()["Accuracy in 9 rounds of 10"][1] == "62 to 100%"


def test_replications_of_a_generator_need_no_such_note():
    scenario = {"rounds": 1, "data": "fire", "network": {"layout": {"kind": "grid", "count": 2}}}
    result = wm.sweep(scenario, {"strategies": {"means": "averages"}, "sweep.replications": 2}, jobs=1)
    assert "round_accuracy_p5" not in result.points
    assert not [note for note in result.notes if "same rows" in note]
