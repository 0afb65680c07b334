"""Strategies on long histories, deep chains and wide data."""

import numpy as np
import pytest

from tests.strategies.test_exchanges import PAPER, accuracy, batch, deploy, message, up_a_chain
from wsnmerge.rows import Attribute, Rows, Schema

FADING = {"kind": "stream", "beta": 1e-6}


def all_of(label, count=20):
    return Rows(batch(1, count).x, np.full(count, label))


def test_a_round_that_has_faded_to_nothing_is_forgotten():
    exchange = deploy({"kind": "merge", "history": FADING})
    exchange.absorb([message(exchange, all_of(1))])
    payload = message(exchange, all_of(0))
    for _ in range(60):
        exchange.absorb([payload])
    assert exchange.predictors()[0](batch(2).x)[:, 0] == pytest.approx(1)
    assert min(exchange.model_json()["mixture"][0]["support"]) > 0


def test_a_collector_s_own_space_may_fade_to_nothing():
    exchange = deploy({"kind": "merge", "scheme": FADING})
    exchange.absorb([message(exchange, all_of(1), [message(exchange, all_of(0))] * 60)])
    assert exchange.predictors()[0](batch(2).x)[:, 0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("history", "share"),
    [("none", 0.9), ("stream", 0.3), ("chain", 0.5), ({"kind": "window", "size": 1}, 0.9)],
)
def test_a_sample_by_class_is_corrected_by_the_rounds_that_the_history_keeps(history, share):
    exchange = deploy({"kind": "sample", "by": "class", "history": history})
    x = np.ones((1000, 2))
    for events in (100, 100, 100, 900):
        predict = up_a_chain(exchange, [Rows(x, (np.arange(1000) < events).astype(int))])
    assert predict(x)[0, 1] == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(("weights", "tolerance"), [("competence", 0.03), ("equal", 0.12)])
def test_far_nodes_keep_their_share_along_a_deep_chain(weights, tolerance):
    exchange, x, arriving = deploy({"kind": "merge", "weights": weights}), batch(1, 50).x, []
    for hop in range(120):
        arriving = [message(exchange, Rows(x, np.full(50, int(hop < 30))), arriving)]
    exchange.absorb(arriving)
    assert exchange.predictors()[0](x)[:, 1].mean() == pytest.approx(0.25, abs=tolerance)


def test_a_sample_stays_uniform_along_a_deep_chain():
    exchange, far = deploy("sample"), []
    for _ in range(5):
        arriving = []
        for hop in range(120):
            arriving = [message(exchange, all_of(int(hop < 60), 200), arriving)]
        far.append(exchange.code.decode(arriving[0][1:]).y.mean())
    assert np.mean(far) == pytest.approx(0.5, abs=0.1)


def test_fedavg_learns_from_nominal_attributes_of_many_values():
    random, names = np.random.default_rng(0), tuple(map(str, range(60)))
    schema = Schema(tuple(Attribute(name, values=names) for name in "abcd"), ("x", "y", "z"))

    def rows():
        x = random.integers(60, size=(300, 4))
        return Rows(x.astype(float), x[:, 0] % 3)

    assert accuracy(up_a_chain(deploy("fedavg", schema), [rows() for _ in range(3)]), rows()) > 0.95


def test_an_own_cover_that_is_thin_in_many_attributes_still_counts():
    schema = Schema(tuple(Attribute(f"a{column}") for column in range(160)), ("low", "high"))
    x = np.full((100, 160), 0.5)
    x[:, 0] = np.linspace(0, 1, 100)
    rows = Rows(x, (x[:, 0] > 0.5).astype(int))
    assert accuracy(up_a_chain(deploy({**PAPER, "cover": "own"}, schema), [rows]), rows) > 0.95


def test_oblique_cuts_under_their_own_cover_survive_a_nominal_attribute():
    schema = Schema((Attribute("a"), Attribute("day", values=tuple("abcdefg"))), ("low", "high"))
    x = np.column_stack([np.linspace(0, 1, 140), np.arange(140) % 7])
    rows = Rows(x, (x[:, 0] > 0.5).astype(int))
    exchange = deploy({**PAPER, "cover": "own", "learner": "svm"}, schema)
    assert accuracy(up_a_chain(exchange, [rows]), rows) > 0.9


@pytest.mark.parametrize("learner", ["tree", {"kind": "forest", "trees": 3}])
def test_under_its_own_cover_a_node_has_no_vote_elsewhere(learner):
    exchange = deploy({**PAPER, "cover": "own", "learner": learner})
    rows = batch(1)
    predict = up_a_chain(exchange, [rows[rows.y == label] for label in (0, 1)])
    assert predict(np.array([[1, 0], [9, 0]])) == pytest.approx(np.eye(2), abs=0.02)


def test_a_small_cover_keeps_its_weight_along_a_chain():
    exchange = deploy({"kind": "merge", "weights": "equal", "cover": "own"})
    corner = batch(1).x * [0.2, 0.2] + [1, 0]
    predict = up_a_chain(exchange, [Rows(corner, np.full(200, int(node == 0))) for node in range(4)])
    assert predict(corner)[:, 1].mean() == pytest.approx(1 / 4, abs=0.04)
    assert np.isnan(exchange.newest.values_at(np.array([[9, -0.9]]))).all()


@pytest.mark.parametrize("reading", [0, 1, -3, 40])
def test_rounding_leaves_a_node_s_readings_inside_its_cover(reading):
    schema = Schema((Attribute("a"), Attribute("b")), ("low", "high"))
    batches = [Rows(np.array([[reading, other]], float), np.array([1])) for other in (0.2, 0.9)]
    predict = up_a_chain(deploy({**PAPER, "cover": "own"}, schema), batches)
    assert predict(Rows.join(batches).x).tolist() == [[0, 1], [0, 1]]


def test_under_averages_a_value_that_a_class_never_had_is_no_veto():
    schema = Schema((Attribute("a"), Attribute("wind", values=("N", "S"))), ("low", "high"))
    y = np.arange(100) // 50
    x = np.column_stack([0.1 + 0.8 * y + np.arange(100) % 5 / 100, y * np.arange(100) % 2])
    predict = up_a_chain(deploy("averages", schema), [Rows(x, y)])
    assert predict(np.array([[0.12, 1]]))[0, 0] > 0.99
