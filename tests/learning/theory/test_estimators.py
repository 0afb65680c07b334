import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from wsnmerge.learning.theory.estimators import IB1Star, MDLDiscretiser, NBStar, TheoryCombiner


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [MDLDiscretiser(), NBStar(), IB1Star(), TheoryCombiner()], ids=repr)
def test_follows_scikit_learn_conventions(estimator):
    statuses = Counter(check["status"] for check in check_estimator(estimator))
    assert statuses["passed"] > 40 and not statuses["failed"]


def cuts_of(labels, x=None):
    x = np.arange(1.0, len(labels) + 1) if x is None else np.array(x)
    return MDLDiscretiser().fit(x[:, None], list(labels)).cuts_[0].tolist()


def test_a_cut_must_pay_for_itself():
    # aabb: the gain of 1 bit exceeds (log2 3 + log2 7 - 2) / 4 = 0.598.
    assert cuts_of("aabb") == [2.5]
    # aabab: the best gain, 0.420, is below (log2 4 + log2 7 - 2 * 0.971 + 2 * 0.918) / 5 = 0.940.
    assert cuts_of("aabab") == []
    # Five a and a b: 0.650 exceeds (log2 5 + log2 7 - 1.300) / 6 = 0.638.
    assert cuts_of("aaaaab") == [5.5]
    # Six a and a b: 0.592 is below (log2 6 + log2 7 - 1.183) / 7 = 0.601.
    assert cuts_of("aaaaaab") == []


def test_cuts_recurse_skip_gaps_and_never_part_equal_readings():
    assert cuts_of("aaaabbbbcccc") == [4.5, 8.5]
    assert cuts_of("abaabb", [np.nan, np.nan, 1, 2, 4, 5]) == [3]
    assert cuts_of("aabb", [1, 1, 1, 1]) == []
    above = np.nextafter(1.0, 0)
    assert cuts_of("aabb", [above, above, 1, 1]) == [above]


def entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


def plain_cuts(x, y):
    def remaining(cut):
        return sum(len(side) * entropy(side) for side in (y[x <= cut], y[x > cut])) / len(y)

    levels = np.unique(x)
    if len(levels) < 2:
        return []
    cut = min((levels[1:] + levels[:-1]) / 2, key=lambda cut: round(remaining(cut), 10))
    low = x <= cut
    whole, left, right = (len(set(part)) * entropy(part) for part in (y, y[low], y[~low]))
    price = math.log2(len(y) - 1) + math.log2(3 ** len(set(y)) - 2) - whole + left + right
    if entropy(y) - remaining(cut) <= price / len(y):
        return []
    return [*plain_cuts(x[low], y[low]), cut, *plain_cuts(x[~low], y[~low])]


@pytest.mark.parametrize("seed", range(10))
def test_cuts_match_the_formula_written_out(seed):
    random = np.random.default_rng(seed)
    y = random.integers(4, size=120)
    x = (y + random.normal(0, 0.2 + seed / 10, len(y))).round(1)
    assert cuts_of(y, x) == pytest.approx(plain_cuts(x, y))


def test_transform_gives_intervals_values_and_gaps():
    fitted = MDLDiscretiser().fit([[1, "x"], [2, "y"], [3, "x"], [4, "y"]], list("aabb"))
    coded = fitted.transform([[2.5, "y"], [2.6, "new"], [None, "x"]])
    np.testing.assert_array_equal(coded, [[0, 1], [1, np.nan], [np.nan, 0]])


# P(yes | colour) is 1 for red, 1/2 for green and 0 for blue; P(yes | size) is 2/3 for big and 1/2 for small.
TABLE = pd.DataFrame(
    {"colour": ["red", "red", "green", "green", "blue"], "size": ["big", "small", "big", "small", "big"]}
)
LABELS = ["yes", "yes", "yes", "no", "no"]


def ask(model, colour, size):
    query = pd.DataFrame({"colour": [colour], "size": [size]})
    shares, confidence = model.answer(query)
    return model.predict(query)[0], shares[0], confidence[0]


def test_naive_bayes_by_hand():
    model = NBStar().fit(TABLE, LABELS)
    # The priors are 3/7 and 4/7. Given red: 3/14 and 11/14. Given big: 13/35 and 22/35.
    no, yes = 3 / 14 * 13 / 35 / (3 / 7), 11 / 14 * 22 / 35 / (4 / 7)
    predicted, shares, confidence = ask(model, "red", "big")
    assert predicted == "yes"
    assert shares == pytest.approx(np.array([no, yes]) / (no + yes))
    assert confidence == pytest.approx(yes / (no + yes))
    assert ask(model, "red", None)[1] == pytest.approx([3 / 14, 11 / 14])
    assert ask(model, "pink", None)[1] == pytest.approx([3 / 7, 4 / 7])


def test_value_difference_and_typicality_by_hand():
    model = IB1Star().fit(TABLE, LABELS)
    # Red to blue is 2, green to either is 1, and big to small is 1/3.
    to_yes = [math.hypot(2, 1 / 3), 2, math.hypot(1, 1 / 3)]
    predicted, shares, typicality = ask(model, "blue", "small")
    assert (predicted, shares.tolist()) == ("no", [1, 0])
    assert typicality == pytest.approx(np.mean(to_yes) / np.mean([1, 1 / 3]), rel=1e-6)


@pytest.mark.parametrize("size", [None, "huge"])
def test_a_missing_or_new_value_is_as_far_as_any(size):
    to_yes = [1 / 3, 1 / 3, math.hypot(1, 1 / 3)]
    to_no = [math.hypot(1, 1 / 3), math.hypot(2, 1 / 3)]
    predicted, _, typicality = ask(IB1Star().fit(TABLE, LABELS), "red", size)
    assert predicted == "yes"
    assert typicality == pytest.approx(np.mean(to_no) / np.mean(to_yes), rel=1e-6)


def test_the_blocked_search_matches_all_distances_written_out():
    random = np.random.default_rng(0)
    x, y = random.integers(3, size=(380, 7)), random.integers(3, size=80)
    train, queries = x[:80], x[80:]
    squares = np.zeros((len(queries), len(train)))
    for column in range(7):
        given = pd.crosstab(train[:, column], y, normalize="index").to_numpy()
        squares += np.abs(given[queries[:, column], None] - given[train[:, column]]).sum(axis=2) ** 2
    predicted = y[squares.argmin(axis=1)]
    own = y == predicted[:, None]
    typicality = np.sqrt(squares).mean(axis=1, where=~own) / np.sqrt(squares).mean(axis=1, where=own)
    shares, confidence = IB1Star(nominal=range(7)).fit(train, y).answer(queries)
    np.testing.assert_array_equal(shares.argmax(axis=1), predicted)
    np.testing.assert_allclose(confidence, typicality, rtol=1e-5)


@pytest.mark.parametrize("estimator", [NBStar, IB1Star])
def test_takes_a_table_as_pandas_holds_it(estimator):
    table = pd.DataFrame(
        {
            "count": pd.array([1, 2, None, 8, 9, 9], dtype="Int64"),
            "code": pd.Categorical([3, 3, 3, 5, None, 5]),
            "flag": [True, True, True, False, False, False],
            "zone": [7, 7, 7, 1, 1, 1],
            "empty": [None] * 6,
        }
    )
    model = estimator(nominal=["zone"]).fit(table, list("aaabbb"))
    assert [names is not None for names in model.categories_] == [False, True, True, True, False]
    assert "".join(model.predict(table)) == "aaabbb"


def test_an_unknown_nominal_column_is_named():
    with pytest.raises(ValueError, match="Did you mean 'colour'"):
        NBStar(nominal=["color"]).fit(TABLE, LABELS)
