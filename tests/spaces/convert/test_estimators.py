"""A converted model predicts what its source does."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, RobustScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from wsnmerge.errors import InputError
from wsnmerge.spaces.algebra.operators import merge
from wsnmerge.spaces.convert.estimators import from_sklearn

RANGES = {"heat": (-10, 40), "wind": (0, 1), "pressure": (950, 1050)}
LOW, HIGH = np.array(list(RANGES.values())).T


def rows(classes, count=200):
    random = np.random.default_rng(classes)
    unit = random.random((count, 3))
    centres = random.random((classes, 3))
    labels = (np.linalg.norm(unit[:, None] - centres, axis=2) + 0.1 * random.random((count, classes))).argmin(
        1
    )
    return LOW + unit * (HIGH - LOW), labels


POINTS = LOW + np.random.default_rng(0).uniform(-0.2, 1.2, (100_000, 3)) * (HIGH - LOW)

TREES = [
    DecisionTreeClassifier(random_state=0),
    DecisionTreeClassifier(max_leaf_nodes=9, class_weight="balanced", random_state=0),
    RandomForestClassifier(5, max_depth=4, random_state=0),
    ExtraTreesClassifier(5, max_depth=4, random_state=0),
]


@pytest.mark.parametrize("model", TREES, ids=repr)
def test_trees_agree_everywhere_also_on_and_beside_thresholds(model):
    model.fit(*rows(3))
    points = [POINTS]
    for member in getattr(model, "estimators_", [model]):
        inner = member.tree_.feature >= 0
        for axis, threshold in zip(member.tree_.feature[inner], member.tree_.threshold[inner], strict=True):
            single = np.float32(threshold)
            steps = float(single) + float(np.spacing(single)) * np.arange(-4, 5) / 4
            near = np.append(steps, threshold)
            near = np.concatenate([near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)])
            points.append(POINTS[: 20 * len(near)].copy())
            points[-1][:, axis] = np.tile(near, 20)
    points = np.vstack(points)
    np.testing.assert_allclose(
        from_sklearn(model, RANGES).values_at(points), model.predict_proba(points), atol=1e-12
    )


def test_a_tree_fitted_with_missing_values_agrees_on_whole_rows():
    x, y = rows(2)
    x[y == 1, 0] = np.nan
    model = DecisionTreeClassifier().fit(x, y)
    space = from_sklearn(model, RANGES, x)
    assert np.array_equal(space.predict(POINTS), model.predict(POINTS))
    assert space.predict([np.nan, 0, 0]).tolist() == [1]


LOSSLESS = [
    LinearSVC(),
    RidgeClassifier(),
    LinearDiscriminantAnalysis(),
    make_pipeline(StandardScaler(), LinearSVC(fit_intercept=False)),
    make_pipeline(MinMaxScaler(), SVC(kernel="linear", C=10)),
    make_pipeline(RobustScaler(), PCA(2), LogisticRegression()),
    make_pipeline(StandardScaler(), OneVsRestClassifier(SGDClassifier(random_state=0))),
    make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=4)),
    make_pipeline(PCA(), RandomForestClassifier(3, max_depth=2, random_state=0)),
    GridSearchCV(RidgeClassifier(), {"alpha": [1, 2]}, cv=2),
]


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("model", LOSSLESS, ids=range(len(LOSSLESS)))
def test_linear_models_and_pipelines_convert_without_loss(model, classes):
    space = from_sklearn(model.fit(*rows(classes)), RANGES)
    assert getattr(space, "agreement", None) is None
    assert np.array_equal(space.predict(POINTS), model.predict(POINTS))


@pytest.mark.parametrize(
    "model",
    [GaussianNB(), make_pipeline(StandardScaler(), PolynomialFeatures(), RidgeClassifier())],
    ids=range(2),
)
def test_other_models_are_probed_and_the_agreement_is_true(model, caplog):
    space = from_sklearn(model.fit(*rows(3)), RANGES)
    points = np.random.default_rng(1).uniform(LOW, HIGH, (20_000, 3))
    assert space.agreement > 0.95
    assert np.mean(space.predict(points) == model.predict(points)) == pytest.approx(space.agreement, abs=0.01)
    assert f"{space.agreement:.1%}" in caplog.text


def test_readings_give_support_footprints_and_their_own_ranges():
    x, y = np.array([[1.0], [2], [3], [6], [8]]), [0, 0, 0, 1, 1]
    model, points = DecisionTreeClassifier().fit(x, y), [-1, 0, 1, 8, 10, 11]
    space = from_sklearn(model, {"a": (0, 10)}, readings=x)
    assert space.support.tolist() == space.footprints.count.tolist() == [3, 2]
    assert space.footprints.mean.ravel() == pytest.approx([2, 7], abs=0.3)
    assert space.predict(points).tolist() == [0, 0, 0, 1, 1, 1]
    assert from_sklearn(model, {"a": (0, 10)}, cover="ranges").predict(points).tolist() == [
        None,
        0,
        0,
        1,
        1,
        None,
    ]
    own = from_sklearn(model, {"a": (0, 10)}, x, cover="readings")
    assert own.predict(points).tolist() == [None, None, 0, 1, None, None]
    assert own.lengths.ravel() == pytest.approx([3.5, 3.5])


def test_a_forest_counts_its_readings_once_and_merges_lazily():
    x, y = rows(3)
    model = RandomForestClassifier(30, random_state=0).fit(x, y)
    for forest in (from_sklearn(model, RANGES), from_sklearn(model, RANGES, x)):
        assert sum(tree.support.sum() for tree in forest.operands) == pytest.approx(len(x))
    svm = from_sklearn(RidgeClassifier().fit(x, y), RANGES)
    expected = (model.predict_proba(x) + svm.values_at(x)) / 2
    np.testing.assert_allclose(merge(forest, svm, weights="equal").values_at(x), expected)


def test_wrong_models_are_named():
    x, y = rows(2)
    frame = pd.DataFrame(x, columns=list(RANGES))
    named = make_pipeline(StandardScaler(), RidgeClassifier()).fit(frame, y)
    assert np.array_equal(from_sklearn(named, RANGES, frame).predict(frame), named.predict(frame))
    for model, ranges, words in [
        (LinearSVC(), RANGES, "not a fitted classifier"),
        (named, {"heat": (0, 1)}, "reads 3 attributes"),
        (named, dict(reversed(RANGES.items())), "order .* heat, wind, pressure"),
        (named, RANGES | {"wind": (0, np.inf)}, "range of 'wind'"),
        (DecisionTreeClassifier().fit(x, np.c_[y, y]), RANGES, "several targets"),
    ]:
        with pytest.raises(InputError, match=words):
            from_sklearn(model, ranges)
