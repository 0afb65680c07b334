import errno
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.cli import terminal

pytest_plugins = ["tests.fixtures"]

SMALL = """\
name: ../small
rounds: 2
data: {kind: fire, readings_per_round: 20, test_rows: 50, positive: fire}
network: {layout: {kind: grid, count: 4}, mote: telosb}
strategies:
  "[bold]:x:": readings
  means: averages
"""


@pytest.fixture(autouse=True)
def small(tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL)


def test_a_run_prints_its_table_and_its_notes_apart(command, no_figures):
    done = command("run", "small.yaml")
    assert done.status == 0
    header = done.out.partition("─")[0].splitlines()[-1]
    assert header.split()[:2] == ["Strategy", "Energy"]
    assert "\n[bold]:x: " in done.out
    assert all(word in done.out for word in ("projected", "silent", "split:", "Recall"))
    assert max(map(len, done.out.splitlines())) <= 80
    assert "Note: No radio range is given" in done.err


def test_a_run_ends_by_saying_where_its_figures_are(command):
    done = command("run", "small.yaml", "--set", "strategies={p: packets}")
    figures = Path(done.err.splitlines()[-1].removeprefix("Figures: "))
    assert figures == Path("out/small/figures")
    assert list(figures.glob("*.png"))


def test_results_are_never_overwritten_unasked(command, no_figures, monkeypatch):
    command("run", "small.yaml")
    first = Path("out/small/summary.csv").read_bytes()
    assert "out/small-2" in command("run", "small.yaml").err.replace("\\", "/")
    assert Path("out/small-2/summary.csv").read_bytes() == first
    again = ("run", "small.yaml", "--out", "out/small", "--set", "seed=2")
    with monkeypatch.context() as patch:
        patch.setattr("wsnmerge.api.studies.run_once", lambda *_: pytest.fail("The work began."))
        refused = command(*again)
    assert (refused.status, refused.out) == (2, "")
    assert "--force" in refused.err
    assert Path("out/small/summary.csv").read_bytes() == first
    assert command(*again, "--force").status == 0
    assert Path("out/small/summary.csv").read_bytes() != first


def test_a_sweep_resumes_in_its_default_folder(command, no_figures):
    for replications in (1, 2):
        assert (
            command("sweep", "small.yaml", "-j", 1, "--set", f"sweep.replications={replications}").status == 0
        )
    assert [folder.name for folder in Path("out").iterdir()] == ["small-sweep"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "small.yaml", "--set", "period=3 m"], "--set period=3 m: period:"),
        (["run", "absent.yaml"], "no such scenario"),
        (["run", "small.yaml", "--plugin", "absent.py"], "cannot be read"),
        (["run", "small.yaml", "--out", "small.yaml"], "--out"),
        (["report", "."], "no results"),
        (["inspect", "absent.csv"], "absent.csv"),
        (["inspect", "small.yaml", "--dates", "monday"], "--dates"),
        (["merge", "absent.json", "b.json", "--out", "c.json"], "absent.json"),
        (["list", "radios"], "Did you mean 'radio'"),
        (["check", "small.yaml", "--set", "round=1"], "Did you mean 'rounds'"),
    ],
)
def test_wrong_input_gives_one_line_and_status_2(command, words, message):
    done = command(*words)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("failure", "message"),
    [(KeyboardInterrupt(), "Interrupted."), (OSError(errno.ENOSPC, "No space left"), "Error: No space left")],
)
def test_other_failures_give_status_1_without_a_traceback(command, monkeypatch, failure, message):
    def fail(*_):
        raise failure

    monkeypatch.setattr("wsnmerge.api.studies.run_once", fail)
    done = command("run", "small.yaml")
    assert (done.status, done.err.strip()) == (1, message)


def test_inspect_takes_the_readers_settings(command):
    Path("a.csv").write_text("1;x\n-200;y\n4;z\n")
    found = json.loads(command("inspect", "a.csv", "--json", "--columns", "t, c", "--missing", "-200").out)
    described = [[column[key] for key in ("name", "type", "missing", "mean")] for column in found["columns"]]
    assert (found["rows"], described) == (3, [["t", "number", 1, 2.5], ["c", "text", 0, None]])


def test_merge_does_the_algebra_on_files(command):
    Path("a.txt").write_text("IF t < 5 THEN cold\nIF t >= 5 THEN hot\n")
    Path("b.txt").write_text("IF t < 7 THEN cold\nIF t >= 7 THEN hot\n")
    done = command("merge", "a.txt", "b.txt", "--range", "t=0:10", "--scheme", "[0, 1]", "--out", "c.txt")
    assert done.status == 0, done.err
    assert Path("c.txt").read_text().count("THEN") == 3


def test_init_without_a_table_writes_a_valid_scenario(command):
    assert command("init").status == 0
    assert "50" in command("check", "scenario.yaml").out
    assert command("init").status == 2


@pytest.mark.parametrize(("high", "border_suits"), [(100, True), (20, False)])
def test_init_lets_the_first_run_show_whether_a_straight_border_suits_a_log(command, high, border_suits):
    heat, wind = np.random.default_rng(0).uniform(0, 30, (2, 1200)).round(1)
    log = pd.DataFrame({"time": pd.date_range("2025-05-01", periods=1200, freq="10min"), "heat": heat})
    log.assign(wind=wind, label=np.where((heat > 10) & (heat < high), "in", "out")).to_csv(
        "log.csv", index=False
    )
    assert command("init", "log.csv").status == 0
    accuracy = wm.run("scenario.yaml").summary.set_index("strategy")["accuracy"]
    assert accuracy["merged"] > 0.85
    # Where the class is the middle third of a range, no line gets more than two thirds of the rows right.
    assert accuracy["straight"] > 0.9 if border_suits else accuracy["straight"] < 0.72


def test_list_and_schema_print_to_standard_output(command):
    assert {"fire", "merge", "cc2420", "stream"} <= set(command("list").out.split())
    assert "strategies" in json.loads(command("schema").out)["properties"]


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "wsnmerge", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "learning-curves" in done.stdout
    assert imported.isdisjoint({"numpy", "pydantic", "rich.console", "ruamel.yaml"})


def test_a_wide_table_is_split_and_no_figure_is_broken(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    terminal.show_table(["Name", *"abcdef"], [["x\x1b[2J", *(f"{n}.5 ± 0.1 mJ" for n in range(6))]])
    out = capsys.readouterr().out
    assert all(f"{n}.5 ± 0.1 mJ" in out for n in range(6))
    assert max(map(len, out.splitlines())) <= 40
    assert out.count("x?[2J") == 3


def test_a_log_gets_the_time_left(capsys, monkeypatch):
    clock = iter([0, 0, 1, 30])
    monkeypatch.setattr(terminal, "monotonic", lambda: next(clock))
    with terminal.progress("sweep") as update:
        for done in (50, 51, 60):
            update(done, 100)
    assert capsys.readouterr().err == "sweep: 60% done, about 2 min 0 s left\n"
