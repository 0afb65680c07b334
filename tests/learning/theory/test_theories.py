import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from wsnmerge.learning.theory.estimators import IB1Star, NBStar, TheoryCombiner
from wsnmerge.learning.theory.theories import AccuracyGraphs, choose, oracle, plurality, select


def answer(predicted, confidence=None, classes=3):
    return np.eye(classes)[predicted], np.array(confidence or [1.0] * len(predicted), float)


def test_graph_by_hand():
    # Class 0 is predicted 12 times, with confidences 1 to 12, and is wrong at 1, 2 and 7. Windows of ten
    # have mean confidences 5.5, 6.5 and 7.5, and hold 3, 2 and 1 errors. Class 1 is right once in two.
    predicted = np.array([0] * 12 + [1, 1])
    confidence = np.array([*range(1, 13), 2, 4], float)
    actual = np.array([2, 2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 1, 2])
    order = np.random.default_rng(0).permutation(14)
    graphs = AccuracyGraphs.of(predicted[order], confidence[order], actual[order], 3)
    np.testing.assert_allclose(graphs.points[0], [[5.5, 6.5, 7.5], [0.7, 0.8, 0.9]])
    estimates = graphs.estimate(answer([0, 0, 0, 1, 2], [0, 6, 99, 99, 5]))
    assert estimates == pytest.approx([0.7, 0.75, 0.9, 0.5, 10 / 14])


def test_the_window_is_a_quarter_of_many_predictions():
    graphs = AccuracyGraphs.of(np.zeros(100, int), np.arange(100.0), np.zeros(100, int), 1)
    assert graphs.points[0][0].tolist() == list(range(12, 88))


def test_equal_confidences_share_their_accuracy_in_any_order():
    actual = np.array([0] * 30 + [1] * 10)
    for labels in (actual, actual[::-1]):
        graphs = AccuracyGraphs.of(np.zeros(40, int), np.ones(40), labels, 2)
        assert graphs.estimate(answer([0], classes=2)) == pytest.approx([0.75])


def test_cross_validation_tests_each_row_once_and_never_on_itself():
    tested = []

    def spy(train, test):
        assert sorted([*train, *test]) == list(range(10))
        tested.append(test.tolist())
        return answer([0] * len(test))

    graphs = AccuracyGraphs.cross_validate(spy, np.arange(10) % 2, 3, np.random.default_rng(0))
    assert [len(fold) for fold in tested] == [4, 3, 3]
    assert sorted(row for fold in tested for row in fold) == list(range(10))
    assert graphs.overall == 0.5


def test_ties_are_drawn_evenly_and_by_the_query_alone():
    confidence = np.random.default_rng(0).random(3000).tolist()
    scores = np.array([[0.9], [0.2], [0.9], [0.9]]).repeat(3000, axis=1)
    chosen = choose(scores, [answer([0] * 3000, confidence)], seed=1)
    assert np.bincount(chosen) == pytest.approx([1000, 0, 1000, 1000], abs=100)
    assert choose(scores[:, :9], [answer([0] * 9, confidence[50:59])], 1).tolist() == chosen[50:59].tolist()


def test_vote_and_oracle_by_hand():
    answers = [answer([0, 1, 2]), answer([0, 2, 1]), answer([1, 2, 1])]
    assert select(plurality(answers), answers, 0).argmax(axis=1).tolist() == [0, 2, 1]
    assert oracle(answers, np.array([1, 0, 2])) == pytest.approx(2 / 3)


def halves(rows, seed=0):
    x = np.random.default_rng(seed).uniform(-1, 1, (rows, 2))
    return x, np.where(x[:, 0] > 0, "east", "west")


def test_graphs_see_through_a_confident_guesser():
    x, y = halves(900)
    batch = np.repeat(["good", "noise", "noise too"], 300)
    y[300:] = np.random.default_rng(1).permutation(y[300:])
    members = [LogisticRegression(), *[DecisionTreeClassifier(random_state=0)] * 2]
    combiner = TheoryCombiner(members, random_state=0).fit(x, y, batch)
    test = halves(1000, seed=2)
    assert combiner.score(*test) > 0.95
    assert combiner.oracle_score(*test) >= combiner.score(*test)
    # A full tree is always sure of itself, and two guessers outvote one expert a quarter of the time.
    assert combiner.set_params(rule="confidence").score(*test) == pytest.approx(0.5, abs=0.1)
    assert combiner.set_params(rule="vote").score(*test) == pytest.approx(0.75, abs=0.1)


def test_batches_may_hold_one_row_or_one_class_and_models_need_no_probabilities():
    x, y = halves(200)
    batch = np.zeros(200, int)
    batch[0], batch[np.flatnonzero(y == "east")[-5:]] = 1, 2
    combiner = TheoryCombiner(LinearSVC(), random_state=0).fit(x, y, batch)
    assert [graphs.overall for graphs in combiner.graphs_[1:]] == [0.5, 1]
    assert combiner.oracle_score(x, y) > 0.95


def test_text_reaches_the_estimators_as_it_is():
    x, y = [["sun", 1], ["rain", None]] * 20, ["dry", "wet"] * 20
    assert TheoryCombiner([NBStar(), IB1Star()], random_state=0).fit(x, y).score(x, y) == 1


def test_wrong_settings_are_named():
    with pytest.raises(ValueError, match="Did you mean 'vote'"):
        TheoryCombiner(rule="votes").fit(*halves(20))
    with pytest.raises(ValueError, match="2 estimators cannot train on 4 batches"):
        TheoryCombiner([NBStar(), NBStar()]).fit(*halves(20), batch=np.arange(20) % 4)
