"""Derived attributes, against hand calculations and against pandas."""

import numpy as np
import pandas as pd
import pytest

from wsnmerge.data.series import derive
from wsnmerge.rows import Derivation

NAN = np.nan


def of_one_node(how, over, at, values):
    x, at = np.array(values, float)[:, None], np.array(at, float)
    return derive([Derivation(how, 0, over)], x, np.zeros(len(at), np.int64), at)[:, 0]


@pytest.mark.parametrize(
    ("at", "last"),
    [
        ([0, 30, 70, 100], 8 - 1),
        ([0, 125], 8 - 1),  # A quarter of the span too old,
        ([0, 126], NAN),
        ([0, 75], 8 - 1),  # or too young.
        ([0, 74], NAN),
        ([0, 20, 110], 8 - 1),  # A tie goes to the older.
        ([0, 20, 111], 8 - 2),
    ],
)
def test_a_change_is_from_the_nearest_reading(at, last):
    np.testing.assert_equal(of_one_node("change", 100, at, [*[1, 2, 4][: len(at) - 1], 8])[-1], last)


def test_a_missing_reading_has_no_change_and_is_passed_over():
    found = of_one_node("change", 100, [0, 10, 110, 120], [1, NAN, 5, NAN])
    np.testing.assert_equal(found, [NAN, NAN, 4, NAN])


def test_the_time_of_day_is_in_hours():
    assert of_one_node("time-of-day", 0, [0, 5400, 86_400 + 23 * 3600], [0, 0, 0]).tolist() == [0, 1.5, 23]


@pytest.mark.parametrize("how", ["mean", "min", "max"])
def test_a_span_is_that_of_pandas(how):
    rng = np.random.default_rng(1)
    node, at = (
        np.repeat(np.arange(3), 200),
        rng.integers(1, 30, (3, 200)).cumsum(axis=1).ravel().astype(float),
    )
    x = np.where(rng.random(600) < 0.3, NAN, rng.normal(size=600).round(1))
    wanted = pd.Series(x, pd.to_datetime(at, unit="s")).groupby(node).rolling("60s").agg(how)
    np.testing.assert_allclose(
        derive([Derivation(how, 0, 60)], x[:, None], node, at)[:, 0], wanted, atol=1e-9
    )
