"""`spaces`: the paper's method as a strategy."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

import wsnmerge as wm
from tests.strategies.test_exchanges import SCHEMA, accuracy, batch, deploy, message, up_a_chain
from wsnmerge.learning.learners.tree import Tree
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.strategies.base import Deployment, Strategy, Work

FADING = {"kind": "stream", "beta": 0.5}


class Constant(wm.SklearnLearner):
    kind = "constant"

    def classifier(self, seed):
        return DummyClassifier()


def ring(seed):
    random = np.random.default_rng(seed)
    x = random.uniform(random.uniform([0, -1], [3, -0.4]), random.uniform([7, 0.4], [10, 1]), (60, 2))
    return Rows(x, (np.hypot(x[:, 0] / 5 - 1, x[:, 1]) + random.normal(0, 0.1, 60) > 0.5).astype(int))


def test_a_message_holds_the_tree_s_border_and_ends_at_the_node_s_ranges():
    exchange = deploy("spaces")
    rows = Rows(np.array([[2, -0.5], [4, 0], [6, 0], [8, 0.5]]), np.array([0, 0, 1, 1]))
    sent = exchange.space_in(message(exchange, rows))
    assert list(sent.predict([[4.9, 0], [5.1, 0], [1.9, 0], [5.1, 0.6]])) == ["low", "high", None, None]


@pytest.mark.parametrize("budget", ["232 B", "none"])
@pytest.mark.parametrize("at_collector", [False, True])
def test_overlaps_merge_by_specialisation(budget, at_collector):
    # M is (8 + 2) / 2 for the wide node and (2 + 1) / 2 for the narrow one.
    exchange = deploy({"kind": "spaces", "budget": budget})
    wide = Rows(np.array([[0, -1], [8, 1]]), np.array([0, 0]))
    narrow = Rows(np.array([[7, 0], [9, 1]]), np.array([1, 1]))
    child = message(exchange, narrow)
    exchange.absorb([message(exchange, wide, [child])] if at_collector else [message(exchange, wide), child])
    shares = exchange.predictors()[0](np.array([[1, 0.5], [7.5, 0.5], [8.5, 0.5]]))[:, 1]
    assert shares == pytest.approx([0, 1.5 / 6.5, 1], abs=0.02)


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_reading_beyond_all_ranges_gets_the_outer_element_s_answer_also_once_saved(nodes):
    exchange, far = deploy("spaces"), np.array([[-50, 0], [50, 9]])
    exchange.absorb([message(exchange, batch(node)) for node in range(nodes)])
    assert list(exchange.predictors()[0](far).argmax(axis=1)) == [0, 1]
    assert list(wm.Space.from_dict(exchange.model_json()).predict(far)) == ["low", "high"]
    own = exchange.detector_of(exchange.train(0, 1, batch(1), Work()))
    assert list(own(far).argmax(axis=1)) == [0, 1]


def test_the_classifier_decides_what_the_sink_learns():
    *own, test = (Rows(x := batch(seed).x, (x[:, 0] > 7).astype(int)) for seed in range(5))

    def score(learner):
        exchange = Strategy.choose("spaces").deploy(Deployment(tuple("pqrs"), SCHEMA, learner, 1))
        return accuracy(up_a_chain(exchange, own), test)

    assert score(Tree()) > 0.97 and score(Constant()) == np.mean(test.y == 0)


@pytest.mark.parametrize("learner", ["tree", "rules", "svm", "nb", {"kind": "forest", "trees": 3}])
@pytest.mark.parametrize("scheme", ["stream", FADING, "buffered"])
def test_every_learner_and_scheme_keeps_the_budget(learner, scheme):
    exchange = deploy({"kind": "spaces", "learner": learner, "scheme": scheme, "budget": "58 B"})
    children = [message(exchange, batch(seed, 60)) for seed in range(4)]
    merged = message(exchange, batch(5, 60), children)
    exchange.absorb([merged])
    assert max(map(len, [*children, merged])) <= 58
    assert accuracy(exchange.predictors()[0], batch(9)) > 0.85


@pytest.mark.parametrize("history", ["stream", FADING, "buffered", "balanced", "window"])
def test_a_history_stays_small_and_right(history):
    exchange = deploy({"kind": "spaces", "history": history})
    messages = [message(exchange, ring(seed)) for seed in range(12)]
    for round_ in range(24):
        exchange.absorb(messages[round_ % 4 :: 4])
    assert len(exchange.remembered.expand().values) <= 256
    assert accuracy(exchange.predictors()[0], ring(99)) > 0.75


def test_a_fixed_beta_is_the_share_of_the_past():
    exchange = deploy({"kind": "spaces", "history": {"kind": "stream", "beta": 0.8, "fixed": True}})
    for label, reach in ((1, 1), (0, 0.6), (0, 0.8)):
        exchange.absorb([message(exchange, Rows(batch(1).x * reach, np.full(200, label)))])
    assert exchange.predictors()[0](np.array([[5, 0], [9, 0]]))[:, 1] == pytest.approx(0.8**2)


def test_many_attributes_fit_the_smallest_budget():
    schema = Schema(tuple(Attribute(f"a{number}") for number in range(60)), ("low", "high"))
    exchange, x = (
        deploy({"kind": "spaces", "budget": "24 B"}, schema),
        np.random.default_rng(0).random((200, 60)),
    )
    rows = Rows(x, (x[:, 7] > 0.5).astype(int))
    assert len(message(exchange, rows)) <= 24
    assert accuracy(up_a_chain(exchange, [rows] * 3), rows) > 0.95


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"budget": "10 B"}, "Write 24 B or more"),
        ({"weights": "competence"}, "Write `weights: extent`, or `kind: merge`"),
        ({"budget": "none", "history": FADING}, "Write a `budget`"),
        ({"budget": "none", "growth": 0.5}, "needs a `budget`"),
    ],
)
def test_what_cannot_work_is_refused_with_what_to_write(settings, advice):
    with pytest.raises(wm.InputError, match=advice):
        deploy({"kind": "spaces", **settings})


def test_a_learner_without_a_space_is_refused():
    class Opaque(wm.Model):
        operations = 0

        def predict_proba(self, x):
            return np.full((len(x), 3), 1 / 3)

        def space(self):
            raise NotImplementedError

    class OpaqueLearner(wm.Learner):
        kind = "opaque"

        def fit(self, rows, schema, seed):
            return Opaque()

    with pytest.raises(wm.InputError, match=r"'opaque' gives none\. Write `learner: tree`"):
        message(deploy({"kind": "spaces", "learner": OpaqueLearner()}), batch(1))
    scenario = {"rounds": 1, "data": {"kind": "fire", "readings_per_round": 5}, "learner": OpaqueLearner()}
    (error,) = wm.check(scenario | {"strategies": {"paper": "spaces"}}).errors
    assert error.key == "learner" and "'opaque' gives none" in error.message
    result = wm.run(scenario | {"strategies": {"rows": "readings", "alone": "local"}})
    assert list(result.summary.strategy) == ["rows", "alone"] and not result.models


@pytest.mark.shared
def test_room(shared):
    result = wm.run(shared / "fleets" / "room" / "scenario.yaml", {"strategies": {"spaces": "spaces"}})
    assert result.summary["accuracy"].item() >= 0.88


def test_a_message_that_repeats_does_not_pile_up_in_the_memory_of_a_history():
    def held(padding):
        history = {"kind": "window", "size": 2}
        exchange = deploy(
            {"kind": "merge", "weights": "competence", "scheme": "buffered", "history": history}
        )
        sent = message(exchange, batch(0))
        for round_ in range(10):
            exchange.absorb([sent + padding * round_])
        return exchange.memory.bytes

    # Zeros at the end make the bytes differ, but not the sketch.
    assert held(b"") == held(b"\0")
