import numpy as np
import pandas as pd
import pytest

import wsnmerge as wm
from wsnmerge.errors import InputError
from wsnmerge.scenario.settings.studies import LearningCurves
from wsnmerge.studies.learning_curves import deal, finding, summarise


def scenario(learner="nb", data="waveform", **settings):
    curves = {"sizes": [40, 80], "trials": 2, "test_rows": 200, **settings}
    return {"data": data, "learner": learner, "learning_curves": curves}


@pytest.mark.parametrize(
    ("settings", "batches"),
    [
        ({}, [[0, 1, 2], [3, 4, 5]]),
        ({"batches": [1, 2]}, [[0, 1], [2, 3, 4, 5]]),
        ({"batches": [1, 2], "overlap": 0.5}, [[0, 1], [0, 2, 3, 4]]),
        ({"batches": [1, 1, 1], "overlap": 1}, [[0, 1]] * 3),
    ],
)
def test_batches_keep_their_sizes_and_share_what_overlaps(settings, batches):
    assert [batch.tolist() for batch in deal(6, LearningCurves(**settings))] == batches


def trials(theory_by_size, data=(0.30, 0.32, 0.34)):
    return pd.DataFrame(
        {"size": size, "trial": trial, "method": method, "error": error}
        for size, theory in theory_by_size.items()
        for method, errors in (("data", data), ("theory", theory))
        for trial, error in enumerate(errors)
    )


def test_standard_errors_and_verdicts_by_hand():
    tables = summarise(trials({100: (0.28, 0.29, 0.30)}))
    assert tables["curves"]["standard_error"].tolist() == pytest.approx(np.array([0.02, 0.01]) / 3**0.5)
    gap = tables["gaps"].iloc[0]
    # The gap is 0.03. Twice the standard error is 0.0258, and 0.0115 when paired.
    assert (gap["gap"], gap["standard_error"]) == pytest.approx((-0.03, (0.0005 / 3) ** 0.5))
    assert gap["paired_standard_error"] == pytest.approx(0.01 / 3**0.5)
    assert (gap["verdict"], gap["paired_verdict"]) == ("better", "better")
    smaller = summarise(trials({100: (0.33, 0.34, 0.35)}))["gaps"].iloc[0]
    assert (smaller["verdict"], smaller["paired_verdict"]) == ("level", "worse")


WORSE, LEVEL, BETTER = (0.5, 0.5, 0.5), (0.30, 0.32, 0.34), (0.1, 0.1, 0.1)


@pytest.mark.parametrize(
    ("curve", "words"),
    [
        (
            [LEVEL, WORSE, LEVEL, BETTER],
            "no worse than pooling data from 3 rows on, and better from 4: 10.0%",
        ),
        ([WORSE, BETTER, BETTER], "is better than pooling data from 2 rows on"),
        ([BETTER, WORSE], "is worse than pooling data at the largest size tried: 50.0% error against 32.0%"),
    ],
)
def test_the_finding_names_the_size_from_which_the_verdict_holds(curve, words):
    tables = summarise(trials(dict(enumerate(curve, 1))))
    assert words in finding(tables["curves"], tables["gaps"])


@pytest.mark.parametrize(
    ("learner", "expected"), [("ib1", [39.0, 38.1, 36.0, 24.1]), ("nb", [47.0, 36.1, 43.1, 27.9])]
)
def test_led24_meets_an_independent_prototype(learner, expected):
    settings = scenario(learner, {"kind": "led", "attributes": 24}, sizes=[200], trials=30, test_rows=2000)
    curves = wm.learning_curves(settings, jobs=1).curves
    assert list(curves) == ["size", "method", "error", "standard_error"]
    assert list(curves["method"]) == ["half", "data", "theory", "oracle"]
    assert list(100 * curves["error"]) == pytest.approx(expected, abs=1.5)


def test_equal_batches_gain_nothing_from_any_combination():
    errors = wm.learning_curves(scenario("svm", overlap=1, sizes=[42], batches=[1, 1, 1]), jobs=1).trials
    assert set(errors["method"]) == {"half", "data", "theory", "oracle", "merge", "vote", "confidence"}
    assert errors.groupby(["size", "trial"])["error"].agg(np.ptp).max() < 1e-12


def test_a_study_is_saved_drawn_and_extended_without_repeating_trials(tmp_path):
    first = wm.learning_curves(scenario("mixed"), out=tmp_path, jobs=1)
    steps = []
    more = scenario("mixed", sizes=[160, 40, 80])
    second = wm.learning_curves(more, out=tmp_path, jobs=1, progress=lambda *step: steps.append(step))
    assert steps[-1] == (2, 2)
    pd.testing.assert_frame_equal(second.curves[: len(first.curves)], first.curves)
    assert second.finding in (tmp_path / "report.html").read_text()
    assert (tmp_path / "figures" / "learning-curves.png").is_file()
    with pytest.raises(InputError, match="--force"):
        wm.learning_curves(scenario("tree"), out=tmp_path, jobs=1)


@pytest.fixture
def table(tmp_path):
    # Labels are coin tosses, so a model beats chance only on rows that it has seen.
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.random(300), "label": random.choice(["x", "y"], 300)})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return {"kind": "file", "path": str(tmp_path / "rows.csv"), "label": "label"}


def test_a_table_is_tested_on_the_rows_that_training_leaves(table):
    result = wm.learning_curves(
        scenario({"kind": "tree", "leaves": 500}, table, sizes=[200], trials=5), jobs=1
    )
    assert "tests on 100 rows" in result.notes[-1]
    assert result.curves.set_index("method")["error"]["data"] == pytest.approx(0.5, abs=0.1)


def test_what_cannot_work_is_refused_before_any_trial(table):
    for settings, message in (
        (scenario(data=table, sizes=[300]), "the data has 300 rows"),
        (scenario(sizes=[4], batches=[1, 100]), "4 rows leave a batch empty"),
        (scenario(data=None), "Learning curves need rows"),
        (scenario({"kind": "nb", "class_weight": {"fire": 2}}), "no class 'fire'"),
    ):
        with pytest.raises(InputError, match=message):
            wm.learning_curves(settings, jobs=1, progress=lambda *_: pytest.fail("A trial began."))
