import math

import numpy as np
import pytest
from sklearn import metrics

import wsnmerge as wm
from wsnmerge.network.counters import Counters
from wsnmerge.rows import UNKNOWN_CLASS, Attribute, Rows, Schema
from wsnmerge.simulation.measures import scoring
from wsnmerge.simulation.measures.scoring import Scores

SCHEMA = Schema(tuple(map(Attribute, "abc")), ("calm", "event", "storm"), positive=1)


def as_given(x):
    return x


def example(seed, count=3000):
    """Rows whose attributes are the class shares of a fair model."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([1, 0.1, 0.5], count)
    return Rows(shares, (rng.random(count)[:, None] > shares.cumsum(axis=1)[:, :2]).sum(axis=1))


@pytest.mark.parametrize("threshold", [None, 0.1])
def test_scores_agree_with_scikit_learn(threshold):
    scores, rounds = Scores(SCHEMA, threshold, Counters()), [example(1), example(2)]
    for rows in rounds:
        scores.add([as_given], rows)
    rows = Rows.join(rounds)
    predicted = rows.x.argmax(axis=1)
    if threshold:
        predicted = np.where(rows.x[:, 1] >= threshold, 1, 2 * (rows.x[:, 2] > rows.x[:, 0]))
    summary = scores.summary(1)
    assert summary["accuracy"] == pytest.approx(metrics.accuracy_score(rows.y, predicted))
    assert summary["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(rows.y, predicted))
    assert summary["recall"] == pytest.approx(metrics.recall_score(rows.y == 1, predicted == 1))
    assert summary["precision"] == pytest.approx(metrics.precision_score(rows.y == 1, predicted == 1))
    expected = metrics.average_precision_score(rows.y == 1, rows.x[:, 1])
    assert summary["average_precision"] == pytest.approx(expected, abs=1e-3)
    assert scores.confusion()["rows"].tolist() == metrics.confusion_matrix(rows.y, predicted).ravel().tolist()


def test_each_point_of_the_curve_is_what_its_threshold_gives():
    scores, rows = Scores(SCHEMA, None, Counters()), example(3, 20_000)
    scores.add([as_given], rows)
    curve = scores.precision_recall()
    assert 100 < len(curve) <= 500
    for threshold, precision, recall in curve.to_numpy()[::20]:
        alarms = rows.x[:, 1] >= threshold
        assert (precision, recall) == pytest.approx(
            ((rows.y[alarms] == 1).mean(), alarms[rows.y == 1].mean())
        )


def test_no_answer_and_an_unknown_class_are_wrong():
    scores = Scores(SCHEMA, None, Counters())
    shares = np.array([[0, 1, 0], [np.nan] * 3, [np.nan] * 3, [1, 0, 0]])
    assert scores.add([as_given], Rows(shares, np.array([1, 1, UNKNOWN_CLASS, UNKNOWN_CLASS]))) == 0.25
    summary = scores.summary(1)
    assert (summary["recall"], summary["precision"], summary["average_precision"]) == (0.5, 1, 0.5)
    assert summary["balanced_accuracy"] == 0.25
    assert scores.confusion().to_numpy().tolist()[:2] == [["event", "event", 1], ["event", "", 1]]


def test_a_round_without_test_rows_is_left_out():
    scores, rows = Scores(SCHEMA, None, Counters()), Rows(np.eye(3), np.arange(3))
    assert scores.add([as_given], rows) == 1
    assert math.isnan(scores.add([None], rows[:0]))
    assert scores.summary(1)["accuracy"] == 1


def test_several_models_are_averaged_and_a_repeated_one_is_asked_once():
    calls = []

    def counted(x):
        calls.append(len(x))
        return x

    assert (
        Scores(SCHEMA, None, Counters()).add([counted, None, counted, counted], Rows(np.eye(3), np.arange(3)))
        == 0.75
    )
    assert calls == [3]


def test_many_models_share_out_the_test_rows(monkeypatch):
    monkeypatch.setattr(scoring, "MAX_PREDICTIONS", 3000)
    rows, asked = example(4), []
    models = [lambda x: asked.append(len(x)) or x for _ in range(100)]
    assert Scores(SCHEMA, None, Counters()).add(models, rows) == pytest.approx(
        (rows.x.argmax(axis=1) == rows.y).mean()
    )
    assert sum(asked) == 3000


def test_faultless_models_that_share_out_the_rows_prove_all_of_them(monkeypatch):
    monkeypatch.setattr(scoring, "MAX_PREDICTIONS", 150)
    y, scores = np.repeat([1, 0], 35), Scores(SCHEMA, None, Counters(), in_order=True)
    scores.add([lambda x: x for _ in range(3)], Rows(np.eye(3)[y], y))
    summary = scores.summary(1)
    assert (summary["independent_rows"], summary["independent_positives"]) == (70, 35)


def log_verdict(write, rounds, row, **demands):
    """`row` tells whether a minute is warm, and whether it is "hot". Minutes 0 to 999 are scored."""
    lead = 1000 // rounds
    minutes = (row(t) for t in range(-lead, 1000))
    rows = "".join(f"{60 * t},{100 * x},{'hot' if y else 'cold'}\n" for t, (x, y) in enumerate(minutes))
    data = {"kind": "file", "path": str(write(f"t,heat,state\n{rows}")), "label": "state", "positive": "hot"}
    scenario = {
        "rounds": rounds,
        "period": f"{lead} min",
        "data": data | {"time": "t", "time_unit": "1 s", "split": "time"},
        "network": {"layout": {"kind": "grid", "count": 1}},
        "strategies": {"r": {"kind": "rule", "when": "heat > 50"}},
    }
    return wm.run(scenario | {"sweep": {"demands": demands}}).summary.iloc[0]


@pytest.mark.parametrize("rounds", [1, 20])
def test_mistakes_that_come_together_prove_less_than_scattered_ones(write, rounds):
    def judged(is_wrong):
        return log_verdict(write, rounds, lambda t: (t % 2, (t + is_wrong(t)) % 2), accuracy=0.85)

    scattered, together = judged(lambda t: t % 10 == 0), judged(lambda t: 300 <= t < 400)
    assert scattered["accuracy"] == together["accuracy"] == pytest.approx(0.9)
    assert (scattered["independent_rows"], scattered["verdict"]) == (1000, "met")
    # Nine blocks of 1 and one of 0 have the standard error 0.1, as 9 rows do. Student's t widens it.
    assert together["independent_rows"] == pytest.approx(9 * (1.960 / 2.262) ** 2, rel=1e-3)
    assert together["verdict"] == "in doubt"


def test_the_rows_of_one_event_prove_no_recall(write):
    row = log_verdict(write, 10, lambda t: [500 <= t < 700] * 2, recall=0.9)
    assert (row["recall"], row["recall_at_worst"]) == (1, pytest.approx(0.025))
