"""The same sweep gives the same bytes wherever it runs, and whatever is killed on the way."""

import signal
import socket
import subprocess
import sys

import pytest

import wsnmerge as wm
from wsnmerge.api import studies
from wsnmerge.errors import InputError
from wsnmerge.results import load
from wsnmerge.scenario import plugins
from wsnmerge.studies import workers
from wsnmerge.studies.workers import Store, Task, TaskFailure, Workers

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="kills with SIGKILL")

# `fragile` is `readings`, but kills its own process in the third world if it finds a fuse.
PLUGIN = """
import os, pathlib, signal
from wsnmerge.kinds import FAMILIES

class Fragile(FAMILIES["strategy"]["readings"], kind="fragile"):
    def deploy(self, deployment):
        fuse = pathlib.Path(__file__).with_name("fuse")
        if deployment.seed == 3 and fuse.exists():
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().deploy(deployment)
"""
SCENARIO = """
rounds: 1
data: {kind: file, path: log.csv, label: label}
network: {layout: {kind: random, count: 4}}
strategies: {sample: sample, fragile: fragile}
sweep: {replications: 3, vary: {strategies.sample.budget: [58 B, 116 B]}}
"""


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(studies, "report", load)


@pytest.fixture
def folder(tmp_path):
    rows = (f"{n * 7 % 31},{n * 11 % 17},{'ab'[n * 7 % 31 + n % 9 > 19]}" for n in range(400))
    (tmp_path / "log.csv").write_text("\n".join(["u,v,label", *rows]))
    (tmp_path / "scenario.yaml").write_text(SCENARIO)
    (tmp_path / "fragile.py").write_text(PLUGIN)
    plugins.load_plugin(tmp_path / "fragile.py")
    yield tmp_path
    plugins._forget("wsnmerge_plugin_fragile")


def sweep(folder, out, **options):
    """The bytes of runs.csv, and how many runs were not in the store."""
    totals = [0]
    options.setdefault("progress", lambda _, total: totals.append(total))
    assert not wm.sweep(folder / "scenario.yaml", out=folder / out, **options).failures
    return (folder / out / "runs.csv").read_bytes(), totals[-1]


def test_two_jobs_give_what_one_does_though_a_worker_is_lost(folder, caplog):
    expected = sweep(folder, "one", jobs=1)
    (folder / "fuse").touch()
    assert sweep(folder, "two", jobs=2) == expected
    assert "A worker was lost" in caplog.text


def test_a_killed_sweep_goes_on_where_it_was(folder):
    expected, _ = sweep(folder, "whole", jobs=1)
    (folder / "fuse").touch()
    command = ["sweep", "scenario.yaml", "--plugin", "fragile.py", "--jobs", "1", "--out", "killed"]
    assert (
        subprocess.run([sys.executable, "-m", "wsnmerge", *command], cwd=folder).returncode == -signal.SIGKILL
    )
    assert sweep(folder, "killed", jobs=1) == (expected, 1)


def test_editing_a_plugin_runs_the_points_again(folder):
    sweep(folder, "out", jobs=1)
    (folder / "fragile.py").write_text(PLUGIN + "\nEDITED = True\n")
    plugins.load_plugin(folder / "fragile.py")
    assert sweep(folder, "out", jobs=1)[1] == 9


def test_a_dask_cluster_gives_the_same_without_our_files_though_a_worker_is_lost(folder):
    distributed = pytest.importorskip("distributed")
    expected, _ = sweep(folder, "one", jobs=1)
    (folder / "fuse").touch()

    def remove_files(*_):
        for name in ("log.csv", "fragile.py"):
            (folder / name).unlink(missing_ok=True)

    settings = {
        "host": "127.0.0.1",
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "local_directory": str(folder / "scratch"),
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as dask:
        assert sweep(folder, "dask", scheduler=dask.scheduler_address, progress=remove_files)[0] == expected
    assert not (folder / "fuse").exists()


def test_a_scheduler_that_does_not_answer_is_named(folder, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at '{address}'"):
            sweep(folder, "out", scheduler=address)


def test_a_failure_keeps_its_cause_and_is_not_stored(tmp_path):
    store = Store(tmp_path)
    answers = Workers(store, jobs=1).perform([Task("good", divmod, 7, (2,)), Task("bad", divmod, 7, (0,))])
    assert answers["good"] == store.get("good") == [3, 1]
    assert isinstance(answers["bad"], TaskFailure) and answers["bad"].cause.startswith("ZeroDivisionError")
    assert store.get("bad") is None


def test_a_task_that_always_ends_its_worker_fails_alone():
    tasks = [Task("fatal", signal.raise_signal, signal.SIGKILL, ()), Task("good", divmod, 7, (2,))]
    answers = Workers(Store(None), jobs=2).perform(tasks)
    assert answers["good"] == [3, 1]
    assert "worker process died" in answers["fatal"].cause
