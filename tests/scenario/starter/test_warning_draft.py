"""`init --warn`, on a made-up log in which every second night has a frost."""

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.api.starting import init
from wsnmerge.scenario.load import load


@pytest.fixture
def log(tmp_path):
    hours = np.arange(24 * 30).repeat(2)
    heat = 8 + 3 * np.cos(hours * np.pi / 24) + 7 * np.cos(hours * np.pi / 12) - 3 * (hours // 24 % 2)
    times = pd.Timestamp("2025-04-01 15:00") + pd.to_timedelta(hours, "h")
    table = {"time": times, "station": ["hill", "no"] * (24 * 30), "air T": heat.round(1) + 0.05}
    pd.DataFrame(table).to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


def test_the_scenario_warns_of_every_frost_by_station(log):
    out = log.with_name("frost.yaml")
    assert init(log, out, warn="air T < 0", lead="1h,6h")[0] == "events: 30"
    assert list(load(out).strategies) == ["plain", "merged", "packed", "learned"]
    result = wm.run(out, {"strategies.merged": "local", "strategies.packed": "local"})
    assert result.summary["event_recall"][[0, 3]].tolist() == [1, 1]
    assert set(result.events["node"]) == {"hill", "no"}


def test_a_state_can_be_warned_of(log):
    table = pd.read_csv(log)
    table.assign(leaf=np.where(table["air T"] < 0, "iced", "dry")).to_csv(log, index=False)
    assert init(log, log.with_name("ice.yaml"), warn="leaf = iced", lead="1h,6h")[0] == "events: 30"


def test_without_a_lead_the_condition_is_the_rule(log):
    init(log, out := log.with_name("heat.yaml"), warn="air T > 15")
    scenario = load(out)
    assert (scenario.strategies["plain"].when, scenario.alarms.lead) == ("air T > 15", None)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"warn": "T < 0"}, "Write one of: air T"),
        ({"warn": "air T < -40"}, "holds on no reading"),
        ({"warn": "air T < 0", "lead": "6h,1h"}, "shorter time comes first"),
        ({"warn": "air T < 0", "lead": "6h"}, "two times"),
        ({"warn": "air T < 0", "lead": "1min,2min"}, r"^--lead: Readings are 1 h apart.*further\.$"),
        ({"lead": "1h,6h"}, "--warn"),
    ],
)
def test_wrong_options_write_nothing(log, options, advice):
    with pytest.raises(wm.InputError, match=advice):
        init(log, log.with_name("frost.yaml"), **options)
    assert not log.with_name("frost.yaml").exists()
