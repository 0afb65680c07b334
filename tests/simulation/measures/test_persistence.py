"""The score of "the same class as now", where the label lies ahead."""

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.data.table.shaping.timeline import last_known


def forecast(tmp_path, attribute, ahead="1 h", **more):
    """Two nodes whose state flips every ten hours, for 100 hours; `clock` tells when, and `noise` nothing."""
    hour = np.repeat(np.arange(101), 2)
    log = {
        "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(hour, "h"),
        "node": ["a", "b"] * 101,
        "state": np.where(hour // 10 % 2, "on", "off"),
        "clock": hour % 20,
        "noise": np.random.default_rng(0).random(202),
    }
    pd.DataFrame(log).to_csv(tmp_path / "log.csv", index=False)
    label = {"column": "state", "ahead": ahead}
    data = {"kind": "file", "path": str(tmp_path / "log.csv"), "node": "node", "label": label}
    return {
        "rounds": 4,
        "period": "20 h",
        "data": data | {"attributes": [attribute]},
        "network": {"layout": {"kind": "grid", "count": 2}},
        "strategies": {"readings": {"kind": "readings", "history": "stream"}},
        **more,
    }


def test_a_model_that_knows_less_than_the_present_class_is_said_to_lose(tmp_path):
    result = wm.run(forecast(tmp_path, "noise"))
    assert result.summary["persistence_rate"][0] == pytest.approx(0.9)  # One hour in ten is before a flip.
    assert result.finding.startswith("No strategy beats the 90.0% accuracy of “the same class as now”")
    assert result.overview()[["Commonest class", "Same class as now"]].iloc[0].tolist() == ["50.0%", "90.0%"]


def test_a_model_that_foresees_the_change_is_not(tmp_path):
    result = wm.run(forecast(tmp_path, "clock", "3 h"))
    assert result.summary["persistence_rate"][0] == pytest.approx(0.7, abs=0.03)
    assert "same class" not in result.finding


def test_a_sweep_says_so_too_and_a_present_label_has_no_such_score(tmp_path):
    sweep = {"replications": 2, "demands": {"accuracy": 0.1}}
    assert "same class as now" in wm.sweep(forecast(tmp_path, "noise", sweep=sweep), jobs=1).finding
    assert "persistence_rate" not in wm.run(forecast(tmp_path, "noise", None)).summary


def test_a_row_without_a_class_takes_its_node_s_last_one():
    labels, nodes = np.array([-1, 1, -1, 0, -1]), np.array([0, 0, 1, 1, 1])
    assert last_known(labels, nodes, np.array([5.0, 4, 1, 2, 3])).tolist() == [1, 1, -1, 0, 0]
