import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from wsnmerge.data.recording import Sites
from wsnmerge.data.source import Data
from wsnmerge.rows import Rows

POSITIONS = np.array([[x, y] for x in range(5) for y in range(5)]) * 20.0


def feed(kind, seed=1, **settings):
    sites = Sites(tuple(map(str, range(25))), POSITIONS, 50, 60.0)
    return Data.choose({"kind": kind, **settings}).load().feed(sites, seed)


def sample(kind, count, **settings):
    return Data.choose({"kind": kind, **settings}).load().sample(count, 1)[1]


@pytest.mark.parametrize("kind", ["fire", "waveform", "led"])
def test_readings_depend_on_seed_node_and_round_alone(kind):
    used = feed(kind)
    others = [used.readings(4, 2), used.readings(3, 1), used.test(2)[:100], feed(kind, seed=2).readings(3, 2)]

    assert np.array_equal(used.readings(3, 2).x, feed(kind).readings(3, 2).x)
    assert not any(np.array_equal(used.readings(3, 2).x, other.x) for other in others)


def test_fire_needs_all_nodes_and_more_than_a_linear_model():
    source = feed("fire", readings_per_round=200, test_rows=3000)
    parts, test = [source.readings(node, 1) for node in range(25)], source.test(1)
    pooled = Rows.join(parts)
    scaled = [(rows.x - pooled.x.mean(axis=0)) / pooled.x.std(axis=0) for rows in (pooled, test)]

    def score(rows):
        return (
            DecisionTreeClassifier(max_leaf_nodes=64, random_state=0)
            .fit(rows.x, rows.y)
            .score(test.x, test.y)
        )

    assert score(pooled) > np.mean([score(part) for part in parts]) + 0.15
    assert score(pooled) > LogisticRegression().fit(scaled[0], pooled.y).score(scaled[1], test.y) + 0.07
    low, high = np.array(list(source.schema.ranges.values())).T
    assert ((pooled.x >= low) & (pooled.x <= high)).all()


def test_a_model_of_the_first_fire_concept_fails_on_the_second():
    source = feed("fire", drift={"kind": "abrupt", "round": 3}, test_rows=3000)
    tree = DecisionTreeClassifier(max_leaf_nodes=64, random_state=0).fit(source.test(1).x, source.test(1).y)
    before, after = (tree.score(source.test(round_).x, source.test(round_).y) for round_ in (2, 3))

    assert after < before - 0.25


def test_waveform_has_the_means_and_variances_of_its_definition():
    rows = sample("waveform", 30_000, attributes=40)
    # Class 0 mixes the waves that peak at 7 and 15, class 1 those at 7 and 11, class 2 those at 15 and 11.
    means = [rows.x[rows.y == label][:, [6, 10, 14, 30]].mean(axis=0) for label in range(3)]

    assert np.allclose(means, [[3, 2, 3, 0], [4, 4, 1, 0], [1, 4, 4, 0]], atol=0.07)
    assert np.allclose(rows.x[rows.y == 0][:, [6, 10, 30]].var(axis=0), [1 + 36 / 12, 1, 1], rtol=0.05)


def test_the_best_error_on_led_is_26_percent():
    rows = sample("led", 40_000, attributes=24)
    shapes = np.array([rows.x[rows.y == digit, :7].mean(axis=0).round() for digit in range(10)])
    nearest = np.abs(rows.x[:, None, :7] - shapes).sum(axis=2).argmin(axis=1)

    assert shapes.sum(axis=1).tolist() == [6, 2, 5, 5, 4, 5, 6, 3, 7, 6]
    assert (nearest != rows.y).mean() == pytest.approx(0.26, abs=0.007)
    assert np.allclose(rows.x[:, 7:].mean(axis=0), 0.5, atol=0.01)


@pytest.mark.parametrize(
    ("drift", "west", "east"),
    [
        ({"kind": "abrupt", "round": 3}, [0, 0, 1, 1, 1, 1], [0, 0, 1, 1, 1, 1]),
        (
            {"kind": "gradual", "round": 2, "rounds": 4},
            [0, 0.25, 0.5, 0.75, 1, 1],
            [0, 0.25, 0.5, 0.75, 1, 1],
        ),
        ({"kind": "recurring", "every": 2}, [0, 0, 1, 1, 0, 0], [0, 0, 1, 1, 0, 0]),
        ({"kind": "front", "round": 2, "rounds": 4}, [0, 1, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1]),
    ],
)
@pytest.mark.parametrize("kind", ["waveform", "led"])
def test_drift_changes_the_stated_share_of_the_labels(kind, drift, west, east):
    still, moving = (feed(kind, readings_per_round=2000, drift=change) for change in (None, drift))

    for node, expected in ((0, west), (24, east)):
        changed = [(still.readings(node, r).y != moving.readings(node, r).y).mean() for r in range(1, 7)]
        assert changed == pytest.approx(expected, abs=0.04)
    assert (still.test(5).y != moving.test(5).y).mean() == west[4]
