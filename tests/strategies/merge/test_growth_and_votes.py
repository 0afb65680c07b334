"""A budget that grows with the subtree, heavier tails, wider footprints, and attributes that a node lacks."""

import json

import numpy as np
import pytest
from scipy.stats import multivariate_normal, multivariate_t

import wsnmerge as wm
from tests.strategies.test_exchanges import PAPER, SCHEMA, accuracy, batch, deploy, message, up_a_chain
from wsnmerge.errors import InputError
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.spaces.sketch.sketch import Sketch, Voting
from wsnmerge.spaces.weights.competence import Student
from wsnmerge.strategies.base import Work

SKETCH = Sketch(
    np.array([[30.0, 0], [0, 10]]),
    np.array([[0.2, 0.4], [0.7, 0.5]]),
    np.array([[[0.01, 0.004], [0.004, 0.02]], [[0.03, 0], [0, 0.002]]]),
)
POINTS = np.random.default_rng(0).random((20, 2))


def islands(seed):
    """Readings that need many footprints, and others at each node."""
    random = np.random.default_rng(seed)
    y = np.arange(200) % 2
    centres = random.uniform([0, -1], [10, 1], (20, 2))
    return Rows(centres[np.arange(200) % 20] + random.normal(0, 0.02, (200, 2)), y)


@pytest.mark.parametrize("settings", [{"kind": "merge"}, {"kind": "footprints"}, PAPER], ids=str)
def test_a_message_may_take_the_budget_times_the_root_of_its_nodes(settings):
    grown, arriving = {**settings, "budget": "40 B", "growth": 0.5}, []
    for nodes in range(1, 10):
        # A fresh exchange at each hop, so that the count can only have come in the bytes.
        arriving = [message(deploy(grown), islands(nodes), arriving)]
        assert arriving[0][0] == nodes
        assert len(arriving[0]) <= 40 * nodes**0.5
    assert len(arriving[0]) > 100
    relayed = deploy(grown).compose(0, None, arriving * 2, Work())
    assert relayed[0] == 18
    sink = deploy(grown)
    sink.absorb([message(sink, batch(1))])
    assert accuracy(sink.predictors()[0], batch(2)) > 0.9


def test_student_votes_are_counts_times_student_s_density():
    average = (30 * SKETCH.covariance[0] + 10 * SKETCH.covariance[1]) / 40
    votes = np.column_stack(
        [
            count * multivariate_t(mean, 0.97 * covariance + 0.03 * average, df=5).pdf(POINTS)
            for count, mean, covariance in zip((30, 10), SKETCH.mean, SKETCH.covariance, strict=True)
        ]
    )
    assert Voting(Student()).values_at(SKETCH, POINTS) == pytest.approx(votes / votes.sum(axis=1)[:, None])
    standard = multivariate_t(np.zeros(3), df=5).logpdf([1, 2, 0]) - multivariate_normal(np.zeros(3)).logpdf(
        0
    )
    assert Student().log_density(np.array(5.0), 3) == pytest.approx(standard)


def test_widening_adds_a_share_of_the_class_s_variance():
    two = Sketch(np.ones((2, 1)), np.array([[0.0], [1.0]]), np.full((2, 1, 1), 0.01))
    assert Voting(widen=0.1).broadened(two).variance.ravel() == pytest.approx([0.01 + 0.1 * 0.26] * 2)


def test_the_saved_model_answers_as_the_sink_did(tmp_path):
    exchange = deploy({"kind": "merge", "votes": "student", "widen": 0.1})
    predict = up_a_chain(exchange, [islands(1), islands(2)])
    (tmp_path / "model.json").write_text(json.dumps(exchange.model_json()))
    x = batch(3).x
    assert wm.load_space(tmp_path / "model.json").values_at(x) == pytest.approx(predict(x), abs=1e-6)


def test_wider_footprints_survive_a_drift_in_what_does_not_matter():
    def day(humidity):
        """The class is in `a`. Meanwhile `b` hardly moves, though a little more under one class."""
        random = np.random.default_rng(0)
        y = np.arange(200) % 2
        return Rows(
            np.column_stack([random.normal(3 + 4 * y, 0.5), random.normal(humidity, 0.01 + 0.03 * y)]), y
        )

    def later(**settings):
        return accuracy(up_a_chain(deploy({"kind": "merge", **settings}), [day(-0.5), day(0.5)]), day(0))

    assert later() < 0.6
    assert later(votes="student", widen=0.1) > 0.95


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"budget": "none", "growth": 0.5}, "growth"),
        ({"budget": "none", "votes": "student"}, "votes"),
        ({"weights": "extent", "widen": 0.1}, "widen"),
        ({"weights": "extent", "missing": "skip"}, "missing"),
    ],
)
def test_a_setting_without_effect_is_refused(settings, key):
    with pytest.raises(InputError, match=f"`{key}` has no effect"):
        deploy({"kind": "merge", **settings})


def test_a_node_learns_and_sends_only_the_attributes_that_it_has():
    schema = Schema((*SCHEMA.attributes, *(Attribute(f"n{n}") for n in range(6))), SCHEMA.classes)
    lacking, alone = Rows(np.pad(batch(1).x, [(0, 0), (0, 6)], constant_values=np.nan), batch(1).y), batch(1)
    sizes, work = [], [Work(), Work()]
    for own, rows, exchange in zip(
        work,
        (lacking, alone),
        (deploy({"kind": "merge", "missing": "skip"}, schema), deploy("merge")),
        strict=True,
    ):
        sizes.append(len(exchange.compose(0, exchange.train(0, 1, rows, own), [], Work())))
    assert work[0].operations == work[1].operations
    assert sizes[0] == pytest.approx(sizes[1], abs=4)


def test_skipping_joins_nodes_with_different_sensors_where_filling_fails():
    def rows(seed, lacks):
        random = np.random.default_rng(seed)
        y = np.arange(200) % 2
        x = random.normal(np.array([[1, -0.9], [3, -0.5]])[y], [0.7, 0.14])
        x[:, lacks] = np.nan
        return Rows(x, y)

    def score(missing, lacks):
        exchange = deploy({"kind": "merge", "missing": missing})
        return accuracy(up_a_chain(exchange, [rows(1, [0]), rows(2, [1])]), rows(3, lacks))

    # The classes lie 2.86 spreads apart on each attribute, so one gives 92% at best, and both 98%.
    assert score("skip", [0]) == pytest.approx(0.92, abs=0.04)
    assert score("skip", []) > 0.95
    assert score("fill", []) < score("skip", []) - 0.02
