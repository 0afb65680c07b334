import errno
import json
import math
import os
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from wsnmerge.errors import InputError
from wsnmerge.results import Destination, Result, folder, load
from wsnmerge.results.folder import in_use


def result(value=1, **more):
    tables = {"summary": pd.DataFrame({"a": [value]}), "rounds": pd.DataFrame({"b": [value]})}
    return Result("run", "test", "Found.", tables, **more)


def contents(path):
    return {
        file.relative_to(path).as_posix(): file.read_bytes() for file in path.rglob("*") if file.is_file()
    }


def edit_manifest(path, **changes):
    manifest = path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))


@pytest.fixture
def saved(tmp_path):
    Destination(tmp_path / "out", "run").save(result(models={"../x": {"m": 1}}, scope=["a"]))
    return tmp_path / "out"


def test_a_result_reads_back_and_stays_inside_its_folder(saved):
    assert load(saved).models == {"../x": {"m": 1}}
    assert list(load(saved).summary["a"]) == [1]
    assert list(saved.parent.iterdir()) == [saved]


def test_results_are_not_overwritten_unasked(saved):
    before = contents(saved)
    with pytest.raises(InputError, match="--force"):
        Destination(saved, "run").save(result(2))
    assert contents(saved) == before


def test_a_study_replaces_only_results_that_it_contains(saved):
    Destination(saved, "run", scope=["a", "b"]).check()
    for other in (Destination(saved, "run", scope=["b"]), Destination(saved, "decay", scope=["a"])):
        with pytest.raises(InputError, match="already holds"):
            other.check()


def test_forcing_removes_old_results_and_nothing_of_the_user(saved):
    (saved / "notes.csv").write_text("mine")
    (saved / "models/mine.json").write_text("mine")
    Destination(saved, "run", force=True).save(result(2))
    assert [path.name for path in (saved / "models").iterdir()] == ["mine.json"]
    assert (saved / "notes.csv").read_text() == "mine"
    assert list(load(saved).summary["a"]) == [2]


def test_a_file_of_the_user_with_a_name_of_ours_is_kept(tmp_path):
    (tmp_path / "nodes.csv").write_text("mine")
    with pytest.raises(InputError, match=r"already holds nodes\.csv"):
        Destination(tmp_path, "run").check()
    with pytest.raises(InputError, match=r"replace the input nodes\.csv"):
        Destination(tmp_path, "run", force=True, inputs=[tmp_path / "nodes.csv"]).check()


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="not a folder"):
        Destination(tmp_path / "file" / "out", "run", force=True).check()


def test_a_manifest_cannot_have_files_outside_deleted(saved):
    (saved.parent / "mine").write_text("mine")
    edit_manifest(saved, files=["../mine"])
    Destination(saved, "run", force=True).save(result(2))
    assert (saved.parent / "mine").exists()


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_stop_while_writing_leaves_the_earlier_results_whole(saved, monkeypatch, stop):
    def write_half(frame, path):
        path.write_text("a,")
        raise stop

    before = contents(saved)
    monkeypatch.setattr(folder, "write_table", write_half)
    with pytest.raises(type(stop)):
        Destination(saved, "run", force=True).save(result(2))
    assert contents(saved) == before


def test_ctrl_c_while_files_are_moved_in_does_not_mix_two_runs(saved, monkeypatch):
    replace, stops = Path.replace, [KeyboardInterrupt()]

    def interrupted(path, target):
        if path.name == "summary.csv" and stops:
            raise stops.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Destination(saved, "run", force=True).save(result(2))
    assert (load(saved).summary["a"][0], load(saved).rounds["b"][0]) == (2, 2)


def test_a_newer_format_is_neither_read_nor_overwritten(saved):
    edit_manifest(saved, format_version=2)
    for attempt in (lambda: load(saved), Destination(saved, "run", force=True).check):
        with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
            attempt()


@pytest.mark.parametrize("name", ["manifest.json", "summary.csv"])
@pytest.mark.parametrize("damage", [b"", b"[]", b"\xff\xfe\x00", b"a\ntext\n", b"a\n1\n2\n"])
def test_a_damaged_file_is_named(saved, name, damage):
    (saved / name).write_bytes(damage)
    with pytest.raises(InputError, match=f"{name}: This file of the results cannot be read"):
        load(saved)


class Killed(BaseException):
    """Nothing of the program runs after it."""


def test_a_kill_at_any_step_leaves_one_whole_run(tmp_path, monkeypatch):
    steps_left = [math.inf]

    def deadly(real):
        def step(*arguments, **options):
            steps_left[0] -= 1
            if steps_left[0] < 0:
                raise Killed
            return real(*arguments, **options)

        return step

    for name in ("replace", "rename", "unlink", "rmdir"):
        monkeypatch.setattr(os, name, deadly(getattr(os, name)))
    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(Path, name, deadly(getattr(Path, name)))
    opened = []
    for steps in range(40):
        out = tmp_path / str(steps)
        Destination(out, "run").save(result(1, models={"old": {}}))
        steps_left[0] = steps
        with suppress(Killed):
            Destination(out, "run", force=True).save(result(2))
        ended, steps_left[0] = steps_left[0] >= 0, math.inf
        assert len({path.read_text().split()[1] for path in out.glob("*.csv")}) <= 1
        found = load(out)
        opened.append((found.summary["a"][0], found.rounds["b"][0], len(list(out.glob("models/*")))))
    assert ended
    assert opened == sorted(opened)
    assert set(opened) == {(1, 1, 1), (2, 2, 0)}


def test_no_file_is_deleted_while_it_is_open(tmp_path, monkeypatch):
    unlink = Path.unlink

    def as_on_windows(path, **options):
        if path.resolve() in {Path(file.path) for file in psutil.Process().open_files()}:
            raise PermissionError
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", as_on_windows)
    with in_use(tmp_path / "new" / "out"):
        pass
    assert not list(tmp_path.iterdir())
