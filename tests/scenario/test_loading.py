import pytest

import wsnmerge as wm
from wsnmerge.scenario.load import bundled, load, to_yaml

TEXT = """\
rounds: 2
period: 1 h
data:
  kind: file
  path: rows.csv
  label: state
network:
  layout: {kind: grid, count: 4, area: [40 m, 40 m]}
  sink: [20 m, 0 m]
  channel: {kind: disk, range: 45 m}
  battery: 2 mAh
learner: tree
strategies:
  all: readings
  merged:
    kind: merge
    budget: 116 B
"""


@pytest.fixture
def file(tmp_path):
    rows = (f"{n % 17},{n % 5},{'hot' if n % 17 > 8 else 'cold'}\n" for n in range(200))
    (tmp_path / "rows.csv").write_text("heat,wind,state\n" + "".join(rows))
    (tmp_path / "site.yaml").write_text(TEXT)
    return tmp_path / "site.yaml"


@pytest.mark.parametrize(
    ("right", "wrong", "line", "advice"),
    [
        ("budget:", "budgte:", 17, "Did you mean 'budget'"),
        ("path:", "pth:", 5, "Did you mean 'path'"),
        ("  battery", "battery", 11, "under `network`"),
        ("learner", "  rounds: 3\nlearner", 12, "top level"),
        ("range: 45", "range:45", 10, "space after the colon"),
        ("kind: disk", "kind: log-normal", 10, "a kind that has: disk"),
        ("kind: merge", "kind: MEREG", 16, "Did you mean 'merge'"),
        ("learner: tree", "rounds: 3", 12, "already set on line 1"),
        ("116 B", "116 m", 17, "for example, 116 B"),
        ("116 B", "116", 17, "for example, 116 B"),
        ("116 B", "2 B", 17, r"\d+ B"),
        ("rounds: 2", "rounds: 2000000", 1, "at most 1,000,000"),
        ("rounds: 2", "rounds: true", 1, "This is true. Write a whole number"),
        ("count: 4", "count: true", 8, "whole number"),
        ("count: 4", "count: false", 8, "at least 1"),
        ("label: state", "label: {column: heat, bins: [true]}", 6, "Write a number"),
        ("116 B", "None", 17, "lower case"),
        ("battery: 2 mAh", "nodes: 9", 11, "count: 50"),
        ("learner: tree", "learner: {kind: tree, shares: 1}", 12, "Here, write one of: .*leaves"),
        ("{kind: grid, count: 4, area: [40 m, 40 m]}", "nodes.csv", 8, "kind: file, path: nodes.csv"),
        ("  kind: file\n", "", 3, "kind: file, path: rows.csv"),
        ("count: 4", "count: 1e9", 8, "at most 100,000"),
        ("1 h", "0 s", 2, "at least 1e-06 s"),
        ("rows.csv", "row.csv", 5, "no file .*row.csv"),
        ("label: state", "label: stat", 6, "Did you mean 'state'"),
        ("  label: state\n", "", 3, "column of classes as `label`"),
        ("[20 m, 0 m]", "[10 m, -90 m]", 9, "at least 100 m"),
        ("all:", "a.l:", 14, "no dots"),
        ("learner: tree", "learner: {kind: mixed, generations: [{kind: svm, x: 1}]}", 12, "Unknown key"),
        ("learner: tree", "learner: {kind: tree, class_weight: {hto: 2}}", 12, "Did you mean 'hot'"),
        ("all: readings", "all: {kind: local, learner: {kind: tree, class_weight: {x: 2}}}", 14, "cold"),
    ],
)
def test_one_slip_gives_one_message_with_its_line(file, right, wrong, line, advice):
    file.write_text(TEXT.replace(right, wrong))
    with pytest.raises(wm.InputError, match=advice) as caught:
        wm.run(file)
    assert str(caught.value).startswith(f"{file}, line {line}: ")
    assert len(wm.check(file).errors) == 1


def test_a_windows_file_with_other_spellings_is_the_same_scenario(file):
    plain = load(file, ["network.radio.electronics=1000 nJ/bit", "strategies.all.threshold=0.001"])
    for micro in "µμu":
        text = TEXT.replace("116 B", "116B").replace("1 h", "6e1 min")
        text = text.replace(
            "learner", f"  radio: {{kind: first-order, electronics: 1 {micro}J/bit}}\nlearner"
        )
        text = text.replace("all: readings", "all: {kind: readings, threshold: 1e-3}")
        file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        assert load(file).dump() == plain.dump()


def test_the_saved_scenario_runs_again_from_anywhere_with_the_same_tables(file, tmp_path):
    first = wm.run(file, ["seed=7", "network.mac=csma", "network.mote=telosb"])
    (tmp_path / "elsewhere").mkdir()
    (saved := tmp_path / "elsewhere" / "saved.yaml").write_text(first.scenario)
    second = wm.run(saved)
    assert second.scenario == first.scenario
    for name, table in first.tables.items():
        assert second.tables[name].to_csv() == table.to_csv()
    assert "encoding" not in first.scenario
    assert first.nodes["battery_j"].tolist() == pytest.approx([2e-3 * 3600 * 3] * 8)


@pytest.mark.parametrize("name", bundled())
def test_a_bundled_scenario_loads_by_name_and_survives_resolving(name, tmp_path):
    try:
        scenario = load(name)
    except wm.InputError as error:
        assert "There is no file" in str(error)
        pytest.skip("its data is absent")
    (tmp_path / "saved.yaml").write_text(to_yaml(scenario), encoding="utf-8")
    assert load(tmp_path / "saved.yaml").dump() == scenario.dump()


def test_a_misspelt_scenario_gets_the_nearest_name(file):
    with pytest.raises(wm.InputError, match="Did you mean 'fire'"):
        load("fier")
    with pytest.raises(wm.InputError, match=r"Did you mean .*site\.yaml"):
        load(file.with_suffix(".yml"))
    with pytest.raises(wm.InputError, match=r"Did you mean .*site\.yaml"):
        load(file.with_suffix(""))


def test_an_unknown_setting_of_inspect_gets_the_known_ones(file):
    with pytest.raises(wm.InputError, match="separator"):
        wm.inspect(file.parent / "rows.csv", seperator=";")


def test_a_wrong_varied_value_is_blamed_on_its_set_option(file):
    [error] = wm.check(file, ["sweep.vary.rounds=[0, 2]"]).errors
    assert str(error).startswith("--set sweep.vary.rounds=[0, 2]: rounds: 0 is out of range")


def test_strategies_in_a_list_get_an_example(file):
    with pytest.raises(wm.InputError, match="all: readings"):
        load(file, ["strategies=[merge, readings]"])


def test_check_counts_no_more_readings_than_the_table_has(file):
    size = wm.check(file, ["rounds=100", "data.readings_per_round=50", "data.split.test=0.2"]).size
    assert size["readings"].endswith(" 160 a simulation")


def test_a_run_writes_nothing_unless_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert wm.run({"rounds": 1, "strategies": {"p": "packets"}}).summary["strategy"].tolist() == ["p"]
    assert list(tmp_path.iterdir()) == []
