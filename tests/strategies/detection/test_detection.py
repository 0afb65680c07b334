"""Rules, detectors and alarm levels; and every strategy with alarms, at the nodes and at the sink."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

import wsnmerge as wm
from tests.simulation.test_invariants import check_balances
from tests.simulation.worlds import tracing
from wsnmerge.errors import DecodeError
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load
from wsnmerge.simulation.run import simulate
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.strategies.base import Deployment, Strategy, Work
from wsnmerge.strategies.detection.detectors import pack_linear, unpack_linear
from wsnmerge.strategies.detection.draws import Evidence
from wsnmerge.strategies.detection.level import level_for
from wsnmerge.strategies.rows.packed_code import OrderedCode

SKY = Attribute("sky", values=("clear", "fog"))
SCHEMA = Schema((Attribute("heat", 0, 100, 60), Attribute("wet air", 0, 100), SKY), ("calm", "fire"), 1)
READINGS = np.array([[55, 10, 0], [56, 10, 1], [56, 50, 0], [np.nan, 90, np.nan]])


@pytest.mark.parametrize(
    ("when", "holds"),
    [
        ("heat > 55", [0, 1, 1, 0]),
        ("HEAT >= 55", [1, 1, 1, 0]),
        ("heat > 55 and 'wet air' < 20 OR wet air > 80", [0, 1, 0, 1]),
        ("55 < heat <= 56 AND sky != fog", [0, 0, 1, 0]),
        ("heat - 2*'wet air' > 35", [0, 1, 0, 0]),
        ("sky = Fog", [0, 1, 0, 0]),
    ],
)
def test_a_rule_holds_where_it_says_and_never_on_a_missing_value(when, holds):
    exchange = Strategy.choose({"kind": "rule", "when": when}).deploy(Deployment(("a",), SCHEMA, None, 1))
    assert (exchange.detector(0)(READINGS)[:, 1] >= exchange.threshold).tolist() == holds


def test_the_linear_detector_finds_the_bayes_rule_of_two_bells_though_one_is_rare():
    schema = Schema((Attribute("x"),), ("calm", "unseen", "fire"), 2)
    counts = np.array([[9990.0, 0, 0], [0, 0, 10]])
    evidence = Evidence(
        Sketch(counts, np.array([[0.4], [0.6]]), np.full((2, 1, 1), 0.01)), counts.sum(axis=0)
    )
    packed = pack_linear(evidence.balanced(20_000, schema, np.random.default_rng(0)), evidence.totals, schema)
    x = np.array([[0.7], [0.85], [1.0]])
    shares = unpack_linear(packed, schema, Work())(x)
    np.testing.assert_allclose(shares[:, 2], expit(20 * (x[:, 0] - 0.5) + np.log(10 / 9990)), atol=0.04)
    assert not shares[:, 1].any()


@pytest.mark.parametrize("payload", [b"", b"\x00", b"\xc0\x00", b"\xc0" + b"\x00\x7c" * 5])
def test_a_broken_linear_message_is_refused(payload):
    with pytest.raises(DecodeError):
        unpack_linear(payload, SCHEMA, Work())


def test_the_level_is_the_quantile_and_errs_on_the_quiet_side_beyond_the_draws():
    quiet = expit(np.random.default_rng(0).normal(-8, 2, 10_000))
    assert level_for(quiet, 0.05) == pytest.approx(norm.isf(0.05, -8, 2), abs=0.15)
    assert 0 < level_for(quiet, 1e-6) - norm.isf(1e-6, -8, 2) < 2.5


def test_packed_rows_can_keep_their_order():
    rng = np.random.default_rng(0)
    x = np.column_stack([50 + rng.normal(size=(300, 2)).cumsum(axis=0), rng.integers(2, size=300)])
    rows, code = Rows(x, rng.integers(2, size=300)), OrderedCode(SCHEMA, 8, 48)
    pieces = code.pieces(rows, Work())
    decoded = Rows.join([code.decode(piece) for _, piece in pieces])
    assert max(len(piece) for _, piece in pieces) <= 48
    assert decoded.y.tolist() == rows.y.tolist()
    np.testing.assert_allclose(decoded.x, rows.x, atol=100 / 2**9)


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    """Six hours at four nodes. Calm heat is Gaussian, and each node has a hot spell of 5 minutes an hour."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("field") / "log.csv"
    minute, node = np.divmod(np.arange(360 * 4), 4)
    fire = (minute - 11 * node - 5) % 60 < 5
    table = {
        "time": pd.Timestamp("2025-07-01") + pd.to_timedelta(minute, "min"),
        "node": node + 1,
        "heat": rng.normal(20, 3, len(fire)) + 30 * fire,
        "wind": np.where(rng.random(len(fire)) < 0.05, np.nan, rng.random(len(fire))),
        "sky": rng.choice(["sun", "fog"], len(fire)),
        "state": np.where(fire, "fire", rng.choice(["calm", "still"], len(fire))),
    }
    pd.DataFrame(table).to_csv(path, index=False)
    return {
        "timing": "continuous",
        "rounds": 4,
        "data": {"kind": "file", "path": str(path), "node": "node", "label": "state", "positive": "fire"},
        "network": {
            "layout": {"kind": "line", "count": 4, "spacing": "40 m"},
            "sink": ["0 m", "0 m"],
            "channel": {"kind": "disk", "range": "50 m"},
            "mac": {"kind": "csma", "idle_listening": 1},
            "mote": "nrf52840",
        },
        "alarms": {"hold_off": "0 s", "warm_up": "1 h"},
    }


def played(field, strategy, **changes):
    settings, trace = load(field | {"strategies": {"tried": strategy}}, changes), []
    world = build_world(settings, read_inputs(settings), 1)
    record = simulate(world, settings.strategies["tried"], tracing(trace))
    check_balances(record, trace)
    return record, [each["bytes"] for each in trace if each.get("port") == "downlink" and "bytes" in each]


@pytest.mark.parametrize(
    "strategy",
    [
        *({"kind": kind} for kind in ("merge", "forward", "averages", "theory", "fedavg", "local", "sample")),
        {"kind": "merge", "weights": "equal", "downlink": {"budget": "51 B"}},
        {"kind": "merge", "budget": "none", "weights": "equal"},
        {"kind": "merge", "detect": "sink", "growth": 0.5},
        {"kind": "footprints", "downlink": {"budget": "51 B"}},
        {"kind": "averages", "detector": "linear", "detect": "sink"},
        {"kind": "readings", "detect": "node", "downlink": {"budget": "51 B"}},
        {"kind": "packed", "detect": "node", "detector": "linear"},
        {"kind": "packed", "share": 0.7},
    ],
    ids=lambda strategy: "-".join(map(str, strategy.values())),
)
def test_every_strategy_catches_plain_events_and_keeps_the_books(field, strategy):
    record, downlinks = played(field, strategy)
    assert (record.summary["events"], record.summary["events_detected"]) == (12, 12)
    assert record.summary["false_alarms"] <= 2
    assert max(downlinks, default=0) <= (51 if "downlink" in strategy else 232)


@pytest.mark.parametrize(
    "strategy",
    [
        {"kind": "averages", "detector": "linear"},
        {"kind": "footprints"},
        {"kind": "packed", "learner": "svm"},
    ],
    ids=lambda strategy: strategy["kind"],
)
def test_a_wanted_rate_of_false_alarms_sets_the_level(field, strategy):
    record, _ = played(field, strategy | {"history": "stream", "false_alarms_per_week": 168 * 24})
    # 24 an hour are a tenth of the readings, and 660 are calm in the three hours: 66, give or take.
    assert 30 < record.summary["false_alarms"] < 130


def test_the_linear_detector_is_what_is_scored_and_saved():
    strategies = {"plain": "footprints", "linear": {"kind": "footprints", "detector": "linear"}}
    scenario = {
        "rounds": 1,
        "data": "fire",
        "network": {"layout": {"kind": "grid", "count": 9}},
        "strategies": strategies,
    }
    result, settings = wm.run(scenario), load(scenario)
    assert result.summary["energy_j"].nunique() == 1
    test, saved = build_world(settings, read_inputs(settings), 1).feed.test(1), result.models["linear"]
    low, high = np.array(list(saved["attributes"].values())).T
    features = np.column_stack([4 * ((test.x - low) / (high - low) - 0.5), np.ones(len(test))])
    assert ((features @ saved["weights"]).argmax(axis=1) == test.y).mean() == result.summary["accuracy"][1]


@pytest.mark.shared
def test_with_a_tenth_of_the_labels_the_merged_detector_ranks_rainy_days_well():
    rain = Path(__file__).parents[3] / "results" / "rain.yaml"
    merged = {"strategies": {"merged": {"kind": "footprints", "detector": "linear"}}}
    assert wm.sweep(rain, merged, jobs=1).summary["average_precision"][0] >= 0.34
