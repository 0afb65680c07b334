"""A results folder under a second command, damage and a user's edits."""

import json
import shutil
from pathlib import Path

import pytest

import wsnmerge as wm
from wsnmerge.api.result import report

pytest_plugins = ["tests.fixtures"]
pytestmark = pytest.mark.usefixtures("no_figures")

SCENARIO = {
    "rounds": 1,
    "network": {"layout": {"kind": "line", "count": 1}, "sink": ["-10 m", "0 m"], "battery": "1 J"},
    "strategies": {"sent": "packets"},
    "sweep": {"replications": 1},
}


def test_a_second_command_is_told_that_the_folder_is_in_use(tmp_path):
    wm.run(SCENARIO, out=tmp_path)
    told = []

    def meanwhile(*_):
        for second in (
            lambda: wm.sweep(SCENARIO, out=tmp_path, force=True, jobs=1),
            lambda: report(tmp_path),
        ):
            with pytest.raises(wm.InputError, match="in use") as refusal:
                second()
            told.append(refusal)

    wm.run(SCENARIO, {"rounds": 2}, out=tmp_path, force=True, progress=meanwhile)
    assert told
    assert len(wm.load_results(tmp_path).rounds) == 2
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda answer: answer["summary"].update(energy_j=9.0),
        lambda answer: answer["summary"].pop("energy_j"),
        lambda answer: answer.pop("rounds"),
    ],
    ids=["changed", "no figure", "no table"],
)
def test_a_damaged_run_in_the_store_is_done_again(tmp_path, damage):
    before = wm.sweep(SCENARIO, out=tmp_path, jobs=1)
    (path,) = tmp_path.glob("store/*/*.json")
    whole = path.read_text()
    entry = json.loads(whole)
    damage(entry["answer"])
    path.write_text(json.dumps(entry))
    assert wm.sweep(SCENARIO, out=tmp_path, jobs=1).runs.equals(before.runs)
    assert path.read_text() == whole


def test_a_table_that_was_cut_anywhere_in_its_last_row_is_refused(tmp_path):
    wm.sweep(SCENARIO, out=tmp_path, jobs=1)
    whole = (path := tmp_path / "summary.csv").read_bytes()
    for cut in (whole[:-2], whole[:-60], whole[:-60] + b"\n", whole[: whole.index(b"\n") + 3]):
        path.write_bytes(cut)
        with pytest.raises(wm.InputError, match=r"summary\.csv: .* cannot be read"):
            wm.load_results(tmp_path)


@pytest.mark.parametrize("old_folder", [False, True])
def test_force_does_not_replace_an_edited_scenario_that_is_being_run(tmp_path, old_folder):
    if old_folder:
        shutil.copytree(Path(__file__).parent / "fixtures/run-1", tmp_path, dirs_exist_ok=True)
    else:
        wm.run(SCENARIO, out=tmp_path)
    own = tmp_path / "resolved-scenario.yaml"
    own.write_text(edited := own.read_text() + "# My notes\n")
    with pytest.raises(wm.InputError, match=r"replace the input resolved-scenario\.yaml"):
        wm.run(own, out=tmp_path, force=True)
    assert own.read_text() == edited


def test_a_folder_runs_its_own_unedited_scenario_again(tmp_path):
    wm.run(SCENARIO, out=tmp_path)
    again = wm.run(tmp_path / "resolved-scenario.yaml", {"rounds": 2}, out=tmp_path, force=True)
    assert len(again.rounds) == 2


def test_resuming_does_not_replace_an_edited_scenario_unasked(tmp_path):
    wm.sweep(SCENARIO, out=tmp_path, jobs=1)
    (tmp_path / "resolved-scenario.yaml").write_text("# My notes\n")
    with pytest.raises(wm.InputError, match="been edited"):
        wm.sweep(SCENARIO, out=tmp_path, jobs=1)


def test_a_life_that_no_cell_has_is_not_printed_in_days():
    result = wm.sweep(SCENARIO, {"network.battery": "1 MJ", "sweep.demands.lifetime": "1 d"}, jobs=1)
    assert result.summary["first_death_days"][0] > 1e8
    assert list(result.overview().filter(like="first death").iloc[0]) == ["over 20 years"]
    assert "with over 20 years to the first death" in result.finding
    assert "cell ages" in result.notes[-1]
    assert "cell ages" in wm.run(SCENARIO, {"network.battery": "1 MJ"}).notes[-1]
