"""Rows as users hold them: nominal columns, and missing readings."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import wsnmerge as wm
from tests.spaces.samples import line

EXPORTS = Path(__file__).parent / "exports"
GAP = np.nan
RANGES = {"a": (0, 4), "b": (0, 4)}
J48 = """J48 pruned tree
a <= 2
|   b <= 1: yes (10.0)
|   b > 1: no (30.0/6.0)
a > 2
|   sky = clear: yes (40.0/4.0)
|   sky = rain: no (15.0)
|   sky = fog: yes (5.0)
"""


def reloaded(space):
    return wm.Space.from_dict(json.loads(json.dumps(space.to_dict(), allow_nan=False)))


@pytest.mark.parametrize(
    "read",
    [
        pd.read_csv,
        lambda path: pd.read_csv(path).convert_dtypes(),
        lambda path: pd.read_csv(path, dtype={"sky": "category"}),
        lambda path: pd.read_csv(path, dtype=str).fillna("?"),
        lambda path: pd.read_csv(path).to_dict("list"),
        lambda path: list(csv.DictReader(path.read_text().splitlines())),
    ],
)
def test_jrip_answers_rows_with_a_nominal_column_and_gaps(read):
    space, path = wm.load_space(EXPORTS / "jrip.txt"), EXPORTS / "jrip.csv"
    for form in (space, reloaded(space), wm.merge_all([space, space])):
        assert form.predict(read(path)).tolist() == pd.read_csv(path)["predicted"].tolist()


def test_nominal_values_survive_what_a_table_does_to_them():
    space = wm.from_rules("IF windy = TRUE AND zone = 2 AND sky != clear THEN yes\nELSE no")
    rows = pd.DataFrame({"windy": [True] * 4 + [False], "zone": [2, 2, 2, GAP, 2]})
    rows["sky"] = ["rain", " clear ", None, "rain", "rain"]
    assert space.predict(rows).tolist() == ["yes", "no", "no", "no", "no"]
    assert space.predict({"windy=TRUE": 1, "zone=2": 1, "sky=clear": 0}).tolist() == ["yes"]
    with pytest.raises(wm.InputError, match="lack the column 'sky'"):
        space.predict(rows[["windy", "zone"]])
    with pytest.raises(wm.InputError, match=r"column 'a' .* must hold numbers.*warm"):
        wm.from_rules("IF a < 1 THEN x", RANGES).predict({"a": ["warm"], "b": [1]})


def test_a_rule_that_only_gaps_reach_is_kept():
    space = wm.from_rules(
        "IF a < 1 THEN low\nIF a < 0.5 THEN never\nIF a + b >= 1 THEN high\nELSE lost", RANGES
    )
    assert space.predict([[0, GAP], [2, 0], [GAP, 0], [2, GAP]]).tolist() == ["low", "high", "lost", "lost"]
    space = wm.from_rules("IF a < 1 THEN low\nIF a < 0.5 THEN never\nIF a >= 1 THEN high\nELSE lost", RANGES)
    assert (len(space.values), space.predict([GAP, 0]).tolist()) == (3, ["lost"])


def test_j48_follows_every_branch_by_its_readings():
    space = wm.from_rules(J48)
    rows = {"a": [GAP, 1, 3, GAP], "b": [0, GAP, GAP, GAP], "sky": ["rain", "rain", None, None]}
    expected = [0.4, (10 + 6) / 40, (36 + 5) / 60, (16 + 41) / 100]
    for form in (space, reloaded(space)):
        assert form.values_at(rows)[:, space.classes.index("yes")] == pytest.approx(expected)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize("trained_with_gaps", [False, True])
def test_trees_send_gaps_where_scikit_learn_does(kind, trained_with_gaps):
    random = np.random.default_rng(0)
    x = random.uniform(0, 4, (300, 2))
    y, gapped = x.sum(axis=1) // 3, np.where(random.random(x.shape) < 0.3, GAP, x)
    model = kind(random_state=0, **({} if kind is DecisionTreeClassifier else {"n_estimators": 4}))
    model.fit(gapped if trained_with_gaps else x, y)
    space = reloaded(wm.from_sklearn(model, RANGES, readings=x))
    np.testing.assert_allclose(space.values_at(gapped), model.predict_proba(gapped), atol=1e-12)


def test_a_tree_keeps_its_side_for_gaps_unless_a_step_before_it_may_fill_them():
    x, y = np.array([[0], [1], [2], [3], [GAP]]), [0, 0, 0, 1, 1]
    alone = make_pipeline("passthrough", DecisionTreeClassifier()).fit(x, y)
    assert wm.from_sklearn(alone, {"a": (0, 4)}).values_at([GAP]).tolist() == [[0, 1]]
    scaled = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(x, y)
    assert wm.from_sklearn(scaled, {"a": (0, 4)}).values_at([GAP])[0] == pytest.approx([3 / 5, 2 / 5])


def test_without_a_rule_a_gap_goes_both_ways_by_readings_or_gets_no_answer():
    space = line((0, 1, 1), (1, 4, 0.2))
    assert space.predict([GAP]).tolist() == [None]
    counted = space.measured(np.array([[0.5], [0.5], [0.5], [2]]))
    assert counted.values_at([GAP])[0, 1] == pytest.approx(0.75 + 0.25 * 0.2)
    # The mean mass is 3/4 of 1 and 1/4 of 3, against 4. The operand that cannot answer has no vote.
    merged = wm.merge_all([counted, line((0, 4, 0)).measured(np.ones((1, 1))), space])
    assert merged.values_at([GAP])[0, 1] == pytest.approx(1.5 * 0.8 / 5.5)


def test_footprints_vote_by_the_attributes_that_are_known():
    random = np.random.default_rng(0)
    rows = np.vstack([random.normal((1, 1), 0.2, (30, 2)), random.normal((2.4, 3), 0.3, (10, 2))])
    space = wm.from_rules("IF b < 2 THEN no\nELSE yes", RANGES).measured(rows)
    prints = space.footprints
    density = prints.count * norm.pdf(1.6, prints.mean[:, 0], np.sqrt(prints.covariance[:, 0, 0]))
    found = wm.merge_all([space], "competence").values_at([[1.6, GAP], [GAP, GAP], [1, 1]])[:, 1]
    assert found == pytest.approx([density[1] / density.sum(), 0.25, 0], abs=1e-6)


def test_a_saved_rule_for_gaps_cannot_loop():
    saved = wm.from_rules(J48).to_dict()
    saved["gaps"]["gap"][0] = 0
    with pytest.raises(wm.InputError, match="must lead to later ones"):
        wm.Space.from_dict(saved)
