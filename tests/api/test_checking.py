import pytest

import wsnmerge as wm

FAULTY = """\
rounds: 2
rounds: 3
data: {kind: file, path: rows.csv, label: state}
network:
  layout: {kind: line, count: 3, spacing: 100 m}
  sink: [0 m, 0 m]
  channel: {kind: disk, range: 5 m}
strategies:
  a: {kind: merge, budget: 1 B}
  b: {kind: merge, budget: 1 m}
  c: {kind: sample, budget: 1 B}
  d: reading
"""


def test_independent_errors_are_listed_together(tmp_path):
    (tmp_path / "rows.csv").write_text("heat,state\n" + "1,a\n2,b\n" * 20)
    (file := tmp_path / "a.yaml").write_text(FAULTY)
    assert [error.line for error in wm.check(file).errors] == [2, 6, 9, 10, 11, 12]
    # Without the data, budgets cannot be judged, and nothing claims that the data is missing.
    file.write_text(FAULTY.replace("label: state", "label: x"))
    assert [error.line for error in wm.check(file).errors] == [2, 3, 6, 10, 12]


def test_a_sink_out_of_reach_is_listed_where_no_strategy_is_sound():
    network = {"layout": {"kind": "grid", "count": 4}, "channel": {"kind": "disk", "range": "1 m"}}
    errors = wm.check({"network": network, "strategies": {"a": "reading"}}).errors
    assert sorted(error.key.split(".")[0] for error in errors) == ["network", "strategies"]


def test_the_size_of_a_run_and_a_sweep_is_counted():
    scenario = {
        "rounds": 48,
        "data": {"kind": "fire", "readings_per_round": 10},
        "network": {"layout": {"kind": "line", "count": 5}, "sink": ["0 m", "0 m"]},
        "strategies": {"all": "readings", "merged": "merge"},
        "sweep": {"replications": 4, "vary": {"strategies.*.budget": ["116 B", "232 B", "464 B"]}},
    }
    size = wm.check(scenario).size
    assert size["nodes"] == "5, at most 5 hops from the sink"
    assert size["rounds"] == "48, which cover 2.0 days"
    assert size["run"] == "2 simulations, 480 node-rounds in all"
    assert size["readings"] == "about 10 a node and round, 2,400 a simulation"
    assert size["sweep"] == "4 points x 4 replications = 16 simulations"
    errors = wm.check(scenario, {"sweep.vary": {"strategies.*.budget": ["1 B", "232 B"]}}).errors
    assert [error.key for error in errors] == ["strategies.merged.budget"]


@pytest.mark.shared
def test_the_shared_checks_are_valid(shared):
    files = [file for file in shared.glob("checks/*.yaml") if file.stem != "intel-log"]
    assert files
    assert [error for file in files for error in wm.check(file).errors] == []


def test_the_time_of_a_run_is_guessed_and_grows_with_the_work():
    short, long = (wm.check("fire", {"rounds": rounds}) for rounds in (1, 10_000))
    assert short.size["time"] == "a run takes a few seconds"
    assert long.seconds == pytest.approx(10_000 * short.seconds)
    assert long.size["time"].endswith("hours")
    assert "the sweep, roughly" in wm.check("trade-off").size["time"]


def test_a_huge_field_is_checked_without_working_out_its_routes(monkeypatch):
    huge = {"network.layout.count": 20_001, "network.channel.range": "2 m", "strategies": {"m": "averages"}}
    (error,) = wm.check("fire", huge | {"network.sink": ["900 m", "0 m"]}).errors
    assert "No node can reach the sink" in error.message
    monkeypatch.setattr("wsnmerge.api.checking.survey", None)
    verdict = wm.check("fire", huge)
    assert (verdict.errors, verdict.size["nodes"]) == ([], "20,001")
    assert "left to the run" in verdict.notes[0]


@pytest.mark.parametrize(("strategy", "errors"), [("gossip", 0), ("local", 0), ("merge", 1)])
def test_a_sink_out_of_reach_is_an_error_only_if_something_goes_there(strategy, errors):
    network = {"sink": ["900 m", "0 m"], "channel": {"kind": "disk", "range": "40 m"}}
    scenario = {"data": "fire", "network": network, "strategies": {"it": strategy}}
    assert len(wm.check(scenario | {"sweep": {"vary": {"rounds": [1, 2]}}}).errors) == errors


def test_a_swept_mac_whose_relays_would_sleep_through_alarms_is_an_error():
    network = {"layout": {"kind": "line", "count": 3}, "sink": ["0 m", "0 m"]}
    scenario = {"data": "wildfire", "alarms": {}, "network": network, "strategies": {"it": "local"}}
    (error,) = wm.check(scenario | {"sweep": {"vary": {"network.mac": ["lpl", "tdma"]}}}).errors
    assert "relays sleep" in error.message
