import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.api.starting import init
from wsnmerge.scenario.load import load
from wsnmerge.scenario.starter.guessing import choose_pace

HOUR, DAY = 3600, 86_400


@pytest.fixture
def log():
    rng = np.random.default_rng(1)
    times = pd.date_range("2025-05-01", periods=300, freq="10min").repeat(3)
    heat = (20 + 5 * np.sin(np.arange(900) / 60) + rng.normal(0, 1, 900)).round(2)
    wind = rng.normal(5, 2, 900).round(2)
    state = np.where(heat + wind > 25, "risk", "calm")
    return pd.DataFrame({"when": times, "mote": [4, 7, 9] * 300, "heat": heat, "wind": wind, "state": state})


def started(table, folder, header=True, **options):
    table.to_csv(folder / "log #1.csv", index=False, header=header)
    init(folder / "log #1.csv", folder / "new" / "a.yaml", **options)
    return load(folder / "new" / "a.yaml")


def test_the_scenario_for_an_ordinary_log_runs_and_learns(log, tmp_path):
    scenario = started(
        log.assign(seq=range(900), leak=log["state"].eq("risk") * 3.5, state=log.pop("state")),
        tmp_path,
        label="state",
    )
    data = scenario.data
    assert (data.label.column, data.node, data.time, data.attributes) == (
        "state",
        "mote",
        ("when",),
        ("heat", "wind"),
    )
    assert "../log #1.csv" in scenario.document.file.read_text()
    summary = wm.run(scenario).summary.set_index("strategy")
    assert summary.loc["readings", "split"] == "time"
    assert summary.loc["readings", "accuracy"] > summary.loc["readings", "commonest_class_rate"]


def test_roles_are_found_without_a_header(log, tmp_path):
    data = started(log, tmp_path, header=False).data
    assert (data.time, data.node, data.label.column) == (("column_1",), "column_2", "column_5")


def test_a_log_without_classes_gets_a_question_about_the_future(log, tmp_path):
    label = started(log.drop(columns="state"), tmp_path).data.label
    assert label.column == "heat"
    assert label.bins[0] == pytest.approx(log["heat"].median(), abs=1)
    assert label.ahead % 600 == 0


def test_options_overrule_the_guesses(log, tmp_path):
    data = started(log, tmp_path, label="wind", node="none", time=["none"]).data
    assert (data.label.column, data.label.ahead, data.node, data.split.kind) == ("wind", None, None, "random")
    assert len(data.label.bins) == 1


def test_awkward_names_stay_text(log, tmp_path):
    names = {"heat": 'a: "b", #c', "wind": "true", "state": "{x}"}
    data = started(log.rename(columns=names), tmp_path).data
    assert (*data.attributes, data.label.column) == tuple(names.values())


def test_a_failure_writes_nothing_and_a_file_is_never_replaced(log, tmp_path):
    with pytest.raises(wm.InputError, match=r"--label.*Did you mean 'state'"):
        started(log, tmp_path, label="stat")
    assert not (tmp_path / "new").exists()
    (mine := tmp_path / "mine.yaml").write_text("mine")
    with pytest.raises(wm.InputError, match="exists already"):
        init(None, mine)
    assert mine.read_text() == "mine"


def test_rounds_meet_no_gap_and_skip_stray_times():
    week = np.arange(0, 7 * DAY, 60.0)
    pace = choose_pace(week, nodes=4)
    assert (pace.rounds, pace.period, pace.start) == (13, 12 * HOUR, None)
    assert choose_pace(week[week % DAY < 8 * HOUR], nodes=4).period == DAY
    assert choose_pace(np.append(0, week + 1.7e9), nodes=4).start == 1.7e9


@pytest.mark.shared
@pytest.mark.parametrize(
    ("file", "label", "node"),
    [
        ("files/logs/hobo_rh_bom.csv", "Temp", None),
        ("files/logs/ulb_tmote_R1.txt", "column_4", "column_2"),
        ("files/logs/rattle_weather.arff", "RainTomorrow", None),
        ("data/algerian_fires/Algerian_forest_fires_dataset_UPDATE.csv", "Classes", "section"),
    ],
)
def test_real_exports_get_their_roles(shared, tmp_path, file, label, node):
    init(shared / file, tmp_path / "a.yaml")
    data = load(tmp_path / "a.yaml").data
    assert (data.label.column[: len(label)], data.node) == (label, node)
    assert "RISK_MM" not in data.attributes


@pytest.mark.parametrize(("name", "unit"), [("Time (min)", 60), ("millis", 1e-3), ("time_ms", 1e-3)])
def test_elapsed_time_counts_the_unit_in_its_name(log, tmp_path, name, unit):
    # Ten days after a start, milliseconds are as large as Unix time is in seconds.
    seconds = (log["when"] - log["when"][0]).dt.total_seconds() + 10 * DAY
    scenario = started(log.assign(when=seconds / unit).rename(columns={"when": name}), tmp_path)
    assert (scenario.data.time, scenario.data.attributes) == ((name,), ("heat", "wind"))
    assert 40 * HOUR < scenario.rounds * scenario.period <= 50 * HOUR


@pytest.mark.parametrize(
    ("name", "nodes"),
    [
        ("mote", ["1.1", "1.10", "2.1"]),
        ("node_id", [707605000000000001, 707605000000000002, 707605000000000003]),
        ("DevEUI", ["70B3D57E01", "70B3D57E02", "70B3D57E03"]),
    ],
)
def test_addresses_name_nodes(log, tmp_path, name, nodes):
    scenario = started(log.assign(mote=nodes * 300).rename(columns={"mote": name}), tmp_path)
    assert (scenario.data.node, scenario.network.layout.count) == (name, 3)


def test_a_row_for_each_quantity_is_pivoted(log, tmp_path):
    data = started(log.melt(["when", "mote"], ["heat", "wind"]), tmp_path).data
    assert (data.shape, data.node, data.attributes) == ("long", "mote", ("heat", "wind"))
