import json

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.data.generators.tasks import Waveform
from wsnmerge.errors import DecodeError
from wsnmerge.learning.base import Learner
from wsnmerge.learning.theory.theories import AccuracyGraphs
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.strategies import theory as theory_code
from wsnmerge.strategies.base import Deployment, Strategy, Work
from wsnmerge.strategies.theory import Theory

SCHEMA = Schema(
    (Attribute("heat", 0, 100, 50), Attribute("sky", values=("sun", "rain"))), ("a", "unseen", "b")
)
LEARNERS = ["nb", "ib1", "tree", "rules", "svm", {"kind": "forest", "trees": 5}]
WEIGHTED = [{"kind": kind, "class_weight": {"b": 3}} for kind in ("nb", "ib1")]


def readings(count, seed=0, flipped=False):
    random = np.random.default_rng(seed)
    x = np.column_stack([random.uniform(0, 100, count), random.integers(2, size=count)])
    y = 2 * ((x[:, 0] + 30 * x[:, 1] + random.normal(0, 5, count) > 70) ^ flipped)
    return Rows(np.where(random.random(x.shape) < 0.03, np.nan, x), y)


def deploy(learner, schema=SCHEMA, **settings):
    deployment = Deployment(("1", "2", "3"), schema, Learner.choose(learner), seed=1)
    return Strategy.choose({"kind": "theory", **settings}).deploy(deployment)


def message(exchange, rows, node=0, work=None):
    work = work or Work()
    return exchange.compose(node, exchange.train(node, 1, rows, work), [], work)


def accuracy(exchange, rows):
    return np.mean(exchange.predictors()[0](rows.x).argmax(axis=1) == rows.y)


@pytest.mark.parametrize("learner", [*LEARNERS, *WEIGHTED], ids=str)
def test_a_sink_that_has_only_the_bytes_predicts_what_the_node_does(learner):
    rows, x = readings(200), readings(1000, seed=1).x
    sink = deploy("tree")
    sink.absorb([message(deploy(learner), rows)])
    own = deploy(learner).fit(0, 1, rows, Work()).predict_proba(x)
    assert np.mean(sink.predictors()[0](x).argmax(axis=1) == own.argmax(axis=1)) > 0.995
    assert len(json.loads(json.dumps(sink.model_json(), allow_nan=False))["theories"]) == 1


def test_a_message_by_hand():
    rows = Rows(np.array([[10, 0], [20, 0], [80, np.nan], [90, 1]]), np.array([0, 0, 2, 2]))
    model = Learner.choose("nb").fit(rows, SCHEMA, 1).fitted
    line, none = (np.array([0.5, 0.75, 1.0]), np.array([0.2, 0.6, 1.0])), (np.empty(0), np.empty(0))
    payload = theory_code.encode(Theory(model, AccuracyGraphs((line, none, none), 0.8)), SCHEMA)
    graphs = "cc" + "02 0038 33 0000 ff" + "00 00"  # The middle point lies on the line, and is left out.
    class_counts, heat, sky = "02 00 02", "02 ff7f 02 00", "01 02 00 00 01"
    assert payload == bytes.fromhex("70" + graphs + class_counts + heat + sky)
    np.testing.assert_array_equal(theory_code.decode(payload, SCHEMA).model.counts, model.counts)


def test_an_ib1_model_costs_its_rows():
    small, large = (len(message(deploy("ib1"), readings(count))) for count in (100, 300))
    # A row is 2 + 2 + 1 bytes. The rest is the header, the count, and at most 19 bytes a graph.
    assert 500 < small <= 500 + 4 + 3 * 19
    assert 1500 < large <= 1500 + 4 + 3 * 19


def test_cross_validation_is_charged():
    exchange, rows, work, once = deploy("tree"), readings(300), Work(), Work()
    message(exchange, rows, work=work)
    exchange.fit(0, 1, rows, once)
    # Three folds of two thirds each are twice the rows again.
    assert work.operations == pytest.approx(3 * once.operations, rel=0.2)


@pytest.mark.parametrize("learner", ["nb", "ib1", "tree"])
def test_the_sink_ignores_nodes_that_learnt_noise_or_next_to_nothing(learner):
    exchange, good, noise = deploy(learner), readings(300), readings(300, seed=2)
    np.random.default_rng(0).shuffle(noise.y)
    test = readings(1000, seed=1)
    exchange.absorb([message(exchange, good)])
    alone = accuracy(exchange, test)
    exchange.absorb([message(exchange, rows, node) for node, rows in enumerate([noise, good, good[:1]])])
    assert accuracy(exchange, test) > alone - 0.03 > 0.75


def test_few_knots_lose_little_against_whole_graphs():
    schema, rows = Waveform().load().sample(3000, seed=1)
    exchange, test = deploy("nb", schema), rows[1000:]
    exchange.absorb([message(exchange, rows[start : start + 200]) for start in range(0, 1000, 200)])
    whole = wm.TheoryCombiner(random_state=0).fit(rows.x[:1000], rows.y[:1000], np.arange(1000) // 200)
    assert accuracy(exchange, test) == pytest.approx(whole.score(test.x, test.y), abs=0.015)


@pytest.mark.parametrize(
    ("history", "held"),
    [
        ("none", [2, 2, 2, 2, 0]),
        ("stream", [2, 4, 6, 8, 8]),
        ("chain", [2, 4, 4, 4, 4]),
        ({"kind": "window", "size": 3}, [2, 4, 6, 6, 6]),
        ({"kind": "stream", "beta": 0.75}, [2, 4, 6, 8, 8]),
    ],
)
def test_history_keeps_models_by_their_rounds_share(history, held):
    exchange = deploy("nb", history=history)
    payload, counts = message(exchange, readings(30)), []
    for received in [[payload] * 2] * 4 + [[]]:
        exchange.absorb(received)
        counts.append(len((exchange.model_json() or {"theories": []})["theories"]))
    assert counts == held
    assert (exchange.predictors()[0] is None) == (held[-1] == 0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", [*WEIGHTED, "nb", "tree"], ids=str)
def test_damaged_bytes_give_a_decoding_error_or_a_model_that_answers(learner):
    payload, x = message(deploy(learner), readings(40)), readings(10).x
    random, refused = np.random.default_rng(0), 0
    damaged = [payload[:length] for length in range(len(payload))] + [payload + b"\0"]
    for _ in range(400):
        altered = np.frombuffer(payload, np.uint8).copy()
        altered[random.integers(min(len(payload), 80), size=2)] = random.integers(256, size=2)
        damaged.append(altered.tobytes())
    for wrong in damaged:
        try:
            theory = theory_code.decode(wrong, SCHEMA)
        except DecodeError:
            refused += 1
            continue
        estimate = theory.graphs.estimate(theory.model.answer(x))
        assert ((estimate >= 0) & (estimate <= 1)).all()
    assert refused >= len(payload) - 2


def test_runs_in_a_network_of_mixed_generations():
    learner = {"kind": "mixed", "generations": ["nb", "ib1", "svm"]}
    scenario = {
        "rounds": 1,
        "data": {"kind": "waveform", "readings_per_round": 150},
        "network": {"layout": {"kind": "grid", "count": 9}},
        "learner": learner,
        "strategies": {"theory": "theory", "local": "local"},
    }
    summary = wm.run(scenario).summary.set_index("strategy")
    assert summary["accuracy"]["theory"] > summary["accuracy"]["local"]
    assert summary["max_message_bytes"]["theory"] > 150 * 43
