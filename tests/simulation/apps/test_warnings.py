"""Events, warnings, derived attributes and learned thresholds on small logs, each worked by hand.

Node a stands next to the sink and b behind it. Each reads 10 °C every ten minutes, but for given readings.
"""

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.learning.learners.tree import Tree
from wsnmerge.rows import Attribute, Schema
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load
from wsnmerge.simulation.run import simulate
from wsnmerge.strategies.base import Deployment, Exchange, Strategy
from wsnmerge.strategies.histogram import Histogram
from wsnmerge.strategies.rule import FixedRule

HOP, HOUR = 0.0008, 3600
COLD = {"kind": "rule", "when": "T < 3"}
LEAD = ["1 h", "3 h"]
TREE_AT_SINK = {"kind": "packed", "learner": "tree", "period": "30 min"}
FALL = {"fall": {"change": "T", "over": "30 min"}}


@pytest.fixture
def scenario(tmp_path):
    def made(readings, strategy=COLD, *, hours=12, events=(), derived=None, down=None, **alarms):
        """`readings` are b's, by minute; None leaves one out. `down` is a node and its first round."""
        rows = [
            (pd.Timestamp("2025-01-01") + pd.Timedelta(minutes=minute), node, value)
            for minute in range(0, 60 * hours + 60, 10)
            for node, value in (("a", 10), ("b", readings.get(minute, 10)))
            if value is not None
        ]
        path = tmp_path / f"log{len(list(tmp_path.iterdir()))}.csv"
        pd.DataFrame(rows, columns=["time", "node", "T"]).to_csv(path, index=False)
        data = {"kind": "file", "path": str(path), "node": "node", "ranges": {"T": [-10, 30]}}
        network = {
            "layout": {"kind": "points", "names": ["a", "b"], "positions": [[40, 0], [80, 0]]},
            "sink": ["0 m", "0 m"],
            "channel": {"kind": "disk", "range": "50 m"},
        }
        if down:
            network["failures"] = [{"kind": "scripted", "nodes": [down[0]], **down[1]}]
        return {
            "rounds": hours,
            "period": "1 h",
            "data": data | {"events": {"when": "T < 0", **dict(events)}, "derived": derived or {}},
            "network": network,
            "alarms": alarms,
            "strategies": {"tried": strategy},
        }

    return made


def frost(first, last=None):
    return dict.fromkeys(range(first, (last or first) + 1, 10), -1)


def minutes(times):
    return [round(time / 60) for time in times]


def outcome(scenario):
    """Why each event was missed, with None for one that was not; and the false alarms."""
    result = wm.run(scenario)
    causes = [None if pd.isna(cause) else cause for cause in result.events["missed_because"]]
    return causes, result.summary["false_alarms"][0]


@pytest.mark.parametrize(
    ("readings", "events", "spells"),
    [
        (frost(100, 120) | frost(150), {}, [(100, 150)]),  # 30 minutes apart
        (frost(100, 120) | frost(160), {}, [(100, 120), (160, 160)]),
        (frost(100) | frost(120), {"join": "0 s"}, [(100, 100), (120, 120)]),
        (frost(100, 120) | frost(300, 310), {"shortest": "20 min"}, [(100, 120)]),
        (frost(100) | frost(120), {"shortest": "20 min"}, [(100, 120)]),  # Joined first, measured then.
        (frost(100, 150) | dict.fromkeys(range(110, 150)), {}, [(100, 150)]),  # Silent for five steps,
        (frost(100, 160) | dict.fromkeys(range(110, 160)), {}, [(100, 100), (160, 160)]),  # and for six.
        (frost(100, 160) | dict.fromkeys(range(110, 160)), {"join": "1 h"}, [(100, 160)]),
    ],
)
def test_what_is_one_event(scenario, readings, events, spells):
    found = wm.run(scenario(readings, events=events)).events
    assert list(zip(minutes(found["start_s"]), minutes(found["end_s"]), strict=True)) == spells


def test_false_alarms_are_counted_over_the_time_that_the_log_runs(scenario):
    summary = wm.run(scenario({100: 2}, hours=5), {"period": "1 d", "rounds": 1}).summary
    assert summary["false_alarms_per_week"][0] == pytest.approx(168 / 6)


def test_a_missing_value_ends_a_streak_but_no_spell(scenario):
    made = scenario(frost(100, 120) | {110: np.nan}, events={"join": "0 s"}, confirm=2)
    pd.read_csv(path := made["data"]["path"]).assign(wind=1).to_csv(path, index=False)
    assert outcome(made) == (["model"], 0)


def test_an_alarm_in_a_dip_is_not_false_but_one_in_too_short_a_spell_is(scenario):
    readings = frost(100) | {110: 2} | frost(120) | frost(400)
    assert outcome(scenario(readings, events={"shortest": "20 min"}, hold_off="0 s")) == ([None], 1)


@pytest.mark.parametrize(
    ("cold", "cause", "false"),
    [
        (290, "model", 1),
        (300, None, 0),  # Three hours before, to the second.
        (410, None, 0),
        (420, "late", 0),  # Raised an hour before, and so two hops too late.
        (470, "late", 0),
    ],
)
def test_the_edges_of_the_lead(scenario, cold, cause, false):
    assert outcome(scenario(frost(480, 500) | {cold: 2}, lead=LEAD)) == ([cause], false)


def test_the_lead_is_that_of_the_first_alarm_in_time(scenario):
    result = wm.run(scenario(frost(480) | {290: 2, 360: 2, 400: 2}, lead=LEAD))
    assert result.summary["lead_s"][0] == pytest.approx(2 * HOUR - 2 * HOP)
    assert result.events["start"][0] == "2025-01-01 08:00:00"
    assert "1 of 1 events, a median of 2 h ahead" in result.finding


def test_one_alarm_warns_of_two_events_and_of_one_after_the_run(scenario):
    assert outcome(scenario({340: 2} | frost(420) | frost(480), lead=LEAD)) == ([None, None], 0)
    assert outcome(scenario(frost(100) | {700: 2} | frost(770), lead=LEAD)) == (["model"], 0)


def test_a_node_is_silent_until_join_after_an_event(scenario):
    readings = frost(100, 120) | dict.fromkeys(range(130, 170), 2)
    assert minutes(wm.run(scenario(readings, lead=LEAD, hold_off="0 s")).alarms["raised_s"]) == [160]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, None),
        ({"hold_off": "4 h"}, "hold-off"),
        ({"confirm": 2}, "model"),
        ({"down": ("a", {"round": 6})}, "lost"),
        ({"down": ("b", {"round": 6})}, "dead"),
        ({"strategy": COLD | {"sense_every": 100}}, "not sensed"),
        ({"strategy": COLD | {"detect": "sink"}}, "late"),  # It leaves at 7:00.
    ],
)
def test_why_an_event_is_missed(scenario, changes, cause):
    assert outcome(scenario(frost(480) | {200: 2, 400: 2}, lead=LEAD, **changes))[0] == [cause]


def test_a_crash_loses_the_readings_for_a_change(scenario):
    readings = {minute: 10 - minute / 100 for minute in range(0, 780, 10)}
    rule = {"kind": "rule", "when": "fall < -0.2"}
    down = ("b", {"round": 2, "rounds": 1})
    raised = wm.run(scenario(readings, rule, hours=3, derived=FALL, down=down, hold_off="0 s")).alarms
    assert minutes(raised["raised_s"]) == [30, 40, 50, 150, 160, 170]


def test_a_crash_elsewhere_changes_nothing_for_a_node(scenario):
    readings, rule = frost(170) | {190: 2, 210: 2}, {"kind": "rule", "when": "fall < 0"}
    for down in (None, ("a", {"round": 4})):
        result = wm.run(scenario(readings, rule, derived=FALL, lead=LEAD, down=down, hold_off="0 s"))
        assert minutes(result.alarms["raised_s"]) == [210]


def test_a_change_is_of_the_readings_that_a_node_took(scenario):
    rule = {"kind": "rule", "when": "fall < -4"}
    assert minutes(wm.run(scenario({10: 15}, rule, hours=1, derived=FALL)).alarms["raised_s"]) == [40]
    hourly = {"fall": {"change": "T", "over": "1 h"}}
    assert wm.run(scenario({10: 15}, rule | {"sense_every": 2}, hours=2, derived=hourly)).alarms.empty


def test_derived_attributes_cost_work_and_memory(scenario):
    def cost(derived):
        row = wm.run(scenario({}, hours=3, derived=derived), {"network.mote": "telosb"}).summary.iloc[0]
        return row["energy_j"], row["peak_memory_bytes"]

    plain, more = cost({}), cost({"low": {"min": "T", "over": "10 h"}})
    assert more[0] > plain[0]
    assert more[1] == 60 * (2 + 4)


class Listening(Exchange):
    sends = False

    def __init__(self):
        self.learned = []

    def train(self, node, round_, rows, work):
        if node == 1:
            self.learned += zip([round_] * len(rows), minutes(rows.at), rows.y.tolist(), strict=True)

    def compose(self, node, own, received, work):
        pass

    def absorb(self, received):
        pass

    def predictors(self):
        return []


def test_labels_come_after_the_lead_and_never_from_inside_an_event(scenario):
    exchange, settings = Listening(), load(scenario(frost(300, 320), lead=LEAD))

    class Listener(Strategy):
        def deploy(self, deployment):
            return exchange

    simulate(build_world(settings, read_inputs(settings), 1), Listener.model_construct())
    rounds, taken, labels = map(np.array, zip(*exchange.learned, strict=True))
    assert taken.tolist() == [*range(0, 300, 10), *range(360, 540, 10)]
    assert taken[labels == 1].tolist() == list(range(120, 240, 10))
    assert rounds.tolist() == ((taken + 180) // 60 + 1).tolist()


def nights(lows):
    """A frost every eight hours, each with one low reading two hours before it."""
    return {
        minute: value
        for night, low in enumerate(lows)
        for minute, value in ((480 * night + 240, low), (480 * night + 360, -1))
    }


LEARNED = {"kind": "rule", "when": "T < ?", "event_recall": 0.6}


def test_the_threshold_is_learned_from_bytes_that_travel(scenario):
    result = wm.run(scenario(nights([5, 2, 8, 4, 6, 5.1, 7]), LEARNED, hours=56, lead=LEAD))
    # Six nights are in by the end, and 0.6 of their 7 gaps lie below the fifth lowest.
    assert result.summary["threshold"][0] == 6.05
    # Three nights set it at 8.05, and four at 5.05, which the fifth's 6 moves to 6.05.
    assert result.events["arrived_s"].notna().tolist() == [False] * 3 + [True, False, True, False]
    assert result.alarms["threshold"].tolist() == [8.05, 6.05]
    assert result.summary["max_message_bytes"][0] == 1 + 1 + 2 + 1  # Events, bins, the bin, its count
    cut_off = wm.run(scenario(nights([5, 2, 8, 4]), LEARNED, hours=40, lead=LEAD, down=("a", {"round": 1})))
    assert np.isnan(cut_off.summary["threshold"][0])


def test_a_freak_does_not_set_the_threshold_where_the_share_is_out_of_reach(scenario):
    # Each frost has a second one 40 minutes later, of which no reading can warn.
    log = nights([2, 2, 2, 9, 2, 2, 2]) | {480 * night + 400: -1 for night in range(7)}
    made = scenario(log, LEARNED, hours=56, lead=["110 min", "2 h"])
    assert wm.run(made).summary["threshold"][0] == 2.05


def test_beta_lets_the_threshold_follow_the_seasons(scenario):
    def threshold(history):
        log = nights([8] * 5 + [2] * 3)
        return wm.run(scenario(log, LEARNED | {"history": history}, hours=70, lead=LEAD)).summary[
            "threshold"
        ][0]

    assert (threshold("stream"), threshold({"kind": "stream", "beta": 0.5})) == (8.05, 2.05)


def test_a_threshold_from_above_for_a_rate_of_false_alarms(scenario):
    # 24 hours hold peaks of 11 to 16 °C. Three false alarms a day are 21 a week.
    peaks = {120 * step: 11 + step for step in range(6)}
    rule = {"kind": "rule", "when": "T > ?", "false_alarms_per_week": 21.5}
    assert wm.run(scenario(peaks, rule, hours=24)).summary["threshold"][0] == 13.05


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("drift", [-1, 1], ids=["worsening", "easing"])
def test_a_rate_is_held_within_a_factor_of_two_while_the_season_turns(scenario, drift, seed):
    minute, noise = np.arange(0, 60 * 24 * 61, 10), np.random.default_rng(seed).normal
    log = 9 + 4 * drift * (minute / minute.max() - 0.5) + noise(0, 0.7, len(minute))
    rule = {"kind": "rule", "when": "T < ?", "false_alarms_per_week": 7}
    made = scenario(dict(zip(minute.tolist(), log.round(2), strict=True)), rule, hours=24 * 60)
    pd.read_csv(path := made["data"]["path"]).replace({"T": {10: 25}}).to_csv(path, index=False)
    assert 30 <= wm.run(made, {"period": "1 d", "rounds": 60}).summary["false_alarms"][0] <= 120


def test_a_day_of_record_weather_brings_no_burst_under_a_learned_rule():
    """At the record so far, the 25th day alone would raise 120 false alarms. Five are wanted in all."""
    summary = wm.run(
        {
            "seed": 4,
            "duration": "35 d",
            "period": "1 d",
            "data": {"kind": "wildfire", "interval": "10 min", "first_day": 60, "test_rows": 10},
            "network": {"layout": {"kind": "grid", "count": 9, "area": ["500 m", "500 m"]}},
            "alarms": {},
            "strategies": {"hot": {"kind": "rule", "when": "temperature > ?", "false_alarms_per_week": 1}},
        }
    ).summary.iloc[0]
    assert summary["false_alarms"] <= 2 * 5 and summary["events_detected"] == summary["events"]


def test_the_quiet_stretches_of_a_learned_rule_fade_over_skipped_rounds():
    rule = FixedRule(when="T < ?", false_alarms_per_week=1, history={"kind": "stream", "beta": 0.5})
    schema = Schema((Attribute("T", 0, 20),), ("quiet", "event"), 1)
    exchange = rule.deploy(Deployment(("a",), schema, Tree(), 0, alarms=True, readings_per_week=100))

    def week(counts):
        exchange.absorb([Histogram().encode() + Histogram(counts, 100).encode()])
        return exchange.predictors()[0].gauge.threshold

    # Each week has its one false alarm, so nothing is made up. Bins are 0.1 wide.
    week({10: 1, 11: 3})
    assert week({10: 1, 80: 3}) == pytest.approx(1.05)
    exchange.repeat(1, 100)
    assert week({10: 1, 80: 3}) == pytest.approx(7.95)


@pytest.mark.parametrize("strategy", [{"kind": "rule", "when": "T + fall < 3"}, {"kind": "merge"}])
def test_a_span_must_fit_the_readings_that_a_node_takes(scenario, strategy):
    # Of a log in steps of 10 min, no reading is then within 7.5 min of half an hour before.
    for every, over in ((2, "40 min"), (4, "40 min"), (6, "1 h")):
        with pytest.raises(wm.InputError, match=f"sense_every.*'fall'.*`over: {over}`"):
            wm.run(scenario(frost(300), strategy | {"sense_every": every}, derived=FALL))
    with pytest.raises(wm.InputError, match="20 min apart"):
        wm.run(scenario(frost(300), strategy, derived=FALL), {"data.readings_per_round": 3})
    for sound in (strategy | {"sense_every": 3}, COLD | {"sense_every": 4}):
        assert not wm.check(scenario(frost(300), sound, derived=FALL)).errors


def test_too_few_events_give_no_threshold_and_no_verdict(scenario):
    result = wm.run(scenario(nights([5, 2]), LEARNED, hours=24, lead=LEAD))
    assert result.summary[["event_recall", "false_alarms_per_week", "threshold"]].isna().all(axis=None)
    assert any("heard of 2 events, too few" in note for note in result.notes)
    assert "No verdict" in result.finding


@pytest.mark.parametrize("strategy", [LEARNED, {"kind": "merge", "detector": "linear"}, TREE_AT_SINK])
def test_later_readings_change_no_earlier_alarm(scenario, strategy):
    rng = np.random.default_rng(2)
    log = {minute: round(3 + 5 * np.sin(minute / 60) + rng.normal(), 1) for minute in range(0, 2460, 10)}
    changed = log | {minute: -20 - log[minute] for minute in log if minute >= 2130}
    rounds = {"period": "5 h", "rounds": 8, "data.ranges": {}}
    before, after = (
        wm.run(scenario(each, strategy, hours=40, derived=FALL, lead=LEAD), rounds).alarms
        for each in (log, changed)
    )
    before, after = (each["raised_s"][each["raised_s"] < 2130 * 60].tolist() for each in (before, after))
    assert before == after
    assert len(before) > 2


def test_a_label_that_lies_ahead_makes_alarms_warnings(scenario):
    label = {"column": "T", "bins": [0], "names": ["frost", "mild"], "ahead": "2 h"}
    changes = {"data.label": label, "data.positive": "frost", "data.events": {}}
    for when, caught in (("T < 0", 0), ("T < 3", 1)):
        made = scenario(frost(480, 600) | {300: 2}, {"kind": "rule", "when": when})
        assert wm.run(made, changes).summary["events_detected"][0] == caught


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"data.events.when": "heat < 0"}, "no attribute 'heat'. Write one of: T"),
        ({"data.events.when": "__import__('os').getcwd()"}, "is not a condition"),
        ({"data.events": {}}, "`label`, or write `events"),
        ({"data.derived": {"fall": {"change": "heat", "over": "1 h"}}}, "Write one of: T"),
        ({"data.derived": {"fall": {"change": "T", "over": "5 min"}}}, "10 min apart"),
        ({"data.derived": {"fall": {"change": "T", "over": "15 min"}}}, "a multiple of the time"),
        ({"data.derived": {"fall": {"min": "T", "max": "T", "over": "1 h"}}}, "one of `change`"),
        ({"data.derived": {"T": "time-of-day"}}, "'T' already"),
        ({"data.derived": FALL, "data.split": "random"}, "`split: time`"),
        ({"alarms.lead": ["3 h", "1 h"]}, r"Write \[1 h, 3 h\]"),
        ({"alarms.lead": ["1 min", "5 min"]}, "10 min apart"),
        ({"strategies.tried.when": "T < ?"}, "`event_recall: 0.9`"),
        ({"strategies.tried.event_recall": 0.9}, "has no `\\?`"),
        ({"strategies.tried": LEARNED | {"when": "T < ? AND T > ?"}}, "one threshold"),
        ({"strategies.tried": LEARNED | {"when": "?*T < 1"}}, "stands alone"),
        ({"strategies.tried": LEARNED, "alarms": "none"}, "Add `alarms"),
    ],
)
def test_bad_input_is_refused_with_what_to_write(scenario, changes, advice):
    with pytest.raises(wm.InputError, match=advice):
        wm.run(scenario(frost(100)), changes)


@pytest.mark.shared
def test_frosts_at_three_airports(shared):
    """The rules' figures were worked out without the simulator."""
    names = ["EWR", "JFK", "LGA"]
    trend = "T + 0.3333*fall < "
    summary = wm.run(
        {
            "duration": "364 d",
            "period": "7 d",
            "data": {
                "kind": "file",
                "path": str(shared / "data/nyc_airports/hourly.csv"),
                "node": "node",
                "derived": {"fall": {"change": "T", "over": "3 h"}},
                "events": {"when": "T < 0", "join": "6.5 h"},
            },
            "network": {"layout": {"kind": "points", "names": names, "positions": [[1, 0], [2, 0], [3, 0]]}},
            "alarms": {"lead": ["0.5 h", "6.5 h"], "hold_off": "3.5 h", "warm_up": "6546 h"},
            "strategies": {
                "too_late": {"kind": "rule", "when": "T < 0"},
                "plain": {"kind": "rule", "when": "T < 1.95"},
                "trend": {"kind": "rule", "when": trend + "1.25"},
                "tuned": {"kind": "rule", "when": trend + "?", "event_recall": 0.88},
            },
        }
    ).summary
    *fixed, (_, detected, false) = summary[["events", "events_detected", "false_alarms"]].to_numpy().tolist()
    assert fixed == [[46, 0, 0], [46, 46, 78], [46, 46, 59]]
    assert detected >= 40 and false <= 50


@pytest.mark.parametrize(
    ("demands", "keys"),
    [({"recall": 0.9}, []), ({"detection_delay": "1 h"}, ["sweep.demands.detection_delay"])],
)
def test_warnings_have_a_recall_to_demand_but_no_delay(scenario, demands, keys):
    made = scenario(frost(300), lead=LEAD) | {"sweep": {"demands": demands}}
    assert [error.key for error in wm.check(made).errors] == keys


def test_a_kept_report_raises_its_alarm_as_soon_as_the_route_is_back(scenario):
    """The relay is down from the second hour to the end of the fourth."""
    made = scenario(frost(70), COLD | {"detect": "sink"}, down=("a", {"round": 2, "rounds": 3}))
    alarms = wm.run(made, {"network.keep_unrouted": "1 d"}).alarms
    assert minutes(alarms["arrived_s"]) == [240]
