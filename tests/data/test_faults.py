"""Each fault against a table that is small enough to work by hand."""

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.scenario.inputs import lay_out, read_inputs
from wsnmerge.scenario.load import load

NETWORK = {"layout": {"kind": "points", "names": ["a", "b"], "positions": [[10, 0], [20, 0]]}}
# Each node reads twice an hour: T counts 0, 1, 2 ... at a and 100, 101 ... at b, and H is ten times T.
LOG = "t,node,T,H,label\n" + "".join(
    f"{1800 * k},{node},{base + k},{10 * (base + k)},{'xyz'[k % 3]}\n"
    for k in range(8)
    for node, base in (("a", 0), ("b", 100))
)


def feed_of(scenario, seed=1):
    loaded = load(scenario)
    return lay_out(loaded, read_inputs(loaded), seed).feed


@pytest.fixture
def logged(write):
    def logged(*faults, text=LOG):
        data = {"kind": "file", "path": str(write(text)), "label": "label", "node": "node", "time": "t"}
        data |= {"time_unit": "1 s", "split": "time", "ranges": {"T": [0, 200], "H": [0, 2000]}}
        return feed_of({"rounds": 3, "data": data | {"faults": list(faults)}, "network": NETWORK})

    return logged


def read(feed, node=0):
    return wm.Rows.join([feed.readings(node, round_) for round_ in (1, 2, 3)])


@pytest.mark.parametrize(
    ("fault", "temperatures", "humidities"),
    [
        ({"kind": "stuck", "round": 2}, [0, 1, 1, 1, 1, 1], [0, 10, 10, 10, 10, 10]),
        ({"kind": "stuck", "attribute": "H"}, [0, 1, 2, 3, 4, 5], [0] * 6),
        ({"kind": "offset", "round": 3}, [0, 1, 2, 3, 54, 55], [0, 10, 20, 30, 540, 550]),
        ({"kind": "offset", "attribute": "T", "by": -2}, [-2, -1, 0, 1, 2, 3], [0, 10, 20, 30, 40, 50]),
        (
            {"kind": "drift", "attribute": "T", "by": 4, "every": "1 h", "round": 2},
            [0, 1, 2, 5, 8, 11],
            [0, 10, 20, 30, 40, 50],
        ),
    ],
)
def test_a_sensor_fault_alters_one_node_from_its_round_on(logged, fault, temperatures, humidities):
    sound, faulty = logged(), logged({**fault, "nodes": ["a"]})
    assert read(faulty).x.T.tolist() == [temperatures, humidities]
    assert read(faulty).y.tolist() == read(sound).y.tolist() == [0, 1, 2, 0, 1, 2]
    assert read(faulty, 1).x.tolist() == read(sound, 1).x.tolist()
    assert faulty.test(2).x.tolist() == sound.test(2).x.tolist()


def test_a_stuck_sensor_keeps_its_gaps_and_holds_the_last_value_that_it_had(logged):
    text = LOG.replace("a,1,10", "a,,10").replace("a,4,40", "a,,40")
    x = read(logged({"kind": "stuck", "nodes": ["a"], "round": 2}, text=text)).x
    np.testing.assert_array_equal(x[:, 0], [0, np.nan, 0, 0, np.nan, 0])


def test_wrong_labels_are_the_next_class(logged):
    feed = logged({"kind": "wrong-labels", "nodes": ["a"], "round": 2})
    assert read(feed).y.tolist() == [0, 1, 0, 1, 2, 0]
    assert feed.test(2).y.tolist() == [1, 1, 2, 2]


def test_a_liar_repeats_its_rows_but_senses_each_once(logged):
    feed = logged({"kind": "liar", "nodes": ["a"], "round": 3, "factor": 3})
    assert read(feed).x[:, 0].tolist() == [0, 1, 2, 3, 4, 4, 4, 5, 5, 5]
    assert read(feed).y.tolist() == [0, 1, 2, 0, 2, 2, 2, 0, 0, 0]
    assert len(feed.recording.taken(3)) == 4


def fire(*faults, **more):
    data = {"kind": "fire", "readings_per_round": 50, "test_rows": 100, "faults": list(faults), **more}
    network = {"layout": {"kind": "grid", "count": 10}}
    return {"rounds": 2, "data": data, "network": network, "strategies": {"averages": "averages"}}


def test_noise_has_its_deviation_and_is_the_same_each_time():
    scenario = fire({"kind": "noise", "share": 1, "attribute": "wind", "by": 3}, readings_per_round=4000)
    errors = feed_of(scenario).readings(0, 2).x - feed_of(fire(readings_per_round=4000)).readings(0, 2).x
    assert errors.std(axis=0) == pytest.approx([0, 0, 0, 3], abs=0.1)
    assert errors.mean() == pytest.approx(0, abs=0.05)
    assert feed_of(scenario).readings(3, 2).x.tolist() == feed_of(scenario).readings(3, 2).x.tolist()


def test_a_larger_share_adds_nodes_and_another_seed_picks_others():
    def struck(share, seed=1):
        return set(feed_of(fire({"kind": "stuck", "share": share}), seed).faulty.struck)

    assert [len(struck(share)) for share in (0, 0.04, 0.1, 0.25, 1)] == [0, 0, 1, 3, 10]
    assert struck(0.1) < struck(0.3) < struck(0.5) != struck(0.5, seed=2)


def test_no_fault_changes_no_result():
    plain = fire()
    del plain["data"]["faults"]
    for scenario in (fire(), fire({"kind": "liar", "share": 0})):
        pd.testing.assert_frame_equal(wm.run(scenario).summary, wm.run(plain).summary)


def test_a_sweep_varies_a_fault():
    scenario = fire({"kind": "wrong-labels", "share": 0})
    scenario["sweep"] = {"replications": 1, "vary": {"data.faults.0.share": [0, 1]}}
    sound, wrong = wm.sweep(scenario, jobs=1).points["accuracy"]
    assert sound > 0.6 > 0.3 > wrong


def test_a_stuck_sensor_misses_a_real_fire_and_a_drifting_one_raises_false_alarms():
    def run(*faults):
        data = {"kind": "wildfire", "fires_per_year": 700, "nuisances": 0, "faults": list(faults)}
        scenario = {"duration": "4 d", "period": "1 d", "timing": "continuous", "alarms": {}, "data": data}
        strategies = {"rule": {"kind": "rule", "when": "smoke > 80"}}
        return wm.run(scenario | {"network": NETWORK, "strategies": strategies}).summary.iloc[0]

    sound, stuck = run(), run({"kind": "stuck", "share": 1})
    drifting = run({"kind": "drift", "share": 0.5})
    assert sound["events"] == stuck["events"] == drifting["events"]
    assert sound["events_detected"] > stuck["events_detected"] == 0
    assert drifting["false_alarms_per_week"] > sound["false_alarms_per_week"] == 0


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"kind": "stuck", "nodes": ["zed"]}, "no node 'zed'"),
        ({"kind": "stuck", "share": 0.1, "attribute": "wnd"}, "no attribute 'wnd'"),
        ({"kind": "stuck", "share": 1.5}, "share"),
        ({"kind": "stuck"}, "either `nodes` or `share`"),
        ({"kind": "stuk", "share": 1}, "Unknown fault 'stuk'"),
        ({"kind": "liar", "share": 1, "factor": 1e12}, "factor"),
    ],
)
def test_a_wrong_fault_is_refused_by_name(fault, words):
    with pytest.raises(wm.InputError, match=words):
        wm.run(fire(fault))
