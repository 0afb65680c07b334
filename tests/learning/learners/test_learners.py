from collections import Counter

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from wsnmerge.data.generators.tasks import Waveform
from wsnmerge.errors import InputError
from wsnmerge.learning.base import Learner
from wsnmerge.learning.classifier import SklearnLearner
from wsnmerge.learning.learners.mixed import apportion
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.spaces.mixture.mixture import Mixture

SCHEMA = Schema(
    (
        Attribute("heat", 0, 100, 50),
        Attribute("damp", 0, 1, 0.5),
        Attribute("sky", values=("sun", "rain", "fog")),
    ),
    ("calm", "unseen", "fire", "flood"),
)


class Ridge(SklearnLearner):
    kind = "ridge"  # Set here, not in the class line, so that other tests meet no new kind.

    def classifier(self, seed):
        return make_pipeline(StandardScaler(), RidgeClassifier())


class Extra(SklearnLearner):
    kind = "extra"

    def classifier(self, seed):
        return ExtraTreesClassifier(10, random_state=seed)


class Nearest(SklearnLearner):
    kind = "nearest"

    def classifier(self, seed):
        return make_pipeline(StandardScaler(), KNeighborsClassifier(1))


BUILT_IN = ["tree", "forest", "rules", "svm", "logistic", "nb", "ib1", "mixed"]
PLUGINS = {"ridge": Ridge, "extra": Extra, "nearest": Nearest}
PROBED = ("nb", "ib1", "nearest")
every_learner = pytest.mark.parametrize("kind", [*BUILT_IN, *PLUGINS])


def learner(kind, **settings):
    return PLUGINS[kind](**settings) if kind in PLUGINS else Learner.choose({"kind": kind, **settings})


def weather(count, seed=0, gaps=0.0):
    random = np.random.default_rng(seed)
    x = np.column_stack([random.uniform(0, 100, count), random.random(count), random.integers(3, size=count)])
    y = np.where(x[:, 2] == 1, 3, np.where(x[:, 0] > 60, 2, 0))
    return Rows(np.where(random.random(x.shape) < gaps, np.nan, x), y)


def accuracy(model, rows):
    return np.mean(model.predict_proba(rows.x).argmax(axis=1) == rows.y)


@every_learner
def test_learns_through_gaps_and_nominal_values_and_gives_its_space(kind):
    model = learner(kind).fit(weather(300, gaps=0.02), SCHEMA, 1)
    assert accuracy(model, weather(500, seed=1)) > 0.9
    x = weather(2000, seed=2, gaps=0.02).x
    shares, space = model.predict_proba(x), model.space()
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (space.classes, space.domain.ranges) == (SCHEMA.classes, SCHEMA.ranges)
    agreement = np.mean(space.values_at(SCHEMA.numeric(x)).argmax(axis=1) == shares.argmax(axis=1))
    assert agreement > 0.9 if kind in PROBED else agreement == 1
    assert (model.space_operations > 0) == (kind in PROBED)
    parts = space.operands if isinstance(space, Mixture) else [space]
    assert sum(part.support.sum() for part in parts) == pytest.approx(300)


@every_learner
@pytest.mark.parametrize("count", [1, 5])
def test_one_class_is_predicted_everywhere(kind, count):
    rows = Rows(weather(count, gaps=0.3).x, np.full(count, 2))
    model, x = learner(kind).fit(rows, SCHEMA, 1), weather(50, gaps=0.3).x
    assert set(model.predict_proba(x).argmax(axis=1)) == {2}
    assert set(model.space().values_at(SCHEMA.numeric(x)).argmax(axis=1)) == {2}


@every_learner
@pytest.mark.parametrize("reading", [np.nan, 1.0])
def test_rows_that_cannot_be_told_apart_give_one_of_their_classes(kind, reading):
    model = learner(kind).fit(Rows(np.full((3, 3), reading), np.array([3, 0, 3])), SCHEMA, 1)
    x = weather(20).x
    assert set(model.predict_proba(x).argmax(axis=1)) <= {0, 3}
    assert set(model.space().values_at(SCHEMA.numeric(x)).argmax(axis=1)) <= {0, 3}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", BUILT_IN)
def test_one_wild_reading_changes_little(kind):
    rows, test = weather(200), weather(1000, seed=1)
    before = accuracy(learner(kind).fit(rows, SCHEMA, 1), test)
    rows.x[np.flatnonzero(rows.y == 2)[-1], 0] = -1e200
    model = learner(kind).fit(rows, SCHEMA, 1)
    assert accuracy(model, test) > before - 0.01
    assert np.isfinite(model.predict_proba(rows.x)).all()
    assert np.mean(model.space().values_at(SCHEMA.numeric(test.x)).argmax(axis=1) == test.y) > before - 0.05


def test_svm_keeps_a_class_that_lives_beyond_the_ranges():
    rows = weather(200)
    rows.y[:], rows.y[:3], rows.x[:3, 0] = 0, 2, 900
    assert accuracy(learner("svm").fit(rows, SCHEMA, 1), rows) == 1


def test_svm_with_many_classes_is_probed():
    schema = Schema((Attribute("east", -1, 1), Attribute("north", -1, 1)), tuple("abcdefghijklmnopqrst"))
    y = np.arange(200) % 20
    x = np.column_stack([np.cos(y * np.pi / 10), np.sin(y * np.pi / 10)])
    model = learner("svm").fit(Rows(x, y), schema, 1)
    assert len(model.space().values) <= 32 and model.space_operations > 0


@pytest.mark.parametrize("kind", [*BUILT_IN, "ridge"])
@pytest.mark.parametrize("weight", ["balanced", {"Fire": 20}])
def test_class_weights_raise_the_alarm_that_frequency_would_not(kind, weight):
    # Fog hides a fire one time in five, and no other sky ever does.
    sky = np.repeat([0.0, 2.0], [400, 100])
    rows = Rows(np.column_stack([np.ones((500, 2)), sky]), np.repeat([0, 2], [480, 20]))
    plain, weighted = (learner(kind, class_weight=own).fit(rows, SCHEMA, 1) for own in (None, weight))
    assert plain.predict_proba(rows.x[[0, -1]]).argmax(axis=1).tolist() == [0, 0]
    assert weighted.predict_proba(rows.x[[0, -1]]).argmax(axis=1).tolist() == [0, 2]


def test_wrong_class_weights_are_refused():
    with pytest.raises(InputError, match="Did you mean 'fire'"):
        learner("mixed", class_weight={"fyre": 2}).check(SCHEMA)
    with pytest.raises(InputError, match="KNeighborsClassifier takes no weights"):
        Nearest(class_weight="balanced").check(SCHEMA)
    for weight in ("even", {"fire": 0}, {"fire": 1e300}):
        with pytest.raises(ValueError, match=r"will not do\. Write `balanced`, or numbers"):
            learner("tree", class_weight=weight)


@pytest.mark.parametrize("weight", [None, "balanced"])
def test_tree_is_scikit_learns_gini_tree(weight):
    random = np.random.default_rng(0)
    schema = Schema(tuple(Attribute(name) for name in "abc"), ("0", "1", "2"))
    x = random.random((3000, 3))
    y = np.digitize(x[:, 0] * x[:, 1] + x[:, 2] / 3 + random.normal(0, 0.1, 3000), [0.4, 0.8])
    ours = learner("tree", class_weight=weight).fit(Rows(x[:1000], y[:1000]), schema, 1)
    theirs = DecisionTreeClassifier(max_leaf_nodes=8, class_weight=weight).fit(x[:1000], y[:1000])
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-12)


def test_tree_operations_by_hand():
    # Four rows are read. The root sorts (2 comparisons a row) and scores (14) them on one attribute.
    rows = Rows(np.arange(4.0)[:, None], np.array([0, 0, 1, 1]))
    assert learner("tree").fit(rows, Schema((Attribute("a"),), ("0", "1")), 1).operations == 4 + 4 * 16


def test_rules_cover_in_order_and_end_with_a_default():
    # The largest pure stretch is covered first; the default takes the rest.
    rows = Rows(np.arange(10.0)[:, None], np.array([0] * 6 + [1] * 3 + [0]))
    schema = Schema((Attribute("a", 0, 9),), ("0", "1"))
    one = learner("rules", rules=1, conditions=1).fit(rows, schema, 1).space()
    assert (one.values.tolist(), one.support.tolist()) == ([[1, 0], [0.25, 0.75]], [6, 4])
    two = learner("rules", rules=2, conditions=1).fit(rows, schema, 1)
    assert two.space().support.tolist() == [6, 3, 1]
    assert accuracy(two, rows) == 1


def test_rules_that_need_millions_of_pieces_name_the_settings():
    schema, rows = Waveform().load().sample(3000, seed=1)
    with pytest.raises(InputError, match="fewer `rules` or `conditions`"):
        learner("rules", rules=32, conditions=4).fit(rows, schema, 1)


NODES = [str(node) for node in range(1, 12)]


def test_generations_go_by_name_and_then_by_share():
    generations = [{"learner": "tree", "share": 2}, "svm", {"learner": "nb", "nodes": [3, 7]}]
    mixed = learner("mixed", generations=generations)
    kinds = [own.kind for own in mixed.assign(NODES, 1)]
    assert Counter(kinds) == {"tree": 6, "svm": 3, "nb": 2}
    assert kinds[2] == kinds[6] == "nb"
    assert kinds == [own.kind for own in Learner.choose(mixed.dump()).assign(NODES, 1)]
    assert kinds != [own.kind for own in mixed.assign(NODES, 2)]


def test_generations_may_be_nested_and_keep_their_own_weights():
    inner = {"kind": "mixed", "generations": ["nb", {"kind": "svm", "class_weight": {"fire": 2}}]}
    assigned = learner("mixed", generations=["tree", inner], class_weight="balanced").assign(NODES[:8], 1)
    weights = Counter((own.kind, own.class_weight == "balanced") for own in assigned)
    assert weights == {("tree", True): 4, ("nb", True): 2, ("svm", False): 2}


@pytest.mark.parametrize(
    ("generations", "message"),
    [
        ([{"learner": "nb", "nodes": ["111"]}, "tree"], "no node '111'. Did you mean '11'"),
        ([{"learner": "nb", "nodes": ["1"]}], "Node '2' has no learner"),
        ([{"learner": "nb", "nodes": ["1"]}, {"learner": "svm", "nodes": ["1"]}], "in two generations"),
    ],
)
def test_wrong_generations_are_refused(generations, message):
    with pytest.raises(ValueError, match=message):
        learner("mixed", generations=generations).assign(NODES, 1)


def test_apportion_gives_the_rest_to_the_largest_remainders():
    assert apportion(200, [1, 2]).tolist() == [67, 133]
    assert apportion(7, [0, 1, 1, 1]).tolist() == [0, 3, 2, 2]


def test_logistic_recovers_the_odds_that_made_the_labels():
    random = np.random.default_rng(0)
    schema = Schema((Attribute("a", -3, 3), Attribute("b", -3, 3)), ("no", "yes"))
    x = random.uniform(-3, 3, (5000, 2))
    chance = 1 / (1 + np.exp(-(1.5 * x[:, 0] - x[:, 1] + 0.5)))
    model = learner("logistic").fit(Rows(x, (random.random(5000) < chance).astype(int)), schema, 1)
    assert np.abs(model.predict_proba(x)[:, 1] - chance).max() < 0.05
