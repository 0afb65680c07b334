"""What could flatter a result, or has no effect, is said."""

import numpy as np
import pytest

from wsnmerge.api.starting import init
from wsnmerge.errors import InputError
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load


def log(time=lambda step: f"2024-01-01 {step // 10:02}:{step % 10 * 6:02}", nodes="ab", name="time"):
    """Four hours, with ten readings an hour. `v` is a hundred times the node's place, plus the step."""
    rows = (
        f"{time(step)},{node},{100 * place + step},{step * 7 % 11},{'xy'[step % 3 == 0]}\n"
        for step in range(40)
        for place, node in enumerate(nodes, 1)
    )
    return f"{name},node,v,w,label\n" + "".join(rows)


def said(feed):
    return " ".join(feed.notes)


def test_a_spreadsheets_days_replay_like_dates(feed_of):
    serial = log(lambda step: f"{45_292 + step / 240:.6f}")
    feeds = [feed_of(text, rounds=3, node="node") for text in (log(), serial)]

    assert [feed.split for feed in feeds] == ["time", "time"]
    assert feeds[1].readings(0, 2).x[:, 0].tolist() == list(range(110, 120))


def test_a_time_unit_overrules_the_guess_at_days(feed_of):
    feed = feed_of(log(lambda step: 40_000.5 + step), period=10, node="node", time="time", time_unit="1 s")
    assert len(feed.readings(0, 1)) == 10


@pytest.mark.parametrize("time", [lambda step: f"slot {step}", lambda step: 3 * step])
def test_a_log_whose_time_was_not_read_is_not_split_at_random(time, feed_of):
    with pytest.raises(InputError, match=r"`time: \[time\]`"):
        feed_of(log(time), node="node")
    assert feed_of(log(time), node="node", time="none").split == "random"
    assert feed_of(log(time, name="plot"), node="node").split == "random"
    assert feed_of(log(lambda step: step * 7 % 13), node="node").split == "random"


def test_a_run_asks_for_the_columns_of_a_calendar(feed_of):
    with pytest.raises(InputError, match=r"`time: \[YY, MM, DD, hh\]`"):
        feed_of(log(lambda step: f"2024,1,{1 + step // 24},{step % 24}", name="YY,MM,DD,hh"), node="node")


def test_two_attributes_may_differ_in_case_alone(feed_of):
    feed = feed_of(log().replace("v,w", "MM,mm"), node="node", attributes=["mm", "MM"])
    assert feed.readings(0, 1).x[1].tolist() == [7, 101]


def test_thinning_a_log_says_how_much_is_left_out(feed_of):
    assert "leaves out 80.0% of the log: nodes take 12 of its 60" in said(
        feed_of(log(), rounds=3, node="node", readings_per_round=2)
    )
    assert "leaves out" not in said(feed_of(log(), rounds=3, node="node", readings_per_round=10))


def test_ranges_that_know_later_rounds_are_named(feed_of):
    assert "The ranges of w come from" in said(feed_of(log(), rounds=3, node="node", ranges={"v": [0, 300]}))
    assert "The ranges of" not in said(feed_of(log(), rounds=1, node="node"))


def test_init_takes_ranges_from_the_first_period(write, tmp_path):
    lines = log().splitlines(keepends=True)
    spoilt = lines[:50] + [line.replace(",a,", ",a,77") for line in lines[50:]]
    for name, text in (("plain", lines), ("spoilt", spoilt)):
        init(write("".join(text), f"{name}.csv"), tmp_path / f"{name}.yaml")
    plain, later = (load(tmp_path / f"{name}.yaml").data.ranges for name in ("plain", "spoilt"))

    assert plain == later
    assert plain["v"][0] < 100 < 210 < plain["v"][1] < 300


def test_testing_on_training_rows_is_a_warning(feed_of, write):
    lines = log().splitlines(keepends=True)
    write("".join(lines[:1] + lines[51:]), "overlap.csv")
    write("".join(lines[:1] + lines[61:]), "apart.csv")
    readings = "".join(lines[:61])

    assert "60 of the 60 test rows are also" in said(feed_of(readings, node="node", test="log.csv"))
    assert "10 of the 30 test rows are also" in said(feed_of(readings, node="node", test="overlap.csv"))
    assert "Warning" not in said(feed_of(readings, node="node", test="apart.csv"))


def test_rows_that_recur_by_chance_are_no_leak(feed_of, write):
    rows = [f"{a},{b},{'xy'[a]}\n" for a, b in np.random.default_rng(0).integers(0, 2, (100, 2))]
    write("a,b,label\n" + "".join(rows[70:]), "test.csv")
    assert "Warning" not in said(feed_of("a,b,label\n" + "".join(rows[:70]), test="test.csv"))


@pytest.mark.parametrize("nodes", ["123456", "abcdef"])
def test_rows_stay_at_their_places_when_one_becomes_the_sink(nodes, write):
    data = {"kind": "file", "path": str(write(log(nodes=nodes))), "node": "node", "label": "label"}
    network = {"layout": {"kind": "grid", "count": 6}, "sink": "4"}
    scenario = load({"period": "1 h", "data": data, "network": network, "strategies": {"all": "readings"}})

    feed = build_world(scenario, read_inputs(scenario), 1).feed

    assert [feed.readings(node, 1).x[0, 0] for node in range(5)] == [100, 200, 300, 500, 600]
    assert f"Dropped 40 rows of nodes that are sinks: {nodes[3]}." in feed.notes


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        (
            {"attributes": ["v"], "ranges": {"w": [0, 9]}},
            "`ranges.w` has no effect, since that is no attribute.",
        ),
        ({"sheet": "Log"}, "`sheet` has no effect, since this is a text file."),
        ({"time_unit": "1 s"}, "`time_unit` has no effect, since 'time' holds dates."),
    ],
)
def test_a_setting_without_effect_is_noted(settings, note, feed_of):
    assert note in said(feed_of(log(), node="node", **settings))
