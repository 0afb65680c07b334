import shutil

import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.api import studies
from wsnmerge.errors import InputError
from wsnmerge.results import load

SIZE = "strategies.sized.size"
# One node, 10 m from the sink, sends one frame a round: (size + 17 B) * 8 * (50 nJ + 10 pJ * 10^2).
JOULES_A_BYTE = 8 * 51e-9
PACKETS = {
    "rounds": 1,
    "network": {
        "layout": {"kind": "points", "names": ["n"], "positions": [[10, 0]]},
        "sink": ["0 m", "0 m"],
        "battery": "1 J",
    },
    "strategies": {"fixed": {"kind": "packets", "size": "30 B"}, "sized": "packets"},
    "sweep": {"replications": 2, "vary": {SIZE: ["10 B", "50 B"]}},
}
LEARNING = {
    "rounds": 2,
    "data": {"kind": "fire", "readings_per_round": 40},
    "network": {"layout": {"kind": "random", "count": 6}},
    "strategies": {"readings": "readings", "same": "readings", "sample": "sample"},
    "sweep": {"replications": 3, "vary": {"strategies.*.budget": ["58 B", "232 B"]}},
}


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(studies, "report", load)


@pytest.fixture(scope="module")
def learning():
    return wm.sweep(LEARNING, jobs=1)


def runs_done(scenario, overrides, out, **options):
    totals = [0]
    wm.sweep(scenario, overrides, out=out, jobs=1, progress=lambda _, total: totals.append(total), **options)
    return totals[-1]


def test_an_untouched_strategy_runs_once_a_replication():
    result = wm.sweep(PACKETS, jobs=1)
    assert list(result.runs[SIZE].fillna("")) == ["", "", "10 B", "10 B", "50 B", "50 B"]
    assert list(result.points["energy_j"] / JOULES_A_BYTE) == pytest.approx([47, 27, 67])
    assert list(result.differences["energy_j"] / JOULES_A_BYTE) == pytest.approx([-20, 20, 40])
    assert list(result.rounds.columns[:4]) == [SIZE, "strategy", "replication", "round"]


def test_replication_k_is_the_run_with_the_kth_seed(learning):
    alone = wm.run(LEARNING, {"seed": 3, "strategies.sample.budget": "232 B"}).summary.set_index("strategy")
    third = (
        learning.runs.query("replication == 3").drop_duplicates("strategy", keep="last").set_index("strategy")
    )
    pd.testing.assert_frame_equal(third[alone.columns], alone, check_exact=True)


def test_differences_are_paired(learning):
    twins = learning.differences.query("strategy == 'same'")
    assert (twins[["accuracy_low", "accuracy_high", "energy_j_low", "energy_j_high"]] == 0).all(axis=None)
    assert (learning.points["accuracy_low"] < learning.points["accuracy_high"]).all()


def test_curves_are_means_over_the_replications(learning):
    second = learning.rounds.query("strategy == 'readings' and round == 2")["accuracy"]
    assert learning.round_means.query("strategy == 'readings'")["accuracy"].iloc[1] == pytest.approx(
        second.mean()
    )


def test_the_cheapest_setting_that_meets_the_demands_is_named():
    # 1 J lasts 1 / (bytes * JOULES_A_BYTE) hours: 3,782 days at 27 B, 2,173 at 47 B and 1,524 at 67 B.
    # At worst it lasts 0.8 / 1.2 of that.
    free = {"network.mote.kind": "nrf52840", "network.mote.sleep": "0 W"}
    met = wm.sweep(PACKETS, free | {"sweep.demands.lifetime": "2000 d"}, jobs=1)
    assert list(met.points["verdict"]) == ["in doubt", "met", "not met"]
    assert list(met.points["meets_demands"]) == [False, True, False]
    assert "is “sized” (size 10 B), with a projected 3,782 days" in met.finding
    assert "none meets the demands" in wm.sweep(PACKETS, {"sweep.demands.lifetime": "4000 d"}, jobs=1).finding


def test_a_demand_on_recall_needs_events():
    with pytest.raises(InputError, match=r"data\.positive"):
        wm.sweep(LEARNING, {"sweep.demands.recall": 0.5}, jobs=1)


def test_a_range_is_rounded_for_a_key_of_whole_numbers():
    vary = {SIZE: {"from": "10 B", "to": "100 B", "count": 3, "scale": "log"}}
    assert list(wm.sweep(PACKETS, {"sweep.vary": vary}, jobs=1).points[SIZE][1:]) == ["10 B", "32 B", "100 B"]


def test_a_sweep_does_only_what_is_missing(tmp_path):
    assert runs_done(PACKETS, {}, tmp_path) == 6
    before = (tmp_path / "runs.csv").read_bytes()
    assert runs_done(PACKETS, {}, tmp_path) == 0
    next(tmp_path.glob("store/*/*.json")).write_text('{"format_ver')
    assert runs_done(PACKETS, {}, tmp_path) == 1
    assert (tmp_path / "runs.csv").read_bytes() == before
    more = {"sweep.vary": {SIZE: ["10 B", "20 B", "50 B"]}}
    assert runs_done(PACKETS, more, tmp_path) == 2
    more["strategies"] = {"new": {"kind": "packets", "size": "9 B"}, **PACKETS["strategies"]}
    assert runs_done(PACKETS, more, tmp_path) == 2
    assert runs_done(PACKETS, more | {"sweep.replications": 3}, tmp_path) == 5


def test_another_sweep_needs_force_and_loses_no_stored_run(tmp_path):
    runs_done(PACKETS, {}, tmp_path)
    with pytest.raises(InputError, match="--force"):
        runs_done(PACKETS, {"rounds": 2}, tmp_path)
    assert runs_done(PACKETS, {"rounds": 2}, tmp_path, force=True) == 6
    assert runs_done(PACKETS, {}, tmp_path, force=True) == 0


def test_an_edited_input_runs_again_and_a_moved_one_does_not(tmp_path):
    (first := tmp_path / "first").mkdir()
    (first / "places.csv").write_text("node,x,y\na,10,0\n")
    (first / "s.yaml").write_text(
        "network: {layout: {kind: file, path: places.csv}, sink: [0 m, 0 m]}\nstrategies: {p: packets}\n"
    )
    assert runs_done(first / "s.yaml", {}, first / "out") == 5
    moved = shutil.move(first, tmp_path / "moved")
    assert runs_done(moved / "s.yaml", {}, moved / "out") == 0
    (moved / "places.csv").write_text("node,x,y\na,200,0\n")
    assert runs_done(moved / "s.yaml", {}, moved / "out") == 5


def test_a_failing_point_is_reported_and_the_rest_kept(tmp_path):
    ranges = {"network.channel": "disk", "sweep.vary": {"network.channel.range": ["1 m", "20 m"]}}
    result = wm.sweep(PACKETS, ranges, out=tmp_path, jobs=1)
    assert list(result.points["network.channel.range"]) == ["20 m", "20 m"]
    assert result.failures[0].startswith("fixed (range 1 m), replications 1, 2: ")
    assert "sink" in result.failures[0]
    mended = ranges | {"sweep.vary": {"network.channel.range": ["15 m", "20 m"]}}
    assert runs_done(PACKETS, mended, tmp_path) == 4


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"vary": {"strategies.sized.sise": ["1 B"]}}, "size"),
        ({"vary": {SIZE: ["10 B", "10 m"]}}, "10 m"),
        ({"vary": {"learner.leaves": [2]}}, "No strategy uses"),
        ({"vary": {"network.channel": [{"kind": "disk", "range": "1 m"}]}}, "sink"),
        (
            {"replications": 10_000, "vary": {"seed": {"from": 1, "to": 9999, "count": 9999}}},
            "limit of 1,000,000",
        ),
    ],
)
def test_a_sweep_that_cannot_work_is_refused_and_writes_nothing(sweep, message, tmp_path):
    with pytest.raises(InputError, match=message):
        wm.sweep(PACKETS, {"sweep": sweep}, out=tmp_path / "out", jobs=1)
    assert not (tmp_path / "out").exists()


@pytest.mark.shared
def test_the_shared_check_of_sweeps(shared):
    result = wm.sweep(shared / "checks/sweep.yaml", {"rounds": 1}, jobs=1)
    assert (len(result.runs), len(result.points)) == (16, 4)


def test_the_warnings_of_every_run_are_kept():
    layout = {"kind": "points", "names": ["near", "mid", "far"], "positions": [[10, 0], [40, 0], [90, 0]]}
    sweep = {"replications": 1, "vary": {"network.channel.range": ["20 m", "35 m"]}}
    result = wm.sweep(PACKETS, {"network.layout": layout, "network.channel": "disk", "sweep": sweep}, jobs=1)
    assert "mid" in result.notes[0]
    assert list(result.warnings["network.channel.range"]) == ["35 m", "35 m"]
