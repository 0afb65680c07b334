"""A space as rules, as a picture and as a scikit-learn classifier."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.spaces.samples import halves, line, patchwork, probes, tree
from wsnmerge.errors import InputError
from wsnmerge.spaces.algebra.operators import merge
from wsnmerge.spaces.convert.listings import from_rules


def test_a_space_prints_as_rules():
    assert str(line((0, 1.5, 1), (2, 4, 0.25))).splitlines() == [
        "RANGE x0 FROM 0 TO 4",
        "IF x0 >= 0 AND x0 < 1.5 THEN yes",
        "IF x0 >= 2 AND x0 <= 4 THEN no: 0.75, yes: 0.25",
    ]


@pytest.mark.parametrize(
    "names", [("a", "b", "no", "yes"), ("rate (°C/h)", "x < y AND z", "then", 'a, "b": 1')]
)
def test_printed_rules_read_back(names):
    random = np.random.default_rng(0)
    space = merge(merge(patchwork(random), halves(random)), tree(random))
    space = replace(space, domain=replace(space.domain, attributes=names[:2]), classes=names[2:])
    read, points = from_rules(space.rules()), np.vstack([probes(random), random.integers(0, 5, (50, 2))])
    assert read.domain.ranges == space.domain.ranges
    columns = [read.classes.index(name) for name in space.classes]
    np.testing.assert_allclose(read.values_at(points)[:, columns], space.values_at(points))
    assert len(read.values) == len(space.values)


def test_a_plot_shows_the_slice_asked_for():
    space = from_rules(
        "IF c > 0.9 AND b > 1 THEN $x^\nIF b <= 1 THEN low", {"a": (0, 1), "b": (0, 2), "c": (0, 1)}
    )
    ax = space.plot(["b", "a"], at={"c": 1}, ax=Figure().subplots())
    image = ax.images[0].get_array()
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == ("b", "a", "at c = 1")
    assert not np.array_equal(image[250, 100], image[250, 400])
    assert np.array_equal(image[100, 400], image[400, 400])
    ax.figure.draw_without_rendering()
    middle = space.plot(ax=Figure().subplots())
    assert [text.get_text() for text in middle.get_legend().texts] == ["low", "uncovered"]
    assert not line((0, 1, 1)).plot(ax=Figure().subplots()).get_yticks().size


def test_points_may_be_a_frame_in_any_order():
    space, frame = tree(np.random.default_rng(0)), pd.DataFrame({"x1": [0, 3], "note": "a", "x0": [3, 1]})
    np.testing.assert_array_equal(space.values_at(frame), space.values_at([[3, 0], [1, 3]]))
    with pytest.raises(InputError, match="lack the column 'x0'"):
        space.values_at(frame[["x1"]])


@pytest.mark.parametrize("labels", [(0, 1), ("0", "1"), (False, True), ("no", "yes"), (0.0, 1.0)])
def test_a_space_is_a_scikit_learn_classifier(labels):
    space = replace(line((0, 2, 0), (2, 3, 1)), classes=tuple(map(str, labels)))
    x = np.tile([0.5, 1, 1.5, 2.5, 3.5], 4)[:, None]
    y = np.tile(np.array(labels)[[0, 0, 0, 1, 0]], 4)  # The uncovered 3.5 gets the commonest class.
    model = make_pipeline(FunctionTransformer(), space.classifier())
    assert cross_val_score(model, x, y, cv=2).tolist() == [1, 1]
    assert space.classifier().predict_proba([[2.5], [3.5]]).tolist() == [[0, 1], [0.5, 0.5]]
