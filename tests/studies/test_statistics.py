import numpy as np
import pandas as pd
import pytest

from wsnmerge.studies.statistics import pareto_front, with_intervals


def interval(values):
    return with_intervals(pd.DataFrame({"point": 0, "x": values}), ["point"], ["x"]).iloc[0]


def test_the_interval_is_students():
    # The standard error of 1, 2, 3, 6 is sqrt(14 / 3) / 2, and t(0.975, 3) is 3.182446.
    row = interval([1, 2, 3, 6])
    assert (row["x"], row["replications"]) == (3, 4)
    assert (3 - row["x_low"], row["x_high"] - 3) == pytest.approx((3.437435, 3.437435))


def test_one_replication_gives_no_interval():
    assert list(interval([0.5])[["x", "x_low", "x_high"]].isna()) == [False, True, True]


def test_equal_values_give_exactly_that_value():
    assert list(interval([0.1] * 3)[["x", "x_low", "x_high"]]) == [0.1] * 3


def test_a_death_that_some_replications_do_not_reach_has_no_mean():
    assert interval([10, 12, None])[["x", "x_low", "x_high"]].isna().all()


def test_the_pareto_front_is_what_nothing_dominates():
    random = np.random.default_rng(0)
    for _ in range(50):
        accuracy, energy = random.integers(0, 5, (2, 12)).astype(float)
        accuracy[0] = np.nan
        beaten = [
            np.isnan(a) or any((accuracy >= a) & (energy <= e) & ((accuracy > a) | (energy < e)))
            for a, e in zip(accuracy, energy, strict=True)
        ]
        assert list(~pareto_front(accuracy, energy)) == beaten
