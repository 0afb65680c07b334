"""Alarms on small logs, each against a hand calculation.

Three nodes stand in a line, a next to the sink and c farthest, and each reads once a minute. An alarm of
8 B is 25 B on air, so a hop takes 0.8 ms at 250 kbit/s.
"""

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from tests.simulation.worlds import tracing
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load
from wsnmerge.simulation.run import simulate

HOP, HOUR = 0.0008, 3600
RULE = {"kind": "rule", "when": "heat > 55"}
LINE = {
    "layout": {"kind": "points", "names": ["a", "b", "c"], "positions": [[40, 0], [80, 0], [120, 0]]},
    "sink": ["0 m", "0 m"],
    "channel": {"kind": "disk", "range": "50 m"},
}


def fire(node, first, *heats):
    return {(node, first + minute): (heat, "fire") for minute, heat in enumerate(heats)}


def glitch(node, first, count=1):
    return {(node, first + minute): (70, "calm") for minute in range(count)}


def crash(node, round_):
    return [
        {
            "kind": "region",
            "centre": [f"{40 * ' abc'.index(node)} m", "0 m"],
            "radius": "1 m",
            "round": round_,
        }
    ]


@pytest.fixture
def scenario(tmp_path):
    """Five rounds of an hour, on a log that is calm but for the given readings, by node and minute."""

    def made(readings, strategy=RULE, labels=None, network=None, **alarms):
        rows = [
            (pd.Timestamp("2025-07-01") + pd.Timedelta(minutes=minute), node, *reading)
            for minute in range(360)
            for node in "abc"
            for reading in [readings.get((node, minute), (20 + minute % 3, "calm"))]
        ]
        pd.DataFrame(rows, columns=["time", "node", "heat", "state"]).to_csv(
            tmp_path / "log.csv", index=False
        )
        data = {"kind": "file", "path": str(tmp_path / "log.csv"), "node": "node", "label": "state"}
        data |= {"positive": "fire", "attributes": ["heat"], "ranges": {"heat": [0, 100]}, "labels": labels}
        return {
            "timing": "continuous",
            "rounds": 5,
            "period": "1 h",
            "data": data,
            "network": LINE | (network or {}),
            "alarms": alarms,
            "strategies": {"tried": strategy},
        }

    return made


def raised(result):
    """Each alarm's node and minute."""
    return [(node, round(time / 60)) for node, time in result.alarms[["node", "raised_s"]].to_numpy()]


def record_of(scenario, strategy=None, trace=None):
    settings = load(scenario)
    world, watchers = (
        build_world(settings, read_inputs(settings), 1),
        [tracing(trace)] if trace is not None else [],
    )
    return simulate(world, strategy or settings.strategies["tried"], *watchers)


STORY = fire("c", 130, 30, 40, 50, 60, 70) | fire("b", 200, 40, 45) | glitch("a", 250)


def test_a_fire_that_is_caught_one_that_is_missed_and_a_false_alarm(scenario):
    result = wm.run(scenario(STORY))
    row = result.summary.iloc[0]
    assert row[["events", "events_detected", "event_recall", "false_alarms"]].tolist() == [2, 1, 0.5, 1]
    assert row["detection_delay_s"] == pytest.approx(180 + 3 * HOP)
    assert row["false_alarms_per_week"] == pytest.approx(168 / 5)
    # Four hops send 200 bits at 66 nJ, and two battery nodes receive them at 50 nJ.
    assert row["alarm_energy_j"] == row["energy_j"] == pytest.approx(200 * (4 * 66e-9 + 2 * 50e-9))
    assert list(result.events)[:6] == ["strategy", "event", "node", "start_s", "raised_s", "arrived_s"]
    assert result.events["node"].tolist() == ["c", "b"]
    np.testing.assert_allclose(
        result.events.iloc[:, 3:6], [[7800, 7980, 7980 + 3 * HOP], [12000, np.nan, np.nan]]
    )
    assert result.overview()["Missed"][0] == "1 of 2"
    assert "1 of 2 events, a median of 3 min late, with 33.6 false alarms a week" in result.finding


def test_the_curve_over_levels_moves_the_threshold(scenario):
    curve = wm.run(scenario(STORY)).alarm_levels.set_index("level")
    assert curve.loc[0.5, ["event_recall", "false_alarms_per_week"]].tolist() == pytest.approx([0.5, 33.6])
    assert curve["event_recall"].drop_duplicates().tolist() == [0, 1, 0.5]
    # At the lowest level, every node raises one each half hour, and both fires fall into a hold-off.
    assert curve["false_alarms_per_week"].iloc[0] == pytest.approx(30 * 168 / 5)


@pytest.mark.parametrize(("down", "was_raised"), [("b", True), ("c", False)])
def test_an_event_counts_though_its_alarm_is_lost_or_its_node_is_down(scenario, down, was_raised):
    result = wm.run(scenario(STORY, network={"failures": crash(down, 2)}))
    assert result.summary.loc[0, ["events", "events_detected"]].tolist() == [2, 0]
    assert result.events["raised_s"].notna()[0] == was_raised
    assert result.events["missed_because"][0] == ("lost" if was_raised else "dead")


def test_a_node_whose_battery_empties_raises_nothing_after_that(scenario):
    mote = {"kind": "telosb", "sleep": "1 mW", "sense": "0 J", "active": "0 W"}
    network = {"mote": mote, "battery": {"nodes": {"a": "5.4 J"}, "capacity": "100 J"}}  # 90 minutes
    assert raised(wm.run(scenario(glitch("a", 89) | fire("a", 91, 70), network=network, hold_off="0 s"))) == [
        ("a", 89)
    ]


def test_alarms_are_lost_and_retried_like_any_frame(scenario):
    links = {"kind": "links", "senders": ["a", "sink"], "receivers": ["sink", "a"], "ratios": [0.5, 1]}
    for mac, chance in (("ideal", 0.5), ({"kind": "csma", "retries": 2}, 1 - 0.5**3)):
        network = {"channel": links, "mac": mac, "routing": {"kind": "min-hop", "min_delivery": 0.1}}
        result = wm.run(scenario(glitch("a", 0, 300) | fire("a", 299, 20), network=network, hold_off="0 s"))
        assert len(result.alarms) == 299
        assert result.summary["false_alarms"][0] == pytest.approx(299 * chance, abs=26)


def test_confirm_needs_readings_in_a_row_also_across_rounds(scenario):
    readings = glitch("a", 10, 2) | fire("b", 58, 60, 60, 60, 60) | fire("c", 100, 60, 60, 50, 60, 60)
    result = wm.run(scenario(readings, confirm=3))
    assert raised(result) == [("b", 60)]
    assert result.summary["detection_delay_s"][0] == pytest.approx(120 + 2 * HOP)


def test_hold_off_spaces_a_nodes_alarms_and_can_hide_an_event(scenario):
    readings = fire("a", 50, *[60] * 45) | glitch("b", 110) | fire("b", 125, 60, 60)
    result = wm.run(scenario(readings, hold_off="20 min"))
    assert raised(result) == [("a", 50), ("a", 70), ("a", 90), ("b", 110)]
    assert result.summary.loc[0, ["events", "events_detected", "false_alarms"]].tolist() == [2, 1, 1]


def test_sense_every_delays_or_misses_events_and_saves_the_sensor_and_the_processor(scenario):
    mote = {"kind": "telosb", "sense": "1 mJ", "active": "1 W", "clock": "1 MHz", "cycles_per_operation": 5}
    readings = fire("a", 61, *[60] * 10) | fire("b", 71, *[60] * 6)
    result = wm.run(scenario(readings, RULE | {"sense_every": 7}, network={"mote": mote}))
    assert raised(result) == [("a", 63)]
    assert result.summary["detection_delay_s"][0] == pytest.approx(120 + 10e-6 + HOP, abs=1e-9)
    # Minutes 0, 7, ..., 294 are 43 readings, and the rule takes two operations on each.
    np.testing.assert_allclose(result.nodes[["sense_j", "compute_j"]], [[43e-3, 43 * 10e-6]] * 3)


def test_the_warm_up_is_left_out_of_the_scores(scenario):
    row = wm.run(scenario(STORY | glitch("a", 5) | fire("a", 40, 60), warm_up="90 min")).summary.iloc[0]
    assert row[["events", "events_detected", "false_alarms"]].tolist() == [2, 1, 1]
    assert row["false_alarms_per_week"] == pytest.approx(168 / 3.5)


def test_the_sink_raises_an_alarm_when_the_round_of_the_reading_is_reported(scenario):
    result = wm.run(scenario(STORY, RULE | {"detect": "sink"}))
    assert raised(result) == [("c", 180), ("a", 300)]
    assert 3000 < result.summary["detection_delay_s"][0] < 3000.1
    assert result.summary.loc[0, ["events_detected", "false_alarms"]].tolist() == [1, 1]


LESSON = fire("a", 10, *range(60, 70))


@pytest.mark.parametrize("kind", ["readings", "packed", "sample"])
def test_strategies_that_send_rows_detect_at_the_sink_with_the_model_of_earlier_rounds(scenario, kind):
    strategy = {"kind": kind, "history": "stream"}
    result = wm.run(scenario(LESSON | fire("c", 118, 65, 65, 65) | glitch("b", 200), strategy, confirm=3))
    assert result.summary["detection"][0] == "sink"
    assert raised(result) == [("c", 180)]  # The third reading is the first of the third round.


@pytest.mark.parametrize(("history", "noted"), [("none", True), ("stream", False)])
def test_a_strategy_that_forgets_its_events_is_noted(scenario, history, noted):
    result = wm.run(scenario(LESSON | fire("c", 200, 65, 65, 65), {"kind": "packed", "history": history}))
    assert result.summary["events_detected"][0] == (not noted)
    assert any("Without a `history`" in note for note in result.notes) == noted


def test_the_sink_learns_from_late_labels_and_every_reading_is_sent_once(scenario):
    strategy = {"kind": "readings", "history": "stream"}
    readings = LESSON | fire("b", 70, 65) | fire("c", 130, 65)
    result = wm.run(scenario(readings, strategy, {"delay": "1 h", "nodes": ["a"]}))
    assert raised(result) == [("c", 180)]
    assert result.summary["max_message_bytes"][0] == 1 + (60 + 60) * 3


@pytest.mark.parametrize("detector", ["model", "linear"])
def test_a_model_that_comes_down_during_an_event_catches_it_from_then_on(scenario, detector):
    strategy = {"kind": "footprints", "detector": detector}
    trace = []
    settings = scenario(LESSON | fire("c", 58, *[65] * 5), strategy, {"nodes": ["a"]})
    record = record_of(settings, trace=trace)
    # The reading of minute 60 is taken just before the model arrives.
    assert record.extras["events"]["arrived_s"][1] == pytest.approx(61 * 60 + 3 * HOP)
    down = [each for each in trace if each.get("port") == "downlink" and each["round"] == 2]
    assert [each["node"] for each in down if each["event"] == "deliver"] == ["a", "b", "c"]
    if detector == "linear":
        assert down[0]["bytes"] == 1 + 2 * 2


def test_without_the_downlink_a_node_uses_its_own_model_from_the_next_round_on(scenario):
    readings = LESSON | fire("a", 40, 65) | fire("a", 100, 65) | fire("c", 100, 65)
    for strategy in ({"kind": "merge", "downlink": "none"}, "local"):
        assert raised(wm.run(scenario(readings, strategy))) == [("a", 100)]


def test_a_node_that_misses_the_downlink_keeps_its_old_model(scenario):
    readings = LESSON | fire("c", 200, 65) | fire("a", 200, 65)
    result = wm.run(
        scenario(readings, {"kind": "merge", "history": "none"}, network={"failures": crash("b", 3)})
    )
    # Without a history, the sink has forgotten fires by then, and has told a so.
    assert raised(result) == [("c", 200)]


@pytest.mark.parametrize(
    ("downlink", "rounds"),
    [
        ({}, [2, 3, 4, 5]),
        ({"every": 2}, [2, 4]),
        ({"min_change": 0.1}, [2, 3]),
        ({"min_change": 0.1, "max_silence": 1}, [2, 3, 5]),
    ],
)
def test_the_downlink_goes_every_nth_round_or_on_change_and_is_paid_for(scenario, downlink, rounds):
    settings = scenario(
        fire("a", 70, *range(60, 70)), {"kind": "averages", "history": "stream", "downlink": downlink}
    )
    trace = []
    record = record_of(settings, trace=trace)
    heard = [each for each in trace if each["event"] == "receive" and each["node"] == "c"]
    assert [each["round"] for each in heard] == rounds
    assert record.nodes["receive_j"][2] == pytest.approx(sum(each["bytes"] for each in heard) * 8 * 50e-9)


def test_all_readings_are_paid_for_and_those_that_wait_for_labels_are_held(scenario):
    network = {"mote": {"kind": "telosb", "sense": "1 mJ"}}
    result = wm.run(scenario(STORY, RULE, {"share": 0.1, "delay": "2 h"}, network) | {"alarms": "none"})
    assert result.nodes["sense_j"].tolist() == pytest.approx([0.3] * 3)
    assert result.summary["peak_memory_bytes"][0] == 120 * 2


class Silent(wm.Exchange):
    """A plugin's exchange, which stands in for its strategy too."""

    detect = period = None

    def deploy(self, deployment):
        return self

    def train(self, node, round_, rows, work):
        self.learned = [*getattr(self, "learned", []), (node, round_, len(rows))]

    def compose(self, node, own, received, work):
        return None

    def absorb(self, received):
        pass

    def predictors(self):
        return []


class Watchful(Silent):
    def detector(self, node):
        return lambda x: np.column_stack([x[:, 0] <= 42, x[:, 0] > 42]).astype(float)


def test_a_plugin_gives_its_nodes_a_detector_or_runs_without(scenario):
    with_one, without = (record_of(scenario(STORY), exchange) for exchange in (Watchful(), Silent()))
    assert with_one.summary["detection_delay_s"] == pytest.approx((120 + 3 * HOP + 60 + 2 * HOP) / 2)
    assert without.summary["events_detected"] == 0
    assert any("`detector`" in note for note in without.notes)


def test_a_late_label_is_lost_with_its_reading_when_the_node_goes_down(scenario):
    failures = [crash("c", 2)[0] | {"rounds": 1}]
    record_of(scenario(STORY, labels={"delay": "2 h"}, network={"failures": failures}), exchange := Silent())
    assert [(round_, rows) for node, round_, rows in exchange.learned if node == 2] == [
        (1, 0),
        (3, 0),
        (4, 0),
        (5, 60),
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data.positive": None}, "Write `data.positive`, one of: calm, fire"),
        ({"data.split": "random"}, "Write `data.split: time`"),
        ({"data": "none", "strategies.tried": "packets"}, "data: wildfire"),
        ({"network.mac": "csma"}, "relays sleep .* `lpl` or `tsch`"),
        ({"network.mac": "tdma"}, "`lpl` or `tsch`"),
        ({"alarms.warm_up": "5 h"}, "The run ends before this"),
        ({"strategies.tried.when": "haet > 5"}, "no attribute 'haet'. Did you mean 'heat'"),
        ({"strategies.tried.when": "heat > 55 C"}, "is not a number"),
        ({"strategies.tried.when": "heat = high"}, "holds numbers"),
        ({"strategies.tried": {"kind": "local", "detect": "sink"}}, "the sink has no model"),
        ({"strategies.tried": {"kind": "merge", "detect": "sink", "min_change": 0.1}}, "Remove `min_change`"),
        ({"strategies.tried": {"kind": "fedavg", "detector": "linear"}}, "has its model already"),
        ({"strategies.tried": {"kind": "theory", "false_alarms_per_week": 1}}, "where the readings lie"),
        ({"strategies.tried": {"kind": "merge", "downlink": {"budget": "5 B"}}}, "Write 16 B or more"),
        (
            {"strategies.tried": {"kind": "packed", "detect": "node", "downlink": "none"}},
            "no model of their own",
        ),
    ],
)
def test_alarms_that_cannot_work_are_refused_with_what_to_write(scenario, changes, message):
    with pytest.raises(wm.InputError, match=message):
        wm.run(scenario(STORY), changes)


def test_settings_that_need_alarms_are_noted_without_them(scenario):
    strategy = {"kind": "merge", "detect": "node", "downlink": {"every": 2}, "false_alarms_per_week": 1}
    notes = wm.run(scenario(STORY, strategy) | {"alarms": "none"}).notes
    assert sum("has no effect, since the scenario has no `alarms`" in note for note in notes) == 3


def test_a_sweep_names_the_cheapest_that_meets_the_demands_or_why_none_does(scenario):
    vary = {"strategies.tried.when": ["heat > 10", "heat > 42", "heat > 55"]}
    demands = {"event_recall": 0.9, "detection_delay": "2 min", "false_alarms_per_week": 40}
    sweep = {"replications": 1, "vary": vary, "demands": demands}
    result = wm.sweep(scenario(STORY) | {"sweep": sweep}, jobs=1)
    # Two events prove no share.
    assert result.points["verdict"].tolist() == ["not met", "in doubt", "not met"]
    assert "is the fixed rule “tried” (when heat > 42)" in result.finding
    assert len(result.events) == 2
    strict = wm.sweep(scenario(STORY) | {"sweep": sweep}, {"sweep.demands.detection_delay": "1 min"}, jobs=1)
    assert strict.finding.endswith("(when heat > 42), which fails with a median delay of 90 s (0% missed).")
    with pytest.raises(wm.InputError, match="demand on alarms"):
        wm.sweep(scenario(STORY) | {"sweep": sweep, "alarms": "none"}, jobs=1)


@pytest.mark.parametrize(("threshold", "minute"), [(None, 133), (0.35, 131), (0.65, 134)])
def test_an_alarm_is_raised_from_the_strategys_threshold_on(scenario, threshold, minute):
    class Graded(Silent):
        def detector(self, node):
            return lambda x: np.column_stack([1 - x[:, 0] / 100, x[:, 0] / 100])

    exchange = Graded()
    exchange.threshold = threshold
    alarms = record_of(scenario(fire("c", 130, 30, 40, 45, 60, 70)), exchange).extras["alarms"]
    assert alarms["raised_s"].tolist() == [60 * minute]


def test_a_crash_ends_a_streak_and_a_hold_off(scenario):
    failures = [{"kind": "scripted", "nodes": ["c"], "round": 2, "rounds": 1}]
    readings = glitch("c", 10, 3) | glitch("c", 58, 2) | fire("c", 120, 70, 70, 70)
    result = wm.run(scenario(readings, network={"failures": failures}, confirm=3, hold_off="4 h"))
    assert raised(result) == [("c", 12), ("c", 122)]


GLITCH = glitch("a", 5) | fire("a", 350, 60)  # The fire is after the run.


def down(node, **more):
    return {"failures": [{"kind": "scripted", "nodes": [node], "round": 2, **more}]}


@pytest.mark.parametrize("detect", ["node", "sink"])
@pytest.mark.parametrize(
    ("network", "hours"),
    [
        (down("sink"), [1, 1, 1]),
        (down("b"), [5, 1, 1]),  # c lives on, without a route.
        (down("sink", rounds=3), [2, 2, 2]),
        (down("sink", rounds=3) | {"keep_unrouted": "2 h"}, [4, 4, 4]),
    ],
)
def test_false_alarms_are_divided_by_the_time_in_which_they_could_come(scenario, detect, network, hours):
    result = wm.run(scenario(GLITCH, RULE | {"detect": detect}, network=network))
    assert (24 * result.nodes["watched_days"]).tolist() == pytest.approx(hours)
    assert result.summary["false_alarms_per_week"][0] == pytest.approx(168 / np.mean(hours))


@pytest.mark.parametrize(("lesson", "hours"), [(10, 4), (130, 2), (400, 0)])
def test_time_without_a_model_that_knows_an_event_proves_no_rate(scenario, lesson, hours):
    demand = {"sweep": {"demands": {"false_alarms_per_week": 200}}}
    readings = fire("a", lesson, *range(60, 70)) | fire("a", 350, 60)  # The second is after the run.
    row = wm.run(scenario(readings, {"kind": "averages"}) | demand).summary.iloc[0]
    assert 24 * row["watched_days"] == pytest.approx(hours)
    # No alarm in h hours leaves ln(40) * 168 / h a week: 155 and 310.
    assert row["verdict"] == {4: "met", 2: "in doubt", 0: "not met"}[hours]


def test_a_node_that_is_missing_from_the_log_watches_nothing(scenario):
    made = scenario(GLITCH)
    log = pd.read_csv(path := made["data"]["path"])
    log[(log["node"] != "c") | ~log["time"].str.contains(" 0[123]:")].to_csv(path, index=False)
    assert wm.run(made).summary["false_alarms_per_week"][0] == pytest.approx(168 / 4, rel=0.002)
