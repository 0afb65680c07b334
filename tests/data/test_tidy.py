"""Each folder of `exports/` has a made-up export, and in `clean.csv` what it holds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.api.starting import init
from wsnmerge.cli import main
from wsnmerge.data.site.positions import read_positions
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load
from wsnmerge.tables.options import TableFormat

EXPORTS = Path(__file__).parent / "exports"
CASES = sorted(folder.name for folder in EXPORTS.iterdir())
PLACES = [case for case in CASES if case.startswith("positions")]
# What the file leaves open, as the first run's note spells it.
OPTIONS = {
    "dst-local-time": "--zone Europe/Berlin",
    "wide-column-per-node": "--shape wide",
}


def export(case):
    others = ("clean.csv", "readings.csv", "scenario.yaml")
    return next(path for path in (EXPORTS / case).iterdir() if path.name not in others)


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code, "".join(capsys.readouterr())


def rows(path):
    return pd.read_csv(path).assign(time=lambda table: pd.to_datetime(table["time"], utc=True))


@pytest.mark.parametrize("case", sorted(set(CASES) - set(PLACES)))
def test_tidy_gives_the_clean_rows_and_init_a_scenario_that_reads_them(case, tmp_path, capsys):
    out, options = tmp_path / "tidy.csv", OPTIONS.get(case, "")
    if options:
        assert options in command(capsys, "tidy", export(case), "--out", tmp_path / "first.csv")[1]
    options = options.split() + ["--quantity", "temperature"] * ("wide" in options)
    clean = rows(EXPORTS / case / "clean.csv")

    assert command(capsys, "tidy", export(case), "--out", out, *options)[0] == 0
    pd.testing.assert_frame_equal(rows(out), clean, check_dtype=False)

    assert command(capsys, "init", export(case), "--out", tmp_path / "a.yaml", *options)[0] == 0
    scenario = load(tmp_path / "a.yaml")
    inputs = read_inputs(scenario)
    examples = inputs.dataset.examples
    assert [sensor.name for sensor in examples.sensors] == list(clean.columns[2:])
    assert set(examples.nodes) == set(clean["node"].astype(str))
    assert sorted(examples.taken) == [time.timestamp() for time in clean["time"]]
    assert np.nansum(examples.x, axis=0) == pytest.approx(clean.iloc[:, 2:].sum().to_numpy())
    assert build_world(scenario, inputs, 1).feed.split == "time"


def test_a_long_table_runs(tmp_path):
    init(export("home-assistant-history"), tmp_path / "a.yaml")
    assert wm.run(tmp_path / "a.yaml").summary["accuracy"].notna().all()


@pytest.mark.parametrize("case", PLACES)
def test_positions_are_those_of_the_clean_file(case):
    format = TableFormat(columns=["id", "lon", "lat"]) if "degrees" in case else None
    clean = read_positions(EXPORTS / case / "clean.csv")
    found = read_positions(export(case), format)
    if "wrong-name" in case:
        found = read_inputs(load(EXPORTS / case / "scenario.yaml")).positions

    assert sorted(found.names) == sorted(clean.names)
    order = [found.names.index(name) for name in clean.names]
    assert found.metres[order] == pytest.approx(clean.metres, abs=1e-6)


def test_what_positions_leave_open_is_noted():
    assert "degrees" in " ".join(read_positions(export("positions-degrees-as-xy")).notes)
    assert "lack of coordinates" in " ".join(read_positions(export("positions-some-missing")).notes)


def test_a_pattern_that_the_shell_has_expanded_is_one_table(tmp_path, capsys):
    files = sorted(export("file-per-node-per-day").iterdir())

    command(capsys, "init", *files, "--out", tmp_path / "all.yaml")
    command(capsys, "init", *files[:4], "--out", tmp_path / "some.yaml")

    assert load(tmp_path / "all.yaml").data.path.name == "*.csv"
    assert [file.name for file in load(tmp_path / "some.yaml").data.files()] == [
        file.name for file in files[:4]
    ]


def test_tidy_replaces_a_file_only_by_force_and_never_its_input(write, capsys):
    log, kept = write("time,t\n2024-01-01,1\n2024-01-02,2\n"), write("mine", "kept.csv")

    assert command(capsys, "tidy", log, "--out", kept)[0] == 2
    assert command(capsys, "tidy", log, "--out", log, "--force")[0] == 2
    assert (kept.read_text(), log.read_text().count("T")) == ("mine", 0)
    assert command(capsys, "tidy", log, "--out", kept, "--force")[0] == 0
    assert kept.read_text() == "time,t\n2024-01-01T00:00:00,1\n2024-01-02T00:00:00,2\n"


def test_inspect_shows_the_roles():
    found = wm.inspect(export("wrong-time-column"))

    assert (found.shape, found.node, found.time) == ("tidy", "node", ["_time"])
    assert [column.name for column in found.columns if column.role == "quantity"] == [
        "temperature",
        "humidity",
    ]
