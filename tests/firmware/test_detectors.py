"""What is exported is what was simulated: the model that nodes held, its level, its gaps and its alarms."""

import ctypes
import re

import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from tests.firmware.builds import CXX, STRICT, compile_c, pointer, shared_library
from tests.firmware.test_header import Program
from wsnmerge.firmware.form import Columns
from wsnmerge.firmware.handover import Handover
from wsnmerge.firmware.header import Checks, Header
from wsnmerge.firmware.regions import Trees
from wsnmerge.firmware.scores import Linear
from wsnmerge.rows import Attribute, Schema
from wsnmerge.strategies.rule import _Learned

PAIR = {
    "layout": {"kind": "points", "names": ["a", "b"], "positions": [[10, 0], [20, 0]]},
    "sink": ["0 m", "0 m"],
    "channel": {"kind": "disk", "range": "15 m"},
}
START = pd.Timestamp("2025-01-01")


def logged(path, seconds, **columns):
    """A log in which the rows take turns between two nodes."""
    time, node = START + pd.to_timedelta(seconds, "s"), np.resize(["a", "b"], len(seconds))
    pd.DataFrame({"time": time, "node": node, **columns}).to_csv(path, index=False)
    return {"kind": "file", "path": str(path), "node": "node"}


def with_exchanges(scenario):
    """A run, and each strategy's exchange at its end."""
    exchanges, add = {}, Handover.add

    def watched(handover, name, strategy, exchange, deployment):
        exchanges[name] = exchange
        add(handover, name, strategy, exchange, deployment)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Handover, "add", watched)
        return wm.run(scenario), exchanges


def heat_and_damp(random, count):
    """Overlapping classes, so that a level matters, with a tenth of the values missing."""
    fire = random.random(count) < 0.15
    x = random.normal([20, 60], [5, 12], (count, 2)) + fire[:, None] * [11, -14]
    return np.where(random.random(x.shape) < 0.1, np.nan, x.round(2)), fire


def random_strategy(random):
    def one(*choices):
        return choices[random.integers(len(choices))]

    return (
        one({"kind": "merge"}, {"kind": "footprints", "votes": "student"}, {"kind": "averages"})
        if random.random() < 0.4
        else one(
            {"kind": "merge", "missing": "skip"},
            {"kind": "cells"},
            {"kind": "spaces"},
            {"kind": "fedavg"},
            {"kind": "packed", "learner": one("tree", "nb", "logistic", {"kind": "forest", "trees": 3})},
            {"kind": "sample", "by": "class"},
        )
    ) | (
        one({}, {}, {"detector": "linear"}, {"downlink": {"budget": "60 B"}})
        | one({}, {"threshold": 0.2}, {"false_alarms_per_week": 300}, {"false_alarms_per_week": 5000})
        | one({}, {}, {"detect": "node"}, {"detect": "sink"})
    )


NAMED = {
    "plain": {"kind": "merge"},
    "strict": {"kind": "merge", "false_alarms_per_week": 20},
    "loose": {"kind": "merge", "false_alarms_per_week": 10_000},
    "gaps": {"kind": "rule", "when": "damp < 55"},
    "either": {"kind": "rule", "when": "heat - 0.1*damp > 21 AND damp != 50 OR heat >= 33"},
    "own": {"kind": "merge", "downlink": "none"},
}


def test_every_header_agrees_with_its_simulated_detector_or_is_refused(tmp_path):
    random = np.random.default_rng(0)
    x, fire = heat_and_damp(random, 1600)
    state, codes = np.where(fire, "fire", "calm"), [999.9, -127]
    x = np.where(np.isnan(x), codes, x)
    data = logged(tmp_path / "log.csv", np.arange(1600) * 9, heat=x[:, 0], damp=x[:, 1], state=state)
    scenario = {"rounds": 3, "network": PAIR, "alarms": {"hold_off": "0 s"}}
    scenario["data"] = data | {"label": "state", "positive": "fire"}
    strategies = dict(NAMED)
    while len(strategies) < 24:
        strategy = random_strategy(random)
        if not wm.check(scenario | {"strategies": {"tried": strategy}}).errors:
            strategies[f"s{len(strategies)}"] = strategy
    result, exchanges = with_exchanges(scenario | {"strategies": strategies})
    exported = []
    for name, strategy in strategies.items():
        try:
            wm.export(result, tmp_path / f"{name}.h", strategy=name, node="a" if name == "own" else None)
            exported.append(name)
        except wm.InputError as refusal:
            assert "missing" in strategy or strategy.get("learner") in ("nb", "logistic"), refusal
            assert re.search("fills a gap" if "missing" in strategy else "a gap|rough regions", str(refusal))
            assert not (tmp_path / f"{name}.h").exists()
    assert 18 <= len(exported) < 24
    program, (x, _), alarms = Program(tmp_path, exported), heat_and_damp(random, 10_000), {}
    for name in exported:
        exchange = exchanges[name]
        detector = exchange.detector(0) if name == "own" else exchange.predictors()[0]
        share = detector(x)[:, 1]
        expected = share > 0.5 if exchange.threshold is None else share >= exchange.threshold
        labels, wholes, _ = program.ask(name, x, 2)
        assert list(program.ask(name, np.where(np.isnan(x), codes, x), 2)[0]) == list(labels)
        assert np.mean((labels == 1) == expected) >= 0.999, strategies[name]
        assert wholes is None or np.mean((wholes == 1) == expected) >= 0.999, strategies[name]
        alarms[name] = np.mean(labels == 1)
    assert len(program.calls) >= len(exported) - 2
    assert alarms["strict"] < alarms["plain"] < alarms["loose"]
    assert list(program.ask("gaps", [[20, np.nan], [20, 54.99], [20, 55]], 2)[0]) == [0, 1, 0]
    with pytest.raises(wm.InputError, match=r"downlink\.budget"):
        wm.export(result, tmp_path / "small.h", strategy="plain", budget="100 B")


def test_a_nodes_own_space_answers_beyond_its_ranges_in_c_too(tmp_path):
    heat, fire = np.tile([10, 10, 11, 11, 30, 30], 20), np.tile(["calm"] * 4 + ["fire"] * 2, 20)
    data = logged(tmp_path / "log.csv", np.arange(120) * 90, heat=heat, state=fire)
    data |= {"label": "state", "positive": "fire", "ranges": {"heat": [0, 100]}}
    own = {"kind": "spaces", "downlink": "none"}
    result = wm.run({"rounds": 2, "network": PAIR, "alarms": {}, "data": data, "strategies": {"own": own}})
    wm.export(result, tmp_path / "own.h", node="a")
    assert list(Program(tmp_path, ["own"]).ask("own", [[1], [90]], 2)[0]) == [0, 1]


def test_a_frost_is_remembered_and_a_model_that_forgot_it_is_refused(tmp_path):
    hours = np.arange(240).repeat(2)
    heat = (np.where(hours < 96, 2, 12) + 6 * np.cos(hours / 24 * 2 * np.pi)).round(1)
    label = {"column": "T", "bins": [0], "names": ["frost", "mild"]}
    data = logged(tmp_path / "log.csv", 3600 * hours, T=heat)
    data |= {"label": label, "positive": "frost", "attributes": ["T"], "ranges": {"T": [-20, 30]}}
    kept = {"kept": "merge", "means": "averages", "far": {"kind": "footprints", "detect": "sink"}}
    strategies = kept | {"forgot": {"kind": "merge", "history": "none"}}
    scenario = {"rounds": 10, "period": "1 d", "data": data, "network": PAIR, "alarms": {}}
    result = wm.run(scenario | {"strategies": strategies})
    for name in kept:
        wm.export(result, tmp_path / f"{name}.h", strategy=name)
    program = Program(tmp_path, kept)
    for name in kept:  # The log's coldest reading is -4 °C.
        floats, wholes, _ = program.ask(name, [[-60], [-20], [-3], [8], [50]], 2)
        assert list(floats) == list(wholes) == [0, 0, 0, 1, 1], name
    with pytest.raises(wm.InputError, match="never answers 'frost'"):
        wm.export(result, tmp_path / "forgot.h", strategy="forgot")
    with pytest.raises(wm.InputError, match="lack the detector"):
        wm.export(wm.Result(**vars(result) | {"handover": {}}), tmp_path / "swept.h", strategy="kept")


def test_in_whole_numbers_the_least_lead_decides_and_only_a_true_tie_goes_to_the_first(tmp_path):
    columns = Columns(Schema((Attribute("x"),), ("first", "second")))
    # The second class leads by x / 4096 doublings, less than the 4096th in which votes fade.
    form, x = Linear(columns, np.array([[0, 0], [1 / 4096, 0]])), np.array([[0.0], [0.5]])
    header = Header(form, Checks(x, np.array([0, 1])), None)
    (tmp_path / "lead.h").write_text(header.text("lead", "A lead"))
    assert header.agreement == (1, 1)
    assert list(Program(tmp_path, ["lead"]).ask("lead", x, 2)[1]) == [0, 1]


def test_whole_numbers_that_are_too_coarse_are_left_out(tmp_path):
    rules = wm.from_rules("IF x < 0.5 THEN low\nELSE high", {"x": (0, 1)})
    x = np.linspace(0.4999951, 0.4999999, 50)[:, None]  # All round to the cut.
    columns = Columns(Schema((Attribute("x"),), rules.classes))

    header = Header(Trees(rules, columns, np.ones(2)), Checks(x, rules.values_at(x).argmax(axis=1)), None)
    (tmp_path / "coarse.h").write_text(header.text("coarse", "Coarse"))
    (tmp_path / "main.c").write_text('#include "coarse.h"\nint test(void) { return coarse_self_test(); }\n')
    assert shared_library(tmp_path / "main.c").test() == 0
    assert not re.search(r"inline int coarse_predict\w*_q", (tmp_path / "coarse.h").read_text())


@pytest.mark.parametrize(("turned", "kept"), [(1, True), (2, False)])
def test_whole_numbers_may_turn_one_answer_in_a_thousand(turned, kept):
    rules = wm.from_rules("IF x < 0.5 THEN low\nELSE high", {"x": (0, 1)})
    x = np.array([0.499999] * turned + [0.1] * (1000 - turned))[:, None]  # The first round to the cut.
    form = Trees(rules, Columns(Schema((Attribute("x"),), rules.classes)), np.ones(2))
    assert Header(form, Checks(x, rules.values_at(x).argmax(axis=1)), None).has_wholes == kept


def test_whole_numbers_are_judged_between_the_test_rows_too():
    # The classes part at 0.5, by weights that whole numbers round to nothing.
    form = Linear(Columns(Schema((Attribute("x"),), ("a", "b"))), np.array([[0, 0], [1e-4, -0.5e-4]]))
    header = Header(form, Checks(np.array([[0.49]]), np.array([0])), None)
    assert header.agreement == (1, 1) and not header.has_wholes


STEPS = """
#include "{name}.h"
int {name}_play(int rows, const int64_t *now, const float *x, const float *level, int *alarms, int *alarms_q)
{{
    static {name}_state fresh;
    {name}_state state = fresh, state_q = fresh;

    (void)level;
    for (int row = 0; row < rows; row++, x += {NAME}_SENSORS) {{
        float readings[{NAME}_ATTRIBUTES] = {{0}};
        int32_t wholes[{NAME}_ATTRIBUTES];

        {name}_copy(readings, x, {NAME}_SENSORS * sizeof *x);
        {name}_quantise(readings, wholes);
#ifdef {NAME}_THRESHOLD
        if (level) {name}_set_threshold(&state, level[row]), {name}_set_threshold(&state_q, level[row]);
#endif
        alarms[row] = {name}_step(&state, now[row], x);
        alarms_q[row] = {name}_step_q(&state_q, now[row], wholes);
    }}
    return (int)state.overruns + {name}_self_test();
}}
"""


def replayed(result, folder, names):
    """A function that feeds a node's log to a header, and gives the seconds at which it raises alarms."""
    for name in names:
        wm.export(result, folder / f"{name}.h", strategy=name)
    (folder / "steps.c").write_text("".join(STEPS.format(name=name, NAME=name.upper()) for name in names))
    compile_c("-x", "c++", *STRICT, "-fsyntax-only", folder / "steps.c", compiler=CXX)
    library = shared_library(folder / "steps.c")

    def play(name, seconds, x, levels=None):
        now, x = np.rint(1000 * seconds).astype(np.int64), np.ascontiguousarray(x, np.float32)
        floats, wholes = np.zeros((2, len(x)), np.int32)
        levels = None if levels is None else np.asarray(levels, np.float32)
        given = ctypes.c_void_p() if levels is None else pointer(levels)
        assert not library[f"{name}_play"](
            len(x), pointer(now), pointer(x), given, pointer(floats), pointer(wholes)
        )
        assert list(floats) == list(wholes)
        return seconds[floats > 0].tolist()

    return play


@pytest.mark.parametrize("flaw", [None, "blank rows", "codes"])
@pytest.mark.parametrize("warns", [False, True], ids=["alarms", "warnings"])
def test_a_header_fed_the_log_raises_the_simulated_alarms(tmp_path, warns, flaw):
    random, count = np.random.default_rng(1), 1500
    # Steps of ten minutes with silences, and readings of one decimal, so that times and values often tie.
    seconds = (600 * random.choice([1, 2, 9], count // 2, p=[0.9, 0.08, 0.02]).cumsum()).repeat(2)
    seconds -= seconds[0]
    heat = 4 + 5 * np.sin(seconds / 9000) + random.normal(0, 0.7, count)
    x = np.column_stack([heat, random.normal(1013, 0.4, count)]).round(1)
    x = np.column_stack([np.where(random.random(x.shape) < 0.05, np.nan, x), x[:, 0]])
    if flaw:
        x[2:][random.random(count - 2) < 0.05] = np.nan
    if flaw == "codes":  # The reader knows the first two, and is told of the last.
        x = np.where(np.isnan(x), [-127, -9999.9, -77], x)
    data = logged(tmp_path / "log.csv", seconds, T=x[:, 0], p=x[:, 1], ground=x[:, 2]) | {
        "attributes": ["T", "p", "ground"],
        "missing": ["ground=-77.0"] if flaw == "codes" else [],
        "derived": {
            "fall": {"change": "T", "over": "40 min"},
            "dp": {"change": "p", "over": "1 h"},
            "usual": {"mean": "T", "over": "2 h"},
            "low": {"min": "T", "over": "1 h"},
            "high": {"max": "p", "over": "30 min"},
            "hour": "time-of-day",
        },
        "events": {"when": "ground < 0", "join": "1 h"},
    }
    rules = {
        "trend": "T + 0.5*fall < 2",
        "ties": "dp <= -0.2 AND high < 1013.3 OR fall > 0.3 AND hour >= 12",
        "spans": "T - usual < -0.5 AND low <= 3",
    }
    alarms = {"confirm": 2, "hold_off": "50 min"} | ({"lead": ["10 min", "2 h"]} if warns else {})
    strategies = {name: {"kind": "rule", "when": when} for name, when in rules.items()}
    scenario = {"rounds": 8, "period": "1 d", "data": data, "network": PAIR, "alarms": alarms}
    result = wm.run(scenario | {"strategies": strategies})
    play, raised = replayed(result, tmp_path, rules), result.tables["alarms"]
    for name in rules:
        for first, node in enumerate("ab"):
            simulated = raised[(raised.strategy == name) & (raised.node == node)].raised_s.round().tolist()
            assert play(name, seconds[first::2], x[first::2]) == simulated and len(simulated) > 10, name


@pytest.mark.shared
def test_the_headers_for_frost_at_three_airports(shared, tmp_path, monkeypatch):
    log, week = shared / "data/nyc_airports/hourly.csv", 7 * 86400
    data = {"kind": "file", "path": str(log), "node": "node", "attributes": ["T", "dew", "wind"]}
    data["ranges"] = {"T": [-20, 40], "dew": [-30, 30], "wind": [0, 20], "fall": [-10, 10]}
    data["derived"] = {"fall": {"change": "T", "over": "3 h"}, "hour": "time-of-day"}
    data["events"] = {"when": "T < 0", "join": "6.5 h"}
    layout = {"kind": "points", "names": ["EWR", "JFK", "LGA"], "positions": [[10, 0], [20, 0], [30, 0]]}
    strategies = {
        "trend": {"kind": "rule", "when": "T + 0.3333*fall < 1.25"},
        "tuned": {"kind": "rule", "when": "T + 0.3333*fall < ?", "event_recall": 0.88},
    }
    thresholds, absorb = [-1e9], _Learned.absorb

    def watched(exchange, received):
        absorb(exchange, received)
        thresholds.append(exchange.predictors()[0].gauge.threshold if exchange.model_json() else -1e9)

    monkeypatch.setattr(_Learned, "absorb", watched)
    scenario = {"rounds": 52, "period": "7 d", "data": data, "network": PAIR | {"layout": layout}}
    result = wm.run(
        scenario | {"alarms": {"lead": ["0.5 h", "6.5 h"], "hold_off": "3.5 h"}, "strategies": strategies}
    )
    play, raised, table = replayed(result, tmp_path, strategies), result.tables["alarms"], pd.read_csv(log)
    table["at"] = (pd.to_datetime(table.time) - pd.Timestamp(table.time.min())).dt.total_seconds()
    for node, own in table[table["at"] < 52 * week].groupby("node"):
        # A week's threshold comes down just after its first reading.
        learned = np.array(thresholds)[((own["at"].to_numpy() - 1) // week).clip(0).astype(int)]
        for name, levels in (("trend", None), ("tuned", learned)):
            simulated = raised[(raised.strategy == name) & (raised.node == node)].raised_s.round().tolist()
            assert play(name, own["at"].to_numpy(), own[data["attributes"]], levels) == simulated
            assert len(simulated) > 30
