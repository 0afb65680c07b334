"""Folders that version 1 of the format wrote, without their figures. Never write them again."""

import json
import shutil
from pathlib import Path

import pytest

from wsnmerge.api.exporting import export
from wsnmerge.api.studies import report, sweep
from wsnmerge.errors import InputError
from wsnmerge.results import load
from wsnmerge.spaces.space import Space
from wsnmerge.studies.workers import Store

FIXTURES = Path(__file__).parent / "fixtures"
# One node sends one frame, with 17 B of headers, over 10 m.
JOULES_A_BYTE = 8 * (50e-9 + 10e-12 * 10**2)


def test_a_results_folder_opens_and_is_drawn(tmp_path):
    result = report(shutil.copytree(FIXTURES / "run-1", tmp_path / "run"))
    assert list(result.summary["strategy"]) == ["=1+1"]
    # 20 rows of four attributes and a label are 180 B, in two frames.
    assert result.nodes["energy_j"][0] == pytest.approx((180 + 2 * 17) * JOULES_A_BYTE)
    assert Space.from_dict(result.models["=1+1"]).classes == ("safe", "alert", "fire")
    assert (tmp_path / "run/figures/models.png").is_file()


def test_a_sweep_and_its_store_open():
    folder = FIXTURES / "sweep-1"
    stored = [Store(folder).get(path.stem)["summary"]["energy_j"] for path in folder.glob("store/*/*.json")]
    expected = [size * JOULES_A_BYTE for size in (27, 27, 67, 67)]
    assert sorted(stored) == list(load(folder).runs["energy_j"]) == pytest.approx(expected)


def test_a_store_of_a_newer_format_is_refused(tmp_path):
    folder = shutil.copytree(FIXTURES / "sweep-1", tmp_path / "sweep")
    path = next(folder.glob("store/*/*.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="format version 2"):
        Store(folder).get(path.stem)


def test_an_early_folders_scenario_is_replaced_only_by_force(tmp_path, monkeypatch):
    monkeypatch.setattr("wsnmerge.api.studies.report", lambda folder: None)
    folder = shutil.copytree(FIXTURES / "sweep-1", tmp_path / "sweep")
    scenario = shutil.copy(folder / "resolved-scenario.yaml", tmp_path / "mine.yaml")
    with pytest.raises(InputError, match=r"may have been edited.*--force"):
        sweep(scenario, out=folder, jobs=1)
    assert len(sweep(scenario, {"sweep.replications": 3}, out=folder, jobs=1, force=True).runs) == 6


def test_an_early_folders_one_sink_is_converted():
    (world,) = load(FIXTURES / "run-1").facts["worlds"].values()
    assert world["sinks"] == {"sink": [0, 0]}
    assert "sink" not in world


def test_a_run_with_alarms_opens_with_its_replay_and_exports_where_its_files_hold_the_detector(tmp_path):
    folder = shutil.copytree(FIXTURES / "alarms-1", tmp_path / "run")
    assert "levelled" in str(load(folder).replay.data)
    for name in ("fixed", "linear"):
        assert export(folder, tmp_path / f"{name}.h", strategy=name).agreement == 1
    with pytest.raises(InputError, match="Run the scenario again"):
        export(folder, tmp_path / "levelled.h", strategy="levelled")
    assert len(export(folder, tmp_path / "node", strategy="levelled", library=True).files) == 4
